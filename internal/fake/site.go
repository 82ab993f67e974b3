package fake

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"sweepbot/internal/lists"
)

// firstID is past 32 bits, as GitHub's ids are.
const firstID = 5_000_000_000

// site is what the repositories of one simulator share.
type site struct {
	api, storage *httptest.Server
	apiPrefix    string
	router       *http.ServeMux
	clock        func() time.Time
	close        func() error

	mu sync.Mutex
	// changed is closed and replaced at every change.
	changed      chan struct{}
	lastID       int64
	app          *app
	repositories []*GitHub
	hooks        webhooks
	chaos        chaos
	links        map[string]signedLink // By path.
	// endStalls let held requests go, for which closing would wait.
	endStalls []func()
}

func startSite(ctx context.Context, options Options) (*site, error) {
	app, err := newApp(options)
	if err != nil {
		return nil, err
	}
	s := &site{
		router: http.NewServeMux(), clock: options.Now, changed: make(chan struct{}),
		lastID: firstID, app: app, links: map[string]signedLink{},
	}
	if s.clock == nil {
		s.clock = time.Now
	}
	if options.Enterprise {
		s.apiPrefix = "/api/v3"
	}
	var api http.Handler = s.router
	if options.Wrap != nil {
		api = options.Wrap(api)
	}
	front := http.NewServeMux()
	front.Handle(s.apiPrefix+"/", http.StripPrefix(s.apiPrefix, s.followRenames(api)))
	front.HandleFunc("POST /settings/apps/new", s.register)
	front.HandleFunc("POST /organizations/{organization}/settings/apps/new", s.register)
	s.api = httptest.NewServer(front)
	s.storage = httptest.NewServer(http.HandlerFunc(s.serveDownload))

	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var courier sync.WaitGroup
	courier.Go(func() { s.deliver(ctx) })
	s.close = sync.OnceValue(func() error {
		stop()
		courier.Wait()
		s.releaseStalls()
		s.api.Close()
		s.storage.Close()
		defer s.edit()()
		return errors.Join(lists.Map(s.repositories, func(g *GitHub) error { return errors.Join(g.faults.Unfired(), g.git.close()) })...)
	})
	return s, nil
}

func (s *site) releaseStalls() {
	s.mu.Lock()
	ends := s.endStalls
	s.mu.Unlock()
	for _, end := range ends {
		end()
	}
}

// edit takes the lock. Its result releases it and wakes all who wait.
func (s *site) edit() (done func()) {
	s.mu.Lock()
	return func() {
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
	}
}

func (s *site) newID() int64 {
	s.lastID++
	return s.lastID
}

// now has whole seconds, as all of GitHub's times do.
func (s *site) now() time.Time { return s.clock().UTC().Truncate(time.Second) }
