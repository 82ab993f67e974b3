package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sweepbot/internal/lists"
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
	// Distinct should also hold, unless no command can separate the keys.
	Distinct func([]Job) bool
}

func (l Limits) allow(jobs []Job) bool { return l.Fit(jobs) && l.Distinct(jobs) }

// unit is the smallest piece of work: one point on one runner.
type unit struct {
	Point
	ep     int
	runner string
}

type unitSet map[unit]bool

func unitsOf(jobs []Job) unitSet {
	all := unitSet{}
	for _, job := range jobs {
		for _, point := range job.Points() {
			all[job.unit(point)] = true
		}
	}
	return all
}

func (j Job) unit(p Point) unit { return unit{p, j.Server.EP, j.Runner} }

// exclude keeps the parts of jobs that are not in the set.
func (u unitSet) exclude(jobs []Job) []Job {
	return Narrow(jobs, func(j Job, p Point) bool { return !u[j.unit(p)] })
}

// Subtract returns the parts of jobs that are not in wanted.
func Subtract(jobs, wanted []Job) []Job { return unitsOf(wanted).exclude(jobs) }

// Cover finds commands in the generator's dialect that together run every
// wanted job, nothing twice, and as little else as the dialect allows. It uses the
// user's own command if the generator accepts it unchanged. That command's
// eval flags are copied to every command.
func (g Generator) Cover(wanted []Job, asked Command, limits Limits) ([]Batch, error) {
	c := coverSearch{Generator: g, asked: asked, limits: limits, wanted: unitsOf(wanted)}
	if batches := c.tryOriginalCommand(wanted); batches != nil {
		return c.withEvals(batches)
	}
	if asked.Sub == Custom {
		return nil, errors.New("the generator has no custom, or not with these flags")
	}
	// In sorted order a key comes before the keys that it is a prefix of, which
	// its full-sweep command would select too.
	keys := GroupBy(wanted, func(j Job) string { return j.Key })
	slices.SortFunc(keys, func(a, b []Job) int { return strings.Compare(a[0].Key, b[0].Key) })
	var batches []Batch
	taken := unitSet{}
	for _, jobs := range keys {
		pieces, err := c.coverKey(taken.exclude(jobs), taken)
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

type coverSearch struct {
	Generator
	asked  Command
	limits Limits
	wanted unitSet
}

// newBatch completes a command with the files that it needs and expands it.
func (c coverSearch) newBatch(command Command) (Batch, error) {
	if command.ConfigFiles == nil {
		command.ConfigFiles = c.Files
	}
	command.RunnerConfig = c.Runners.Path
	command = command.WithoutEvalFlags()
	if _, err := c.Dialect.Args(command); err != nil {
		return Batch{}, err
	}
	if err := c.checkPredictable(command); err != nil {
		return Batch{}, err
	}
	jobs, err := c.benchmarks(command)
	return Batch{Command: command, Jobs: jobs}, err
}

// checkPredictable refuses a command for which the generator may print jobs that we cannot predict.
func (c coverSearch) checkPredictable(command Command) error {
	filtersConcs := command.Concs != nil || command.MinConc != nil || command.MaxConc != nil
	for _, config := range c.Configs {
		isUnderstood := config.Err == nil && config.Opaque == nil
		if (isUnderstood && !filtersConcs) || !command.maySelect(config) {
			continue
		}
		if config.Err != nil {
			return config.Err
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

// maySelect reports whether a command could select a config.
func (c Command) maySelect(config *Config) bool {
	if !slices.Contains(c.ConfigFiles, config.Path) {
		return false
	}
	if c.Keys != nil {
		return slices.Contains(c.Keys, config.Key)
	}
	return c.mayMatchConfig(config)
}

// tryOriginalCommand tries the user's filters unchanged: in one run, or in one single-node and one multi-node
// run. Later generators merged the two runner sweeps into one, so it tries both.
func (c coverSearch) tryOriginalCommand(wanted []Job) []Batch {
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
		if whole, ok := c.expandExactly(command, wanted); ok {
			return []Batch{whole}
		}
		var batches []Batch
		kinds := GroupBy(wanted, Job.IsMultinode)
		for _, jobs := range kinds {
			command.MultiNode = jobs[0].IsMultinode()
			command.SingleNode = !command.MultiNode
			if batch, ok := c.expandExactly(command, jobs); ok {
				batches = append(batches, batch)
			}
		}
		if len(batches) == len(kinds) {
			return batches
		}
	}
	return nil
}

// expandExactly expands a command, and reports whether it gives exactly these jobs and fits in one run.
func (c coverSearch) expandExactly(command Command, jobs []Job) (Batch, bool) {
	batch, err := c.newBatch(command)
	if err != nil || len(batch.Jobs) != len(jobs) || !maps.Equal(unitsOf(batch.Jobs), unitsOf(jobs)) {
		return batch, false
	}
	return batch, c.limits.allow(c.Dialect.MarkAsked(batch.Jobs, c.asked))
}

// cost ranks the ways to cover a key. Its fields are in order of importance.
type cost struct {
	// otherKeys and own count the unwanted points of other keys, and of the key itself.
	otherKeys, sameKey int
	// ambiguous counts the runs whose results cannot be attributed to one key.
	ambiguous int
}

func (a cost) less(b cost) bool {
	return cmp.Or(a.otherKeys-b.otherKeys, a.sameKey-b.sameKey, a.ambiguous-b.ambiguous) < 0
}

func (a cost) add(b cost) cost {
	return cost{a.otherKeys + b.otherKeys, a.sameKey + b.sameKey, a.ambiguous + b.ambiguous}
}

// splitStrategy is a way to split a key's jobs into commands.
type splitStrategy struct{ byWorkload, byRow, byPool, byNode bool }

// splitStrategies is ordered by the number of commands, fewest first.
var splitStrategies = []splitStrategy{
	{}, {byWorkload: true}, {byRow: true},
	{byPool: true}, {byPool: true, byWorkload: true}, {byPool: true, byRow: true},
	{byNode: true}, {byNode: true, byWorkload: true}, {byNode: true, byRow: true},
}

// splitKey is what the jobs of one command have in common.
type splitKey struct {
	workload Workload
	row      *Row
	nodes    string
}

func (p splitStrategy) keyOf(job Job) (common splitKey) {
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

// coverKey finds the cheapest commands for jobs of one key that repeat no unit in taken.
func (c coverSearch) coverKey(jobs []Job, taken unitSet) ([]Batch, error) {
	if jobs == nil {
		return nil, nil
	}
	var best []Batch
	var lowest cost
	for _, strategy := range splitStrategies {
		pieces, price := c.coverParts(GroupBy(jobs, strategy.keyOf), taken)
		if pieces == nil || (best != nil && !price.less(lowest)) {
			continue
		}
		best = pieces
		lowest = price
		if price == (cost{}) {
			break
		}
	}
	if best == nil {
		return nil, fmt.Errorf("the generator has no command that selects these jobs of %s", jobs[0].Key)
	}
	return best, nil
}

// coverParts finds one command for each part, or returns nil.
func (c coverSearch) coverParts(parts [][]Job, taken unitSet) (pieces []Batch, total cost) {
	takenByKey := unitSet{}
	for _, jobs := range parts {
		jobs = takenByKey.exclude(jobs)
		if jobs == nil {
			continue
		}
		best, lowest := c.cheapestCandidate(jobs, taken, takenByKey)
		if best.Jobs == nil {
			return nil, cost{}
		}
		maps.Copy(takenByKey, unitsOf(best.Jobs))
		pieces = append(pieces, c.simplify(best))
		total = total.add(lowest)
	}
	return pieces, total
}

// cheapestCandidate finds the cheapest single command that runs all the jobs. If there is none, the batch has no jobs.
func (c coverSearch) cheapestCandidate(jobs []Job, taken, takenByKey unitSet) (best Batch, lowest cost) {
	for _, command := range c.candidates(jobs) {
		piece, err := c.newBatch(c.Dialect.restrict(command))
		if err != nil || Subtract(jobs, piece.Jobs) != nil || !c.limits.Fit(piece.Jobs) {
			continue
		}
		price, ok := c.costOf(piece, jobs[0].Key, taken, takenByKey)
		if !ok || (best.Jobs != nil && !price.less(lowest)) {
			continue
		}
		best = piece
		lowest = price
		if price == (cost{}) {
			break
		}
	}
	return best, lowest
}

// costOf counts a piece's unwanted points. ok is false if the piece repeats
// work, or has a point that is neither configured nor wanted.
func (c coverSearch) costOf(piece Batch, key string, taken, takenByKey unitSet) (price cost, ok bool) {
	for u := range unitsOf(piece.Jobs) {
		switch {
		case taken[u] || takenByKey[u]:
			return cost{}, false
		case c.wanted[u]:
		case u.ep != u.Server.EP || !slices.Contains(u.Concs(), u.Conc):
			return cost{}, false
		case u.Config.Key == key:
			price.sameKey++
		default:
			price.otherKeys++
		}
	}
	if !c.limits.Distinct(piece.Jobs) {
		price.ambiguous++
	}
	return price, true
}

// simplify drops the flags that change nothing, so that commands read well and
// more of them can be merged.
func (c coverSearch) simplify(piece Batch) Batch {
	for _, flag := range slices.Backward(Flags) {
		if !flag.IsSet(&piece.Command) || slices.Contains([]string{"--model-prefix", "--config-files", "--runner-config"}, flag.Name) {
			continue
		}
		plainer := piece.Command
		flag.valueIn(&plainer).SetZero()
		if simpler, ok := c.expandExactly(plainer, piece.Jobs); ok {
			piece = simpler
		}
	}
	return piece
}

// pack merges a piece into the first batch with which one command gives exactly
// the jobs of both, or else adds it as a batch of its own.
func (c coverSearch) pack(batches []Batch, piece Batch) []Batch {
	for i, batch := range batches {
		both := slices.Concat(batch.Jobs, piece.Jobs)
		if batch.Command.Sub != piece.Command.Sub || !c.limits.allow(both) {
			continue
		}
		if merged, ok := c.expandExactly(union(batch.Command, piece.Command), both); ok {
			batches[i] = merged
			return batches
		}
	}
	return append(batches, piece)
}

// union widens a's list filters by b's.
func union(a, b Command) Command {
	a.ConfigFiles = unionFilter(a.ConfigFiles, b.ConfigFiles)
	a.Keys = unionFilter(a.Keys, b.Keys)
	a.Prefixes = unionFilter(a.Prefixes, b.Prefixes)
	a.Precisions = unionFilter(a.Precisions, b.Precisions)
	a.Frameworks = unionFilter(a.Frameworks, b.Frameworks)
	a.RunnerTypes = unionFilter(a.RunnerTypes, b.RunnerTypes)
	a.Lengths = unionFilter(a.Lengths, b.Lengths)
	a.Scenarios = unionScenarios(a, b)
	a.Concs = unionFilter(a.Concs, b.Concs)
	a.ExpNames = unionFilter(a.ExpNames, b.ExpNames)
	if a.SingleNode != b.SingleNode || a.MultiNode != b.MultiNode {
		a.SingleNode, a.MultiNode = false, false
	}
	return a
}

// unionScenarios is unionFilter for scenarios. An unset filter excludes video,
// so with video the default scenarios must be listed explicitly.
func unionScenarios(a, b Command) []string {
	if !a.includes(Video) && !b.includes(Video) {
		return unionFilter(a.Scenarios, b.Scenarios)
	}
	return lists.Filter(Scenarios, func(scenario string) bool { return a.includes(scenario) || b.includes(scenario) })
}

// unionFilter returns a filter that accepts what a or b accepts. A nil filter accepts everything.
func unionFilter[T cmp.Ordered](a, b []T) []T {
	if a == nil || b == nil {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (c coverSearch) withEvals(batches []Batch) ([]Batch, error) {
	var kept []Batch
	for _, batch := range batches {
		batch.Command = c.Dialect.translateEvalFlags(batch.Command, c.asked)
		if _, err := c.Dialect.Args(batch.Command); err != nil {
			return nil, err
		}
		// Marking can drop jobs and merge rows, so the extras are found first.
		unmarked := batch.Jobs
		batch.Jobs = c.Dialect.markEvals(unmarked, batch.Command)
		if batch.Jobs == nil {
			continue
		}
		batch.Extra = Narrow(c.wanted.exclude(unmarked), func(extra Job, p Point) bool {
			return slices.ContainsFunc(batch.Jobs, func(j Job) bool {
				return j.Shape == extra.Shape && j.Key == extra.Key && slices.Contains(j.Concs, p.Conc)
			})
		})
		kept = append(kept, batch)
	}
	return kept, nil
}
