// Package gitlabci runs sweeps as the multi-node pipeline on GitLab. A task is one test on one GPU.
package gitlabci

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"sweepbot/internal/apierror"
	"sweepbot/internal/disagg"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/sweep"
)

// Name is the backend's, as it is stored.
const Name = "gitlab"

// Backend is the GitLab projects that one repository may use.
type Backend struct {
	client *gitlab.Client
	// repository is its OWNER/NAME, by which the operator grants projects.
	repository string
}

// New makes the backend. With a nil client it can only plan and describe.
func New(client *gitlab.Client, repository string) Backend { return Backend{client, repository} }

// spec is this backend's part of a sweep.RunSpec. Its JSON form is stored.
type spec struct {
	Pipeline disagg.Pipeline `json:"pipeline"`
	// Repository is the name that the repository had when the run was planned.
	Repository string `json:"repository"`
	// Earlier has the chains of each pipeline that this one retries, oldest first.
	Earlier [][]disagg.Chain `json:"earlier,omitempty"`
	// DefaultBranch is set for a scheduled pipeline, whose results count only if they are of that branch.
	DefaultBranch string `json:"default_branch,omitempty"`
}

func (s spec) encode() (sweep.RunSpec, error) {
	detail, err := json.Marshal(s)
	p := s.Pipeline
	return sweep.RunSpec{Workflow: p.Project, Branch: p.Ref, Inputs: p.Variables, TokenInput: disagg.TokenVariable, Detail: detail}, err
}

// decode returns a run's spec, and the chains of its own pipeline as they were last seen.
func decode(run *sweep.Run) (s spec, own []disagg.Chain, err error) {
	if err := json.Unmarshal(run.Spec.Detail, &s); err != nil {
		return s, nil, err
	}
	if run.Detail != nil {
		err = json.Unmarshal(run.Detail, &own)
	}
	return s, own, err
}

// withEarlier lays a pipeline's own chains over those that it retries.
func (s spec) withEarlier(own []disagg.Chain) []disagg.Chain {
	var chains []disagg.Chain
	for _, earlier := range s.Earlier {
		chains = disagg.Overlay(chains, earlier)
	}
	return disagg.Overlay(chains, own)
}

// project opens a run's project. The grant that the run was planned under outlasts a renaming of the repository.
func (b Backend) project(run *sweep.Run) (*gitlab.Project, error) {
	project, err := b.client.Project(b.repository, run.Spec.Workflow)
	if err == nil {
		return project, nil
	}
	s, _, err := decode(run)
	if err != nil {
		return nil, err
	}
	return b.client.Project(s.Repository, run.Spec.Workflow)
}

// Prepare leaves the spec as it is: a pipeline fetches the commit that it is given.
func (b Backend) Prepare(_ context.Context, run *sweep.Run) (sweep.RunSpec, error) {
	_, err := b.project(run)
	return run.Spec, err
}

// Start creates the pipeline.
func (b Backend) Start(ctx context.Context, run *sweep.Run) (int64, error) {
	project, err := b.project(run)
	if err != nil {
		return 0, err
	}
	return project.CreatePipeline(ctx, run.Spec.Branch, run.Inputs())
}

// Find lists the pipelines whose variables hold the run's token.
func (b Backend) Find(ctx context.Context, run *sweep.Run, since time.Time) ([]sweep.Match, error) {
	project, err := b.project(run)
	if err != nil {
		return nil, err
	}
	pipelines, err := project.Pipelines(ctx, run.Spec.Branch, "", since)
	if apierror.Is(err, apierror.Unauthorized) && run.Unsent() {
		// Waiting for a new token would start the pipeline when nobody expects it.
		err = &apierror.Error{Kind: apierror.Forbidden, Message: apierror.Describe(err)}
	}
	if err != nil {
		return nil, err
	}
	return matching(ctx, project, pipelines, run)
}

// maxSearchErrors is how many pipelines may fail to be read before a search stops. It goes on
// after the first, since what it reads is cached and a later search should have little left.
const maxSearchErrors = 4

