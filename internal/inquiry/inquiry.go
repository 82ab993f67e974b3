// Package inquiry plans the sweeps that look into a slowdown round by round: a confirmation
// and a bisect. After each round it decides, from the results alone, what to run next. It does no I/O.
package inquiry

import (
	"encoding/json"

	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// State is what an inquiry asks, and has found so far. One of its fields is set. Its JSON form is stored.
type State struct {
	Confirm *Confirm `json:"confirm,omitempty"`
	Bisect  *Bisect  `json:"bisect,omitempty"`
}

// Of reads a plan's state. It is zero for one that is no inquiry.
func Of(p *sweep.Plan) (state State, err error) {
	if !p.IsInquiry() {
		return state, nil
	}
	err = json.Unmarshal(p.Inquiry.State, &state)
	return state, err
}

// Store writes the state into an inquiry.
func (s State) Store(in *sweep.Inquiry) (err error) {
	in.Open = s.Confirm != nil && s.Confirm.isOpen() || s.Bisect != nil && s.Bisect.isOpen()
	in.State, err = json.Marshal(s)
	return err
}

// RunResults has what each run of a sweep has measured, by its number.
type RunResults map[int][]results.Measurement

// Stop says why an inquiry, or one of its questions, ended before its answer.
type Stop string

// The reasons to stop.
const (
	// Interrupted means that a run was cancelled, refused or lost.
	Interrupted Stop = "interrupted"
	// Pushed means that a push has changed the points.
	Pushed Stop = "pushed"
	// OtherNodes means that a bisect's slow results all ran elsewhere than its fast ones.
	OtherNodes Stop = "other-nodes"
	// OverLimit means that the next round would take more jobs than were announced.
	OverLimit Stop = "over-limit"
)
