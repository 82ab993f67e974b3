package disagg_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"sweepbot/internal/disagg"
	fake "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/repo"
	"sweepbot/internal/testkit"
)

const (
	sha  = "0123456789abcdef0123456789abcdef01234567"
	list = "DISAGG_MULTI_NODE_TEST_LIST"
)

type texts = map[string]string

var (
	source   = disagg.Source{Repository: "dev/llm", SHA: sha, Upstream: "acme/llm"}
	settings = repo.DisaggSettings{Project: "perf/ci", Ref: "main", GPUs: []repo.GPU{"GB200", "GB300"}, Configs: fake.Tests + "/test_configs"}
)

func node(id string) string { return "test_disagg.py::TestDisaggBenchmark::test_benchmark[" + id + "]" }

// split parts a line at blanks, where ~ stands for a blank between quotes.
func split(line string) []string {
	args := strings.Fields(line)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "~", " ")
	}
	return args
}

func tryPlan(line string, changes texts) (disagg.Pipeline, error) {
	options, err := disagg.Parse(split(line))
	if err != nil {
		return disagg.Pipeline{}, err
	}
	base := fake.ExampleFiles()
	return disagg.Plan(options, settings, source, repo.FromFiles("base", base), repo.FromFiles(sha, testkit.With(base, changes)))
}

func plan(t testing.TB, line string, changes texts) disagg.Pipeline {
	t.Helper()
	p, err := tryPlan(line, changes)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return p
}

func edited(id, old, replacement string) texts {
	return texts{fake.ConfigPath(id): strings.Replace(fake.ExampleFiles()[fake.ConfigPath(id)], old, replacement, 1)}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func expectText(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v, want %q", got, want)
	}
}

func TestCommandsGiveExactVariables(t *testing.T) {
	defaults := texts{
		"TEST_TYPE": "disagg", "RUN_GB200": "true", "RUN_GB300": "true", "TRT_LLM_REPO": "dev/llm", "TRT_LLM_BRANCH": sha,
		"INSTALL_MODE": "source", "WRITE_PERF_DB": "false",
	}
	for line, want := range map[string]texts{
		"":                   {},
		"TEST_TYPE = disagg": {},
		"TEST_TYPE = disagg RUN_GB200 = true RUN_GB300 = false": {"RUN_GB300": "false"},
		"RUN_GB200=false RUN_GB300=true":                        {"RUN_GB200": "false"},
		"RUN_GB200=True run_gb300 =true":                        {},
		"RUN_GB200=false RUN_GB300=false":                       {},
		"RUN_GB300=false":                                       {"RUN_GB300": "false"},
		"RUN_GB200=true RUN_GB200LYRIS=false":                   {"RUN_GB300": "false"},
		"--docker-image= --wheel-url ~":                         {"DOCKER_IMAGE": "", "WHEEL_URL": ""},
		"--gpu gb300":                                           {"RUN_GB200": "false"},
		"--gpu=GB200 --gpu GB300":                               {},
		"TRT_LLM_BRANCH = feature/my-branch TEST_MODEL = llama3 FAILED_RERUN = 2": {
			"TRT_LLM_BRANCH": "feature/my-branch", "TRT_LLM_REPO": "acme/llm", "TEST_MODEL": "llama3", "FAILED_RERUN": "2",
		},
		"TRT_LLM_BRANCH: main WRITE_PERF_DB: true": {"TRT_LLM_BRANCH": "main", "TRT_LLM_REPO": "acme/llm", "WRITE_PERF_DB": "true"},
		"DOCKER_IMAGE: /custom/path/image.sqsh WHEEL_URL: https://custom-url/wheel.whl INSTALL_MODE: wheel": {
			"DOCKER_IMAGE": "/custom/path/image.sqsh", "WHEEL_URL": "https://custom-url/wheel.whl", "INSTALL_MODE": "wheel",
		},
		"DOCKER_IMAGE: WHEEL_URL= TRT_LLM_BRANCH: release/1.0": {"DOCKER_IMAGE": "", "WHEEL_URL": "", "TRT_LLM_BRANCH": "release/1.0", "TRT_LLM_REPO": "acme/llm"},
		"TRT_LLM_REPO: my-org/my-fork FORK_GITHUB: true":       {"TRT_LLM_REPO": "my-org/my-fork", "FORK_GITHUB": "true"},
		"--wheel-url https://example.com/a-1%2Bcu12.whl":       {"WHEEL_URL": "https://example.com/a-1%2Bcu12.whl", "INSTALL_MODE": "wheel"},
		"--docker-image ubuntu:24.04 --llm-version 1.2.0rc5":   {"DOCKER_IMAGE": "ubuntu:24.04", "LLM_VERSION": "1.2.0rc5"},
		"--write-perf-db --test-model kimi-k2~and~1k1k":        {"WRITE_PERF_DB": "true", "TEST_MODEL": "kimi-k2 and 1k1k"},
		"TEST_MODEL=(a or b) and not c --write-perf-db=false":  {"TEST_MODEL": "(a or b) and not c"},
		list + ": testlist/custom.txt":                         {list: "testlist/custom.txt", "TEST_MODEL": ""},
		"--test-list testlist/custom.txt --test-model 8k1k":    {list: "testlist/custom.txt", "TEST_MODEL": "8k1k"},
		"--test-list " + fake.KimiLong:                         {list: node(fake.KimiLong), "TEST_MODEL": "", "RUN_GB200": "false"},
		"--test-list " + node(fake.KimiShort) + " " + fake.LlamaAccuracy + " " + fake.KimiShort: {
			list: "test_disagg.py::TestDisaggBenchmark::test_accuracy[" + fake.LlamaAccuracy + "]\n" + node(fake.KimiShort), "TEST_MODEL": "",
		},
	} {
		expect(t, line, plan(t, line, nil).Variables, testkit.With(defaults, want))
	}
}

