package reconcile

import (
	"context"
	"errors"

	"sweepbot/internal/apierror"
	"sweepbot/internal/checks"
	"sweepbot/internal/gate"
	"sweepbot/internal/github"
	"sweepbot/internal/plan"
	"sweepbot/internal/report"
	"sweepbot/internal/store"
)

// mergeGroupTries is how often a merge group's check may fail before that is published. The queue does not wait long.
const mergeGroupTries = 3

// mergeGroupPass is a pass over a commit in a merge queue, for which the waivers, acceptances and sweeps of its pull request count.
type mergeGroupPass struct {
	*pass
	// hasSweepCheck is known once the settings have been read.
	hasSweepCheck bool
}

func (p *pass) runMergeGroup(ctx context.Context) error {
	if !p.lease.CheckDue {
		return nil
	}
	g := &mergeGroupPass{pass: p}
	err := g.publishCheck(ctx, report.CheckName, g.changelogCheck)
	if g.hasSweepCheck {
		err = errors.Join(err, g.publishCheck(ctx, report.SweepCheckName, g.sweepCheck))
	}
	if err != nil {
		return err
	}
	return p.Store.MarkChecked(ctx, p.lease, p.lease.Head, "", true)
}

func (g *mergeGroupPass) publishCheck(ctx context.Context, name string, evaluate evaluator) error {
	check, failure := evaluateCheck(ctx, name, evaluate)
	tooEarly := failure != nil && g.lease.Failures+1 < mergeGroupTries && !apierror.Permanent(failure)
	if tooEarly || check.Name == "" {
		return failure
	}
	return errors.Join(failure, g.publish(ctx, github.CheckTarget{Commit: g.lease.Head, Pull: g.lease.Pull, QueueBase: g.lease.Base}, check))
}

func (g *mergeGroupPass) trees(ctx context.Context) (plan.Pull, error) {
	repository, err := g.github.Repository(ctx)
	if err != nil {
		return plan.Pull{}, err
	}
	return g.commits.change(ctx, repository.DefaultBranch, g.lease.Base, g.lease.Head)
}

func (g *mergeGroupPass) changelogCheck(ctx context.Context) (report.Check, error) {
	trees, err := g.trees(ctx)
	if err != nil {
		return report.Check{}, err
	}
	in, err := trees.CheckInput(g.backends.Parse)
	if err != nil {
		return report.Check{}, err
	}
	g.hasSweepCheck = in.Impact.Settings.SweepCheck.Enabled
	in.RepoURL = g.lease.Repository.URL
	in.Waivers, err = g.pullWaivers(ctx)
	if err != nil {
		return report.Check{}, err
	}
	verdict, err := checks.Evaluate(in)
	if err != nil {
		return report.Check{}, err
	}
	return report.ChangelogCheck(verdict, report.Place{RepoURL: in.RepoURL, Commit: g.lease.Head, Changelog: string(in.Impact.Settings.Changelog)}), nil
}

func (g *mergeGroupPass) pullWaivers(ctx context.Context) ([]checks.Waiver, error) {
	if g.lease.Pull == 0 {
		return nil, nil
	}
	pull, err := g.github.Pull(ctx, g.lease.Pull)
	if err != nil {
		return nil, err
	}
	return g.waivers(ctx, pull)
}

func (g *mergeGroupPass) sweepCheck(ctx context.Context) (check report.Check, err error) {
	g.sweeps, err = g.Store.Sweeps(ctx, g.lease.Repository.ID, store.Pull(g.lease.Pull))
	if err != nil {
		return check, err
	}
	target, err := g.newTarget(g.trees(ctx))
	if err != nil {
		return check, err
	}
	evidence, err := g.evidence(ctx, target)
	evidence.Queue = true
	check = report.SweepCheck(evidence, g.site())
	if err != nil || !target.Settings.SweepCheck.RequireReady {
		return check, err
	}
	readiness, err := g.readiness(ctx, target)
	check = check.Requiring(readiness)
	check.Pending = false // The queue does not wait for a sweep.
	return check, err
}

func (g *mergeGroupPass) readiness(ctx context.Context, target *plan.Target) (gate.Readiness, error) {
	if g.lease.Pull == 0 {
		return gate.Readiness{Why: "The merge group does not name its pull request."}, nil
	}
	read, err := g.github.Pull(ctx, g.lease.Pull)
	if err != nil {
		return gate.Readiness{}, err
	}
	p := g.onPull(read)
	review, err := p.reviewChangelog(ctx)
	if err != nil {
		return gate.Readiness{}, err
	}
	pull, err := p.gatePull(ctx, target)
	if err != nil {
		return gate.Readiness{}, err
	}
	review.addFindings(&pull, target)
	pull, err = forMerge(pull, target)
	return pull.Judge(), err
}
