package results_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/lists"
	"sweepbot/internal/results"
)

// outcome is a curve's verdict, with its call-outs and its doubts.
func outcome(c results.Curve) string {
	parts := []string{string(c.Verdict)}
	for _, callOut := range c.CallOuts {
		parts = append(parts, fmt.Sprintf("%s %+.0f%%", callOut.Part(), 100*callOut.Change))
	}
	for _, doubt := range c.Doubts {
		parts = append(parts, string(doubt.Kind))
	}
	return strings.Join(parts, "; ")
}

func labelled(all measurements, label, value string) measurements {
	return lists.Map(all, func(m results.Measurement) results.Measurement {
		m.Labels = maps.Clone(m.Labels)
		m.Labels[label] = value
		return m
	})
}

func runsOf(values ...float64) []measurements {
	return lists.Map(values, func(value float64) measurements { return curve(value) })
}

var quiet = []float64{100, 100.2, 99.9, 100.1, 100}

func after(first []float64, more ...float64) []float64 { return slices.Concat(first, more) }

func TestThresholdAndBaselineFollowTheHistory(t *testing.T) {
	for name, c := range map[string]struct {
		past []float64
		// images has a letter for the image of each run, or is "" where rows name none.
		images string
		now    float64
		want   string
	}{
		"no history":                       {nil, "", 100, "no-baseline +0% of 3%"},
		"one run":                          {[]float64{100}, "", 95, "regressed -5% of 3%"},
		"just on the threshold":            {[]float64{100}, "", 97, "unchanged -3% of 3%"},
		"a small gain":                     {[]float64{100}, "", 105, "unchanged +5% of 3%"},
		"a gain":                           {[]float64{100}, "", 110, "improved +10% of 3%"},
		"quiet hardware":                   {quiet, "", 97.2, "regressed -3% of 2% learnt"},
		"one result uploaded again":        {[]float64{100, 100, 100, 100, 100}, "", 97.2, "unchanged -3% of 3%"},
		"a curve that swings":              {[]float64{104, 96, 103, 97, 100}, "", 94, "unchanged -6% of 10% learnt"},
		"a gain with a new image":          {after(quiet, 130), "aaaaab", 100, "regressed -23% of 2% learnt"},
		"a loss with a new image":          {after(quiet, 70), "aaaaab", 70, "unchanged +0% of 2% learnt"},
		"a lucky run":                      {after(quiet, 130), "aaaaaa", 100, "unchanged +0% of 2% learnt"},
		"a bad night":                      {after(quiet, 60), "aaaaaa", 100, "unchanged +0% of 2% learnt"},
		"a loss after a bad night":         {after(quiet, 60), "aaaaaa", 80, "regressed -20% of 2% learnt"},
		"as bad as the bad night":          {after(quiet, 60), "aaaaaa", 60, "inconclusive -40% of 2% learnt"},
		"a loss after two bad nights":      {after(quiet, 85, 85.1), "aaaaaaa", 92, "regressed -8% of 2% learnt"},
		"two bad nights apart":             {[]float64{100, 88, 100.1, 88.1, 99.9}, "aaaaa", 95, "regressed -5% of 2% learnt"},
		"two bad nights after one run":     {[]float64{100, 80, 80.1}, "aaa", 80, "inconclusive -20% of 3%"},
		"two bad nights of a new image":    {after(quiet, 100.1, 60, 60.1), "aaaaabbb", 80, "regressed -20% of 2% learnt"},
		"two lucky nights":                 {after(quiet, 110, 110.1), "aaaaaaa", 100, "inconclusive -9% of 2% learnt"},
		"a step that repeats exactly":      {[]float64{100, 100, 80, 80, 80, 80, 80, 80}, "", 80, "unchanged +0% of 3%"},
		"a step that lasts":                {after(quiet, 80, 80.1, 80), "aaaaaaaa", 80, "unchanged +0% of 2% learnt"},
		"a gain of unknown cause holds":    {after(quiet, 130), "", 130, "unchanged +0% of 2% learnt"},
		"a gain of unknown cause is cut":   {after(quiet, 130), "", 117, "regressed -10% of 2% learnt"},
		"a gain of unknown cause has gone": {after(quiet, 130), "", 100, "inconclusive -23% of 2% learnt"},
		"a bad night after a detour":       {after(quiet, 100.1, 80), "aaaaaba", 80, "inconclusive -20% of 2% learnt"},
		"a gain after a detour":            {after(quiet, 120, 120.1), "aaaaaba", 100, "regressed -17% of 2% learnt"},
		"nights that get worse":            {after(quiet, 97, 91, 84), "aaaaaaaa", 84, "inconclusive -16% of 2% learnt"},
		"small gains of new images":        {[]float64{100, 102, 104}, "abc", 100, "regressed -4% of 3%"},
		"nothing but steps":                {[]float64{100, 120, 150, 200}, "", 180, "regressed -10% of 3%"},
		"no throughput at all":             {[]float64{100}, "", 0, "regressed -100% of 3%"},
		"nonsense is no baseline":          {[]float64{100, 0, -5, 1e300, 1e-300}, "", 90, "regressed -10% of 3%"},
		"nonsense is not judged":           {[]float64{100}, "", -1, "inconclusive +0% of 3%"},
	} {
		runs := runsOf(c.past...)
		for i, image := range c.images {
			runs[i] = labelled(runs[i], "image", string(image))
		}
		got := strings.ReplaceAll(describe(only(t, compare(curve(c.now), history(runs...))).Finding), "-0%", "+0%")
		if got != "throughput "+c.want {
			t.Errorf("%s: want %s, got %s", name, c.want, got)
		}
	}
}

