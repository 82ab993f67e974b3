package sweep

import (
	"cmp"
	"fmt"
	"slices"

	"sweepbot/internal/lists"
)

func (s *Sweep) outlivesPull() bool { return s.IsInquiry() && s.Inquiry.OutlivesPull }

func (s *Sweep) checkedAgainst(head string) bool {
	return s.outlivesPull() || head == cmp.Or(s.CheckedHead, s.Head)
}

// UpToDateWith reports whether the sweep already takes the state of its pull request into account.
func (s *Sweep) UpToDateWith(open bool, head string) bool {
	switch {
	case s.Adopted() || s.outlivesPull() || !s.Active():
		return true
	case open:
		return s.checkedAgainst(head)
	}
	return s.CancelReason != "" && !s.HasUnsentRuns()
}

// HandlePush checks the sweep against a new head, on which some tasks would run other code.
// A request for approval is void. An unsent run is dropped if any of its tasks
// changed, and a started one is cancelled if all that it has left did.
func (s *Sweep) HandlePush(head string, changed map[TaskID]bool) {
	s.CheckedHead = head
	if s.Status() == Held {
		s.dropUnsent(fmt.Sprintf("A push of %.7s made this request void. Ask again to sweep the new head.", head))
	}
	// A label runs whatever the head is.
	if label := s.LabelRun(); label != nil && label.Unsent() {
		label.Drop(fmt.Sprintf("A push of %.7s came before the label could be added. Ask again to sweep the new head.", head))
	}
	isChanged := func(t Task) bool { return changed[t.ID] }
	for _, run := range s.Runs {
		run.Outdated = slices.ContainsFunc(run.Tasks, isChanged)
		if !run.Outdated || !run.Active() || run.Cancelling {
			continue
		}
		left := lists.Filter(run.Tasks, Task.waiting)
		switch {
		case run.Unsent():
			run.Drop(fmt.Sprintf("A push of %.7s changed its points before it could start. Ask again to sweep the new head.", head))
		case len(left) > 0 && len(lists.Filter(left, isChanged)) == len(left):
			run.Cancelling = true
			run.Note = fmt.Sprintf("A push of %.7s changed all the points that it had left, so it was cancelled.", head)
		}
	}
}
