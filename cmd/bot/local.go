package main

import (
	"context"

	"sweepbot/internal/repo"
	"sweepbot/internal/sweep"
)

// cloneFlags name a pull request that exists only in a local clone.
type cloneFlags struct {
	Repo   string `default:"." placeholder:"DIR" help:"The git repository, which may be bare (default: this folder)."`
	Base   string `placeholder:"REF" help:"The branch to merge into, which also has the settings (default: the default branch)."`
	Head   string `placeholder:"REF" help:"The commit to judge (default: the working tree)."`
	Format string `default:"text" enum:"text,json" help:"text or json."`
}

func (f cloneFlags) wantsJSON() bool { return f.Format == "json" }

// trees reads the pull request. Its base stands in for the default branch.
func (f cloneFlags) trees(ctx context.Context, clone *repo.Clone) (sweep.Pull, error) {
	trees, err := clone.Compare(ctx, f.Base, f.Head)
	return sweep.Pull{Default: trees.Base, MergeBase: trees.MergeBase, Head: trees.Head}, err
}
