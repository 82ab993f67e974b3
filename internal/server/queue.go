package server

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/rs/zerolog"

	"sweepbot/internal/github"
	"sweepbot/internal/reconcile"
	"sweepbot/internal/store"
)

const (
	workers    = 8
	jobTimeout = 10 * time.Minute
	// scanInterval is how often pull requests that have come due are queued.
	scanInterval = time.Second
	// requeueAfter is when one is queued again if its job has not got to it.
	requeueAfter = 15 * time.Second
	// GitHub can resend a delivery for 7 days at most.
	deliveryMemory = 8 * 24 * time.Hour
	// River spreads these over more than an hour, by when a merge queue has given up.
	mergeGroupTries = 8
)

// pullArgs is a cue only. What a pull request is owed is in the store, which
// also schedules its retries, so a job that fails or is lost costs only time.
type pullArgs struct{ store.PullID }

func (pullArgs) Kind() string { return "pull" }

type mergeGroupArgs struct {
	Repo  store.Repo        `json:"repo"`
	Group github.MergeGroup `json:"group"`
}

func (mergeGroupArgs) Kind() string { return "merge_group" }

// queue hands stored events to workers, through River.
type queue struct {
	*reconcile.Reconciler
	river   *river.Client[*sql.Tx]
	metrics *metrics
}

func newQueue(reconciler *reconcile.Reconciler, log zerolog.Logger, m *metrics) (q *queue, err error) {
	q = &queue{Reconciler: reconciler, metrics: m}
	kinds := river.NewWorkers()
	river.AddWorker(kinds, river.WorkFunc(q.workPull))
	river.AddWorker(kinds, river.WorkFunc(q.workMergeGroup))
	q.river, err = river.NewClient(q.Store.QueueDriver(), &river.Config{
		Queues:  map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: workers}},
		Workers: kinds, Logger: slog.New(zerolog.NewSlogHandler(log.Level(max(log.GetLevel(), zerolog.WarnLevel)))),
		FetchCooldown: 5 * time.Millisecond, JobTimeout: jobTimeout, RescueStuckJobsAfter: jobTimeout,
		CompletedJobRetentionPeriod: time.Hour, SoftStopTimeout: drainTime,
	})
	return q, err
}

// receive stores a webhook and queues its work in one transaction.
func (q *queue) receive(ctx context.Context, hook github.Webhook) error {
	return q.Store.Receive(ctx, hook.Event, q.Now(), func(tx *sql.Tx, pulls []store.PullID) error {
		if hook.MergeGroup != nil {
			_, err := q.river.InsertTx(ctx, tx, mergeGroupArgs{hook.Repo, *hook.MergeGroup}, &river.InsertOpts{MaxAttempts: mergeGroupTries})
			return err
		}
		return q.enqueue(ctx, tx, pulls)
	})
}

func (q *queue) enqueue(ctx context.Context, tx *sql.Tx, pulls []store.PullID) error {
	for _, pull := range pulls {
		if _, err := q.river.InsertTx(ctx, tx, pullArgs{pull}, &river.InsertOpts{MaxAttempts: 1}); err != nil {
			return err
		}
	}
	return nil
}

func (q *queue) workPull(ctx context.Context, job *river.Job[pullArgs]) error {
	if err := q.Pull(ctx, job.Args.PullID); err != nil {
		q.metrics.failures.Inc()
		zerolog.Ctx(ctx).Error().Err(err).Int64("repository_id", job.Args.Repo).Int("pull", job.Args.Number).Msg("A pass failed and will be tried again")
	}
	return nil
}

func (q *queue) workMergeGroup(ctx context.Context, job *river.Job[mergeGroupArgs]) error {
	err := q.MergeGroup(ctx, job.Args.Repo, job.Args.Group, job.ID, job.Attempt)
	if pause, throttled := github.Throttled(err, q.Now()); throttled {
		return river.JobSnooze(pause)
	}
	return err
}

// run works until ctx ends, and then lets the jobs in hand finish. Each replica
// scans for itself, since River's periodic jobs would wait for a dead leader.
func (q *queue) run(ctx context.Context) error {
	if err := q.river.Start(ctx); errors.Is(err, context.Canceled) {
		return nil // Being stopped while starting is no failure.
	} else if err != nil {
		return err
	}
	for scan, prune := time.Tick(scanInterval), time.Tick(time.Hour); ; {
		var err error
		select {
		case <-ctx.Done():
			<-q.river.Stopped()
			return nil
		case <-scan:
			err = q.Store.ClaimDue(ctx, q.Now(), q.Now().Add(requeueAfter), func(tx *sql.Tx, pulls []store.PullID) error { return q.enqueue(ctx, tx, pulls) })
		case <-prune:
			err = q.Store.Prune(ctx, q.Now().Add(-deliveryMemory))
		}
		if err != nil && ctx.Err() == nil {
			zerolog.Ctx(ctx).Error().Err(err).Msg("The periodic scan failed")
		}
	}
}
