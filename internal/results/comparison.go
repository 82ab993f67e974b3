package results

import "slices"

// Verdict says whether something got worse.
type Verdict string

// The verdicts. Other programs read these words.
const (
	Regressed  Verdict = "regressed"
	Improved   Verdict = "improved"
	Unchanged  Verdict = "unchanged"
	NoBaseline Verdict = "no-baseline"
)

// Comparison is a set of measurements judged against their history. Its JSON
// form is stored and printed: fields may be added, but never changed.
type Comparison struct {
	// Curves is sorted with regressions first.
	Curves []Curve `json:"curves"`
	// Dropped has the removed points of curves that were not measured at all.
	Dropped []DroppedCurve `json:"dropped,omitempty"`
}

// DroppedCurve is points that a change removes from one curve.
type DroppedCurve struct {
	Name   string  `json:"name"`
	Points []Place `json:"points"`
}

// Curve is the results of one model, hardware, framework, precision,
// speculation and workload, across parallelisms and concurrencies. The scores
// of an eval task are a curve of their own.
type Curve struct {
	Name string   `json:"name"`
	Keys []string `json:"keys,omitempty"`
	// Finding is the curve's verdict: on throughput, or on latency or score where it has no other.
	Finding
	// Baseline is the origin of the newest measurement that it was compared with.
	Baseline Origin `json:"baseline,omitzero"`
	// Others are the findings on its other metrics that have a baseline.
	Others   []Finding       `json:"others,omitempty"`
	CallOuts []CallOut       `json:"call_outs,omitempty"`
	Points   []ComparedPoint `json:"points"`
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
	// Threshold is the size of change, either way, that noise explains.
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

// CallOut is a point, or with Conc 0 a whole parallelism, that moved differently from the rest of its curve.
type CallOut struct {
	Place
	Finding
}

// ComparedPoint is one measured point beside its baseline.
type ComparedPoint struct {
	Place
	// Key is set only where the curve has several.
	Key  string  `json:"key,omitempty"`
	Node string  `json:"node,omitempty"`
	Now  Figures `json:"now"`
	// Before is zero where the point has no baseline.
	Before Figures `json:"before,omitzero"`
}

// Figures are a point's values, to six digits. One that is absent or makes no sense is 0.
type Figures struct {
	// Value is that of the metric which the curve is judged on.
	Value         float64 `json:"value,omitempty"`
	Throughput    float64 `json:"throughput,omitempty"`
	Interactivity float64 `json:"interactivity,omitempty"`
	TTFT          float64 `json:"ttft,omitempty"`
}

// Change is how far the judged metric moved, as a fraction, if the point has a baseline.
func (p ComparedPoint) Change() (float64, bool) {
	if p.Before.Value == 0 {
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
func (c Curve) Regressed() bool {
	return slices.ContainsFunc(c.Findings(), func(f Finding) bool { return f.Verdict == Regressed })
}

// Regressed reports whether anything got worse: a curve, a latency, a score or a called-out part.
func (c Comparison) Regressed() bool { return slices.ContainsFunc(c.Curves, Curve.Regressed) }

// Count is the number of curves with a verdict.
func (c Comparison) Count(verdict Verdict) int {
	count := 0
	for _, curve := range c.Curves {
		if curve.Verdict == verdict {
			count++
		}
	}
	return count
}

// Verdict is the worst that any curve has, or "" with no curve. A curve with no baseline outranks those that hold.
func (c Comparison) Verdict() Verdict {
	if c.Regressed() {
		return Regressed
	}
	for _, verdict := range []Verdict{NoBaseline, Improved, Unchanged} {
		if c.Count(verdict) > 0 {
			return verdict
		}
	}
	return ""
}
