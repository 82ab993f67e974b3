package matrix_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	kit "sweepbot/internal/testkit"
)

// generateOn runs the generator from the project's folder of the repository with recipes.
func generateOn(t *testing.T, args string, edits ...kit.Edit) ([]matrix.Job, error) {
	t.Helper()
	files := kit.Edited(t, kit.Edited(t, kit.Recipes(t), edits...), kit.Move(kit.Project, ""))
	return matrix.Generate(repo.FromFiles("", files), strings.Fields(args+" --config-files configs/amd-master.yaml configs/nvidia-master.yaml"))
}

const (
	aggKey     = "test-config --config-keys heron-fp4-gb300-dynamo-vllm-agentic-agg"
	agenticKey = "test-config --config-keys wren-fp4-b200-vllm-agentic"
)

func TestJobsWithRecipes(t *testing.T) {
	disagg := kit.MultiNodeRecipes + "heron/sglang/gb300-fp4/8k1k/disagg-variants.yaml"
	for name, c := range map[string]struct {
		args       string
		edits      []kit.Edit
		has, lacks []string
	}{
		"a worker is a prefill pool beside an empty one": {args: aggKey + " --conc 48 --no-evals", has: []string{
			`"prefill": {"num-worker": 1, "gpus-per-worker": 16, "tp": 16, "dcp-size": 8,`, `"decode": {"num-worker": 0, "gpus-per-worker": 16,`,
			`"srt-recipe": "benchmarks/multi_node/srt-slurm-recipes/heron/vllm/gb300-fp4/agentx/agg-variants.yaml:override_tp16_offload"`,
			`"power": true`, `"node-count": 4`, `"exp-name": "heron_p1x16_d0x16_conc48_kvdram-vllm-simple"`,
		}, lacks: []string{"total-cpu-dram-gb", "run-eval"}},
		"October budgets host memory": {args: aggKey + " --conc 48", edits: []kit.Edit{kit.October},
			has: []string{`"total-cpu-dram-gb": 450`, `"node-count": 4`}, lacks: []string{"gpus-per-worker"}},
		"a single-node job states its GPUs": {args: "test-config --config-keys tern-* --conc 4",
			has: []string{`"gpus-per-worker": 8`, `"cpu-power": true`, `"srt-recipe": "benchmarks/single_node/srt-slurm-recipes/tern/sglang/mi355x-fp8/1k1k.yaml"`}},
		"roles pack whole workers": {args: "test-config --config-keys heron-fp4-gb300-dynamo-sglang --conc 512", has: []string{`"node-count": 6`}},
		"a recipe adds a node": {args: "test-config --config-keys heron-fp4-gb300-dynamo-sglang --conc 512",
			edits: []kit.Edit{kit.Swap(disagg, "type: dynamo", "type: dynamo\n    dedicated_node: true")}, has: []string{`"node-count": 7`}},
		"a video row is one job": {args: "full-sweep --scenario-type video-generation", has: []string{
			`"gpus": 2, "conc-list": [1, 2], "spec": "lark.yaml", "set": "short-v1"`, `"exp-name": "lark_video_lark_short-v1_g2"`,
		}, lacks: []string{`"conc":`, `"tp"`, "}, {"}},
		"video is not the default":     {args: "full-sweep", has: []string{"tern"}, lacks: []string{"lark"}},
		"agentic jobs have an eval":    {args: agenticKey + " --conc 32", has: []string{`"run-eval": true, "eval-framework": "lm-eval", "eval-suite": ""`}, lacks: []string{"eval-only"}},
		"a job is picked by its name":  {args: agenticKey + " --exp-names wren_tp4_conc8_kvnone", has: []string{`"conc": 8`}, lacks: []string{"}, {"}},
		"trimming keeps the lowest":    {args: "test-config --config-keys tern-* --trim-conc", has: []string{`"conc": 4`}, lacks: []string{"}, {"}},
		"a smoke test has evals apart": {args: aggKey + " --smoke", has: []string{`"conc": [1]`, `"eval-conc": 48, "eval-only": true`}, lacks: []string{`"conc": [4]`}},
	} {
		t.Run(name, func(t *testing.T) {
			jobs, err := generateOn(t, c.args, c.edits...)
			got := string(matrix.EncodeJobs(jobs))
			holds := func(part string) bool { return strings.Contains(got, part) }
			if err != nil || slices.ContainsFunc(c.lacks, holds) || slices.ContainsFunc(c.has, func(part string) bool { return !holds(part) }) {
				t.Errorf("got %s, %v\nwant %q, and not %q", got, err, c.has, c.lacks)
			}
		})
	}
}

