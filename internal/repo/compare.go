package repo

import (
	"context"
	"errors"
	"fmt"
)

// Comparison is a branch of a clone, seen as a pull request.
type Comparison struct {
	// Base is the tip of the branch to merge into. It is the same snapshot as
	// MergeBase unless that branch has moved on.
	Base, MergeBase, Head *Snapshot
}

// Compare reads two refs and their merge base. An empty base is the default
// branch, and an empty head the working tree.
func (c *Clone) Compare(ctx context.Context, base, head string) (trees Comparison, err error) {
	if base == "" {
		base, err = c.defaultBranch(ctx)
		if err != nil {
			return trees, err
		}
	}
	trees.Base, err = c.Snapshot(ctx, base)
	if err != nil {
		return trees, err
	}
	trees.Head, err = c.Head(ctx, head)
	if err != nil {
		return trees, err
	}
	args := []string{"merge-base", trees.Base.commit, trees.Head.commit}
	// During a merge the working tree also has the other commit's changes, which are not the branch's own.
	if other := c.mergeHead(ctx); head == "" && other != "" {
		args = append(args, other)
	}
	mergeBase, err := c.git(ctx, args...)
	if err != nil {
		return trees, fmt.Errorf("%s and %.9s share no history; in a shallow clone, run git fetch --unshallow", base, trees.Head.commit)
	}
	if mergeBase == trees.Base.commit {
		trees.MergeBase = trees.Base
		return trees, nil
	}
	trees.MergeBase, err = c.tree(ctx, mergeBase, mergeBase)
	return trees, err
}

// Head reads a ref or, where that is empty, the working tree.
func (c *Clone) Head(ctx context.Context, ref string) (*Snapshot, error) {
	if ref == "" {
		return c.workingTree(ctx)
	}
	return c.Snapshot(ctx, ref)
}

// defaultBranch names the branch that pull requests would merge into.
func (c *Clone) defaultBranch(ctx context.Context) (string, error) {
	candidates := []string{"upstream/HEAD", "origin/HEAD", "origin/main", "main", "origin/master", "master"}
	if c.bare {
		candidates = []string{"HEAD", "main", "master"}
	}
	for _, ref := range candidates {
		if _, err := c.Resolve(ctx, ref); err == nil {
			return ref, nil
		}
	}
	return "", errors.New("cannot tell the default branch; name it with --base")
}

// TestMerge returns the tree that merging head into base would give, under the
// head's SHA. It returns nil where they conflict, or git is older than 2.38.
func (c *Clone) TestMerge(ctx context.Context, base, head string) (*Snapshot, error) {
	tree, err := c.git(ctx, "merge-tree", "--write-tree", base, head)
	if err != nil {
		return nil, ctx.Err()
	}
	return c.tree(ctx, head, tree)
}

// Subject is the first line of a commit's message, or "".
func (c *Clone) Subject(ctx context.Context, commit string) string {
	subject, _ := c.git(ctx, "log", "-1", "--format=%s", commit, "--")
	return subject
}
