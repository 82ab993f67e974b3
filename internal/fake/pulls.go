package fake

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/google/go-github/v60/github"
)

// NewPullRequest describes a pull request to open. Every field is optional.
type NewPullRequest struct {
	// Head is applied to the base branch's commit.
	Head Change
	// Number is by default the next one.
	Number int
	Title  string
	// Author is by default Maintainer.
	Author string
	// Base is the branch to merge into, and Branch the one to merge. A branch that
	// exists is taken as it stands, so two pull requests can share a head.
	Base, Branch string
	// Fork puts Branch in the author's fork.
	Fork bool
	// Draft keeps it from being merged until MarkReady.
	Draft bool
}

// PullRequest is the state of one pull request.
type PullRequest struct {
	Number        int
	Title, Author string
	Base, Branch  string
	Fork, Draft   bool
	HeadSHA       string
	// BaseSHA is where Base stood at the last push, so it can lag, as on GitHub.
	BaseSHA string
	// MergeSHA is the test merge commit, or "" where there is a conflict. Once
	// the pull request is merged, it is the commit that Base got.
	MergeSHA string
	// MergePending means that mergeable is null and MergeSHA is out of date.
	MergePending                     bool
	Labels                           []string
	Created, Updated, Closed, Merged time.Time

	// tip is where a fork's branch stands. It can move on while the pull request is closed.
	tip            string
	reviews        []review
	reviewComments []reviewComment
	// landed are the commits that its merge added to Base.
	landed []string
	// published is what its merge did.
	published Publication
}

func (p *PullRequest) isOpen() bool { return p.Closed.IsZero() }

func (p *PullRequest) isMerged() bool { return !p.Merged.IsZero() }

func (p *PullRequest) state() string {
	if p.isOpen() {
		return "open"
	}
	return "closed"
}

func (p *PullRequest) clone() PullRequest {
	c := *p
	c.Labels = slices.Clone(p.Labels)
	return c
}

func (g *GitHub) pull(number int) (*PullRequest, error) {
	if p := last(g.pulls, func(p *PullRequest) bool { return p.Number == number }); p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("pull request %d: %w", number, errNotFound)
}

// OpenPullRequest pushes a new branch and opens a pull request for it.
func (g *GitHub) OpenPullRequest(spec NewPullRequest) (_ PullRequest, err error) {
	defer g.edit()()
	number := cmp.Or(spec.Number, g.lastNumber+1)
	p := &PullRequest{
		Number: number, Title: cmp.Or(spec.Title, "Change the benchmarks"), Author: cmp.Or(spec.Author, Maintainer),
		Base: cmp.Or(spec.Base, g.defaultBranch), Branch: cmp.Or(spec.Branch, fmt.Sprint("change/", number)),
		Fork: spec.Fork, Draft: spec.Draft, Created: g.now(),
	}
	p.BaseSHA = g.branches[p.Base]
	existing := !p.Fork && g.branches[p.Branch] != ""
	switch {
	case g.issues[number] != "":
		return PullRequest{}, fmt.Errorf("number %d is taken", number)
	case p.BaseSHA == "":
		return PullRequest{}, fmt.Errorf("there is no branch %s; make it with MoveBranch", p.Base)
	case existing && (spec.Head.Commit != "" || spec.Head.editsFiles()):
		return PullRequest{}, fmt.Errorf("branch %s exists; choose another name, or leave Head out", p.Branch)
	case existing:
		spec.Head.Commit = g.branches[p.Branch]
	}
	p.HeadSHA, err = g.apply(p.BaseSHA, spec.Head, p.Author)
	if err != nil {
		return PullRequest{}, err
	}
	p.tip = p.HeadSHA
	if err := g.remerge(p); err != nil {
		return PullRequest{}, err
	}
	g.pulls = append(g.pulls, p)
	g.issues[number] = p.Author
	g.lastNumber = max(g.lastNumber, number)
	if !p.Fork && !existing {
		g.branches[p.Branch] = p.HeadSHA
		g.emitSuite("requested", p.Author, p.HeadSHA)
	}
	g.emitPull(p, p.Author, payload{Action: "opened"})
	return p.clone(), nil
}

