package store_test

import (
	"errors"
	"testing"
	"time"

	"sweepbot/internal/store"
)

func TestPruningKeepsWhatIsStillNeeded(t *testing.T) {
	f := open(t)
	ctx := t.Context()
	lease, s := f.addSweep(pull, "test-name")
	succeed(t, f.SaveReply(ctx, lease, store.Reply{Source: s.Source, CommentID: 5}, false))
	answered := f.comment(pull, "answered")
	waiver := store.Waiver{By: "maintainer", Reason: "a test", Findings: []string{"f"}, Label: "waive"}
	succeed(t, f.AddWaiver(ctx, lease, answered, waiver))
	succeed(t, f.Answer(ctx, lease, answered, "Waived."))
	succeed(t, f.SaveReply(ctx, lease, store.Reply{Source: answered.Source}, false))
	undecided := f.comment(pull, "undecided")
	succeed(t, f.AddReply(ctx, lease, "notice", "Finished.", noon))
	own := store.OwnRun{Backend: "actions", ID: 43}
	succeed(t, f.AddOwnRun(ctx, lease, own, noon))
	checked := store.Subject{Kind: store.MergeGroupSubject, Head: "checked"}
	waiting := store.Subject{Kind: store.MergeGroupSubject, Head: "waiting"}
	f.receive(store.Event{Subject: checked})
	f.release(f.acquire(repoID, checked, noon))
	must(f.Receive(ctx, "guid", store.Event{Repo: repoID, Subject: waiting}, noon))(t)

	succeed(t, f.Prune(ctx, hour(7*24)))
	equal(t, "delivered after a week", must(f.Delivered(ctx, "guid"))(t), true)
	equal(t, "decided after a week", len(must(f.DecidedAfter(ctx, lease, store.Request{}))(t)), 2)

	succeed(t, f.Prune(ctx, noon.Add(store.RequestMemory+time.Hour)))
	equal(t, "delivered", must(f.Delivered(ctx, "guid"))(t), false)
	equal(t, "decided", must(f.DecidedAfter(ctx, lease, store.Request{}))(t), nil)
	equal(t, "undecided", must(f.UndecidedRequests(ctx, lease))(t), []store.Request{undecided})
	equal(t, "replies", must(f.OpenReplies(ctx, lease))(t), []store.Reply{{Source: "notice", Body: "Finished.", CreatedAt: noon}})
	equal(t, "own runs", must(f.OwnRuns(ctx, lease))(t), []store.OwnRun{own})
	equal(t, "waivers", must(f.Waivers(ctx, repoID, pull))(t), []store.Waiver{waiver})
	equal(t, "the sweep's comment", f.sweeps(repoID, pull)[0].CommentID, 5)
	must(f.SubjectID(ctx, repoID, waiting))(t)
	if _, err := f.SubjectID(ctx, repoID, checked); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the merge group that was checked: %v", err)
	}
}