func TestACurveWithLittleHistoryBorrowsNoise(t *testing.T) {
	swinging := []float64{104, 96, 103, 97, 100, 105, 95, 102, 98}
	for name, c := range map[string]struct {
		hardware string
		peer     []float64
		now      float64
		want     string
	}{
		"from a quiet peer":    {"cluster:h200-east", after(quiet, quiet[1:]...), 97.2, "regressed"},
		"from a noisy peer":    {"h200", swinging, 96, "unchanged; noisy"},
		"not from another GPU": {"mi300x", swinging, 96, "regressed"},
	} {
		peer := labelled(labelled(history(runsOf(c.peer...)...), "model", "org/Beta"), "hw", c.hardware)
		if got := outcome(only(t, compare(curve(c.now), slices.Concat(history(curve(100)), peer)))); got != c.want {
			t.Errorf("%s: want %s, got %s", name, c.want, got)
		}
	}
}

func TestADriftIsTheBranchs(t *testing.T) {
	sinking := func(step float64, runs int) []float64 {
		values := slices.Clone(quiet)
		for i := range runs {
			values = append(values, 100*math.Pow(1-step, float64(i+1)))
		}
		return values
	}
	for name, c := range map[string]struct {
		past []float64
		loss float64
		want string
	}{
		"one percent a run":          {sinking(0.01, 15), 0.01, "unchanged; drift"},
		"two percent a run":          {sinking(0.02, 8), 0.02, "unchanged; noisy; drift"},
		"a loss on top":              {sinking(0.01, 15), 0.10, "regressed; drift"},
		"too little to tell":         {sinking(0.01, 3), 0, "unchanged"},
		"a step had its own verdict": {after(quiet, 80, 80.1, 80, 79.9), 0, "unchanged"},
		"a rise":                     {sinking(-0.01, 15), 0, "unchanged"},
	} {
		now := c.past[len(c.past)-1] * (1 - c.loss)
		if got := outcome(only(t, compare(curve(now), history(runsOf(c.past...)...)))); got != c.want {
			t.Errorf("%s: want %s, got %s", name, c.want, got)
		}
	}
}

