package fake

import (
	"math"
	"net/http"
	"strconv"
	"time"
)

const limitsPage = "https://docs.github.com/rest/overview/rate-limits-for-the-rest-api"

// quota is where an installation stands with its rate limits.
type quota struct {
	used  int
	reset time.Time
	// The secondary limit answers with throttleStatus until throttleEnd.
	throttleStatus int
	throttleEnd    time.Time
}

// ExhaustRateLimit uses up the installation's primary limit: its requests get
// 403 until a time, which is rounded up to a second. A past time lifts it.
func (g *GitHub) ExhaustRateLimit(until time.Time) {
	defer g.edit()()
	q := &g.installation.quota
	q.used = g.options.RateLimit
	q.reset = until.Add(time.Second - 1).Truncate(time.Second)
}

// Throttle trips the installation's secondary limit: for a while, its requests
// get status, 403 or 429, with Retry-After. A length of 0 lifts it.
func (g *GitHub) Throttle(status int, length time.Duration) {
	defer g.edit()()
	q := &g.installation.quota
	q.throttleStatus = status
	q.throttleEnd = g.clock().Add(length)
}

// admit refuses a request of the installation while one of its limits holds.
func (g *GitHub) admit() error {
	q, now := &g.installation.quota, g.clock()
	if !now.Before(q.reset) {
		q.used = 0
		q.reset = g.now().Add(time.Hour)
	}
	switch {
	case q.used >= g.options.RateLimit:
		refused := refuse(http.StatusForbidden, "API rate limit exceeded for installation ID %d.", g.installation.id)
		refused.Docs = limitsPage
		return refused
	case now.Before(q.throttleEnd):
		return secondaryLimit(q.throttleStatus, q.throttleEnd.Sub(now))
	}
	return nil
}

func secondaryLimit(status int, wait time.Duration) *apiError {
	return &apiError{
		status: status, retryAfter: int(math.Ceil(wait.Seconds())), Docs: limitsPage + "#about-secondary-rate-limits",
		Message: "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.",
	}
}

func (g *GitHub) reportQuota(header http.Header) {
	q := g.installation.quota
	header.Set("X-RateLimit-Resource", "core")
	header.Set("X-RateLimit-Limit", strconv.Itoa(g.options.RateLimit))
	header.Set("X-RateLimit-Used", strconv.Itoa(q.used))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(g.options.RateLimit-q.used))
	header.Set("X-RateLimit-Reset", strconv.FormatInt(q.reset.Unix(), 10))
}
