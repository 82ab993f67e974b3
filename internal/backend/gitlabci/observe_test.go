package gitlabci_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"sweepbot/internal/disagg"
	fake "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/sweep"
)

func outcomes(chain disagg.Chain) (all []disagg.Outcome) {
	for _, test := range chain.Tests {
		all = append(all, test.Outcome)
	}
	return all
}

func TestAChainIsCollectedOnceAndWithoutWaitingForTheOther(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).start()
	w.must(w.gitlab.Advance(w.id, "GB200", "test", fake.Outcome{}))
	w.must(w.gitlab.Advance(w.id, "GB300", "scm", fake.Outcome{}))
	expect(t, "a green test job alone passes", w.observe()[0].Passed(), false)

	w.must(w.gitlab.Advance(w.id, "GB200", "artifacts", fake.Outcome{}))
	first, second := w.observe()[0], w.observe()[1]
	expect(t, "tasks", w.statuses(), "GB200 passed, GB300 waiting")
	expect(t, "GB200 ended", first.Ended(), false)
	expect(t, "batches, and their rows", []int{len(w.batches), len(w.batches[0].Measurements)}, []int{1, 6})
	for _, m := range w.batches[0].Measurements {
		isItsTask := func(task sweep.Task) bool {
			return string(task.ID) == m.TaskID && task.Label == m.Key && task.Group == "GB200"
		}
		expect(t, m.TaskID+" is planned", slices.ContainsFunc(w.run.Tasks, isItsTask), true)
	}
	expect(t, "another commit than the head", w.batches[0].Commit, "")
	expect(t, "GB300", second.Stage("sync").Status, disagg.Running)
	expect(t, "problems", first.Problems, nil)
	expect(t, "facts", []string{first.Commit, first.Image, first.Logs},
		[]string{"012345678", fake.Image, first.Stage("artifacts").URL + "/artifacts/raw/slurm_test_logs_GB200.tar.gz"})
	expect(t, "rows, and metrics of each kind", []int{len(first.Rows), len(first.Rows[0].Metrics), len(first.Rows[3].Metrics)}, []int{6, 12, 2})

	w.must(w.gitlab.Finish(w.id, fake.Outcome{}))
	w.observe()
	expect(t, "tasks", w.statuses(), "GB200 passed, GB300 passed")
	expect(t, "downloads", w.requests(fake.GetArtifacts), 2)
}

func TestOutcomes(t *testing.T) {
	const pass, fail, flaky = disagg.Pass, disagg.Fail, disagg.Flaky
	for name, tc := range map[string]struct {
		outcome fake.Outcome
		tests   []disagg.Outcome
		tasks   string
		problem string
	}{
		"a failure":            {fake.Outcome{Failed: []string{"8k1k"}}, []disagg.Outcome{pass, fail}, "GB300 failed, GB300 passed", "[]"},
		"a flake":              {fake.Outcome{Flaky: []string{"8k1k"}}, []disagg.Outcome{pass, flaky}, "GB300 passed", "[]"},
		"a flake and failure":  {fake.Outcome{Flaky: []string{"1k1k"}, Failed: []string{"8k1k"}}, []disagg.Outcome{flaky, fail}, "GB300 failed, GB300 passed", "[]"},
		"a red test job":       {fake.Outcome{FailAt: "test"}, []disagg.Outcome{pass, pass}, "GB300 no-result", "[]"},
		"a red report job":     {fake.Outcome{FailAt: "report"}, []disagg.Outcome{pass, pass}, "GB300 passed", "[]"},
		"another commit":       {fake.Outcome{Commit: "fffffffff"}, []disagg.Outcome{pass, pass}, "GB300 no-result", "[]"},
		"no tests":             {fake.Outcome{NoTests: true}, nil, "GB300 no-result", "logs is missing or empty"},
		"a failed build":       {fake.Outcome{FailAt: "build"}, nil, "GB300 no-result", "is missing"},
		"a missing archive":    {fake.Outcome{Archive: fake.Missing}, nil, "GB300 no-result", "is missing"},
		"an empty archive":     {fake.Outcome{Archive: fake.Empty}, nil, "GB300 no-result", "no JUnit report"},
		"an expired archive":   {fake.Outcome{Archive: fake.Expired}, nil, "GB300 no-result", "has expired"},
		"an oversized archive": {fake.Outcome{Archive: fake.Oversized}, nil, "GB300 no-result", "larger than 128 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fake.Options{}, nil)
			w.request("--gpu GB300 --failed-rerun 2 " + customList)
			w.must(w.gitlab.Finish(w.start().id, tc.outcome))
			chain := w.observe()[0]
			expect(t, "tests", outcomes(chain), tc.tests)
			expect(t, "ended", chain.Ended(), true)
			// Past the time in which a missing archive may still turn up.
			observed, _, err := w.backend.Observe(t.Context(), w.run)
			w.must(err)
			w.sweep.Observe(w.run, observed, time.Now().Add(24*time.Hour))
			expect(t, "tasks", w.statuses(), tc.tasks)
			expectText(t, chain.Problems, tc.problem)
		})
	}
}

