package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	gh "github.com/google/go-github/v60/github"

	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

// maxLogSize is how much of a job's log is searched. Those of real benchmarks are a few MiB.
const maxLogSize = 64 << 20

// Collect reads the results in the artifacts of a run of these jobs.
func (a Actions) Collect(ctx context.Context, id int64, jobs []matrix.Job) (results.Harvest, error) {
	r := a.repo
	listed, err := pages(func(page gh.ListOptions) ([]*gh.Artifact, *gh.Response, error) {
		list, response, err := r.api.Actions.ListWorkflowRunArtifacts(ctx, r.owner, r.name, id, &page)
		if err != nil {
			return nil, nil, fmt.Errorf("list the run's artifacts: %w", err)
		}
		return list.Artifacts, response, nil
	})
	if err != nil {
		return results.Harvest{}, err
	}
	artifacts := make([]results.Artifact, len(listed))
	for i, artifact := range listed {
		artifacts[i] = results.Artifact{ID: artifact.GetID(), Name: artifact.GetName(), Size: artifact.GetSizeInBytes()}
	}
	return results.Collect(artifacts, jobs, func(artifact results.Artifact) (archive []byte, err error) {
		locate := func(ctx context.Context) (*url.URL, *gh.Response, error) {
			return r.api.Actions.DownloadArtifact(ctx, r.owner, r.name, artifact.ID, 1)
		}
		err = r.download(ctx, "the artifact "+artifact.Name, locate, func(body io.Reader) error {
			// An archive that is cut off here no longer opens, which is then reported.
			archive, err = io.ReadAll(io.LimitReader(body, results.MaxArchiveSize))
			return err
		})
		if NotFound(err) {
			return nil, results.ErrGone
		}
		return archive, err
	})
}

// WhyFailed reads the telling lines of a job's log.
func (a Actions) WhyFailed(ctx context.Context, job int64) (lines []string, err error) {
	r := a.repo
	locate := func(ctx context.Context) (*url.URL, *gh.Response, error) {
		return r.api.Actions.GetWorkflowJobLogs(ctx, r.owner, r.name, job, 1)
	}
	err = r.download(ctx, "a job's log", locate, func(body io.Reader) error {
		lines = results.TellingLines(io.LimitReader(body, maxLogSize))
		return nil
	})
	return lines, err
}

// download reads what GitHub keeps on another host, behind the signed link that locate asks for.
func (r *Repo) download(ctx context.Context, what string, locate func(context.Context) (*url.URL, *gh.Response, error), read func(io.Reader) error) error {
	// go-github makes its request past the client, and so past its timeout.
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	link, response, err := locate(ctx)
	if err != nil && response != nil {
		err = cmp.Or(gh.CheckResponse(response.Response), err) // Its own error does not tell the status.
	}
	if err != nil {
		return fmt.Errorf("locate %s: %w", what, err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link.String(), nil)
	if err != nil {
		return err
	}
	reply, err := r.app.downloads.Do(request)
	if err != nil {
		// The error itself would put the signed link in the log.
		return fmt.Errorf("download %s: %w", what, errors.Unwrap(err))
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("download %s: %s", what, reply.Status)
	}
	return read(reply.Body)
}
