// Package sweep is the model: a sweep is a set of runs, and a run is a set of
// tasks. It holds their statuses and transitions, and the rules for reuse, retry,
// cancellation and scheduling. It does no I/O and knows no platform.
package sweep

import (
	"fmt"
	"slices"
	"time"
)

// Status is how far a sweep has come. It follows from its runs, so it cannot disagree with them.
type Status string

const (
	// Held has runs that wait for a writer's approval.
	Held Status = "held"
	// Queued has runs that wait for a place among the repository's active sweeps.
	Queued Status = "queued"
	// Running has runs that are admitted and have not ended.
	Running Status = "running"
	// Finished has ended by itself, with or without results.
	Finished Status = "finished"
	// Cancelled has ended after a cancellation.
	Cancelled Status = "cancelled"
)

// longSweep is how long a sweep must take for its requester to have looked away.
const longSweep = 10 * time.Minute

// Request says who asked for a sweep, and on what.
type Request struct {
	// Source is the same each time that the same request is delivered.
	Source string
	// Command is the line that was typed, or the title of an adopted run.
	Command   string
	Requester string
	// RequestedAt is by GitHub's clock.
	RequestedAt time.Time
	// Pull is the pull request's number, or 0 for a sweep of the repository itself.
	Pull int
	// Head is the pull request's head at the time.
	Head string
	// ParentID is the sweep that this one follows up, or 0.
	ParentID int64
	// Priority orders the queue. Higher goes first.
	Priority int
}

// Sweep is one request to run tasks, or one run that the repository started by itself.
type Sweep struct {
	ID int64
	// Number counts from 1 within its pull request, or within its repository if it has none.
	Number int
	Request
	Plan

	// ApprovalReasons say why it needs approval. Approving clears them.
	ApprovalReasons []string
	// OverDailyBudget means that the day's budget was among the reasons, so an approval waives it.
	OverDailyBudget bool
	// HeldAgainAt is when an admission last added reasons. An earlier approval cannot have seen them.
	HeldAgainAt time.Time
	ApprovedBy  string

	// CheckedHead is the last head, after Head, that the sweep was checked against.
	CheckedHead string
	// CancelReason says who or what stopped it.
	CancelReason string
	// RetryRequestedAt is when a person last asked for a retry, by GitHub's clock.
	RetryRequestedAt time.Time
	// ActiveSince is when it was made or last came back to life, and EndedAt when that ended.
	CreatedAt, ActiveSince, EndedAt time.Time

	// Quiet means that it gets no comment.
	Quiet bool
	// Verdict is the worst verdict on its results, or "" while it has none.
	Verdict string
	// Place is its place in the queue, from 1, and CommentID its comment. The store fills both in.
	Place     int
	CommentID int64
}

// New makes the sweep for a plan. An adopted plan comes with its run already started.
func New(number int, request Request, plan Plan, now time.Time) *Sweep {
	s := &Sweep{Number: number, Request: request, Plan: plan, CreatedAt: now, ActiveSince: now}
	s.Runs = nil
	for i, run := range plan.Runs {
		s.addRun(run, fmt.Sprint(request.Source, " ", i), now)
	}
	if s.Adopted() {
		s.ActiveSince = request.RequestedAt
	}
	return s
}

// addRun numbers a run, and derives its token from a seed.
func (s *Sweep) addRun(run *Run, seed string, now time.Time) {
	run.Number = len(s.CurrentRuns()) + 1
	run.CreatedAt = now
	if run.Spec.TokenInput != "" {
		run.Token = s.token(run, seed)
	}
	s.Runs = append(s.Runs, run)
}

// Status is the sweep's status. Runs that wait take precedence over those that go on.
func (s *Sweep) Status() Status {
	switch {
	case s.hasRun(RunPending) && len(s.ApprovalReasons) > 0:
		return Held
	case s.hasRun(RunPending):
		return Queued
	case s.Active():
		return Running
	case s.CancelReason != "":
		return Cancelled
	}
	return Finished
}

// Active reports whether any run has yet to end, or to be planned.
func (s *Sweep) Active() bool { return s.MayAddRound() || slices.ContainsFunc(s.Runs, (*Run).Active) }

// WantsToSend reports whether it has a run that is queued or admitted, and so needs nobody's word to start.
func (s *Sweep) WantsToSend() bool { return s.Status() == Queued || s.hasRun(RunAdmitted) }

// Adopted reports whether the repository started the run by itself.
func (s *Sweep) Adopted() bool { return s.Purpose == Adopted }

// HasUnsentRuns reports whether the sweep may yet start something.
func (s *Sweep) HasUnsentRuns() bool { return slices.ContainsFunc(s.Runs, (*Run).Unsent) }

// Progress counts the jobs that have ended, and all that will.
func (s *Sweep) Progress() (done, total int) {
	for _, run := range s.CurrentRuns() {
		if !run.Is(RunNotStarted) {
			done += run.JobsDone
			total += run.JobsTotal
		}
	}
	return done, total
}

// UpdateEndTime records that the sweep has ended or come back to life, and reports whether that is news.
func (s *Sweep) UpdateEndTime(now time.Time) bool {
	switch {
	case !s.Active() && s.EndedAt.IsZero():
		s.EndedAt = now
	case s.Active() && !s.EndedAt.IsZero():
		s.ActiveSince = now
		s.EndedAt = time.Time{}
	default:
		return false
	}
	return true
}

// NeedsNotice reports whether its end deserves a new comment, since an edit notifies nobody.
func (s *Sweep) NeedsNotice() bool {
	handedOver := s.LabelRun() != nil && s.LabelRun().Is(RunFinished)
	return !s.Quiet && !handedOver && s.Status() == Finished && s.EndedAt.Sub(s.ActiveSince) >= longSweep
}

// MeasuresBase reports whether its results are of a branch, rather than of a proposed change.
func (s *Sweep) MeasuresBase() bool { return s.Purpose == Baseline || s.Adopted() && s.Pull == 0 }

// MeasuresChange reports whether its results stand for its pull request.
func (s *Sweep) MeasuresChange() bool { return s.Purpose != Baseline && !s.IsInquiry() }

// Numbered finds a sweep by its number, or returns nil.
func Numbered(sweeps []*Sweep, number int) *Sweep {
	if i := slices.IndexFunc(sweeps, func(s *Sweep) bool { return s.Number == number }); i >= 0 {
		return sweeps[i]
	}
	return nil
}
