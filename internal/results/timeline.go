package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

const (
	// zeroShare of a point's highest value stands in for 0, which has no logarithm.
	zeroShare = 1e-9
	// offsetRuns is how many of a point's latest results tell where it lies against its curve.
	offsetRuns = 7
)

// When is the time of the commit, or of the measurement where that is not known.
func (o Origin) When() time.Time {
	if o.CommitTime.IsZero() {
		return o.MeasuredAt
	}
	return o.CommitTime
}

// ByCommit groups measurements by their commit, oldest first. It goes by ancestry if all of them have an Order, and otherwise by time.
func ByCommit(measurements []Measurement) [][]Measurement {
	byTime := slices.ContainsFunc(measurements, func(m Measurement) bool { return m.Order == 0 })
	ordered := slices.SortedStableFunc(slices.Values(measurements), func(a, b Measurement) int {
		if !byTime && a.Order != b.Order {
			return cmp.Compare(a.Order, b.Order)
		}
		return cmp.Or(a.When().Compare(b.When()), a.MeasuredAt.Compare(b.MeasuredAt))
	})
	return matrix.GroupBy(ordered, func(m Measurement) string { return m.Commit })
}

// entry is the value of a point, or of several together, at one commit.
type entry struct {
	// commit is its index in the history.
	commit int
	// value is a logarithm, so that a change is a difference.
	value float64
	// newCode means that it is known to have run other code than the entry before.
	newCode bool
	// sameCode means that both have a record of their code, and it is the same.
	sameCode bool
	// nodes are the known ones that ran it, in order.
	nodes []string
}

func medianValue(entries []entry) float64 {
	return median(lists.Map(entries, func(e entry) float64 { return e.value }))
}

// timeline is one point's entries, oldest first. It has at least one.
type timeline struct {
	place   Place
	entries []entry
	// samplingError is the standard error of a score, as a fraction, or 0.
	samplingError float64
}

// timelinesOf follows each point over the commits, in the order of their places.
func timelinesOf(commits [][]Measurement, spec metricSpec) []timeline {
	index := map[string]int{}
	var all []record
	for i, commit := range commits {
		index[commit[0].Commit] = i
		for _, m := range commit {
			if _, ok := spec.value(m.Row); ok {
				all = append(all, record{Measurement: m})
			}
		}
	}
	var timelines []timeline
	for _, ofPlace := range matrix.GroupBy(all, record.Place) {
		for _, ofPoint := range splitLookAlikes(ofPlace) {
			timelines = append(timelines, newTimeline(ofPoint, index, spec))
		}
	}
	slices.SortStableFunc(timelines, func(a, b timeline) int { return a.place.compare(b.place) })
	return timelines
}

func recordsByCommit(records []record) [][]record {
	return matrix.GroupBy(records, func(r record) string { return r.Commit })
}

// splitLookAlikes tells apart the points of one place, such as those of two routers, if they ever ran side by side.
func splitLookAlikes(records []record) [][]record {
	for _, commit := range recordsByCommit(records) {
		if slices.ContainsFunc(commit[1:], func(r record) bool { return !r.CouldBe(commit[0].Measurement) }) {
			return matrix.GroupBy(records, func(r record) string { return fmt.Sprint(r.variant()) })
		}
	}
	return [][]record{records}
}

func newTimeline(records []record, index map[string]int, spec metricSpec) timeline {
	highest := max(minValue, slices.Max(spec.values(sample(records).rows())))
	t := timeline{place: records[0].Place(), samplingError: sample(records).standardError() / highest}
	var previous observation
	isRepeat := false
	for i, commit := range recordsByCommit(records) {
		// A run that served nothing, beside one that did, is a failed attempt.
		now := observation{sample: lists.Prefer(commit, record.IsGood)}
		now.value, _ = now.sample.value(spec)
		// A merge uploads its pull request's result once more. A third equal value is a run of its own.
		isRepeat = !isRepeat && i > 0 && now.value == previous.value && now.value > 0
		if isRepeat {
			continue
		}
		e := entry{commit: index[commit[0].Commit], value: math.Log(max(now.value, zeroShare*highest)), nodes: now.nodes()}
		if i > 0 {
			likeness := now.likenessTo(previous)
			e.newCode = likeness == otherCode
			e.sameCode = likeness == sameCode && now.sample[0].Code.Known()
		}
		t.entries = append(t.entries, e)
		previous = now
	}
	return t
}

// nodes is nil where none is known.
func (s sample) nodes() []string {
	var nodes []string
	for _, r := range s {
		if r.Node != "" {
			nodes = append(nodes, r.Node)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// between lists the point's entries from one commit to another, both included.
func (t timeline) between(first, last int) []entry {
	return lists.Filter(t.entries, func(e entry) bool { return e.commit >= first && e.commit <= last })
}

// eras splits a curve where it was retuned, so that no point was measured both before and after.
func eras(points []timeline) [][]timeline {
	byStart := slices.SortedStableFunc(slices.Values(points), func(a, b timeline) int { return cmp.Compare(a.entries[0].commit, b.entries[0].commit) })
	var all [][]timeline
	end := -1
	for _, p := range byStart {
		if p.entries[0].commit > end {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], p)
		end = max(end, p.entries[len(p.entries)-1].commit)
	}
	return all
}

// combine is the median course of some points. Each counts by how far it has moved from
// where it lay against the others, so that points which come and go do not move it.
func combine(points []timeline) []entry {
	if len(points) == 1 {
		return points[0].entries
	}
	type pointEntry struct {
		entry
		point int
	}
	var all []pointEntry
	for i, p := range points {
		for _, e := range p.entries {
			all = append(all, pointEntry{e, i})
		}
	}
	slices.SortStableFunc(all, func(a, b pointEntry) int { return cmp.Compare(a.commit, b.commit) })

	var combined []entry
	offsets := make([][]float64, len(points))
	level := 0.0
	for _, commit := range matrix.GroupBy(all, func(e pointEntry) int { return e.commit }) {
		known := lists.Filter(commit, func(e pointEntry) bool { return offsets[e.point] != nil })
		if known != nil {
			level = median(lists.Map(known, func(e pointEntry) float64 {
				own := offsets[e.point]
				return e.value - median(own[max(0, len(own)-offsetRuns):])
			}))
		}
		if known != nil || combined == nil {
			changed := lists.Filter(known, func(e pointEntry) bool { return e.newCode })
			combined = append(combined, entry{commit: commit[0].commit, value: level, newCode: 2*len(changed) > len(known)})
		}
		for _, e := range commit {
			offsets[e.point] = append(offsets[e.point], e.value-level)
		}
	}
	return combined
}
