package results

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/lists"
)

// Difference is something that was one thing in a baseline, and is another now.
type Difference struct {
	// What is such as "model", "hardware" or "key".
	What string `json:"what"`
	From string `json:"from"`
	To   string `json:"to"`
}

// curveLabels are those by which a curve can differ from the one that it replaces, with their names for users.
var curveLabels = []struct{ label, name string }{{"model", "model"}, {"hw", "hardware"}, {"framework", "framework"}, {"precision", "precision"}}

// lineage finds the history of a curve, through new names.
type lineage struct {
	// past has the history of each curve, newest first. Curves are in the order of their newest records.
	past [][]record
	// measured has the curves of this run, which nothing has replaced.
	measured map[string]bool
	planned  bool
}

func newLineage(now, past [][]record, planned bool) lineage {
	measured := map[string]bool{}
	for _, curve := range now {
		measured[curve[0].curve()] = true
	}
	return lineage{past, measured, planned}
}

// pastOf is the history of one key's curve, and of what it replaces.
func (l lineage) pastOf(now []record) []record {
	name, keys := now[0].curve(), keysOf(now)
	var own, replaced []record
	for _, history := range l.past {
		curve := history[0].curve()
		if curve == name {
			own = history
		}
		if curve == name || !l.planned && l.measured[curve] || !history[0].servesLike(now[0].Row) {
			continue
		}
		candidate := lists.Filter(history, func(r record) bool { return l.isReplaced(r, now[0].Row, keys) })
		if candidate != nil && (replaced == nil || l.closeness(candidate, now[0].Row) > l.closeness(replaced, now[0].Row)) {
			replaced = candidate
		}
	}
	ofKey := lists.Filter(own, func(r record) bool {
		return keys == nil || r.Key == "" || slices.Contains(keys, r.Key) || r.onBase != nil && r.onBase.Dropped
	})
	inherited := lists.Map(replaced, func(r record) record { return r.onCurveOf(now[0].Row) })
	switch {
	case replaced == nil:
	case ofKey == nil, l.comesBack(ofKey, replaced):
		own = inherited
	case follows(ofKey, replaced):
		own = slices.Concat(own, inherited)
		slices.SortStableFunc(own, func(a, b record) int { return b.compare(a.Origin) })
	}
	return withRenamedKeys(own, now)
}

// closeness ranks the curves that one may replace. The newest wins a tie.
func (l lineage) closeness(history []record, now Row) int {
	old := history[0].Labels
	score := 0
	for _, isAlike := range []bool{l.planned && holds(history), path.Dir(old["model"]) == path.Dir(now.Labels["model"]), strings.EqualFold(old["hw"], now.Labels["hw"])} {
		score *= 2
		if isAlike {
			score++
		}
	}
	return score
}

// comesBack reports whether a curve had been replaced by another.
func (l lineage) comesBack(own, other []record) bool {
	if l.planned {
		return holds(other) && !holds(own)
	}
	return follows(other, own)
}

// follows reports whether a history began on a later commit than another ended on.
func follows(later, earlier []record) bool {
	first, last := later[len(later)-1], earlier[0]
	return first.Commit != last.Commit && first.compare(last.Origin) > 0
}

// holds reports whether any of the records is of the base commit's code.
func holds(history []record) bool {
	return slices.ContainsFunc(history, func(r record) bool { return !r.stale })
}

// isReplaced reports whether a record of another curve is of what these keys were before.
// Where there are keys, a related curve that goes on beside them is not.
func (l lineage) isReplaced(r record, now Row, keys []string) bool {
	if slices.Contains(keys, r.Key) {
		return true
	}
	goesOn := l.planned && (r.onBase == nil || !r.onBase.Dropped)
	return !goesOn && r.isRelatedTo(now)
}

// onCurveOf makes a record stand for another curve.
func (r record) onCurveOf(now Row) record {
	if r.original == nil {
		r.original = new(r.Measurement)
	}
	r.Labels = maps.Clone(r.Labels)
	for _, field := range curveLabels {
		r.Labels[field.label] = now.Labels[field.label]
	}
	return r
}

// withRenamedKeys gives the history of a point that the change takes from one key to the key that gains it.
func withRenamedKeys(history, now []record) []record {
	gained := lists.Filter(now, func(r record) bool { return r.Key != "" && r.onBase == nil })
	if gained == nil {
		return history
	}
	return lists.Map(history, func(r record) record {
		if r.onBase == nil || !r.onBase.Dropped {
			return r
		}
		keyless := Measurement{Row: r.Row}
		heirs := keysOf(lists.Filter(gained, func(heir record) bool { return heir.CouldBe(keyless) }))
		if len(heirs) == 1 {
			r.original = cmp.Or(r.original, new(r.Measurement))
			r.Key = heirs[0]
		}
		return r
	})
}

// differences lists how some baselines were measured under other names, each once.
func differences(baselines []record) []Difference {
	var all []Difference
	add := func(d Difference) {
		if d.From != "" && !strings.EqualFold(d.From, d.To) && !slices.Contains(all, d) {
			all = append(all, d)
		}
	}
	for _, r := range lists.Filter(baselines, func(r record) bool { return r.original != nil }) {
		for _, field := range curveLabels {
			add(Difference{field.name, r.original.Labels[field.label], r.Labels[field.label]})
		}
		add(Difference{KeyDifference, r.original.Key, r.Key})
	}
	return all
}

// KeyDifference is the What of a renamed key.
const KeyDifference = "key"
