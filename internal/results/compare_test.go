package results_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/testkit"
)

type measurements = []results.Measurement

// point is a single-node measurement. Labels are more, as "name=value".
func point(tp, conc int, metrics map[string]float64, labels ...string) results.Measurement {
	m := results.Measurement{Row: results.Row{Metrics: metrics, Labels: map[string]string{
		"hw": "h200", "model": "org/Alpha", "framework": "vllm", "precision": "fp8", "isl": "1024", "osl": "1024", "tp": fmt.Sprint(tp), "conc": fmt.Sprint(conc),
	}}}
	for _, label := range labels {
		if name, value, _ := strings.Cut(label, "="); name == "key" {
			m.Key = value
		} else {
			m.Labels[name] = value
		}
	}
	return m
}

func tput(value float64) map[string]float64 { return map[string]float64{"tput_per_gpu": value} }

// curve has five points for each parallelism, which starts at TP2 and has the throughput given.
func curve(throughputs ...float64) (all measurements) {
	for i, throughput := range throughputs {
		for conc := 1; conc <= 5; conc++ {
			all = append(all, point(2<<i, conc, tput(throughput)))
		}
	}
	return all
}

// history gives each run a commit, c1 and so on, the oldest first.
func history(runs ...measurements) (all measurements) {
	for i, run := range runs {
		for _, m := range run {
			m.Origin = results.Origin{Commit: fmt.Sprint("c", i+1), CommitTime: time.Unix(int64(i+1), 0).UTC()}
			all = append(all, m)
		}
	}
	return all
}

// compare judges results that come with no plan.
func compare(now, before measurements) results.Comparison { return results.Compare(now, before, nil) }

func only(t *testing.T, c results.Comparison) results.Curve {
	t.Helper()
	if len(c.Curves) != 1 {
		t.Fatalf("want one curve, got %+v", c.Curves)
	}
	return c.Curves[0]
}

func describe(f results.Finding) string {
	return fmt.Sprintf("%s %s %+.0f%% of %.0f%%%s", f.Metric, f.Verdict, 100*f.Change, 100*f.Threshold, map[bool]string{true: " learnt"}[f.Learnt])
}

func TestLatencyThatCollapsesInPartIsCalledOut(t *testing.T) {
	run := func(latency, ttft float64) (all measurements) {
		for conc := 1; conc <= 5; conc++ {
			all = append(all, point(8, conc, map[string]float64{"tput_per_gpu": 100, "median_e2el": latency, "median_ttft": ttft}))
			latency, ttft = 1, 1
		}
		return all
	}
	for want, now := range map[string]measurements{"": run(1.1, 1.9), "latency": run(10, 100), "TTFT": run(1, 3)} {
		var got []string
		for _, callOut := range only(t, compare(now, history(run(1, 1)))).CallOuts {
			got = append(got, string(callOut.Metric))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("want %q called out, got %v", want, got)
		}
	}
}

func TestPointsOfOneRunStayApartThoughOneSaysLess(t *testing.T) {
	run := measurements{point(8, 4, tput(100)), point(8, 4, tput(200), "router.name=kv")}
	if c := compare(run, history(run)); c.Regressed() || only(t, c).Verdict != results.Unchanged {
		t.Errorf("a run differs from itself: %+v", c)
	}
}

