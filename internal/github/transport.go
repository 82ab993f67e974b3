package github

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v60/github"
	"github.com/palantir/go-githubapp/githubapp"
	"github.com/rs/zerolog"
)

// A request passes through these layers: confirming a 404, retrying a read, conditional reads,
// authentication, checking the reply, the rate limit, and counting and logging.
// Requests for tokens start at authentication. No layer ever repeats a write, but a read's second try may ask for another token.

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// apiAddress parses the root of the REST API, and ends it in the slash that go-github needs.
func apiAddress(text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimRight(text, "/") + "/")
	if err != nil || address.Host == "" {
		return nil, errors.New("set GITHUB_V3_API_URL to an address such as https://api.github.com, or leave it unset")
	}
	return address, nil
}

func newClient(address *url.URL, transport http.RoundTripper) *gh.Client {
	client := gh.NewClient(&http.Client{Transport: transport, Timeout: requestTimeout})
	client.BaseURL, client.UserAgent = address, "sweepbot"
	return client
}

// signed makes a transport that acts as the App, under a rate limit of its own.
func (a *App) signed() *ghinstallation.AppsTransport {
	logged := githubapp.ClientLogging(zerolog.DebugLevel)(http.DefaultTransport)
	counted := transportFunc(func(request *http.Request) (*http.Response, error) {
		response, err := logged.RoundTrip(request)
		if err != nil {
			a.count(request.Method, 0)
			return nil, err
		}
		a.count(request.Method, response.StatusCode)
		return response, nil
	})
	signed := ghinstallation.NewAppsTransportFromPrivateKey(checkReplies(&throttle{next: counted, now: a.now}), a.id, a.key)
	signed.BaseURL = a.address.String()
	return signed
}

// installation returns the one client of an installation, which holds its token and its rate limit.
func (a *App) installation(id int64) *gh.Client {
	client, known := a.installations.Load(id)
	if !known {
		transport := conditional{next: ghinstallation.NewFromAppsTransport(a.signed(), id), replies: a.replies, installation: id}
		client, _ = a.installations.LoadOrStore(id, newClient(a.address, confirmNotFound(retryReads(transport))))
	}
	return client.(*gh.Client)
}

func asksForToken(request *http.Request) bool {
	return strings.HasSuffix(request.URL.Path, "/access_tokens")
}
