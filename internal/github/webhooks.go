package github

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/palantir/go-githubapp/githubapp"
	"github.com/rs/zerolog"
)

// maxWebhookSize is the most that GitHub sends.
const maxWebhookSize = 25 << 20

// WebhookRoute is where GitHub delivers events.
const WebhookRoute = githubapp.DefaultWebhookRoute

// Webhook is a verified delivery.
type Webhook struct {
	Delivery string
	// SentAt is when GitHub sent it, to the second.
	SentAt time.Time
	// Late means that the delivery failed, and was fetched afterwards.
	Late bool
	// Repository has only Installation set for an InstallationEvent.
	Repository Repository
	Event      Event
}

// Receiver stores a webhook. GitHub is answered with success only once it has returned nil.
type Receiver func(context.Context, Webhook) error

// Webhooks verifies deliveries, and passes on those that may call for work.
func (a *App) Webhooks(receive Receiver) http.Handler {
	dispatcher := githubapp.NewEventDispatcher([]githubapp.EventHandler{eventHandler{a, receive}}, a.secret)
	return http.MaxBytesHandler(dispatcher, maxWebhookSize)
}

type eventHandler struct {
	app     *App
	receive Receiver
}

func (eventHandler) Handles() []string { return slices.Collect(maps.Keys(decoders)) }

func (h eventHandler) Handle(ctx context.Context, kind, delivery string, payload []byte) error {
	hook, err := decodeWebhook(kind, payload)
	if err == nil && delivery == "" {
		err = errors.New("missing delivery id")
	}
	if err != nil {
		return githubapp.ValidationError{EventType: kind, DeliveryID: delivery, Cause: err}
	}
	hook.Delivery = delivery
	hook.SentAt = time.Now().Truncate(time.Second) // As GitHub's times are, with which it is compared.
	return h.app.deliver(ctx, hook, h.receive)
}

// deliver passes on the webhooks of the owners that the App serves.
func (a *App) deliver(ctx context.Context, hook Webhook, receive Receiver) error {
	if hook.Event == nil || hook.Repository.Installation == 0 {
		return nil
	}
	if _, aboutInstallation := hook.Event.(InstallationEvent); !aboutInstallation && !a.Allows(hook.Repository.Owner) {
		zerolog.Ctx(ctx).Warn().Str("repository", hook.Repository.FullName()).Msg("Ignoring a webhook: its owner is not on the allow-list")
		return nil
	}
	return receive(ctx, hook)
}
