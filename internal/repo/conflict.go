package repo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Conflict is the three versions of a file that git could not merge.
type Conflict struct {
	// Ancestor is nil where both sides added the file.
	Ancestor, Base, Branch []byte
}

// Conflict returns the versions of a file that a merge, rebase or cherry-pick
// has left unmerged, or nil. base is a commit of the base branch, and identifies that side.
func (c *Clone) Conflict(ctx context.Context, path, base string) (*Conflict, error) {
	listing, err := c.git(ctx, "ls-files", "--unmerged", "-z", "--", ":(literal)"+path)
	if err != nil || listing == "" {
		return nil, err
	}
	stages := map[string][]byte{}
	for line := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		meta, _, _ := strings.Cut(line, "\t")
		fields := strings.Fields(meta) // Mode, blob and stage.
		// The filters give the file the line ends that it has in the working tree.
		content, err := c.command(ctx, "cat-file", "--filters", "--path="+path, fields[1]).Output()
		if err != nil {
			return nil, err
		}
		stages[fields[2]] = content
	}
	conflict := &Conflict{Ancestor: stages["1"], Base: stages["2"], Branch: stages["3"]}
	// "Ours" is the base's side, except when the base is being merged into a branch.
	if _, err := c.git(ctx, "merge-base", "--is-ancestor", "HEAD", base); err != nil && c.mergeHead(ctx) != "" {
		conflict.Base, conflict.Branch = conflict.Branch, conflict.Base
	}
	return conflict, nil
}

// mergeHead returns the commit that is being merged into HEAD, or "".
func (c *Clone) mergeHead(ctx context.Context) string {
	sha, _ := c.Resolve(ctx, "MERGE_HEAD")
	return sha
}

// Rebasing reports whether a rebase is under way, in which "ours" is the base's side.
func (c *Clone) Rebasing(ctx context.Context) bool {
	return slices.ContainsFunc([]string{"rebase-merge", "rebase-apply"}, func(state string) bool {
		folder, _ := c.git(ctx, "rev-parse", "--path-format=absolute", "--git-path", state)
		_, err := os.Stat(folder)
		return err == nil
	})
}

// maxConflicts is the highest exit status by which git merge-file counts conflicts.
const maxConflicts = 127

// MergeLines merges three files as git does by default, with markers around
// conflicts, and reports whether there were none. It changes no file.
func MergeLines(ctx context.Context, ours, ancestor, theirs string) (merged []byte, clean bool, err error) {
	merged, err = exec.CommandContext(ctx, "git", "merge-file", "--stdout", "-L", "ours", "-L", "ancestor", "-L", "theirs", "--", ours, ancestor, theirs).Output()
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case !failed:
		return merged, err == nil, err
	case exit.ExitCode() > 0 && exit.ExitCode() <= maxConflicts:
		return merged, false, nil
	}
	return nil, false, fmt.Errorf("git merge-file: %s", bytes.TrimSpace(exit.Stderr))
}