func TestAgenticEvalsByDefault(t *testing.T) {
	vendor := kit.Append(repo.SettingsPath, "features: {vendor-evals: {wren: maker/tools}}")
	for name, c := range map[string]struct {
		args  string
		edits []kit.Edit
		want  string
	}{
		"the highest concurrency":          {agenticKey + " --evals-only", nil, "32 dram"},
		"too low for any, the highest":     {aggKey + " --conc 1 4 --evals-only", nil, "4 none"},
		"look-alikes yield to no offload":  {agenticKey + " --all-evals", nil, "1 none|8 none|32 dram"},
		"a vendor's suite at every point":  {agenticKey + " --evals-only", []kit.Edit{vendor}, "1 none maker/tools|8 none maker/tools|32 dram maker/tools|32 dram"},
		"the setting takes the evals away": {agenticKey + " --evals-only", []kit.Edit{kit.Append(repo.SettingsPath, "features: {agentic-evals: none}")}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			jobs, err := generateOn(t, c.args, c.edits...)
			var got []string
			for _, job := range jobs {
				got = append(got, strings.TrimSpace(fmt.Sprint(job.EvalConcs()[0], " ", job.KVOffloading, " ", job.EvalSuite)))
			}
			if strings.Join(got, "|") != c.want || err != nil {
				t.Errorf("got %q, %v; want %s", got, err, c.want)
			}
		})
	}
}

