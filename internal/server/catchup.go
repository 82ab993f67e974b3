package server

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/github"
	"sweepbot/internal/inbox"
	"sweepbot/internal/store"
)

const (
	// DefaultCatchUp is how often the server looks for what no webhook told.
	DefaultCatchUp = 2 * time.Minute
	// deliveryLog is how far back GitHub lists deliveries.
	deliveryLog = 3 * 24 * time.Hour
	// thoroughInterval is the least time between two thorough scans.
	thoroughInterval = 5 * time.Minute
)

// deliveryScan is a way to search GitHub's log of deliveries, from where the last of its name left off.
type deliveryScan struct {
	name string
	// overlap is how late a delivery may show in the log and still be found.
	overlap time.Duration
}

// The log can be long, and a scan that fails finds nothing. So what is new has a short scan of its own.
var (
	quickScan    = deliveryScan{name: "quick", overlap: 15 * time.Second}
	thoroughScan = deliveryScan{name: "thorough", overlap: 10 * time.Minute}
)

// catchUp has every repository synced, at once and then at each interval or change of an installation.
func (s *Server) catchUp(ctx context.Context, interval time.Duration) {
	tick := time.Tick(interval)
	thorough := time.Tick(thoroughInterval)
	for {
		// Deliveries go first, as they tell more than a sync: of labels and buttons, and the exact time of a push.
		err := errors.Join(s.replayMissed(ctx, quickScan), s.syncInstallations(ctx))
		select {
		case <-thorough:
			err = errors.Join(err, s.replayMissed(ctx, thoroughScan))
		default:
		}
		if err != nil && ctx.Err() == nil {
			s.metrics.catchUpFailures.Inc()
			zerolog.Ctx(ctx).Error().Err(err).Msg("Could not catch up with GitHub, and will try again")
		}
		s.caughtUp.Store(true)
		s.queue.news.send()
		select {
		case <-ctx.Done():
			return
		case <-tick:
		case <-s.installed:
		}
	}
}

// replayMissed stores the deliveries that failed, as far as a scan finds them.
func (s *Server) replayMissed(ctx context.Context, scan deliveryScan) error {
	began := s.config.Now()
	last, err := s.store.LastDeliveryScan(ctx, scan.name)
	if err != nil {
		return err
	}
	since := began.Add(-deliveryLog)
	if resume := last.Add(-scan.overlap); resume.After(since) {
		since = resume
	}
	if err := s.queue.App.ReplayMissed(ctx, since, s.store.Delivered, s.storeWebhook); err != nil {
		return err
	}
	return s.store.SaveDeliveryScan(ctx, scan.name, began)
}

// syncInstallations records the repositories that the App serves and makes their syncs due. It records which it has lost, too.
func (s *Server) syncInstallations(ctx context.Context) error {
	app := s.queue.App
	installations, err := app.Installations(ctx)
	if err != nil {
		return err
	}
	listed := map[int64]bool{}
	var errs []error
	for _, installation := range installations {
		if !app.Serves(installation) {
			continue
		}
		askedAt := s.config.Now()
		repositories, err := app.Repositories(ctx, installation)
		errs = append(errs, err)
		for _, repository := range repositories {
			listed[repository.ID] = true
			errs = append(errs, s.watch(ctx, repository, installation.Created, askedAt))
		}
	}
	return errors.Join(append(errs, s.recordRemovals(ctx, listed))...)
}

func (s *Server) watch(ctx context.Context, seen github.Repository, installedAt, seenAt time.Time) error {
	_, err := s.store.UpdateRepository(ctx, seen.ID, func(r store.Repository) store.Repository {
		return inbox.Confirmed(r, seen, installedAt, seenAt, s.config.Now())
	})
	if err != nil || seen.Archived {
		return err
	}
	now := s.config.Now()
	return s.store.Record(ctx, store.Event{Repo: seen.ID, Subject: store.Subject{Kind: store.RepositorySubject}, Check: true}, now, now)
}

// recordRemovals takes a repository for removed if it is not listed, and cannot be read either.
func (s *Server) recordRemovals(ctx context.Context, listed map[int64]bool) error {
	known, err := s.store.Repositories(ctx)
	if err != nil {
		return err
	}
	for _, repository := range known {
		if listed[repository.ID] || repository.Removed {
			continue
		}
		if _, err := s.queue.Client(repository).Repository(ctx); !errors.Is(err, github.ErrHidden) {
			continue
		}
		_, err := s.store.UpdateRepository(ctx, repository.ID, func(r store.Repository) store.Repository { return inbox.Removed(r, s.config.Now()) })
		if err != nil {
			return err
		}
	}
	return nil
}
