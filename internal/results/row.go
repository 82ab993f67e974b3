// Package results reads a run's artifacts into measurements and matches them to
// the jobs that were planned.
package results

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
)

// Row is one result as a benchmark reports it. No row names its config key, and
// older rows lack fields, so all its labels are kept as text.
type Row struct {
	// Labels identify what was measured, such as "hw" and "conc".
	Labels map[string]string `json:"labels"`
	// Metrics are its other numbers, known or not, by their dotted paths.
	Metrics map[string]float64 `json:"metrics"`
	// UploadedAt is when the artifact that it was read from was made. FromAggregate means that this had the rows of many jobs.
	UploadedAt    time.Time `json:"-"`
	FromAggregate bool      `json:"-"`
}

// Bounds on one row, which comes from code that a pull request controls.
const (
	maxFields      = 500
	maxLabelLength = 300
	maxNesting     = 6
)

var numericLabel = regexp.MustCompile(`^(conc|isl|osl|(prefill_|decode_)?(tp|ep|pp|dcp_size|pcp_size|dwdp_size|num_workers))$`)

func (r Row) flatten(prefix string, fields map[string]any, depth int) {
	for _, name := range slices.Sorted(maps.Keys(fields)) { // So that the same fields are cut each time.
		value := fields[name]
		_, nested := value.(map[string]any)
		name = prefix + name
		if len(name) > maxLabelLength {
			continue
		}
		isFull := len(r.Labels)+len(r.Metrics) >= maxFields
		if isFull && !nested && !isNeeded(name) {
			continue
		}
		switch value := value.(type) {
		case map[string]any:
			if depth < maxNesting {
				r.flatten(name+".", value, depth+1)
			}
		case []any:
			if text, _ := json.Marshal(value); len(value) > 0 { // What was decoded encodes.
				r.Labels[name] = words.Clip(string(text), maxLabelLength)
			}
		case bool:
			r.Labels[name] = strconv.FormatBool(value)
		case float64:
			r.number(name, value)
		case string:
			if isIdentifying(name) || judgedFields[name] {
				value = strings.TrimSpace(value)
			}
			if number, err := strconv.ParseFloat(value, 64); err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) && !textLabels[name] {
				r.number(name, number)
			} else if value != "" {
				r.Labels[name] = words.Clip(value, maxLabelLength)
			}
		}
	}
}

// isNeeded reports whether a field identifies the measurement or is a judged metric. Those are kept past maxFields.
func isNeeded(name string) bool {
	return judgedFields[name] || isIdentifying(name) || comparedLabels[name] || textLabels[name] || name == "source"
}

// textLabels stay text even where they look like numbers.
var textLabels = map[string]bool{
	"hw": true, "model": true, "precision": true, "infmax_model_prefix": true, "model_prefix": true, "router.version": true,
	"image": true, "recipe_fingerprint": true, "task": true, "test": true,
}

func (r Row) number(name string, value float64) {
	if numericLabel.MatchString(name) {
		r.Labels[name] = strconv.FormatFloat(value, 'f', -1, 64)
	} else {
		r.Metrics[name] = value
	}
}

var expName = regexp.MustCompile(`(?:^|[/_-])agg_([^/]+?)_(\dk\dk|\d{2,}_\d{2,}|test)[_. -][^/]*$`)

// inferWorkload fills in a missing workload from a file name such as agg_dsr1_1k1k.json.
func (r Row) inferWorkload(name string) {
	m := expName.FindStringSubmatch(name)
	if m == nil || r.Labels["isl"] != "" || r.isAgentic() {
		return
	}
	r.Labels["exp_prefix"] = m[1]
	if workload, named := matrix.Lengths[m[2]]; named {
		r.Labels["isl"] = strconv.Itoa(workload.ISL)
		r.Labels["osl"] = strconv.Itoa(workload.OSL)
	} else if isl, osl, ok := strings.Cut(m[2], "_"); ok {
		r.Labels["isl"], r.Labels["osl"] = isl, osl
	}
}

var evalSource = regexp.MustCompile(`_tp\d+-pp(\d+)-dcp(\d+)-pcp(\d+)-ep(\d+)-dpa(true|false)_`)

// correctEval corrects a single-node eval row. Since August 2026 InferenceX writes
// ep 1 and no DP attention into every one, but its source path has the real values.
func (r Row) correctEval() {
	if r.Task() == "" || r.Labels["is_multinode"] != "false" {
		return
	}
	if m := evalSource.FindStringSubmatch(r.Labels["source"]); m != nil {
		for i, name := range []string{"pp", "dcp_size", "pcp_size", "ep", "dp_attention"} {
			r.Labels[name] = m[i+1]
		}
	} else if r.Labels["ep"] == "1" && r.Labels["dp_attention"] == "false" {
		delete(r.Labels, "ep")
		delete(r.Labels, "dp_attention")
	}
}

func (r Row) isAgentic() bool { return r.Labels["scenario_type"] == matrix.Agentic }

func (r Row) hasWorkload() bool { return r.isAgentic() || r.Labels["isl"] != "" }

// Task is the accuracy eval that the row reports on, or "" for a benchmark.
func (r Row) Task() string { return r.Labels["task"] }

func (r Row) metric(names ...string) (float64, bool) {
	for _, name := range names {
		if value, ok := r.Metrics[name]; ok {
			return value, true
		}
	}
	return 0, false
}

// Throughput is input and output tokens a second for each GPU.
func (r Row) Throughput() (float64, bool) { return r.metric(throughput.fields...) }

// Interactivity is the median of tokens a second for one user.
func (r Row) Interactivity() (float64, bool) { return r.metric(interactivity.fields...) }

// TTFT is the median time to the first token, in seconds.
func (r Row) TTFT() (float64, bool) { return r.metric(ttft.fields...) }

// Score is an eval's result, from 0 to 1.
func (r Row) Score() (float64, bool) { return r.metric(score.fields...) }

// String describes a row that belongs to no job.
func (r Row) String() string {
	var parts []string
	for _, name := range []string{"hw", "model", "framework", "precision", "isl", "osl", "tp", "conc", "task"} {
		if value := r.Labels[name]; value != "" {
			parts = append(parts, name+"="+value)
		}
	}
	return cmp.Or(strings.Join(parts, " "), "a row with no known field")
}
