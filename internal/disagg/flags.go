package disagg

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sweepbot/internal/words"
)

// TokenVariable carries the token by which a pipeline is found again when the
// reply to its creation is lost. The pipeline itself ignores it.
const TokenVariable = "SWEEPBOT_TOKEN" //nolint:gosec // A variable's name, and its value is no secret either.

// The pipeline's variables.
const (
	testType     = "TEST_TYPE"
	runPrefix    = "RUN_"
	testModel    = "TEST_MODEL"
	testList     = "DISAGG_MULTI_NODE_TEST_LIST"
	installMode  = "INSTALL_MODE"
	wheelURL     = "WHEEL_URL"
	dockerImage  = "DOCKER_IMAGE"
	writePerfDB  = "WRITE_PERF_DB"
	sourceRepo   = "TRT_LLM_REPO"
	sourceBranch = "TRT_LLM_BRANCH"
	failedRerun  = "FAILED_RERUN"
	forkGitHub   = "FORK_GITHUB"
)

const gpuFlag = "--gpu"

// Flag is one choice of /sweep disagg, which can be typed by its name or as its variable.
type Flag struct {
	Name, Placeholder, Variable, Help string

	// read checks the words of a value, and returns it as the pipeline wants it.
	read func(values []string) (string, error)
	// impliedValue is the value of the flag when it is given without one.
	impliedValue string
	// mayBeEmpty allows NAME= with nothing after it, or with empty quotes.
	mayBeEmpty bool
}

// Flags feed the parser, the help reply and the reference page.
var Flags = []Flag{
	{Name: gpuFlag, Placeholder: "GPU…", Variable: runPrefix + "<GPU>", Help: "The chains to run. With none, all that the settings list."},
	{Name: "--test-list", Placeholder: "FILE.txt or ID…", Variable: testList, read: readTestList,
		Help: "A list in the repository, or test ids. With no list or filter, the tests whose configs changed."},
	{Name: "--test-model", Placeholder: "EXPRESSION", Variable: testModel, read: readFilter, mayBeEmpty: true,
		Help: "A pytest -k filter on the list, such as \"kimi-k2 and 1k1k\"."},
	{Name: "--install-mode", Placeholder: "MODE", Variable: installMode, read: oneOf("source", "wheel", "none"),
		Help: "source, wheel or none. The default, source, builds the pull request."},
	{Name: "--docker-image", Placeholder: "IMAGE", Variable: dockerImage, mayBeEmpty: true,
		read: matching(`/?\w[\w./:@+-]*(#\w[\w./:@+-]*)?`, "an image's name or the path of a .sqsh file"),
		Help: "An image or a .sqsh file. With none, the pipeline chooses."},
	{Name: "--wheel-url", Placeholder: "URL", Variable: wheelURL, mayBeEmpty: true,
		read: matching(`https?://\w[\w.:-]*/[\w./%+-]+`, "an http or https address with no password or query"),
		Help: "A wheel to install, which implies wheel mode."},
	{Name: "--llm-version", Placeholder: "VERSION", Variable: "LLM_VERSION", read: matching(`\w[\w.+-]*`, "a version such as 1.2.0rc5"),
		Help: "The pipeline's LLM version."},
	{Name: "--failed-rerun", Placeholder: "N", Variable: failedRerun, read: matching(`[0-5]`, "a number from 0 to 5"),
		Help: "How often the pipeline reruns failed tests, up to 5."},
	{Name: "--write-perf-db", Placeholder: "[true or false]", Variable: writePerfDB, read: readBool, impliedValue: "true",
		Help: "Also write to the pipeline's own performance database."},
	{Name: "--branch", Placeholder: "BRANCH", Variable: sourceBranch, read: readBranch,
		Help: "Test this branch instead of the head. The results do not count as the pull request's."},
	{Name: "--repo", Placeholder: "OWNER/NAME", Variable: sourceRepo, read: readRepository,
		Help: "Fetch from this repository. The results do not count as the pull request's."},
}

// fixedVariables variables appear in the pipeline's guide, but have one value that fits a pull request.
var fixedVariables = []Flag{
	{Variable: testType, Placeholder: "disagg", read: oneOf("disagg")},
	{Variable: forkGitHub, Placeholder: "true", read: oneOf("true")},
}

// chainVariables variables are set by each chain. Sending one would override it in every chain.
var chainVariables = map[string]string{
	"GPU":               "its GPU",
	"RUNNER_TAG":        "its runner",
	"HOST":              "its cluster's login host",
	"CLUSTER_PARTITION": "its Slurm partition",
}

// internalVariables variables appear in the pipeline's guide. They are listed so that they are not reported as misspellings.
var internalVariables = []string{"CLUSTER_USERNAME", "TENSORRT_VERSION", "CUDA_VERSION", "REPORT_DIR", "TIMEOUT", "TEST_TIME", "SCHEDULE_TYPE"}

// CheckValue checks the value of a variable that one of the Flags stands for, and returns it in the pipeline's spelling.
func CheckValue(variable, value string) (string, error) {
	flag, err := flagFor(variable)
	if err != nil {
		return "", err
	}
	return flag.read(strings.Fields(value))
}

// ChainVariables are those that each chain sets for itself.
func ChainVariables() []string { return slices.Sorted(maps.Keys(chainVariables)) }

func flagFor(typed string) (Flag, error) {
	variable := strings.ToUpper(strings.ReplaceAll(strings.TrimLeft(typed, "-"), "-", "_"))
	if slices.Contains(internalVariables, variable) {
		return Flag{}, fmt.Errorf("%s cannot be set from a pull request; leave it out, or change it in the pipeline's GitLab project", typed)
	}
	if what, refused := chainVariables[variable]; refused && !strings.EqualFold(typed, gpuFlag) {
		return Flag{}, fmt.Errorf("%s cannot be set: each chain sets %s itself, and a value from outside would override that in every chain; choose chains with --gpu", typed, what)
	}
	unknown := &words.UnknownError{What: "flag", Name: typed}
	for _, flag := range slices.Concat(Flags, fixedVariables) {
		name := flag.Name
		if !strings.HasPrefix(typed, "-") {
			name, unknown.What = flag.Variable, "variable"
		}
		if strings.EqualFold(name, typed) {
			return flag, nil
		}
		if name != "" {
			unknown.Valid = append(unknown.Valid, name)
		}
	}
	return Flag{}, unknown
}
