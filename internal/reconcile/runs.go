package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rs/zerolog"

	"sweepbot/internal/apierror"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

// runPass is a pass's work on one run. It stores each step before it takes the next.
type runPass struct {
	*pass
	backend Backend
	sweep   *sweep.Sweep
	run     *sweep.Run
}

// eachRun takes a step with each run of a sweep that picks accepts. A run's error
// puts off only that run, so one platform's trouble holds up nothing else.
func (p *pass) eachRun(ctx context.Context, s *sweep.Sweep, picks func(*sweep.Run) bool, step runStep) error {
	for _, run := range s.CurrentRuns() {
		if !picks(run) {
			continue
		}
		if !p.Now().Before(run.RetryAt) {
			if err := p.stepRun(ctx, s, run, step); err != nil {
				return err
			}
		}
		if run.Active() && run.RetryAt.After(p.Now()) {
			p.wakeAt(run.RetryAt)
		}
	}
	return nil
}

type runStep func(runPass, context.Context) error

func (p *pass) stepRun(ctx context.Context, s *sweep.Sweep, run *sweep.Run, step runStep) error {
	backend, err := p.backends.named(s.Backend)
	r := runPass{p, backend, s, run}
	if err == nil {
		err = step(r, ctx)
	}
	return r.recordError(ctx, err)
}

// missingError is a platform's answer that it has no such run.
type missingError struct{ error }

func (e missingError) Unwrap() error { return e.error }

// recordError stores a step's error on the run. It returns only what must end the pass.
func (r runPass) recordError(ctx context.Context, err error) error {
	if err == nil || r.saveErr != nil || ctx.Err() != nil {
		return err
	}
	zerolog.Ctx(ctx).Warn().Err(err).Int("sweep", r.sweep.Number).Int("run", r.run.Number).Msg("A call about a run failed")
	if apierror.Is(err, apierror.NotConfigured) && r.run.Active() {
		r.run.Abandon(words.Sentence(apierror.Describe(err)))
		return r.save(ctx, r.sweep)
	}
	_, missing := errors.AsType[missingError](err)
	r.run.RecordError(sweep.CallError{
		Message: apierror.Describe(err), RetryAfter: apierror.Of(err).RetryAfter,
		Permanent: apierror.Permanent(err), NotFound: apierror.Is(err, apierror.NotFound), RunNotFound: missing,
	}, r.Now())
	return r.save(ctx, r.sweep)
}

func (p *pass) needsFollowing(run *sweep.Run) bool {
	due := run.NextPollAt()
	return run.NeedsSearch(p.startedAt, p.Now()) || !due.IsZero() && !due.After(p.Now())
}

// followRuns looks for the runs that may have started, and reads those that are due.
func (p *pass) followRuns(ctx context.Context, s *sweep.Sweep) error {
	return p.eachRun(ctx, s, p.needsFollowing, runPass.follow)
}

// refreshRuns reads the runs that are under way, whether or not that is due.
func (p *pass) refreshRuns(ctx context.Context, s *sweep.Sweep) error {
	return p.eachRun(ctx, s, func(run *sweep.Run) bool { return run.Is(sweep.RunRunning) }, runPass.observe)
}

func (r runPass) follow(ctx context.Context) error {
	if r.run.AddsLabel() {
		return r.followLabel(ctx)
	}
	if r.run.NeedsSearch(r.startedAt, r.Now()) {
		if err := r.search(ctx); err != nil {
			return err
		}
	}
	if !r.run.Started() {
		return nil
	}
	return r.observe(ctx)
}

// find lists, oldest first, the platform's runs that match this one and that no other run follows.
func (r runPass) find(ctx context.Context) ([]sweep.Match, error) {
	found, err := r.backend.Find(ctx, r.run, r.sweep.SearchFrom(r.run))
	// A list of runs is at times empty for no reason, and this answer would have the run sent, or given up.
	if len(found) == 0 && err == nil && r.run.Unsent() && r.sweep.MayBeRestored(r.startedAt) {
		found, err = r.backend.Find(ctx, r.run, r.sweep.SearchFrom(r.run))
	}
	if r.run.IsRerun() && apierror.Is(err, apierror.NotFound) {
		return nil, missingError{err}
	}
	if err != nil || r.run.IsRerun() {
		return found, err
	}
	var unclaimed []sweep.Match
	for _, match := range found {
		claimed, err := r.Store.Claimed(ctx, r.lease.Repository.ID, r.sweep.Backend, match.ID)
		if err != nil {
			return nil, err
		}
		if !claimed {
			unclaimed = append(unclaimed, match)
		}
	}
	slices.SortFunc(unclaimed, func(a, b sweep.Match) int { return cmp.Compare(a.ID, b.ID) })
	return unclaimed, nil
}

func (r runPass) search(ctx context.Context) error {
	found, err := r.find(ctx)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		r.run.RecordNotFound(r.Now())
	} else {
		zerolog.Ctx(ctx).Info().Int("sweep", r.sweep.Number).Int64("run", found[0].ID).Msg("Found the run")
		r.sweep.MarkFound(r.run, found[0], r.sweeps, r.Now())
	}
	return r.save(ctx, r.sweep)
}

// checkForDuplicates fails only where a duplicate is likely. After a mere restart, the run is read anyway.
func (r runPass) checkForDuplicates(ctx context.Context) error {
	if r.run.MayHaveDuplicate() {
		return r.cancelNewerDuplicates(ctx)
	}
	if !r.sweep.MayRepeatEarlierSend(r.run, r.startedAt, r.Now()) {
		return nil
	}
	if err := r.cancelNewerDuplicates(ctx); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("Could not look for a run from before a restore")
	}
	return r.saveErr
}

