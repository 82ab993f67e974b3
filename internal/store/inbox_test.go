package store_test

import (
	"testing"
	"time"

	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

func TestDeliveryAndRequestCountOnce(t *testing.T) {
	f := open(t)
	event := store.Event{Repo: repoID, Subject: store.Pull(pull), Request: &store.Request{Source: "comment-1"}}
	var due []bool
	for _, delivery := range []string{"guid", "guid", "other"} {
		due = append(due, must(f.Receive(t.Context(), delivery, event, noon))(t))
	}
	equal(t, "due", due, []bool{true, false, true})
	equal(t, "requests", len(must(f.UndecidedRequests(t.Context(), f.acquirePull(0)))(t)), 1)
}

func TestDeliveryIsNotKeptWithoutItsEvent(t *testing.T) {
	f := open(t)
	ofUnknownRepository := store.Event{Repo: repoID + 1, Subject: store.Pull(pull)}
	if _, err := f.Receive(t.Context(), "guid", ofUnknownRepository, noon); err == nil {
		t.Fatal("the event was stored")
	}
	equal(t, "delivered", must(f.Delivered(t.Context(), "guid"))(t), false)
}

func TestEventReachesItsSubjects(t *testing.T) {
	const owner, sender, atHead, adopter = 1, 2, 3, 4
	for name, c := range map[string]struct {
		event store.Event
		want  []int
	}{
		"a followed run":           {store.Event{Run: store.RunNews{Backend: "actions", ID: 42}, Subject: store.Pull(atHead)}, []int{owner}},
		"a job of a followed run":  {store.Event{Run: store.RunNews{Backend: "actions", ID: 42, OfJob: true}}, []int{owner}},
		"an unknown run":           {store.Event{Run: store.RunNews{Backend: "actions", ID: 99}}, []int{sender}},
		"a job of an unknown run":  {store.Event{Run: store.RunNews{Backend: "actions", ID: 99, OfJob: true}}, nil},
		"a job of a run to adopt":  {store.Event{Run: store.RunNews{Backend: "actions", ID: 43, OfJob: true}}, []int{adopter}},
		"a commit":                 {store.Event{Commit: "c0de"}, []int{atHead}},
		"a commit that is no head": {store.Event{Commit: "f00d"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t)
			lease, s := f.addAdmitted(owner, "test-name")
			s.Runs[0].MarkStarted(sweep.Match{ID: 42})
			succeed(t, f.SaveSweep(t.Context(), lease, s))
			f.release(lease)
			lease, s = f.addAdmitted(sender, "test-name")
			must(f.BeginSend(t.Context(), lease, s, s.Runs[0], noon))(t)
			f.release(lease)
			f.receive(store.Event{Subject: store.Pull(atHead), Head: store.Head{SHA: "c0de"}})
			f.release(f.acquire(repoID, store.Pull(atHead), noon))
			f.receive(store.Event{Subject: store.Pull(adopter), OwnRun: &store.OwnRun{Backend: "actions", ID: 43}})
			f.release(f.acquire(repoID, store.Pull(adopter), noon))

			equal(t, "anything due", f.receive(c.event), c.want != nil)
			equal(t, "due", f.duePulls(noon, owner, sender, atHead, adopter), c.want)
		})
	}
}

func TestSyncRecordsOnlyWhatIsNew(t *testing.T) {
	f := open(t)
	own := store.OwnRun{Backend: "actions", ID: 43, Attempt: 1, Workflow: "w.yml", Head: "c0de", Actor: "maintainer", CreatedAt: noon}
	for name, event := range map[string]store.Event{
		"a state":   {State: "digest"},
		"a comment": {Request: &store.Request{Source: "comment-1"}},
		"a run":     {Run: store.RunNews{Backend: own.Backend, ID: own.ID, Attempt: own.Attempt}, OwnRun: &own},
	} {
		event.Repo = repoID
		event.Subject = store.Pull(pull)
		succeed(t, f.MarkChecked(t.Context(), f.leaseAfter(event), "c0de", event.State, true))
		f.release(f.acquirePull(time.Hour))
		succeed(t, f.Record(t.Context(), event, noon, noon))
		equal(t, "due after repeating "+name, f.duePulls(hour(2), pull), nil)
	}
	lease := f.leaseAfter(store.Event{Repo: repoID, Subject: store.Pull(pull)})
	equal(t, "own runs", must(f.OwnRuns(t.Context(), lease))(t), []store.OwnRun{own})
	succeed(t, f.CloseOwnRun(t.Context(), lease, own))
	succeed(t, f.AddOwnRun(t.Context(), lease, own, noon))
	equal(t, "own runs once closed", must(f.OwnRuns(t.Context(), lease))(t), nil)
}

