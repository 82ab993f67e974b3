// Package fake simulates GitHub over HTTP, for tests and the sandbox: one git
// repository, one installed App, its webhooks, and benchmark workflow runs.
//
// The methods of GitHub play the people and the runners. State and Wait show
// what the App has done. The bot's own binary never links this package.
package fake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"
)

// The simulated repository, unless Options names another.
const (
	WebURL        = "https://github.example.com"
	Repository    = "acme/benchmarks"
	DefaultBranch = "main"
	// Maintainer has write permission from the start.
	Maintainer = "maintainer"
)

const (
	defaultTreeLimit = 100_000
	// firstID is past 32 bits, as GitHub's ids are.
	firstID = 5_000_000_000
)

// Options describe the simulated repository and App. Source or Files is needed.
type Options struct {
	// Source is a local clone, bare or not, whose commits can be used. It is never written to.
	Source string
	// Base is the ref in Source at which the default branch starts; by default HEAD.
	Base string
	// Files are committed on top of Base, or make the first commit.
	Files map[string]string
	// Repository is the full name, OWNER/NAME.
	Repository string
	// Permissions are laid over those of app.yml. The level "none" withdraws one.
	Permissions map[string]string
	// TreeLimit is the number of entries at which a recursive tree is truncated.
	TreeLimit int
	// NoRunDetails answers every dispatch with 204, as Enterprise Server does.
	NoRunDetails bool
	// Wrap is middleware around the API.
	Wrap func(http.Handler) http.Handler
	// Now is the clock; by default the real one.
	Now func() time.Time
}

// GitHub is a running simulator. It is safe for concurrent use.
type GitHub struct {
	options     Options
	owner, name string
	app         *app
	git         *gitStore
	api, files  *httptest.Server
	stop        context.CancelFunc
	courier     sync.WaitGroup

	mu sync.Mutex
	// changed is closed and replaced at every change.
	changed    chan struct{}
	lastID     int64
	lastNumber int
	branches   map[string]string
	roles      map[string]string
	issues     map[int]string // The author of each issue and pull request.
	pulls      []*PullRequest
	holdMerges bool
	comments   []*Comment
	checks     []*CheckRun
	runs       []*Run
	hooks      webhooks
	faults     map[Route][]fault
	requests   map[Route]int
}

// Start serves a simulated GitHub on loopback. The caller must Close it.
func Start(ctx context.Context, options Options) (*GitHub, error) {
	options.Repository = cmp.Or(options.Repository, Repository)
	options.TreeLimit = cmp.Or(options.TreeLimit, defaultTreeLimit)
	if options.Now == nil {
		options.Now = time.Now
	}
	owner, name, ok := strings.Cut(options.Repository, "/")
	if !ok {
		return nil, fmt.Errorf("the repository's name must be OWNER/NAME, not %q", options.Repository)
	}
	app, err := newApp(options.Permissions)
	if err != nil {
		return nil, err
	}
	git, base, err := openGit(ctx, options.Source, cmp.Or(options.Base, "HEAD"))
	if err != nil {
		return nil, err
	}
	g := &GitHub{
		options: options, owner: owner, name: name, app: app, git: git,
		changed:  make(chan struct{}),
		lastID:   firstID,
		branches: map[string]string{},
		roles:    map[string]string{Maintainer: "write", BotLogin: "none"},
		issues:   map[int]string{},
		faults:   map[Route][]fault{},
		requests: map[Route]int{},
	}
	if g.branches[DefaultBranch], err = g.apply(base, Change{Commit: base, Files: options.Files}, Maintainer); err != nil {
		return nil, errors.Join(err, git.close())
	}

	handler := g.routes()
	if options.Wrap != nil {
		handler = options.Wrap(handler)
	}
	g.files = httptest.NewServer(http.HandlerFunc(g.serveArchive))
	g.api = httptest.NewUnstartedServer(handler)
	g.api.Start()
	ctx, g.stop = context.WithCancel(context.WithoutCancel(ctx))
	g.courier.Go(func() { g.deliver(ctx) })
	return g, nil
}

// Close waits for requests in flight and removes the scratch repository.
func (g *GitHub) Close() error {
	g.stop()
	g.courier.Wait()
	g.api.Close()
	g.files.Close()
	return g.git.close()
}

// URL is the root of the REST API, with no trailing slash.
func (g *GitHub) URL() string { return g.api.URL }

// State returns a copy of the present state.
func (g *GitHub) State() State {
	state, _ := g.watch()
	return state
}

// Wait returns the first state that satisfies done, which is asked again at
// every change. If ctx ends first, it returns the last state and the cause.
func (g *GitHub) Wait(ctx context.Context, done func(State) bool) (State, error) {
	for {
		state, changed := g.watch()
		if done(state) {
			return state, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return state, context.Cause(ctx)
		}
	}
}

func (g *GitHub) watch() (State, <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return State{
		Branches:     maps.Clone(g.branches),
		PullRequests: clones(g.pulls),
		Comments:     clones(g.comments),
		Checks:       clones(g.checks),
		Runs:         clones(g.runs),
		Deliveries:   clones(g.hooks.log),
		Requests:     maps.Clone(g.requests),
	}, g.changed
}

// edit takes the lock. Its result releases it and wakes all who wait.
func (g *GitHub) edit() (done func()) {
	g.mu.Lock()
	return func() {
		close(g.changed)
		g.changed = make(chan struct{})
		g.mu.Unlock()
	}
}

func (g *GitHub) newID() int64 {
	g.lastID++
	return g.lastID
}

// now has whole seconds, as all of GitHub's times do.
func (g *GitHub) now() time.Time { return g.options.Now().UTC().Truncate(time.Second) }
