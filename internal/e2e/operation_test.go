package e2e

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/github"
	"sweepbot/internal/repo"
	"sweepbot/internal/testkit"
)

// operator runs the real binary in a folder of their own.
type operator struct {
	*world
	folder string
	env    []string
}

func newOperator(w *world, env ...string) *operator {
	return &operator{w, w.TempDir(), append(env, "SWEEPBOT_DATABASE="+w.database)}
}

func (o *operator) command(args ...string) *exec.Cmd {
	binary := testkit.Bot(o)
	ctx, cancel := context.WithTimeout(o.Context(), patience)
	o.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir, cmd.Env = o.folder, o.env
	return cmd
}

// expect runs a command to its end, and checks its status and its output.
func (o *operator) expect(line string, status int, parts ...string) {
	o.Helper()
	cmd := o.command(strings.Fields(line)...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		o.Errorf("bot %s: %v, want status %d:\n%s", line, err, status, out)
	}
	o.contains(string(out), parts...)
}

// terminal is a running `bot serve` and all that it prints.
type terminal struct {
	*operator
	lines *bufio.Scanner
	// quit sends SIGTERM, expects a clean exit, and returns the whole output.
	quit func() string
}

func (o *operator) start() *terminal {
	o.Helper()
	cmd := o.command("serve", "--listen", "127.0.0.1:0", "--log-level", "debug")
	var whole bytes.Buffer
	output := io.TeeReader(must(cmd.StdoutPipe())(o), &whole)
	cmd.Stderr = cmd.Stdout
	o.ok(cmd.Start())
	t := &terminal{operator: o, lines: bufio.NewScanner(output)}
	wait := sync.OnceValue(cmd.Wait)
	o.Cleanup(func() { _ = wait() }) // The test's end has killed it.
	t.quit = func() string {
		o.Helper()
		o.hub.SetWebhookURL("")
		o.ok(cmd.Process.Signal(syscall.SIGTERM))
		_, err := io.Copy(io.Discard, output)
		if err = errors.Join(err, wait()); err != nil {
			o.Errorf("%v:\n%s", err, &whole)
		}
		return whole.String()
	}
	return t
}

// prints reads on to a line that matches, and returns the pattern's group.
func (t *terminal) prints(pattern string) string {
	t.Helper()
	for wanted := regexp.MustCompile(pattern); t.lines.Scan(); {
		if match := wanted.FindStringSubmatch(t.lines.Text()); match != nil {
			return match[1]
		}
		t.Log(t.lines.Text())
	}
	t.Fatalf("bot serve ended without printing %s", pattern)
	return ""
}

const (
	setupLink = `^ +(http\S+/setup\?token=\w+)$`
	listening = `"address":"([^"]+)"`
)

// browse gets a page or, with a form, posts it, and follows redirects.
func (o *operator) browse(address string, form url.Values, status int) (page string, final *url.URL) {
	o.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request := must(http.NewRequestWithContext(o.Context(), method, address, strings.NewReader(form.Encode())))(o)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	o.ok(err)
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))(o)
	if response.StatusCode != status {
		o.Fatalf("%s: %s, want %d:\n%s", address, response.Status, status, body)
	}
	return string(body), response.Request.URL
}

var manifestForm = regexp.MustCompile(`action="([^"]+)">\s*<input type="hidden" name="manifest" value="([^"]+)"`)

func TestFromNoCredentialsToASweep(t *testing.T) {
	for name, organisation := range map[string]string{"user": "", "organisation": "acme"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fake.Options{Files: examples.Base(), Enterprise: true, Uninstalled: true})
			o := newOperator(w, "GITHUB_WEB_URL="+w.hub.SiteURL())
			server := o.start()
			link := server.prints(setupLink)
			root, _, _ := strings.Cut(link, "/setup")
			o.browse(root+"/healthz", nil, http.StatusOK)
			o.browse(root+"/readyz", nil, http.StatusServiceUnavailable)
			o.browse(root+github.WebhookRoute, url.Values{}, http.StatusServiceUnavailable)
			o.browse(root+"/setup?token=guess", nil, http.StatusForbidden)

			o.browse(link, nil, http.StatusOK)
			answers := url.Values{"name": {`<b>"bot"`}, "organisation": {organisation}, "public_url": {"nowhere"}}
			o.browse(link, answers, http.StatusUnprocessableEntity)
			answers.Set("public_url", root)
			page, _ := o.browse(link, answers, http.StatusOK)
			form := manifestForm.FindStringSubmatch(page)
			if form == nil || strings.Contains(page, "<b>") {
				t.Fatalf("no form, or markup from the name, in:\n%s", page)
			}
			page, back := o.browse(html.UnescapeString(form[1]), url.Values{"manifest": {html.UnescapeString(form[2])}}, http.StatusOK)
			w.contains(page, server.prints(`^ +(http\S+/installations/new)$`))
			registration := w.hub.State().Registrations[0]
			if registration.Organization != organisation || registration.Manifest.Name != answers.Get("name") || registration.Manifest.Public {
				t.Errorf("registered %+v", registration)
			}
			if mode := must(os.Stat(filepath.Join(o.folder, "sweepbot-credentials.json")))(t).Mode(); mode != 0o600 {
				t.Errorf("the credentials have the mode %v", mode)
			}

			server.prints(listening)
			o.browse(root+"/readyz", nil, http.StatusOK)
			o.browse(link, nil, http.StatusNotFound)
			o.browse(back.String(), nil, http.StatusNotFound)
			o.expect("doctor", 1, "serves no repository", "/installations/new")
			w.hub.SetWebhookURL(registration.Manifest.Hook.URL)
			w.hub.Install()
			w.openWith(examples.PullRequest())
			w.ask("/sweep", "/actions/runs/")
			log := server.quit()
			w.contains(log, "github_request")
			keyLine := strings.Split(string(w.hub.PrivateKey()), "\n")[1]
			for _, secret := range []string{keyLine, w.hub.WebhookSecret(), back.Query().Get("code"), "ghs_", "Bearer "} {
				if strings.Contains(log, secret) {
					t.Errorf("the log holds %q", secret)
				}
			}

			// The file alone now says which App this is, and where its GitHub is.
			o.env = o.env[1:]
			server = o.start()
			w.hub.SetWebhookURL("http://" + server.prints(listening) + github.WebhookRoute)
			w.ask("/sweep --no-such-flag", "Unknown flag")
			if log := server.quit(); strings.Contains(log, "/setup") {
				t.Errorf("setup was offered again:\n%s", log)
			}
		})
	}
}

