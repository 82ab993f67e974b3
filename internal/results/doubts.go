package results

import "slices"

// Doubt is a reason why a curve that did not regress is not cleared either.
type Doubt struct {
	Kind DoubtKind `json:"kind"`
	// Points is how many it concerns, and Change how large it is, where the kind has those.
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
	// FailedRequests means that some rows admit failure.
	FailedRequests DoubtKind = "failed-requests"
	// UnsteadyBaseline means that the verdict depends on which of the base's runs is believed.
	UnsteadyBaseline DoubtKind = "unsteady-baseline"
	// LostPeak and LostRange mean that the points with the most throughput, or interactivity, have gone with nothing in their place.
	LostPeak  DoubtKind = "lost-peak"
	LostRange DoubtKind = "lost-range"
	// LostMiddle means that a point has gone from between them, and left a hole.
	LostMiddle DoubtKind = "lost-middle"
	// LookAlikes means that one of several rows of a point is far below the others, and no baseline tells which is which.
	LookAlikes DoubtKind = "look-alikes"
	// Noisy means that a loss of Sensitivity would not have shown. Change is the least that would.
	Noisy DoubtKind = "noisy"
	// FallenPoints means that some points lost more than Sensitivity, which their noise may explain.
	FallenPoints DoubtKind = "fallen-points"
	// Drifted means that the base branch itself has been getting slower.
	Drifted DoubtKind = "drift"
	// UnjudgedPoints means that some points have no baseline, and the frontier does not cover them.
	UnjudgedPoints DoubtKind = "unjudged-points"
)

// DoubtKinds lists them, the gravest first.
var DoubtKinds = []DoubtKind{
	StaleBaseline, NoMainMetric, FailedRequests, UnsteadyBaseline, LostPeak, LostRange, LostMiddle, LookAlikes, Noisy, FallenPoints, Drifted, UnjudgedPoints,
}

// doubt keeps the doubts in order.
func (c *Curve) doubt(d Doubt) {
	d.Change = roundedChange(d.Change)
	c.Doubts = append(c.Doubts, d)
	slices.SortStableFunc(c.Doubts, func(a, b Doubt) int { return slices.Index(DoubtKinds, a.Kind) - slices.Index(DoubtKinds, b.Kind) })
}

// doubtRows notes the points whose rows cannot be taken at their word.
func (c *Curve) doubtRows(points []point, main metricSpec) {
	anyRow := func(is func(record) bool) int {
		return len(filter(points, func(p point) bool { return slices.ContainsFunc(p.now, is) }))
	}
	lacking := anyRow(func(r record) bool {
		_, ok := main.value(r.Row)
		return !ok
	})
	if lacking > 0 {
		c.doubt(Doubt{Kind: NoMainMetric, Points: lacking})
	}
	if failed := anyRow(record.AdmitsFailure); failed > 0 {
		c.doubt(Doubt{Kind: FailedRequests, Points: failed})
	}
}

// doubtPoints notes the losses of single points and rows that no finding tells of.
func (c *Curve) doubtPoints(j judge, readings []reading) {
	var fallen, lookAlikes []float64
	for _, r := range readings {
		if slices.ContainsFunc(c.CallOuts, func(o CallOut) bool { return o.regressed() && o.Covers(r.place()) }) {
			continue
		}
		worstRow, _ := j.worstLookAlike(r)
		switch {
		case j.spec.loss(r.now, r.baseline) > Sensitivity:
			fallen = append(fallen, r.change())
		case len(r.point.now) > 1 && j.spec.loss(1+worstRow, 1) > Sensitivity:
			lookAlikes = append(lookAlikes, worstRow)
		}
	}
	worst := slices.Min[[]float64]
	if j.spec.better == lower {
		worst = slices.Max[[]float64]
	}
	if fallen != nil {
		c.doubt(Doubt{Kind: FallenPoints, Points: len(fallen), Change: worst(fallen)})
	}
	if lookAlikes != nil {
		c.doubt(Doubt{Kind: LookAlikes, Points: len(lookAlikes), Change: worst(lookAlikes)})
	}
}

// doubtLostParts notes the parts of the frontier whose point has gone, and that nothing else comes near.
func (c *Curve) doubtLostParts(before, now Pareto, gone []Vertex, hole *CallOut) {
	if gone == nil || now == nil {
		return
	}
	if hole != nil {
		c.doubt(Doubt{Kind: LostMiddle, Change: hole.Change, Interactivity: hole.Interactivity})
	}
	peak := now.peak().Throughput/before.peak().Throughput - 1
	if slices.Contains(gone, before.peak()) && peak < -Sensitivity {
		c.doubt(Doubt{Kind: LostPeak, Change: peak})
	}
	tip := now.tip().Interactivity/before.tip().Interactivity - 1
	if slices.Contains(gone, before.tip()) && tip < -Sensitivity {
		c.doubt(Doubt{Kind: LostRange, Change: tip})
	}
}
