package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/fake/contract"
	"sweepbot/internal/github"
	"sweepbot/internal/repo"
	"sweepbot/internal/report"
	"sweepbot/internal/server"
	"sweepbot/internal/testkit"
)

// patience bounds each wait. It only matters when a test is failing.
const patience = 90 * time.Second

// world is one simulated repository, the bot's database and one pull request.
type world struct {
	*testing.T
	hub      *fake.GitHub
	database string
	pull     int
	// config is laid under that of the bot that runs in this process, and address is where that listens.
	config  server.Config
	address string
	bot     *server.Server
	// skew is how far that bot's clock is ahead, in nanoseconds.
	skew atomic.Int64
	// stop ends the bot that runs in this process.
	stop func()
}

func newWorld(t *testing.T, options fake.Options) *world {
	t.Helper()
	t.Parallel()
	if options.Wrap == nil {
		options.Wrap = contract.Wrap(t)
	}
	w := &world{T: t, database: testkit.Database(t)}
	w.hub = must(fake.Start(t.Context(), options))(t)
	t.Cleanup(func() { w.ok(w.hub.Close()) })
	return w
}

// exampleWorld has the bot serving the example repository with some more files.
func exampleWorld(t *testing.T, more map[string]string) *world {
	t.Helper()
	w := newWorld(t, fake.Options{Files: testkit.With(examples.Base(), more)})
	w.serve()
	return w
}

// inferenceX is the real configs of a snapshot, with a workflow of that time.
func inferenceX(t *testing.T, snapshot string) map[string]string {
	t.Helper()
	return testkit.With(testkit.InferenceX(t, snapshot), map[string]string{fake.WorkflowPath: fake.Workflow(snapshot)})
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// serve runs the bot in this process until the test ends.
func (w *world) serve() { w.serveAhead(0) }

// later lets the bot finish what it is doing, and restarts it with its clock moved on.
func (w *world) later(by time.Duration) {
	w.stop()
	w.serveAhead(by)
}

func (w *world) serveAhead(skew time.Duration) {
	w.Helper()
	ctx, cancel := context.WithCancel(context.WithoutCancel(w.Context()))
	config := w.config
	config.Credentials = github.Credentials{
		AppID: fake.AppID, PrivateKey: string(w.hub.PrivateKey()), WebhookSecret: w.hub.WebhookSecret(), APIURL: w.hub.URL(), AllowedOwners: config.Credentials.AllowedOwners,
	}
	w.skew.Store(int64(skew))
	config.Database = w.database
	config.Now = func() time.Time { return time.Now().Add(time.Duration(w.skew.Load())) }
	config.Log = zerolog.New(zerolog.SyncWriter(w.Output())).Level(zerolog.WarnLevel)
	bot := must(server.New(ctx, config))(w)
	listener := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))(w)
	w.bot, w.address = bot, "http://"+listener.Addr().String()
	done := make(chan error, 1)
	go func() { done <- bot.Serve(ctx, listener) }()
	w.hub.SetWebhookURL(w.address + github.WebhookRoute)
	w.stop = sync.OnceFunc(func() {
		w.hub.SetWebhookURL("")
		cancel()
		if err := cmp.Or(<-done, bot.Close()); err != nil {
			w.Error(err)
		}
	})
	w.Cleanup(w.stop)
}

func (w *world) wait(what string, done func(fake.State) bool) fake.State {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	defer cancel()
	state, err := w.hub.Wait(ctx, done)
	if err != nil {
		w.Fatalf("waiting for %s: %v\ncomments: %+v\ncheck: %s", what, err, state.BotComments(w.pull),
			state.Check(state.PullRequest(w.pull).HeadSHA, report.CheckName).Title)
	}
	return state
}

// open opens the pull request and returns its first check.
func (w *world) open(spec fake.NewPullRequest) fake.CheckRun {
	w.Helper()
	w.pull = must(w.hub.OpenPullRequest(spec))(w).Number
	return w.check(fake.CheckRun{})
}

func (w *world) openWith(files map[string]string) fake.CheckRun {
	w.Helper()
	return w.open(fake.NewPullRequest{Number: examples.PullRequestNumber, Head: fake.Change{Files: files}})
}

// check waits for a completed check of the present head, other than the old one.
func (w *world) check(old fake.CheckRun) (check fake.CheckRun) {
	w.Helper()
	w.wait("a new check", func(s fake.State) bool {
		check = s.Check(s.PullRequest(w.pull).HeadSHA, report.CheckName)
		return check.Status == fake.Completed && check.ID != old.ID
	})
	return check
}

func (w *world) head() fake.PullRequest { return w.hub.State().PullRequest(w.pull) }

func (w *world) push(files map[string]string) fake.CheckRun {
	w.Helper()
	must(w.hub.Push(w.pull, fake.Change{Files: files}))(w)
	return w.check(fake.CheckRun{})
}

