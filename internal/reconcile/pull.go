package reconcile

import (
	"context"
	"slices"
	"time"

	"sweepbot/internal/commands"
	"sweepbot/internal/gate"
	"sweepbot/internal/github"
	"sweepbot/internal/inbox"
	"sweepbot/internal/plan"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

// pullPass is a pass over a pull request that has been read from GitHub.
type pullPass struct {
	*pass
	pull github.Pull
	// settingUp has the repository's own runs that this pass has looked at, and
	// whether each is on the present head and has yet to list its benchmarks.
	settingUp map[int64]bool
	// readiness is kept for all that the pass publishes. It is nil until it is judged.
	readiness *gate.Readiness
	// recheckAt is when the checks have to be made again although no event asks for that.
	recheckAt time.Time
	// conflictToClear means that the check has found one that the settings want cleared unasked.
	conflictToClear bool
}

func (p *pass) onPull(pull github.Pull) *pullPass {
	return &pullPass{pass: p, pull: pull, settingUp: map[int64]bool{}}
}

// runPull learns what has happened, decides what was asked, acts on all that, and then tells of it.
func (p *pass) runPull(ctx context.Context) error {
	requests, err := p.Store.UndecidedRequests(ctx, p.lease)
	if err != nil {
		return err
	}
	p.sweeps, err = p.Store.Sweeps(ctx, p.lease.Repository.ID, p.lease.Subject)
	if err != nil {
		return err
	}
	if err := p.runSteps(ctx, p.eachSweep(p.followRuns), p.eachSweep(p.autoRetry)); err != nil {
		return err
	}
	// The pull request is read after the requests, so that it cannot show an older head than a commenter saw.
	pull, err := p.github.Pull(ctx, p.lease.Pull)
	if err != nil {
		decide := func(ctx context.Context) error { return p.decideWithoutPull(ctx, requests, err) }
		return p.runSteps(ctx, decide, p.eachSweep(p.stopRuns), p.eachSweep(p.finish), p.postReplies)
	}
	pp := p.onPull(pull)
	return p.runSteps(ctx,
		pp.adoptOwnRuns,
		// These two go before the requests, which must not count on a run that is about to be dropped, or repeat one that is retried.
		p.eachSweep(pp.handlePullChange),
		p.eachSweep(p.autoRetry),
		func(ctx context.Context) error { return pp.decideAll(ctx, requests) },
		p.eachSweep(pp.advanceInquiry),
		pp.startRuns,
		p.eachSweep(p.stopRuns),
		p.eachSweep(p.finish),
		pp.recompareAfterNewBaselines,
		pp.confirmUnasked,
		pp.updateFooter,
		p.postReplies,
		pp.publishChecks,
	)
}

// handlePullChange cancels the sweep of a closed pull request, and checks that of an open one against a new head.
func (p *pullPass) handlePullChange(ctx context.Context, s *sweep.Sweep) error {
	if s.UpToDateWith(p.pull.Open, p.pull.Head) {
		return nil
	}
	if !p.pull.Open {
		s.Cancel("The pull request was closed.")
		return p.save(ctx, s)
	}
	changed, err := guarded(ctx, func(ctx context.Context) (map[sweep.TaskID]bool, error) { return p.changedTasks(ctx, s) })
	if err != nil && !isFileError(err) && !shouldReportError(err, p.lease.Failures) {
		return err
	}
	// Only what is left of a run counts, so that must be known as of now.
	if len(changed) > 0 {
		if err := p.refreshRuns(ctx, s); err != nil {
			return err
		}
	}
	s.HandlePush(p.pull.Head, changed)
	return p.save(ctx, s)
}

// changedTasks names the sweep's tasks that pushes have changed. In doubt a
// task is unchanged, as cancelling throws hours of work away.
func (p *pullPass) changedTasks(ctx context.Context, s *sweep.Sweep) (map[sweep.TaskID]bool, error) {
	tasks := s.Tasks()
	planned := map[sweep.TaskID]sweep.Fingerprint{}
	for _, task := range tasks {
		planned[task.ID] = task.Fingerprint
	}
	// A push cannot change the base commit, those of a bisect, or a task that is not tied to a config.
	if s.Purpose == sweep.Baseline || s.Purpose == sweep.Bisect || !slices.ContainsFunc(tasks, func(t sweep.Task) bool { return t.Fingerprint.Own != "" }) {
		return nil, nil
	}
	present, err := p.targetAt(ctx, p.pull.Head)
	if err != nil || present.Impact.Head.Errors != nil {
		return nil, err
	}
	now, err := present.Fingerprints(tasks)
	tasks = plan.ChangedTasks(tasks, planned, now)
	if err != nil || len(tasks) == 0 {
		return nil, err
	}
	// The sweep ran a test merge, so a task also differs from the bare head where only the base changed it.
	earlier, err := p.targetAt(ctx, s.Head)
	if err != nil {
		return nil, err
	}
	then, err := earlier.Fingerprints(tasks)
	if err != nil {
		return nil, err
	}
	changed := map[sweep.TaskID]bool{}
	for _, task := range plan.ChangedTasks(tasks, then, now) {
		changed[task.ID] = true
	}
	return changed, nil
}

// startRuns admits and sends what is unsent, unless a cancellation is yet to be decided.
func (p *pullPass) startRuns(ctx context.Context) error {
	var since time.Time
	for _, s := range p.sweeps {
		if s.WantsToSend() {
			since = earliest(since, s.RequestedAt)
		}
	}
	if since.IsZero() {
		return nil
	}
	if pending, err := p.cancelPending(ctx, since); pending || err != nil {
		return err
	}
	return p.eachSweep(func(ctx context.Context, s *sweep.Sweep) error {
		if !s.UpToDateWith(p.pull.Open, p.pull.Head) {
			return nil // An earlier step has failed to check it, and the pass will be repeated.
		}
		return p.start(ctx, s, p.pull.DefaultBranch)
	})(ctx)
}

// cancelPending reports whether a cancellation has yet to be decided. It first asks GitHub
// for any since a time, because its webhook may have been lost or may be late.
func (p *pullPass) cancelPending(ctx context.Context, since time.Time) (bool, error) {
	comments, err := p.github.Comments(ctx, p.lease.Pull, since.Add(-overlap))
	if err != nil {
		return false, err
	}
	// The log of deliveries covers a review's lost webhook, but not one that came after a restored backup.
	if slices.ContainsFunc(p.sweeps, func(s *sweep.Sweep) bool { return s.WantsToSend() && s.CreatedAt.Before(p.startedAt) }) {
		reviews, err := p.github.Reviews(ctx, p.lease.Pull)
		if err != nil {
			return false, err
		}
		comments = append(comments, reviews...)
	}
	for _, event := range inbox.ListedCommands(comments, p.lease.Repository.CommandsSince) {
		if isCancel(*event.Request) && !event.Request.AskedAt.Before(since) && p.Now().Sub(event.Request.AskedAt) < commandLife {
			event.Request = inbox.LateRequest(*event.Request, comments)
			if err := p.record(ctx, event, 0); err != nil {
				return false, err
			}
		}
	}
	requests, err := p.Store.UndecidedRequests(ctx, p.lease)
	return slices.ContainsFunc(requests, isCancel), err
}

func isCancel(request store.Request) bool {
	command, _ := commands.Parse(request.Body) // A mistake cancels nothing.
	return command != nil && command.Verb == commands.Cancel
}
