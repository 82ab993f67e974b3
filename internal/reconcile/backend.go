package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sweepbot/internal/apierror"
	"sweepbot/internal/commands"
	"sweepbot/internal/inquiry"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/view"
)

// Backend runs sweeps on one platform, for one repository. Its methods do not change
// the run that they are given, and their errors from the platform are *apierror.Error.
type Backend interface {
	plan.Planner
	sweep.Repacker

	// Prepare returns the spec as it is to be sent now. A permanent error drops the run.
	Prepare(ctx context.Context, run *sweep.Run) (sweep.RunSpec, error)
	// Start sends the run once. It returns the platform's id, or 0 where the platform accepts
	// without naming it. Unless an error has NoEffect set, a run may exist all the same.
	Start(ctx context.Context, run *sweep.Run) (int64, error)
	// Find lists the platform's runs since a time that carry the run's token.
	Find(ctx context.Context, run *sweep.Run, since time.Time) ([]sweep.Match, error)
	// Observe reads a started run, and the results that it has. It is NotFound only if the run itself is.
	Observe(ctx context.Context, run *sweep.Run) (sweep.Report, []results.Batch, error)
	// Cancel stops the platform's run with this id, which is the run's own or its duplicate's. One that has ended is no error.
	Cancel(ctx context.Context, run *sweep.Run, id int64, stop sweep.Stop) error
	// Describe is the backend's part of the view. The zero value gives a plain one.
	Describe(plan *sweep.Plan) (view.Details, error)
}

// Adopter is a Backend that can follow the runs which a repository starts by itself.
type Adopter interface {
	Inspect(ctx context.Context, workflow string, id int64) (plan.OwnRun, error)
	// Adopt returns nil while the run shows no benchmark.
	Adopt(target *plan.Target, own plan.OwnRun) (*plan.Plan, error)
	// NeedsReplan reports whether the run now shows more than its plan knows.
	NeedsReplan(run *sweep.Run, own plan.OwnRun) bool
}

// OwnRunLister is an Adopter whose runs of the default branch GitHub does not tell of.
type OwnRunLister interface {
	OwnRuns(ctx context.Context, settings repo.Settings, defaultBranch string, since time.Time) ([]plan.OwnRun, error)
}

// Tester is a Backend that runs tests, which have configs of their own.
type Tester interface {
	// TestConfigs has those of a commit, by the names of their tests.
	TestConfigs(tree *repo.Snapshot, settings repo.Settings) map[string]results.TestConfig
}

// ArgumentParser is a Backend whose command has flags of its own.
type ArgumentParser interface {
	CheckArguments(args []string) error
	Help() view.Block
}

// Backends has them by their names.
type Backends map[string]Backend

func (b Backends) named(name string) (Backend, error) {
	if backend, ok := b[name]; ok {
		return backend, nil
	}
	return nil, &apierror.Error{Kind: apierror.NotConfigured, Message: fmt.Sprintf("this bot has no backend named %s", name)}
}

// Parse is commands.Parse, and also checks the words that the command's backend parses.
func (b Backends) Parse(comment string) (*commands.Command, error) {
	command, err := commands.Parse(comment)
	if mistake, ok := errors.AsType[*commands.Mistake](err); ok {
		return nil, mistake.Checked(b.checkArguments)
	}
	if command == nil {
		return nil, err
	}
	if err := b.checkArguments(command); err != nil {
		return nil, commands.Explain(command.Line, err).Checked(b.checkArguments)
	}
	return command, nil
}

func (b Backends) checkArguments(command *commands.Command) error {
	if parser, ok := b[command.Backend].(ArgumentParser); ok {
		return parser.CheckArguments(command.Arguments)
	}
	return nil
}

// Help has the help of those that parse their own flags.
func (b Backends) Help() map[string]view.Block {
	help := map[string]view.Block{}
	for name, backend := range b {
		if parser, ok := backend.(ArgumentParser); ok {
			help[name] = parser.Help()
		}
	}
	return help
}

// Plan plans a command on the backend that it names.
func (b Backends) Plan(target *plan.Target, command *commands.Command) (*plan.Plan, error) {
	backend, err := b.named(command.Backend)
	if err != nil {
		return nil, err
	}
	return backend.Plan(target, command)
}

// ViewPlan summarises a plan.
func (b Backends) ViewPlan(p *sweep.Plan) (view.Plan, error) {
	details, err := b.describe(p)
	state, stateErr := inquiry.Of(p)
	return view.OfPlan(p, view.WithInquiry(details, p, state)), errors.Join(err, stateErr)
}

// describe gives a plain view of a plan whose backend is gone.
func (b Backends) describe(p *sweep.Plan) (view.Details, error) {
	if backend, ok := b[p.Backend]; ok {
		return backend.Describe(p)
	}
	return view.Details{}, nil
}

// ViewSweep summarises a sweep, which is one of its siblings.
func (b Backends) ViewSweep(s *sweep.Sweep, siblings []*sweep.Sweep, comparison results.Comparison) (view.Sweep, error) {
	details, err := b.describe(&s.Plan)
	state, stateErr := inquiry.Of(&s.Plan)
	return view.OfSweep(view.Input{Sweep: s, Siblings: siblings, Comparison: comparison, Details: details, Inquiry: state}), errors.Join(err, stateErr)
}
