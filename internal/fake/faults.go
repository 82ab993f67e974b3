package fake

import (
	"net/http"
	"sync"

	"sweepbot/internal/fake/fault"
)

// These stand for a status in Fail, LoseReply and Outage.
const (
	// Hangup closes the connection with no reply.
	Hangup = fault.Hangup
	// Empty, HTML and EmptyObject are a 200 with no body, with an error page, and with {}.
	Empty       = fault.Empty
	HTML        = fault.HTML
	EmptyObject = fault.EmptyObject
)

// Fail answers the route's next n requests with status, without handling them.
// Faults on one route take their turns in the order given. Close returns an
// error for any that has not fired.
func (g *GitHub) Fail(route Route, n, status int) {
	g.inject(route, n, fault.Fault{Status: status, Unhandled: true})
}

// LoseReply handles the route's next n requests, and then answers with status.
func (g *GitHub) LoseReply(route Route, n, status int) {
	g.inject(route, n, fault.Fault{Status: status})
}

// Before calls hook before handling each of the route's next n requests. The
// hook may block, and may call any method but Close.
func (g *GitHub) Before(route Route, n int, hook func()) {
	g.inject(route, n, fault.Fault{Before: hook})
}

// LagArtifacts makes the next n lists of a run's artifacts empty.
func (g *GitHub) LagArtifacts(n int) { g.inject(RouteListArtifacts, n, fault.Fault{Lagging: true}) }

// Outage is Fail for all the route's requests until end is called. It must meet at least one.
func (g *GitHub) Outage(route Route, status int) (end func()) {
	return g.begin(route, fault.Fault{Status: status, Unhandled: true})
}

// Stall holds the route's requests until end or Close is called. One whose client
// gives up is never handled. It must meet at least one.
func (g *GitHub) Stall(route Route) (end func()) {
	stall := make(chan struct{})
	endOutage := g.begin(route, fault.Fault{Stall: stall})
	end = sync.OnceFunc(func() {
		endOutage()
		close(stall)
	})
	defer g.edit()()
	g.endStalls = append(g.endStalls, end)
	return end
}

// WithdrawFaults takes back the route's counted faults that have not fired. It is for
// a test that deals out faults at random, and cannot know how many requests will come.
func (g *GitHub) WithdrawFaults(route Route) {
	defer g.edit()()
	g.faults.Withdraw(route)
}

func (g *GitHub) inject(route Route, n int, f fault.Fault) {
	defer g.edit()()
	g.faults.Add(route, n, f)
}

func (g *GitHub) begin(route Route, f fault.Fault) (end func()) {
	defer g.edit()()
	endOutage := g.faults.Begin(f, route)
	return func() {
		defer g.edit()()
		endOutage()
	}
}

// receive counts a request and returns its fault.
func (g *GitHub) receive(e endpoint, method string) fault.Fault {
	defer g.edit()()
	g.traffic.Requests[e.route]++
	if e.need.level == "write" {
		g.traffic.Writes++
	}
	return g.nextFault(e.route, method)
}

func (g *GitHub) nextFault(route Route, method string) fault.Fault {
	if f, found := g.faults.Next(route); found {
		return f
	}
	return g.chaos.requestFault(method)
}

// delay holds a request for as long as its fault says, and drops it if the client gives up.
func (g *GitHub) delay(f fault.Fault, r *http.Request) {
	if f.Delay(r) {
		return
	}
	defer g.edit()()
	g.traffic.Abandoned++
	panic(http.ErrAbortHandler)
}

func refusalOf(f fault.Fault) *apiError {
	if f.RetryAfter > 0 {
		return secondaryLimit(f.Status, f.RetryAfter)
	}
	if f.Status == http.StatusNotFound {
		return errNotFound // Nothing tells a stray one from a true one.
	}
	return refuse(f.Status, "%s (simulated)", http.StatusText(f.Status))
}
