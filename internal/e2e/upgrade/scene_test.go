package upgrade

import (
	"slices"
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/fake/gitlab"
	"sweepbot/internal/testkit"
)

const (
	master = "configs/nvidia-master.yaml"
	wren   = "wren-fp8-b200-sglang"
	heron  = "heron-fp4-b200-sglang"
	vllm   = "heron-fp8-h200-vllm"

	waiverReason = "same build, new tag"
	// The first of these finishes before the upgrade, and the second after it.
	llamaPipeline = "/sweep disagg --gpu GB200"
	kimiPipeline  = "/sweep disagg"
)

// repository is the example with two points to a curve, a GitLab project, and room for two sweeps at a time.
func repository() map[string]string {
	files := testkit.With(examples.Base(), gitlab.ExampleFiles())
	shorten := strings.NewReplacer("conc-end: 128", "conc-end: 16", "conc-end: 64", "conc-end: 8", "conc-end: 32", "conc-end: 8")
	files[master] = shorten.Replace(files[master])
	files[fake.SweepWorkflowPath] = fake.ExampleSweepWorkflow()
	files[".github/sweepbot.yml"] = gitlab.ExampleSettings + "budget: {active-sweeps: 2}\n"
	return files
}

// scene is what the released binary leaves behind. Each sweep is its comment as that binary last wrote it.
type scene struct {
	// baseCommit was measured by a run of the default branch, and mergeCommit is the squash of promoted's pull request.
	baseCommit, mergeCommit string

	promoted, regressed, failed, adopted fake.Comment
	running, queued, held                fake.Comment
	retriedPipeline, runningPipeline     fake.Comment
	runningPipelineID                    int64
	// waived is the passing check of regressed's pull request, which has no changelog entry.
	waived fake.CheckRun
}

func (s scene) sweeps() []fake.Comment {
	return []fake.Comment{s.promoted, s.regressed, s.failed, s.adopted, s.retriedPipeline, s.runningPipeline, s.running, s.queued, s.held}
}

// buildScene has the bot that is serving bring about the scene.
func (w *world) buildScene(t *testing.T) scene {
	t.Helper()
	var s scene
	w.addBaselines(t, &s)
	w.addFinishedSweeps(t, &s)
	w.addPipelines(t, &s)
	w.addUnfinishedSweeps(t, &s)
	return s
}

// addBaselines measures wren by a push to the default branch, and heron by a pull request that is then merged.
func (w *world) addBaselines(t *testing.T, s *scene) {
	s.baseCommit = w.github.State().Branches[fake.DefaultBranch]
	push := must(w.github.StartOwnSweep(fake.OwnSweep{Keys: []string{wren}}))(t)
	succeed(t, w.github.FinishRun(push, fake.Outcome{}))
	w.waitForBaseline(t, s.baseCommit)

	pull := w.open(t, w.newImage(t, heron))
	s.promoted = w.finish(t, w.ask(t, pull, "/sweep", ""), fake.Outcome{})
	s.mergeCommit = must(w.github.Squash(pull))(t)
	w.waitForBaseline(t, s.mergeCommit)
}

func (w *world) addFinishedSweeps(t *testing.T, s *scene) {
	pull := w.open(t, w.newImage(t, wren))
	failing := w.checkAfter(t, pull, fake.CheckRun{})
	w.ask(t, pull, "/sweep waive "+waiverReason, "is waived")
	s.waived = w.checkAfter(t, pull, failing)
	contains(t, s.waived.Summary, waiverReason)

	s.regressed = w.finish(t, w.ask(t, pull, "/sweep", ""), slower())
	contains(t, s.regressed.Body, "1 of 1 curve regressed", s.baseCommit[:7])

	oneFails := fake.Outcome{Fails: func(job fake.Job) bool { return strings.Contains(job.Name, "conc=8 ") }}
	s.failed = w.finish(t, w.ask(t, pull, "/sweep "+vllm+" --seq-lens 1k1k", ""), oneFails)
	contains(t, s.failed.Body, "1 of 2 points measured, 1 job failed")

	pull = w.open(t, w.newImage(t, heron))
	own := must(w.github.StartOwnSweep(fake.OwnSweep{Pull: pull, Keys: []string{heron}}))(t)
	succeed(t, w.github.FinishRun(own, fake.Outcome{}))
	s.adopted = w.findComment(t, pull, "<!-- sweepbot:run-", "finished: 2 of 2 points")
	contains(t, s.adopted.Body, "Nothing got slower", s.mergeCommit[:7])
}

func (w *world) addPipelines(t *testing.T, s *scene) {
	pull := w.open(t, largerBatch(gitlab.LlamaDisagg))
	sweep := w.ask(t, pull, llamaPipeline, "/-/pipelines/")
	succeed(t, w.gitlab.Finish(w.pipeline(t, 1), gitlab.Outcome{Failed: []string{"llama"}}))
	w.edited(t, sweep, "finished: GB200 failed")
	w.ask(t, pull, "/sweep retry 1", "Retrying")
	succeed(t, w.gitlab.Finish(w.pipeline(t, 2), gitlab.Outcome{}))
	s.retriedPipeline = w.edited(t, sweep, "finished: GB200 passed")

	pull = w.open(t, largerBatch(gitlab.KimiShort))
	sweep = w.ask(t, pull, kimiPipeline, "/-/pipelines/")
	s.runningPipelineID = w.pipeline(t, 3)
	succeed(t, w.gitlab.Advance(s.runningPipelineID, "GB300", "scm", gitlab.Outcome{}))
	succeed(t, w.gitlab.Finish(s.runningPipelineID, gitlab.Outcome{}, "GB200"))
	s.runningPipeline = w.edited(t, sweep, "GB200 passed, GB300 at sync")
}

// addUnfinishedSweeps needs the running pipeline, which takes one of the two places.
func (w *world) addUnfinishedSweeps(t *testing.T, s *scene) {
	sweep := w.ask(t, w.open(t, w.newImage(t, wren)), "/sweep", "")
	succeed(t, w.github.FinishJobs(w.runOf(t, sweep), 1, nil))
	s.running = w.edited(t, sweep, "1 of 2 jobs done")
	s.queued = w.ask(t, w.open(t, w.newImage(t, heron)), "/sweep", "place 1 in line")
	s.held = w.askAs(t, "visitor", w.open(t, w.newImage(t, wren)), "/sweep", "waits for approval")
}

// newImage is the default branch's master file with another image for one key.
func (w *world) newImage(t *testing.T, key string) map[string]string {
	t.Helper()
	text := must(w.github.ReadFile(fake.DefaultBranch, master))(t)
	return map[string]string{master: testkit.Replace(t, text, key+":", "sglang:v", "sglang:v1")}
}

// largerBatch changes the config of one test of the pipeline.
func largerBatch(test string) map[string]string {
	path := gitlab.ConfigPath(test)
	return map[string]string{path: strings.Replace(gitlab.ExampleFiles()[path], "max_batch_size: 64", "max_batch_size: 128", 1)}
}

func slower() fake.Outcome {
	return fake.Outcome{Speed: func(fake.Job) float64 { return 0.7 }}
}

// waitForBaseline polls the export, since storing a baseline leaves no trace on GitHub.
func (w *world) waitForBaseline(t *testing.T, commit string) {
	t.Helper()
	isBaseline := func(row map[string]any) bool { return row["commit"] == commit && row["standing"] != "proposed" }
	tick := time.Tick(50 * time.Millisecond)
	deadline := time.After(patience)
	for !slices.ContainsFunc(w.export(t), isBaseline) {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("no baseline of commit %s in %v", commit, w.export(t))
		}
	}
}
