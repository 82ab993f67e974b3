package results

import (
	"cmp"
	"math"
	"slices"

	"sweepbot/internal/lists"
)

const (
	// mostFallenPoints is how many fallen points of a curve one question asks about.
	mostFallenPoints = 3
	// mostPairs is how many points may stand for a curve or a part of it.
	mostPairs = 2
	// tellingShare is how much of a finding's loss a point must have shown, to stand for it.
	tellingShare = 0.75
	// fallenShare is the share of a doubt's bound at which a repeated loss counts as a regression.
	fallenShare = 0.8
)

// Suspicion is one possible loss: a finding, or a doubt.
type Suspicion struct {
	Metric Metric `json:"metric"`
	// Part has the place of a loss that is not the whole curve's, without figures.
	Part *CallOut `json:"part,omitempty"`
	// Regressed is false for a mere doubt.
	Regressed bool `json:"regressed,omitempty"`
	// Tasks are those of the head that it concerns, and Pairs the few that are measured again.
	Tasks []string `json:"tasks"`
	Pairs []Pair   `json:"pairs"`
	// Seconds each have one further point, which must agree before the loss is withdrawn. They have no Tasks.
	Seconds []Suspicion `json:"seconds,omitempty"`
	// Seen is the loss that raised it. One over Threshold is a regression, and one of RuleOut must be
	// ruled out to withdraw it. Noise is the standard deviation that a round is expected to have. All are fractions.
	Seen      float64 `json:"seen"`
	Threshold float64 `json:"threshold"`
	RuleOut   float64 `json:"rule_out"`
	Noise     float64 `json:"noise"`
	// Outcome and Change are set in a Confirmation.
	Outcome Outcome `json:"outcome,omitempty"`
	Change  float64 `json:"change,omitempty"`
}

// Pair is a task of the head, and those of the base that it is held against.
type Pair struct {
	Head string   `json:"head"`
	Base []string `json:"base"`
	// Baselines has the stored value of each of Base.
	Baselines []float64 `json:"baselines"`
	// OnFrontier means that throughput is compared at equal interactivity. Moved is true of any new point.
	OnFrontier bool `json:"on_frontier,omitempty"`
	Moved      bool `json:"moved,omitempty"`
	// Node is where the head ran.
	Node string `json:"node,omitempty"`
}

// suspect is a suspicion whose Pairs are all that could stand for it, the most telling first.
type suspect struct {
	Suspicion
	// wanted is how many of them to run.
	wanted int
	// alone has a suspicion of each point that could be a second one, and needsTwo means that no one point may clear it.
	alone    []Suspicion
	needsTwo bool
}

// suspects lists the losses of a curve that measuring again can settle, leaving out some cleared tasks.
// It is not complete if something regressed that cannot be measured on both sides.
func (p judgedPart) suspects(c Curve, cleared map[string]bool) (found []suspect, complete bool) {
	for _, f := range c.placedFindings() {
		isUnsteady := f.Verdict == Inconclusive && (f.Loss() > f.Threshold || !c.hasDoubt(StaleBaseline) && c.hasDoubt(UnsteadyBaseline))
		isNoisy := f.Metric == c.Metric && f.isWhole() && c.hasDoubt(Noisy)
		if !f.regressed() && !isUnsteady && !isNoisy {
			continue
		}
		s := p.suspectOf(c, f)
		if s.Pairs != nil {
			found = append(found, s)
		} else if f.regressed() {
			return nil, false
		}
	}
	if c.hasDoubt(FallenPoints) {
		found = append(found, p.fallenSuspects(c, cleared)...)
	}
	slices.SortStableFunc(found, func(a, b suspect) int { return cmp.Compare(a.rank(), b.rank()) })
	return found, true
}

func (s Suspicion) rank() int {
	if s.Regressed {
		return 0
	}
	return 1
}

