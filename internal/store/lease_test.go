package store_test

import (
	"errors"
	"testing"
	"time"

	"sweepbot/internal/results"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

func TestLeaseExcludesAndLosesNoEvent(t *testing.T) {
	f := open(t)
	f.comment(pull, "comment-1")
	first := f.acquirePull(0)
	succeed(t, f.Renew(t.Context(), first, noon.Add(5*time.Minute)))
	if f.acquirePull(2*time.Minute) != nil {
		t.Fatal("two workers hold the lease")
	}
	second := f.acquirePull(time.Hour)
	if second == nil {
		t.Fatal("an expired lease was not taken over")
	}

	f.comment(pull, "comment-2")
	f.release(second)
	third := f.acquirePull(time.Hour)
	if third == nil {
		t.Fatal("the event during the pass was lost")
	}
	f.release(third)
	if f.acquirePull(time.Hour) != nil {
		t.Error("the pull request is still due")
	}
}

func TestPauseHoldsBackEvents(t *testing.T) {
	f := open(t)
	f.comment(pull, "comment-1")
	succeed(t, f.Release(t.Context(), f.acquirePull(0), store.Next{Due: noon, PausedUntil: noon.Add(time.Minute), Failures: 2}))
	f.comment(pull, "comment-2")
	if f.duePulls(noon.Add(time.Second), pull) != nil || f.acquirePull(time.Second) != nil {
		t.Fatal("it is due during the pause")
	}
	if lease := f.acquirePull(time.Minute); lease == nil || lease.Failures != 2 {
		t.Errorf("after the pause, got %+v", lease)
	}
}

func TestOptionalPassIsNoBacklog(t *testing.T) {
	f := open(t)
	f.comment(pull, "comment-1")
	succeed(t, f.Release(t.Context(), f.acquirePull(0), store.Next{Due: hour(1)}))
	equal(t, "backlog with an owed pass", must(f.Backlog(t.Context()))(t), 1)
	succeed(t, f.Release(t.Context(), f.acquirePull(time.Hour), store.Next{Due: hour(2), Optional: true}))
	equal(t, "backlog with an optional pass", must(f.Backlog(t.Context()))(t), 0)
	equal(t, "due", f.duePulls(hour(2), pull), []int{pull})
}

func TestWorkerPresumedDeadWritesNothing(t *testing.T) {
	f := open(t)
	ctx := t.Context()
	stale, s := f.addAdmitted(pull, "test-name")
	request := f.comment(pull, "comment-2")
	f.acquirePull(time.Hour)
	before := f.sweeps(repoID, pull)

	s.CancelReason = "Stale."
	_, sendErr := f.BeginSend(ctx, stale, s, s.Runs[0], noon)
	for name, err := range map[string]error{
		"BeginSend":        sendErr,
		"AddSweep":         f.AddSweep(ctx, stale, sweep.New(2, sweep.Request{Source: request.Source}, sweep.Plan{}, noon), results.Retune{}, noon),
		"SaveSweep":        f.SaveSweep(ctx, stale, s),
		"SaveComparison":   f.SaveComparison(ctx, stale, s, results.Comparison{}),
		"SaveRunResults":   f.SaveRunResults(ctx, stale, s.ID, 1, results.Batch{Source: "actions/1", Standing: results.Proposed}, noon),
		"Admit":            f.Admit(ctx, stale, s, noon, func([]sweep.QueueEntry, sweep.Usage) {}),
		"Answer":           f.Answer(ctx, stale, request, "Done.", s),
		"ReopenRequest":    f.ReopenRequest(ctx, stale, request),
		"SaveReply":        f.SaveReply(ctx, stale, store.Reply{Source: s.Source}, false),
		"AddWaiver":        f.AddWaiver(ctx, stale, request, store.Waiver{}),
		"SaveCheckVerdict": errOf(f.SaveCheckVerdict(ctx, stale, "check", "c0de", 1)),
		"MarkChecked":      f.MarkChecked(ctx, stale, "c0de", "", true),
		"MarkCompared":     f.MarkCompared(ctx, stale),
		"MarkChecksDue":    f.MarkChecksDue(ctx, stale),
		"Renew":            f.Renew(ctx, stale, hour(2)),
		"Release":          f.Release(ctx, stale, store.Next{}),
	} {
		if !errors.Is(err, store.ErrLeaseLost) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	equal(t, "sweeps", f.sweeps(repoID, pull), before)
}

func errOf[T any](_ T, err error) error { return err }