func TestAFailedDownloadIsTriedAgainAndHoldsUpNoOtherChain(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).start()
	w.must(w.gitlab.Finish(w.id, fake.Outcome{}))
	w.gitlab.Fail(fake.GetArtifacts, 1, http.StatusBadGateway)
	chains := w.observe()
	expect(t, "ended", []bool{chains[0].Ended(), chains[1].Ended()}, []bool{false, true})
	expect(t, "gap", w.run.Gap, sweep.ResultsUnreachable)
	expect(t, "status", w.run.Status, sweep.RunCollecting)
	w.observe()
	expect(t, "tasks", w.statuses(), "GB200 passed, GB300 passed")
	expect(t, "downloads", w.requests(fake.GetArtifacts), 3)
}

func TestJobsRetriedInGitLab(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).start()
	w.must(w.gitlab.Finish(w.id, fake.Outcome{Failed: []string{"8k1k"}}))
	w.observe()
	w.must(w.gitlab.Retry(w.id, "GB200", "test", "artifacts"))
	w.must(w.gitlab.Retry(w.id, "GB300", "artifacts"))
	expect(t, "ended", w.observe()[0].Ended(), false)

	w.must(w.gitlab.Finish(w.id, fake.Outcome{}, "GB200"))
	w.must(w.gitlab.Finish(w.id, fake.Outcome{Archive: fake.Empty}, "GB300"))
	chains := w.observe()
	expect(t, "tasks", w.statuses(), "GB200 passed, GB300 failed, GB300 passed")
	expect(t, "GB300 keeps its results", outcomes(chains[1]), []disagg.Outcome{disagg.Pass, disagg.Fail})
	expect(t, "GB300 ended", chains[1].Ended(), true)
}

func TestARetryRunsOnlyTheFailedTest(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).start()
	w.must(w.gitlab.Finish(w.id, fake.Outcome{Failed: []string{"8k1k"}}, "GB300"))
	w.must(w.gitlab.Finish(w.id, fake.Outcome{}))
	w.observe()
	added, err := w.sweep.Retry(sweep.Retry{Head: sha, Now: time.Now()}, nil, w.backend)
	w.must(err)
	w.run = w.sweep.Runs[1]
	w.must(w.gitlab.Finish(w.start().id, fake.Outcome{}))
	chains := w.observe()
	expect(t, "pipelines and chains", []int{added, len(chains)}, []int{1, 1})
	expect(t, "tests", chains[0].Tests, []disagg.Result{{ID: fake.LlamaDisagg, Outcome: disagg.Pass}})
	expect(t, "tasks", w.statuses(), "GB200 passed, GB300 passed")
	details, err := w.backend.Describe(&w.sweep.Plan)
	w.must(err)
	expect(t, "summary", details.Summary, "GB200 passed, GB300 passed")
}

