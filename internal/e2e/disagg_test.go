package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/disagg"
	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/server"
	"sweepbot/internal/testkit"
)

// lab is a world with a simulated GitLab, whose repository has no master config, changelog or workflow.
type lab struct {
	*world
	lab *simulated.GitLab
}

func newLab(t *testing.T) lab {
	t.Helper()
	l := lab{newWorld(t, fake.Options{Files: testkit.With(simulated.ExampleFiles(), settings(simulated.ExampleSettings))}), simulated.Start(t.Context(), simulated.Options{})}
	t.Cleanup(func() {
		l.lab.Close()
		l.ok(l.lab.Unfired())
	})
	env := l.lab.Env(fake.Repository)
	l.config.GitLab = must(gitlab.SettingsFromEnv(func(name string) string { return env[name] }))(t)
	l.serve()
	l.lab.SetWebhook(l.address + server.GitLabRoute)
	return l
}

// changing opens a pull request that changes the configs of some tests.
func (l lab) changing(ids ...string) {
	l.Helper()
	files := map[string]string{"NOTES.md": "A change\n"}
	for _, id := range ids {
		files[simulated.ConfigPath(id)] = strings.Replace(simulated.ExampleFiles()[simulated.ConfigPath(id)], "max_batch_size: 64", "max_batch_size: 128", 1)
	}
	l.concludes(l.openWith(files), fake.Success)
}

func (l lab) until(what string, done func(simulated.State) bool) simulated.State {
	l.Helper()
	ctx, cancel := context.WithTimeout(l.Context(), patience)
	defer cancel()
	state, err := l.lab.Wait(ctx, done)
	if err != nil {
		l.Fatalf("waiting for %s: %v\ncomments: %+v", what, err, l.hub.State().BotComments(l.pull))
	}
	return state
}

// pipeline waits for the nth.
func (l lab) pipeline(n int) simulated.Pipeline {
	l.Helper()
	return l.until(fmt.Sprint(n, " pipelines"), func(s simulated.State) bool { return len(s.Pipelines) >= n }).Pipelines[n-1]
}

func (l lab) expectPipelines(n, replies int) {
	l.Helper()
	if l.expectTotals(0, replies); len(l.lab.State().Pipelines) != n {
		l.Errorf("%d pipelines, want %d", len(l.lab.State().Pipelines), n)
	}
}

// The examples of the pipeline's own guide, each typed on one line.
func TestEachExampleOfTheGuideStartsItsPipeline(t *testing.T) {
	l := newLab(t)
	l.changing()
	type variables = map[string]string
	only200, only300 := variables{"RUN_GB300": "false"}, variables{"RUN_GB200": "false"}
	for n, c := range []struct {
		typed string
		want  variables
	}{
		{"TEST_TYPE = disagg", nil},
		{"TEST_TYPE = disagg RUN_GB200 = true RUN_GB300 = false", only200},
		{"TEST_TYPE=disagg RUN_GB200=false RUN_GB300=true", only300},
		{"TEST_TYPE=disagg RUN_GB200=true RUN_GB300=true", nil},
		{"TRT_LLM_BRANCH = feature/my-branch TEST_MODEL = llama3 FAILED_RERUN = 2", variables{"TRT_LLM_BRANCH": "feature/my-branch", "TEST_MODEL": "llama3", "FAILED_RERUN": "2"}},
		{"RUN_GB200: true RUN_GB300: false TEST_MODEL: llama3 FAILED_RERUN: 1", variables{"RUN_GB300": "false", "TEST_MODEL": "llama3", "FAILED_RERUN": "1"}},
		{"TRT_LLM_BRANCH=main WRITE_PERF_DB=true FAILED_RERUN=2", variables{"TRT_LLM_BRANCH": "main", "WRITE_PERF_DB": "true", "FAILED_RERUN": "2"}},
		{
			"RUN_GB300=true RUN_GB200=false DOCKER_IMAGE=/custom/path/image.sqsh WHEEL_URL=https://custom-url/wheel.whl TEST_MODEL=custom-model INSTALL_MODE=wheel",
			variables{"RUN_GB200": "false", "DOCKER_IMAGE": "/custom/path/image.sqsh", "WHEEL_URL": "https://custom-url/wheel.whl", "TEST_MODEL": "custom-model", "INSTALL_MODE": "wheel"},
		},
		{
			"TRT_LLM_BRANCH=feature/new-feature TRT_LLM_REPO=dev-team/TensorRT-LLM WRITE_PERF_DB=false FAILED_RERUN=0",
			variables{"TRT_LLM_BRANCH": "feature/new-feature", "TRT_LLM_REPO": "dev-team/TensorRT-LLM", "FAILED_RERUN": "0"},
		},
		{`--gpu gb200 --test-model "kimi-k2 and 1k1k" DOCKER_IMAGE: ""`, variables{"RUN_GB300": "false", "TEST_MODEL": "kimi-k2 and 1k1k"}},
		{`DISAGG_MULTI_NODE_TEST_LIST: "testlist/custom.txt"`, variables{"DISAGG_MULTI_NODE_TEST_LIST": "testlist/custom.txt", "TEST_MODEL": ""}},
	} {
		comment := l.comment(fake.Maintainer, "/sweep disagg --force "+c.typed)
		got := l.pipeline(n + 1)
		want := testkit.With(variables{
			"TEST_TYPE": "disagg", "RUN_GB200": "true", "RUN_GB300": "true", "TRT_LLM_REPO": fake.Repository, "TRT_LLM_BRANCH": l.head().HeadSHA,
			"INSTALL_MODE": "source", "WRITE_PERF_DB": "false", disagg.TokenVariable: got.Variables[disagg.TokenVariable],
		}, c.want)
		sent := maps.Clone(got.Variables)
		if sent["DOCKER_IMAGE"] == "" {
			delete(sent, "DOCKER_IMAGE")
		}
		if !maps.Equal(sent, want) {
			t.Errorf("%s:\n got %v\nwant %v", c.typed, sent, want)
		}
		l.ok(l.lab.Finish(got.ID, simulated.Outcome{}))
		l.reply(comment, " finished: ")
	}
}