// placedFindings are Findings with their parts. That of the whole curve has no place.
func (c Curve) placedFindings() []CallOut {
	whole := lists.Map(slices.Concat([]Finding{c.Finding}, c.Others), func(f Finding) CallOut { return CallOut{Finding: f} })
	return append(whole, c.CallOuts...)
}

func (c CallOut) isWhole() bool { return c.Part() == "" }

func (c Curve) isOfFrontier(f CallOut) bool {
	return f.Interactivity > 0 || c.ByFrontier && f.isWhole() && f.Metric == c.Metric
}

// judgeFor goes by the curve's own kind of rows, since a pipeline's latency has other bounds than a benchmark's.
func (p judgedPart) judgeFor(metric Metric) judge {
	all := metricsOf(p.measured[0].latest().Row)
	return p.judgeOf(all[slices.IndexFunc(all, func(spec metricSpec) bool { return spec.metric == metric })])
}

// readingsOf lists the points that a finding rests on, unless it is the frontier's.
func (p judgedPart) readingsOf(c Curve, f CallOut) []reading {
	j := p.judgeFor(f.Metric)
	if f.isWhole() {
		return j.read(p.measured)
	}
	return lists.Filter(p.allReadings(c, j), func(r reading) bool { return f.Covers(r.place()) })
}

// allReadings has the new points too, where a secondary metric holds them against their neighbours.
func (p judgedPart) allReadings(c Curve, j judge) []reading {
	if j.spec.metric == c.Metric {
		return j.read(p.measured)
	}
	return slices.Concat(j.read(p.measured), j.readMoved(p.curvePoints, p.judgeOf, p.gone != nil && !c.isPartial(p.curvePoints)))
}

// suspectOf has no pairs if the finding cannot be measured again.
func (p judgedPart) suspectOf(c Curve, f CallOut) suspect {
	if c.isOfFrontier(f) {
		return p.frontierSuspect(f)
	}
	j := p.judgeFor(f.Metric)
	if f.isWhole() {
		return j.suspect(f, p.readingsOf(c, f), j.spec.least)
	}
	return j.suspect(f, p.readingsOf(c, f), j.spec.part)
}

func newSuspicion(f CallOut, threshold float64) Suspicion {
	s := Suspicion{Metric: f.Metric, Regressed: f.regressed(), Seen: f.Loss(), Threshold: roundedChange(threshold), RuleOut: roundedChange(2 * threshold)}
	if !f.isWhole() {
		s.Part = &CallOut{Place: f.Place, ToConc: f.ToConc, Interactivity: f.Interactivity}
		s.RuleOut = max(s.Threshold, min(s.RuleOut, s.Seen))
	}
	return s
}

// suspect lets only the points that showed the loss stand for it: it may be real, and theirs alone.
func (j judge) suspect(f CallOut, readings []reading, threshold float64) suspect {
	s := suspect{Suspicion: newSuspicion(f, threshold)}
	s.Tasks = lists.Distinct(lists.Map(readings, reading.task))
	least := min(s.Seen, max(tellingShare*s.Seen, f.Threshold)) - 1e-6 // Seen is rounded.
	telling := lists.Filter(readings, func(r reading) bool { return r.canRunAgain() && j.worstLoss(r) >= least })
	// One that fell much further tells of itself.
	telling = lists.Prefer(telling, func(r reading) bool { return j.worstLoss(r) <= 2*max(s.Seen, f.Threshold) })
	if len(telling) == 0 {
		return s
	}
	slices.SortStableFunc(telling, func(a, b reading) int { return cmp.Compare(j.worstLoss(a), j.worstLoss(b)) })
	s.Pairs = lists.Map(telling, reading.pair)
	s.needsTwo = f.isWholeLoss()
	witnesses := telling
	if s.needsTwo && len(telling) == 1 {
		witnesses = lists.Filter(readings, reading.canRunAgain)
	}
	for _, r := range witnesses {
		alone := newSuspicion(f, threshold)
		alone.Pairs = []Pair{r.pair()}
		alone.Noise = roundedChange(max(j.roundNoise(1), r.samplingError()))
		s.alone = append(s.alone, alone)
	}
	s.wanted = min(len(s.Pairs), j.wantedPairs(len(readings), threshold))
	s.Noise = roundedChange(max(j.roundNoise(s.wanted), median(lists.Map(telling, reading.samplingError))/math.Sqrt(float64(s.wanted))))
	return s
}

