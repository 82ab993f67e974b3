package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/fake"
	"sweepbot/internal/fake/bench"
	"sweepbot/internal/testkit"
)

const changelog = "perf-changelog.yaml"

func nvidiaMaster(snapshot string) string {
	if snapshot == "2026-08" {
		return "configs/nvidia-master.yaml"
	}
	return ".github/configs/nvidia-master.yaml"
}

func entry(pull int, keys ...string) string {
	return fmt.Sprintf("\n- config-keys: [%s]\n  description: [Tune]\n  pr-link: %s/%s/pull/%d\n", strings.Join(keys, ", "), fake.WebURL, fake.Repository, pull)
}

func lineOf(text, anchor, part string) int {
	start := strings.Index(text, anchor)
	return 1 + strings.Count(text[:start+strings.Index(text[start:], part)], "\n")
}

// suggestion is the entry that a check offers.
func (w *world) suggestion(check fake.CheckRun) string {
	w.Helper()
	_, rest, _ := strings.Cut(check.Summary, "```yaml\n")
	yaml, _, found := strings.Cut(rest, "```")
	if !found {
		w.Fatalf("no entry to paste in:\n%s", check.Summary)
	}
	return yaml
}

// benchmarks describes the jobs that the simulator derived from the runs' inputs.
func benchmarks(runs []fake.Run, describe func(bench.Entry) string) []string {
	var jobs []string
	for _, run := range runs {
		for _, task := range run.Plan.Benchmarks {
			jobs = append(jobs, describe(task.Entry))
		}
	}
	slices.Sort(jobs)
	return jobs
}

func TestRaisingConcurrencyRunsTheNewPoint(t *testing.T) {
	const key = "dsr1-fp4-b200-sglang"
	for snapshot, c := range map[string]struct {
		old, raised, reason string
		// inputs is the command. The oldest generator cannot select a concurrency, so it steps over most of them.
		command string
		jobs    int
		row     string
	}{
		"2025-11": {"conc-end: 128", "conc-end: 256", "conc-end: 128 → 256 (1k1k TP4)", "test-config --key " + key + " --seq-lens 1k1k --step-size 64 --config-files", 4, "| TP4 conc 256 |"},
		"2026-01": {"conc-end: 128", "conc-end: 256", "conc-end: 128 → 256 (1k1k TP4/EP4)", "test-config --config-keys " + key + " --conc 256 --config-files", 1, "| TP4/EP4 conc 256 |"},
		"2026-08": {"conc-end: 128", "conc-end: 256", "conc-end: 128 → 256 (8k1k TP4/EP4/DPA)", "test-config --config-keys " + key + " --conc 256 --no-evals --config-files", 1, "| TP4/EP4/DPA conc 256 |"},
	} {
		t.Run(snapshot, func(t *testing.T) {
			files, master := inferenceX(t, snapshot), nvidiaMaster(snapshot)
			if snapshot == "2026-08" { // By then the key already went to 256.
				files[master] = testkit.Replace(t, files[master], key+":", c.raised, c.old)
			}
			w := newWorld(t, fake.Options{Files: files})
			w.spawn()

			raised := testkit.Replace(t, files[master], key+":", c.old, c.raised)
			check := w.openWith(map[string]string{master: raised})
			w.concludes(check, fake.Failure, key, c.reason)
			if a := check.Annotations; len(a) != 1 || a[0].Path != master || a[0].StartLine != lineOf(raised, key+":", c.raised) || a[0].Level != "failure" {
				t.Errorf("annotations: %+v", a)
			}
			pasted := w.suggestion(check)
			w.contains(pasted, fmt.Sprintf("pr-link: %s/%s/pull/%d\n", fake.WebURL, fake.Repository, w.pull))
			w.concludes(w.push(map[string]string{changelog: files[changelog] + "\n" + pasted}), fake.Success, "covers 1 affected key")

			comment := w.comment(fake.Maintainer, "/sweep")
			run := w.runs(1)[0]
			w.contains(w.reply(comment, fmt.Sprintf("0 of %d job", c.jobs)).Body, key, fmt.Sprint("/actions/runs/", run.ID))
			w.contains(run.Inputs["generate-cli-command"], c.command)
			pinned := w.head().MergeSHA
			if snapshot == "2025-11" {
				pinned = w.head().HeadSHA
			}
			if run.Plan.Commit != pinned || len(run.Plan.Benchmarks) != c.jobs {
				t.Errorf("ran %d jobs of %s, want %d of %s", len(run.Plan.Benchmarks), run.Plan.Commit, c.jobs, pinned)
			}
			if reactions := w.hub.State().Comment(comment).Reactions; !slices.Equal(reactions, []string{"eyes"}) {
				t.Errorf("reactions: %v", reactions)
			}

			w.ok(w.hub.FinishRun(run.ID, fake.Outcome{}))
			summary := w.reply(comment, fmt.Sprintf("Sweep 1 finished: %d of %d point", c.jobs, c.jobs))
			w.contains(summary.Body, "of `"+key+"`", "throughput (tok/s/GPU)", "interactivity", "TTFT", c.row)
			w.expectTotals(1, 1)
		})
	}
}

