package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"sweepbot/internal/changepoint"
	"sweepbot/internal/commands"
	"sweepbot/internal/lists"
	"sweepbot/internal/regression"
	"sweepbot/internal/results"
)

// changeList is a curve's steps and drifts in words. Its notes say what the history cannot show.
type changeList struct {
	Items []changeItem
	Notes []string
}

type changeItem struct {
	// Number is its label in the chart.
	Number                int
	Kind                  string
	Tone                  results.Verdict
	Size, Interval, Scope string
	// Before is empty where the change lies at one commit. Only then is there a Pull.
	Before, After, Pull   link
	NewImage, Unconfirmed bool
	// Accepted is nil unless someone has, and AcceptedIn is where.
	Accepted   *regression.Consent
	AcceptedIn link
	// NotInRepository means that no commit in between can affect its points.
	NotInRepository bool
	// OldNodes and NewNodes are set where they may explain it.
	OldNodes, NewNodes string
	// Bisect is the comment that finds the commit of a loss, or "".
	Bisect string
	// from and to are the indexes of its commits.
	from, to int
	isDrift  bool
}

func newChangeList(changes results.Changes, stops []stop, repo Repository) changeList {
	list := changeList{Notes: changeNotes(changes, repo)}
	for i, c := range changes.Found {
		item := newChangeItem(c, stops, repo)
		item.Number = i + 1
		list.Items = append(list.Items, item)
	}
	return list
}

// addRecords gives each item what is on record of its change.
func (l *changeList) addRecords(key string, found []results.Change, commits [][]results.Measurement, h History) {
	for i, step := range regression.Match(found, commits, h.Steps) {
		item := &l.Items[i]
		item.Accepted = h.Acceptances.OfChange(key, found[i], commits)
		if step != nil {
			item.Accepted = cmp.Or(step.Accepted, item.Accepted)
			item.NotInRepository = step.Cause.NotInRepository() && step.Before.Commit == found[i].Before.Commit && step.After.Commit == found[i].After.Commit
		}
		if item.Accepted != nil {
			item.AcceptedIn = h.Repository.pull(item.Accepted.Pull)
		}
		if item.NotInRepository || found[i].SameCode {
			item.Pull = link{}
		}
		if item.Accepted == nil && !item.NotInRepository && found[i].IsLoss() {
			item.Bisect = fmt.Sprintf("%s bisect %s --good %.9s --bad %.9s", commands.Trigger, key, found[i].Before.Commit, found[i].After.Commit)
		}
	}
}

func newChangeItem(c results.Change, stops []stop, repo Repository) changeItem {
	index := func(o results.Origin) int {
		return slices.IndexFunc(stops, func(s stop) bool { return s.Commit == o.Commit })
	}
	item := changeItem{
		Kind: capital(c.Kind), isDrift: c.Kind == changepoint.Drift, Tone: toneOf(c), Size: "Up from 0", Scope: "the whole curve", After: repo.commit(c.After.Commit),
		Unconfirmed: c.Kind == changepoint.Unconfirmed, from: index(c.Before), to: index(c.After),
		OldNodes: strings.Join(c.OldNodes, ", "), NewNodes: strings.Join(c.NewNodes, ", "),
	}
	if !math.IsInf(c.Size, 0) {
		item.Size = change(c.Size)
		item.Interval = change(c.Low) + " to " + change(c.High)
	}
	if c.Points != nil {
		item.Scope = placeList(c.Points)
	}
	if item.to-item.from > 1 {
		item.Before = repo.commit(c.Before.Commit)
		return item
	}
	item.Pull = repo.pull(c.After.Pull)
	item.NewImage = stops[item.to].newImage
	return item
}

func toneOf(c results.Change) results.Verdict {
	switch {
	case c.Kind == changepoint.Unconfirmed:
		return results.Inconclusive
	case c.IsLoss():
		return results.Regressed
	}
	return results.Improved
}

func placeList(places []results.Place) string {
	const maxNamed = 8
	names := lists.Map(places, results.Place.String)
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}

func changeNotes(changes results.Changes, repo Repository) []string {
	var notes []string
	for _, at := range changes.Retuned {
		notes = append(notes, fmt.Sprintf("No point was measured both before %s and since, so a step there cannot be told.", repo.commit(at.Commit).Text))
	}
	if changes.TooShort {
		return append(notes, fmt.Sprintf("The present points have too few results to tell steps and drifts from noise. That takes %d.", changepoint.LeastValues))
	}
	if changes.Unjudged != nil {
		notes = append(notes, "Not judged alone, with too few results: "+placeList(changes.Unjudged)+".")
	}
	switch {
	case changes.Found != nil:
	case notes == nil:
		notes = append(notes, "No step or drift was found.")
	default:
		notes = append(notes, "No step or drift was found in the rest.")
	}
	bounds := share(changes.CurveBound) + " of the whole curve"
	if changes.PointBound > changes.CurveBound {
		bounds += ", or under " + share(changes.PointBound) + " of one point,"
	}
	return append(notes, "A step of under "+bounds+" might not have shown.")
}

// changeMark is a band over the commits that a change lies between.
type changeMark struct {
	From, Width, Middle percent
	Number              int
	// Drop is how many pixels its number is below the top, so that those of one place do not overlap.
	Drop    int
	Tone    results.Verdict
	IsDrift bool
	Tip     string
}

func (c *chart) markChanges(items []changeItem) {
	const lineHeight, labelWidth = 13, 5
	for _, item := range items {
		from, to := c.X.place(float64(item.from)), c.X.place(float64(item.to))
		m := changeMark{
			From: from, Width: to - from, Middle: (from + to) / 2, Number: item.Number, Drop: lineHeight, Tone: item.Tone,
			IsDrift: item.isDrift, Tip: fmt.Sprintf("%s: %s\nIn %s", item.Kind, item.Size, item.Scope),
		}
		for _, other := range c.Changes {
			if other.Drop == m.Drop && math.Abs(float64(other.Middle-m.Middle)) < labelWidth {
				m.Drop += lineHeight
			}
		}
		c.Changes = append(c.Changes, m)
	}
}
