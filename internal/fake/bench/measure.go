package bench

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
)

// The lengths of a typical agentic request.
const (
	agenticInput  = 20_000
	agenticOutput = 200
)

// How long an agentic benchmark runs.
const (
	agenticSeconds   = 3600
	shortenedSeconds = 1200
)

// noise is how far one trial's measurements lie from the usual ones, at most.
const noise = 0.003

// Conditions are all that moves the measurements of one point.
type Conditions struct {
	// Attempt is the run's, from 1.
	Attempt int
	// Trial chooses the noise.
	Trial string
	// Speed scales throughput and interactivity, and divides latencies. Score
	// scales an eval's. For both, 0 stands for 1.
	Speed, Score float64
	// FailedRequests is the share of an agentic benchmark's requests that end in an error.
	FailedRequests float64
}

// measurement is simulated: it follows from the point and conditions alone, and says nothing
// about any real hardware. Times are medians in seconds; rates are tokens a second.
type measurement struct {
	ttft, tpot, e2el float64
	input, output    float64
}

// vary returns a factor within 1 ± spread that is the same for the same words.
func vary(spread float64, words ...string) float64 {
	sum := sha256.Sum256([]byte(strings.Join(words, " ")))
	fraction := float64(binary.BigEndian.Uint32(sum[:])) / math.MaxUint32
	return 1 + spread*(2*fraction-1)
}

// measure slows each user down as concurrency grows, but by less than it grows.
func (t Task) measure(conc Count) measurement {
	e := t.Entry
	isl, osl := float64(cmp.Or(e.ISL, agenticInput)), float64(cmp.Or(e.OSL, agenticOutput))
	pace := vary(0.3, e.Model, gpuType(e.Runner), e.Framework, e.Precision, e.Spec) / cmp.Or(t.Conditions.Speed, 1)
	pace *= vary(noise, t.Conditions.Trial, e.ExpName, e.Runner, e.Framework, e.Precision, fmt.Sprint(e.gpus(), conc))
	load := float64(conc) / float64(e.gpus())
	m := measurement{
		ttft: pace * (0.04 + isl/60_000) * (1 + load/16),
		tpot: pace * 0.008 * (1 + isl/32_000) * (1 + load/6),
	}
	m.e2el = m.ttft + osl*m.tpot
	m.input = float64(conc) * isl / m.e2el
	m.output = float64(conc) * osl / m.e2el
	return m
}

func (t Task) score() float64 {
	usual := 0.95 * vary(0.01, t.Entry.Model, t.Entry.Precision)
	return min(1, usual*vary(noise, t.Conditions.Trial, t.Name)*cmp.Or(t.Conditions.Score, 1))
}

func (t Task) fixedMetrics(conc Count) row {
	e, m := t.Entry, t.measure(conc)
	inputGPUs, outputGPUs := e.gpus(), e.gpus()
	if e.Multinode() {
		inputGPUs = cmp.Or(e.Prefill.gpus(), e.gpus())
		outputGPUs = cmp.Or(e.Decode.gpus(), e.gpus())
	}
	r := row{
		"tput_per_gpu":        (m.input + m.output) / float64(e.gpus()),
		"input_tput_per_gpu":  m.input / float64(inputGPUs),
		"output_tput_per_gpu": m.output / float64(outputGPUs),
	}
	// Each statistic, as a multiple of the median.
	stats := map[string]float64{"mean": 1.04, "median": 1, "std": 0.1, "p99": 1.5}
	if e.era() == aug2026 {
		stats["p90"], stats["p99.9"] = 1.2, 1.8
		r.add(row{"power_metric_schema_version": 2, "power_valid": 0})
	}
	for stat, factor := range stats {
		r.add(row{
			stat + "_ttft": m.ttft * factor, stat + "_e2el": m.e2el * factor,
			stat + "_tpot": m.tpot * factor, stat + "_itl": m.tpot * factor, stat + "_intvty": 1 / (m.tpot * factor),
		})
	}
	return r
}

func (t Task) agenticMetrics(conc Count) row {
	seconds := agenticSeconds
	if t.Entry.shortened {
		seconds = shortenedSeconds
	}
	m, gpus := t.measure(conc), float64(t.Entry.gpus())
	qps := float64(conc) / m.e2el
	requests := int(qps * float64(seconds))
	failed := int(t.Conditions.FailedRequests * float64(requests))
	return row{
		"num_requests_total": requests, "num_requests_successful": requests - failed,
		"request_accounting": row{
			"records_total": requests, "records_profiled": requests - failed, "records_dropped_total": failed, "records_warmup_dropped": 0, "records_error_dropped": failed,
		},
		"server_metrics":       row{"present": false, "adapter": "none", "metric_count": 0},
		"kv_cache_pool_tokens": nil,
		"request_metrics": row{
			"qps": spread(qps),
			"latency": row{
				"ttft": spread(m.ttft), "e2el": spread(m.e2el), "itl": spread(m.tpot), "tpot": spread(m.tpot),
				"intvty": spread(1 / m.tpot), "e2e_norm_intvty": spread(agenticOutput / m.e2el),
				"full_response_itl": row{}, "full_response_intvty": row{},
			},
			"tokens": row{"input": spread(agenticInput), "output_actual": spread(agenticOutput), "output_expected": row{}},
			"throughput": row{
				"duration_seconds": seconds,
				"input":            row{"tokens_per_second": m.input},
				"output":           row{"tokens_per_second": m.output},
				"total":            row{"tokens_per_second": m.input + m.output},
				"per_gpu": row{
					"total_tput_tps": (m.input + m.output) / gpus, "input_tput_tps": m.input / gpus, "output_tput_tps": m.output / gpus,
				},
			},
			"cache": row{"theoretical_cache_hit_rate": nil},
		},
	}
}

func spread(median float64) row {
	return row{"mean": median * 1.04, "p50": median, "p75": median * 1.1, "p90": median * 1.2, "p95": median * 1.3, "std": median * 0.1}
}

// gpuType is the same for a runner label and for its nodes, such as cluster:b200-east and b200-east_01.
func gpuType(runner string) string {
	gpu, _, _ := strings.Cut(strings.TrimPrefix(runner, "cluster:"), "-")
	return gpu
}
