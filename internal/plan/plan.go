// Package plan turns a command, a pull request's impact and its earlier sweeps into
// tasks, with their fingerprints and estimates. A backend packs those into runs.
package plan

import (
	"fmt"
	"slices"
	"time"

	"sweepbot/internal/commands"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// Plan is what a command would start, with what only planning needs to know.
type Plan struct {
	sweep.Plan
	// Jobs are the generator's jobs that its runs have.
	Jobs []matrix.Job
	// Retune is the pull request's.
	results.Retune
	// Nothing says why the command selects no task.
	Nothing string
	// Obstacle says why the plan can be shown but not started.
	Obstacle error
	// NamesOtherCode means that the command runs code which an approval of the head does not cover.
	NamesOtherCode bool
}

// Planner is the part of a backend that plans.
type Planner interface {
	// Plan works out the runs for a command. An error that is no
	// *repo.SourceError says why the command cannot be carried out.
	Plan(target *Target, command *commands.Command) (*Plan, error)
}

// Plan works out the runs for a command. A command that cannot be carried out
// gives a *commands.Mistake; any other error means that a file could not be fetched.
func (t *Target) Plan(command *commands.Command) (*Plan, error) {
	plan, err := t.Planner.Plan(t, command)
	if err != nil && !repo.IsSourceError(err) {
		return nil, t.CheckCorrection(commands.Explain(command.Line, err))
	}
	if err != nil {
		return nil, err
	}
	plan.MaxRetries = command.Retries
	plan.Forced = command.Force
	if command.Repeat > 1 {
		return plan, plan.repeat(command)
	}
	return plan, nil
}

func (p *Plan) repeat(command *commands.Command) error {
	if jobs := p.Estimate.Jobs * command.Repeat; jobs > MaxJobs {
		return &commands.Mistake{Cause: fmt.Errorf("that is %d jobs, and a sweep can have %d; narrow it, or repeat it less often", jobs, MaxJobs)}
	}
	p.Repeat(command.Repeat)
	p.Jobs = slices.Repeat(p.Jobs, command.Repeat)
	return nil
}

// NewPlan starts a plan of the target's tree that has no runs yet.
func (t *Target) NewPlan(backend string, purpose sweep.Purpose) *Plan {
	return &Plan{
		Plan: sweep.Plan{
			Backend: backend, Purpose: purpose, Commit: t.Tree.Commit(), Base: t.Base.Commit(), Stacked: t.Pull.Stacked,
			Warnings: slices.Clone(t.warnings),
		},
		Retune: t.Retune(),
	}
}

// Ledger is what the earlier sweeps have measured, and are measuring, for a plan with this purpose.
func (t *Target) Ledger(purpose sweep.Purpose) sweep.Ledger {
	if t.History == nil {
		return nil
	}
	return sweep.NewLedger(t.History.Sweeps, purpose)
}

// OwnRun is a run that the repository has started by itself, as its platform shows it.
type OwnRun struct {
	ID int64
	// Workflow is the workflow's path or the pipeline's project.
	Workflow   string
	Title, URL string
	// Commit is "" where only its results tell.
	Commit               string
	CreatedAt, UpdatedAt time.Time
	// Pushed means that a push started it.
	Ended, Pushed bool
	// OfBranch means that it belongs to the default branch, and to no pull request.
	OfBranch bool
	// SharedHead means that it may have run for another pull request with the same head.
	SharedHead bool
	Jobs       []sweep.Job
}