func TestWhatTheMedianHidesIsCalledOut(t *testing.T) {
	with := func(all measurements, throughput float64, at ...int) measurements {
		for _, i := range at {
			all[i].Metrics = tput(throughput)
		}
		return all
	}
	for name, c := range map[string]struct {
		now  measurements
		want string
	}{
		"a point within its noise":    {with(curve(100, 100, 100), 92, 6), "unchanged; fallen-points"},
		"a collapse":                  {with(curve(100, 100, 100), 50, 6), "unchanged; TP4 conc 2 -50%"},
		"the top two points":          {with(curve(100, 100, 100), 92, 3, 4), "unchanged; TP2 conc 4 to 5 -8%"},
		"the top of each parallelism": {with(curve(100, 100, 100), 92, 4, 9, 14), "unchanged; conc 5 -8%"},
		"a parallelism falls":         {curve(100, 90, 100), "unchanged; TP4 -10%"},
		"a parallelism rises":         {curve(100, 100, 115), "unchanged; TP8 +15%"},
		"all fall together":           {curve(70, 70, 70), "regressed"},
		"one is left behind":          {curve(130, 130, 100), "improved"},
		"a fall amid gains":           {curve(130, 130, 85), "improved; TP8 -15%"},
		"a collapse amid a fall":      {with(curve(90, 90, 90), 40, 0), "regressed; TP2 conc 1 -60%"},
	} {
		if got := outcome(only(t, compare(c.now, history(curve(100, 100, 100))))); got != c.want {
			t.Errorf("%s: want %s, got %s", name, c.want, got)
		}
	}
}

func TestRowsThatCannotBeTakenAtTheirWord(t *testing.T) {
	type metrics = map[string]float64
	one := func(m metrics) measurements { return measurements{point(8, 4, m)} }
	twins := func(values ...float64) measurements {
		return lists.Map(values, func(value float64) results.Measurement { return point(8, 4, tput(value)) })
	}
	requests := func(completed float64) metrics {
		return metrics{"tput_per_gpu": 50, "benchmark_outcome.requested": 1000, "benchmark_outcome.completed": completed}
	}
	failing := metrics{"tput_per_gpu": 50, "request_accounting.records_total": 100, "request_accounting.records_error_dropped": 60}
	for name, c := range map[string]struct {
		before, now measurements
		want        string
	}{
		"no throughput":                      {one(metrics{"tput_per_gpu": 100, "median_e2el": 1}), one(metrics{"median_e2el": 1}), "inconclusive; no-main-metric"},
		"never any throughput":               {one(metrics{"median_e2el": 1}), one(metrics{"median_e2el": 1}), "inconclusive; no-main-metric"},
		"one point lacks it":                 {curve(100), append(curve(100)[1:], point(2, 1, metrics{"median_e2el": 1})), "unchanged; no-main-metric"},
		"a failure is no baseline":           {one(failing), one(tput(80)), "no-baseline"},
		"failures with no baseline":          {one(tput(50)), one(failing), "unchanged; failed-requests"},
		"some failures, and no count before": {one(tput(50)), one(requests(950)), "unchanged; failed-requests"},
		"as many failures as before":         {one(requests(950)), one(requests(950)), "unchanged"},
		"hardly any, and no count before":    {one(tput(50)), one(requests(995)), "unchanged"},
		"one of three twins falls":           {twins(100, 200, 300), twins(40, 200, 300), "unchanged; TP8 conc 4 -60%"},
		"the best twin has gone":             {twins(100, 200, 300), twins(100, 200), "regressed"},
		"a retry beside its failure":         {twins(100), append(one(failing), twins(100)...), "unchanged"},
		"a zero is no half baseline":         {twins(0, 100), twins(60), "regressed"},
		"a latency is now NaN":               {one(metrics{"tput_per_gpu": 100, "median_e2el": 1}), twins(100), "unchanged; lost-metric"},
		"energy that is not valid": {
			one(metrics{"tput_per_gpu": 100, "joules_per_total_token": 1}), one(metrics{"tput_per_gpu": 100, "joules_per_total_token": 2, "power_valid": 0}), "unchanged",
		},
		"twins of one baseline": {twins(100), twins(40, 100, 100), "unchanged; look-alikes"},
	} {
		if got := outcome(only(t, compare(c.now, history(c.before)))); got != c.want {
			t.Errorf("%s: want %s, got %s", name, c.want, got)
		}
	}
}

