package e2e

import (
	"strings"
	"testing"

	"sweepbot/internal/fake"
	"sweepbot/internal/report"
	kit "sweepbot/internal/testkit"
)

// changesOf lists the files that some edits change in the repository with recipes.
func changesOf(t *testing.T, edits ...kit.Edit) map[string]string {
	t.Helper()
	base, changed := kit.Recipes(t), map[string]string{}
	for name, text := range kit.Edited(t, base, edits...) {
		if base[name] != text {
			changed[name] = text
		}
	}
	return changed
}

func recipeWorld(t *testing.T, more map[string]string) *world {
	t.Helper()
	w := newWorld(t, fake.Options{Files: kit.With(kit.Recipes(t), more), Permissions: map[string]string{"contents": "write"}})
	w.serve()
	return w
}

func TestWholeLoopOnAProjectWithRecipes(t *testing.T) {
	const wrenRecipe = kit.SingleNodeRecipes + "wren/sglang/h200-fp8/8k1k.yaml"
	edits := []kit.Edit{kit.Swap(wrenRecipe, "0.82", "0.9"), kit.Swap(kit.NvidiaMaster, "vllm:v2.1.0-arm64", "vllm:v2.2.0-arm64")}
	w := recipeWorld(t, nil)
	failed := w.openWith(changesOf(t, edits...))
	w.concludes(failed, "failure", "wren-fp8-h200-sglang", "mem-fraction-static", "heron-fp4-gb300-dynamo-vllm-agentic-agg", "the merge itself runs none")
	w.ask("/sweep changelog", "Updated `"+kit.Changelog)
	w.concludes(w.check(failed), "success")

	w.contains(w.sweep("/sweep baseline", fake.Outcome{}), "8 of 8 points measured")
	summary := w.sweep("/sweep", slowed("wren", 0.8))
	w.contains(summary, "1 of 2 curves regressed", "8 of 8 points measured")
	w.contains(w.runs(2)[1].Inputs["generate-cli-command"], "--config-files configs/nvidia-master.yaml")
	w.lacks(summary, "Missing", "could not")
	w.ask("/sweep", "Nothing was started")

	// An edit to one variant costs one point.
	w.push(changesOf(t, append(edits, kit.Swap(wrenRecipe, "[4, 8, 16]", "[4, 9, 16]"))...))
	w.contains(w.sweep("/sweep", fake.Outcome{}), "1 of 1 point measured, 7 reused")

	w.ownRun(fake.OwnSweep{Pull: w.pull, Labelled: true, Canary: true}, fake.Outcome{})
	adopted := w.botComment("<!-- sweepbot:run-", "finished: 10 of 10 points measured").Body
	w.contains(adopted, "No slowdown found in 2 curves", "The repository's own run")
	w.lacks(adopted, "Missing", "could not")
	if runs := w.hub.State().Runs; len(runs) != 4 {
		t.Errorf("%d runs", len(runs))
	}
}

func TestLabelRunOfEveryKindOfJobIsAdopted(t *testing.T) {
	w := recipeWorld(t, nil)
	w.openWith(changesOf(t, kit.Append(kit.Changelog, "\n"+entry(42, "wren-*", "heron-*", "tern-*", "lark-*"))))
	w.ownRun(fake.OwnSweep{Pull: w.pull, Labelled: true, Canary: true}, fake.Outcome{})
	// The repository has 27 points, and its generator picks 9 evals.
	w.lacks(w.botComment("<!-- sweepbot:run-", "finished: 36 of 36 points measured, 2 video points not judged").Body, "Missing", "could not")
	w.ask("/sweep * --evals", "Nothing was started")
}

func TestVideoJobIsPaidForOnceAndNeverJudged(t *testing.T) {
	w := recipeWorld(t, settings("sweep-check: {enabled: true}"))
	w.openWith(changesOf(t, kit.Swap("video-generation/specs/lark.yaml", "steps: 30", "steps: 40")))
	failure := w.comment(fake.Maintainer, "/sweep")
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, failing("lark")))
	w.reply(failure, "0 of 2 points measured")

	w.contains(w.sweep("/sweep", fake.Outcome{}), "☑️", "2 of 2 points measured, 2 video points not judged")
	w.ask("/sweep", "Nothing was started")
	w.wait("the sweep check", func(s fake.State) bool {
		return strings.Contains(s.Check(w.head().HeadSHA, report.SweepCheckName).Title, "2 video points not judged")
	})
}

func TestRepositoryWithNoConfigs(t *testing.T) {
	w := newWorld(t, fake.Options{Files: map[string]string{"README.md": "A web shop\n"}})
	w.serve()
	w.pull = must(w.hub.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Files: map[string]string{"shop.go": "package shop\n"}}}))(w).Number
	w.ask("/sweep", "No master config matches")
	w.ask("/sweep changelog", "No master config matches")
	w.idle()
	if check := w.hub.State().Check(w.head().HeadSHA, report.CheckName); check.ID != 0 {
		t.Errorf("a repository with no benchmarks got the check %+v", check)
	}
	w.concludes(w.push(map[string]string{changelog: "[]\n"}), "failure", "configs/", "project")
}
