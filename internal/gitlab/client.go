// Package gitlab is the only package that knows GitLab's API. It returns its
// own types, and its errors are *apierror.Error.
package gitlab

import (
	"context"
	"net/http"
	"time"

	"sweepbot/internal/apierror"
	"sweepbot/internal/repo"

	gl "gitlab.com/gitlab-org/api/client-go/v3"
)

const (
	// GitLab itself gives up on a request after a minute.
	callTimeout        = 70 * time.Second
	downloadTimeout    = 5 * time.Minute
	maxReplySize       = 16 << 20
	maxRedirects       = 5
	pageSize           = 100
	variablesCacheSize = 4 << 20
	// maxListed bounds any list. A pipeline has ten jobs for each GPU.
	maxListed = 1000
	// MaxArchiveSize bounds a download. GitLab's own default is 100 MB.
	MaxArchiveSize = 128 << 20
)

// Client is the operator's GitLab. It is safe for concurrent use.
type Client struct {
	settings       Settings
	api, downloads *gl.Client
	// variables has those of pipelines, which never change. Each search for a token goes over the same ones.
	variables *repo.Cache
}

// New makes a client, which for the zero Settings refuses every project.
func New(settings Settings) (*Client, error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	if !settings.Enabled() {
		return &Client{}, nil
	}
	api, err := newAPI(settings, callTimeout, maxReplySize)
	if err != nil {
		return nil, err
	}
	downloads, err := newAPI(settings, downloadTimeout, MaxArchiveSize)
	if err != nil {
		return nil, err
	}
	return &Client{settings: settings, api: api, downloads: downloads, variables: repo.NewCache(variablesCacheSize)}, nil
}

// newAPI turns all retries off, since the library would send a POST again after
// a 5xx. The caller's own backoff repeats what is safe to repeat.
func newAPI(settings Settings, timeout time.Duration, limit int64) (*gl.Client, error) {
	return gl.NewClient(settings.Token, gl.WithBaseURL(settings.URL), gl.WithoutRetries(), gl.WithCustomLimiter(unpaced{}), gl.WithUserAgent("sweepbot"),
		gl.WithHTTPClient(&http.Client{Timeout: timeout, Transport: transport{limit}, CheckRedirect: redirect}))
}

// unpaced replaces the library's limiter, which it sets up without a lock and
// which would hold a worker where a 429 lets it go.
type unpaced struct{}

func (unpaced) Wait(context.Context) error { return nil }

// transport cuts replies off, since the library reads them whole into memory.
// It also tries a read once more after a 404, so that one stray reply proves nothing.
type transport struct{ limit int64 }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusNotFound && request.Method == http.MethodGet {
		_ = response.Body.Close()
		response, err = http.DefaultTransport.RoundTrip(request)
	}
	if err != nil {
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, t.limit)
	return response, nil
}

// redirect follows a download to object storage, without the token, which
// net/http would forward. It never repeats a POST.
func redirect(next *http.Request, earlier []*http.Request) error {
	if earlier[0].Method != http.MethodGet || len(earlier) > maxRedirects {
		return http.ErrUseLastResponse
	}
	next.Header.Del("Private-Token")
	return nil
}

// Project is one GitLab project, as one GitHub repository may use it.
type Project struct {
	client *Client
	path   string
}

// Project opens a project for a repository. Where the operator has not allowed
// that, the error's text is for the pull request.
func (c *Client) Project(repository, project string) (*Project, error) {
	switch {
	case !c.settings.Enabled():
		return nil, ownError(apierror.NotConfigured, "this bot is not connected to a GitLab; its operator can set %s, %s and %s", envURL, envToken, envProjects)
	case !c.settings.allows(repository, project):
		return nil, ownError(apierror.NotConfigured, "%s may not start the GitLab project %s; the bot's operator can add %[1]s=%[2]s to %s", repository, project, envProjects)
	}
	return &Project{c, project}, nil
}

// list reads all pages. Reaching the limit is an error, never a shorter answer.
func list[T any](what string, page func(gl.PaginationOptionFunc) ([]T, *gl.Response, error)) ([]T, error) {
	all, err := gl.ScanAndCollectN(page, maxListed+1)
	switch {
	case err != nil:
		return nil, wrap("list "+what, err)
	case len(all) > maxListed:
		return nil, ownError(apierror.Invalid, "GitLab lists more than %d of %s, the most that sweepbot reads", maxListed, what)
	}
	return all, nil
}
