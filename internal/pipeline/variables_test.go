package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"sweepbot/internal/lists"
	"sweepbot/internal/results"
)

// validated is the example's first chain after its variables were read. They are NAME=VALUE, with | between.
func validated(t *testing.T, typed string) (*Chain, error) {
	t.Helper()
	profiles := mustLoad(t)
	chain := &Chain{Profile: profiles.Chains[0], Profiles: profiles, Env: EnvironmentOf(strings.Split("SWEEPBOT_DATABASE=db|"+typed, "|"))}
	return chain, chain.readVariables()
}

func TestVariablesAsPeopleTypeThem(t *testing.T) {
	const node = "test_disagg.py::TestDisaggBenchmark::test_benchmark[wideep_perf_a]"
	for _, c := range []struct{ typed, name, want string }{
		{"", filterVariable, "kimi-k2 and 1k1k"},
		{"", repositoryVariable, "example/TensorRT-LLM"},
		{"TEST_MODEL=", filterVariable, ""},
		{`TEST_MODEL="llama3-70b and gpt4"`, filterVariable, "llama3-70b and gpt4"},
		{`DOCKER_IMAGE=""`, imageVariable, ""},
		{"TRT_LLM_BRANCH= release/1.0\r", branchVariable, "release/1.0"},
		{"INSTALL_MODE=", modeVariable, "wheel"},
		{"INSTALL_MODE=Source", modeVariable, "source"},
		{"FAILED_RERUN='2'", rerunVariable, "2"},
		{"DOCKER_IMAGE=/custom/path/image.sqsh|WHEEL_URL=https://custom-url/wheel.whl", wheelVariable, "https://custom-url/wheel.whl"},
		{listVariable + "=./testlist/custom.txt", listVariable, "testlist/custom.txt"},
		{listVariable + "=wideep_perf_a a.py::b", listVariable, node + "\na.py::b"},
		{listVariable + "=# Last night's\r\n" + node + "\r\n\r\n", listVariable, node},
		{"RUN_LINT=true|RUN_GB400=false|TRT_LLM_REPO=my-org/my-fork|FORK_GITHUB=true", repositoryVariable, "my-org/my-fork"},
	} {
		chain, err := validated(t, c.typed)
		expectError(t, c.typed, err, "")
		expect(t, c.typed, chain.state.Variables[c.name], c.want)
	}
}

func TestBadVariablesAreRefusedAndNotRepeated(t *testing.T) {
	for typed, want := range map[string]string{
		"GPU=hunter2":                                   "GPU cannot be set",
		"RUNNER_TAG=hunter2":                            "RUNNER_TAG cannot be set",
		"HOST=hunter2":                                  "HOST cannot be set",
		"RUN_GB200=True":                                "in lower case",
		"RUN_GB400=true":                                "names no cluster",
		"run_gb200=true":                                "names no cluster",
		"TRT_LLM_BRANCH=a;hunter2":                      "TRT_LLM_BRANCH is not valid",
		"TRT_LLM_BRANCH=--upload-pack=hunter2":          "TRT_LLM_BRANCH is not valid",
		"TEST_MODEL=hunter2 and":                        "joined by and",
		"WHEEL_URL=https://ci:hunter2@example.com/a":    "no password",
		listVariable + "=a.py::b[$(hunter2)]":           "pytest node ids",
		listVariable + "=../hunter2.txt":                "the path of one list",
		"TEST_TIME=4:00":                                "HOURS:MM:SS",
		"TIMEOUT=1h":                                    "number of seconds",
		"REPORT_DIR=hunter2":                            "where /sweep disagg looks",
		"CLUSTER_USERNAME=-oProxyCommand=hunter2":       "a user's name",
		"DOCKER_IMAGE=image.sqsh":                       "absolute path",
		"INSTALL_MODE=source|WHEEL_URL=https://a/b.whl": "clear the first",
		"FORK_GITHUB=false|TRT_LLM_REPO=a/b":            "change one",
		"SWEEPBOT_DATABASE=":                            "no database is named",
	} {
		_, err := validated(t, typed)
		expectError(t, typed, err, want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s: the error repeats the value: %v", typed, err)
		}
	}
}

func TestRunVariablesChooseChains(t *testing.T) {
	for typed, want := range map[string]string{
		"":                                "GB200 GB300",
		"RUN_GB200=false RUN_GB300=false": "GB200 GB300",
		"RUN_GB200=true":                  "GB200",
		"RUN_GB200=false RUN_GB300=true":  "GB300",
	} {
		chains, err := mustLoad(t).Selected(EnvironmentOf(strings.Fields(typed)))
		expectError(t, typed, err, "")
		expect(t, typed, strings.Join(lists.Map(chains, func(p Profile) string { return p.GPU }), " "), want)
	}
}

func TestOnlyTheUsualRunOfTheDefaultBranchIsABaseline(t *testing.T) {
	for typed, baseline := range map[string]bool{
		"":                                true,
		"INSTALL_MODE=source":             true,
		"INSTALL_MODE=none":               false,
		"TRT_LLM_BRANCH=feature":          false,
		"TRT_LLM_REPO=dev/TensorRT-LLM":   false,
		"DOCKER_IMAGE=other:1":            false,
		"WHEEL_URL=https://a/patched.whl": false,
	} {
		chain, err := validated(t, typed)
		expectError(t, typed, err, "")
		expect(t, typed, chain.standing() == results.DefaultBranch, baseline)
	}
}
