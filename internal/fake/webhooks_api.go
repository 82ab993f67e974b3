package fake

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"sweepbot/internal/lists"

	"github.com/google/go-github/v60/github"
)

const (
	deliveryRetention = 3 * 24 * time.Hour
	cursorPrefix      = "v1_"
)

func (s *site) getHookConfig(*call) (reply, error) {
	url := s.app.hookURL
	if url == "" && len(s.hooks.urls) > 0 {
		url = s.hooks.urls[0]
	}
	return ok(github.HookConfig{URL: orNull(url), ContentType: new("json"), InsecureSSL: new("0"), Secret: new("********")}), nil
}

func (s *site) keeps(d *Delivery) bool { return s.now().Sub(d.At) <= deliveryRetention }

// hasStatus is the list's filter, by which a delivery with no answer is neither.
func (d *Delivery) hasStatus(filter string) bool {
	switch filter {
	case "success":
		return d.Status >= http.StatusOK && d.Status < http.StatusBadRequest
	case "failure":
		return d.Status >= http.StatusBadRequest
	}
	return true
}

func (s *site) listDeliveries(c *call) (reply, error) {
	from := s.lastID
	if cursor := c.query.Get("cursor"); cursor != "" {
		var err error
		from, err = strconv.ParseInt(strings.TrimPrefix(cursor, cursorPrefix), 10, 64)
		if err != nil {
			return reply{}, refuse(http.StatusBadRequest, "Invalid cursor")
		}
	}
	var listed []*Delivery
	for _, d := range slices.Backward(s.hooks.history) {
		if d.ID > from || !s.keeps(d) || !d.hasStatus(c.query.Get("status")) {
			continue
		}
		if len(listed) == c.pageSize() {
			c.link("next", "cursor", fmt.Sprint(cursorPrefix, d.ID))
			break
		}
		listed = append(listed, d)
	}
	return ok(lists.Map(listed, (*Delivery).summaryJSON)), nil
}

func (s *site) delivery(id int64) (*Delivery, error) {
	i, found := slices.BinarySearchFunc(s.hooks.history, id, func(d *Delivery, id int64) int { return cmp.Compare(d.ID, id) })
	if !found || !s.keeps(s.hooks.history[i]) {
		return nil, errNotFound
	}
	return s.hooks.history[i], nil
}

func (s *site) getDelivery(c *call) (reply, error) {
	d, err := s.delivery(c.id("delivery"))
	if err != nil {
		return reply{}, err
	}
	type message struct {
		Headers map[string]string `json:"headers"`
		Payload json.RawMessage   `json:"payload"`
	}
	return ok(struct {
		deliveryJSON
		Request  message `json:"request"`
		Response message `json:"response"`
	}{d.summaryJSON(), message{d.headers(s.app.secret), json.RawMessage(d.Payload)}, message{}}), nil
}

func (s *site) requestRedelivery(c *call) (reply, error) {
	d, err := s.delivery(c.id("delivery"))
	if err != nil {
		return reply{}, err
	}
	s.redeliver(*d)
	return accepted(), nil
}

type deliveryJSON struct {
	github.HookDelivery
	Action         *string `json:"action"`
	InstallationID int64   `json:"installation_id"`
	RepositoryID   *int64  `json:"repository_id"`
}

func (d *Delivery) summaryJSON() deliveryJSON {
	status := "OK"
	if d.Status == 0 {
		status = "failed to connect to host"
	} else if d.Status >= http.StatusMultipleChoices {
		status = fmt.Sprint("Invalid HTTP Response: ", d.Status)
	}
	return deliveryJSON{github.HookDelivery{
		ID: &d.ID, GUID: &d.GUID, Event: &d.Event, DeliveredAt: stamp(d.At), Redelivery: &d.Redelivery,
		Duration: new(0.0), Status: &status, StatusCode: &d.Status,
	}, orNull(d.Action), d.installation, orNull(d.repository)}
}