func TestImageBumpOfThreeKeysWithAnEntryForTwo(t *testing.T) {
	keys := []string{"dsr1-fp4-b200-sglang", "dsr1-fp8-b200-sglang", "dsr1-fp8-h200-sglang"}
	for snapshot, wantRuns := range map[string]int{"2025-11": 3, "2026-01": 1, "2026-08": 1} {
		t.Run(snapshot, func(t *testing.T) {
			files, master := inferenceX(t, snapshot), nvidiaMaster(snapshot)
			w := newWorld(t, fake.Options{Files: files})
			w.spawn()
			bumped := files[master]
			for _, key := range keys {
				bumped = testkit.Replace(t, bumped, key+":", "image: lmsysorg/sglang:", "image: lmsysorg/sglang:next-")
			}
			check := w.openWith(map[string]string{master: bumped, changelog: files[changelog] + entry(42, keys[:2]...)})
			w.concludes(check, fake.Failure, "No changelog entry covers "+keys[2], keys[0], keys[1], " → next-v0.")
			if pasted := w.suggestion(check); !strings.Contains(pasted, keys[2]) || strings.Contains(pasted, "b200") {
				t.Errorf("the entry should name just %s:\n%s", keys[2], pasted)
			}

			comment := w.comment(fake.Maintainer, "/sweep")
			runs := w.runs(wantRuns)
			stacks := benchmarks(runs, func(e bench.Entry) string {
				return fmt.Sprintf("dsr1-%s-%s-%s %t", e.Precision, e.Runner, e.Framework, strings.Contains(e.Image, ":next-"))
			})
			if diff := cmp.Diff([]string{keys[0] + " true", keys[1] + " true", keys[2] + " true"}, slices.Compact(slices.Clone(stacks))); diff != "" {
				t.Errorf("what ran (-want +got):\n%s", diff)
			}

			var failed fake.Job
			w.ok(w.hub.FinishJobs(runs[0].ID, 1, func(job fake.Job) bool { failed = job; return true }))
			w.reply(comment, fmt.Sprintf("1 of %d jobs done", len(stacks)))
			for _, run := range runs {
				w.ok(w.hub.FinishRun(run.ID, fake.Outcome{}))
			}
			summary := w.reply(comment, fmt.Sprintf("Sweep 1 finished: %d of %d points measured, 1 job failed", len(stacks)-1, len(stacks))).Body
			w.contains(summary, "`"+keys[0], "`"+keys[1], "`"+keys[2], fmt.Sprintf("/actions/runs/%d/job/%d): failure", runs[0].ID, failed.ID))
			if !strings.Contains(summary, "**Missing results**") || strings.Contains(summary, "could not be given") {
				t.Errorf("every row but one should be in its place:\n%s", summary)
			}
			w.expectTotals(wantRuns, 1)
		})
	}
}

func TestSummaryOfRealArtifacts(t *testing.T) {
	for _, c := range []struct {
		file, command string
		want          []string
	}{
		{"run-18599855208-agg_dsr1_1k1k.json", "/sweep dsr1-fp8-h200-trt --seq-lens 1k1k", []string{
			"5 of 5 points measured", "| TP8/EP8 conc 64 |  | 457.6 | 29.9 | 0.144 |",
		}},
		{"run-18577107964-agg_dsr1_1k1k.json", "/sweep dsr1-fp8-mi300x-sglang --seq-lens 1k1k", []string{
			"5 of 5 points measured", "| TP8 conc 16 |  | 138.7 | 35.5 | 0.15 |", "101 results that could not be given to one planned job",
		}},
		{"run-18577107964-agg_gptoss_1k1k.json", "/sweep gptoss-fp4-h100-vllm --seq-lens 1k1k", []string{
			"15 of 15 points measured", "135 results that could not be given to one planned job",
		}},
	} {
		t.Run(c.file, func(t *testing.T) {
			rows := must(os.ReadFile(testkit.Shared(t, "inferencex", "results", c.file)))(t)
			files := inferenceX(t, "2025-11")
			// When these ran, a few weeks before the snapshot, that key still had a runner label of its own.
			files[nvidiaMaster("2025-11")] = testkit.Replace(t, files[nvidiaMaster("2025-11")], "dsr1-fp8-h200-trt:", "runner: h200", "runner: h200-trt")
			w := newWorld(t, fake.Options{Files: files})
			w.spawn()
			w.openWith(map[string]string{"README.md": "Benchmarks\n"})
			comment := w.comment(fake.Maintainer, c.command)
			_, name, _ := strings.Cut(c.file, "-agg_")
			artifact := bench.Artifact{Name: "results_" + strings.TrimSuffix(name, ".json"), Files: map[string]string{"agg_" + name: string(rows)}}
			w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{Artifacts: []bench.Artifact{artifact}}))
			w.contains(w.reply(comment, "Sweep 1 finished").Body, c.want...)
		})
	}
}

func TestEveryKindOfJobReachesTheSummary(t *testing.T) {
	w := newWorld(t, fake.Options{Files: inferenceX(t, "2026-08")})
	w.serve()
	w.openWith(map[string]string{"README.md": "Benchmarks\n"})
	keys := "dsr1-fp8-h200-sglang dsr1-fp8-b200-dynamo-sglang dsv4-fp4-b200-vllm-agentic-mtp minimaxm3-fp4-gb300-dynamo-vllm-agentic-mtp-disagg"
	comment := w.comment(fake.Maintainer, "/sweep "+keys+" --evals --fail-fast")
	// The evals of the agentic keys need a run of their own.
	for _, run := range w.runs(2) {
		if run.Inputs["fail-fast"] != "true" {
			t.Errorf("inputs: %v", run.Inputs)
		}
		w.ok(w.hub.FinishRun(run.ID, fake.Outcome{}))
	}
	summary := w.reply(comment, "Sweep 1 finished").Body
	w.contains(summary, "☑️", " agentic", "1P (", "gsm8k")
	if strings.Contains(summary, "Missing") || strings.Contains(summary, "could not") {
		t.Error(summary)
	}
}
