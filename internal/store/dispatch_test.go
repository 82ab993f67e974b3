package store_test

import (
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"sweepbot/internal/store"
)

// dispatch reports whether the subject got the job.
func (f fixture) dispatch(subject, job int64) bool {
	f.t.Helper()
	inserted := false
	succeed(f.t, f.Dispatch(f.t.Context(), subject, "replica", noon, func(*sql.Tx) (int64, error) {
		inserted = true
		return job, nil
	}))
	return inserted
}

func (f fixture) dueSubject() int64 {
	f.t.Helper()
	f.comment(pull, "comment-1")
	return must(f.SubjectID(f.t.Context(), repoID, store.Pull(pull)))(f.t)
}

func TestReplicasGiveASubjectOneJob(t *testing.T) {
	f := open(t)
	subject := f.dueSubject()
	var jobs atomic.Int64
	var replicas errgroup.Group
	for i := range 8 {
		replicas.Go(func() error {
			return f.Dispatch(t.Context(), subject, fmt.Sprint(i), noon, func(*sql.Tx) (int64, error) { return jobs.Add(1), nil })
		})
	}
	succeed(t, replicas.Wait())
	equal(t, "jobs", jobs.Load(), 1)
}

func TestEventsAddNoJobWhileOneWaitsOrWorks(t *testing.T) {
	f := open(t)
	subject := f.dueSubject()
	f.dispatch(subject, 1)
	expectBusy := func(when string) {
		t.Helper()
		f.comment(pull, when)
		if f.duePulls(noon, pull) != nil || f.dispatch(subject, 2) {
			t.Errorf("it gets another job while one %s", when)
		}
		equal(t, "busy", must(f.BusyRepositories(t.Context(), "replica", noon))(t), []int64{repoID})
		equal(t, "busy elsewhere", must(f.BusyRepositories(t.Context(), "other", noon))(t), nil)
	}
	expectBusy("waits")
	lease := f.acquirePull(0)
	expectBusy("works")
	f.release(lease)
	if !f.dispatch(subject, 2) {
		t.Error("the event during the pass gets no job")
	}
}

func TestSubjectStaysDueIfItsJobCannotBeAdded(t *testing.T) {
	f := open(t)
	full := errors.New("disk full")
	err := f.Dispatch(t.Context(), f.dueSubject(), "replica", noon, func(*sql.Tx) (int64, error) { return 1, full })
	if !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	equal(t, "due", f.duePulls(noon, pull), []int{pull})
}

func TestLostJobIsReplaced(t *testing.T) {
	f := open(t)
	job := store.WaitingJob{Subject: f.dueSubject(), Job: 1}
	f.dispatch(job.Subject, job.Job)
	succeed(t, f.KeepJob(t.Context(), job, hour(1)))
	equal(t, "jobs not seen for long", must(f.WaitingJobs(t.Context(), hour(1)))(t), nil)
	equal(t, "jobs", must(f.WaitingJobs(t.Context(), hour(2)))(t), []store.WaitingJob{job})

	succeed(t, f.ForgetJob(t.Context(), job))
	if !f.dispatch(job.Subject, 2) {
		t.Fatal("it gets no new job")
	}
	succeed(t, f.ForgetJob(t.Context(), job))
	if f.dispatch(job.Subject, 3) {
		t.Error("forgetting the old job again dropped the new one")
	}
}

func TestSubjectOfAKilledWorkerComesDueAgain(t *testing.T) {
	f := open(t)
	f.dispatch(f.dueSubject(), 1)
	f.acquirePull(0)
	equal(t, "due", f.duePulls(noon.Add(time.Minute), pull), []int{pull})
}

func TestPersonWaitsUntilTheFirstReplyIsPosted(t *testing.T) {
	f := open(t)
	expectAwaited := func(when string, want bool) {
		t.Helper()
		equal(t, "awaited "+when, must(f.DueSubjects(t.Context(), noon))(t)[0].Awaited, want)
	}
	stillDue := store.Next{Due: noon}
	f.receive(store.Event{Subject: store.Pull(pull), Request: &store.Request{Source: "push-1", Kind: store.ByPush}})
	expectAwaited("after a push", false)
	request := f.comment(pull, "comment-1")
	expectAwaited("after a comment", true)

	lease := f.acquirePull(0)
	succeed(t, f.Answer(t.Context(), lease, request, "Done."))
	succeed(t, f.Release(t.Context(), lease, stillDue))
	expectAwaited("once decided", true)

	lease = f.acquirePull(0)
	succeed(t, f.SaveReply(t.Context(), lease, store.Reply{Source: request.Source, CommentID: 5}, true))
	succeed(t, f.Release(t.Context(), lease, stillDue))
	expectAwaited("once posted", false)
}
