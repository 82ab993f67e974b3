package results

import (
	"cmp"
	"math"
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// callOuts finds what a curve's median hides: a parallelism that changes differently from
// the others, and points that fall. The readings are sorted by parallelism and concurrency.
func (j judge) callOuts(readings []reading, curve Finding) []CallOut {
	groups := matrix.GroupBy(readings, func(r reading) [2]string { return [2]string{r.latest().Key, r.place().Parallelism} })
	var found []CallOut
	for _, group := range groups {
		around := curve
		if len(groups) > 1 && len(group) > 1 {
			f := j.against(group, j.noise.pointThreshold(j.spec, len(group)))
			if standsOut(f, curve) {
				found = append(found, CallOut{Place: Place{Parallelism: group[0].place().Parallelism}, Finding: f})
				around = f
			}
		}
		if len(readings) > 1 {
			found = append(found, j.fallenStretches(group, around)...)
		}
		found = append(found, j.fallenLookAlikes(group, around)...)
	}
	if len(groups) > 1 && !slices.ContainsFunc(found, CallOut.regressed) {
		// The neighbours of a multi-node point each have a parallelism of their own.
		byConc := slices.SortedStableFunc(slices.Values(readings), func(a, b reading) int { return cmp.Compare(a.place().Conc, b.place().Conc) })
		found = append(found, j.fallenStretches(byConc, curve)...)
	}
	return found
}

// standsOut reports whether a part has moved, and differently from what is around it.
// A regression that would otherwise go untold always does.
func standsOut(part, around Finding) bool {
	if part.Verdict == Regressed && around.Verdict != Regressed {
		return true
	}
	moved := part.Verdict == Regressed || part.Verdict == Improved
	return moved && math.Abs(part.Change-around.Change) > part.Threshold
}

// fallenStretches finds the runs of neighbouring points that have all fallen.
func (j judge) fallenStretches(readings []reading, around Finding) []CallOut {
	fell := func(r reading) bool {
		return j.against([]reading{r}, j.noise.pointThreshold(j.spec, 2)).Verdict == Regressed
	}
	var found []CallOut
	for len(readings) > 0 {
		length := slices.IndexFunc(readings, func(r reading) bool { return !fell(r) })
		if length < 0 {
			length = len(readings)
		}
		found = append(found, j.ofStretch(readings[:length], around)...)
		readings = readings[min(length+1, len(readings)):]
	}
	return found
}

// ofStretch calls out fallen neighbours together or, where they only go with their curve, those that fell much further.
func (j judge) ofStretch(stretch []reading, around Finding) []CallOut {
	if len(stretch) == 0 {
		return nil
	}
	first, last := stretch[0].place(), stretch[len(stretch)-1].place()
	if f := j.against(stretch, j.noise.pointThreshold(j.spec, len(stretch))); standsOut(f, around) {
		callOut := CallOut{Place: first, Finding: f}
		if last.Conc != first.Conc {
			callOut.ToConc = last.Conc
		}
		if last.Parallelism != first.Parallelism {
			callOut.Parallelism = ""
		}
		return []CallOut{callOut}
	}
	if len(stretch) == 1 {
		return nil
	}
	var found []CallOut
	for single := range slices.Chunk(stretch, 1) {
		found = append(found, j.ofStretch(single, around)...)
	}
	return found
}

// fallenLookAlikes finds the points of several rows, of which one fell and the median did not.
func (j judge) fallenLookAlikes(readings []reading, around Finding) []CallOut {
	var found []CallOut
	for _, r := range readings {
		if len(r.point.now) == 1 {
			continue
		}
		threshold := j.noise.pointThreshold(j.spec, 1)
		change, paired := j.worstLookAlike(r)
		f := j.finding(change, max(threshold, standardErrors*r.samplingError()))
		if paired && standsOut(f, around) && j.against([]reading{r}, threshold).Verdict == Unchanged {
			found = append(found, CallOut{Place: r.place(), Finding: f})
		}
	}
	return found
}

// callOutRegressions adds the parts that regressed in another metric, unless they are reported already.
func (c *Curve) callOutRegressions(found []CallOut) {
	for _, callOut := range lists.Filter(found, CallOut.regressed) {
		reported := slices.ContainsFunc(c.CallOuts, func(o CallOut) bool { return o.regressed() && o.Covers(callOut.Place) })
		if !reported {
			c.CallOuts = append(c.CallOuts, callOut)
		}
	}
}
