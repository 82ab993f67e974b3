package gitlab

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"sweepbot/internal/apierror"
)

// Job is a job of a pipeline.
type Job struct {
	ID        int64
	Name, URL string
	// Status is GitLab's word.
	Status string
	// Uploaded means that it has left an archive, of ArchiveSize bytes, which may have expired since.
	Uploaded    bool
	ArchiveSize int64
}

// Jobs lists a pipeline's latest job of each name, in the order of their ids.
func (p *Project) Jobs(ctx context.Context, pipeline int64) ([]Job, error) {
	listed, err := list("the pipeline's jobs", func(page gl.PaginationOptionFunc) ([]*gl.Job, *gl.Response, error) {
		return p.client.api.Jobs.ListPipelineJobs(p.path, pipeline, &gl.ListJobsOptions{ListOptions: gl.ListOptions{PerPage: pageSize}}, gl.WithContext(ctx), page)
	})
	jobs := make([]Job, len(listed))
	for i, job := range listed {
		jobs[i] = Job{
			ID: job.ID, Name: job.Name, URL: job.WebURL, Status: job.Status,
			Uploaded: job.ArtifactsExpireAt != nil, ArchiveSize: job.ArtifactsFile.Size, // Only an upload sets that time.
		}
	}
	slices.SortFunc(jobs, func(a, b Job) int { return cmp.Compare(a.ID, b.ID) })
	return jobs, err
}

// Archive downloads what a job has uploaded. Past MaxArchiveSize the error is ErrTooLarge.
func (p *Project) Archive(ctx context.Context, job Job) ([]byte, error) {
	if job.ArchiveSize > MaxArchiveSize {
		return nil, ErrTooLarge
	}
	content, _, err := p.client.downloads.Jobs.GetJobArtifacts(p.path, job.ID, gl.WithContext(ctx))
	if _, cutOff := errors.AsType[*http.MaxBytesError](err); cutOff {
		return nil, ErrTooLarge
	}
	if err != nil {
		return nil, wrap("download the archive", err)
	}
	return io.ReadAll(content)
}

// CancelJob asks for a job to stop. One that is ending or has ended is no error.
func (p *Project) CancelJob(ctx context.Context, id int64) error {
	_, _, err := p.client.api.Jobs.CancelJob(p.path, id, gl.WithContext(ctx))
	refusal := wrap("cancel a job", err)
	if !apierror.Permanent(refusal) {
		return refusal
	}
	// GitLab also refuses to cancel such a job.
	job, _, err := p.client.api.Jobs.GetJob(p.path, id, gl.WithContext(ctx))
	if err == nil && slices.Contains([]string{"success", "failed", "canceled", "skipped", "canceling"}, job.Status) {
		return nil
	}
	return refusal
}
