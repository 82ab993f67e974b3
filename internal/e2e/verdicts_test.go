package e2e

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/results"
	"sweepbot/internal/server"
	"sweepbot/internal/store"
	"sweepbot/internal/testkit"
)

const (
	library      = "benchmarks/benchmark_lib.sh"
	agenticSmoke = "/sweep dsv4-fp4-b200-vllm-agentic-mtp --smoke"
)

func tunedLibrary() map[string]string {
	return map[string]string{library: examples.Base()[library] + "export TUNED=1\n"}
}

// editedWren is the example's master file with replacements in wren's config, each a pair of old and new.
func (w *world) editedWren(pairs ...string) map[string]string {
	text := examples.Base()[exampleMaster]
	for pair := range slices.Chunk(pairs, 2) {
		text = testkit.Replace(w, text, forgottenKey+":", pair[0], pair[len(pair)-1])
	}
	return map[string]string{exampleMaster: text}
}

func (w *world) moveMain(files map[string]string) string {
	w.Helper()
	return must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: files}))(w)
}

func TestRowOfAFailedJobIsShownAndCountsForNothing(t *testing.T) {
	for name, first := range map[string]fake.Outcome{
		"with errors":                       {FailedRequests: 0.7},
		"with no sign":                      {},
		"with errors, in aggregates alone":  {FailedRequests: 0.7, OnlyAggregates: true},
		"with no sign, in aggregates alone": {OnlyAggregates: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fake.Options{Files: inferenceX(t, "2026-08")})
			w.serve()
			w.openWithNote()
			w.sweep("/sweep baseline"+strings.TrimPrefix(agenticSmoke, "/sweep"), fake.Outcome{})

			comment := w.comment(fake.Maintainer, agenticSmoke)
			run := w.runs(2)[1].ID
			first.Fails, first.Speed = failing("").Fails, slowed("", 0.3).Speed
			w.ok(w.hub.FinishRun(run, first))
			w.contains(w.reply(comment, "❌ Sweep 2 ended with no results").Body, "Rows of failed jobs, which do not count", "tok/s/GPU")
			w.lacks(w.ask("/sweep plan"+strings.TrimPrefix(agenticSmoke, "/sweep"), "Plan: ").Body, "measured in")

			w.ask("/sweep retry", "Retrying")
			w.attempt(run, 2)
			w.ok(w.hub.FinishRun(run, fake.Outcome{OnlyAggregates: first.OnlyAggregates}))
			w.contains(firstLine(w.reply(comment, " finished: ").Body), "✅ Nothing got slower")
		})
	}
}

func TestRowOfAFailedJobIsNoBaseline(t *testing.T) {
	w := newWorld(t, fake.Options{Files: testkit.With(inferenceX(t, "2026-08"), map[string]string{fake.SweepWorkflowPath: fake.SweepWorkflow()})})
	w.serve()
	w.ownRun(fake.OwnSweep{Keys: []string{strings.Fields(agenticSmoke)[1]}}, fake.Outcome{Fails: failing("agentic").Fails, Speed: slowed("", 0.3).Speed})
	w.idle()
	w.openWithNote()
	w.contains(firstLine(w.sweep(agenticSmoke, fake.Outcome{})), "No baseline")
}

func TestStaleBaselineNeitherBlamesNorClears(t *testing.T) {
	for name, c := range map[string]struct {
		// base and head are speeds against the old baseline.
		base, head      float64
		figure, verdict string
	}{
		"the base got faster, and the change loses that":  {1.25, 1, "throughput is ", "🔻 1 of 1 curve regressed"},
		"the base got slower, and the change is harmless": {0.8, 0.8, "throughput is -", "✅ Nothing got slower"},
	} {
		t.Run(name, func(t *testing.T) {
			w := measuredWorld(t, settings(strictCheck))
			base := w.moveMain(tunedLibrary())
			w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
			comment := w.comment(fake.Maintainer, "/sweep")
			w.ok(w.hub.FinishRun(w.runs(2)[1].ID, slowed("", c.head)))
			w.contains(firstLine(w.reply(comment, " finished: ").Body), "❓ Could not tell", c.figure, library, "/sweep baseline")
			w.concludes(w.sweepCheck("Could not tell"), fake.Failure, "/sweep baseline")

			w.sweep("/sweep baseline", slowed("", c.base))
			if ran := w.runs(3)[2].Inputs["ref"]; ran != base {
				t.Errorf("ran %s", ran)
			}
			w.reply(comment, c.verdict)
			w.ask("/sweep baseline", "already have a baseline")
			w.expectTotals(3, 3)
		})
	}
}