func TestOneChainFailsWhileTheOtherPasses(t *testing.T) {
	l := newLab(t)
	l.changing(simulated.KimiShort, simulated.LlamaDisagg)
	comment := l.comment(fake.Maintainer, "/sweep disagg")
	first := l.pipeline(1).ID
	l.ok(l.lab.Advance(first, "GB300", "scm", simulated.Outcome{}))
	l.ok(l.lab.Finish(first, simulated.Outcome{}, "GB200"))
	l.contains(l.reply(comment, "GB200 passed, GB300 at sync").Body, "/-/jobs/", simulated.Image, simulated.KimiShort)
	l.ask("/sweep disagg", "already running")
	l.ask("/sweep retry", "nothing to retry")

	l.ok(l.lab.Finish(first, simulated.Outcome{Failed: []string{"llama"}}, "GB300"))
	l.contains(l.reply(comment, "finished: GB200 passed, GB300 failed").Body, "⚠️", "simulated failure of the Slurm job", "/sweep retry 1")
	l.ask("/sweep retry --gpu GB300", "Retrying")
	retry := l.pipeline(2)
	if list := retry.Variables["DISAGG_MULTI_NODE_TEST_LIST"]; !strings.Contains(list, simulated.LlamaDisagg) || strings.Contains(list, "kimi") || retry.Variables["RUN_GB200"] != "false" {
		t.Errorf("the retry has %v", retry.Variables)
	}
	l.ok(l.lab.Finish(retry.ID, simulated.Outcome{}))
	l.contains(l.reply(comment, "finished: GB200 passed, GB300 passed").Body, "laky")
	l.ask("/sweep disagg", "passed in [sweep 1]")
	l.expectPipelines(2, 5)
}

func TestLostReplyAndRestartStartNoSecondPipeline(t *testing.T) {
	l := newLab(t)
	l.changing(simulated.KimiShort)
	l.lab.SetWebhook("") // Polling is the truth.
	l.lab.LoseReply(simulated.CreatePipeline, 1, http.StatusBadGateway)
	comment := l.comment(fake.Maintainer, "/sweep disagg")
	l.reply(comment, "/-/pipelines/")
	id := l.pipeline(1).ID
	l.ok(l.lab.Advance(id, "GB200", "build", simulated.Outcome{}))
	l.later(2 * time.Minute)
	l.reply(comment, "GB200 at setup")
	l.ok(l.lab.Finish(id, simulated.Outcome{}))
	l.later(4 * time.Minute)
	l.reply(comment, "finished: GB200 passed, GB300 passed")
	l.expectPipelines(1, 1)
}

