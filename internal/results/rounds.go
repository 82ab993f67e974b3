package results

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

func roundOf(m Measurement) int { return m.Round }

// mergeRounds gives a point that was run in several rounds the rows of one, with the medians of all.
func mergeRounds(current []Measurement) []Measurement {
	if !slices.ContainsFunc(current, func(m Measurement) bool { return m.Round > 0 }) {
		return current
	}
	var merged []Measurement
	for _, ofPoint := range matrix.GroupBy(current, func(m Measurement) [2]string { return [2]string{m.TaskID, m.pointName()} }) {
		merged = append(merged, medianRound(ofPoint)...)
	}
	return merged
}

// medianRound pairs look-alike rows by rank. Failed rounds count only where they are the most.
func medianRound(ofPoint []Measurement) []Measurement {
	rounds := matrix.GroupBy(ofPoint, roundOf)
	if len(rounds) == 1 {
		return ofPoint
	}
	slices.SortFunc(rounds, func(a, b []Measurement) int { return a[0].Round - b[0].Round })
	rounds = lists.Map(rounds, func(rows []Measurement) []Measurement { return lists.Prefer(rows, Measurement.succeeded) })
	mostSucceeded := 2*len(lists.Filter(rounds, func(rows []Measurement) bool { return rows[0].succeeded() })) >= len(rounds)
	rounds = lists.Filter(rounds, func(rows []Measurement) bool { return rows[0].succeeded() == mostSucceeded })
	most := slices.Max(lists.Map(rounds, func(rows []Measurement) int { return len(rows) }))
	rounds = lists.Filter(rounds, func(rows []Measurement) bool { return len(rows) == most })
	for _, rows := range rounds {
		slices.SortStableFunc(rows, func(a, b Measurement) int { return cmp.Compare(a.Figures().Value, b.Figures().Value) })
	}
	merged := make([]Measurement, most)
	for rank := range merged {
		merged[rank] = medianRow(lists.Map(rounds, func(rows []Measurement) Measurement { return rows[rank] }))
	}
	return merged
}

// medianRow is the first row with the median of each field. It has a node only if all ran there.
func medianRow(rows []Measurement) Measurement {
	metered := lists.Prefer(rows, func(m Measurement) bool {
		valid, stated := m.Metrics[powerValid]
		return !stated || valid != 0
	})
	values := map[string][]float64{}
	for field := range judgedFields {
		from := rows
		if isPowerField(field) {
			from = metered
		}
		for _, m := range from {
			if value, ok := m.Metrics[field]; ok && !math.IsNaN(value) && !math.IsInf(value, 0) {
				values[field] = append(values[field], value)
			}
		}
	}
	merged := rows[0]
	merged.Metrics = map[string]float64{}
	maps.Copy(merged.Metrics, rows[0].Metrics)
	for field, all := range values {
		merged.Metrics[field] = median(all)
	}
	if slices.ContainsFunc(rows, func(m Measurement) bool { return m.Node != merged.Node }) {
		merged.Node = ""
	}
	return merged
}

func isPowerField(field string) bool {
	return field == powerValid || slices.ContainsFunc(benchmarkMetrics, func(spec metricSpec) bool { return spec.isEnergy() && slices.Contains(spec.fields, field) })
}
