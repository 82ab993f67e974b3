package checks

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
)

// draft is a suggested entry, without its description and link, and the gaps that it closes.
type draft struct {
	Entry
	text    description
	gaps    []gap
	purpose purpose
	// notes tell of variables and removals that the entry covers besides.
	notes []string
}

// purpose is why a draft names its keys.
type purpose uint8

const (
	forKeys purpose = iota
	// forVariables names some of the keys that receive them.
	forVariables
	// forRemovals names a stand-in.
	forRemovals
)

func (d *draft) mention(lines ...string) { d.notes = append(d.notes, lines...) }

func (d draft) description() []string {
	lines := slices.Concat(d.text.lines(), d.notes)
	if d.purpose == forRemovals {
		lines = append(lines, standInLine(d.Keys[0]))
	}
	return lines
}

// draft writes the entries that are missing.
func (r *review) draft() []draft {
	var nameable, unnameable []gap
	for _, g := range r.gaps {
		switch {
		case isUnreadable(r.Impact.Head.Config(g.Name)):
		case g.Change == diffscan.Removed && r.processor.needsStandIn():
			unnameable = append(unnameable, g)
		default:
			nameable = append(nameable, g)
		}
	}
	drafts := r.draftVariables(r.draftKeys(nameable))
	if r.processor.needsStandIn() {
		drafts = r.draftUnnameable(drafts, unnameable)
	}
	if len(drafts) > 0 && !slices.ContainsFunc(drafts, func(d draft) bool { return d.purpose != forKeys }) && r.canAppend() {
		for i := range drafts {
			drafts[i].AppendOnly = true
		}
	}
	return drafts
}

// draftKeys writes one entry for each group of keys of which the same is to be said.
func (r *review) draftKeys(gaps []gap) []draft {
	var drafts []draft
	for _, group := range matrix.GroupBy(gaps, func(g gap) string { return digest(story(g.Key), r.fieldsFor(g).selection()) }) {
		drafts = append(drafts, draft{Entry: r.fieldsFor(group[0]), gaps: group, text: r.describe(group)})
	}
	var merged []draft
	for _, alike := range matrix.GroupBy(drafts, func(d draft) string { return digest(digest(d.description()...), d.selection()) }) {
		d := alike[0]
		for _, other := range alike[1:] {
			d.gaps = append(d.gaps, other.gaps...)
		}
		d.Keys = namesOf(d.gaps)
		merged = append(merged, d)
	}
	return merged
}

// fieldsFor is the optional fields that make an entry run no more than a gap needs.
func (r *review) fieldsFor(g gap) Entry {
	return Entry{
		Scenarios: r.limit(g),
		Retired:   g.Change == diffscan.Removed && r.processor.obeys(fieldRetired),
		EvalsOnly: g.onlyEvals() && r.processor.accepts(fieldEvalsOnly),
	}
}

// selection is equal for drafts that run the same of their keys.
func (e Entry) selection() string {
	return strings.Join(e.Scenarios, " ") + strconv.FormatBool(e.EvalsOnly)
}

func namesOf(gaps []gap) []string {
	names := make([]string, len(gaps))
	for i, g := range gaps {
		names[i] = g.Name
	}
	return names
}

// story is the same for the keys that one description fits.
func story(key *diffscan.Key) string {
	if key.Change != diffscan.Changed {
		return string(key.Change)
	}
	return digest(slices.Compact(slices.Sorted(slices.Values(details(key))))...)
}

// limit is the scenario-type for a gap, or nothing where it would spare no job.
func (r *review) limit(g gap) []string {
	if slices.Contains(g.scenarios, matrix.Video) {
		return g.scenarios // An entry leaves video out unless it names it.
	}
	if len(g.scenarios) > 0 && g.isUnderstood() && r.processor.accepts(fieldScenarios) && r.runsBeyond(g, Entry{}) {
		return g.scenarios
	}
	return nil
}

// runsBeyond reports whether naming a key in an entry would run a scenario outside its gap.
func (r *review) runsBeyond(g gap, e Entry) bool {
	config := r.Impact.Head.Config(g.Name)
	return config != nil && slices.ContainsFunc(config.Rows, func(row *matrix.Row) bool {
		return e.Includes(row.Workload.Scenario) && !slices.Contains(g.scenarios, row.Workload.Scenario)
	})
}

// gpuMinutes ranks keys by what an entry for them would cost. It goes by typical times, as no job has run.
func gpuMinutes(config *matrix.Config, e Entry) int {
	if config.Opaque != nil {
		return math.MaxInt
	}
	total := 0
	for _, row := range config.Rows {
		if !e.Includes(row.Workload.Scenario) {
			continue
		}
		minutes := 20
		if row.Workload.Scenario != matrix.FixedLength {
			minutes = 90
		}
		total += minutes * row.GPUs() * len(row.Concs())
	}
	return total
}

// countJobs tells how many jobs the processor makes of some entries, and how many of those are evals.
func (r *review) countJobs(drafts []draft) (jobs, evals int) {
	for _, d := range drafts {
		keys := slices.DeleteFunc(slices.Clone(d.Keys), func(key string) bool { return r.Impact.Head.Config(key) == nil })
		if len(keys) == 0 {
			continue
		}
		expand := func(evals bool) []matrix.Job {
			// Configs that cannot be expanded run nothing there either.
			command := matrix.Command{Sub: matrix.TestConfig, Keys: keys, Scenarios: d.Scenarios, NoEvals: !evals, EvalsOnly: evals}
			all, _ := r.Impact.Head.Lenient().Expand(command)
			return all
		}
		if d.AppendOnly {
			jobs += len(matrix.Narrow(expand(false), d.addsPoint()))
			continue
		}
		if d.Measures() {
			jobs += len(expand(false))
		}
		if !d.Measures() || r.processor.runsEvalsApart() {
			evals += len(slices.DeleteFunc(expand(true), r.processor.skipsEval))
		}
	}
	return jobs + evals, evals
}

func (d draft) addsPoint() func(matrix.Job, matrix.Point) bool {
	added := map[matrix.Point]bool{}
	for _, g := range d.gaps {
		for _, point := range g.New {
			added[point] = true
		}
	}
	return func(_ matrix.Job, point matrix.Point) bool { return added[point] }
}