func TestPipelineIsRefusedWhatCouldHarmIt(t *testing.T) {
	l := newLab(t)
	l.changing(simulated.KimiShort)
	refusals := map[string]string{
		"GPU=GB200": "GPU", "RUNNER_TAG=x": "RUNNER_TAG", "HOST=x": "HOST", "CLUSTER_PARTITION=x": "CLUSTER_PARTITION", "PATH=/x": "PATH",
		"--docker-image $SECRET": "docker-image", "--gpu GB900": "GB900", `--test-model "a; reboot"`: "test-model",
	}
	for typed, named := range refusals {
		l.contains(strings.ReplaceAll(l.ask("/sweep disagg "+typed, "Nothing was started").Body, `\`, ""), named)
	}
	l.ask("/sweep", "/sweep disagg")
	l.reply(l.comment("visitor", "/sweep disagg --branch mine"), "Nothing was started")
	l.reply(l.comment("visitor", "/sweep disagg"), "waits for approval")
	l.expectPipelines(0, len(refusals)+3)
	l.ask("/sweep approve 1", "Approved")
	l.pipeline(1)

	// The repository's settings cannot reach a project that the operator has not granted it.
	must(l.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: settings("disagg: {project: acme/payroll}\n")}))(l)
	l.contains(l.ask("/sweep disagg", "Nothing was started").Body, "acme/payroll")
}

func TestCancelStopsOneChainOrAll(t *testing.T) {
	l := newLab(t)
	l.changing(simulated.KimiShort)
	comment := l.comment(fake.Maintainer, "/sweep disagg")
	id := l.pipeline(1).ID
	l.reply(comment, "/-/pipelines/")
	l.ask("/sweep cancel --gpu gb300", "`GB300` in [sweep 1]")
	state := l.until("GB300's end", func(s simulated.State) bool {
		return s.Pipeline(id).Job("GB300", "validate").Status == simulated.Canceled
	})
	if status := state.Pipeline(id).Job("GB200", "validate").Status; status != simulated.Running {
		t.Errorf("GB200 is %s", status)
	}
	l.ok(l.hub.ClosePullRequest(l.pull))
	l.reply(comment, "Sweep 1 was cancelled")
}

func TestScheduledPipelinesGiveTheBaseline(t *testing.T) {
	l := newLab(t)
	base := l.hub.State().Branches[fake.DefaultBranch]
	// The second tested a fork's commit, and would hide the regression.
	for commit, speed := range map[string]float64{base: 1, strings.Repeat("f", 40): 0.5} {
		l.ok(l.lab.Finish(l.lab.Schedule(map[string]string{"RUN_GB200": "true"}), simulated.Outcome{Commit: commit, Speed: speed}))
	}
	l.later(0)
	l.lab.SetWebhook(l.address + server.GitLabRoute)
	l.idle()
	l.changing(simulated.KimiShort)
	comment := l.comment(fake.Maintainer, "/sweep disagg --gpu GB200 --retries 1")
	l.ok(l.lab.Finish(l.pipeline(3).ID, simulated.Outcome{Failed: []string{"kimi"}}))
	l.ok(l.lab.Finish(l.pipeline(4).ID, simulated.Outcome{Speed: 0.7}))
	l.contains(l.reply(comment, "finished: GB200 passed").Body, "🔻 1 of 1 curve regressed", base[:7], "laky")
}

func TestGreenPipelineIsNoPassByItself(t *testing.T) {
	for want, outcome := range map[string]simulated.Outcome{
		"no test": {NoTests: true}, "expired": {Archive: simulated.Expired}, "deadbee": {Commit: strings.Repeat("deadbeef", 5)},
	} {
		t.Run(want, func(t *testing.T) {
			l := newLab(t)
			l.changing(simulated.KimiShort)
			comment := l.comment(fake.Maintainer, "/sweep disagg --gpu GB200")
			l.ok(l.lab.Finish(l.pipeline(1).ID, outcome))
			l.contains(l.reply(comment, "❌ Sweep 1 finished").Body, want)
		})
	}
}

func TestNoChainRunsTwice(t *testing.T) {
	l := newLab(t)
	l.changing(simulated.KimiShort)
	held := l.comment("visitor", "/sweep disagg")
	l.reply(held, "waits for approval")
	l.ask("/sweep disagg --gpu GB200", "/-/pipelines/")
	l.ask("/sweep disagg", "/-/pipelines/")
	if second := l.pipeline(2); second.Variables["RUN_GB200"] != "false" {
		t.Errorf("the second pipeline has %v", second.Variables)
	}
	l.ask("/sweep disagg --gpu GB300", "GB300: already running")
	l.ask("/sweep approve 1", "Approved")
	l.reply(held, "Other sweeps have run or are running all of it")
	l.ask("/sweep retry 1", "other sweeps have run or are running all that sweep 1 lacks")
	l.expectPipelines(2, 6)
}
