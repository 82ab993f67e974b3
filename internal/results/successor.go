package results

import (
	"slices"
	"strings"

	"sweepbot/internal/matrix"
)

// compareWithBoth judges the part by its own past, and by its successor's. A loss against just one of them is left
// open if that may be no baseline: its own past on an image that has gone, or a cluster that may only have taken its turn.
func (p curvePart) compareWithBoth(noise noiseModel) Curve {
	own := p.compare(noise)
	if p.successor == nil {
		return own
	}
	var now []record
	for _, measured := range p.measured {
		now = append(now, measured.now...)
	}
	other := newCurvePoints(now, p.whole, p.successor, false).compare(noise)
	switch {
	case own.Regressed() && other.Regressed():
		return own
	case own.Regressed() && p.hasLeftItsImage():
		return own.leftOpen()
	case own.Regressed():
		return own
	case other.Regressed() && p.mayTakeTurns():
		return other.leftOpen()
	case other.Regressed(), other.LosesFrontier():
		return other
	}
	return own
}

// hasLeftItsImage reports whether neither the part nor its successor runs the image of its own past.
func (p curvePart) hasLeftItsImage() bool {
	return slices.ContainsFunc(p.stayed(), func(stayed point) bool {
		image := stayed.past[0][0].Labels["image"]
		return image != stayed.latest().Labels["image"] && image != p.successor[0].Labels["image"]
	})
}

// mayTakeTurns reports whether the successor is another cluster, with too few runs to show that it took over.
func (p curvePart) mayTakeTurns() bool {
	runs := matrix.GroupBy(p.successor, func(r record) string { return r.Commit })
	return len(runs) < absentRuns && !strings.EqualFold(p.successor[0].original.Labels["hw"], p.successor[0].Labels["hw"])
}

func (c Curve) leftOpen() Curve {
	c.withdrawVerdicts()
	if !c.hasDoubt(UnsteadyBaseline) {
		c.doubt(Doubt{Kind: UnsteadyBaseline})
	}
	return c
}
