package e2e

import (
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/testkit"
)

// No job is seen to use this file, but any might.
const unexplainedFile = "docker/Dockerfile"

func unexplainedEdit(version string) map[string]string {
	return map[string]string{unexplainedFile: "FROM sglang:" + version + "\n"}
}

// measureMain runs the repository's own sweep once for each speed, a minute apart.
func (w *world) measureMain(c *clock, speeds ...float64) {
	w.Helper()
	w.idle() // A jump of the clock would take the lease from a pass that is under way.
	for _, speed := range speeds {
		w.pass(c, time.Minute)
		w.ownRun(fake.OwnSweep{Keys: changedKeys}, slowed("", speed))
		w.idle()
	}
	w.pass(c, time.Minute)
}

// sweepAt runs a command that starts one run, and gives its comment for later replies.
func (w *world) sweepAt(command string, speed float64) (comment int64, summary string) {
	w.Helper()
	before := len(w.hub.State().Runs)
	comment = w.comment(fake.Maintainer, command)
	w.ok(w.hub.FinishRun(w.runs(before + 1)[before].ID, slowed("", speed)))
	return comment, w.reply(comment, " finished: ").Body
}

func TestUnexplainedEditOfTheBaseClearsNothingUntilItIsMeasured(t *testing.T) {
	const (
		unproven = "☑️ No slowdown found"
		slower   = "🔻 1 of 1 curve regressed"
		cleared  = "✅ Nothing got slower"
	)
	newImage := []string{"v2.1.0", "v2.2.0"}
	movedPoint := []string{"conc-start: 8, conc-end: 128", "conc-list: [8, 16, 48, 64, 128]"}
	for name, c := range map[string]struct {
		edit []string
		// base and head are speeds against the old baseline.
		base, head    float64
		editedAgain   bool
		first, second string
	}{
		"the base got faster, and the change loses that":  {newImage, 1.25, 1, false, unproven, slower},
		"the base got slower, and the change is harmless": {newImage, 0.8, 0.8, false, slower, cleared},
		"a point moves among others that do not run":      {movedPoint, 1, 1, false, unproven, cleared},
		"the base edits the file again after the sweep":   {newImage, 1.25, 1, true, unproven, slower},
	} {
		t.Run(name, func(t *testing.T) {
			w, clock := strictWorld(t)
			w.measureMain(clock, 1)
			w.moveMain(unexplainedEdit("v1"))
			w.openWith(w.editedWren(c.edit...))
			comment, summary := w.sweepAt("/sweep", c.head)
			w.contains(firstLine(summary), c.first, unexplainedFile)
			w.contains(summary, "`/sweep baseline` measures 5 points")
			w.contains(w.sweepCheckAtRest().Summary, "`/sweep baseline` measures the base commit")

			if c.editedAgain {
				w.moveMain(unexplainedEdit("v2"))
			}
			w.sweepAt("/sweep baseline", c.base)
			w.lacks(w.reply(comment, c.second).Body, unexplainedFile, "/sweep baseline")
			w.lacks(w.sweepCheckAtRest().Title, unexplainedFile)
		})
	}
}

func TestEditOfTheBaseThatOnlyOtherKeysReachLeavesNoDoubt(t *testing.T) {
	const script = "benchmarks/single_node/fixed_seq_len/heron_fp4_b200.sh"
	w := measuredWorld(t, nil)
	w.moveMain(map[string]string{script: examples.Base()[script] + "export TUNED=1\n"})
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.contains(firstLine(w.sweep("/sweep", fake.Outcome{})), "✅ Nothing got slower")
}

func TestStepThatCameWithAnUnexplainedEditStaysTheBaseline(t *testing.T) {
	w, clock := strictWorld(t)
	w.measureMain(clock, 1, 1.012, 0.99, 1.008, 0.994)
	w.moveMain(unexplainedEdit("v1"))
	w.measureMain(clock, 1.04, 1.041)
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.contains(firstLine(w.sweep("/sweep", slowed("", 0.99))), "🔻 1 of 1 curve regressed by 4.7%")
}

func TestResultKeepsTheBaselineOfItsOwnFiles(t *testing.T) {
	w, clock := strictWorld(t)
	w.measureMain(clock, 1)
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.sweep("/sweep", slowed("", 0.8))
	w.moveMain(unexplainedEdit("v1"))
	w.measureMain(clock, 0.8)
	w.concludes(w.sweepCheckAtRest(), fake.Failure, "regressed by 20.1%")
}

