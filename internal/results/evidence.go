package results

import (
	"slices"

	"sweepbot/internal/lists"
)

// evidence is what the confirmations that still hold say of one curve.
type evidence struct {
	// open, withdrawal and unsettled are the latest of their kinds, or nil.
	open, withdrawal, unsettled *Confirmation
	// results are the present ones.
	results map[string]TaskResult
	// confirmed is the latest whose loss no later one has withdrawn, or nil.
	confirmed *Confirmation
	// withdrawn are the suspicions that were cleared. Their Tasks are only those whose rows are still the same.
	withdrawn []Suspicion
	// points are the fresh figures, and cleared the tasks that showed no loss in any metric.
	points  []Remeasured
	cleared map[string]bool
}

// evidenceOf takes the confirmations oldest first.
func (p judgedPart) evidenceOf(base *Base) evidence {
	e := evidence{cleared: map[string]bool{}}
	if base == nil || base.Confirmations == nil {
		return e
	}
	first := p.measured[0].latest()
	curve, results := first.Identity().Curve, p.taskResults()
	e.results = results
	for _, c := range base.Confirmations {
		if c.Key != first.Key || c.About.Curve != curve || !c.isOfSameCode(results, base) {
			continue
		}
		e.open = nil
		if c.Outcome == ConfirmationOpen {
			e.open = &c
			continue
		}
		e.add(c, results)
	}
	return e
}

// toShow is the confirmation to tell of beside a settled curve, or nil. It must cover all that has regressed there.
func (e evidence) toShow(settled Curve) *Confirmation {
	regressed := lists.Filter(settled.placedFindings(), CallOut.regressed)
	for _, c := range []*Confirmation{e.open, e.confirmed, e.withdrawal, e.unsettled} {
		if c != nil && !slices.ContainsFunc(regressed, func(f CallOut) bool { return !e.covers(*c, f) }) {
			return c
		}
	}
	return nil
}

// covers reports whether a confirmation is about a regressed finding. Of other rows, it is only if it confirmed about as large a loss.
func (e evidence) covers(c Confirmation, f CallOut) bool {
	if c.Outcome.clears() {
		return false
	}
	if e.hasSameRows(c) && slices.ContainsFunc(c.Suspicions, func(s Suspicion) bool { return s.Metric == f.Metric }) {
		return true
	}
	return e.confirmed != nil && slices.ContainsFunc(e.confirmed.Suspicions, func(s Suspicion) bool {
		known := s.callOut(Regressed)
		return known.isAt(f) && f.Loss() <= max(s.Seen, known.Loss())+s.Threshold
	})
}

// hasSameRows reports whether all present results are those that a confirmation was asked about.
func (e evidence) hasSameRows(c Confirmation) bool {
	for task, now := range e.results {
		if now != c.About.Results[task] {
			return false
		}
	}
	return true
}

// add takes in a final confirmation of the present code.
func (e *evidence) add(c Confirmation, results map[string]TaskResult) {
	if e.confirmed != nil && c.overrules(*e.confirmed) {
		e.confirmed = nil
	}
	isMeasured := func(task string) bool { return results[task] != TaskResult{} }
	isSame := func(task string) bool { return isMeasured(task) && results[task] == c.About.Results[task] }
	if slices.ContainsFunc(c.confirmedSuspicions(), func(s Suspicion) bool { return slices.ContainsFunc(s.Tasks, isMeasured) }) {
		e.confirmed = &c
		e.points = append(e.points, lists.Filter(c.Points, func(p Remeasured) bool { return isSame(p.Task) })...)
		for _, p := range c.Points {
			delete(e.cleared, p.Task)
		}
	}
	isRerun := func(task string) bool { return isMeasured(task) && !isSame(task) }
	measuredAgain := slices.Concat(c.Head, lists.Map(c.Points, func(p Remeasured) string { return p.Task }))
	if slices.ContainsFunc(measuredAgain, isRerun) || !slices.ContainsFunc(c.Suspicions, func(s Suspicion) bool { return slices.ContainsFunc(s.Tasks, isSame) }) {
		return
	}
	if c.Outcome.clears() {
		e.withdrawal = &c
	}
	if c.Outcome == ConfirmationUnsettled {
		e.unsettled = &c
	}
	if !c.Outcome.clears() && e.confirmed != &c {
		return
	}
	for _, s := range c.Suspicions {
		if s.Outcome.clears() {
			s.Tasks = lists.Filter(s.Tasks, isSame)
			e.withdrawn = append(e.withdrawn, s)
		}
	}
	e.points = append(e.points, c.Points...)
	for _, p := range c.Points {
		e.cleared[p.Task] = p.Doubted == ""
	}
}

