package repo

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

const workflowFolder = ".github/workflows/"

// WorkflowFiles match every workflow of a repository.
var WorkflowFiles = []Pattern{workflowFolder + "*.yml", workflowFolder + "*.yaml"}

// LocalUse gives the path that a workflow's "uses" names, if that is in the same repository.
func LocalUse(uses string) (name string, isLocal bool) {
	for _, prefix := range []string{"./", "$/"} {
		if name, found := strings.CutPrefix(uses, prefix); found {
			return name, true
		}
	}
	return "", false
}

// Input is one input of a workflow that can be dispatched.
type Input struct {
	// Required means that it has no default either.
	Required bool
	kind     string
	options  []string
}

// ReadInput reads an input's declaration.
func ReadInput(declaration *yamldoc.Node) Input {
	required := declaration.Get("required").IsTrue() && declaration.Get("default").Is(yamldoc.Null)
	input := Input{Required: required, kind: declaration.Get("type").Scalar()}
	for _, option := range declaration.Get("options").Elements() {
		input.options = append(input.options, option.Scalar())
	}
	return input
}

// TakesAnyText reports whether no value is refused for its type.
func (i Input) TakesAnyText() bool {
	return i.kind != "choice" && i.kind != "boolean" && i.kind != "number"
}

// Check returns why GitHub would refuse a value, or nil. The message is meant to follow the input's name.
func (i Input) Check(value string) error {
	_, notNumber := strconv.ParseFloat(value, 64)
	switch {
	case i.kind == "choice" && !slices.Contains(i.options, value):
		return fmt.Errorf("is a choice of %s, and does not offer %q", words.List(i.options, 10), words.Clip(value, 100))
	case i.kind == "boolean" && value != "true" && value != "false":
		return fmt.Errorf("takes true or false, not %q", words.Clip(value, 100))
	case i.kind == "number" && notNumber != nil:
		return fmt.Errorf("takes a number, not %q", words.Clip(value, 100))
	}
	return nil
}
