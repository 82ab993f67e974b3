package store_test

import (
	"testing"

	"sweepbot/internal/report"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
)

func ofTask(task string, throughput float64) results.Measurement {
	m := measured("a", "1", throughput)
	m.TaskID = task
	return m
}

func (f fixture) saveRun(lease *store.Lease, sweepID int64, run int, source string, at int, all ...results.Measurement) {
	f.t.Helper()
	batch := results.Batch{Source: source, Standing: results.Proposed, Origin: results.Origin{Pull: pull, MeasuredAt: hour(at)}, Measurements: all}
	succeed(f.t, f.SaveRunResults(f.t.Context(), lease, sweepID, run, batch, hour(at)))
}

func TestRerunReplacesOnlyTheTasksThatItMeasured(t *testing.T) {
	f := open(t)
	lease, s := f.addSweep(pull, "test-name")
	f.saveRun(lease, s.ID, 1, "actions/1", 1, ofTask("x", 1), ofTask("y", 2), ofTask("", 3))
	f.saveRun(lease, s.ID, 1, "actions/1", 2, ofTask("y", 4))
	f.expectThroughputs(must(f.TaskResults(t.Context(), s.ID))(t), 1, 4)
	equal(t, "rows", len(f.allResults(repository)), 2)

	f.saveRun(lease, s.ID, 2, "actions/2", 3, ofTask("x", 5))
	f.expectThroughputs(must(f.TaskResults(t.Context(), s.ID))(t), 4, 5)
}

func TestReadingARunAgainChangesNothing(t *testing.T) {
	f := open(t)
	lease, s := f.addSweep(pull, "test-name")
	m := ofTask("x", 1)
	f.saveRun(lease, s.ID, 1, "actions/1", 1, m, ofTask("", 2))
	succeed(t, f.Promote(t.Context(), lease.Repository, pull, []string{m.Fingerprint}, "merge", hour(2), hour(2)))
	before := f.allResults(repository)

	f.saveRun(lease, s.ID, 1, "actions/1", 3, m, ofTask("", 2))
	m.Fingerprint = "" // As with a task of format 3.
	f.saveRun(lease, s.ID, 1, "actions/1", 4, m, ofTask("", 2))
	equal(t, "results", f.allResults(repository), before)
}

func TestNewBaselinesWakeThePullRequestsThatMeasuredTheirCurves(t *testing.T) {
	f := open(t)
	lease, s := f.addSweep(pull, "test-name")
	f.saveRun(lease, s.ID, 1, "actions/1", 2, ofTask("x", 1))
	f.release(lease)
	for _, committed := range []int{3, 1} {
		equal(t, "due", f.duePulls(hour(4), pull), nil)
		f.saveResults("push", results.DefaultBranch, 0, committed, measured("a", "1", 2))
		succeed(t, f.AnnounceBaselines(t.Context(), lease.Repository, hour(committed), report.SweepCheckKind, noon))
	}
	lease = f.acquirePull(0)
	if lease == nil || !lease.NewBaselines {
		t.Fatalf("got %+v", lease)
	}
	succeed(t, f.MarkCompared(t.Context(), lease))
	succeed(t, f.Release(t.Context(), lease, store.Next{Due: noon}))
	equal(t, "new once compared", f.acquirePull(0).NewBaselines, false)
}

func TestAPipelineThatStoresItsOwnResultsCountsOnce(t *testing.T) {
	f := open(t)
	lease, s := f.addSweep(pull, "test-name")
	own := results.Batch{Source: "gitlab/1/GB200", Standing: results.Proposed, Measurements: []results.Measurement{ofTask("", 1)}}
	succeed(t, f.SaveResults(t.Context(), repository, own, noon))
	f.saveRun(lease, s.ID, 1, own.Source, 1, ofTask("x", 1))
	succeed(t, f.SaveResults(t.Context(), repository, own, noon))
	equal(t, "rows", len(f.allResults(repository)), 1)
	f.expectThroughputs(must(f.TaskResults(t.Context(), s.ID))(t), 1)
}

func TestEachRoundOfATaskKeepsItsResult(t *testing.T) {
	f := open(t)
	lease, s := f.addSweep(pull, "test-name")
	s.Runs[1].Round = 1
	succeed(t, f.SaveSweep(t.Context(), lease, s))
	f.saveRun(lease, s.ID, 1, "actions/1", 1, ofTask("x", 1))
	f.saveRun(lease, s.ID, 2, "actions/2", 2, ofTask("x", 2))
	found := must(f.TaskResults(t.Context(), s.ID))(t)
	f.expectThroughputs(found, 1, 2)
	equal(t, "rounds", []int{found[0].Round, found[1].Round}, []int{0, 1})
	f.expectThroughputs(must(f.RunResults(t.Context(), s.ID))(t)[2], 2)
	f.expectThroughputs(must(f.NonBaselines(t.Context(), lease.Repository, found))(t), 1, 2)
}
