package checks

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
)

// checkVariables requires, for each changed shared variable, a new entry that measures a key which receives it.
func (r *review) checkVariables() {
	for _, v := range r.Impact.Variables {
		covered := slices.ContainsFunc(v.Keys, func(key string) bool {
			return slices.ContainsFunc(r.namedBy[key], func(it *item) bool { return r.measuresChange(it.Entry, key) })
		})
		r.variables = append(r.variables, Variable{v, covered})
		if covered {
			continue
		}
		problem := r.report(Failure, v.Path, v.Line, "the environment variable %s is %s, but no new entry in %s measures a key that receives it; name at least one of %s",
			v.Name, v.Change, r.path, words.List(v.Keys, 3))
		problem.Variable = v.Name
		// The variable's keys and line change with the base branch, so the id leaves them out.
		problem.findingID = digest("variable", v.Name, string(v.Change), v.From, v.To, path.Base(v.Path), withoutLocations(v.Detail))
	}
}

// measuresChange reports whether an entry that names a key runs benchmarks of it that the pull request changes.
func (r *review) measuresChange(e Entry, key string) bool {
	scenarios := r.changedScenarios(key)
	return e.Measures() && (scenarios == nil || slices.ContainsFunc(scenarios, e.Includes))
}

// changedScenarios lists the scenarios in which a key's benchmarks change, through its own files or shared ones.
func (r *review) changedScenarios(name string) []string {
	var scenarios []string
	for _, key := range []*diffscan.Key{r.direct[name], r.advisory[name]} {
		if key != nil {
			scenarios = append(scenarios, measuredScenarios(key)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(scenarios)))
}

// draftVariables extends drafts to cover the uncovered variables. A variable that a draft
// measures anyway is only mentioned in it; for the rest, entries are added.
func (r *review) draftVariables(drafts []draft) []draft {
	var uncovered []diffscan.VariableChange
	for _, v := range r.variables {
		if !v.Covered {
			uncovered = append(uncovered, v.VariableChange)
		}
	}
	for i := range drafts {
		var covered []diffscan.VariableChange
		covered, uncovered = r.splitCovered(uncovered, drafts[i].Entry)
		if covered != nil {
			drafts[i].mention(r.describeVariables(covered).changes...)
		}
	}
	for _, group := range matrix.GroupBy(r.pickKeys(uncovered), func(g gap) string { return strings.Join(r.scenariosFor(g), " ") }) {
		d := draft{gaps: group, purpose: forVariables, Entry: Entry{Keys: namesOf(group), Scenarios: r.scenariosFor(group[0])}}
		var covered []diffscan.VariableChange
		covered, uncovered = r.splitCovered(uncovered, d.Entry)
		if covered != nil {
			d.text = r.describeVariables(covered)
			drafts = append(drafts, d)
		}
	}
	return drafts
}

// splitCovered splits variables into those that an entry covers, and the rest.
func (r *review) splitCovered(variables []diffscan.VariableChange, e Entry) (covered, rest []diffscan.VariableChange) {
	measured := map[string]bool{}
	for _, key := range e.Keys {
		measured[key] = r.measuresChange(e, key)
	}
	for _, v := range variables {
		if slices.ContainsFunc(v.Keys, func(key string) bool { return measured[key] }) {
			covered = append(covered, v)
		} else {
			rest = append(rest, v)
		}
	}
	return covered, rest
}

// pickKeys greedily picks a small set of keys that together receive all the variables:
// each time the key that receives the most of the remaining ones, and of those the cheapest.
func (r *review) pickKeys(uncovered []diffscan.VariableChange) []gap {
	var picked []gap
	for len(uncovered) > 0 {
		receives := map[string]int{}
		for _, v := range uncovered {
			for _, key := range v.Keys {
				receives[key]++
			}
		}
		candidates := slices.DeleteFunc(slices.Clone(r.Impact.Head.Configs), func(c *matrix.Config) bool { return receives[c.Key] == 0 || isUnreadable(c) })
		if len(candidates) == 0 {
			break
		}
		best := slices.MinFunc(candidates, func(a, b *matrix.Config) int {
			return cmp.Or(cmp.Compare(receives[b.Key], receives[a.Key]), cmp.Compare(r.costOfChange(a), r.costOfChange(b)))
		})
		picked = append(picked, gap{Key: &diffscan.Key{Name: best.Key, Change: diffscan.Changed}, scenarios: r.changedScenarios(best.Key)})
		uncovered = slices.DeleteFunc(slices.Clone(uncovered), func(v diffscan.VariableChange) bool { return slices.Contains(v.Keys, best.Key) })
	}
	return picked
}

// costOfChange is what it costs to measure a key in the scenarios in which it changes.
func (r *review) costOfChange(config *matrix.Config) int {
	var e Entry
	if r.processor.accepts(fieldScenarios) {
		e.Scenarios = r.changedScenarios(config.Key)
	}
	return gpuMinutes(config, e)
}

func (r *review) describeVariables(variables []diffscan.VariableChange) description {
	reasons := make([]diffscan.Reason, len(variables))
	for i, v := range variables {
		reasons[i] = diffscan.Reason{Delta: v.AsDelta()}
	}
	return r.describeReasons(reasons)
}