func TestRefusalsSayWhy(t *testing.T) {
	for line, want := range map[string]string{
		"GPU=GB200":                                "choose chains with --gpu",
		"RUNNER_TAG = selene_login":                "each chain sets its runner",
		"--host a":                                 "login host",
		"cluster_partition=batch":                  "Slurm partition",
		"CI_JOB_TOKEN=x":                           `unknown variable "CI_JOB_TOKEN"`,
		"CUDA_VERSION=12.8":                        "change it in the pipeline's GitLab project",
		"SWEEPBOT_TOKEN=x":                         "unknown variable",
		"TEST_MODELS=x":                            `did you mean "TEST_MODEL"`,
		"--test-lsit a.txt":                        `did you mean "--test-list"`,
		"TEST_TYPE=perf":                           "it must be disagg",
		"FORK_GITHUB=false":                        "it must be true",
		"GB200":                                    "name GPUs after --gpu",
		"--gpu":                                    "needs a value",
		"--test-model --gpu GB200":                 "needs a value",
		"--write-perf-db=":                         "needs a value",
		"--write-perf-db ~":                        "needs a value",
		"TRT_LLM_BRANCH=":                          "needs a value",
		"--gpu GB400":                              `unknown GPU "GB400"`,
		"RUN_GB30=false":                           `unknown GPU "GB30"`,
		"RUN_GB200=yes":                            "true or false",
		"--gpu GB200 RUN_GB200=false":              "both asked for and turned off",
		"--failed-rerun 99":                        "from 0 to 5",
		"--test-model a TEST_MODEL=b":              "given twice",
		"--test-model a b":                         "joined by and",
		"--test-model a and":                       "joined by and",
		"--test-model (a":                          "joined by and",
		"--test-model a) or (b":                    "joined by and",
		"--test-list ../a.txt":                     "path of one list",
		"--test-list a.txt b.txt":                  "path of one list",
		"--test-list llama3":                       "neither a .txt file nor a test id",
		"--test-list x" + fake.KimiShort:           `did you mean "` + fake.KimiShort,
		"--gpu GB200 --test-list " + fake.KimiLong: "none of the tests supports GB200",
		"--install-mode source --wheel-url https://example.com/a.whl": "leave out the URL or the mode",
	} {
		_, err := tryPlan(line, nil)
		expectText(t, err, want)
	}
}

