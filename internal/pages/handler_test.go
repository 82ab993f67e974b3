package pages_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/pages"
)

func TestLinksNeedAPublicURLAndASecret(t *testing.T) {
	for _, links := range []pages.Links{{Secret: []byte("secret")}, {PublicURL: "https://bot.example"}} {
		if got := links.Sweep(1, 2, 3) + links.Key(1, "key"); got != "" {
			t.Errorf("%+v gives %q", links, got)
		}
	}
}

// Links stand in old comments, so their form must never change.
func TestLinksAreStable(t *testing.T) {
	links := pages.Links{PublicURL: "https://example.com/bot/", Secret: []byte("secret")}
	for got, want := range map[string]string{
		links.Sweep(1, 2, 3): "https://example.com/bot/pages/sweep/1/2/3/7ba63c459cb2a402964fdfd683698ca3",
		links.Key(1, "a/b"):  "https://example.com/bot/pages/key/1/b4a5e1b3ea5061d076ef8788158887f6?issued=1000&name=a%2Fb",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLinksLeadToTheirPage(t *testing.T) {
	s := newSite(t)
	get(t, s.Sweep(1<<40, 42, 3))
	want := []string{"sweep 1099511627776 42 3"}
	for _, key := range []string{"orca-fp8", "..", "a/../b", "a b+c&d#e?%2F", "模型", hostile} {
		if r := get(t, s.Key(7, key)); r.status != http.StatusOK {
			t.Errorf("key %q: status %d", key, r.status)
		}
		want = append(want, "key 7 "+key)
	}
	if got := s.requests(); !slices.Equal(got, want) {
		t.Errorf("the source was asked for %q, want %q", got, want)
	}
}

func TestAWrongLinkLooksLikeAMissingPage(t *testing.T) {
	s := newSite(t)
	sweep, key := s.Sweep(1, 42, 3), s.Key(1, "orca")
	forger := pages.Links{PublicURL: s.PublicURL, Secret: []byte("guess")}
	wrong := map[string][]string{
		sweep: {
			forger.Sweep(1, 42, 3), sweep[:len(sweep)-1], sweep + "0",
			strings.Replace(sweep, "/1/42/3/", "/2/42/3/", 1), strings.Replace(sweep, "/1/42/3/", "/1/4/23/", 1),
			strings.Replace(sweep, "/1/42/3/", "/1/42/4/", 1), strings.Replace(sweep, "/1/42/3/", "/1/42/x/", 1),
		},
		key: {forger.Key(1, "orca"), key + "2", strings.Replace(key, "/key/1/", "/key/2/", 1), strings.TrimSuffix(key, "&name=orca")},
	}
	s.failWith(fmt.Errorf("looking it up: %w", pages.ErrNotFound))
	for right, addresses := range wrong {
		missing := get(t, right)
		for _, address := range addresses {
			if r := get(t, address); r.status != http.StatusNotFound || missing.status != http.StatusNotFound || r.body != missing.body {
				t.Errorf("%s gives %d and a missing page %d, or they differ:\n%s", address, r.status, missing.status, r.body)
			}
		}
	}
	if asked := s.requests(); len(asked) != len(wrong) {
		t.Errorf("a wrong link reached the source: %q", asked)
	}
}

func TestNothingOpensWithoutASecret(t *testing.T) {
	// HMAC pads its key with zeros, so this secret signs as an empty one would.
	address := pages.Links{PublicURL: "http://bot.example", Secret: []byte{0}}.Sweep(1, 2, 3)
	recorder := httptest.NewRecorder()
	pages.Handler(pages.Links{}, source{&site{}}).ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))
	if recorder.Code != http.StatusNotFound {
		t.Errorf("status %d", recorder.Code)
	}
}

func TestAnErrorIsNotShown(t *testing.T) {
	s := newSite(t)
	s.failWith(errors.New("password=hunter2"))
	if r := get(t, s.Sweep(1, 2, 3)); r.status != http.StatusInternalServerError || strings.Contains(r.body, "hunter2") {
		t.Errorf("status %d:\n%s", r.status, r.body)
	}
}

func TestAddressesAreKeptPrivate(t *testing.T) {
	s := newSite(t)
	for _, address := range []string{s.showSweep(finishedSweep()), s.Key(1, "orca"), s.PublicURL + "pages/other"} {
		header := get(t, address).header
		for name, want := range map[string]string{
			"Referrer-Policy": "no-referrer", "X-Robots-Tag": "noindex", "Cache-Control": "private", "Content-Security-Policy": "default-src 'none'",
		} {
			if got := header.Get(name); !strings.Contains(got, want) || strings.Contains(got, "unsafe") {
				t.Errorf("%s: %s is %q", path.Base(address), name, got)
			}
		}
	}
}

func TestOnlyAssetsAreServedAsFiles(t *testing.T) {
	s := newSite(t)
	for name, want := range map[string]int{
		"pages.css": http.StatusOK, "": http.StatusNotFound, "%2E%2E": http.StatusNotFound, "..%2Ftemplates%2Flayout.html": http.StatusNotFound,
	} {
		if r := get(t, s.PublicURL+"pages/assets/"+name); r.status != want {
			t.Errorf("%q: status %d, want %d", name, r.status, want)
		}
	}
}

func TestAnUnchangedPageIsNotSentAgain(t *testing.T) {
	s := newSite(t)
	for _, address := range []string{s.showSweep(activeSweep(2)), s.showHistory("orca", steppedHistory(20))} {
		if r := getIfChanged(t, address, get(t, address).header.Get("ETag")); r.status != http.StatusNotModified {
			t.Errorf("%s: status %d", address, r.status)
		}
	}
	tag := get(t, s.showSweep(activeSweep(2))).header.Get("ETag")
	if r := getIfChanged(t, s.showSweep(activeSweep(3)), tag); r.status != http.StatusOK {
		t.Errorf("after a change: status %d", r.status)
	}
}

func BenchmarkSweepOf2000Points(b *testing.B) {
	s := newSite(b)
	address := s.showSweep(activeSweep(200))
	for b.Loop() {
		b.SetBytes(int64(len(get(b, address).body)))
	}
}
