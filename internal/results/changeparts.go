package results

import (
	"math"
	"slices"

	"sweepbot/internal/changepoint"
	"sweepbot/internal/lists"
)

// sides are the point's entries that show its level before and after a change. A drift is cut in half.
func (t timeline) sides(c changepoint.Change) (before, after []entry) {
	if c.Kind == changepoint.Drift {
		middle := (c.Before + c.After) / 2
		return t.between(c.First, middle), t.between(middle+1, c.Last)
	}
	return t.between(c.First, c.Before), t.between(c.After, c.Last)
}

// spans reports whether the point was measured on both sides of a change.
func (t timeline) spans(c changepoint.Change) bool {
	before, after := t.sides(c)
	return before != nil && after != nil
}

// moveAcross is how far the point moved from one side of a change to the other.
func (t timeline) moveAcross(c changepoint.Change) float64 {
	before, after := t.sides(c)
	return medianValue(after) - medianValue(before)
}

// widened puts a step between the nearest results of the points that show it. Others may have run in between.
func (s *changeSearch) widened(c groupChange) groupChange {
	if c.Kind == changepoint.Drift {
		return c
	}
	wide := c
	wide.Before = c.First
	wide.After = c.Last
	for _, point := range s.timelines(c.group) {
		before, after := point.sides(c.Change)
		if before != nil && after != nil {
			last, first := nearestTelling(before, after)
			wide.Before = max(wide.Before, last.commit)
			wide.After = min(wide.After, first.commit)
		}
	}
	return wide
}

// keptCode reports whether all points of a change are known to have run the same code right across it.
func (s *changeSearch) keptCode(c groupChange) bool {
	for _, point := range s.timelines(c.group) {
		if !point.spans(c.Change) {
			continue
		}
		for i, e := range point.entries[1:] {
			isAcross := e.commit > c.Before && point.entries[i].commit < c.After
			if isAcross && !e.sameCode {
				return false
			}
		}
	}
	return true
}

// movers lists the points that went along with a change in their group's course, and reports whether they speak for all of it.
func (s *changeSearch) movers(c groupChange) (moved []int, isShared bool) {
	if len(c.group) == 1 {
		return c.group, true
	}
	expected := c.course.moveAcross(c.Change)
	var compared, stayed int
	perCommit := map[int]int{}
	for _, i := range c.group {
		point := s.points[i]
		for _, e := range point.between(c.First, c.Before) {
			perCommit[e.commit]++
		}
		if !point.spans(c.Change) {
			continue
		}
		compared++
		before, after := point.sides(c.Change)
		move := point.moveAcross(c.Change)
		standardError := s.noise.point * math.Sqrt(1/float64(len(before))+1/float64(len(after)))
		if move/expected >= 1.0/3 || move*expected > 0 && math.Abs(move) >= s.spec.part {
			moved = append(moved, i)
		} else if math.Abs(move-expected) > 3*standardError {
			stayed++
		}
	}
	// A run of a few points does not speak for the others.
	for _, measured := range perCommit {
		if 2*compared <= measured {
			return moved, false
		}
	}
	return moved, compared > 0 && 3*len(moved) >= 2*compared && 10*stayed <= compared
}

// goesWithTheRest reports whether the other points have moved about as far as a part, as they do on a bad night.
func (s *changeSearch) goesWithTheRest(c groupChange) bool {
	var moves []float64
	for i, point := range s.points {
		if !slices.Contains(c.group, i) && point.spans(c.Change) {
			moves = append(moves, point.moveAcross(c.Change))
		}
	}
	own := c.course.moveAcross(c.Change)
	return len(moves) >= len(c.group) && math.Abs(own-median(moves)) < min(s.spec.part, math.Abs(own)/2)
}

// isExplained reports whether a part has moved no further than the larger groups that it is in.
func (s *changeSearch) isExplained(c groupChange) bool {
	return slices.ContainsFunc(s.found, func(other groupChange) bool {
		// Noise may put a part's step beside that of its curve.
		isNear := other.Before <= c.After && c.Before <= other.After
		within := lists.Filter(c.group, func(point int) bool { return slices.Contains(other.group, point) })
		if !isNear || other.Size*c.Size < 0 || 2*len(within) <= len(c.group) {
			return false
		}
		own := math.Abs(c.course.moveAcross(c.Change))
		around := math.Abs(other.course.moveAcross(c.Change))
		if c.Kind == changepoint.Drift && other.Kind == changepoint.Drift { // Their sizes leave out the steps on the way.
			own = math.Abs(c.Size)
			around = math.Abs(other.Size)
		}
		// The points of a curve seldom change by just the same.
		return own-around < max(s.spec.part, around/2, c.Margin)
	})
}

// mergeParts makes one change of the parts that moved alike at the same commits. Its interval and its commits cover all of theirs.
func (s *changeSearch) mergeParts() {
	var sets [][]groupChange
	for _, c := range s.found {
		i := slices.IndexFunc(sets, func(set []groupChange) bool {
			return !slices.ContainsFunc(set, func(other groupChange) bool { return !c.goesWith(other) })
		})
		if i < 0 {
			sets = append(sets, []groupChange{c})
			continue
		}
		sets[i] = append(sets[i], c)
	}
	s.found = lists.Map(sets, merged)
}

func (c groupChange) goesWith(other groupChange) bool {
	sharesPoints := slices.ContainsFunc(c.group, func(point int) bool { return slices.Contains(other.group, point) })
	overlaps := c.Before < other.After && other.Before < c.After
	isAlike := c.Kind == other.Kind && c.Size*other.Size > 0 && near(math.Abs(c.Size), math.Abs(other.Size), 0.5)
	return !sharesPoints && overlaps && isAlike
}

func merged(parts []groupChange) groupChange {
	all := groupChange{Change: parts[0].Change}
	all.Size = median(lists.Map(parts, func(c groupChange) float64 { return c.Size }))
	for _, c := range parts {
		all.group = append(all.group, c.group...)
		all.Margin = max(all.Margin, math.Abs(c.Size-all.Size)+c.Margin)
		all.First = min(all.First, c.First)
		all.Last = max(all.Last, c.Last)
		all.Before = min(all.Before, c.Before)
		all.After = max(all.After, c.After)
		all.oldNodes = lists.Distinct(slices.Concat(all.oldNodes, c.oldNodes))
		all.newNodes = lists.Distinct(slices.Concat(all.newNodes, c.newNodes))
	}
	return all
}
