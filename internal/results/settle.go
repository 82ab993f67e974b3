package results

import (
	"slices"

	"sweepbot/internal/lists"
)

// settled is the curve with its evidence applied.
func (p judgedPart) settled() Curve {
	c := p.unconfirmed.clone()
	e := p.evidence
	p.showFreshFigures(&c)
	p.takeBackFindings(&c)
	if e.confirmed != nil {
		for _, s := range e.confirmed.confirmedSuspicions() {
			c.setFinding(p.confirmedFinding(s))
		}
	}
	if e.withdrawn != nil || e.confirmed != nil {
		p.reviseDoubts(&c)
	}
	if shown := e.toShow(c); shown != nil {
		c.Confirmation = shown.summary()
		c.Confirmation.Curve = c.Name
	}
	return c
}

// confirmedFinding has the figure of the rounds, unless results that they know nothing of show a larger loss.
func (p judgedPart) confirmedFinding(s Suspicion) CallOut {
	f := s.callOut(Regressed)
	if p.evidence.hasSameRows(*p.evidence.confirmed) {
		return f
	}
	for _, present := range p.unconfirmed.placedFindings() {
		if present.isAt(f) && present.Loss() > f.Loss() {
			f.Change = present.Change
		}
	}
	return f
}

// clone copies all that evidence may change.
func (c Curve) clone() Curve {
	c.Others = slices.Clone(c.Others)
	c.CallOuts = slices.Clone(c.CallOuts)
	c.Doubts = slices.Clone(c.Doubts)
	c.Points = slices.Clone(c.Points)
	if c.Frontier != nil {
		c.Frontier = new(*c.Frontier)
	}
	return c
}

func (p judgedPart) showFreshFigures(c *Curve) {
	for _, fresh := range p.evidence.points {
		for i, measured := range p.measured {
			if measured.task() != fresh.Task || c.Points[i].Unmeasured {
				continue
			}
			c.Points[i].Now = fresh.Now
			if fresh.Before.Value > 0 {
				c.Points[i].Before = fresh.Before
			}
		}
	}
}

// callOut is the finding that the rounds have given.
func (s Suspicion) callOut(verdict Verdict) CallOut {
	var f CallOut
	if s.Part != nil {
		f = *s.Part
	}
	f.Finding = Finding{Verdict: verdict, Metric: s.Metric, Change: s.Change, Threshold: s.Threshold, Learnt: true}
	return f
}

func (c CallOut) isAt(other CallOut) bool {
	return c.Metric == other.Metric && c.Part() == other.Part()
}

// setFinding replaces the finding of the same metric and part, or adds it.
func (c *Curve) setFinding(f CallOut) {
	switch {
	case !f.isWhole():
		c.CallOuts = append(slices.DeleteFunc(c.CallOuts, f.isAt), f)
	case f.Metric != c.Metric:
		i := slices.IndexFunc(c.Others, func(other Finding) bool { return other.Metric == f.Metric })
		if i < 0 {
			c.Others = append(c.Others, f.Finding)
		} else {
			c.Others[i] = f.Finding
		}
	case c.ByFrontier:
		c.Finding = f.Finding
		c.Frontier.Finding = f.Finding
		c.Frontier.ChangeAt = f.Change
	default:
		c.Finding = f.Finding
		if c.Frontier != nil && c.Frontier.regressed() != f.regressed() {
			c.Frontier = nil // It is drawn from the figures that were overruled.
		}
	}
}

func (p judgedPart) takeBackFindings(c *Curve) {
	for _, f := range p.unconfirmed.placedFindings() {
		i := slices.IndexFunc(p.evidence.withdrawn, func(s Suspicion) bool { return p.answers(s, f) })
		if i < 0 {
			continue
		}
		if !f.isWhole() {
			c.CallOuts = slices.DeleteFunc(c.CallOuts, f.isAt)
			continue
		}
		fresh := p.evidence.withdrawn[i].callOut(Unchanged)
		c.setFinding(CallOut{Finding: fresh.Finding})
		if f.Metric == c.Metric {
			c.dropDoubts(Noisy)
		}
	}
}