// leaseAfter records an event that must make the pull request due.
func (f fixture) leaseAfter(event store.Event) *store.Lease {
	f.t.Helper()
	succeed(f.t, f.Record(f.t.Context(), event, noon, noon))
	lease := f.acquirePull(0)
	if lease == nil {
		f.t.Fatalf("nothing is due after %+v", event)
	}
	return lease
}

func TestLateEventDoesNotMoveTheHeadBack(t *testing.T) {
	f := open(t)
	newest := store.Head{SHA: "new", PushedAt: hour(2)}
	f.receive(store.Event{Subject: store.Pull(pull), Head: newest})
	f.receive(store.Event{Subject: store.Pull(pull), Head: store.Head{SHA: "old", PushedAt: hour(1)}})
	f.receive(store.Event{Subject: store.Pull(pull), Request: &store.Request{Source: "comment-1"}, OnTime: true})
	lease := f.acquirePull(0)
	succeed(t, f.SaveHead(t.Context(), lease, store.Head{SHA: "new", PushedAt: hour(3), Inferred: true}))
	equal(t, "head", must(f.Head(t.Context(), lease))(t), newest)
	equal(t, "the head known to the request", must(f.UndecidedRequests(t.Context(), lease))(t)[0].KnownHead, "new")
}

func TestOvertakenRequestIsDecidedAgainInTheSameReply(t *testing.T) {
	f := open(t)
	ctx := t.Context()
	early := store.Request{Source: "comment-1", CommentID: 1 << 40, AskedAt: noon}
	late := store.Request{Source: "comment-2", CommentID: 1<<40 + 1, AskedAt: noon, ReceivedAt: noon, Actor: "maintainer", Acknowledged: true}
	f.receive(store.Event{Subject: store.Pull(pull), Request: &store.Request{Source: late.Source, CommentID: late.CommentID, AskedAt: noon, Actor: late.Actor}})
	lease := f.acquirePull(0)
	succeed(t, f.Acknowledge(ctx, lease, late))
	succeed(t, f.Answer(ctx, lease, late, "First."))
	equal(t, "overtaking", must(f.DecidedAfter(ctx, lease, early))(t), []store.Request{late})

	succeed(t, f.ReopenRequest(ctx, lease, late))
	equal(t, "undecided", must(f.UndecidedRequests(ctx, lease))(t), []store.Request{late})
	succeed(t, f.Answer(ctx, lease, late, "Second."))
	equal(t, "replies", must(f.OpenReplies(ctx, lease))(t), []store.Reply{{Source: late.Source, Body: "Second.", CreatedAt: noon}})
	equal(t, "count", must(f.CountReplies(ctx, lease, late.Actor, hour(-1)))(t), 1)
}

func TestCursorsComeBack(t *testing.T) {
	f := open(t)
	cursor := store.SyncCursor{Pulls: hour(1), Comments: hour(2), Runs: hour(3), OwnRuns: hour(4)}
	succeed(t, f.SaveSyncCursor(t.Context(), repoID, cursor))
	equal(t, "sync", must(f.SyncCursor(t.Context(), repoID))(t), cursor)
	for _, began := range []time.Time{hour(1), hour(2)} {
		succeed(t, f.SaveDeliveryScan(t.Context(), "quick", began))
		equal(t, "scan", must(f.LastDeliveryScan(t.Context(), "quick"))(t), began)
	}
}
