package results

import (
	"fmt"
	"slices"

	"sweepbot/internal/lists"
)

// Verdict says whether something got worse.
type Verdict string

// The verdicts. Other programs read these words.
const (
	Regressed  Verdict = "regressed"
	Improved   Verdict = "improved"
	Unchanged  Verdict = "unchanged"
	NoBaseline Verdict = "no-baseline"
	// Inconclusive has a history that can neither blame nor clear the change.
	Inconclusive Verdict = "inconclusive"
)

// Comparison is a set of measurements judged against their history. Its JSON
// form is stored and printed: fields may be added, but never changed.
type Comparison struct {
	// Curves is sorted with regressions first.
	Curves []Curve `json:"curves"`
	// Dropped has the removed points of curves that were not measured at all.
	Dropped []DroppedCurve `json:"dropped,omitempty"`
	// LostParts tells what goes with the dropped points that none of the curves answers for, the gravest first.
	LostParts []LostPart `json:"lost_parts,omitempty"`
}

// DroppedCurve is points that a change removes from one curve.
type DroppedCurve struct {
	Name   string  `json:"name"`
	Points []Place `json:"points"`
}

// Curve is the results of one model, hardware, framework, precision,
// speculation and workload, across parallelisms and concurrencies. The scores
// of an eval task are a curve of their own, and so is each key's part of one.
type Curve struct {
	Name string   `json:"name"`
	Keys []string `json:"keys,omitempty"`
	// Finding is the curve's verdict, on its main metric. ByFrontier means that it is the Frontier's.
	Finding
	ByFrontier bool      `json:"by_frontier,omitempty"`
	Frontier   *Frontier `json:"frontier,omitempty"`
	// Baseline is the origin of the newest measurement that it was compared with.
	Baseline Origin `json:"baseline,omitzero"`
	// Replaces says how the baseline's model, hardware or key was another.
	Replaces []Difference `json:"replaces,omitempty"`
	// Others are the findings on its other metrics that have a baseline.
	Others   []Finding `json:"others,omitempty"`
	CallOuts []CallOut `json:"call_outs,omitempty"`
	// Doubts say what could not be told. Stale, Unexplained and Drift have the details of three of them.
	Doubts      []Doubt      `json:"doubts,omitempty"`
	Stale       *Stale       `json:"stale,omitempty"`
	Unexplained *Unexplained `json:"unexplained,omitempty"`
	Drift       *Drift       `json:"drift,omitempty"`
	// Confirmation is what measuring again has shown, without its Suspicions, About and Points. The findings allow for it.
	Confirmation *Confirmation `json:"confirmation,omitempty"`
	// WantedBaselines are the base commit's tasks whose results would settle a missing or stale baseline.
	WantedBaselines []string        `json:"wanted_baselines,omitempty"`
	Points          []ComparedPoint `json:"points"`
	// Added points have no baseline though their curve has. Dropped ones are no longer measured.
	Added   []Place `json:"added,omitempty"`
	Dropped []Place `json:"dropped,omitempty"`
}

// Finding is how one metric moved.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Metric  Metric  `json:"metric"`
	// Change is a fraction of the baseline, with the metric's own sign: a latency that got worse has risen.
	Change float64 `json:"change"`
	// Threshold is the loss that noise explains. A gain must be about twice as large.
	Threshold float64 `json:"threshold"`
	// Learnt is false where the threshold is a default, with no history behind it.
	Learnt bool `json:"learnt"`
}

// Loss is Change with the sign that makes worse positive.
func (f Finding) Loss() float64 {
	if f.Metric.LowerIsBetter() {
		return f.Change
	}
	return -f.Change
}

func (f Finding) regressed() bool { return f.Verdict == Regressed }

// CallOut is a part of a curve that moved differently from the rest: a point, the points from
// Conc to ToConc, a whole parallelism where Conc is 0, or the frontier at some Interactivity.
type CallOut struct {
	Place
	ToConc        int     `json:"to_conc,omitempty"`
	Interactivity float64 `json:"interactivity,omitempty"`
	Finding
}

// Part names the part, such as "TP8 conc 32 to 64". It is "" for none.
func (c CallOut) Part() string {
	switch {
	case c.Interactivity > 0:
		return fmt.Sprintf("%.4g %s", c.Interactivity, Interactivity.Unit())
	case c.ToConc > 0:
		return fmt.Sprintf("%s to %d", c.Place, c.ToConc)
	}
	return c.String()
}

