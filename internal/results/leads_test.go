package results_test

import (
	"testing"

	"sweepbot/internal/results"
)

func TestLeadFollowsTheMetricThatGotWorse(t *testing.T) {
	measure := func(throughput, ttft float64) []results.Measurement {
		row := results.Row{Labels: map[string]string{"hw": "h200"}, Metrics: map[string]float64{"tput_per_gpu": throughput, "median_ttft": ttft}}
		return []results.Measurement{{Row: row, Origin: results.Origin{Commit: "c"}}}
	}
	point := results.BasePoint{}
	point.Job.Concs = []int{4}
	for name, c := range map[string]struct {
		throughput, ttft float64
		regressed        []results.Metric
		want             results.Metric
	}{
		"nothing did":                       {100, 1, nil, results.Throughput},
		"both did":                          {90, 2, nil, results.Throughput},
		"only a latency, by far":            {100, 2, nil, results.TTFT},
		"a latency, within a point's noise": {100, 1.3, nil, results.Throughput},
		"the same, with a verdict on it":    {100, 1.3, []results.Metric{results.TTFT}, results.TTFT},
	} {
		lead := results.NewKeyResults("a", nil, nil).Lead(point, measure(100, 1), measure(c.throughput, c.ttft), c.regressed)
		if lead.Metric != c.want {
			t.Errorf("%s: it follows %s, want %s", name, lead.Metric, c.want)
		}
	}
}
