package reconcile

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"sweepbot/internal/github"
	"sweepbot/internal/repo"
	"sweepbot/internal/sweep"
)

// readPull sets p.pull, unless it is set.
func (p *pass) readPull(ctx context.Context) error {
	if p.pull != nil {
		return nil
	}
	pull, err := p.github.Pull(ctx, p.lease.Number)
	if err == nil {
		p.pull = &pull
	}
	return err
}

// trees reads the default branch, the merge base and the head, and tells where the base branch is.
func (p *pass) trees(ctx context.Context) (trees sweep.Pull, base string, err error) {
	if err := p.readPull(ctx); err != nil {
		return trees, "", err
	}
	tip, err := p.github.Tip(ctx, p.pull.DefaultBranch)
	if base = tip; err == nil && p.pull.BaseBranch != p.pull.DefaultBranch {
		base, err = p.github.Tip(ctx, p.pull.BaseBranch)
	}
	if err != nil {
		return trees, "", err
	}
	fork, err := p.github.MergeBase(ctx, base, p.pull.Head)
	if err != nil {
		return trees, "", err
	}
	read, err := snapshots(ctx, p.github, tip, fork, p.pull.Head)
	return sweep.Pull{Default: read[0], MergeBase: read[1], Head: read[2]}, base, err
}

// snapshots reads commits side by side, each once.
func snapshots(ctx context.Context, client *github.Repo, commits ...string) ([]*repo.Snapshot, error) {
	trees := make([]*repo.Snapshot, len(commits))
	// Not the group's own context: a snapshot goes on using the one it was made with.
	var group errgroup.Group
	for i, commit := range commits {
		if slices.Index(commits, commit) == i {
			group.Go(func() (err error) {
				trees[i], err = client.Snapshot(ctx, commit)
				return err
			})
		}
	}
	err := group.Wait()
	for i, commit := range commits {
		trees[i] = trees[slices.Index(commits, commit)]
	}
	return trees, err
}

// withMerge is the trees with GitHub's test merge, if that is of the present
// head and base. It may lag behind the base branch, unless a new one is coming.
func (p *pass) withMerge(ctx context.Context) (sweep.Pull, error) {
	trees, base, err := p.trees(ctx)
	if err != nil || p.pull.MergeCommit == "" {
		return trees, err
	}
	parents, err := p.github.Parents(ctx, p.pull.MergeCommit)
	switch {
	case err != nil && !github.NotFound(err):
		return trees, err
	case len(parents) != 2 || parents[1] != p.pull.Head || parents[0] != base && p.pull.MergePending:
		return trees, nil
	case parents[0] != base:
		if common, err := p.github.MergeBase(ctx, base, parents[0]); common != parents[0] {
			return trees, err
		}
	}
	merged, err := snapshots(ctx, p.github, parents[0], p.pull.MergeCommit)
	trees.MergeParent, trees.Merge = merged[0], merged[1]
	return trees, err
}

// settings reads the default branch's.
func (p *pass) settings(ctx context.Context) (settings repo.Settings, err error) {
	if err := p.readPull(ctx); err != nil {
		return settings, err
	}
	tip, err := p.github.Tip(ctx, p.pull.DefaultBranch)
	if err != nil {
		return settings, err
	}
	tree, err := p.github.Snapshot(ctx, tip)
	if err != nil {
		return settings, err
	}
	return repo.LoadSettings(tree)
}
