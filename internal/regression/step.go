package regression

import (
	"slices"
	"strings"
	"time"

	"sweepbot/internal/changepoint"
	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

const (
	// MaxAge is how old the commit of a step may be for it to be news. Weekly runs take two weeks to confirm one.
	MaxAge = 21 * 24 * time.Hour
	// maxShift is by how many measured commits later results may move a step.
	maxShift = 3
	// stepMargin is by how much all of a step's interval must exceed a known loss, to be another one.
	stepMargin = 0.03
	// maxTracedPoints is how many of a step's points are traced to commits.
	maxTracedPoints = 4
)

// Status is what has come of a step. It is stored.
type Status string

// The statuses. The first two are worked out anew by each search, and the rest are settled.
const (
	// Pending is yet to be told.
	Pending Status = "pending"
	// Unplaced has no pull request to be told on.
	Unplaced Status = "unplaced"
	Told     Status = "told"
	// Known was announced by a verdict, or accepted before the merge.
	Known Status = "known"
	// Muted would have been told, had the settings allowed it.
	Muted Status = "muted"
)

// Step is a loss in the history of the default branch. It is stored.
type Step struct {
	ID     int64  `json:"-"`
	Key    string `json:"-"`
	Status Status `json:"-"`

	Curve  string         `json:"curve"`
	Metric results.Metric `json:"metric"`
	// The rest of this group is as in results.Change.
	Before results.Origin  `json:"before"`
	After  results.Origin  `json:"after"`
	Size   float64         `json:"size"`
	Low    float64         `json:"low"`
	High   float64         `json:"high"`
	Points []results.Place `json:"points,omitempty"`

	Cause Cause `json:"cause"`
	// Accepted is nil unless someone has.
	Accepted *Consent `json:"accepted,omitempty"`
}

// Finding is a step that has yet to be traced to commits.
type Finding struct {
	Step
	// Fallen has a result from after the step for some of its points, of as many parallelisms as can be.
	Fallen []results.Measurement
}

// Search is one search of a key's history.
type Search struct {
	Key     string
	History []results.Measurement
	// Recorded are the key's steps from earlier searches.
	Recorded []Step
	Now      time.Time
	// InstalledAt is when the App came. A curve with no result since then is only history.
	InstalledAt time.Time
}

// News lists the confirmed, recent losses that are not settled.
func (s Search) News() []Finding {
	var news []Finding
	settled := lists.Filter(s.Recorded, Step.isSettled)
	curves, finder := results.CurvesOfKey(s.History)
	for _, curve := range curves {
		if !slices.ContainsFunc(curve, func(m results.Measurement) bool { return !m.MeasuredAt.Before(s.InstalledAt) }) {
			continue
		}
		commits := results.ByCommit(curve)
		commits = commits[max(0, len(commits)-results.MaxSearchedCommits):]
		found := finder.Find(commits).Found
		for i, known := range Match(found, commits, settled) {
			c := found[i]
			if known == nil && c.Kind == changepoint.Step && c.IsLoss() && s.Now.Sub(c.After.When()) <= MaxAge {
				news = append(news, Finding{newStep(s.Key, curve[0].CurveName(), c), fallenPoints(c, commits)})
			}
		}
	}
	return news
}

// Outdated lists the recorded steps that the news take the place of. Those of curves that the history lacks stay.
func (s Search) Outdated() []Step {
	return lists.Filter(s.Recorded, func(step Step) bool {
		return !step.isSettled() && slices.ContainsFunc(s.History, func(m results.Measurement) bool { return m.CurveName() == step.Curve })
	})
}

func (s Step) isSettled() bool { return s.Status != Pending && s.Status != Unplaced }

func newStep(key, curve string, c results.Change) Step {
	return Step{
		Key: key, Curve: curve, Metric: c.Metric, Before: c.Before, After: c.After, Points: c.Points,
		Size: min(c.Size, maxChange), Low: min(c.Low, maxChange), High: min(c.High, maxChange),
	}
}

// fallenPoints takes only points that were measured on both sides, or the commit that added one would pass for a cause.
func fallenPoints(c results.Change, commits [][]results.Measurement) []results.Measurement {
	after := position(commits, c.After)
	before := lists.Map(slices.Concat(commits[:after]...), results.Measurement.Place)
	fallen := lists.Filter(slices.Concat(commits[after:]...), func(m results.Measurement) bool {
		return slices.Contains(before, m.Place()) && (c.Points == nil || slices.Contains(c.Points, m.Place()))
	})
	var firsts, others []results.Measurement
	for _, layout := range matrix.GroupBy(fallen, func(m results.Measurement) string { return m.Place().Parallelism }) {
		points := matrix.GroupBy(layout, results.Measurement.Place)
		firsts = append(firsts, points[0][0])
		if len(points) > 1 {
			others = append(others, points[len(points)-1][0])
		}
	}
	picked := slices.Concat(firsts, others)
	return picked[:min(len(picked), maxTracedPoints)]
}

// position is a commit's index in a history or, if that no longer has it, that of the last earlier one. It may be -1.
func position(commits [][]results.Measurement, o results.Origin) int {
	if at := slices.IndexFunc(commits, func(ms []results.Measurement) bool { return ms[0].Commit == o.Commit }); at >= 0 {
		return at
	}
	return len(lists.Filter(commits, func(ms []results.Measurement) bool { return !ms[0].When().After(o.When()) })) - 1
}

// Match gives for each change of a curve the step on record that it is, or nil.
// A step that is no longer found in its place has moved to the nearest loss, unless that is far off or clearly larger.
func Match(found []results.Change, commits [][]results.Measurement, recorded []Step) []*Step {
	matched := make([]*Step, len(found))
	for i := range recorded {
		step := &recorded[i]
		if !strings.EqualFold(step.Curve, commits[0][0].CurveName()) {
			continue
		}
		inPlace, nearest, nearestGap := false, -1, maxShift+1
		for j, c := range found {
			if !step.mayBe(c) {
				continue
			}
			gap := step.gapTo(c, commits)
			if gap <= 0 {
				matched[j] = step
				inPlace = true
			} else if gap < nearestGap && !isClearlyLarger(c, step.mostLoss()) {
				nearest, nearestGap = j, gap
			}
		}
		if !inPlace && nearest >= 0 && matched[nearest] == nil {
			matched[nearest] = step
		}
	}
	return matched
}

func (s Step) mayBe(c results.Change) bool {
	sharesPoint := s.Points == nil || c.Points == nil || slices.ContainsFunc(c.Points, func(p results.Place) bool { return slices.Contains(s.Points, p) })
	return c.Metric == s.Metric && c.IsLoss() && c.Kind != changepoint.Drift && (sharesPoint || c.After.Commit == s.After.Commit)
}

// gapTo is by how many measured commits a step has to move to meet a change. It is not positive if it does.
func (s Step) gapTo(c results.Change, commits [][]results.Measurement) int {
	return 1 + max(position(commits, s.Before)-position(commits, c.After), position(commits, c.Before)-position(commits, s.After))
}

func lossOf(metric results.Metric, change float64) float64 {
	return results.Finding{Metric: metric, Change: change}.Loss()
}

func (s Step) mostLoss() float64 { return max(lossOf(s.Metric, s.Low), lossOf(s.Metric, s.High)) }

func isClearlyLarger(c results.Change, known float64) bool {
	return min(lossOf(c.Metric, c.Low), lossOf(c.Metric, c.High)) > known+stepMargin
}

// explains reports whether a pull request's curve showed a step, at about its size or more.
func (c Curve) explains(s Step) bool {
	if !strings.EqualFold(c.Name, s.Curve) || c.Key != s.Key {
		return false
	}
	shown := c.lossAt(results.CallOut{Finding: results.Finding{Metric: s.Metric}})
	for _, place := range s.Points {
		shown = max(shown, c.lossAt(results.CallOut{Place: place, Finding: results.Finding{Metric: s.Metric}}))
	}
	return shown > 0 && !isClearlyLarger(results.Change{Metric: s.Metric, Low: s.Low, High: s.High}, shown)
}

// OfChange finds the acceptance of a loss that first shows in the accepted results themselves, which the merge has made baselines.
func (all Acceptances) OfChange(key string, c results.Change, commits [][]results.Measurement) *Consent {
	if !c.IsLoss() || c.Kind == changepoint.Drift {
		return nil
	}
	for _, m := range commits[position(commits, c.After)] {
		step := newStep(key, m.CurveName(), c)
		ofPull := Acceptances(lists.Filter(all, func(a Acceptance) bool { return a.Pull == m.Pull }))
		consent := ofPull.newestWith(func(accepted Curve) bool {
			return slices.Contains(accepted.Fingerprints, m.Fingerprint) && accepted.explains(step)
		})
		if consent != nil {
			return consent
		}
	}
	return nil
}
