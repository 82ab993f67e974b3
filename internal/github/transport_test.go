package github

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sweepbot/internal/apierror"
)

var scriptedKey = sync.OnceValue(func() string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
})

// scripted is an App before a server whose replies a test dictates, for any
// number of installations. Its tokens are always due for renewal.
type scripted struct {
	*testing.T
	app *App
	now time.Time
	// statuses are those of the requests that left, other than for tokens.
	statuses []int
	tokens   int
}

func newScripted(t *testing.T, reply http.HandlerFunc) *scripted {
	s := &scripted{T: t, now: time.Now().Truncate(time.Second)}
	mux := http.NewServeMux()
	mux.Handle("/repos/", reply)
	mux.HandleFunc("POST /app/installations/{id}/access_tokens", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"token": %q, "expires_at": %q}`, rand.Text(), time.Now().Format(time.RFC3339))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	var err error
	s.app, err = NewApp(Credentials{AppID: 1, PrivateKey: scriptedKey(), WebhookSecret: "secret", APIURL: server.URL},
		WithClock(func() time.Time { return s.now }),
		WithRequestCounter(func(_ string, status int) {
			if status == http.StatusCreated {
				s.tokens++
			} else {
				s.statuses = append(s.statuses, status)
			}
		}))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *scripted) send(installation int64, method, path string) (string, error) {
	var body strings.Builder
	_, err := call(s.Context(), s.app.installation(installation), method, "repos/o/r/"+path, nil, &body)
	return body.String(), wrap("send", err)
}

func (s *scripted) expect(installation int64, path, want string) {
	s.Helper()
	if got, err := s.send(installation, http.MethodGet, path); got != want || err != nil {
		s.Errorf("%s: got %q, %v; want %q", path, got, err, want)
	}
}

func (s *scripted) expectStatuses(want ...int) {
	s.Helper()
	if !slices.Equal(s.statuses, want) {
		s.Errorf("GitHub answered %v, want %v", s.statuses, want)
	}
}

// tagged serves a text as GitHub does, inviting a cache not to ask for a minute.
func tagged(text *string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(*text))))
		w.Header().Set("Cache-Control", "private, max-age=60")
		w.Header().Set("Vary", "Authorization")
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(*text))
	}
}

func TestReadsAreConditionalAndNeverStale(t *testing.T) {
	text := `"old"`
	s := newScripted(t, tagged(&text))
	s.expect(1, "pulls/1", `"old"`)
	s.expect(1, "pulls/1", `"old"`)
	s.expect(2, "pulls/1", `"old"`)
	text = `"new"`
	s.expect(1, "pulls/1", `"new"`)
	s.expect(1, "pulls/1", `"new"`)
	s.expectStatuses(200, 304, 200, 200, 304)
	if s.tokens != 5 {
		t.Errorf("%d tokens, want a new one for each read", s.tokens)
	}
}

func TestSomeRepliesAreNotKept(t *testing.T) {
	for path, text := range map[string]string{
		"git/blobs/c0de":    `"a blob"`,
		"git/trees/c0de":    `"a tree"`,
		"issues/1/comments": "[" + strings.Repeat("{},", pageSize-1) + "{}]",
	} {
		s := newScripted(t, tagged(&text))
		s.expect(1, path, text)
		s.expect(1, path, text)
		s.expectStatuses(200, 200)
	}
}

func TestKeptRepliesAreBounded(t *testing.T) {
	text := `"text"`
	s := newScripted(t, tagged(&text))
	s.app.replies = newReplyCache(3*replyOverhead - 1) // Room for two.
	for _, pull := range []string{"1", "2", "1", "3", "1", "2"} {
		s.expect(1, "pulls/"+pull, text)
	}
	s.expectStatuses(200, 200, 304, 200, 304, 200)
}

func TestRateLimitHoldsBackItsInstallationAlone(t *testing.T) {
	for name, limit := range map[string]struct {
		status           int
		retryAfter, body string
		reset, want      time.Duration
	}{
		"primary":                {status: 403, reset: time.Hour, want: time.Hour},
		"primary as 429":         {status: 429, reset: time.Hour, want: time.Hour},
		"secondary":              {status: 403, retryAfter: "7", want: 7 * time.Second},
		"retry-after wins":       {status: 429, retryAfter: "7", reset: time.Hour, want: 7 * time.Second},
		"secondary with no time": {status: 403, body: `{"message": "You have exceeded a secondary rate limit."}`, want: time.Minute},
		"bare 429":               {status: 429, want: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			var s *scripted
			s = newScripted(t, func(w http.ResponseWriter, r *http.Request) {
				if path.Base(r.URL.Path) != "limited" {
					_, _ = io.WriteString(w, "[]")
					return
				}
				if limit.reset != 0 {
					w.Header().Set("X-RateLimit-Remaining", "0")
					w.Header().Set("X-RateLimit-Reset", fmt.Sprint(s.now.Add(limit.reset).Unix()))
				}
				w.Header().Set("Retry-After", limit.retryAfter)
				w.WriteHeader(limit.status)
				_, _ = io.WriteString(w, limit.body)
			})
			for _, path := range []string{"limited", "dispatches"} {
				_, err := s.send(1, http.MethodPost, path)
				if got := apierror.Of(err); got.Kind != apierror.RateLimited || got.RetryAfter != limit.want || !got.NoEffect {
					t.Errorf("%s: a pause of %v after %v", path, got.RetryAfter, err)
				}
			}
			if s.tokens != 1 {
				t.Error("a token was asked for during the limit")
			}
			s.expect(2, "pulls/1", "[]")
			s.now = s.now.Add(limit.want)
			s.expect(1, "pulls/1", "[]")
			s.expectStatuses(limit.status, 200, 200)
		})
	}
}

func TestUnnamedPausesGrowUntilARequestGetsThrough(t *testing.T) {
	s := newScripted(t, func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) == "limited" {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	var pauses []time.Duration
	for _, path := range []string{"limited", "limited", "limited", "free", "limited"} {
		_, err := s.send(1, http.MethodGet, path)
		pause := apierror.Of(err).RetryAfter
		pauses = append(pauses, pause/time.Minute)
		s.now = s.now.Add(pause)
	}
	if want := []time.Duration{1, 2, 4, 0, 1}; !slices.Equal(pauses, want) {
		t.Errorf("paused for %d minutes, want %d", pauses, want)
	}
}

func TestMissingPermissionIsNoRateLimit(t *testing.T) {
	s := newScripted(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"message": "Resource not accessible by integration"}`, http.StatusForbidden)
	})
	for range 2 {
		if _, err := s.send(1, http.MethodGet, "pulls/1"); !apierror.Is(err, apierror.Forbidden) || !strings.Contains(apierror.Describe(err), "not accessible") {
			t.Errorf("got %v", err)
		}
	}
	s.expectStatuses(403, 403)
}

func TestPostWhoseReplyIsLostIsSentOnce(t *testing.T) {
	arrivals := make(chan struct{}, 10)
	s := newScripted(t, func(http.ResponseWriter, *http.Request) {
		arrivals <- struct{}{}
		panic(http.ErrAbortHandler)
	})
	if _, err := s.send(1, http.MethodPost, "dispatches"); err == nil || apierror.Of(err).NoEffect || len(arrivals) != 1 {
		t.Errorf("%d arrivals, and %v", len(arrivals), err)
	}
	s.expectStatuses(0)
}
