package plan

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"sweepbot/internal/commands"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

var (
	errNoBasePoints = errors.New("the base commit has none of these points, and none that they replace, so there is nothing to compare them with")
	errHasBaselines = errors.New("all of these points that the base commit has already have a baseline of its code; add --force to measure it again")
)

// selectBaseline selects the points of the base commit that the pull request's results need for a verdict.
func (t *Target) selectBaseline(command *commands.Command) (*Selection, error) {
	s, err := t.baselineSubject(command)
	if err != nil {
		return nil, err
	}
	tree, err := t.treeForBaseline(s.base)
	if err != nil {
		return nil, err
	}
	base, err := t.onBase(tree)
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
	isForDrops := selectsNothing(command) && t.Retune().Dropped != nil
	if len(s.points) == 0 && !isForDrops {
		plan.Nothing = cmp.Or(s.nothing, t.explainNothing(command))
		return base.newSelection(plan, wanted{}, command)
	}
	tasks, err := t.tasksForBaseline(base, s, plan)
	if err != nil {
		return nil, err
	}
	selected, err := base.selectTasks(tasks, matrix.Command{})
	if err != nil {
		return nil, err
	}
	if len(selected.wants)+len(selected.omissions) == 0 {
		return nil, errNoBasePoints
	}
	return base.newSelection(plan, selected, s.command)
}

// treeForBaseline is the present base, unless that has other unexplained files than the one that the results ran on.
func (t *Target) treeForBaseline(ranOn string) (*repo.Snapshot, error) {
	if ranOn == t.Base.Commit() || t.History.Snapshot == nil {
		return t.Base, nil
	}
	earlier, err := t.History.Snapshot(ranOn)
	if err != nil {
		return nil, &repo.SourceError{Path: "the sweep's base commit", Cause: err}
	}
	if earlier == nil {
		return t.Base, nil
	}
	files, err := diffscan.Unexplained(earlier, t.Base, t.Settings)
	if len(files) > 0 {
		return earlier, nil
	}
	return t.Base, err
}

// baselineSubject is what a baseline is asked for.
type baselineSubject struct {
	// points are the pull request's, and nothing may say why there are none.
	points  []results.BasePoint
	nothing string
	// base is the commit that their results are compared with.
	base     string
	command  *commands.Command
	warnings []string
}

// baselineSubject is what a command selects or, where it says nothing, what the latest sweep did.
func (t *Target) baselineSubject(command *commands.Command) (baselineSubject, error) {
	if latest := t.latestSweep(); latest != nil && selectsNothing(command) {
		return t.subjectOfSweep(latest, *command)
	}
	s := baselineSubject{base: t.Base.Commit(), command: command}
	selected, err := t.selectJobs(command)
	for _, w := range selected.wants {
		s.add(t, BareTasks(t.Impact.Head.Dialect.MarkAsked(w.Jobs, w.Command)))
	}
	return s, err
}

func (t *Target) subjectOfSweep(latest *sweep.Sweep, command commands.Command) (baselineSubject, error) {
	s := baselineSubject{base: latest.Base, command: &command}
	s.add(t, latest.Tasks())
	reused := map[string]bool{}
	for _, reuse := range latest.Reused {
		reused[string(reuse.Task)] = true
	}
	for _, p := range t.Points() {
		if reused[p.Task] {
			s.points = append(s.points, p)
		}
	}
	// A shortened result meets only its like.
	wasFast := slices.ContainsFunc(latest.Runs, func(r *sweep.Run) bool { return r.Spec.Inputs[InputFast] == "true" })
	if wasFast && t.Workflow.Declares(InputFast) && !slices.Contains(command.Switches, InputFast) {
		command.Switches = append(slices.Clone(command.Switches), InputFast)
	}
	if !wasFast {
		if err := s.addHeld(t, latest); err != nil {
			return s, err
		}
	}
	now, err := t.Fingerprints(latest.Tasks())
	isOutdated := func(task sweep.Task) bool {
		return task.Fingerprint.Bare != now[task.ID].Bare || task.Fingerprint.Shared != now[task.ID].Shared
	}
	if latest.Base != t.Base.Commit() && (latest.Stacked != t.Pull.Stacked || latest.BaseUnknown || slices.ContainsFunc(latest.Tasks(), isOutdated)) {
		s.base = t.Base.Commit()
		s.warnings = []string{fmt.Sprintf("The code has changed since sweep %d, so this is a baseline for the next %s.", latest.Number, commands.Trigger)}
	}
	return s, err
}

