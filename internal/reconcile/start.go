package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/apierror"
	"sweepbot/internal/sweep"
	"sweepbot/internal/view"
)

const (
	// queuePoll is how often a queued sweep asks again, should nothing wake it.
	queuePoll = time.Minute
	// turnPoll is how soon a send without a token first asks again whether it is its turn.
	turnPoll = 2 * time.Second
)

func (p *pass) autoRetry(ctx context.Context, s *sweep.Sweep) error {
	backend, known := p.backends[s.Backend]
	if !known {
		return nil
	}
	changed := s.AutoRetry(backend, p.Now())
	if !changed {
		return nil
	}
	return p.save(ctx, s)
}

// start admits a queued sweep if the budget allows, and sends its admitted runs.
func (p *pass) start(ctx context.Context, s *sweep.Sweep, defaultBranch string) error {
	if s.Status() == sweep.Queued {
		if err := p.admit(ctx, s, defaultBranch); err != nil {
			return err
		}
	}
	awaitedRound := s.AwaitsRound()
	if err := p.eachRun(ctx, s, func(run *sweep.Run) bool { return run.Is(sweep.RunAdmitted) }, runPass.start); err != nil {
		return err
	}
	// Even the read that follows a start can find the run ended, and its retry must be on record before the sweep seems over. So must an inquiry's next round.
	runs := len(s.Runs)
	if err := p.autoRetry(ctx, s); err != nil {
		return err
	}
	if len(s.Runs) > runs || s.AwaitsRound() && !awaitedRound {
		p.wakeAt(p.Now())
	}
	return nil
}

// admit first checks the sweep against what may have changed since it was planned.
func (p *pass) admit(ctx context.Context, s *sweep.Sweep, defaultBranch string) error {
	settings, err := p.commits.settings(ctx, defaultBranch)
	if err != nil {
		return err
	}
	now, wasInQueue := p.Now(), s.Place > 0
	s.RecheckReuse(p.sweeps, now)
	if settings.invalid != nil && !s.OverDailyBudget && s.Status() == sweep.Queued {
		s.HoldAgain(nil, sweep.Overruns{Day: []string{"The budget is not known, as the settings have an error: " + settings.invalid.Error()}}, now)
	}
	if err := p.save(ctx, s); err != nil {
		return err
	}
	if s.Status() == sweep.Queued {
		err := p.Store.Admit(ctx, p.lease, s, now, func(queue []sweep.QueueEntry, usage sweep.Usage) {
			s.Apply(sweep.Schedule(queue, usage, budgetOf(settings.Budget))[s.ID], now)
		})
		if err := p.recordSave(err); err != nil {
			return err
		}
	}
	// Others move up when it leaves the queue. One that comes back for a retry may have given up its slot, without ending.
	if s.Status() != sweep.Queued || !wasInQueue && s.EverAdmitted() {
		return p.wakeQueued(ctx)
	}
	return nil
}

// wakeQueued wakes the sweeps that may start now or show their new place. Each that starts wakes the next.
func (p *pass) wakeQueued(ctx context.Context) error {
	return p.Store.WakeQueued(ctx, p.lease.Repository.ID, view.ExactPlaces, p.Now())
}

// start sends an admitted run, unless something stands in its way or the platform has it already.
func (r runPass) start(ctx context.Context) error {
	if r.run.AddsLabel() {
		return r.addLabel(ctx)
	}
	wait, refusal := r.sweep.CheckCanary(r.run, r.sweeps)
	if wait {
		return nil
	}
	if refusal != "" {
		r.run.Drop(refusal)
		return r.save(ctx, r.sweep)
	}
	// The database cannot know of a send that came after its backup, so the token has the last word.
	if r.run.Findable() {
		if err := r.search(ctx); err != nil {
			return err
		}
	}
	r.sweep.DropIfCovered(r.run, r.sweeps)
	if !r.run.Active() {
		return r.save(ctx, r.sweep)
	}
	if r.run.Unsent() {
		if err := r.send(ctx); err != nil {
			return err
		}
	}
	if r.run.Unsent() {
		r.wakeAt(r.Now().Add(max(turnPoll, r.Now().Sub(r.run.AdmittedAt)/4)))
		return nil
	}
	return r.follow(ctx)
}

// send starts the run at most once. Whatever happens after BeginSend, only a certain "no effect" makes it unsent again.
func (r runPass) send(ctx context.Context) error {
	spec, err := r.backend.Prepare(ctx, r.run)
	if err != nil {
		return err
	}
	r.run.Spec = spec
	begun, err := r.Store.BeginSend(ctx, r.lease, r.sweep, r.run, r.Now())
	if err != nil || !begun {
		return r.recordSave(err)
	}
	id, err := r.backend.Start(ctx, r.run)
	if apierror.Of(err).NoEffect {
		r.run.MarkUnsent()
		return errors.Join(err, r.save(ctx, r.sweep))
	}
	r.run.ClearErrors()
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Int("sweep", r.sweep.Number).Msg("The dispatch's outcome is unknown; looking for its run")
	}
	if id != 0 {
		zerolog.Ctx(ctx).Info().Int("sweep", r.sweep.Number).Int64("run", id).Msg("Started a run")
		r.run.MarkStarted(sweep.Match{ID: id})
	}
	return r.save(ctx, r.sweep)
}
