package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sweepbot/internal/disagg"
	"sweepbot/internal/lists"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// The variables that the stages read.
const (
	typeVariable       = "TEST_TYPE"
	repositoryVariable = "TRT_LLM_REPO"
	branchVariable     = "TRT_LLM_BRANCH"
	forkVariable       = "FORK_GITHUB"
	imageVariable      = "DOCKER_IMAGE"
	modeVariable       = "INSTALL_MODE"
	wheelVariable      = "WHEEL_URL"
	listVariable       = "DISAGG_MULTI_NODE_TEST_LIST"
	filterVariable     = "TEST_MODEL"
	rerunVariable      = "FAILED_RERUN"
	writeVariable      = "WRITE_PERF_DB"
	userVariable       = "CLUSTER_USERNAME"
	testTimeVariable   = "TEST_TIME"
	timeoutVariable    = "TIMEOUT"
	databaseVariable   = "SWEEPBOT_DATABASE"
	runPrefix          = "RUN_"
)

// versionVariables only describe a run. They go to its commands, and are stored with its results.
var versionVariables = []string{"LLM_VERSION", "TENSORRT_VERSION", "CUDA_VERSION"}

// The install modes.
const (
	noInstall     = "none"
	wheelInstall  = "wheel"
	sourceInstall = "source"
)

// Variable is one choice that a pipeline is started with.
type Variable struct {
	Name, Default, Help string
	// check returns a value in its one spelling. With none, the rule is that of /sweep disagg.
	// No error repeats the value, in which GitLab may have expanded a secret.
	check func(value string) (string, error)
	// mayBeEmpty makes an empty value a choice. Otherwise it stands for the default.
	mayBeEmpty bool
}

// VariableTable feeds the validate stage, the generated file and the reference page.
var VariableTable = []Variable{
	{Name: typeVariable, Help: "Set it to disagg to run the pipeline in GitLab."},
	{Name: repositoryVariable, Help: "The repository to test, as OWNER/NAME."},
	{Name: branchVariable, Help: "The branch, tag or full SHA to test."},
	{Name: forkVariable, Default: "true", check: checkBool, Help: "With false, no other repository than the profiles' own is accepted."},
	{Name: imageVariable, mayBeEmpty: true, Help: "An image, or a .sqsh file on the cluster. With none, the image that the commit names."},
	{Name: modeVariable, Default: wheelInstall, Help: "source builds the commit, wheel installs a wheel, and none uses the library in the image."},
	{Name: wheelVariable, mayBeEmpty: true, Help: "The wheel to install. With none, the latest post-merge one."},
	{Name: listVariable, check: checkList, Help: "A .txt file in the tests' folder, or the tests themselves."},
	{Name: filterVariable, mayBeEmpty: true, Help: "A filter on the list's names, written as for pytest -k."},
	{Name: rerunVariable, Default: "0", Help: "How often failed tests run again, up to 5."},
	{Name: writeVariable, Default: "true", Help: "Store the results in the performance database."},
	{Name: userVariable, mayBeEmpty: true, check: matching(`\w[\w.-]*`, "a user's name"), Help: "Another account to log in as than the profile's."},
	{Name: testTimeVariable, Default: "4:00:00", check: checkSlurmTime, Help: "The time limit of each Slurm job that a test submits."},
	{Name: timeoutVariable, Default: "3600", check: matching(`[1-9]\d{0,5}`, "a number of seconds"), Help: "Seconds for each stage that has no timeout of its own."},
	{Name: "REPORT_DIR", Default: outputFolder, check: matching(outputFolder, outputFolder+", where /sweep disagg looks"), Help: "The folder of results. It cannot be changed."},
	{Name: versionVariables[0], mayBeEmpty: true, Help: "Given to the commands, and stored with the results."},
	{Name: versionVariables[1], mayBeEmpty: true, check: checkVersion, Help: "Given to the commands, and stored with the results."},
	{Name: versionVariables[2], mayBeEmpty: true, check: checkVersion, Help: "Given to the commands, and stored with the results."},
}

func matching(pattern, want string) func(string) (string, error) {
	return func(value string) (string, error) {
		if mustMatch(value, pattern, "") != nil {
			return "", errors.New("it must be " + want)
		}
		return value, nil
	}
}

var checkVersion = matching(`\w[\w.+-]{0,99}`, "a version such as 12.8")

func checkBool(value string) (string, error) { return disagg.CheckValue(writeVariable, value) }

func checkSlurmTime(value string) (string, error) { return value, SlurmTime(value).Validate() }

func isListFile(list string) bool {
	return strings.HasSuffix(list, ".txt") && len(strings.Fields(list)) == 1
}

// checkList takes one list's path, or tests with spaces or newlines between. It writes those one to a line.
func checkList(value string) (string, error) {
	if isListFile(value) {
		return disagg.CheckValue(listVariable, strings.TrimPrefix(value, "./"))
	}
	var nodes []string
	for _, line := range parseList(value) {
		nodes = append(nodes, lists.Map(strings.Fields(line), disagg.NodeOf)...)
	}
	if nodes == nil || slices.ContainsFunc(nodes, func(node string) bool { return !nodePattern.MatchString(node) }) {
		return "", errors.New("it must be one .txt file, or test ids or pytest node ids such as test_a.py::test_b[x], with spaces or newlines between")
	}
	return strings.Join(nodes, "\n"), nil
}

