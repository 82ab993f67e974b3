package reconcile

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"sweepbot/internal/checks"
	"sweepbot/internal/github"
	"sweepbot/internal/report"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
	"sweepbot/internal/yamldoc"
)

const tryAgain = "It keeps trying, and a push or re-running this check tries at once."

// check publishes the changelog check of the present head.
func (p *pass) check(ctx context.Context) error {
	if err := p.readPull(ctx); err != nil {
		return err
	}
	if !p.pull.Open {
		return p.Store.Checked(ctx, p.lease, p.pull.Head, true)
	}
	check, failure := judge(ctx, p.checkInput, report.Place{RepoURL: p.pull.RepoURL, Commit: p.pull.Head, Pull: true})
	if failure != nil && !p.lasting(ctx, failure) {
		return failure
	}
	if err := publish(ctx, p.github, github.Subject{Commit: p.pull.Head, Pull: p.pull.Number}, int64(p.lease.Rechecks), check); err != nil {
		return errors.Join(failure, err)
	}
	return errors.Join(failure, p.Store.Checked(ctx, p.lease, p.pull.Head, failure == nil))
}

// judge makes the check run for what load reads. Where it returns an error, the
// check run says that it could not evaluate.
func judge(ctx context.Context, load func(context.Context) (checks.Input, error), place report.Place) (report.Check, error) {
	check, err := guarded(ctx, func(ctx context.Context) (report.Check, error) {
		in, err := load(ctx)
		if err != nil {
			return report.Check{}, err
		}
		verdict, err := checks.Evaluate(in)
		if err != nil {
			return report.Check{}, err
		}
		place.Changelog = string(in.Settings.Changelog)
		return report.ChangelogCheck(verdict, place), nil
	})
	if fault, ok := errors.AsType[*yamldoc.Error](err); ok {
		return report.BadSettingsCheck(fault), nil
	} else if err != nil {
		return report.UnevaluatedCheck(github.Describe(err), tryAgain), err
	}
	return check, nil
}

// publish falls back on the bare verdict if GitHub refuses the details, which
// hold paths and text from the pull request.
func publish(ctx context.Context, client *github.Repo, subject github.Subject, round int64, check report.Check) error {
	err := client.PublishCheck(ctx, subject, round, check)
	if github.Permanent(err) {
		zerolog.Ctx(ctx).Error().Err(err).Msg("GitHub refused the check run")
		return client.PublishCheck(ctx, subject, round, check.Bare(github.Describe(err)))
	}
	return err
}

func (p *pass) checkInput(ctx context.Context) (checks.Input, error) {
	trees, _, err := p.trees(ctx)
	if err != nil {
		return checks.Input{}, err
	}
	in, err := trees.CheckInput()
	if err != nil {
		return in, err
	}
	in.PR, in.RepoURL = p.pull.Number, p.pull.RepoURL
	in.Waivers, err = p.waivers(ctx, p.lease.PullID, p.pull.Labels)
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

// MergeGroup publishes the changelog check of a commit in a merge queue, where
// the waivers of its pull request count too. The caller repeats it after an error,
// which from the third attempt on is published meanwhile.
func (r *Reconciler) MergeGroup(ctx context.Context, repository store.Repo, group github.MergeGroup, round int64, attempt int) error {
	client, err := r.App.Repo(repository)
	if err != nil {
		return err
	}
	load := func(ctx context.Context) (checks.Input, error) {
		return r.mergeGroupInput(ctx, client, repository.ID, group)
	}
	check, failure := judge(ctx, load, report.Place{RepoURL: group.RepoURL, Commit: group.Head})
	if failure != nil && attempt < 3 && !github.Permanent(failure) {
		return failure
	}
	return errors.Join(failure, publish(ctx, client, github.Subject{Commit: group.Head, Pull: group.Pull, QueueBase: group.Base}, round, check))
}

func (r *Reconciler) mergeGroupInput(ctx context.Context, client *github.Repo, repository int64, group github.MergeGroup) (in checks.Input, err error) {
	tip, err := client.Tip(ctx, group.DefaultBranch)
	if err != nil {
		return in, err
	}
	trees, err := snapshots(ctx, client, tip, group.Base, group.Head)
	if err != nil {
		return in, err
	}
	in, err = sweep.Pull{Default: trees[0], MergeBase: trees[1], Head: trees[2]}.CheckInput()
	in.RepoURL = group.RepoURL
	if err != nil || group.Pull == 0 {
		return in, err
	}
	pull, err := client.Pull(ctx, group.Pull)
	if err == nil {
		in.Waivers, err = r.waivers(ctx, store.PullID{Repo: repository, Number: group.Pull}, pull.Labels)
	}
	return in, err
}
