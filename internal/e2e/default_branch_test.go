package e2e

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/commands"
	"sweepbot/internal/fake"
	"sweepbot/internal/lists"
	"sweepbot/internal/report"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
	"sweepbot/internal/testkit"
)

const stepsMarker = "<!-- sweepbot:steps-"

// nights has the default branch measure some keys at new commits, which change nothing.
func (w *world) nights(c *clock, n int, speed float64, keys ...string) {
	w.Helper()
	for range n {
		w.pass(c, 2*time.Second)
		w.moveMain(map[string]string{"NOTES.md": c.now().String()})
		w.ownRun(fake.OwnSweep{Keys: keys}, slowed("", speed))
		w.idle()
	}
}

func (w *world) mergeChange(c *clock, files map[string]string) (commit string) {
	w.Helper()
	w.pass(c, 2*time.Second)
	w.pull = must(w.hub.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Files: files}}))(w).Number
	return must(w.hub.Merge(w.pull))(w)
}

func (w *world) expectStepComments(pull, want int) {
	w.Helper()
	w.idle()
	told := lists.Filter(w.hub.State().BotComments(pull), func(c fake.Comment) bool { return strings.HasPrefix(c.Body, stepsMarker) })
	if len(told) != want {
		w.Errorf("#%d has %d comments on steps, want %d: %+v", pull, len(told), want, told)
	}
}

func TestAcceptPassesTheCheckForThatLossAlone(t *testing.T) {
	w := measuredWorld(t, settings(strictCheck))
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.ask("/sweep accept too early", "no regression to accept")
	w.sweep("/sweep", slowed("", 0.85))
	w.concludes(w.sweepCheckAtRest(), fake.Failure, "/sweep accept REASON")

	reply := w.ask("/sweep accept safer *kernels* for @team", "Accepted by **maintainer**")
	w.contains(reply.Body, `safer \*kernels\*`, "Wren-30B", "throughput -1")
	w.lacks(reply.Body, "@team")
	check := w.sweepCheckAtRest()
	w.concludes(check, fake.Success, "Accepted by maintainer: 1 of 1 curve regressed", `safer \*kernels\*`)
	w.ask("/sweep accept again", "accepted already")
	queued := must(w.hub.EnqueueMerge(w.pull))(w)
	w.idle()
	w.concludes(w.hub.State().Check(queued, report.SweepCheckName), fake.Success, "Accepted by maintainer")

	w.sweep("/sweep --force", slowed("", 0.84))
	w.concludes(w.sweepCheckAtRest(), fake.Success)
	w.sweep("/sweep --force", slowed("", 0.7))
	w.concludes(w.sweepCheckAtRest(), fake.Failure, "no longer holds")
	w.push(w.editedWren("v2.1.0", "v2.3.0"))
	w.sweep("/sweep", slowed("", 0.85))
	w.concludes(w.sweepCheckAtRest(), fake.Failure, "no longer holds")
}

func TestAcceptTakesOnlyWhatWasThereWhenItWasWritten(t *testing.T) {
	w, clock := strictWorld(t)
	w.nights(clock, 1, 1, forgottenKey)
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.comment(fake.Maintainer, "/sweep")
	run := w.runs(2)[1].ID
	w.pass(clock, 2*time.Second) // A comment from the second in which the App came is not caught up on.
	w.hub.LoseWebhooks(true)
	early := w.comment(fake.Maintainer, "/sweep accept whatever comes")
	w.wait("the lost webhook", fake.State.Delivered)
	w.hub.LoseWebhooks(false)
	w.pass(clock, 5*time.Second)
	w.ok(w.hub.FinishRun(run, slowed("", 0.85)))
	w.sweepCheck("regressed")
	w.restart()
	w.reply(early, "**Not accepted**")
	w.concludes(w.sweepCheckAtRest(), fake.Failure)
}

func TestAcceptCoversALostPartOfTheFrontier(t *testing.T) {
	w := measuredWorld(t, settings(strictCheck))
	w.openWith(w.editedWren("conc-end: 128", "conc-end: 32"))
	w.concludes(w.sweepCheckAtRest(), fake.Failure, "the peak throughput is")
	w.ask("/sweep accept nobody runs those", "the peak throughput is")
	w.concludes(w.sweepCheckAtRest(), fake.Success, "Accepted by maintainer", "the peak throughput is")
	w.push(w.editedWren("conc-end: 128", "conc-end: 16"))
	w.concludes(w.sweepCheckAtRest(), fake.Failure, "no longer holds")
}

