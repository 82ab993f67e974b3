package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/github"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

const (
	// A dispatch whose outcome is unknown is looked for this often at first, and
	// then less and less. Events usually find its run sooner.
	searchInterval    = 2 * time.Second
	maxSearchInterval = time.Minute
	// A run that was only just started may not be readable yet.
	appearTime = time.Minute
)

// runner moves one run of a sweep on, storing each step before it takes the next.
type runner struct {
	*pass
	sweep *sweep.Sweep
	index int
	id    store.RunID
}

func (p *pass) advance(ctx context.Context, s *sweep.Sweep) error {
	ctx = zerolog.Ctx(ctx).With().Int("sweep", s.Number).Logger().WithContext(ctx)
	var errs []error
	for i := range s.Runs {
		r := runner{p, s, i, store.RunID{PullID: p.lease.PullID, Sweep: s.Number, Position: i}}
		errs = append(errs, r.advance(ctx))
	}
	return errors.Join(errs...)
}

func (r runner) run() sweep.Run { return r.sweep.Runs[r.index] }

// save outlives the pass's context: what GitHub has told us must not be lost to a shutdown.
func (r runner) save(ctx context.Context, run sweep.Run) error {
	err := r.Store.SaveRun(context.WithoutCancel(ctx), r.id, r.run().State, run)
	if err == nil {
		r.sweep.Runs[r.index] = run
	}
	return err
}

func (r runner) advance(ctx context.Context) (err error) {
	if r.run().State == sweep.Pending {
		err = r.send(ctx)
	}
	if err == nil && r.run().Sought() {
		err = r.search(ctx)
	}
	if look := r.run().NextLook(); err == nil && !look.IsZero() && !look.After(r.Now()) {
		err = r.observe(ctx)
	}
	switch run, now := r.run(), r.Now(); {
	case err != nil && run.Active():
		r.againAt(now.Add(maxBackoff)) // The pass's own backoff comes sooner, but ends one day.
	case run.State == sweep.Pending:
		r.againAt(now.Add(searchInterval))
	case run.State == sweep.Sending:
		r.againAt(now.Add(min(max(searchInterval, now.Sub(run.SentAt)/2), maxSearchInterval)))
	default:
		r.againAt(run.NextLook())
	}
	return err
}

// obstacle says why a pending run must no longer start, or is "".
func (r runner) obstacle(ctx context.Context) (string, error) {
	if err := r.readPull(ctx); err != nil {
		return "", err
	}
	head := r.pull.Head
	if r.sweep.Plan.OnOwnBranch && r.pull.Open {
		// A dispatch takes a branch, not a commit, so look as late as possible.
		var err error
		if head, err = r.github.Tip(ctx, r.sweep.Branch); err != nil && !github.NotFound(err) {
			return "", err
		}
	}
	switch {
	case !r.pull.Open:
		return "The pull request was closed before the run could start.", nil
	case head != r.sweep.Head:
		return "The branch moved before the run could start. Ask again to sweep its new head.", nil
	}
	return "", nil
}

// send dispatches a run at most once. Whatever happens after BeginSend, only a
// certain "not sent" can make the run Pending again.
func (r runner) send(ctx context.Context) error {
	if why, err := r.obstacle(ctx); err != nil {
		return err
	} else if why != "" {
		return r.save(ctx, r.run().Reject(why))
	}
	now := r.Now()
	if ours, err := r.Store.BeginSend(ctx, r.id, now); !ours || err != nil {
		return err
	}
	unsent := r.run()
	r.sweep.Runs[r.index] = unsent.Sent(now)

	// A shutdown now would turn a known outcome into an unknown one.
	id, err := r.backend.Start(context.WithoutCancel(ctx), r.sweep.Dispatch(r.index))
	notSent, certain := errors.AsType[*sweep.NotSentError](err)
	switch {
	case certain && notSent.Final:
		zerolog.Ctx(ctx).Error().Err(err).Msg("GitHub refused the dispatch")
		return r.save(ctx, unsent.Reject(github.Describe(err)+"."))
	case certain:
		return errors.Join(err, r.save(ctx, unsent))
	case err != nil:
		zerolog.Ctx(ctx).Warn().Err(err).Msg("The dispatch's outcome is unknown; looking for its run")
	case id != 0:
		zerolog.Ctx(ctx).Info().Int64("run", id).Msg("Started a run")
		return r.save(ctx, r.run().Started(id))
	}
	return nil
}

func (r runner) search(ctx context.Context) error {
	recent, err := r.backend.Recent(ctx, r.sweep.Dispatch(r.index), r.run().SearchFrom())
	if err != nil {
		return err
	}
	var unclaimed []sweep.Status
	for _, status := range recent {
		claimed, err := r.Store.Claimed(ctx, r.id.Repo, r.sweep.Plan.Orders[r.index].Backend, status.ID)
		if err != nil {
			return err
		}
		if !claimed {
			unclaimed = append(unclaimed, status)
		}
	}
	if found, ok := r.sweep.Recognise(r.index, unclaimed); ok {
		zerolog.Ctx(ctx).Info().Int64("run", found.ID).Msg("Found the run")
		return r.save(ctx, r.run().Started(found.ID))
	}
	return r.save(ctx, r.run().NotFound(r.Now()))
}

// observe reads the run. It counts as Finished only once its results are in,
// which cost too much to give up for an error that may pass.
func (r runner) observe(ctx context.Context) error {
	before, now := r.run(), r.Now()
	status, err := r.backend.Observe(ctx, before.ID)
	if github.NotFound(err) && now.Sub(before.SentAt) > appearTime {
		return r.save(ctx, before.Deleted(now))
	} else if err != nil {
		return err
	}
	run := r.sweep.Observed(r.index, status, now)
	harvested := before.State == sweep.Finished && before.Attempt == run.Attempt && before.Harvest.Rows != nil
	switch {
	case run.Void && run.State == sweep.Running:
		err = r.backend.Cancel(ctx, run.ID)
	case !run.Void && run.State == sweep.Finished && !harvested:
		run.Harvest, err = r.backend.Collect(ctx, run.ID, r.sweep.Plan.Orders[r.index].Jobs)
		if github.Permanent(err) {
			zerolog.Ctx(ctx).Error().Err(err).Msg("GitHub refuses the artifacts")
			run.Harvest.Problems, err = []string{"could not download the results: " + github.Describe(err)}, nil
		}
	}
	if err != nil {
		return err
	}
	return r.save(ctx, run)
}
