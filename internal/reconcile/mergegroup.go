package reconcile

import (
	"context"
	"errors"

	"sweepbot/internal/github"
	"sweepbot/internal/repo"
	"sweepbot/internal/report"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

// queued is a commit in a merge queue, for which the waivers and sweeps of its pull request count.
type queued struct {
	*Reconciler
	github.MergeGroup
	github     *github.Repo
	repository store.Repo
	// settings are known once the trees have been read.
	settings repo.Settings
}

// MergeGroup publishes the checks of a commit in a merge queue. The caller
// repeats it after an error, which from the third attempt on is published meanwhile.
func (r *Reconciler) MergeGroup(ctx context.Context, repository store.Repo, group github.MergeGroup, round int64, attempt int) error {
	client, err := r.App.Repo(repository)
	if err != nil {
		return err
	}
	q := &queued{Reconciler: r, MergeGroup: group, github: client, repository: repository}
	check := func(name string, evaluate func(context.Context) (report.Check, error)) error {
		check, failure := judge(ctx, name, evaluate)
		if failure != nil && attempt < 3 && !github.Permanent(failure) {
			return failure
		}
		return errors.Join(failure, publish(ctx, client, github.Subject{Commit: group.Head, Pull: group.Pull, QueueBase: group.Base}, round, check))
	}
	if err = check(report.CheckName, q.changelogCheck); q.settings.SweepCheck.Enabled {
		err = errors.Join(err, check(report.SweepCheckName, q.sweepCheck))
	}
	return err
}

func (q *queued) id() store.PullID {
	return store.PullID{Repo: q.repository.ID, Number: q.MergeGroup.Pull}
}

func (q *queued) trees(ctx context.Context) (sweep.Pull, error) {
	tip, err := q.github.Tip(ctx, q.DefaultBranch)
	if err != nil {
		return sweep.Pull{}, err
	}
	read, err := snapshots(ctx, q.github, tip, q.Base, q.Head)
	return sweep.Pull{Default: read[0], MergeBase: read[1], Head: read[2]}, err
}

func (q *queued) changelogCheck(ctx context.Context) (report.Check, error) {
	trees, err := q.trees(ctx)
	if err != nil {
		return report.Check{}, err
	}
	in, err := trees.CheckInput()
	if err != nil {
		return report.Check{}, err
	}
	in.RepoURL, q.settings = q.RepoURL, in.Impact.Settings
	if q.id().Number != 0 {
		var pull github.Pull
		if pull, err = q.github.Pull(ctx, q.id().Number); err == nil {
			in.Waivers, err = q.waivers(ctx, q.id(), pull.Labels)
		}
	}
	return changelogCheck(in, report.Place{RepoURL: q.RepoURL, Commit: q.Head}, err)
}

func (q *queued) sweepCheck(ctx context.Context) (report.Check, error) {
	trees, err := q.trees(ctx)
	if err != nil {
		return report.Check{}, err
	}
	target, err := sweep.Aim(trees)
	if err != nil {
		return report.Check{}, err
	}
	sweeps, err := q.Store.Sweeps(ctx, q.id())
	if err != nil {
		return report.Check{}, err
	}
	evidence, err := q.evidence(ctx, q.github, q.repository, 0, target, sweeps)
	evidence.Queue = true
	return report.SweepCheck(evidence, q.site(q.repository.ID, q.id().Number, q.RepoURL)), err
}
