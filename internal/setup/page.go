package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"

	"sweepbot/internal/github"
)

const (
	formRoute   = "/setup"
	returnRoute = "/setup/done"
	maxFormSize = 16 << 10
)

//go:embed page.html
var pageSource string

var views = template.Must(template.New("").Parse(pageSource))

// registration is an App that GitHub has created.
type registration struct {
	Identity
	InstallURL string
}

// page implements GitHub's manifest flow: a form, a confirmation that posts
// the manifest to GitHub, and GitHub's return with a code.
type page struct {
	id       Identity
	manifest github.Manifest
	// token is the secret in the printed link, and state the one in GitHub's redirect back.
	token, state string
	// registered gets one value, once the credentials are saved.
	registered chan registration

	// mu serialises the handlers, and guards the fields below.
	mu      sync.Mutex
	answers answers
	// app is kept if saving fails, since GitHub's code works only once.
	app    *registration
	closed bool
}

// newPage refuses an id.PublicURL that the form would refuse. That is --public-url,
// which the printed link starts with and which later overrides the form's answer.
func newPage(id Identity) (*page, error) {
	if id.PublicURL != "" {
		public, err := parsePublicURL(id.PublicURL)
		if err != nil {
			return nil, fmt.Errorf("--public-url: %w", err)
		}
		if err := checkReachable(public, id.WebURL); err != nil {
			return nil, fmt.Errorf("--public-url: %w", err)
		}
		// The server goes on to use the flag as it was given, so it cannot be tidied here.
		if !strings.EqualFold(public.String(), id.PublicURL) {
			return nil, fmt.Errorf("--public-url: write the public address as %s", public)
		}
	}
	manifest, err := github.ReadManifest()
	if err != nil {
		return nil, err
	}
	return &page{
		id:         id,
		manifest:   manifest,
		token:      rand.Text(),
		state:      rand.Text(),
		registered: make(chan registration, 1),
		answers:    answers{Name: manifest.Name, PublicURL: id.PublicURL},
	}, nil
}

// link is the address of the form, with its secret.
func (p *page) link(localURL string) string {
	return cmp.Or(p.id.PublicURL, localURL) + formRoute + "?token=" + p.token
}

func (p *page) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+formRoute, p.guard("token", p.token, p.showForm))
	mux.Handle("POST "+formRoute, p.guard("token", p.token, p.confirm))
	mux.Handle("GET "+returnRoute, p.guard("state", p.state, p.finish))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "sweepbot is not set up yet; open the link that it printed", http.StatusServiceUnavailable)
	})
	return http.MaxBytesHandler(mux, maxFormSize)
}

// view is a template of page.html with its data.
type view struct {
	status int
	name   string
	Error  error

	answers
	Manifest github.Manifest
	// Action is GitHub's page, and Posted the manifest's JSON.
	Action, Posted   string
	File, InstallURL string
}

// guard runs a handler and renders its view, if the query has the secret and setup is not over.
func (p *page) guard(parameter, secret string, handle func(*http.Request) view) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := view{status: http.StatusForbidden, name: "closed"}
		if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get(parameter)), []byte(secret)) == 1 {
			p.mu.Lock()
			defer p.mu.Unlock()
			if !p.closed {
				v = handle(r)
			}
		}
		header := w.Header()
		header.Set("Content-Type", "text/html; charset=utf-8")
		header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
		header.Set("Referrer-Policy", "strict-origin") // The address holds the secret.
		header.Set("Cache-Control", "no-store")
		w.WriteHeader(cmp.Or(v.status, http.StatusOK))
		_ = views.ExecuteTemplate(w, v.name, v) // It fails only when the browser has gone.
	}
}

func (p *page) showForm(*http.Request) view { return view{name: "ask", answers: p.answers} }

func (p *page) confirm(r *http.Request) view {
	if err := r.ParseForm(); err != nil {
		return view{status: http.StatusUnprocessableEntity, name: "ask", answers: p.answers, Error: err}
	}
	given, err := readAnswers(r.PostForm, p.id.WebURL)
	if err != nil {
		return view{status: http.StatusUnprocessableEntity, name: "ask", answers: given, Error: err}
	}
	p.answers = given
	// Behind a proxy or a mapped port, only the browser knows the address that it uses.
	browserURL := cmp.Or(p.id.PublicURL, r.Header.Get("Origin"), "http://"+r.Host)
	manifest := given.fillManifest(p.manifest, browserURL+returnRoute)
	posted, err := json.Marshal(manifest)
	return view{
		name: "confirm", answers: given, Error: err, Manifest: manifest, Posted: string(posted),
		Action: github.RegistrationPage(p.id.WebURL, given.Organisation, p.state),
	}
}

func (p *page) finish(r *http.Request) view {
	if p.app == nil {
		// Go on if the browser disconnects: GitHub sends the private key only once.
		credentials, appURL, err := github.Register(context.WithoutCancel(r.Context()), p.id.APIURL, r.URL.Query().Get("code"))
		if err != nil {
			return view{status: http.StatusBadGateway, name: "no-credentials", Error: err}
		}
		id := Identity{Credentials: credentials, WebURL: p.id.WebURL, PublicURL: p.answers.PublicURL, File: p.id.File}
		p.app = &registration{Identity: id, InstallURL: github.InstallationPage(appURL)}
	}
	if err := p.app.save(); err != nil {
		return view{status: http.StatusInternalServerError, name: "unsaved", Error: err}
	}
	p.closed = true
	p.registered <- *p.app
	return view{name: "done", File: p.app.File, InstallURL: p.app.InstallURL}
}
