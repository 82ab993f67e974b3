package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/examples"
	"sweepbot/internal/testkit"
)

const (
	changelog = "perf-changelog.yaml"
	master    = "configs/nvidia-master.yaml"
	// asBot makes the test binary act as the bot, for git to run as a merge driver.
	asBot = "SWEEPBOT_TEST_AS_BOT"
)

func TestMain(m *testing.M) {
	if os.Getenv(asBot) != "" {
		main()
	}
	m.Run()
}

type outcome struct {
	status   int
	out, err string
}

func bot(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	var out, errs bytes.Buffer
	status := run(t.Context(), args, console{strings.NewReader(stdin), &out, &errs})
	return outcome{status, out.String(), errs.String()}
}

func (o outcome) expect(t *testing.T, status int, parts ...string) outcome {
	t.Helper()
	if o.status != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(o.out+o.err, part) }) {
		t.Errorf("want status %d and %q, got %d:\n%s%s", status, parts, o.status, o.out, o.err)
	}
	return o
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

// exampleClone is on a branch that has the example's pull request.
func exampleClone(t *testing.T) *testkit.Repo {
	t.Helper()
	r := testkit.NewRepo(t, examples.Base())
	r.Git("remote", "add", "origin", "git@github.com:acme/benchmarks.git")
	r.Git("switch", "--create", "topic")
	r.Commit(examples.PullRequest())
	return r
}

