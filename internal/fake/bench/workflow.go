// Package bench works out what a benchmark workflow would do with its inputs:
// the jobs, their names, and artifacts with simulated measurements. It runs nothing.
//
// It shares only the generator with the bot, so that a fault in the bot's
// planning or its matching of results cannot hide here too.
package bench

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/yamldoc"
)

const (
	commandInput = "generate-cli-command"
	jobsInput    = "jobs"
)

// Workflow is a workflow file that can be dispatched.
type Workflow struct {
	name, runName string
	inputs        map[string]input
	layout        layout
	entrance      entrance
}

type input struct {
	required bool
	fallback string
	// choices are empty where any text will do.
	choices []string
}

// ParseWorkflow reads a workflow file. Its errors are in GitHub's words.
func ParseWorkflow(file string, text []byte) (Workflow, error) {
	doc, fault := yamldoc.Parse(file, text)
	if fault != nil {
		return Workflow{}, fmt.Errorf("failed to parse workflow: %w", fault)
	}
	// YAML 1.1 reads a bare "on" as true.
	dispatch := cmp.Or(doc.Get("on"), doc.Get("true")).Get("workflow_dispatch")
	if dispatch == nil {
		return Workflow{}, errors.New("Workflow does not have 'workflow_dispatch' trigger")
	}
	w := Workflow{name: cmp.Or(doc.Get("name").Scalar(), file), runName: doc.Get("run-name").Scalar(), inputs: map[string]input{}}
	w.entrance = entranceOf(doc)
	for _, field := range dispatch.Get("inputs").Entries() {
		w.inputs[field.Name] = parseInput(field.Value)
	}
	if _, declared := w.inputs[jobsInput]; !declared {
		w.layout = layoutOf(doc.Get("jobs"))
	}
	return w, nil
}

func parseInput(node *yamldoc.Node) input {
	in := input{fallback: node.Get("default").Scalar()}
	in.required, _ = node.Get("required").Bool()
	if node.Get("type").Scalar() == "boolean" {
		in.choices = []string{"true", "false"}
	}
	for _, option := range node.Get("options").Elements() {
		in.choices = append(in.choices, option.Scalar())
	}
	return in
}

// layoutOf tells the generator-mode layouts apart by what feeds their matrices.
func layoutOf(jobs *yamldoc.Node) layout {
	var sources []string
	for _, job := range jobs.Entries() {
		if matrix := job.Value.Get("strategy").Get("matrix"); matrix != nil {
			sources = append(sources, matrix.Canonical())
		}
	}
	switch {
	case len(sources) <= 1:
		return oneMatrix
	case len(slices.Compact(sources)) == 1:
		return sharedList
	}
	return separateLists
}

// Accept checks a dispatch's inputs, and returns them with the defaults added.
// Its errors are in GitHub's words.
//
//nolint:staticcheck // GitHub's words start with a capital.
func (w Workflow) Accept(given map[string]string) (map[string]string, error) {
	unexpected := slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(name string) bool {
		_, declared := w.inputs[name]
		return declared
	})
	if len(unexpected) > 0 {
		return nil, fmt.Errorf("Unexpected inputs provided: %q", unexpected)
	}
	inputs := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(w.inputs)) {
		declared := w.inputs[name]
		value := cmp.Or(given[name], declared.fallback)
		switch {
		case value == "" && declared.required:
			return nil, fmt.Errorf("Required input '%s' not provided", name)
		case value != "" && declared.choices != nil && !slices.Contains(declared.choices, value):
			return nil, fmt.Errorf("Provided value '%s' for input '%s' not in the list of allowed values", value, name)
		}
		inputs[name] = value
	}
	return inputs, nil
}

// Title is the run's display title.
func (w Workflow) Title(inputs map[string]string) string {
	return cmp.Or(strings.TrimSpace(expand(w.runName, inputs)), w.name)
}

var expression = regexp.MustCompile(`\$\{\{(.*?)\}\}`)

// expand evaluates each ${{ a || b }} of inputs and quoted text. Anything else is empty.
func expand(template string, inputs map[string]string) string {
	return expression.ReplaceAllStringFunc(template, func(match string) string {
		for operand := range strings.SplitSeq(expression.FindStringSubmatch(match)[1], "||") {
			operand = strings.TrimPrefix(strings.TrimSpace(operand), "github.event.")
			if name, isInput := strings.CutPrefix(operand, "inputs."); isInput && inputs[name] != "" {
				return inputs[name]
			} else if strings.HasPrefix(operand, "'") && operand != "''" {
				return strings.Trim(operand, "'")
			}
		}
		return ""
	})
}
