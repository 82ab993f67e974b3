package fake

import (
	"cmp"

	"github.com/google/go-github/v60/github"
)

// Review submits a review of a commit as user, and returns its id. The commit is
// by default the head. Only its webhook tells of it: the API has no route for reviews.
func (g *GitHub) Review(number int, user, commit, body string) (id int64, err error) {
	err = g.editPull(number, func(p *PullRequest) error {
		id = g.newID()
		g.emitReview(p, id, user, cmp.Or(commit, p.HeadSHA), body)
		return nil
	})
	return id, err
}

// ReviewComment is Review for a comment on the first line of a file, and returns
// the comment's id. As on GitHub, it comes in a review with no body.
func (g *GitHub) ReviewComment(number int, user, commit, file, body string) (id int64, err error) {
	err = g.editPull(number, func(p *PullRequest) error {
		commit = cmp.Or(commit, p.HeadSHA)
		review := g.newID()
		id = g.newID()
		g.emitReview(p, review, user, commit, "")
		g.emit("pull_request_review_comment", user, payload{
			Action: "created", PullRequest: new(g.listedPullJSON(p)),
			Comment: &github.PullRequestComment{
				ID: &id, NodeID: nodeID(id), PullRequestReviewID: &review, User: g.userJSON(user), AuthorAssociation: new(association),
				Body: &body, Path: &file, Line: new(1), CommitID: &commit, OriginalCommitID: &commit,
				CreatedAt: stamp(g.now()), UpdatedAt: stamp(g.now()),
				URL: g.apiLink("/pulls/comments/%d", id), PullRequestURL: g.apiLink("/pulls/%d", number),
				HTMLURL: g.webLink("/pull/%d#discussion_r%d", number, id),
			},
		})
		return nil
	})
	return id, err
}

func (g *GitHub) emitReview(p *PullRequest, id int64, user, commit, body string) {
	p.Updated = g.now()
	g.emit("pull_request_review", user, payload{
		Action: "submitted", PullRequest: new(g.listedPullJSON(p)),
		Review: &github.PullRequestReview{
			ID: &id, NodeID: nodeID(id), User: g.userJSON(user), AuthorAssociation: new(association),
			Body: orNull(body), State: new("commented"), CommitID: &commit, SubmittedAt: stamp(g.now()),
			PullRequestURL: g.apiLink("/pulls/%d", p.Number), HTMLURL: g.webLink("/pull/%d#pullrequestreview-%d", p.Number, id),
		},
	})
}
