package gitlab

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"sweepbot/internal/apierror"
	"sweepbot/internal/words"
)

// GitLab's rate limits count by the minute.
const defaultPause = time.Minute

// ErrTooLarge means that a download is past the limit.
var ErrTooLarge = errors.New("the download is too large")

func ownError(kind apierror.Kind, format string, args ...any) error {
	return &apierror.Error{Kind: kind, NoEffect: true, Message: fmt.Sprintf(format, args...)}
}

// checked is wrap for a reply that must also be complete.
func checked(what string, err error, complete bool) error {
	if err == nil && !complete {
		err = &apierror.Error{Message: "GitLab's reply was empty or malformed"}
	}
	return wrap(what, err)
}

// wrap turns the error of a call into an *apierror.Error. It keeps nil.
func wrap(what string, err error) error {
	if err == nil {
		return nil
	}
	wrapped := classify(err)
	// After a redirect, the request's address is a signed link.
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	wrapped.Cause = fmt.Errorf("%s: %w", what, err)
	return &wrapped
}

// classify leaves out of the message any page that a proxy sent.
func classify(err error) apierror.Error {
	refusal, refused := errors.AsType[*gl.ErrorResponse](err)
	if !refused {
		unanswered := apierror.Of(err)
		unanswered.Message = cmp.Or(unanswered.Message, "GitLab's reply was missing or malformed")
		return unanswered
	}
	status := refusal.StatusCode
	e := apierror.Error{
		Kind: apierror.KindOfStatus(status), Status: status,
		// 303 alone among redirects may follow a request that was carried out.
		NoEffect: status >= 300 && status < 500 && status != http.StatusSeeOther,
		Message:  fmt.Sprintf("GitLab answered %d (%s)", status, cmp.Or(words.Clip(messageOf(refusal.Body), 300), http.StatusText(status))),
	}
	switch {
	case e.Kind == apierror.RateLimited:
		e.Message = "GitLab's rate limit was reached"
		e.RetryAfter = retryAfter(refusal.Response.Header, time.Now())
	case e.Kind == apierror.Unauthorized:
		e.Message += "; the bot's operator must renew " + envToken
	case e.Kind == apierror.Forbidden, e.Kind == apierror.NotFound:
		e.Message += "; check the project's path, and that the bot's tokens are valid for it"
	case status >= 300 && status < 400:
		e.Kind = apierror.Invalid
		e.Message += "; the bot's operator must correct " + envURL
	}
	return e
}

func retryAfter(header http.Header, now time.Time) time.Duration {
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		return time.Duration(max(seconds, 1)) * time.Second
	}
	if reset, err := strconv.ParseInt(header.Get("RateLimit-Reset"), 10, 64); err == nil {
		return max(time.Unix(reset, 0).Sub(now), time.Second)
	}
	return defaultPause
}

// messageOf reads the three shapes that GitLab's refusals have, and gives "" for any other.
func messageOf(body []byte) string {
	var plain struct{ Message, Error string }
	var nested struct{ Message struct{ Base []string } }
	if json.Unmarshal(body, &plain) == nil {
		return cmp.Or(plain.Message, plain.Error)
	}
	if json.Unmarshal(body, &nested) == nil {
		return strings.Join(nested.Message.Base, " ")
	}
	return ""
}
