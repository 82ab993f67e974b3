package results

import (
	"slices"
	"strconv"
)

// Metric is something that is judged, by the name that people and other programs read.
type Metric string

// The main metrics of benchmarks and evals. Latency is that of a whole request;
// it, Interactivity and TTFT are medians. There are more, such as "p99 TTFT".
const (
	Throughput    Metric = "throughput"
	Latency       Metric = "latency"
	Interactivity Metric = "interactivity"
	TTFT          Metric = "TTFT"
	Score         Metric = "score"
	// Success is the share of requests that did not fail.
	Success Metric = "request success"
)

// Unit is what the metric's values are in. A share has none.
func (m Metric) Unit() string { return specs[m].unit }

// LowerIsBetter reports whether a rise of the metric is a regression.
func (m Metric) LowerIsBetter() bool { return specs[m].better == lower }

// direction is the sign of a change for the better.
type direction float64

const (
	higher direction = 1
	lower  direction = -1
)

// metricSpec says what a metric means, and how it is read from a row.
type metricSpec struct {
	metric Metric
	unit   string
	better direction
	bounds
	// fields are its names in the different row formats.
	fields []string
}

// bounds are the changes that count as noise, as fractions. docs/verdicts.md has their origin.
type bounds struct {
	// usual is a curve's threshold while nothing is known of its noise, and least the lowest that can be learnt.
	usual, least float64
	// part is the least threshold for a part of a curve, and single for one point.
	part, single float64
}

var (
	mainBounds    = bounds{usual: 0.03, least: 0.025, part: 0.04, single: 0.08}
	steadyBounds  = bounds{usual: 0.05, least: 0.04, part: 0.08, single: 0.16}
	ttftBounds    = bounds{usual: 0.20, least: 0.15, part: 0.5, single: 1}
	tailBounds    = bounds{usual: 0.40, least: 0.30, part: 0.75, single: 1.5}
	farTailBounds = bounds{usual: 1, least: 0.75, part: 2, single: 4}
	scoreBounds   = bounds{usual: 0.015, least: 0.015, part: 0.025, single: 0.025}
	successBounds = bounds{usual: 0.015, least: 0.015, part: 0.015, single: 0.03}
)

const (
	questionCount  = "n_eff"
	powerValid     = "power_valid"
	standardError  = "score_se"
	agenticLatency = "request_metrics.latency."
)

var (
	throughput    = metricSpec{Throughput, "tok/s/GPU", higher, mainBounds, []string{"tput_per_gpu", "request_metrics.throughput.per_gpu.total_tput_tps"}}
	interactivity = metricSpec{Interactivity, "tok/s/user", higher, steadyBounds, []string{"median_intvty", agenticLatency + "intvty.p50"}}
	latency       = metricSpec{Latency, "s", lower, steadyBounds, []string{"median_e2el", agenticLatency + "e2el.p50"}}
	ttft          = metricSpec{TTFT, "s", lower, ttftBounds, []string{"median_ttft", agenticLatency + "ttft.p50"}}
	score         = metricSpec{Score, "", higher, scoreBounds, []string{"score"}}
	success       = metricSpec{Success, "", higher, successBounds, nil}

	p99Latency = metricSpec{"p99 latency", "s", lower, tailBounds, []string{"p99_e2el"}}
	p99TTFT    = metricSpec{"p99 TTFT", "s", lower, tailBounds, []string{"p99_ttft"}}
	p99TPOT    = metricSpec{"p99 TPOT", "s", lower, tailBounds, []string{"p99_tpot"}}
	p99ITL     = metricSpec{"p99 ITL", "s", lower, tailBounds, []string{"p99_itl"}}

	evalMetrics      = []metricSpec{score}
	benchmarkMetrics = []metricSpec{
		throughput, latency, interactivity, ttft, success, p99Latency, p99TTFT, p99TPOT, p99ITL,
		{"p95 latency", "s", lower, tailBounds, []string{agenticLatency + "e2el.p95"}},
		{"p95 TTFT", "s", lower, tailBounds, []string{agenticLatency + "ttft.p95"}},
		{"p95 ITL", "s", lower, tailBounds, []string{agenticLatency + "itl.p95"}},
		{"p90 latency", "s", lower, tailBounds, []string{"p90_e2el", agenticLatency + "e2el.p90"}},
		{"p90 TTFT", "s", lower, tailBounds, []string{"p90_ttft", agenticLatency + "ttft.p90"}},
		{"p90 ITL", "s", lower, tailBounds, []string{"p90_itl", agenticLatency + "itl.p90"}},
		{"p90 TPOT", "s", lower, tailBounds, []string{"p90_tpot"}},
		{"p99.9 latency", "s", lower, farTailBounds, []string{"p99.9_e2el"}},
		{"p99.9 TTFT", "s", lower, farTailBounds, []string{"p99.9_ttft"}},
		{"p99.9 TPOT", "s", lower, farTailBounds, []string{"p99.9_tpot"}},
		{"p99.9 ITL", "s", lower, farTailBounds, []string{"p99.9_itl"}},
		{"energy per token", "J", lower, steadyBounds, []string{"joules_per_total_token"}},
		{"energy per output token", "J", lower, steadyBounds, []string{"joules_per_output_token"}},
		{"energy per input token", "J", lower, steadyBounds, []string{"joules_per_input_token"}},
	}
	testMetrics = []metricSpec{
		{Latency, "s", lower, mainBounds, latency.fields},
		ttft,
		{"TPOT", "s", lower, steadyBounds, []string{"median_tpot"}},
		{"ITL", "s", lower, steadyBounds, []string{"median_itl"}},
		{"mean latency", "s", lower, steadyBounds, []string{"mean_e2el"}},
		{"mean TTFT", "s", lower, ttftBounds, []string{"mean_ttft"}},
		{"mean TPOT", "s", lower, steadyBounds, []string{"mean_tpot"}},
		{"mean ITL", "s", lower, steadyBounds, []string{"mean_itl"}},
		p99Latency, p99TTFT, p99TPOT, p99ITL,
	}

	specs, judgedFields = indexSpecs(slices.Concat(evalMetrics, benchmarkMetrics, testMetrics))
)

