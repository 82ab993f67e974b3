package diffscan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/repo"
)

// Paths of the first repository in testdata/edits.jsonl, whose h200 and b200 launchers each serve heron and wren.
const (
	h200Launcher  = "runners/launch_h200-east.sh"
	sharedLibrary = "benchmarks/benchmark_lib.sh"
	heronH200     = "benchmarks/heron_fp8_h200.sh"
	benchWorkflow = ".github/workflows/e2e-tests.yml"
)

// classes writes an impact in short: direct keys, ~ advisory ones, $ variables and ? unexplained files.
func classes(impact *diffscan.Impact) (all []string) {
	for i, keys := range [][]diffscan.Key{impact.Direct, impact.Advisory} {
		for _, key := range keys {
			name := []string{"", "~"}[i] + key.Name[:strings.LastIndexByte(key.Name, '-')]
			if key.Points() == nil {
				name += " evals"
			}
			all = append(all, name)
		}
	}
	for _, v := range impact.Variables {
		all = append(all, fmt.Sprintf("$%s %s for %d", v.Name, v.Change, len(v.Keys)))
	}
	for _, name := range impact.Unreached {
		all = append(all, "?"+name)
	}
	return all
}

func insertBefore(name, anchor, text string) change { return replace(name, anchor, text+"\n"+anchor) }

