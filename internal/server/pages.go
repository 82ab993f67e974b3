package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"sweepbot/internal/inbox"
	"sweepbot/internal/pages"
	"sweepbot/internal/reconcile"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

// pageSource reads from the store what the pages show.
type pageSource struct{ *reconcile.Reconciler }

func (p pageSource) repository(ctx context.Context, id int64) (store.Repository, error) {
	repository, err := p.Store.Repository(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return repository, pages.ErrNotFound
	}
	return repository, err
}

func pageRepository(r store.Repository) pages.Repository {
	return pages.Repository{Name: r.FullName(), URL: r.URL}
}

func (p pageSource) Sweep(ctx context.Context, repo int64, pull, number int) (pages.Sweep, error) {
	repository, err := p.repository(ctx, repo)
	if err != nil {
		return pages.Sweep{}, err
	}
	siblings, err := p.Store.Sweeps(ctx, repo, store.Pull(pull))
	if err != nil {
		return pages.Sweep{}, err
	}
	s := sweep.Numbered(siblings, number)
	if s == nil {
		return pages.Sweep{}, pages.ErrNotFound
	}
	comparison, err := p.visibleComparison(ctx, repository, s)
	if err != nil {
		return pages.Sweep{}, err
	}
	summary, err := p.Backends(p.Client(repository)).ViewSweep(s, siblings, comparison)
	return pages.Sweep{Repository: pageRepository(repository), CreatedAt: s.CreatedAt, Sweep: summary}, err
}

// visibleComparison is a sweep's own or, if that has a baseline which its link may not see, its results with no baselines.
func (p pageSource) visibleComparison(ctx context.Context, repository store.Repository, s *sweep.Sweep) (results.Comparison, error) {
	comparison, err := p.Store.Comparison(ctx, s.ID)
	if err != nil {
		return comparison, err
	}
	hasBaselineAfter := func(t time.Time) bool {
		return !t.IsZero() && slices.ContainsFunc(comparison.Curves, func(c results.Curve) bool { return c.Baseline.MeasuredAt.After(t) })
	}
	until := inbox.VisibleUntil(repository, s.CreatedAt)
	// A live page is polled, so GitHub is asked only where its last answer is too old to tell.
	if hasBaselineAfter(repository.SeenAt) {
		until, err = p.visibleUntil(ctx, repository, s.CreatedAt)
	}
	if err != nil || !hasBaselineAfter(until) {
		return comparison, err
	}
	own, err := p.Store.TaskResults(ctx, s.ID)
	return results.Compare(own, nil, nil), err
}

func (p pageSource) History(ctx context.Context, repo int64, key string, issuedAt time.Time) (pages.History, error) {
	repository, err := p.repository(ctx, repo)
	if err != nil {
		return pages.History{}, err
	}
	until, err := p.visibleUntil(ctx, repository, issuedAt)
	if err != nil {
		return pages.History{}, err
	}
	history := pages.History{Repository: pageRepository(repository), Limited: !until.IsZero()}
	history.Measurements, err = p.Store.KeyHistory(ctx, repository.ResultsKey(), key, until)
	if err != nil {
		return pages.History{}, err
	}
	history.Steps, err = p.Store.KeySteps(ctx, repository, key, until)
	if err != nil {
		return pages.History{}, err
	}
	history.Acceptances, err = p.Store.AllAcceptances(ctx, repo, until)
	return history, err
}

// visibleUntil asks GitHub how the repository stands, since no webhook need have told that it has
// gone private. Where GitHub does not answer, a link shows only what was stored when it last did.
func (p pageSource) visibleUntil(ctx context.Context, repository store.Repository, issuedAt time.Time) (time.Time, error) {
	if until := inbox.VisibleUntil(repository, issuedAt); !until.IsZero() {
		return until, nil
	}
	askedAt := p.Now()
	seen, err := p.Client(repository).Repository(ctx)
	if err != nil || repository.Removed {
		return cmp.Or(repository.SeenAt, repository.KnownSince, time.UnixMilli(1)), nil //nolint:nilerr // The page shows what it safely can.
	}
	repository, err = p.Store.UpdateRepository(ctx, repository.ID, func(r store.Repository) store.Repository {
		return inbox.Confirmed(r, seen, time.Time{}, askedAt, p.Now())
	})
	return inbox.VisibleUntil(repository, issuedAt), err
}