func TestSetupEndsCleanlyOnASignal(t *testing.T) {
	w := newWorld(t, fake.Options{Files: examples.Base()})
	server := newOperator(w, "GITHUB_WEB_URL="+w.hub.SiteURL()).start()
	server.prints(setupLink)
	server.quit()
}

func TestPartialCredentialsAreAnError(t *testing.T) {
	w := newWorld(t, fake.Options{Files: examples.Base()})
	o := newOperator(w, "GITHUB_APP_INTEGRATION_ID=1", "GITHUB_WEB_URL="+w.hub.SiteURL())
	o.expect("serve --listen 127.0.0.1:0", 2, "GITHUB_APP_PRIVATE_KEY", "GITHUB_APP_WEBHOOK_SECRET")
	o.expect("doctor", 1, "GITHUB_APP_PRIVATE_KEY")
	o.expect("version", 0, "sweepbot ")
}

func TestDoctorPassesASoundInstallation(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	o := newOperator(w, w.hub.Env()...)
	o.expect("doctor", 0, "this release's format", "was accepted", fake.Repository, "takes the inputs", "no baselines", "0 failures")
	o.expect("doctor --allow-owner globex,initech", 1, "acme has installed the App, and is not served")
	o.expect("doctor --allow-owner globex,@ACME", 0, fake.Repository)
	o.env = append(o.env, "GITHUB_APP_INTEGRATION_ID=1")
	o.expect("doctor", 1, "401", "the same App")
}

func TestDoctorNamesEachFault(t *testing.T) {
	w := newWorld(t, fake.Options{
		Files:       testkit.With(examples.Base(), map[string]string{repo.SettingsPath: "workflow: absent.yml\n"}),
		Permissions: map[string]string{"actions": "read"}, Accepted: map[string]string{"checks": "none"}, Unsubscribed: []string{"issue_comment"},
	})
	newOperator(w, w.hub.Env()...).expect("doctor", 1, "has not used it yet", "lacks the permission actions: write", "the event issue_comment",
		"no webhook", "acme has not accepted checks: write.", "There is no .github/workflows/absent.yml", "5 failures")
}

func TestBackupTakenWhileServingCarriesOn(t *testing.T) {
	w := newWorld(t, fake.Options{Files: examples.Base()})
	w.database = filepath.Join(t.TempDir(), "sweepbot.db")
	w.serve()
	w.openWith(examples.PullRequest())
	comment := w.comment(fake.Maintainer, "/sweep")
	w.reply(comment, "/actions/runs/")
	o := newOperator(w)
	o.expect("backup copy.db", 0, "Copied")
	o.expect("backup copy.db", 1, "never overwrites")

	w.stop()
	w.database = filepath.Join(o.folder, "copy.db")
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{}))
	w.serveAhead(patience) // Past any lease that the copy caught.
	w.reply(comment, "10 of 10 points")
	w.expectTotals(1, 1)
}

func TestReadinessFailsWhileWritesDo(t *testing.T) {
	w := exampleWorld(t, nil)
	w.onSQLite()
	w.idle()
	answers := func(status int) func() bool {
		return func() bool {
			got, _ := w.get(w.address + "/readyz")
			return got == status
		}
	}
	w.eventually("/readyz to pass", answers(http.StatusOK))
	lock := must(w.connect().BeginTx(t.Context(), nil))(w)
	w.eventually("/readyz to fail", answers(http.StatusServiceUnavailable))
	if status, _ := w.get(w.address + "/healthz"); status != http.StatusOK {
		t.Errorf("/healthz gives %d", status)
	}
	w.ok(lock.Rollback())
	w.eventually("/readyz to pass again", answers(http.StatusOK))
}

func TestSIGTERMEndsTheServerThoughADispatchHangs(t *testing.T) {
	// The manual says 20 seconds, and an orchestrator kills after 30.
	const deadline = 27 * time.Second
	w := newWorld(t, fake.Options{Files: examples.Base()})
	bot := w.spawn()
	w.openWith(examples.PullRequest())
	w.hub.Stall(fake.RouteDispatch)
	w.comment(fake.Maintainer, "/sweep")
	w.sent()
	ended := make(chan error, 1)
	go func() { ended <- bot.stop(syscall.SIGTERM) }()
	select {
	case err := <-ended:
		w.ok(err)
	case <-time.After(deadline):
		t.Fatalf("it still runs %s after SIGTERM", deadline)
	}
}
