package github

import (
	"context"
	"net/http"
	"slices"

	gh "github.com/google/go-github/v60/github"

	"sweepbot/internal/apierror"
)

// Identity is a repository as one installation of the App reaches it. Only ID never changes.
type Identity struct {
	ID, Installation int64
	Owner, Name      string
}

// Repository is a repository as it is now.
type Repository struct {
	Identity
	DefaultBranch, URL string
	// Archived repositories can only be read.
	Private, Archived bool
}

// FullName is OWNER/NAME.
func (r Identity) FullName() string { return r.Owner + "/" + r.Name }

// repositoryJSON stands in for go-github's type wherever a repository can appear.
// That one fails to decode a custom property that holds a list.
type repositoryJSON struct {
	ID            int64    `json:"id"`
	Name          string   `json:"name"`
	FullName      string   `json:"full_name"`
	Owner         userJSON `json:"owner"`
	DefaultBranch string   `json:"default_branch"`
	URL           string   `json:"html_url"`
	Private       bool     `json:"private"`
	Archived      bool     `json:"archived"`
}

func (r repositoryJSON) repository(installation int64) Repository {
	return Repository{
		Identity:      Identity{ID: r.ID, Installation: installation, Owner: r.Owner.Login, Name: r.Name},
		DefaultBranch: r.DefaultBranch, URL: r.URL, Private: r.Private, Archived: r.Archived,
	}
}

// User is a person or an App.
type User struct {
	Login string
	Bot   bool
}

type userJSON struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

func (u userJSON) user() User { return User{Login: u.Login, Bot: u.Type == "Bot"} }

// Repository reads the repository. It leaves Installation 0.
func (r *Repo) Repository(ctx context.Context) (Repository, error) {
	var reply repositoryJSON
	_, err := r.call(ctx, http.MethodGet, "", nil, &reply)
	// Another repository may have taken the name over.
	if err == nil && reply.ID != 0 && reply.ID != r.id {
		err = hiddenError()
	}
	return reply.repository(0), checked("read the repository", err, reply.DefaultBranch != "")
}

// CanWrite asks whether a user may push to the repository now.
func (r *Repo) CanWrite(ctx context.Context, user string) (bool, error) {
	level, _, err := r.api.Repositories.GetPermissionLevel(ctx, r.owner, r.name, user)
	err = checked("read the permission of "+user, err, level.GetPermission() != "")
	if apierror.Is(err, apierror.NotFound) {
		return false, nil
	}
	return slices.Contains([]string{"admin", "write"}, level.GetPermission()), err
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
	if err := checked("commit "+edit.Path, err, written != nil && written.GetSHA() != ""); err != nil {
		return "", err
	}
	return written.GetSHA(), nil
}
