package fake

import (
	"net/http"
	"slices"
)

// Hangup stands for a status, and closes the connection with no reply. Go's HTTP
// client sends a GET again by itself when that happens on a reused connection.
const Hangup = -1

// fault is what happens to one request. The zero value is nothing.
type fault struct {
	before func()
	// status replaces the reply, unless it is 0.
	status int
	// unhandled keeps the request from having any effect.
	unhandled bool
}

// Fail answers the route's next n requests with status, without handling them.
// Faults on one route take their turns in the order given.
func (g *GitHub) Fail(route Route, n, status int) {
	g.inject(route, n, fault{status: status, unhandled: true})
}

// LoseReply handles the route's next n requests, and then answers with status.
func (g *GitHub) LoseReply(route Route, n, status int) { g.inject(route, n, fault{status: status}) }

// Before calls hook before handling each of the route's next n requests. The
// hook may block, and may call any method but Close.
func (g *GitHub) Before(route Route, n int, hook func()) { g.inject(route, n, fault{before: hook}) }

func (g *GitHub) inject(route Route, n int, f fault) {
	defer g.edit()()
	g.faults[route] = append(g.faults[route], slices.Repeat([]fault{f}, n)...)
}

// receive counts a request and returns its fault.
func (g *GitHub) receive(route Route) (next fault) {
	defer g.edit()()
	g.requests[route]++
	if waiting := g.faults[route]; len(waiting) > 0 {
		next, g.faults[route] = waiting[0], waiting[1:]
	}
	return next
}

func (f fault) around(handle func() reply) (answer reply) {
	if f.before != nil {
		f.before()
	}
	if !f.unhandled {
		answer = handle()
	}
	switch f.status {
	case 0:
		return answer
	case Hangup:
		panic(http.ErrAbortHandler)
	}
	return refusal(refuse(f.status, "%s (simulated)", http.StatusText(f.status)))
}