func (v Variable) read(value string) (string, error) {
	if value == "" {
		return "", nil
	}
	check := v.check
	if check == nil {
		check = func(value string) (string, error) { return disagg.CheckValue(v.Name, value) }
	}
	value, err := check(value)
	if err != nil {
		return "", fmt.Errorf("%s is not valid: %w", v.Name, err)
	}
	return value, nil
}

func variableNames() []string {
	return lists.Map(VariableTable, func(v Variable) string { return v.Name })
}

// readDefaults lays the variables of a profiles file over the built-in defaults.
func readDefaults(file string, node *yamldoc.Node, source Source) (map[string]string, *yamldoc.Error) {
	defaults := map[string]string{}
	for _, v := range VariableTable {
		defaults[v.Name] = v.Default
	}
	defaults[repositoryVariable] = string(source.Repository)
	defaults[branchVariable] = string(source.DefaultBranch)
	for _, entry := range node.Entries() {
		i := slices.Index(variableNames(), entry.Name)
		if i < 0 {
			return nil, yamldoc.Errorf(file, entry.Line, "%v", unknownVariable(entry.Name))
		}
		value, err := VariableTable[i].read(strings.TrimSpace(entry.Value.Scalar()))
		if err != nil {
			return nil, yamldoc.Errorf(file, entry.Line, "%v", err)
		}
		if value != "" {
			defaults[entry.Name] = value
		}
	}
	return defaults, nil
}

func unknownVariable(name string) error {
	if slices.Contains(disagg.ChainVariables(), name) {
		return forbiddenError(name)
	}
	return &words.UnknownError{What: "variable", Name: name, Valid: variableNames()}
}

func forbiddenError(name string) error {
	return fmt.Errorf("%s cannot be set, since each chain takes it from its profile; unset it, and edit the profile or choose chains with RUN_<GPU>", name)
}

// Variables are the checked values that a chain runs with.
type Variables map[string]string

func (v Variables) reruns() int {
	count, _ := strconv.Atoi(v[rerunVariable])
	return count
}

func (v Variables) timeout() time.Duration { return Duration(v[timeoutVariable] + "s").value() }

// Environment is the variables of a process.
type Environment map[string]string

// EnvironmentOf reads NAME=VALUE pairs.
func EnvironmentOf(pairs []string) Environment {
	env := Environment{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

func (e Environment) pairs() []string {
	return lists.Map(slices.Sorted(maps.Keys(e)), func(name string) string { return name + "=" + e[name] })
}

// Assign sets variables that were typed as NAME=VALUE. Unlike the environment's, each must be one of the pipeline's.
func (p *Profiles) Assign(env Environment, assignments []string) error {
	for _, assignment := range assignments {
		name, value, found := strings.Cut(assignment, "=")
		if !found || name == "" {
			return fmt.Errorf("%q is not NAME=VALUE; put quotes around a value that has spaces", words.Clip(assignment, 80))
		}
		if !slices.Contains(variableNames(), name) && !slices.Contains(lists.Map(p.GPUs(), runVariable), name) {
			return unknownVariable(name)
		}
		env[name] = value
	}
	return nil
}

// readVariables checks all the variables, and tells of every mistake at once.
func (p *Profiles) readVariables(env Environment) (Variables, error) {
	var errs []error
	for _, name := range disagg.ChainVariables() {
		if env[name] != "" {
			errs = append(errs, forbiddenError(name))
		}
	}
	values := Variables{}
	for _, v := range VariableTable {
		typed, isSet := env[v.Name]
		typed = unquote(strings.TrimSpace(typed))
		if !isSet || typed == "" && !v.mayBeEmpty {
			typed = p.Defaults[v.Name]
		}
		value, err := v.read(typed)
		values[v.Name] = value
		errs = append(errs, err)
	}
	_, err := p.Selected(env)
	return values, errors.Join(append(errs, err)...)
}

// unquote drops the quotes that people paste from YAML into GitLab's form.
func unquote(value string) string {
	for _, quote := range []string{`"`, "'"} {
		if len(value) >= 2 && strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) {
			return value[1 : len(value)-1]
		}
	}
	return value
}

func runVariable(gpu string) string { return runPrefix + repo.GPU(gpu).Key() }

// gpuSwitch tells RUN_GB400 from a project's other variables, such as RUN_LINT.
var gpuSwitch = regexp.MustCompile(`(?i)^RUN_[A-Z]{1,3}_?\d{2,}\w*$`)

// Selected returns the chains that the RUN_ variables choose, by the generated file's rule:
// those that are true, or all if none is. It refuses a slip that would start all by that rule.
func (p *Profiles) Selected(env Environment) ([]Profile, error) {
	known := lists.Map(p.GPUs(), runVariable)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		switch value := env[name]; {
		case value == "" || value == "false":
		case slices.Contains(known, name) && value != "true":
			return nil, fmt.Errorf("%s must be true or false, in lower case and with no quotes or spaces", name)
		case !slices.Contains(known, name) && gpuSwitch.MatchString(name):
			return nil, fmt.Errorf("%s names no cluster of the profiles, which have %s", name, strings.Join(known, ", "))
		}
	}
	return lists.Prefer(p.Chains, func(profile Profile) bool { return env[runVariable(profile.GPU)] == "true" }), nil
}
