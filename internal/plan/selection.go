package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sweepbot/internal/commands"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/sweep"
)

// Selection is the generator's jobs that a command has to run, once earlier sweeps are counted.
type Selection struct {
	// Target is the code that runs them. For a baseline it is the base commit.
	Target *Target
	Wants  []Want
	// Allowed pass the filters that were typed. A backend may round up within them, but never beyond.
	Allowed []matrix.Job
	// Narrowed means that earlier sweeps cover some of what the command means.
	Narrowed bool
	// Command is the one that was given, with what a baseline takes over from the sweep that it is for.
	Command *commands.Command

	plan   *Plan
	ledger sweep.Ledger
	// jobs and tasks are all that the command means, covered or not.
	jobs  []matrix.Job
	tasks []sweep.Task
}

// Select works out which of the generator's jobs a command has to run.
func (t *Target) Select(command *commands.Command) (*Selection, error) {
	switch err := t.readable(); {
	case errors.Is(err, errOnlyPipeline) && command.Verb == commands.Plan:
		return nil, &commands.Mistake{Cause: err, Corrected: commands.Trigger + " plan disagg"}
	case errors.Is(err, errOnlyPipeline):
		return nil, &commands.Mistake{Cause: err, Corrected: commands.Trigger + " disagg"}
	case err != nil:
		return nil, err
	case command.Confirm || command.Bisect:
		return nil, errNeedsResults
	case command.Baseline:
		return t.selectBaseline(command)
	case t.OnOwnBranch && t.Pull.Fork:
		return nil, fmt.Errorf("this pull request comes from a fork, and %s has no input named %s by which to run another repository's commit; "+
			"add one, or push the commit to a branch of this repository", t.Workflow.Path, InputRef)
	}
	if command.Tasks != nil {
		return t.selectProbe(command)
	}
	selected, err := t.selectJobs(command)
	if err != nil {
		return nil, err
	}
	return t.newSelection(t.NewPlan(command.Backend, sweep.Measure), selected, command)
}

// newSelection leaves out what cannot run, and what earlier sweeps cover.
func (t *Target) newSelection(plan *Plan, selected wanted, command *commands.Command) (*Selection, error) {
	if err := recordOmissions(plan, selected); err != nil {
		return nil, err
	}
	wants, err := t.withoutMissingScripts(plan, selected.wants, command)
	if err != nil {
		return nil, err
	}
	s := &Selection{Target: t, Allowed: selected.allowed, Command: command, plan: plan, ledger: t.Ledger(plan.Purpose)}
	if t.History == nil {
		s.Wants = wants
		return s, nil
	}
	for _, w := range wants {
		tasks, err := t.Tasks(t.Impact.Head.Dialect.MarkAsked(w.Jobs, w.Command), s.inputs())
		if err != nil {
			return nil, err
		}
		s.jobs = append(s.jobs, w.Jobs...)
		s.tasks = append(s.tasks, tasks...)
		if command.Force || !slices.ContainsFunc(tasks, s.ledger.Covers) {
			s.Wants = append(s.Wants, w)
			continue
		}
		s.Narrowed = true
		s.Wants = append(s.Wants, withJobs(s.uncovered(w, tasks))...)
	}
	return s, nil
}

// inputs are the workflow inputs that the settings and the command's switches give.
func (s *Selection) inputs() map[string]string {
	inputs := map[string]string{}
	maps.Copy(inputs, s.Target.Settings.Inputs)
	for _, name := range s.Command.Switches {
		inputs[name] = "true"
	}
	return inputs
}

// uncovered is what is left of some wanted jobs, whose tasks these are. A generator
// picks evals from the whole of a key, so a key that lacks one eval runs all of them.
func (s *Selection) uncovered(w Want, tasks []sweep.Task) []Want {
	dialect := s.Target.Impact.Head.Dialect
	covered := map[sweep.TaskID]bool{}
	lacksEval := map[string]bool{}
	for _, task := range tasks {
		covered[task.ID] = s.ledger.Covers(task)
		if task.Kind == sweep.Eval && !covered[task.ID] {
			lacksEval[task.Key] = true
		}
	}
	evals := Want{matrix.Narrow(w.Jobs, func(j matrix.Job, _ matrix.Point) bool { return lacksEval[j.Key] }), w.Command}
	if w.EvalsAlone() {
		return []Want{evals}
	}
	if dialect.EvalsRunAlone() {
		evals.Command = evalsOnly.on(w.Command)
	}
	if dialect.AgenticEvals() == repo.AgenticEvalsOnRequest {
		// The evals of agentic jobs have a Want of their own already.
		evals.Jobs = matrix.Narrow(evals.Jobs, func(j matrix.Job, p matrix.Point) bool { return !isAgentic(j, p) })
	}
	benchmarks := matrix.Narrow(w.Jobs, func(j matrix.Job, p matrix.Point) bool {
		return !covered[TaskID(j, p.Conc, false)] && (dialect.EvalsRunAlone() || !lacksEval[j.Key])
	})
	return []Want{{benchmarks, noEvals.on(w.Command)}, evals}
}

// PackedRun is a run that a backend has made of some of a selection's jobs.
type PackedRun struct {
	Spec sweep.RunSpec
	// Extra are the parts of the jobs that run only because no narrower command exists.
	Jobs, Extra []matrix.Job
}

func jobsOf(runs []PackedRun) (jobs, extra []matrix.Job) {
	for _, run := range runs {
		jobs = append(jobs, run.Jobs...)
		extra = append(extra, run.Extra...)
	}
	return jobs, extra
}

// Plan completes the plan with the runs that the selection was packed into.
func (s *Selection) Plan(runs []PackedRun) (*Plan, error) {
	t, plan := s.Target, s.plan
	for _, run := range runs {
		tasks, err := t.Tasks(run.Jobs, s.inputs())
		if err != nil {
			return nil, err
		}
		plan.Runs = append(plan.Runs, sweep.NewRun(run.Spec, tasks))
	}
	plan.RecordReuse(s.tasks, s.ledger)
	if plan.Runs == nil && plan.Reused == nil {
		plan.Nothing = cmp.Or(plan.Nothing, t.explainNothing(s.Command))
		if !infers(s.Command) {
			return nil, errors.New(plan.Nothing)
		}
	}
	plan.Jobs, _ = jobsOf(runs)
	plan.Estimate = t.estimate(plan.Jobs, s.inputs())
	plan.BaseCanRun = plan.Purpose == sweep.Measure && t.BaseCanRun
	plan.Warnings = append(plan.Warnings, s.caveats(runs)...)
	return plan, nil
}
