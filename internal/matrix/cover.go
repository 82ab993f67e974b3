package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Batch is one generator command and the jobs that it gives.
type Batch struct {
	Command Command
	Jobs    []Job
}

// unit is the smallest piece of work: one point on one runner.
type unit struct {
	Point
	ep     int
	runner string
}

type units map[unit]bool

func unitsOf(jobs []Job) units {
	all := units{}
	for _, job := range jobs {
		for _, point := range job.Points() {
			all[job.unit(point)] = true
		}
	}
	return all
}

func (j Job) unit(p Point) unit { return unit{p, j.Server.EP, j.Runner} }

// outside keeps the parts of jobs that are not in the set.
func (u units) outside(jobs []Job) []Job {
	return Narrow(jobs, func(j Job, p Point) bool { return !u[j.unit(p)] })
}

// Beyond returns the parts of jobs that are not in wanted.
func Beyond(jobs, wanted []Job) []Job { return unitsOf(wanted).outside(jobs) }

// Cover finds commands in the generator's dialect that together run every
// wanted job, nothing twice, and as little else as the dialect allows. Each
// command's jobs satisfy fits. The command that selected the jobs is kept
// where it can be sent as it is; its eval flags go to every command.
func (g Generator) Cover(wanted []Job, asked Command, fits func([]Job) bool) ([]Batch, error) {
	c := coverer{Generator: g, asked: asked, fits: fits, wanted: unitsOf(wanted)}
	if batches := c.asAsked(wanted); batches != nil {
		return c.withEvals(batches)
	}
	if asked.Sub == Custom {
		return nil, errors.New("the generator has no custom, or not with these flags")
	}
	// In sorted order a key comes before the keys that it is a prefix of, which
	// its full-sweep command would take along.
	keys := GroupBy(wanted, func(j Job) string { return j.Key })
	slices.SortFunc(keys, func(a, b []Job) int { return strings.Compare(a[0].Key, b[0].Key) })
	var batches []Batch
	taken := units{}
	for _, jobs := range keys {
		pieces, err := c.coverKey(taken.outside(jobs), taken)
		if err != nil {
			return nil, err
		}
		for _, piece := range pieces {
			maps.Copy(taken, unitsOf(piece.Jobs))
			batches = c.pack(batches, piece)
		}
	}
	return c.withEvals(batches)
}

type coverer struct {
	Generator
	asked  Command
	fits   func([]Job) bool
	wanted units
}

// batch completes a command with the files that it needs and expands it.
func (c coverer) batch(command Command) (Batch, error) {
	if command.ConfigFiles == nil {
		command.ConfigFiles = c.Files
	}
	command.RunnerConfig = c.Runners.Path
	command.NoEvals, command.RunEvals, command.EvalsOnly, command.AllEvals = false, false, false, false
	if _, err := c.Dialect.Args(command); err != nil {
		return Batch{}, err
	}
	jobs, err := c.benchmarks(command)
	return Batch{command, jobs}, err
}

// asAsked tries the asked filters unchanged: in one run, or in one for each kind
// of node. Later generators folded the two runner sweeps into one, so either may serve.
func (c coverer) asAsked(wanted []Job) []Batch {
	if c.asked.Keys != nil {
		return nil
	}
	subs := []Subcommand{c.asked.Sub}
	if c.asked.sweepsRunners() {
		subs = append(subs, RunnerModelSweep, RunnerSweep)
	}
	for _, sub := range subs {
		command := c.asked
		command.Sub = sub
		if whole, ok := c.exactly(command, wanted); ok {
			return []Batch{whole}
		}
		var batches []Batch
		kinds := GroupBy(wanted, Job.IsMultinode)
		for _, jobs := range kinds {
			command.SingleNode, command.MultiNode = !jobs[0].IsMultinode(), jobs[0].IsMultinode()
			if batch, ok := c.exactly(command, jobs); ok {
				batches = append(batches, batch)
			}
		}
		if len(batches) == len(kinds) {
			return batches
		}
	}
	return nil
}

// exactly reports whether a command gives just these jobs, in one run.
func (c coverer) exactly(command Command, jobs []Job) (Batch, bool) {
	batch, err := c.batch(command)
	return batch, err == nil && len(batch.Jobs) == len(jobs) && maps.Equal(unitsOf(batch.Jobs), unitsOf(jobs)) &&
		c.fits(c.Dialect.MarkAsked(batch.Jobs, c.asked))
}

