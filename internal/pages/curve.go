package pages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

// curveChart draws a curve before and after, with its frontiers and a line for each parallelism:
// throughput against interactivity, or else its metric against concurrency. It
// is nil for scores, which no load affects, and where there is nothing to draw.
func curveChart(curve results.Curve) *chart {
	if curve.Metric == results.Score {
		return nil
	}
	points := slices.SortedStableFunc(slices.Values(curve.Points), func(a, b results.ComparedPoint) int {
		return cmp.Compare(a.Conc, b.Conc)
	})
	across := byConcurrency
	if curve.Metric == results.Throughput && slices.ContainsFunc(points, func(p results.ComparedPoint) bool { return p.Now.Interactivity > 0 }) {
		across = byInteractivity
	}

	var names []string
	var before, after [][]datum
	for _, group := range byParallelism(points, lineName) {
		var was, is []datum
		for _, p := range group {
			tip := pointTip(p, curve.Metric)
			if !p.Unmeasured && isResult(p.Before.Value, p.Now.Value) {
				is = across.add(is, p.Place, p.Now, tip)
			}
			if p.Before.Value > 0 {
				was = across.add(was, p.Place, p.Before, tip)
			}
		}
		names = append(names, lineName(group[0]))
		before = append(before, was)
		after = append(after, is)
	}

	var frontierBefore, frontierAfter []datum
	if curve.Frontier != nil {
		frontierBefore = frontierData(curve.Frontier.Before)
		frontierAfter = frontierData(curve.Frontier.Now)
	}

	var xs, ys []float64
	for _, d := range slices.Concat(slices.Concat(before...), slices.Concat(after...), frontierBefore, frontierAfter) {
		xs = append(xs, d.x)
		ys = append(ys, d.y)
	}
	if len(xs) == 0 {
		return nil
	}
	c := &chart{X: horizontal(across.title, compact, xs), Y: vertical(axisTitle(curve.Metric), compact, ys)}
	c.Description = fmt.Sprintf("%s against %s. The table of all points has the values.", c.Y.Title, c.X.Title)
	c.draw(oldFrontier, 0, frontierBefore)
	c.draw(newFrontier, 0, frontierAfter)
	for i, data := range before {
		c.draw(baseline, style(i), data)
	}
	for i, data := range after {
		c.draw(subject, style(i), data)
	}
	c.name(names)
	return c
}

func frontierData(frontier results.Pareto) []datum {
	data := make([]datum, len(frontier))
	for i, v := range frontier {
		data[i] = datum{v.Interactivity, v.Throughput, quantity(v.Throughput, results.Throughput) + " at " + quantity(v.Interactivity, results.Interactivity)}
	}
	return data
}

// byParallelism groups values in the order of their names, with TP8 before TP16.
func byParallelism[T any](values []T, name func(T) string) [][]T {
	return slices.SortedFunc(slices.Values(matrix.GroupBy(values, name)), func(a, b []T) int {
		x, y := name(a[0]), name(b[0])
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
}

// abscissa is what a curve is drawn against.
type abscissa struct {
	title string
	of    func(results.Place, results.Figures) float64
}

var (
	byConcurrency   = abscissa{"Concurrency", func(p results.Place, _ results.Figures) float64 { return float64(p.Conc) }}
	byInteractivity = abscissa{axisTitle(results.Interactivity), func(_ results.Place, f results.Figures) float64 { return f.Interactivity }}
)

// add appends a point to a line, unless it lacks its abscissa.
func (a abscissa) add(data []datum, place results.Place, figures results.Figures, tip string) []datum {
	if x := a.of(place, figures); x > 0 {
		return append(data, datum{x, figures.Value, tip})
	}
	return data
}

// isResult tells a fall to zero from a value that was not reported, which is compared with nothing.
func isResult(before, now float64) bool { return now > 0 || before > 0 }

// lineName is a point's parallelism, with its key where several share the curve.
func lineName(p results.ComparedPoint) string {
	if p.Key == "" {
		return p.Parallelism
	}
	return p.Parallelism + " · " + p.Key
}

func pointName(p results.ComparedPoint) string {
	return describe(results.Place{Parallelism: lineName(p), Conc: p.Conc})
}

func pointTip(p results.ComparedPoint, metric results.Metric) string {
	lines := []string{pointName(p), beforeAndAfter(p.Before.Value, p.Now.Value, metric)}
	if p.Now.Interactivity > 0 && metric != results.Interactivity {
		lines = append(lines, beforeAndAfter(p.Before.Interactivity, p.Now.Interactivity, results.Interactivity))
	}
	return strings.Join(lines, "\n")
}
