package results

import (
	"slices"

	"sweepbot/internal/lists"
)

// Doubt is a reason why a curve that did not regress is not cleared either.
type Doubt struct {
	Kind DoubtKind `json:"kind"`
	// Metric and Points say what it concerns, and Change how large it is, where the kind has those.
	Metric Metric  `json:"metric,omitempty"`
	Points int     `json:"points,omitempty"`
	Change float64 `json:"change,omitempty"`
	// Interactivity is where the frontier has a hole.
	Interactivity float64 `json:"interactivity,omitempty"`
}

// DoubtKind is a kind of doubt. Other programs read these words.
type DoubtKind string

// The kinds of doubt, the gravest first.
const (
	// StaleBaseline means that the base has changed what some points run since they were measured.
	StaleBaseline DoubtKind = "stale-baseline"
	// NoMainMetric means that some rows lack the main metric, or have NaN for it.
	NoMainMetric DoubtKind = "no-main-metric"
	// FailedRequests means that some rows admit failure, or lose requests with no baseline for that.
	FailedRequests DoubtKind = "failed-requests"
	// UnsteadyBaseline means that the verdict depends on which of the base's runs is believed.
	UnsteadyBaseline DoubtKind = "unsteady-baseline"
	// LostPeak and LostRange mean that the points with the most throughput, or interactivity, have gone with nothing in their place.
	LostPeak  DoubtKind = "lost-peak"
	LostRange DoubtKind = "lost-range"
	// LostMiddle means that a point has gone from between them, and left a hole.
	LostMiddle DoubtKind = "lost-middle"
	// UnmeasuredDrops means that some points are dropped, and that baselines are lacking to tell what goes with them.
	UnmeasuredDrops DoubtKind = "unmeasured-drops"
	// LookAlikes means that one of several rows of a point is far below the others, and no baseline tells which is which.
	LookAlikes DoubtKind = "look-alikes"
	// Noisy means that a loss of Sensitivity might not have shown. Change is the least that would.
	Noisy DoubtKind = "noisy"
	// FallenPoints means that some points lost more than Sensitivity, which their noise may explain.
	FallenPoints DoubtKind = "fallen-points"
	// ReturnedPoints means that some points are back which the history had retired, and are slower than they were.
	ReturnedPoints DoubtKind = "returned-points"
	// LostMetric means that some rows lack another metric that their baselines have.
	LostMetric DoubtKind = "lost-metric"
	// UnverifiedBaseline means that it is of a commit that the repository lacks, so that its code is not known.
	UnverifiedBaseline DoubtKind = "unverified-baseline"
	// UnexplainedFiles means that the base has changed, or may have, files that no key is seen to reach.
	UnexplainedFiles DoubtKind = "unexplained-files"
	// OlderBuild means that a pipeline's baseline is of an earlier commit than the base, which may be faster or slower.
	OlderBuild DoubtKind = "older-build"
	// PrebuiltBaseline means that a pipeline's baseline measured a wheel or an image's own library, which may be of any commit.
	PrebuiltBaseline DoubtKind = "prebuilt-baseline"
	// MissingPoints means that a pipeline's test passed without some points that its latest baseline has.
	MissingPoints DoubtKind = "missing-points"
	// Drifted means that the base branch itself has been getting slower.
	Drifted DoubtKind = "drift"
	// UnjudgedPoints means that some points have no baseline, and the frontier does not cover them.
	UnjudgedPoints DoubtKind = "unjudged-points"
)

// DoubtKinds lists them, the gravest first.
var DoubtKinds = []DoubtKind{
	StaleBaseline, NoMainMetric, FailedRequests, MissingPoints, UnsteadyBaseline, LostPeak, LostRange, LostMiddle, UnmeasuredDrops,
	LookAlikes, Noisy, FallenPoints, ReturnedPoints, LostMetric, UnverifiedBaseline, UnexplainedFiles, OlderBuild, PrebuiltBaseline, Drifted, UnjudgedPoints,
}

// doubt keeps the doubts in order.
func (c *Curve) doubt(d Doubt) {
	d.Change = roundedChange(d.Change)
	c.Doubts = append(c.Doubts, d)
	slices.SortStableFunc(c.Doubts, Doubt.compareGravity)
}

// doubtRows notes the points whose rows cannot be taken at their word.
func (c *Curve) doubtRows(points []point, main metricSpec) {
	lacking := lists.Filter(points, func(p point) bool {
		return slices.ContainsFunc(p.now, func(r record) bool {
			_, ok := main.value(r.Row)
			return !ok || p.past == nil && !r.IsGood()
		})
	})
	if lacking != nil {
		c.doubt(Doubt{Kind: NoMainMetric, Metric: main.metric, Points: len(lacking)})
	}
}

// doubtFailedRequests notes the points that admit failure, or lose requests with no baseline to show that this is usual.
// What may be a warm-up is taken for failures.
func (c *Curve) doubtFailedRequests(p curvePoints) {
	hasCounts := func(old point) bool { return old.observations(success) != nil }
	curveHasCounts := slices.ContainsFunc(p.old(), hasCounts)
	failed := lists.Filter(p.measured, func(m point) bool {
		least := 1 - success.usual
		if m.isNew() && curveHasCounts {
			least = leastSuccess // It is also held against the other points.
		}
		share, counted := m.now.value(success)
		return slices.ContainsFunc(m.now, record.AdmitsFailure) || counted && share < least && !hasCounts(m)
	})
	if failed != nil {
		c.doubt(Doubt{Kind: FailedRequests, Points: len(failed)})
	}
}

