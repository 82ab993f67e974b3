package plan_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/backend/actions"
	"sweepbot/internal/commands"
	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/results"
	"sweepbot/internal/testkit"
)

var safeLine = regexp.MustCompile(`^[A-Za-z0-9._:/-]+( [A-Za-z0-9._:/-]+)*$`)

// point has the line of its config row, since two rows can look alike.
type point struct {
	name string
	line int
}

// pointCounts counts how often each point runs.
func pointCounts(jobs []matrix.Job) map[point]int {
	counts := map[point]int{}
	for _, job := range jobs {
		for _, conc := range job.Concs {
			p := point{name: fmt.Sprint(job.Key, job.Shape, job.Runner, conc)}
			if job.Row() != nil {
				p.line = job.Row().Line
			}
			counts[p]++
		}
	}
	return counts
}

// verify checks a plan's runs against GitHub's limits, and against what the
// generator makes of their commands.
func verify(t *testing.T, target *plan.Target, p *planned, comment string) {
	t.Helper()
	generator := target.Impact.Head
	for _, run := range p.runs {
		inputs, err := json.Marshal(run.Inputs)
		if err != nil || len(inputs) > actions.MaxInputsSize-64 || len(run.Jobs) > actions.MaxJobsPerRun {
			t.Fatalf("%s: a run of %d jobs and %d bytes does not fit (%v)", comment, len(run.Jobs), len(inputs), err)
		}
		// Only a prefix of full-sweep can take a look-alike key along.
		if !results.Distinguishable(run.Jobs) && (!strings.HasPrefix(run.command(), "full-sweep") || !strings.Contains(fmt.Sprint(p.Warnings), "look alike")) {
			t.Fatalf("%s: keys that look alike share a run", comment)
		}
		sent := run.Inputs["jobs"]
		if !target.Workflow.JobsMode() {
			command, err := generator.Dialect.Parse(strings.Fields(run.command()))
			if err != nil || !safeLine.MatchString(run.command()) {
				t.Fatalf("%s: emitted %q: %v", comment, run.command(), err)
			}
			jobs, err := generator.Expand(command)
			if err != nil {
				t.Fatalf("%s: emitted %q: %v", comment, run.command(), err)
			}
			sent = string(matrix.EncodeJobs(jobs))
		}
		if shown := string(matrix.EncodeJobs(run.Jobs)); sent != shown {
			t.Fatalf("%s: %q gives\n%.600s\nbut the plan shows\n%.600s", comment, run.command(), sent, shown)
		}
		if generator.Dialect.Schema == matrix.SchemaMultinode && len(matrix.GroupBy(run.Jobs, matrix.Job.IsMultinode)) > 1 {
			t.Fatalf("%s: single-node and multi-node jobs share one matrix", comment)
		}
	}
}

// covers checks that the jobs that ran have each asked point once, and that all else is shown as extra.
func covers(t *testing.T, ran, asked, extra []matrix.Job, comment string) {
	t.Helper()
	surplus := pointCounts(ran)
	for p, count := range pointCounts(asked) {
		surplus[p] -= count
	}
	// Extra jobs are read back from a run's spec, which does not keep their rows.
	got := map[point]int{}
	for p, count := range surplus {
		if count < 0 {
			t.Fatalf("%s: %v is asked for, and does not run", comment, p)
		}
		if count > 0 {
			got[point{name: p.name}] += count
		}
	}
	if want := pointCounts(extra); !maps.Equal(got, want) {
		t.Fatalf("%s: %d points run unasked, and %d are shown as extra", comment, len(got), len(want))
	}
}

func TestFullSweepIsSplitAtGitHubsLimits(t *testing.T) {
	for snapshot, want := range map[string]int{"2025-11": 554, "2026-01": 878, "2026-08": 1820} {
		files := inferenceX(t, snapshot)
		for _, files := range []map[string]string{files, jobsMode(files)} {
			target := newTarget(t, files, nil)
			p, err := planFor(target, "/sweep full-sweep")
			if err != nil || len(p.Jobs) != want || p.extra != nil {
				t.Fatalf("%s: got %v; want %d jobs", snapshot, err, want)
			}
			verify(t, target, p, snapshot)
			all, err := target.Impact.Head.Lenient().Expand(matrix.Command{})
			if err != nil {
				t.Fatal(err)
			}
			covers(t, p.Jobs, all, p.extra, snapshot)
		}
	}
}

