package matrix

import (
	"fmt"
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/repo"
)

// evalPolicy is how a generator picks the jobs that also check accuracy.
type evalPolicy uint8

const (
	evalsAbsent evalPolicy = iota
	// evalsOnRequest marks 1k8k jobs when a flag asks for it.
	evalsOnRequest
	// evalsByDefault marks 8k1k jobs unless a flag forbids it.
	evalsByDefault
)

// Below this concurrency an eval takes too long.
const minEvalConc = 16

const defaultEvalFramework = "lm-eval"

// HasEvals reports whether the generator can mark evals at all.
func (d Dialect) HasEvals() bool { return d.evals != evalsAbsent }

// EvalsRunAlone reports whether an eval can run without its job's benchmark.
func (d Dialect) EvalsRunAlone() bool { return d.evals == evalsByDefault }

// AgenticEvals reports when the generator marks agentic jobs.
func (d Dialect) AgenticEvals() repo.AgenticEvals { return d.agenticEvals }

// EarlyEvals reports whether the generator picks its evals by older rules, which ours only approximate.
func (d Dialect) EarlyEvals() bool {
	return d.evals == evalsByDefault && d.agenticEvals == repo.NoAgenticEvals
}

// translateEvalFlags translates the eval flags that the user asked for into this dialect's. To the
// user no flag means no evals, but some generators run them by default.
func (d Dialect) translateEvalFlags(c, asked Command) Command {
	c.EvalsOnly, c.AllEvals = asked.EvalsOnly, asked.AllEvals
	c.RunEvals = asked.RunEvals && d.evals != evalsByDefault
	c.NoEvals = d.evals == evalsByDefault && !asked.RunEvals && !asked.EvalsOnly && !asked.AllEvals
	return c
}

// MarkAsked marks the evals that a command asks for, which by default are none.
func (d Dialect) MarkAsked(jobs []Job, asked Command) []Job {
	return d.markEvals(jobs, d.translateEvalFlags(Command{}, asked))
}

// markEvals applies a command's eval flags. Marking looks across keys, so the
// same job can be marked in one list and unmarked in another.
func (d Dialect) markEvals(jobs []Job, c Command) []Job {
	only := c.EvalsOnly || c.AllEvals
	notRequested := d.evals == evalsOnRequest && !c.RunEvals && !only
	if d.evals == evalsAbsent || c.NoEvals || notRequested {
		return jobs
	}
	all := make([]*Job, len(jobs))
	for i, job := range jobs {
		job.evalsMarked = true
		all[i] = &job
	}
	switch {
	case d.evals == evalsOnRequest:
		markExtremeTPs(all)
	case d.agenticEvals == repo.AgenticEvalsByDefault:
		all = d.markWithAgentic(all, c.AllEvals)
	case c.AllEvals:
		all = markAll(all)
	default:
		markDefaultEvals(all, only && d.agenticEvals == repo.AgenticEvalsOnRequest)
	}
	var marked []Job
	for _, job := range all {
		job.EvalOnly = job.EvalOnly || only && d.EvalsRunAlone()
		if job.RunEval || !only {
			marked = append(marked, *job)
		}
	}
	return marked
}

func (j *Job) highestConc() int { return slices.Max(j.Concs) }

func byHighestConc(a, b *Job) int { return a.highestConc() - b.highestConc() }

func (j *Job) stackKey() [4]string { return [...]string{j.Model, j.Runner, j.Framework, j.Precision} }

// deploymentKey is a grouping key that is equal for jobs that differ only in concurrency and evals.
func (j *Job) deploymentKey() string {
	same := *j
	same.Concs = []int{0}
	same.ExpName = ""
	same.EvalOnly = false
	same.unmark()
	return same.Fields().Canonical()
}

func (j *Job) unmark() {
	j.RunEval, j.evalAllConcs = false, false
	j.EvalConc, j.EvalSuite = 0, ""
}

// markExtremeTPs marks the highest concurrency of the highest and the lowest tp.
func markExtremeTPs(jobs []*Job) {
	eligible := lists.Filter(jobs, func(j *Job) bool { return !j.IsMultinode() && j.Workload == Lengths["1k8k"] })
	for _, group := range GroupBy(eligible, func(j *Job) string { return fmt.Sprint(j.stackKey(), j.SpecDecoding) }) {
		tps := distinct(group, func(j *Job) int { return j.Server.TP })
		for _, tp := range []int{slices.Min(tps), slices.Max(tps)} {
			ofTP := lists.Filter(group, func(j *Job) bool { return j.Server.TP == tp })
			markAt(ofTP, slices.MaxFunc(ofTP, byHighestConc).highestConc())
		}
	}
}

func markAt(jobs []*Job, concs ...int) {
	for _, job := range jobs {
		job.RunEval = job.RunEval || slices.Contains(concs, job.Concs[0])
	}
}

func markDefaultEvals(jobs []*Job, agenticToo bool) {
	var single, singleAgentic, multi []*Job
	for _, job := range jobs {
		agentic := agenticToo && job.Workload.Scenario == Agentic
		switch {
		case agentic && !job.IsMultinode():
			singleAgentic = append(singleAgentic, job)
		case job.highestConc() < minEvalConc || !agentic && job.Workload != Lengths["8k1k"]:
		case job.IsMultinode():
			multi = append(multi, job)
		default:
			single = append(single, job)
		}
	}
	for _, group := range GroupBy(single, func(j *Job) string { return fmt.Sprint(j.stackKey(), j.SpecDecoding, j.Server.DPAttn) }) {
		concs := distinct(group, (*Job).highestConc)
		slices.Sort(concs)
		markAt(group, concs[len(concs)/2], concs[len(concs)-1])
	}
	for _, group := range GroupBy(singleAgentic, (*Job).stackKey) {
		slices.MaxFunc(group, byHighestConc).RunEval = true
	}
	for _, group := range GroupBy(multi, (*Job).deploymentKey) {
		best := slices.MaxFunc(group, byHighestConc)
		best.RunEval = true
		best.EvalConc = best.highestConc()
	}
}

// markAll marks every 8k1k and agentic job. The multi-node jobs of one
// deployment become one, so that its servers start once.
func markAll(jobs []*Job) []*Job {
	eligible := lists.Filter(jobs, func(j *Job) bool { return j.Workload.Scenario == Agentic || j.Workload == Lengths["8k1k"] })
	groups := GroupBy(eligible, func(j *Job) any {
		if j.IsMultinode() {
			return j.deploymentKey()
		}
		return j
	})
	return distinct(groups, func(group []*Job) *Job {
		job, concs := group[0], []int{}
		for _, member := range group {
			concs = append(concs, member.Concs...)
		}
		slices.Sort(concs)
		job.RunEval = true
		job.Concs = slices.Compact(concs)
		if job.IsMultinode() && job.Workload.Scenario == Agentic {
			job.EvalConc = job.highestConc()
		} else {
			job.evalAllConcs = job.IsMultinode()
		}
		return job
	})
}