func read(t *testing.T, r *testkit.Repo, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(r.Dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestCheckJSONKeepsItsContract(t *testing.T) {
	r := testkit.NewRepo(t, examples.Base())
	r.Git("remote", "add", "origin", "https://token@github.com/acme/benchmarks")
	r.Write(map[string]string{master: testkit.Replace(t, examples.Base()[master], "wren-fp8-b200-sglang:", "v2.1.0", "v3")})
	got := bot(t, "", "check", "--repo", r.Dir, "--pr", "7", "--format", "json").expect(t, 1)
	want := `{
		"conclusion": "failure",
		"affected": [{"key": "wren-fp8-b200-sglang", "change": "changed", "covered": false,
			"reasons": [{"path": "configs/nvidia-master.yaml", "line": 38, "detail": "image: v2.1.0 → v3"}]}],
		"advisory": [], "unreached": [],
		"problems": [{"level": "failure", "path": "configs/nvidia-master.yaml", "line": 38,
			"message": "wren-fp8-b200-sglang is changed, but no new entry in perf-changelog.yaml names it"}],
		"variables": [],
		"suggested_entry": "- config-keys:\n    - wren-fp8-b200-sglang\n  description:\n    - \"Update image from v2.1.0 to v3\"\n  pr-link: https://github.com/acme/benchmarks/pull/7\n",
		"suggested_jobs": 5
	}`
	if diff := cmp.Diff(decode[any](t, want), decode[any](t, got.out)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCheckOfABareClone(t *testing.T) {
	r, bare := exampleClone(t), t.TempDir()
	r.Git("switch", "main")
	r.Commit(map[string]string{master: testkit.Replace(t, examples.Base()[master], "heron-fp8-h200-vllm:", "v1.4.0", "v9")})
	r.Git("clone", "--bare", ".", bare)
	got := bot(t, "", "check", "--repo", bare, "--head", "topic").expect(t, 1, "FAIL: No changelog entry covers wren-fp8-b200-sglang", "conc-end: 64 → 128")
	if strings.Contains(got.out, "v9") {
		t.Errorf("the base's change is blamed on the branch:\n%s", got.out)
	}
	bot(t, "", "check", "--repo", bare).expect(t, 0, "PASS: No benchmark changes")
	bot(t, "", "plan", "--repo", bare, "--head", "topic").expect(t, 0, "10 jobs of 3 keys", "vllm:v9", "The base has moved")
	bot(t, "", "check", "--repo", bare, "--fix").expect(t, 2, "working tree")
}

func TestMisuseIsStatus2(t *testing.T) {
	r := exampleClone(t)
	bot(t, "").expect(t, 2, "--help")
	bot(t, "", "check", "--format", "xml").expect(t, 2, "--format")
	bot(t, "", "check", "--repo", filepath.Join(t.TempDir(), "none")).expect(t, 2, "not a git repository")
	bot(t, "", "plan", "--repo", r.Dir, "--head=--output=x").expect(t, 2, "names no commit")
	got := bot(t, "", "check", "--repo", r.Dir, "--base", "nope", "--format", "json").expect(t, 2, "names no commit")
	if conclusion := decode[checkOutput](t, got.out).Conclusion; conclusion != "failure" {
		t.Errorf("conclusion %q", conclusion)
	}
}

func TestPlanJSON(t *testing.T) {
	r := exampleClone(t)
	plan := func(stdin, comment string, status int) planOutput {
		t.Helper()
		return decode[planOutput](t, bot(t, stdin, "plan", "--repo", r.Dir, "--format", "json", comment).expect(t, status).out)
	}
	got := plan("Looks good.\r\n/sweep —precision fp4\r\n", "-", 0)
	jobs := decode[[]map[string]any](t, string(got.Jobs))
	if !slices.Equal(got.Keys, []string{"heron-fp4-b200-sglang"}) || len(jobs) != 4 || len(got.Runs) != 1 || got.Runs[0].Backend != "actions" {
		t.Fatalf("got %+v", got)
	}
	if inputs := got.Runs[0].Inputs; len(inputs) != 2 || inputs["ref"] != r.Git("rev-parse", "HEAD") || !cmp.Equal(jobs, decode[[]map[string]any](t, inputs["jobs"])) {
		t.Errorf("inputs: %v", inputs)
	}
	if got := plan("", "> /sweep", 0); got.Runs == nil || len(got.Runs) > 0 || string(got.Jobs) != "[]" {
		t.Errorf("got %+v", got)
	}
	if got := plan("", "/sweep --smok3", 1); got.Corrected != "/sweep --smoke" {
		t.Errorf("got %+v", got)
	}
	if got := plan("", "/sweep no-such-key --smok3", 1); got.Corrected != "" {
		t.Errorf("got %+v", got)
	}
}

func TestPlanPrintsThePipelinesExactVariables(t *testing.T) {
	r := testkit.NewRepo(t, map[string]string{
		".github/sweepbot.yml": "disagg: {project: perf/ci, gpus: [GB200, GB300, GB400], configs: tests/test_configs}\n",
		"tests/test_disagg.py": "",
	})
	const comment = `/sweep disagg --gpu GB400 TEST_MODEL="kimi-k2 and 1k1k"`
	bot(t, "", "plan", "--repo", r.Dir, comment).expect(t, 0, "RUN_GB400=true", "has no remote")
	bot(t, "", "plan", "--repo", r.Dir, "/sweep plan").expect(t, 1, "try: /sweep plan disagg")
	r.Git("remote", "add", "upstream", "https://github.example.com/acme/llm")
	r.Git("remote", "add", "origin", "git@github.example.com:fork/llm.git")
	got := decode[planOutput](t, bot(t, "", "plan", "--repo", r.Dir, "--format", "json", comment).expect(t, 0).out)
	want := []runOutput{{"gitlab", map[string]string{
		"TEST_TYPE": "disagg", "RUN_GB200": "false", "RUN_GB300": "false", "RUN_GB400": "true", "TEST_MODEL": "kimi-k2 and 1k1k",
		"TRT_LLM_REPO": "fork/llm", "TRT_LLM_BRANCH": r.Git("rev-parse", "HEAD"), "INSTALL_MODE": "source", "WRITE_PERF_DB": "false",
	}}}
	if diff := cmp.Diff(want, got.Runs); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMatrixExitStatuses(t *testing.T) {
	t.Chdir(exampleClone(t).Dir)
	files := []string{"--config-files", master}
	matrix := func(args ...string) outcome { return bot(t, "", slices.Concat([]string{"matrix"}, args, files)...) }
	matrix("test-config", "--config-keys", "heron-fp8-*", "--conc", "128").expect(t, 0, `[{"image": "registry.example.com/vllm:v1.4.0", `, "}]\n")
	matrix("test-config", "--config-keys", "heron-fp8-h200-vlm").expect(t, 1, `did you mean "heron-fp8-h200-vllm"?`)
	matrix("full-sweep", "--test-mode").expect(t, 2, `unknown flag "--test-mode"`)
	matrix("--dialect", "2025-11", "full-sweep", "--test-mode").expect(t, 1, master+":", "seq-len-configs is missing")
	matrix("full-sweep", "--dialect=2030").expect(t, 2, "unknown dialect")
	matrix("--help").expect(t, 0, "--config-keys KEY…")
	bot(t, "", "matrix").expect(t, 2, "name a subcommand")
}

func TestFixRepairsOnce(t *testing.T) {
	r := exampleClone(t)
	bot(t, "", "check", "--repo", r.Dir, "--pr", "42", "--fix").expect(t, 0, "Repaired "+changelog, "PASS")
	repaired := read(t, r, changelog)
	bot(t, "", "check", "--repo", r.Dir, "--pr", "42", "--fix").expect(t, 0, "PASS")
	if again := read(t, r, changelog); again != repaired || !strings.HasPrefix(again, examples.Base()[changelog]) {
		t.Errorf("first:\n%s\nthen:\n%s", repaired, again)
	}
}

func TestTheBranchsOwnSubjectDescribesCode(t *testing.T) {
	const script = "benchmarks/single_node/fixed_seq_len/wren_fp8_b200.sh"
	r := testkit.NewRepo(t, examples.Base())
	r.Git("switch", "--create", "topic")
	r.Write(map[string]string{script: "warm_up_caches\n" + examples.Base()[script]})
	bot(t, "", "check", "--repo", r.Dir).expect(t, 1, `- "Update wren_fp8_b200.sh"`)
	r.Git("commit", "--all", "--message", "Warm the caches up")
	bot(t, "", "check", "--repo", r.Dir).expect(t, 1, `- "Warm the caches up"`)
	r.Git("commit", "--allow-empty", "--message", "Merge branch 'main' into topic")
	bot(t, "", "check", "--repo", r.Dir).expect(t, 1, `- "Update wren_fp8_b200.sh"`)
}

func TestFixNeverWritesOutsideTheRepository(t *testing.T) {
	r, outside := exampleClone(t), filepath.Join(t.TempDir(), "precious")
	r.Git("switch", "main")
	r.Git("rm", changelog)
	r.Commit(nil)
	r.Write(map[string]string{master: examples.PullRequest()[master]})
	if err := os.Symlink(outside, filepath.Join(r.Dir, changelog)); err != nil {
		t.Fatal(err)
	}
	got := bot(t, "", "check", "--repo", r.Dir, "--fix")
	if _, err := os.Stat(outside); err == nil || got.status == 0 {
		t.Errorf("the link was followed: %+v", got)
	}
}

// Both sides append an entry, which git cannot merge by lines.
func TestConflictAtTheEndOfTheChangelog(t *testing.T) {
	entry := func(key, pull string) string {
		return "\n- config-keys:\n    - " + key + "\n  description:\n    - \"Update " + key + "\"\n  pr-link: https://github.com/acme/benchmarks/pull/" + pull + "\n"
	}
	bump := func(text, key, tag string) string { return testkit.Replace(t, text, key+":", tag, "v9") }
	old, theirs, ours := examples.Base()[changelog], entry("heron-fp8-h200-vllm", "50"), entry("wren-fp8-b200-sglang", "42")
	for _, name := range []string{"merge", "rebase", "merge with the driver", "rebase with the driver"} {
		t.Run(name, func(t *testing.T) {
			r := testkit.NewRepo(t, examples.Base())
			r.Git("branch", "topic")
			r.Commit(map[string]string{changelog: old + theirs, master: bump(examples.Base()[master], "heron-fp8-h200-vllm", "v1.4.0")})
			r.Git("switch", "topic")
			r.Commit(map[string]string{changelog: old + ours, master: bump(examples.Base()[master], "wren-fp8-b200-sglang", "v2.1.0")})
			verb, _, driver := strings.Cut(name, " ")
			if driver {
				r.Write(map[string]string{".git/info/attributes": changelog + " merge=sweepbot\n"})
				r.Git("config", "merge.sweepbot.driver", asBot+"=1 '"+os.Args[0]+"' merge-changelog %O %A %B")
				r.Git(verb, "main")
			} else if _, err := r.TryGit(verb, "main"); err == nil {
				t.Fatal("no conflict")
			}
			got := bot(t, "", "check", "--repo", r.Dir, "--pr", "42", "--fix").expect(t, 0, "covers 1 affected key")
			if text := read(t, r, changelog); text != old+theirs+ours || strings.Contains(got.err, "Resolved") == driver {
				t.Errorf("%s\n%s", got.err, text)
			}
		})
	}
}

func TestDriverMarksWhatItCannotMerge(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, word := range map[string]string{"ancestor": "Old", "ours": "Mine", "theirs": "Yours"} {
		if err := os.WriteFile(name, []byte("- {config-keys: [a], description: ["+word+"], pr-link: x}\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	bot(t, "", "merge-changelog", "ancestor", "ours", "theirs").expect(t, 1)
	if text, _ := os.ReadFile("ours"); !bytes.Contains(text, []byte("Mine")) || !bytes.Contains(text, []byte("Yours")) {
		t.Errorf("a side is lost:\n%s", text)
	}
}

func TestExplain(t *testing.T) {
	r := exampleClone(t)
	bot(t, "", "explain", "--repo", r.Dir, "wren-fp8-b200-sglang").expect(t, 0, "runners/launch_", "own", "wren_fp8_b200", "benchmark_lib.sh")
	bot(t, "", "explain", "--repo", r.Dir, "wren-fp8-b200-sglan").expect(t, 1, `did you mean "wren-fp8-b200-sglang"?`)
	bot(t, "", "explain", "--repo", r.Dir, changelog).expect(t, 0, "No key reaches")
	r.Write(map[string]string{changelog: "- {config-keys: [wren-fp8-b200-sglan], description: [Add], pr-link: x}\n"})
	bot(t, "", "explain", "--repo", r.Dir, "wren-fp8-b200-sglan").expect(t, 1, "was removed or renamed")
	got := bot(t, "", "explain", "--repo", r.Dir, "--format", "json", "./benchmarks/benchmark_lib.sh").expect(t, 0)
	if links := decode[explainOutput](t, got.out).Links; len(links) < 3 || links[0].Own || len(links[0].Via) != 2 {
		t.Errorf("got %+v", links)
	}
}

func TestProjectInAFolder(t *testing.T) {
	files := testkit.Recipes(t)
	r := testkit.NewRepo(t, files)
	r.Write(testkit.Edited(t, files, testkit.Swap(testkit.NvidiaMaster, "sglang:v1.4.0", "sglang:v1.5.0")))
	bot(t, "", "check", "--repo", r.Dir).expect(t, 1, "No changelog entry covers wren-fp8-h200-sglang", "end of "+testkit.Changelog)
	bot(t, "", "check", "--repo", r.Dir, "--fix", "--pr", "7").expect(t, 0, "Repaired "+testkit.Changelog)

	t.Chdir(r.Dir)
	fromRoot := bot(t, "", "matrix", "full-sweep", "--config-files", testkit.NvidiaMaster).expect(t, 0, `"srt-recipe": "benchmarks/`)
	t.Chdir(testkit.Project)
	bot(t, "", "matrix", "full-sweep", "--config-files", master).expect(t, 0, fromRoot.out)
	r.Write(map[string]string{".github/sweepbot.yml": "features: {length-margin: 1}\n"})
	bot(t, "", "matrix", "full-sweep", "--config-files", master).expect(t, 0, `"max-model-len": 9217`)
}

func TestCheckWithNoConfigsSaysWhereItLooked(t *testing.T) {
	r := testkit.NewRepo(t, map[string]string{"README.md": "Nothing here\n"})
	bot(t, "", "check", "--repo", r.Dir).expect(t, 2, "configs/*-master.yaml", "in any folder", "under project")
	bot(t, "", "check", "--repo", r.Dir, "--format", "json").expect(t, 2, `"conclusion": "failure"`)
}
