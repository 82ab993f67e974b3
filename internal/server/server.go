// Package server runs the bot: its HTTP routes, and the queue whose workers
// reconcile pull requests.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"sweepbot/internal/github"
	"sweepbot/internal/reconcile"
	"sweepbot/internal/store"
)

// drainTime is how long work in hand may go on after a request to stop.
const drainTime = 20 * time.Second

// Config is what a server needs.
type Config struct {
	Credentials github.Credentials
	// Database is the path of the SQLite file.
	Database string
	Log      zerolog.Logger
	// Now is the clock. It defaults to time.Now.
	Now func() time.Time
}

// Server is the bot.
type Server struct {
	log     zerolog.Logger
	now     func() time.Time
	app     *github.App
	store   *store.Store
	queue   *queue
	metrics *metrics
}

// New checks the credentials and opens the database. The caller must Close the server.
func New(ctx context.Context, config Config) (*Server, error) {
	s := &Server{log: config.Log, now: config.Now}
	if s.now == nil {
		s.now = time.Now
	}
	var err error
	if s.app, err = github.NewApp(config.Credentials); err != nil {
		return nil, err
	}
	if s.store, err = store.Open(ctx, config.Database); err != nil {
		return nil, err
	}
	s.metrics = newMetrics(s.store)
	if s.queue, err = newQueue(&reconcile.Reconciler{Store: s.store, App: s.app, Now: s.now}, s.log, s.metrics); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close closes the database.
func (s *Server) Close() error { return s.store.Close() }

// Serve answers on the listener and works until ctx ends, then drains.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx = s.log.WithContext(ctx)
	web := &http.Server{
		Handler:           s.routes(),
		BaseContext:       func(net.Listener) context.Context { return context.WithoutCancel(ctx) },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return s.queue.run(running) })
	group.Go(func() error {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-running.Done()
		draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
		defer cancel()
		return web.Shutdown(draining)
	})
	return group.Wait()
}

// Idle reports whether no pull request is owed anything, now or later.
func (s *Server) Idle(ctx context.Context) (bool, error) {
	backlog, err := s.store.Backlog(ctx)
	return backlog == 0, err
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+github.WebhookRoute, promhttp.InstrumentHandlerCounter(s.metrics.webhooks, s.app.Webhooks(s.queue.receive)))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if err := s.store.Ping(r.Context()); err != nil {
			s.log.Error().Err(err).Msg("The database does not answer")
			http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{}))
	return mux
}
