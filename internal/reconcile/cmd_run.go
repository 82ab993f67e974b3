package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"sweepbot/internal/commands"
	"sweepbot/internal/gate"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/report"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

// setUpTime is how long a command waits for a run of the repository's own to list its benchmarks.
const setUpTime = 3 * time.Minute

var errSettingUp = waitError{"the repository's own run to list its jobs", 15 * time.Second}

const ownRunWarning = "A benchmark run of the repository's own has not listed its jobs yet, and may run these points too."

// handleRun plans a sweep and stores it. Its runs are sent later in the pass.
func (p *pullPass) handleRun(ctx context.Context, c call) (outcome, error) {
	d, err := p.draft(ctx, c)
	switch {
	case err != nil:
		return outcome{}, err
	case d.NamesOtherCode && !c.writer:
		return refuse(errors.New("only people with write permission on this repository may name another branch, repository, image or wheel, " +
			"since an approval is of the pull request's head; drop that, or ask a maintainer"))
	case (d.Runs == nil || d.wasted != nil) && c.Kind == store.ByPush:
		return outcome{}, nil
	case d.wasted != nil:
		return answer(report.OfficialRefused(d.wasted))
	case d.Runs == nil:
		return p.preview(c, d)
	case d.Obstacle != nil:
		return refuse(d.Obstacle)
	}
	reasons := slices.Concat(c.approvalReasons, d.approvalReasons)
	if d.ownRunSettingUp {
		reasons = append(reasons, ownRunWarning)
	}
	s, err := p.newSweep(ctx, p.requestOf(c), d.Plan)
	if err != nil {
		return outcome{}, err
	}
	s.Hold(reasons, d.overruns)
	return outcome{mayStartRuns: true, newSweep: func(ctx context.Context) error {
		if d.sweepCheck || c.Official {
			if err := p.markChecksDue(ctx); err != nil {
				return err
			}
		}
		return p.addSweep(ctx, s, d.Plan, c.ReceivedAt)
	}}, nil
}

func (p *pullPass) requestOf(c call) sweep.Request {
	return sweep.Request{Source: c.Source, Command: c.Line, Requester: c.Actor, RequestedAt: c.AskedAt, Head: p.pull.Head}
}

// draft is a plan, with what bears on starting it.
type draft struct {
	*plan.Plan
	overruns sweep.Overruns
	// approvalReasons are those that only the plan shows.
	approvalReasons []string
	// ownRunSettingUp means that it is not known what a run of the repository's own covers.
	ownRunSettingUp bool
	// sweepCheck means that the repository has the check that follows sweeps.
	sweepCheck bool
	// wasted says why the repository's own run should not start.
	wasted *gate.Refusal
}

func (p *pullPass) draft(ctx context.Context, c call) (draft, error) {
	switch {
	case c.Confirm:
		return p.draftConfirm(ctx, c)
	case c.Bisect:
		return p.draftBisect(ctx, c)
	}
	return p.draftSweep(ctx, c)
}

// draftSweep plans a command beside all that has run on the pull request, whoever started it.
func (p *pullPass) draftSweep(ctx context.Context, c call) (draft, error) {
	if err := p.rereadEnded(ctx, c); err != nil {
		return draft{}, err
	}
	target, err := p.target(ctx)
	if err != nil {
		return draft{}, err
	}
	// Only the default backend runs the test merge, and shares its tasks with the repository's own runs.
	onWorkflow := c.Backend == commands.DefaultBackend
	if onWorkflow && p.mergeIsComing(target) && p.age(c.Request) < catchUpTime {
		return draft{}, errCatchingUp
	}
	d := draft{sweepCheck: target.Settings.SweepCheck.Enabled}
	switch {
	case c.Official:
		d.ownRunSettingUp, d.wasted, err = p.prepareOfficial(ctx, c, target)
	case onWorkflow && !c.Baseline:
		d.ownRunSettingUp, err = p.awaitOwnRuns(ctx, c)
	}
	if err != nil {
		return draft{}, err
	}
	timings, err := p.Store.Timings(ctx, p.lease.Repository.ID)
	if err != nil {
		return draft{}, err
	}
	target.History = &plan.History{Sweeps: p.sweeps, Timings: timings}
	target.History.Compare = func(expected []results.Measurement, base string, retune results.Retune) (results.Comparison, error) {
		return p.compareExpected(ctx, expected, change{base, retune})
	}
	target.History.Snapshot = func(commit string) (*repo.Snapshot, error) { return p.snapshotIfKept(ctx, commit) }
	d.Plan, err = target.Plan(c.Command)
	if _, mistaken := errors.AsType[*commands.Mistake](err); mistaken && d.wasted != nil {
		d.Plan = &plan.Plan{Nothing: d.wasted.String()} // That is the thing to mend first.
		return d, nil
	}
	if err != nil {
		return draft{}, err
	}
	d.overruns, err = p.overruns(ctx, target.Settings.Budget, d.Plan)
	return d, err
}

// overruns says how a plan would pass the budget.
func (p *pass) overruns(ctx context.Context, budget repo.Budget, planned *plan.Plan) (sweep.Overruns, error) {
	usage, err := p.Store.Usage(ctx, p.lease.Repository.ID, p.Now())
	return budgetOf(budget).Overruns(planned.FullCost(), usage.Spent), err
}

// awaitOwnRuns has a sweep wait a while to see what the repository's own runs cover, and reports whether that is still not known.
func (p *pullPass) awaitOwnRuns(ctx context.Context, c call) (bool, error) {
	settingUp, err := p.adoptRunsOfHead(ctx, c.Verb == commands.Run)
	if err != nil || !settingUp || c.Force {
		return false, err
	}
	if c.Verb == commands.Run && p.age(c.Request) < setUpTime {
		return true, errSettingUp
	}
	return true, nil
}
