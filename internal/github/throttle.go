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
	// shortPause is the most that a read waits for a limit to end.
	shortPause = 2 * time.Second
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
	// An error would cost the pass all that it has read. A write does not wait, since a kill would leave it in doubt.
	if pause := t.remaining(); request.Method == http.MethodGet && pause > 0 && pause <= shortPause {
		select {
		case <-request.Context().Done():
			return nil, request.Context().Err()
		case <-time.After(pause):
		}
	}
	if pause := t.remaining(); pause > 0 {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, rateLimitError(pause)
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	limited := rateLimited(response)
	until := t.record(request, response.Header, limited)
	if limited {
		_ = response.Body.Close()
		return nil, rateLimitError(until.Sub(t.now()))
	}
	return response, nil
}

// remaining is how long the limit still lasts. It is not positive where there is none.
func (t *throttle) remaining() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.until.Sub(t.now())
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