// isOfSameCode reports whether the tasks that it has in common with some results ran the same code, against the same base.
// Where the code is not known, only the very same rows are known to have run it.
func (q Question) isOfSameCode(results map[string]TaskResult, base *Base) bool {
	common := 0
	for task, now := range results {
		then, asked := q.About.Results[task]
		if !asked {
			continue
		}
		if now.Fingerprint != then.Fingerprint || now.Fingerprint == "" && now.Rows != then.Rows {
			return false
		}
		common++
	}
	kept := map[string]bool{}
	for _, p := range base.Points {
		code, asked := q.About.BaseCode[p.Task]
		if asked && code != p.Code {
			return false
		}
		kept[p.Task] = true
	}
	return common > 0 && !slices.ContainsFunc(q.Base, func(task string) bool { return !kept[task] })
}

func (c Confirmation) confirmedSuspicions() []Suspicion {
	return lists.Filter(c.Suspicions, func(s Suspicion) bool { return s.Outcome == ConfirmationConfirmed })
}

// overrules reports whether it has measured again, and cleared, all that an earlier one confirmed.
func (c Confirmation) overrules(earlier Confirmation) bool {
	for _, loss := range earlier.confirmedSuspicions() {
		clears := func(s Suspicion) bool {
			return s.Outcome.clears() && s.Metric == loss.Metric && slices.ContainsFunc(loss.Pairs, func(pair Pair) bool { return s.reruns(pair.Head) })
		}
		if !slices.ContainsFunc(c.Suspicions, clears) {
			return false
		}
	}
	return c.Outcome.clears()
}

func (s Suspicion) reruns(task string) bool {
	return slices.ContainsFunc(s.allPairs(), func(pair Pair) bool { return pair.Head == task })
}

// confirmedSuspects asks about the confirmed losses once more, whatever the present results show.
func (e evidence) confirmedSuspects() []suspect {
	return lists.Map(e.confirmed.confirmedSuspicions(), func(s Suspicion) suspect {
		s.Regressed = true
		s.Outcome = ""
		s.Change = 0
		return suspect{Suspicion: s, wanted: len(s.Pairs)}
	})
}

// summary leaves out what only Compare needs.
func (c Confirmation) summary() *Confirmation {
	c.Suspicions = nil
	c.About = Subject{}
	c.Points = nil
	return &c
}

// Discredited lists the fingerprints of the curves whose loss the rounds have found smaller than it was first seen, whatever
// their outcome. Those results are too low, and as baselines they would hide the next real loss.
func Discredited(confirmations []Confirmation) map[string]bool {
	fingerprints := map[string]bool{}
	for _, c := range confirmations {
		wasOverstated := func(s Suspicion) bool {
			return s.Outcome.clears() || c.RoundsUsed > 0 && s.Seen-specs[s.Metric].loss(1+s.Change, 1) > s.Threshold
		}
		if !slices.ContainsFunc(c.Suspicions, wasOverstated) {
			continue
		}
		for _, result := range c.About.Results {
			fingerprints[result.Fingerprint] = true
		}
	}
	return fingerprints
}
