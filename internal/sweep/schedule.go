package sweep

import (
	"fmt"
	"slices"
	"time"

	"sweepbot/internal/words"
)

// Budget limits what a repository's sweeps may take.
type Budget struct {
	PerSweep, PerDay Cost
	ActiveSweeps     int
}

// Overruns say how a cost passes the budget for one sweep, and for the last 24 hours.
type Overruns struct{ Sweep, Day []string }

// All lists both kinds.
func (o Overruns) All() []string { return slices.Concat(o.Sweep, o.Day) }

// Overruns checks a cost on top of what was spent in the last 24 hours.
func (b Budget) Overruns(cost, spent Cost) Overruns {
	var over Overruns
	if cost.Jobs > b.PerSweep.Jobs {
		over.Sweep = append(over.Sweep, fmt.Sprintf("It has %s, and the budget for one sweep is %d.", words.Count(cost.Jobs, "job"), b.PerSweep.Jobs))
	}
	if cost.GPUHours > b.PerSweep.GPUHours {
		over.Sweep = append(over.Sweep, fmt.Sprintf("It is expected to take %.0f GPU-hours, and the budget for one sweep is %.0f.", cost.GPUHours, b.PerSweep.GPUHours))
	}
	total := spent.Plus(cost)
	if cost.Jobs > 0 && total.Jobs > b.PerDay.Jobs {
		over.Day = append(over.Day, fmt.Sprintf("It would bring the last 24 hours to %s, and their budget is %d.", words.Count(total.Jobs, "job"), b.PerDay.Jobs))
	}
	if cost.GPUHours > 0 && total.GPUHours > b.PerDay.GPUHours {
		over.Day = append(over.Day, fmt.Sprintf("It would bring the last 24 hours to %.0f GPU-hours, and their budget is %.0f.", total.GPUHours, b.PerDay.GPUHours))
	}
	return over
}

// Usage is how much of its budget a repository is using.
type Usage struct {
	// Spent is what was admitted in the last 24 hours.
	Spent Cost
	// ActiveSweeps counts the sweeps that hold a slot.
	ActiveSweeps int
}

// QueueEntry is a queued sweep, as the scheduler sees it.
type QueueEntry struct {
	ID   int64
	Cost Cost
	// HoldsSlot is set for a retry in a sweep that is still running.
	HoldsSlot bool
	// DailyBudgetWaived means that an approver has accepted that it passes the day's budget.
	DailyBudgetWaived bool
	// Failures counts the passes in a row that have failed on its pull request.
	Failures int
}

// stalledAfter is how many failed passes cost a sweep its turn. Only its own pass can start it, so others would wait for ever.
const stalledAfter = 6

// Decision is what becomes of a queued sweep. With neither field set, it waits.
type Decision struct {
	Admit bool
	// Overruns say why it needs approval first.
	Overruns []string
}

// Schedule decides which queued sweeps start now. It takes them in the queue's order.
func Schedule(queue []QueueEntry, usage Usage, budget Budget) map[int64]Decision {
	decisions := map[int64]Decision{}
	for _, entry := range queue {
		overruns := budget.Overruns(entry.Cost, usage.Spent).Day
		switch {
		case entry.Failures >= stalledAfter:
		case overruns != nil && !entry.DailyBudgetWaived:
			decisions[entry.ID] = Decision{Overruns: overruns}
		case entry.HoldsSlot || usage.ActiveSweeps < budget.ActiveSweeps:
			decisions[entry.ID] = Decision{Admit: true}
			usage.Spent = usage.Spent.Plus(entry.Cost)
			if !entry.HoldsSlot {
				usage.ActiveSweeps++
			}
		}
	}
	return decisions
}

// HoldsSlot reports whether the sweep counts among the repository's active ones.
// The repository's own runs do not, since the bot cannot hold them back.
func (s *Sweep) HoldsSlot() bool {
	if s.Adopted() {
		return false
	}
	return s.hasRun(RunSending, RunRunning) || s.hasRun(RunAdmitted) && s.Status() != Held
}

// Apply carries out the scheduler's decision.
func (s *Sweep) Apply(decision Decision, now time.Time) {
	if decision.Overruns != nil {
		s.HoldAgain(nil, Overruns{Day: decision.Overruns}, now)
	}
	if !decision.Admit {
		return
	}
	for _, run := range s.Runs {
		if run.Is(RunPending) {
			run.Status = RunAdmitted
			run.AdmittedAt = now
		}
	}
}

// EverAdmitted reports whether any of its runs has been let through, or has started without us.
func (s *Sweep) EverAdmitted() bool {
	return slices.ContainsFunc(s.Runs, func(r *Run) bool { return !r.AdmittedAt.IsZero() || r.ExternalID != 0 })
}
