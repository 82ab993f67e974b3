// Package apierror is the one type of error for all platforms, so that a caller
// can decide what to do without knowing which platform it has called.
package apierror

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"
)

// Kind says what an error means for the caller.
type Kind int

const (
	// Unavailable may pass by itself: a 5xx, a timeout or a malformed reply.
	// It is also the kind of any error that does not come from a platform.
	Unavailable Kind = iota
	// RateLimited passes after RetryAfter.
	RateLimited
	// Unauthorized means bad credentials, which the operator can renew.
	Unauthorized
	// NotFound means that the thing is missing from a repository or project that can be read.
	NotFound
	// Forbidden means that the platform does not let the bot do this.
	Forbidden
	// Invalid means that the platform rejects the request, or that it is past one of our limits.
	Invalid
	// NotConfigured means that the operator has not let this repository use the platform.
	NotConfigured
)

// Error is a failed call to a platform.
type Error struct {
	Kind Kind
	// Status is the HTTP status, or 0 if no reply came.
	Status     int
	RetryAfter time.Duration
	// NoEffect means that the request certainly changed nothing, so it is safe to send again.
	NoEffect bool
	// Message is for users. It holds no address, since one can be a signed link.
	Message string
	// Cause is for the log, and may be nil.
	Cause error
}

func (e *Error) Error() string {
	if e.Cause == nil {
		return e.Message
	}
	return e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }

// Of returns the Error in err's chain, or the zero value.
func Of(err error) Error {
	if found, ok := errors.AsType[*Error](err); ok {
		return *found
	}
	return Error{}
}

// Is reports whether err is an error of this kind.
func Is(err error, kind Kind) bool { return err != nil && Of(err).Kind == kind }

// Permanent reports whether the same request would be refused again.
func Permanent(err error) bool {
	return slices.Contains([]Kind{NotFound, Forbidden, Invalid, NotConfigured}, Of(err).Kind)
}

// Describe words an error for users.
func Describe(err error) string {
	return cmp.Or(Of(err).Message, "something failed; the bot's log has the cause")
}

// KindOfStatus is the kind of an HTTP error status.
func KindOfStatus(status int) Kind {
	switch {
	case status == http.StatusTooManyRequests:
		return RateLimited
	case status == http.StatusUnauthorized:
		return Unauthorized
	case status == http.StatusForbidden:
		return Forbidden
	case status == http.StatusNotFound, status == http.StatusGone:
		return NotFound
	case status >= 400 && status < 500 && status != http.StatusRequestTimeout:
		return Invalid
	}
	return Unavailable
}