func (c CallOut) isWholeLoss() bool { return c.isWhole() && c.Loss() > c.Threshold }

func (r reading) canRunAgain() bool { return r.task() != "" && r.basePoint() != nil }

func (r reading) pair() Pair {
	return Pair{Head: r.task(), Base: []string{r.basePoint().Task}, Baselines: []float64{r.baseline}, Moved: r.past == nil, Node: r.latest().Node}
}

// wantedPairs is more where points scatter, since a second point evens that out as well as a second round, and sooner.
func (j judge) wantedPairs(points int, threshold float64) int {
	forScatter := int(math.Ceil(square(j.noise.point / threshold)))
	return max(1, min(forScatter, mostPairs, points/4))
}

// roundNoise is the standard deviation of a change in so many points, from one run to another.
func (j judge) roundNoise(points int) float64 {
	least := j.spec.least / 5
	if !j.noise.curveLearnt || !j.noise.pointLearnt {
		least = j.spec.usual / 2
	}
	return max(least, math.Hypot(j.noise.curve, j.noise.point/math.Sqrt(float64(points))))
}

// worstLoss is the largest that any rule sees in a point: from its baseline or its latest level, or in one of its rows.
func (j judge) worstLoss(r reading) float64 {
	if r.past == nil {
		return j.spec.loss(r.now, r.baseline)
	}
	worstRow, _ := j.worstLookAlike(r)
	return max(j.spec.loss(r.now, r.baseline), j.spec.loss(r.now, latestLevel(j.spec, r.history)), j.spec.loss(1+worstRow, 1))
}

// basePoint is the base's point that gave the baseline, or nil.
func (r reading) basePoint() *BasePoint {
	if r.past != nil {
		return r.onBase()
	}
	return r.history[0].sample[0].onBase
}

// fallenBound is the loss that keeps a point from being cleared.
func (j judge) fallenBound(main Metric) float64 {
	if j.spec.metric == main {
		return min(Sensitivity, j.spec.single)
	}
	return j.doubtBound()
}

// fallenSuspects are the points that fell furthest and that no finding tells of, each in the first metric that shows it.
func (p judgedPart) fallenSuspects(c Curve, cleared map[string]bool) []suspect {
	var found []suspect
	isTold := func(r reading) bool {
		return cleared[r.task()] ||
			slices.ContainsFunc(found, func(s suspect) bool { return s.Tasks[0] == r.task() }) ||
			slices.ContainsFunc(c.CallOuts, func(o CallOut) bool { return o.regressed() && o.Covers(r.place()) })
	}
	for _, spec := range metricsOf(p.measured[0].latest().Row) {
		j := p.judgeOf(spec)
		bound := j.fallenBound(c.Metric)
		for _, r := range p.allReadings(c, j) {
			loss := j.worstLoss(r)
			if loss <= bound || isTold(r) {
				continue
			}
			f := CallOut{Place: r.place(), Finding: j.finding(-float64(spec.better)*loss, bound)}
			f.Verdict = Inconclusive
			if s := j.suspect(f, []reading{r}, min(spec.part, fallenShare*bound)); s.Pairs != nil {
				found = append(found, s)
			}
		}
	}
	found = append(found, p.fallenReplacements(c, cleared)...)
	slices.SortStableFunc(found, func(a, b suspect) int { return cmp.Compare(b.Seen/b.Threshold, a.Seen/a.Threshold) })
	return found[:min(len(found), mostFallenPoints)]
}
