package fake_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-github/v60/github"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/testkit"
)

func exampleWithSweeps() map[string]string {
	return testkit.With(examples.Base(), map[string]string{fake.SweepWorkflowPath: fake.ExampleSweepWorkflow()})
}

// stages lists the jobs that are not skipped, with one name for each matrix.
func (w *world) stages(run int64) (names []string) {
	for _, job := range w.State().Run(run).Jobs {
		if name, _, _ := strings.Cut(job.Name, " /"); !job.Skipped {
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}

func TestOwnSweepsSayWhatStartedThem(t *testing.T) {
	w := start(t, fake.Options{Files: exampleWithSweeps()})
	pull := w.openSample()
	fork := must(w.OpenPullRequest(fake.NewPullRequest{Author: "visitor", Fork: true, Branch: pull.Branch}))
	type origin struct {
		Event, Branch, SHA, Actor, Repository string
		Pulls                                 int
	}
	read := func(id int64) origin {
		r := got(w.client.Actions.GetWorkflowRunByID(w.ctx, owner, name, id))
		return origin{r.GetEvent(), r.GetHeadBranch(), r.GetHeadSHA(), r.GetActor().GetLogin(), r.GetHeadRepository().GetFullName(), len(r.PullRequests)}
	}
	ours := must(w.StartOwnSweep(fake.OwnSweep{Pull: pull.Number, Keys: []string{"heron-fp8-h200-vllm"}}))
	equal(t, "pull request", read(ours), origin{"pull_request", pull.Branch, pull.HeadSHA, fake.Maintainer, fake.Repository, 1})
	unlabelled := must(w.StartOwnSweep(fake.OwnSweep{Pull: fork.Number}))
	equal(t, "fork", read(unlabelled), origin{"pull_request", pull.Branch, fork.HeadSHA, "visitor", "visitor/benchmarks", 0})
	merged := must(w.Squash(pull.Number))
	equal(t, "links once merged", read(ours).Pulls, 0)
	equal(t, "push", read(must(w.StartOwnSweep(fake.OwnSweep{}))), origin{"push", "main", merged, fake.Maintainer, fake.Repository, 0})
	equal(t, "schedule", read(must(w.StartOwnSweep(fake.OwnSweep{Scheduled: true}))).Event, "schedule")

	w.check(w.FinishRun(ours, fake.Outcome{}))
	equal(t, "the pull request's new point", count(w.measuredConcs(ours), 128), 1)
	w.check(w.FinishRun(unlabelled, fake.Outcome{}))
	equal(t, "with no label", w.stages(unlabelled), []string{"check-changelog", "reuse-sweep-gate"})
	equal(t, "its artifacts", pluck(w.artifacts(unlabelled), (*github.Artifact).GetName), nil)
}

func TestACanaryHoldsTheOthersBack(t *testing.T) {
	w := start(t, fake.Options{Files: exampleWithSweeps()})
	id := must(w.StartOwnSweep(fake.OwnSweep{Pull: w.openSample().Number, Keys: []string{"wren-fp8-b200-sglang"}, Canary: true}))
	first := []string{"check-changelog", "reuse-sweep-gate", "setup", "canary-select", "canary"}
	closing := []string{"collect-results", "calc-success-rate"}
	w.check(w.StartRun(id))
	equal(t, "during the canary", w.stages(id), first)
	equal(t, "listed", len(w.jobs(id)), len(first))
	w.check(w.FinishRun(id, fake.Outcome{Fails: func(fake.Job) bool { return true }}))
	equal(t, "after it failed", w.stages(id), slices.Concat(first, closing))

	w.check(w.RerunFailedJobs(id))
	w.check(w.FinishRun(id, fake.Outcome{}))
	run := w.State().Run(id)
	equal(t, "after it passed", w.stages(id), slices.Concat(first, []string{"single-node 1k1k"}, closing))
	equal(t, "jobs that measured", count(pluck(run.Jobs, func(j fake.Job) bool { return j.Measures }), true), len(run.Plan.Entries))
}

func TestOwnSweepsOfEachSnapshot(t *testing.T) {
	recognised := func(t *testing.T, files map[string]string) {
		t.Helper()
		tree := repo.FromFiles("head", files)
		equal(t, "runs benchmarks", must(plan.RunsBenchmarks(tree, repo.DefaultSettings(), fake.SweepWorkflowPath)), true)
	}
	recognised(t, exampleWithSweeps())
	for snapshot, want := range map[string]string{
		"2025-11": "single-node 1k1k / / dsr1_1k1k b200 fp4 tp=4 ep=1 dpa=false conc=4",
		"2026-01": "single-node 1k1k / / dsr1_1k1k b200 sglang fp4 tp=4 ep=4 dpa=false conc=4 spec=none",
		"2026-08": "single-node 8k1k / / p0 | dsr1 fp4 b200 sgl TP4    c1",
	} {
		t.Run(snapshot, func(t *testing.T) {
			files := testkit.With(testkit.InferenceX(t, snapshot), map[string]string{
				fake.WorkflowPath: fake.Workflow(snapshot), fake.SweepWorkflowPath: fake.SweepWorkflow(),
			})
			recognised(t, files)
			w := start(t, fake.Options{Files: files})
			id := must(w.StartOwnSweep(fake.OwnSweep{Keys: []string{"dsr1-fp4-b200-sglang"}}))
			plan := w.State().Run(id).Plan
			equal(t, "first job", plan.Benchmarks[0].Name, want)
			w.check(w.FinishRun(id, fake.Outcome{}))
			artifacts := w.State().Run(id).Artifacts
			gathered := artifacts[slices.IndexFunc(artifacts, func(a fake.Artifact) bool { return a.Name == "results_bmk" })]
			equal(t, "rows", strings.Count(gathered.Files["agg_bmk.json"], `"tput_per_gpu"`), len(plan.Entries))
		})
	}
}
