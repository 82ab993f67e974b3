// Package reconcile brings one pull request up to date. It loads the present
// state, asks the pure packages what should be, stores that, and then acts.
//
// Every step can be repeated or cut short at any point: what must happen only
// once is decided by the database, never by an event or a queue job.
package reconcile

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/github"
	"sweepbot/internal/store"
)

const (
	// A killed worker's pull requests wait this long for another.
	leaseTime = 9 * time.Second
	// pollInterval is how often a run is read when no event tells of it.
	pollInterval = time.Minute
	// After patience failures in a row, a passing error is reported like a lasting one.
	patience = 6
	// After maxFailures, about a day's worth, only a new event starts another try.
	maxFailures = 100
	maxBackoff  = 15 * time.Minute
)

// Reconciler works on pull requests. It is safe for concurrent use.
type Reconciler struct {
	Store *store.Store
	App   *github.App
	Now   func() time.Time
}

// Pull does what a pull request is owed, unless another worker is at it, and
// stores when it is next due: also after an error, so the caller need not retry.
func (r *Reconciler) Pull(ctx context.Context, id store.PullID) error {
	for {
		lease, err := r.Store.Acquire(ctx, id, rand.Text(), r.Now(), r.Now().Add(leaseTime))
		if lease == nil || err != nil {
			return err
		}
		next, err := r.holding(ctx, lease)
		failures := 0
		if err != nil {
			failures, next = lease.Failures+1, r.retryAt(ctx, err, lease.Failures+1, next)
		}
		cued, releaseErr := r.Store.Release(context.WithoutCancel(ctx), lease, next, failures)
		if err = errors.Join(err, releaseErr); err != nil || !cued {
			return err
		}
	}
}

// retryAt is when to try again after a failed pass that wanted to go on at next.
func (r *Reconciler) retryAt(ctx context.Context, err error, failures int, next time.Time) time.Time {
	now := r.Now()
	switch pause, throttled := github.Throttled(err, now); {
	case ctx.Err() != nil:
		return now
	case throttled:
		return now.Add(pause)
	case failures >= maxFailures:
		return next
	}
	return earliest(next, now.Add(min(time.Second<<min(failures-1, 10), maxBackoff)))
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// holding runs one pass, which is cancelled if the lease cannot be kept.
func (r *Reconciler) holding(ctx context.Context, lease *store.Lease) (time.Time, error) {
	log := zerolog.Ctx(ctx).With().Str("repository", lease.Repository.Owner+"/"+lease.Repository.Name).Int("pull", lease.Number).Logger()
	ctx, cancel := context.WithCancelCause(log.WithContext(ctx))
	var keeper sync.WaitGroup
	defer keeper.Wait()
	defer cancel(nil)
	keeper.Go(func() {
		for renew := time.Tick(leaseTime / 3); ; {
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

	client, err := r.App.Repo(lease.Repository)
	if err != nil {
		return time.Time{}, err
	}
	p := &pass{Reconciler: r, lease: lease, github: client, backend: client.Actions()}
	err = p.run(ctx)
	return p.next, err
}