func TestWarmUpIsNoFailure(t *testing.T) {
	type metrics = map[string]float64
	const records = "request_accounting.records_"
	for name, c := range map[string]struct {
		metrics metrics
		success float64
		failed  bool
	}{
		"warm-up":             {metrics{records + "total": 200, records + "warmup_dropped": 100, "num_requests_successful": 100}, 1, false},
		"errors after it":     {metrics{records + "total": 200, records + "warmup_dropped": 100, "num_requests_successful": 80}, 0.8, true},
		"totals alone":        {metrics{"num_requests_total": 100, "num_requests_successful": 80}, 0.8, false},
		"half lost":           {metrics{"num_requests_total": 100, "num_requests_successful": 50}, 0.5, true},
		"a fixed-length job":  {metrics{"benchmark_outcome.requested": 100, "benchmark_outcome.completed": 70}, 0.7, true},
		"nothing was counted": {metrics{"num_requests_total": 0}, 0, false},
	} {
		row := point(8, 4, c.metrics).Essence()
		if success, _ := row.Success(); success != c.success || row.AdmitsFailure() != c.failed {
			t.Errorf("%s: %v succeeded, and failed is %t", name, success, row.AdmitsFailure())
		}
	}
}

// served is a simulated server's points, in which each request slows all others.
func served(tp int, speed float64, concs ...int) measurements {
	return lists.Map(concs, func(conc int) results.Measurement {
		interactivity := speed * 100 / (1 + float64(conc)/32)
		return point(tp, conc, map[string]float64{"median_intvty": interactivity, "tput_per_gpu": interactivity * float64(conc)})
	})
}

func TestTheFrontierJudgesPointsThatMoved(t *testing.T) {
	all := []int{4, 8, 16, 32, 64}
	for name, c := range map[string]struct {
		now        measurements
		want       string
		byFrontier bool
	}{
		"nothing moved":            {served(4, 1, all...), "unchanged", false},
		"another parallelism":      {served(8, 1, all...), "unchanged", true},
		"and 5% slower":            {served(8, 0.95, all...), "regressed", true},
		"and faster":               {served(8, 1.2, all...), "improved", true},
		"other concurrencies":      {served(4, 1, 4, 12, 24, 48, 66), "unchanged", true},
		"all but one are slower":   {slices.Concat(served(4, 1, 4), served(8, 0.6, all[1:]...)), "regressed", true},
		"two of five are slower":   {slices.Concat(served(4, 1, 16, 32, 64), served(8, 0.8, 4, 8)), "unchanged; 71.11 tok/s/user -69%; lost-range", false},
		"those that stay are slow": {slices.Concat(served(4, 0.9, 4), served(8, 1, all[1:]...)), "regressed", false},
		"the middle is dominated":  {slices.Concat(served(4, 1, 4, 8, 32, 64), served(8, 0.6, 16)), "unchanged; 40 tok/s/user -66%", false},
		"far below":                {served(8, 0.2, all...), "regressed", true},
		"the peak has gone":        {served(4, 1, 4, 8, 16), "unchanged; lost-peak", false},
		"the tip has gone":         {served(4, 1, 16, 32, 64), "unchanged; lost-range", false},
		"a point more, inside":     {served(4, 1, 4, 8, 16, 24, 32, 64), "unchanged", false},
		"a point more, outside":    {served(4, 1, 4, 8, 16, 32, 64, 128), "unchanged; unjudged-points", false},
		"no range in common":       {served(4, 1, 128, 256), "no-baseline; lost-range", false},
	} {
		got := only(t, compare(c.now, history(served(4, 1, all...))))
		if !strings.HasPrefix(outcome(got), c.want) || got.ByFrontier != c.byFrontier || got.Verdict == results.Unchanged && got.CallOuts == nil && outcome(got) != c.want {
			t.Errorf("%s: want %s, got %s (by the frontier: %t)", name, c.want, outcome(got), got.ByFrontier)
		}
	}
}

func TestPointsThatMovedAreJudgedOnOtherMetricsToo(t *testing.T) {
	with := func(all measurements, more map[string]float64) measurements {
		for _, m := range all {
			maps.Copy(m.Metrics, map[string]float64{"p99_ttft": 1, "joules_per_total_token": 1, "num_requests_total": 100, "num_requests_successful": 100})
			maps.Copy(m.Metrics, more)
		}
		return all
	}
	for want, more := range map[results.Metric]map[string]float64{
		"": nil, "p99 TTFT": {"p99_ttft": 10}, "energy per token": {"joules_per_total_token": 2}, results.Success: {"num_requests_successful": 92},
	} {
		var got results.Metric
		for _, callOut := range only(t, compare(with(served(8, 1, 4, 16, 64), more), history(with(served(4, 1, 4, 16, 64), nil)))).CallOuts {
			got += callOut.Metric
		}
		if got != want {
			t.Errorf("want %q called out, got %q", want, got)
		}
	}
}

