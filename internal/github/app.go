// Package github is the only part of the bot that knows GitHub's API. It turns
// requests, replies and webhooks into the typed values of the other packages.
package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	gh "github.com/google/go-github/v60/github"
	"github.com/palantir/go-githubapp/githubapp"
	"github.com/rs/zerolog"

	"sweepbot/internal/repo"
	"sweepbot/internal/store"
)

const (
	requestTimeout  = 30 * time.Second
	downloadTimeout = 2 * time.Minute
	// cacheSize bounds the trees, blobs and syntax trees that are kept in memory.
	cacheSize = 96 << 20
	pageSize  = 100
	// maxPages is far above real lists, and stops one that never ends.
	maxPages = 100
)

// Credentials identify the App to GitHub, and GitHub's webhooks to the App.
type Credentials struct {
	AppID         int64
	PrivateKey    string
	WebhookSecret string
	APIURL        string
}

// App is the GitHub App. It is safe for concurrent use.
type App struct {
	id      int64
	secret  string
	clients githubapp.ClientCreator
	// downloads carries no token: artifact links lead to another host.
	downloads *http.Client
	cache     *repo.Cache
	login     atomic.Pointer[string]
}

// NewApp checks the credentials as far as it can without calling GitHub.
func NewApp(c Credentials) (*App, error) {
	var missing []error
	require := func(ok bool, message string) {
		if !ok {
			missing = append(missing, errors.New(message))
		}
	}
	address, err := url.Parse(c.APIURL)
	require(c.AppID > 0, "set GITHUB_APP_INTEGRATION_ID to the App's numeric id")
	require(c.PrivateKey != "", "set GITHUB_APP_PRIVATE_KEY to the text of the App's .pem file")
	require(c.WebhookSecret != "", "set GITHUB_APP_WEBHOOK_SECRET; without a secret anyone could start runs with a forged webhook")
	require(err == nil && address.Host != "", "set GITHUB_V3_API_URL to an address such as https://api.github.com, or leave it unset")
	if missing != nil {
		return nil, errors.Join(missing...)
	}
	config := githubapp.Config{V3APIURL: c.APIURL}
	config.App.IntegrationID, config.App.PrivateKey = c.AppID, c.PrivateKey
	clients, err := githubapp.NewDefaultCachingClientCreator(config,
		githubapp.WithClientUserAgent("sweepbot"), githubapp.WithClientTimeout(requestTimeout),
		githubapp.WithClientMiddleware(githubapp.ClientLogging(zerolog.DebugLevel)))
	if err != nil {
		return nil, err
	}
	if _, err := clients.NewAppClient(); err != nil {
		return nil, fmt.Errorf("GITHUB_APP_PRIVATE_KEY must be the text of the App's .pem file, not its path: %w", err)
	}
	return &App{id: c.AppID, secret: c.WebhookSecret, clients: clients, downloads: &http.Client{Timeout: downloadTimeout}, cache: repo.NewCache(cacheSize)}, nil
}

// self is the login under which the App comments and starts runs.
func (a *App) self(ctx context.Context) (string, error) {
	if login := a.login.Load(); login != nil {
		return *login, nil
	}
	client, err := a.clients.NewAppClient()
	if err != nil {
		return "", err
	}
	app, _, err := client.Apps.Get(ctx, "")
	if err != nil {
		return "", fmt.Errorf("read the App's name: %w", err)
	}
	login := app.GetSlug() + "[bot]"
	a.login.Store(&login)
	return login, nil
}

// Repo calls the API on one repository.
type Repo struct {
	app         *App
	api         *gh.Client
	id          int64
	owner, name string
}

// Repo returns a client that acts as the repository's installation.
func (a *App) Repo(r store.Repo) (*Repo, error) {
	api, err := a.clients.NewInstallationClient(r.Installation)
	return &Repo{app: a, api: api, id: r.ID, owner: r.Owner, name: r.Name}, err
}

// call makes a request that go-github v60 has no method for, below the repository's address.
func (r *Repo) call(ctx context.Context, method, path string, body, reply any) (*gh.Response, error) {
	request, err := r.api.NewRequest(method, fmt.Sprintf("repos/%s/%s/%s", r.owner, r.name, path), body)
	if err != nil {
		return nil, err
	}
	return r.api.Do(ctx, request, reply)
}

// pages reads a list to its end. One that is too long is an error, never a shorter list.
func pages[T any](read func(gh.ListOptions) ([]T, *gh.Response, error)) ([]T, error) {
	var all []T
	options := gh.ListOptions{PerPage: pageSize}
	for range maxPages {
		items, response, err := read(options)
		if err != nil {
			return nil, err
		}
		if all = append(all, items...); response.NextPage == 0 {
			return all, nil
		}
		options.Page = response.NextPage
	}
	return nil, limitError(fmt.Sprintf("a list on GitHub has more than %d items", maxPages*pageSize))
}
