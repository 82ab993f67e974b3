package reconcile

import (
	"context"
	"errors"
	"time"

	"sweepbot/internal/apierror"
	"sweepbot/internal/commands"
	"sweepbot/internal/store"
	"sweepbot/internal/yamldoc"
)

const (
	// After this many failed passes in a row, the pull request is told of an error that may pass.
	failuresBeforeTelling = 6
	// After this many errors about a run, which takes three minutes, a refusal is taken to last.
	errorsBeforeFinal = 8
	// After maxFailures, about a day's worth, only a new event or a run under way starts another try.
	maxFailures = 100
	maxBackoff  = 15 * time.Minute
	// requestTimeout is how old a request must be before it is refused for an error that may pass.
	requestTimeout = 5 * time.Minute
)

// wakeups are the times by which a pass has asked for another. Nobody waits for an optional one.
type wakeups struct{ owed, optional time.Time }

// nextPass is when a subject is next due, after a pass that ended with err. Stopping means that the server is.
func nextPass(asked wakeups, err error, failuresBefore int, stopping bool, now time.Time) store.Next {
	due := earliest(asked.owed, asked.optional)
	switch {
	case err == nil:
		return store.Next{Due: due, Optional: asked.owed.IsZero()}
	case stopping:
		return store.Next{Due: now, Failures: failuresBefore}
	case apierror.Is(err, apierror.RateLimited):
		return store.Next{Due: now, PausedUntil: now.Add(apierror.Of(err).RetryAfter), Failures: failuresBefore}
	case failuresBefore+1 >= maxFailures:
		return store.Next{Due: due, Failures: failuresBefore + 1}
	}
	pause := min(time.Second<<min(failuresBefore, 10), maxBackoff)
	return store.Next{Due: earliest(due, now.Add(pause)), Failures: failuresBefore + 1}
}

// shouldReportError reports whether an error is told on the pull request, rather than only waited out.
func shouldReportError(err error, failuresBefore int) bool {
	if err == nil || errors.Is(err, context.Canceled) || apierror.Is(err, apierror.RateLimited) {
		return false
	}
	return apierror.Permanent(err) || failuresBefore >= failuresBeforeTelling
}

// shouldGiveUp reports whether a request of some age is refused for an error. Its command is nil where that is not known.
func shouldGiveUp(request store.Request, command *commands.Command, err error, failuresBefore int, age time.Duration) bool {
	// Refusing a cancellation would let runs start, and a label that may be a command could be told nothing.
	mustWait := command != nil && command.Verb == commands.Cancel || command == nil && request.Kind == store.ByLabel
	return shouldReportError(err, failuresBefore) && (apierror.Permanent(err) || age > requestTimeout && !mustWait)
}

// isFileError reports whether an error is about what a file says.
func isFileError(err error) bool {
	_, is := errors.AsType[*yamldoc.Error](err)
	return is
}

// isFinal reports whether no waiting would fix an error. A 403 or a 404 may pass.
func isFinal(err error) bool {
	return isFileError(err) || apierror.Is(err, apierror.Invalid) || apierror.Is(err, apierror.NotConfigured)
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
