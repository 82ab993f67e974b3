// Package fault holds what the simulated GitHub and GitLab share in going wrong:
// the faults, when each fires, and the replies that are not what was asked for.
package fault

import (
	"io"
	"net/http"
	"time"
)

// These stand for a status wherever a fault takes one.
const (
	// Hangup closes the connection with no reply. Go's HTTP client sends a GET
	// again by itself when that happens on a reused connection.
	Hangup = -1 - iota
	// Empty is a 200 with no body.
	Empty
	// HTML is a 200 with a proxy's error page.
	HTML
	// EmptyObject is a 200 with the body {}.
	EmptyObject
)

// Header marks a 200 that is wrong on purpose, so that no check of the traffic objects.
const Header = "X-Simulated-Fault"

const errorPage = "<!DOCTYPE html>\n<html><body><h1>We could not respond to your request in time (simulated)</h1></body></html>\n"

// Fault is what happens to one request. The zero value is nothing.
type Fault struct {
	// Before is called first.
	Before func()
	// Stall, unless it is nil, holds the request until it is closed.
	Stall <-chan struct{}
	// Status replaces the reply, unless it is 0.
	Status int
	// RetryAfter, unless it is 0, makes that reply a rate limit.
	RetryAfter time.Duration
	// Unhandled keeps the request from having any effect.
	Unhandled bool
	// Lagging answers from before the list had any entry.
	Lagging bool
}

// Delay calls the hook and waits out the stall. It reports false if the client gives up in the stall.
func (f Fault) Delay(r *http.Request) bool {
	if f.Before != nil {
		f.Before()
	}
	if f.Stall == nil {
		return true
	}
	select {
	case <-f.Stall:
		return true
	case <-r.Context().Done():
		return false
	}
}

// Garbles reports whether Garble writes the reply. A real status is for each simulator to put in its own words.
func (f Fault) Garbles() bool { return f.Status < 0 }

// Garble answers with what Status stands for.
func (f Fault) Garble(w http.ResponseWriter) {
	mediaType, body := "application/json", ""
	switch f.Status {
	case Hangup:
		panic(http.ErrAbortHandler)
	case HTML:
		mediaType = "text/html; charset=utf-8"
		body = errorPage
	case EmptyObject:
		body = "{}"
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set(Header, "true")
	_, _ = io.WriteString(w, body) // A client that has gone needs no reply.
}