func TestResultOlderThanEveryBaselineIsToBeMeasuredAgain(t *testing.T) {
	const rerun = "/sweep " + forgottenKey + " --force"
	w, clock := strictWorld(t)
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.sweep("/sweep", fake.Outcome{})
	w.idle()
	w.pass(clock, time.Minute)
	w.moveMain(unexplainedEdit("v1"))
	w.concludes(w.sweepCheckAtRest(), fake.Success, "No baseline")
	w.measureMain(clock, 1)
	w.concludes(w.sweepCheckAtRest(), fake.Success, "No slowdown found", unexplainedFile, "`"+rerun+"`")

	w.contains(firstLine(w.sweep(rerun, fake.Outcome{})), "✅ Nothing got slower")
	w.concludes(w.sweepCheckAtRest(), fake.Success, "Nothing got slower")
}

func TestBaselineOfALaterCommitReachesACheckThatHadPassed(t *testing.T) {
	w, clock := strictWorld(t)
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.sweep("/sweep", slowed("", 0.8))
	w.idle()
	w.pass(clock, time.Minute)
	w.moveMain(map[string]string{"NOTES.md": "Unrelated\n"})
	w.concludes(w.sweepCheckAtRest(), fake.Success, "No baseline")
	w.measureMain(clock, 1)
	w.concludes(w.sweepCheckAtRest(), fake.Failure, "regressed")
}

func TestRegressionBesideAStalePointNamesTheUnexplainedEdit(t *testing.T) {
	const (
		script = "benchmarks/single_node/fixed_seq_len/wren_fp8_b200.sh"
		row    = "conc-start: 8, conc-end: 128 }"
		rows   = row + "\n          - { tp: 4, conc-start: 256, conc-end: 256 }"
	)
	forOneRow := func(value string) map[string]string {
		return map[string]string{script: strings.Replace(examples.Base()[script], "\n", "\nif [[ $TP == 4 ]]; then export BIG="+value+"; fi\n", 1)}
	}
	w, clock := strictWorld(t)
	w.moveMain(testkit.With(forOneRow("1"), w.editedWren(row, rows)))
	w.measureMain(clock, 1)
	w.moveMain(testkit.With(forOneRow("2"), unexplainedEdit("v1")))
	w.openWith(w.editedWren(row, rows, "v2.1.0", "v2.2.0"))
	comment, summary := w.sweepAt("/sweep", 0.8)
	w.contains(firstLine(summary), "🔻", unexplainedFile)

	w.sweepAt("/sweep baseline", 0.8)
	w.reply(comment, "✅ Nothing got slower")
}

func TestPromotedResultStandsForTheFilesThatItRanWith(t *testing.T) {
	for by, want := range map[string]string{"its pull request": "✅ Nothing got slower", "the base": unexplainedFile} {
		t.Run("an edit by "+by, func(t *testing.T) {
			w := exampleWorld(t, nil)
			if by == "the base" {
				w.openWithNote()
				w.sweep("/sweep "+forgottenKey, fake.Outcome{})
				w.moveMain(unexplainedEdit("v1"))
			} else {
				w.open(fake.NewPullRequest{Head: fake.Change{Files: unexplainedEdit("v1")}})
				w.sweep("/sweep "+forgottenKey, fake.Outcome{})
			}
			must(w.hub.Squash(w.pull))(w)
			w.idle()
			w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
			w.contains(firstLine(w.sweep("/sweep", fake.Outcome{})), want)
		})
	}
}

func TestRunThatWasNotSeenToStartClearsOnlyWhatNoBaseCouldChange(t *testing.T) {
	const doubt = "but it is not known which of the base's changes this run had"
	for name, c := range map[string]struct {
		edit map[string]string
		want string
	}{
		"a note":              {map[string]string{"NOTES.md": "A note\n"}, "✅ Nothing got slower"},
		"an unexplained file": {unexplainedEdit("v1"), doubt},
		"the library":         {tunedLibrary(), doubt},
	} {
		t.Run("the base has edited "+name, func(t *testing.T) {
			w, clock := strictWorld(t)
			w.measureMain(clock, 1)
			branchedAt := w.hub.State().Branches[fake.DefaultBranch]
			w.moveMain(c.edit)
			w.open(fake.NewPullRequest{Head: fake.Change{Commit: branchedAt, Files: w.editedWren("v2.1.0", "v2.2.0")}})
			w.idle()
			w.stop()
			w.pass(clock, time.Minute)
			w.ownRun(fake.OwnSweep{Pull: w.pull, Keys: []string{forgottenKey}}, fake.Outcome{})
			w.pass(clock, 2*time.Minute)
			w.restart()
			w.contains(firstLine(w.botComment("<!-- sweepbot:run-", " finished: ").Body), c.want)
		})
	}
}
