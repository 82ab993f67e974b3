package reconcile

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sweepbot/internal/checks"
	"sweepbot/internal/github"
	"sweepbot/internal/repo"
	"sweepbot/internal/report"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
	"sweepbot/internal/yamldoc"
)

const tryAgain = "It keeps trying, and a push or re-running this check tries at once."

// check publishes the changelog check of the present head.
func (p *pass) check(ctx context.Context) error {
	pull, err := p.pull(ctx)
	if err != nil {
		return err
	}
	if pull.Open {
		in, err := p.checkInput(ctx)
		check, err := judge(in, err, report.Place{RepoURL: pull.RepoURL, Commit: pull.Head, Pull: true})
		if err != nil && !p.lasting(ctx, err) {
			return err
		}
		if err := errors.Join(err, p.github.PublishCheck(ctx, pull.Head, pull.Number, p.lease.Rechecks, check)); err != nil {
			return err
		}
	}
	return p.Store.Checked(ctx, p.lease, pull.Head)
}

// judge makes the check run for an input, or for the error that came instead of
// one. If it returns an error, the check run says that it could not evaluate.
func judge(in checks.Input, err error, place report.Place) (report.Check, error) {
	if fault, ok := errors.AsType[*yamldoc.Error](err); ok {
		return report.BadSettingsCheck(fault), nil
	}
	var verdict *checks.Verdict
	if err == nil {
		verdict, err = checks.Evaluate(in)
	}
	if err != nil {
		return report.UnevaluatedCheck(github.Describe(err), tryAgain), err
	}
	place.Changelog = string(in.Settings.Changelog)
	return report.ChangelogCheck(verdict, place), nil
}

func (p *pass) checkInput(ctx context.Context) (checks.Input, error) {
	trees, err := p.trees(ctx)
	if err != nil {
		return checks.Input{}, err
	}
	in, err := trees.CheckInput()
	if err != nil {
		return in, err
	}
	in.PR, in.RepoURL = p.view.Number, p.view.RepoURL
	in.Waivers, err = p.waivers(ctx, p.lease.PullID, p.view.Labels)
	return in, err
}

// waivers lists those that hold for a pull request with these labels.
func (r *Reconciler) waivers(ctx context.Context, id store.PullID, labels []string) ([]checks.Waiver, error) {
	recorded, err := r.Store.Waivers(ctx, id)
	var holding []checks.Waiver
	for _, waiver := range recorded {
		if waiver.Label == "" || slices.ContainsFunc(labels, func(label string) bool { return strings.EqualFold(label, waiver.Label) }) {
			holding = append(holding, waiver.Waiver)
		}
	}
	return holding, err
}

// MergeGroup publishes the changelog check of a commit in a merge queue. The
// waivers of its pull request count there too. On the last try, an error that
// keeps it from evaluating is published.
func (r *Reconciler) MergeGroup(ctx context.Context, repository store.Repo, group github.MergeGroup, lastTry bool) error {
	client, err := r.App.Repo(repository)
	if err != nil {
		return err
	}
	in, err := r.mergeGroupInput(ctx, client, repository.ID, group)
	check, err := judge(in, err, report.Place{RepoURL: group.RepoURL, Commit: group.Head})
	if err != nil && !lastTry && !github.Permanent(err) {
		return err
	}
	return errors.Join(err, client.PublishCheck(ctx, group.Head, 0, 0, check))
}

func (r *Reconciler) mergeGroupInput(ctx context.Context, client *github.Repo, repository int64, group github.MergeGroup) (in checks.Input, err error) {
	tip, err := client.Tip(ctx, group.DefaultBranch)
	if err != nil {
		return in, err
	}
	var trees []*repo.Snapshot
	if trees, err = snapshots(ctx, client, tip, group.Base, group.Head); err != nil {
		return in, err
	}
	in, err = sweep.Pull{Default: trees[0], MergeBase: trees[1], Head: trees[2]}.CheckInput()
	if in.RepoURL = group.RepoURL; err != nil || group.Pull == 0 {
		return in, err
	}
	pull, err := client.Pull(ctx, group.Pull)
	if err == nil {
		in.Waivers, err = r.waivers(ctx, store.PullID{Repo: repository, Number: group.Pull}, pull.Labels)
	}
	return in, err
}