func TestBaselineRunsAgainOnceTheBaseHasChanged(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.sweep("/sweep baseline", fake.Outcome{})
	w.contains(firstLine(w.sweep("/sweep", fake.Outcome{})), "✅")
	w.moveMain(tunedLibrary())
	w.ask("/sweep plan", "This runs 5 points again, as the base branch has changed shared code")
	w.contains(firstLine(w.sweep("/sweep", fake.Outcome{})), "Could not tell", "5 of 5 points measured")
	w.contains(w.sweep("/sweep baseline", fake.Outcome{}), "5 of 5 points measured")
}

func TestBaselineOfALaterBaseWithTheSameCodeCounts(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.sweep("/sweep", slowed("", 0.8))
	w.moveMain(map[string]string{"NOTES.md": "A note\n"})
	w.sweep("/sweep baseline", fake.Outcome{})
	w.botComment("", "🔻 1 of 1 curve regressed")
}

func TestResultOfOtherSharedCodeIsNotPromoted(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.sweep("/sweep", fake.Outcome{})
	w.moveMain(tunedLibrary())
	must(w.hub.Squash(w.pull))(w)
	w.idle()
	w.openWithNote()
	w.contains(firstLine(w.sweep("/sweep "+forgottenKey, fake.Outcome{})), "No baseline")
}

func TestResultOfAPullRequestThatEditsSharedCodeIsAPlainBaseline(t *testing.T) {
	w := exampleWorld(t, nil)
	w.openWith(tunedLibrary())
	w.sweep("/sweep "+forgottenKey, fake.Outcome{})
	must(w.hub.Squash(w.pull))(w)
	w.idle()
	w.openWithNote()
	w.contains(firstLine(w.sweep("/sweep "+forgottenKey, fake.Outcome{})), "✅ Nothing got slower")
}

func TestRenamedKeyKeepsItsHistory(t *testing.T) {
	const public, renamed = "https://bot.example.com", "wren-fp8-b200-sglang-v2"
	for _, by := range []string{"the pull request", "the base"} {
		t.Run(by, func(t *testing.T) {
			w := newWorld(t, fake.Options{Files: withOwnRuns(examples.Base())})
			w.config.PublicURL = public
			w.serve()
			measured := w.hub.State().Branches[fake.DefaultBranch]
			w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
			w.idle()
			rename := map[string]string{exampleMaster: strings.Replace(examples.Base()[exampleMaster], forgottenKey, renamed, 1)}
			if by == "the base" {
				w.moveMain(rename)
				w.openWithNote()
			} else {
				w.openWith(rename)
			}
			summary := w.sweep("/sweep "+renamed, slowed("", 0.8))
			w.contains(summary, "🔻 1 of 1 curve regressed", "Compared with the key "+forgottenKey+", which "+renamed+" replaces")
			w.lacks(summary, "Dropped from")

			_, page := w.get(w.address + regexp.MustCompile(`\(` + public + `(/pages/[^)]+)\)`).FindStringSubmatch(summary)[1])
			history := regexp.MustCompile(`href="[./]*(key/[^"]+` + renamed + `)"`).FindStringSubmatch(page)[1]
			_, page = w.get(w.address + "/pages/" + html.UnescapeString(history))
			w.contains(page, measured[:7])
		})
	}
}

