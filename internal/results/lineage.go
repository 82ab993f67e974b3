package results

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// Difference is something that was one thing in a baseline, and is another now.
type Difference struct {
	// What is such as "model", "hardware" or "key".
	What string `json:"what"`
	From string `json:"from"`
	To   string `json:"to"`
}

// namedLabel is a label, and its name for users.
type namedLabel struct{ label, name string }

var (
	// curveLabels are those by which a curve can differ from the one that it replaces.
	curveLabels = []namedLabel{{"model", "model"}, {"hw", "hardware"}, {"framework", "framework"}, {"precision", "precision"}}
	// setupLabels tell points apart, though a task stays itself when they change.
	setupLabels = []namedLabel{
		{"kv_p2p_transfer", "KV transfer"}, {"router.name", "router"}, {"disagg", "disagg setting"},
		{"prefill_hw", "prefill hardware"}, {"decode_hw", "decode hardware"},
	}
)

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

// pastOf is the history of one key's curve, and of what it replaces. With no plan, a related curve
// that has only been measured since may have replaced it, or run beside it. That one's history is returned as successor.
func (l lineage) pastOf(now []record) (past, successor []record) {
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
	inherited := lists.Map(replaced, func(r record) record { return r.withLabelsOf(now[0].Row, curveLabels) })
	switch {
	case replaced == nil:
	case ofKey == nil, l.planned && holds(replaced) && !holds(ofKey):
		own = inherited
	case !l.planned && follows(replaced, ofKey):
		successor = inherited
	case follows(ofKey, replaced):
		own = slices.Concat(own, inherited)
		slices.SortStableFunc(own, func(a, b record) int { return b.compare(a.Origin) })
	}
	return withRenamedKeys(own, now), successor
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

// withLabelsOf makes a record stand for another curve or point.
func (r record) withLabelsOf(now Row, labels []namedLabel) record {
	if r.original == nil {
		r.original = new(r.Measurement)
	}
	r.Labels = maps.Clone(r.Labels)
	for _, field := range labels {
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

// withPresentSetup lets the baselines of a task stand for its new result, where the change gives it another setup.
// Twins that differ only in their setup are left apart.
func (b baseIndex) withPresentSetup(history, now []record) []record {
	resultOf := map[*BasePoint]record{}
	for _, ofTask := range matrix.GroupBy(now, func(r record) *BasePoint { return r.onBase }) {
		first := ofTask[0]
		if first.onBase != nil && len(b.find(first.Measurement)) == 1 && len(matrix.GroupBy(ofTask, record.pointName)) == 1 {
			resultOf[first.onBase] = first
		}
	}
	return lists.Map(history, func(r record) record {
		result, measured := resultOf[r.onBase]
		differs := func(field namedLabel) bool { return r.Labels[field.label] != result.Labels[field.label] }
		if !measured || r.stale || r.Key != result.Key || !slices.ContainsFunc(setupLabels, differs) {
			return r
		}
		return r.withLabelsOf(result.Row, setupLabels)
	})
}

// differences lists how some baselines were measured under other names, each once.
func differences(baselines []record) []Difference {
	var all []Difference
	add := func(d Difference) {
		if d.From != "" && d.To != "" && !strings.EqualFold(d.From, d.To) && !slices.Contains(all, d) {
			all = append(all, d)
		}
	}
	for _, r := range lists.Filter(baselines, func(r record) bool { return r.original != nil }) {
		for _, field := range slices.Concat(curveLabels, setupLabels) {
			add(Difference{field.name, r.original.Labels[field.label], r.Labels[field.label]})
		}
		add(Difference{KeyDifference, r.original.Key, r.Key})
	}
	return all
}

// KeyDifference is the What of a renamed key.
const KeyDifference = "key"
