package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/store"
)

const wrenScript = "benchmarks/single_node/fixed_seq_len/wren_fp8_b200.sh"

// history is the commits of a branch, of which those from one on are slow.
type history struct {
	commits []string
	culprit int
}

func (h history) fleet(run fake.Run) fake.Outcome {
	if slices.Index(h.commits, run.Plan.Commit) >= h.culprit {
		return onNode(secondNode, 0.85)
	}
	return onNode(secondNode, 1)
}

func (h history) command(key string) string {
	return fmt.Sprintf("/sweep bisect %s --good %.7s --bad %s", key, h.commits[0], h.commits[len(h.commits)-1])
}

func withLine(path string, n int) map[string]string {
	return map[string]string{path: examples.Base()[path] + fmt.Sprintf("export TUNED=%d\n", n)}
}

// bisectWorld has twelve commits on the default branch, of which six reach one key. The fourth of these, from a pull request, is slow.
func bisectWorld(t *testing.T) (*world, history) {
	t.Helper()
	w := exampleWorld(t, nil)
	h := history{commits: []string{w.hub.State().Branches[fake.DefaultBranch]}}
	for n := range 6 {
		if n == 3 {
			h.culprit = len(h.commits)
			w.open(fake.NewPullRequest{Number: 41, Title: "Take a newer image", Head: fake.Change{Files: w.withImage("v3")}})
			h.commits = append(h.commits, must(w.hub.Merge(w.pull))(w))
		} else {
			h.commits = append(h.commits, w.moveMain(withLine(wrenScript, n)))
		}
		h.commits = append(h.commits, w.moveMain(withLine("benchmarks/single_node/fixed_seq_len/heron_fp8_h200.sh", n)))
	}
	return w, h
}

func TestBisectFindsTheCommitAcrossARestart(t *testing.T) {
	w, h := bisectWorld(t)
	w.contains(w.ask("/sweep plan bisect "+forgottenKey+" --good main~12", "Nothing has started").Body, "6 of 12 commits", "and at most")
	marker := markerOf(w.comment(fake.Maintainer, h.command(forgottenKey)))
	for range 5 {
		w.finishNext(marker, h.fleet)
	}
	w.restart()
	answer := w.workThrough(marker, h.fleet)
	w.contains(firstLine(answer), fmt.Sprintf("Commit %.7s changed the throughput of %s by -1", h.commits[h.culprit], forgottenKey))
	w.contains(answer, "/pull/41)", "v2.1.0", "In question: 6 → ")
	w.expectNoRunTwice()
	for _, run := range w.hub.State().Runs {
		if at := slices.Index(h.commits, run.Plan.Commit); at != 0 && at%2 != 1 {
			t.Errorf("commit %d ran, which cannot affect the key", at)
		}
	}
	w.ask(h.command(forgottenKey), "has searched this range")
}

func TestBisectCopesWith(t *testing.T) {
	for name, c := range map[string]struct {
		fleet func(h history, run fake.Run, nth int) fake.Outcome
		found bool
	}{
		"one bad measurement": {func(h history, run fake.Run, nth int) fake.Outcome {
			if at := slices.Index(h.commits, run.Plan.Commit); nth == 0 && at > 0 && at < h.culprit {
				return onNode(secondNode, 0.85)
			}
			return h.fleet(run)
		}, true},
		"a commit that fails": {func(h history, run fake.Run, _ int) fake.Outcome {
			if run.Plan.Commit == h.commits[3] || run.Plan.Commit == h.commits[9] {
				return failing("")
			}
			return h.fleet(run)
		}, true},
		"a culprit that fails": {func(h history, run fake.Run, _ int) fake.Outcome {
			if run.Plan.Commit == h.commits[h.culprit] {
				return failing("")
			}
			return h.fleet(run)
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			w, h := bisectWorld(t)
			runsOf := map[string]int{}
			answer := w.inquire(h.command(forgottenKey), func(run fake.Run) fake.Outcome {
				runsOf[run.Plan.Commit]++
				return c.fleet(h, run, runsOf[run.Plan.Commit]-1)
			})
			if c.found {
				w.contains(firstLine(answer), fmt.Sprintf("Commit %.7s", h.commits[h.culprit]))
				return
			}
			w.contains(answer, "Unsure which commit", "2 of 6 candidates left", "do not run")
		})
	}
}

// measureKey gives the default branch results on two new commits that change nothing.
func (w *world) measureKey(c *clock, outcome fake.Outcome) {
	w.Helper()
	for range 2 {
		w.commit(c, map[string]string{"NOTES.md": c.now().String()})
		w.ownRun(fake.OwnSweep{Keys: []string{forgottenKey}}, outcome)
	}
	w.idle()
}

