package setup

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestPublicURLIsTidied(t *testing.T) {
	for _, c := range []struct{ typed, want string }{
		{" https://bot.example.com/\r\n", "https://bot.example.com"},
		{"HTTPS://bot.example.com", "https://bot.example.com"},
		{"https://bot.example.com/api/github/hook/", "https://bot.example.com"},
		{"https://example.com:8443/tools/bot.v2//", "https://example.com:8443/tools/bot.v2"},
		{"https://example.com/my%20bot", "https://example.com/my%20bot"},
		{"https://1st-bot.xn--p1ai.", "https://1st-bot.xn--p1ai."},
		{"http://[::1]:8080", "http://[::1]:8080"},
		{"http://http:8080", "http://http:8080"},
	} {
		got, err := parsePublicURL(c.typed)
		if err != nil || got.String() != c.want {
			t.Errorf("%q gives %v, %v; want %s", c.typed, got, err, c.want)
		}
	}
}

func TestMalformedPublicURLIsRefused(t *testing.T) {
	for cause, addresses := range map[string][]string{
		"is missing":           {"", " "},
		"a space":              {"https://bot example.com", "https://example.com/a\tb", "https://bot.\u00a0example.com"},
		"does not start with":  {"bot.example.com", "bot.example.com:443", "//example.com", "ftp://example.com", "https:/example.com", "https//example.com", `"https://example.com"`},
		"query or fragment":    {"https://example.com?", "https://example.com/setup?token=x", "https://example.com/#top"},
		"password":             {"https://me:hunter2@example.com", "https://me@example.com"},
		"more than one scheme": {"https://https://example.com", "https://http//example.com", "https://https:/example.com", "https://example.comhttps://example.com"},
		"a port":               {"https://example.com:", "https://example.com:0", "https://example.com:65536", "https://example.com:http", "https://example.com:80:80", "https://me:hunter2/@example.com"},
		"no host":              {"https://", "https:///bot", "https://:443"},
		"neither a host name":  {"https://bot..example.com", "https://.example.com", "https://-bot.example.com", "https://*.example.com", "https://bot,example.com", "https://127.1", "https://2130706433", "https://256.1.1.1"},
		"not a URL":            {"https://example.com/%zz", `https://example.com\bot`, "https://[example.com]"},
		"a path":               {"https://example.com//bot", "https://example.com/../bot", "https://example.com/bot)", "https://example.com/."},
	} {
		for _, typed := range addresses {
			_, err := parsePublicURL(typed)
			if err == nil {
				t.Errorf("%q is accepted", typed)
				continue
			}
			message := err.Error()
			if !strings.Contains(message, cause) || !strings.Contains(message, exampleURL) || strings.Contains(message, "hunter2") {
				t.Errorf("%q gives %q, want %q", typed, message, cause)
			}
		}
	}
}

func TestWhichGitHubReachesWhichHost(t *testing.T) {
	const accepted, noMachine, thisMachine, private = "", "no single machine", "only on this machine", "only in a private network"
	for _, c := range []struct {
		hosts []string
		// What each kind of GitHub says of the hosts.
		hosted, enterprise, loopback string
	}{
		{[]string{"bot.example.com", "localhost.example.com", "bot.glocal.com", "172.32.0.1", "[2600::1]"}, accepted, accepted, accepted},
		{[]string{"10.0.0.5", "172.16.0.1", "192.168.1.2:8080", "169.254.1.1", "100.64.0.1", "203.0.113.7", "[fd00::1]", "[fe80::1]", "[::ffff:10.0.0.5]"}, private, accepted, accepted},
		{[]string{"sweepbot", "sweepbot.", "bot.LOCAL", "host.docker.internal", "bot.lan", "bot.home.arpa", "bot.default.svc"}, private, accepted, accepted},
		{[]string{"localhost:8080", "LocalHost.", "bot.localhost", "localhost.localdomain", "127.0.0.1", "127.8.8.8", "[::1]", "[::ffff:127.0.0.1]"}, thisMachine, thisMachine, accepted},
		{[]string{"0.0.0.0:8080", "[::]", "224.0.0.1", "255.255.255.255", "bot.invalid"}, noMachine, noMachine, noMachine},
	} {
		for githubURL, want := range map[string]string{
			publicWeb: c.hosted, "https://acme.ghe.com": c.hosted,
			"https://git.example.com": c.enterprise, "https://10.0.0.9": c.enterprise, "https://notgithub.com": c.enterprise,
			"http://127.0.0.1:4000": c.loopback, "http://localhost": c.loopback,
		} {
			for _, host := range c.hosts {
				public, err := parsePublicURL("https://" + host)
				succeed(t, err)
				err = checkReachable(public, githubURL)
				if !errorSays(err, want) {
					t.Errorf("%s from %s gives %v, want %q", host, githubURL, err, want)
				}
			}
		}
	}
}

// errorSays reports whether err contains text, or is nil if text is empty.
func errorSays(err error, text string) bool {
	if text == "" {
		return err == nil
	}
	return err != nil && strings.Contains(err.Error(), text)
}

func TestFormRefusesAnUnreachableAddressAndKeepsTheAnswers(t *testing.T) {
	p, err := newPage(Identity{WebURL: publicWeb})
	succeed(t, err)
	form := url.Values{"name": {"my-bot"}, "public_url": {"http://localhost:8080"}}
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, p.link(""), strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	reply := httptest.NewRecorder()
	p.routes().ServeHTTP(reply, request)

	if reply.Code != http.StatusUnprocessableEntity {
		t.Errorf("got status %d", reply.Code)
	}
	for _, want := range []string{"so github.com cannot reach it", "proxy or tunnel", `value="my-bot"`, `value="http://localhost:8080"`} {
		if !strings.Contains(reply.Body.String(), want) {
			t.Errorf("no %q in:\n%s", want, reply.Body)
		}
	}
}

func TestPublicURLFlagIsCheckedBeforeThePageOpens(t *testing.T) {
	for flag, want := range map[string]string{
		"":                        "",
		"https://bot.example.com": "",
		"bot.example.com":         "--public-url: the public address does not start with",
		"http://localhost:8080":   "--public-url: the public address localhost works only on this machine",
		"https://bot.example.com/api/github/hook": "--public-url: write the public address as https://bot.example.com",
	} {
		p, err := newPage(Identity{WebURL: publicWeb, PublicURL: flag})
		if !errorSays(err, want) {
			t.Errorf("%q gives %v, want %q", flag, err, want)
		}
		if err == nil && p.answers.PublicURL != flag {
			t.Errorf("%q fills the form with %q", flag, p.answers.PublicURL)
		}
	}
}
