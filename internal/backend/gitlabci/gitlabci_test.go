package gitlabci_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"sweepbot/internal/apierror"
	"sweepbot/internal/disagg"
	fake "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/sweep"
	"sweepbot/internal/testkit"
)

func TestStartSendsThePlannedVariablesAndTheToken(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).start()
	want := testkit.With(w.run.Spec.Inputs, texts{disagg.TokenVariable: w.run.Token})
	expect(t, "variables", w.gitlab.State().Pipeline(w.id).Variables, want)
}

func TestALostReplyIsNeverSentAgainAndIsFound(t *testing.T) {
	byTrigger := texts{"SWEEPBOT_GITLAB_TRIGGER_TOKENS": fake.Project + "=" + fake.TriggerToken}
	for route, env := range map[fake.Route]texts{fake.CreatePipeline: nil, fake.TriggerPipeline: byTrigger} {
		for _, status := range []int{fake.Hangup, http.StatusBadGateway, http.StatusInternalServerError, http.StatusSeeOther} {
			w, since := newWorld(t, fake.Options{}, env), time.Now().Add(-time.Minute)
			for range 8 { // Others' pipelines fill a page, and leave a connection to reuse.
				w.gitlab.Schedule(nil)
				_, err := w.backend.Start(t.Context(), &sweep.Run{Spec: w.run.Spec})
				w.must(err)
			}
			w.gitlab.LoseReply(route, 1, status)
			_, err := w.backend.Start(t.Context(), w.run)
			expect(t, "the outcome is unknown", err != nil && !apierror.Of(err).NoEffect, true)
			expect(t, "requests", w.requests(route), 9)

			found, err := w.backend.Find(t.Context(), w.run, since)
			w.must(err)
			expect(t, "found", found, []sweep.Match{{ID: w.gitlab.State().Pipelines[16].ID, Attempt: 1}})
		}
	}
}

func TestFindFailsRatherThanOverlookAPipeline(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).start()
	w.gitlab.Fail(fake.GetVariables, 1, http.StatusBadGateway)
	_, err := w.backend.Find(t.Context(), w.run, time.Time{})
	expectText(t, err, "502")
	w.start().gitlab.Fail(fake.GetVariables, 1, http.StatusForbidden)
	found, err := w.backend.Find(t.Context(), w.run, time.Time{})
	w.must(err)
	expect(t, "pipelines beside somebody else's", len(found), 1)
}

func TestFindReadsEachPipelinesVariablesOnce(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).start().start()
	for range 3 {
		found, err := w.backend.Find(t.Context(), w.run, time.Time{})
		w.must(err)
		expect(t, "pipelines", len(found), 2)
	}
	expect(t, "requests", w.gitlab.State().Requests[fake.GetVariables], 2)
}

func TestPlanSaysWhenItRunsOtherCodeThanTheHead(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil)
	for arguments, want := range map[string]bool{"--gpu GB200": false, "--branch x": true} {
		expect(t, arguments, w.plan(arguments).NamesOtherCode, want)
	}
}

func TestAnUnknownListIsChargedAsTenTestsOnEachGPU(t *testing.T) {
	planned := newWorld(t, fake.Options{}, nil).plan("--branch other " + customList)
	want := sweep.Cost{Jobs: 20, GPUHours: 640}
	expect(t, "estimate", planned.Estimate, sweep.Estimate{Cost: want, Duration: 2 * time.Hour})
	expect(t, "charge", planned.PendingCost(), want)
}

func TestCancellingThePipeline(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).start()
	w.must(w.gitlab.Advance(w.id, "GB200", "init", fake.Outcome{}))
	w.observe()
	expect(t, "status", w.run.Status, sweep.RunRunning)
	expect(t, "jobs", []int{w.run.JobsDone, w.run.JobsTotal}, []int{2, 20})

	w.must(errors.Join(w.cancel(), w.cancel()))
	w.observe()
	expect(t, "conclusion", w.run.Conclusion, sweep.ConclusionCancelled)
	expect(t, "status", w.run.Status, sweep.RunFinished)
	expect(t, "tasks", w.statuses(), "GB200 cancelled, GB300 cancelled")
}

func TestCancellingOneChain(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).start()
	w.must(w.gitlab.Advance(w.id, "GB200", "build", fake.Outcome{}))
	for range 5 {
		w.gitlab.Before(fake.CancelJob, 1, func() {
			if w.gitlab.State().Pipeline(w.id).Job("GB200", "test").Status == fake.Running {
				t.Error("cancelling started the tests")
			}
		})
	}
	w.must(w.cancel("gb200", "GB400"))
	w.observe()
	expect(t, "tasks", w.statuses(), "GB200 cancelled, GB300 waiting")

	w.must(w.gitlab.Advance(w.id, "GB300", "test", fake.Outcome{}))
	w.must(w.cancel("GB300"))
	w.must(w.gitlab.Finish(w.id, fake.Outcome{}))
	expect(t, "finished tests keep their results", w.observe()[1].Passed(), true)
}

func TestCancellingAJobThatHasJustEndedIsNoError(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).start()
	w.gitlab.Fail(fake.CancelJob, 1, http.StatusForbidden)
	expectText(t, w.cancel("GB200"), "403")
	w.gitlab.Before(fake.CancelJob, 1, func() { expect(t, "error", w.gitlab.Finish(w.id, fake.Outcome{}), nil) })
	w.must(w.cancel("GB200"))
}
