package fake

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/go-github/v60/github"
)

const deliveryTimeout = 10 * time.Second

// Delivery is one attempt to send a webhook. None is retried unasked.
type Delivery struct {
	GUID, Event, Action string
	Payload             string
	// Done is set once the delivery has been answered, has failed or was dropped.
	Done bool
	// Status is the receiver's answer, or 0 when there was none.
	Status int
}

func (d *Delivery) clone() Delivery { return *d }

type webhooks struct {
	url              string
	paused, dropping bool
	log              []*Delivery
	// next is where the courier stands in log.
	next int
}

// SetWebhookURL says where deliveries go. They wait for as long as it is empty.
func (g *GitHub) SetWebhookURL(url string) {
	defer g.edit()()
	g.hooks.url = url
}

// PauseWebhooks holds deliveries back, or releases them in their order.
func (g *GitHub) PauseWebhooks(paused bool) {
	defer g.edit()()
	g.hooks.paused = paused
}

// DropWebhooks loses the events that happen while it is set. They are still
// recorded, and can be redelivered.
func (g *GitHub) DropWebhooks(dropping bool) {
	defer g.edit()()
	g.hooks.dropping = dropping
}

// Redeliver sends a delivery again under its GUID, as GitHub does on request.
func (g *GitHub) Redeliver(d Delivery) {
	defer g.edit()()
	d.Done, d.Status = false, 0
	g.hooks.log = append(g.hooks.log, &d)
}

// Duplicate sends a delivery's payload again under a new GUID.
func (g *GitHub) Duplicate(d Delivery) {
	d.GUID = newGUID()
	g.Redeliver(d)
}

// payload has the fields of all events.
type payload struct {
	Action          string                  `json:"action"`
	Number          int                     `json:"number,omitempty"`
	Before          string                  `json:"before,omitempty"`
	After           string                  `json:"after,omitempty"`
	Changes         *github.EditChange      `json:"changes,omitempty"`
	Label           *labelJSON              `json:"label,omitempty"`
	PullRequest     *pullJSON               `json:"pull_request,omitempty"`
	Issue           *github.Issue           `json:"issue,omitempty"`
	Comment         *github.IssueComment    `json:"comment,omitempty"`
	CheckRun        *checkJSON              `json:"check_run,omitempty"`
	CheckSuite      *suiteJSON              `json:"check_suite,omitempty"`
	RequestedAction *github.RequestedAction `json:"requested_action,omitempty"`
	MergeGroup      *github.MergeGroup      `json:"merge_group,omitempty"`
	Workflow        *github.Workflow        `json:"workflow,omitempty"`
	WorkflowRun     *runJSON                `json:"workflow_run,omitempty"`
	WorkflowJob     *jobJSON                `json:"workflow_job,omitempty"`
	Repository      repositoryJSON          `json:"repository"`
	Sender          *github.User            `json:"sender"`
	Installation    github.Installation     `json:"installation"`
}

// emit queues an event, if the App subscribes to it.
func (g *GitHub) emit(event, sender string, p payload) {
	if !slices.Contains(g.app.Events, event) {
		return
	}
	p.Repository, p.Sender = g.repositoryJSON(g.owner), g.userJSON(sender)
	p.Installation = github.Installation{ID: new(InstallationID), NodeID: nodeID(InstallationID)}
	g.hooks.log = append(g.hooks.log, &Delivery{
		GUID: newGUID(), Event: event, Action: p.Action, Payload: string(mustJSON(p)), Done: g.hooks.dropping,
	})
}

func mustJSON(p payload) []byte {
	body, err := json.Marshal(p)
	if err != nil {
		panic(err) // A payload holds only text, whole numbers and times.
	}
	return body
}

func newGUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // It never fails.
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// deliver sends the queued webhooks one at a time until ctx ends.
func (g *GitHub) deliver(ctx context.Context) {
	for ctx.Err() == nil {
		g.mu.Lock()
		d, url, changed := g.hooks.take(), g.hooks.url, g.changed
		g.mu.Unlock()
		if d == nil {
			select {
			case <-changed:
			case <-ctx.Done():
			}
			continue
		}
		status := g.post(ctx, url, d)
		done := g.edit()
		d.Done, d.Status = true, status
		done()
	}
}

// take returns the delivery to send now, if any.
func (h *webhooks) take() *Delivery {
	for !h.paused && h.url != "" && h.next < len(h.log) {
		d := h.log[h.next]
		h.next++
		if !d.Done {
			return d
		}
	}
	return nil
}

func (g *GitHub) post(ctx context.Context, url string, d *Delivery) (status int) {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	body := []byte(d.Payload)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0
	}
	signature := hmac.New(sha256.New, []byte(g.app.secret))
	signature.Write(body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(github.EventTypeHeader, d.Event)
	request.Header.Set(github.DeliveryIDHeader, d.GUID)
	request.Header.Set(github.SHA256SignatureHeader, "sha256="+hex.EncodeToString(signature.Sum(nil)))
	// A kept connection could lead to a receiver that has since been restarted.
	request.Close = true
	response, err := g.api.Client().Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}
