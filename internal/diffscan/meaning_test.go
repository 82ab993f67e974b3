package diffscan_test

import (
	"fmt"
	"strings"
	"testing"

	"sweepbot/internal/repo"
)

// inWren puts lines at the start of wren's script.
func inWren(lines string) change { return replace(wren, "source", lines+"source") }

func TestWhatOnlyLooksLikeACommentOrLayout(t *testing.T) {
	const changed = "changed wren [16]"
	runCases(t, map[string]scriptCase{
		"Slurm directive": {
			base: edits(inWren("#SBATCH --gres=gpu:8\n")), head: edits(replace(wren, "gpu:8", "gpu:4")),
			want: []string{changed, "wren_fp8_h200.sh:1: --gres: gpu:8 → gpu:4"},
		},
		"heading in a template": {
			head: edits(replace("benchmarks/wren.jinja", "{{", "# Tools\n{{")),
			want: []string{changed, "wren.jinja:1: adds # Tools"},
		},
		"comment that cuts a command short": {
			base: edits(inWren("tune --a \\\n  fast\n")), head: edits(replace(wren, "  fast", "  # why \\\n  fast")),
			want: []string{changed, "wren_fp8_h200.sh:1: --a: fast → nothing", "wren_fp8_h200.sh:3: adds fast"},
		},
		"indentation of quoted Python": {
			base: edits(inWren("python3 -c '\nif a:\n b\n c\n'\n")), head: edits(replace(wren, "\n c", "\nc")),
			want: []string{changed, "wren_fp8_h200.sh:4: changes the indentation of c"},
		},
		"hash within quotes": {
			base: edits(inWren("cat >x <<E\nstop: 'a # b' x\nE\n")), head: edits(replace(wren, "# b", "# c")),
			want: []string{changed, "wren_fp8_h200.sh:2: stop: 'a # b' x → 'a # c' x"},
		},
		"order of flags": {
			base: edits(inWren("tune --a 1 --b 2\n")), head: edits(replace(wren, "--a 1 --b 2", "--b 2 --a 1")),
			want: []string{changed, "wren_fp8_h200.sh:1: changes the order of a command's arguments"},
		},
		"# in a here-document": {
			head: edits(replace(heronMTP, "tokens: 2", "tokens: 2\n#define A")),
			want: []string{"changed heron [8]", "heron_fp8_h200_mtp.sh:4: adds #define A"},
		},
		"# in a long string of Python": {
			base: edits(write(loadModule, "PROMPT = '''\n# Be short\n'''\n")), head: edits(replace(loadModule, "short", "long")),
			want: []string{
				"advisory heron [4 64 8]", "requests_lib.py:2: adds # Be long", "requests_lib.py:2: removes # Be short",
				"advisory wren [16]", "requests_lib.py:2: adds # Be long", "requests_lib.py:2: removes # Be short",
			},
		},
		"option in the first line": {
			base: edits(inWren("#!/bin/bash\n")), head: edits(replace(wren, "bash", "bash -e")),
			want: []string{changed, "wren_fp8_h200.sh:1: adds set -e"},
		},
		"another way to bash":      {base: edits(inWren("#!/bin/bash\n")), head: edits(replace(wren, "/bin/bash", "/usr/bin/env bash"))},
		"docstring":                {head: edits(replace(loadModule, "RETRIES", "\"\"\"Sends requests.\"\"\"\nRETRIES"))},
		"remark in Python":         {head: edits(replace("utils/bench_serving/requests_lib.py", "3", "3  # enough"))},
		"remark between backticks": {head: edits(replace(heron, "    --max", "    `# why` \\\n    --max"))},
		"layout of JSON": {
			base: edits(inWren("tune benchmarks/moe.json\n"), write("benchmarks/moe.json", `{"a":1,"b":2}`)),
			head: edits(write("benchmarks/moe.json", "{\n  \"b\": 2,\n  \"a\": 1\n}\n")),
		},
	})
}

func TestImagesInALauncherAreDirect(t *testing.T) {
	const branch = "export CACHE=/fast"
	cases := map[string]scriptCase{}
	for name, c := range map[string]struct{ before, after, detail string }{
		"new override":       {":", ":; IMAGE=org/serve:v2", "adds IMAGE=org/serve:v2"},
		"dropped override":   {":; IMAGE=org/serve:v2; :", ":; :", "removes IMAGE=org/serve:v2"},
		"in the job's place": {"run $IMAGE", "run org/serve:v2", "image: $IMAGE → org/serve:v2"},
		"tag in a variable":  {"TAG=v1; run org/serve:$TAG", "TAG=v2; run org/serve:$TAG", "TAG: v1 → v2"},
		"partly a variable":  {"AUX_IMAGE=$HUB/aux:v1-$ARCH", "AUX_IMAGE=$HUB/aux:v2-$ARCH", "image: v1-$ARCH → v2-$ARCH"},
		"pulled":             {"docker pull redis:7", "docker pull redis:8", "image: 7 → 8"},
	} {
		cases[name] = scriptCase{
			base: edits(replace(east, branch, "mark; "+c.before)), head: edits(replace(east, "mark; "+c.before, "mark; "+c.after)),
			want: []string{"changed wren [16]", "launch_h200-east.sh:8: " + c.detail},
		}
	}
	runCases(t, cases)
}

