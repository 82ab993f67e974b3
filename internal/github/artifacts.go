package github

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	gh "github.com/google/go-github/v60/github"

	"sweepbot/internal/apierror"
	"sweepbot/internal/repo"
)

// Artifact is an archive that a run has uploaded. Ids do not rise with time.
type Artifact struct {
	ID        int64
	Name      string
	Size      int64
	CreatedAt time.Time
	Expired   bool
}

// Artifacts lists those of all attempts of a run.
func (r *Repo) Artifacts(ctx context.Context, run int64) ([]Artifact, error) {
	return pages("list the run's artifacts", func(page gh.ListOptions) ([]Artifact, *gh.Response, error) {
		list, response, err := r.api.Actions.ListWorkflowRunArtifacts(ctx, r.owner, r.name, run, &page)
		if err != nil {
			return nil, nil, err
		}
		if list.Artifacts == nil {
			return nil, nil, errMalformed
		}
		artifacts := make([]Artifact, len(list.Artifacts))
		for i, a := range list.Artifacts {
			artifacts[i] = Artifact{ID: a.GetID(), Name: a.GetName(), Size: a.GetSizeInBytes(), CreatedAt: a.GetCreatedAt().Time, Expired: a.GetExpired()}
		}
		return artifacts, response, nil
	})
}

// DownloadArtifact reads up to limit bytes of an artifact's zip archive. It keeps small
// ones that are whole, so that reading a run's results again costs few requests.
func (r *Repo) DownloadArtifact(ctx context.Context, id, limit int64) ([]byte, error) {
	key := r.key(fmt.Sprint("artifact ", id))
	archive, cached := repo.CacheGet[[]byte](r.app.smallFiles, key)
	if cached {
		return archive, nil
	}
	locate := func(ctx context.Context) (*url.URL, *gh.Response, error) {
		return r.api.Actions.DownloadArtifact(ctx, r.owner, r.name, id, 1)
	}
	err := r.download(ctx, "an artifact", locate, func(body io.Reader) (err error) {
		archive, err = io.ReadAll(io.LimitReader(body, limit))
		return err
	})
	if err != nil {
		return nil, err
	}
	if _, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive))); err == nil && len(archive) <= smallFile {
		repo.CachePut(r.app.smallFiles, key, archive, int64(cap(archive)))
	}
	return archive, nil
}

// ReadJobLog hands a job's log to read.
func (r *Repo) ReadJobLog(ctx context.Context, job int64, read func(io.Reader) error) error {
	locate := func(ctx context.Context) (*url.URL, *gh.Response, error) {
		return r.api.Actions.GetWorkflowJobLogs(ctx, r.owner, r.name, job, 1)
	}
	return r.download(ctx, "a job's log", locate, read)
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
		return wrap("locate "+what, err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link.String(), nil)
	if err != nil {
		return err
	}
	reply, err := r.app.downloads.Do(request)
	if err != nil {
		// The error itself would put the signed link in the log.
		return wrap("download "+what, errors.Unwrap(err))
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		refusal := &apierror.Error{Kind: apierror.KindOfStatus(reply.StatusCode), Status: reply.StatusCode, Message: "its download link answered " + reply.Status}
		return wrap("download "+what, refusal)
	}
	return wrap("download "+what, read(reply.Body))
}
