package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/repo"
	"sweepbot/internal/report"
	"sweepbot/internal/testkit"
)

const forgottenKey = "wren-fp8-b200-sglang"

func TestNoBenchmarkChangePassesQuietly(t *testing.T) {
	w := exampleWorld(t, nil)
	check := w.openWith(map[string]string{"NOTES.md": "Notes\n", exampleMaster: "# A comment\n" + examples.Base()[exampleMaster]})
	w.concludes(check, fake.Success, "No benchmark changes")
	w.hub.Duplicate(w.hub.State().LastDelivery("pull_request", "opened"))
	w.expectTotals(0, 0)
	w.ask("/sweep", "This pull request changes no benchmark")
	if checks := w.hub.State().Checks; len(checks) != 1 || checks[0].Annotations != nil {
		t.Errorf("checks: %+v", checks)
	}
}

func TestBrokenYAMLFailsWithFileLineAndCause(t *testing.T) {
	w := newWorld(t, fake.Options{Files: examples.Base()})
	w.spawn()
	broken := testkit.Replace(t, examples.Base()[exampleMaster], forgottenKey+":", "  runner:", "\trunner:")
	line := lineOf(broken, forgottenKey+":", "\trunner:")
	check := w.openWith(map[string]string{exampleMaster: broken})
	w.concludes(check, fake.Failure, fmt.Sprintf("%s:%d: not valid YAML: found a tab character", exampleMaster, line))
	if a := check.Annotations[0]; a.Path != exampleMaster || a.StartLine != line {
		t.Errorf("annotation: %+v", a)
	}
	w.ask("/sweep", fmt.Sprintf("%s:%d", exampleMaster, line))
	w.expectTotals(0, 1)
}

func TestTheTitleDescribesWhatOnlyCodeTells(t *testing.T) {
	const script = "benchmarks/single_node/fixed_seq_len/wren_fp8_b200.sh"
	w := exampleWorld(t, nil)
	files := map[string]string{script: "warm_up_caches\n" + examples.Base()[script]}
	w.concludes(w.open(fake.NewPullRequest{Title: "Warm the caches up", Head: fake.Change{Files: files}}), fake.Failure, `- "Warm the caches up"`)
}

func TestSettingsComeFromTheDefaultBranch(t *testing.T) {
	w := exampleWorld(t, nil)
	lax := map[string]string{repo.SettingsPath: "check:\n  observe-only: true\n"}
	check := w.openWith(testkit.With(examples.PullRequest(), lax))
	w.concludes(check, fake.Failure, forgottenKey)
	w.concludes(w.push(map[string]string{repo.SettingsPath: "evals: true\nworkflw: a.yml\n"}), fake.Failure, repo.SettingsPath+":2", `did you mean "workflow"`)
	w.concludes(w.push(map[string]string{repo.SettingsPath: "labels:\n  a: /sweep --smok3\n"}), fake.Failure, repo.SettingsPath+":2", `did you mean "--smoke"`)
	w.concludes(w.push(map[string]string{repo.SettingsPath: "inputs:\n  failfast: true\n"}), fake.Failure, repo.SettingsPath+":2", `did you mean "fail-fast"`)

	must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: lax}))(w)
	w.concludes(w.push(lax), fake.Success, "only observes", forgottenKey)
}

func TestBadSettingsFailEveryCheckButTheirRepair(t *testing.T) {
	w := exampleWorld(t, map[string]string{repo.SettingsPath: "evals: true\nlabels: [smoke]\n"})
	w.concludes(w.openWith(map[string]string{"NOTES.md": "Notes\n"}), fake.Failure, repo.SettingsPath+":2: labels must be a mapping")
	w.ask("/sweep", repo.SettingsPath+":2")
	w.concludes(w.push(map[string]string{repo.SettingsPath: "evals: true\n"}), fake.Success)
}