func TestGeneratorWithRecipesRefuses(t *testing.T) {
	for want, edit := range map[string]kit.Edit{
		"1k1k.yaml does not exist":         kit.Delete(kit.SingleNodeRecipes + "tern"),
		"it has no override_tp9":           kit.Swap(kit.NvidiaMaster, "override_tp8", "override_tp9"),
		"gpus-per-worker is missing":       kit.Swap(kit.NvidiaMaster, "gpus-per-worker: 8, ", ""),
		`unknown field "dram-utilization"`: kit.Swap(kit.NvidiaMaster, "- search-space:", "- dram-utilization: 1\n      search-space:"),
		`unknown field "dp_attn"`:          kit.Swap(kit.NvidiaMaster, "tp: 8, conc-start", "tp: 8, dp_attn: true, conc-start"),
		"must fill whole nodes of 4":       kit.Swap(kit.NvidiaMaster, "gpus-per-worker: 16", "gpus-per-worker: 14"),
		"a plain relative path":            kit.Swap(kit.AMDMaster, "dir: tern", "dir: tern/../tern"),
		"conc-list repeats a value":        kit.Swap(kit.NvidiaMaster, "[16, 64]", "[16, 16]"),
		"image is written twice":           kit.Swap(kit.NvidiaMaster, "  runner: h200\n", "  runner: h200\n  image: again\n"),
		"not in CONFIG_FILE":               kit.Swap(kit.AMDMaster, "HERON_PREFILL_QUEUE", "CONFIG_FILE"),
		"cpu-power needs power":            kit.Swap(kit.AMDMaster, "- conc-list: [16, 64]", "- cpu-power: true\n        conc-list: [16, 64]"),
		"has no record under clusters":     kit.Swap(kit.RunnersFile, "\n  b200-east:", "\n  b200-west:"),
	} {
		if _, err := generateOn(t, "full-sweep", edit); exitStatus(err) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, args := range []string{"full-sweep --smoke --no-evals", "test-config --config-keys tern-* --exp-names tern_1k1k"} {
		if _, err := generateOn(t, args); exitStatus(err) != 2 {
			t.Errorf("%s: got %v", args, err)
		}
	}
}

// earlyWorkflow runs multi-node agentic jobs, but has no matrix for their evals.
const earlyWorkflow = `
on: {workflow_dispatch: {inputs: {generate-cli-command: {}}}}
jobs:
  evals: {strategy: {matrix: {config: "${{ fromJson(needs.a.outputs.eval-config) }}"}}}
  agentic:
    uses: ./.github/workflows/multi.yml
    strategy: {matrix: {config: "${{ fromJson(needs.a.outputs.multi-node-agentic-config) }}"}}
    with: {conc-list: "${{ toJson(matrix.config.conc) }}"}
`

func TestFeaturesAreDetectedOneByOne(t *testing.T) {
	august := map[string]string{masterPath: master}
	const dispatched = ".github/workflows/e2e-tests.yml"
	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"November": {kit.Recipes(t), []string{"recipes: true", "gpus-per-worker: true", "clusters: true", "video: true", "host-memory: none", "agentic-evals: default", "key-patterns: true", "key-node-filter: true"}},
		"October":  {kit.Edited(t, kit.Recipes(t), kit.October), []string{"recipes: true", "gpus-per-worker: false", "host-memory: all"}},
		"with no Python or workflow to read": {kit.Edited(t, kit.Recipes(t), kit.Delete(kit.Project+"infx/"), kit.Delete(".github/")),
			[]string{"recipes: true", "video: true", "agentic-evals: default", "key-patterns: true", "lengths: [1k1k, 8k1k]", "length-margin: 256"}},
		"August":         {august, []string{"recipes: false", "clusters: false", "video: false", "host-memory: all", "agentic-evals: on-request", "agentic-batch: 1"}},
		"clusters alone": {kit.With(august, map[string]string{"configs/runners.yaml": "labels: {}\nclusters: {}\n"}), []string{"clusters: true", "recipes: false", "worker-rows: false"}},
		"a workflow that passes no host memory": {kit.With(august, map[string]string{dispatched: earlyWorkflow}),
			[]string{"host-memory: single-node", "agentic-batch: 4", "agentic-evals: none"}},
		"another that does": {kit.With(august, map[string]string{
			dispatched: earlyWorkflow, ".github/workflows/own.yml": "jobs: {a: {uses: ./.github/workflows/multi.yml, with: {total-cpu-dram-gb: 1}}}",
		}), []string{"host-memory: all", "agentic-batch: 1"}},
		"a margin that the generator spells": {kit.Edited(t, kit.Recipes(t), kit.Append(kit.Project+"infx/matrix/generate.py", "\nlongest = isl + osl + 64\n")),
			[]string{"length-margin: 64"}},
		"settings win": {kit.With(kit.Recipes(t), map[string]string{repo.SettingsPath: `features: {recipes: false, worker-rows: false, gpus-per-worker: false, clusters: false,
  video: false, host-memory: all, vendor-evals: {}, agentic-batch: 3, lengths: [1k8k], length-margin: 0, key-patterns: false, key-node-filter: false}`}), []string{
			"recipes: false", "worker-rows: false", "gpus-per-worker: false", "clusters: false", "video: false", "host-memory: all", "vendor-evals: {}",
			"agentic-batch: 3", "lengths: [1k8k]", "length-margin: 0", "key-patterns: false", "key-node-filter: false",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			tree := repo.FromFiles("", c.files)
			settings, err := repo.LoadSettings(tree)
			if err != nil {
				t.Fatal(err)
			}
			generator, err := matrix.LoadGenerator(tree, settings)
			if err != nil {
				t.Fatal(err)
			}
			for _, feature := range c.want {
				if got := generator.Dialect.Features(); !slices.Contains(got, feature) {
					t.Errorf("no %q in %q", feature, got)
				}
			}
		})
	}
}