func TestWhatAChangeReplacesIsItsBaseline(t *testing.T) {
	for name, c := range map[string]struct{ from, to, want string }{
		"a checkpoint":        {"Wren-30B-A3B-FP8", "Songbird-FP8", "Compared with the model example/Wren-30B-A3B-FP8, which example/Songbird-FP8 replaces"},
		"a runner":            {"runner: b200", "runner: b200-east_01", "Compared with the hardware b200, which b200-east_01 replaces"},
		"other concurrencies": {"conc-start: 8, conc-end: 128", "conc-start: 12, conc-end: 96", "less throughput at "},
	} {
		t.Run(name, func(t *testing.T) {
			w := exampleWorld(t, nil)
			w.openWith(w.editedWren(c.from, c.to))
			comment := w.comment(fake.Maintainer, "/sweep")
			w.ok(w.hub.FinishRun(w.runs(1)[0].ID, slowed("", 0.4)))
			w.reply(comment, "`/sweep baseline` measures 5 points")
			w.contains(w.sweep("/sweep baseline", fake.Outcome{}), "5 of 5 points measured")
			w.contains(w.reply(comment, "🔻 1 of 1 curve regressed").Body, c.want)
		})
	}
}

func TestBaselineIsNeitherOfferedNorRunForANewKey(t *testing.T) {
	w := exampleWorld(t, nil)
	master := examples.Base()[exampleMaster]
	_, wren, _ := strings.Cut(master, forgottenKey)
	wren, _, _ = strings.Cut(wren, "\n\n")
	w.openWith(map[string]string{exampleMaster: master + "\nwren-twin" + wren + "\n"})
	w.lacks(w.sweep("/sweep", fake.Outcome{}), "/sweep baseline")
	w.ask("/sweep baseline", "nothing to compare them with")
	w.expectTotals(1, 2)
}

func TestBaselinesGoByAncestryThoughTimesRunBackwards(t *testing.T) {
	clock := newClock(-time.Minute)
	w := newWorld(t, fake.Options{Files: withOwnRuns(examples.Base()), Now: clock.now})
	w.serve()
	w.ownRun(fake.OwnSweep{Keys: []string{forgottenKey}}, slowed("", 0.5))
	w.idle()
	clock.advance(-30 * time.Second)
	backdated := w.moveMain(tunedLibrary())
	clock.advance(40 * time.Second)
	w.ownRun(fake.OwnSweep{Keys: []string{forgottenKey}}, fake.Outcome{})
	w.idle()
	clock.advance(-50 * time.Second)
	w.moveMain(map[string]string{"NOTES.md": "Earlier still\n"})
	clock.advance(time.Minute)
	w.openWithNote()
	w.contains(w.sweep("/sweep "+forgottenKey, slowed("", 0.8)), "🔻 1 of 1 curve regressed", backdated[:7])
}

func TestImportIsAPlainBaselineOnlyOfItsOwnCode(t *testing.T) {
	w := exampleWorld(t, nil)
	measured := w.hub.State().Branches[fake.DefaultBranch]
	w.openWithNote()
	w.sweep("/sweep "+forgottenKey, fake.Outcome{})
	db := must(store.Open(t.Context(), w.database))(t)
	defer db.Close()
	rows := w.storedRows()
	origin := results.Origin{Commit: measured[:7], CommitTime: time.Now().Add(time.Hour)}
	w.ok(db.SaveResults(t.Context(), fake.Repository, results.ImportBatch(rows, origin), time.Now()))
	w.contains(firstLine(w.sweep("/sweep --force "+forgottenKey, fake.Outcome{})), "✅ Nothing got slower")
	w.moveMain(tunedLibrary())
	w.contains(firstLine(w.sweep("/sweep "+forgottenKey, fake.Outcome{})), "Could not tell", library)

	unknown := results.Origin{Commit: "abababab", CommitTime: time.Now().Add(-time.Hour)}
	batch := results.ImportBatch(rows, unknown)
	batch.Source = results.ImportBatch(rows, origin).Source // It takes the other's place.
	w.ok(db.SaveResults(t.Context(), fake.Repository, batch, time.Now()))
	w.contains(w.sweep("/sweep --force "+forgottenKey, fake.Outcome{}), "☑️ No slowdown found", "not known which code", "`/sweep baseline` measures 5")
}

