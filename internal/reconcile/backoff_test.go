package reconcile

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"sweepbot/internal/apierror"
	"sweepbot/internal/commands"
	"sweepbot/internal/store"
)

var (
	errOutage    = errors.New("502")
	errForbidden = fmt.Errorf("wrapped: %w", &apierror.Error{Kind: apierror.Forbidden})
	errThrottled = &apierror.Error{Kind: apierror.RateLimited, RetryAfter: time.Minute}
)

func TestNextPass(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	soon, later := now.Add(2*time.Second), now.Add(time.Hour)
	for name, c := range map[string]struct {
		asked    wakeups
		err      error
		failures int
		stopping bool
		want     store.Next
	}{
		"nothing is left":                  {failures: 3, want: store.Next{Optional: true}},
		"a run is to be polled":            {asked: wakeups{owed: later}, want: store.Next{Due: later}},
		"only results are read again":      {asked: wakeups{optional: soon}, want: store.Next{Due: soon, Optional: true}},
		"the earlier wish wins":            {asked: wakeups{owed: later, optional: soon}, want: store.Next{Due: soon}},
		"a first error":                    {err: errOutage, want: store.Next{Due: now.Add(time.Second), Failures: 1}},
		"the pause doubles":                {err: errOutage, failures: 3, want: store.Next{Due: now.Add(8 * time.Second), Failures: 4}},
		"the pause has a bound":            {err: errOutage, failures: 70, want: store.Next{Due: now.Add(15 * time.Minute), Failures: 71}},
		"an error does not delay a poll":   {asked: wakeups{owed: soon}, err: errOutage, failures: 9, want: store.Next{Due: soon, Failures: 10}},
		"a day of errors ends the tries":   {err: errOutage, failures: 99, want: store.Next{Failures: 100}},
		"but not those for a live run":     {asked: wakeups{owed: later}, err: errOutage, failures: 99, want: store.Next{Due: later, Failures: 100}},
		"a rate limit is not a failure":    {err: errThrottled, failures: 2, want: store.Next{Due: now, PausedUntil: now.Add(time.Minute), Failures: 2}},
		"a shutdown hands the work onward": {err: context.Canceled, stopping: true, want: store.Next{Due: now}},
	} {
		if got := nextPass(c.asked, c.err, c.failures, c.stopping, now); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestWhenAnErrorIsToldAndARequestRefused(t *testing.T) {
	for name, c := range map[string]struct {
		kind         store.RequestKind
		command      *commands.Command
		err          error
		failures     int
		age          time.Duration
		told, giveUp bool
	}{
		"no error":                      {failures: 50, age: time.Hour},
		"a refusal":                     {err: errForbidden, told: true, giveUp: true},
		"one error for an old request":  {err: errOutage, age: time.Hour},
		"many errors for a new request": {err: errOutage, failures: 6, age: time.Minute, told: true},
		"many errors for an old one":    {err: errOutage, failures: 6, age: time.Hour, told: true, giveUp: true},
		"a cancellation waits":          {command: &commands.Command{Verb: commands.Cancel}, err: errOutage, failures: 6, age: time.Hour, told: true},
		"so does an unknown label":      {kind: store.ByLabel, err: errOutage, failures: 6, age: time.Hour, told: true},
		"a long rate limit":             {err: errThrottled, failures: 50, age: time.Hour},
		"a shutdown":                    {err: context.Canceled, failures: 50, age: time.Hour},
	} {
		told, giveUp := shouldReportError(c.err, c.failures), shouldGiveUp(store.Request{Kind: c.kind}, c.command, c.err, c.failures, c.age)
		if told != c.told || giveUp != c.giveUp {
			t.Errorf("%s: told %t and given up %t, want %t and %t", name, told, giveUp, c.told, c.giveUp)
		}
	}
}

func TestAnOwnRunIsPassedOverOnlyForAnErrorThatLasts(t *testing.T) {
	notFound := &apierror.Error{Kind: apierror.NotFound}
	for name, c := range map[string]struct {
		err        error
		failingFor time.Duration
		want       ownRunState
	}{
		"a first 404":          {notFound, 0, ownRunUnreadable},
		"404 for some minutes": {notFound, 3 * time.Minute, ownRunGone},
		"403 for an hour":      {errForbidden, time.Hour, ownRunUnreadable},
		"any error for days":   {errOutage, 48 * time.Hour, ownRunSettled},
		"past a limit":         {&apierror.Error{Kind: apierror.Invalid}, 0, ownRunSettled},
	} {
		if got := stateAfterError(c.err, c.failingFor); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
