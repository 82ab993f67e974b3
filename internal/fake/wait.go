package fake

import (
	"context"
	"maps"
	"slices"
	"time"
)

// Copying a large state at every change would starve the API, so a waiter rests
// for a multiple of the time that its last copy took.
const (
	restPerCopy = 10
	longestRest = 250 * time.Millisecond
)

// State returns the present state.
func (g *GitHub) State() State {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.copyState()
}

// Wait returns the first state that it sees satisfy done, which is asked again
// after changes: a state that does not last can go unseen. If ctx ends first, it
// returns the last state and the cause.
func (g *GitHub) Wait(ctx context.Context, done func(State) bool) (State, error) {
	for {
		g.mu.Lock()
		began := time.Now()
		state, changed := g.copyState(), g.changed
		rested := time.After(min(restPerCopy*time.Since(began), longestRest))
		g.mu.Unlock()
		if done(state) {
			return state, nil
		}
		select {
		case <-changed:
			<-rested
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return g.State(), context.Cause(ctx)
		}
	}
}

func (g *GitHub) copyState() State {
	return State{
		Branches:      maps.Clone(g.branches),
		PullRequests:  clones(g.pulls),
		Comments:      clones(g.comments),
		Checks:        clones(g.checks),
		Runs:          clones(g.runs),
		Deliveries:    g.hooks.copyLog(),
		Registrations: slices.Clone(g.app.registrations),
		Mishaps:       maps.Clone(g.chaos.counts),
		FaultsFired:   g.faults.Unfired() == nil,
		Traffic:       g.traffic.clone(),
	}
}
