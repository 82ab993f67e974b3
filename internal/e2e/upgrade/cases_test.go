package upgrade

import (
	"net/http"
	"testing"

	"sweepbot/internal/fake"
	"sweepbot/internal/testkit"
)

// The release may or may not have got through its first sync of the repository.
func testPassingCheck(t *testing.T, released string, canSync bool) {
	t.Helper()
	files := repository()
	files[".github/sweepbot.yml"] += "sweep-check: {enabled: true}\n"
	w := newWorld(t, files)
	endOutage := func() {}
	if !canSync {
		endOutage = w.github.Outage(fake.RouteListPulls, http.StatusBadGateway)
	}
	w.serve(t, released)
	pull := w.open(t, w.newImage(t, heron))
	w.wait(t, pull, "a sync", func(s fake.State) bool { return s.Requests[fake.RouteListPulls] > 0 })
	w.finish(t, w.ask(t, pull, "/sweep", ""), fake.Outcome{})
	concludes := func(conclusion string) func(fake.State) bool {
		return func(s fake.State) bool { return s.Check(s.PullRequest(pull).HeadSHA, "sweep").Conclusion == conclusion }
	}
	w.wait(t, pull, "the check to pass", concludes(fake.Success))
	succeed(t, w.bot.stop())
	endOutage()
	w.serve(t, testkit.Bot(t))
	w.wait(t, pull, "the check to fail, as the release's results no longer hold", concludes(fake.Failure))
}

func testRename(t *testing.T, released string) {
	t.Helper()
	w := newWorld(t, repository())
	w.serve(t, released)
	w.ask(t, w.open(t, map[string]string{"NOTES.md": "Notes\n"}), "/sweep help", "")
	succeed(t, w.github.Rename("inference"))
	pull := w.open(t, w.newImage(t, heron))
	w.finish(t, w.ask(t, pull, "/sweep", ""), fake.Outcome{})
	must(w.github.Squash(pull))(t)
	// The release has dealt with the merge once it has answered two later commands.
	w.ask(t, pull, "/sweep help", "")
	w.ask(t, pull, "/sweep help", "")
	succeed(t, w.bot.stop())
	w.serve(t, testkit.Bot(t))
	contains(t, w.finish(t, w.ask(t, w.open(t, w.newImage(t, heron)), "/sweep", ""), slower()).Body, "regressed")
}
