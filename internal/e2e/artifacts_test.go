package e2e

import (
	"net/http"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/testkit"
)

const unreadArtifact = "could not read the artifact"

// ended waits until a sweep's summary tells of its end, however it went, and returns that.
func (w *world) ended(comment int64) string {
	w.Helper()
	w.wait("the sweep's end", func(s fake.State) bool {
		return w.says(s, comment, " finished: ") || w.says(s, comment, " ended with no results")
	})
	return w.reply(comment, "").Body
}

func TestResultsAreReadAgainAfterOneBadReply(t *testing.T) {
	for name, inject := range map[string]func(*fake.GitHub){
		"the link gives HTML":    func(hub *fake.GitHub) { hub.Fail(fake.RouteArtifactLink, 1, fake.HTML) },
		"the link gives nothing": func(hub *fake.GitHub) { hub.Fail(fake.RouteArtifactLink, 1, fake.Empty) },
		"the link gives 404":     func(hub *fake.GitHub) { hub.Fail(fake.RouteArtifactLink, 1, http.StatusNotFound) },
		"the API gives HTML":     func(hub *fake.GitHub) { hub.Fail(fake.RouteDownloadArtifact, readTries, fake.HTML) },
		"the list is empty":      func(hub *fake.GitHub) { hub.Fail(fake.RouteListArtifacts, readTries, fake.Empty) },
		"the list is {}":         func(hub *fake.GitHub) { hub.Fail(fake.RouteListArtifacts, readTries, fake.EmptyObject) },
		"the list lags":          func(hub *fake.GitHub) { hub.LagArtifacts(2) },
	} {
		t.Run(name, func(t *testing.T) {
			w := exampleWorld(t, nil)
			comment, run := w.running()
			inject(w.hub)
			w.ok(w.hub.FinishRun(run, fake.Outcome{OnlyAggregates: true}))
			w.contains(firstLine(w.ended(comment)), "10 of 10 points measured")
			w.expectTotals(1, 1)
		})
	}
}

func TestPipelinesResultsAreReadAgainAfterOneBadReply(t *testing.T) {
	for name, status := range map[string]int{"HTML": simulated.HTML, "nothing": simulated.Empty200, "404": http.StatusNotFound} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.changing(simulated.KimiShort)
			comment := l.comment(fake.Maintainer, "/sweep disagg --gpu GB200")
			l.reply(comment, "/-/pipelines/")
			l.lab.Fail(simulated.ArtifactLink, 1, status)
			l.ok(l.lab.Finish(l.pipeline(1).ID, simulated.Outcome{}))
			l.contains(firstLine(l.ended(comment)), "GB200 passed")
			l.expectPipelines(1, 1)
		})
	}
}

func TestRetryReadsResultsAgainAndStartsNothing(t *testing.T) {
	w := exampleWorld(t, nil)
	comment, run := w.running()
	endOutage := w.hub.Outage(fake.RouteArtifactLink, fake.HTML)
	w.ok(w.hub.FinishRun(run, fake.Outcome{}))
	w.contains(w.ended(comment), unreadArtifact)
	w.wait("the webhooks", fake.State.Delivered)
	endOutage()
	w.ask("/sweep retry", "Read the results")
	w.reply(comment, "10 of 10 points measured")
	w.expectTotals(1, 2)
	if reruns := w.hub.State().Requests[fake.RouteRerun]; reruns != 0 {
		t.Errorf("%d re-runs", reruns)
	}
}

func TestLinkThatStays404EndsTheSweepAndFreesItsPlace(t *testing.T) {
	w := exampleWorld(t, settings("budget: {active-sweeps: 1}\n"))
	comment, run := w.running()
	w.ask("/sweep heron-fp4-gb200-dynamo-sglang --force", "place 1 in line")
	endOutage := w.hub.Outage(fake.RouteArtifactLink, http.StatusNotFound)
	w.ok(w.hub.FinishRun(run, fake.Outcome{}))
	summary := w.ended(comment)
	w.contains(summary, unreadArtifact, "404")
	w.lacks(summary, "deleted")
	w.runs(2)

	// Nobody has to ask for the results once they can be read.
	endOutage()
	w.later(15 * time.Minute)
	w.reply(comment, "10 of 10 points measured")
}

func TestRerunsArtifactIsReadThoughItsIDIsLower(t *testing.T) {
	for name, only := range map[string]bool{"aggregates alone": true, "with those of the jobs": false} {
		t.Run(name, func(t *testing.T) {
			w, clock := clockedWorld(t, fake.Options{Files: examples.Base(), FallingArtifactIDs: true})
			comment, run := w.running()
			w.ok(w.hub.FinishRun(run, fake.Outcome{OnlyAggregates: only, Fails: failing("h200").Fails}))
			w.reply(comment, "9 of 10 points measured")
			w.pass(clock, time.Minute)
			w.ok(w.hub.RerunFailedJobs(run))
			w.reply(comment, "9 of 10 jobs done")
			w.ok(w.hub.FinishRun(run, fake.Outcome{OnlyAggregates: only}))
			w.contains(firstLine(w.ended(comment)), "10 of 10 points measured")
		})
	}
}

func TestJobsAreListedInSmallerPagesWhereLargeOnesFail(t *testing.T) {
	w := newWorld(t, fake.Options{Files: testkit.With(examples.Base(), wideKey(45)), JobsPageLimit: 30})
	w.serve()
	w.openWithNote()
	comment := w.comment(fake.Maintainer, "/sweep wide")
	// The last job is on the second page.
	w.ok(w.hub.FinishRun(w.runs(1)[0].ID, failing("conc=45 ")))
	w.contains(firstLine(w.ended(comment)), "44 of 45 points measured, 1 job failed")
}
