package sweep

import (
	"fmt"
	"slices"
	"time"

	"sweepbot/internal/lists"
)

// Hold makes the sweep wait for approval, if there is any reason or overrun.
func (s *Sweep) Hold(reasons []string, over Overruns) {
	all := slices.Concat(reasons, over.All())
	if len(all) == 0 {
		return
	}
	s.ApprovalReasons = all
	s.OverDailyBudget = s.OverDailyBudget || len(over.Day) > 0
}

// HoldAgain is Hold for a sweep that was about to be admitted.
func (s *Sweep) HoldAgain(reasons []string, over Overruns, now time.Time) {
	s.Hold(reasons, over)
	s.HeldAgainAt = now
}

// Approve queues a held sweep. Head is the pull request's now, and receivedAt is when the approval arrived.
func (s *Sweep) Approve(by, head string, receivedAt time.Time) error {
	held := s.Status() == Held
	voided := held && !s.checkedAgainst(head) || !held && s.CheckedHead != ""
	switch {
	case voided && len(s.ApprovalReasons) > 0:
		return fmt.Errorf("new commits were pushed after sweep %d was requested, so that request is void; ask again to sweep the new head", s.Number)
	case !held:
		return fmt.Errorf("sweep %d does not wait for approval", s.Number)
	case receivedAt.Before(s.HeldAgainAt):
		return fmt.Errorf("sweep %d has been held for another reason since that was written; read its comment, and approve it again", s.Number)
	}
	s.ApprovalReasons = nil
	s.ApprovedBy = by
	return nil
}

// RequestedBefore lists the sweeps that the author of a command could know of. A command that arrives late must not reach the others.
func RequestedBefore(sweeps []*Sweep, writtenAt time.Time) []*Sweep {
	return lists.Filter(sweeps, func(s *Sweep) bool { return !s.RequestedAt.After(writtenAt) })
}
