package pages

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/results"
)

// maxCommits is how far back a curve's history is shown.
const maxCommits = results.MaxSearchedCommits

// stop is a curve at one commit.
type stop struct {
	results.Origin
	image    string
	newImage bool
	// values has the median of each point's runs at this commit.
	values map[results.Place]float64
	// levels has each value as a multiple of what it was at the first commit.
	levels map[results.Place]float64
	// level is their median.
	level float64
	// step is the median change of the points that were measured before, if there are any.
	step    float64
	stepped bool
}

// latestCommits groups a curve by commit, oldest first, and counts the commits that it leaves out.
func latestCommits(curve []results.Measurement) (commits [][]results.Measurement, omitted int) {
	commits = results.ByCommit(curve)
	omitted = max(0, len(commits)-maxCommits)
	return commits[omitted:], omitted
}

// trend follows one curve over its commits.
func trend(commits [][]results.Measurement) []stop {
	stops := lists.Map(commits, newStop)
	relate(stops)
	return stops
}

func newStop(measurements []results.Measurement) stop {
	s := stop{Origin: measurements[len(measurements)-1].Origin, values: map[results.Place]float64{}, levels: map[results.Place]float64{}}
	runs, images := map[results.Place][]float64{}, map[string]bool{}
	for _, m := range measurements {
		runs[m.Place()] = append(runs[m.Place()], m.Figures().Value)
		if image := m.Labels["image"]; image != "" {
			images[image] = true
		}
	}
	for place, values := range runs {
		s.values[place] = lists.Median(values)
	}
	s.image = strings.Join(slices.Sorted(maps.Keys(images)), ", ")
	return s
}

// relate sets each stop against those before it. A point that joins later starts
// at the level that its curve has by then, so that its arrival makes no step.
// Zero is a result, but nothing is measured against it.
func relate(stops []stop) {
	origin, latest := map[results.Place]float64{}, map[results.Place]float64{}
	level, image := 1.0, ""
	for i := range stops {
		s := &stops[i]
		var steps []float64
		for place, value := range s.values {
			if previous, known := latest[place]; known {
				s.levels[place] = value / origin[place]
				steps = append(steps, value/previous-1)
			}
		}
		s.level = level
		if steps != nil {
			s.step = lists.Median(steps)
			s.stepped = true
			s.level = lists.Median(slices.Collect(maps.Values(s.levels)))
		}
		level = cmp.Or(s.level, level)
		for place, value := range s.values {
			if value == 0 {
				continue
			}
			if _, known := latest[place]; !known {
				origin[place], s.levels[place] = value/level, level
			}
			latest[place] = value
		}
		s.newImage = image != "" && s.image != "" && s.image != image
		image = cmp.Or(s.image, image)
	}
}
