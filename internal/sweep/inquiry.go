package sweep

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"sweepbot/internal/lists"
)

// Inquiry is the part of a confirmation or a bisect that the model knows. Such a sweep gains
// runs round by round, and each round is queued and charged like a retry. Its JSON form is stored.
type Inquiry struct {
	// Open means that it may add further runs.
	Open bool `json:"open"`
	// Limit is the most that all its rounds may take. That is what the budget and an approval are about.
	Limit Cost `json:"limit"`
	// OutlivesPull means that neither a push nor closing the pull request bears on it.
	OutlivesPull bool `json:"outlives_pull,omitempty"`
	// State is package inquiry's own.
	State json.RawMessage `json:"state"`
}

// Probe says what one run of an inquiry measures. Its JSON form is stored.
type Probe struct {
	Commit string `json:"commit"`
	// Subject is the confirmation's question, or the bisect's version of the code.
	Subject int  `json:"subject"`
	OnBase  bool `json:"on_base,omitempty"`
	// Node is set where the run is held to one node of the runner label Runner.
	Node   string `json:"node,omitempty"`
	Runner string `json:"runner,omitempty"`
}

// Unpinned is the id that one of the probe's tasks has on any node of its label.
func (p Probe) Unpinned(id TaskID) TaskID {
	if p.Node == "" {
		return id
	}
	return id.Moved(p.Node, p.Runner)
}

// IsInquiry reports whether the plan is a confirmation or a bisect. Their results stand for no other sweep's.
func (p *Plan) IsInquiry() bool { return p.Inquiry != nil }

// MayAddRound reports whether it is an inquiry that has yet to come to its end.
func (p *Plan) MayAddRound() bool { return p.IsInquiry() && p.Inquiry.Open }

// AwaitsRound reports whether all the runs of an open inquiry have ended.
func (p *Plan) AwaitsRound() bool {
	return p.MayAddRound() && !slices.ContainsFunc(p.Runs, (*Run).Active)
}

// IsUnderway reports whether an inquiry is at work. Anybody can leave a request waiting for approval, so that does not count.
func (s *Sweep) IsUnderway() bool { return s.MayAddRound() && (s.Status() != Held || s.EverAdmitted()) }

// FullCost is the most that the plan may take from here on, without retries.
func (p *Plan) FullCost() Cost {
	if p.IsInquiry() {
		return p.Inquiry.Limit
	}
	return p.PendingCost()
}

// Spent is what its runs have been charged, or will be.
func (p *Plan) Spent() Cost {
	var cost Cost
	for _, run := range p.Runs {
		cost = cost.Plus(run.Cost)
	}
	return cost
}

// SentCost is the part of Spent whose runs have been sent.
func (p *Plan) SentCost() Cost {
	sent := Plan{Runs: lists.Filter(p.Runs, func(r *Run) bool { return !r.Unsent() })}
	return sent.Spent()
}

// RunsAbout lists an inquiry's runs that have one subject.
func (p *Plan) RunsAbout(subject int) []*Run {
	return lists.Filter(p.Runs, func(r *Run) bool { return r.Probe.Subject == subject })
}

// AddRound adds planned runs to an inquiry. Their tokens follow from what they measure, so a restored database finds them.
func (s *Sweep) AddRound(runs []*Run, now time.Time) {
	for _, run := range runs {
		alike := lists.Filter(s.Runs, func(r *Run) bool { return *r.Probe == *run.Probe })
		s.addRun(run, fmt.Sprint(s.Source, " ", *run.Probe, " ", len(alike)), now)
	}
}

// InRound is a planned copy of the run, for another round.
func (r *Run) InRound(round int) *Run {
	next := NewRun(r.Spec, r.Tasks)
	next.Cost = r.Cost
	next.Round = round
	next.Probe = r.Probe
	return next
}

// Interrupted reports whether an ended run was kept from measuring by something other than its code.
// An inquiry does not go on after that: somebody has stopped it, or it might run twice.
func (r *Run) Interrupted() bool {
	return r.Is(RunNotStarted, RunLost) || r.Cancelling || r.Conclusion == ConclusionCancelled
}

// ToConfirm is the sweep whose verdict may be confirmed unasked, or nil. That is the last doubtful one of a head
// that has ended since a time. It waits until the others have ended, as their results may settle it, and is confirmed once.
func ToConfirm(sweeps []*Sweep, head string, endedSince time.Time, isDoubtful func(*Sweep) bool) *Sweep {
	if slices.ContainsFunc(sweeps, func(s *Sweep) bool { return s.Active() && s.Status() != Held && s.Purpose != Bisect }) {
		return nil
	}
	for _, s := range slices.Backward(sweeps) {
		// Somebody who has cancelled a sweep wants no more of it.
		if s.Purpose == Confirm && s.EverAdmitted() || s.ParentID != 0 || s.Status() == Cancelled {
			return nil
		}
		if s.Head == head && s.HasVerdict() && isDoubtful(s) && s.EndedAt.After(endedSince) && !s.Quiet {
			return s.unlessVouchedFor()
		}
	}
	return nil
}

// unlessVouchedFor is nil for a sweep that somebody else had to approve. That approval was for it alone.
func (s *Sweep) unlessVouchedFor() *Sweep {
	if s.ApprovedBy != "" && s.ApprovedBy != s.Requester {
		return nil
	}
	return s
}
