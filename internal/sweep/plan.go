// Package sweep turns a command and a pull request's impact into a plan, and
// holds the states that a sweep's runs go through. It does no input or output.
package sweep

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sweepbot/internal/commands"
	"sweepbot/internal/disagg"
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
	Purpose Purpose `json:"purpose,omitempty"`
	// Commit is the SHA that runs, and Base the one that its results are compared with.
	Commit string `json:"commit"`
	Base   string `json:"base,omitempty"`
	// Stacked means that Base is of another branch than the default one.
	Stacked bool   `json:"stacked,omitempty"`
	RepoURL string `json:"repo_url,omitempty"`
	// Workflow is the name of the workflow's file, or the pipeline's project.
	Workflow string `json:"workflow"`
	// OnOwnBranch is as in Target.
	OnOwnBranch bool `json:"on_own_branch,omitempty"`
	// TokenInput is the input that a run's title shows, or "" if there is none.
	TokenInput string  `json:"token_input,omitempty"`
	Orders     []Order `json:"orders"`
	// Extra are the parts of the jobs that run only because no narrower command exists.
	Extra    []matrix.Job `json:"extra,omitempty"`
	Warnings []string     `json:"warnings,omitempty"`
	// LeftOut names the keys that the command means and that cannot be planned, in whole or in part.
	LeftOut []string `json:"left_out,omitempty"`
	// Nothing says why the command selects no job.
	Nothing string `json:"nothing,omitempty"`

	Estimate Estimate `json:"estimate,omitzero"`
	// Prints are those of the points that run or are saved.
	Prints Prints `json:"prints,omitempty"`
	// Edits is a digest of the pull request's edits to scripts and the like. An eval's result depends
	// on all of them, since a fingerprint follows only the branches that a benchmark takes.
	Edits string `json:"edits,omitempty"`
	// Saved is what earlier sweeps cover, and SavedCost what it would have taken. Nothing is saved where it is Forced.
	Saved     []Saving `json:"saved,omitempty"`
	SavedCost Cost     `json:"saved_cost,omitzero"`
	Forced    bool     `json:"forced,omitempty"`
	// Repeats counts the points that run although earlier sweeps cover them.
	Repeats int `json:"repeats,omitempty"`
	// AllNew means that the base has none of its keys.
	AllNew bool `json:"all_new,omitempty"`
	// Dropped has a job for each point that the pull request takes away.
	Dropped []matrix.Job `json:"dropped,omitempty"`
	// Retries is how often a run's failed jobs run again unasked.
	Retries int `json:"retries,omitempty"`
	// Listing is that of the adopted run's status which the plan was read from.
	Listing string `json:"listing,omitempty"`
}

// Purpose tells the sweeps that are not simply a command to measure the pull request.
type Purpose string

// The purposes.
const (
	// Baseline measures the base commit.
	Baseline Purpose = "baseline"
	// Adopted is a run that the repository started by itself.
	Adopted Purpose = "adopted"
)

// Order is the inputs of one run, and the jobs that they give.
type Order struct {
	Backend string            `json:"backend"`
	Inputs  map[string]string `json:"inputs"`
	Jobs    []matrix.Job      `json:"jobs"`
	// Title is text that the run's title will hold, where no token can be in it.
	Title string `json:"title,omitempty"`
	// Pipeline takes the place of jobs where the backend is GitLab. Its variables are the inputs.
	Pipeline *disagg.Pipeline `json:"pipeline,omitempty"`
	// Canary marks a run of smoke points. After lists those, by index, in which this run's key must pass first.
	Canary bool  `json:"canary,omitempty"`
	After  []int `json:"after,omitempty"`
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
	plan, err := t.plan(command)
	if err != nil && !repo.IsSourceError(err) {
		return nil, t.CheckCorrection(commands.Explain(command.Line, err))
	}
	return plan, err
}

func (t *Target) plan(command *commands.Command) (*Plan, error) {
	if command.Disagg != nil {
		return t.planPipeline(command)
	}
	return t.planJobs(command)
}

