package results

import (
	"slices"
	"strings"

	"sweepbot/internal/lists"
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
	// A point that another key has taken over is not dropped.
	present := map[droppedPoint]bool{}
	for _, m := range current {
		present[droppedPoint{curve: m.curve(), place: m.Place()}] = true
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
			if place := placeOf(job.Shape, conc); !present[droppedPoint{curve: planned.curve(), place: place}] {
				gone = append(gone, droppedPoint{planned.CurveName(), job.Key, place})
			}
		}
	}
	c.drop(gone)
}

type droppedPoint struct {
	curve, key string
	place      Place
}

// drop names the points with their own key's curve, or else with the only one of its name.
func (c *Comparison) drop(gone []droppedPoint) {
	for _, points := range matrix.GroupBy(gone, func(p droppedPoint) [2]string { return [2]string{strings.ToLower(p.curve), p.key} }) {
		name, places := points[0].curve, lists.Map(points, func(p droppedPoint) Place { return p.place })
		i := slices.IndexFunc(c.Curves, func(curve Curve) bool {
			return strings.EqualFold(curve.Name, name) || strings.EqualFold(curve.Name, keyedName(name, points[0].key))
		})
		if i < 0 {
			c.Dropped = append(c.Dropped, DroppedCurve{name, sortedPlaces(places)})
			continue
		}
		c.Curves[i].Dropped = sortedPlaces(append(c.Curves[i].Dropped, places...))
	}
}

// sortedPlaces is nil for none.
func sortedPlaces(places []Place) []Place {
	return slices.Compact(slices.SortedFunc(slices.Values(places), Place.compare))
}
