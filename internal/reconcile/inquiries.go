package reconcile

import (
	"bytes"
	"context"
	"strings"

	"sweepbot/internal/apierror"
	"sweepbot/internal/inquiry"
	"sweepbot/internal/plan"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// advanceInquiry takes in the rounds of a confirmation or a bisect that have ended, and adds the next.
// It decides from what is stored alone, so a restart changes nothing.
func (p *pullPass) advanceInquiry(ctx context.Context, s *sweep.Sweep) error {
	// A sweep that has yet to be checked against a push must not add runs.
	if !s.MayAddRound() || !s.UpToDateWith(p.pull.Open, p.pull.Head) {
		return nil
	}
	// A bisect has one question, so there is nothing to load or decide while any of its runs goes on.
	if s.Purpose == sweep.Bisect && !s.AwaitsRound() {
		return nil
	}
	state, err := inquiry.Of(&s.Plan)
	if err != nil {
		return err
	}
	runs, err := guarded(ctx, func(ctx context.Context) ([]*sweep.Run, error) { return p.nextRound(ctx, s, state) })
	if err != nil {
		return err
	}
	next := *s.Inquiry
	if err := state.Store(&next); err != nil || runs == nil && bytes.Equal(next.State, s.Inquiry.State) {
		return err
	}
	if err := p.rejudgeAfter(ctx, s); err != nil {
		return err
	}
	s.Inquiry = &next
	s.AddRound(runs, p.Now())
	return p.save(ctx, s)
}

// nextRound brings the state up to date.
func (p *pullPass) nextRound(ctx context.Context, s *sweep.Sweep, state inquiry.State) ([]*sweep.Run, error) {
	measured, err := p.Store.RunResults(ctx, s.ID)
	if err != nil {
		return nil, err
	}
	if state.Confirm != nil {
		return state.Confirm.Advance(s, measured), nil
	}
	timings, err := p.Store.Timings(ctx, p.lease.Repository.ID)
	if err != nil {
		return nil, err
	}
	runs, err := state.Bisect.Advance(s, measured, p.bisectReader(ctx, timings))
	culprit := state.Bisect.Culprit()
	if err != nil || culprit == nil {
		return runs, err
	}
	state.Bisect.CulpritPull, err = p.github.PullOfCommit(ctx, culprit.Commit, p.pull.DefaultBranch)
	if apierror.Permanent(err) {
		return nil, nil // The commit is worth telling without it.
	}
	return nil, err
}

// rejudgeAfter has the verdicts and the check follow a confirmation.
func (p *pass) rejudgeAfter(ctx context.Context, s *sweep.Sweep) error {
	if s.Purpose != sweep.Confirm {
		return nil
	}
	return p.Store.MarkComparisonsDue(ctx, p.lease)
}

// bisectReader reads the commits of a bisect, with the times by which its runs are estimated.
func (p *pullPass) bisectReader(ctx context.Context, timings []sweep.Timing) inquiry.Reader {
	return func(commit string) (*plan.Target, error) {
		target, err := p.targetOfCommit(ctx, commit)
		if target != nil {
			target.History.Timings = timings
		}
		return target, err
	}
}

// saveProbe stores what a run of an inquiry has measured. One that was held to a node names that
// as its hardware, and gets its runner label back so that it lies on the same curve as any other.
func (r runPass) saveProbe(ctx context.Context, batch results.Batch) error {
	probe := r.run.Probe
	for i, m := range batch.Measurements {
		batch.Measurements[i].TaskID = string(probe.Unpinned(sweep.TaskID(m.TaskID)))
		if probe.Node != "" && strings.EqualFold(m.Labels["hw"], probe.Node) {
			m.Labels["hw"] = probe.Runner
		}
	}
	batch.Standing = results.Probe
	batch.Commit = probe.Commit
	batch.Pull = r.sweep.Pull
	return r.Store.SaveRunResults(ctx, r.lease, r.sweep.ID, r.run.Number, batch, r.Now())
}