func TestEachMetricHasItsOwnDirectionAndNoise(t *testing.T) {
	type metrics = map[string]float64
	const agentic = "request_metrics."
	for name, c := range map[string]struct {
		label       string
		before, now metrics
		want        []string
	}{
		"benchmark": {
			"", metrics{"tput_per_gpu": 100, "median_e2el": 10, "median_intvty": 50, "median_ttft": 1},
			metrics{"tput_per_gpu": 100, "median_e2el": 11, "median_intvty": 60, "median_ttft": 1.1},
			[]string{"throughput unchanged +0% of 4%", "latency regressed +10% of 7%", "interactivity improved +20% of 7%", "TTFT unchanged +10% of 28%"},
		},
		"agentic": {
			"scenario_type=agentic-coding", metrics{agentic + "throughput.per_gpu.total_tput_tps": 100, agentic + "latency.ttft.p50": 1},
			metrics{agentic + "throughput.per_gpu.total_tput_tps": 80, agentic + "latency.ttft.p50": 0.5},
			[]string{"throughput regressed -20% of 4%", "TTFT improved -50% of 28%"},
		},
		"tails and energy": {
			"", metrics{"tput_per_gpu": 100, "p99_ttft": 1, "joules_per_output_token": 2}, metrics{"tput_per_gpu": 100, "p99_ttft": 2, "joules_per_output_token": 2.4},
			[]string{"throughput unchanged +0% of 4%", "p99 TTFT regressed +100% of 56%", "energy per output token regressed +20% of 7%"},
		},
		"no time is no latency": {
			"", metrics{"tput_per_gpu": 100, "median_ttft": 1}, metrics{"tput_per_gpu": 100, "median_ttft": 0}, []string{"throughput unchanged +0% of 4%"},
		},
		"pipeline test": {
			"test=a", metrics{"median_e2el": 10, "p99_itl": 1}, metrics{"median_e2el": 11, "p99_itl": 1.3},
			[]string{"latency regressed +10% of 4%", "p99 ITL unchanged +30% of 56%"},
		},
		"test of other latencies": {"test=a", metrics{"mean_tpot": 1}, metrics{"mean_tpot": 0.8}, []string{"mean TPOT improved -20% of 7%"}},
		"precise score": {
			"task=gsm8k", metrics{"score": 0.95, "score_se": 0.006}, metrics{"score": 0.92, "score_se": 0.006}, []string{"score regressed -3% of 2%"},
		},
		"vague score": {
			"task=gsm8k", metrics{"score": 0.95, "score_se": 0.03}, metrics{"score": 0.92, "score_se": 0.03}, []string{"score unchanged -3% of 9%"},
		},
		"no right answer": {"task=gsm8k", metrics{"score": 0.95}, metrics{"score": 0}, []string{"score regressed -100% of 2%"}},
	} {
		comparison := compare(measurements{point(8, 4, c.now, c.label)}, history(measurements{point(8, 4, c.before, c.label)}))
		var got []string
		for _, f := range only(t, comparison).Findings() {
			got = append(got, describe(f))
		}
		if !slices.Equal(got, c.want) || comparison.Regressed() != strings.Contains(fmt.Sprint(c.want), "regressed") {
			t.Errorf("%s: want %q, got %q", name, c.want, got)
		}
	}
}

func TestAPointMeetsOnlyItsOwnHistory(t *testing.T) {
	// The earlier measurements have throughputs of 100, 200 and so on.
	for name, c := range map[string]struct {
		now    string
		before []string
		want   float64
	}{
		"another image":                 {"image=b recipe_fingerprint=x router.version=2", []string{"image=a router.version=1"}, 100},
		"rows of another age":           {"ep=8 dp_attention=true pp=1 spec_decoding=none is_multinode=false", []string{""}, 100},
		"the old switch for MTP":        {"spec_decoding=mtp", []string{"mtp=on", "mtp=off"}, 100},
		"another EP":                    {"ep=8", []string{"ep=8", "ep=1"}, 100},
		"an unsaid EP that could be 1":  {"ep=8", []string{"ep=1", ""}, 0},
		"an unsaid PP is 1":             {"pp=2", []string{""}, 0},
		"another workload":              {"", []string{"isl=8192"}, 0},
		"other offloading":              {"kv_offloading=dram", []string{"kv_offloading=none"}, 0},
		"an import":                     {"key=a", []string{""}, 100},
		"a file against our runs":       {"", []string{"key=a"}, 100},
		"two keys of one identity":      {"key=a", []string{"key=a", "key=b"}, 100},
		"an import that either may own": {"key=a", []string{"key=b", ""}, 0},
		"an import that EP settles":     {"key=a ep=1", []string{"ep=1", "key=b ep=8"}, 100},
		"other workers":                 {"prefill_tp=4 decode_num_workers=2", []string{"prefill_tp=4 decode_num_workers=2 tp=9", "prefill_tp=4 decode_num_workers=3"}, 100},
	} {
		var runs []measurements
		for i, labels := range c.before {
			m := point(8, 4, tput(100*float64(i+1)), strings.Fields(labels)...)
			m.Row = m.Essence()
			if m.Identity() != point(8, 4, nil, strings.Fields(labels)...).Identity() {
				t.Errorf("%s: the essence has another identity", name)
			}
			runs = append(runs, measurements{m})
		}
		now := measurements{point(8, 4, tput(100), strings.Fields(c.now)...)}
		if got := only(t, compare(now, history(runs...))).Points[0].Before.Value; got != c.want {
			t.Errorf("%s: want a baseline of %v, got %v", name, c.want, got)
		}
	}
}

func TestRowsThatLookAlikeAreOnePoint(t *testing.T) {
	twins := measurements{point(8, 4, tput(100)), point(8, 4, tput(300))}
	if c := only(t, compare(twins, history(twins))); c.Regressed() || len(c.Points) != 1 || c.Points[0].Before.Value != 200 {
		t.Errorf("%+v", c)
	}
}

