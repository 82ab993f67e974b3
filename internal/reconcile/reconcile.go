// Package reconcile brings one subject up to date: a pull request, a merge group or
// a repository. It loads the present state, asks the pure packages what should be,
// stores that, and then acts.
//
// Every step can be repeated or cut short at any point: what must happen only
// once is decided by the database, never by an event or a queue job.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/commands"
	"sweepbot/internal/github"
	"sweepbot/internal/store"
)

const (
	// A killed worker's subjects wait this long for another.
	leaseTime = 9 * time.Second
	// decideTimeout bounds the reading and deciding for one request or check.
	decideTimeout = 3 * time.Minute
	// rangeTimeout takes its place where a range of commits is read, which for 200 takes a minute or two.
	rangeTimeout = 8 * time.Minute
	// SaveTime bounds a write that goes on after its pass was told to stop.
	SaveTime = 3 * time.Second
)

// Config is what a Reconciler works with.
type Config struct {
	Store *store.Store
	App   *github.App
	// Backends gives those of one repository.
	Backends func(*github.Repo) Backends
	// SweepPage is the address of a sweep's page, or "".
	SweepPage func(repo int64, pull, number int) string
	// KeyPage is the address of a key's page as it is given out at a time, or "".
	KeyPage func(repo int64, key string, issuedAt time.Time) string
	Now     func() time.Time
}

// Reconciler works on subjects. It is safe for concurrent use.
type Reconciler struct {
	Config
	startedAt time.Time
}

// New fails if a command of the table has no handler.
func New(config Config) (*Reconciler, error) {
	if err := checkHandlers(commands.Forms, handlers); err != nil {
		return nil, err
	}
	return &Reconciler{Config: config, startedAt: config.Now()}, nil
}

// Client calls GitHub about a repository.
func (r *Reconciler) Client(repository store.Repository) *github.Repo {
	return r.App.Repo(github.Identity{ID: repository.ID, Installation: repository.Installation, Owner: repository.Owner, Name: repository.Name})
}

// Work makes one pass over a subject, unless it is not due or another worker has it.
// It stores when the subject is next due, also after an error, so the caller need not retry.
func (r *Reconciler) Work(ctx context.Context, subject int64) error {
	lease, err := r.Store.Acquire(ctx, subject, r.Now(), r.Now().Add(leaseTime))
	if lease == nil || err != nil {
		return err
	}
	log := zerolog.Ctx(ctx).With().Str("repository", lease.Repository.FullName()).Stringer("subject", lease.Subject).Logger()
	p := r.newPass(lease)
	err = r.keepLease(log.WithContext(ctx), lease, p.run)
	next := nextPass(p.wakeups, err, lease.Failures, ctx.Err() != nil, r.Now())
	saving, cancel := detached(ctx)
	defer cancel()
	if err := errors.Join(err, r.Store.Release(saving, lease, next)); err != nil {
		return fmt.Errorf("%s of %s: %w", lease.Subject, lease.Repository.FullName(), err)
	}
	return nil
}

// keepLease renews the lease while work runs, and cancels that if it cannot.
func (r *Reconciler) keepLease(ctx context.Context, lease *store.Lease, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var renewer sync.WaitGroup
	defer renewer.Wait()
	defer cancel(nil)
	renewer.Go(func() {
		renew := time.Tick(leaseTime / 3)
		for {
			select {
			case <-ctx.Done():
				return
			case <-renew:
				if err := r.Store.Renew(ctx, lease, r.Now().Add(leaseTime)); err != nil {
					cancel(err)
				}
			}
		}
	})
	return work(ctx)
}

// detached outlives its context by SaveTime: what a platform has told us must not be lost to a shutdown.
func detached(ctx context.Context) (context.Context, context.CancelFunc) {
	saving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(SaveTime, cancel) })
	return saving, func() {
		stop()
		cancel()
	}
}

// guarded bounds the time of work on untrusted input and turns its panic into
// an error, so that either is answered on the pull request like any other failure.
func guarded[T any](ctx context.Context, work func(context.Context) (T, error)) (T, error) {
	return guardedFor(ctx, decideTimeout, work)
}

func guardedFor[T any](ctx context.Context, limit time.Duration, work func(context.Context) (T, error)) (result T, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work(ctx)
}
