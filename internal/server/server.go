// Package server runs the bot: its HTTP routes, the catch-up with GitHub, and the
// queue whose workers reconcile subjects.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"sweepbot/internal/backend"
	"sweepbot/internal/github"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/pages"
	"sweepbot/internal/reconcile"
	"sweepbot/internal/store"
)

const (
	// stopTime is how long after a request to stop the server is gone.
	stopTime = 20 * time.Second
	// drainTime is how long work in hand may go on. It leaves time to store what was cut short.
	drainTime = stopTime - reconcile.SaveTime - time.Second
	// readyTimeout bounds the write by which readiness is tested.
	readyTimeout = 2 * time.Second
	// writeFailureMemory is how long the server is not ready after it has failed to store a webhook.
	writeFailureMemory = 10 * time.Second
)

// GitLabRoute is where GitLab delivers events.
const GitLabRoute = "/api/gitlab/hook"

// Config is what a server needs.
type Config struct {
	Credentials github.Credentials
	GitLab      gitlab.Settings
	// Database is the path of a SQLite file, or a postgres:// URL.
	Database string
	// PublicURL is where browsers reach the server. With none, comments link to no page.
	PublicURL string
	// CatchUp is how often to look for what no webhook told. It defaults to DefaultCatchUp.
	CatchUp time.Duration
	Log     zerolog.Logger
	// Now is the clock. It defaults to time.Now.
	Now func() time.Time
	// Backends gives those of one repository. It defaults to backend.All.
	Backends func(*github.Repo, *gitlab.Client) reconcile.Backends
}

// Server is the bot.
type Server struct {
	config  Config
	store   *store.Store
	queue   *queue
	metrics *metrics
	links   pages.Links

	// installed hastens the next catch-up, and caughtUp tells that the first has been tried.
	installed signal
	caughtUp  atomic.Bool
	// writeFailedAt is when a webhook last could not be stored, in milliseconds.
	writeFailedAt atomic.Int64
}

// New checks the credentials and opens the database. The caller must Close the server.
func New(ctx context.Context, config Config) (*Server, error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.Backends == nil {
		config.Backends = backend.All
	}
	s := &Server{config: config, installed: newSignal()}
	count := func(method string, status int) { s.metrics.countRequest(method, status) }
	app, err := github.NewApp(config.Credentials, github.WithClock(config.Now), github.WithRequestCounter(count))
	if err != nil {
		return nil, err
	}
	lab, err := gitlab.New(config.GitLab)
	if err != nil {
		return nil, err
	}
	s.store, err = store.Open(ctx, config.Database)
	if err != nil {
		return nil, err
	}
	if err := s.assemble(ctx, app, lab); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// assemble makes the parts that need the database.
func (s *Server) assemble(ctx context.Context, app *github.App, lab *gitlab.Client) error {
	secret, err := s.store.Secret(ctx, "pages")
	if err != nil {
		return err
	}
	s.links = pages.Links{PublicURL: s.config.PublicURL, Secret: secret}
	s.metrics = newMetrics(s.store)
	reconciler, err := reconcile.New(reconcile.Config{
		Store: s.store, App: app, SweepPage: s.links.Sweep, KeyPage: s.links.History, Now: s.config.Now,
		Backends: func(repo *github.Repo) reconcile.Backends { return s.config.Backends(repo, lab) },
	})
	if err != nil {
		return err
	}
	s.queue, err = newQueue(reconciler, s.config.Log, s.metrics)
	return err
}

// Close closes the database.
func (s *Server) Close() error { return s.store.Close() }

// Serve answers on the listener and works until ctx ends, then drains. It returns within stopTime of that.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx = s.config.Log.WithContext(ctx)
	requests, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	web := &http.Server{
		Handler:           s.routes(),
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return s.queue.run(running) })
	group.Go(func() error {
		s.catchUp(running, cmp.Or(s.config.CatchUp, DefaultCatchUp))
		return nil
	})
	group.Go(func() error {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-running.Done()
		draining, cancel := context.WithTimeout(requests, drainTime)
		defer cancel()
		if web.Shutdown(draining) != nil {
			return web.Close() // GitHub logs the deliveries that are cut off, and they are caught up on.
		}
		return nil
	})
	return waitAfter(running, stopTime, group.Wait)
}

// waitAfter waits for ctx to end, and then for wait to return, but only so long.
func waitAfter(ctx context.Context, limit time.Duration, wait func() error) error {
	done := make(chan error, 1)
	go func() { done <- wait() }()
	<-ctx.Done()
	select {
	case err := <-done:
		return err
	case <-time.After(limit):
		zerolog.Ctx(ctx).Warn().Msg("Some work did not stop in time; it goes on after the next start")
		return nil
	}
}

// Idle reports whether no subject is owed anything, now or later.
func (s *Server) Idle(ctx context.Context) (bool, error) {
	caughtUp := s.caughtUp.Load()
	backlog, err := s.store.Backlog(ctx)
	return caughtUp && backlog == 0, err
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+github.WebhookRoute, promhttp.InstrumentHandlerCounter(s.metrics.webhooks, largeBodiesInTurn(s.queue.App.Webhooks(s.receive))))
	mux.Handle("POST "+GitLabRoute, gitlab.Webhooks(s.config.GitLab.WebhookSecret, s.receivePipeline))
	mux.Handle("GET "+pages.Prefix, pages.Handler(s.links, pageSource{s.queue.Reconciler}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{}))
	return mux
}

// ready fails while the database takes no writes. A nearly full disk may take the small test and no webhook.
func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
	defer cancel()
	err := s.store.CheckWritable(ctx)
	if err != nil || time.Since(time.UnixMilli(s.writeFailedAt.Load())) < writeFailureMemory {
		s.config.Log.Error().Err(err).Msg("The database takes no writes")
		http.Error(w, "the database takes no writes", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
