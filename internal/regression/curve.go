// Package regression decides which losses have been accepted, and which steps
// of the default branch are news, and to whom. It does no I/O.
package regression

import (
	"slices"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

// maxChange stands in for a rise from nearly 0, since JSON has no infinity.
const maxChange = 1e6

// Curve is one key's curve as a pull request's results show it. It is stored in an acceptance.
type Curve struct {
	Name string `json:"name"`
	Key  string `json:"key,omitempty"`
	// Fingerprints are those of its results, and Dropped the points that the pull request takes from it.
	Fingerprints []string        `json:"fingerprints,omitempty"`
	Dropped      []results.Place `json:"dropped,omitempty"`
	// Findings are on the whole curve and on its called-out parts, whatever their verdict.
	Findings []results.CallOut `json:"findings,omitempty"`
	// Points have the change of the main metric at each measured point, and no verdict.
	Points []results.CallOut `json:"points,omitempty"`
	// Lost are the parts of the frontier that have gone.
	Lost []results.Doubt `json:"lost,omitempty"`
	// FromBaselines means that it stands for a comparison's LostParts, and not for one of its Curves.
	FromBaselines bool `json:"from_baselines,omitempty"`

	// Title is its name in the comparison.
	Title string `json:"-"`
	// Basis is what its baselines are looked up by.
	Basis []results.Measurement `json:"-"`
}

// Curves lists those of a comparison, given the results that were compared.
func Curves(comparison results.Comparison, compared []results.Measurement) []Curve {
	var curves []Curve
	for _, judged := range comparison.Curves {
		if own := lists.Filter(compared, judged.Includes); own != nil {
			curves = append(curves, newCurve(judged, own))
		}
	}
	return curves
}

func newCurve(judged results.Curve, own []results.Measurement) Curve {
	c := Curve{
		Name: own[0].CurveName(), Key: own[0].Key, Title: judged.Name, Basis: own, Fingerprints: fingerprintsOf(own),
		Dropped: judged.Dropped, Lost: lists.Filter(judged.Doubts, results.Doubt.IsLostFrontier),
	}
	for _, finding := range slices.Concat([]results.Finding{judged.Finding}, judged.Others) {
		c.Findings = append(c.Findings, results.CallOut{Finding: finding})
	}
	c.Findings = append(c.Findings, judged.CallOuts...)
	for _, point := range judged.Points {
		change, _ := point.Change() // With no baseline, no loss was seen.
		c.Points = append(c.Points, results.CallOut{Place: point.Place, Finding: results.Finding{Metric: judged.Metric, Change: min(change, maxChange)}})
	}
	return c
}

// LostParts lists the curves that lose a part of their frontier with no result in its place.
func LostParts(comparison results.Comparison, compared []results.Measurement, dropped []matrix.Job) []Curve {
	var curves []Curve
	lost := lists.Filter(comparison.LostParts, results.LostPart.IsLostFrontier)
	for _, parts := range matrix.GroupBy(lost, func(p results.LostPart) string { return p.Curve }) {
		name := parts[0].Curve
		isOwn := func(m results.Measurement) bool { return strings.EqualFold(m.CurveName(), name) }
		measured, gone := lists.Filter(compared, isOwn), lists.Filter(results.ExpectedOf(dropped), isOwn)
		curves = append(curves, Curve{
			Name: name, Title: name, FromBaselines: true, Basis: slices.Concat(measured, gone), Fingerprints: fingerprintsOf(measured),
			Dropped: lists.Map(gone, results.Measurement.Place), Lost: lists.Map(parts, func(p results.LostPart) results.Doubt { return p.Doubt }),
		})
	}
	return curves
}

func fingerprintsOf(measured []results.Measurement) []string {
	return lists.Distinct(lists.Map(measured, func(m results.Measurement) string { return m.Fingerprint }))
}

// Regressed reports whether anything of the curve has that verdict.
func (c Curve) Regressed() bool {
	return slices.ContainsFunc(c.Findings, func(f results.CallOut) bool { return f.Verdict == results.Regressed })
}

// Losses are the findings that regressed, or whose verdict was withheld.
func (c Curve) Losses() []results.CallOut {
	return lists.Filter(c.Findings, func(f results.CallOut) bool { return f.Verdict == results.Regressed || f.IsWithheldLoss() })
}

// HasLoss reports whether the curve has anything to accept.
func (c Curve) HasLoss() bool { return c.Losses() != nil || c.Lost != nil }

// SameCurve reports whether two are verdicts on the same thing.
func (c Curve) SameCurve(other Curve) bool {
	return strings.EqualFold(c.Name, other.Name) && c.Key == other.Key && c.FromBaselines == other.FromBaselines
}

// SupersededBy reports whether a later verdict has all of the curve's points.
func (c Curve) SupersededBy(later Curve) bool {
	place := func(p results.CallOut) results.Place { return p.Place }
	return c.SameCurve(later) && isSubset(lists.Map(c.Points, place), lists.Map(later.Points, place))
}

// lossAt is the largest loss that the curve shows in a metric, as a whole or in some part. It is never negative.
func (c Curve) lossAt(part results.CallOut) float64 {
	loss := 0.0
	for _, f := range slices.Concat(c.Findings, c.Points) {
		if f.Metric == part.Metric && (isWhole(f) || !isWhole(part) && overlap(f, part)) {
			loss = max(loss, f.Loss())
		}
	}
	return loss
}

func isWhole(f results.CallOut) bool { return f.Part() == "" }

// overlap takes any two places on the frontier for one, since noise moves the place of its largest loss.
func overlap(a, b results.CallOut) bool {
	if a.Interactivity > 0 || b.Interactivity > 0 {
		return a.Interactivity > 0 && b.Interactivity > 0
	}
	return a.Covers(b.Place) || b.Covers(a.Place)
}

func isSubset[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(item T) bool { return !slices.Contains(all, item) })
}
