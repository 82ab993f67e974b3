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

	// pull is read when first needed, since following a run needs none of it.
	// All of a pass sees the same head.
	pull *github.Pull
	// sweeps are those of the open requests, by number.
	sweeps map[int]*sweep.Sweep
	// next is when the pull request needs another pass without any event.
	next time.Time
}

// run handles requests in the order in which they were made, and then the
// check. One failing does not hold up the rest, except that no request is
// decided before an earlier one.
func (p *pass) run(ctx context.Context) error {
	requests, err := p.load(ctx)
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
			errs = append(errs, err)
			if !decided {
				waiting = true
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

// load reads the open requests and all their sweeps, since a request that
// arrives late must see the sweeps of those after it.
func (p *pass) load(ctx context.Context) ([]store.Request, error) {
	requests, err := p.Store.OpenRequests(ctx, p.lease.PullID, p.Now().Add(-lostRunMemory))
	p.sweeps = map[int]*sweep.Sweep{}
	for _, request := range requests {
		if request.Sweep != 0 && err == nil {
			p.sweeps[request.Sweep], err = p.Store.Sweep(ctx, p.lease.PullID, request.Sweep)
		}
	}
	return requests, err
}

// againAt asks for another pass by a time. The zero time asks for none.
func (p *pass) againAt(t time.Time) { p.next = earliest(p.next, t) }

// lasting reports whether an error should be told on the pull request rather
// than only waited out.
func (p *pass) lasting(ctx context.Context, err error) bool {
	_, throttled := github.Throttled(err, p.Now())
	return err != nil && ctx.Err() == nil && !throttled && (github.Permanent(err) || p.lease.Failures >= patience)
}

// follow moves a decided request on, and brings its reply up to date.
func (p *pass) follow(ctx context.Context, request store.Request) error {
	s := p.sweeps[request.Sweep]
	if s == nil {
		return p.reply(ctx, request, answered(request))
	}
	// News of its run opens a request again, and that must outlast a crash.
	if !s.Active() {
		if err := p.Store.SaveRequest(ctx, p.lease.PullID, request, true); err != nil {
			return err
		}
	}
	err := p.advance(ctx, s)
	return errors.Join(err, p.reply(ctx, request, progress(request, s)))
}
