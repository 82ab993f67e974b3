package pages_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
)

// historyLink is the link to a key's history on the page of a sweep that was made at some time.
func historyLink(t *testing.T, s *site, createdAt time.Time) string {
	t.Helper()
	shown := finishedSweep()
	shown.CreatedAt = createdAt
	page, err := url.Parse(s.showSweep(shown))
	if err != nil {
		t.Fatal(err)
	}
	href := regexp.MustCompile(`href="([^"]*/key/[^"]*)"`).FindStringSubmatch(get(t, page.String()).body)
	if href == nil {
		t.Fatal("the page links to no history")
	}
	address, err := page.Parse(html.UnescapeString(href[1]))
	if err != nil {
		t.Fatal(err)
	}
	return address.String()
}

func (s *site) lastIssuedAt() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.issuedAt
}

// Otherwise the holder of an old sweep's link could fetch a new history link from its page.
func TestAHistoryLinkIsAsOldAsItsSweep(t *testing.T) {
	s := newSite(t)
	createdAt := time.Date(2026, time.March, 1, 9, 30, 0, 5e6, time.UTC)
	r := get(t, historyLink(t, s, createdAt))
	if got := s.lastIssuedAt(); r.status != http.StatusOK || !got.Equal(createdAt) {
		t.Errorf("status %d, and the link is taken to be from %v", r.status, got)
	}
}

func TestAHistoryLinkCannotBeMadeNewer(t *testing.T) {
	s := newSite(t)
	address := historyLink(t, s, time.UnixMilli(5000))
	for _, query := range []string{"issued=5001&", "issued=0&", "issued=-1&", "issued=now&", "issued=99999999999999999999&", "issued=9000&issued=5000&", ""} {
		if r := get(t, strings.Replace(address, "issued=5000&", query, 1)); r.status != http.StatusNotFound {
			t.Errorf("%q: status %d", query, r.status)
		}
	}
	if got := s.lastIssuedAt(); !got.IsZero() {
		t.Errorf("the source was asked about a link from %v", got)
	}
}

// Bookmarks have links that state no time.
func TestAnUndatedHistoryLinkOpensAsTheOldest(t *testing.T) {
	s := newSite(t)
	undated := s.PublicURL + "pages/key/1/ec0161a92d728bedffb03e8dbbd92b68?name=a%2Fb"
	r := get(t, undated)
	if got := s.lastIssuedAt(); r.status != http.StatusOK || !got.Equal(time.UnixMilli(0)) {
		t.Errorf("status %d, and the link is taken to be from %v", r.status, got)
	}
	if r := get(t, undated+"&issued=5000"); r.status != http.StatusNotFound {
		t.Errorf("with a time added: status %d", r.status)
	}
}

func TestAHistorySaysWhenItIsCutOff(t *testing.T) {
	s := newSite(t)
	for _, limited := range []bool{false, true} {
		address := s.showHistory("orca", steppedHistory(3))
		s.mu.Lock()
		s.history.Limited = limited
		s.mu.Unlock()
		if says := strings.Contains(get(t, address).body, `id="limited"`); says != limited {
			t.Errorf("cut off: %v, and says so: %v", limited, says)
		}
	}
}
