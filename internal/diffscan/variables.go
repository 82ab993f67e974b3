package diffscan

import (
	"cmp"
	"regexp"
	"slices"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// newVariableChange describes a variable. A value is "" where it is not known.
func newVariableChange(at Reason, name string, change Change, from, to string) sharedChange {
	switch {
	case change == Added && to != "":
		at.Detail = "adds " + clip(name+"="+to)
	case change == Removed && from != "":
		at.Detail = "removes " + clip(name+"="+from)
	case change == Added:
		at.Detail = "adds " + clip(name)
	case change == Removed:
		at.Detail = "removes " + clip(name)
	case from == "" || to == "":
		at.Detail = "changes " + clip(name)
	default:
		at.Detail = describeEdit(name, from, to)
	}
	v := VariableChange{Name: name, Change: change, From: from, To: to}
	at.Delta = v.AsDelta()
	v.Reason = at
	return sharedChange{Reason: at, variable: &v}
}

// compareVariables tells how the variables that a job starts with differ.
func compareVariables(before, after []matrix.Setting) []sharedChange {
	var changes []sharedChange
	for _, now := range after {
		place := Reason{Path: now.Path, Line: now.Line}
		at := slices.IndexFunc(before, func(old matrix.Setting) bool { return old.Name == now.Name })
		switch {
		case at < 0:
			changes = append(changes, newVariableChange(place, now.Name, Added, "", now.Value))
		case before[at].Value != now.Value:
			changes = append(changes, newVariableChange(place, now.Name, Changed, before[at].Value, now.Value))
		}
	}
	for _, old := range before {
		if !slices.ContainsFunc(after, func(now matrix.Setting) bool { return now.Name == old.Name }) {
			changes = append(changes, newVariableChange(Reason{Path: old.Path}, old.Name, Removed, old.Value, ""))
		}
	}
	for i, change := range changes {
		if change.variable.From+change.variable.To == "" {
			changes[i].variable = nil // A variable for other jobs is empty for this one, and needs no entry here.
		}
	}
	return changes
}

// compareExports tells how the variables that scripts give to programs differ.
func compareExports(before, after []shell.Export) []sharedChange {
	var changes []sharedChange
	olds, news := byName(before), byName(after)
	for _, same := range matrix.GroupBy(slices.Concat(after, before), func(export shell.Export) string { return export.Name }) {
		name := same[0].Name
		removed, added := unmatchedExports(olds[name], news[name]), unmatchedExports(news[name], olds[name])
		if removed == nil && added == nil {
			removed, added = olds[name][len(olds[name])-1:], news[name][len(news[name])-1:]
			if removed[0].Equal(added[0]) {
				continue
			}
		}
		export := slices.Concat(added, removed)[0]
		place, change := Reason{Path: export.File.Path, Line: export.Line, Via: export.File.Via()}, Changed
		if added == nil {
			place.Line, change = 0, Removed
		} else if removed == nil {
			change = Added
		}
		found := newVariableChange(place, name, change, firstValue(removed), firstValue(added))
		found.exporter = export.File
		changes = append(changes, found)
	}
	return changes
}

func (c *comparison) addExports(changes []sharedChange) {
	for _, change := range changes {
		change.alwaysShared = !c.isChanged(change.Path)
		change.isUnlikely = c.owners.isUnlikely(change.exporter)
		c.shared = append(c.shared, change)
	}
}

// exportsOf tells how a changed script's exports differ, without a job to walk it for.
func (c *contents) exportsOf(name string) []sharedChange {
	changes, known := c.exports[name]
	if known || !shell.IsScript(name) {
		return changes
	}
	var sides [2][]shell.Export
	for i, tree := range []*repo.Snapshot{c.base, c.head} {
		if script, err := shell.Load(tree, name); !c.failed(err) {
			sides[i] = script.Exports(&shell.File{Path: name})
		}
	}
	c.exports[name] = compareExports(sides[0], sides[1])
	return c.exports[name]
}

// Of one variable, only the last so many values are compared.
const maxValues = 32

// byName lists the distinct values of each variable, with its final value last.
func byName(exports []shell.Export) map[string][]shell.Export {
	index := map[string][]shell.Export{}
	for _, export := range exports {
		values := append(slices.DeleteFunc(index[export.Name], export.Equal), export)
		index[export.Name] = values[max(len(values)-maxValues, 0):]
	}
	return index
}

// unmatchedExports lists the exports that equal none of the others.
func unmatchedExports(exports, others []shell.Export) []shell.Export {
	var rest []shell.Export
	for _, export := range exports {
		if !slices.ContainsFunc(others, export.Equal) {
			rest = append(rest, export)
		}
	}
	return rest
}

func firstValue(exports []shell.Export) string {
	if exports == nil {
		return ""
	}
	if value, known := exports[0].Value(); known {
		return value
	}
	return ""
}

// outputName fits the variables that only say where a job writes, which needs no entry.
var outputName = regexp.MustCompile(`^(RESULTS?|LOGS?|OUTPUT)_(FILE|DIR)`)

// addVariables records that a key receives the variables among some shared changes.
func (f *findings) addVariables(config *matrix.Config, changes []sharedChange) {
	for _, change := range changes {
		if change.variable == nil || change.isUnlikely || outputName.MatchString(change.variable.Name) {
			continue
		}
		at, seen := f.variables[change.id()]
		if !seen {
			at = len(f.impact.Variables)
			f.variables[change.id()] = at
			f.impact.Variables = append(f.impact.Variables, *change.variable)
		}
		v := &f.impact.Variables[at]
		if v.From != change.variable.From || v.To != change.variable.To {
			v.From, v.To = "", ""
		}
		if !slices.Contains(v.Keys, config.Key) {
			v.Keys = append(v.Keys, config.Key)
		}
	}
}

// finishVariables drops the variables that only direct keys receive, as those keys need an entry anyway.
func (f *findings) finishVariables() {
	order, isDirect := map[string]int{}, map[string]bool{}
	for i, key := range f.impact.Head.Keys() {
		order[key] = i
	}
	for _, key := range f.impact.Direct {
		isDirect[key.Name] = key.Points() != nil
	}
	f.impact.Variables = slices.DeleteFunc(f.impact.Variables, func(v VariableChange) bool {
		slices.SortFunc(v.Keys, func(a, b string) int { return cmp.Compare(order[a], order[b]) })
		return !slices.ContainsFunc(v.Keys, func(key string) bool { return !isDirect[key] })
	})
}
