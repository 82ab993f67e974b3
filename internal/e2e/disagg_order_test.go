package e2e

import (
	"testing"
	"time"

	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/store"
)

func TestPipelineIsNotRepeatedUnderAnotherSpelling(t *testing.T) {
	l := newLab(t)
	l.changing(simulated.KimiShort, simulated.LlamaDisagg)
	listed := "/sweep disagg --test-list " + simulated.KimiShort
	l.ask(listed, "/-/pipelines/")
	l.ask(listed+` FAILED_RERUN=0 DOCKER_IMAGE="" FORK_GITHUB=true`, "already running")
	l.ask("/sweep plan disagg", "On GB200 and GB300 this repeats 2 tests that earlier sweeps")
	l.expectPipelines(1, 3)
}

func TestRetryOfATestThatAnotherPipelineRunsStartsNothing(t *testing.T) {
	l := newLab(t)
	l.changing(simulated.KimiShort, simulated.LlamaDisagg)
	comment := l.comment(fake.Maintainer, "/sweep disagg --gpu GB300")
	l.ok(l.lab.Finish(l.pipeline(1).ID, simulated.Outcome{Failed: []string{"llama"}}))
	l.reply(comment, "finished")
	l.ask("/sweep disagg --gpu GB300 --test-list "+simulated.LlamaDisagg, "/-/pipelines/")
	l.ask("/sweep retry 1", "other sweeps have run or are running all that sweep 1 lacks")
	l.expectPipelines(2, 3)
}

func TestJobThatWasRetriedInGitLabIsSeenAtTheNextCommand(t *testing.T) {
	l := newLab(t)
	l.changing(simulated.KimiShort)
	comment := l.comment(fake.Maintainer, "/sweep disagg --gpu GB200")
	pipeline := l.pipeline(1).ID
	l.ok(l.lab.Finish(pipeline, simulated.Outcome{Failed: []string{"kimi"}}))
	l.reply(comment, "finished")
	l.until("its webhooks", simulated.State.Delivered)
	l.idle()
	l.lab.SetWebhook("")
	l.ok(l.lab.Retry(pipeline, "GB200", "test", "artifacts"))
	l.ask("/sweep retry", "still running")
	l.ok(l.lab.Finish(pipeline, simulated.Outcome{}))
	l.later(2 * time.Minute)
	l.reply(comment, "GB200 passed")
	l.expectPipelines(1, 2)
}

func TestCancelledChainIsNeitherStartedNorRetried(t *testing.T) {
	l := newLab(t)
	l.changing(simulated.KimiShort)
	comment := l.comment("visitor", "/sweep disagg --retries 1")
	l.reply(comment, "waits for approval")
	l.ask("/sweep cancel --gpu GB300", "Cancelling")
	l.ask("/sweep approve 1", "Approved")
	pipeline := l.pipeline(1)
	if pipeline.Variables["RUN_GB300"] != "false" {
		t.Errorf("the pipeline has %v", pipeline.Variables)
	}
	l.reply(comment, "/-/pipelines/")
	// The chain fails between the bot's last look and the command.
	l.hub.Before(fake.RouteReact, 1, func() { l.ok(l.lab.Finish(pipeline.ID, simulated.Outcome{Failed: []string{"kimi"}})) })
	l.ask("/sweep cancel --gpu GB200", "Cancelling")
	l.reply(comment, "finished")
	l.expectPipelines(1, 4)
}

func TestBranchThatIsNamedOnAForksPullRequestIsNotTheForks(t *testing.T) {
	l := newLab(t)
	l.open(fake.NewPullRequest{Author: "visitor", Fork: true, Head: fake.Change{Files: map[string]string{"NOTES.md": "A change\n"}}})
	l.ask("/sweep disagg TRT_LLM_BRANCH=main", "waits for approval")
	l.ask("/sweep approve 1", "Approved")
	if got := l.pipeline(1).Variables["TRT_LLM_REPO"]; got != fake.Repository {
		t.Errorf("it fetches main from %s", got)
	}
}

// Only pytest knows what a filter selects, so each chain is one task.
func TestChainOfUnknownTestsIsReusedWithItsResultsAndRetriedAtItsCost(t *testing.T) {
	l := newLab(t)
	l.changing()
	const command = "/sweep disagg --test-model perf"
	first := l.comment(fake.Maintainer, command+" --gpu GB200")
	l.ok(l.lab.Finish(l.pipeline(1).ID, simulated.Outcome{}))
	l.reply(first, " finished: ")
	second := l.comment(fake.Maintainer, command)
	l.ok(l.lab.Finish(l.pipeline(2).ID, simulated.Outcome{Failed: []string{"kimi"}}))
	l.contains(l.reply(second, " finished: ").Body, "| `GB200 wideep", "| `GB300 wideep")

	l.ask("/sweep retry", "sweep 2")
	l.pipeline(3)
	runs := l.stored(store.Pull(l.pull))[1].Runs
	if whole, retry := runs[0].Cost, runs[1].Cost; whole.Jobs != 10 || retry.GPUHours >= whole.GPUHours/2 {
		t.Errorf("the chain cost %+v, and the retry of a few tests %+v", whole, retry)
	}
}
