package fake

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"sweepbot/internal/lists"

	"github.com/google/go-github/v60/github"
)

func (g *GitHub) getPull(c *call) (reply, error) {
	p, err := g.pull(int(c.id("number")))
	if err != nil {
		return reply{}, err
	}
	return ok(g.pullJSON(p)), nil
}

func (g *GitHub) listPulls(c *call) (reply, error) {
	state := cmp.Or(c.query.Get("state"), "open")
	pulls := where(g.pulls, func(p *PullRequest) bool {
		return (state == "all" || state == p.state()) && c.passes("base", p.Base) && c.passes("head", g.headOwner(p)+":"+p.Branch)
	})
	// Only the default order is newest first by default.
	when, direction := func(p *PullRequest) time.Time { return p.Created }, "desc"
	if c.query.Get("sort") == "updated" {
		when, direction = func(p *PullRequest) time.Time { return p.Updated }, "asc"
	}
	sortByTime(pulls, when, cmp.Or(c.query.Get("direction"), direction))
	return ok(lists.Map(page(c, pulls), g.listedPullJSON)), nil
}

// listedPullJSON leaves out what a list never says. There, only merged_at shows a merge.
func (g *GitHub) listedPullJSON(p *PullRequest) pullJSON {
	body := g.pullJSON(p)
	body.Mergeable = nil
	body.MergeableState = nil
	body.Merged = nil
	body.MergedBy = nil
	return body
}

func (g *GitHub) pullID(p *PullRequest) *int64 { return idOf(fmt.Sprint(g.id, p.Number)) }

func (g *GitHub) headOwner(p *PullRequest) string {
	if p.Fork {
		return p.Author
	}
	return g.owner
}

type pullJSON struct {
	github.PullRequest
	Head           branchJSON        `json:"head"`
	Base           branchJSON        `json:"base"`
	Labels         []labelJSON       `json:"labels"`
	Mergeable      *bool             `json:"mergeable"`
	MergeCommitSHA *string           `json:"merge_commit_sha"`
	ClosedAt       *github.Timestamp `json:"closed_at"`
	Body           null              `json:"body"`
	Assignee       null              `json:"assignee"`
	Milestone      null              `json:"milestone"`
	AutoMerge      null              `json:"auto_merge"`
	MergedAt       *github.Timestamp `json:"merged_at"`
	MergedBy       *github.User      `json:"merged_by"`
}

func (g *GitHub) pullJSON(p *PullRequest) pullJSON {
	self, page := g.apiLink("/pulls/%d", p.Number), g.webLink("/pull/%d", p.Number)
	issue, statuses := g.apiLink("/issues/%d", p.Number), g.apiLink("/statuses/%s", p.HeadSHA)
	comments := new(*issue + "/comments")
	commits := new(*self + "/commits")
	reviews := new(*self + "/comments")
	link := func(href *string) *github.PRLink { return &github.PRLink{HRef: href} }
	no, zero := new(false), new(0)
	body := pullJSON{
		Head: g.branchJSON(g.headOwner(p), p.Branch, p.HeadSHA), Base: g.branchJSON(g.owner, p.Base, p.BaseSHA),
		Labels: lists.Map(p.Labels, g.labelJSON), MergeCommitSHA: orNull(p.MergeSHA), ClosedAt: stamp(p.Closed), MergedAt: stamp(p.Merged),
		PullRequest: github.PullRequest{
			ID: g.pullID(p), NodeID: nodeID(*g.pullID(p)), Number: &p.Number, State: new(p.state()), Title: &p.Title,
			User: g.userJSON(p.Author), AuthorAssociation: g.association(p.Author),
			CreatedAt: stamp(p.Created), UpdatedAt: stamp(p.Updated),
			Locked: no, Draft: new(p.Draft), Merged: new(p.isMerged()), MaintainerCanModify: no, MergeableState: new("unknown"),
			Additions: zero, Deletions: zero, ChangedFiles: zero, Commits: zero, Comments: zero, ReviewComments: zero,
			URL: self, HTMLURL: page, DiffURL: new(*page + ".diff"), PatchURL: new(*page + ".patch"),
			IssueURL: issue, StatusesURL: statuses, CommentsURL: comments, CommitsURL: commits,
			ReviewCommentsURL: reviews, ReviewCommentURL: reviews,
			Links: &github.PRLinks{
				Self: link(self), HTML: link(page), Issue: link(issue), Statuses: link(statuses),
				Comments: link(comments), Commits: link(commits), ReviewComments: link(reviews), ReviewComment: link(reviews),
			},
		},
	}
	switch {
	case p.isMerged():
		body.MergedBy = g.userJSON(Maintainer)
	case p.MergePending:
	case p.MergeSHA == "":
		body.Mergeable = no
		body.MergeableState = new("dirty")
	default:
		body.Mergeable = new(true)
		body.MergeableState = new("clean")
	}
	return body
}

type branchJSON struct {
	github.PullRequestBranch
	Repo repositoryJSON `json:"repo"`
}

func (g *GitHub) branchJSON(owner, branch, sha string) branchJSON {
	return branchJSON{
		github.PullRequestBranch{Label: new(owner + ":" + branch), Ref: &branch, SHA: &sha, User: g.userJSON(owner)},
		g.repositoryJSON(owner),
	}
}

type labelJSON struct {
	github.Label
	ArchivedAt null `json:"archived_at"`
	ArchivedBy null `json:"archived_by"`
}

func (g *GitHub) labelJSON(name string) labelJSON {
	return labelJSON{Label: github.Label{
		ID: idOf(name), NodeID: nodeID(name), Name: &name, URL: g.apiLink("/labels/%s", url.PathEscape(name)),
		Description: new(""), Color: new("ededed"), Default: new(false),
	}}
}

// pullLinks lists the open pull requests that match. GitHub leaves out forks.
func (g *GitHub) pullLinks(match func(*PullRequest) bool) []github.PullRequest {
	home := &github.Repository{ID: &g.id, Name: &g.name, URL: g.apiLink("")}
	pulls := where(g.pulls, func(p *PullRequest) bool { return p.isOpen() && !p.Fork && match(p) })
	return lists.Map(pulls, func(p *PullRequest) github.PullRequest {
		return github.PullRequest{
			ID: g.pullID(p), Number: &p.Number, URL: g.apiLink("/pulls/%d", p.Number),
			Head: &github.PullRequestBranch{Ref: &p.Branch, SHA: &p.HeadSHA, Repo: home},
			Base: &github.PullRequestBranch{Ref: &p.Base, SHA: &p.BaseSHA, Repo: home},
		}
	})
}