func TestClasses(t *testing.T) {
	const heron, wren = "heron-fp8-h200", "wren-fp8-h200"
	var (
		h200     = []string{"~" + heron, "~" + wren}
		everyKey = []string{"~" + heron, "~" + wren, "~heron-fp4-b200", "~wren-fp8-b200"}
		with     = func(keys []string, more ...string) []string { return append(keys[:len(keys):len(keys)], more...) }

		inLauncher = func(text string) change { return insertBefore(h200Launcher, "srun", text) }
		inHeron    = func(text string) change { return insertBefore(heronH200, "vllm serve", text) }
		step       = func(text string) change {
			return insertBefore(benchWorkflow, `      - run: bash "runners`, "      - "+text)
		}
	)
	for name, c := range map[string]scriptCase{
		"export for several models": {head: edits(inLauncher("export ALGO=Ring")), want: with(h200, "$ALGO added for 2")},
		"export for one model":      {head: edits(inLauncher("[[ $MODEL_PREFIX == wren ]] && export ALGO=Ring")), want: []string{wren}},
		"export is removed":         {base: edits(inLauncher("export ALGO=Ring")), head: edits(replace(h200Launcher, "export ALGO", "ALGO")), want: with(h200, "$ALGO removed for 2")},
		"variable of a container":   {head: edits(replace(h200Launcher, "srun", "srun --export=ALL,ALGO=Ring")), want: with(h200, "$ALGO added for 2")},
		"variable of one command":   {head: edits(replace(sharedLibrary, "loadgen", "ALGO=Ring loadgen")), want: with(everyKey, "$ALGO added for 4")},
		"value that is exported later": {
			base: edits(inLauncher("algo=Ring\nexport ALGO=$algo")), head: edits(replace(h200Launcher, "Ring", "Tree")), want: with(h200, "$ALGO changed for 2"),
		},
		"set -a": {
			base: edits(inLauncher("set -a\nalgo=Ring\nset +a\nrest=1")), head: edits(replace(h200Launcher, "Ring", "Tree"), replace(h200Launcher, "rest=1", "rest=2")),
			want: with(h200, "$algo changed for 2"),
		},
		"file of variables": {
			base: edits(replace(h200Launcher, "srun", "srun --env-file site.env"), write("site.env", "ALGO=Ring\n")), head: edits(write("site.env", "ALGO=Tree\n")),
			want: with(h200, "$ALGO changed for 2"),
		},
		"export of what a job has already": {head: edits(inLauncher("export MODEL")), want: h200},
		"name of the result":               {head: edits(inLauncher("export RESULT_FILENAME=a")), want: h200},
		"shared argument":                  {head: edits(replace(h200Launcher, "srun", "srun --exclusive")), want: h200},
		"workflow's variable":              {head: edits(insertBefore(benchWorkflow, "      ISL:", "      ALGO: Ring")), want: with(everyKey, "$ALGO added for 4")},
		"variable from an earlier step":    {head: edits(step(`run: echo "ALGO=Ring" >> "$GITHUB_ENV"`)), want: with(everyKey, "$ALGO added for 4")},
		"name of the workflow":             {head: edits(replace(benchWorkflow, "name: Benchmarks\n", "name: Speed\n"))},
		"other job of the workflow":        {head: edits(replace(benchWorkflow, "jobs:\n  bench", "jobs:\n  sum: {steps: [{run: sum}]}\n  bench")), want: []string{"?" + benchWorkflow}},
		"code that writes rows": {
			base: edits(step("run: python3 utils/rows.py"), write("utils/rows.py", "import units\n"), write("utils/units.py", "K = 1000\n")),
			head: edits(write("utils/units.py", "K = 1024\n")), want: everyKey,
		},
		"eval task": {
			base: edits(replace(sharedLibrary, "loadgen", "[[ $RUN_EVAL == true ]] && lm_eval --tasks evals\n loadgen"), write("evals/sums.yaml", "shots: 5\n")),
			head: edits(write("evals/sums.yaml", "shots: 8\n")),
			want: []string{"~" + heron + " evals", "~" + wren + " evals", "~heron-fp4-b200 evals", "~wren-fp8-b200 evals"},
		},
		"own branch for evals": {head: edits(inHeron("if [[ $RUN_EVAL == true ]]; then lm_eval; fi")), want: []string{heron + " evals"}},

		"braces":                       {head: edits(replace(heronH200, "$TP", "${TP}"), replace(sharedLibrary, "$ISL", "${ISL}"))},
		"message":                      {head: edits(inLauncher(`if [[ -n $DEBUG ]]; then echo "On $MODEL" >&2; fi`), insertBefore(sharedLibrary, "  loadgen", "printf 'Go\\n' >> run.log"))},
		"logged message":               {base: edits(inHeron("log() { echo \"[$(date)] $*\"; }\nlog Starting")), head: edits(replace(heronH200, "Starting", "Launching"))},
		"captured message":             {base: edits(inHeron("mem() { echo 0.9; }\ntune $(mem)")), head: edits(replace(heronH200, "echo 0.9", "echo 0.8")), want: []string{heron}},
		"message of an unset variable": {base: edits(inHeron("set -u")), head: edits(inHeron("echo $TYPO")), want: []string{heron}},
		"renamed local of a library": {
			base: edits(insertBefore(sharedLibrary, "  loadgen", "local pid=$!\nwait $pid")), head: edits(replace(sharedLibrary, "pid=$!\nwait $pid", "child=$!\nwait $child")),
		},
		"swapped locals": {base: edits(inHeron("a=1\nb=2\ntune $a $b")), head: edits(replace(heronH200, "$a $b", "$b $a")), want: []string{heron}},
		"suffix that nothing sets": {
			base: edits(write("benchmarks/heron_fp8_h200_mtp.sh", "vllm serve --mtp\n")), head: edits(replace(h200Launcher, "_h200.sh", "_h200${SUFFIX:-}.sh")), want: h200,
		},
		"marker file": {base: edits(inHeron("[[ -f flags/fast ]] && export FAST=1")), head: edits(write("flags/fast", "")), want: []string{heron}},
		"prompt":      {base: edits(inHeron("tune docs/prompt.md"), write("docs/prompt.md", "# Short\n")), head: edits(write("docs/prompt.md", "# Long\n")), want: []string{heron}},
		"script of no known name": {
			base: edits(write(h200Launcher, "bash \"$(pick)\"\n")), head: edits(inHeron("tune")), want: []string{heron, "~" + wren},
		},

		"file of no job":  {head: edits(write("tools/plot.py", "print(1)\n")), want: []string{"?tools/plot.py"}},
		"housekeeping":    {head: edits(write("LICENSE", "x"), write(".vscode/settings.json", "{}"), write("tools/test_plot.py", "A = 1\n"))},
		"ignored file":    {base: edits(write(repo.SettingsPath, "scripts: {ignore: [tools]}")), head: edits(write("tools/plot.py", "print(1)\n"))},
		"watched file":    {base: edits(write(repo.SettingsPath, "scripts: {watch: [.ci]}")), head: edits(write(".ci/run", "x\n")), want: []string{"?.ci/run"}},
		"archived script": {base: edits(write("benchmarks/owl.sh", "x\n")), head: edits(move("benchmarks/owl.sh", "benchmarks/deprecated/owl.sh"))},
		"folder of another workflow": {
			base: edits(write(".github/workflows/lab.yml", "jobs: {lab: {steps: [{run: bash lab/run.sh; yamllint conf/}]}}"), write("lab/run.sh", "x\n"), write("conf/a.yaml", "a: 1\n")),
			head: edits(write("lab/kernel.cu", "x\n"), write("conf/a.yaml", "a: 2\n")), want: []string{"?conf/a.yaml"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			base := files{}.under(readRecordedEdits(t)[0].Base).with(t, c.base...)
			head := base.with(t, c.head...)
			impact := scan(t, base, head)
			if diff := cmp.Diff(c.want, classes(impact)); diff != "" {
				t.Errorf("(-want +got):\n%s\n%q", diff, summary(impact))
			}
			stale := len(allPoints(impact)) - len(reused(t, base, head))
			if want := len(pointNames(impact.Direct, impact.Advisory)); impact.Unreached == nil && stale != want || impact.Unreached != nil && stale != len(allPoints(impact)) {
				t.Errorf("%d fingerprints change for %q", stale, summary(impact))
			}
		})
	}
}

