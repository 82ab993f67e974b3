package plan_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/sweep"
	"sweepbot/internal/testkit"
)

// onEachSnapshot gives a test the real configs of each date, in generator mode, with a seed of its own.
func onEachSnapshot(t *testing.T, snapshots []string, test func(*testing.T, *plan.Target, *rand.Rand)) {
	t.Helper()
	for seed, snapshot := range snapshots {
		t.Run(snapshot, func(t *testing.T) {
			t.Parallel()
			test(t, newTarget(t, inferenceX(t, snapshot), nil), rand.New(rand.NewPCG(uint64(seed), 2))) //nolint:gosec // Seeded on purpose.
		})
	}
}

func planAfter(t *testing.T, target *plan.Target, comment string, earlier ...*sweep.Sweep) *planned {
	t.Helper()
	target.History = &plan.History{Sweeps: earlier}
	p, err := planFor(target, comment)
	if err != nil {
		t.Fatalf("%s: %v", comment, err)
	}
	verify(t, target, p, comment)
	return p
}

func someKeys(r *rand.Rand, target *plan.Target) string {
	keys := target.Impact.Head.Keys()
	return pick(r, keys) + " " + pick(r, keys)
}

func TestWhatIsRunningAndWhatIsLeftMakeTheWhole(t *testing.T) {
	onEachSnapshot(t, testkit.Snapshots, func(t *testing.T, target *plan.Target, r *rand.Rand) {
		for range 12 {
			comment := "/sweep " + someKeys(r, target)
			whole, smoke := planAfter(t, target, comment), planAfter(t, target, comment+" --smoke")
			rest := planAfter(t, target, comment, sweepOf(smoke, target.Head))

			// A generator that cannot leave a point out runs it again, and the plan must own up to that.
			covers(t, slices.Concat(smoke.Jobs, rest.Jobs), whole.Jobs, rest.extra, comment)
			again := planAfter(t, target, comment, sweepOf(whole, target.Head))
			if again.runs != nil || len(again.Reused) != len(whole.Tasks()) {
				t.Fatalf("%s: asked twice, it runs %d more jobs", comment, len(again.Jobs))
			}
		}
	})
}

func TestCanaryAndRestMakeTheWhole(t *testing.T) {
	onEachSnapshot(t, testkit.Snapshots, func(t *testing.T, target *plan.Target, r *rand.Rand) {
		for range 12 {
			comment := "/sweep " + someKeys(r, target)
			whole, staged := planAfter(t, target, comment), planAfter(t, target, comment+" --canary")
			if got, want := pointCounts(staged.Jobs), pointCounts(whole.Jobs); !maps.EqualFunc(got, want, func(int, int) bool { return true }) {
				t.Fatalf("%s: %d points in stages, and %d at once", comment, len(got), len(want))
			}
			for _, run := range staged.runs {
				runners := matrix.GroupBy(run.Jobs, func(j matrix.Job) string { return j.Runner })
				if len(runners) != 1 || run.Canary == (run.After != nil) {
					t.Fatalf("%s: a run on %d runners, canary %t, after %v", comment, len(runners), run.Canary, run.After)
				}
			}
		}
	})
}

func TestResultIsNotReusedOnceAnUnexplainedFileIsEdited(t *testing.T) {
	const comment = "/sweep dsr1-fp8-h200-sglang --smoke"
	files := inferenceX(t, "2026-08")
	first := planAfter(t, newTarget(t, files, nil), comment)
	running := sweepOf(first, "earlier")
	for name, want := range map[string]int{"utils/summarize.py": 1, "utils/test_summarize.py": 0} {
		if jobs := planAfter(t, newTarget(t, files, map[string]string{name: "gpus = 1\n"}), comment, running).Jobs; len(jobs) != want {
			t.Errorf("after an edit to %s, %d jobs run", name, len(jobs))
		}
	}
}

func TestEvalIsNotReusedOnceAScriptIsEdited(t *testing.T) {
	const comment = "/sweep dsr1-fp8-h200-sglang --evals"
	files := testkit.With(inferenceX(t, "2026-08"), map[string]string{
		"runners/launch_h200-cw.sh": "if [[ $RUN_EVAL == true ]]; then lm_eval utils/evals/task.yaml; fi\n",
	})
	first := planAfter(t, newTarget(t, files, map[string]string{"utils/evals/task.yaml": "shots: 5\n"}), comment)
	running := sweepOf(first, "earlier")
	jobs := planAfter(t, newTarget(t, files, map[string]string{"utils/evals/task.yaml": "shots: 8\n"}), comment, running).Jobs
	if len(jobs) == 0 || slices.ContainsFunc(jobs, func(j matrix.Job) bool { return !j.EvalOnly }) {
		t.Errorf("want the evals alone, got %v", jobs)
	}
}
