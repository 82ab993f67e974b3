// Package sweep turns a command and a pull request's impact into a plan, and
// holds the states that a sweep's runs go through. It does no input or output.
package sweep

import (
	"errors"
	"fmt"
	"slices"

	"sweepbot/internal/commands"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// Actions is the backend that runs GitHub Actions workflows.
const Actions = "actions"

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
	wants, err := t.selectJobs(command)
	if err != nil {
		return err
	}
	if wants, err = t.withoutMissingScripts(plan, wants, command); err != nil {
		return err
	}
	for _, w := range wants {
		orders, err := t.orders(w, inputs)
		if err != nil {
			return err
		}
		plan.Orders = append(plan.Orders, orders...)
		for _, order := range orders {
			plan.Extra = append(plan.Extra, matrix.Beyond(order.Jobs, w.jobs)...)
		}
	}
	// What the bot chose by itself may be rounded up; what a person chose may not.
	if plan.Extra != nil && !infers(command) && !command.Smoke {
		return inexpressible(fmt.Errorf("its narrowest command would also run %s, such as %s %s",
			words.Count(len(plan.Extra), "other job"), plan.Extra[0].Key, plan.Extra[0]))
	}
	return nil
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

// caveats are the things that a reader of the plan should know.
func (t *Target) caveats(command *commands.Command, plan *Plan) []string {
	var warnings, unknown []string
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	jobs := plan.Jobs()
	if jobs == nil {
		return nil
	}
	if t.Workflow.Missing {
		warn("There is no %s, so this plan assumes one that takes %s.", t.Workflow.Path, inputCommand)
	}
	if plan.Extra != nil {
		warn("The generator cannot select more narrowly, so the plan is rounded up by %s.", words.Count(len(plan.Extra), "job"))
	}
	if unused := unusedConcs(command.Select.Concs, jobs); unused != nil {
		warn("No selected point has concurrency %s.", words.List(unused, 10))
	}
	for _, job := range jobs {
		if job.Row() != nil {
			unknown = append(unknown, job.Row().UnknownFields()...)
		}
	}
	if slices.Sort(unknown); unknown != nil {
		warn("This plan is an estimate: the configs have fields that sweepbot does not know (%s).", words.List(slices.Compact(unknown), 10))
	}
	if t.Impact.Head.Dialect.EarlyEvals && !t.Workflow.JobsMode() && slices.ContainsFunc(jobs, func(j matrix.Job) bool { return j.RunEval }) {
		warn("The evals in this plan are an estimate: this commit's generator picks them by older rules.")
	}
	// Where the base draws objections too, this generator has rules of its own.
	if schema := t.Impact.Head.Dialect.Schema; !t.Workflow.JobsMode() {
		if objections := t.Impact.Head.Objections(schema); objections != nil && t.Impact.Base.Objections(schema) == nil {
			warn("The generator may refuse to run: %v.", objections[0])
		}
	}
	if command.Select.Lengths != nil && slices.ContainsFunc(jobs, func(j matrix.Job) bool { return j.Workload.Scenario == matrix.Agentic }) {
		warn("--seq-lens does not filter agentic jobs; add --scenario-type %s to leave them out.", matrix.FixedLength)
	}
	return warnings
}
