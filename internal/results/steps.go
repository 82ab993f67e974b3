package results

import (
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// MaxSearchedCommits is how far back a curve's history is shown, and searched for steps.
const MaxSearchedCommits = 60

// LacksValue tells a row with nothing to show from one whose throughput or score is truly zero.
func (m Measurement) LacksValue() bool {
	if m.Figures().Value > 0 {
		return false
	}
	throughput, hasThroughput := m.Throughput()
	score, hasScore := m.Score()
	return !hasThroughput && !hasScore || throughput != 0 || score != 0
}

// CurvesOfKey splits a key's history into the curves to search, and gives the finder for them.
func CurvesOfKey(history []Measurement) ([][]Measurement, ChangeFinder) {
	measured := slices.DeleteFunc(slices.Clone(history), Measurement.LacksValue)
	return matrix.GroupBy(measured, func(m Measurement) string { return m.CurveName() + "\n" + string(m.Metric()) }), NewChangeFinder(measured)
}

// WithKeys gives each measurement the key of its point. It leaves out those that fit no key, or several.
func (b *Base) WithKeys(keyless []Measurement) []Measurement {
	index := newBaseIndex(b)
	var keyed []Measurement
	for _, m := range keyless {
		keys := lists.Distinct(lists.Map(index.find(m), func(p *BasePoint) string { return p.Job.Key }))
		if len(keys) == 1 {
			m.Key = keys[0]
			keyed = append(keyed, m)
		}
	}
	return keyed
}