func TestStepWithNewCodeCountsAtOnceAfterImports(t *testing.T) {
	w, clock := strictWorld(t)
	db := must(store.Open(t.Context(), w.database))(t)
	defer db.Close()
	w.openWithNote()
	w.sweep("/sweep "+forgottenKey, fake.Outcome{})
	rows := w.storedRows()
	importAfter := func(files map[string]string, gain float64) {
		for _, row := range rows {
			row.Metrics["tput_per_gpu"] *= gain
		}
		w.pass(clock, time.Minute)
		origin := results.Origin{Commit: w.moveMain(files), CommitTime: clock.now(), MeasuredAt: clock.now()}
		w.ok(db.SaveResults(t.Context(), fake.Repository, results.ImportBatch(rows, origin), clock.now()))
	}
	for night := range 3 {
		importAfter(map[string]string{"NOTES.md": fmt.Sprintln("Night", night)}, 1.001)
	}
	importAfter(tunedLibrary(), 1.25)
	w.pass(clock, time.Minute)
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.contains(firstLine(w.sweep("/sweep", fake.Outcome{})), "🔻 1 of 1 curve regressed")
}

func TestWorkflowVariableOfTheBaseMakesABaselineStale(t *testing.T) {
	w := measuredWorld(t, nil)
	w.moveMain(map[string]string{fake.WorkflowPath: strings.Replace(examples.Base()[fake.WorkflowPath], "      EXP_NAME:", "      NCCL_ALGO: tree\n      EXP_NAME:", 1)})
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.contains(firstLine(w.sweep("/sweep", fake.Outcome{})), "Could not tell", "the job's environment")
}

func TestBaselineSettlesAnEarlierSweepOfAnotherKey(t *testing.T) {
	w := measuredWorld(t, settings(strictCheck))
	w.moveMain(w.editedWren("v2.1.0", "v2.1.1"))
	w.openWith(map[string]string{exampleMaster: strings.ReplaceAll(examples.Base()[exampleMaster], "sglang:v2.1.0", "sglang:v2.2.0")})
	w.contains(w.sweep("/sweep "+forgottenKey, fake.Outcome{}), "the base has changed the image", "sglang:v2.1.1")
	w.sweep("/sweep heron-fp4-b200-sglang", fake.Outcome{})
	w.contains(w.sweep("/sweep baseline", fake.Outcome{}), "5 of 5 points")
	w.concludes(w.sweepCheckAtRest(), fake.Success)
}

func TestStackedBaselineCountsOnceTheParentIsMerged(t *testing.T) {
	w := measuredWorld(t, settings(strictCheck))
	parent := must(w.hub.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Files: tunedLibrary()}}))(w)
	w.open(fake.NewPullRequest{Base: parent.Branch, Head: fake.Change{Files: w.editedWren("v2.1.0", "v2.2.0")}})
	w.sweep("/sweep", fake.Outcome{})
	w.sweep("/sweep baseline", fake.Outcome{})
	must(w.hub.Merge(parent.Number))(w)
	w.ok(w.hub.ChangeBase(w.pull, fake.DefaultBranch))
	w.concludes(w.sweepCheckAtRest(), fake.Success, "Nothing got slower")
}

func TestPipelineBaselineIsStaleOnceTheBaseChangesItsConfig(t *testing.T) {
	l := newLab(t)
	l.ok(l.lab.Finish(l.lab.Schedule(map[string]string{"RUN_GB200": "true"}), simulated.Outcome{Commit: l.hub.State().Branches[fake.DefaultBranch]}))
	l.later(0)
	l.lab.SetWebhook(l.address + server.GitLabRoute)
	l.idle()
	config := simulated.ConfigPath(simulated.KimiShort)
	changed := strings.Replace(simulated.ExampleFiles()[config], "max_batch_size: 64", "max_batch_size: 8", 1)
	l.moveMain(map[string]string{config: changed})
	l.openWith(map[string]string{config: strings.Replace(changed, "max_batch_size: 8", "max_batch_size: 16", 1)})
	comment := l.comment(fake.Maintainer, "/sweep disagg --gpu GB200")
	l.ok(l.lab.Finish(l.pipeline(2).ID, simulated.Outcome{Speed: 0.7}))
	line := firstLine(l.reply(comment, " finished: ").Body)
	l.contains(line, "Could not tell", ".yaml")
	l.lacks(line, "/sweep baseline")
}

