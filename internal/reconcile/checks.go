package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/checks"
	"sweepbot/internal/github"
	"sweepbot/internal/inbox"
	"sweepbot/internal/report"
)

// maxMergePause is the longest between two looks for a test merge. No webhook tells of one.
const maxMergePause = time.Minute

// publishChecks publishes the checks of the present head, if they are due.
func (p *pullPass) publishChecks(ctx context.Context) error {
	if !p.lease.CheckDue {
		return nil
	}
	if !p.pull.Open {
		return p.closeChecks(ctx)
	}
	if err := p.Store.WithdrawCheckVerdicts(ctx, p.lease, p.pull.Head, p.Now()); err != nil {
		return err
	}
	// A merge group's checks rest on the same sweeps and waivers.
	if err := p.Store.RequestMergeGroupChecks(ctx, p.lease, p.Now()); err != nil {
		return err
	}
	published, failure := p.publishCheck(ctx, report.CheckName, p.changelogCheck)
	if !published {
		return failure
	}
	var again time.Time
	settings, err := p.settings(ctx)
	if err == nil && settings.SweepCheck.Enabled {
		_, err = p.publishCheck(ctx, report.SweepCheckName, func(ctx context.Context) (check report.Check, err error) {
			check, again, err = p.sweepCheck(ctx)
			return check, err
		})
	}
	failure = errors.Join(failure, err)
	p.wakeAt(again)
	return errors.Join(failure, p.Store.MarkChecked(ctx, p.lease, p.pull.Head, inbox.PullState(p.pull), again.IsZero() && failure == nil))
}

// closeChecks deals with a pull request that has been closed or merged.
func (p *pullPass) closeChecks(ctx context.Context) error {
	if err := p.Store.WithdrawCheckVerdicts(ctx, p.lease, "", p.Now()); err != nil {
		return err
	}
	if !p.pull.Merged() {
		if err := p.Store.ForgetFormerKeys(ctx, p.lease); err != nil {
			return err
		}
	}
	err := p.promoteMergedResults(ctx)
	if err != nil && !isFinal(err) {
		return err
	}
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("The merged results do not become baselines")
	}
	return p.Store.MarkChecked(ctx, p.lease, p.pull.Head, inbox.PullState(p.pull), true)
}

// publishCheck publishes what evaluate makes, or else that it cannot, once that is worth telling.
func (p *pullPass) publishCheck(ctx context.Context, name string, evaluate evaluator) (published bool, err error) {
	check, failure := evaluateCheck(ctx, name, evaluate)
	if failure != nil && !shouldReportError(failure, p.lease.Failures) {
		return false, failure
	}
	if check.Name != "" {
		err = p.publishIfWorst(ctx, check)
	}
	return err == nil, errors.Join(failure, err)
}

// publishIfWorst lets a commit show the worst check of the open pull requests that have it as their head.
// It looks again after publishing, since a worse one may have been published just before, and overwritten.
func (p *pullPass) publishIfWorst(ctx context.Context, check report.Check) error {
	changed, err := p.Store.SaveCheckVerdict(ctx, p.lease, check.Name, p.pull.Head, check.Severity())
	if err != nil {
		return err
	}
	verdicts, err := p.Store.CheckVerdicts(ctx, p.lease, check.Name, p.pull.Head)
	if err != nil {
		return err
	}
	wasWorst := verdicts[0].Subject == p.lease.ID
	if wasWorst {
		var pulls []int
		for _, verdict := range verdicts {
			pulls = append(pulls, verdict.Pull)
		}
		if err := p.publish(ctx, github.CheckTarget{Commit: p.pull.Head, Pull: p.pull.Number}, check.SharedBy(pulls)); err != nil {
			return err
		}
		verdicts, err = p.Store.CheckVerdicts(ctx, p.lease, check.Name, p.pull.Head)
	}
	// With no news there is nothing to ask, or two pull requests that are each the worst at one check would never rest.
	if err != nil || verdicts[0].Subject == p.lease.ID || !changed && !wasWorst {
		return err
	}
	return p.Store.RequestChecks(ctx, verdicts[0].Subject, p.Now())
}

func (p *pullPass) changelogVerdict(ctx context.Context) (checks.Input, *checks.Verdict, error) {
	trees, err := p.commits.pullAt(ctx, p.pull, p.pull.Head)
	if err != nil {
		return checks.Input{}, nil, err
	}
	in, err := trees.CheckInput(p.backends.Parse)
	if err != nil {
		return in, nil, err
	}
	in.PR = p.pull.Number
	in.RepoURL = p.pull.RepoURL
	in.Title = p.pull.Title
	in.Waivers, err = p.waivers(ctx, p.pull)
	if err != nil {
		return in, nil, err
	}
	verdict, err := checks.Evaluate(in)
	return in, verdict, err
}

func (p *pullPass) changelogCheck(ctx context.Context) (report.Check, error) {
	in, verdict, err := p.changelogVerdict(ctx)
	if err != nil {
		return report.Check{}, err
	}
	return report.ChangelogCheck(verdict, report.Place{RepoURL: p.pull.RepoURL, Commit: p.pull.Head, Changelog: string(in.Impact.Settings.Changelog), Pull: true}), nil
}

// sweepCheck waits for a test merge that is coming and could change it. It then returns when to look again.
func (p *pullPass) sweepCheck(ctx context.Context) (check report.Check, again time.Time, err error) {
	if _, err := p.adoptRunsOfHead(ctx, false); err != nil {
		return check, again, err
	}
	target, err := p.target(ctx)
	if err != nil {
		return check, again, err
	}
	if tip := p.commits.tips[p.pull.BaseBranch]; target.Base.Commit() != tip && p.mergeIsComing(target) {
		movedAt, err := p.commits.time(ctx, tip)
		waited := p.Now().Sub(latest(p.pull.UpdatedAt, movedAt))
		return report.AwaitingMergeCheck(), p.Now().Add(min(max(waited/2, 2*time.Second), maxMergePause)), err
	}
	evidence, err := p.evidence(ctx, target)
	return report.SweepCheck(evidence, p.site()), again, err
}
