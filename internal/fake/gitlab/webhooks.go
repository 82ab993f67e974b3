package gitlab

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"time"
)

const deliveryTimeout = 10 * time.Second

// Delivery is one webhook.
type Delivery struct {
	Pipeline int64
	Done     bool
	// Status is the answer, or 0 where there was none.
	Status int

	url, event string
	body       []byte
}

// SetWebhook sends later changes to an address, with WebhookSecret. With "" nothing is sent.
func (g *GitLab) SetWebhook(url string) {
	defer g.edit()()
	g.hookURL = url
}

// announce queues a pipeline's event when it ends, and a job's for any other change.
func (g *GitLab) announce(p *Pipeline) {
	if g.hookURL == "" {
		return
	}
	event, fields := "Job Hook", object{"object_kind": "build", "pipeline_id": p.ID}
	if ended(p.Status()) {
		event = "Pipeline Hook"
		fields = object{"object_kind": "pipeline", "object_attributes": g.pipelineJSON(p)}
	}
	fields["project"] = object{"path_with_namespace": g.options.Project}
	body, err := json.Marshal(fields)
	must(err)
	g.deliveries = append(g.deliveries, Delivery{Pipeline: p.ID, url: g.hookURL, event: event, body: body})
}

// deliver sends each webhook once, in order.
func (g *GitLab) deliver(ctx context.Context) {
	for {
		state, err := g.Wait(ctx, func(s State) bool { return !s.Delivered() })
		if err != nil {
			return
		}
		next := state.nextDelivery()
		status := state.Deliveries[next].send(ctx)
		done := g.edit()
		g.deliveries[next].Done, g.deliveries[next].Status = true, status
		done()
	}
}

func (d Delivery) send(ctx context.Context) int {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.url, bytes.NewReader(d.body))
	if err != nil {
		return 0
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Gitlab-Event": {d.event}, "X-Gitlab-Token": {WebhookSecret}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}