// doubtLostMetric notes the points that no longer report a secondary metric. Power meters often fail, so energy may come and go.
func (c *Curve) doubtLostMetric(p curvePoints, spec metricSpec) {
	had := func(old point) bool { return old.past != nil && spec.values(old.past[0].rows()) != nil }
	lacking := lists.Filter(p.measured, func(m point) bool {
		return spec.values(m.now.rows()) == nil && (had(m) || m.isNew() && slices.ContainsFunc(p.gone, had))
	})
	if lacking != nil && !spec.isEnergy() && !c.hasDoubt(LostMetric) {
		c.doubt(Doubt{Kind: LostMetric, Metric: spec.metric, Points: len(lacking)})
	}
}

func (c Curve) hasDoubt(kind DoubtKind) bool {
	return slices.ContainsFunc(c.Doubts, func(d Doubt) bool { return d.Kind == kind })
}

// doubtPoints notes the points and rows that lost more than a bound, and that no finding tells of.
func (c *Curve) doubtPoints(j judge, readings []reading, bound float64) {
	var fallen, lookAlikes []float64
	for _, r := range readings {
		if slices.ContainsFunc(c.CallOuts, func(o CallOut) bool { return o.regressed() && o.Covers(r.place()) }) {
			continue
		}
		worstRow, _ := j.worstLookAlike(r)
		latest := latestLevel(j.spec, r.history)
		switch {
		case j.spec.loss(r.now, r.baseline) > bound:
			fallen = append(fallen, r.change())
		case r.past != nil && j.spec.loss(r.now, latest) > bound:
			fallen = append(fallen, r.now/latest-1)
		case r.past != nil && (len(r.point.now) > 1 || r.latest().Task() == "") && j.spec.loss(1+worstRow, 1) > bound:
			lookAlikes = append(lookAlikes, worstRow)
		}
	}
	worst := slices.Min[[]float64]
	if j.spec.better == lower {
		worst = slices.Max[[]float64]
	}
	if fallen != nil && !c.hasDoubt(FallenPoints) {
		c.doubt(Doubt{Kind: FallenPoints, Metric: j.spec.metric, Points: len(fallen), Change: worst(fallen)})
	}
	if lookAlikes != nil && !c.hasDoubt(LookAlikes) {
		c.doubt(Doubt{Kind: LookAlikes, Metric: j.spec.metric, Points: len(lookAlikes), Change: worst(lookAlikes)})
	}
}

// doubtBound is the loss of a secondary metric that keeps a point from being cleared.
// Tails and TTFT swing too much to be held to Sensitivity.
func (j judge) doubtBound() float64 {
	bound := j.noise.pointThreshold(j.spec, 2)
	if j.spec.usual > Sensitivity {
		return bound
	}
	return min(bound, Sensitivity)
}

// doubtDrift keeps the drift of the first metric that has one.
func (c *Curve) doubtDrift(j judge, points []point) {
	if c.Drift != nil {
		return
	}
	c.Drift = j.drift(points)
	if c.Drift != nil {
		c.doubt(Doubt{Kind: Drifted, Metric: j.spec.metric, Change: c.Drift.Change})
	}
}

// doubtUnknownCode notes the baselines that are not known to be stale, nor to be of the base's code.
func (c *Curve) doubtUnknownCode(compared []point) {
	if unverified := lists.Filter(compared, point.isUnverified); unverified != nil && c.HasChange() {
		c.doubt(Doubt{Kind: UnverifiedBaseline, Points: len(unverified)})
	}
	if slices.ContainsFunc(compared, point.hasOlderBuild) {
		c.doubt(Doubt{Kind: OlderBuild})
	}
	if slices.ContainsFunc(compared, func(p point) bool { return p.past != nil && p.past[0][0].Labels[Prebuilt] != "" }) {
		c.doubt(Doubt{Kind: PrebuiltBaseline})
	}
}

// BaseMayHaveMoved gives the doubt that other commits of the base may account for the curve's change, or hide one.
func (c Curve) BaseMayHaveMoved() (Doubt, bool) {
	for _, d := range c.Doubts {
		if d.Kind == UnexplainedFiles || d.Kind == OlderBuild || d.Kind == PrebuiltBaseline {
			return d, true
		}
	}
	return Doubt{}, false
}

// LosesFrontier reports whether a part of the curve's frontier has gone with a dropped point.
func (c Curve) LosesFrontier() bool { return slices.ContainsFunc(c.Doubts, Doubt.IsLostFrontier) }

// IsLostFrontier reports whether the doubt is such a loss.
func (d Doubt) IsLostFrontier() bool {
	return d.Kind == LostPeak || d.Kind == LostRange || d.Kind == LostMiddle
}

func (d Doubt) compareGravity(other Doubt) int {
	return slices.Index(DoubtKinds, d.Kind) - slices.Index(DoubtKinds, other.Kind)
}
