package store_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"time"

	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

// filler gives every field a value of its own, so that a field without a column, or two that are swapped, shows.
type filler struct{ last int }

func (f *filler) fill(t *testing.T, v reflect.Value) {
	f.last++
	switch v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(hour(f.last)))
		return
	case json.RawMessage:
		v.SetBytes(fmt.Appendf(nil, `{"n":%d}`, f.last))
		return
	}
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(1<<40 + int64(f.last))
	case reflect.Float64:
		v.SetFloat(float64(f.last) / 7)
	case reflect.String:
		v.SetString(fmt.Sprint("it's ", f.last))
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{"name": fmt.Sprint(f.last)}))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(t, v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		f.fill(t, v.Index(0))
		f.fill(t, v.Index(1))
	case reflect.Struct:
		for _, field := range v.Fields() {
			f.fill(t, field)
		}
	default:
		t.Fatalf("cannot fill a %s", v.Type())
	}
}

func TestEveryFieldOfASweepComesBack(t *testing.T) {
	f := open(t)
	ctx := t.Context()
	lease, parent := f.addSweep(pull, "test-name")
	var values filler
	want := &sweep.Sweep{}
	values.fill(t, reflect.ValueOf(want).Elem())
	want.ParentID = parent.ID
	want.Quiet = false // So that it has a comment.
	want.Place = 0     // The queue's tests cover this.
	succeed(t, f.AddSweep(ctx, lease, want, results.Retune{}, noon))
	succeed(t, f.SaveReply(ctx, lease, store.Reply{Source: want.Source, CommentID: want.CommentID}, false))
	for _, run := range want.Runs {
		news := store.RunNews{Backend: want.Backend, ID: run.ExternalID}
		must(f.Receive(ctx, fmt.Sprint("run", run.ExternalID), store.Event{Run: news}, run.RunEventAt))(t)
		news.OfJob = true
		must(f.Receive(ctx, fmt.Sprint("job", run.ExternalID), store.Event{Run: news}, run.JobEventAt))(t)
	}
	equal(t, "the sweep as added", f.sweeps(repoID, pull)[1], want)

	for _, run := range want.Runs {
		events := run.Polling
		values.fill(t, reflect.ValueOf(run).Elem())
		run.RunEventAt = events.RunEventAt
		run.JobEventAt = events.JobEventAt
	}
	want.Runs[0].Tasks = want.Runs[0].Tasks[:1]
	for _, field := range []any{
		&want.Priority, &want.Repeats, &want.ApprovalReasons, &want.HeldAgainAt, &want.ApprovedBy, &want.CheckedHead,
		&want.CancelReason, &want.RetryRequestedAt, &want.ActiveSince, &want.EndedAt, &want.Verdict,
	} {
		values.fill(t, reflect.ValueOf(field).Elem())
	}
	want.BaseCanRun = false
	want.OverDailyBudget = false
	succeed(t, f.SaveSweep(ctx, lease, want))
	equal(t, "the sweep as changed", f.sweeps(repoID, pull)[1], want)
}

func TestQuietSweepHasNoReply(t *testing.T) {
	f := open(t)
	f.comment(pull, "comment-1")
	lease := f.acquirePull(0)
	succeed(t, f.AddSweep(t.Context(), lease, &sweep.Sweep{Number: 1, Quiet: true}, results.Retune{}, noon))
	equal(t, "quiet", f.sweeps(repoID, pull)[0].Quiet, true)
	equal(t, "replies", must(f.OpenReplies(t.Context(), lease))(t), nil)
}

func TestRequestHasOneSweep(t *testing.T) {
	f := open(t)
	lease, s := f.addSweep(pull, "test-name")
	equal(t, "undecided", must(f.UndecidedRequests(t.Context(), lease))(t), nil)
	if f.AddSweep(t.Context(), lease, sweep.New(2, s.Request, sweep.Plan{}, noon), results.Retune{}, noon) == nil {
		t.Error("one request has two sweeps")
	}
	equal(t, "the next number", must(f.NextSweepNumber(t.Context(), lease))(t), 2)
}

