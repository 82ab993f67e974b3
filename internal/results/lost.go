package results

import (
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// A change can take points from a key or a workload that it gives nothing new to measure.
// What the frontier loses with them is told from the baselines alone.

// LostPart is a part of a curve's frontier that has gone, or may have, with no result in its place.
type LostPart struct {
	Curve string `json:"curve"`
	Doubt
}

// LosesUnmeasuredFrontier reports whether such a part is known to have gone.
func (c Comparison) LosesUnmeasuredFrontier() bool {
	return slices.ContainsFunc(c.LostParts, LostPart.IsLostFrontier)
}

// ExpectedOf lists what the benchmarks of some jobs would measure, so that their history can be loaded.
func ExpectedOf(jobs []matrix.Job) []Measurement {
	return lists.Map(jobs, func(job matrix.Job) Measurement { return (&BasePoint{Job: job}).Expected(false) })
}

func (p pairedCurves) lostParts(noise noiseModel) []LostPart {
	open := p.openDrops()
	if len(open) == 0 {
		return nil
	}
	var benchmarks []*BasePoint
	for i := range p.base.points {
		if !p.base.points[i].Eval {
			benchmarks = append(benchmarks, &p.base.points[i])
		}
	}
	vertices := p.verticesByTask(noise)
	var lost []LostPart
	for _, curve := range matrix.GroupBy(benchmarks, func(old *BasePoint) string { return old.Expected(false).curve() }) {
		if !slices.ContainsFunc(curve, func(old *BasePoint) bool { return open[old.Task] }) {
			continue
		}
		for _, doubt := range p.lostFrom(curve, open, vertices) {
			doubt.Change = roundedChange(doubt.Change)
			lost = append(lost, LostPart{curve[0].Expected(false).CurveName(), doubt})
		}
	}
	slices.SortStableFunc(lost, func(a, b LostPart) int { return a.compareGravity(b.Doubt) })
	return lost
}

// openDrops has the tasks of the dropped benchmarks that no measured part answers for.
func (p pairedCurves) openDrops() map[string]bool {
	open := map[string]bool{}
	for _, old := range p.base.dropped(func(old *BasePoint) bool { return !old.Eval }) {
		open[old.Task] = true
	}
	for _, part := range p.parts {
		gone := lists.Map(part.gone, func(old point) *BasePoint { return old.latest().onBase })
		for _, old := range slices.Concat(gone, p.base.droppedBy(part.curvePoints, part.whole), p.base.takenOverBy(part.curvePoints)) {
			delete(open, old.Task)
		}
	}
	return open
}

// verticesByTask places each benchmark of the base by its baseline, or else by its new result.
func (p pairedCurves) verticesByTask(noise noiseModel) map[string][]placed {
	vertices := map[string][]placed{}
	for _, r := range p.fullResults() {
		if r.onBase != nil {
			vertices[r.onBase.Task] = sample{r}.vertices()
		}
	}
	past := lists.Filter(slices.Concat(p.pastCurves...), func(r record) bool { return r.onBase != nil && r.isFullBenchmark() })
	slices.SortStableFunc(past, func(a, b record) int { return b.compare(a.Origin) })
	for _, ofTask := range matrix.GroupBy(past, func(r record) string { return r.onBase.Task }) {
		judgeOf := cachedJudges(noise, ofTask[0].Row)
		vertices[ofTask[0].onBase.Task] = pastVertices([]point{{past: byRun(ofTask)}}, judgeOf.baselineOf)
	}
	return vertices
}

func (r record) isFullBenchmark() bool { return r.Task() == "" && r.Labels[Shortened] == "" }

func (p pairedCurves) fullResults() []record {
	var all []record
	for _, part := range p.parts {
		for _, measured := range part.measured {
			all = append(all, lists.Filter(measured.now, record.isFullBenchmark)...)
		}
	}
	return all
}

// lostFrom compares the frontier of a curve's points on the base with what the change leaves of it, and adds.
// A curve that goes as a whole loses no part.
func (p pairedCurves) lostFrom(curve []*BasePoint, open map[string]bool, vertices map[string][]placed) []Doubt {
	added := lists.Filter(p.fullResults(), func(r record) bool {
		return r.onBase == nil && slices.ContainsFunc(curve, func(old *BasePoint) bool { return old.Dropped && old.givesWayTo(r) })
	})
	if added == nil && !slices.ContainsFunc(curve, func(old *BasePoint) bool { return !old.Dropped }) {
		return nil
	}
	var before, gone []placed
	now := sample(added).vertices()
	unplaced := 0
	for _, old := range curve {
		before = append(before, vertices[old.Task]...)
		switch {
		case !old.Dropped:
			now = append(now, vertices[old.Task]...)
		case open[old.Task] && vertices[old.Task] == nil:
			unplaced++
		case open[old.Task]:
			gone = append(gone, vertices[old.Task]...)
		}
	}
	lost := frontiers{before: paretoOf(before), now: paretoOf(now), gone: gone}.lostParts()
	if now == nil {
		unplaced += len(gone)
	}
	if unplaced > 0 {
		lost = append(lost, Doubt{Kind: UnmeasuredDrops, Points: unplaced})
	}
	return lost
}
