package github

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/apierror"
)

// checkReplies turns a 200 that holds no JSON value into an error, before any cache can keep it.
func checkReplies(next http.RoundTripper) http.RoundTripper {
	return transportFunc(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		isRead := request.Method == http.MethodGet && !strings.HasSuffix(request.Header.Get("Accept"), ".raw")
		if err != nil || response.StatusCode/100 != 2 || !isRead && !asksForToken(request) {
			return response, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return nil, err
		}
		if !json.Valid(body) || slices.Contains([]string{"{}", "null"}, string(bytes.TrimSpace(body[:min(len(body), 8)]))) {
			return nil, errMalformed
		}
		return withBody(response, body), nil
	})
}

// retryReads asks once more, at once, where a read gets a server error or a malformed reply. A pass makes
// dozens of reads, so while a few in a hundred fail, passes would keep failing and their pauses keep growing.
// A reply that asks for a pause gets no second try.
func retryReads(next http.RoundTripper) http.RoundTripper {
	return transportFunc(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		switch {
		case request.Method != http.MethodGet:
			return response, err
		case errors.Is(err, errMalformed):
			return next.RoundTrip(request)
		case err == nil && response.StatusCode >= http.StatusInternalServerError && response.Header.Get("Retry-After") == "":
			_ = response.Body.Close()
			return next.RoundTrip(request)
		}
		return response, err
	})
}

var repositoryPath = regexp.MustCompile(`^.*?/(repos/[^/]+/[^/]+|repositories/\d+)`)

// confirmNotFound believes a 404 only if the repository can be seen and, for a read, if a second try agrees.
// GitHub also answers 404 for a moment without cause, and for all of a repository that is hidden from the App.
func confirmNotFound(next http.RoundTripper) http.RoundTripper {
	return transportFunc(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusNotFound {
			return response, err
		}
		if err := checkVisible(next, request); err != nil {
			_ = response.Body.Close()
			return nil, err
		}
		if request.Method != http.MethodGet {
			return response, nil
		}
		_ = response.Body.Close()
		return next.RoundTrip(request)
	})
}

// checkVisible reads the repository that a request was about, if it was about one.
func checkVisible(next http.RoundTripper, refused *http.Request) error {
	path := repositoryPath.FindString(refused.URL.Path)
	if path == "" {
		return nil
	}
	address := url.URL{Scheme: refused.URL.Scheme, Host: refused.URL.Host, Path: path}
	probe, err := http.NewRequestWithContext(refused.Context(), http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	probe.Header.Set("User-Agent", refused.UserAgent())
	response, err := next.RoundTrip(probe)
	if err == nil {
		_ = response.Body.Close()
	}
	switch {
	case err != nil, response.StatusCode >= 500, response.StatusCode == http.StatusUnauthorized:
		return &apierror.Error{Message: "GitHub answered 404 (Not Found), and then failed", NoEffect: true}
	case response.StatusCode >= 400:
		return hiddenError()
	}
	return nil
}