func TestEnergyOfAPointAboveTheOldPeakIsJudged(t *testing.T) {
	using := func(joules float64, all measurements) measurements {
		for _, m := range all {
			m.Metrics["joules_per_total_token"] = joules
		}
		return all
	}
	for joules, want := range map[float64]bool{1: false, 2: true} {
		now := slices.Concat(using(1, served(4, 1, 4, 16)), using(joules, served(8, 1.1, 64)))
		if got := only(t, compare(now, history(using(1, served(4, 1, 4, 16, 64))))); got.Regressed() != want {
			t.Errorf("%v J: got %s", joules, outcome(got))
		}
	}
}

func TestAPartialRunDoesNotEraseTheFrontier(t *testing.T) {
	past := history(served(4, 1, 4, 8, 16, 32, 64), served(4, 1.001, 4))
	if got := only(t, compare(served(8, 0.6, 4, 8, 16, 32, 64), past)); got.Verdict != results.Regressed || len(got.Dropped) != 5 {
		t.Errorf("got %s, without %v", outcome(got), got.Dropped)
	}
}

func TestACurveIsInferredFromItsHistory(t *testing.T) {
	all := []int{4, 8, 16, 32, 64}
	tp4, tp8 := served(4, 1, all...), served(8, 1.3, all...)
	both, tp8More := slices.Concat(tp4, tp8), served(8, 1.3, append(all, 128)...)
	onOtherCluster := func(speed float64) measurements { return labelled(served(4, speed, all...), "hw", "h200-west") }
	image := func(name string, run measurements) measurements { return labelled(run, "image", name) }
	for name, c := range map[string]struct {
		past []measurements
		now  measurements
		want string
	}{
		"back to a retired parallelism":   {[]measurements{tp4, tp8, tp8}, tp4, "regressed"},
		"retired with a new image":        {[]measurements{image("a", tp4), image("b", tp8)}, served(4, 1.3, all...), "unchanged"},
		"the peak failed last night":      {[]measurements{tp4, tp4[:2]}, tp4[:2], "unchanged; lost-peak"},
		"the peak was dropped long ago":   {[]measurements{tp4, tp4[:2], tp4[:2], tp4[:2]}, tp4[:2], "unchanged"},
		"the last run only added":         {[]measurements{tp4, served(4, 1, 128)}, served(8, 0.6, all...), "regressed"},
		"a point missed the new image":    {[]measurements{image("a", tp4), image("b", served(4, 0.8, 4, 8, 16))}, served(4, 0.8, all...), "inconclusive"},
		"an extra, slow parallelism":      {[]measurements{tp4}, slices.Concat(served(2, 1, all...), served(8, 0.5, 4, 8, 16)), "unchanged"},
		"left out twice, and slower":      {[]measurements{both, both, tp8More, tp8More}, slices.Concat(served(4, 0.9, all...), tp8More), "unchanged; returned-points"},
		"left out twice, and the same":    {[]measurements{both, both, tp8More, tp8More}, slices.Concat(tp4, tp8More), "unchanged"},
		"as slow as another cluster":      {[]measurements{tp4, onOtherCluster(0.7)}, served(4, 0.7, all...), "regressed"},
		"after a slower cluster's turn":   {[]measurements{tp4, onOtherCluster(0.7)}, tp4, "unchanged"},
		"after a faster cluster's turn":   {[]measurements{tp4, onOtherCluster(1.3)}, tp4, "inconclusive"},
		"back from a faster cluster":      {[]measurements{tp4, onOtherCluster(1.3), onOtherCluster(1.301), onOtherCluster(1.299)}, tp4, "regressed"},
		"back, and far below the present": {[]measurements{tp4, tp8, tp8}, served(4, 0.97, all...), "regressed"},
		"back after a step of the base":   {[]measurements{tp4, served(8, 0.8, all...), served(8, 0.801, all...)}, served(4, 0.8, all...), "unchanged; returned-points"},
		"a checkpoint is back on a slower image": {
			[]measurements{image("a", tp4), image("b", labelled(served(4, 0.8, all...), "model", "org/Alpha-v2"))}, image("b", served(4, 0.8, all...)), "inconclusive",
		},
		"back to a replaced checkpoint": {[]measurements{tp4, labelled(served(4, 1.3, all...), "model", "org/Alpha-v2")}, tp4, "regressed"},
	} {
		got := only(t, compare(c.now, history(c.past...)))
		if !strings.HasPrefix(outcome(got), c.want) || got.Clear() != (c.want == "unchanged") {
			t.Errorf("%s: want %s, got %s", name, c.want, outcome(got))
		}
	}
}

