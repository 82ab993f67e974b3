package server

import (
	"context"
	"errors"
	"math"
	"reflect"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/apierror"
	"sweepbot/internal/backend/gitlabci"
	"sweepbot/internal/github"
	"sweepbot/internal/inbox"
	"sweepbot/internal/store"
)

// receive stores what a webhook from GitHub means.
func (s *Server) receive(ctx context.Context, hook github.Webhook) error {
	err := s.storeWebhook(ctx, hook)
	if err != nil && ctx.Err() == nil {
		s.writeFailedAt.Store(time.Now().UnixMilli())
	}
	return err
}

func (s *Server) storeWebhook(ctx context.Context, hook github.Webhook) error {
	if installation, ok := hook.Event.(github.InstallationEvent); ok {
		return s.storeInstallation(ctx, hook, installation)
	}
	event, matters := inbox.EventOf(hook)
	if !matters {
		return nil
	}
	level := zerolog.InfoLevel
	if event.Run.ID != 0 {
		level = zerolog.DebugLevel // Runs have many events.
	}
	zerolog.Ctx(ctx).WithLevel(level).Str("repository", hook.Repository.FullName()).Int("pull", event.Subject.Pull).Bool("late", hook.Late).Msg("Storing an event")
	if !event.Run.OfJob {
		if err := s.noteRepository(ctx, hook); err != nil {
			return err
		}
	}
	if hook.Late && event.Request != nil {
		request, err := s.lateRequest(ctx, hook.Repository.Identity, event)
		if err != nil {
			return err
		}
		event.Request = request
	}
	return s.storeEvent(ctx, hook.Delivery, event)
}

func (s *Server) storeEvent(ctx context.Context, delivery string, event store.Event) error {
	due, err := s.store.Receive(ctx, delivery, event, s.config.Now())
	if due {
		s.queue.news.send()
	}
	return err
}

// noteRepository writes only where the webhook tells something new of its repository.
func (s *Server) noteRepository(ctx context.Context, hook github.Webhook) error {
	update := func(r store.Repository) store.Repository { return inbox.Mentioned(r, hook, s.config.Now()) }
	known, err := s.store.Repository(ctx, hook.Repository.ID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if reflect.DeepEqual(update(known), known) {
		return nil
	}
	_, err = s.store.UpdateRepository(ctx, hook.Repository.ID, update)
	return err
}

// lateRequest asks whether a request that is caught up on has been edited or answered.
// Where GitHub does not tell, a comment is left to the repository's sync.
func (s *Server) lateRequest(ctx context.Context, repository github.Identity, event store.Event) (*store.Request, error) {
	request := *event.Request
	if request.Kind == store.ByPush {
		return &request, nil
	}
	comments, err := s.queue.App.Repo(repository).Comments(ctx, event.Subject.Pull, request.AskedAt.Add(-time.Minute))
	if err != nil && (request.Kind == store.ByComment || apierror.Permanent(err) || errors.Is(err, github.ErrHidden)) {
		return nil, nil
	}
	return inbox.LateRequest(request, comments), err
}

// storeInstallation records that the App has gained or lost repositories.
func (s *Server) storeInstallation(ctx context.Context, hook github.Webhook, event github.InstallationEvent) error {
	defer s.installed.send()
	repositories, err := s.store.Repositories(ctx)
	if err != nil {
		return err
	}
	for _, repository := range repositories {
		if !inbox.Affects(event, hook.Repository.Installation, repository) {
			continue
		}
		_, err := s.store.UpdateRepository(ctx, repository.ID, func(r store.Repository) store.Repository {
			if event.Gained {
				return inbox.Added(r, hook.SentAt)
			}
			return inbox.Removed(r, s.config.Now())
		})
		if err != nil {
			return err
		}
	}
	// With its delivery on record, a catch-up does not apply it again.
	return s.storeEvent(ctx, hook.Delivery, store.Event{})
}

// receivePipeline stores that a GitLab pipeline has changed.
func (s *Server) receivePipeline(ctx context.Context, _ string, pipeline int64) error {
	defer s.queue.news.send()
	// Record passes over an attempt that it knows, and GitLab counts none.
	news := store.RunNews{Backend: gitlabci.Name, ID: pipeline, Attempt: math.MaxInt32}
	return s.store.Record(ctx, store.Event{Run: news}, s.config.Now(), s.config.Now())
}