func indexSpecs(all []metricSpec) (byName map[Metric]metricSpec, fields map[string]bool) {
	byName = map[Metric]metricSpec{}
	fields = map[string]bool{standardError: true, questionCount: true, powerValid: true}
	for _, field := range requestCounts {
		fields[field] = true
	}
	for _, spec := range all {
		byName[spec.metric] = spec
		for _, field := range spec.fields {
			fields[field] = true
		}
	}
	return byName, fields
}

// metricsOf lists what is judged in a row of this kind. The first is its main metric.
func metricsOf(r Row) []metricSpec {
	switch {
	case r.Task() != "":
		return evalMetrics
	case r.isTest():
		return testMetrics
	}
	return benchmarkMetrics
}

// leadingMetric is the first metric that any of these rows of one curve has a value for.
func leadingMetric(rows ...Row) metricSpec {
	all := metricsOf(rows[0])
	return all[max(0, slices.IndexFunc(all, func(spec metricSpec) bool { return len(spec.values(rows)) > 0 }))]
}

// No benchmark measures anything outside these bounds, and within them no ratio overflows.
const minValue, maxValue = 1e-12, 1e15

// value reads the metric from a row, if it has a value which makes sense.
// A throughput or score of 0 is a valid result, the worst one. A latency of 0 is not valid.
func (spec metricSpec) value(row Row) (float64, bool) {
	value, ok := row.metric(spec.fields...)
	if spec.metric == Success {
		value, ok = row.Success()
	}
	if valid, stated := row.Metrics[powerValid]; stated && valid == 0 && spec.isEnergy() {
		return 0, false
	}
	inRange := value >= minValue && value <= maxValue
	isValidZero := value == 0 && spec.better == higher
	return value, ok && (inRange || isValidZero)
}

func (spec metricSpec) values(rows []Row) []float64 {
	var values []float64
	for _, row := range rows {
		if value, ok := spec.value(row); ok {
			values = append(values, value)
		}
	}
	return values
}

func (spec metricSpec) isEnergy() bool { return spec.unit == "J" }

// loss is how much worse a value is than another, as a fraction of that.
func (spec metricSpec) loss(value, before float64) float64 {
	return -float64(spec.better) * (value/before - 1)
}

// IsGood reports whether the row has its main metric. A benchmark that served nothing still writes
// a row, with no throughput or 0, and so does an eval with no score. Any latency will do for a pipeline's test.
func (r Row) IsGood() bool {
	main := metricsOf(r)[0]
	if r.isTest() {
		main = leadingMetric(r)
	}
	value, ok := main.value(r)
	return ok && (main.metric != Throughput || value > 0)
}

// Metric is what Figures.Value holds.
func (r Row) Metric() Metric { return leadingMetric(r).metric }

// Figures are the row's values that are shown and drawn.
func (r Row) Figures() Figures {
	return figures(leadingMetric(r), func(spec metricSpec) float64 { return median(spec.values([]Row{r})) })
}

func figures(leading metricSpec, value func(metricSpec) float64) Figures {
	return Figures{rounded(value(leading)), rounded(value(throughput)), rounded(value(interactivity)), rounded(value(ttft))}
}

// rounded keeps six digits, which is more than any benchmark repeats.
func rounded(value float64) float64 {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 6, 64), 64)
	return value
}