func TestAJobCompletesItsRows(t *testing.T) {
	planned := job("8k1k", 4)
	planned.Image, planned.Server.EP = "vllm:1", 8
	ours := results.Match([]matrix.Job{planned}, rows(t, "agg_all.json", bare)).Points[0]
	m := ours.Measurements()[0]
	if m.Key != "a" || m.Labels["image"] != "vllm:1" || m.Place().String() != "TP8/EP8 conc 4" || ours.Rows[0].Labels["isl"] != "" {
		t.Errorf("%+v from %+v", m.Labels, ours.Rows[0].Labels)
	}
	if imported := results.Keyless(rows(t, "agg_alpha_8k1k.json", bare)); only(t, compare(measurements{m}, imported)).Verdict != results.Unchanged {
		t.Error("the same row is another point when it is imported")
	}
}

func TestOnlyRemovedPointsAreDropped(t *testing.T) {
	served := "model=/models/alpha"
	now := measurements{point(8, 4, tput(90), "key=a", served), point(8, 64, tput(90), "key=a", served)}
	c := results.Compare(now, nil, &results.Base{Retune: results.Retune{Dropped: []matrix.Job{job("1k1k", 16), job("8k1k", 4)}}})
	got := fmt.Sprint(only(t, c).Dropped, c.Dropped)
	if want := "[TP8 conc 16] [{org/Alpha fp8 h200 vllm 8k1k [TP8 conc 4]}]"; got != want {
		t.Errorf("want %s, got %s", want, got)
	}
}

// Databases hold these digests.
func TestIdentitiesNeverChange(t *testing.T) {
	want := results.Identity{Curve: "536ab878b32cf2ff2a7b3342", Series: "17b82de4eb56436e799e6017", Variant: "38c24e07a0b28393e1930372"}
	if got := point(8, 4, nil, "key=a", "ep=2").Identity(); got != want {
		t.Errorf("got %#v", got)
	}
}

func TestComparisonsIgnoreOrderAndSurviveStorage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // Tests must repeat.
	values := []float64{0, -1, math.SmallestNonzeroFloat64, math.MaxFloat64, 1e-11, 1e14, 90, 99, 100, 101, 110}
	run := func() (all measurements) {
		for range 30 {
			metrics := map[string]float64{}
			for _, name := range []string{"tput_per_gpu", "median_ttft", "score", "score_se"} {
				metrics[name] = values[random.IntN(len(values))]
			}
			maps.DeleteFunc(metrics, func(_ string, value float64) bool { return value == 99 })
			all = append(all, point(2<<random.IntN(3), 1+random.IntN(3), metrics, []string{"", "hw=b200", "task=gsm8k"}[random.IntN(3)]))
		}
		return all
	}
	for range 50 {
		now, before := run(), history(run(), run(), run(), run())
		want := compare(now, before)
		for _, all := range []measurements{now, before} {
			random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		}
		var got results.Comparison
		stored, err := json.Marshal(compare(now, before))
		if err != nil || json.Unmarshal(stored, &got) != nil || !cmp.Equal(want, got) {
			t.Fatal(err, cmp.Diff(want, got))
		}
	}
}

// In InferenceX's configs, some points of different keys have one identity.
func TestEveryRealPointKeepsItsOwnBaseline(t *testing.T) {
	args := strings.Fields("full-sweep --config-files configs/nvidia-master.yaml configs/amd-master.yaml")
	jobs, err := matrix.Generate(repo.FromFiles("", testkit.InferenceX(t, "2026-08")), args)
	if err != nil {
		t.Fatal(err)
	}
	var all measurements
	planned := map[string]bool{}
	for i, p := range results.Match(jobs, nil).Points {
		p.Rows = []results.Row{{Labels: map[string]string{"model": p.Job.Model, "conc": fmt.Sprint(p.Conc)}, Metrics: tput(float64(i + 1))}}
		all, planned[fmt.Sprintf("%s %#v %d", p.Job.Key, p.Job.Shape, p.Conc)] = append(all, p.Measurements()...), true
	}
	points := 0
	for _, c := range compare(all, history(all)).Curves {
		for _, p := range c.Points {
			if points++; p.Before != p.Now {
				t.Errorf("%s: %+v", c.Name, p)
			}
		}
	}
	if points != len(planned) || points < 2000 {
		t.Errorf("%d planned points make %d", len(planned), points)
	}
}
