package matrix

import (
	"fmt"
	"slices"

	"sweepbot/internal/lists"
)

// markWithAgentic marks evals for the generators that give every agentic key an eval.
func (d Dialect) markWithAgentic(jobs []*Job, everyPoint bool) []*Job {
	if everyPoint {
		return dropDuplicateEvals(append(d.vendorJobs(jobs), markAll(jobs)...))
	}
	markDefaultEvals(jobs, false)
	agentic := lists.Filter(jobs, func(j *Job) bool { return j.Workload.Scenario == Agentic })
	for _, job := range defaultAgenticEvals(agentic) {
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
	return dropDuplicateEvals(jobs)
}

func (j *Job) markAtHighest(suite string) {
	j.RunEval, j.EvalSuite = true, suite
	if j.IsMultinode() {
		j.EvalConc = j.highestConc()
	}
}

// vendorJobs returns a marked copy of each job that gets a vendor's eval.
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

// defaultAgenticEvals picks the highest concurrency of each single-node setup and
// each multi-node deployment. Deployments that stay too low share one eval.
func defaultAgenticEvals(agentic []*Job) []*Job {
	var picks []*Job
	single := lists.Filter(agentic, func(j *Job) bool { return !j.IsMultinode() })
	for _, group := range GroupBy(single, func(j *Job) string { return fmt.Sprint(j.stackKey(), j.SpecDecoding, j.Server.DPAttn, j.Image) }) {
		picks = append(picks, slices.MaxFunc(group, byHighestConc))
	}
	multi := lists.Filter(agentic, func(j *Job) bool { return j.IsMultinode() })
	for _, stack := range GroupBy(multi, (*Job).stackKey) {
		eligible := lists.Filter(stack, func(j *Job) bool { return j.highestConc() >= minEvalConc })
		if eligible == nil {
			picks = append(picks, slices.MaxFunc(stack, byHighestConc))
		}
		for _, group := range GroupBy(eligible, (*Job).deploymentKey) {
			picks = append(picks, slices.MaxFunc(group, byHighestConc))
		}
	}
	return picks
}

// publishedEval is the identity under which a score is published.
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
		stack: j.stackKey(), prefix: j.ModelPrefix, spec: j.SpecDecoding, suite: j.EvalSuite, disagg: j.row != nil && j.row.Config.Disagg,
		server: brief(j.Server), prefill: brief(j.Prefill), decode: brief(j.Decode),
		isl: j.Workload.ISL, osl: j.Workload.OSL, conc: conc,
	}
}

// dropDuplicateEvals keeps one of the evals whose scores would overwrite each other,
// preferring a job that does not offload.
func dropDuplicateEvals(jobs []*Job) []*Job {
	plain := lists.Filter(jobs, func(j *Job) bool { return j.RunEval && j.KVOffloading == none })
	offloading := lists.Filter(jobs, func(j *Job) bool { return j.RunEval && j.KVOffloading != none })
	taken := map[publishedEval]bool{}
	for _, job := range append(plain, offloading...) {
		free := lists.Filter(job.EvalConcs(), func(conc int) bool { return !taken[job.publishedEval(conc)] })
		for _, conc := range free {
			taken[job.publishedEval(conc)] = true
		}
		if free == nil {
			job.unmark()
		} else if job.evalAllConcs {
			job.Concs = free
		}
	}
	return lists.Filter(jobs, func(j *Job) bool { return j.RunEval || !j.EvalOnly })
}