func TestAChainWhoseTestsAreUnknownIsOneTask(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).request("--gpu GB300 --branch other " + customList).start()
	w.must(w.gitlab.Finish(w.id, fake.Outcome{Failed: []string{"8k1k"}}))
	w.observe()
	expect(t, "tasks", w.statuses(), "GB300 failed")

	_, err := w.sweep.Retry(sweep.Retry{Head: sha, Now: time.Now()}, nil, w.backend)
	w.must(err)
	w.run = w.sweep.Runs[1]
	w.must(w.gitlab.Finish(w.start().id, fake.Outcome{}))
	expect(t, "retried tests", outcomes(w.observe()[0]), []disagg.Outcome{disagg.Pass})
	expect(t, "tasks after the retry", len(w.sweep.Tasks()), 1)
	expect(t, "their statuses", w.statuses(), "GB300 passed")
}

func TestKnownTestsFailAndAreRetriedOneByOne(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).request("--gpu GB300 --test-list " + fake.KimiShort + " " + fake.LlamaDisagg).start()
	w.must(w.gitlab.Finish(w.id, fake.Outcome{Failed: []string{"8k1k"}}))
	w.observe()
	statuses := map[string]sweep.TaskStatus{}
	for _, task := range w.run.Tasks {
		statuses[task.Label] = task.Status
	}
	expect(t, "tasks", statuses, map[string]sweep.TaskStatus{fake.KimiShort: sweep.TaskPassed, fake.LlamaDisagg: sweep.TaskFailed})

	_, err := w.sweep.Retry(sweep.Retry{Head: sha, Now: time.Now()}, nil, w.backend)
	w.must(err)
	retry := w.sweep.Runs[1]
	expect(t, "retried", []string{retry.Tasks[0].Label, fmt.Sprint(len(retry.Tasks))}, []string{fake.LlamaDisagg, "1"})
}

func TestAPipelineThatLacksTheGPURunsAllItsOwn(t *testing.T) {
	w := newWorld(t, fake.Options{GPUs: []string{"GB200", "GB200_LYRIS"}}, nil)
	w.request("--gpu GB300")
	chains := w.start().observe()
	expect(t, "unasked", w.run.UnwantedGroups, []string{"GB200", "GB200LYRIS"})
	expect(t, "GB300", []bool{chains[0].Exists(), chains[0].Ended(), chains[0].Passed()}, []bool{false, true, false})
	w.must(w.cancel(w.run.UnwantedGroups...))
	expect(t, "status", w.gitlab.State().Pipeline(w.id).Status(), fake.Canceled)
}

func TestScheduledPipelinesGiveBaselines(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).start()
	nightly, release := w.gitlab.Schedule(texts{"RUN_GB300": "true"}), w.gitlab.Schedule(texts{"TRT_LLM_BRANCH": "release/1.0"})
	w.gitlab.Schedule(nil) // Still running.
	for _, id := range []int64{w.id, nightly, release} {
		w.must(w.gitlab.Finish(id, fake.Outcome{Commit: sha}))
	}
	listed, err := w.backend.OwnRuns(t.Context(), w.target.Settings, "main", time.Now().Add(-time.Hour))
	w.must(err)
	var baselines []string
	for _, own := range listed {
		planned, err := w.backend.Adopt(w.target, own)
		w.must(err)
		w.run = planned.Runs[0]
		w.run.Adopt(own.ID, own.URL, own.CreatedAt)
		w.observe()
		for _, batch := range w.batches {
			baselines = append(baselines, fmt.Sprint(batch.Source, " ", batch.Commit, " ", batch.Measurements[0].Key))
		}
	}
	expect(t, "listed", len(listed), 2)
	expect(t, "baselines", baselines, []string{fmt.Sprintf("gitlab/%d/GB300 012345678 %s", nightly, fake.KimiShort)})
	expect(t, "a fork's schedule", disagg.MayTest(texts{"TRT_LLM_REPO": "dev/llm"}, repository, "main"), false)
}