func TestPipelineIsClearedOnlyAgainstTheBasesOwnBuild(t *testing.T) {
	const doubt = "the base has had commits since the baseline"
	for name, c := range map[string]struct {
		mode         string
		baseMoves    bool
		speed        float64
		want, absent string
	}{
		"the same build":            {"source", false, 1, "✅", doubt},
		"the same build, slower":    {"source", false, 0.7, "🔻", doubt},
		"an older build":            {"source", true, 1, "no slowdown found in 1 curve, but " + doubt, "✅"},
		"an older build and a loss": {"source", true, 0.7, "; " + doubt, "✅"},
		"a wheel":                   {"wheel", false, 1, "no slowdown found in 1 curve, but the baseline measured a ready-made library", "✅"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.ok(l.lab.Finish(l.lab.Schedule(map[string]string{"RUN_GB200": "true", "INSTALL_MODE": c.mode}), simulated.Outcome{Commit: l.hub.State().Branches[fake.DefaultBranch]}))
			l.later(0)
			l.lab.SetWebhook(l.address + server.GitLabRoute)
			l.idle()
			if c.baseMoves {
				l.moveMain(map[string]string{"src/attention.py": "BLOCK_SIZE = 128\n"})
			}
			l.changing(simulated.KimiShort)
			comment := l.comment(fake.Maintainer, "/sweep disagg --gpu GB200")
			l.ok(l.lab.Finish(l.pipeline(2).ID, simulated.Outcome{Speed: c.speed}))
			line := firstLine(l.reply(comment, " finished: ").Body)
			l.contains(strings.ToLower(line), c.want)
			l.lacks(line, c.absent)
		})
	}
}

func TestPipelineOfTheBaseCommitIsTheBaselineAtOnce(t *testing.T) {
	l := newLab(t)
	speeds := []float64{1, 1.002, 0.998, 1.25}
	for i, speed := range speeds {
		commit := l.moveMain(map[string]string{"src/attention.py": fmt.Sprintln("BLOCK_SIZE =", i)})
		l.ok(l.lab.Finish(l.lab.Schedule(map[string]string{"RUN_GB200": "true"}), simulated.Outcome{Commit: commit, Speed: speed}))
		l.later(0)
		l.lab.SetWebhook(l.address + server.GitLabRoute)
		l.idle()
	}
	l.changing(simulated.KimiShort)
	comment := l.comment(fake.Maintainer, "/sweep disagg --gpu GB200")
	l.ok(l.lab.Finish(l.pipeline(len(speeds)+1).ID, simulated.Outcome{Speed: 1}))
	l.contains(firstLine(l.reply(comment, " finished: ").Body), "🔻 1 of 1 curve regressed by 25.0%")
}

func TestRetryThatCannotBeToldFromAnUnseenFailureIsNoResult(t *testing.T) {
	w := newWorld(t, fake.Options{Files: inferenceX(t, "2026-08")})
	w.serve()
	w.openWithNote()
	comment := w.comment(fake.Maintainer, agenticSmoke)
	w.reply(comment, "/actions/runs/")
	w.stop()
	run := w.runs(1)[0].ID
	w.ok(w.hub.FinishRun(run, fake.Outcome{Fails: failing("").Fails, OnlyAggregates: true}))
	w.ok(w.hub.RerunFailedJobs(run))
	w.ok(w.hub.FinishRun(run, fake.Outcome{OnlyAggregates: true}))
	w.restart()
	w.age(9, 2*time.Minute)
	w.reply(comment, "ended with no results")
}