// Each example of the guide that the bot was first specified by runs the jobs
// that the generator gave for it, with or without the file flags.
func TestExamplesOfTheGuide(t *testing.T) {
	guides, _ := filepath.Glob(filepath.Join(testkit.Shared(t, "seeds"), "000_*"))
	guide, err := os.ReadFile(guides[0])
	if err != nil {
		t.Fatal(err)
	}
	lines := regexp.MustCompile(`(?m)^(test-config|full-sweep|runner-sweep|runner-model-sweep|custom) --.*`).FindAllString(string(guide), -1)
	if len(lines) != 10 {
		t.Fatalf("%d examples", len(lines))
	}
	fileFlags := regexp.MustCompile(` --config-files( \S+\.yaml)+| --runner-config \S+`)
	target := newTarget(t, inferenceX(t, "2025-11"), nil)
	for _, line := range lines {
		want, refusal := matrix.Generate(target.Tree, strings.Fields(line))
		got, err := planFor(target, "/sweep "+line)
		if (err != nil) != (refusal != nil) {
			t.Fatalf("%s: got %v, but the generator gives %v", line, err, refusal)
		}
		bare, bareErr := planFor(target, "/sweep "+fileFlags.ReplaceAllString(line, ""))
		if err != nil && bareErr != nil {
			continue
		}
		verify(t, target, got, line)
		covers(t, got.Jobs, want, got.extra, line)
		if bareErr != nil || len(bare.Jobs) != len(want) {
			t.Errorf("%s: without the files: %v", line, bareErr)
		}
	}
}

func TestEitherSpellingWorksOnEitherRepository(t *testing.T) {
	for _, snapshot := range testkit.Snapshots {
		target := newTarget(t, inferenceX(t, snapshot), nil)
		old, oldErr := planFor(target, "/sweep test-config --key dsr1-fp8-h200-trt --config-files .github/configs/nvidia-master.yaml --runner-config .github/configs/runners.yaml")
		today, err := planFor(target, "/sweep test-config --config-keys dsr1-fp8-h200-tr? --config-files configs/nvidia-master.yaml --no-evals")
		if err := errors.Join(oldErr, err); err != nil || old.runs[0].command() != today.runs[0].command() {
			t.Errorf("%s: %v: %+v", snapshot, err, today)
		}
	}
}

func TestEvalModesGiveTheGeneratorsJobs(t *testing.T) {
	files := inferenceX(t, "2026-08")
	for _, target := range []*plan.Target{newTarget(t, files, nil), newTarget(t, jobsMode(files), nil)} {
		for _, mode := range []string{"--evals-only", "--all-evals"} {
			line := "test-config --config-keys dsr1-fp4-mi355x-sglang-disagg dsv4-fp4-b200-vllm-agentic-mtp " + mode
			want, err := matrix.Generate(target.Tree, strings.Fields(line+" --config-files configs/amd-master.yaml configs/nvidia-master.yaml"))
			got, planErr := planFor(target, "/sweep "+line)
			if err := errors.Join(err, planErr); err != nil {
				t.Fatal(err)
			}
			verify(t, target, got, line)
			covers(t, got.Jobs, want, got.extra, line)
		}
	}
}

func pick[T any](r *rand.Rand, items []T) T { return items[r.IntN(len(items))] }

// randomComment draws keys and filters from real points, so that most select something.
func randomComment(r *rand.Rand, catalog *matrix.Catalog) string {
	point := pick(r, pick(r, catalog.Configs).Points())
	config := point.Config
	words := []string{"/sweep", pick(r, []string{
		config.Key + " " + pick(r, catalog.Keys()), config.ModelPrefix + "-*-" + config.Framework,
		"test-config --config-keys " + config.Key, "full-sweep --model-prefix " + config.ModelPrefix,
	})}
	flags := []string{
		fmt.Sprint("--conc ", point.Conc, " ", 1<<r.IntN(8)), fmt.Sprint("--min-conc ", 1+r.IntN(point.Conc)), fmt.Sprint("--max-conc ", point.Conc+r.IntN(50)),
		"--precision " + config.Precision, "--scenario-type " + point.Workload.Scenario, "--max-tp 4", "--max-ep 2", "--step-size 4", "--smoke", "--evals",
	}
	if point.Workload.Scenario == matrix.FixedLength {
		flags = append(flags, "--seq-lens "+point.Workload.String())
	}
	if nodes := catalog.Runners.Nodes(config.Runner); nodes != nil {
		flags = append(flags, "--runner-node "+pick(r, nodes))
	}
	for _, i := range r.Perm(len(flags))[:r.IntN(3)] {
		words = append(words, flags[i])
	}
	return strings.Join(words, " ")
}

