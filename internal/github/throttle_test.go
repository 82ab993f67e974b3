package github

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAReadWaitsOutAShortLimit(t *testing.T) {
	for name, c := range map[string]struct {
		method         string
		limit, timeout time.Duration
		waited         time.Duration
		sent           bool
	}{
		"no limit":             {http.MethodGet, 0, time.Hour, 0, true},
		"a short limit":        {http.MethodGet, 2 * time.Second, time.Hour, 2 * time.Second, true},
		"a long limit":         {http.MethodGet, 3 * time.Second, time.Hour, 0, false},
		"a write":              {http.MethodPost, time.Second, time.Hour, 0, false},
		"a read that gives up": {http.MethodGet, 2 * time.Second, time.Second, time.Second, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			sent := false
			next := transportFunc(func(*http.Request) (*http.Response, error) {
				sent = true
				return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
			})
			limited := &throttle{next: next, now: time.Now, until: began.Add(c.limit)}
			ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
			defer cancel()
			response, err := limited.RoundTrip(httptest.NewRequestWithContext(ctx, c.method, "http://127.0.0.1/", nil))
			if err == nil {
				defer response.Body.Close()
			}
			if waited := time.Since(began); sent != c.sent || (err == nil) != c.sent || waited != c.waited {
				t.Errorf("%s: sent %t after %s with error %v, want %t after %s", name, sent, waited, err, c.sent, c.waited)
			}
		})
	}
}
