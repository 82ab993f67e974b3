package reconcile

import (
	"context"
	"slices"

	"sweepbot/internal/commands"
	"sweepbot/internal/plan"
	"sweepbot/internal/sweep"
)

// recoverRuns deals with a command that has a reply which this database knows nothing of, since
// it was restored from an earlier backup. Planning it again gives the same tokens, so the
// runs that it started are found and followed. Nothing is sent, and any other command is left as it is.
func (p *pullPass) recoverRuns(ctx context.Context, c call) (outcome, error) {
	switch {
	case c.Command == nil || !p.pull.Open && !c.Bisect:
		return outcome{}, nil
	case c.Verb == commands.Run && (c.Confirm || c.Bisect):
		return p.recoverInquiry(ctx, c)
	case c.Verb == commands.Run && !c.Official: // What a label has started is adopted anyway.
		return p.recoverSweep(ctx, c)
	case c.Verb == commands.Retry:
		return p.recoverRetry(ctx, c)
	}
	return outcome{}, nil
}

func (p *pullPass) recoverSweep(ctx context.Context, c call) (outcome, error) {
	target, err := p.target(ctx)
	if err != nil {
		return outcome{}, err
	}
	// What it left to earlier sweeps depends on whether those had ended by then, which is no longer known.
	for _, history := range [][]*sweep.Sweep{p.sweeps, sweep.AsIfRunning(p.sweeps, c.AskedAt)} {
		target.History = &plan.History{Sweeps: history}
		planned, err := target.Plan(c.Command)
		if err != nil {
			return outcome{}, err
		}
		recovered, err := p.recoverPlan(ctx, c, planned)
		if recovered.newSweep != nil || err != nil {
			return recovered, err
		}
	}
	return outcome{}, nil
}

// recoverInquiry finds the first round. That it ran shows that it was allowed, and each further round is looked for before it is sent.
func (p *pullPass) recoverInquiry(ctx context.Context, c call) (outcome, error) {
	d, err := p.draft(ctx, c)
	if err != nil {
		return outcome{}, err
	}
	return p.recoverPlan(ctx, c, d.Plan)
}

// recoverPlan gives a sweep if the platform has any of the plan's runs.
func (p *pullPass) recoverPlan(ctx context.Context, c call, planned *plan.Plan) (outcome, error) {
	s, err := p.newSweep(ctx, p.requestOf(c), planned)
	if err != nil {
		return outcome{}, err
	}
	found, err := p.keepFoundRuns(ctx, c, s, s.Runs)
	if !found || err != nil {
		return outcome{}, err
	}
	// A reply from before this process started is looked for, rather than posted again.
	receivedAt := earliest(c.AskedAt, p.startedAt.Add(-overlap))
	return outcome{newSweep: func(ctx context.Context) error { return p.addSweep(ctx, s, planned, receivedAt) }}, nil
}

// recoverRetry retries copies of the sweeps, and keeps the first whose new runs are found.
func (p *pullPass) recoverRetry(ctx context.Context, c call) (outcome, error) {
	copies, err := p.Store.Sweeps(ctx, p.lease.Repository.ID, p.lease.Subject)
	if err != nil {
		return outcome{}, err
	}
	retry := sweep.Retry{Groups: c.GPUs, Head: p.pull.Head, RequestedAt: c.AskedAt, Now: p.Now()}
	for _, s := range slices.Backward(sweep.RequestedBefore(copies, c.AskedAt)) {
		backend, known := p.backends[s.Backend]
		if !known || c.Number != 0 && c.Number != s.Number {
			continue
		}
		added, _ := s.Retry(retry, p.sweeps, backend) // An error only says why there is none.
		found, err := p.keepFoundRuns(ctx, c, s, s.Runs[len(s.Runs)-added:])
		if err != nil {
			return outcome{}, err
		}
		if found {
			original := sweep.Numbered(p.sweeps, s.Number)
			*original = *s
			return outcome{changed: []*sweep.Sweep{original}}, nil
		}
	}
	return outcome{}, nil
}

// keepFoundRuns follows those of a sweep's new runs that the platform has, drops the others, and reports whether it has any.
func (p *pullPass) keepFoundRuns(ctx context.Context, c call, s *sweep.Sweep, runs []*sweep.Run) (bool, error) {
	for _, run := range runs {
		found, err := runPass{p.pass, p.backends[s.Backend], s, run}.findByToken(ctx)
		if err != nil {
			return false, err
		}
		if found == nil {
			run.Drop("It had not started when the database was restored.")
			continue
		}
		s.MarkFound(run, found[0], p.sweeps, c.AskedAt)
	}
	if !slices.ContainsFunc(runs, (*sweep.Run).Active) {
		return false, nil
	}
	return true, p.markChecksDue(ctx)
}

func (r runPass) findByToken(ctx context.Context) ([]sweep.Match, error) {
	if !r.run.Findable() {
		return nil, nil
	}
	return r.find(ctx)
}
