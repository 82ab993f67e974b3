package sweep

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"sweepbot/internal/commands"
	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
)

// fillBaseline plans, on the base commit, the points that the command means for the pull request.
func (t *Target) fillBaseline(plan *Plan, command *commands.Command) error {
	base, err := t.onBase()
	if err != nil {
		return err
	}
	if !base.Workflow.Declares(inputRef) {
		return fmt.Errorf("%s has no input named %s, so it cannot be told to run the base commit; add one, or store results with bot results import", base.Workflow.Path, inputRef)
	}
	if err := base.readable(); err != nil {
		return err
	}
	*plan = *base.emptyPlan()
	plan.Purpose = Baseline
	jobs, err := t.jobsToRepeat(command)
	if err != nil || jobs == nil {
		return err
	}
	selected, lacking, err := base.same(jobs)
	switch {
	case err != nil:
		return err
	case len(selected.wants)+len(selected.omissions) == 0:
		return errors.New("none of these points exists on the base commit, so there is nothing to compare them with")
	case lacking > 0:
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("Left out %s that the base commit does not have.", words.Count(lacking, "point")))
	}
	return base.place(plan, selected, command)
}

// jobsToRepeat lists what a command selects or, where it says nothing, what the latest sweep did.
func (t *Target) jobsToRepeat(command *commands.Command) (jobs []matrix.Job, err error) {
	if t.History != nil && reflect.ValueOf(command.Select).IsZero() && !command.Smoke && !command.Shared {
		for _, s := range slices.Backward(t.History.Sweeps) {
			if s.Plan.Purpose != Baseline && s.Gate == Open && s.Plan.Keys() != nil {
				return append(s.Plan.Jobs(), savedJobs(s.Plan.Saved)...), nil
			}
		}
	}
	selected, err := t.selectJobs(command)
	for _, w := range selected.wants {
		jobs = append(jobs, t.Impact.Head.Dialect.MarkAsked(w.jobs, w.asked)...)
	}
	return jobs, err
}

// same selects the target's own points that do what the jobs of another commit
// do, and counts the benchmarks that it does not have.
func (t *Target) same(jobs []matrix.Job) (selected selection, lacking int, err error) {
	if selected.allowed, err = t.AllJobs(); err != nil {
		return selected, 0, err
	}
	wanted := map[taskName]bool{}
	for _, task := range tasksOf(jobs) {
		if !task.eval && !wanted[task.name()] {
			lacking++
		}
		wanted[task.name()] = true
	}
	own := func(eval bool) []matrix.Job {
		return matrix.Once(matrix.Narrow(selected.allowed, func(j matrix.Job, p matrix.Point) bool { return wanted[task{j, p.Conc, eval}.name()] }))
	}
	benchmarks, evals := want{own(false), noEvals.on(matrix.Command{})}, want{own(true), evalsOnly.on(matrix.Command{})}
	switch dialect := t.Impact.Head.Dialect; {
	case dialect.HasFlag("--all-evals"):
		evals.asked = allEvals.on(evals.asked)
	case !dialect.HasEvals():
		evals.jobs = nil
	case !dialect.EvalsRunAlone() && evals.jobs != nil:
		benchmarks.asked, evals.jobs = withEvals.on(benchmarks.asked), nil
	}
	selected.wants = withJobs([]want{benchmarks, evals})
	lacking = max(lacking-len(tasksOf(benchmarks.jobs)), 0)
	selected, err = selector{t, &commands.Command{}, t.Impact.Head.Lenient()}.withoutFaulty(selected)
	return selected, lacking, err
}
