package github

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v60/github"

	"sweepbot/internal/apierror"
)

// ErrHidden means that the App cannot see the repository at all: it is
// uninstalled, or the repository has left the installation. That may pass.
var ErrHidden = errors.New("the App cannot see the repository")

func hiddenError() error {
	return &apierror.Error{Message: "the App cannot see this repository; check its installation", NoEffect: true, Cause: ErrHidden}
}

var errMalformed error = &apierror.Error{Message: "GitHub's reply was empty or malformed"}

// limitError is an input past one of our own limits.
func limitError(format string, args ...any) error {
	return &apierror.Error{Kind: apierror.Invalid, Message: fmt.Sprintf(format, args...)}
}

// checked is wrap for a reply that must also be complete. go-github takes an empty reply for a zero value.
func checked(what string, err error, complete bool) error {
	if err == nil && !complete {
		err = errMalformed
	}
	return wrap(what, err)
}

// wrap turns the error of a call into an *apierror.Error. It keeps nil.
func wrap(what string, err error) error {
	if err == nil {
		return nil
	}
	if isUninstalled(err) {
		err = hiddenError()
	}
	wrapped := classify(err)
	wrapped.Cause = fmt.Errorf("%s: %w", what, err)
	return &wrapped
}

// isUninstalled reports whether GitHub gives no token, as for an installation that is deleted or suspended.
func isUninstalled(err error) bool {
	token, failed := errors.AsType[*ghinstallation.HTTPError](err)
	return failed && token.Response != nil && slices.Contains([]int{http.StatusForbidden, http.StatusNotFound}, token.Response.StatusCode)
}

func classify(err error) apierror.Error {
	if token, failed := errors.AsType[*ghinstallation.HTTPError](err); failed {
		cause := apierror.Of(token.RootCause)
		cause.NoEffect = true // Without a token the request never left.
		return cause
	}
	// go-github holds requests back by itself once a reply says that none remain.
	if limit, ok := errors.AsType[*gh.RateLimitError](err); ok {
		return apierror.Of(rateLimitError(time.Until(limit.Rate.Reset.Time)))
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return apierror.Error{NoEffect: network.Op == "dial"}
	}
	refusal, refused := errors.AsType[*gh.ErrorResponse](err)
	if !refused {
		return apierror.Of(err)
	}
	status := refusal.Response.StatusCode
	message := fmt.Sprintf("GitHub answered %d (%s)", status, cmp.Or(refusal.Message, http.StatusText(status)))
	if IsMissingPermission(err) {
		message += "; check that the App has the permissions in its app.yml"
	}
	return apierror.Error{Kind: apierror.KindOfStatus(status), Status: status, NoEffect: status >= 400 && status < 500, Message: message}
}

// IsMissingPermission reports whether the App lacks a permission. A 403 has other causes too, such as a run that cannot be retried.
func IsMissingPermission(err error) bool {
	refusal, refused := errors.AsType[*gh.ErrorResponse](err)
	return refused && refusal.Response.StatusCode == http.StatusForbidden && strings.Contains(refusal.Message, "not accessible by integration")
}

// IsEmptyRepository reports whether a read of git data failed because the repository has no commits.
func IsEmptyRepository(err error) bool { return apierror.Of(err).Status == http.StatusConflict }