// cancelNewerDuplicates keeps the oldest where a lost send and its repeat have both started a run.
func (r runPass) cancelNewerDuplicates(ctx context.Context) error {
	duplicates, err := r.find(ctx)
	if err != nil {
		return err
	}
	for _, duplicate := range duplicates {
		newer := max(duplicate.ID, r.run.ExternalID)
		if newer == duplicate.ID && duplicate.Ended {
			continue
		}
		zerolog.Ctx(ctx).Warn().Int64("run", newer).Msg("A lost dispatch has turned up; cancelling the newer run")
		if err := r.backend.Cancel(ctx, r.run, newer, sweep.Stop{}); err != nil {
			return err
		}
		r.run.KeepOlderDuplicate(duplicate)
		if err := r.save(ctx, r.sweep); err != nil {
			return err
		}
	}
	return nil
}

// observe reads the run. The run is stored after its results, so that being cut short only means reading it again.
func (r runPass) observe(ctx context.Context) error {
	if err := r.checkForDuplicates(ctx); err != nil {
		return err
	}
	now := r.Now()
	report, batches, err := r.read(ctx)
	if apierror.Is(err, apierror.NotFound) {
		return missingError{err}
	}
	if err != nil {
		return err
	}
	if err := r.Store.SaveTimings(ctx, r.lease.Repository.ID, report.Timings, now); err != nil {
		return err
	}
	if err := r.saveResults(ctx, &report, batches); err != nil {
		return err
	}
	r.sweep.Observe(r.run, report, now)
	return r.save(ctx, r.sweep)
}

// refusalLasts reports whether the run should go on without something that the platform keeps refusing.
func (r runPass) refusalLasts(err error) bool {
	// With a gap, that has been decided at an earlier read.
	return r.saveErr == nil && apierror.Permanent(err) && (r.run.Errors >= errorsBeforeFinal || r.run.Gap != sweep.NoGap)
}

// read is Backend.Observe, with an adopted run's plan brought up to the jobs that it lists.
func (r runPass) read(ctx context.Context) (sweep.Report, []results.Batch, error) {
	if !r.sweep.Adopted() {
		return r.backend.Observe(ctx, r.run)
	}
	ended, err := r.replan(ctx)
	if err != nil {
		return sweep.Report{}, nil, err
	}
	report, batches, err := r.backend.Observe(ctx, r.run)
	if err != nil || ended || report.Conclusion == "" {
		return report, batches, err
	}
	// It has ended between the two reads, so its plan may lack its last jobs.
	if _, err := r.replan(ctx); err != nil {
		return sweep.Report{}, nil, err
	}
	return r.backend.Observe(ctx, r.run)
}

// stopRuns cancels the runs, or the parts of them, that are to be stopped. It does
// not wait out a run's errors: one that cannot be read may still be cancelled.
func (p *pass) stopRuns(ctx context.Context, s *sweep.Sweep) error {
	for _, run := range s.CurrentRuns() {
		if _, pending := run.PendingStop(p.Now()); !pending {
			continue
		}
		if err := p.stepRun(ctx, s, run, runPass.stop); err != nil {
			return err
		}
		if run.RetryAt.After(p.Now()) {
			p.wakeAt(run.RetryAt)
		}
	}
	return nil
}

func (r runPass) stop(ctx context.Context) error {
	stop, _ := r.run.PendingStop(r.Now())
	err := r.backend.Cancel(ctx, r.run, r.run.ExternalID, stop)
	if apierror.Is(err, apierror.NotFound) {
		return missingError{err}
	}
	refused := apierror.Is(err, apierror.Forbidden) || apierror.Is(err, apierror.Invalid)
	if err != nil && !refused {
		return err
	}
	if refused {
		zerolog.Ctx(ctx).Error().Err(err).Msg("The cancellation was refused")
		r.run.Note = "It could not be cancelled: " + apierror.Describe(err) + "."
	}
	r.run.MarkStopSent(r.Now())
	return r.save(ctx, r.sweep)
}

// finish does what follows from a sweep's end, and otherwise asks for a pass when one of its runs is due.
// The end is stored last, so that being cut short only means doing this again.
func (p *pass) finish(ctx context.Context, s *sweep.Sweep) error {
	if s.WantsToSend() || s.AwaitsRound() {
		p.wakeAt(p.Now().Add(queuePoll))
	}
	for _, run := range s.CurrentRuns() {
		if run.Active() {
			p.wakeAt(run.NextPollAt())
		} else {
			p.wakeups.optional = earliest(p.wakeups.optional, run.NextPollAt())
		}
	}
	// Results bring a verdict, but a sweep that ends with none of its own still has one on those that it reuses.
	if !s.Active() && s.EndedAt.IsZero() && s.Verdict == "" && len(s.Reused) > 0 {
		if err := p.judge(ctx, s); err != nil {
			return err
		}
	}
	changed := s.UpdateEndTime(p.Now())
	if !changed {
		return nil
	}
	err := errors.Join(p.markChecksDue(ctx), p.rejudgeAfter(ctx, s), p.wakeQueued(ctx), p.addNotice(ctx, s))
	if err := p.recordSave(err); err != nil {
		return err
	}
	return p.save(ctx, s)
}
