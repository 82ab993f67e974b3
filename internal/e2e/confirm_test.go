package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/lists"
	"sweepbot/internal/testkit"
)

const (
	firstNode  = "b200-east_00"
	secondNode = "b200-east_01"
	// mostRuns bounds the loops that play the runners.
	mostRuns = 80
)

// fleet says how each run goes.
type fleet func(fake.Run) fake.Outcome

// onNode runs jobs at a speed, on a node unless they ask for another.
func onNode(node string, speed float64) fake.Outcome {
	return fake.Outcome{Node: func(fake.Job) string { return node }, Speed: func(fake.Job) float64 { return speed }}
}

func isUnfinished(run fake.Run) bool { return run.Status != fake.Completed }

// finishNext ends the next run, and reports false if the inquiry has finished first.
func (w *world) finishNext(marker string, runners fleet) bool {
	w.Helper()
	hasFinished := func(c fake.Comment) bool {
		return strings.Contains(c.Body, marker) && strings.Contains(c.Body, " finished: ")
	}
	state := w.wait("a run, or the end", func(s fake.State) bool {
		return slices.ContainsFunc(s.Runs, isUnfinished) || slices.ContainsFunc(s.BotComments(w.pull), hasFinished)
	})
	next := slices.IndexFunc(state.Runs, isUnfinished)
	if next >= 0 {
		w.ok(w.hub.FinishRun(state.Runs[next].ID, runners(state.Runs[next])))
	}
	return next >= 0
}

func markerOf(comment int64) string { return fmt.Sprintf("<!-- sweepbot:comment-%d -->", comment) }

// workThrough ends runs until an inquiry has finished, and returns its comment.
func (w *world) workThrough(marker string, runners fleet) string {
	w.Helper()
	for range mostRuns {
		if !w.finishNext(marker, runners) {
			return w.botComment(marker, " finished: ").Body
		}
	}
	w.Fatalf("it has not finished after %d runs", mostRuns)
	return ""
}

func (w *world) inquire(command string, runners fleet) string {
	w.Helper()
	return w.workThrough(markerOf(w.comment(fake.Maintainer, command)), runners)
}

// expectNoRunTwice goes by the titles, which hold the tokens.
func (w *world) expectNoRunTwice() {
	w.Helper()
	dispatched := lists.Filter(w.hub.State().Runs, func(r fake.Run) bool { return strings.Contains(r.Title, "-sweep") })
	titles := lists.Map(dispatched, func(r fake.Run) string { return r.Title })
	if len(lists.Distinct(titles)) != len(titles) || len(titles) == 0 {
		w.Errorf("the dispatched runs are %q", titles)
	}
}

// regressedWorld has a pull request whose one key was measured 15% slower than its baseline.
func regressedWorld(t *testing.T, more string, pull fake.NewPullRequest) *world {
	t.Helper()
	w := exampleWorld(t, withOwnRuns(settings(strictCheck+more)))
	w.ownRun(fake.OwnSweep{Keys: []string{forgottenKey}}, onNode(firstNode, 1))
	w.idle()
	pull.Head.Files = w.withImage("v3")
	w.open(pull)
	if !pull.Fork {
		w.contains(w.sweep("/sweep", onNode(secondNode, 0.85)), "🔻 1 of 1 curve regressed")
	}
	return w
}

// withImage is the example's master file, with another image for one key.
func (w *world) withImage(version string) map[string]string {
	return map[string]string{exampleMaster: testkit.Replace(w, examples.Base()[exampleMaster], forgottenKey+":", "v2.1.0", version)}
}

// sides runs the default branch at one speed, and all else at another.
func (w *world) sides(base, head float64) fleet {
	tip := w.hub.State().Branches[fake.DefaultBranch]
	return func(run fake.Run) fake.Outcome {
		if run.Plan.Commit == tip {
			return onNode(firstNode, base)
		}
		return onNode(firstNode, head)
	}
}

