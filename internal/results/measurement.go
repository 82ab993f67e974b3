package results

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Origin says where and when something was measured.
type Origin struct {
	Commit     string    `json:"commit,omitempty"`
	CommitTime time.Time `json:"commit_time,omitzero"`
	// Pull is the number of the pull request whose run it was, or 0.
	Pull int `json:"pull,omitempty"`
	// URL is the run's page. An import has none.
	URL        string    `json:"url,omitempty"`
	MeasuredAt time.Time `json:"measured_at,omitzero"`
	// Order is the commit's place in a history that an Ancestry has sorted, and otherwise 0.
	Order int `json:"-"`
}

// compare puts older commits first, and earlier runs of one commit.
func (o Origin) compare(other Origin) int {
	return cmp.Or(
		cmp.Compare(o.Order, other.Order), o.CommitTime.Compare(other.CommitTime), o.MeasuredAt.Compare(other.MeasuredAt),
		cmp.Compare(o.Commit, other.Commit), cmp.Compare(o.URL, other.URL))
}

// Code identifies what a point ran, on whatever commit. It is zero where that is not known.
type Code struct {
	// Own covers its config and the files of its key, and Shared what it reaches of those that other keys use too.
	Own    string `json:"own"`
	Shared string `json:"shared"`
}

// Known reports whether the code was recorded.
func (c Code) Known() bool { return c.Own != "" }

// Measurement is a row with what is known of it beyond its own words.
type Measurement struct {
	Row
	// Key is "" where the row fits no one job, as in an import.
	Key string `json:"key,omitempty"`
	// Node is the machine that ran it, where that is known.
	Node        string `json:"node,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	Code        Code   `json:"code,omitzero"`
	Origin
	// TaskID is the task of a sweep that it is the result of, or "".
	TaskID string `json:"-"`
	// Round tells apart the results of a task that its sweep ran several times. It counts from 0.
	Round int `json:"-"`
	// RanOn is the commit whose unexplained files it stands for. A baseline's is the one that ran,
	// which may be a test merge from before Commit. A pull request's result has its base. It is "" if not known.
	RanOn string `json:"-"`
}

// Standing says for whom measurements may be a baseline.
type Standing string

const (
	// DefaultBranch is a baseline for all: a push, a schedule, an import or a merged pull request.
	DefaultBranch Standing = "default-branch"
	// Proposed is an unmerged pull request, and never a baseline.
	Proposed Standing = "proposed"
	// StackedBase is the base commit of a pull request into another branch than
	// the default one. It is a baseline for that pull request alone.
	StackedBase Standing = "stacked-base"
	// Probe was measured to confirm or to bisect, perhaps on a chosen node or long after its commit. It is never a baseline.
	Probe Standing = "probe"
)

// Batch is the measurements of one run or import.
type Batch struct {
	// Source is unique to the run or import, such as "actions/123".
	Source string
	// Origin is that of all its measurements; their own is ignored.
	Origin
	Standing     Standing
	Measurements []Measurement
}

// Measurements are the point's benchmark and eval rows, with its key and with
// the labels that they leave unsaid and its job knows.
// The caller adds node, fingerprint and code.
func (p Point) Measurements() []Measurement {
	planned := expectedLabels(p.Job)
	planned["image"] = p.Job.Image
	maps.DeleteFunc(planned, func(_, value string) bool { return value == "" })
	var all []Measurement
	for _, row := range slices.Concat(p.Rows, p.Evals) {
		labels := maps.Clone(planned)
		maps.Copy(labels, row.Labels)
		all = append(all, Measurement{Row: Row{Labels: labels, Metrics: row.Metrics}, Key: p.Job.Key})
	}
	return all
}

// Keyless makes measurements of rows that belong to no one job.
func Keyless(rows []Row) []Measurement {
	all := make([]Measurement, len(rows))
	for i, row := range rows {
		all[i].Row = row
	}
	return all
}
