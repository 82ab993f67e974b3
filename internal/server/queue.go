package server

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
	"github.com/rs/zerolog"

	"sweepbot/internal/reconcile"
)

const (
	jobTimeout = 10 * time.Minute
	// scanInterval is how often subjects that have come due by time are queued.
	scanInterval = time.Second
	// pickUpTime is how long a job may take to get to its subject before it is looked into.
	pickUpTime = 5 * time.Second
)

// subjectArgs only names the subject. What that is owed is in the store, which
// also schedules its retries, so a job that fails or is lost costs only time.
type subjectArgs struct {
	ID int64 `json:"id"`
}

func (subjectArgs) Kind() string { return "subject" }

// queue hands due subjects to workers, through River.
type queue struct {
	*reconcile.Reconciler
	river   *river.Client[*sql.Tx]
	metrics *metrics
	// name tells this replica's jobs from those of others.
	name string
	// news hastens the next scan.
	news signal
}

// signal wakes a loop. Signals that come while it works count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func newQueue(reconciler *reconcile.Reconciler, log zerolog.Logger, m *metrics) (q *queue, err error) {
	q = &queue{Reconciler: reconciler, metrics: m, name: rand.Text(), news: newSignal()}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(q.work))
	q.river, err = river.NewClient(q.Store.QueueDriver(), &river.Config{
		Queues:  map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: maxWorkers}},
		Workers: workers, Logger: slog.New(zerolog.NewSlogHandler(log.Level(max(log.GetLevel(), zerolog.WarnLevel)))),
		FetchCooldown: 5 * time.Millisecond, JobTimeout: jobTimeout, RescueStuckJobsAfter: jobTimeout, MaxAttempts: 1,
		CompletedJobRetentionPeriod: time.Hour, SoftStopTimeout: drainTime,
	})
	return q, err
}

func (q *queue) work(ctx context.Context, job *river.Job[subjectArgs]) error {
	defer q.news.send() // A worker is free, and the subject may be due again.
	defer prometheus.NewTimer(q.metrics.passes).ObserveDuration()
	if err := q.Work(ctx, job.Args.ID); err != nil {
		q.metrics.failures.Inc()
		zerolog.Ctx(ctx).Error().Err(err).Msg("A pass failed and will be tried again")
	}
	return nil
}

// dispatch adds a job for each due subject that its repository has room for.
func (q *queue) dispatch(ctx context.Context) error {
	due, err := q.Store.DueSubjects(ctx, q.Now())
	if err != nil || due == nil {
		return err
	}
	busy, err := q.Store.BusyRepositories(ctx, q.name, q.Now())
	if err != nil {
		return err
	}
	for _, subject := range share(due, busy) {
		err := q.Store.Dispatch(ctx, subject.ID, q.name, q.Now(), func(tx *sql.Tx) (int64, error) {
			inserted, err := q.river.InsertTx(ctx, tx, subjectArgs{subject.ID}, nil)
			if err != nil {
				return 0, err
			}
			return inserted.Job.ID, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// forgetLostJobs lets a subject get another job if its last one was taken by a worker that never got to it.
func (q *queue) forgetLostJobs(ctx context.Context) error {
	jobs, err := q.Store.WaitingJobs(ctx, q.Now().Add(-pickUpTime))
	if err != nil {
		return err
	}
	for _, job := range jobs {
		row, err := q.river.JobGet(ctx, job.Job)
		switch {
		case err == nil && row.State == rivertype.JobStateAvailable:
			err = q.Store.KeepJob(ctx, job, q.Now())
		case err == nil, errors.Is(err, river.ErrNotFound):
			err = q.Store.ForgetJob(ctx, job)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// run works until ctx ends, and then lets the jobs in hand finish. Each replica
// scans for itself, since River's periodic jobs would wait for a dead leader.
func (q *queue) run(ctx context.Context) error {
	err := q.river.Start(ctx)
	if errors.Is(err, context.Canceled) {
		return nil // Being stopped while starting is no failure.
	}
	if err != nil {
		return err
	}
	scan := time.Tick(scanInterval)
	prune := time.Tick(time.Hour)
	for {
		select {
		case <-ctx.Done():
			<-q.river.Stopped()
			return nil
		case <-q.news:
			err = q.dispatch(ctx)
		case <-scan:
			err = errors.Join(q.forgetLostJobs(ctx), q.dispatch(ctx))
		case <-prune:
			err = q.Store.Prune(ctx, q.Now())
		}
		if err != nil && ctx.Err() == nil {
			zerolog.Ctx(ctx).Error().Err(err).Msg("The periodic scan failed")
		}
	}
}
