package sweep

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
	inputCommand = "generate-cli-command"
	inputJobs    = "jobs"
	inputRef     = "ref"
	inputName    = "test-name"
)

// Switches whose bearing on results is known: none, and on agentic jobs alone.
const (
	inputFailFast = "fail-fast"
	inputFast     = "agentx-fast"
)

// Workflow is what a workflow file tells about how to start it.
type Workflow struct {
	Path string
	// Missing means that there is no such file, and the rest is assumed.
	Missing bool

	inputs  map[string]repo.Input
	runName string
	// oneMatrix means that all jobs go through one matrix, which then must not
	// mix single-node and multi-node jobs.
	oneMatrix bool
	// calls are the repository's reusable workflows that it uses.
	calls []string
	// templates are the files that have the steps of its matrices' jobs.
	templates []string
}

var matrixSource = regexp.MustCompile(`(?:needs\.[\w-]+\.outputs|inputs)\.[\w-]+`)

// ReadWorkflow reads a workflow file. A fault in it is a *yamldoc.Error.
func ReadWorkflow(tree *repo.Snapshot, path string) (Workflow, error) {
	root, err := tree.YAML(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Workflow{Path: path, Missing: true}, nil
	} else if err != nil {
		return Workflow{}, err
	}
	w := Workflow{Path: path, inputs: map[string]repo.Input{}, runName: root.Get("run-name").Scalar()}
	for _, input := range root.Get("on").Get("workflow_dispatch").Get("inputs").Entries() {
		w.inputs[input.Name] = repo.ReadInput(input.Value)
	}
	sources := map[string]bool{}
	for _, job := range root.Get("jobs").Entries() {
		steps := path
		if called, local := repo.LocalUse(job.Value.Get("uses").Scalar()); local {
			w.calls, steps = append(w.calls, called), called
		}
		if source := matrixSource.FindString(job.Value.Get("strategy").Get("matrix").Canonical()); source != "" {
			sources[source], w.templates = true, append(w.templates, steps)
		}
	}
	w.oneMatrix = len(sources) <= 1
	return w, nil
}

// assume fills in a missing workflow as InferenceX had it with this schema.
func (w Workflow) assume(schema matrix.Schema) Workflow {
	if !w.Missing {
		return w
	}
	w.inputs, w.runName = map[string]repo.Input{inputCommand: {Required: true}}, "inputs."+inputCommand
	if schema > matrix.SchemaOriginal {
		w.inputs[inputRef], w.inputs[inputName] = repo.Input{}, repo.Input{}
		w.runName = "inputs." + inputName
	}
	if schema == matrix.SchemaScenarios {
		w.inputs[inputFailFast], w.inputs[inputFast] = repo.Input{}, repo.Input{}
	}
	w.oneMatrix = schema < matrix.SchemaScenarios
	return w
}

// Declares reports whether the workflow can be dispatched with the input.
func (w Workflow) Declares(input string) bool {
	_, declared := w.inputs[input]
	return declared
}

// JobsMode reports whether the workflow takes the exact list of jobs, rather
// than a command for the repository's generator.
func (w Workflow) JobsMode() bool { return w.Declares(inputJobs) }

func (w Workflow) inputNames() []string { return slices.Sorted(maps.Keys(w.inputs)) }

// prints reports whether a run's title shows any text that is sent in the input.
func (w Workflow) prints(input string) bool {
	return w.Declares(input) && w.inputs[input].TakesAnyText() && strings.Contains(w.runName, "inputs."+input)
}

// checkInputs refuses a value that GitHub would.
func (w Workflow) checkInputs(inputs map[string]string) error {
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
