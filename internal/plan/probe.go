package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"sweepbot/internal/commands"
	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

var errNeedsResults = errors.New("confirm and bisect go by the results that the App has stored; put plan before that word in a comment to see what they would run")

// PlanProbe plans some tasks of one key for a confirmation or a bisect. It holds them to a node if one is
// named, and the workflow can be told so at no extra cost. An error that is no *repo.SourceError says why they cannot run here.
func (t *Target) PlanProbe(key string, tasks []string, node string) (*Plan, error) {
	config := t.Impact.Head.Config(key)
	if config == nil {
		return nil, fmt.Errorf("%.7s has no key %s", t.Tree.Commit(), key)
	}
	probe := sweep.Probe{Commit: t.Tree.Commit()}
	anywhere, err := t.planTasks(key, tasks, probe)
	if err != nil || node == config.Runner || !slices.Contains(t.Impact.Head.Runners.Nodes(config.Runner), node) {
		return anywhere, err
	}
	probe.Node = node
	probe.Runner = config.Runner
	onNode := lists.Map(tasks, func(id string) string { return string(sweep.TaskID(id).Moved(config.Runner, node)) })
	pinned, err := t.planTasks(key, onNode, probe)
	if repo.IsSourceError(err) {
		return nil, err
	}
	if err != nil || pinned.Estimate.Jobs > anywhere.Estimate.Jobs {
		return anywhere, nil //nolint:nilerr // The workflow cannot be told the node.
	}
	return pinned, nil
}

func (t *Target) planTasks(key string, tasks []string, probe sweep.Probe) (*Plan, error) {
	command := &commands.Command{
		Verb: commands.Run, Backend: commands.DefaultBackend, Force: true, Tasks: tasks, Select: matrix.Command{Keys: []string{key}, Node: probe.Node},
	}
	planned, err := t.Planner.Plan(t, command)
	if err != nil {
		return nil, err
	}
	for _, id := range tasks {
		if !slices.ContainsFunc(planned.Tasks(), func(task sweep.Task) bool { return string(task.ID) == id }) {
			return nil, t.cannotRun(id)
		}
	}
	for _, run := range planned.Runs {
		run.Probe = new(probe)
	}
	return planned, planned.Obstacle
}

func (t *Target) selectProbe(command *commands.Command) (*Selection, error) {
	selected, err := t.selectTasks(command.Tasks, command.Select)
	if err != nil {
		return nil, err
	}
	if len(selected.wants)+len(selected.omissions) == 0 {
		return nil, t.cannotRun(command.Tasks[0])
	}
	return t.newSelection(t.NewPlan(command.Backend, sweep.Measure), selected, command)
}

func (t *Target) cannotRun(task string) error {
	return fmt.Errorf("%.7s cannot run %s", t.Tree.Commit(), task)
}

// RequireAnyCommit returns why the default branch's workflow cannot be told which commit to run, or nil.
func (t *Target) RequireAnyCommit() error {
	if t.BaseCanRun {
		return nil
	}
	return fmt.Errorf("%s has no input named %s, so it cannot be told to run another commit than its branch's; add one", t.Workflow.Path, InputRef)
}

// RequireNode returns why a key cannot run on a node, or nil. The node may be "" for any.
func (t *Target) RequireNode(key, node string) error {
	config := t.Impact.Head.Config(key)
	if node == "" || config == nil || node == config.Runner {
		return nil
	}
	nodes := t.Impact.Head.Runners.Nodes(config.Runner)
	if slices.Contains(nodes, node) {
		return nil
	}
	return fmt.Errorf("%s does not serve %s, which runs on %s", node, key, cmp.Or(words.List(nodes, 5), config.Runner))
}

// KeepsLaunchers reports whether the change is known to be the same in every pool. Any script
// may be one that only some launchers reach, so it must be of the keys' configs and of prose alone.
func (t *Target) KeepsLaunchers() bool {
	return !slices.ContainsFunc(repo.Changed(t.Base, t.Tree), func(name string) bool {
		return !slices.Contains(t.Impact.Head.Files, name) && name != t.Impact.Head.Project.Changelog && path.Ext(name) != ".md"
	})
}

// OfBase is the target of the commit that this one would be merged into.
func (t *Target) OfBase() (*Target, error) { return t.onBase(t.Base) }

// HasOtherWorkflow reports whether two commits differ in the workflow that runs benchmarks. Both would run with the default branch's.
func (t *Target) HasOtherWorkflow(other *Target) bool {
	return editsWorkflow(Pull{MergeBase: other.Tree, Head: t.Tree}, t.Workflow)
}

// Holding says which sweep has each result of the pull request that still holds.
func (t *Target) Holding() ([]sweep.Reuse, error) {
	var passed []sweep.Task
	for _, s := range lists.Filter(t.History.Sweeps, (*sweep.Sweep).MeasuresChange) {
		passed = append(passed, lists.Filter(s.Tasks(), func(task sweep.Task) bool { return task.Status == sweep.TaskPassed })...)
	}
	now, err := t.Fingerprints(passed)
	ledger := t.Ledger(sweep.Measure)
	var sources []sweep.Reuse
	for _, task := range passed {
		task.Fingerprint = now[task.ID]
		if source, found := ledger.Find(task); found && !source.Running {
			sources = append(sources, source)
		}
	}
	return lists.Distinct(sources), err
}

// GPUHours has what each of the target's benchmarks and evals is expected to take by itself, by its task id.
func (t *Target) GPUHours() map[string]float64 {
	estimator := t.estimator()
	hours := map[string]float64{}
	for _, p := range t.Points() {
		p.Job.EvalOnly = p.Eval
		duration, _ := estimator.jobDuration(p.Job, t.Settings.Inputs)
		hours[p.Task] = duration.Hours() * float64(p.Job.GPUs())
	}
	return hours
}

// KeyOf is the key of one of the target's tasks, or "".
func (t *Target) KeyOf(task string) string {
	points := t.Points()
	if at := slices.IndexFunc(points, func(p results.BasePoint) bool { return p.Task == task }); at >= 0 {
		return points[at].Job.Key
	}
	return ""
}

// KeysNamed lists the keys that a command names, or all if it names none. It checks the command's node, which narrows nothing.
func (t *Target) KeysNamed(command *commands.Command) ([]string, error) {
	selected := noEvals.on(command.Select)
	if _, err := t.Impact.Head.Lenient().Expand(selected); err != nil {
		return nil, commands.Explain(command.Line, err)
	}
	selected.Node = ""
	jobs, err := t.Impact.Head.Lenient().Expand(selected)
	if err != nil {
		return nil, commands.Explain(command.Line, err)
	}
	return lists.Distinct(lists.Map(jobs, func(j matrix.Job) string { return j.Key })), nil
}
