package pages

import (
	"cmp"
	"fmt"
	"slices"

	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/view"
)

// maxUnfolded is how many curves or logs of one section start open. Beyond it
// a list of names is easier to take in, and far quicker to lay out.
const maxUnfolded = 6

// maxListedFindings is how many a card has before it merely names the metrics that are unchanged.
const maxListedFindings = 4

type sweepPage struct {
	Sweep
	PullLink, CommitLink link
	Adopted              bool
	// Tone is the class of the headline, and Notes what a reader should know beyond runs and results.
	Tone          string
	Notes         []view.Text
	MissingPoints []string
	// Blocks are the plan or the backend's progress.
	Blocks []view.Block
	Tally  []tally
	// Worse are the curves of which anything regressed.
	Worse, Rest []curveCard
	Points      table
	// Dropped are the removed points of curves that have no card.
	Dropped []string
	// FailedFigures describes the rows of failed jobs.
	FailedFigures []string
	Histories     []link
}

// badge is a verdict as a word, a colour and an icon.
type badge struct{ Kind, Text string }

// partlyRegressed is the kind of a curve that holds as a whole, though a point or another metric does not.
const partlyRegressed = "partly-regressed"

var badges = map[results.Verdict]badge{
	results.Regressed:    {"regressed", "Regressed"},
	partlyRegressed:      {"partly-regressed", "Partly regressed"},
	results.Inconclusive: {"inconclusive", "Could not tell"},
	results.Improved:     {"improved", "Improved"},
	results.Unchanged:    {"unchanged", "Unchanged"},
	results.NoBaseline:   {"no-baseline", "No baseline"},
}

// byConcern is the order in which curves are shown.
var byConcern = []results.Verdict{results.Regressed, partlyRegressed, results.Inconclusive, results.Improved, results.Unchanged, results.NoBaseline}

func curveVerdict(curve results.Curve) results.Verdict {
	if curve.Verdict != results.Regressed && curve.Regressed() {
		return partlyRegressed
	}
	if curve.Verdict != results.Regressed && view.IsOpen(results.Comparison{Curves: []results.Curve{curve}}) {
		return results.Inconclusive
	}
	return curve.Verdict
}

type tally struct {
	badge
	Count int
}

type curveCard struct {
	ID, Name string
	Open     bool
	Badge    badge
	// Change is "" with no baseline.
	Change string
	Metric results.Metric
	Chart  *chart
	// Values stands in for a chart where none would tell anything.
	Values             []fact
	Findings, CallOuts []finding
	Unchanged          []results.Metric
	// Frontier and Notes are sentences.
	Frontier       string
	Notes          []string
	Baseline, Pull link
	Added, Dropped []string
	Histories      []link
}

type fact struct{ Name, Value string }

type finding struct {
	Subject           string
	Badge             badge
	Change, Threshold string
}

func newSweepPage(s Sweep, keyURL func(key string) string) sweepPage {
	curves := slices.SortedStableFunc(slices.Values(s.Comparison.Curves), func(a, b results.Curve) int {
		return cmp.Compare(slices.Index(byConcern, curveVerdict(a)), slices.Index(byConcern, curveVerdict(b)))
	})
	page := sweepPage{
		Sweep:         s,
		PullLink:      s.Repository.pull(s.Pull),
		CommitLink:    s.Repository.commit(shownCommit(s.Sweep)),
		Adopted:       s.Purpose == sweep.Adopted,
		Tone:          tones[s.Headline.Tone],
		Notes:         notes(s.Sweep),
		MissingPoints: missingPoints(s.Missing),
		Blocks:        blocks(s.Sweep),
		Points:        pointTable(curves),
		Histories:     histories(s.Keys, keyURL),
	}
	counts := map[results.Verdict]int{}
	for _, curve := range curves {
		counts[curveVerdict(curve)]++
		section := &page.Rest
		if curve.Regressed() {
			section = &page.Worse
		}
		card := newCurveCard(curve, s.Repository)
		card.Histories = histories(curve.Keys, keyURL)
		card.Open = len(*section) < maxUnfolded && (len(curves) <= maxUnfolded || curveVerdict(curve) != results.Unchanged)
		*section = append(*section, card)
	}
	for _, curve := range s.Comparison.Dropped {
		for _, place := range curve.Points {
			page.Dropped = append(page.Dropped, curve.Name+": "+describe(place))
		}
	}
	for _, row := range s.FailedRows {
		page.FailedFigures = append(page.FailedFigures, view.DescribeFailedRow(row))
	}
	for _, verdict := range byConcern {
		if counts[verdict] > 0 {
			page.Tally = append(page.Tally, tally{badges[verdict], counts[verdict]})
		}
	}
	return page
}

