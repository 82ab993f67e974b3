package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/results"
	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

// pointChanges are sentences that name added and dropped points.
func pointChanges(c results.Comparison) []string {
	var sentences []string
	name := func(change, curve string, places []results.Place) {
		if len(places) > 0 {
			sentences = append(sentences, fmt.Sprintf("%s %s: %s.", change, words.Clip(curve, maxCurveName), words.List(words.Strings(places), maxNamedPoints)))
		}
	}
	for _, curve := range c.Curves {
		name("Added to", curve.Name, curve.Added)
		name("Dropped from", curve.Name, curve.Dropped)
	}
	for _, curve := range c.Dropped {
		name("Dropped from", curve.Name, curve.Points)
	}
	for _, lost := range c.LostParts {
		sentences = append(sentences, words.Sentence(view.DescribeLostPart(lost)))
	}
	return sentences
}

// pointTable has a line for each point of a curve, and a column for each figure that any has.
func pointTable(curve results.Curve) string {
	type column struct {
		metric results.Metric
		value  func(results.Figures) float64
	}
	columns := []column{{curve.Metric, func(f results.Figures) float64 { return f.Value }}}
	for _, c := range []column{
		{results.Interactivity, func(f results.Figures) float64 { return f.Interactivity }},
		{results.TTFT, func(f results.Figures) float64 { return f.TTFT }},
	} {
		if c.metric != curve.Metric && slices.ContainsFunc(curve.Points, func(p results.ComparedPoint) bool { return c.value(p.Now) > 0 }) {
			columns = append(columns, c)
		}
	}
	headings := []string{"Point", "Change"}
	for _, c := range columns {
		headings = append(headings, strings.TrimSuffix(fmt.Sprintf("%s (%s)", c.metric, c.metric.Unit()), " ()"))
	}
	lines := []string{row(headings...), "|---|--:|" + strings.Repeat("--:|", len(columns))}
	for _, point := range curve.Points {
		cells := []string{text(strings.TrimSpace(point.Key + " " + point.String())), ""}
		if change, compared := point.Change(); compared {
			cells[1] = view.SignedPercent(change)
		}
		for _, c := range columns {
			cells = append(cells, beforeAndNow(c.value(point.Before), c.value(point.Now)))
		}
		if point.Unmeasured {
			cells[2] = "–"
		}
		lines = append(lines, row(cells...))
	}
	title := code(words.Clip(curve.Name, maxCurveName))
	if curve.Keys != nil {
		title += " of " + codes(curve.Keys, 3)
	}
	if curve.Frontier != nil {
		title += "\n\n" + view.FrontierSentence(curve)
	}
	return "#### " + title + "\n\n" + strings.Join(lines, "\n")
}

func beforeAndNow(before, now float64) string {
	switch {
	case before > 0:
		return quantity(before) + " → " + quantity(now)
	case now > 0:
		return quantity(now)
	}
	return "–"
}

// quantity writes three digits of a small value, and one decimal of a large one.
func quantity(value float64) string {
	if value >= 10 {
		return view.Decimal(value)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
