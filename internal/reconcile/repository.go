package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"sweepbot/internal/apierror"
	"sweepbot/internal/github"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

const (
	// runsPerMinute is how many runs of the default branch are adopted, to stay within the rate limit.
	runsPerMinute = 5
	// sweepMemory is how long a repository's ended sweeps are still loaded. It covers the rereading of their results.
	sweepMemory = time.Hour
)

// repoPass is a pass over a repository as a whole. It finds what no webhook told, looks after
// the sweeps that belong to no pull request, such as the runs of the default branch, and watches their results.
type repoPass struct {
	*pass
	defaultBranch string
	settings      branchSettings
}

func (p *pass) runRepository(ctx context.Context) (err error) {
	p.sweeps, err = p.Store.RecentSweeps(ctx, p.lease, p.Now().Add(-sweepMemory))
	if err != nil {
		return err
	}
	if err := p.runSteps(ctx, p.eachSweep(p.followRuns), p.eachSweep(p.autoRetry)); err != nil {
		return err
	}
	return p.runSteps(ctx, p.syncAndStart, p.eachSweep(p.stopRuns), p.eachSweep(p.finish))
}

// syncAndStart takes the steps that need the default branch.
func (p *pass) syncAndStart(ctx context.Context) error {
	repository, err := p.github.Repository(ctx)
	if errors.Is(err, github.ErrHidden) && p.lease.CheckDue {
		// The next sync must wait until the App is seen to be installed, or it could take in what was typed meanwhile.
		return errors.Join(err, p.Store.MarkChecked(ctx, p.lease, "", "", true))
	}
	if err != nil {
		return err
	}
	settings, err := p.commits.settings(ctx, repository.DefaultBranch)
	if apierror.Permanent(err) {
		return nil // It is empty, or the App may not read it. Its pull requests tell of that.
	}
	if err != nil {
		return err
	}
	r := &repoPass{pass: p, defaultBranch: repository.DefaultBranch, settings: settings}
	start := func(ctx context.Context, s *sweep.Sweep) error { return p.start(ctx, s, r.defaultBranch) }
	return p.runSteps(ctx, r.sync, r.adoptOwnRuns, p.eachSweep(start), r.watch)
}

// adoptOwnRuns adopts, newest first, the default branch's runs that have ended. Their results are the baselines.
func (r *repoPass) adoptOwnRuns(ctx context.Context) error {
	runs, err := r.Store.OwnRuns(ctx, r.lease)
	errs := []error{err}
	settledRuns := 0
	for _, run := range slices.Backward(runs) {
		if settledRuns == runsPerMinute || r.saveErr != nil {
			r.wakeAt(r.Now().Add(time.Minute))
			break
		}
		state, err := r.settleOwnRun(ctx, run, func(ctx context.Context, adopter Adopter) (bool, error) { return r.adopt(ctx, adopter, run) })
		errs = append(errs, err)
		if state == ownRunSettled {
			settledRuns++
		}
	}
	return errors.Join(errs...)
}

// adopt reports false for a run that has yet to end. Its event or the next sync brings it up again.
func (r *repoPass) adopt(ctx context.Context, adopter Adopter, run store.OwnRun) (settled bool, err error) {
	// A backend that lists its own runs has picked them. GitHub tells of every workflow's.
	if _, picked := adopter.(OwnRunLister); !picked {
		if benchmarks, err := r.settings.runsBenchmarks(run.Workflow); !benchmarks || err != nil {
			return true, err
		}
	}
	own, err := adopter.Inspect(ctx, run.Workflow, run.ID)
	if err != nil || !own.Ended {
		return false, err
	}
	own.OfBranch = true
	commit := cmp.Or(own.Commit, r.settings.tree.Commit())
	before, err := r.commitBefore(ctx, commit, own.Pushed)
	if err != nil {
		return false, err
	}
	target, err := r.newTarget(r.commits.change(ctx, r.defaultBranch, before, commit))
	if err != nil {
		return false, err
	}
	planned, err := adopter.Adopt(target, own)
	if err != nil {
		return false, err
	}
	return true, r.addAdopted(ctx, run, own, planned, "", true)
}

// commitBefore is the parent of a push, whose new changelog entries tell look-alike keys apart. Any other run changes nothing.
func (r *repoPass) commitBefore(ctx context.Context, commit string, pushed bool) (string, error) {
	if !pushed {
		return commit, nil
	}
	revision, err := r.github.Revision(ctx, commit)
	if len(revision.Parents) == 0 {
		return commit, err
	}
	return revision.Parents[0], nil
}
