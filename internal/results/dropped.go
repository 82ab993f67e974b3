package results

import (
	"slices"
	"strings"

	"sweepbot/internal/matrix"
)

// dropRemoved lists as dropped the points of jobs that a change deletes. A row may name its
// model differently from the config, so a job is matched to its curve by key.
func (c *Comparison) dropRemoved(current []Measurement, removed []matrix.Job) {
	type keyed struct{ key, curve string }
	withoutModel := func(key string, r Row) keyed {
		return keyed{key, strings.TrimPrefix(r.curve(), strings.ToLower(r.Labels["model"])+" ")}
	}
	measured := map[keyed]Row{}
	for _, m := range current {
		measured[withoutModel(m.Key, m.Row)] = m.Row
	}
	var gone []droppedPoint
	for _, job := range removed {
		planned := Row{Labels: expectedLabels(job)}
		planned.Labels["model"] = job.Model
		if row, ok := measured[withoutModel(job.Key, planned)]; ok {
			planned = row
		}
		for _, conc := range job.Concs {
			gone = append(gone, droppedPoint{planned.CurveName(), placeOf(job.Shape, conc)})
		}
	}
	c.drop(gone)
}

// DropAbsent lists as dropped the points of an earlier run that current lacks.
// It is for results that come with no plan to say what was meant to run.
func (c *Comparison) DropAbsent(current, earlier []Measurement) {
	measured := map[string][]Measurement{}
	for _, m := range current {
		measured[m.series()] = append(measured[m.series()], m)
	}
	var gone []droppedPoint
	for _, m := range earlier {
		if !slices.ContainsFunc(measured[m.series()], m.CouldBe) {
			gone = append(gone, droppedPoint{m.CurveName(), m.Place()})
		}
	}
	c.drop(gone)
}

type droppedPoint struct {
	curve string
	place Place
}

func (c *Comparison) drop(gone []droppedPoint) {
	for _, points := range matrix.GroupBy(gone, func(p droppedPoint) string { return strings.ToLower(p.curve) }) {
		name, places := points[0].curve, each(points, func(p droppedPoint) Place { return p.place })
		slices.SortFunc(places, Place.compare)
		places = slices.Compact(places)
		if i := slices.IndexFunc(c.Curves, func(curve Curve) bool { return strings.EqualFold(curve.Name, name) }); i >= 0 {
			c.Curves[i].Dropped = places
		} else {
			c.Dropped = append(c.Dropped, DroppedCurve{name, places})
		}
	}
}
