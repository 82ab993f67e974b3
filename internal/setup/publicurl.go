package setup

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"sweepbot/internal/github"
)

const exampleURL = "https://sweepbot.example.com"

// parsePublicURL tidies the server's public address as people type it, and refuses a malformed one.
func parsePublicURL(text string) (*url.URL, error) {
	address, err := parseBaseURL(strings.TrimSpace(text))
	if err != nil {
		return nil, fmt.Errorf("the public address %w; write it like %s", err, exampleURL)
	}
	path := strings.TrimRight(address.EscapedPath(), "/")
	path = strings.TrimSuffix(path, github.WebhookRoute) // People also paste the webhook's own URL.
	return url.Parse(address.Scheme + "://" + address.Host + path)
}

// parseBaseURL accepts a web address to which a path can be added. Its errors
// continue a sentence about the address, and never quote a password.
func parseBaseURL(text string) (*url.URL, error) {
	scheme, rest, _ := strings.Cut(strings.ToLower(text), "://")
	authority, _, _ := strings.Cut(rest, "/")
	switch {
	case text == "":
		return nil, errors.New("is missing")
	case strings.ContainsFunc(text, unicode.IsSpace):
		return nil, errors.New("contains a space")
	case scheme != "https" && scheme != "http":
		return nil, errors.New("does not start with https:// or http://")
	case strings.ContainsAny(text, "?#"):
		return nil, errors.New("has a query or fragment (? or #)")
	case strings.Contains(authority, "@"):
		return nil, errors.New("contains a user name or password, which every link would reveal")
	case secondScheme.MatchString(rest):
		return nil, errors.New("has more than one scheme")
	case !hasValidPort(authority):
		return nil, errors.New("has a port that is not a number from 1 to 65535")
	}
	address, err := url.Parse(text)
	switch {
	case err != nil:
		return nil, fmt.Errorf("is not a URL (%w)", errors.Unwrap(err))
	case address.Hostname() == "":
		return nil, errors.New("has no host")
	case !isHost(address.Hostname()):
		return nil, fmt.Errorf("has the host %q, which is neither a host name nor an IP address", address.Hostname())
	case !plainPath.MatchString(address.EscapedPath()):
		return nil, errors.New("has a path with an empty, . or .. segment, or with punctuation")
	}
	return address, nil
}

var (
	secondScheme = regexp.MustCompile(`://|^https?(:?/|:$)`)
	// The last label starts with a letter, or a mistyped IP address such as 127.1 would pass for a name.
	hostName  = regexp.MustCompile(`^([\pL\d_]([\pL\pM\d_-]*[\pL\pM\d_])?\.)*\pL([\pL\pM\d_-]*[\pL\pM\d])?\.?$`)
	plainPath = regexp.MustCompile(`^(/\.*[\w~%+@-][\w~%+@.-]*)*/*$`)
)

// hasValidPort also accepts a host with no port.
func hasValidPort(authority string) bool {
	afterIPv6 := authority[strings.LastIndex(authority, "]")+1:]
	_, port, found := strings.Cut(afterIPv6, ":")
	if !found {
		return true
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number > 0
}

func isHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || hostName.MatchString(host)
}
