package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/disagg"
	"sweepbot/internal/github"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

// maxLogs is how many failed jobs of a run have their logs read. More tend to fail alike.
const maxLogs = 10

// backend is a platform, with the steps in which the two differ.
type backend interface {
	sweep.Backend
	// gather is the run at index i with a status read at a time, and with the
	// results and logs that this makes available. It reports whether any result is new.
	gather(ctx context.Context, s *sweep.Sweep, i int, status sweep.Status, at time.Time) (run sweep.Run, fresh bool, err error)
	// stop takes the next step in cancelling what a run says is to be cancelled.
	stop(ctx context.Context, run sweep.Run, now time.Time) error
	// describe words one of its errors for a pull request.
	describe(err error) string
}

// backendOf returns an error, for the pull request, if the operator does not allow the plan's.
func (p *pass) backendOf(plan *sweep.Plan) (backend, error) {
	pipeline := plan.Pipeline()
	if pipeline == nil {
		return actions{p.github.Actions(), p.Store, p.lease.Repo}, nil
	}
	project, err := p.GitLab.Project(p.lease.Repository.FullName(), pipeline.Project)
	return pipelines{project}, err
}

type actions struct {
	github.Actions
	store *store.Store
	repo  int64
}

func (actions) describe(err error) string { return github.Describe(err) }

func (a actions) gather(ctx context.Context, s *sweep.Sweep, i int, status sweep.Status, at time.Time) (sweep.Run, bool, error) {
	before, run, jobs := s.Runs[i], s.Observed(i, status, at), s.Plan.Orders[i].Jobs
	if s.Number != 0 { // A run of the default branch has no comment to show logs in.
		run.Failed = a.explain(ctx, run.Failed)
	}
	harvested := before.State != sweep.Running && before.Attempt == run.Attempt && before.Harvest.Rows != nil
	if run.State != sweep.Finished || run.Void || harvested {
		return run, false, nil
	}
	harvest, err := a.Collect(ctx, run.ID, jobs)
	if github.Permanent(err) {
		zerolog.Ctx(ctx).Error().Err(err).Msg("GitHub refuses the artifacts")
		harvest.Problems = []string{"could not download the results: " + github.Describe(err)}
	} else if err != nil {
		return run, false, err
	}
	run = s.Harvested(i, run, harvest, sweep.Nodes(jobs, status.Jobs))
	return run, true, a.store.SaveTimings(ctx, a.repo, sweep.Timings(s.Plan.Orders[i], status.Jobs), at)
}

// explain adds the telling lines to the first few broken jobs. The summary does not wait for a log that cannot be had.
func (a actions) explain(ctx context.Context, failed []sweep.JobStatus) []sweep.JobStatus {
	failed, broken := slices.Clone(failed), 0
	for i, job := range failed {
		if !job.Broke() {
			continue
		}
		if broken++; broken > maxLogs || job.LogRead {
			continue
		}
		lines, err := a.WhyFailed(ctx, job.ID)
		if failed[i].Log, failed[i].LogRead = lines, err == nil; err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Int64("job", job.ID).Msg("Could not read a failed job's log")
		}
	}
	return failed
}

func (a actions) stop(ctx context.Context, run sweep.Run, now time.Time) error {
	switch {
	case run.StopSentAt.IsZero():
		return a.Cancel(ctx, run.ID)
	case run.IgnoresCancel(now):
		return a.ForceCancel(ctx, run.ID)
	}
	return nil
}

type pipelines struct{ *gitlab.Project }

func (pipelines) describe(err error) string { return gitlab.Describe(err) }

func (g pipelines) gather(ctx context.Context, s *sweep.Sweep, i int, status sweep.Status, at time.Time) (sweep.Run, bool, error) {
	pipeline, known := *s.Plan.Orders[i].Pipeline, s.Runs[i].Chains
	chains, err := g.Chains(ctx, status.ID, pipeline, known)
	if err != nil && chains == nil {
		return sweep.Run{}, false, err
	} else if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("Could not download a chain's archive; the other chains go on")
	}
	fresh := slices.ContainsFunc(chains, func(c disagg.Chain) bool {
		return c.From != 0 && !slices.ContainsFunc(known, func(k disagg.Chain) bool { return k.From == c.From })
	})
	return s.Observed(i, status, at).WithChains(pipeline, chains), fresh, nil
}

func (g pipelines) stop(ctx context.Context, run sweep.Run, now time.Time) error {
	if !run.Stop {
		return g.CancelChains(ctx, run.ID, run.StopChains)
	} else if run.StopSentAt.IsZero() || run.IgnoresCancel(now) {
		return g.Cancel(ctx, run.ID)
	}
	return nil
}