func TestBisectTakesItsEndsFromTheHistory(t *testing.T) {
	const floating = "registry.example.com/sglang:nightly"
	setUp := func(t *testing.T, edit bool) (*world, history) {
		t.Helper()
		w, c := strictWorld(t)
		w.moveMain(w.withImage("nightly"))
		w.measureKey(c, onNode(firstNode, 1))
		var h history
		for n := range map[bool]int{true: 3}[edit] {
			h.commits = append(h.commits, w.commit(c, withLine(wrenScript, n)))
		}
		w.measureKey(c, onNode(secondNode, 0.85))
		w.openWithNote()
		return w, h
	}
	t.Run("a commit", func(t *testing.T) {
		w, h := setUp(t, true)
		h.culprit = 1
		w.contains(w.inquire("/sweep bisect "+forgottenKey, h.fleet), fmt.Sprintf("Commit %.7s", h.commits[1]), wrenScript[:22], "on `"+secondNode)
	})
	t.Run("a node", func(t *testing.T) {
		w, _ := setUp(t, true)
		answer := w.inquire("/sweep bisect "+forgottenKey, func(fake.Run) fake.Outcome { return onNode(secondNode, 0.85) })
		w.contains(answer, "Nothing in the repository explains the step", "good commit is now as slow", "The node differs", floating+" has a floating tag")
	})
	t.Run("no candidate", func(t *testing.T) {
		w, _ := setUp(t, false)
		w.contains(w.ask("/sweep bisect "+forgottenKey, "Nothing to run").Body, "So nothing in the repository explains", "The node differs")
	})
}

// ownCommits opens a pull request of four commits, of which the third is slow.
func (w *world) ownCommits(pull fake.NewPullRequest) history {
	w.Helper()
	h := history{commits: []string{w.hub.State().Branches[fake.DefaultBranch]}, culprit: 3}
	pull.Head.Files = withLine(wrenScript, 0)
	w.open(pull)
	h.commits = append(h.commits, w.head().HeadSHA)
	for n := range 3 {
		w.push(withLine(wrenScript, n+1))
		h.commits = append(h.commits, w.head().HeadSHA)
	}
	return h
}

func TestBisectOfAForksCommitsWaitsForApproval(t *testing.T) {
	w := exampleWorld(t, nil)
	h := w.ownCommits(fake.NewPullRequest{Fork: true, Author: "passer-by"})
	comment := w.comment(fake.Maintainer, "/sweep bisect "+forgottenKey)
	held := w.reply(comment, "waits for approval").Body
	w.contains(held, append(h.commits, "runs its earlier commits too")...)
	w.expectTotals(0, 1)
	w.comment(fake.Maintainer, "/sweep approve 1")
	w.contains(w.workThrough(markerOf(comment), h.fleet), fmt.Sprintf("Commit %.7s", h.commits[h.culprit]))
}

func TestBisectRefuses(t *testing.T) {
	w, h := bisectWorld(t)
	other := must(w.hub.OpenPullRequest(fake.NewPullRequest{Fork: true, Author: "passer-by", Head: fake.Change{Files: withLine(wrenScript, 99)}}))(w)
	bisect := "/sweep bisect " + forgottenKey
	for command, text := range map[string]string{
		bisect:                                          "shows no loss",
		bisect + " --bad " + other.HeadSHA:              "neither on main nor a commit of this pull request",
		bisect + " --good no-such-tag":                  "has no commit, tag or branch",
		bisect + " --good main --bad " + h.commits[0]:   "does not come before",
		bisect + " --good main":                         "oth ends are",
		h.command(forgottenKey) + " --conc 7":           "has no such point",
		h.command(forgottenKey) + " --runner-node h200": "nknown node",
		h.command("wren-fp8-b200-sglnag"):               h.command(forgottenKey),
	} {
		w.contains(w.ask(command, "Nothing was started").Body, text)
	}
	if runs := w.hub.State().Runs; len(runs) > 0 {
		t.Errorf("%d runs", len(runs))
	}
}

func TestCancelledBisectStartsNothingFurther(t *testing.T) {
	w, h := bisectWorld(t)
	comment := w.comment(fake.Maintainer, h.command(forgottenKey))
	w.reply(comment, "/actions/runs/")
	w.ask(h.command(forgottenKey), "is searching this range")
	runs := len(w.hub.State().Runs)
	w.ask("/sweep cancel", "Cancelling")
	w.reply(comment, "was cancelled")
	w.idle()
	w.expectTotals(runs, 3)
}

func TestBisectFindsItsRunsAfterARestore(t *testing.T) {
	for name, runsBefore := range map[string]int{"from before the command": -1, "from its first round": 1} {
		t.Run(name, func(t *testing.T) {
			w, c := clockedWorld(t, fake.Options{Files: examples.Base()})
			backup := w.onSQLite()
			h := w.ownCommits(fake.NewPullRequest{})
			w.idle()
			w.pass(c, 2*time.Second) // What was written in the second of the installation is not looked for.
			backUp := func(runs int) {
				if runs == runsBefore {
					w.ok(store.Backup(t.Context(), w.database, backup))
				}
			}
			backUp(-1)
			marker := markerOf(w.comment(fake.Maintainer, "/sweep bisect "+forgottenKey))
			for runs := range 6 {
				backUp(runs)
				w.finishNext(marker, h.fleet)
			}
			w.restore(backup)
			w.contains(w.workThrough(marker, h.fleet), fmt.Sprintf("Commit %.7s", h.commits[h.culprit]))
			w.expectNoRunTwice()
		})
	}
}
