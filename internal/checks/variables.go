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

// checkVariables demands, for each shared environment variable, a new entry that measures a key which receives it.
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
		// Its keys and its line change with the base branch; the finding does not.
		problem.finding = digest("variable", v.Name, string(v.Change), v.From, v.To, path.Base(v.Path), placeless(v.Detail))
	}
}

// measuresChange reports whether an entry that names a key runs benchmarks of it that the pull request changes.
func (r *review) measuresChange(e Entry, key string) bool {
	scenarios := r.changedScenarios(key)
	return e.Measures() && (scenarios == nil || slices.ContainsFunc(scenarios, e.Includes))
}

// changedScenarios lists those in which a key's benchmarks change, by its own files or by shared ones.
func (r *review) changedScenarios(name string) []string {
	var scenarios []string
	for _, key := range []*diffscan.Key{r.direct[name], r.advisory[name]} {
		if key != nil {
			scenarios = append(scenarios, measuredScenarios(key)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(scenarios)))
}

// draftVariables makes drafts cover the uncovered variables too. One that they
// measure anyway only gets a mention; for the rest, entries are added.
func (r *review) draftVariables(drafts []draft) []draft {
	var open []diffscan.VariableChange
	for _, v := range r.variables {
		if !v.Covered {
			open = append(open, v.VariableChange)
		}
	}
	for i := range drafts {
		var served []diffscan.VariableChange
		served, open = r.splitServed(open, drafts[i].Entry)
		if served != nil {
			drafts[i].mention(r.describeVariables(served).changes...)
		}
	}
	for _, group := range matrix.GroupBy(r.pickKeys(open), func(g gap) string { return strings.Join(r.limit(g), " ") }) {
		d := draft{gaps: group, purpose: forVariables, Entry: Entry{Keys: namesOf(group), Scenarios: r.limit(group[0])}}
		var served []diffscan.VariableChange
		served, open = r.splitServed(open, d.Entry)
		if served != nil {
			d.text = r.describeVariables(served)
			drafts = append(drafts, d)
		}
	}
	return drafts
}

// splitServed parts variables into those that a draft covers, and the rest.
func (r *review) splitServed(variables []diffscan.VariableChange, e Entry) (served, rest []diffscan.VariableChange) {
	measured := map[string]bool{}
	for _, key := range e.Keys {
		measured[key] = r.measuresChange(e, key)
	}
	for _, v := range variables {
		if slices.ContainsFunc(v.Keys, func(key string) bool { return measured[key] }) {
			served = append(served, v)
		} else {
			rest = append(rest, v)
		}
	}
	return served, rest
}

// pickKeys finds few keys that receive all the variables between them. It takes
// the one that receives the most of those left, and of several the cheapest.
func (r *review) pickKeys(open []diffscan.VariableChange) []gap {
	var picked []gap
	for len(open) > 0 {
		receives := map[string]int{}
		for _, v := range open {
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
		open = slices.DeleteFunc(slices.Clone(open), func(v diffscan.VariableChange) bool { return slices.Contains(v.Keys, best.Key) })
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
