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
	// notes are description lines for the variables and removals that the entry also covers.
	notes []string
}

// purpose is why a draft names its keys.
type purpose uint8

const (
	forKeys purpose = iota
	// forVariables names keys that receive a changed variable.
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

// draftEntries writes the entries that are missing.
func (r *review) draftEntries() []draft {
	var keyGaps, removalGaps []gap
	for _, g := range r.gaps {
		switch {
		case isUnreadable(r.Impact.Head.Config(g.Name)):
		case g.Change == diffscan.Removed && r.processor.needsStandIn():
			removalGaps = append(removalGaps, g)
		default:
			keyGaps = append(keyGaps, g)
		}
	}
	drafts := r.draftVariables(r.draftKeys(keyGaps))
	if r.processor.needsStandIn() {
		drafts = r.draftRemovals(drafts, removalGaps)
	}
	allForKeys := !slices.ContainsFunc(drafts, func(d draft) bool { return d.purpose != forKeys })
	if len(drafts) > 0 && allForKeys && r.canAppend() {
		for i := range drafts {
			drafts[i].AppendOnly = true
		}
	}
	return drafts
}

// draftKeys drafts one entry for each group of keys that share a description and the optional fields.
func (r *review) draftKeys(gaps []gap) []draft {
	var drafts []draft
	for _, group := range matrix.GroupBy(gaps, func(g gap) string { return digest(changeSignature(g.Key), r.fieldsFor(g).selectionKey()) }) {
		drafts = append(drafts, draft{Entry: r.fieldsFor(group[0]), gaps: group, text: r.describe(group)})
	}
	var merged []draft
	for _, alike := range matrix.GroupBy(drafts, func(d draft) string { return digest(digest(d.description()...), d.selectionKey()) }) {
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
		Scenarios: r.scenariosFor(g),
		Retired:   g.Change == diffscan.Removed && r.processor.supports(fieldRetired),
		EvalsOnly: g.onlyEvals() && r.processor.accepts(fieldEvalsOnly),
	}
}

// selectionKey is a grouping key that is equal for entries that select the same jobs of a config.
func (e Entry) selectionKey() string {
	return strings.Join(e.Scenarios, " ") + strconv.FormatBool(e.EvalsOnly)
}

func namesOf(gaps []gap) []string {
	names := make([]string, len(gaps))
	for i, g := range gaps {
		names[i] = g.Name
	}
	return names
}

// changeSignature is a grouping key that is equal for keys that changed in the same way.
func changeSignature(key *diffscan.Key) string {
	if key.Change != diffscan.Changed {
		return string(key.Change)
	}
	return digest(slices.Compact(slices.Sorted(slices.Values(details(key))))...)
}

// scenariosFor is the scenario-type for a gap, or nil if setting it would save no job.
func (r *review) scenariosFor(g gap) []string {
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

// gpuMinutes estimates what an entry for a config would cost, for ranking. It uses typical durations, as no job has run.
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

// countJobs counts the jobs that the processor would run for the drafts, and how many of those are evals.
func (r *review) countJobs(drafts []draft) (jobs, evals int) {
	for _, d := range drafts {
		keys := slices.DeleteFunc(slices.Clone(d.Keys), func(key string) bool { return r.Impact.Head.Config(key) == nil })
		if len(keys) == 0 {
			continue
		}
		expand := func(evals bool) []matrix.Job {
			// Configs that cannot be expanded run nothing in the processor either.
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
		if !d.Measures() || r.processor.runsEvalsSeparately() {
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
