package sweep

import (
	"cmp"
	"slices"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// Saving is the part of a command that an earlier sweep has done or is doing. Its JSON form is stored.
type Saving struct {
	Sweep   int  `json:"sweep"`
	Running bool `json:"running,omitempty"`
	// Jobs have one benchmark or one eval each.
	Jobs []matrix.Job `json:"jobs"`
	// GPU is set instead for one chain of a pipeline.
	GPU string `json:"gpu,omitempty"`
	// SharedMoved means that shared files have changed on the base branch since.
	SharedMoved bool `json:"shared_moved,omitempty"`
}

// reuse is a ledger, as one command sees it.
type reuse struct {
	ledger
	setting
	dialect matrix.Dialect
}

// reuseFor gives the plan the fingerprints of the wanted jobs, by which earlier results are found.
func (t *Target) reuseFor(plan *Plan, wants []want, inputs map[string]string) (r reuse, err error) {
	var jobs []matrix.Job
	for _, w := range wants {
		jobs = append(jobs, w.jobs...)
	}
	plan.Prints, err = t.Prints(jobs)
	return reuse{newLedger(t.History.Sweeps, plan.Purpose == Baseline), setting{plan.Prints, t.Head, plan.Edits, inputs}, t.Impact.Head.Dialect}, err
}

func (r reuse) covers(t task) bool {
	_, found := r.find(t, r.setting)
	return found
}

// tasks lists what some wanted jobs would do.
func (r reuse) tasks(w want) []task { return tasksOf(r.dialect.MarkAsked(w.jobs, w.asked)) }

// remainder is what is left of some wanted jobs. A generator picks evals from
// the whole of a key, so a key that lacks one eval runs all of them.
func (r reuse) remainder(w want) []want {
	tasks := r.tasks(w)
	if !slices.ContainsFunc(tasks, r.covers) {
		return []want{w}
	}
	lacksEval := map[string]bool{}
	for _, t := range tasks {
		lacksEval[t.job.Key] = lacksEval[t.job.Key] || t.eval && !r.covers(t)
	}
	evals := want{matrix.Narrow(w.jobs, func(j matrix.Job, _ matrix.Point) bool { return lacksEval[j.Key] }), w.asked}
	if w.asked.EvalsOnly || w.asked.AllEvals {
		return []want{evals}
	}
	apart := r.dialect.EvalsRunAlone()
	if apart {
		evals.asked = evalsOnly.on(w.asked)
	}
	if r.dialect.AgenticEvals() == repo.AgenticEvalsOnRequest {
		// The evals of agentic jobs are wanted apart already.
		evals.jobs = matrix.Narrow(evals.jobs, func(j matrix.Job, p matrix.Point) bool { return !isAgentic(j, p) })
	}
	benchmarks := matrix.Narrow(w.jobs, func(j matrix.Job, p matrix.Point) bool {
		return !r.covers(task{j, p.Conc, false}) && (apart || !lacksEval[j.Key])
	})
	return []want{{benchmarks, noEvals.on(w.asked)}, evals}
}

// savings lists the covered tasks that the planned jobs do not repeat.
func (r reuse) savings(asked []task, planned []matrix.Job) (saved []Saving) {
	taken := map[taskName]bool{}
	for _, t := range tasksOf(planned) {
		taken[t.name()] = true
	}
	for _, t := range asked {
		found, ok := r.find(t, r.setting)
		if !ok || taken[t.name()] {
			continue
		}
		taken[t.name()] = true
		at := slices.IndexFunc(saved, func(s Saving) bool { return s.Sweep == found.sweep.Number && s.Running == found.running })
		if at < 0 {
			at, saved = len(saved), append(saved, Saving{Sweep: found.sweep.Number, Running: found.running})
		}
		then, now := found.sweep.Plan.Prints[t.name().point], r.prints[t.name().point]
		saved[at].Jobs = append(saved[at].Jobs, t.alone())
		saved[at].SharedMoved = saved[at].SharedMoved || then.Shared != "" && then.Shared != now.Shared
	}
	slices.SortStableFunc(saved, func(a, b Saving) int { return cmp.Compare(a.Sweep, b.Sweep) })
	return saved
}

// repeats counts the tasks of the planned jobs that are covered.
func (r reuse) repeats(planned []matrix.Job) int {
	return len(slices.DeleteFunc(tasksOf(planned), func(t task) bool { return !r.covers(t) }))
}

func savedJobs(saved []Saving) (jobs []matrix.Job) {
	for _, saving := range saved {
		jobs = append(jobs, saving.Jobs...)
	}
	return jobs
}