func TestAnswerIsStoredWithTheSweepsThatItChanged(t *testing.T) {
	f := open(t)
	lease, s := f.addSweep(pull, "test-name")
	s.Cancel("Cancelled by maintainer.")
	succeed(t, f.Answer(t.Context(), lease, f.comment(pull, "comment-2"), "", s))
	equal(t, "status", f.sweeps(repoID, pull)[0].Status(), sweep.Cancelled)
	equal(t, "undecided", must(f.UndecidedRequests(t.Context(), lease))(t), nil)
	equal(t, "replies, with none for silence", len(must(f.OpenReplies(t.Context(), lease))(t)), 1)
}

func TestSavingASweepOpensItsReply(t *testing.T) {
	f := open(t)
	lease, s := f.addSweep(pull, "test-name")
	reply := store.Reply{Source: s.Source, SweepID: s.ID, CreatedAt: noon, Attempted: true, CommentID: 5, Digest: "d"}
	succeed(t, f.SaveReply(t.Context(), lease, reply, false))
	equal(t, "closed", must(f.OpenReplies(t.Context(), lease))(t), nil)
	succeed(t, f.SaveSweep(t.Context(), lease, s))
	equal(t, "opened", must(f.OpenReplies(t.Context(), lease))(t), []store.Reply{reply})
}

func TestComparisonAndRetuneComeBack(t *testing.T) {
	f := open(t)
	f.comment(pull, "comment-1")
	lease := f.acquirePull(0)
	s := &sweep.Sweep{Number: 1}
	retune := results.Retune{Dropped: []matrix.Job{{Key: "a", Concs: []int{4}}}, Added: []matrix.Job{{Key: "b", Concs: []int{8}}}}
	succeed(t, f.AddSweep(t.Context(), lease, s, retune, noon))
	comparison := results.Compare([]results.Measurement{measured("a", "1", 1)}, nil, nil)
	succeed(t, f.SaveComparison(t.Context(), lease, s, comparison))
	equal(t, "comparison", must(f.Comparison(t.Context(), s.ID))(t), comparison)
	equal(t, "verdict", f.sweeps(repoID, pull)[0].Verdict, string(results.NoBaseline))
	if got := must(f.Retune(t.Context(), s.ID))(t); !reflect.DeepEqual(got, retune) {
		t.Errorf("the retune is %+v", got)
	}
}

func TestEndedSweepIsRecentOnlyAfterNewsOfItsRun(t *testing.T) {
	f := open(t)
	lease, s := f.addAdmitted(pull, "test-name")
	s.Runs[0].MarkStarted(sweep.Match{ID: 42})
	s.EndedAt = noon
	succeed(t, f.SaveSweep(t.Context(), lease, s))
	equal(t, "before", len(must(f.RecentSweeps(t.Context(), lease, hour(1)))(t)), 0)
	f.receive(store.Event{Run: store.RunNews{Backend: "actions", ID: 42}})
	equal(t, "after", len(must(f.RecentSweeps(t.Context(), lease, hour(1)))(t)), 1)
}

func TestBytesThatPostgresRefusesAreReplaced(t *testing.T) {
	const typed, stored = "a\x00b\xff", "a\ufffdb\ufffd"
	f := open(t)
	f.receive(store.Event{Subject: store.Pull(pull), Request: &store.Request{Source: "comment-1", Body: typed}})
	lease := f.acquirePull(0)
	equal(t, "body", must(f.UndecidedRequests(t.Context(), lease))(t)[0].Body, stored)

	run := sweep.NewRun(sweep.RunSpec{}, []sweep.Task{{ID: typed, Key: typed, Label: typed, Runner: typed, Group: typed}})
	plan := sweep.Plan{Runs: []*sweep.Run{run}, Reused: []sweep.Reuse{{Task: typed, Group: typed}}}
	succeed(t, f.AddSweep(t.Context(), lease, sweep.New(1, sweep.Request{Command: typed}, plan, noon), results.Retune{}, noon))
	equal(t, "key", f.sweeps(repoID, pull)[0].Tasks()[0].Key, stored)
}

func TestTimingsAreKeptOnce(t *testing.T) {
	f := open(t)
	timings := []sweep.Timing{{JobID: 1 << 40, JobType: sweep.JobType{Class: "c", Runner: "r", Key: "k", Workload: "w"}, Duration: time.Hour}}
	for range 2 {
		succeed(t, f.SaveTimings(t.Context(), repoID, timings, noon))
	}
	equal(t, "timings", must(f.Timings(t.Context(), repoID))(t), timings)
}
