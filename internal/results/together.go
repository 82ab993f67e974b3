package results

import (
	"slices"

	"sweepbot/internal/lists"
)

// togetherFactor is how many times the largest cleared loss another's may be, beside half a threshold, and count as the same.
const togetherFactor = 1.25

// lossesOf has, by task, the losses that the first results show in one metric. It is nil where no withdrawal could explain any.
func (p judgedPart) lossesOf(c Curve, j judge) map[string]float64 {
	if p.evidence.withdrawn == nil {
		return nil
	}
	losses := map[string]float64{}
	for _, r := range p.allReadings(c, j) {
		losses[r.task()] = j.worstLoss(r)
	}
	return losses
}

// fellWithCleared reports whether a point that was not run again lost about as much
// as two or more that cleared the whole curve, so that their answer explains it too.
func (p judgedPart) fellWithCleared(one point, losses map[string]float64, spec metricSpec) bool {
	e := p.evidence
	_, isRerun := e.cleared[one.task()]
	if isRerun || e.withdrawal == nil || e.confirmed != nil {
		return false
	}
	return slices.ContainsFunc(e.withdrawn, func(s Suspicion) bool {
		if s.Part != nil || !slices.Contains(s.Tasks, one.task()) || !e.withdrawal.KeepsLaunchers && !s.hasPoolOf(one.latest().Node) {
			return false
		}
		cleared := lists.Filter(s.allPairs(), func(pair Pair) bool { return e.cleared[pair.Head] })
		theirs := lists.Map(cleared, func(pair Pair) float64 { return losses[pair.Head] })
		return len(cleared) >= 2 && losses[one.task()] <= togetherFactor*slices.Max(theirs)+spec.least/2
	})
}

// withoutExplained leaves out the points that fell below the frontier together with those that were cleared.
func (p judgedPart) withoutExplained(fallen []bracketed) []bracketed {
	if fallen == nil {
		return nil
	}
	losses := map[string]float64{}
	for _, b := range p.bracketPoints() {
		// As a slowdown, since the same one costs more throughput where the frontier is steep.
		losses[b.task()] = -(b.ratio + b.slack) / b.gain
	}
	return lists.Filter(fallen, func(b bracketed) bool { return !p.fellWithCleared(b.point, losses, throughput) })
}
