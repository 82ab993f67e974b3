package reconcile

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"sweepbot/internal/github"
	"sweepbot/internal/repo"
	"sweepbot/internal/sweep"
)

// view is a pull request at one moment. All of a pass sees the same head.
type view struct {
	github.Pull
	// trees lacks the test merge, which only a sweep needs.
	trees *sweep.Pull
}

func (p *pass) pull(ctx context.Context) (github.Pull, error) {
	if p.view == nil {
		pull, err := p.github.Pull(ctx, p.lease.Number)
		if err != nil {
			return pull, err
		}
		p.view = &view{Pull: pull}
	}
	return p.view.Pull, nil
}

// trees reads the default branch, the merge base and the head.
func (p *pass) trees(ctx context.Context) (sweep.Pull, error) {
	pull, err := p.pull(ctx)
	if err != nil {
		return sweep.Pull{}, err
	}
	if p.view.trees != nil {
		return *p.view.trees, nil
	}
	tip, err := p.github.Tip(ctx, pull.DefaultBranch)
	base := tip
	if err == nil && pull.BaseBranch != pull.DefaultBranch {
		base, err = p.github.Tip(ctx, pull.BaseBranch)
	}
	if err == nil {
		base, err = p.github.MergeBase(ctx, base, pull.Head)
	}
	if err != nil {
		return sweep.Pull{}, err
	}
	trees, err := snapshots(ctx, p.github, tip, base, pull.Head)
	if err != nil {
		return sweep.Pull{}, err
	}
	p.view.trees = &sweep.Pull{Default: trees[0], MergeBase: trees[1], Head: trees[2]}
	return *p.view.trees, nil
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

// withMerge adds GitHub's test merge to the trees, if it is of the present head.
func (p *pass) withMerge(ctx context.Context) (sweep.Pull, error) {
	trees, err := p.trees(ctx)
	if err != nil || p.view.MergeCommit == "" {
		return trees, err
	}
	parents, err := p.github.Parents(ctx, p.view.MergeCommit)
	if github.NotFound(err) || err == nil && (len(parents) != 2 || parents[1] != p.view.Head) {
		return trees, nil
	} else if err != nil {
		return trees, err
	}
	merged, err := snapshots(ctx, p.github, parents[0], p.view.MergeCommit)
	trees.MergeParent, trees.Merge = merged[0], merged[1]
	return trees, err
}
