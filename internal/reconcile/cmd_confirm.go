package reconcile

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"sweepbot/internal/commands"
	"sweepbot/internal/inquiry"
	"sweepbot/internal/lists"
	"sweepbot/internal/plan"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/view"
)

// unaskedWithin is how long after a sweep's end its verdict may still be confirmed unasked.
const unaskedWithin = time.Hour

// draftConfirm plans the first round of a confirmation.
func (p *pullPass) draftConfirm(ctx context.Context, c call) (draft, error) {
	if err := p.rereadEnded(ctx, c); err != nil {
		return draft{}, err
	}
	target, err := p.target(ctx)
	if err != nil {
		return draft{}, err
	}
	if p.mergeIsComing(target) && p.age(c.Request) < catchUpTime {
		return draft{}, errCatchingUp
	}
	d := draft{}
	d.Plan, err = p.planConfirm(ctx, target, c.Command, math.Inf(1))
	if err != nil {
		return draft{}, err
	}
	d.overruns, err = p.overruns(ctx, target.Settings.Budget, d.Plan)
	return d, err
}

// planConfirm asks about the results that still hold, whichever sweeps have them.
func (p *pullPass) planConfirm(ctx context.Context, target *plan.Target, command *commands.Command, mostGPUHours float64) (*plan.Plan, error) {
	if err := target.RequireAnyCommit(); err != nil {
		return nil, &commands.Mistake{Cause: err}
	}
	keys, err := target.KeysNamed(command)
	if err != nil {
		return nil, err
	}
	sources, err := target.Holding()
	if err != nil {
		return nil, err
	}
	found, err := p.reusedResults(ctx, sources)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(found, func(m results.Measurement) bool { return slices.Contains(keys, m.Key) }) {
		return &plan.Plan{Nothing: view.NothingMeasured}, nil
	}
	target.History.Timings, err = p.Store.Timings(ctx, p.lease.Repository.ID)
	if err != nil {
		return nil, err
	}
	b, err := p.loadBaselines(ctx, found, change{target.Base.Commit(), target.Retune()})
	if err != nil {
		return nil, err
	}
	b.base.KeepsLaunchers = target.KeepsLaunchers()
	doubts := inquiry.Doubts{Node: command.Select.Node, MostGPUHours: mostGPUHours}
	gpuHours := target.GPUHours()
	doubts.Questions, doubts.Unasked = results.Questions(found, b.history, b.base, func(task string) float64 { return gpuHours[task] }, command.Force)
	doubts.Questions = lists.Filter(doubts.Questions, func(q results.Question) bool { return slices.Contains(keys, q.Key) })
	planned, confirm, err := inquiry.PlanConfirm(target, doubts)
	if err == nil && planned.Runs == nil {
		planned = &plan.Plan{Nothing: view.NothingToConfirm(confirm)}
	}
	return planned, err
}

// confirmUnasked starts a confirmation of the verdict that a sweep has just ended with, if the settings want that.
// What would need an approval is left undone, as nobody has asked.
func (p *pullPass) confirmUnasked(ctx context.Context) error {
	doubtful := sweep.ToConfirm(p.sweeps, p.pull.Head, p.Now().Add(-unaskedWithin), isDoubtful)
	// A fork's code runs only with an approval, and each is for one sweep.
	if !p.lease.CheckDue || !p.pull.Open || doubtful == nil || p.pull.Fork {
		return nil
	}
	settings, err := p.settings(ctx)
	if err != nil || !settings.Confirm.Unasked {
		return err
	}
	command := &commands.Command{Verb: commands.Run, Confirm: true, Line: commands.Trigger + " confirm"}
	planned, err := guarded(ctx, func(ctx context.Context) (*plan.Plan, error) {
		target, err := p.target(ctx)
		if err != nil || !target.BaseCanRun {
			return &plan.Plan{}, err
		}
		return p.planConfirm(ctx, target, command, float64(settings.Confirm.GPUHours))
	})
	if isFinal(err) || err == nil && planned.Runs == nil {
		return nil
	}
	if err != nil {
		return err
	}
	overruns, err := p.overruns(ctx, settings.Budget, planned)
	if err != nil || overruns.All() != nil {
		return err
	}
	request := sweep.Request{
		Source: fmt.Sprint("confirm-", doubtful.Source), Command: command.Line, Requester: doubtful.Requester,
		RequestedAt: doubtful.RequestedAt, Head: p.pull.Head, ParentID: doubtful.ID,
	}
	s, err := p.newSweep(ctx, request, planned)
	if err != nil {
		return err
	}
	p.wakeAt(p.Now()) // This pass has started its runs.
	return p.addSweep(ctx, s, planned, p.Now())
}

func isDoubtful(s *sweep.Sweep) bool {
	return s.Backend == commands.DefaultBackend && (s.Verdict == string(results.Regressed) || s.Verdict == string(results.Inconclusive))
}