func TestNoValueTakesWhatAShellWouldActOn(t *testing.T) {
	valid := texts{
		"--gpu": "GB200", "--test-list": "wideep_perf_a", "--test-model": "ab", "--install-mode": "none", "--docker-image": "a/b:c", "--wheel-url": "https://a/b",
		"--llm-version": "12", "--failed-rerun": "1", "--write-perf-db": "true", "--branch": "ab", "--repo": "a/bc",
	}
	for _, flag := range disagg.Flags {
		value := valid[flag.Name]
		if _, err := disagg.Parse([]string{flag.Name, value}); err != nil {
			t.Errorf("%s %s: %v", flag.Name, value, err)
		}
		for _, harm := range append(strings.Split("$`\"'\\;&|<>(){}*?!~[\x00é", ""), "\n-x", " -x") {
			for _, hostile := range []string{value + harm, harm + value, value[:len(value)-1] + harm + value[len(value)-1:]} {
				if options, err := disagg.Parse([]string{flag.Name + "=" + hostile}); err == nil {
					t.Errorf("%s takes %q: %v", flag.Name, hostile, options)
				}
			}
		}
	}
}

func TestChangedConfigsSelectTheirTestsAndGPUs(t *testing.T) {
	changes := edited(fake.KimiLong, "max_batch_size: 64", "max_batch_size: 32")
	maps.Copy(changes, edited(fake.LlamaWide, "# A made-up test.", "# Only a comment."))
	p := plan(t, "", changes)
	expect(t, "tests", p.Tests, []disagg.Test{{ID: fake.KimiLong, Chains: []string{"GB300"}, GPUs: 48}})
	expect(t, "variables", []string{p.Variables[list], p.Variables["RUN_GB200"], p.Variables["RUN_GB300"]}, []string{node(fake.KimiLong), "false", "true"})
	if filter, sent := p.Variables["TEST_MODEL"]; !sent || filter != "" || !p.Inferred {
		t.Errorf("the pipeline's own filter could hide the test: %+v", p)
	}
	for _, line := range []string{"--test-model llama3", "--branch main", "--test-list " + fake.KimiShort} {
		if p := plan(t, line, changes); p.Inferred || strings.Contains(p.Variables[list], fake.KimiLong) {
			t.Errorf("%s runs the changed test: %+v", line, p)
		}
	}
}

func TestConfigsTellWhatTheyCan(t *testing.T) {
	const id = "disagg_perf_new"
	both := []string{"GB200", "GB300"}
	for config, want := range map[string]disagg.Test{
		"a: 1":                              {ID: id, Chains: both},
		"metadata: {supported_gpus: GB200}": {ID: id, Chains: both[:1]},
		"hardware: {gpus_per_node: 0}":      {ID: id, Chains: both},
		"hardware: {gpus_per_node: 4, num_ctx_servers: many, num_gen_servers: 1}": {ID: id, Chains: both},
		"hardware: {gpus_per_node: 4, num_ctx_servers: 3, num_gen_servers: 1}\nworker_config: {ctx: {tensor_parallel_size: 2}, " +
			"gen: {tensor_parallel_size: 3, pipeline_parallel_size: 2, context_parallel_size: 3}}": {ID: id, Chains: both, GPUs: 3*4 + 20},
	} {
		expect(t, config, plan(t, "", texts{fake.ConfigPath(id): config}).Tests, []disagg.Test{want})
	}
}

func TestConfigsThatCannotRunAreRefused(t *testing.T) {
	many := texts{}
	for i := range 301 {
		many[fake.ConfigPath(fmt.Sprint("disagg_perf_", i))] = "a: 1"
	}
	for want, changes := range map[string]texts{
		"cannot be read":      {fake.ConfigPath(fake.KimiShort): "a: [1"},
		"is not a mapping":    {fake.ConfigPath(fake.KimiShort): ""},
		"would reach a shell": {fake.ConfigPath("disagg_perf_$(id)"): "a: 1"},
		"301 tests":           many,
	} {
		_, err := tryPlan("", changes)
		expectText(t, err, want)
	}
	_, err := tryPlan("--test-list testlist/custom.txt", texts{fake.Tests + "/testlist/custom.txt": "# none\n"})
	expectText(t, err, "names no test")
}

func TestAListInTheRepositoryTellsItsTests(t *testing.T) {
	content := "# two\r\n\r\n" + node(fake.KimiShort) + "\r\n" + node("wideep_perf_gone") + "\r\n" + fake.LlamaWide + "\r\n"
	p := plan(t, "--test-list testlist/new.txt", texts{fake.Tests + "/testlist/new.txt": content})
	expect(t, "tests", p.Tests, []disagg.Test{{ID: fake.KimiShort, Chains: []string{"GB200", "GB300"}, GPUs: 20}})
}

