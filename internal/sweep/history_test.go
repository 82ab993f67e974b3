package sweep_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"sweepbot/internal/checks"
	"sweepbot/internal/fake/bench"
	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/testkit"
)

// onEachSnapshot gives a test the real configs of each date, in generator mode, with a seed of its own.
func onEachSnapshot(t *testing.T, snapshots []string, test func(*testing.T, *sweep.Target, *rand.Rand)) {
	t.Helper()
	for seed, snapshot := range snapshots {
		t.Run(snapshot, func(t *testing.T) {
			t.Parallel()
			test(t, aim(t, inferenceX(t, snapshot), nil), rand.New(rand.NewPCG(uint64(seed), 2))) //nolint:gosec // Seeded on purpose.
		})
	}
}

func planOver(t *testing.T, target *sweep.Target, comment string, earlier ...*sweep.Sweep) *sweep.Plan {
	t.Helper()
	target.History = &sweep.History{Sweeps: earlier}
	p, err := plan(target, comment)
	if err != nil {
		t.Fatalf("%s: %v", comment, err)
	}
	verify(t, target, p, comment)
	return p
}

func someKeys(r *rand.Rand, target *sweep.Target) string {
	keys := target.Impact.Head.Keys()
	return pick(r, keys) + " " + pick(r, keys)
}

func TestWhatIsRunningAndWhatIsLeftMakeTheWhole(t *testing.T) {
	onEachSnapshot(t, testkit.Snapshots, func(t *testing.T, target *sweep.Target, r *rand.Rand) {
		for range 12 {
			comment := "/sweep " + someKeys(r, target)
			whole, smoke := planOver(t, target, comment), planOver(t, target, comment+" --smoke")
			rest := planOver(t, target, comment, sweep.New(sweep.Identity{Number: 1}, "", target.Head, "", smoke, time.Time{}))

			// A generator that cannot leave a point out runs it again, and the plan must own up to that.
			got, want := work(slices.Concat(smoke.Jobs(), rest.Jobs())), work(slices.Concat(whole.Jobs(), rest.Extra))
			if !maps.Equal(got, want) {
				t.Fatalf("%s: %d points ran, and then %d with %d extra, of %d", comment, len(work(smoke.Jobs())), len(work(rest.Jobs())), len(work(rest.Extra)), len(work(whole.Jobs())))
			}
			again := planOver(t, target, comment, sweep.New(sweep.Identity{Number: 1}, "", target.Head, "", whole, time.Time{}))
			if again.Orders != nil || len(again.Saved) != 1 {
				t.Fatalf("%s: asked twice, it runs %d more jobs", comment, len(again.Jobs()))
			}
		}
	})
}

func TestCanaryAndRestMakeTheWhole(t *testing.T) {
	onEachSnapshot(t, testkit.Snapshots, func(t *testing.T, target *sweep.Target, r *rand.Rand) {
		for range 12 {
			comment := "/sweep " + someKeys(r, target)
			whole, staged := planOver(t, target, comment), planOver(t, target, comment+" --canary")
			if got, want := slices.Sorted(maps.Keys(work(staged.Jobs()))), slices.Sorted(maps.Keys(work(whole.Jobs()))); !slices.Equal(got, want) {
				t.Fatalf("%s: %d points in stages, and %d at once", comment, len(got), len(want))
			}
			for _, order := range staged.Orders {
				runners := matrix.GroupBy(order.Jobs, func(j matrix.Job) string { return j.Runner })
				if len(runners) != 1 || order.Canary == (order.After != nil) {
					t.Fatalf("%s: a run on %d runners, canary %t, after %v", comment, len(runners), order.Canary, order.After)
				}
			}
		}
	})
}

