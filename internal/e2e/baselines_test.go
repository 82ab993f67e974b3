package e2e

import (
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/testkit"
)

const strictCheck = "sweep-check: {enabled: true, regressions: failure}\n"

func (w *world) openWithNote() {
	w.Helper()
	w.open(fake.NewPullRequest{Head: fake.Change{Files: map[string]string{"NEXT.md": "A note\n"}}})
}

func TestBaselineThatComesLaterChangesTheVerdict(t *testing.T) {
	for name, measureBase := range map[string]func(*world){
		"a push": func(w *world) { w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{}) },
		"another pull request": func(w *world) {
			other := &world{T: w.T, hub: w.hub}
			other.open(fake.NewPullRequest{Head: fake.Change{Files: w.bumped(forgottenKey, "v7")}})
			other.sweep("/sweep baseline", fake.Outcome{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := exampleWorld(t, withOwnRuns(settings(strictCheck)))
			w.openWith(examples.PullRequest())
			w.contains(w.sweep("/sweep", slowed("", 0.5)), "No baseline")
			measureBase(w)
			w.botComment("", "🔻 2 of 2 curves regressed")
			w.concludes(w.sweepCheck("regressed"), fake.Failure)
		})
	}
}

func TestRebaseMergeMakesBaselinesOfTheCodeThatWasMerged(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.sweep("/sweep", slowed("", 2))
	w.push(map[string]string{library: examples.Base()[library] + "export TUNED=1\n"})
	w.sweep("/sweep", fake.Outcome{})
	w.push(map[string]string{"NOTES.md": "A note\n"})
	must(w.hub.MergeRebased(w.pull))(w)
	w.idle()
	w.openWithNote()
	w.contains(firstLine(w.sweep("/sweep "+forgottenKey, fake.Outcome{})), "✅ Nothing got slower")
}

func TestParentBranchIsNoBaselineOnceThePullRequestIsRetargeted(t *testing.T) {
	clock := newClock(-time.Minute)
	w := newWorld(t, fake.Options{Files: testkit.With(examples.Base(), withOwnRuns(nil)), Now: clock.now})
	w.serve()
	w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
	w.idle()
	clock.advance(10 * time.Second)
	parent := must(w.hub.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Files: w.bumped(forgottenKey, "v9")}}))(w)
	w.open(fake.NewPullRequest{Base: parent.Branch, Head: fake.Change{Files: w.bumped(forgottenKey, "v10")}})
	w.sweep("/sweep baseline", slowed("", 0.5))
	w.contains(firstLine(w.sweep("/sweep", slowed("", 0.5))), "Nothing got slower")
	clock.advance(10 * time.Second)
	must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: map[string]string{"NOTES.md": "A note\n"}}))(w)
	w.ok(w.hub.ChangeBase(w.pull, fake.DefaultBranch))
	w.contains(firstLine(w.sweep("/sweep --force "+forgottenKey, slowed("", 0.5))), "🔻")
}

func TestPushOfOneOfTwoKeysThatLookAlikeIsNoBaselineForTheOther(t *testing.T) {
	const key = "dsv4-fp4-gb200-dynamo-vllm-mtp2"
	files := testkit.With(inferenceX(t, "2026-08"), map[string]string{fake.SweepWorkflowPath: fake.SweepWorkflow()})
	w := newWorld(t, fake.Options{Files: files})
	w.serve()
	must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: map[string]string{changelog: files[changelog] + "\n" + entry(7, key)}}))(w)
	w.ownRun(fake.OwnSweep{Keys: []string{key}}, slowed("", 1.5))
	w.idle()
	w.openWithNote()
	w.contains(firstLine(w.sweep("/sweep "+key+"-nosynthetic", fake.Outcome{})), "No baseline")
	w.contains(firstLine(w.sweep("/sweep "+key, fake.Outcome{})), "🔻")
}

func TestShortenedResultsMeetOnlyTheirLike(t *testing.T) {
	const full = "dsv4-fp4-b200-vllm-agentic-mtp --smoke"
	w := newWorld(t, fake.Options{Files: inferenceX(t, "2026-08")})
	w.serve()
	w.openWithNote()
	w.sweep("/sweep baseline "+full+" --agentx-fast", slowed("", 1.3))
	w.contains(firstLine(w.sweep("/sweep "+full, fake.Outcome{})), "No baseline")
	w.contains(w.sweep("/sweep "+full+" --agentx-fast", fake.Outcome{}), "🔻", "(shortened)")
}

func TestRegressionLeadsThoughTheSweepItselfMeasuredNothing(t *testing.T) {
	w := measuredWorld(t, nil)
	w.openWith(examples.PullRequest())
	outcome := slowed("wren", 0.5)
	outcome.Fails = failing("h200").Fails
	w.sweep("/sweep", outcome)
	w.contains(firstLine(w.sweep("/sweep", failing(""))), "🔻", "0 of 1 point measured, 9 reused")
}