func TestCheckFollowsAChangedBase(t *testing.T) {
	w := exampleWorld(t, nil)
	release := must(w.hub.MoveBranch("release/1", fake.Change{Files: examples.PullRequest()}))(w)
	check := w.open(fake.NewPullRequest{Head: fake.Change{Commit: release, Files: map[string]string{"NOTES.md": "Notes\n"}}})
	w.concludes(check, fake.Failure, forgottenKey)
	w.ok(w.hub.ChangeBase(w.pull, "release/1"))
	w.concludes(w.check(check), fake.Success, "No benchmark changes")
}

func TestManyKeysInATruncatedTree(t *testing.T) {
	var master strings.Builder
	for i := range 120 {
		fmt.Fprintf(&master, "key-%d: {image: i, model: m, model-prefix: m%d, precision: fp8, framework: vllm, runner: h200, multinode: false, "+
			"scenarios: {fixed-seq-len: [{isl: 1024, osl: 1024, search-space: [{tp: 8, conc-list: [1]}]}]}}\n", i, i)
	}
	w := newWorld(t, fake.Options{Files: map[string]string{"a/b/c": "1", "a/b/d": "2", "a/e": "3", "configs/runners.yaml": "h200: [h200_0]\n"}, TreeLimit: 4})
	w.serve()
	check := w.openWith(map[string]string{"configs/many-master.yaml": master.String()})
	w.concludes(check, fake.Failure, "120 of 120 affected keys")
	if len(check.Annotations) != 120 {
		t.Errorf("%d annotations", len(check.Annotations))
	}
}

func TestCheckThatCannotEvaluateFails(t *testing.T) {
	w := exampleWorld(t, nil)
	w.hub.Fail(fake.RouteCompare, 1, http.StatusForbidden)
	check := w.openWith(map[string]string{"NOTES.md": "Notes\n"})
	w.concludes(check, fake.Failure, "Could not evaluate", "403")
	w.concludes(w.check(check), fake.Success)
}

func TestCheckThatGitHubRefusesKeepsItsConclusion(t *testing.T) {
	w := exampleWorld(t, nil)
	w.hub.Fail(fake.RouteCreateCheck, 1, http.StatusUnprocessableEntity)
	w.concludes(w.openWith(examples.PullRequest()), fake.Failure, "Run bot check", "422")
}

func TestMissingBlobIsNotAnAbsentFile(t *testing.T) {
	w := exampleWorld(t, nil)
	w.hub.Fail(fake.RouteGetBlob, 2*readTries, http.StatusBadGateway)
	w.concludes(w.openWith(examples.PullRequest()), fake.Failure, "No changelog entry covers "+forgottenKey)
}

func TestWaiverCoversOnlyThePresentFindings(t *testing.T) {
	w := exampleWorld(t, nil)
	check := w.openWith(examples.PullRequest())
	w.reply(w.comment("visitor", "/sweep waive trust me"), "write permission")
	w.ask("/sweep waive same build, new tag", "is waived by **maintainer**")
	w.concludes(w.check(check), fake.Success, "Waived by **maintainer**: same build, new tag")
	w.concludes(w.push(map[string]string{"NOTES.md": "Unrelated\n"}), fake.Success, "Waived")

	queued := must(w.hub.EnqueueMerge(w.pull))(w)
	state := w.wait("the queue's check", func(s fake.State) bool { return s.Check(queued, report.CheckName).Status == fake.Completed })
	w.concludes(state.Check(queued, report.CheckName), fake.Success, "Waived", forgottenKey)

	further := testkit.Replace(t, examples.PullRequest()[exampleMaster], forgottenKey+":", "v2.2.0", "v9")
	w.concludes(w.push(map[string]string{exampleMaster: further}), fake.Failure, forgottenKey)
}

func TestWaiverLabelHoldsWhileItIsThere(t *testing.T) {
	w := exampleWorld(t, map[string]string{repo.SettingsPath: "check:\n  waive-label: no-entry\n"})
	check := w.openWith(examples.PullRequest())
	w.ok(w.hub.AddLabel(w.pull, fake.Maintainer, "no-entry"))
	check = w.check(check)
	w.concludes(check, fake.Success, "Waived by **maintainer**", "no-entry")
	w.ok(w.hub.RemoveLabel(w.pull, fake.Maintainer, "no-entry"))
	w.concludes(w.check(check), fake.Failure)
}

