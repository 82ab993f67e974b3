package fake

import (
	"errors"
	"fmt"
	"strings"

	"github.com/google/go-github/v60/github"
)

// Merge merges a pull request with a merge commit, as Maintainer, and returns that commit.
func (g *GitHub) Merge(number int) (string, error) {
	return g.land(number, func(p *PullRequest, base string) (string, error) {
		message := fmt.Sprintf("Merge pull request #%d from %s/%s\n\n%s", number, g.headOwner(p), p.Branch, p.Title)
		return g.combine(p, message, "GitHub", base, p.HeadSHA)
	})
}

// Squash merges a pull request as one new commit, which does not descend from its head.
func (g *GitHub) Squash(number int) (string, error) {
	return g.land(number, func(p *PullRequest, base string) (string, error) {
		return g.combine(p, fmt.Sprintf("%s (#%d)", p.Title, number), "GitHub", base)
	})
}

// MergeRebased merges a pull request as new copies of its commits. Its branch must be up to date.
func (g *GitHub) MergeRebased(number int) (string, error) {
	return g.land(number, func(p *PullRequest, tip string) (string, error) {
		list, err := g.git.ask("rev-list", "--reverse", "--no-merges", tip+".."+p.HeadSHA)
		for sha := range strings.FieldsSeq(list) {
			own, err := g.git.commit(sha)
			if err == nil {
				tip, err = g.git.commitTree(own.tree, own.message, own.author, g.signature("GitHub"), []string{tip})
			}
			if err != nil {
				return "", err
			}
		}
		return tip, err
	})
}

// UpdateBranch merges the base into a pull request's branch, and returns the new head.
func (g *GitHub) UpdateBranch(number int) (string, error) {
	return g.pushPull(number, func(p *PullRequest) (Change, error) {
		sha, err := g.combine(p, fmt.Sprintf("Merge branch '%s' into %s", p.Base, p.Branch), p.Author, p.HeadSHA, g.branches[p.Base])
		return Change{Commit: sha}, err
	})
}

// Rebase force-pushes a pull request's changes as one commit on top of its base, and returns the new head.
func (g *GitHub) Rebase(number int) (string, error) {
	return g.pushPull(number, func(p *PullRequest) (Change, error) {
		sha, err := g.combine(p, p.Title, p.Author, g.branches[p.Base])
		return Change{Commit: sha}, err
	})
}

func (g *GitHub) land(number int, commit func(p *PullRequest, base string) (string, error)) (sha string, err error) {
	err = g.editPull(number, func(p *PullRequest) (err error) {
		if !p.isOpen() {
			return fmt.Errorf("pull request %d is closed", number)
		}
		if p.Draft {
			return fmt.Errorf("pull request %d is still a draft", number)
		}
		base := g.branches[p.Base]
		sha, err = commit(p, base)
		if err != nil {
			return err
		}
		landed, err := g.git.ask("rev-list", base+".."+sha)
		if err != nil {
			return err
		}
		p.landed = strings.Fields(landed)
		p.published = g.publication(p)
		p.BaseSHA = base
		p.MergeSHA = sha
		p.MergePending = false
		p.Closed = g.now()
		p.Merged = g.now()
		_, err = g.moveBranch(p.Base, Change{Commit: sha}, Maintainer)
		g.emitPull(p, Maintainer, payload{Action: "closed"})
		return err
	})
	return sha, err
}

// combine commits the files of a pull request's merge, with the given parents.
func (g *GitHub) combine(p *PullRequest, message, committer string, parents ...string) (string, error) {
	tree, err := g.git.mergeTree(g.branches[p.Base], p.HeadSHA)
	if err != nil {
		return "", fmt.Errorf("merge pull request %d with %s: %w", p.Number, p.Base, err)
	}
	return g.git.commitTree(tree, message, g.signature(committer), g.signature(committer), parents)
}

func (g *GitHub) testMerge(p *PullRequest, committer string) (string, error) {
	base := g.branches[p.Base]
	return g.combine(p, "Merge "+p.HeadSHA+" into "+base, committer, base, p.HeadSHA)
}

// HoldMerges keeps GitHub from computing test merges: a pull request that needs
// a new one has a null mergeable and its old merge commit. Releasing computes
// them, with no event.
func (g *GitHub) HoldMerges(hold bool) error {
	defer g.edit()()
	g.holdMerges = hold
	for _, p := range where(g.pulls, func(p *PullRequest) bool { return p.MergePending }) {
		if err := g.remerge(p); err != nil {
			return err
		}
	}
	return nil
}

// EnqueueMerge puts a pull request in the merge queue, and returns the commit
// that the queue asks checks for.
func (g *GitHub) EnqueueMerge(number int) (sha string, err error) {
	err = g.editPull(number, func(p *PullRequest) (err error) {
		base := g.branches[p.Base]
		sha, err = g.testMerge(p, "github-merge-queue[bot]")
		if err != nil {
			return err
		}
		branch := fmt.Sprintf("gh-readonly-queue/%s/pr-%d-%s", p.Base, number, base)
		g.branches[branch] = sha
		g.emit("merge_group", Maintainer, payload{Action: "checks_requested", MergeGroup: &github.MergeGroup{
			HeadSHA: &sha, HeadRef: new("refs/heads/" + branch), BaseSHA: &base, BaseRef: new("refs/heads/" + p.Base),
		}})
		return nil
	})
	return sha, err
}

func (g *GitHub) remerge(p *PullRequest) (err error) {
	p.MergePending = g.holdMerges
	if !p.MergePending {
		p.MergeSHA, err = g.testMerge(p, "GitHub")
	}
	if errors.Is(err, errConflict) {
		return nil // An empty MergeSHA says so.
	}
	return err
}
