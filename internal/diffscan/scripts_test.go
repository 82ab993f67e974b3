package diffscan_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/repo"
)

type scriptCase struct {
	// base changes both sides, and head the head alone.
	base, head []change
	want       []string
}

func runCases(t *testing.T, cases map[string]scriptCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			base := repository(t).with(t, c.base...)
			if diff := cmp.Diff(c.want, summary(scan(t, base, base.with(t, c.head...)))); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func edits(changes ...change) []change { return changes }

func TestOwnFilesAreDirect(t *testing.T) {
	runCases(t, map[string]scriptCase{
		"environment variable": {
			head: edits(replace(heron, "WARN\n", "WARN\nexport USE_MARLIN=1\n")),
			want: []string{"changed heron [4 64]", "heron_fp8_h200.sh:3: adds USE_MARLIN=1"},
		},
		"flags": {
			head: edits(replace(heron, "256", "512 --gemm-backend cutlass")),
			want: []string{"changed heron [4 64]", "heron_fp8_h200.sh:7: --max-num-seqs: 256 → 512", "heron_fp8_h200.sh:7: adds --gemm-backend cutlass"},
		},
		"here-document of the MTP script": {
			head: edits(replace(heronMTP, "tokens: 2", "tokens: 3")),
			want: []string{"changed heron [8]", "heron_fp8_h200_mtp.sh:3: draft_tokens: 2 → 3"},
		},
		"array of the agentic script": {
			head: edits(replace(agentic, "--enable-prefix-caching ", "")),
			want: []string{"changed heron [2]", "heron_fp8_h200.sh:2: removes --enable-prefix-caching"},
		},
		"branch for one concurrency": {
			head: edits(replace(heron, "8192", "4096")),
			want: []string{"changed heron [64]", "heron_fp8_h200.sh:4: BATCH: 8192 → 4096"},
		},
		"threshold": {
			head: edits(replace(heron, "-ge 64", "-ge 4")),
			want: []string{"changed heron [4]", "heron_fp8_h200.sh:4: adds BATCH=8192"},
		},
		"branch for a new point alone": {
			head: edits(replace(masterPath, "[4, 64]", "[4, 64, 999]"), replace(heron, "fi\n", "fi\nif (( CONC > 500 )); then BIG=1; fi\n")),
			want: []string{"changed heron []", "gpu-master.yaml:3: concurrency: adds 999 (1k1k TP4)", "heron_fp8_h200.sh:6: adds BIG=1"},
		},
		"launcher's branch for one model": {
			head: edits(replace(east, "/fast", "/faster")),
			want: []string{"changed wren [16]", "launch_h200-east.sh:8: CACHE: /fast → /faster"},
		},
		"launcher behind a symlink": {
			base: edits(move(east, "runners/common.sh"), write(east, "-> common.sh")),
			head: edits(replace("runners/common.sh", "/fast", "/faster")),
			want: []string{"changed wren [16]", "common.sh:8: CACHE: /fast → /faster"},
		},
		"library's variable that one model reads": {
			base: edits(replace(library, "run_fixed()", "MEM=1\n[[ $MODEL_PREFIX == wren ]] && tune $MEM\nrun_fixed()")),
			head: edits(replace(library, "MEM=1", "MEM=2")),
			want: []string{"changed wren [16]", "lib.sh:2: MEM: 1 → 2"},
		},
		"order of commands": {
			head: edits(replace(wren, "wait_for_server\nrun_fixed", "run_fixed\nwait_for_server")),
			want: []string{"changed wren [16]", "wren_fp8_h200.sh:4: changes the order or the conditions of its commands"},
		},
		"file that only its script names": {
			head: edits(write("benchmarks/wren.jinja", "{{ turns }}\n")),
			want: []string{"changed wren [16]", "wren.jinja:1: adds {{ turns }}", "wren.jinja:1: removes {{ messages }}"},
		},
		"recipe laid over another path": {
			head: edits(replace("benchmarks/recipes/crane/high.yaml", "512", "768")),
			want: []string{"changed crane [512]", "high.yaml:3: decode max-batch: 512 → 768"},
		},
		"section of a recipe": {
			base: edits(
				replace(masterPath, "low.yaml", "high.yaml:small[0]"),
				write("benchmarks/recipes/crane/high.yaml", "base: {gpus: 8}\nbig: {batch: 512}\nsmall: {batch: [1]}\n"),
			),
			head: edits(replace("benchmarks/recipes/crane/high.yaml", "[1]", "[2]")),
			want: []string{"changed crane [1]", "high.yaml:3: small batch: [1] → [2]"},
		},
		"setup script of a recipe": {
			head: edits(replace("benchmarks/recipes/setup/crane-fixes.sh", "==1", "==2")),
			want: []string{"changed crane [1]", "crane-fixes.sh:1: pip: install kernels==1 → install kernels==2"},
		},
		"block of a model": {
			head: edits(replace(models, "--page-size 1\n", "--page-size 2\n")),
			want: []string{"changed swift [32 128]", "models.yaml:2: --page-size: 1 → 2 (Swift base_flags)"},
		},
		"MTP flags of a block": {
			head: edits(replace(models, "steps 1", "steps 3")),
			want: []string{"changed swift [128]", "models.yaml:3: --draft-steps: 1 → 3 (Swift mtp_flags)"},
		},
		"variant of a block": {
			head: edits(replace(models, "size 16", "size 32"), replace(models, "unused 1", "unused 2")),
			want: []string{"changed stork [256]", "models.yaml:7: --page-size: 16 → 32 (Stork-DI base_flags)"},
		},
		"image in a launcher": {
			head: edits(replace(east, "nginx:1.27", "nginx:1.29")),
			want: []string{
				"changed heron [4 64 8 2]", "launch_h200-east.sh:10: image: 1.27 → 1.29",
				"changed wren [16]", "launch_h200-east.sh:10: image: 1.27 → 1.29",
			},
		},
		"image that one engine starts": {
			head: edits(replace(slurmJob, "router:v1", "router:v2")),
			want: []string{"changed swift [32 128]", "job.slurm:1: image: v1 → v2", "advisory stork [256]", "job.slurm:1: image: v1 → v2"},
		},
	})
}

func TestSharedFilesAreAdvisory(t *testing.T) {
	runCases(t, map[string]scriptCase{
		"function that some scripts call": {
			head: edits(replace(library, "sleep 5", "sleep 9")),
			want: []string{"advisory heron [4 64]", "lib.sh:1: sleep: 5 → 9", "advisory wren [16]", "lib.sh:1: sleep: 5 → 9"},
		},
		"script within nested shells": {
			head: edits(write("benchmarks/multi/utils/server.sh", "export TIMEOUT=900\n")),
			want: []string{"advisory swift [32 128]", "server.sh:1: TIMEOUT: 600 → 900", "advisory stork [256]", "server.sh:1: TIMEOUT: 600 → 900"},
		},
		"module of the load generator": {
			head: edits(write("utils/bench_serving/requests_lib.py", "RETRIES = 5\n")),
			want: []string{"advisory heron [4 64 8]", "requests_lib.py:1: RETRIES: 3 → 5", "advisory wren [16]", "requests_lib.py:1: RETRIES: 3 → 5"},
		},
		"submodule": {
			base: edits(replace(wren, "run_fixed", "run_agentic")),
			head: edits(write("utils/replayer", "commit 2")),
			want: []string{"advisory heron [2]", "replayer:0: utils/replayer: 1 → 2", "advisory wren [16]", "replayer:0: utils/replayer: 1 → 2"},
		},
		"files that no key reaches": {
			head: edits(write("benchmarks/retired/owl_fp8_h200.sh", "true\n"), write("runners/launch_new.sh", "false\n"), write("tools/lint.sh", "ls\n")),
			want: []string{"unreached benchmarks/retired/owl_fp8_h200.sh", "unreached runners/launch_new.sh", "unreached tools/lint.sh"},
		},
	})
}

func TestChangedRoutes(t *testing.T) {
	const captor = "benchmarks/fixed_seq_len/wren_fp8_h200_sglang.sh"
	runCases(t, map[string]scriptCase{
		"new file captures a key": {
			head: edits(write(captor, "sglang serve\n")),
			want: []string{
				"changed wren [16]", "wren_fp8_h200_sglang.sh:1: now runs wren_fp8_h200_sglang.sh instead of wren_fp8_h200.sh",
				"warning wren_fp8_h200_sglang.sh:1: wren: now runs wren_fp8_h200_sglang.sh instead of wren_fp8_h200.sh",
			},
		},
		"deleted script": {
			base: edits(remove(west)),
			head: edits(remove(heronMTP)),
			want: []string{
				"changed heron [8]", "heron_fp8_h200_mtp.sh:0: no longer runs " + heronMTP,
				"warning launch_h200-east.sh:11: heron: the launcher runs " + heronMTP + ", which does not exist",
			},
		},
		"new key with no script": {
			base: edits(remove(west)),
			head: edits(replace(masterPath, "wren:", "lark:"), replace(masterPath, "prefix: wren", "prefix: lark")),
			want: []string{
				"added lark []", "gpu-master.yaml:5: adds the config: 1 point on h200 with serve:v1",
				"removed wren []", "gpu-master.yaml:0: removes the config and its 1 point",
				"warning launch_h200-east.sh:11: lark: the launcher runs benchmarks/fixed_seq_len/lark_fp8_h200.sh, which does not exist",
			},
		},
		"script that depends on the concurrency": {
			base: edits(replace(east, "PROXY", "[[ $CONC == 64 ]] && SCRIPT=${BASE}_c${CONC}.sh\nPROXY"), write("benchmarks/fixed_seq_len/heron_fp8_h200_c64.sh", "A=1\n")),
			head: edits(write("benchmarks/fixed_seq_len/heron_fp8_h200_c64.sh", "A=2\n")),
			want: []string{"changed heron [64]", "heron_fp8_h200_c64.sh:1: A: 1 → 2"},
		},
		"launcher moves a threshold between scripts": {
			base: edits(remove(west), replace(east, "PROXY", "[[ $TP == 4 && $CONC -gt 32 ]] && SCRIPT=${BASE}_mtp.sh\nPROXY")),
			head: edits(replace(east, "-gt 32", "-gt 2")),
			want: []string{
				"changed heron [4]", "launch_h200-east.sh:12: now runs heron_fp8_h200_mtp.sh instead of heron_fp8_h200.sh",
				"launch_h200-east.sh:10: adds SCRIPT=${BASE}_mtp.sh",
				"warning launch_h200-east.sh:12: heron: now runs heron_fp8_h200_mtp.sh instead of heron_fp8_h200.sh",
			},
		},
		"name that no text shows": {
			base: edits(write("runners/launch_amd-a.sh", "bash benchmarks/plain/$MODEL_PREFIX\n"), write("benchmarks/plain/stork", "A=1\n")),
			head: edits(write("benchmarks/plain/stork", "A=2\n")),
			want: []string{"changed stork [256]", "stork:1: A: 1 → 2"},
		},
		"source line that leads nowhere": {
			head: edits(replace(wren, "/../lib.sh", "/lib.sh")),
			want: []string{"changed wren [16]", `wren_fp8_h200.sh:1: source: lib.sh → "$(dirname "$0")/lib.sh"`},
		},
	})
}

func TestEditsThatAffectNothing(t *testing.T) {
	asCRLF := func(_ testing.TB, tree files) {
		for name, text := range tree {
			tree[name] = strings.ReplaceAll(text, "\n", "\r\n")
		}
		tree[heron] = "\ufeff" + tree[heron]
		delete(tree, "benchmarks/retired/owl_fp8_h200.sh")
	}
	runCases(t, map[string]scriptCase{
		"comments":           {head: edits(replace(heron, "WARN\n", "WARN # 中文\n\n# more\n"), replace(models, "Swift:", "# note\nSwift:"))},
		"line continuations": {head: edits(replace(heron, " \\\n    --max", " --max"), replace(heron, `serve "$MODEL"`, "serve \\\n\t\"$MODEL\""))},
		"layout":             {head: edits(replace(wren, "then CHUNK=4096; fi", "then\n  CHUNK=4096\nfi"), replace(agentic, "(--enable", "(\n  # why\n  --enable"))},
		"CRLF and a BOM":     {base: edits(remove("benchmarks/retired/owl_fp8_h200.sh")), head: edits(asCRLF)},
		"reshaped recipe":    {head: edits(write("benchmarks/recipes/crane/high.yaml", "backend: {decode: {max-batch: 512}}\n"))},
		"renamed script":     {head: edits(move(wren, "benchmarks/fixed_seq_len/wren_fp8_h200_sglang.sh"))},
		"moved library": {head: edits(
			move(library, "benchmarks/common/lib.sh"), replace(heron, "../lib", "../common/lib"), replace(heronMTP, "../lib", "../common/lib"),
			replace(agentic, "../lib", "../common/lib"), replace(wren, "../lib", "../common/lib"),
		)},
		"function that nothing calls":    {head: edits(replace(library, "run_fixed()", "unused() { rm -r /; }\nrun_fixed()"))},
		"launcher's branch for no model": {head: edits(replace(east, "if [[ $MODEL_PREFIX", "if [[ $MODEL == *Owl* ]]; then X=1\nelif [[ $MODEL_PREFIX"))},
		"block of another model":         {head: edits(replace(models, "Swift:", "Swift-2:\n  base_flags: --x\nSwift:"))},
		"branch that no point takes":     {head: edits(replace(wren, "4096", "2048"))},
		"documentation":                  {head: edits(write("benchmarks/README.md", "# Scripts\n"))},
	})
}

func TestScriptsThatCannotBeFollowedCountAsAWhole(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("f0() { :; }\n")
	for i := range 40 {
		fmt.Fprintf(&bomb, "f%d() { f%d; f%[2]d; }\n", i+1, i)
	}
	runCases(t, map[string]scriptCase{
		"syntax error": {
			head: edits(replace(wren, "; fi", "")),
			want: []string{
				"changed wren [16]", "wren_fp8_h200.sh:2: adds if [[ $ISL == 8192 ]]; then CHUNK=4096", "wren_fp8_h200.sh:2: removes if [[ $ISL == 8192 ]]; then CHUNK=4096; fi",
				"warning wren_fp8_h200.sh:2: wren_fp8_h200.sh cannot be parsed (`if` statement must end with `fi`), so any change to it counts for every key that reaches it",
			},
		},
		"broken launcher still leads to its script": {
			base: edits(replace("runners/launch_amd-a.sh", "export", "fi\nexport")),
			head: edits(replace("benchmarks/multi/stork.sh", "cd ", "A=1\ncd ")),
			want: []string{"changed stork [256]", "stork.sh:1: adds A=1"},
		},
		"step bomb": {
			base: edits(replace("runners/launch_amd-a.sh", "export", bomb.String()+"f40\nif false; then A=1; fi\nexport")),
			head: edits(replace("runners/launch_amd-a.sh", "A=1", "A=2"), replace("benchmarks/multi/stork.sh", "cd ", "B=1\ncd ")),
			want: []string{
				"changed stork [256]", "stork.sh:1: adds B=1", "advisory swift [32 128]", "launch_amd-a.sh:43: A: 1 → 2",
				"warning launch_amd-a.sh:0: launch_amd-a.sh is past the limits on following scripts, so any change to it counts for every key that reaches it",
				"warning stork.sh:0: stork.sh is past the limits on following scripts, so any change to it counts for every key that reaches it",
			},
		},
		"nesting past the limit": {
			base: edits(replace("runners/launch_amd-a.sh", "export", "true"+strings.Repeat(" && true", 300)+"\nexport")),
			head: edits(replace("benchmarks/multi/utils/server.sh", "600", "900")),
			want: []string{
				"advisory swift [32 128]", "server.sh:1: TIMEOUT: 600 → 900", "advisory stork [256]", "server.sh:1: TIMEOUT: 600 → 900",
				"warning server.sh:0: server.sh is past the limits on following scripts, so any change to it counts for every key that reaches it",
			},
		},
		"scripts that source each other": {
			base: edits(replace(library, "wait_for", "source benchmarks/other.sh\nwait_for"), write("benchmarks/other.sh", "source benchmarks/lib.sh\nA=1\n")),
			head: edits(replace("benchmarks/other.sh", "A=1", "A=2")),
			want: []string{"advisory heron [4 64 8 2]", "other.sh:2: A: 1 → 2", "advisory wren [16]", "other.sh:2: A: 1 → 2"},
		},
	})
}

func TestSettingsOfAnotherRepository(t *testing.T) {
	runCases(t, map[string]scriptCase{
		"entry scripts and variables": {
			base: edits(
				write(repo.SettingsPath, "scripts:\n  launchers: ci/start.sh\n  variables: {BIRD: '${{ job.model-prefix }}'}\n  ignore: [benchmarks]\n"),
				write("ci/start.sh", "case $BIRD in wren) bash ci/small.sh ;; *) bash ci/${BIRD}.sh ;; esac\n"), write("ci/small.sh", "A=1\n"),
			),
			head: edits(write("ci/small.sh", "A=2\n"), write("ci/spare.sh", "B=1\n"), write(heron, "C=1\n")),
			want: []string{"changed wren [16]", "small.sh:1: A: 1 → 2", "unreached ci/spare.sh"},
		},
		"path rules": {
			base: edits(write(repo.SettingsPath, `scripts: {rules: [{paths: docker, keys: "s*"}, {paths: "benchmarks/*.md", keys: wren, advisory: true}]}`)),
			head: edits(write("docker/amd/Dockerfile", "FROM x\n"), write("benchmarks/prompts.md", "[]\n")),
			want: []string{
				"changed swift [32 128]", "Dockerfile:0: changes docker/amd/Dockerfile", "changed stork [256]", "Dockerfile:0: changes docker/amd/Dockerfile",
				"advisory wren [16]", "prompts.md:0: changes benchmarks/prompts.md",
			},
		},
		"label that the runners file lacks": {
			base: edits(replace(masterPath, "sglang, runner: h200", "sglang, runner: 'cluster:h200-large'")),
			head: edits(replace(wren, "wait_for", "A=1\nwait_for")),
			want: []string{"changed wren [16]", "wren_fp8_h200.sh:4: adds A=1"},
		},
	})
}

func TestWorkflowEdits(t *testing.T) {
	const path = ".github/workflows/e2e-tests.yml"
	workflow := write(path, `jobs:
  bench:
    strategy: {matrix: {config: "${{ fromJson(inputs.jobs) }}"}}
    env:
      EXP_NAME: ${{ matrix.config.exp-name }}
      PRECISION: ${{ matrix.config.precision }}
      FRAMEWORK: ${{ matrix.config.framework }}
      SPEC_DECODING: ${{ matrix.config.spec-decoding }}
      SCENARIO_SUBDIR: ${{ matrix.config.scenario-type && 'agentic/' || 'fixed_seq_len/' }}
      RATIO: ${{ matrix.config.tp == 2 && '0.8' || '1' }}
    steps: [{run: "bash runners/launch_${RUNNER_NAME%%_*}.sh"}]
`)
	const switched = "now runs " + heron + " instead of " + agentic
	runCases(t, map[string]scriptCase{
		"value": {base: edits(workflow), head: edits(replace(path, "0.8", "0.9")), want: []string{"changed wren [16]", "e2e-tests.yml:10: RATIO: 0.8 → 0.9"}},
		"route": {
			base: edits(workflow), head: edits(replace(path, "'agentic/'", "'fixed_seq_len/'")),
			want: []string{"changed heron [2]", "launch_h200-east.sh:11: " + switched, "e2e-tests.yml:9: SCENARIO_SUBDIR: agentic/ → fixed_seq_len/", "warning launch_h200-east.sh:11: heron: " + switched},
		},
	})
}

func TestReasonsHaveAChainAndABound(t *testing.T) {
	var many strings.Builder
	for i := range 50 {
		fmt.Fprintf(&many, "export V%d=1\n", i)
	}
	base := repository(t)
	reasons := scan(t, base, base.with(t, write("benchmarks/multi/utils/server.sh", many.String()))).Advisory[0].Reasons
	if last := reasons[len(reasons)-1]; len(reasons) != 8 || last.Detail != "makes 44 more changes" {
		t.Errorf("%d reasons, the last being %q", len(reasons), last.Detail)
	}
	if diff := cmp.Diff([]string{"runners/launch_amd-a.sh", "benchmarks/multi/swift.sh", slurmJob}, reasons[0].Via); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAChangedConfigReadsNoScriptButLaunchers(t *testing.T) {
	onFetch := func(file string) error {
		if slices.Contains([]string{wren, library, "runners/launch_amd-a.sh"}, file) {
			t.Errorf("it reads %s", file)
		}
		return nil
	}
	base := repository(t)
	_, err := diffscan.Scan(base.watched(onFetch), base.with(t, replace(masterPath, "[16]", "[16, 17]")).watched(onFetch), repo.DefaultSettings())
	check(t, err)
}

func TestFailedFetchIsNoAbsentFile(t *testing.T) {
	base := repository(t)
	head := base.with(t, replace(library, "sleep 5", "sleep 9"), replace(models, "size 16", "size 32"))
	for _, broken := range []string{east, heron, library, models, "benchmarks/recipes/crane/low.yaml"} {
		onFetch := func(name string) error {
			if name == broken {
				return errFetch
			}
			return nil
		}
		_, err := diffscan.Scan(base.watched(onFetch), head.watched(onFetch), repo.DefaultSettings())
		if failure, ok := errors.AsType[*repo.SourceError](err); !ok || failure.Path != broken {
			t.Errorf("without %s: %v", broken, err)
		}
	}
}
