package reconcile

import (
	"context"
	"errors"
	"fmt"

	"sweepbot/internal/checks"
	"sweepbot/internal/commands"
	"sweepbot/internal/github"
	"sweepbot/internal/report"
	"sweepbot/internal/store"
	"sweepbot/internal/yamldoc"
)

func (p *pass) verdict(ctx context.Context) (checks.Input, *checks.Verdict, error) {
	in, err := p.checkInput(ctx)
	if err != nil {
		return in, nil, err
	}
	verdict, err := checks.Evaluate(in)
	return in, verdict, err
}

// waive records a waiver of the findings that the head has now.
func (p *pass) waive(ctx context.Context, request store.Request, reason string) (string, error) {
	_, verdict, err := p.verdict(ctx)
	if err != nil {
		return "", err
	}
	waiver := store.Waiver{Waiver: checks.Waiver{Reason: reason, Findings: verdict.Findings()}}
	if waiver.Findings == nil {
		return report.Note("the changelog check passes, so there is nothing to waive"), nil
	}
	if request.Kind == store.ByLabel {
		waiver.Label = request.Body
	}
	return report.Waived(request.Actor, reason, len(waiver.Findings)), p.Store.AddWaiver(ctx, p.lease, request.Source, waiver)
}

// repair commits the repaired changelog or, where that is denied, tells how to do it by hand.
func (p *pass) repair(ctx context.Context, command *commands.Command, denial error) (string, error) {
	in, verdict, err := p.verdict(ctx)
	if err != nil {
		return "", err
	}
	path := string(in.Impact.Settings.Changelog)
	byHand := func(why string) (string, error) {
		return report.RepairYourself(why, path, verdict.Suggestion, p.pull.Number), nil
	}
	content, changed, err := checks.Repair(in)
	switch fault, unsafe := errors.AsType[*yamldoc.Error](err); {
	case unsafe:
		return report.Note("nothing was committed, since this needs a person: " + fault.Error()), nil
	case err != nil:
		return "", err
	case !changed:
		return report.Note(path + " needs no repair"), nil
	case denial != nil:
		return byHand(denial.Error())
	}
	if !command.Force {
		if address, active, err := p.activeBenchmark(ctx, in); active || err != nil {
			return report.RepairNeedsForce(address), err
		}
	}
	// GitHub would put the commit on top of a newer push, which the entry may not describe.
	if tip, err := p.github.Tip(ctx, p.pull.HeadBranch); err != nil {
		return "", err
	} else if tip != p.pull.Head {
		return byHand("the branch has moved on; ask again")
	}
	old, _ := in.Impact.HeadTree.Entry(path)
	commit, err := p.github.Commit(ctx, github.Edit{
		Branch: p.pull.HeadBranch, Path: path, Replaces: old.ID, Content: content, Message: fmt.Sprintf("Update %s for #%d", path, p.pull.Number),
	})
	switch {
	case github.Forbidden(err):
		return byHand("the App may not write to this repository; give it the permission contents: write to let it")
	case github.Permanent(err):
		return byHand(github.Describe(err))
	case err != nil:
		return "", err
	}
	p.pull = nil // Later requests are about the new head.
	return report.Repaired(path, commit), nil
}

// activeBenchmark finds a benchmark run on the head, ours or the repository's own.
func (p *pass) activeBenchmark(ctx context.Context, in checks.Input) (address string, active bool, err error) {
	for _, s := range p.sweeps {
		if s.Active() && !s.AwaitsApproval() && s.Head == p.pull.Head {
			return s.Runs[0].URL, true, nil
		}
	}
	runs, err := p.github.Runs(ctx, github.RunFilter{Commit: p.pull.Head}, p.pull.DefaultBranch)
	if err != nil {
		return "", false, err
	}
	for _, run := range runs {
		if benchmarks, err := runsBenchmarks(in.Impact.HeadTree, in.Impact.Settings, run.Path); benchmarks && run.Conclusion == "" || err != nil {
			return run.URL, benchmarks, err
		}
	}
	return "", false, nil
}
