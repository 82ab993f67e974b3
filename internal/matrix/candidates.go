package matrix

import (
	"slices"
	"strings"

	"sweepbot/internal/lists"
)

// candidates lists narrow commands that may run some jobs of one key, the simplest
// first. They use every flag that could help; the caller drops those that the dialect lacks.
func (c coverSearch) candidates(jobs []Job) []Command {
	config := jobs[0].row.Config
	common := Command{
		ConfigFiles: []string{config.Path}, Step: c.asked.Step,
		Scenarios: distinct(jobs, func(j Job) string { return j.Workload.Scenario }),
	}
	fixed := lists.Filter(jobs, func(j Job) bool { return j.Workload.Scenario == FixedLength })
	lengths := distinct(fixed, func(j Job) string { return j.Workload.String() })
	if checkKnown("", lengths, c.Dialect.lengths) == nil {
		common.Lengths = lengths
	}
	switch nodes := distinct(jobs, func(j Job) string { return j.Runner }); {
	case slices.Equal(nodes, []string{config.Runner}) && c.asked.NodeFilter == "":
	case len(nodes) == 1:
		common.Node, common.NodeFilter = nodes[0], nodes[0]
	default:
		common.NodeFilter = commonPrefix(nodes)
	}
	var concs []int
	for _, job := range jobs {
		concs = append(concs, job.Concs...)
	}
	slices.Sort(concs)

	byKey := common
	byKey.Sub = TestConfig
	byKey.Keys = []string{config.Key}
	byKey.Concs = slices.Compact(slices.Clone(concs))

	byFilter := common
	byFilter.Sub = FullSweep
	byFilter.Prefixes = []string{config.Key}
	byFilter.Precisions = []string{config.Precision}
	byFilter.Frameworks = []string{config.Framework}
	byFilter.SingleNode = !config.Multinode
	byFilter.MultiNode = config.Multinode
	if slices.Contains(c.Runners.Labels, config.Runner) {
		byFilter.RunnerTypes = []string{config.Runner}
	}
	asAsked := byFilter
	asAsked.MinConc = c.asked.MinConc
	asAsked.MaxConc = c.asked.MaxConc
	asAsked.MaxTP = c.asked.MaxTP
	asAsked.MaxEP = c.asked.MaxEP

	bounded := byFilter
	bounded.MinConc = &concs[0]
	bounded.MaxConc = &concs[len(concs)-1]
	bounded.MaxEP = c.asked.MaxEP
	bounded.MaxTP = new(max(1, slices.Max(distinct(jobs, func(j Job) int { return j.Server.TP }))))

	commands := []Command{byKey, asAsked, bounded, byFilter}
	for _, lowestOnly := range []Command{byKey, byFilter} {
		lowestOnly.TestMode = true
		commands = append(commands, lowestOnly)
	}
	// Without --conc, a coarser step at least skips the values between a range's ends.
	if c.asked.Step == nil && !c.Dialect.takes(TestConfig, "--conc") {
		for step := 4; step <= concs[len(concs)-1]; step *= 2 {
			coarse := byKey
			coarse.Step = new(step)
			commands = append(commands, coarse)
		}
	}
	if slices.Equal(common.Scenarios, []string{Agentic}) && c.Dialect.takes(TestConfig, "--exp-names") {
		// An agentic job's name distinguishes it from another row's job at the same concurrency.
		byName := byKey
		byName.ExpNames = distinct(jobs, func(j Job) string { return j.ExpName })
		commands = slices.Insert(commands, 1, byName)
	}
	if slices.Contains(common.Scenarios, Video) {
		whole := byKey
		whole.Concs = nil
		commands = slices.Insert(commands, 1, whole)
	}
	if c.asked.NodeFilter == "" {
		return commands
	}
	withAskedFilter := slices.Clone(commands)
	for i := range withAskedFilter {
		withAskedFilter[i].NodeFilter = c.asked.NodeFilter
	}
	return append(withAskedFilter, commands...)
}

func commonPrefix(names []string) string {
	prefix := names[0]
	for _, name := range names {
		for !strings.HasPrefix(name, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return prefix
}