func TestConfirmSettlesTheVerdictAndTheCheck(t *testing.T) {
	for name, c := range map[string]struct {
		base, head      float64
		answer, verdict string
		check           string
	}{
		"real":             {1, 0.85, "🔻 Confirmed for 1 curve", "; confirmed for 1", fake.Failure},
		"noise":            {1, 1, "Withdrawn as noise for 1 curve", "; withdrawn as noise for 1", fake.Success},
		"the base as well": {0.85, 0.85, "The base was already slower for 1 curve", "; the base was already slower for 1", fake.Success},
	} {
		t.Run(name, func(t *testing.T) {
			w := regressedWorld(t, "", fake.NewPullRequest{})
			w.concludes(w.sweepCheck("regressed"), fake.Failure, "`/sweep confirm` measures again")
			before := len(w.hub.State().Runs)
			w.contains(w.ask("/sweep plan confirm", "Nothing has started").Body, "and at most", "GPU-hours")
			marker := markerOf(w.comment(fake.Maintainer, "/sweep confirm"))
			w.finishNext(marker, w.sides(c.base, c.head))
			w.restart()
			answer := w.workThrough(marker, w.sides(c.base, c.head))
			w.contains(answer, c.answer, secondNode)
			w.botComment("", c.verdict)
			w.concludes(w.sweepCheck(c.verdict), c.check, "measured it again")
			// A withdrawal has run only two of the five points.
			w.lacks(w.botComment("", "`/sweep confirm --force`").Body, "Nothing got slower")
			w.expectNoRunTwice()
			for _, run := range w.hub.State().Runs[before:] {
				for _, job := range lists.Filter(run.Jobs, func(j fake.Job) bool { return j.Measures }) {
					if job.Node != secondNode {
						t.Errorf("%s ran on %s, and the loss was seen on %s", job.Name, job.Node, secondNode)
					}
				}
			}
			w.ask("/sweep confirm", "Nothing to run")
		})
	}
}

func TestWithdrawalHoldsForNoOtherCode(t *testing.T) {
	w := regressedWorld(t, "", fake.NewPullRequest{})
	w.inquire("/sweep confirm", w.sides(1, 1))
	w.push(w.withImage("v4"))
	w.ask("/sweep confirm", "no verdict to confirm")
	w.lacks(w.sweep("/sweep", onNode(secondNode, 0.85)), "withdrawn")
	w.concludes(w.sweepCheckAtRest(), fake.Failure)
}

func TestWithdrawnResultsDoNotHideTheNextLoss(t *testing.T) {
	w := regressedWorld(t, "", fake.NewPullRequest{})
	w.contains(w.ask("/sweep confirm --runner-node h200-east_00", "Nothing to run").Body, "h200-east_00 does not serve "+forgottenKey)
	w.contains(w.inquire("/sweep confirm", w.sides(1, 1)), "Withdrawn as noise", "finished: 6 jobs")
	must(w.hub.Merge(w.pull))(w)
	w.idle()
	w.open(fake.NewPullRequest{Head: fake.Change{Files: w.withImage("v4")}})
	w.contains(w.sweep("/sweep", onNode(firstNode, 0.85)), "Could not tell", "/sweep baseline")
	w.concludes(w.sweepCheckAtRest(), fake.Failure)
}

func TestResultsThatMeasuredTooLowAreNoBaselines(t *testing.T) {
	for name, confirm := range map[string]func(*world){
		"confirmed, but smaller": func(w *world) { w.contains(w.inquire("/sweep confirm", w.sides(1, 0.93)), "Confirmed") },
		"cut short by the merge": func(w *world) {
			marker := markerOf(w.comment(fake.Maintainer, "/sweep confirm"))
			for range 2 {
				w.finishNext(marker, w.sides(1, 1))
			}
			w.runs(6)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := regressedWorld(t, "", fake.NewPullRequest{})
			confirm(w)
			must(w.hub.Merge(w.pull))(w)
			w.idle()
			w.open(fake.NewPullRequest{Head: fake.Change{Files: w.withImage("v4")}})
			w.contains(w.sweep("/sweep", onNode(firstNode, 0.85)), "Could not tell")
		})
	}
}