func TestOwnFilesInOtherLayouts(t *testing.T) {
	const changed = "changed wren [16]"
	perModel := edits(
		write(repo.SettingsPath, `scripts: {launchers: "ci/${MODEL_PREFIX}.sh"}`),
		write("ci/wren.sh", "source benchmarks/lib.sh\nA=1\n"), write("ci/heron.sh", "source benchmarks/lib.sh\n"),
	)
	runCases(t, map[string]scriptCase{
		"helper that one model sources": {
			base: edits(inWren("source benchmarks/moe.sh\n"), write("benchmarks/moe.sh", "A=1\n")), head: edits(write("benchmarks/moe.sh", "A=2\n")),
			want: []string{changed, "moe.sh:1: A: 1 → 2"},
		},
		"flags read by a redirection": {
			base: edits(inWren("tune $(< benchmarks/wren.flags)\n"), write("benchmarks/wren.flags", "a=1\n")), head: edits(write("benchmarks/wren.flags", "a=2\n")),
			want: []string{changed, "wren.flags:1: a: 1 → 2"},
		},
		"folder for each model": {
			base: edits(write(east, "bash benchmarks/run.sh\n"), write("benchmarks/run.sh", "bash benchmarks/$MODEL_PREFIX/go.sh\n"), write("benchmarks/wren/go.sh", "A=1\n")),
			head: edits(write("benchmarks/wren/go.sh", "A=2\n")),
			want: []string{changed, "go.sh:1: A: 1 → 2"},
		},
		"name built by cut and tr": {
			base: edits(
				write(east, "N=$(echo $MODEL | cut -d/ -f2 | tr '[:upper:]' '[:lower:]' | tr e _)\nbash benchmarks/x/$N.sh\n"),
				write("benchmarks/x/wr_n.sh", "A=1\n"), write("benchmarks/x/h_ron.sh", "A=1\n"),
			),
			head: edits(write("benchmarks/x/wr_n.sh", "A=2\n")),
			want: []string{changed, "wr_n.sh:1: A: 1 → 2"},
		},
		"entry script for each model": {base: perModel, head: edits(replace("ci/wren.sh", "A=1", "A=2")), want: []string{changed, "wren.sh:2: A: 1 → 2"}},
		"deleted entry script":        {base: perModel, head: edits(remove("ci/wren.sh")), want: []string{changed, "wren.sh:0: no longer runs ci/wren.sh"}},
		"no launcher": {
			base: edits(remove(east), remove(west), remove("runners/launch_amd-a.sh"), remove("runners/launch_rack-a.sh")), head: edits(inWren("A=1\n")),
			want: []string{"unreached " + wren, "warning wren_fp8_h200.sh:0: no key is seen to reach this file, as a launcher such as " + east +
				" does not exist; name yours under scripts.launchers in .github/sweepbot.yml"},
		},
	})
}

func TestAHaltedWalkKeepsAnOwnScriptDirect(t *testing.T) {
	base := repository(t).with(t, replace("runners/launch_amd-a.sh", "export", "[[ $MODEL_PREFIX == stork ]] && { :"+strings.Repeat(" && true", 300)+"; }\nexport"))
	impact := scan(t, base, base.with(t, replace("benchmarks/multi/swift.sh", "cd ", "A=1\ncd ")))
	if len(impact.Direct) != 2 || impact.Advisory != nil {
		t.Errorf("stork may run the script too, but got %q", summary(impact))
	}
}

func TestHugeEditsAreCountedNotDescribed(t *testing.T) {
	const changed = "changed wren [16]"
	var nodes strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&nodes, "h200-east_%dx, ", i)
	}
	runCases(t, map[string]scriptCase{
		"many words": {head: edits(inWren("tune" + strings.Repeat(" a", 60_000) + "\n")), want: []string{changed, "wren_fp8_h200.sh:1: changes 1 statement"}},
		"long command that is called often": {
			base: edits(inWren("f() { echo " + strings.Repeat("a", 400_000) + "; }\n" + strings.Repeat("f\n", 100) + "A=1\n")), head: edits(replace(wren, "A=1", "A=2")),
			want: []string{
				changed, "wren_fp8_h200.sh:102: A: 1 → 2",
				"warning wren_fp8_h200.sh:0: wren_fp8_h200.sh is past the limits on following scripts, so any change to it counts for every key that reaches it",
			},
		},
		"one file named over and over": {
			base: edits(inWren("tune <<E\n"+strings.Repeat("benchmarks/a.yml\n", 1500)+"E\n"), write("benchmarks/a.yml", "a: 1\n")), head: edits(write("benchmarks/a.yml", "a: 2\n")),
			want: []string{changed, "a.yml:1: a: 1 → 2"},
		},
		"many kinds of node": {
			base: edits(replace("configs/runners.yaml", "h200: [", "h200: ["+nodes.String())), head: edits(inWren("A=1\n")),
			want: []string{changed, "wren_fp8_h200.sh:1: adds A=1"},
		},
	})
}