func TestAcceptedLossOfASharedEditIsNotWarnedOfOrToldAgain(t *testing.T) {
	w, clock := strictWorld(t)
	w.config.PublicURL = publicURL
	w.restart()
	w.nights(clock, 3, 1, forgottenKey)
	w.openWith(tunedLibrary())
	summary := w.sweep("/sweep "+forgottenKey, slowed("", 0.85))
	w.ask("/sweep accept <b>worth it</b>", "Accepted by")
	w.pass(clock, 2*time.Second)
	must(w.hub.Merge(w.pull))(w)
	w.idle()
	const shown = "<strong>Accepted</strong> by maintainer"
	_, page := w.get(w.address + w.historyOf(summary))
	w.contains(page, "Unconfirmed step", shown)

	w.nights(clock, 2, 0.85, forgottenKey)
	w.expectStepComments(w.pull, 0)
	_, page = w.get(w.address + w.historyOf(summary))
	w.contains(page, "1. Step", shown, html.EscapeString("<b>worth it</b>"))
}

func TestReadyStopsWarningOfAnAcceptedRegression(t *testing.T) {
	w := exampleWorld(t, nil)
	files := examples.PullRequest()
	files[changelog] += "\n" + entry(examples.PullRequestNumber, forgottenKey)
	w.openWith(files)
	w.sweep("/sweep baseline", fake.Outcome{})
	w.sweep("/sweep", slowed("wren", 0.85))
	w.ask("/sweep ready", "Something got slower")
	w.ask("/sweep accept intended", "Accepted by")
	w.lacks(w.ask("/sweep ready", "has been accepted").Body, "Something got slower")
	w.lacks(w.botComment("", "Sweep 2 finished").Body, "Something got slower")
}

func TestStepIsToldOnceOnThePullRequestThatItPointsTo(t *testing.T) {
	keys := []string{forgottenKey, "heron-fp4-b200-sglang"}
	w, clock := strictWorld(t)
	w.config.PublicURL = publicURL
	w.restart()
	w.nights(clock, 3, 1, keys...)
	cause := w.mergeChange(clock, tunedLibrary())
	guilty := w.pull
	w.mergeChange(clock, map[string]string{"README.md": "Harmless\n"})
	w.nights(clock, 1, 0.85, keys...)
	w.expectStepComments(guilty, 0)
	w.ask("/sweep accept nothing yet", "no regression to accept")
	w.nights(clock, 2, 0.85, keys...)
	w.expectStepComments(w.pull, 0)

	w.pull = guilty
	told := w.botComment(stepsMarker, "points to this pull request").Body
	w.contains(told, "slower in 2 curves", keys[0], keys[1], "95% interval", "the whole curve", cause[:7], library, "/sweep accept REASON")
	w.lacks(told, "bisect")
	w.restart()
	w.nights(clock, 1, 0.83, keys...)
	w.expectStepComments(guilty, 1)
	w.contains(w.ask("/sweep accept the price of safety", "Accepted by **maintainer**").Body, keys...)
	w.ask("/sweep accept twice", "accepted already")
	_, page := w.get(w.address + pageLink.FindStringSubmatch(told)[1])
	w.contains(page, "the price of safety")
}

func TestOnlyThreePullRequestsAreToldInAMinute(t *testing.T) {
	keys := append([]string{"heron-fp4-gb200-dynamo-sglang"}, changedKeys...)
	w, clock := strictWorld(t)
	w.nights(clock, 3, 1, keys...)
	master := examples.Base()[exampleMaster]
	var pulls []int
	for _, key := range keys {
		master = testkit.Replace(t, master, key+":", "image: registry.", "image: mirror.")
		w.mergeChange(clock, map[string]string{exampleMaster: master})
		pulls = append(pulls, w.pull)
	}
	w.nights(clock, 1, 0.8, keys...)
	w.pass(clock, 2*time.Second)
	w.moveMain(map[string]string{"NOTES.md": "The night that confirms it\n"})
	w.ownRun(fake.OwnSweep{Keys: keys}, slowed("", 0.8))
	countTold := func(s fake.State) int {
		return len(lists.Filter(pulls, func(pull int) bool { return len(s.BotComments(pull)) > 0 }))
	}
	w.wait("three comments", func(s fake.State) bool { return countTold(s) >= 3 })
	w.stop()
	if told := countTold(w.hub.State()); told != 3 {
		w.Errorf("%d pull requests were told at once", told)
	}
	w.pass(clock, 2*time.Minute)
	w.restart()
	for i, pull := range pulls {
		w.pull = pull
		w.contains(w.botComment(stepsMarker, "slower in").Body, keys[i], "points to this pull request")
	}
}

