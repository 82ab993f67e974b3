package gitlab

import (
	"context"
	"fmt"
	"maps"
	"net/http/httptrace"
	"slices"
	"sync/atomic"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"sweepbot/internal/apierror"
	"sweepbot/internal/repo"
)

// Pipeline is a pipeline as GitLab has it.
type Pipeline struct {
	ID  int64
	URL string
	// Status and Source are GitLab's words. An older GitLab names no source.
	Status, Source string
	CreatedAt      time.Time
}

// CreatePipeline starts a pipeline on a ref, and returns its id. Unless an error
// has NoEffect set, a pipeline may exist all the same.
func (p *Project) CreatePipeline(ctx context.Context, ref string, variables map[string]string) (int64, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	pipeline, err := p.create(ctx, ref, variables)
	if err == nil {
		return pipeline.ID, nil
	}
	failure := apierror.Of(wrap("create the pipeline", err))
	failure.NoEffect = failure.NoEffect || !connected.Load()
	// Waiting for a new token would start the pipeline when nobody expects it.
	if failure.Kind == apierror.Unauthorized {
		failure.Kind = apierror.Forbidden
	}
	return 0, &failure
}

func (p *Project) create(ctx context.Context, ref string, variables map[string]string) (*gl.Pipeline, error) {
	if token := p.client.settings.triggerToken(p.path); token != "" {
		request := &gl.RunPipelineTriggerOptions{Ref: &ref, Token: &token, Variables: variables}
		pipeline, _, err := p.client.api.PipelineTriggers.RunPipelineTrigger(p.path, request, gl.WithContext(ctx))
		return pipeline, err
	}
	var list []*gl.PipelineVariableOptions
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, &gl.PipelineVariableOptions{Key: &name, Value: new(variables[name])})
	}
	pipeline, _, err := p.client.api.Pipelines.CreatePipeline(p.path, &gl.CreatePipelineOptions{Ref: &ref, Variables: &list}, gl.WithContext(ctx))
	return pipeline, err
}

// Probe asks for one pipeline, to learn whether the access token may read the project.
func (p *Project) Probe(ctx context.Context) error {
	_, _, err := p.client.api.Pipelines.ListProjectPipelines(p.path, &gl.ListProjectPipelinesOptions{ListOptions: gl.ListOptions{PerPage: 1}}, gl.WithContext(ctx))
	return wrap("read the project", err)
}

// Pipeline reads a pipeline. It is NotFound only if its project can be read.
func (p *Project) Pipeline(ctx context.Context, id int64) (Pipeline, error) {
	read, _, err := p.client.api.Pipelines.GetPipeline(p.path, id, gl.WithContext(ctx))
	err = checked("read the pipeline", err, read != nil && read.ID == id)
	if apierror.Is(err, apierror.NotFound) && p.Probe(ctx) != nil {
		return Pipeline{}, &apierror.Error{Message: apierror.Describe(err)}
	}
	if err != nil {
		return Pipeline{}, err
	}
	return Pipeline{ID: id, URL: read.WebURL, Status: read.Status, Source: string(read.Source), CreatedAt: timeOf(read.CreatedAt)}, nil
}

// Pipelines lists, newest first, those of a ref that have changed since a time. A source other than "" narrows them.
func (p *Project) Pipelines(ctx context.Context, ref, source string, since time.Time) ([]Pipeline, error) {
	filter := gl.ListProjectPipelinesOptions{ListOptions: gl.ListOptions{PerPage: pageSize}, Ref: &ref, UpdatedAfter: &since}
	if source != "" {
		filter.Source = &source
	}
	listed, err := list("the pipelines", func(page gl.PaginationOptionFunc) ([]*gl.PipelineInfo, *gl.Response, error) {
		return p.client.api.Pipelines.ListProjectPipelines(p.path, &filter, gl.WithContext(ctx), page)
	})
	pipelines := make([]Pipeline, len(listed))
	for i, info := range listed {
		pipelines[i] = Pipeline{ID: info.ID, URL: info.WebURL, Status: info.Status, Source: info.Source, CreatedAt: timeOf(info.CreatedAt)}
	}
	return pipelines, err
}

// Variables reads those that a pipeline was started with. That is Forbidden
// for somebody else's pipeline, unless the token is a maintainer's.
func (p *Project) Variables(ctx context.Context, id int64) (map[string]string, error) {
	key := fmt.Sprint(p.path, " ", id)
	if known, cached := repo.CacheGet[map[string]string](p.client.variables, key); cached {
		return known, nil
	}
	listed, _, err := p.client.api.Pipelines.GetPipelineVariables(p.path, id, gl.WithContext(ctx))
	if err != nil {
		return nil, wrap(fmt.Sprint("read the variables of pipeline ", id), err)
	}
	variables, size := map[string]string{}, 0
	for _, variable := range listed {
		variables[variable.Key] = variable.Value
		size += len(variable.Key) + len(variable.Value)
	}
	if size > 0 { // An empty list may be a bad reply.
		repo.CachePut(p.client.variables, key, variables, int64(size))
	}
	return variables, nil
}

// CancelPipeline asks for a pipeline to stop. GitLab accepts that of one that has ended, too.
func (p *Project) CancelPipeline(ctx context.Context, id int64) error {
	pipeline, _, err := p.client.api.Pipelines.CancelPipelineBuild(p.path, id, gl.WithContext(ctx))
	return checked("cancel the pipeline", err, pipeline != nil && pipeline.ID == id)
}

func timeOf(t *time.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return *t
}
