package github

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"

	"sweepbot/internal/store"
)

// Pull is a pull request as it is now.
type Pull struct {
	Number int
	Title  string
	Open   bool
	// Fork means that the head is in another repository, or in a deleted one.
	Fork                      bool
	Head, HeadBranch          string
	BaseBranch, DefaultBranch string
	// MergeCommit is GitHub's latest test merge, which may be of an older head.
	MergeCommit string
	// MergePending means that GitHub is still working the test merge out.
	MergePending bool
	Labels       []string
	RepoURL      string
	// HeadRepository is the OWNER/NAME, and HeadRepositoryID the id, of the one that has the head.
	HeadRepository   string
	HeadRepositoryID int64
	// UpdatedAt is no earlier than the last push. MergedAt is zero unless it has
	// been merged, and MergeCommit is then the commit that this made.
	CreatedAt, UpdatedAt, MergedAt time.Time
}

// Merged reports whether its changes are on its base branch.
func (p Pull) Merged() bool { return !p.MergedAt.IsZero() }

// State is a digest of all that the checks depend on.
func (p Pull) State() string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, p.Open, p.Merged(), p.Head, p.BaseBranch, slices.Sorted(slices.Values(p.Labels)))))
}

// Event is what would have told of the pull request's present state.
func (p Pull) Event() store.Event {
	head := store.Head{SHA: p.Head, PushedAt: p.UpdatedAt}
	if p.UpdatedAt.Equal(p.CreatedAt) {
		head.PushedAt = time.Time{}
	}
	return store.Event{Pull: p.Number, Check: true, State: p.State(), Head: head}
}

// Pull reads a pull request.
func (r *Repo) Pull(ctx context.Context, number int) (Pull, error) {
	pr, _, err := r.api.PullRequests.Get(ctx, r.owner, r.name, number)
	if err != nil {
		return Pull{}, fmt.Errorf("read the pull request: %w", err)
	}
	return pullOf(pr), nil
}

func pullOf(pr *gh.PullRequest) Pull {
	head, base := pr.GetHead(), pr.GetBase()
	pull := Pull{
		Number: pr.GetNumber(), Title: pr.GetTitle(), Open: pr.GetState() == "open", Fork: head.GetRepo().GetID() != base.GetRepo().GetID(),
		Head: head.GetSHA(), HeadBranch: head.GetRef(), HeadRepository: head.GetRepo().GetFullName(), HeadRepositoryID: head.GetRepo().GetID(),
		BaseBranch: base.GetRef(), DefaultBranch: base.GetRepo().GetDefaultBranch(), RepoURL: base.GetRepo().GetHTMLURL(),
		CreatedAt: pr.GetCreatedAt().Time, UpdatedAt: pr.GetUpdatedAt().Time, MergedAt: pr.GetMergedAt().Time,
	}
	if pull.MergePending = pull.Open && pr.Mergeable == nil; pull.MergePending || pr.GetMergeable() || pull.Merged() {
		pull.MergeCommit = pr.GetMergeCommitSHA()
	}
	for _, label := range pr.Labels {
		pull.Labels = append(pull.Labels, label.GetName())
	}
	return pull
}

// CanWrite asks whether a user may push to the repository now.
func (r *Repo) CanWrite(ctx context.Context, user string) (bool, error) {
	level, _, err := r.api.Repositories.GetPermissionLevel(ctx, r.owner, r.name, user)
	if err != nil && !NotFound(err) {
		return false, fmt.Errorf("read the permission of %s: %w", user, err)
	}
	return slices.Contains([]string{"admin", "write"}, level.GetPermission()), nil
}

// React marks a comment as seen. Doing it twice is harmless.
func (r *Repo) React(ctx context.Context, comment int64) error {
	_, _, err := r.api.Reactions.CreateIssueCommentReaction(ctx, r.owner, r.name, comment, "eyes")
	return err
}

// Comment posts a comment and returns its id.
func (r *Repo) Comment(ctx context.Context, pull int, body string) (int64, error) {
	comment, _, err := r.api.Issues.CreateComment(ctx, r.owner, r.name, pull, &gh.IssueComment{Body: &body})
	return comment.GetID(), err
}

// EditComment replaces the text of a comment.
func (r *Repo) EditComment(ctx context.Context, id int64, body string) error {
	_, _, err := r.api.Issues.EditComment(ctx, r.owner, r.name, id, &gh.IssueComment{Body: &body})
	return err
}

// Marker is the hidden first line by which the reply to a request is found again.
func Marker(source string) string { return fmt.Sprintf("<!-- sweepbot:%s -->\n", source) }

// FindComment returns the id of the App's own comment that starts with a marker, or 0.
func (r *Repo) FindComment(ctx context.Context, pull int, marker string) (int64, error) {
	self, err := r.app.self(ctx)
	if err != nil {
		return 0, err
	}
	comments, err := pages(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		return r.api.Issues.ListComments(ctx, r.owner, r.name, pull, &gh.IssueListCommentsOptions{ListOptions: page})
	})
	for _, comment := range comments {
		if comment.GetUser().GetLogin() == self && strings.HasPrefix(comment.GetBody(), marker) {
			return comment.GetID(), nil
		}
	}
	return 0, err
}

// Edit is a change to one file on a branch.
type Edit struct {
	Branch, Path, Message string
	// Replaces is the blob that the file must still be, or "" if it must not exist.
	Replaces string
	Content  []byte
}

// Commit adds a commit with the edit on top of the branch, and returns its SHA.
// It cannot overwrite a push: GitHub refuses it if the file has changed.
func (r *Repo) Commit(ctx context.Context, edit Edit) (string, error) {
	options := &gh.RepositoryContentFileOptions{Message: &edit.Message, Content: edit.Content, Branch: &edit.Branch}
	if edit.Replaces != "" {
		options.SHA = &edit.Replaces
	}
	written, _, err := r.api.Repositories.UpdateFile(ctx, r.owner, r.name, edit.Path, options)
	if err != nil {
		return "", err
	}
	return written.GetSHA(), nil
}
