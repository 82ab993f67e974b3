package store_test

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/results"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
	"sweepbot/internal/testkit"
)

const (
	repoID     = 1 << 33 // Real ids do not fit 32 bits.
	repository = "Acme/Benchmarks"
	pull       = 7
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func hour(n int) time.Time { return noon.Add(time.Duration(n) * time.Hour) }

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		succeed(t, err)
		return value
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func isPostgres(location string) bool { return strings.Contains(location, "://") }

// connect opens a database behind the store's back.
func connect(location string) (*sql.DB, error) {
	if isPostgres(location) {
		return sql.Open("pgx", location)
	}
	return sql.Open("sqlite", location)
}

func execute(t *testing.T, location string, statements ...string) error {
	db, err := connect(location)
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if _, err := db.ExecContext(t.Context(), statement); err != nil {
			return errors.Join(err, db.Close())
		}
	}
	return db.Close()
}

// fixture is a store that fails its test on an error.
type fixture struct {
	*store.Store
	t *testing.T
}

func openAt(t *testing.T, location string) fixture {
	t.Helper()
	db := must(store.Open(t.Context(), location))(t)
	t.Cleanup(func() { succeed(t, db.Close()) })
	return fixture{db, t}
}

// open returns a store that knows one repository.
func open(t *testing.T) fixture {
	t.Helper()
	f := openAt(t, testkit.Database(t))
	f.name(repoID, repository)
	return f
}

func (f fixture) name(id int64, fullName string) store.Repository {
	f.t.Helper()
	return must(f.UpdateRepository(f.t.Context(), id, func(r store.Repository) store.Repository {
		r.Owner, r.Name, _ = strings.Cut(fullName, "/")
		return r
	}))(f.t)
}

// receive stores an event of the repository under a new delivery, and reports whether it made anything due.
func (f fixture) receive(event store.Event) bool {
	f.t.Helper()
	event.Repo = repoID
	return must(f.Receive(f.t.Context(), rand.Text(), event, noon))(f.t)
}

func (f fixture) comment(pull int, source string) store.Request {
	f.t.Helper()
	request := store.Request{Source: source, Kind: store.ByComment, Actor: "maintainer", AskedAt: noon, ReceivedAt: noon}
	f.receive(store.Event{Subject: store.Pull(pull), Request: &request})
	return request
}

// acquire asks for a subject's lease for a minute. It returns nil if that is refused.
func (f fixture) acquire(repo int64, subject store.Subject, at time.Time) *store.Lease {
	f.t.Helper()
	id := must(f.SubjectID(f.t.Context(), repo, subject))(f.t)
	return must(f.Acquire(f.t.Context(), id, at, at.Add(time.Minute)))(f.t)
}

func (f fixture) acquirePull(after time.Duration) *store.Lease {
	f.t.Helper()
	return f.acquire(repoID, store.Pull(pull), noon.Add(after))
}

// addSweep stores a queued sweep of two runs with five jobs each, and returns it with the lease on its pull request.
func (f fixture) addSweep(pull int, tokenInput string) (*store.Lease, *sweep.Sweep) {
	f.t.Helper()
	f.comment(pull, "comment-1")
	lease := f.acquire(repoID, store.Pull(pull), noon)
	plan := sweep.Plan{Backend: "actions", Purpose: sweep.Measure}
	for run := range 2 {
		var tasks []sweep.Task
		for job := range 5 {
			tasks = append(tasks, sweep.Task{ID: sweep.TaskID(fmt.Sprint(run, "/", job)), Job: job, GPUHours: 1})
		}
		plan.Runs = append(plan.Runs, sweep.NewRun(sweep.RunSpec{Branch: "main", TokenInput: tokenInput}, tasks))
	}
	s := sweep.New(1, sweep.Request{Source: "comment-1", Pull: pull}, plan, noon)
	succeed(f.t, f.AddSweep(f.t.Context(), lease, s, results.Retune{}, noon))
	return lease, s
}

// addAdmitted is addSweep for a sweep whose runs are ready to be sent.
func (f fixture) addAdmitted(pull int, tokenInput string) (*store.Lease, *sweep.Sweep) {
	f.t.Helper()
	lease, s := f.addSweep(pull, tokenInput)
	s.Apply(sweep.Decision{Admit: true}, noon)
	succeed(f.t, f.SaveSweep(f.t.Context(), lease, s))
	return lease, s
}

func (f fixture) sweeps(repo int64, pull int) []*sweep.Sweep {
	f.t.Helper()
	return must(f.Sweeps(f.t.Context(), repo, store.Pull(pull)))(f.t)
}

// duePulls lists the pull requests, of some, that are due at a time.
func (f fixture) duePulls(at time.Time, pulls ...int) []int {
	f.t.Helper()
	due := map[int64]bool{}
	for _, subject := range must(f.DueSubjects(f.t.Context(), at))(f.t) {
		due[subject.ID] = true
	}
	var found []int
	for _, pull := range pulls {
		if due[must(f.SubjectID(f.t.Context(), repoID, store.Pull(pull)))(f.t)] {
			found = append(found, pull)
		}
	}
	return found
}

func (f fixture) release(lease *store.Lease) {
	f.t.Helper()
	succeed(f.t, f.Release(f.t.Context(), lease, store.Next{}))
}
