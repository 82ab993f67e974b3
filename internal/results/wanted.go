package results

import (
	"slices"

	"sweepbot/internal/lists"
)

// addWants notes the tasks of the base whose results would give a curve what it lacks: a baseline that holds
// for each point that stayed, and for those that the change drops or replaces. Whole has all keys' results of the curve.
func (b baseIndex) addWants(c *Curve, p curvePoints, whole []record) {
	settled := map[string]bool{}
	for _, known := range slices.Concat(p.measured, p.gone, p.kept) {
		if known.isSettled() && known.past[0][0].onBase != nil {
			settled[known.past[0][0].onBase.Task] = true
		}
	}
	var wanted []*BasePoint
	for _, measured := range lists.Filter(p.measured, func(p point) bool { return !p.isSettled() }) {
		wanted = append(wanted, b.counterparts(measured.latest())...)
	}
	// A frontier that rests on a stale point tells nothing.
	for _, unsettled := range lists.Filter(p.compared(), func(p point) bool { return !p.isSettled() }) {
		wanted = append(wanted, unsettled.past[0][0].onBase)
	}
	dropped := lists.Filter(b.droppedBy(p, whole), func(old *BasePoint) bool { return !settled[old.Task] })
	if dropped != nil && c.HasChange() {
		c.doubt(Doubt{Kind: UnmeasuredDrops, Points: len(dropped)})
	}
	for _, old := range slices.Concat(wanted, dropped) {
		if old != nil && !settled[old.Task] {
			c.WantedBaselines = append(c.WantedBaselines, old.Task)
		}
	}
	slices.Sort(c.WantedBaselines)
	c.WantedBaselines = slices.Compact(c.WantedBaselines)
}

func (p point) isSettled() bool { return p.past != nil && !p.isStale() && !p.isUnverified() }

// counterparts are the points of the base that a result would be compared with: its own, the
// one that it takes over from another key, or else the dropped ones of its frontier. An eval needs only one.
func (b baseIndex) counterparts(now record) []*BasePoint {
	if now.onBase != nil || now.Key == "" {
		return []*BasePoint{now.onBase}
	}
	replaced := b.dropped(func(old *BasePoint) bool { return old.givesWayTo(now) })
	if same := lists.Filter(replaced, func(old *BasePoint) bool { return old.isAtPlaceOf(now) }); same != nil {
		return same
	}
	if now.Task() != "" && replaced != nil {
		return []*BasePoint{slices.MaxFunc(replaced, func(a, b *BasePoint) int { return a.Job.Concs[0] - b.Job.Concs[0] })}
	}
	return replaced
}

// droppedBy lists the benchmarks that a part's key, or one that it takes points over from, loses
// from its curve, and that no key has in their place.
func (b baseIndex) droppedBy(p curvePoints, whole []record) []*BasePoint {
	now := p.measured[0].latest()
	keys := map[string]bool{now.Key: true}
	for _, old := range b.takenOverBy(p) {
		keys[old.Job.Key] = true
	}
	return b.dropped(func(old *BasePoint) bool {
		return !old.Eval && keys[old.Job.Key] && old.givesWayTo(now) && !slices.ContainsFunc(whole, old.isAtPlaceOf) && !b.hasSuccessor(old)
	})
}

// hasSuccessor reports whether the change adds a point in the very place of a dropped one, as a rename does.
func (b baseIndex) hasSuccessor(old *BasePoint) bool {
	return slices.ContainsFunc(b.added[old.Expected(false).Place()], old.givesWayTo)
}

// takenOverBy lists the dropped points that a part has new ones in the place of.
func (b baseIndex) takenOverBy(p curvePoints) []*BasePoint {
	return b.dropped(func(old *BasePoint) bool {
		return slices.ContainsFunc(p.measured, func(m point) bool {
			now := m.latest()
			return now.onBase == nil && now.Key != "" && old.isAtPlaceOf(now) && old.givesWayTo(now)
		})
	})
}

func (p *BasePoint) isAtPlaceOf(r record) bool {
	return p.Job.Concs[0] == r.integer("conc") && p.Expected(false).Place() == r.Place()
}

func (b baseIndex) dropped(keep func(*BasePoint) bool) []*BasePoint {
	var found []*BasePoint
	for i := range b.points {
		if p := &b.points[i]; p.Dropped && keep(p) {
			found = append(found, p)
		}
	}
	return found
}

// givesWayTo reports whether a result of this dropped point would be on the curve that a new one is compared with.
func (p *BasePoint) givesWayTo(now record) bool {
	if p.Eval != (now.Task() != "") {
		return false
	}
	old := p.Expected(now.Labels[Shortened] != "")
	old.Labels["task"] = now.Task()
	return old.servesLike(now.Row) && (p.Job.Key == now.Key || old.isRelatedTo(now.Row))
}
