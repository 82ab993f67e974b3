package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// The workflow inputs that the bot fills in.
const (
	InputCommand = "generate-cli-command"
	InputJobs    = "jobs"
	InputRef     = "ref"
	InputName    = "test-name"
)

// Switches whose bearing on results is known: none, and on agentic jobs alone.
const (
	inputFailFast = "fail-fast"
	// InputFast shortens agentic jobs.
	InputFast = "agentx-fast"
)

// Workflow is what a workflow file tells about how to start it.
type Workflow struct {
	Path string
	// Missing means that there is no such file, and the rest is assumed.
	Missing bool

	inputs  map[string]repo.Input
	runName string
	// OneMatrix means that all jobs go through one matrix, which then must not
	// mix single-node and multi-node jobs.
	OneMatrix bool
	// calls are the repository's reusable workflows that it uses.
	calls []string
}

var matrixSource = regexp.MustCompile(`(?:needs\.[\w-]+\.outputs|inputs)\.[\w-]+`)

// ReadWorkflow reads a workflow file. An error in it is a *yamldoc.Error.
func ReadWorkflow(tree *repo.Snapshot, path string) (Workflow, error) {
	root, err := tree.YAML(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Workflow{Path: path, Missing: true}, nil
	}
	if err != nil {
		return Workflow{}, err
	}
	w := Workflow{Path: path, inputs: map[string]repo.Input{}, runName: root.Get("run-name").Scalar()}
	for _, input := range root.Get("on").Get("workflow_dispatch").Get("inputs").Entries() {
		w.inputs[input.Name] = repo.ReadInput(input.Value)
	}
	sources := map[string]bool{}
	for _, job := range root.Get("jobs").Entries() {
		if called, local := repo.LocalUse(job.Value.Get("uses").Scalar()); local {
			w.calls = append(w.calls, called)
		}
		if source := matrixSource.FindString(job.Value.Get("strategy").Get("matrix").Canonical()); source != "" {
			sources[source] = true
		}
	}
	w.OneMatrix = len(sources) <= 1
	return w, nil
}

// assume fills in a missing workflow as InferenceX had it with this schema.
func (w Workflow) assume(schema matrix.Schema) Workflow {
	if !w.Missing {
		return w
	}
	w.inputs = map[string]repo.Input{InputCommand: {Required: true}}
	w.runName = "inputs." + InputCommand
	if schema > matrix.SchemaOriginal {
		w.inputs[InputRef], w.inputs[InputName] = repo.Input{}, repo.Input{}
		w.runName = "inputs." + InputName
	}
	if schema == matrix.SchemaScenarios {
		w.inputs[inputFailFast], w.inputs[InputFast] = repo.Input{}, repo.Input{}
	}
	w.OneMatrix = schema < matrix.SchemaScenarios
	return w
}

// Declares reports whether the workflow can be dispatched with the input.
func (w Workflow) Declares(input string) bool {
	_, declared := w.inputs[input]
	return declared
}

// JobsMode reports whether the workflow takes the exact list of jobs, rather
// than a command for the repository's generator.
func (w Workflow) JobsMode() bool { return w.Declares(InputJobs) }

// Requires reports whether a dispatch must give the input.
func (w Workflow) Requires(input string) bool { return w.inputs[input].Required }

// InputNames lists the inputs in sorted order.
func (w Workflow) InputNames() []string { return slices.Sorted(maps.Keys(w.inputs)) }

// TitleShows reports whether a run's title shows any text that is sent in the input.
func (w Workflow) TitleShows(input string) bool {
	return w.Declares(input) && w.inputs[input].TakesAnyText() && strings.Contains(w.runName, "inputs."+input)
}

// CheckInputs refuses a value that GitHub would.
func (w Workflow) CheckInputs(inputs map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if err := w.inputs[name].Check(inputs[name]); err != nil {
			return fmt.Errorf("the input %s of %s %w; change the value, or the input's type", name, w.Path, err)
		}
	}
	return nil
}

// RunsBenchmarks reports whether the workflow at path is the one that sweeps
// dispatch, calls it, or shares a reusable workflow with it.
func RunsBenchmarks(tree *repo.Snapshot, settings repo.Settings, path string) (bool, error) {
	ours, ourErr := ReadWorkflow(tree, settings.WorkflowPath())
	theirs, theirErr := ReadWorkflow(tree, path)
	benchmarks := slices.Concat(ours.calls, []string{settings.WorkflowPath()})
	shared := slices.ContainsFunc(append(theirs.calls, path), func(file string) bool { return slices.Contains(benchmarks, file) })
	return shared, cmp.Or(ourErr, theirErr)
}
