// Package sweep turns a command and a pull request's impact into a plan, and
// holds the states that a sweep's runs go through. It does no input or output.
package sweep

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/commands"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// Actions is the backend that runs GitHub Actions workflows.
const Actions = "actions"

// MaxJobs bounds one sweep. A full sweep of InferenceX has had up to 2,700 jobs.
const MaxJobs = 5000

// Plan is what a command would start. Its JSON form is stored.
type Plan struct {
	// Commit is the SHA that runs.
	Commit string `json:"commit"`
	// Workflow is the name of the workflow's file.
	Workflow string `json:"workflow"`
	// OnOwnBranch is as in Target.
	OnOwnBranch bool `json:"on_own_branch,omitempty"`
	// TokenInput is the input that a run's title shows, or "" if there is none.
	TokenInput string  `json:"token_input,omitempty"`
	Orders     []Order `json:"orders"`
	// Extra are the parts of the jobs that run only because no narrower command exists.
	Extra    []matrix.Job `json:"extra,omitempty"`
	Warnings []string     `json:"warnings,omitempty"`
	// Nothing says why there are no orders.
	Nothing string `json:"nothing,omitempty"`
}

// Order is the inputs of one run, and the jobs that they give.
type Order struct {
	Backend string            `json:"backend"`
	Inputs  map[string]string `json:"inputs"`
	Jobs    []matrix.Job      `json:"jobs"`
	// Title is text that the run's title will hold, where no token can be in it.
	Title string `json:"title,omitempty"`
}

// Command is the generator's command line, or "" in jobs mode.
func (o Order) Command() string { return o.Inputs[inputCommand] }

// Jobs lists the jobs of all orders.
func (p *Plan) Jobs() []matrix.Job {
	var jobs []matrix.Job
	for _, order := range p.Orders {
		jobs = append(jobs, order.Jobs...)
	}
	return jobs
}

// Keys lists the keys that run, in sorted order.
func (p *Plan) Keys() []string {
	var keys []string
	for _, job := range p.Jobs() {
		if job.Key != "" {
			keys = append(keys, job.Key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Plan works out the runs for a command. A command that cannot be carried out
// gives a *commands.Mistake; any other error means that a file could not be fetched.
func (t *Target) Plan(command *commands.Command) (*Plan, error) {
	plan := &Plan{Commit: t.Tree.Commit(), Workflow: string(t.Settings.Workflow), OnOwnBranch: t.OnOwnBranch, Warnings: slices.Clone(t.warnings)}
	if t.Workflow.prints(inputName) {
		plan.TokenInput = inputName
	}
	err := t.fill(plan, command)
	if _, unfetched := errors.AsType[*repo.SourceError](err); unfetched {
		return nil, err
	}
	if err == nil && plan.Orders == nil {
		if plan.Nothing = t.explainNothing(command); !infers(command) {
			err = errors.New(plan.Nothing)
		}
	}
	if err != nil {
		return nil, commands.Explain(command.Line, err)
	}
	plan.Warnings = append(plan.Warnings, t.caveats(command, plan)...)
	return plan, nil
}

func (t *Target) fill(plan *Plan, command *commands.Command) error {
	head := t.Impact.Head
	switch {
	case head.Faults != nil:
		return fmt.Errorf("the configs cannot be read, so nothing can run until this is mended: %w", head.Faults[0])
	case head.Files == nil:
		return fmt.Errorf("no master config matches %s; name yours under configs in %s", words.Join(t.Settings.Configs, " or "), repo.SettingsPath)
	}
	inputs, err := t.commonInputs(command)
	if err != nil {
		return err
	}
	selected, err := t.selectJobs(command)
	if err != nil {
		return err
	}
	wants, err := t.withoutMissingScripts(plan, selected.wants, command)
	if err != nil {
		return err
	}
	for _, w := range wants {
		if err := t.order(plan, w, inputs); err != nil {
			return err
		}
	}
	beyond := matrix.Beyond(plan.Extra, selected.allowed)
	if beyond == nil {
		return nil
	}
	refusal := &commands.Mistake{Cause: inexpressible(command.Select, fmt.Errorf("its narrowest command would also run %s, such as %s %s",
		words.Count(len(beyond), "other job"), beyond[0].Key, beyond[0]))}
	if command.Select.TestMode && strings.Contains(command.Line, "--test-mode") {
		refusal.Corrected = strings.Replace(command.Line, "--test-mode", "--smoke", 1)
	}
	return refusal
}

// withoutMissingScripts leaves out, with a warning, the points that would take
// their GPUs only to find no script. It refuses if that is a key that the
// command names, or all that it selects.
func (t *Target) withoutMissingScripts(plan *Plan, wants []want, command *commands.Command) ([]want, error) {
	var points []matrix.Point
	for _, w := range wants {
		for _, job := range w.jobs {
			points = append(points, job.Points()...)
		}
	}
	missing, err := t.Impact.MissingScripts(points)
	if missing == nil || err != nil {
		return wants, err
	}
	doomed := map[matrix.Point]bool{}
	var refusal error
	named := false
	for _, m := range missing {
		for _, point := range m.Points {
			doomed[point] = true
		}
		why := fmt.Sprintf("%s:%d runs %s, which does not exist", m.Reason.Path, m.Reason.Line, m.Script)
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("Left out %s of %s: %s.", words.Count(len(m.Points), "point"), m.Key, why))
		if !named {
			refusal, named = fmt.Errorf("%s cannot run: %s; add the script, or mend the launcher", m.Key, why), slices.Contains(command.Select.Keys, m.Key)
		}
	}
	for i := range wants {
		wants[i].jobs = matrix.Narrow(wants[i].jobs, func(_ matrix.Job, p matrix.Point) bool { return !doomed[p] })
	}
	if wants = withJobs(wants); named || len(wants) == 0 {
		return nil, refusal
	}
	return wants, nil
}