// The simulator names jobs as InferenceX's workflows do, and has no code in common with the reader of names.
func TestOwnRunOfAnyKeyIsRecognisedByItsJobsNames(t *testing.T) {
	onEachSnapshot(t, []string{"2026-01", "2026-08"}, func(t *testing.T, target *sweep.Target, _ *rand.Rand) {
		all, err := target.AllJobs()
		if err != nil {
			t.Fatal(err)
		}
		for _, key := range target.Impact.Head.Keys() {
			run, err := bench.Sweep{Keys: []string{key}}.Plan(target.Tree)
			if err != nil {
				t.Fatal(err)
			}
			status := sweep.Status{Conclusion: "success"}
			for _, task := range slices.Concat(run.Setup, run.Benchmarks, run.Closing) {
				status.Jobs = append(status.Jobs, sweep.JobStatus{Name: task.Name, Conclusion: "success"})
			}
			target.Entries = []checks.Entry{{Keys: []string{key}}}
			adopted, err := target.Adoption(status, nil)
			if err != nil || adopted == nil {
				t.Fatalf("%s: got %v, %v", key, adopted, err)
			}
			benchmarks := slices.DeleteFunc(adopted.Jobs(), func(j matrix.Job) bool { return j.EvalOnly })
			got, want := slices.Sorted(maps.Keys(work(benchmarks))), slices.Sorted(maps.Keys(work(slices.DeleteFunc(slices.Clone(all), func(j matrix.Job) bool { return j.Key != key }))))
			if !slices.Equal(got, want) {
				t.Errorf("%s: recognised %d points of %v, want %d", key, len(got), adopted.Keys(), len(want))
			}
		}
	})
}

func TestOwnRunWhoseRowsShowThatItWasShortenedCoversNoAgenticPoint(t *testing.T) {
	const key = "dsv4-fp4-b200-vllm-agentic-mtp"
	target := aim(t, inferenceX(t, "2026-08"), nil)
	smoke := planOver(t, target, "/sweep "+key+" --smoke")
	job := smoke.Jobs()[0]
	for seconds, covered := range map[float64]bool{3590: true, 1200: false} {
		own := *smoke
		own.Purpose, own.Orders = sweep.Adopted, []sweep.Order{{Inputs: map[string]string{}, Jobs: smoke.Jobs()}}
		s := sweep.Adopt(1, target.Head, sweep.Status{}, &own)
		s.Runs[0] = s.Harvested(0, sweep.Run{State: sweep.Finished}, results.Harvest{Rows: []results.Row{{
			Labels:  map[string]string{"hw": job.Runner, "conc": strconv.Itoa(job.Concs[0]), "scenario_type": matrix.Agentic, "infmax_model_prefix": job.ModelPrefix},
			Metrics: map[string]float64{"request_metrics.throughput.duration_seconds": seconds, "request_metrics.throughput.per_gpu.total_tput_tps": 900},
		}}}, nil)
		if again := planOver(t, target, "/sweep "+key+" --smoke", s); (again.Orders == nil) != covered {
			t.Errorf("after %v seconds, %d jobs run", seconds, len(again.Jobs()))
		}
	}
}

func TestResultIsNotReusedOnceAnUnexplainedFileIsEdited(t *testing.T) {
	const comment = "/sweep dsr1-fp8-h200-sglang --smoke"
	files := inferenceX(t, "2026-08")
	first := planOver(t, aim(t, files, nil), comment)
	running := sweep.New(sweep.Identity{Number: 1}, "", "earlier", "", first, time.Time{})
	for name, want := range map[string]int{"utils/summarize.py": 1, "utils/test_summarize.py": 0} {
		if jobs := planOver(t, aim(t, files, map[string]string{name: "gpus = 1\n"}), comment, running).Jobs(); len(jobs) != want {
			t.Errorf("after an edit to %s, %d jobs run", name, len(jobs))
		}
	}
}

func TestEvalIsNotReusedOnceAScriptIsEdited(t *testing.T) {
	const comment = "/sweep dsr1-fp8-h200-sglang --evals"
	files := testkit.With(inferenceX(t, "2026-08"), map[string]string{
		"runners/launch_h200-cw.sh": "if [[ $RUN_EVAL == true ]]; then lm_eval utils/evals/task.yaml; fi\n",
	})
	first := planOver(t, aim(t, files, map[string]string{"utils/evals/task.yaml": "shots: 5\n"}), comment)
	running := sweep.New(sweep.Identity{Number: 1}, "", "earlier", "", first, time.Time{})
	jobs := planOver(t, aim(t, files, map[string]string{"utils/evals/task.yaml": "shots: 8\n"}), comment, running).Jobs()
	if len(jobs) == 0 || slices.ContainsFunc(jobs, func(j matrix.Job) bool { return !j.EvalOnly }) {
		t.Errorf("want the evals alone, got %v", jobs)
	}
}
