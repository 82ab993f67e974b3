package results

import (
	"cmp"
	"math"
	"slices"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// clearDeviations is the size of a step that shows in a single result.
const clearDeviations = 6

// KeyResults is the default branch's results of one key, by the points that it has on some commit.
type KeyResults struct {
	finder ChangeFinder
	// all have the ids of their tasks on that commit, and are oldest first.
	all []Measurement
}

// NewKeyResults picks a key's results from a history, whose other curves tell of the noise.
func NewKeyResults(key string, history []Measurement, points []BasePoint) KeyResults {
	history = lists.Filter(history, func(m Measurement) bool { return !m.AdmitsFailure() })
	index := newBaseIndex(&Base{Points: points})
	k := KeyResults{finder: NewChangeFinder(history)}
	for _, m := range slices.Concat(ByCommit(history)...) {
		if r := index.pastRecord(m); r.onBase != nil && r.Key == key && m.Labels[Shortened] == "" {
			m.Key = key
			m.TaskID = r.onBase.Task
			k.all = append(k.all, m)
		}
	}
	return k
}

// Of lists the results of a task, oldest first.
func (k KeyResults) Of(task string) []Measurement {
	return lists.Filter(k.all, func(m Measurement) bool { return m.TaskID == task })
}

// Loss is a change for the worse, and the tasks that it shows in.
type Loss struct {
	Change
	Tasks []string
}

// LatestLoss is the newest in some tasks that began before a time, and had not been made good by then. The zero time bounds nothing.
func (k KeyResults) LatestLoss(tasks []string, before time.Time) (Loss, bool) {
	var losses []Loss
	for _, curve := range matrix.GroupBy(k.all, Measurement.curve) {
		commits := ByCommit(curve)
		changes := lists.Filter(k.finder.Find(commits[max(0, len(commits)-HistoryDepth):]).Found, func(c Change) bool {
			return before.IsZero() || c.Before.When().Before(before)
		})
		for _, change := range changes {
			moved := lists.Filter(curve, func(m Measurement) bool {
				return slices.Contains(tasks, m.TaskID) && (change.Points == nil || slices.Contains(change.Points, m.Place()))
			})
			if change.IsLoss() && moved != nil && !slices.ContainsFunc(changes, change.isUndoneBy) {
				losses = append(losses, Loss{change, lists.Distinct(lists.Map(moved, func(m Measurement) string { return m.TaskID }))})
			}
		}
	}
	if losses == nil {
		return Loss{}, false
	}
	return slices.MaxFunc(losses, func(a, b Loss) int {
		return cmp.Or(a.After.When().Compare(b.After.When()), cmp.Compare(math.Abs(a.Size), math.Abs(b.Size)))
	}), true
}

// isUndoneBy reports whether a later change wins back most of a loss, in all its points.
func (c Change) isUndoneBy(later Change) bool {
	// leftOver is the share of a loss that may stay, since both sizes have noise.
	const leftOver = 0.25
	isCovered := later.Points == nil || c.Points != nil && !slices.ContainsFunc(c.Points, func(p Place) bool { return !slices.Contains(later.Points, p) })
	if later.IsLoss() || !isCovered || !later.After.When().After(c.After.When()) {
		return false
	}
	return math.Abs(math.Log1p(later.Size)) >= (1-leftOver)*math.Abs(math.Log1p(c.Size))
}

// Around gives a task's last result up to the time of a good commit, and the first from that of a bad one on.
// Failing that, the latter is the last one in between. Either is nil where there is none.
func (k KeyResults) Around(task string, good, bad time.Time) (before, after []Measurement) {
	for _, commit := range ByCommit(k.Of(task)) {
		switch when := commit[0].When(); {
		case !when.After(good) && (when.Before(bad) || before == nil):
			before = commit
		case after == nil || after[0].When().Before(bad):
			after = commit
		}
	}
	return before, after
}

// Lead is what earlier results say of a point that a bisect may follow. Its JSON form is stored.
type Lead struct {
	Task   string `json:"task"`
	Metric Metric `json:"metric"`
	// Noise is the standard deviation of one result, and LeastStep the smallest loss that counts. Both are fractions.
	Noise     float64 `json:"noise"`
	LeastStep float64 `json:"least_step"`
	// Before and After are from around the ends, and zero where there is none.
	Before Sighting `json:"before,omitzero"`
	After  Sighting `json:"after,omitzero"`
}

// Sighting is one value of a point, and where it came from.
type Sighting struct {
	Commit string  `json:"commit,omitempty"`
	Code   Code    `json:"code,omitzero"`
	Value  float64 `json:"value"`
	Node   string  `json:"node,omitempty"`
	Image  string  `json:"image,omitempty"`
	URL    string  `json:"url,omitempty"`
}

// Sight reads a metric from the rows of one point and run. It reports false where none has a value that can be believed.
func (m Metric) Sight(rows []Measurement) (Sighting, bool) {
	rows = lists.Filter(rows, func(row Measurement) bool { return !row.AdmitsFailure() })
	values := specs[m].values(lists.Map(rows, func(row Measurement) Row { return row.Row }))
	if values == nil {
		return Sighting{}, false
	}
	last := rows[len(rows)-1]
	return Sighting{Commit: last.Commit, Code: last.Code, Value: rounded(median(values)), Node: last.Node, Image: last.Labels["image"], URL: last.URL}, true
}

// Loss is how much worse the point was seen to get, as a fraction, or 0 if that is not known.
func (l Lead) Loss() float64 {
	if l.Before.Value == 0 || l.After.Commit == "" {
		return 0
	}
	return specs[l.Metric].loss(l.After.Value, l.Before.Value)
}

// Shows reports whether the point was seen to get worse by a step.
func (l Lead) Shows() bool { return l.Loss() >= l.LeastStep }

// IsClear reports whether that step is large enough to show in a single result.
func (l Lead) IsClear() bool { return l.Shows() && l.Loss() >= clearDeviations*l.Noise }

// Lead follows a point's main metric, unless only another one got worse: by more than its noise explains, or by a verdict on its curve.
func (k KeyResults) Lead(point BasePoint, before, after []Measurement, regressed []Metric) Lead {
	row := point.Expected(false).Row
	if known := slices.Concat(after, before); known != nil {
		row = known[0].Row
	}
	var leads []Lead
	for _, spec := range metricsOf(row) {
		learnt := k.finder.noise.of(row, spec)
		lead := Lead{Task: point.Task, Metric: spec.metric, Noise: learnt.ofOneResult(spec), LeastStep: spec.least}
		lead.Before, _ = spec.metric.Sight(before)
		lead.After, _ = spec.metric.Sight(after)
		if leads == nil || slices.Contains(regressed, spec.metric) || lead.Loss() > learnt.pointThreshold(spec, 2) {
			leads = append(leads, lead)
		}
	}
	return lists.Prefer(leads, Lead.Shows)[0]
}

// ofOneResult is the standard deviation of one result of one point.
func (n noise) ofOneResult(spec metricSpec) float64 {
	// Even the quietest hardware is taken to have this share of the least threshold as its noise.
	const quietest = 0.2
	if !n.curveLearnt {
		return spec.usual / curveDeviations
	}
	return max(math.Hypot(n.curve, n.point)/math.Sqrt2, quietest*spec.least)
}

// BestLead is the one that tells most for its GPU time: a faint step needs more jobs than a clear one.
// Where no point was seen to get worse, it is the cheapest. There must be at least one.
func BestLead(leads []Lead, gpuHours map[string]float64) Lead {
	effort := func(l Lead) float64 {
		if !l.Shows() {
			return gpuHours[l.Task]
		}
		return gpuHours[l.Task] * max(1, math.Pow(clearDeviations*l.Noise/l.Loss(), 2))
	}
	return slices.MinFunc(lists.Prefer(leads, Lead.Shows), func(a, b Lead) int {
		return cmp.Or(cmp.Compare(effort(a), effort(b)), cmp.Compare(b.Loss(), a.Loss()))
	})
}
