package reconcile

import (
	"context"

	"sweepbot/internal/commands"
	"sweepbot/internal/sweep"
)

// recoverSweep deals with a command that has a reply which this database knows nothing of, since
// it was restored from an earlier backup. Planning it again gives the same tokens, so the
// runs that it started are found and followed. Nothing is sent, and any other command is left as it is.
func (p *pullPass) recoverSweep(ctx context.Context, c call) (outcome, error) {
	if c.Command == nil || c.Verb != commands.Run || !p.pull.Open {
		return outcome{}, nil
	}
	d, err := p.draft(ctx, c)
	if err != nil {
		return outcome{}, err
	}
	s, err := p.newSweep(ctx, p.requestOf(c), d.Plan)
	if err != nil {
		return outcome{}, err
	}
	for _, run := range s.Runs {
		found, err := runPass{p.pass, p.backends[s.Backend], s, run}.findByToken(ctx)
		if err != nil {
			return outcome{}, err
		}
		if found == nil {
			run.Drop("It had not started when the database was restored.")
			continue
		}
		s.MarkFound(run, found[0], p.sweeps, p.Now())
	}
	if !s.Active() {
		return outcome{}, nil
	}
	return outcome{newSweep: func(ctx context.Context) error {
		if err := p.markChecksDue(ctx); err != nil {
			return err
		}
		// A reply from before this process started is looked for, rather than posted again.
		if err := p.addSweep(ctx, s, d.Plan, earliest(c.AskedAt, p.startedAt.Add(-overlap))); err != nil {
			return err
		}
		return p.followRuns(ctx, s)
	}}, nil
}

func (r runPass) findByToken(ctx context.Context) ([]sweep.Match, error) {
	if !r.run.Findable() {
		return nil, nil
	}
	return r.find(ctx)
}
