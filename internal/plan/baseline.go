package plan

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"sweepbot/internal/commands"
	"sweepbot/internal/matrix"
	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

// selectBaseline selects, on the base commit, the points that the command means for the pull request.
func (t *Target) selectBaseline(command *commands.Command) (*Selection, error) {
	base, err := t.onBase()
	if err != nil {
		return nil, err
	}
	if !base.Workflow.Declares(InputRef) {
		return nil, fmt.Errorf("%s has no input named %s, so it cannot be told to run the base commit; add one, or store results with bot results import", base.Workflow.Path, InputRef)
	}
	if err := base.readable(); err != nil {
		return nil, err
	}
	plan := base.NewPlan(command.Backend, sweep.Baseline)
	tasks, err := t.tasksToRepeat(command)
	if err != nil {
		return nil, err
	}
	if len(tasks) == 0 {
		plan.Nothing = t.explainNothing(command)
		return base.newSelection(plan, wanted{}, command)
	}
	selected, lacking, err := base.selectTasks(tasks)
	switch {
	case err != nil:
		return nil, err
	case len(selected.wants)+len(selected.omissions) == 0:
		return nil, errors.New("none of these points exists on the base commit, so there is nothing to compare them with")
	case lacking > 0:
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("Left out %s that the base commit does not have.", words.Count(lacking, "point")))
	}
	return base.newSelection(plan, selected, command)
}

// tasksToRepeat lists what a command selects or, where it says nothing, what the latest sweep did.
func (t *Target) tasksToRepeat(command *commands.Command) (map[sweep.TaskID]sweep.TaskKind, error) {
	tasks := map[sweep.TaskID]sweep.TaskKind{}
	saysNothing := reflect.ValueOf(command.Select).IsZero() && !command.Smoke && !command.Shared
	if latest := t.latestSweep(); latest != nil && saysNothing {
		for _, task := range latest.Tasks() {
			tasks[task.ID] = task.Kind
		}
		for _, reuse := range latest.Reused {
			tasks[reuse.Task] = reuse.Kind
		}
		return tasks, nil
	}
	selected, err := t.selectJobs(command)
	for _, w := range selected.wants {
		for _, task := range BareTasks(t.Impact.Head.Dialect.MarkAsked(w.Jobs, w.Command)) {
			tasks[task.ID] = task.Kind
		}
	}
	return tasks, err
}

// latestSweep is the last one that ran keys of the pull request, or nil.
func (t *Target) latestSweep() *sweep.Sweep {
	if t.History == nil {
		return nil
	}
	for _, s := range slices.Backward(t.History.Sweeps) {
		if s.Purpose != sweep.Baseline && s.EverAdmitted() && s.Keys() != nil {
			return s
		}
	}
	return nil
}

// selectTasks selects the target's own points for the tasks of another commit,
// and counts the benchmarks that it does not have.
func (t *Target) selectTasks(tasks map[sweep.TaskID]sweep.TaskKind) (selected wanted, lacking int, err error) {
	selected.allowed, err = t.AllJobs()
	if err != nil {
		return selected, 0, err
	}
	for _, kind := range tasks {
		if kind != sweep.Eval {
			lacking++
		}
	}
	own := func(eval bool) []matrix.Job {
		return matrix.Dedupe(matrix.Narrow(selected.allowed, func(j matrix.Job, p matrix.Point) bool { return tasks[TaskID(j, p.Conc, eval)] != "" }))
	}
	benchmarks, evals := Want{own(false), noEvals.on(matrix.Command{})}, Want{own(true), evalsOnly.on(matrix.Command{})}
	switch dialect := t.Impact.Head.Dialect; {
	case dialect.HasFlag("--all-evals"):
		evals.Command = allEvals.on(evals.Command)
	case !dialect.HasEvals():
		evals.Jobs = nil
	case !dialect.EvalsRunAlone() && evals.Jobs != nil:
		benchmarks.Command = withEvals.on(benchmarks.Command)
		evals.Jobs = nil
	}
	selected.wants = withJobs([]Want{benchmarks, evals})
	lacking = max(lacking-len(BareTasks(benchmarks.Jobs)), 0)
	selected, err = selector{t, &commands.Command{}, t.Impact.Head.Lenient()}.withoutBroken(selected)
	return selected, lacking, err
}
