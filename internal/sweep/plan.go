package sweep

import (
	"slices"
	"time"

	"sweepbot/internal/lists"
)

// Purpose says why a sweep runs.
type Purpose string

const (
	// Measure runs the code that was asked for, such as a pull request's.
	Measure Purpose = "measure"
	// Baseline runs a commit of the base branch, to compare with.
	Baseline Purpose = "baseline"
	// Adopted follows a run that the repository started by itself. It is never cancelled or retried.
	Adopted Purpose = "adopted"
	// Confirm measures some points again, on base and head.
	Confirm Purpose = "confirm"
	// Bisect measures one point on the commits that may have made it slower.
	Bisect Purpose = "bisect"
)

// Plan is what a command would start.
type Plan struct {
	// Backend names the platform of all its runs.
	Backend string
	Purpose Purpose
	// Commit is the SHA that runs, and Base the one that its results are compared with.
	Commit, Base string
	// BaseUnknown means that an adopted run may have been merged with a later commit than Base, which changes what it runs.
	BaseUnknown bool
	// Stacked means that Base is on another branch than the default one.
	Stacked bool
	// BaseCanRun means that /sweep baseline could run its base.
	BaseCanRun bool

	Runs []*Run
	// Inquiry is nil unless the purpose is Confirm or Bisect.
	Inquiry *Inquiry
	// Reused are the tasks that are left to earlier sweeps, which saves SavedGPUHours.
	Reused        []Reuse
	SavedGPUHours float64
	// Forced runs tasks even if earlier sweeps cover them.
	Forced bool
	// Repeats counts the tasks that are known to run although other sweeps cover them.
	Repeats int
	// MaxRetries is how often failed tasks run again unasked.
	MaxRetries int

	Estimate Estimate
	Warnings []string
	// LeftOut names the keys that the command means and that cannot be planned, in whole or in part.
	LeftOut []string
}

// Estimate is what a plan was expected to take.
type Estimate struct {
	Cost
	// Duration assumes that the runners have nothing else to do.
	Duration time.Duration
	// LearntJobs counts the jobs whose time comes from finished jobs, and Samples those finished jobs.
	LearntJobs, Samples int
}

// Beside is the estimate of two plans that run side by side.
func (e Estimate) Beside(other Estimate) Estimate {
	return Estimate{e.Plus(other.Cost), max(e.Duration, other.Duration), e.LearntJobs + other.LearntJobs, max(e.Samples, other.Samples)}
}

// CurrentRuns lists, by number, the runs that no retry has replaced.
func (p *Plan) CurrentRuns() []*Run {
	runs := lists.Filter(p.Runs, func(r *Run) bool { return !r.Is(RunReplaced) })
	slices.SortStableFunc(runs, func(a, b *Run) int { return a.Number - b.Number })
	return runs
}

// Tasks lists the tasks that count, each as its latest run has it.
func (p *Plan) Tasks() []Task {
	var tasks []Task
	for _, run := range p.CurrentRuns() {
		tasks = append(tasks, lists.Filter(run.Tasks, func(t Task) bool { return t.Status != TaskRetried })...)
	}
	return tasks
}

// Keys lists the config keys that run, in sorted order.
func (p *Plan) Keys() []string {
	var keys []string
	for _, task := range p.Tasks() {
		if task.Key != "" {
			keys = append(keys, task.Key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// PendingCost is what the next admission will charge.
func (p *Plan) PendingCost() Cost {
	var cost Cost
	for _, run := range p.Runs {
		if run.Is(RunPending) {
			cost = cost.Plus(run.Cost)
		}
	}
	return cost
}

// Repeat has each of the plan's runs made so many times.
func (p *Plan) Repeat(times int) {
	once := slices.Clone(p.Runs)
	for round := 1; round < times; round++ {
		p.Runs = append(p.Runs, lists.Map(once, func(r *Run) *Run { return r.InRound(round) })...)
	}
	p.Estimate.Cost = p.Estimate.Times(times)
	p.Estimate.LearntJobs *= times
	p.Estimate.Duration *= time.Duration(times)
}

// Rounds is how often the plan runs each task.
func (p *Plan) Rounds() int {
	rounds := 1
	for _, run := range p.Runs {
		rounds = max(rounds, run.Round+1)
	}
	return rounds
}

// mostlyFailed has the repeated tasks that passed in under half of their ended rounds. They do not count as measured.
func (p *Plan) mostlyFailed() map[TaskID]bool {
	if p.Rounds() == 1 {
		return nil
	}
	lead := map[TaskID]int{}
	for _, run := range lists.Filter(p.CurrentRuns(), func(r *Run) bool { return !r.Is(RunNotStarted) }) {
		for _, task := range run.Tasks {
			if task.Status == TaskPassed {
				lead[task.ID]++
			} else if task.lacksResult() {
				lead[task.ID]--
			}
		}
	}
	failed := map[TaskID]bool{}
	for id, passes := range lead {
		failed[id] = passes < 0
	}
	return failed
}

// Unmeasured lists the tasks that have no result that counts. A repeated one may be there once for each round.
func (p *Plan) Unmeasured() []Task {
	tasks := p.Tasks()
	if p.Rounds() == 1 {
		return lists.Filter(tasks, func(t Task) bool { return t.Status != TaskPassed })
	}
	unreliable := p.mostlyFailed()
	return Without(tasks, lists.Filter(tasks, func(t Task) bool { return t.Status == TaskPassed && !unreliable[t.ID] }))
}

func (p *Plan) hasRun(statuses ...RunStatus) bool {
	return slices.ContainsFunc(p.Runs, func(r *Run) bool { return r.Is(statuses...) })
}
