package apierror_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"sweepbot/internal/apierror"
)

func TestKindOfStatus(t *testing.T) {
	for status, c := range map[int]struct {
		kind      apierror.Kind
		permanent bool
	}{
		0:   {apierror.Unavailable, false},
		302: {apierror.Unavailable, false},
		400: {apierror.Invalid, true},
		401: {apierror.Unauthorized, false},
		403: {apierror.Forbidden, true},
		404: {apierror.NotFound, true},
		408: {apierror.Unavailable, false},
		410: {apierror.NotFound, true},
		422: {apierror.Invalid, true},
		429: {apierror.RateLimited, false},
		500: {apierror.Unavailable, false},
		502: {apierror.Unavailable, false},
	} {
		err := &apierror.Error{Kind: apierror.KindOfStatus(status)}
		if err.Kind != c.kind || apierror.Permanent(err) != c.permanent {
			t.Errorf("%d: got kind %d, permanent %t; want %+v", status, err.Kind, apierror.Permanent(err), c)
		}
	}
}

func TestErrorsAsCallersSeeThem(t *testing.T) {
	const vague = "something failed; the bot's log has the cause"
	link := errors.New("GET https://example.com/?signature=secret")
	gone := &apierror.Error{Kind: apierror.NotFound, Message: "it is gone", NoEffect: true, Cause: link}
	for name, c := range map[string]struct {
		err                 error
		kind                apierror.Kind
		permanent, noEffect bool
		shown, logged       string
	}{
		"a platform's error":       {gone, apierror.NotFound, true, true, "it is gone", link.Error()},
		"a wrapped one":            {fmt.Errorf("read: %w", gone), apierror.NotFound, true, true, "it is gone", "read: " + link.Error()},
		"one with no cause":        {&apierror.Error{Kind: apierror.NotConfigured, Message: "no"}, apierror.NotConfigured, true, false, "no", "no"},
		"one with no words":        {&apierror.Error{Cause: link}, apierror.Unavailable, false, false, vague, link.Error()},
		"a timeout may have acted": {context.DeadlineExceeded, apierror.Unavailable, false, false, vague, "context deadline exceeded"},
	} {
		if !apierror.Is(c.err, c.kind) || apierror.Is(c.err, apierror.Forbidden) {
			t.Errorf("%s: got kind %d", name, apierror.Of(c.err).Kind)
		}
		if apierror.Permanent(c.err) != c.permanent || apierror.Of(c.err).NoEffect != c.noEffect {
			t.Errorf("%s: got %+v", name, apierror.Of(c.err))
		}
		if apierror.Describe(c.err) != c.shown || c.err.Error() != c.logged {
			t.Errorf("%s: shows %q and logs %q", name, apierror.Describe(c.err), c.err)
		}
	}
	if !errors.Is(gone, link) {
		t.Error("the cause is not in the chain")
	}
}

func TestSuccessIsOfNoKind(t *testing.T) {
	if apierror.Is(nil, apierror.Unavailable) || apierror.Permanent(nil) || apierror.Of(nil).NoEffect {
		t.Error("nil counts as an error")
	}
}
