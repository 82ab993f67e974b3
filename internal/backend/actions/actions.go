// Package actions runs sweeps as GitHub Actions workflow runs, and adopts those that a repository starts by itself.
package actions

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"sweepbot/internal/apierror"
	"sweepbot/internal/commands"
	"sweepbot/internal/github"
	"sweepbot/internal/matrix"
	"sweepbot/internal/sweep"
)

// Name is the backend's, as it is stored.
const Name = commands.DefaultBackend

// Backend is one repository's workflows.
type Backend struct{ repo *github.Repo }

// New makes the backend. With a nil repo it can only plan and describe.
func New(repo *github.Repo) Backend { return Backend{repo} }

// spec is this backend's part of a sweep.RunSpec. Its JSON form is stored.
type spec struct {
	// Jobs are those that the run's inputs give. A task's Job is an index into them.
	Jobs []matrix.Job `json:"jobs"`
	// Extra are the parts of the jobs that run only because no narrower command exists.
	Extra []matrix.Job `json:"extra,omitempty"`
	// Title is text that the run's title will hold, where no token can be in it.
	Title string `json:"title,omitempty"`
	// Head is set where the run starts on a pull request's own branch, which must still be at this commit.
	Head   string `json:"head,omitempty"`
	Canary bool   `json:"canary,omitempty"`
	// Adopted is set for a run of the repository's own.
	Adopted *adoption `json:"adopted,omitempty"`
}

func specOf(run *sweep.Run) (spec, error) {
	var s spec
	err := json.Unmarshal(run.Spec.Detail, &s)
	return s, err
}

// Prepare settles the branch as late as possible, since a dispatch takes a branch and not a commit.
func (b Backend) Prepare(ctx context.Context, run *sweep.Run) (sweep.RunSpec, error) {
	prepared := run.Spec
	s, err := specOf(run)
	if err != nil || run.IsRerun() {
		return prepared, err
	}
	if s.Head == "" {
		// The default branch may have been renamed since the run was planned.
		repository, err := b.repo.Repository(ctx)
		prepared.Branch = repository.DefaultBranch
		return prepared, err
	}
	tip, err := b.repo.Tip(ctx, prepared.Branch)
	if err != nil && !apierror.Is(err, apierror.NotFound) {
		return prepared, err
	}
	if tip != s.Head {
		return prepared, &apierror.Error{Kind: apierror.Invalid, Message: "the branch moved before the run could start. Ask again to sweep its new head"}
	}
	return prepared, nil
}

// Start dispatches the workflow, or re-runs the failed jobs of an earlier attempt.
func (b Backend) Start(ctx context.Context, run *sweep.Run) (int64, error) {
	if run.IsRerun() {
		return 0, b.repo.RerunFailedJobs(ctx, run.ExternalID)
	}
	return b.repo.Dispatch(ctx, run.Spec.Workflow, run.Spec.Branch, run.Inputs())
}

// Find lists the App's runs that could be this one. Without a token it goes by branch, title and time.
func (b Backend) Find(ctx context.Context, run *sweep.Run, since time.Time) ([]sweep.Match, error) {
	if run.IsRerun() {
		return b.findRerun(ctx, run)
	}
	filter := github.RunFilter{Workflow: run.Spec.Workflow, Since: since}
	matches := func(r github.Run) bool { return run.TokenIn(r.Title) }
	if run.Token == "" {
		s, err := specOf(run)
		if err != nil {
			return nil, err
		}
		filter.Branch = run.Spec.Branch
		matches = func(r github.Run) bool { return !r.CreatedAt.Before(since) && strings.Contains(r.Title, s.Title) }
	}
	listed, err := b.repo.DispatchedRuns(ctx, filter)
	var found []sweep.Match
	for _, r := range listed {
		if matches(r) {
			found = append(found, matchOf(r))
		}
	}
	return found, err
}

func (b Backend) findRerun(ctx context.Context, run *sweep.Run) ([]sweep.Match, error) {
	current, err := b.repo.Run(ctx, run.ExternalID)
	if err != nil || current.Attempt <= run.Spec.RerunAfter {
		return nil, err
	}
	return []sweep.Match{matchOf(current)}, nil
}

func matchOf(r github.Run) sweep.Match {
	return sweep.Match{ID: r.ID, Attempt: r.Attempt, Ended: r.Conclusion != ""}
}

// Cancel asks for a workflow run to stop. It has no parts that could stop alone.
func (b Backend) Cancel(ctx context.Context, _ *sweep.Run, id int64, stop sweep.Stop) error {
	return b.repo.CancelRun(ctx, id, stop.Force)
}

// Repack re-runs the run in place. GitHub does that only once it has ended badly, and for all its failed jobs.
func (Backend) Repack(run *sweep.Run, _ []sweep.Task) ([]sweep.Pack, error) {
	if !run.Is(sweep.RunFinished) || run.Conclusion == sweep.ConclusionSuccess {
		return nil, nil
	}
	rerun := run.Spec
	rerun.RerunAfter = run.Attempt
	return []sweep.Pack{{Spec: rerun}}, nil
}
