// Package github is the only part of the bot that knows GitHub's API. It returns
// its own types, and its errors are *apierror.Error.
package github

import (
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v4"
	gh "github.com/google/go-github/v60/github"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"sweepbot/internal/repo"
)

const (
	requestTimeout  = 30 * time.Second
	downloadTimeout = 2 * time.Minute
	// cacheSize bounds the trees, blobs and syntax trees that are kept in memory.
	cacheSize = 48 << 20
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
	// AllowedOwners are the users and organisations that the App serves. With none, it serves all.
	AllowedOwners []string
}

// App is the GitHub App. It is safe for concurrent use.
type App struct {
	id      int64
	key     *rsa.PrivateKey
	secret  string
	address *url.URL
	owners  []string
	now     func() time.Time
	count   func(method string, status int)

	// api acts as the App itself, and installations maps an id to its *gh.Client.
	api           *gh.Client
	installations sync.Map
	// downloads carries no token: artifact links lead to another host.
	downloads *http.Client
	cache     *repo.Cache
	replies   *replyCache
	// smallFiles keeps scripts and recipes apart, or each few pushes to large configs would evict them.
	smallFiles *repo.Cache
	// unpacking joins the workers that want an archive of the same repository.
	unpacking singleflight.Group
	// replayed holds the GUIDs that ReplayMissed has dealt with.
	replayed *lru.Cache[string, struct{}]
	login    atomic.Pointer[string]
}

// Option adjusts an App.
type Option func(*App)

// WithClock sets the clock by which rate limits end.
func WithClock(now func() time.Time) Option { return func(a *App) { a.now = now } }

// WithRequestCounter has count called for each request that leaves for the API,
// with GitHub's own status, such as 304, or with 0 where no reply came.
func WithRequestCounter(count func(method string, status int)) Option {
	return func(a *App) { a.count = count }
}

// NewApp checks the credentials as far as it can without calling GitHub.
func NewApp(c Credentials, options ...Option) (*App, error) {
	var missing []error
	require := func(ok bool, message string) {
		if !ok {
			missing = append(missing, errors.New(message))
		}
	}
	require(c.AppID > 0, "set GITHUB_APP_INTEGRATION_ID to the App's numeric id")
	require(c.PrivateKey != "", "set GITHUB_APP_PRIVATE_KEY to the text of the App's .pem file")
	require(c.WebhookSecret != "", "set GITHUB_APP_WEBHOOK_SECRET; without a secret anyone could start runs with a forged webhook")
	address, err := apiAddress(c.APIURL)
	if err := errors.Join(append(missing, err)...); err != nil {
		return nil, err
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(c.PrivateKey))
	if err != nil {
		return nil, fmt.Errorf("GITHUB_APP_PRIVATE_KEY must be the text of the App's .pem file, not its path: %w", err)
	}
	a := &App{
		id: c.AppID, key: key, secret: c.WebhookSecret, address: address, owners: c.AllowedOwners, now: time.Now, count: func(string, int) {},
		downloads: &http.Client{Timeout: downloadTimeout}, cache: repo.NewCache(cacheSize), replies: newReplyCache(replyCacheSize),
		smallFiles: repo.NewCache(smallFilesSize),
	}
	for _, option := range options {
		option(a)
	}
	a.api = newClient(address, confirmNotFound(retryReads(a.signed())))
	a.replayed, err = lru.New[string, struct{}](replayMemory)
	return a, err
}

// Allows reports whether the App serves a user's or an organisation's repositories.
func (a *App) Allows(owner string) bool {
	return len(a.owners) == 0 || slices.ContainsFunc(a.owners, func(allowed string) bool { return strings.EqualFold(allowed, owner) })
}

// self is the login under which the App comments and starts runs.
func (a *App) self(ctx context.Context) (string, error) {
	if login := a.login.Load(); login != nil {
		return *login, nil
	}
	app, _, err := a.api.Apps.Get(ctx, "")
	if err := checked("read the App's name", err, app.GetSlug() != ""); err != nil {
		return "", err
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
func (a *App) Repo(r Identity) *Repo {
	return &Repo{app: a, api: a.installation(r.Installation), id: r.ID, owner: r.Owner, name: r.Name}
}

// FullName is the repository's OWNER/NAME.
func (r *Repo) FullName() string { return r.owner + "/" + r.name }

// call makes a request below the repository's address, where go-github v60 has no method or no fitting type.
func (r *Repo) call(ctx context.Context, method, path string, body, reply any) (*gh.Response, error) {
	return call(ctx, r.api, method, "repos/"+r.FullName()+path, body, reply)
}

func call(ctx context.Context, api *gh.Client, method, path string, body, reply any) (*gh.Response, error) {
	request, err := api.NewRequest(method, path, body)
	if err != nil {
		return nil, err
	}
	return api.Do(ctx, request, reply)
}

// pages reads a list to its end. One that is too long is an error, never a shorter list.
func pages[T any](what string, read func(gh.ListOptions) ([]T, *gh.Response, error)) ([]T, error) {
	var all []T
	options := gh.ListOptions{PerPage: pageSize, Page: 1}
	for range maxPages {
		items, response, err := read(options)
		if err != nil {
			return nil, wrap(what, err)
		}
		all = append(all, items...)
		if response.NextPage == 0 {
			return all, nil
		}
		options.Page = response.NextPage
	}
	return nil, limitError("a list on GitHub has more than %d pages", maxPages)
}

// pageQuery encodes the parameters that have a value, and the page.
func pageQuery(parameters map[string]string, page gh.ListOptions) string {
	query := url.Values{"per_page": {strconv.Itoa(page.PerPage)}, "page": {strconv.Itoa(page.Page)}}
	for name, value := range parameters {
		if value != "" {
			query.Set(name, value)
		}
	}
	return "?" + query.Encode()
}