// cost ranks ways to cover a key: other keys' points are worse than its own.
type cost struct{ foreign, own int }

func (a cost) below(b cost) bool { return cmp.Or(a.foreign-b.foreign, a.own-b.own) < 0 }

// ways to part a key's jobs into commands, those with the fewest commands first.
var partings = func() (ways []func(Job) [3]any) {
	anything := func(Job) any { return nil }
	workloads := []func(Job) any{anything, func(j Job) any { return j.Workload }}
	rows := []func(Job) any{anything, func(j Job) any { return j.row }}
	nodes := []func(Job) any{anything, func(j Job) any { return poolOf(j.Runner) }, func(j Job) any { return j.Runner }}
	for _, node := range nodes {
		for _, row := range rows {
			for _, workload := range workloads {
				ways = append(ways, func(j Job) [3]any { return [3]any{workload(j), row(j), node(j)} })
			}
		}
	}
	return ways
}()

// poolOf is the part of a node's name that its siblings share, such as "h200-cw_".
func poolOf(node string) string { return node[:strings.Index(node, "_")+1] }

// coverKey finds the cheapest commands for jobs of one key that repeat nothing taken.
func (c coverer) coverKey(jobs []Job, taken units) ([]Batch, error) {
	if jobs == nil {
		return nil, nil
	}
	var best []Batch
	var lowest cost
	for _, parting := range partings {
		if pieces, price := c.coverParts(GroupBy(jobs, parting), taken); pieces != nil && (best == nil || price.below(lowest)) {
			if best, lowest = pieces, price; price == (cost{}) {
				break
			}
		}
	}
	if best == nil {
		return nil, fmt.Errorf("the generator has no command that selects these jobs of %s", jobs[0].Key)
	}
	return best, nil
}

// coverParts finds one command for each part, or returns nil.
func (c coverer) coverParts(parts [][]Job, taken units) (pieces []Batch, total cost) {
	mine := units{}
	for _, part := range parts {
		if part = mine.outside(part); part == nil {
			continue
		}
		var best Batch
		var lowest cost
		for _, command := range c.candidates(part) {
			piece, err := c.batch(c.Dialect.restrict(command))
			if err != nil || Beyond(part, piece.Jobs) != nil || !c.fits(piece.Jobs) {
				continue
			}
			if price, ok := c.price(piece, part[0].Key, taken, mine); ok && (best.Jobs == nil || price.below(lowest)) {
				if best, lowest = piece, price; price == (cost{}) {
					break
				}
			}
		}
		if best.Jobs == nil {
			return nil, cost{}
		}
		maps.Copy(mine, unitsOf(best.Jobs))
		pieces, total = append(pieces, c.simplify(best)), cost{total.foreign + lowest.foreign, total.own + lowest.own}
	}
	return pieces, total
}

// price counts a piece's unwanted points. It is not ok for the piece to repeat
// work, or to make up a point that is neither configured nor wanted.
func (c coverer) price(piece Batch, key string, taken, mine units) (price cost, ok bool) {
	for u := range unitsOf(piece.Jobs) {
		switch {
		case taken[u] || mine[u]:
			return cost{}, false
		case c.wanted[u]:
		case u.ep != u.Server.EP || !slices.Contains(u.Concs(), u.Conc):
			return cost{}, false
		case u.Config.Key == key:
			price.own++
		default:
			price.foreign++
		}
	}
	return price, true
}

