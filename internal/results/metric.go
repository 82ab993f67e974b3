package results

import (
	"slices"
	"strconv"
)

// Metric is something that is judged, by the name that people and other programs read.
type Metric string

// The metrics of benchmarks and evals. Latency is that of a whole request; it,
// Interactivity and TTFT are medians. A row with only latencies has more, such as "p99 ITL".
const (
	Throughput    Metric = "throughput"
	Latency       Metric = "latency"
	Interactivity Metric = "interactivity"
	TTFT          Metric = "TTFT"
	Score         Metric = "score"
)

// Unit is what the metric's values are in. A score has none.
func (m Metric) Unit() string {
	switch m {
	case Throughput:
		return "tok/s/GPU"
	case Interactivity:
		return "tok/s/user"
	case Score:
		return ""
	}
	return "s"
}

// LowerIsBetter reports whether a rise of the metric is a regression.
func (m Metric) LowerIsBetter() bool { return m != Throughput && m != Interactivity && m != Score }

// metricSpec says how a metric is read from a row, and how noisy it is by default.
type metricSpec struct {
	metric Metric
	// fields are its names in the different row formats.
	fields []string
	// tolerance is its threshold while nothing is known of its noise.
	tolerance float64
}

// The tolerances, from reruns of single-node benchmarks.
const (
	steadyTolerance = 0.06
	ttftTolerance   = 0.20
	tailTolerance   = 0.40
	// scoreTolerance is for a score that comes without its standard error.
	scoreTolerance = 0.02
)

const standardError = "score_se"

var (
	throughput    = metricSpec{Throughput, []string{"tput_per_gpu", "request_metrics.throughput.per_gpu.total_tput_tps"}, steadyTolerance}
	interactivity = metricSpec{Interactivity, []string{"median_intvty", "request_metrics.latency.intvty.p50"}, steadyTolerance}
	latency       = metricSpec{Latency, []string{"median_e2el", "request_metrics.latency.e2el.p50"}, steadyTolerance}
	ttft          = metricSpec{TTFT, []string{"median_ttft", "request_metrics.latency.ttft.p50"}, ttftTolerance}
	score         = metricSpec{Score, []string{"score"}, scoreTolerance}

	evalMetrics      = []metricSpec{score}
	benchmarkMetrics = []metricSpec{throughput, latency, interactivity, ttft}
	testMetrics      = []metricSpec{
		latency, ttft,
		{"TPOT", []string{"median_tpot"}, steadyTolerance},
		{"ITL", []string{"median_itl"}, steadyTolerance},
		{"mean latency", []string{"mean_e2el"}, steadyTolerance},
		{"mean TTFT", []string{"mean_ttft"}, ttftTolerance},
		{"mean TPOT", []string{"mean_tpot"}, steadyTolerance},
		{"mean ITL", []string{"mean_itl"}, steadyTolerance},
		{"p99 latency", []string{"p99_e2el"}, tailTolerance},
		{"p99 TTFT", []string{"p99_ttft"}, tailTolerance},
		{"p99 TPOT", []string{"p99_tpot"}, tailTolerance},
		{"p99 ITL", []string{"p99_itl"}, tailTolerance},
	}
)

// metricsOf lists what is judged in a row of this kind, the most important first.
func metricsOf(r Row) []metricSpec {
	switch {
	case r.Task() != "":
		return evalMetrics
	case r.Labels["test"] != "":
		return testMetrics
	}
	return benchmarkMetrics
}

// primaryMetric is the most important metric that any of these rows of one curve has a value for.
func primaryMetric(rows ...Row) metricSpec {
	specs := metricsOf(rows[0])
	return specs[max(0, slices.IndexFunc(specs, func(spec metricSpec) bool { return len(spec.values(rows)) > 0 }))]
}

// No benchmark measures anything outside these bounds, and within them no ratio overflows.
const minValue, maxValue = 1e-12, 1e15

// values reads the metric from the rows that have a value which makes sense.
// A throughput or score of 0 is a valid result, the worst one. A latency of 0 is not valid.
func (spec metricSpec) values(rows []Row) []float64 {
	var values []float64
	for _, row := range rows {
		value, ok := row.metric(spec.fields...)
		inRange := value >= minValue && value <= maxValue
		isValidZero := value == 0 && !spec.metric.LowerIsBetter()
		if ok && (inRange || isValidZero) {
			values = append(values, value)
		}
	}
	return values
}

// IsGood reports whether the row has something to judge. A benchmark that served
// nothing still writes one, with no throughput or 0, and so does an eval with no score.
func (r Row) IsGood() bool {
	primary := primaryMetric(r)
	values := primary.values([]Row{r})
	return values != nil && (primary.metric != Throughput || values[0] > 0)
}

// Metric is what the row is judged on, and what Figures.Value holds.
func (r Row) Metric() Metric { return primaryMetric(r).metric }

// Figures are the row's values that are shown and drawn.
func (r Row) Figures() Figures {
	return figures(primaryMetric(r), func(spec metricSpec) float64 { return median(spec.values([]Row{r})) })
}

func figures(primary metricSpec, value func(metricSpec) float64) Figures {
	return Figures{rounded(value(primary)), rounded(value(throughput)), rounded(value(interactivity)), rounded(value(ttft))}
}

// rounded keeps six digits, which is more than any benchmark repeats.
func rounded(value float64) float64 {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 6, 64), 64)
	return value
}
