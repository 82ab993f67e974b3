package matrix

import (
	"fmt"
	"slices"
)

// markWithAgentic marks evals as the generators do that give every agentic key one.
func (d Dialect) markWithAgentic(jobs []*Job, everyPoint bool) []*Job {
	if everyPoint {
		return dropLookAlikes(append(d.vendorJobs(jobs), markAll(jobs)...))
	}
	markUsual(jobs, false)
	agentic := filter(jobs, func(j *Job) bool { return j.Workload.Scenario == Agentic })
	for _, job := range usualAgenticPicks(agentic) {
		if d.vendorEvals[job.ModelPrefix] != "" {
			// The job itself will have the vendor's eval.
			job = new(*job)
			job.EvalOnly = true
			jobs = append(jobs, job)
		}
		job.markAtHighest("")
	}
	for _, job := range agentic {
		if suite := d.vendorEvals[job.ModelPrefix]; suite != "" {
			job.markAtHighest(suite)
		}
	}
	return dropLookAlikes(jobs)
}

func (j *Job) markAtHighest(suite string) {
	j.RunEval, j.EvalSuite = true, suite
	if j.IsMultinode() {
		j.EvalConc = j.highestConc()
	}
}

// vendorJobs has a marked copy of each job that gets a vendor's eval.
func (d Dialect) vendorJobs(jobs []*Job) []*Job {
	var copies []*Job
	for _, job := range jobs {
		if suite := d.vendorEvals[job.ModelPrefix]; suite != "" && job.Workload.Scenario == Agentic {
			marked := *job
			marked.markAtHighest(suite)
			copies = append(copies, &marked)
		}
	}
	return copies
}

// usualAgenticPicks picks the highest concurrency of each single-node setup and
// each multi-node deployment. Deployments that stay too low share one eval.
func usualAgenticPicks(agentic []*Job) []*Job {
	var picks []*Job
	single := filter(agentic, func(j *Job) bool { return !j.IsMultinode() })
	for _, group := range GroupBy(single, func(j *Job) string { return fmt.Sprint(j.stack(), j.SpecDecoding, j.Server.DPAttn, j.Image) }) {
		picks = append(picks, slices.MaxFunc(group, byHighestConc))
	}
	multi := filter(agentic, func(j *Job) bool { return j.IsMultinode() })
	for _, stack := range GroupBy(multi, (*Job).stack) {
		eligible := filter(stack, func(j *Job) bool { return j.highestConc() >= minEvalConc })
		if eligible == nil {
			picks = append(picks, slices.MaxFunc(stack, byHighestConc))
		}
		for _, group := range GroupBy(eligible, (*Job).deployment) {
			picks = append(picks, slices.MaxFunc(group, byHighestConc))
		}
	}
	return picks
}

// publishedEval is all that tells one published score from another.
type publishedEval struct {
	stack                   [4]string
	prefix, spec, suite     string
	disagg                  bool
	server, prefill, decode Worker
	isl, osl, conc          int
}

func (j *Job) publishedEval(conc int) publishedEval {
	brief := func(w Worker) Worker { return Worker{Count: w.Count, TP: w.TP, EP: w.EP, DPAttn: w.DPAttn} }
	return publishedEval{
		stack: j.stack(), prefix: j.ModelPrefix, spec: j.SpecDecoding, suite: j.EvalSuite, disagg: j.row != nil && j.row.Config.Disagg,
		server: brief(j.Server), prefill: brief(j.Prefill), decode: brief(j.Decode),
		isl: j.Workload.ISL, osl: j.Workload.OSL, conc: conc,
	}
}

// dropLookAlikes keeps one of the evals whose scores would overwrite each other,
// preferring a job that does not offload.
func dropLookAlikes(jobs []*Job) []*Job {
	plain := filter(jobs, func(j *Job) bool { return j.RunEval && j.KVOffloading == none })
	offloading := filter(jobs, func(j *Job) bool { return j.RunEval && j.KVOffloading != none })
	taken := map[publishedEval]bool{}
	for _, job := range append(plain, offloading...) {
		free := filter(job.EvalConcs(), func(conc int) bool { return !taken[job.publishedEval(conc)] })
		for _, conc := range free {
			taken[job.publishedEval(conc)] = true
		}
		if free == nil {
			job.unmark()
		} else if job.evalAllConcs {
			job.Concs = free
		}
	}
	return filter(jobs, func(j *Job) bool { return j.RunEval || !j.EvalOnly })
}
