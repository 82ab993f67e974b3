package gitlab

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Route is a method and a path below /api/v4/projects/PROJECT.
type Route string

// The routes that are served.
const (
	CreatePipeline  Route = "POST /pipeline"
	TriggerPipeline Route = "POST /trigger/pipeline"
	ListPipelines   Route = "GET /pipelines"
	GetPipeline     Route = "GET /pipelines/{id}"
	GetVariables    Route = "GET /pipelines/{id}/variables"
	ListJobs        Route = "GET /pipelines/{id}/jobs"
	CancelPipeline  Route = "POST /pipelines/{id}/cancel"
	GetJob          Route = "GET /jobs/{id}"
	CancelJob       Route = "POST /jobs/{id}/cancel"
	GetArtifacts    Route = "GET /jobs/{id}/artifacts"
	// ArtifactLink is where GetArtifacts redirects to, in object storage.
	ArtifactLink Route = "GET the artifacts' link"
)

// object is a JSON object.
type object = map[string]any

// reply is an answer that is yet to be written, so that a fault can replace it.
type reply struct {
	status int
	header map[string]string
	body   any
}

func refuse(status int) reply {
	return reply{status: status, body: object{"message": fmt.Sprintf("%d %s", status, http.StatusText(status))}}
}

func (g *GitLab) handlers() map[Route]func(*http.Request) reply {
	return map[Route]func(*http.Request) reply{
		CreatePipeline: g.createPipeline, TriggerPipeline: g.triggerPipeline, ListPipelines: g.listPipelines,
		GetPipeline: g.onPipeline(g.getPipeline), GetVariables: g.onPipeline(getVariables), ListJobs: g.onPipeline(g.listJobs),
		CancelPipeline: g.onPipeline(g.cancelPipeline), GetJob: g.onJob(g.getJob), CancelJob: g.onJob(g.cancelJob), GetArtifacts: g.onJob(g.getArtifacts),
	}
}

func (g *GitLab) routes() http.Handler {
	mux := http.NewServeMux()
	for route, handle := range g.handlers() {
		mux.HandleFunc(strings.Replace(string(route), " ", " /api/v4/projects/{project}", 1), func(w http.ResponseWriter, r *http.Request) {
			g.serve(route, w, r, func() reply {
				defer g.edit()()
				switch {
				case route != TriggerPipeline && r.Header.Get("Private-Token") != AccessToken:
					return refuse(http.StatusUnauthorized)
				case !strings.EqualFold(r.PathValue("project"), g.options.Project):
					return refuse(http.StatusNotFound)
				}
				return handle(r)
			})
		})
	}
	return mux
}

func (r reply) write(w http.ResponseWriter) {
	for name, value := range r.header {
		w.Header().Set(name, value)
	}
	if archive, isArchive := r.body.([]byte); isArchive {
		w.Header().Set("Content-Type", "application/zip")
		_, _ = w.Write(archive) // The client may have gone.
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.body) // The client may have gone.
}

func idOf(r *http.Request) int64 {
	id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64)
	return id
}

// page answers with the page that is asked for of a list, newest first.
func (g *GitLab) page(r *http.Request, items []object) reply {
	slices.SortFunc(items, func(a, b object) int { return int(b["id"].(int64) - a["id"].(int64)) })
	query := r.URL.Query()
	number, _ := strconv.Atoi(query.Get("page"))
	size, err := strconv.Atoi(query.Get("per_page"))
	if err != nil || size < 1 {
		size = 20
	}
	number = max(number, 1)
	size = min(size, g.options.PageSize)
	answer := reply{status: http.StatusOK, body: append([]object{}, items[min((number-1)*size, len(items)):min(number*size, len(items))]...)}
	if number*size < len(items) {
		query.Set("page", strconv.Itoa(number+1))
		answer.header = map[string]string{
			"X-Next-Page": query.Get("page"),
			"Link":        fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.EscapedPath(), query.Encode()),
		}
	}
	return answer
}
