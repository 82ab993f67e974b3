package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/fake"
	"sweepbot/internal/fake/gitlab"
	"sweepbot/internal/testkit"
)

// upgrade is a world that today's binary has taken over, with what users saw of it before.
type upgrade struct {
	*world
	scene
	oldState    fake.State
	oldResults  []map[string]any
	oldPages    map[string]string // By link.
	oldStatuses map[int]string    // By pull request.
}

func TestTodaysBinaryTakesOverFromTheRelease(t *testing.T) {
	released := buildRelease(t)
	t.Run("all goes on", func(t *testing.T) { testAllGoesOn(t, released) })
	t.Run("a passing check is made again", func(t *testing.T) { testPassingCheck(t, released, true) })
	t.Run("a passing check is made again before the first sync", func(t *testing.T) { testPassingCheck(t, released, false) })
	t.Run("baselines from just after a rename are kept", func(t *testing.T) { testRename(t, released) })
}

// Fingerprints of points have changed since the release, so reuse of its benchmark results is not expected.
func testAllGoesOn(t *testing.T, released string) {
	t.Helper()
	w := newWorld(t, repository())
	w.serve(t, released)
	u := upgrade{world: w, scene: w.buildScene(t)}
	u.oldPages = u.readPages(t)
	u.oldStatuses = u.askStatuses(t)
	succeed(t, w.bot.stop())
	u.oldResults = w.export(t)
	u.oldState = w.github.State()
	if t.Failed() {
		t.Fatal("the released binary did not bring about the scene")
	}

	w.serve(t, testkit.Bot(t))
	// The steps share one world, and each goes on from where the last left it.
	t.Run("old links show the same figures", u.testPages)
	t.Run("status gives the same verdicts", u.testStatus)
	t.Run("export gives the same rows", u.testExport)
	t.Run("pipelines are not started again", u.testRepeatedPipelines)
	t.Run("running and queued sweeps finish", u.testRunningAndQueued)
	t.Run("running pipeline finishes", u.testRunningPipeline)
	t.Run("held sweep is approved and finishes", u.testHeld)
	t.Run("failed sweep is retried", u.testRetry)
	t.Run("waiver holds", u.testWaiver)
	succeed(t, w.bot.stop())
	t.Run("nothing was done twice", u.testTotals)
}

// askStatuses returns the reply to `/sweep status` on every pull request.
func (u upgrade) askStatuses(t *testing.T) map[int]string {
	t.Helper()
	statuses := map[int]string{}
	for _, pull := range u.github.State().PullRequests {
		statuses[pull.Number] = u.ask(t, pull.Number, "/sweep status", "#issuecomment-").Body
	}
	return statuses
}

func (u upgrade) testStatus(t *testing.T) {
	statuses := u.askStatuses(t)
	for _, sweep := range u.sweeps() {
		before := verdict(t, u.oldStatuses[sweep.Number], sweep)
		after := verdict(t, statuses[sweep.Number], sweep)
		if after != before {
			t.Errorf("%q has become %q in:\n%s", before, after, statuses[sweep.Number])
		}
	}
}

// verdict finds the row of a status table that links to a sweep's comment. It
// returns the icon and the numbers of its state, since the words may change.
func verdict(t *testing.T, status string, sweep fake.Comment) string {
	t.Helper()
	for row := range strings.Lines(status) {
		if !strings.Contains(row, fmt.Sprintf("#issuecomment-%d)", sweep.ID)) {
			continue
		}
		state := row[strings.LastIndex(row, " | ")+len(" | "):]
		state = pageLink.ReplaceAllString(state, "")
		icon, _, _ := strings.Cut(state, " ")
		return fmt.Sprint(icon, number.FindAllString(state, -1))
	}
	t.Fatalf("no link to comment %d in:\n%s", sweep.ID, status)
	return ""
}

func (u upgrade) testExport(t *testing.T) {
	if diff := cmp.Diff(u.oldResults, u.export(t)); diff != "" {
		t.Errorf("the export differs (-released +today):\n%s", diff)
	}
}

func (u upgrade) testRepeatedPipelines(t *testing.T) {
	u.ask(t, u.runningPipeline.Number, kimiPipeline, "already running")
	u.ask(t, u.retriedPipeline.Number, llamaPipeline, "passed in [sweep 1]")
}

// Each is also compared with a baseline that the released binary stored.
func (u upgrade) testRunningAndQueued(t *testing.T) {
	contains(t, u.finish(t, u.running, slower()).Body, "2 of 2 points measured", "1 of 1 curve regressed", u.baseCommit[:7])
	contains(t, u.finish(t, u.queued, slower()).Body, "2 of 2 points measured", "1 of 1 curve regressed", u.mergeCommit[:7])
}

func (u upgrade) testRunningPipeline(t *testing.T) {
	succeed(t, u.gitlab.Finish(u.runningPipelineID, gitlab.Outcome{}, "GB300"))
	u.edited(t, u.runningPipeline, "finished: GB200 passed, GB300 passed")
}

func (u upgrade) testHeld(t *testing.T) {
	contains(t, u.github.State().Comment(u.held.ID).Body, "/sweep approve 1")
	u.ask(t, u.held.Number, "/sweep approve 1", "Approved")
	contains(t, u.finish(t, u.held, fake.Outcome{}).Body, "2 of 2 points measured", "Nothing got slower")

	planned := u.oldState.PullRequest(u.held.Number).MergeSHA
	run := u.github.State().Run(u.runOf(t, u.held))
	if run.Inputs["ref"] != planned {
		t.Errorf("ran commit %s, want %s", run.Inputs["ref"], planned)
	}
}

func (u upgrade) testRetry(t *testing.T) {
	run := u.runOf(t, u.failed)
	u.ask(t, u.failed.Number, "/sweep retry 2", "Retrying")
	u.wait(t, u.failed.Number, "a second attempt", func(s fake.State) bool { return s.Run(run).Attempt == 2 })
	succeed(t, u.github.FinishRun(run, fake.Outcome{}))
	u.edited(t, u.failed, "finished: 2 of 2 points measured")
}

// A push makes the bot work out the findings anew, where a re-run might reuse the old verdict.
func (u upgrade) testWaiver(t *testing.T) {
	pull := u.regressed.Number
	must(u.github.Push(pull, fake.Change{Files: map[string]string{"NOTES.md": "Unrelated\n"}}))(t)
	check := u.checkAfter(t, pull, u.waived)
	if check.Conclusion != fake.Success {
		t.Errorf("the check is a %s: %s", check.Conclusion, check.Title)
	}
	contains(t, check.Summary, waiverReason)
}

func (u upgrade) testTotals(t *testing.T) {
	state := u.github.State()
	if started := len(state.Runs) - len(u.oldState.Runs); started != 2 {
		t.Errorf("%d new runs, want those of the queued and the held sweep", started)
	}
	if reruns := state.Requests[fake.RouteRerun]; reruns != 1 {
		t.Errorf("%d re-runs, want that of the failed sweep", reruns)
	}
	if pipelines := len(u.gitlab.State().Pipelines); pipelines != 3 {
		t.Errorf("%d pipelines, want the 3 from before the upgrade", pipelines)
	}
	added := state.Comments[len(u.oldState.Comments):]
	replies := slices.DeleteFunc(slices.Clone(added), func(c fake.Comment) bool { return c.Author != fake.BotLogin })
	if commands := len(added) - len(replies); len(replies) != commands {
		t.Errorf("%d new comments by the bot for %d commands: %+v", len(replies), commands, replies)
	}
}
