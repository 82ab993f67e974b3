package sweep

import (
	"fmt"
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/words"
)

// CheckCanary reports whether a run must wait for its canary tasks. If one of them
// gave no result and no other sweep stands in for it, it returns why the run must not start.
func (s *Sweep) CheckCanary(run *Run, sweeps []*Sweep) (wait bool, refusal string) {
	var lacking []Task
	for _, other := range s.CurrentRuns() {
		canaries := lists.Filter(other.Tasks, func(t Task) bool { return slices.Contains(run.Spec.After, t.ID) })
		if len(canaries) == 0 || len(other.Spec.After) > 0 {
			continue
		}
		if other.Active() || s.autoRetryDue(other) {
			return true, ""
		}
		lacking = append(lacking, lists.Filter(canaries, Task.lacksResult)...)
	}
	if len(lacking) == 0 {
		return false, ""
	}
	// Waiting for a run that itself waits, for a slot or a canary, could be waiting for ever.
	others := Ledger{}
	for _, other := range lists.Filter(sweeps, s.sharesResultsWith) {
		others.add(other, func(r *Run) bool { return !r.Unsent() || r.Is(RunAdmitted) && r.Spec.After == nil })
	}
	for _, task := range lacking {
		reuse, found := others.Find(task)
		if !found || s.Forced {
			return false, fmt.Sprintf("The canary of %s gave no result, so its other %s did not run.", task.Key, words.Count(CostOf(run.Tasks).Jobs, "job"))
		}
		wait = wait || reuse.Running
	}
	return wait, ""
}
