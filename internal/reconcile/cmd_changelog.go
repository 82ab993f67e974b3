package reconcile

import (
	"context"
	"fmt"

	"sweepbot/internal/apierror"
	"sweepbot/internal/checks"
	"sweepbot/internal/github"
	"sweepbot/internal/report"
	"sweepbot/internal/sweep"
)

// handleChangelog commits the repaired changelog or, where it may not, tells how to do that by hand.
func (p *pullPass) handleChangelog(ctx context.Context, c call) (outcome, error) {
	in, verdict, err := p.changelogVerdict(ctx)
	if err != nil {
		return outcome{}, err
	}
	path := string(in.Impact.Settings.Changelog)
	byHand := func(why string) (outcome, error) {
		return answer(report.RepairYourself(why, path, verdict.Suggestion, p.pull.Number))
	}
	content, changed, err := checks.Repair(in)
	switch {
	case isFileError(err):
		return note("nothing was committed, since this needs a person: " + err.Error())
	case err != nil:
		return outcome{}, err
	case !changed:
		return note(path + " needs no repair")
	case c.denial != nil:
		return byHand(c.denial.Error())
	case p.pull.Fork:
		return byHand("this pull request comes from a fork, which sweepbot cannot push to")
	}
	if !c.Force {
		if address, active, err := p.activeBenchmark(ctx, in); active || err != nil {
			return outcome{answer: report.RepairNeedsForce(address)}, err
		}
	}
	// GitHub would put the commit on top of a newer push, which the entry may not describe.
	tip, err := p.github.Tip(ctx, p.pull.HeadBranch)
	if err != nil {
		return outcome{}, err
	}
	if tip != p.pull.Head {
		return byHand("the branch has moved on; ask again")
	}
	old, _ := in.Impact.HeadTree.Entry(path)
	commit, err := p.github.Commit(ctx, github.Edit{
		Branch: p.pull.HeadBranch, Path: path, Replaces: old.ID, Content: content, Message: fmt.Sprintf("Update %s for #%d", path, p.pull.Number),
	})
	switch {
	case apierror.Is(err, apierror.Forbidden):
		return byHand("the App may not write to this repository; give it the permission contents: write to let it")
	case apierror.Permanent(err):
		return byHand(apierror.Describe(err))
	case err != nil:
		return outcome{}, err
	}
	return outcome{answer: report.Repaired(path, commit), reload: true}, nil
}

// activeBenchmark finds a benchmark run on the head, ours or the repository's own.
func (p *pullPass) activeBenchmark(ctx context.Context, in checks.Input) (address string, active bool, err error) {
	for _, s := range p.sweeps {
		if s.Active() && s.Status() != sweep.Held && s.Head == p.pull.Head {
			return s.Runs[0].URL, true, nil
		}
	}
	runs, err := p.github.Runs(ctx, github.RunFilter{Commit: p.pull.Head})
	if err != nil {
		return "", false, err
	}
	head := branchSettings{Settings: in.Impact.Settings, tree: in.Impact.HeadTree}
	for _, run := range runs {
		benchmarks, err := head.runsBenchmarks(run.Workflow)
		if err != nil {
			return "", false, err
		}
		if benchmarks && run.Conclusion == "" {
			return run.URL, true, nil
		}
	}
	return "", false, nil
}
