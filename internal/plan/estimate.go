package plan

import (
	"cmp"
	"slices"
	"time"

	"sweepbot/internal/matrix"
	"sweepbot/internal/sweep"
)

// The classes of job. They are stored with timings.
const (
	classSingleNode = "single-node"
	classMultiNode  = "multi-node"
	classAgentic    = "agentic"
	// classFastAgentic is an agentic job that is told to run briefly.
	classFastAgentic = "agentic-fast"
	classVideo       = "video"
	classEval        = "eval"
)

// Guesses that stand until jobs have finished. An agentic job measures for an hour once its server is up.
var defaultDurations = map[string]time.Duration{
	classSingleNode: 20 * time.Minute, classMultiNode: time.Hour, classAgentic: 90 * time.Minute, classVideo: time.Hour, classEval: 30 * time.Minute,
}

// A fast agentic job measures for fastDuration, and so saves the rest of the hour.
const fastDuration = 20 * time.Minute

// JobTypes lists ever broader types that a job belongs to, when it runs with these workflow inputs.
func JobTypes(job matrix.Job, inputs map[string]string) []sweep.JobType {
	return broaden(typeOf(job, inputs))
}

func typeOf(job matrix.Job, inputs map[string]string) sweep.JobType {
	jobType := sweep.JobType{Class: classSingleNode, Runner: job.Runner, Key: job.Key, Workload: job.Workload.String()}
	switch {
	case job.EvalOnly:
		jobType.Class = classEval
	case isVideo(job):
		jobType.Class = classVideo
	case job.Workload.Scenario == matrix.Agentic && inputs[InputFast] == "true":
		jobType.Class = classFastAgentic
	case job.Workload.Scenario == matrix.Agentic:
		jobType.Class = classAgentic
	case job.IsMultinode():
		jobType.Class = classMultiNode
	}
	return jobType
}

func broaden(t sweep.JobType) []sweep.JobType {
	return slices.Compact([]sweep.JobType{t, {Class: t.Class, Runner: t.Runner, Key: t.Key}, {Class: t.Class, Runner: t.Runner}, {Class: t.Class}})
}

// estimator tells how long jobs take from the median of the most similar that have finished.
type estimator map[sweep.JobType][]sweep.Timing

// estimator is made once for a history, since a plan asks for it for each run.
func (t *Target) estimator() estimator {
	if t.History == nil {
		return nil
	}
	if t.History.estimator == nil {
		t.History.estimator = newEstimator(t.History.Timings)
	}
	return t.History.estimator
}

func newEstimator(timings []sweep.Timing) estimator {
	e := estimator{}
	for _, timing := range slices.SortedFunc(slices.Values(timings), func(a, b sweep.Timing) int { return cmp.Compare(a.Duration, b.Duration) }) {
		for _, jobType := range broaden(timing.JobType) {
			e[jobType] = append(e[jobType], timing)
		}
	}
	return e
}

// duration also returns the type whose finished jobs it rests on, which for a guess is the zero value.
func (e estimator) duration(jobType sweep.JobType) (time.Duration, sweep.JobType) {
	for _, broader := range broaden(jobType) {
		if similar := e[broader]; similar != nil {
			return similar[len(similar)/2].Duration, broader
		}
	}
	if jobType.Class == classFastAgentic {
		jobType.Class = classAgentic
		full, basis := e.duration(jobType)
		return max(full-time.Hour+fastDuration, min(full, fastDuration)), basis
	}
	return defaultDurations[jobType.Class], sweep.JobType{}
}

// jobDuration is duration for a job, with the eval that follows its benchmark.
func (e estimator) jobDuration(job matrix.Job, inputs map[string]string) (time.Duration, sweep.JobType) {
	jobType := typeOf(job, inputs)
	duration, basis := e.duration(jobType)
	if job.RunEval && !job.EvalOnly {
		jobType.Class = classEval
		eval, _ := e.duration(jobType)
		duration += eval
	}
	return duration, basis
}

func (t *Target) estimate(jobs []matrix.Job, inputs map[string]string) sweep.Estimate {
	e := t.estimator()
	estimate := sweep.Estimate{Cost: sweep.Cost{Jobs: len(jobs)}}
	bases := map[sweep.JobType]bool{}
	busy := map[string]time.Duration{}
	for _, job := range jobs {
		duration, basis := e.jobDuration(job, inputs)
		if basis != (sweep.JobType{}) {
			estimate.LearntJobs++
			bases[basis] = true
		}
		busy[job.Runner] += duration
		nodes := max(len(t.Impact.Head.Runners.Nodes(job.Runner)), 1)
		estimate.GPUHours += duration.Hours() * float64(job.GPUs())
		estimate.Duration = max(estimate.Duration, duration, busy[job.Runner]/time.Duration(nodes))
	}
	samples := map[int64]bool{}
	for basis := range bases {
		for _, timing := range e[basis] {
			samples[timing.JobID] = true
		}
	}
	estimate.Samples = len(samples)
	return estimate
}
