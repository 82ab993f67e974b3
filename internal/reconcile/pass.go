package reconcile

import (
	"context"
	"errors"
	"time"

	"sweepbot/internal/github"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

// A run that was given up for lost is still recognised if it turns up this soon.
const lostRunMemory = 24 * time.Hour

// pass is one look at a pull request, under its lease.
type pass struct {
	*Reconciler
	lease   *store.Lease
	github  *github.Repo
	backend sweep.Backend

	// view is read when first needed, since following a run needs none of it.
	view *view
	// sweeps are those of the requests handled so far.
	sweeps []*sweep.Sweep
	// next is when the pull request needs another pass without any event.
	next time.Time
}

// run handles requests in the order in which they were made, and then the
// check. One failing does not hold up the rest, except that no request is
// decided before an earlier one.
func (p *pass) run(ctx context.Context) error {
	requests, err := p.Store.OpenRequests(ctx, p.lease.PullID, p.Now().Add(-lostRunMemory))
	if err != nil {
		return err
	}
	var errs []error
	waiting := false
	for _, request := range requests {
		if request.Answer == "" && request.Sweep == 0 {
			if waiting {
				continue
			}
			decided, err := p.decide(ctx, &request)
			if errs, waiting = append(errs, err), !decided; waiting {
				continue
			}
		}
		errs = append(errs, p.follow(ctx, request))
	}
	if p.lease.CheckDue {
		errs = append(errs, p.check(ctx))
	}
	return errors.Join(errs...)
}

// again asks for another pass within a time.
func (p *pass) again(within time.Duration) { p.next = earliest(p.next, p.Now().Add(within)) }

// lasting reports whether an error should be told on the pull request rather than waited out.
func (p *pass) lasting(ctx context.Context, err error) bool {
	_, throttled := github.Throttled(err, p.Now())
	return err != nil && ctx.Err() == nil && !throttled && (github.Permanent(err) || p.lease.Failures >= patience)
}

// follow moves a decided request on, and brings its reply up to date.
func (p *pass) follow(ctx context.Context, request store.Request) error {
	if request.Sweep == 0 {
		return p.reply(ctx, request, answered(request))
	}
	s, err := p.Store.Sweep(ctx, p.lease.PullID, request.Sweep)
	if err != nil {
		return err
	}
	p.sweeps = append(p.sweeps, s)
	// The request stays open through a crash, and a re-run opens it again.
	if err := p.Store.SaveRequest(ctx, p.lease.PullID, request, true); err != nil {
		return err
	}
	err = p.advance(ctx, s)
	return errors.Join(err, p.reply(ctx, request, progress(request, s)))
}