// Push changes a pull request's branch as its author, and returns the new head.
func (g *GitHub) Push(number int, change Change) (sha string, err error) {
	return g.pushPull(number, func(*PullRequest) (Change, error) { return change, nil })
}

func (g *GitHub) pushPull(number int, prepare func(*PullRequest) (Change, error)) (sha string, err error) {
	err = g.editPull(number, func(p *PullRequest) error {
		change, err := prepare(p)
		if err != nil {
			return err
		}
		if !p.Fork {
			sha, err = g.moveBranch(p.Branch, change, p.Author)
			return err
		}
		sha, err = g.apply(p.tip, change, p.Author)
		if err != nil {
			return err
		}
		p.tip = sha
		return g.synchronize(p, sha, p.Author)
	})
	return sha, err
}

// ChangeBase points a pull request at another branch.
func (g *GitHub) ChangeBase(number int, branch string) error {
	return g.editPull(number, func(p *PullRequest) error {
		if g.branches[branch] == "" {
			return fmt.Errorf("there is no branch %s; make it with MoveBranch", branch)
		}
		from := &github.EditBase{Ref: &github.EditRef{From: new(p.Base)}, SHA: &github.EditSHA{From: new(p.BaseSHA)}}
		p.Base, p.BaseSHA = branch, g.branches[branch]
		err := g.remerge(p)
		g.emitPull(p, p.Author, payload{Action: "edited", Changes: &github.EditChange{Base: from}})
		return err
	})
}

// ClosePullRequest closes a pull request without merging it.
func (g *GitHub) ClosePullRequest(number int) error {
	return g.editPull(number, func(p *PullRequest) error {
		if p.isOpen() {
			p.Closed = g.now()
			g.emitPull(p, p.Author, payload{Action: "closed"})
		}
		return nil
	})
}

// Reopen opens a closed pull request again, with what was pushed meanwhile.
func (g *GitHub) Reopen(number int) error {
	return g.editPull(number, func(p *PullRequest) error {
		if p.isOpen() || p.isMerged() {
			return fmt.Errorf("pull request %d is open or merged", number)
		}
		p.Closed = time.Time{}
		p.HeadSHA = g.branches[p.Branch]
		p.BaseSHA = g.branches[p.Base]
		if p.Fork {
			p.HeadSHA = p.tip
		}
		err := g.remerge(p)
		g.emitPull(p, p.Author, payload{Action: "reopened"})
		return err
	})
}

// MarkReady takes a draft out of that state, as its author.
func (g *GitHub) MarkReady(number int) error {
	return g.editPull(number, func(p *PullRequest) error {
		if !p.Draft {
			return nil
		}
		p.Draft = false
		g.emitPull(p, p.Author, payload{Action: "ready_for_review"})
		return g.sweepOnReady(p)
	})
}

func (g *GitHub) editPull(number int, edit func(*PullRequest) error) error {
	defer g.edit()()
	p, err := g.pull(number)
	if err != nil {
		return err
	}
	return edit(p)
}

func (g *GitHub) synchronize(p *PullRequest, head, pusher string) error {
	before := p.HeadSHA
	if head == before || !p.isOpen() {
		return nil
	}
	p.HeadSHA, p.BaseSHA = head, g.branches[p.Base]
	err := g.remerge(p)
	g.emitPull(p, pusher, payload{Action: "synchronize", Before: before, After: head})
	if err != nil {
		return err
	}
	return g.sweepOnPush(p, pusher)
}

func (g *GitHub) emitPull(p *PullRequest, sender string, event payload) {
	p.Updated = g.now()
	event.Number = p.Number
	event.PullRequest = new(g.pullJSON(p))
	g.emit("pull_request", sender, event)
}
