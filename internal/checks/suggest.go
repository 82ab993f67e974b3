package checks

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
)

// maxDescription bounds the lines drawn from one key's reasons.
const maxDescription = 8

// draft is a suggested entry, without its link, and the gaps that it closes.
type draft struct {
	Entry
	gaps []gap
}

// draft writes one entry for each group of keys to which the same happened.
func (r *review) draft() []draft {
	gaps := slices.DeleteFunc(slices.Clone(r.gaps), func(g gap) bool { return isUnreadable(r.Impact.Head.Config(g.Name)) })
	if len(gaps) == 0 {
		return nil
	}
	var drafts, unnameable []draft
	appendOnly := r.canAppend()
	for _, group := range matrix.GroupBy(gaps, func(g gap) string { return digest(story(g.Key), strings.Join(r.limit(g), " ")) }) {
		d := draft{gaps: group, Entry: Entry{Description: r.describe(group), Scenarios: r.limit(group[0]), AppendOnly: appendOnly}}
		for _, g := range group {
			d.Keys = append(d.Keys, g.Name)
		}
		d.Retired = group[0].Change == diffscan.Removed && r.processor.obeys(fieldRetired)
		if group[0].Change == diffscan.Removed && r.processor.needsStandIn() {
			unnameable = append(unnameable, d)
		} else {
			drafts = append(drafts, d)
		}
	}
	for _, removal := range unnameable {
		if len(drafts) == 0 {
			return r.standIn(removal)
		}
		drafts[0].Description = append(drafts[0].Description, removal.Description...)
	}
	return drafts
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
	if g.isUnderstood() && r.processor.accepts(fieldScenarios) && r.runsBeyond(g, Entry{}) {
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

// standIn records a pure removal for a processor that demands an existing key
// and runs it. It picks the smallest, of the same model if one is left.
func (r *review) standIn(removal draft) []draft {
	candidates := slices.DeleteFunc(slices.Clone(r.Impact.Head.Configs), func(c *matrix.Config) bool { return c.Opaque != nil || !hasDefaultScenario(c) })
	model := r.Impact.Base.Config(removal.Keys[0]).ModelPrefix
	if kin := slices.DeleteFunc(slices.Clone(candidates), func(c *matrix.Config) bool { return c.ModelPrefix != model }); len(kin) > 0 {
		candidates = kin
	}
	if len(candidates) == 0 {
		return nil
	}
	smallest := slices.MinFunc(candidates, func(a, b *matrix.Config) int { return cmp.Compare(gpusOf(a), gpusOf(b)) })
	removal.Keys, removal.EvalsOnly = []string{smallest.Key}, r.processor.obeys(fieldEvalsOnly)
	removal.Description = append(removal.Description, smallest.Key+" is named only because an entry must name a key that still exists")
	return []draft{removal}
}

func gpusOf(config *matrix.Config) int {
	total := 0
	for _, row := range config.Rows {
		total += row.GPUs() * len(row.Concs())
	}
	return total
}

// describe puts the reasons of keys with the same story into sentences.
func (r *review) describe(group []gap) []string {
	var lines []string
	switch group[0].Change {
	case diffscan.Added:
		for _, g := range group {
			c := r.Impact.Head.Config(g.Name)
			line := fmt.Sprintf("Add %s: %s on %s with %s", g.Name, c.Model, c.Runner, c.Image)
			if g.Opaque == nil {
				line += ", " + words.Count(len(g.New), "point")
			}
			lines = append(lines, line)
		}
	case diffscan.Removed:
		for _, g := range group {
			lines = append(lines, "Remove "+g.Name)
		}
	default:
		lines = r.describeReasons(group)
	}
	return lines
}

func (r *review) describeReasons(group []gap) []string {
	var reasons []diffscan.Reason
	for _, g := range group {
		reasons = append(reasons, g.Reasons...)
	}
	var lines []string
	for _, alike := range matrix.GroupBy(reasons, func(reason diffscan.Reason) string { return reason.Detail }) {
		var files []string
		for _, reason := range alike {
			if name := path.Base(reason.Path); !slices.Contains(r.Impact.Head.Files, reason.Path) && !strings.Contains(reason.Detail, name) {
				files = append(files, name)
			}
		}
		line := sentence(alike[0].Detail)
		if slices.Sort(files); len(files) > 0 {
			line += " in " + words.List(slices.Compact(files), 2)
		}
		lines = append(lines, line)
	}
	if len(lines) > maxDescription {
		return append(lines[:maxDescription-1], "Make further changes, as the pull request shows")
	}
	return lines
}

// phrasings turn a reason into the imperative that changelogs are written in.
var phrasings = []struct {
	reason   *regexp.Regexp
	sentence string
}{
	{regexp.MustCompile(`^adds (.*)$`), "Add $1"},
	{regexp.MustCompile(`^(?:removes|drops) (.*)$`), "Remove $1"},
	{regexp.MustCompile(`^changes (.*)$`), "Change $1"},
	{regexp.MustCompile(`^makes (.*)$`), "Make $1"},
	{regexp.MustCompile(`^now (\w+)s (.*)$`), "Now $1 $2"},
	{regexp.MustCompile(`^no longer (\w+)s (.*)$`), "No longer $1 $2"},
	{regexp.MustCompile(`^([^:]+): adds ([^;]+)$`), "Add $1 $2"},
	{regexp.MustCompile(`^([^:]+): drops ([^;]+)$`), "Remove $1 $2"},
	{regexp.MustCompile(`^([^:]+): adds ([^;]+); drops ([^;]+)$`), "Add $1 $2, and remove $3"},
	{regexp.MustCompile(`^([^:]+): ([^→]+) → ([^→]+)$`), "Update $1 from $2 to $3"},
}

func sentence(detail string) string {
	for _, p := range phrasings {
		if p.reason.MatchString(detail) {
			return p.reason.ReplaceAllString(detail, p.sentence)
		}
	}
	return detail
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