func TestHostMemoryNeedsAnEntry(t *testing.T) {
	base := files{}.under(readRecordedEdits(t)[0].Base).with(t,
		write("configs/runners.yaml", "labels: {'cluster:h200-east': [h200-east_00]}\nhardware: {'cluster:h200-east': {available-cpu-dram-mib: 2000000, gpus-per-node: 8}}\n"),
		write("configs/nvidia-master.yaml", `wren-fp8-h200-vllm: {image: "serve:v1", model: m, model-prefix: wren, runner: "cluster:h200-east", precision: fp8, framework: vllm, multinode: false,
  scenarios: {agentic-coding: [{dram-utilization: 0.5, search-space: [{tp: 4, conc-list: [4], kv-offloading: dram, kv-offload-backend: {name: native}}]}]}}`),
	)
	got := classes(scan(t, base, base.with(t, replace("configs/runners.yaml", "2000000", "1000000"))))
	if diff := cmp.Diff([]string{"~wren-fp8-h200", "$total-cpu-dram-gb changed for 1"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAWalkIsKeptOnlyWhileItsFilesStay(t *testing.T) {
	cache := repo.NewCache(64 << 20)
	scanCached := func(base, head files) []string {
		impact, err := diffscan.Scan(base.cached(cache, mayFetch), head.cached(cache, mayFetch), repo.DefaultSettings())
		check(t, err)
		return classes(impact)
	}
	base := files{}.under(readRecordedEdits(t)[0].Base).with(t, write("conf/a.json", "1"))
	edit := write("conf/a.json", "2")
	if got := scanCached(base, base.with(t, edit)); !cmp.Equal(got, []string{"?conf/a.json"}) {
		t.Errorf("while nothing names it: %q", got)
	}
	base = base.with(t, insertBefore(heronH200, "vllm serve", "tune conf/a.json"))
	if got := scanCached(base, base.with(t, edit)); !cmp.Equal(got, []string{"heron-fp8-h200"}) {
		t.Errorf("once a script names it: %q", got)
	}
}