// Jobs mode sends a selection as it is, so it tells which points were asked for.
func TestRandomSelectionsRunWhatThePlanShows(t *testing.T) {
	for seed, snapshot := range testkit.Snapshots {
		t.Run(snapshot, func(t *testing.T) {
			t.Parallel()
			files, r := inferenceX(t, snapshot), rand.New(rand.NewPCG(uint64(seed), 1)) //nolint:gosec // Seeded on purpose.
			accepted := 0
			target, exact := newTarget(t, files, nil), newTarget(t, jobsMode(files), nil)
			const rounds = 120
			for range rounds {
				comment := randomComment(r, target.Impact.Head.Catalog)
				got, err := planFor(target, comment)
				if _, refused := errors.AsType[*commands.Mistake](err); refused {
					continue
				}
				asked, askedErr := planFor(exact, comment)
				if err := errors.Join(err, askedErr); err != nil {
					t.Fatalf("%s: %v", comment, err)
				}
				accepted++
				if got.extra != nil && !strings.Contains(comment, "--smoke") {
					t.Fatalf("%s: an explicit selection was widened", comment)
				}
				verify(t, target, got, comment)
				verify(t, exact, asked, comment)
				covers(t, got.Jobs, asked.Jobs, got.extra, comment)
			}
			if accepted < rounds/2 {
				t.Errorf("only %d of %d selections could be planned", accepted, rounds)
			}
		})
	}
}

var editable = regexp.MustCompile(`(?m)^[^#\n]*(?:conc-end: |conc-list: \[ ?|- "[A-Z_]+=)(\d+)`)

// randomEdits appends a digit to some of the concurrencies and settings of the master files.
func randomEdits(r *rand.Rand, files map[string]string) map[string]string {
	change := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if text := files[path]; strings.HasSuffix(path, "-master.yaml") {
			change[path] = editable.ReplaceAllStringFunc(text, func(match string) string {
				if r.IntN(15) == 0 {
					return match + "7"
				}
				return match
			})
		}
	}
	return change
}

// An inferred sweep is never refused: whichever points change, some commands cover them.
func TestRandomEditsAreCovered(t *testing.T) {
	for seed, snapshot := range testkit.Snapshots {
		t.Run(snapshot, func(t *testing.T) {
			t.Parallel()
			files, r := inferenceX(t, snapshot), rand.New(rand.NewPCG(uint64(seed), 2)) //nolint:gosec // Seeded on purpose.
			for range 4 {
				target := newTarget(t, files, randomEdits(r, files))
				got, err := planFor(target, "/sweep")
				if err != nil || got.runs == nil {
					t.Fatalf("got %+v, %v", got, err)
				}
				var changed []matrix.Job
				for _, key := range target.Impact.Direct {
					for _, p := range key.Points() {
						changed = append(changed, matrix.Narrow(got.Jobs, func(_ matrix.Job, q matrix.Point) bool { return p == q })[0])
					}
				}
				verify(t, target, got, "/sweep")
				covers(t, got.Jobs, changed, got.extra, "/sweep")
			}
		})
	}
}

func FuzzCommentDispatchesOnlySafeWords(f *testing.F) {
	for _, seed := range []string{
		"/sweep", "/sweep alpha --conc 4,8 \\\r\n —seq-len=1k1k", "> q\n\n/sweep full-sweep --model-prefix 'al' --runner-node-filter=-a_",
		"/sweep custom --runner-label h200 --image $(id) --model `m` --framework f --precision p --exp-name “e;e”",
		"<!--\n/sweep *\n-->\n/sweep plan runner-sweep --runner-type h200 --model-prefix a", "/sweep test-config --key alpha --step-size 3 --test-mode",
	} {
		f.Add(seed)
	}
	original := map[string]string{
		master: "alpha: {image: i, model: m, model-prefix: a, precision: fp8, framework: vllm, runner: h200, " +
			"seq-len-configs: [{isl: 1024, osl: 1024, search-space: [{tp: 4, conc-start: 4, conc-end: 64}]}]}\n",
		"configs/runners.yaml": "h200: [h200-a_1, 'h200;b']\n",
	}
	targets := []*plan.Target{newTarget(f, small(), nil), newTarget(f, original, nil)}
	f.Fuzz(func(t *testing.T, comment string) {
		command, err := commands.Parse(comment)
		if err != nil || command == nil || command.Verb != commands.Run || command.Backend != actions.Name || command.Baseline {
			return
		}
		for _, target := range targets {
			p, err := planFor(target, comment)
			if _, refused := errors.AsType[*commands.Mistake](err); refused {
				continue
			}
			if err != nil {
				t.Fatal(err)
			}
			verify(t, target, p, comment)
		}
	})
}
