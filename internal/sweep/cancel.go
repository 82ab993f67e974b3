package sweep

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/words"
)

func (s *Sweep) dropUnsent(why string) {
	for _, run := range s.Runs {
		if run.Unsent() {
			run.Drop(why)
		}
	}
}

// Cancel drops the unsent runs and marks the others to be stopped, a lost one in case it turns up.
func (s *Sweep) Cancel(reason string) {
	s.CancelReason = reason
	s.dropUnsent("")
	if s.IsInquiry() {
		s.Inquiry.Open = false
	}
	for _, run := range s.Runs {
		if run.Active() || run.Is(RunLost) {
			run.Cancelling = true
		}
	}
}

// Cancellation is a person's request to cancel.
type Cancellation struct {
	By string
	// Groups narrow it to some parts of the runs.
	Groups []string
	// RequestedAt is by GitHub's clock.
	RequestedAt, Now time.Time
}

// CancelBy carries out a cancellation, and returns the groups that it stops, if it names any.
// An error says why there is nothing to cancel.
func (s *Sweep) CancelBy(c Cancellation, backend Repacker) ([]string, error) {
	mayTurnUp := slices.ContainsFunc(s.Runs, func(r *Run) bool { return r.Is(RunLost) && !r.Cancelling })
	switch {
	case s.Adopted():
		return nil, fmt.Errorf("sweep %d is the repository's own run, which sweepbot never cancels; cancel it on GitHub", s.Number)
	case !s.Active() && !mayTurnUp:
		return nil, fmt.Errorf("sweep %d has ended, so there is nothing to cancel", s.Number)
	case s.AwaitsOwnRun() && !s.LabelRun().Unsent():
		return nil, fmt.Errorf("sweep %d has added its label, and sweepbot never cancels the repository's own run; cancel that on GitHub", s.Number)
	case s.RetryRequestedAt.After(c.RequestedAt):
		return nil, fmt.Errorf("there is nothing to cancel, as sweep %d was retried after that was asked; ask again to cancel the retry", s.Number)
	case len(c.Groups) > 0:
		return s.cancelGroups(c, backend)
	}
	s.Cancel("It was cancelled by " + c.By + ".")
	return nil, nil
}

func (s *Sweep) cancelGroups(c Cancellation, backend Repacker) ([]string, error) {
	isNamed, err := s.groupFilter(c.Groups)
	if err != nil {
		return nil, err
	}
	var stopped []string
	for _, run := range s.CurrentRuns() {
		busy := Groups(lists.Filter(run.Tasks, func(t Task) bool { return isNamed(t) && (!t.Status.Ended() || run.Is(RunLost)) }))
		if len(busy) == 0 {
			continue
		}
		stopped = append(stopped, busy...)
		run.CancelledGroups = append(run.CancelledGroups, busy...)
		if !run.Unsent() {
			continue
		}
		if err := s.dropGroups(run, backend, c.Now); err != nil {
			return nil, err
		}
	}
	if stopped == nil {
		return nil, fmt.Errorf("those chains of sweep %d have ended, so there is nothing to cancel", s.Number)
	}
	return stopped, nil
}

// dropGroups drops an unsent run, and hands the tasks that are still wanted to new ones.
func (s *Sweep) dropGroups(run *Run, backend Repacker, now time.Time) error {
	wanted := lists.Filter(run.Tasks, func(t Task) bool { return !slices.Contains(run.CancelledGroups, t.Group) })
	// A lost send that turns up would run these tasks too, so they wait for another retry.
	if len(wanted) > 0 && !run.Resent {
		packs, err := backend.Repack(run, wanted)
		if err != nil {
			return err
		}
		for _, pack := range packs {
			next := s.addRetry(run, pack, now)
			next.Status = run.Status
			next.AdmittedAt = run.AdmittedAt
		}
	}
	run.Drop("It was cancelled.")
	return nil
}

// groupFilter accepts the tasks of the named groups, or all tasks if none is named.
func (s *Sweep) groupFilter(named []string) (func(Task) bool, error) {
	if len(named) == 0 {
		return func(Task) bool { return true }, nil
	}
	known := Groups(s.Tasks())
	if len(known) == 0 {
		return nil, fmt.Errorf("--gpu works only for a pipeline, and sweep %d is not one; remove it", s.Number)
	}
	normal := func(group string) string { return strings.ToUpper(strings.ReplaceAll(group, "_", "")) }
	picked := map[string]bool{}
	for _, name := range named {
		i := slices.IndexFunc(known, func(group string) bool { return normal(group) == normal(name) })
		if i < 0 {
			return nil, &words.UnknownError{What: "GPU", Name: name, Valid: known}
		}
		picked[known[i]] = true
	}
	return func(t Task) bool { return picked[t.Group] }, nil
}

// Stop is a request to a platform to cancel a run.
type Stop struct {
	// Groups are the parts to cancel. With none, it is the whole run.
	Groups []string
	// Force is set once the run has ignored a plain cancellation.
	Force bool
}

// PendingStop is the cancellation that is to be sent now, if there is one.
func (r *Run) PendingStop(now time.Time) (Stop, bool) {
	switch {
	case !r.Is(RunRunning):
		return Stop{}, false
	case r.Cancelling && r.CancelSentAt.IsZero():
		return Stop{}, true
	case r.Cancelling:
		return Stop{Force: true}, now.Sub(r.CancelSentAt) > forceAfter
	}
	running := lists.Filter(r.Tasks, func(t Task) bool { return !t.Status.Ended() && slices.Contains(r.CancelledGroups, t.Group) })
	groups := slices.Concat(Groups(running), r.UnwantedGroups)
	return Stop{Groups: groups}, len(groups) > 0
}

// MarkStopSent records that the platform has been asked to cancel.
func (r *Run) MarkStopSent(now time.Time) {
	if r.Cancelling && r.CancelSentAt.IsZero() {
		r.CancelSentAt = now
	}
}
