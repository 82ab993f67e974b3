package results

import (
	"slices"

	"sweepbot/internal/lists"
)

// evidence is what the confirmations that still hold say of one curve.
type evidence struct {
	// shown is the one to tell of, or nil.
	shown *Confirmation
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
	var open *Confirmation
	for _, c := range base.Confirmations {
		if c.Key != first.Key || c.About.Curve != curve || !c.isOfSameCode(results, base) {
			continue
		}
		open = nil
		if c.Outcome == ConfirmationOpen {
			open = &c
			continue
		}
		e.add(c, results)
	}
	if e.confirmed != nil {
		e.shown = e.confirmed
	}
	if open != nil {
		e.shown = open
	}
	return e
}

// add takes in a final confirmation of the present code.
func (e *evidence) add(c Confirmation, results map[string]TaskResult) {
	if e.confirmed != nil && c.overrules(*e.confirmed) {
		e.confirmed = nil
	}
	isMeasured := func(task string) bool { return results[task] != TaskResult{} }
	if slices.ContainsFunc(c.confirmedSuspicions(), func(s Suspicion) bool { return slices.ContainsFunc(s.Tasks, isMeasured) }) {
		e.confirmed = &c
		e.points = append(e.points, c.Points...)
		for _, p := range c.Points {
			delete(e.cleared, p.Task)
		}
	}
	isSame := func(task string) bool { return isMeasured(task) && results[task] == c.About.Results[task] }
	isRerun := func(task string) bool { return isMeasured(task) && !isSame(task) }
	if slices.ContainsFunc(c.Head, isRerun) || !slices.ContainsFunc(c.Suspicions, func(s Suspicion) bool { return slices.ContainsFunc(s.Tasks, isSame) }) {
		return
	}
	if c.Outcome.clears() || c.Outcome == ConfirmationUnsettled && e.shown == nil {
		e.shown = &c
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
	return slices.ContainsFunc(s.Pairs, func(pair Pair) bool { return pair.Head == task })
}

// confirmedSuspects asks about the confirmed losses once more, whatever the present results show.
func (e evidence) confirmedSuspects() []suspect {
	return lists.Map(e.confirmed.confirmedSuspicions(), func(s Suspicion) suspect {
		s.Regressed = true
		s.Outcome = ""
		s.Change = 0
		return suspect{s, len(s.Pairs)}
	})
}

// summary leaves out what only Compare needs.
func (c Confirmation) summary() *Confirmation {
	c.Suspicions = nil
	c.About = Subject{}
	c.Points = nil
	return &c
}

// Discredited lists the fingerprints of the curves in which a confirmation has withdrawn a loss.
// Their results are known to be too low, and as baselines they would hide the next real loss.
func Discredited(confirmations []Confirmation) map[string]bool {
	fingerprints := map[string]bool{}
	for _, c := range confirmations {
		if !slices.ContainsFunc(c.Suspicions, func(s Suspicion) bool { return s.Outcome.clears() }) {
			continue
		}
		for _, result := range c.About.Results {
			fingerprints[result.Fingerprint] = true
		}
	}
	return fingerprints
}
