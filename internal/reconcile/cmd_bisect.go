package reconcile

import (
	"context"

	"sweepbot/internal/commands"
	"sweepbot/internal/inquiry"
	"sweepbot/internal/plan"
	"sweepbot/internal/view"
)

const forkCommitsWarning = "This pull request comes from a fork, and a bisect runs its earlier commits too, beside the repository's secrets."

// draftBisect plans the first round of a bisect.
func (p *pullPass) draftBisect(ctx context.Context, c call) (draft, error) {
	r, err := p.readRange(ctx, c)
	if err != nil {
		return draft{}, err
	}
	read := p.bisectReader(ctx, r.Bad.History.Timings)
	b, err := inquiry.NewBisect(r, read)
	if err != nil {
		return draft{}, err
	}
	if b.Candidates() == 0 {
		return draft{Plan: &plan.Plan{Nothing: view.NoCandidates(b)}}, nil
	}
	if err := p.refuseRepeatedBisect(b); err != nil && !c.Force {
		return draft{}, err
	}
	planned, err := b.Plan(read)
	if err != nil {
		return draft{}, err
	}
	planned.Inquiry.OutlivesPull = !r.OwnCommits || !p.pull.Open
	d := draft{Plan: planned}
	if r.OwnCommits && p.pull.Fork {
		d.approvalReasons = []string{forkCommitsWarning}
	}
	d.overruns, err = p.overruns(ctx, r.Bad.Settings.Budget, planned)
	return d, err
}

// readRange reads the commits between a bisect's ends, and what is stored of its key.
func (p *pullPass) readRange(ctx context.Context, c call) (inquiry.Range, error) {
	ends, err := p.findEnds(ctx, c)
	r := inquiry.Range{Command: c.Command, OwnCommits: ends.bad.own, Pull: p.pull.Number, RepoURL: p.pull.RepoURL, Suspects: ends.suspects}
	if err != nil {
		return r, err
	}
	r.Commits, err = p.commitsBetween(ctx, ends.good.sha, ends.bad.sha)
	if err != nil {
		return r, err
	}
	r.Good, err = p.readableCommit(ctx, ends.good.sha)
	if err != nil {
		return r, err
	}
	r.Bad, err = p.readableCommit(ctx, ends.bad.sha)
	if err != nil {
		return r, err
	}
	r.Tip, err = p.readableCommit(ctx, r.Bad.Pull.Default.Commit())
	if err != nil {
		return r, err
	}
	r.Bad.History.Timings, err = p.Store.Timings(ctx, p.lease.Repository.ID)
	if err != nil {
		return r, err
	}
	points, err := inquiry.PointsOf(r.Bad, c.Command)
	if err != nil {
		return r, err
	}
	r.History, err = p.keyResults(ctx, r.Bad, points, r.Commits[len(r.Commits)-1].Time)
	if err != nil {
		return r, err
	}
	r.Others, err = p.Store.NonBaselines(ctx, p.lease.Repository, expectedOf(points))
	if err != nil || !r.OwnCommits {
		return r, err
	}
	r.Regressed, err = p.regressedMetrics(ctx, c.Select.Keys[0])
	return r, err
}

// readableCommit is targetOfCommit for a commit that has to be able to run.
func (p *pullPass) readableCommit(ctx context.Context, commit string) (*plan.Target, error) {
	target, err := p.newTarget(p.commits.change(ctx, p.pull.DefaultBranch, commit, commit))
	if err != nil {
		return nil, err
	}
	if err := target.RequireAnyCommit(); err != nil {
		return nil, &commands.Mistake{Cause: err}
	}
	return target, nil
}

// refuseRepeatedBisect keeps a search from being paid for twice, while it runs or once it has its commit.
func (p *pullPass) refuseRepeatedBisect(b *inquiry.Bisect) error {
	for _, s := range p.sweeps {
		earlier, err := inquiry.Of(&s.Plan)
		switch {
		case err != nil:
			return err
		case earlier.Bisect == nil || !earlier.Bisect.Asks(b):
		case earlier.Bisect.Culprit() != nil:
			return mistakef("sweep %d has searched this range, and found %.7s; add --force to search it again", s.Number, earlier.Bisect.Culprit().Commit)
		case s.IsUnderway():
			return mistakef("sweep %d is searching this range; add --force to search it twice", s.Number)
		}
	}
	return nil
}
