package pages

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/words"
)

//go:embed assets templates
var files embed.FS

var (
	sweepTemplate   = parse("sweep.html")
	historyTemplate = parse("history.html")
	messageTemplate = parse("message.html")
)

// parse waits until a page is asked for, since every command of the bot would pay for it at its start.
func parse(name string) func() *template.Template {
	functions := template.FuncMap{"anchor": anchor, "count": words.Count, "link": newLink, "sign": drawnSign}
	return sync.OnceValue(func() *template.Template {
		return template.Must(template.New("layout.html").Funcs(functions).
			ParseFS(files, "templates/layout.html", "templates/parts.html", "templates/"+name))
	})
}

// An address is a credential, so it is kept from other sites, search engines and shared caches.
var headers = map[string]string{
	"Cache-Control": "private, no-cache",
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
	"Referrer-Policy":        "no-referrer",
	"X-Content-Type-Options": "nosniff",
	"X-Robots-Tag":           "noindex, nofollow",
}

// Handler serves the pages that links point to, and their assets. Mount it at
// Prefix without stripping that. It logs to the zerolog logger of the request's context.
func Handler(links Links, source Source) http.Handler {
	s := site{links, source}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+Prefix+"sweep/{repo}/{pull}/{number}/{signature}", s.sweep)
	mux.HandleFunc("GET "+Prefix+"key/{repo}/{signature}", s.history)
	mux.HandleFunc("GET "+Prefix+"assets/{name}", asset)
	mux.HandleFunc("GET "+Prefix, notFound)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		mux.ServeHTTP(w, r)
	})
}

type site struct {
	links  Links
	source Source
}

func (s site) sweep(w http.ResponseWriter, r *http.Request) {
	repo, repoErr := strconv.ParseInt(r.PathValue("repo"), 10, 64)
	pull, pullErr := strconv.Atoi(r.PathValue("pull"))
	number, numberErr := strconv.Atoi(r.PathValue("number"))
	if errors.Join(repoErr, pullErr, numberErr) != nil || !s.links.admits(sweepIdentity(repo, pull, number), r.PathValue("signature")) {
		notFound(w, r)
		return
	}
	sweep, err := s.source.Sweep(r.Context(), repo, pull, number)
	if err != nil {
		fail(w, r, err)
		return
	}
	keyURL := func(key string) string { return root(r) + s.links.keyPath(repo, key, sweep.CreatedAt.UnixMilli()) }
	show(w, r, sweepTemplate(), newSweepPage(sweep, keyURL))
}

func (s site) history(w http.ResponseWriter, r *http.Request) {
	key := r.URL.Query().Get("name")
	issued, _ := strconv.ParseInt(r.URL.Query().Get("issued"), 10, 64) // The signature decides whether it is right.
	repo, err := strconv.ParseInt(r.PathValue("repo"), 10, 64)
	if err != nil || !s.links.admits(keyIdentity(repo, key, issued), r.PathValue("signature")) {
		notFound(w, r)
		return
	}
	history, err := s.source.History(r.Context(), repo, key, time.UnixMilli(issued))
	if err != nil {
		fail(w, r, err)
		return
	}
	show(w, r, historyTemplate(), newHistoryPage(key, history))
}

func asset(w http.ResponseWriter, r *http.Request) {
	name := path.Join("assets", path.Base(r.PathValue("name")))
	content, err := fs.ReadFile(files, name)
	if err != nil {
		notFound(w, r)
		return
	}
	serve(w, r, name, content)
}

// root leads from the request's page to Prefix. Being relative, it holds behind any proxy.
func root(r *http.Request) string {
	depth := strings.Count(strings.TrimPrefix(r.URL.EscapedPath(), Prefix), "/")
	return "./" + strings.Repeat("../", depth)
}

// document is what the layout is given.
type document[Page any] struct {
	Root string
	Page Page
}

// show renders the whole page before it sends any, so that an error leaves no half of one.
func show[Page any](w http.ResponseWriter, r *http.Request, t *template.Template, page Page) {
	var html bytes.Buffer
	if err := t.Execute(&html, document[Page]{root(r), page}); err != nil {
		fail(w, r, err)
		return
	}
	serve(w, r, "page.html", html.Bytes())
}

// serve compresses and tags the content, since a large sweep's page has megabytes and is polled.
func serve(w http.ResponseWriter, r *http.Request, name string, content []byte) {
	w.Header().Set("Vary", "Accept-Encoding")
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		content = compress(content)
	}
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

func compress(content []byte) []byte {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(content) // A buffer never fails.
	_ = packer.Close()
	return packed.Bytes()
}

type message struct{ Title, Advice string }

func (m message) send(w http.ResponseWriter, r *http.Request, status int) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = messageTemplate().Execute(w, document[message]{root(r), m}) // It fails only if the reader has left.
}

func notFound(w http.ResponseWriter, r *http.Request) {
	message{
		Title:  "There is no such page",
		Advice: "The address may be cut short or out of date. Follow the link in the pull request’s comment or check.",
	}.send(w, r, http.StatusNotFound)
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, ErrNotFound) {
		notFound(w, r)
		return
	}
	zerolog.Ctx(r.Context()).Error().Err(err).Str("route", r.Pattern).Msg("A page could not be shown")
	message{
		Title:  "This page could not be shown",
		Advice: "Try again in a moment. If it keeps failing, the bot’s log has the cause.",
	}.send(w, r, http.StatusInternalServerError)
}