func (w *world) comment(user, body string) int64 {
	w.Helper()
	return must(w.hub.Comment(w.pull, user, body))(w)
}

// reply waits until the answer to a comment holds a text.
func (w *world) reply(comment int64, text string) fake.Comment {
	w.Helper()
	return w.botComment(fmt.Sprintf("<!-- sweepbot:comment-%d -->", comment), text)
}

func (w *world) botComment(marker, text string) (found fake.Comment) {
	w.Helper()
	w.wait(fmt.Sprintf("a reply with %q", text), func(s fake.State) bool {
		for _, found = range s.BotComments(w.pull) {
			if strings.HasPrefix(found.Body, marker) && strings.Contains(found.Body, text) {
				return true
			}
		}
		return false
	})
	return found
}

// ask comments as a maintainer and waits for a reply that holds a text.
func (w *world) ask(body, text string) fake.Comment {
	w.Helper()
	return w.reply(w.comment(fake.Maintainer, body), text)
}

// runs waits for n workflow runs.
func (w *world) runs(n int) []fake.Run {
	w.Helper()
	return w.wait(fmt.Sprint(n, " runs"), func(s fake.State) bool { return len(s.Runs) >= n }).Runs
}

// expectTotals checks how many runs and replies there are once the bot has dealt
// with all that came before. It answers in order, so one more command marks that moment.
func (w *world) expectTotals(runs, replies int) {
	w.Helper()
	marker := w.ask("/sweep --no-such-flag", "Unknown flag")
	w.ok(w.hub.DeleteComment(marker.ID, fake.Maintainer))
	if state := w.hub.State(); len(state.Runs) != runs || len(state.BotComments(w.pull)) != replies {
		w.Errorf("%d runs and %d replies, want %d and %d: %+v", len(state.Runs), len(state.BotComments(w.pull)), runs, replies, state.BotComments(w.pull))
	}
}

func (w *world) contains(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func (w *world) concludes(check fake.CheckRun, conclusion string, parts ...string) {
	w.Helper()
	if check.Conclusion != conclusion {
		w.Errorf("the check is a %s, want %s: %s\n%s", check.Conclusion, conclusion, check.Title, check.Summary)
	}
	w.contains(check.Title+"\n"+check.Summary, parts...)
}

// sent waits until the bot has tried a dispatch.
func (w *world) sent() {
	w.Helper()
	w.wait("a dispatch", func(s fake.State) bool { return s.Requests[fake.RouteDispatch] > 0 })
}

// idle waits until the bot owes nothing. That is in its database, which sends no events.
func (w *world) idle() {
	w.Helper()
	for tick, deadline := time.Tick(20*time.Millisecond), time.After(patience); ; {
		before := w.hub.State()
		if must(w.bot.Idle(w.Context()))(w) && before.Delivered() && len(w.hub.State().Deliveries) == len(before.Deliveries) {
			return
		}
		select {
		case <-tick:
		case <-deadline:
			w.Fatal("the bot does not come to rest")
		}
	}
}

// sweep asks for a sweep of one new run, ends that run, and returns the summary.
func (w *world) sweep(command string, outcome fake.Outcome) string {
	w.Helper()
	before := len(w.hub.State().Runs)
	comment := w.comment(fake.Maintainer, command)
	w.ok(w.hub.FinishRun(w.runs(before + 1)[before].ID, outcome))
	return w.reply(comment, " finished: ").Body
}

func (w *world) lacks(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			w.Errorf("%q in:\n%s", part, text)
		}
	}
}

func settings(text string) map[string]string { return map[string]string{repo.SettingsPath: text} }

// failing lets the jobs fail whose names hold a text.
func failing(text string) fake.Outcome {
	return fake.Outcome{Fails: func(j fake.Job) bool { return strings.Contains(j.Name, text) }}
}

// slowed scales the speed of the jobs whose names hold a text.
func slowed(text string, speed float64) fake.Outcome {
	return fake.Outcome{Speed: func(j fake.Job) float64 {
		if strings.Contains(j.Name, text) {
			return speed
		}
		return 1
	}}
}

// bumped is the example pull request's master file, with another image for one key.
func (w *world) bumped(key, version string) map[string]string {
	return map[string]string{exampleMaster: testkit.Replace(w, examples.PullRequest()[exampleMaster], key+":", "v2.2.0", version)}
}

func (w *world) send(request *http.Request) (status int, body string) {
	w.Helper()
	response, err := http.DefaultClient.Do(request) //nolint:gosec // To the bot that the test has started.
	w.ok(err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(w))
}

func (w *world) get(address string) (status int, body string) {
	w.Helper()
	return w.send(must(http.NewRequestWithContext(w.Context(), http.MethodGet, address, nil))(w))
}
