package github

import (
	"context"
	"net/http"
	"time"

	gh "github.com/google/go-github/v60/github"
)

// Grant is what an App asks for, or what the owner of an installation has accepted.
type Grant struct {
	// Permissions maps a name, such as checks, to read, write or admin.
	Permissions map[string]string `json:"permissions"`
	Events      []string          `json:"events"`
}

// Installation is the App on one user's or organisation's account.
type Installation struct {
	Grant
	ID    int64
	Owner string
	// URL is the page on which its owner configures it.
	URL       string
	Created   time.Time
	Suspended bool
}

// Installations lists all of the App's, whether it serves them or not.
func (a *App) Installations(ctx context.Context) ([]Installation, error) {
	// go-github's own type drops the permissions that it does not know.
	type listed struct {
		Grant
		ID        int64      `json:"id"`
		Account   *gh.User   `json:"account"`
		URL       string     `json:"html_url"`
		Created   time.Time  `json:"created_at"`
		Suspended *time.Time `json:"suspended_at"`
	}
	list, err := pages("list the App's installations", func(page gh.ListOptions) ([]listed, *gh.Response, error) {
		var list []listed
		response, err := call(ctx, a.api, http.MethodGet, "app/installations"+pageQuery(nil, page), nil, &list)
		return list, response, err
	})
	if err != nil {
		return nil, err
	}
	installations := make([]Installation, len(list))
	for i, item := range list {
		installations[i] = Installation{item.Grant, item.ID, item.Account.GetLogin(), item.URL, item.Created, item.Suspended != nil}
	}
	return installations, nil
}

// Serves reports whether an installation is allowed and not suspended.
func (a *App) Serves(i Installation) bool { return !i.Suspended && a.Allows(i.Owner) }

// Repositories lists those of one installation.
func (a *App) Repositories(ctx context.Context, installation Installation) ([]Repository, error) {
	return pages("list the repositories of "+installation.Owner, func(page gh.ListOptions) ([]Repository, *gh.Response, error) {
		var list struct {
			Repositories []repositoryJSON `json:"repositories"`
		}
		response, err := call(ctx, a.installation(installation.ID), http.MethodGet, "installation/repositories"+pageQuery(nil, page), nil, &list)
		var repositories []Repository
		for _, listed := range list.Repositories {
			repositories = append(repositories, listed.repository(installation.ID))
		}
		return repositories, response, err
	})
}
