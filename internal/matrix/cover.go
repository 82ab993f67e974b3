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
	// Extra are the parts of the jobs that were not wanted.
	Extra []Job
}

// Limits say which jobs can share a run.
type Limits struct {
	// Fit must hold for the jobs of every command.
	Fit func([]Job) bool
	// Distinct holds too, unless no command can part the keys.
	Distinct func([]Job) bool
}

func (l Limits) both(jobs []Job) bool { return l.Fit(jobs) && l.Distinct(jobs) }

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
// wanted job, nothing twice, and as little else as the dialect allows. The
// command that selected the jobs is kept where it can be sent as it is; its
// eval flags go to every command.
func (g Generator) Cover(wanted []Job, asked Command, limits Limits) ([]Batch, error) {
	c := coverer{Generator: g, asked: asked, limits: limits, wanted: unitsOf(wanted)}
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
	limits Limits
	wanted units
}

// batch completes a command with the files that it needs and expands it.
func (c coverer) batch(command Command) (Batch, error) {
	if command.ConfigFiles == nil {
		command.ConfigFiles = c.Files
	}
	command.RunnerConfig = c.Runners.Path
	command = command.WithoutEvalFlags()
	if _, err := c.Dialect.Args(command); err != nil {
		return Batch{}, err
	}
	if err := c.checkForeseeable(command); err != nil {
		return Batch{}, err
	}
	jobs, err := c.benchmarks(command)
	return Batch{Command: command, Jobs: jobs}, err
}

// checkForeseeable refuses a command for which the generator may give jobs that we cannot list.
func (c coverer) checkForeseeable(command Command) error {
	filtersConcs := command.Concs != nil || command.MinConc != nil || command.MaxConc != nil
	for _, config := range c.Configs {
		if config.Fault == nil && config.Opaque == nil && !filtersConcs || !command.mayTake(config) {
			continue
		}
		if config.Fault != nil {
			return config.Fault
		}
		for _, part := range config.Opaque {
			if allows(command.Scenarios, part.Scenario) {
				return fmt.Errorf("%s has %s", config.Key, part)
			}
		}
		if filtersConcs && command.includes(Video) && slices.ContainsFunc(config.Rows, func(row *Row) bool { return row.Workload.Scenario == Video }) {
			return fmt.Errorf("a video job of %s runs all its concurrencies", config.Key)
		}
	}
	return nil
}

// mayTake reports whether a command could select a config.
func (c Command) mayTake(config *Config) bool {
	if !slices.Contains(c.ConfigFiles, config.Path) {
		return false
	}
	if c.Keys != nil {
		return slices.Contains(c.Keys, config.Key)
	}
	return c.mayAdmit(config)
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
		c.limits.both(c.Dialect.MarkAsked(batch.Jobs, c.asked))
}

// cost ranks ways to cover a key. Other keys' points are worse than its own,
// and both waste more than a run whose keys' results are blurred together.
type cost struct{ foreign, own, blurred int }

func (a cost) below(b cost) bool {
	return cmp.Or(a.foreign-b.foreign, a.own-b.own, a.blurred-b.blurred) < 0
}

func (a cost) plus(b cost) cost {
	return cost{a.foreign + b.foreign, a.own + b.own, a.blurred + b.blurred}
}

// parting is a way to part a key's jobs into commands.
type parting struct{ byWorkload, byRow, byPool, byNode bool }

// partings has those with the fewest commands first.
var partings = []parting{
	{}, {byWorkload: true}, {byRow: true},
	{byPool: true}, {byPool: true, byWorkload: true}, {byPool: true, byRow: true},
	{byNode: true}, {byNode: true, byWorkload: true}, {byNode: true, byRow: true},
}

// part is what the jobs of one command have in common.
type part struct {
	workload Workload
	row      *Row
	nodes    string
}

func (p parting) of(job Job) (common part) {
	if p.byWorkload {
		common.workload = job.Workload
	}
	if p.byRow {
		common.row = job.row
	}
	if p.byPool {
		common.nodes = poolOf(job.Runner)
	} else if p.byNode {
		common.nodes = job.Runner
	}
	return common
}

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
		if pieces, price := c.coverParts(GroupBy(jobs, parting.of), taken); pieces != nil && (best == nil || price.below(lowest)) {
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
	for _, jobs := range parts {
		if jobs = mine.outside(jobs); jobs == nil {
			continue
		}
		var best Batch
		var lowest cost
		for _, command := range c.candidates(jobs) {
			piece, err := c.batch(c.Dialect.restrict(command))
			if err != nil || Beyond(jobs, piece.Jobs) != nil || !c.limits.Fit(piece.Jobs) {
				continue
			}
			if price, ok := c.price(piece, jobs[0].Key, taken, mine); ok && (best.Jobs == nil || price.below(lowest)) {
				if best, lowest = piece, price; price == (cost{}) {
					break
				}
			}
		}
		if best.Jobs == nil {
			return nil, cost{}
		}
		maps.Copy(mine, unitsOf(best.Jobs))
		pieces, total = append(pieces, c.simplify(best)), total.plus(lowest)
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
	if !c.limits.Distinct(piece.Jobs) {
		price.blurred++
	}
	return price, true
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
		if batch.Command.Sub != piece.Command.Sub || !c.limits.both(both) {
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
	a.Scenarios, a.Concs = eitherScenario(a, b), either(a.Concs, b.Concs)
	a.ExpNames = either(a.ExpNames, b.ExpNames)
	if a.SingleNode != b.SingleNode || a.MultiNode != b.MultiNode {
		a.SingleNode, a.MultiNode = false, false
	}
	return a
}

// eitherScenario spells out the default scenarios beside video, which they leave out.
func eitherScenario(a, b Command) []string {
	if !a.includes(Video) && !b.includes(Video) {
		return either(a.Scenarios, b.Scenarios)
	}
	return filter(Scenarios, func(scenario string) bool { return a.includes(scenario) || b.includes(scenario) })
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
		// Marking can drop jobs and merge rows, so the extras are found first.
		unmarked := batch.Jobs
		if batch.Jobs = c.Dialect.markEvals(unmarked, batch.Command); batch.Jobs == nil {
			continue
		}
		batch.Extra = Narrow(c.wanted.outside(unmarked), func(extra Job, p Point) bool {
			return slices.ContainsFunc(batch.Jobs, func(j Job) bool {
				return j.Shape == extra.Shape && j.Key == extra.Key && slices.Contains(j.Concs, p.Conc)
			})
		})
		kept = append(kept, batch)
	}
	return kept, nil
}