func TestAFrontiersChangeIsThatOfThroughputAtEqualInteractivity(t *testing.T) {
	now := served(8, 1, 4, 16, 64)
	for _, m := range now {
		m.Metrics["tput_per_gpu"] *= 1.18
	}
	f := only(t, compare(now, history(served(4, 1, 4, 16, 64)))).Frontier
	if got := fmt.Sprintf("%.3f %.3f at %v in %.0f-%.0f", f.Change, f.ChangeAt, f.At, f.From, f.To); got != "0.180 0.180 at 50 in 33-89" {
		t.Error(got)
	}
}

func TestANewCheckpointOrRunnerMeetsWhatItReplaces(t *testing.T) {
	for name, c := range map[string]struct{ label, value, want string }{
		"a revision":        {"model", "org/Alpha-v2", "regressed [{model org/Alpha org/Alpha-v2}]"},
		"another owner":     {"model", "other/Alpha-FP8-dynamic", "regressed [{model org/Alpha other/Alpha-FP8-dynamic}]"},
		"a cluster":         {"hw", "cluster:h200-east", "regressed [{hardware h200 cluster:h200-east}]"},
		"another model":     {"model", "org/Alpha-Mini", "no-baseline []"},
		"another GPU":       {"hw", "h100", "no-baseline []"},
		"another precision": {"precision", "fp4", "no-baseline []"},
	} {
		got := only(t, compare(labelled(curve(60), c.label, c.value), history(curve(100))))
		if fmt.Sprint(got.Verdict, " ", got.Replaces) != c.want {
			t.Errorf("%s: want %s, got %s %v", name, c.want, got.Verdict, got.Replaces)
		}
	}
	for models, want := range map[[2]string]results.Verdict{
		{"Alpha-V3", "Alpha-V3.1"}: results.Regressed, {"Alpha-v1", "Alpha-v2"}: results.Regressed, {"Alpha-V3", "Alpha-V4"}: results.NoBaseline,
	} {
		if got := only(t, compare(labelled(curve(60), "model", models[1]), history(labelled(curve(100), "model", models[0])))); got.Verdict != want {
			t.Errorf("%v: want %s, got %s", models, want, got.Verdict)
		}
	}
	beside := compare(slices.Concat(curve(100), labelled(curve(60), "model", "org/Alpha-v2")), history(curve(100)))
	if beside.Regressed() {
		t.Errorf("a curve that goes on was taken for replaced: %+v", beside)
	}
}

func TestAnEvalThatMovedMeetsTheScoresOfItsCurve(t *testing.T) {
	eval := func(tp int, score float64) measurements {
		return measurements{point(tp, 4, map[string]float64{"score": score, "score_se": 0.006}, "task=gsm8k")}
	}
	if got := outcome(only(t, compare(eval(8, 0.8), history(eval(4, 0.95))))); got != "regressed" {
		t.Error(got)
	}
}

func TestOneEvalOfSeveralThatFallsIsCalledOut(t *testing.T) {
	evals := func(last float64) measurements {
		return lists.Map([]int{8, 16, 32}, func(conc int) results.Measurement {
			score := 0.95
			if conc == 32 {
				score = last
			}
			return point(4, conc, map[string]float64{"score": score, "score_se": 0.006}, "task=gsm8k")
		})
	}
	for score, want := range map[float64]string{0.94: "unchanged", 0.924: "unchanged; fallen-points", 0.905: "unchanged; TP4 conc 32 -5%"} {
		if got := outcome(only(t, compare(evals(score), history(evals(0.95))))); got != want {
			t.Errorf("%v: want %s, got %s", score, want, got)
		}
	}
}
