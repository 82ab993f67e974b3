package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
)

// clockedWorld has the bot serving a simulator whose clock the test moves, with pass.
func clockedWorld(t *testing.T, options fake.Options) (*world, *clock) {
	t.Helper()
	clock := newClock(0)
	options.Now = clock.now
	w := newWorld(t, options)
	w.serve()
	return w, clock
}

// pass moves GitHub's clock and the bot's on together, with no restart.
func (w *world) pass(c *clock, by time.Duration) {
	c.advance(by)
	w.skew.Add(int64(by))
}

// restart keeps the bot's clock where it is. A bot that starts looks for what it has missed.
func (w *world) restart() { w.later(time.Duration(w.skew.Load())) }

// running opens the example pull request and starts its sweep. It returns once the summary shows the run.
func (w *world) running() (comment, run int64) {
	w.Helper()
	w.openWith(examples.PullRequest())
	comment = w.comment(fake.Maintainer, "/sweep")
	w.reply(comment, "/actions/runs/")
	return comment, w.runs(1)[0].ID
}

// faultsFired waits until the bot has met every injected fault.
func (w *world) faultsFired() {
	w.Helper()
	w.wait("the injected faults", func(s fake.State) bool { return s.FaultsFired })
}

// says reports whether the answer to a comment holds a text.
func (w *world) says(s fake.State, comment int64, text string) bool {
	marker := fmt.Sprintf("<!-- sweepbot:comment-%d -->", comment)
	for _, reply := range s.BotComments(w.pull) {
		if strings.HasPrefix(reply.Body, marker) && strings.Contains(reply.Body, text) {
			return true
		}
	}
	return false
}

// eventually polls for what sends no event.
func (w *world) eventually(what string, done func() bool) {
	w.Helper()
	tick, deadline := time.Tick(50*time.Millisecond), time.After(patience)
	for !done() {
		select {
		case <-tick:
		case <-deadline:
			w.Fatalf("waited %s for %s", patience, what)
		}
	}
}

// expectRuns checks the number of runs once the bot has dealt with all that came before.
func (w *world) expectRuns(n int) {
	w.Helper()
	w.ask("/sweep --no-such-flag", "Unknown flag")
	if state := w.hub.State(); len(state.Runs) != n {
		w.Fatalf("%d runs, want %d: %+v", len(state.Runs), n, state.BotComments(w.pull))
	}
}

// settle waits until the bot has done all that is due by its clock.
func (w *world) settle() {
	w.Helper()
	db := w.connect()
	w.eventually("the work that is due", func() bool {
		delivered := w.hub.State().Delivered()
		now := time.Now().Add(time.Duration(w.skew.Load())).UnixMilli()
		var due int
		w.ok(db.QueryRowContext(w.Context(), `SELECT count(*) FROM subjects WHERE due_at <= $1 AND paused_until <= $1`, now).Scan(&due))
		return delivered && due == 0
	})
}

// age moves the bot's clock on in steps, and lets it do what comes due at each.
func (w *world) age(steps int, by time.Duration) {
	w.Helper()
	w.settle()
	for range steps {
		w.skew.Add(int64(by))
		w.settle()
	}
}