func TestStepsThatAreNotTold(t *testing.T) {
	for name, test := range map[string]struct {
		settings string
		merge    func(*world, *clock)
	}{
		"no commit can affect it": {"", func(w *world, c *clock) { w.mergeChange(c, map[string]string{"README.md": "Harmless\n"}) }},
		"comments are off":        {"watch: {comment: false}\n", func(w *world, c *clock) { w.mergeChange(c, tunedLibrary()) }},
		"its verdict announced it": {"", func(w *world, c *clock) {
			w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
			w.sweep("/sweep", slowed("", 0.85))
			w.pass(c, 2*time.Second)
			must(w.hub.Merge(w.pull))(w)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w, clock := clockedWorld(t, fake.Options{Files: testkit.With(strictFiles(), settings(strictCheck+test.settings))})
			w.nights(clock, 3, 1, forgottenKey)
			test.merge(w, clock)
			w.nights(clock, 3, 0.85, forgottenKey)
			w.expectStepComments(w.pull, 0)
			db := must(store.Open(w.Context(), w.database))(w)
			defer db.Close()
			repository := must(db.Repositories(w.Context()))(w)[0]
			if steps := must(db.KeySteps(w.Context(), repository, forgottenKey, time.Time{}))(w); len(steps) != 1 {
				w.Errorf("want one step on record: %+v", steps)
			}
		})
	}
}

// The pull requests are from long before the App, the results are imported while it is down, and the key has never run.
func TestImportedStepWithSeveralCandidatesOffersABisect(t *testing.T) {
	clock := newClock(-40 * 24 * time.Hour)
	w := newWorld(t, fake.Options{Files: examples.Base(), Now: clock.now})
	good := w.moveMain(map[string]string{"NOTES.md": "Good\n"})
	w.mergeChange(clock, tunedLibrary())
	older := w.pull
	w.mergeChange(clock, w.editedWren("v2.1.0", "v2.2.0"))
	clock.offset.Store(0)
	w.serve()
	w.wait("the first sync", func(s fake.State) bool { return s.Requests[fake.RouteListPulls] > 0 })
	w.idle()
	w.stop()

	db := must(store.Open(w.Context(), w.database))(w)
	commits := []string{strings.Repeat("1", 40), strings.Repeat("2", 40), good[:9]}
	for i := range 3 {
		commits = append(commits, w.moveMain(map[string]string{"NOTES.md": fmt.Sprint(i)}))
	}
	for i, commit := range commits {
		var rows []results.Row
		for _, conc := range []int{8, 16, 32} {
			throughput := float64(100*conc + i)
			if conc == 16 && i >= 3 {
				throughput *= 0.7
			}
			rows = append(rows, results.Row{Metrics: map[string]float64{"tput_per_gpu": throughput}, Labels: map[string]string{
				"model": "example/Wren-30B-A3B-FP8", "precision": "fp8", "hw": "b200", "framework": "sglang",
				"isl": "1024", "osl": "1024", "tp": "2", "ep": "2", "conc": fmt.Sprint(conc),
			}})
		}
		origin := results.Origin{Commit: commit, CommitTime: time.Now().Add(time.Duration(i-10) * time.Hour), MeasuredAt: time.Now()}
		batch := results.Batch{Source: commit, Origin: origin, Standing: results.DefaultBranch, Measurements: results.Keyless(rows)}
		w.ok(db.SaveResults(w.Context(), fake.Repository, batch, time.Now()))
		w.ok(db.AnnounceImport(w.Context(), fake.Repository, origin.CommitTime, report.SweepCheckKind, time.Now()))
	}
	w.ok(db.Close())
	w.restart()

	told := w.botComment(stepsMarker, "one of 2 candidates").Body
	w.contains(told, "not known which commit", "TP2/EP2 conc 16", "v2.2.0")
	w.lacks(told, "points to this pull request")
	offer := regexp.MustCompile("`(/sweep bisect .*?)`").FindStringSubmatch(told)[1]
	if want := fmt.Sprintf("/sweep bisect %s --good %.12s --bad %.12s --seq-lens 1k1k --conc 16", forgottenKey, good, commits[3]); offer != want {
		w.Errorf("it offers %q, want %q", offer, want)
	}
	must(commands.Parse(offer))(w)
	w.expectStepComments(older, 0)
	w.expectStepComments(w.pull, 1)
	if state := w.hub.State(); len(state.BotComments(w.pull)) != 1 || state.Check(w.head().HeadSHA, report.CheckName).ID != 0 {
		w.Errorf("the old pull request got more than that comment: %+v", state.BotComments(w.pull))
	}
}
