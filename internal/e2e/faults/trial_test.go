package faults

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/testkit"
)

// trial is a simulated repository and GitLab project, the bot's processes, and a record of what people did.
type trial struct {
	*testing.T
	form
	hub  *fake.GitHub
	lab  *simulated.GitLab
	bots *bots

	// ctx ends with the test, or as soon as fail is called.
	ctx        context.Context
	fail       context.CancelCauseFunc
	background sync.WaitGroup

	// turns lets one pull request's people do their next thing, and senders is read while an ambush is laid.
	turns      chan struct{}
	senders    chan heldRequest
	ambushes   int
	lineFormed atomic.Bool

	// mu makes an act and its record one step, so that no scene has the one without the other.
	mu       sync.Mutex
	commands []command
	heads    map[string]string
	latest   atomic.Pointer[scene]
}

func newTrial(t *testing.T, size form, options fake.Options) *trial {
	t.Helper()
	options.Files = testkit.With(size.files(), options.Files)
	hub, err := fake.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := hub.Close(); err != nil {
			t.Error(err)
		}
	})
	lab := simulated.Start(t.Context(), simulated.Options{})
	t.Cleanup(func() {
		lab.Close()
		if err := lab.Unfired(); err != nil {
			t.Error(err)
		}
	})
	hub.SetPermission(colleague, "write")
	tr := &trial{T: t, form: size, hub: hub, lab: lab, turns: make(chan struct{}), senders: make(chan heldRequest), heads: map[string]string{}}
	tr.ctx, tr.fail = context.WithCancelCause(t.Context())
	tr.bots = startBots(t, hub, lab, tr.fail)
	t.Cleanup(tr.background.Wait)
	tr.look()
	tr.background.Go(func() {
		for pause(tr.ctx, glance) {
			tr.look()
		}
	})
	return tr
}

// ok fails the trial on an error. Any goroutine may call it.
func (tr *trial) ok(err error) {
	if err != nil {
		tr.fail(err)
	}
}

// look takes in the present state, and fails the trial if that breaks a promise.
func (tr *trial) look() {
	tr.mu.Lock()
	// GitLab is read first, so that no pipeline shows without the reply to the retry that led to it.
	lab := tr.lab.State()
	state := tr.hub.State()
	commands, heads := slices.Clone(tr.commands), maps.Clone(tr.heads)
	tr.mu.Unlock()
	s := newScene(state, lab, commands, heads)
	if broken := s.broken(); broken != nil {
		tr.fail(errors.New(strings.Join(broken, "\n")))
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(s.summaries)), summary.inLine) {
		tr.lineFormed.Store(true)
	}
	tr.latest.Store(s)
}

// await returns the first scene from now on that satisfies done, or else the last within a time.
func (tr *trial) await(limit time.Duration, done func(*scene) bool) (s *scene, satisfied bool) {
	ctx, cancel := context.WithTimeout(tr.ctx, limit)
	defer cancel()
	// The scene that is being made may have been read before now, so it is passed over too.
	for seen, stale := tr.latest.Load(), 1; pause(ctx, glance/2); {
		s = tr.latest.Load()
		if s == seen {
			continue
		}
		seen = s
		stale--
		if stale < 0 && done(s) {
			return s, true
		}
	}
	return tr.latest.Load(), false
}

// stopIfFailed is for the test's own goroutine.
func (tr *trial) stopIfFailed() {
	tr.Helper()
	if err := context.Cause(tr.ctx); err != nil {
		tr.Fatalf("seed %d: %v", *seed, err)
	}
}

// expect waits for something that must happen within a time.
func (tr *trial) expect(what string, limit time.Duration, done func(*scene) bool) *scene {
	tr.Helper()
	s, happened := tr.await(limit, done)
	if tr.stopIfFailed(); !happened {
		tr.Fatalf("waited %s for %s; unsettled: %q", limit, what, s.unsettled(tr.activeSweeps))
	}
	return s
}

// settle waits until the bot owes nothing.
func (tr *trial) settle() *scene {
	tr.Helper()
	s, settled := tr.await(patience, func(s *scene) bool { return s.unsettled(tr.activeSweeps) == nil })
	if tr.stopIfFailed(); !settled {
		tr.Fatalf("seed %d: still unsettled after %s:\n%s", *seed, patience, strings.Join(s.unsettled(tr.activeSweeps), "\n"))
	}
	return s
}
