package regression

import (
	"math"
	"slices"
	"time"

	"sweepbot/internal/results"
)

// lostPartMargin is how much more of the frontier may go than was accepted. Its baselines move with each run.
const lostPartMargin = 0.05

// Consent says who has accepted a loss, where and why. It is stored.
type Consent struct {
	Pull   int       `json:"pull"`
	By     string    `json:"by"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

// Acceptance is one command's: the curves whose losses are intended, as they stood then.
type Acceptance struct {
	Consent
	// Source is that of its request.
	Source string
	Curves []Curve
}

// Acceptances are oldest first.
type Acceptances []Acceptance

// Covering finds the newest acceptance that covers all of a curve's losses. It is nil for a curve with none.
func (all Acceptances) Covering(now Curve) *Consent {
	if !now.HasLoss() {
		return nil
	}
	return all.newestWith(func(accepted Curve) bool { return accepted.covers(now) })
}

// Lapsed reports whether a curve was accepted, but has other code now or a clearly larger loss.
func (all Acceptances) Lapsed(now Curve) bool {
	return now.HasLoss() && all.Covering(now) == nil && all.newestWith(now.SameCurve) != nil
}

// Settle reports whether some of the curves have regressed, and each of those is accepted.
func (all Acceptances) Settle(curves []Curve) bool {
	isOpen := func(c Curve) bool { return c.Regressed() && all.Covering(c) == nil }
	return slices.ContainsFunc(curves, Curve.Regressed) && !slices.ContainsFunc(curves, isOpen)
}

func (all Acceptances) newestWith(fits func(Curve) bool) *Consent {
	for _, acceptance := range slices.Backward(all) {
		if slices.ContainsFunc(acceptance.Curves, fits) {
			return &acceptance.Consent
		}
	}
	return nil
}

// covers allows each loss to grow by its threshold, as another run of the same code may show.
func (c Curve) covers(now Curve) bool {
	isLarger := func(f results.CallOut) bool { return f.Loss() > c.lossAt(f)+f.Threshold }
	isNewlyLost := func(d results.Doubt) bool { return !c.hasLost(d) }
	return c.hasCodeOf(now) && !slices.ContainsFunc(now.Losses(), isLarger) && !slices.ContainsFunc(now.Lost, isNewlyLost)
}

func (c Curve) hasCodeOf(now Curve) bool {
	return c.SameCurve(now) && isSubset(now.Fingerprints, c.Fingerprints) && isSubset(now.Dropped, c.Dropped)
}

func (c Curve) hasLost(now results.Doubt) bool {
	return slices.ContainsFunc(c.Lost, func(d results.Doubt) bool {
		return d.Kind == now.Kind && math.Abs(now.Change) <= math.Abs(d.Change)+lostPartMargin
	})
}