// answers reports whether a cleared suspicion settles a finding. That may rest on more points, or fewer, than it was asked about.
func (p judgedPart) answers(s Suspicion, f CallOut) bool {
	c := p.unconfirmed
	isInDoubt := f.regressed() || f.Verdict == Inconclusive || f.Metric == c.Metric && f.isWhole() && c.hasDoubt(Noisy)
	if !isInDoubt || s.Metric != f.Metric || s.Pairs[0].OnFrontier != c.isOfFrontier(f) {
		return false
	}
	if c.isOfFrontier(f) {
		now := p.frontierSuspect(f)
		return now.Pairs != nil && s.reruns(now.Pairs[0].Head) && (s.Part == nil) == f.isWhole()
	}
	j := p.judgeFor(f.Metric)
	readings := p.readingsOf(c, f)
	unasked := lists.Filter(readings, func(r reading) bool { return !slices.Contains(s.Tasks, r.task()) })
	// A part's answer is not the whole's, unless the whole is no more than that part.
	if unasked != nil && (s.Part != nil && f.isWhole() || median(lists.Map(unasked, j.worstLoss)) > f.Threshold) {
		return false
	}
	isRerun := slices.ContainsFunc(readings, func(r reading) bool { return s.reruns(r.task()) })
	if f.isWhole() {
		return len(unasked) < len(readings) && (s.Part == nil || isRerun)
	}
	return isRerun && s.Part != nil
}

func (c *Curve) dropDoubts(kinds ...DoubtKind) {
	c.Doubts = slices.DeleteFunc(c.Doubts, func(d Doubt) bool { return slices.Contains(kinds, d.Kind) })
}

// reviseDoubts takes back those whose points were all cleared, and raises those that a withdrawn regression had stood for.
func (p judgedPart) reviseDoubts(c *Curve) {
	left := lists.Filter(p.compared(), func(one point) bool { return one.now == nil || !p.evidence.cleared[one.task()] })
	p.reviseFallenPoints(c)
	if c.Verdict == Regressed {
		c.dropDoubts(Noisy)
	}
	if !slices.ContainsFunc(c.Findings(), func(f Finding) bool { return f.Verdict == Inconclusive }) {
		c.dropDoubts(UnsteadyBaseline)
	}
	if !slices.ContainsFunc(left, point.isUnverified) {
		c.dropDoubts(UnverifiedBaseline)
	}
	if left == nil && c.Unexplained != nil && !c.Unexplained.NeedsNewResult {
		c.dropDoubts(UnexplainedFiles)
		c.Unexplained = nil
	}
	if c.Stale == nil {
		return
	}
	c.dropDoubts(StaleBaseline)
	stale := lists.Filter(left, point.isStale)
	if stale == nil {
		c.Stale = nil
		return
	}
	c.doubt(Doubt{Kind: StaleBaseline, Points: len(stale)})
	if c.Verdict == Unchanged {
		c.Verdict = Inconclusive
	}
}

// reviseFallenPoints doubts each point that fell in any metric, and was not cleared.
func (p judgedPart) reviseFallenPoints(c *Curve) {
	c.dropDoubts(FallenPoints)
	if c.Verdict == Regressed {
		return
	}
	for _, spec := range metricsOf(p.measured[0].latest().Row) {
		j := p.judgeOf(spec)
		left := lists.Filter(p.allReadings(*c, j), func(r reading) bool { return !p.isCleared(r, spec.metric) })
		c.doubtPoints(j, left, j.fallenBound(c.Metric))
		moved := lists.Filter(left, func(r reading) bool { return r.past == nil })
		if ofMoved := j.whole(moved); ofMoved.regressed() {
			c.doubtPoints(j, moved, ofMoved.Threshold)
		}
	}
	fallen := p.fallenBelowFrontier(*c, p.evidence.cleared)
	if fallen != nil && !c.hasDoubt(FallenPoints) {
		c.doubt(Doubt{Kind: FallenPoints, Metric: Throughput, Points: len(fallen), Change: -fallen[0].loss()})
	}
	// The rounds may have shown a loss that the first result did not.
	unclear := lists.Filter(p.measured, func(one point) bool {
		isClear, isRerun := p.evidence.cleared[one.task()]
		return isRerun && !isClear
	})
	if unclear != nil && !c.hasDoubt(FallenPoints) && p.evidence.confirmed == nil {
		c.doubt(p.evidence.freshDoubt(unclear))
	}
}

// isCleared is true of a moved point only in the metrics that were asked about, since it has no counterpart for the others.
func (p judgedPart) isCleared(r reading, metric Metric) bool {
	isAsked := slices.ContainsFunc(p.evidence.withdrawn, func(s Suspicion) bool { return s.Metric == metric && s.reruns(r.task()) })
	return p.evidence.cleared[r.task()] && (r.past != nil || isAsked)
}

// freshDoubt tells of the points that were measured again and not cleared.
func (e evidence) freshDoubt(unclear []point) Doubt {
	d := Doubt{Kind: FallenPoints, Points: len(unclear)}
	for _, fresh := range e.points {
		if fresh.Task == unclear[0].task() {
			d.Metric = fresh.Doubted
			d.Change = fresh.Change
		}
	}
	return d
}
