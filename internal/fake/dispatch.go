package fake

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"sweepbot/internal/fake/bench"
	"sweepbot/internal/repo"
)

const (
	workflowFolder = ".github/workflows/"
	maxInputs      = 25
	// maxInputsLength is applied to the JSON text, the strictest way to count.
	maxInputsLength = 65_535
)

// WorkflowPath is where InferenceX keeps the workflow that sweeps dispatch.
const WorkflowPath = workflowFolder + "e2e-tests.yml"

//go:embed workflows
var workflows embed.FS

// Workflow returns a skeleton with the inputs, run name and matrices that
// InferenceX's workflow has at a snapshot. It panics unless the snapshot is
// 2025-11, 2026-01 or 2026-08.
func Workflow(snapshot string) string {
	text, err := workflows.ReadFile("workflows/" + snapshot + ".yml")
	if err != nil {
		panic(err)
	}
	return string(text)
}

type dispatchRequest struct {
	Ref        string          `json:"ref"`
	Inputs     json.RawMessage `json:"inputs"`
	RunDetails bool            `json:"return_run_details"`
}

func (g *GitHub) dispatch(c *call) (reply, error) {
	var request dispatchRequest
	if err := c.decode(&request); err != nil {
		return reply{}, err
	}
	file, branch := c.PathValue("workflow"), strings.TrimPrefix(request.Ref, "refs/heads/")
	if _, err := g.workflowText(g.defaultBranch, file); err != nil {
		return reply{}, err
	}
	if g.branches[branch] == "" {
		return reply{}, invalid("No ref found for: %s", request.Ref)
	}
	given, err := request.inputs()
	if err != nil {
		return reply{}, err
	}
	r, err := g.newRun(file, branch, given)
	if err != nil {
		return reply{}, err
	}
	g.addRun(r)
	if !request.RunDetails || g.options.NoRunDetails {
		return reply{status: http.StatusNoContent}, nil
	}
	return ok(struct {
		ID   int64   `json:"workflow_run_id"`
		URL  *string `json:"run_url"`
		Page *string `json:"html_url"`
	}{r.ID, g.apiLink("/actions/runs/%d", r.ID), g.webLink("/actions/runs/%d", r.ID)}), nil
}

func (r dispatchRequest) inputs() (map[string]string, error) {
	var values map[string]json.RawMessage
	switch {
	case len(r.Inputs) > 0 && json.Unmarshal(r.Inputs, &values) != nil:
		return nil, invalid(`Invalid request. "inputs" is not an object.`)
	case len(values) > maxInputs:
		return nil, invalid("No more than %d inputs are allowed; %d were supplied.", maxInputs, len(values))
	case utf8.RuneCount(r.Inputs) > maxInputsLength:
		return nil, invalid("inputs are too large.")
	}
	inputs := map[string]string{}
	for name, value := range values {
		if value[0] == '{' || value[0] == '[' {
			return nil, invalid("Invalid value for input '%s'", name)
		}
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value) // A number or a truth value.
		}
		inputs[name] = text
	}
	return inputs, nil
}

func (g *GitHub) workflowText(branch, file string) ([]byte, error) {
	_, text, err := g.git.object("blob", g.branches[branch]+":"+workflowFolder+file)
	return text, err
}

// newRun reads the workflow as the dispatched branch has it.
func (g *GitHub) newRun(file, branch string, given map[string]string) (*Run, error) {
	text, err := g.workflowText(branch, file)
	if err != nil && !errors.Is(err, errNotFound) {
		return nil, err
	}
	workflow, err := bench.ParseWorkflow(file, text)
	if err != nil {
		return nil, invalid("%v", err)
	}
	inputs, err := workflow.Accept(given)
	if err != nil {
		return nil, invalid("%v", err)
	}
	head, err := g.resolve(branch)
	if err != nil {
		return nil, err
	}
	plan := workflow.Plan(inputs, head.sha, func(ref string) (*repo.Snapshot, error) {
		found, err := g.resolve(ref)
		if err != nil {
			return nil, fmt.Errorf("check out %s: %w", ref, err)
		}
		return g.git.snapshot(found.sha)
	})
	return &Run{
		Event: dispatchEvent, Actor: BotLogin, Workflow: file, Branch: branch, Inputs: given,
		Title: workflow.Title(inputs), Plan: plan, head: head,
	}, nil
}
