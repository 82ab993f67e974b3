package results

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// With no base commit to say which points a curve has and what they run, that is inferred from its history.

const (
	// absentRuns in a row without a point mean that it was dropped, and did not merely fail.
	absentRuns = 3
	// A run with new points replaces the curve if it has this share of its number of points. A smaller one adds to it.
	wholeShare = 0.6
)

// pointSet has points by their names.
type pointSet map[string]bool

// curveAsItWas replays a history, which is sorted newest first. It returns the points that the curve
// has in the end, and those that it has retired for certain: with a new image, or for two runs in a row.
func curveAsItWas(history []record) (present, retired pointSet) {
	present, retired = pointSet{}, pointSet{}
	absences := map[string]int{}
	var last, justReplaced pointSet
	var lastImage string
	for _, run := range slices.Backward(matrix.GroupBy(history, func(r record) string { return r.Commit })) {
		measured, isNew := pointSet{}, false
		for _, r := range run {
			name := r.pointName()
			measured[name] = true
			isNew = isNew || !present[name]
		}
		if maps.Equal(measured, last) {
			maps.Copy(retired, justReplaced)
		}
		justReplaced = pointSet{}
		replaces := isNew && float64(len(measured)) >= wholeShare*float64(len(present))
		for name := range present {
			absences[name]++
			if !measured[name] && replaces {
				justReplaced[name] = true
			}
			if replaces || absences[name] >= absentRuns {
				delete(present, name)
			}
		}
		if run[0].Labels["image"] != lastImage {
			maps.Copy(retired, justReplaced)
		}
		for name := range measured {
			present[name] = true
			absences[name] = 0
			delete(retired, name)
		}
		last, lastImage = measured, run[0].Labels["image"]
	}
	return present, retired
}

// inferBase sorts out the points of a curve by its history. One that was retired is new again.
func (p *curvePoints) inferBase(unmeasured []point, history []record) {
	present, retired := curveAsItWas(history)
	newerImages := newerImagesOf(slices.Concat(p.measured, unmeasured), history)
	for i, m := range p.measured {
		if m.past == nil {
			continue
		}
		newest := &m.past[0][0]
		newest.newerImage = newerImages[newest.Labels["image"]]
		newest.stale = newest.newerImage != ""
		if !retired[newest.pointName()] {
			continue
		}
		if newest.Labels["image"] == history[0].Labels["image"] {
			p.returned = append(p.returned, m)
		}
		p.measured[i].past = nil
	}
	p.gone = lists.Filter(unmeasured, func(old point) bool { return present[old.latest().pointName()] })
	p.mayBePartial = len(p.gone) > len(p.added())+1
}

// doubtReturned notes the retired points that are back, and slower than they were. They may
// only have been left out of some runs, or the base may have slowed down since.
func (c *Curve) doubtReturned(j judge, returned []point) {
	fallen := lists.Filter(j.read(returned), func(r reading) bool { return j.spec.loss(r.now, r.baseline) > Sensitivity })
	if fallen == nil || c.Verdict == Regressed {
		return
	}
	worst := slices.MaxFunc(fallen, func(a, b reading) int { return cmp.Compare(math.Abs(a.change()), math.Abs(b.change())) })
	c.doubt(Doubt{Kind: ReturnedPoints, Metric: j.spec.metric, Points: len(fallen), Change: worst.change()})
}

// newerImagesOf has, for each image that the newest commit does not run, the one that some point has moved to from it.
func newerImagesOf(points []point, history []record) map[string]string {
	newer := map[string]string{}
	for _, p := range points {
		for _, s := range p.past {
			if was, is := s[0].Labels["image"], p.past[0][0].Labels["image"]; was != "" && is != was && newer[was] == "" {
				newer[was] = is
			}
		}
	}
	for _, r := range lists.Filter(history, func(r record) bool { return r.Commit == history[0].Commit }) {
		delete(newer, r.Labels["image"])
	}
	return newer
}