// candidates lists narrow commands that may run a part of one key, the plainest
// first. They use every flag that could help; the dialect then drops what it lacks.
func (c coverer) candidates(part []Job) []Command {
	config := part[0].row.Config
	common := Command{
		ConfigFiles: []string{config.Path}, Step: c.asked.Step,
		Scenarios: distinct(part, func(j Job) string { return j.Workload.Scenario }),
	}
	fixed := filter(part, func(j Job) bool { return j.Workload.Scenario == FixedLength })
	if lengths := distinct(fixed, func(j Job) string { return j.Workload.String() }); allKnown("", lengths, c.Dialect.lengths) == nil {
		common.Lengths = lengths
	}
	switch nodes := distinct(part, func(j Job) string { return j.Runner }); {
	case slices.Equal(nodes, []string{config.Runner}) && c.asked.NodeFilter == "":
	case len(nodes) == 1:
		common.Node, common.NodeFilter = nodes[0], nodes[0]
	default:
		common.NodeFilter = commonPrefix(nodes)
	}
	var concs []int
	for _, job := range part {
		concs = append(concs, job.Concs...)
	}
	slices.Sort(concs)

	byKey, byFilter := common, common
	byKey.Sub, byKey.Keys, byKey.Concs = TestConfig, []string{config.Key}, slices.Compact(slices.Clone(concs))
	byFilter.Sub, byFilter.Prefixes = FullSweep, []string{config.Key}
	byFilter.Precisions, byFilter.Frameworks = []string{config.Precision}, []string{config.Framework}
	byFilter.SingleNode, byFilter.MultiNode = !config.Multinode, config.Multinode
	if slices.Contains(c.Runners.Labels, config.Runner) {
		byFilter.RunnerTypes = []string{config.Runner}
	}
	asAsked, bounded := byFilter, byFilter
	asAsked.MinConc, asAsked.MaxConc, asAsked.MaxTP, asAsked.MaxEP = c.asked.MinConc, c.asked.MaxConc, c.asked.MaxTP, c.asked.MaxEP
	bounded.MinConc, bounded.MaxConc, bounded.MaxEP = &concs[0], &concs[len(concs)-1], c.asked.MaxEP
	bounded.MaxTP = new(max(1, slices.Max(distinct(part, func(j Job) int { return j.Server.TP }))))

	commands := []Command{byKey, asAsked, bounded, byFilter}
	for _, lowestOnly := range []Command{byKey, byFilter} {
		lowestOnly.TestMode = true
		commands = append(commands, lowestOnly)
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

// simplify drops the flags that change nothing, so that commands read well and
// more of them can be merged.
func (c coverer) simplify(piece Batch) Batch {
	for _, flag := range slices.Backward(Flags) {
		if !flag.IsSet(&piece.Command) || slices.Contains([]string{"--model-prefix", "--config-files", "--runner-config"}, flag.Name) {
			continue
		}
		plainer := piece.Command
		flag.in(&plainer).SetZero()
		if simpler, ok := c.exactly(plainer, piece.Jobs); ok {
			piece = simpler
		}
	}
	return piece
}

// pack merges a piece into the first batch with which one command gives exactly
// the jobs of both, or else adds it as a batch of its own.
func (c coverer) pack(batches []Batch, piece Batch) []Batch {
	for i, batch := range batches {
		both := slices.Concat(batch.Jobs, piece.Jobs)
		if batch.Command.Sub != piece.Command.Sub || !c.fits(both) {
			continue
		}
		if merged, ok := c.exactly(union(batch.Command, piece.Command), both); ok {
			batches[i] = merged
			return batches
		}
	}
	return append(batches, piece)
}

// union widens a's list filters by b's.
func union(a, b Command) Command {
	a.ConfigFiles, a.Keys, a.Prefixes = either(a.ConfigFiles, b.ConfigFiles), either(a.Keys, b.Keys), either(a.Prefixes, b.Prefixes)
	a.Precisions, a.Frameworks = either(a.Precisions, b.Precisions), either(a.Frameworks, b.Frameworks)
	a.RunnerTypes, a.Lengths = either(a.RunnerTypes, b.RunnerTypes), either(a.Lengths, b.Lengths)
	a.Scenarios, a.Concs = either(a.Scenarios, b.Scenarios), either(a.Concs, b.Concs)
	if a.SingleNode != b.SingleNode || a.MultiNode != b.MultiNode {
		a.SingleNode, a.MultiNode = false, false
	}
	return a
}

// either lets through what either filter does.
func either[T cmp.Ordered](a, b []T) []T {
	if a == nil || b == nil {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (c coverer) withEvals(batches []Batch) ([]Batch, error) {
	var kept []Batch
	for _, batch := range batches {
		batch.Command = c.Dialect.spellEvals(batch.Command, c.asked)
		if _, err := c.Dialect.Args(batch.Command); err != nil {
			return nil, err
		}
		if batch.Jobs = c.Dialect.markEvals(batch.Jobs, batch.Command); batch.Jobs != nil {
			kept = append(kept, batch)
		}
	}
	return kept, nil
}
