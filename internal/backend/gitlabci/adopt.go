package gitlabci

import (
	"context"
	"time"

	"sweepbot/internal/apierror"
	"sweepbot/internal/disagg"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/sweep"
)

// OwnRuns lists the ended scheduled pipelines that have changed since a time, and that may have tested the default branch.
// It lists none where the repository names no project, or may not use it; a command tells of that.
func (b Backend) OwnRuns(ctx context.Context, settings repo.Settings, defaultBranch string, since time.Time) ([]plan.OwnRun, error) {
	const source = "schedule"
	path := string(settings.Disagg.Project)
	project, err := b.client.Project(b.repository, path)
	if apierror.Is(err, apierror.NotConfigured) {
		return nil, nil
	}
	pipelines, err := project.Pipelines(ctx, string(settings.Disagg.Ref), source, since)
	if err != nil {
		return nil, err
	}
	var runs []plan.OwnRun
	for _, pipeline := range pipelines {
		if pipeline.Source != source || !statusOf(pipeline.Status).Ended() {
			continue
		}
		variables, err := project.Variables(ctx, pipeline.ID)
		if err != nil && !apierror.Permanent(err) {
			return nil, err
		}
		// GitLab need not show a schedule's variables, so its results have the last word.
		if disagg.MayTest(variables, b.repository, defaultBranch) {
			runs = append(runs, ownRun(path, pipeline))
		}
	}
	return runs, nil
}

func ownRun(project string, p gitlab.Pipeline) plan.OwnRun {
	return plan.OwnRun{ID: p.ID, Workflow: project, Title: "scheduled pipeline", URL: p.URL, CreatedAt: p.CreatedAt, Ended: statusOf(p.Status).Ended()}
}

// Inspect reads a scheduled pipeline of a project.
func (b Backend) Inspect(ctx context.Context, path string, id int64) (plan.OwnRun, error) {
	project, err := b.client.Project(b.repository, path)
	if err != nil {
		return plan.OwnRun{}, err
	}
	pipeline, err := project.Pipeline(ctx, id)
	return ownRun(path, pipeline), err
}

// NeedsReplan is never true, since a scheduled pipeline has no tasks.
func (Backend) NeedsReplan(*sweep.Run, plan.OwnRun) bool { return false }

// Adopt plans a scheduled pipeline. Only its results tell what it has tested.
func (b Backend) Adopt(t *plan.Target, own plan.OwnRun) (*plan.Plan, error) {
	runSpec, err := spec{Pipeline: disagg.Pipeline{Project: own.Workflow}, Repository: b.repository, DefaultBranch: t.Pull.DefaultBranch}.encode()
	runSpec.TokenInput = ""
	planned := t.NewPlan(Name, sweep.Adopted)
	planned.Runs = []*sweep.Run{sweep.NewRun(runSpec, nil)}
	return planned, err
}