// Few reports whether n things are few enough to start unfolded.
func (sweepPage) Few(n int) bool { return n < maxUnfolded }

func histories(keys []string, keyURL func(string) string) []link {
	links := make([]link, len(keys))
	for i, key := range keys {
		links[i] = link{key, keyURL(key)}
	}
	return links
}

func newCurveCard(curve results.Curve, repo Repository) curveCard {
	card := curveCard{
		ID:       anchor("curve", curve.Name),
		Name:     curve.Name,
		Badge:    badges[curveVerdict(curve)],
		Metric:   curve.Metric,
		Chart:    curveChart(curve),
		Frontier: view.FrontierSentence(curve),
		Notes:    view.CurveNotes(curve),
		Baseline: repo.commit(curve.Baseline.Commit),
		Pull:     repo.pull(curve.Baseline.Pull),
		Added:    describeAll(curve.Added),
		Dropped:  describeAll(curve.Dropped),
	}
	if curve.HasChange() {
		card.Change = change(curve.Change)
	}
	if curve.HasChange() && !curve.ByFrontier {
		card.Findings = []finding{newFinding(capital(curve.Metric), curve.Finding)}
	}
	if curve.Frontier != nil {
		card.Findings = append(card.Findings, newFinding("Throughput on the frontier", curve.Frontier.Finding))
	}
	for _, other := range curve.Others {
		if other.Verdict == results.Unchanged && len(card.Findings) >= maxListedFindings {
			card.Unchanged = append(card.Unchanged, other.Metric)
			continue
		}
		card.Findings = append(card.Findings, newFinding(capital(other.Metric), other))
	}
	for _, callOut := range curve.CallOuts {
		card.CallOuts = append(card.CallOuts, newFinding(capital(view.Subject(callOut)), callOut.Finding))
	}
	if card.Chart == nil {
		for _, point := range curve.Points {
			card.Values = append(card.Values, fact{pointName(point), beforeAndAfter(point.Before.Value, point.Now.Value, curve.Metric)})
		}
	}
	return card
}

func newFinding(subject string, f results.Finding) finding {
	origin := "default"
	if f.Learnt {
		origin = "learnt"
	}
	return finding{subject, badges[f.Verdict], change(f.Change), fmt.Sprintf("%s threshold %s", origin, share(f.Threshold))}
}

func describeAll(places []results.Place) []string {
	descriptions := make([]string, len(places))
	for i, place := range places {
		descriptions[i] = describe(place)
	}
	return descriptions
}

func beforeAndAfter(before, after float64, metric results.Metric) string {
	switch {
	case !isResult(before, after):
		return "no " + string(metric)
	case before == 0:
		return quantity(after, metric)
	}
	return fmt.Sprintf("%s → %s (%s)", figure(before), quantity(after, metric), change(after/before-1))
}

func pointTable(curves []results.Curve) table {
	t := table{ID: "point-table", Caption: "All points", Columns: []column{
		{Title: "Curve"},
		{Title: "Change", Numeric: true},
		{Title: "Parallelism"},
		{Title: "Concurrency", Numeric: true},
		{Title: "Before", Numeric: true},
		{Title: "After", Numeric: true},
		{Title: "Unit"},
		{Title: "Interactivity", Unit: results.Interactivity.Unit(), Numeric: true},
		{Title: "TTFT", Unit: results.TTFT.Unit(), Numeric: true},
		{Title: "Node"},
	}}
	for _, curve := range curves {
		name := cell{link: link{curve.Name, "#" + anchor("chart", curve.Name)}, Class: "name"}
		unit := cell{link: link{Text: cmp.Or(curve.Metric.Unit(), string(curve.Metric))}, Class: "quiet"}
		for _, point := range curve.Points {
			moved, after := noNumber, noNumber
			if !point.Unmeasured && isResult(point.Before.Value, point.Now.Value) {
				moved = changeCell(point.Change())
				after = valueCell(point.Now.Value)
			}
			moved.Badge = calledOut(curve, point.Place)
			t.Rows = append(t.Rows, []cell{
				name, moved, textCell(lineName(point)), countCell(point.Conc), optionalCell(point.Before.Value), after, unit,
				optionalCell(point.Now.Interactivity), optionalCell(point.Now.TTFT), textCell(point.Node),
			})
		}
	}
	return t.withoutEmptyColumns()
}

// calledOut is the verdict on a point that moved apart from its curve, by itself or with its parallelism.
func calledOut(curve results.Curve, place results.Place) badge {
	for _, callOut := range curve.CallOuts {
		if callOut.Metric == curve.Metric && callOut.Covers(place) {
			return badges[callOut.Verdict]
		}
	}
	return badge{}
}