func (t *Target) planJobs(command *commands.Command) (*Plan, error) {
	plan := t.emptyPlan()
	if err := t.fill(plan, command); err != nil {
		return nil, err
	}
	if plan.Orders == nil && plan.Saved == nil {
		if plan.Nothing = t.explainNothing(command); !infers(command) {
			return nil, errors.New(plan.Nothing)
		}
	}
	plan.Retries, plan.Forced, plan.AllNew = command.Retries, command.Force, t.allNew(plan)
	fast := slices.Contains(command.Switches, inputFast) || t.Settings.Inputs[inputFast] == "true"
	plan.Estimate = t.estimate(plan.Jobs(), fast)
	plan.SavedCost = t.estimate(savedJobs(plan.Saved), fast).Cost
	plan.Warnings = append(plan.Warnings, t.caveats(command, plan)...)
	return plan, nil
}

func (t *Target) emptyPlan() *Plan {
	plan := &Plan{
		Commit: t.Tree.Commit(), Base: t.Base.Commit(), Workflow: string(t.Settings.Workflow), OnOwnBranch: t.OnOwnBranch,
		Warnings: slices.Clone(t.warnings), Dropped: t.dropped(), Edits: t.edits(),
	}
	if t.Workflow.prints(inputName) {
		plan.TokenInput = inputName
	}
	return plan
}

func (t *Target) allNew(plan *Plan) bool {
	return !slices.ContainsFunc(plan.Keys(), func(key string) bool { return t.Impact.Base.Config(key) != nil })
}

func (t *Target) fill(plan *Plan, command *commands.Command) error {
	switch err := t.readable(); {
	case errors.Is(err, errOnlyPipeline) && command.Verb == commands.Plan:
		return &commands.Mistake{Cause: err, Corrected: commands.Trigger + " plan disagg"}
	case errors.Is(err, errOnlyPipeline):
		return &commands.Mistake{Cause: err, Corrected: commands.Trigger + " disagg"}
	case err != nil:
		return err
	case command.Baseline:
		return t.fillBaseline(plan, command)
	case t.OnOwnBranch && t.pull.Fork:
		return fmt.Errorf("this pull request comes from a fork, and %s has no input named %s by which to run another repository's commit; "+
			"add one, or push the commit to a branch of this repository", t.Workflow.Path, inputRef)
	}
	selected, err := t.selectJobs(command)
	if err != nil {
		return err
	}
	return t.place(plan, selected, command)
}

// place adds the runs for what is left of a selection once earlier sweeps are counted.
func (t *Target) place(plan *Plan, selected selection, command *commands.Command) error {
	inputs, err := t.commonInputs(command)
	if err != nil {
		return err
	}
	if err := tellOmissions(plan, selected); err != nil {
		return err
	}
	wants, err := t.withoutMissingScripts(plan, selected.wants, command)
	if err != nil {
		return err
	}
	if t.History == nil {
		return t.orderAll(plan, selection{wants: wants, allowed: selected.allowed}, command, inputs)
	}
	var asked []task
	var rest []want
	r, err := t.reuseFor(plan, wants, inputs)
	if err != nil {
		return err
	}
	for _, w := range wants {
		if asked = append(asked, r.tasks(w)...); command.Force {
			rest = append(rest, w)
		} else {
			rest = append(rest, r.remainder(w)...)
		}
	}
	if err := t.orderAll(plan, selection{wants: withJobs(rest), allowed: selected.allowed}, command, inputs); err != nil {
		if !command.Force && slices.ContainsFunc(asked, r.covers) {
			return fmt.Errorf("some of these points are covered already, and for the rest %w. Or add --force to run them all", err)
		}
		return err
	}
	extra, err := t.Prints(plan.Extra)
	maps.Copy(plan.Prints, extra)
	plan.Saved = r.savings(asked, plan.Jobs())
	if plan.Repeats = r.repeats(plan.Jobs()); plan.Repeats > 0 {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("This repeats %s that earlier sweeps have run or are running.", words.Count(plan.Repeats, "point")))
	}
	return err
}

func (t *Target) orderAll(plan *Plan, selected selection, command *commands.Command, inputs map[string]string) error {
	order := t.orderAtOnce
	if command.Canary {
		order = t.orderInStages
	}
	if err := order(plan, selected.wants, inputs); err != nil {
		return err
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
