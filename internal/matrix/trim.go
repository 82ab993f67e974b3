package matrix

import (
	"fmt"
	"slices"

	"sweepbot/internal/lists"
)

// withNames keeps the jobs of some names, each of which must fit exactly one. With none it keeps all.
func withNames(jobs []Job, names []string) ([]Job, error) {
	if names == nil {
		return jobs, nil
	}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return nil, UsageError{fmt.Errorf("--exp-names has %s twice", name)}
		}
		if count := len(lists.Filter(jobs, func(j Job) bool { return j.ExpName == name })); count != 1 {
			return nil, UsageError{fmt.Errorf("each of --exp-names must fit exactly one job, but %s fits %d", name, count)}
		}
	}
	return lists.Filter(jobs, func(j Job) bool { return slices.Contains(names, j.ExpName) }), nil
}

// trimConcs keeps the lowest concurrency of each deployment, with an eval if any of its jobs had one.
func trimConcs(jobs []Job) []Job {
	groups := GroupBy(jobs, func(j Job) string {
		if j.EvalOnly {
			return j.deploymentKey() + " eval " + j.EvalSuite
		}
		return j.deploymentKey()
	})
	var trimmed []Job
	for _, group := range groups {
		job := slices.MinFunc(group, func(a, b Job) int { return slices.Min(a.Concs) - slices.Min(b.Concs) })
		if job.Workload.Scenario != Video {
			job.Concs = []int{slices.Min(job.Concs)}
		}
		for _, other := range group {
			job.RunEval = job.RunEval || other.RunEval
			job.evalAllConcs = job.evalAllConcs || other.evalAllConcs
		}
		if job.RunEval && job.IsMultinode() {
			job.EvalConc = job.Concs[0]
		}
		trimmed = append(trimmed, job)
	}
	return trimmed
}

// smokeJobs is the trimmed benchmarks, and then the trimmed evals as jobs of their own.
func smokeJobs(marked []Job) []Job {
	var benchmarks, evals []Job
	for _, job := range marked {
		if !job.EvalOnly {
			benchmark := job
			benchmark.unmark()
			benchmarks = append(benchmarks, benchmark)
		}
		if job.RunEval {
			job.Concs = job.EvalConcs()
			job.EvalOnly = true
			evals = append(evals, job)
		}
	}
	return append(trimConcs(benchmarks), trimConcs(evals)...)
}