func TestConfirmStartsNothingFurtherAfter(t *testing.T) {
	for name, c := range map[string]struct {
		interrupt func(*world)
		text      string
	}{
		"a cancellation": {func(w *world) { w.comment(fake.Maintainer, "/sweep cancel") }, "was cancelled: 2 jobs"},
		"a push":         {func(w *world) { w.push(w.withImage("v4")) }, "a push changed its points"},
		"a cancelled run": {func(w *world) {
			runs := w.hub.State().Runs
			w.ok(w.hub.CancelRun(runs[len(runs)-1].ID))
			w.ok(w.hub.FinishRun(runs[len(runs)-2].ID, fake.Outcome{}))
		}, "a run was cancelled"},
	} {
		t.Run(name, func(t *testing.T) {
			w := regressedWorld(t, "", fake.NewPullRequest{})
			runs := len(w.hub.State().Runs) + 2
			comment := w.comment(fake.Maintainer, "/sweep confirm")
			w.runs(runs)
			c.interrupt(w)
			w.contains(w.reply(comment, c.text).Body, "Could not tell for 1 curve")
			w.idle()
			if got := len(w.hub.State().Runs); got != runs {
				t.Errorf("%d runs, want %d", got, runs)
			}
			w.lacks(w.botComment("", "1 of 1 curve regressed").Body, "is measuring it again")
		})
	}
}

func TestConfirmWaitsForApproval(t *testing.T) {
	for name, c := range map[string]struct{ settings, user, reason string }{
		"of a stranger":   {"", "passer-by", "does not have write permission"},
		"over the budget": {"budget: {jobs-per-sweep: 5}\n", fake.Maintainer, "the budget for one sweep is 5"},
	} {
		t.Run(name, func(t *testing.T) {
			w := regressedWorld(t, c.settings, fake.NewPullRequest{})
			comment := w.comment(c.user, "/sweep confirm")
			w.contains(w.reply(comment, "waits for approval").Body, c.reason, "takes at most")
			w.expectTotals(2, 2)
			w.comment(fake.Maintainer, "/sweep approve 2")
			w.contains(w.workThrough(markerOf(comment), w.sides(1, 0.85)), "Confirmed")
		})
	}
}

func TestSettingConfirmsUnaskedWithinItsBudget(t *testing.T) {
	t.Run("enough", func(t *testing.T) {
		w := regressedWorld(t, "confirm: {unasked: true}\n", fake.NewPullRequest{})
		w.contains(w.workThrough("<!-- sweepbot:confirm-", w.sides(1, 1)), "Withdrawn as noise", "started by the settings")
		w.concludes(w.sweepCheck("withdrawn"), fake.Success)
	})
	t.Run("a fork", func(t *testing.T) {
		w := regressedWorld(t, "confirm: {unasked: true}\n", fake.NewPullRequest{Fork: true, Author: "stranger"})
		request := w.comment("stranger", "/sweep")
		w.reply(request, "waits for approval")
		w.comment(fake.Maintainer, "/sweep approve 1")
		w.contains(w.workThrough(markerOf(request), w.sides(1, 0.85)), "1 of 1 curve regressed")
		w.idle()
		w.expectTotals(2, 2)
	})
	t.Run("too little", func(t *testing.T) {
		w := regressedWorld(t, "confirm: {unasked: true, gpu-hours: 0}\n", fake.NewPullRequest{})
		w.idle()
		w.expectTotals(2, 1)
	})
}

func TestRepeatJudgesTheMedianOfItsRounds(t *testing.T) {
	w := regressedWorld(t, "", fake.NewPullRequest{})
	speeds := []float64{1, 0.5, 1}
	summary := w.inquire("/sweep --repeat 3", func(fake.Run) fake.Outcome {
		speed := speeds[0]
		speeds = speeds[1:]
		return onNode(firstNode, speed)
	})
	w.contains(summary, "5 points measured 3 times, with 15 of 15 results")
	w.lacks(firstLine(summary), "regressed", "Could not tell")
	w.expectNoRunTwice()
	w.push(w.withImage("v4"))
	w.contains(w.sweep("/sweep", onNode(firstNode, 0.9)), "🔻 1 of 1 curve regressed")
}

func TestRepeatThatMostlyCrashesOutweighsAnEarlierResult(t *testing.T) {
	w := regressedWorld(t, "", fake.NewPullRequest{})
	w.sweep("/sweep --force", onNode(firstNode, 1))
	outcomes := []fake.Outcome{onNode(firstNode, 0.7), failing(""), failing("")}
	w.inquire("/sweep --repeat 3", func(fake.Run) fake.Outcome {
		outcome := outcomes[0]
		outcomes = outcomes[1:]
		return outcome
	})
	w.concludes(w.sweepCheckAtRest(), fake.Failure, "No result for 5 of 5")
}
