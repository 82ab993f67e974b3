package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/testkit"
)

const (
	runnersFile = "configs/runners.yaml"
	bareBisect  = "/sweep bisect " + forgottenKey
	clearsAll   = "othing in the repository explains"
)

// slowOn slows the runs of some commits.
func slowOn(commits ...string) fleet {
	return func(run fake.Run) fake.Outcome {
		if slices.Contains(commits, run.Plan.Commit) {
			return slowed("", 0.85)
		}
		return fake.Outcome{}
	}
}

// commit adds one to the default branch, at a later time than the last.
func (w *world) commit(c *clock, files map[string]string) string {
	w.Helper()
	w.pass(c, 2*time.Second)
	return w.moveMain(files)
}

func TestBisectBlamesNoCommitForANode(t *testing.T) {
	const newNode = "b200-east_02"
	t.Run("that only later commits have", func(t *testing.T) {
		w, c := strictWorld(t)
		w.measureKey(c, onNode(firstNode, 1))
		w.commit(c, withLine(wrenScript, 1))
		w.commit(c, map[string]string{runnersFile: strings.Replace(examples.Base()[runnersFile], secondNode, secondNode+"\n    - "+newNode, 1)})
		w.commit(c, withLine(wrenScript, 2))
		w.measureKey(c, onNode(newNode, 0.85))
		w.openWithNote()
		speed := func(job fake.Job) float64 { return map[string]float64{firstNode: 1, newNode: 0.85}[job.Node] }
		answer := w.inquire(bareBisect, func(fake.Run) fake.Outcome { return fake.Outcome{Speed: speed} })
		w.contains(answer, clearsAll, "the bad one on "+newNode, "on `"+firstNode)
	})
	t.Run("that it cannot choose", func(t *testing.T) {
		w := exampleWorld(t, nil)
		h := w.ownCommits(fake.NewPullRequest{})
		answer := w.inquire(bareBisect, func(run fake.Run) fake.Outcome {
			if slices.Index(h.commits, run.Plan.Commit) >= h.culprit {
				return onNode("unlisted_01", 0.85)
			}
			return onNode("unlisted_00", 1)
		})
		w.contains(answer, "Could not tell a commit from a slow node", "`unlisted_01`")
		w.lacks(answer, "the cause")
	})
}

func TestBisectClearsTheRepositoryOfNoLoss(t *testing.T) {
	t.Run("outside its range", func(t *testing.T) {
		w, c := strictWorld(t)
		w.nights(c, 2, 1, forgottenKey)
		good, bad, culprit := w.commit(c, withLine(wrenScript, 1)), w.commit(c, withLine(wrenScript, 2)), w.commit(c, withLine(wrenScript, 3))
		w.nights(c, 1, 0.85, forgottenKey)
		w.openWithNote()
		answer := w.inquire(fmt.Sprint(bareBisect, " --good ", good, " --bad ", bad), slowOn(culprit))
		w.contains(answer, "does not show between these commits", "lies between other commits")
	})
	t.Run("that the base brought", func(t *testing.T) {
		w, c := strictWorld(t)
		w.nights(c, 2, 1, forgottenKey)
		w.openWith(withLine(wrenScript, 1))
		w.commit(c, tunedLibrary())
		w.idle()
		w.sweep("/sweep", slowed("", 0.85))
		w.contains(w.inquire(bareBisect+" --bad HEAD", slowOn()), "does not show between these commits", "may be the base's")
	})
	t.Run("that the workflow brought", func(t *testing.T) {
		const variable = "\nenv:\n  TUNED: 1\n"
		w, c := strictWorld(t)
		w.nights(c, 2, 1, forgottenKey)
		edit := w.commit(c, map[string]string{fake.WorkflowPath: examples.Base()[fake.WorkflowPath] + variable, fake.SweepWorkflowPath: fake.ExampleSweepWorkflow() + variable})
		w.nights(c, 1, 0.85, forgottenKey)
		w.openWithNote()
		w.contains(w.inquire(bareBisect, func(fake.Run) fake.Outcome { return slowed("", 0.85) }), "Only an edit of the workflow", "of that in "+edit[:7])
	})
	t.Run("in points that were replaced", func(t *testing.T) {
		const key = "heron-fp8-h200-vllm"
		w := exampleWorld(t, nil)
		w.openWith(map[string]string{exampleMaster: testkit.Replace(t, examples.Base()[exampleMaster], key+":", "tp: 8, conc-start", "tp: 8, ep: 8, conc-start")})
		w.contains(w.ask("/sweep bisect "+key, "Nothing was started").Body, "follows one point", "8k1k TP8/EP8")
	})
}

func TestBisectSeesTheCommitsBeforeAMergeOfTheBase(t *testing.T) {
	w := exampleWorld(t, nil)
	h := w.ownCommits(fake.NewPullRequest{})
	w.moveMain(map[string]string{"README.md": "A note\n"})
	h.commits = append(h.commits, must(w.hub.UpdateBranch(w.pull))(w))
	w.idle()
	w.contains(w.inquire(bareBisect, h.fleet), fmt.Sprintf("Commit %.7s", h.commits[h.culprit]))
}

func TestBisectPassesOverALossThatWasMadeGood(t *testing.T) {
	w, c := strictWorld(t)
	w.nights(c, 3, 1, forgottenKey)
	w.commit(c, withLine(wrenScript, 1))
	w.nights(c, 3, 0.85, forgottenKey)
	w.commit(c, map[string]string{wrenScript: examples.Base()[wrenScript]})
	w.nights(c, 3, 1, forgottenKey)
	w.openWithNote()
	w.ask(bareBisect, "shows no loss")
}

func TestStepAfterAMergedResultCountsWhatThatNeverRanWith(t *testing.T) {
	w, c := strictWorld(t)
	w.nights(c, 3, 1, forgottenKey)
	w.pass(c, 2*time.Second)
	w.openWith(w.withImage("v3"))
	swept := w.pull
	w.sweep("/sweep", fake.Outcome{})
	unexplained := w.mergeChange(c, withLine("benchmarks/patches/kernel.py", 1))
	w.pass(c, 2*time.Second)
	must(w.hub.Merge(swept))(w)
	w.idle()
	w.mergeChange(c, withLine(wrenScript, 1))
	w.nights(c, 3, 0.85, forgottenKey)
	w.contains(w.botComment(stepsMarker, "").Body, "one of 2 candidates", unexplained)
}

func TestStepIsNotToldToThePullRequestThatOnlyRepairedTheConfigs(t *testing.T) {
	w, c := strictWorld(t)
	w.nights(c, 3, 1, forgottenKey)
	w.mergeChange(c, tunedLibrary())
	tuned := w.pull
	w.mergeChange(c, map[string]string{exampleMaster: examples.Base()[exampleMaster] + "x: [\n"})
	w.mergeChange(c, map[string]string{exampleMaster: examples.Base()[exampleMaster]})
	w.nights(c, 3, 0.85, forgottenKey)
	w.pull = tuned
	w.botComment(stepsMarker, "candidates")
}
