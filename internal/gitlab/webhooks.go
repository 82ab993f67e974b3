package gitlab

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/rs/zerolog"
)

// A pipeline's event lists its jobs and variables, in some tens of kilobytes.
const maxWebhookSize = 2 << 20

// event is what we read of a pipeline's or a job's webhook. It only tells us to read the pipeline.
type event struct {
	Kind       string `json:"object_kind"`
	PipelineID int64  `json:"pipeline_id"`
	Attributes struct {
		ID int64 `json:"id"`
	} `json:"object_attributes"`
	Project struct {
		Path string `json:"path_with_namespace"`
	} `json:"project"`
}

// pipeline is the id of the pipeline that changed, or 0 for an event of another kind.
func (e event) pipeline() int64 {
	switch e.Kind {
	case "pipeline":
		return e.Attributes.ID
	case "build":
		return e.PipelineID
	}
	return 0
}

// Webhooks receives GitLab's pipeline and job events, and tells changed of each.
// With no secret it refuses them all.
func Webhooks(secret string, changed func(ctx context.Context, project string, pipelineID int64) error) http.Handler {
	// Comparing digests keeps the secret's length from showing in the time taken.
	want := sha256.Sum256([]byte(secret))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := sha256.Sum256([]byte(r.Header.Get("X-Gitlab-Token"))); secret == "" || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			http.Error(w, "The webhook's secret token must equal "+envWebhookSecret+", which must be set.", http.StatusUnauthorized)
			return
		}
		var e event
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxWebhookSize)).Decode(&e)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			http.Error(w, "The event is too large.", http.StatusRequestEntityTooLarge)
			return
		}
		if err != nil {
			http.Error(w, "The body is not a GitLab event in JSON.", http.StatusBadRequest)
			return
		}
		if e.pipeline() > 0 && e.Project.Path != "" {
			if err := changed(r.Context(), e.Project.Path, e.pipeline()); err != nil {
				zerolog.Ctx(r.Context()).Error().Err(err).Int64("pipeline", e.pipeline()).Msg("Could not note a GitLab event")
				http.Error(w, "The event could not be stored.", http.StatusInternalServerError)
				return
			}
		}
		w.WriteHeader(http.StatusNoContent)
	})
}
