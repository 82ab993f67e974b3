package gitlab

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// definitionSHA is the commit of the project that defines the pipeline.
const definitionSHA = "5151515151515151515151515151515151515151"

const keepArtifacts = 30 * 24 * time.Hour

func (g *GitLab) createPipeline(r *http.Request) reply {
	var request struct {
		Ref       string
		Variables []struct{ Key, Value string }
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		return refuse(http.StatusBadRequest)
	}
	variables := map[string]string{}
	for _, variable := range request.Variables {
		variables[variable.Key] = variable.Value
	}
	return g.created("api", request.Ref, variables)
}

func (g *GitLab) triggerPipeline(r *http.Request) reply {
	var request struct {
		Ref, Token string
		Variables  map[string]string
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		return refuse(http.StatusBadRequest)
	}
	if request.Token != TriggerToken {
		return refuse(http.StatusNotFound)
	}
	return g.created("trigger", request.Ref, request.Variables)
}

func (g *GitLab) created(source, ref string, variables map[string]string) reply {
	why := "Reference not found"
	if ref == Ref {
		if p := g.create(source, variables); p != nil {
			return reply{status: http.StatusCreated, body: g.pipelineJSON(p)}
		}
		why = "Pipeline filtered out by workflow rules."
	}
	return reply{status: http.StatusBadRequest, body: object{"message": object{"base": []string{why}}}}
}

func (g *GitLab) pipelineJSON(p *Pipeline) object {
	return object{
		"id": p.ID, "status": p.Status(), "source": p.Source, "ref": Ref, "sha": definitionSHA, "created_at": p.Created, "updated_at": p.Updated,
		"web_url": fmt.Sprintf("%s/%s/-/pipelines/%d", WebURL, g.options.Project, p.ID),
	}
}

func (g *GitLab) listPipelines(r *http.Request) reply {
	query := r.URL.Query()
	is := func(name, value string) bool { return !query.Has(name) || query.Get(name) == value }
	after := func(name string, at time.Time) bool {
		since, _ := time.Parse(time.RFC3339, query.Get(name))
		return !at.Before(since)
	}
	var listed []object
	for _, p := range g.pipelines {
		if is("ref", Ref) && is("source", p.Source) && after("created_after", p.Created) && after("updated_after", p.Updated) {
			listed = append(listed, g.pipelineJSON(p))
		}
	}
	return g.page(r, listed)
}

func (g *GitLab) onPipeline(handle func(*http.Request, *Pipeline) reply) func(*http.Request) reply {
	return func(r *http.Request) reply {
		if p := g.pipeline(idOf(r)); p != nil {
			return handle(r, p)
		}
		return refuse(http.StatusNotFound)
	}
}

func (g *GitLab) getPipeline(_ *http.Request, p *Pipeline) reply {
	return reply{status: http.StatusOK, body: g.pipelineJSON(p)}
}

// getVariables leaves out a schedule's variables, which GitLab keeps with the schedule.
func getVariables(_ *http.Request, p *Pipeline) reply {
	listed := []object{}
	for _, name := range slices.Sorted(maps.Keys(p.Variables)) {
		if p.Source != "schedule" {
			listed = append(listed, object{"key": name, "value": p.Variables[name], "variable_type": "env_var"})
		}
	}
	return reply{status: http.StatusOK, body: listed}
}

func (g *GitLab) cancelPipeline(r *http.Request, p *Pipeline) reply {
	for i, job := range p.Jobs {
		if !ended(job.Status) {
			p.Jobs[i].Status = Canceled
		}
	}
	g.proceed(p)
	return g.getPipeline(r, p)
}

func (g *GitLab) listJobs(r *http.Request, p *Pipeline) reply {
	var listed []object
	for _, job := range p.Jobs {
		listed = append(listed, g.jobJSON(p, job))
	}
	return g.page(r, listed)
}

func (g *GitLab) jobJSON(p *Pipeline, job Job) object {
	fields := object{
		"id": job.ID, "name": job.Name(), "stage": strings.Replace(job.Stage, "validate", ".pre", 1), "status": job.Status, "pipeline": object{"id": p.ID},
		"web_url": fmt.Sprintf("%s/%s/-/jobs/%d", WebURL, g.options.Project, job.ID),
	}
	switch {
	case job.expired:
		fields["artifacts_expire_at"] = p.Created
	case job.archive != nil:
		fields["artifacts_expire_at"] = p.Created.Add(keepArtifacts)
		fields["artifacts_file"] = object{"filename": "artifacts.zip", "size": job.size}
	}
	return fields
}

func (g *GitLab) job(id int64) (*Pipeline, *Job) {
	for _, p := range g.pipelines {
		if i := slices.IndexFunc(p.Jobs, func(j Job) bool { return j.ID == id }); i >= 0 {
			return p, &p.Jobs[i]
		}
	}
	return nil, nil
}

func (g *GitLab) onJob(handle func(*Pipeline, *Job) reply) func(*http.Request) reply {
	return func(r *http.Request) reply {
		if p, job := g.job(idOf(r)); job != nil {
			return handle(p, job)
		}
		return refuse(http.StatusNotFound)
	}
}

func (g *GitLab) getJob(p *Pipeline, job *Job) reply {
	return reply{status: http.StatusOK, body: g.jobJSON(p, *job)}
}

func (g *GitLab) cancelJob(p *Pipeline, job *Job) reply {
	if ended(job.Status) {
		return refuse(http.StatusForbidden)
	}
	job.Status = Canceled
	g.proceed(p)
	return reply{status: http.StatusCreated, body: g.jobJSON(p, *job)}
}

func (g *GitLab) getArtifacts(_ *Pipeline, job *Job) reply {
	if job.archive == nil || job.expired {
		return refuse(http.StatusNotFound)
	}
	return reply{status: http.StatusFound, header: map[string]string{"Location": fmt.Sprintf("%s/%d?signature=simulated", g.storage.URL, job.ID)}}
}

// serveStorage plays object storage. It refuses a request that brings GitLab's token along.
func (g *GitLab) serveStorage(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.ParseInt(strings.TrimPrefix(r.URL.Path, "/"), 10, 64)
	g.serve(ArtifactLink, w, r, func() reply {
		defer g.edit()()
		_, job := g.job(id)
		if job == nil || job.archive == nil || r.Header.Get("Private-Token") != "" {
			return refuse(http.StatusBadRequest)
		}
		return reply{status: http.StatusOK, body: job.archive}
	})
}
