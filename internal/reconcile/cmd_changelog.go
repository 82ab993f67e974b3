package reconcile

import (
	"context"

	"sweepbot/internal/apierror"
	"sweepbot/internal/checks"
	"sweepbot/internal/github"
	"sweepbot/internal/report"
	"sweepbot/internal/sweep"
)

// handleChangelog commits the repaired changelog or, where it may not, tells how to do that by hand.
func (p *pullPass) handleChangelog(ctx context.Context, c call) (outcome, error) {
	review, err := p.reviewChangelog(ctx)
	if err != nil {
		return outcome{}, err
	}
	fix, err := p.repairOf(review)
	byHand := func(why string) (outcome, error) { return answer(report.RepairYourself(why, p.manualRepair(review))) }
	switch {
	case err != nil && !isFileError(err):
		return outcome{}, err
	case fix == nil && review.merge.conflict != nil:
		return byHand(review.merge.conflict.String())
	case err != nil:
		return note("nothing was committed, since this needs a person: " + err.Error())
	case fix == nil:
		return note(review.path() + " needs no repair")
	case c.denial != nil:
		return byHand(c.denial.Error())
	case p.pull.Fork:
		return byHand("this pull request comes from a fork, which sweepbot cannot push to")
	case p.pull.HeadBranch == p.pull.DefaultBranch:
		return byHand("this pull request's branch is the default one, which sweepbot never pushes to")
	}
	if !c.Force {
		if address, active, err := p.activeBenchmark(ctx, review.Input); active || err != nil {
			return outcome{answer: report.RepairNeedsForce(address)}, err
		}
	}
	effect, err := p.effectOf(ctx, fix)
	if err != nil {
		return outcome{}, err
	}
	repaired, err := p.commitFix(ctx, fix, effect)
	if apierror.Permanent(err) {
		return byHand(apierror.Describe(err))
	}
	return outcome{answer: report.Repaired(repaired), reload: true}, err
}

func (p *pullPass) manualRepair(review changelogReview) report.ManualRepair {
	manual := report.ManualRepair{Changelog: review.path(), Suggestion: review.verdict.Suggestion, Pull: p.pull.Number}
	if review.merge.conflict != nil {
		manual.BaseURL = p.pull.RepoURL
		manual.BaseBranch = p.pull.BaseBranch
		manual.Fork = p.pull.Fork
	}
	return manual
}

// activeBenchmark finds a benchmark run that a push could cancel, ours or the repository's own. It may be of an earlier head.
func (p *pullPass) activeBenchmark(ctx context.Context, in checks.Input) (address string, active bool, err error) {
	for _, s := range p.sweeps {
		if s.Active() && s.Status() != sweep.Held && s.Purpose != sweep.Bisect {
			return s.Runs[0].URL, true, nil
		}
	}
	runs, err := p.github.Runs(ctx, github.RunFilter{Branch: p.pull.HeadBranch, Since: p.pull.CreatedAt.Add(-overlap), ConfirmEmpty: true})
	if err != nil {
		return "", false, err
	}
	head := branchSettings{Settings: in.Impact.Settings, tree: in.Impact.HeadTree}
	for _, run := range runs {
		if run.Conclusion != "" {
			continue
		}
		if benchmarks, err := head.runsBenchmarks(run.Workflow); benchmarks || err != nil {
			return run.URL, benchmarks, err
		}
	}
	return "", false, nil
}
