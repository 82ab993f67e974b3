package github

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	gh "github.com/google/go-github/v60/github"

	"sweepbot/internal/apierror"
)

const (
	// GitHub asks for this pause when a rate limit names none, and for longer ones if it recurs.
	defaultPause = time.Minute
	maxDoublings = 4
)

// rateLimitError is the error of a request that a rate limit has stopped.
func rateLimitError(pause time.Duration) error {
	return &apierror.Error{Kind: apierror.RateLimited, RetryAfter: max(pause, time.Second), NoEffect: true, Message: "GitHub's rate limit was reached"}
}

// throttle turns a rate limit into an error, and gives that to every
// request until the limit ends, without sending it.
type throttle struct {
	next http.RoundTripper
	now  func() time.Time

	mu    sync.Mutex
	until time.Time
	// strikes counts the limits since a request last got through.
	strikes int
}

func (t *throttle) RoundTrip(request *http.Request) (*http.Response, error) {
	t.mu.Lock()
	until := t.until
	t.mu.Unlock()
	if t.now().Before(until) {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, rateLimitError(until.Sub(t.now()))
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	limited := rateLimited(response)
	until = t.record(request, response.Header, limited)
	if limited {
		_ = response.Body.Close()
		return nil, rateLimitError(until.Sub(t.now()))
	}
	return response, nil
}

// record notes what a reply says of the limit, and returns when that ends.
func (t *throttle) record(request *http.Request, header http.Header, limited bool) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	if until := resumeAt(header, limited, t.strikes, now); until.After(t.until) {
		// Requests that were in flight together count as one strike.
		if limited && !now.Before(t.until) {
			t.strikes++
		}
		t.until = until
	} else if !limited && !asksForToken(request) { // Tokens are given out regardless.
		t.strikes = 0
	}
	return t.until
}

// rateLimited tells a rate limit from a missing permission, which is also a 403.
func rateLimited(response *http.Response) bool {
	if response.StatusCode != http.StatusForbidden {
		return response.StatusCode == http.StatusTooManyRequests
	}
	defer response.Body.Close() // CheckResponse reads it, and leaves a copy in its place.
	refusal, plain := errors.AsType[*gh.ErrorResponse](gh.CheckResponse(response))
	return !plain || response.Header.Get("Retry-After") != "" || strings.Contains(refusal.Message, "rate limit")
}

// resumeAt is when GitHub takes requests again, or the zero time if it does now.
func resumeAt(header http.Header, limited bool, strikes int, now time.Time) time.Time {
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil && limited {
		return now.Add(time.Duration(max(seconds, 1)) * time.Second)
	}
	if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil && header.Get("X-RateLimit-Remaining") == "0" {
		return now.Add(max(time.Unix(reset, 0).Sub(now), time.Second))
	}
	if limited {
		return now.Add(defaultPause << min(strikes, maxDoublings))
	}
	return time.Time{}
}
