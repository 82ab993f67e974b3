package results

import (
	"maps"
	"math"
	"slices"

	"sweepbot/internal/changepoint"
	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

const (
	// leastSwitches is at how many commits a node must have come or gone to tell its speed. At one of them the code may have stepped.
	leastSwitches = 3
	// manyNodes on each side of a step even out each other's speeds.
	manyNodes = 4
)

// nodeSwitch is a point's move from one result to the next, which ran on another node.
type nodeSwitch struct {
	commit   int
	from, to string
	move     float64
}

func nodeSwitches(points []timeline) []nodeSwitch {
	var all []nodeSwitch
	for _, p := range points {
		for i, e := range p.entries[1:] {
			previous := p.entries[i]
			if len(previous.nodes) == 1 && len(e.nodes) == 1 && previous.nodes[0] != e.nodes[0] {
				all = append(all, nodeSwitch{e.commit, previous.nodes[0], e.nodes[0], e.value - previous.value})
			}
		}
	}
	return all
}

// nodeOffsets tells how far the results of each node lie above those of the others, where that is beyond doubt.
// It corrects the node that stands out most, until none does.
func nodeOffsets(points []timeline, spec metricSpec) map[string]float64 {
	byNode := map[string][]nodeSwitch{}
	for _, s := range nodeSwitches(points) {
		byNode[s.to] = append(byNode[s.to], s)
		byNode[s.from] = append(byNode[s.from], nodeSwitch{s.commit, s.to, s.from, -s.move})
	}
	nodes := slices.Sorted(maps.Keys(byNode))
	offsets := map[string]float64{}
	for range 3 * len(nodes) {
		var oddest string
		var oddestGap, oddestWeight float64
		for _, node := range nodes {
			gap, weight := gapToOthers(byNode[node], offsets)
			if math.Abs(gap) > spec.least/2 && weight > oddestWeight {
				oddest = node
				oddestGap = gap
				oddestWeight = weight
			}
		}
		if oddest == "" {
			break
		}
		offsets[oddest] += oddestGap
	}
	return offsets
}

// gapToOthers is the usual move of the switches to one node, and how much of those moves it explains. Both are 0 if it may be chance.
func gapToOthers(arrivals []nodeSwitch, offsets map[string]float64) (gap, weight float64) {
	var moves []float64
	for _, ofCommit := range matrix.GroupBy(arrivals, func(s nodeSwitch) int { return s.commit }) {
		moves = append(moves, median(lists.Map(ofCommit, func(s nodeSwitch) float64 { return s.move - offsets[s.to] + offsets[s.from] })))
	}
	if len(moves) < leastSwitches {
		return 0, 0
	}
	gap = median(moves)
	against := 0
	for _, move := range moves {
		weight += math.Abs(move) - math.Abs(move-gap)
		if move*gap <= 0 {
			against++
		}
	}
	if float64(len(moves)-2*against) < math.Sqrt(2*float64(len(moves))) {
		return 0, 0
	}
	return gap, weight
}

// withoutOffsets has the values that the measurements would have had on nodes of one speed.
func withoutOffsets(commits [][]Measurement, offsets map[string]float64, spec metricSpec) [][]Measurement {
	correct := func(m Measurement) Measurement {
		value, ok := spec.value(m.Row)
		if ok && offsets[m.Node] != 0 {
			m.Metrics = maps.Clone(m.Metrics)
			m.Metrics[spec.fields[0]] = value * math.Exp(-offsets[m.Node])
		}
		return m
	}
	return lists.Map(commits, func(commit []Measurement) []Measurement { return lists.Map(commit, correct) })
}

func (e entry) sharesNodes(other entry) bool {
	return e.nodes != nil && slices.Equal(e.nodes, other.nodes)
}

// nodesOf lists the known nodes of some entries.
func nodesOf(entries []entry) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists.Map(entries, func(e entry) []string { return e.nodes })...))))
}

// heldAgainstNodes leaves a step confirmed only if other nodes do not explain it.
func (s *changeSearch) heldAgainstNodes(c groupChange) groupChange {
	var allBefore, allAfter []entry
	var moves []float64
	for _, point := range s.timelines(c.group) {
		before, after := point.sides(c.Change)
		if before == nil || after == nil {
			continue
		}
		allBefore = append(allBefore, before...)
		allAfter = append(allAfter, after...)
		moves = append(moves, movesOnSameNodes(before, after)...)
	}
	oldNodes, newNodes := nodesOf(allBefore), nodesOf(allAfter)
	isUnknown := len(oldNodes) == 0 || len(newNodes) == 0
	showsOnSameNodes := moves != nil && median(moves)/c.course.moveAcross(c.Change) >= 0.5
	evensOut := moves == nil && min(len(oldNodes), len(newNodes)) >= manyNodes
	if isUnknown || showsOnSameNodes || evensOut || slices.Equal(oldNodes, newNodes) && len(oldNodes) == 1 {
		return c
	}
	c.oldNodes = oldNodes
	c.newNodes = newNodes
	if c.Kind == changepoint.Step {
		c.Kind = changepoint.Unconfirmed
	}
	return c
}

// movesOnSameNodes has a point's move for each node that ran it on both sides of a change.
func movesOnSameNodes(before, after []entry) []float64 {
	var moves []float64
	for i, e := range after {
		old := lists.Filter(before, e.sharesNodes)
		if old != nil && slices.IndexFunc(after, e.sharesNodes) == i {
			moves = append(moves, medianValue(lists.Filter(after, e.sharesNodes))-medianValue(old))
		}
	}
	return moves
}

// nearestTelling are the entries nearest to a step that show on which side of it they are. One of a node that
// ran only just beside the step does not: the node may be as much slower or faster.
func nearestTelling(before, after []entry) (last, first entry) {
	earlier := slices.Clone(before)
	slices.Reverse(earlier)
	return firstTelling(earlier, after), firstTelling(after, before)
}

// firstTelling goes through one side of a step, away from it.
func firstTelling(side, otherSide []entry) entry {
	shared := slices.IndexFunc(side, func(e entry) bool { return slices.ContainsFunc(otherSide, e.sharesNodes) })
	if shared < 0 {
		return side[0]
	}
	return side[slices.IndexFunc(side, func(e entry) bool { return e.nodes == nil || slices.ContainsFunc(side[shared:], e.sharesNodes) })]
}
