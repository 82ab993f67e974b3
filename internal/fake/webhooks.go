package fake

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const deliveryTimeout = 10 * time.Second

// Delivery is one attempt to send a webhook. None is retried unasked.
type Delivery struct {
	GUID, Event, Action string
	Payload             string
	// Done is set once the delivery has been answered, has failed or was dropped.
	Done bool
	// Status is the receiver's answer, or 0 when there was none.
	Status     int
	Redelivery bool
	// ID and At are what the API lists it under, once it is done. A lost one has neither.
	// At is when this attempt began, not when the event happened or the answer came.
	ID int64
	At time.Time

	installation, repository int64
}

func (d *Delivery) clone() Delivery { return *d }

type webhooks struct {
	urls []string
	// sent counts the deliveries taken from queue, and so says whose turn it is in urls.
	sent                     int
	paused, dropping, losing bool
	// log has all deliveries, queue those to send, and history those that the API lists.
	log, queue, history []*Delivery
	// copied is a copy of log, or nil once that has changed.
	copied []Delivery
}

func (h *webhooks) copyLog() []Delivery {
	if h.copied == nil {
		h.copied = clones(h.log)
	}
	return h.copied
}

// SetWebhookURL says where deliveries go. They wait for as long as it is empty.
func (g *GitHub) SetWebhookURL(url string) { g.SetWebhookURLs(url) }

// SetWebhookURLs lets receivers take turns, as behind a load balancer with no
// health check: the turn of one that is down is a failed delivery.
func (g *GitHub) SetWebhookURLs(urls ...string) {
	defer g.edit()()
	g.hooks.urls = where(urls, func(url string) bool { return url != "" })
}

// PauseWebhooks holds deliveries back, or releases them in their order.
func (g *GitHub) PauseWebhooks(paused bool) {
	defer g.edit()()
	g.hooks.paused = paused
}

// DropWebhooks fails the deliveries of the events that happen while it is set.
// The API lists them with the status code 0, and they can be redelivered.
func (g *GitHub) DropWebhooks(dropping bool) {
	defer g.edit()()
	g.hooks.dropping = dropping
}

// LoseWebhooks is like DropWebhooks, but the API never lists the deliveries.
func (g *GitHub) LoseWebhooks(losing bool) {
	defer g.edit()()
	g.hooks.losing = losing
}

// Redeliver sends a delivery again under its GUID, as GitHub does on request.
func (g *GitHub) Redeliver(d Delivery) {
	defer g.edit()()
	g.redeliver(d)
}

// Duplicate sends a delivery's payload again under a new GUID.
func (g *GitHub) Duplicate(d Delivery) {
	defer g.edit()()
	d.GUID = newGUID()
	d.Redelivery = false
	g.hooks.enqueue(g.hooks.attempt(d))
}

func (s *site) redeliver(d Delivery) {
	d.Redelivery = true
	s.hooks.enqueue(s.hooks.attempt(d))
}

// attempt logs a new attempt to send what d holds.
func (h *webhooks) attempt(d Delivery) *Delivery {
	d.Done = false
	d.Status = 0
	d.ID = 0
	d.At = time.Time{}
	h.log = append(h.log, &d)
	h.copied = nil
	return &d
}

func (h *webhooks) enqueue(d *Delivery) { h.queue = append(h.queue, d) }

// post sends a new event on its way.
func (s *site) post(event Delivery, payload any) {
	event.GUID = newGUID()
	event.Payload = string(mustJSON(payload))
	d := s.hooks.attempt(event)
	switch mishap := s.chaos.webhookMishap(); {
	case s.hooks.losing:
		d.Done = true
	case s.hooks.dropping || mishap == Dropped:
		s.conclude(d, 0, s.now())
	case mishap == Reordered:
		time.AfterFunc(s.chaos.delay(), func() {
			defer s.edit()()
			s.hooks.enqueue(d)
		})
	case mishap == Duplicated:
		s.hooks.enqueue(d)
		s.hooks.enqueue(s.hooks.attempt(event))
	default:
		s.hooks.enqueue(d)
	}
}

func (s *site) conclude(d *Delivery, status int, attempted time.Time) {
	d.Done = true
	d.Status = status
	d.ID = s.newID()
	d.At = attempted
	s.hooks.history = append(s.hooks.history, d)
	s.hooks.copied = nil
}

func newGUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // It never fails.
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// deliver sends the queued webhooks one at a time until ctx ends.
func (s *site) deliver(ctx context.Context) {
	for ctx.Err() == nil {
		s.mu.Lock()
		d, url := s.hooks.take()
		changed := s.changed
		s.mu.Unlock()
		if d == nil {
			select {
			case <-changed:
			case <-ctx.Done():
			}
			continue
		}
		attempted := s.now()
		status := s.send(ctx, url, d)
		done := s.edit()
		s.conclude(d, status, attempted)
		done()
	}
}

// take returns the delivery to send now, if any, and where to.
func (h *webhooks) take() (d *Delivery, url string) {
	if h.paused || len(h.urls) == 0 || len(h.queue) == 0 {
		return nil, ""
	}
	d, url = h.queue[0], h.urls[h.sent%len(h.urls)]
	h.queue = h.queue[1:]
	h.sent++
	return d, url
}

func (s *site) send(ctx context.Context, url string, d *Delivery) (status int) {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(d.Payload))
	if err != nil {
		return 0
	}
	for name, value := range d.headers(s.app.secret) {
		request.Header.Set(name, value)
	}
	// A kept connection could lead to a receiver that has since been restarted.
	request.Close = true
	// GitHub follows no redirect, and so neither does a bare transport.
	answer, err := s.api.Client().Transport.RoundTrip(request)
	if err != nil {
		return 0
	}
	defer answer.Body.Close()
	return answer.StatusCode
}

func (d *Delivery) headers(secret string) map[string]string {
	signature := hmac.New(sha256.New, []byte(secret))
	signature.Write([]byte(d.Payload))
	return map[string]string{
		"Content-Type":        "application/json",
		"X-GitHub-Event":      d.Event,
		"X-GitHub-Delivery":   d.GUID,
		"X-Hub-Signature-256": "sha256=" + hex.EncodeToString(signature.Sum(nil)),
	}
}