// matching returns the pipelines that carry a run's token. It finds none only if it has ruled them all out.
func matching(ctx context.Context, project *gitlab.Project, pipelines []gitlab.Pipeline, run *sweep.Run) ([]sweep.Match, error) {
	var found []sweep.Match
	var failures []error
	var refusal error
	for _, pipeline := range pipelines {
		if !slices.Contains([]string{"api", "trigger", ""}, pipeline.Source) || len(failures) == maxSearchErrors {
			continue
		}
		variables, err := project.Variables(ctx, pipeline.ID)
		switch {
		case apierror.Is(err, apierror.RateLimited):
			return nil, err
		case apierror.Is(err, apierror.Forbidden):
			refusal = err
		case err != nil:
			failures = append(failures, err)
		case run.TokenIn(variables[disagg.TokenVariable]):
			found = append(found, sweep.Match{ID: pipeline.ID, Attempt: 1, Ended: statusOf(pipeline.Status).Ended()})
		}
	}
	switch {
	case found != nil:
		return found, nil
	case failures != nil:
		return nil, failures[0]
	// A pipeline that may not be read is somebody else's, unless a send's outcome is unknown.
	case run.Is(sweep.RunSending, sweep.RunLost) || run.Unsent() && run.Resent:
		return nil, refusal
	}
	return nil, nil
}

// Cancel stops a pipeline, or the chains of some GPUs. A GPU that it does not have is no error.
func (b Backend) Cancel(ctx context.Context, run *sweep.Run, id int64, stop sweep.Stop) error {
	project, err := b.project(run)
	if err != nil {
		return err
	}
	if len(stop.Groups) == 0 {
		return project.CancelPipeline(ctx, id)
	}
	jobs, err := project.Jobs(ctx, id)
	if err != nil {
		return err
	}
	chains := grid(disagg.Pipeline{}, jobs, nil)
	var errs []error
	for _, gpu := range stop.Groups {
		errs = append(errs, cancelChain(ctx, project, disagg.ChainOf(chains, gpu)))
	}
	return errors.Join(errs...)
}

// cancelChain goes from the last stage to the first. The test job runs however
// the job before it ends, so cancelling that one first would start the tests.
func cancelChain(ctx context.Context, project *gitlab.Project, chain disagg.Chain) error {
	// Finished tests have cost their GPUs already, and only this job brings their results.
	spareArtifacts := chain.Stage(disagg.TestStage).Status.RanToEnd()
	for _, stage := range slices.Backward(chain.Stages) {
		if stage.Status.Ended() || spareArtifacts && stage.Name == disagg.ArtifactsStage {
			continue
		}
		if err := project.CancelJob(ctx, stage.Job); err != nil {
			return fmt.Errorf("cancel the %s job of %s: %w", stage.Name, chain.GPU, err)
		}
	}
	return nil
}

// Repack plans new pipelines for the failed tests of the tasks' GPUs.
func (Backend) Repack(run *sweep.Run, tasks []sweep.Task) ([]sweep.Pack, error) {
	s, own, err := decode(run)
	if err != nil || len(tasks) == 0 {
		return nil, err
	}
	gpus := sweep.Groups(tasks)
	pipelines := []disagg.Pipeline{s.Pipeline.Only(gpus)}
	if run.ExternalID != 0 {
		pipelines, err = disagg.Retry(s.Pipeline, s.withEarlier(own), gpus)
		if err != nil {
			return nil, err
		}
		s.Earlier = append(s.Earlier, own)
	}
	var packs []sweep.Pack
	for _, pipeline := range pipelines {
		s.Pipeline = pipeline
		pack := sweep.Pack{Cost: costOf(pipeline)}
		pack.Spec, err = s.encode()
		if err != nil {
			return nil, err
		}
		for _, task := range tasksOf(pipeline) {
			// The run may have one task for all of a chain, if its tests were not known.
			pack.Tasks = append(pack.Tasks, task.ID, taskID(task.Group, ""))
		}
		packs = append(packs, pack)
	}
	return packs, nil
}
