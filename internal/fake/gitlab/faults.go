package gitlab

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"sweepbot/internal/fake/fault"
)

// These stand for a status in Fail, LoseReply and Outage.
const (
	// Hangup closes the connection with no reply.
	Hangup = fault.Hangup
	// Empty200, HTML and EmptyObject are a 200 with no body, with an error page, and with {}.
	Empty200    = fault.Empty
	HTML        = fault.HTML
	EmptyObject = fault.EmptyObject
)

// Fail answers the route's next n requests with status, without handling them.
// Faults on one route take their turns in the order given.
func (g *GitLab) Fail(route Route, n, status int) {
	g.inject(route, n, fault.Fault{Status: status, Unhandled: true})
}

// LoseReply handles the route's next n requests, and then answers with status.
func (g *GitLab) LoseReply(route Route, n, status int) {
	g.inject(route, n, fault.Fault{Status: status})
}

// Before calls hook before handling each of the route's next n requests. The
// hook may block, and may call any method but Close.
func (g *GitLab) Before(route Route, n int, hook func()) {
	g.inject(route, n, fault.Fault{Before: hook})
}

// Outage is Fail for all the route's requests until end is called. It must meet at least one.
func (g *GitLab) Outage(route Route, status int) (end func()) {
	return g.begin(fault.Fault{Status: status, Unhandled: true}, route)
}

// Throttle answers every call of the API with 429 and this Retry-After until end is called. It must meet at least one.
func (g *GitLab) Throttle(retryAfter time.Duration) (end func()) {
	f := fault.Fault{Status: http.StatusTooManyRequests, RetryAfter: retryAfter, Unhandled: true}
	return g.begin(f, slices.Sorted(maps.Keys(g.handlers()))...)
}

// Unfired names the injected faults that no request has met, or is nil. A test
// that injects any must end by failing on it.
func (g *GitLab) Unfired() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.faults.Unfired()
}

// Chaos makes requests go wrong at random. The seed decides the fate of the nth. The zero value is none.
type Chaos struct {
	Seed uint64
	// Requests is the share of API calls and downloads that get a 5xx or a 429, or lose their reply.
	Requests float64
	// BadReplies is the share of the others that get an empty 200, an HTML 200 or a stray 404.
	BadReplies float64
}

// SetChaos replaces the chaos. Chaos{} ends it.
func (g *GitLab) SetChaos(settings Chaos) {
	defer g.edit()()
	g.chaos = settings
	g.dice = fault.NewDice(settings.Seed, 3) // The simulated GitHub has the first two streams.
}

func (g *GitLab) inject(route Route, n int, f fault.Fault) {
	defer g.edit()()
	g.faults.Add(route, n, f)
}

func (g *GitLab) begin(f fault.Fault, routes ...Route) (end func()) {
	defer g.edit()()
	endOutage := g.faults.Begin(f, routes...)
	return func() {
		defer g.edit()()
		endOutage()
	}
}

// receive counts a request and returns its fault.
func (g *GitLab) receive(route Route, method string) fault.Fault {
	defer g.edit()()
	g.requests[route]++
	if f, found := g.faults.Next(route); found {
		return f
	}
	mishap, f := g.dice.Request(method, g.chaos.Requests, g.chaos.BadReplies)
	if mishap != "" {
		g.mishaps[mishap]++
	}
	return f
}

// serve answers a request with what handle returns, unless a fault comes between.
func (g *GitLab) serve(route Route, w http.ResponseWriter, r *http.Request, handle func() reply) {
	f := g.receive(route, r.Method)
	if !f.Delay(r) {
		return
	}
	var answer reply
	if !f.Unhandled {
		answer = handle()
	}
	if f.Garbles() {
		f.Garble(w)
		return
	}
	if f.Status != 0 {
		answer = refuse(f.Status)
	}
	if f.Status == http.StatusTooManyRequests {
		seconds := int(cmp.Or(f.RetryAfter, time.Second).Seconds())
		answer.header = map[string]string{"Retry-After": strconv.Itoa(seconds)}
	}
	answer.write(w)
}
