package github

import (
	"context"
	"fmt"
	"slices"
	"time"

	gh "github.com/google/go-github/v60/github"
	"github.com/palantir/go-githubapp/githubapp"
	"github.com/rs/zerolog"

	"sweepbot/internal/apierror"
)

const (
	// maxDeliveryPages is more than other lists get: each job of each run makes three deliveries.
	maxDeliveryPages = 2000
	// pageTries keeps one passing error from undoing the reading of a long log.
	pageTries = 3
	// replayMemory is how many GUIDs are remembered. Those that call for no work are stored nowhere else.
	replayMemory = 10_000
)

// Delivery is one attempt by GitHub to send a webhook.
type Delivery struct {
	ID         int64
	GUID, Kind string
	At         time.Time
	// Status is the receiver's answer, or 0. Outcome is GitHub's wording of it, such as "timed out".
	Status  int
	Outcome string
}

// Accepted reports whether the attempt got a 2xx.
func (d Delivery) Accepted() bool { return d.Status/100 == 2 }

func deliveryOf(d *gh.HookDelivery) Delivery {
	return Delivery{d.GetID(), d.GetGUID(), d.GetEvent(), d.GetDeliveredAt().Time, d.GetStatusCode(), d.GetStatus()}
}

// ReplayMissed passes to receive, oldest first, the webhooks since a time that were
// never accepted. It skips those that isStored has on record, and those of single
// jobs, which reading their run replaces. It stops at the first failure, so that a
// later call keeps the order.
func (a *App) ReplayMissed(ctx context.Context, since time.Time, isStored func(ctx context.Context, guid string) (bool, error), receive Receiver) error {
	attempts, err := a.attempts(ctx, since)
	if err != nil {
		return err
	}
	for _, delivery := range neverAccepted(attempts) {
		if a.replayed.Contains(delivery.GUID) {
			continue
		}
		stored, err := isStored(ctx, delivery.GUID)
		if err != nil {
			return err
		}
		if !stored {
			if err := a.replay(ctx, delivery, receive); err != nil {
				return fmt.Errorf("catch up on the delivery %s: %w", delivery.GUID, err)
			}
		}
		a.replayed.Add(delivery.GUID, struct{}{})
	}
	return nil
}

// attempts lists, newest first, those since a time that could ask something of
// us. GitHub's own filter for failures may miss timeouts, so it is not used.
func (a *App) attempts(ctx context.Context, since time.Time) ([]Delivery, error) {
	since = since.Truncate(time.Second) // As GitHub's times are.
	var attempts []Delivery
	options := gh.ListCursorOptions{PerPage: pageSize}
	for range maxDeliveryPages {
		page, response, err := a.deliveryPage(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, listed := range page {
			if d := deliveryOf(listed); !d.At.Before(since) && d.Kind != "workflow_job" && decoders[d.Kind] != nil {
				attempts = append(attempts, d)
			}
		}
		if response.Cursor == "" || len(page) == 0 || page[len(page)-1].GetDeliveredAt().Before(since) {
			return attempts, nil
		}
		options.Cursor = response.Cursor
	}
	// An error would recur for good, and then not even the newest would be caught up on.
	zerolog.Ctx(ctx).Warn().Int("limit", maxDeliveryPages*pageSize).Msg("Older deliveries are too many to look through")
	return attempts, nil
}

func (a *App) deliveryPage(ctx context.Context, options gh.ListCursorOptions) (page []*gh.HookDelivery, response *gh.Response, err error) {
	for range pageTries {
		page, response, err = a.api.Apps.ListHookDeliveries(ctx, &options)
		err = wrap("list the App's deliveries", err)
		if !apierror.Is(err, apierror.Unavailable) {
			break
		}
	}
	return page, response, err
}

// neverAccepted takes attempts newest first, and returns oldest first the first
// attempt of each delivery that no attempt got through.
func neverAccepted(attempts []Delivery) []Delivery {
	settled := map[string]bool{}
	for _, attempt := range attempts {
		settled[attempt.GUID] = settled[attempt.GUID] || attempt.Accepted()
	}
	var missed []Delivery
	for _, attempt := range slices.Backward(attempts) {
		if !settled[attempt.GUID] {
			missed = append(missed, attempt)
			settled[attempt.GUID] = true
		}
	}
	return missed
}

// replay fetches a delivery's payload and handles it. One that can never be
// handled is passed over, or it would hold back all that follow.
func (a *App) replay(ctx context.Context, d Delivery, receive Receiver) error {
	log := zerolog.Ctx(ctx).With().Str(githubapp.LogKeyDeliveryID, d.GUID).Str(githubapp.LogKeyEventType, d.Kind).Logger()
	whole, _, err := a.api.Apps.GetHookDelivery(ctx, d.ID)
	err = wrap("read a delivery", err)
	if err != nil && !apierror.Is(err, apierror.NotFound) {
		return err
	}
	payload := whole.GetRequest().GetRawPayload()
	if len(payload) == 0 {
		log.Warn().Msg("GitHub no longer has a missed delivery")
		return nil
	}
	hook, err := decodeWebhook(d.Kind, payload)
	if err != nil {
		log.Warn().Err(err).Msg("A missed delivery cannot be read")
		return nil
	}
	hook.Delivery = d.GUID
	hook.SentAt = d.At
	hook.Late = true
	return a.deliver(log.WithContext(ctx), hook, receive)
}

// LastDelivery returns the newest attempt, or nil if GitHub remembers none.
func (a *App) LastDelivery(ctx context.Context) (*Delivery, error) {
	page, _, err := a.api.Apps.ListHookDeliveries(ctx, &gh.ListCursorOptions{PerPage: 1})
	if err != nil || len(page) == 0 {
		return nil, wrap("list the App's deliveries", err)
	}
	return new(deliveryOf(page[0])), nil
}
