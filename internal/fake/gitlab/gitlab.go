// Package gitlab simulates GitLab over HTTP, for tests and the sandbox: one
// project, whose pipeline has the rules, jobs and files of the multi-node one.
// No test runs, and every measurement is made up.
//
// The methods of GitLab play the people and the runners. State and Wait show
// what the bot has done. The bot's own binary never links this package.
package gitlab

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"sweepbot/internal/fake/fault"
)

// The simulated project and its made-up credentials.
const (
	WebURL        = "https://gitlab.example.com"
	Project       = "acme/disagg-ci"
	Ref           = "main"
	AccessToken   = "simulated-access-token"
	TriggerToken  = "simulated-trigger-token"
	WebhookSecret = "simulated-webhook-secret"
)

const firstID = 7_000_000_000

// Options describe the simulated project.
type Options struct {
	// Project is its path; by default the constant.
	Project string
	// GPUs are the pipeline's chains; by default GB200, GB300 and GB200_LYRIS.
	GPUs []string
	// Files are the tested repository's, for its lists and configs; by default ExampleFiles.
	Files map[string]string
	// RefuseTriggers makes no pipeline of a trigger token, as the real pipeline's rules do.
	RefuseTriggers bool
	// PageSize is the most that a page of a list holds; by default 100.
	PageSize int
	// Now is the clock; by default the real one.
	Now func() time.Time
}

// GitLab is a running simulator. It is safe for concurrent use.
type GitLab struct {
	options      Options
	api, storage *httptest.Server
	stop         context.CancelFunc
	courier      sync.WaitGroup

	mu sync.Mutex
	// changed is closed and replaced at every change.
	changed    chan struct{}
	lastID     int64
	pipelines  []*Pipeline
	hookURL    string
	deliveries []Delivery
	faults     fault.Schedule[Route]
	chaos      Chaos
	dice       fault.Dice
	mishaps    map[fault.Mishap]int
	requests   map[Route]int
}

// Start serves a simulated GitLab on loopback. The caller must Close it.
func Start(ctx context.Context, options Options) *GitLab {
	options.Project = cmp.Or(options.Project, Project)
	options.PageSize = cmp.Or(options.PageSize, 100)
	if options.GPUs == nil {
		options.GPUs = []string{"GB200", "GB300", "GB200_LYRIS"}
	}
	if options.Files == nil {
		options.Files = ExampleFiles()
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	g := &GitLab{options: options, changed: make(chan struct{}), lastID: firstID, mishaps: map[fault.Mishap]int{}, requests: map[Route]int{}}
	g.storage = httptest.NewServer(http.HandlerFunc(g.serveStorage))
	g.api = httptest.NewServer(g.routes())
	ctx, g.stop = context.WithCancel(context.WithoutCancel(ctx))
	g.courier.Go(func() { g.deliver(ctx) })
	return g
}

// Close waits for requests in flight.
func (g *GitLab) Close() {
	g.stop()
	g.courier.Wait()
	g.api.Close()
	g.storage.Close()
}

// URL is GitLab's address, with no trailing slash.
func (g *GitLab) URL() string { return g.api.URL }

// Env is the operator's settings that let a GitHub repository start the project with the access token.
func (g *GitLab) Env(repository string) map[string]string {
	return map[string]string{
		"SWEEPBOT_GITLAB_URL":            g.URL(),
		"SWEEPBOT_GITLAB_TOKEN":          AccessToken,
		"SWEEPBOT_GITLAB_PROJECTS":       repository + "=" + g.options.Project,
		"SWEEPBOT_GITLAB_WEBHOOK_SECRET": WebhookSecret,
	}
}

// State is everything that has happened so far. Its lists are oldest first.
type State struct {
	Pipelines  []Pipeline
	Deliveries []Delivery
	// Requests counts the API calls and downloads received, refused ones included.
	Requests map[Route]int
	// Mishaps counts what chaos has done.
	Mishaps map[fault.Mishap]int
	// FaultsFired is whether every injected fault has fired.
	FaultsFired bool
}

// Pipeline returns the pipeline with this id, or the zero value.
func (s State) Pipeline(id int64) Pipeline {
	if i := slices.IndexFunc(s.Pipelines, func(p Pipeline) bool { return p.ID == id }); i >= 0 {
		return s.Pipelines[i]
	}
	return Pipeline{}
}

// Delivered reports whether no webhook is waiting or on its way.
func (s State) Delivered() bool { return s.nextDelivery() < 0 }

func (s State) nextDelivery() int {
	return slices.IndexFunc(s.Deliveries, func(d Delivery) bool { return !d.Done })
}

// State returns a copy of the present state.
func (g *GitLab) State() State {
	state, _ := g.watch()
	return state
}

// Wait returns the first state that satisfies done, which is asked again at
// every change. If ctx ends first, it returns the last state and the cause.
func (g *GitLab) Wait(ctx context.Context, done func(State) bool) (State, error) {
	state, changed := g.watch()
	for ; !done(state); state, changed = g.watch() {
		select {
		case <-changed:
		case <-ctx.Done():
			return state, context.Cause(ctx)
		}
	}
	return state, nil
}

func (g *GitLab) watch() (State, <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	state := State{Deliveries: slices.Clone(g.deliveries), Requests: maps.Clone(g.requests), Mishaps: maps.Clone(g.mishaps), FaultsFired: g.faults.Unfired() == nil}
	for _, p := range g.pipelines {
		clone := *p
		clone.Variables = maps.Clone(p.Variables)
		clone.Jobs = slices.Clone(p.Jobs)
		state.Pipelines = append(state.Pipelines, clone)
	}
	return state, g.changed
}

// edit takes the lock. Its result releases it and wakes all who wait.
func (g *GitLab) edit() (done func()) {
	g.mu.Lock()
	return func() {
		close(g.changed)
		g.changed = make(chan struct{})
		g.mu.Unlock()
	}
}

func (g *GitLab) newID() int64 {
	g.lastID++
	return g.lastID
}

func (g *GitLab) now() time.Time { return g.options.Now().UTC().Truncate(time.Millisecond) }
