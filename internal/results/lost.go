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
	// WantedBaselines are the base commit's tasks whose results would tell.
	WantedBaselines []string `json:"wanted_baselines,omitempty"`
}

// LosesUnmeasuredFrontier reports whether such a part is known to have gone.
func (c Comparison) LosesUnmeasuredFrontier() bool {
	return slices.ContainsFunc(c.LostParts, LostPart.IsLostFrontier)
}

// ExpectedOf lists what the benchmarks of some jobs would measure, without figures.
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
	tasks := p.placeTasks(noise)
	var lost []LostPart
	for _, curve := range matrix.GroupBy(benchmarks, func(old *BasePoint) string { return old.Expected(false).curve() }) {
		if slices.ContainsFunc(curve, func(old *BasePoint) bool { return open[old.Task] }) {
			lost = append(lost, p.lostFrom(curve, open, tasks)...)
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

// sides is where one benchmark of the base lies before and after the change. Each is nil where that is not known.
type sides struct{ before, now []placed }

// placeTasks goes by the baselines that hold, and by the new results. Where a task has only one of them, that stands for both.
func (p pairedCurves) placeTasks(noise noiseModel) map[string]sides {
	tasks := map[string]sides{}
	past := lists.Filter(slices.Concat(p.pastCurves...), func(r record) bool { return r.onBase != nil && !r.stale && r.isFullBenchmark() })
	slices.SortStableFunc(past, func(a, b record) int { return b.compare(a.Origin) })
	for _, ofTask := range matrix.GroupBy(past, func(r record) string { return r.onBase.Task }) {
		judgeOf := cachedJudges(noise, ofTask[0].Row)
		before := pastVertices([]point{{past: byRun(ofTask)}}, judgeOf.baselineOf)
		tasks[ofTask[0].onBase.Task] = sides{before, before}
	}
	for _, r := range p.fullResults() {
		now := sample{r}.vertices()
		if r.onBase == nil || now == nil {
			continue
		}
		task := tasks[r.onBase.Task]
		task.now = now
		if task.before == nil {
			task.before = now
		}
		tasks[r.onBase.Task] = task
	}
	return tasks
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

// replacementsIn lists the results of the points that the change adds to a curve. It reports false while some are unmeasured.
func (p pairedCurves) replacementsIn(curve []*BasePoint) (measured []record, complete bool) {
	dropped := lists.Filter(curve, func(old *BasePoint) bool { return old.Dropped })
	ofEachKey := lists.Map(matrix.GroupBy(dropped, func(old *BasePoint) string { return old.Job.Key }), func(same []*BasePoint) *BasePoint { return same[0] })
	replaces := func(r record) bool {
		return r.onBase == nil && slices.ContainsFunc(ofEachKey, func(old *BasePoint) bool { return old.givesWayTo(r) })
	}
	measured = lists.Filter(p.fullResults(), replaces)
	for place, added := range p.base.added {
		for _, planned := range lists.Filter(added, replaces) {
			if !slices.ContainsFunc(measured, func(r record) bool { return r.Key == planned.Key && r.Place() == place }) {
				return nil, false
			}
		}
	}
	return measured, true
}

// lostFrom compares the frontier of a curve's points on the base with what the change leaves of it, and adds.
// A curve that goes as a whole loses no part, and one with unmeasured new points is yet to be judged.
func (p pairedCurves) lostFrom(curve []*BasePoint, open map[string]bool, tasks map[string]sides) []LostPart {
	added, complete := p.replacementsIn(curve)
	goesOn := added != nil || slices.ContainsFunc(curve, func(old *BasePoint) bool { return !old.Dropped })
	if !complete || !goesOn {
		return nil
	}
	var before, gone []placed
	var unplaced []string
	now := sample(added).vertices()
	drops := 0
	for _, old := range curve {
		task := tasks[old.Task]
		before = append(before, task.before...)
		switch {
		case !old.Dropped:
			now = append(now, task.now...)
		case open[old.Task]:
			gone = append(gone, task.before...)
			drops++
		}
		if task.before == nil {
			unplaced = append(unplaced, old.Task)
		}
	}
	name := curve[0].Expected(false).CurveName()
	lost := frontiers{before: paretoOf(before), now: paretoOf(now), gone: gone}.lostParts()
	// A point that stays may make up for a loss, and one that goes may be a loss.
	mayLose := lost != nil || now == nil || slices.ContainsFunc(unplaced, func(task string) bool { return open[task] })
	if unplaced != nil && mayLose {
		return []LostPart{{name, Doubt{Kind: UnmeasuredDrops, Points: drops}, unplaced}}
	}
	return lists.Map(lost, func(d Doubt) LostPart {
		d.Change = roundedChange(d.Change)
		return LostPart{Curve: name, Doubt: d}
	})
}