// Covers reports whether a point is in the part.
func (c CallOut) Covers(place Place) bool {
	if c.Interactivity > 0 || c.Parallelism != "" && c.Parallelism != place.Parallelism {
		return false
	}
	return c.Conc == 0 || place.Conc >= c.Conc && place.Conc <= max(c.Conc, c.ToConc)
}

// ComparedPoint is one measured point beside its baseline.
type ComparedPoint struct {
	Place
	// Key is set only in a stored comparison whose curve has several.
	Key  string  `json:"key,omitempty"`
	Node string  `json:"node,omitempty"`
	Now  Figures `json:"now"`
	// Before is zero where the point has no baseline.
	Before Figures `json:"before,omitzero"`
	// Unmeasured means that the row lacks the metric, so that Now.Value is no fall to 0.
	Unmeasured bool `json:"unmeasured,omitempty"`
}

// Figures are a point's values, to six digits. One that is absent or makes no sense is 0.
type Figures struct {
	// Value is that of the metric which the curve is judged on.
	Value         float64 `json:"value,omitempty"`
	Throughput    float64 `json:"throughput,omitempty"`
	Interactivity float64 `json:"interactivity,omitempty"`
	TTFT          float64 `json:"ttft,omitempty"`
}

// Change is how far the judged metric moved, as a fraction, if the point has a value and a baseline.
func (p ComparedPoint) Change() (float64, bool) {
	if p.Before.Value == 0 || p.Unmeasured {
		return 0, false
	}
	return p.Now.Value/p.Before.Value - 1, true
}

// Findings lists the curve's own finding, those on its other metrics, and those that are called out.
func (c Curve) Findings() []Finding {
	findings := append([]Finding{c.Finding}, c.Others...)
	for _, callOut := range c.CallOuts {
		findings = append(findings, callOut.Finding)
	}
	return findings
}

// Regressed reports whether anything of the curve got worse, even if its own verdict is not Regressed.
func (c Curve) Regressed() bool { return slices.ContainsFunc(c.Findings(), Finding.regressed) }

// HasChange reports whether Change is a figure, and not merely absent.
func (c Curve) HasChange() bool {
	return c.Verdict != NoBaseline && (c.ByFrontier || slices.ContainsFunc(c.Points, func(p ComparedPoint) bool { return p.Before.Value > 0 && !p.Unmeasured }))
}

// Clear reports whether every point was judged, could have shown a loss, and showed none.
func (c Curve) Clear() bool {
	return (c.Verdict == Unchanged || c.Verdict == Improved) && !c.Regressed() && len(c.Doubts) == 0
}

// Regressed reports whether anything got worse: a curve, a latency, a score or a called-out part.
func (c Comparison) Regressed() bool { return slices.ContainsFunc(c.Curves, Curve.Regressed) }

// Clear reports whether it is established that nothing got slower.
func (c Comparison) Clear() bool {
	return len(c.Curves) > 0 && c.LostParts == nil && len(lists.Filter(c.Curves, Curve.Clear)) == len(c.Curves)
}

// Count is the number of curves with a verdict.
func (c Comparison) Count(verdict Verdict) int {
	return len(lists.Filter(c.Curves, func(curve Curve) bool { return curve.Verdict == verdict }))
}

// WantedBaselines are those of all curves and lost parts.
func (c Comparison) WantedBaselines() []string {
	ofCurves := lists.Map(c.Curves, func(curve Curve) []string { return curve.WantedBaselines })
	ofLostParts := lists.Map(c.LostParts, func(lost LostPart) []string { return lost.WantedBaselines })
	return lists.Distinct(slices.Concat(slices.Concat(ofCurves...), slices.Concat(ofLostParts...)))
}

// Verdict is the worst that any curve has, or "" with no curve. Any doubt makes it inconclusive.
func (c Comparison) Verdict() Verdict {
	switch {
	case len(c.Curves) == 0:
		return ""
	case c.Regressed():
		return Regressed
	case c.Count(NoBaseline) > 0:
		return NoBaseline
	case !c.Clear():
		return Inconclusive
	case c.Count(Improved) > 0:
		return Improved
	}
	return Unchanged
}
