package matrix_test

import (
	"fmt"
	"strings"
	"testing"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/testkit"
)

const (
	masterPath    = "configs/gpu-master.yaml"
	generatorPath = "utils/matrix_logic/generate_sweep_configs.py"
	master        = `demo:
  image: serve:v1
  model: org/demo
  model-prefix: demo
  precision: fp8
  framework: vllm
  runner: h200
  multinode: false
  scenarios:
    fixed-seq-len:
    - isl: 1024
      osl: 8192
      search-space:
      - { tp: 8, conc-start: 3, conc-end: 20 }
`
)

func tree(master, generator string) *repo.Snapshot {
	files := map[string]string{masterPath: master, "configs/runners.yaml": "labels: {h200: [h200-a_0]}\n"}
	if generator != "" {
		files[generatorPath] = generator
	}
	return repo.FromFiles("", files)
}

func generate(tree *repo.Snapshot, args string) ([]matrix.Job, error) {
	return matrix.Generate(tree, strings.Fields(args+" --config-files "+masterPath))
}

func TestFaultsNameFileLineAndWayOut(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{"conc-end: 20", "conc-edn: 20", `:14: demo: conc-end is missing; is "conc-edn" a misspelling of it?`},
		{"tp: 8,", "tp: 8, dp-atn: true,", `:14: demo: unknown field "dp-atn"; did you mean "dp-attn"?`},
		{"tp: 8,", "tp: 8, spec-decoding: MTP,", `:14: demo: unknown spec-decoding "MTP"; did you mean "mtp"?`},
		{"conc-end: 20", "conc-end: 1e18", ":14: demo: conc-end must be a whole number from 1 to"},
		{"conc-end: 20", "conc-end: 1000000000000000000000", ":14: demo: conc-end must be a whole number from 1 to"},
		{"conc-end: 20", "conc-end: 2", ":14: demo: conc-start (3) is above conc-end (2)"},
		{"precision: fp8", "precision: 8", ":5: demo: precision must be text (put it in quotes)"},
		{"serve:v1", strings.Repeat("x", 20_000), ":2: demo: these settings take more than 16 KiB"},
		{"20 }\n", "20 }\n" + strings.Repeat("      - {tp: 1, conc-list: [1]}\n", 1000), ":1014: demo: there are more than 1000 rows"},
		{"  image: serve:v1\n", "", ":2: demo: image is missing"},
	} {
		_, err := generate(tree(strings.Replace(master, c.old, c.replacement, 1), ""), "full-sweep")
		if err == nil || !strings.HasPrefix(err.Error(), masterPath+c.want) {
			t.Errorf("%s: got %v, want %s", c.replacement, err, c.want)
		}
	}
}

func TestTooManyMasterFilesAreRefused(t *testing.T) {
	for count, content := range map[int]string{2001: "", 4: "note: " + strings.Repeat("x", 3<<20)} {
		files := map[string]string{}
		for i := range count {
			files[fmt.Sprintf("configs/%d-master.yaml", i)] = content
		}
		catalog, err := matrix.LoadGenerator(repo.FromFiles("", files), repo.DefaultSettings())
		if err != nil || !strings.Contains(fmt.Sprint(catalog.Errors), "the most that sweepbot reads") {
			t.Errorf("%d files: got %v, %.200v", count, err, catalog.Errors)
		}
	}
}

func TestTooManyPointsAreRefused(t *testing.T) {
	var many strings.Builder
	many.WriteString(strings.NewReplacer("demo:\n", "demo: &demo\n", "conc-end: 20", "conc-end: 1000000000").Replace(master))
	for i := range 4000 {
		fmt.Fprintf(&many, "copy%d: *demo\n", i)
	}
	if _, err := generate(tree(many.String(), ""), "full-sweep"); err == nil || !strings.Contains(err.Error(), "past 100000 points") {
		t.Errorf("got %v", err)
	}
}

// A made-up generator that is none of the named dialects.
const generator = `
lengths = {"1k8k": (1024, 8192)}
common.add_argument('--config-files', nargs='+', required=True)

one = commands.add_parser(
    'full-sweep', parents=[common])
one.add_argument(
    "--max-conc",
    type=int)
one.add_argument('--unheard-of')
kinds = one.add_mutually_exclusive_group(required=True)
kinds.add_argument('--single-node', action='store_true')
kinds.add_argument('--multi-node', action='store_true')
`

func TestDialectIsReadFromTheGenerator(t *testing.T) {
	for _, source := range []string{generator, strings.ReplaceAll(generator, "\n", "\r\n")} {
		jobs, err := generate(tree(master, source), "full-sweep --single --max-conc 7")
		if got := string(matrix.EncodeJobs(jobs)); err != nil || len(jobs) != 3 || !strings.Contains(got, `"max-model-len": 9472`) || jobs[0].ExpName != "demo_1k8k" {
			t.Errorf("got %s, %v", got, err)
		}
	}
	for args, want := range map[string]string{
		"full-sweep":                          "either --single-node or --multi-node",
		"full-sweep --single-node --no-evals": `unknown flag "--no-evals"`,
		"test-config --config-keys demo":      `no subcommand "test-config"`,
	} {
		if _, err := generate(tree(master, generator), args); exitStatus(err) != 2 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
	// Where the source tells nothing, the schema decides.
	if jobs, err := generate(tree(master, "print('[]')"), "test-config --config-keys d*"); err != nil || len(jobs) != 4 || jobs[0].ExpName != "demo_1024_8192" {
		t.Errorf("got %v, %v", jobs, err)
	}
}

func BenchmarkFullSweep(b *testing.B) {
	files := testkit.InferenceX(b, "2026-08")
	args := strings.Fields("full-sweep --config-files configs/amd-master.yaml configs/nvidia-master.yaml")
	for b.Loop() {
		jobs, err := matrix.Generate(repo.FromFiles("", files), args)
		if err != nil {
			b.Fatal(err)
		}
		matrix.EncodeJobs(jobs)
	}
}
