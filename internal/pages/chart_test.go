package pages

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/results"
)

func labels(a axis) (all []string) {
	for _, t := range a.Ticks {
		all = append(all, t.Label)
	}
	return all
}

func TestTicksAreRound(t *testing.T) {
	for want, a := range map[string]axis{
		"[0 500 1k 1.5k 2k]":      horizontal("", compact, []float64{0, 1742}),
		"[0 0.1 0.2 0.3]":         horizontal("", compact, []float64{0, 0.29}),
		"[0 0.2 0.4 0.6 0.8 1]":   horizontal("", compact, []float64{0}),
		"[−15% −10% −5% 0% +5%]":  vertical("", roundChange, []float64{-0.147, 0.02}),
		"[0 1e12 2e12 3e12 4e12]": horizontal("", compact, []float64{0, 4e12}),
	} {
		if got := fmt.Sprint(labels(a)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnAxisHoldsAnyValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // The test must repeat.
	for range 5000 {
		values := []float64{0}
		for range random.IntN(4) {
			values = append(values, random.NormFloat64()*math.Pow(10, 40*random.NormFloat64()*random.NormFloat64()))
		}
		a := vertical("", compact, values)
		if ticks := labels(a); len(ticks) < 2 || len(ticks) > maxIntervals+2 || len(slices.Compact(slices.Clone(ticks))) < len(ticks) {
			t.Fatalf("%v has the ticks %q", values, ticks)
		}
		for _, value := range values {
			if at := float64(a.place(value)); math.IsNaN(at) || math.Abs(at-50) > 50.001 {
				t.Fatalf("%v of %v lies at %v", value, values, at)
			}
		}
	}
}

func TestCurveChart(t *testing.T) {
	point := func(parallelism, key string, conc int, before, now float64) results.ComparedPoint {
		return results.ComparedPoint{
			Place: results.Place{Parallelism: parallelism, Conc: conc}, Key: key,
			Before: results.Figures{Value: before, Interactivity: 100 - before/10}, Now: results.Figures{Value: now, Interactivity: 100 - now/10},
		}
	}
	for name, test := range map[string]struct {
		metric results.Metric
		points []results.ComparedPoint
		want   []string
	}{
		"throughput against interactivity": {
			results.Throughput,
			[]results.ComparedPoint{point("TP16", "", 4, 250, 0), point("TP8", "", 8, 500, 400), point("TP8", "", 4, 0, 100)},
			[]string{"Interactivity (tok/s/user)", "TP8 baseline 50.00,0.00", "TP16 baseline 75.00,50.00", "TP8 subject 90.00,80.00 60.00,20.00", "TP16 subject 100.00,100.00"},
		},
		"latency against concurrency, with a line for each key": {
			results.Latency,
			[]results.ComparedPoint{point("TP8", "a", 5, 0, 5), point("TP8", "b", 10, 0, 10), point("TP8", "b", 8, 0, 0)},
			[]string{"Concurrency", "TP8 · a subject 50.00,50.00", "TP8 · b subject 100.00,0.00"},
		},
		"scores":    {metric: results.Score, points: []results.ComparedPoint{point("TP8", "", 4, 0.9, 0.9)}},
		"no points": {metric: results.Throughput},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			if c := curveChart(results.Curve{Finding: results.Finding{Metric: test.metric}, Points: test.points}); c != nil {
				got = []string{c.X.Title}
				for _, l := range c.Lines {
					got = append(got, fmt.Sprint(c.Legend[l.Style].Name, " ", l.Role, " ", l.Points()))
				}
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestAThroughputThatWasNotReportedIsNotShownAsZero(t *testing.T) {
	measure := func(conc string, metrics map[string]float64) results.Measurement {
		metrics["median_intvty"] = 50
		return results.Measurement{Row: results.Row{Labels: map[string]string{"hw": "b200", "tp": "8", "conc": conc}, Metrics: metrics}}
	}
	good := func(conc string) results.Measurement { return measure(conc, map[string]float64{"tput_per_gpu": 100}) }
	curves := results.Compare(
		[]results.Measurement{good("1"), measure("2", map[string]float64{}), measure("4", map[string]float64{"tput_per_gpu": 0})},
		[]results.Measurement{good("1"), good("2"), good("4")},
		nil,
	).Curves
	points := pointTable(curves)
	after := slices.IndexFunc(points.Columns, func(c column) bool { return c.Title == "After" })
	if got := []string{points.Rows[0][after].Text, points.Rows[1][after].Text, points.Rows[2][after].Text}; !slices.Equal(got, []string{"100.0", absent, "0"}) {
		t.Errorf("the table has %q", got)
	}
	if lines := curveChart(curves[0]).Lines; len(lines[len(lines)-1].Marks) != 2 {
		t.Errorf("the chart has %+v", lines)
	}
}

func TestAChartDrawsBothFrontiersWherePointsHaveMoved(t *testing.T) {
	measure := func(conc string, interactivity, throughput float64) results.Measurement {
		return results.Measurement{Row: results.Row{
			Labels: map[string]string{"hw": "b200", "tp": "8", "conc": conc}, Metrics: map[string]float64{"tput_per_gpu": throughput, "median_intvty": interactivity},
		}}
	}
	now := []results.Measurement{measure("6", 70, 240), measure("12", 45, 420), measure("24", 40, 400)}
	before := []results.Measurement{measure("4", 80, 100), measure("8", 60, 200), measure("16", 40, 300)}
	card := newCurveCard(results.Compare(now, before, nil).Curves[0], Repository{})
	marks := map[role]int{}
	for _, l := range card.Chart.Lines {
		marks[l.Role] = len(l.Marks)
	}
	if want := (map[role]int{oldFrontier: 3, newFrontier: 2, subject: 3}); !maps.Equal(marks, want) {
		t.Errorf("got %v, want %v", marks, want)
	}
	if !strings.Contains(card.Frontier, "more throughput at 60 tok/s/user") {
		t.Errorf("the card says %q", card.Frontier)
	}
}
