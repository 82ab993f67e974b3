package e2e

import (
	"testing"

	"sweepbot/examples"
	"sweepbot/internal/fake"
)

// No job is seen to use this file, but any might.
const unexplainedFile = "docker/Dockerfile"

func unexplainedEdit() map[string]string {
	return map[string]string{unexplainedFile: "FROM sglang:tuned\n"}
}

func TestUnexplainedEditOfTheBaseClearsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		// base and head are speeds against the old baseline.
		base, head    float64
		first, second string
	}{
		"the base got faster, and the change loses that":  {1.25, 1, "☑️ No slowdown found", "🔻 1 of 1 curve regressed"},
		"the base got slower, and the change is harmless": {0.8, 0.8, "🔻 1 of 1 curve regressed", "✅ Nothing got slower"},
	} {
		t.Run(name, func(t *testing.T) {
			w := measuredWorld(t, nil)
			w.moveMain(unexplainedEdit())
			w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
			comment := w.comment(fake.Maintainer, "/sweep")
			w.ok(w.hub.FinishRun(w.runs(2)[1].ID, slowed("", c.head)))
			summary := w.reply(comment, " finished: ").Body
			w.contains(firstLine(summary), c.first, unexplainedFile)
			w.contains(summary, "`/sweep baseline --force`")

			w.sweep("/sweep baseline --force", slowed("", c.base))
			w.lacks(w.reply(comment, c.second).Body, unexplainedFile, "--force")
		})
	}
}

func TestEditOfTheBaseThatOnlyOtherKeysReachLeavesNoDoubt(t *testing.T) {
	w := measuredWorld(t, nil)
	const script = "benchmarks/single_node/fixed_seq_len/heron_fp4_b200.sh"
	w.moveMain(map[string]string{script: examples.Base()[script] + "export TUNED=1\n"})
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.contains(firstLine(w.sweep("/sweep", fake.Outcome{})), "✅ Nothing got slower")
}

func TestPromotedResultStandsForTheFilesThatItRanWith(t *testing.T) {
	for by, want := range map[string]string{"its pull request": "✅ Nothing got slower", "the base": unexplainedFile} {
		t.Run("an edit by "+by, func(t *testing.T) {
			w := exampleWorld(t, nil)
			if by == "the base" {
				w.openWithNote()
				w.sweep("/sweep "+forgottenKey, fake.Outcome{})
				w.moveMain(unexplainedEdit())
			} else {
				w.open(fake.NewPullRequest{Head: fake.Change{Files: unexplainedEdit()}})
				w.sweep("/sweep "+forgottenKey, fake.Outcome{})
			}
			must(w.hub.Squash(w.pull))(w)
			w.idle()
			w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
			w.contains(firstLine(w.sweep("/sweep", fake.Outcome{})), want)
		})
	}
}

func TestResultFromBeforeAnUnexplainedEditIsNotClearedByALaterBaseline(t *testing.T) {
	w := exampleWorld(t, settings(strictCheck))
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.sweep("/sweep", fake.Outcome{})
	w.moveMain(unexplainedEdit())
	w.sweep("/sweep baseline", fake.Outcome{})
	summary := w.botComment("", "No slowdown found").Body
	w.contains(summary, unexplainedFile, "`/sweep --force`")
	w.lacks(summary, "baseline --force")
	w.concludes(w.sweepCheckAtRest(), fake.Success, "No slowdown found", unexplainedFile)

	w.contains(firstLine(w.sweep("/sweep --force", fake.Outcome{})), "✅ Nothing got slower")
	w.concludes(w.sweepCheckAtRest(), fake.Success, "Nothing got slower")
}
