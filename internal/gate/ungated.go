package gate

import (
	"slices"

	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// judgeOwnResults is the answer where the bot's own results are as good as any.
func (p Pull) judgeOwnResults() Readiness {
	if p.Order.Tasks == nil {
		return Readiness{State: Ready, Why: "No point is changed directly or named by a new entry, so no result is needed."}
	}
	ledger := sweep.NewLedger(p.Sweeps, sweep.Measure)
	var missing, running []sweep.Task
	regressed, accepted := false, true
	for _, task := range p.Order.Tasks {
		source, found := ledger.Find(task)
		switch {
		case !found:
			missing = append(missing, task)
		case source.Running:
			running = append(running, task)
		case sweep.Numbered(p.Sweeps, source.Sweep).Verdict == string(results.Regressed):
			regressed = true
			accepted = accepted && slices.Contains(p.Accepted, source.Sweep)
		}
	}
	switch {
	case missing != nil:
		return notReady("There is no result that holds for "+describeTasks(missing)+".", sweepStep("", "to run what is missing"))
	case running != nil:
		return Readiness{State: Waiting, Why: "Results are yet to come for " + describeTasks(running) + "."}
	}
	return Readiness{State: Ready, Why: "There is a result for " + describeOrder(p.Order) + ", measured on the code that would be merged." + regressionNote(regressed, accepted)}
}
