package results_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestALossAfterSmallGainsIsNeverCleared(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // Seeded on purpose.
	for range 1000 {
		points := 1 + random.IntN(5)
		namesImages := random.IntN(2) == 0
		values := []float64{100}
		for range random.IntN(8) {
			values = append(values, values[len(values)-1]*(1+0.04*random.Float64()))
		}
		runs := runsOf(values...)
		for i := range runs {
			runs[i] = runs[i][:points]
			if namesImages {
				runs[i] = labelled(runs[i], "image", fmt.Sprint(i))
			}
		}
		now := curve(0.94 * values[len(values)-1])[:points]
		if got := only(t, compare(now, history(runs...))); got.Clear() {
			t.Errorf("%d points, images %t, after %.1f: cleared as %s", points, namesImages, values, describe(got.Finding))
		}
	}
}

func TestAPartsLossInASteadyMetricIsNotCleared(t *testing.T) {
	run := func(field string, lastTwo float64) measurements {
		all := curve(100)
		for i, value := range []float64{1, 1, 1, lastTwo, lastTwo} {
			all[i].Metrics[field] = value
		}
		return all
	}
	for _, c := range []struct {
		field string
		now   float64
		want  string
	}{
		{"median_intvty", 0.96, "unchanged"},
		{"median_intvty", 0.925, "unchanged; fallen-points"},
		{"median_e2el", 1.075, "unchanged; fallen-points"},
		{"joules_per_total_token", 1.075, "unchanged; fallen-points"},
		{"median_ttft", 1.075, "unchanged"},
	} {
		got := only(t, compare(run(c.field, c.now), history(run(c.field, 1))))
		if outcome(got) != c.want {
			t.Errorf("%s at %v: want %s, got %s", c.field, c.now, c.want, outcome(got))
		}
	}
}