// addHeld takes in the results of the sweeps before the latest that still hold, since the sweep check rests on them too.
func (s *baselineSubject) addHeld(t *Target, latest *sweep.Sweep) error {
	for _, earlier := range t.History.Sweeps {
		if earlier == latest || !earlier.MeasuresChange() {
			continue
		}
		now, err := t.Fingerprints(earlier.Tasks())
		if err != nil {
			return err
		}
		listed := map[sweep.TaskID]bool{}
		for _, p := range s.points {
			listed[sweep.TaskID(p.Task)] = true
		}
		s.add(t, slices.DeleteFunc(earlier.Tasks(), func(task sweep.Task) bool {
			return listed[task.ID] || task.Status != sweep.TaskPassed || task.Fingerprint.Whole != now[task.ID].Whole
		}))
	}
	return nil
}

// add takes in the tasks that the target has, and that give a result.
func (s *baselineSubject) add(t *Target, tasks []sweep.Task) {
	for _, task := range tasks {
		job, found := t.jobOf(task)
		switch {
		case task.Kind == sweep.Video:
			s.nothing = "Video points give no result, so there is nothing to compare."
		case found:
			s.points = append(s.points, results.BasePoint{Job: job, Task: string(task.ID), Eval: task.Kind == sweep.Eval})
		}
	}
}

// wantedBy leaves out what only the drops of other keys and workloads want, where the command has a selection.
func (s baselineSubject) wantedBy(c results.Comparison) []string {
	if !selectsNothing(s.command) {
		c.LostParts = nil
	}
	return c.WantedBaselines()
}

func selectsNothing(command *commands.Command) bool {
	return reflect.ValueOf(command.Select).IsZero() && !command.Smoke && !command.Shared
}

// tasksForBaseline leaves out what has a baseline already, and adds to the plan's warnings.
func (t *Target) tasksForBaseline(base *Target, s baselineSubject, plan *Plan) ([]string, error) {
	isFast := slices.Contains(s.command.Switches, InputFast) || t.Settings.Inputs[InputFast] == "true"
	var expected []results.Measurement
	lacking := 0
	known, err := base.AsBase(t.Retune(), nil)
	if err != nil {
		return nil, err
	}
	for _, p := range s.points {
		expected = append(expected, p.Expected(isFast))
		if !p.Eval && len(base.pointsWith(p.Job)) == 0 {
			lacking++
		}
	}
	counterparts := s.wantedBy(results.Compare(expected, nil, known))
	tasks := counterparts
	if t.History != nil && t.History.Compare != nil {
		comparison, err := t.History.Compare(expected, s.base, known.Retune)
		if err != nil {
			return nil, &repo.SourceError{Path: "the baselines", Cause: err}
		}
		tasks = s.wantedBy(comparison)
	}
	// Only the history tells which other points the frontier rests on.
	all := lists.Distinct(slices.Concat(counterparts, tasks))
	if s.command.Force {
		tasks = all
	}
	switch {
	case len(all) == 0:
		return nil, errNoBasePoints
	case len(tasks) == 0:
		return nil, errHasBaselines
	}
	plan.Warnings = append(plan.Warnings, s.warnings...)
	if lacking > 0 {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("Left out %s that the base commit does not have.", words.Count(lacking, "point")))
	}
	if settled := len(all) - len(lists.Distinct(tasks)); settled > 0 {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("Left out %s with a baseline of this code.", words.Count(settled, "point")))
	}
	return tasks, nil
}

// pointsWith lists the target's points that have a job's key, shape and concurrency.
func (t *Target) pointsWith(job matrix.Job) []matrix.Point {
	return slices.DeleteFunc(t.pointsAt(job, job.Concs[0]), func(p matrix.Point) bool { return !slices.Contains(p.Concs(), p.Conc) })
}

// latestSweep is the last one that ran keys of the pull request, or nil.
func (t *Target) latestSweep() *sweep.Sweep {
	if t.History == nil {
		return nil
	}
	for _, s := range slices.Backward(t.History.Sweeps) {
		if s.MeasuresChange() && s.EverAdmitted() && s.Keys() != nil {
			return s
		}
	}
	return nil
}

// selectTasks selects the points that have these task ids, among those that a command gives.
func (t *Target) selectTasks(ids []string, within matrix.Command) (selected wanted, err error) {
	selected.allowed, err = t.Impact.Head.Lenient().Expand(noEvals.on(within))
	if err != nil {
		return selected, err
	}
	isWanted := map[sweep.TaskID]bool{}
	for _, id := range ids {
		isWanted[sweep.TaskID(id)] = true
	}
	own := func(eval bool) []matrix.Job {
		return matrix.Dedupe(matrix.Narrow(selected.allowed, func(j matrix.Job, p matrix.Point) bool { return isWanted[TaskID(j, p.Conc, eval)] }))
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
	return selector{t, &commands.Command{}, t.Impact.Head.Lenient()}.withoutBroken(selected)
}
