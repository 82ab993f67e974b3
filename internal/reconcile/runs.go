package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/github"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

// A dispatch whose outcome is unknown is looked for this often at first. Events
// usually find its run sooner.
const searchInterval = 2 * time.Second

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
	if run := r.run(); err == nil && (run.State == sweep.Running || run.State == sweep.Finished && run.Announced > run.Attempt) {
		err = r.observe(ctx)
	}
	switch run := r.run(); run.State {
	case sweep.Pending:
		r.again(searchInterval)
	case sweep.Sending:
		r.again(min(max(searchInterval, r.Now().Sub(run.SentAt)/2), pollInterval))
	case sweep.Running:
		r.again(pollInterval)
	}
	return err
}

// send dispatches a run at most once. Whatever happens after BeginSend, only a
// certain "not sent" can make the run Pending again.
func (r runner) send(ctx context.Context) error {
	if r.sweep.Plan.OnOwnBranch {
		// A dispatch takes a branch, not a commit, so look as late as possible.
		tip, err := r.github.Tip(ctx, r.sweep.Branch)
		if err != nil && !github.NotFound(err) {
			return err
		}
		if tip != r.sweep.Head {
			return r.save(ctx, r.run().Reject("The branch moved or was deleted before the run could start. Ask again to sweep its new head."))
		}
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
	case certain && (notSent.Final || r.lasting(ctx, err)):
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
	if err != nil && !r.lasting(ctx, err) {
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
	return errors.Join(err, r.save(ctx, r.run().NotFound(r.Now())))
}

func (r runner) observe(ctx context.Context) error {
	status, err := r.backend.Observe(ctx, r.run().ID)
	if github.NotFound(err) && r.Now().Sub(r.run().SentAt) > pollInterval {
		return r.save(ctx, r.run().Deleted())
	} else if err != nil {
		return err
	}
	run := r.sweep.Observed(r.index, status)
	switch {
	case run.Void && run.State == sweep.Running:
		err = r.backend.Cancel(ctx, run.ID)
	case !run.Void && run.State == sweep.Finished:
		run.Harvest, err = r.backend.Collect(ctx, run.ID, r.sweep.Plan.Orders[r.index].Jobs)
		if r.lasting(ctx, err) {
			zerolog.Ctx(ctx).Error().Err(err).Msg("Giving up on the artifacts")
			run.Harvest.Problems, err = []string{fmt.Sprintf("could not download the results: %s", github.Describe(err))}, nil
		}
	}
	if err != nil {
		return err
	}
	return r.save(ctx, run)
}