func TestMergeQueueIsChecked(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	queued := must(w.hub.EnqueueMerge(w.pull))(w)
	state := w.wait("the queue's check", func(s fake.State) bool { return s.Check(queued, report.CheckName).Status == fake.Completed })
	check := state.Check(queued, report.CheckName)
	w.concludes(check, fake.Failure, forgottenKey)
	w.ok(w.hub.RerequestCheck(check.ID, fake.Maintainer))
	w.wait("another check", func(s fake.State) bool { return s.Check(queued, report.CheckName).ID != check.ID })
}

func writableWorld(t *testing.T, more map[string]string) *world {
	t.Helper()
	w := newWorld(t, fake.Options{Files: testkit.With(examples.Base(), more), Permissions: map[string]string{"contents": "write"}})
	w.serve()
	return w
}

func TestButtonCommitsTheMissingEntry(t *testing.T) {
	w := writableWorld(t, nil)
	check := w.openWith(examples.PullRequest())
	w.ok(w.hub.ClickButton(check.ID, "visitor", check.Actions[0].Identifier))
	w.botComment("<!-- sweepbot:button-", "write permission")
	w.ok(w.hub.ClickButton(check.ID, fake.Maintainer, check.Actions[0].Identifier))
	w.botComment("<!-- sweepbot:button-", "Updated `perf-changelog.yaml`")
	w.concludes(w.check(check), fake.Success, "covers 3 affected keys")
	repaired := w.head().HeadSHA
	if text := must(w.hub.ReadFile(repaired, changelog))(w); !strings.HasPrefix(text, examples.Base()[changelog]) {
		t.Errorf("old entries changed:\n%s", text)
	}
	w.ask("/sweep changelog", "needs no repair")
	if w.head().HeadSHA != repaired {
		t.Error("a second repair made a commit")
	}
}

func TestRepairWaitsForBenchmarksUnlessForced(t *testing.T) {
	w := writableWorld(t, map[string]string{
		".github/workflows/lint.yml":   "on: pull_request\njobs: {lint: {runs-on: ubuntu-latest}}\n",
		".github/workflows/labels.yml": "on: pull_request\njobs: {sweep: {uses: ./.github/workflows/e2e-tests.yml}}\n",
	})
	check := w.openWith(examples.PullRequest())
	must(w.hub.StartOwnRun("lint.yml", w.head().Branch, nil))(w)
	theirs := must(w.hub.StartOwnRun("labels.yml", w.head().Branch, nil))(w)
	w.contains(w.ask("/sweep changelog", "changelog --force").Body, fmt.Sprint("/actions/runs/", theirs))
	w.ok(w.hub.CancelRun(theirs))

	w.ask("/sweep", "/actions/runs/")
	w.ask("/sweep changelog", "changelog --force")
	w.ask("/sweep changelog --force", "Updated")
	w.concludes(w.check(check), fake.Success)
}

func TestRepairNeverOverwritesAPush(t *testing.T) {
	w := writableWorld(t, nil)
	w.openWith(examples.PullRequest())
	theirs := examples.PullRequest()[changelog] + "# Pushed meanwhile\n"
	w.hub.Before(fake.RoutePutContents, 1, func() {
		if _, err := w.hub.Push(w.pull, fake.Change{Files: map[string]string{changelog: theirs}}); err != nil {
			t.Error(err)
		}
	})
	w.ask("/sweep changelog", "Nothing was committed")
	if text := must(w.hub.ReadFile(w.head().HeadSHA, changelog))(w); text != theirs {
		t.Errorf("the push is lost:\n%s", text)
	}
}

func TestRepairWithoutPermissionShowsTheEntry(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(examples.PullRequest())
	w.contains(w.ask("/sweep changelog", "contents: write").Body, "bot check --fix --pr 42", "- "+forgottenKey)
}
