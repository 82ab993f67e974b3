package sweep

import (
	"cmp"
	"slices"
	"time"

	"sweepbot/internal/matrix"
)

// Estimate is what a plan is expected to take. Its JSON form is stored.
type Estimate struct {
	Cost
	// Duration assumes that the nodes of its runners have nothing else to do.
	Duration time.Duration `json:"duration"`
	// Learnt counts the jobs whose time comes from finished jobs like them, and Samples those finished jobs.
	Learnt  int `json:"learnt"`
	Samples int `json:"samples"`
}

// Timing is how long one finished job took.
type Timing struct {
	// ID is the platform's.
	ID int64
	Kind
	Took time.Duration
}

// Kind is what bears on how long a job takes. What is not known is "".
type Kind struct {
	Class                 Class
	Runner, Key, Workload string
}

// Class is the broadest kind of job.
type Class string

// The classes.
const (
	singleNode Class = "single-node"
	multiNode  Class = "multi-node"
	agentic    Class = "agentic"
	// fastAgentic is an agentic job that is told to run briefly.
	fastAgentic Class = "agentic-fast"
	video       Class = "video"
	eval        Class = "eval"
)

// Guesses that stand until jobs have finished. An agentic job measures for an hour once its server is up.
var defaultTimes = map[Class]time.Duration{
	singleNode: 20 * time.Minute, multiNode: time.Hour, agentic: 90 * time.Minute, video: time.Hour, eval: 30 * time.Minute,
}

// A fast agentic job measures for fastTime, and so saves the rest of the hour.
const fastTime = 20 * time.Minute

func kindOf(job matrix.Job, fast bool) Kind {
	kind := Kind{singleNode, job.Runner, job.Key, job.Workload.String()}
	switch {
	case job.EvalOnly:
		kind.Class = eval
	case job.Workload.Scenario == matrix.Video:
		kind.Class = video
	case job.Workload.Scenario == matrix.Agentic && fast:
		kind.Class = fastAgentic
	case job.Workload.Scenario == matrix.Agentic:
		kind.Class = agentic
	case job.IsMultinode():
		kind.Class = multiNode
	}
	return kind
}

// widening lists ever broader kinds that this one belongs to.
func (k Kind) widening() []Kind {
	return slices.Compact([]Kind{k, {k.Class, k.Runner, k.Key, ""}, {k.Class, k.Runner, "", ""}, {Class: k.Class}})
}

// Timings tells how long the jobs of a run took that passed.
func Timings(order Order, jobs []JobStatus) (timings []Timing) {
	planned := order.Jobs
	for _, job := range identify(planned, jobs) {
		kinds := func(at int) []Kind {
			like := planned[at]
			like.EvalOnly = !job.name.measures()
			return kindOf(like, order.Inputs[inputFast] == "true").widening()
		}
		// The narrowest kind that all the jobs share which it may be.
		shared := kinds(job.fits[0])
		for _, at := range job.fits[1:] {
			shared = slices.DeleteFunc(shared, func(k Kind) bool { return !slices.Contains(kinds(at), k) })
		}
		if job.passed() && job.Took > 0 && len(shared) > 0 {
			timings = append(timings, Timing{job.ID, shared[0], job.Took})
		}
	}
	return timings
}

// estimator tells how long jobs take from the median of the most similar that have finished.
type estimator map[Kind][]Timing

func newEstimator(timings []Timing) estimator {
	e := estimator{}
	for _, timing := range slices.SortedFunc(slices.Values(timings), func(a, b Timing) int { return cmp.Compare(a.Took, b.Took) }) {
		for _, kind := range timing.widening() {
			e[kind] = append(e[kind], timing)
		}
	}
	return e
}

// time also returns the kind whose finished jobs tell it, which for a default is the zero value.
func (e estimator) time(kind Kind) (time.Duration, Kind) {
	for _, wider := range kind.widening() {
		if alike := e[wider]; alike != nil {
			return alike[len(alike)/2].Took, wider
		}
	}
	if kind.Class == fastAgentic {
		kind.Class = agentic
		full, basis := e.time(kind)
		return max(full-time.Hour+fastTime, min(full, fastTime)), basis
	}
	return defaultTimes[kind.Class], Kind{}
}

func (e estimator) estimate(jobs []matrix.Job, fast bool, nodes func(runner string) int) Estimate {
	estimate := Estimate{Cost: Cost{Jobs: len(jobs)}}
	bases, busy := map[Kind]bool{}, map[string]time.Duration{}
	for _, job := range jobs {
		kind := kindOf(job, fast)
		took, basis := e.time(kind)
		if basis != (Kind{}) {
			estimate.Learnt, bases[basis] = estimate.Learnt+1, true
		}
		if kind.Class = eval; job.RunEval && !job.EvalOnly {
			more, _ := e.time(kind)
			took += more
		}
		busy[job.Runner] += took
		estimate.GPUHours += took.Hours() * float64(job.GPUs())
		estimate.Duration = max(estimate.Duration, took, busy[job.Runner]/time.Duration(max(nodes(job.Runner), 1)))
	}
	samples := map[int64]bool{}
	for basis := range bases {
		for _, timing := range e[basis] {
			samples[timing.ID] = true
		}
	}
	estimate.Samples = len(samples)
	return estimate
}

func (t *Target) estimate(jobs []matrix.Job, fast bool) Estimate {
	var timings []Timing
	if t.History != nil {
		timings = t.History.Timings
	}
	return newEstimator(timings).estimate(jobs, fast, func(runner string) int { return len(t.Impact.Head.Runners.Nodes(runner)) })
}

// shareOf is the part of the plan's cost that falls to some of its tasks, each given as a job.
func (p *Plan) shareOf(tasks []matrix.Job) Cost {
	some, all := 0, 0
	for _, job := range tasks {
		some += job.GPUs()
	}
	for _, t := range tasksOf(p.Jobs()) {
		all += t.job.GPUs()
	}
	return Cost{min(len(tasks), p.Estimate.Jobs), p.Estimate.GPUHours * float64(some) / float64(max(all, 1))}
}