func TestWarnings(t *testing.T) {
	for line, want := range map[string]string{
		"":                                "default test list under its default filter",
		"TEST_MODEL=":                     "the whole of its default test list",
		"--install-mode wheel":            "latest post-merge wheel",
		"--install-mode none":             "not the code under test",
		"RUN_GB200=false RUN_GB300=false": "means all GPUs",
		"--test-list testlist/absent.txt": "The head has no testlist/absent.txt",
		"--test-list " + fake.KimiLong:    "Left out GB200",
		"--gpu GB200 --test-list testlist/wideep.txt": "not run: " + fake.KimiLong,
	} {
		expectText(t, plan(t, line, nil).Warnings, want)
	}
	expect(t, "warnings", plan(t, "--test-list "+fake.KimiShort, nil).Warnings, nil)
}

func TestOnlyTheHeadIsThePullRequests(t *testing.T) {
	for line, want := range map[string]bool{"": false, "--branch " + sha + " --repo DEV/llm": false, "--branch main": true, "--repo other/llm": true} {
		expect(t, line, plan(t, line, nil).Foreign, want)
	}
}

func TestAnotherGPUIsOneMoreWord(t *testing.T) {
	more, tree := settings, repo.FromFiles(sha, fake.ExampleFiles())
	more.GPUs = append(slices.Clone(more.GPUs), "GB200_LYRIS", "GB400")
	options, _ := disagg.Parse(split("RUN_GB200LYRIS=true --test-list " + fake.KimiShort))
	p, err := disagg.Plan(options, more, source, tree, tree)
	expect(t, "error", err, nil)
	expect(t, "GPUs", p.GPUs, []string{"GB200_LYRIS"})
	expect(t, "variables", []string{p.Variables["RUN_GB200"], p.Variables["RUN_GB200LYRIS"], p.Variables["RUN_GB400"]}, []string{"false", "true", "false"})
}

func TestPlanNeedsAProjectAHeadAndItsFiles(t *testing.T) {
	empty := repo.FromFiles(sha, nil)
	_, err := disagg.Plan(disagg.Options{}, repo.DisaggSettings{}, source, empty, empty)
	expectText(t, err, "add disagg: {project")
	_, err = disagg.Plan(disagg.Options{}, settings, disagg.Source{SHA: sha}, empty, empty)
	expectText(t, err, "name it with --repo")
	_, err = disagg.Plan(disagg.Options{}, settings, disagg.Source{Repository: "a/b"}, empty, empty)
	expectText(t, err, "full SHA")

	entries := map[string]repo.Entry{fake.ConfigPath(fake.KimiShort): {ID: "blob"}}
	unreachable := repo.NewSnapshot(sha, entries, func(string) ([]byte, error) { return nil, os.ErrDeadlineExceeded }, repo.NewCache(1<<20))
	_, err = disagg.Plan(disagg.Options{}, settings, source, empty, unreachable)
	if _, passing := errors.AsType[*repo.SourceError](err); !passing {
		t.Errorf("a file that could not be fetched gives %v", err)
	}
}

func TestTheManualNamesEveryFlag(t *testing.T) {
	manual, err := os.ReadFile("../../docs/disagg.md")
	expect(t, "error", err, nil)
	for _, flag := range disagg.Flags {
		if !strings.Contains(string(manual), "`"+flag.Name+"`") || !strings.Contains(string(manual), "`"+flag.Variable+"`") {
			t.Errorf("the manual lacks %s or %s", flag.Name, flag.Variable)
		}
	}
}

func TestHeadWithoutTheTestsFolderIsRefused(t *testing.T) {
	base, head := repo.FromFiles("base", fake.ExampleFiles()), repo.FromFiles(sha, texts{"tests/scripts/perf/disaggregated/a.yaml": "a: 1"})
	for line, refused := range map[string]bool{"": true, "--test-list " + fake.KimiShort: true, "--test-model kimi": true, "--branch release/1.0": false} {
		options, err := disagg.Parse(split(line))
		if err != nil {
			t.Fatal(err)
		}
		_, err = disagg.Plan(options, settings, source, base, head)
		expect(t, line, strings.Contains(fmt.Sprint(err), "the head has no folder "+fake.Tests), refused)
	}
}
