package pages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/results"
	"sweepbot/internal/words"
)

type historyPage struct {
	Repository Repository
	Limited    bool
	Key        string
	Curves     []trendCard
}

type trendCard struct {
	ID, Name string
	Metric   results.Metric
	// Chart, Change and Changes are empty with only one commit.
	Chart  *chart
	Change string
	// Change is counted from the commit First, over the Points that the latest one measured.
	First   link
	Points  int
	Changes changeList
	Image   string
	// Omitted counts the commits that are too old to be shown.
	Omitted         int
	Commits, Latest table
}

func newHistoryPage(key string, h History) historyPage {
	page := historyPage{Repository: h.Repository, Key: key, Limited: h.Limited}
	curves, finder := results.CurvesOfKey(h.Measurements)
	for _, curve := range curves {
		page.Curves = append(page.Curves, newTrendCard(key, curve, finder, h))
	}
	slices.SortFunc(page.Curves, func(a, b trendCard) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Metric, b.Metric)) })
	return page
}

func newTrendCard(key string, curve []results.Measurement, finder results.ChangeFinder, h History) trendCard {
	repo := h.Repository
	commits, omitted := latestCommits(curve)
	stops := trend(commits)
	last := stops[len(stops)-1]
	card := trendCard{Name: curve[0].CurveName(), Metric: curve[0].Metric(), First: repo.commit(stops[0].Commit), Omitted: omitted}
	card.Image, card.Points = last.image, len(last.values)
	card.ID = anchor("curve", card.Name+string(card.Metric))
	card.Commits = commitTable(card.ID, stops, repo)
	card.Latest = latestTable(card.ID, stops, card.Metric, repo)
	if len(stops) > 1 {
		card.Chart = trendChart(stops, card.Metric, repo)
		card.Change = change(last.level - 1)
		changes := finder.Find(commits)
		card.Changes = newChangeList(changes, stops, repo)
		card.Changes.addRecords(key, changes.Found, commits, h)
		card.Chart.markChanges(card.Changes.Items)
	}
	return card
}

// places lists every point that was ever measured, grouped by parallelism.
func places(stops []stop) [][]results.Place {
	all := map[results.Place]float64{}
	for _, s := range stops {
		maps.Copy(all, s.values)
	}
	sorted := slices.SortedFunc(maps.Keys(all), func(a, b results.Place) int { return cmp.Compare(a.Conc, b.Conc) })
	return byParallelism(sorted, func(p results.Place) string { return p.Parallelism })
}

// leastRange is always in view to either side of zero, so that noise does not look like a step.
const leastRange = 0.02

// trendChart draws change rather than values: a curve's points lie a hundredfold
// apart, and only so do they share a scale on which a step of 5% shows.
func trendChart(stops []stop, metric results.Metric, repo Repository) *chart {
	changes := []float64{-leastRange, leastRange}
	for _, s := range stops {
		for _, level := range s.levels {
			changes = append(changes, level-1)
		}
	}
	c := &chart{
		Description: fmt.Sprintf("Change in %s over %s. The table of commits has the values.", metric, words.Count(len(stops), "commit")),
		X:           commitAxis(stops, repo),
		Y:           vertical(fmt.Sprintf("Change in %s since the first commit", metric), roundChange, changes),
	}
	c.Level = new(c.Y.place(0))

	var names []string
	groups := places(stops)
	for i, group := range groups {
		for j := range group {
			c.draw(background, style(i), follow(stops, group[j:j+1], repo))
		}
	}
	for i, group := range groups {
		c.draw(subject, style(i), follow(stops, group, repo))
		names = append(names, group[0].Parallelism)
	}
	c.name(names)
	for i, s := range stops {
		if s.newImage {
			c.NewImages = append(c.NewImages, event{c.X.place(float64(i)), fmt.Sprintf("New image at %s\n%s", repo.commit(s.Commit).Text, s.image)})
		}
	}
	return c
}

// follow is the median change of some points of one parallelism, at each commit that measured any.
func follow(stops []stop, group []results.Place, repo Repository) []datum {
	var data []datum
	for i, s := range stops {
		var levels []float64
		for _, place := range group {
			if level, measured := s.levels[place]; measured {
				levels = append(levels, level)
			}
		}
		if levels != nil {
			moved := lists.Median(levels) - 1
			tip := fmt.Sprintf("%s, %s\n%s %s over %s", repo.commit(s.Commit).Text, s.When().UTC().Format("2 Jan 2006"),
				group[0].Parallelism, change(moved), words.Count(len(levels), "point"))
			data = append(data, datum{float64(i), moved, tip})
		}
	}
	return data
}

// commitAxis spaces commits evenly, and labels as many as fit on a phone, counting back from the latest.
func commitAxis(stops []stop, repo Repository) axis {
	const maxLabels = 4
	a := axis{start: -0.5, end: float64(len(stops)) - 0.5}
	for i := len(stops) - 1; i >= 0; i -= (len(stops) + maxLabels - 1) / maxLabels {
		a.Ticks = append(a.Ticks, tick{a.place(float64(i)), stops[i].When().UTC().Format("2 Jan"), repo.commit(stops[i].Commit).Text})
	}
	return a
}

func commitTable(id string, stops []stop, repo Repository) table {
	t := table{ID: id + "-commits", Caption: "Commits", Columns: []column{
		{Title: "Commit"},
		{Title: "Since previous", Numeric: true},
		{Title: "Since first", Numeric: true},
		{Title: "Points", Numeric: true},
		{Title: "Time (UTC)"},
		{Title: "Pull request"},
		{Title: "Run"},
		{Title: "Image"},
	}}
	for _, s := range slices.Backward(stops) {
		image, run := textCell(s.image), cell{}
		if s.newImage {
			image.Badge = badge{"new-image", "New"}
		}
		if s.URL != "" {
			run.link = newLink("Open", s.URL)
		}
		t.Rows = append(t.Rows, []cell{
			linkCell(repo.commit(s.Commit)), changeCell(s.step, s.stepped), changeCell(s.level-1, len(stops) > 1),
			countCell(len(s.values)), timeCell(s.When()), {link: repo.pull(s.Pull)}, run, image,
		})
	}
	return t.withoutEmptyColumns()
}

// latestTable gives the values behind the chart: each point's first and latest.
func latestTable(id string, stops []stop, metric results.Metric, repo Repository) table {
	t := table{ID: id + "-points", Caption: "Points", Columns: []column{
		{Title: "Parallelism"},
		{Title: "Concurrency", Numeric: true},
		{Title: "Change", Numeric: true},
		{Title: "First", Unit: metric.Unit(), Numeric: true},
		{Title: "Latest", Unit: metric.Unit(), Numeric: true},
		{Title: "Last measured at"},
	}}
	for _, place := range slices.Concat(places(stops)...) {
		measured := slices.DeleteFunc(slices.Clone(stops), func(s stop) bool {
			_, has := s.values[place]
			return !has
		})
		last := measured[len(measured)-1]
		first, latest := measured[0].values[place], last.values[place]
		t.Rows = append(t.Rows, []cell{
			textCell(place.Parallelism), countCell(place.Conc), changeCell(latest/first-1, len(measured) > 1 && first > 0),
			valueCell(first), valueCell(latest), linkCell(repo.commit(last.Commit)),
		})
	}
	return t.withoutEmptyColumns()
}
