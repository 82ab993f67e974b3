package matrix

import (
	"cmp"
	"slices"

	"sweepbot/internal/lists"
)

// Narrow keeps the points of the jobs that keep accepts.
func Narrow(jobs []Job, keep func(Job, Point) bool) []Job {
	var kept []Job
	for _, job := range jobs {
		job.Concs = lists.Filter(job.Concs, func(conc int) bool { return keep(job, Point{job.row, conc}) })
		if job.Concs != nil {
			kept = append(kept, job)
		}
	}
	return kept
}

// Smoke keeps the cheapest representative point of each key: of its shortest workload,
// the highest tp or fewest GPUs, at its lowest concurrency. If evals are requested,
// it prefers the points that can have one.
func (d Dialect) Smoke(jobs []Job, asked Command) []Job {
	evaluable := func(j Job, p Point) bool {
		j.Concs = []int{p.Conc}
		marked := d.MarkAsked([]Job{j}, asked)
		return marked != nil && marked[0].RunEval
	}
	cost := func(j Job) int {
		if j.Workload.Scenario != FixedLength {
			return 1 << 62
		}
		return j.Workload.OSL<<31 + j.Workload.ISL // Decoding takes most of the time.
	}
	chosen := map[Point]bool{}
	for _, ofKey := range GroupBy(jobs, func(j Job) string { return j.Key }) {
		if some := Narrow(ofKey, evaluable); some != nil {
			ofKey = some
		}
		shortest := slices.MinFunc(ofKey, func(a, b Job) int { return cost(a) - cost(b) }).Workload
		ofWorkload := lists.Filter(ofKey, func(j Job) bool { return j.Workload == shortest })
		best := slices.MinFunc(ofWorkload, func(a, b Job) int {
			return cmp.Or(b.Server.TP-a.Server.TP, a.GPUs()-b.GPUs(), slices.Min(a.Concs)-slices.Min(b.Concs))
		})
		chosen[Point{best.row, slices.Min(best.Concs)}] = true
	}
	return Narrow(jobs, func(_ Job, p Point) bool { return chosen[p] })
}

// Dedupe keeps the first of each point that a row lists several times.
func Dedupe(jobs []Job) []Job {
	seen := unitSet{}
	return Narrow(jobs, func(j Job, p Point) bool {
		again := seen[j.unit(p)]
		seen[j.unit(p)] = true
		return !again
	})
}
