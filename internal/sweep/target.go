package sweep

import (
	"errors"
	"slices"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// Pull is a pull request as the trees that a plan can rest on.
type Pull struct {
	// Default is the tip of the default branch, which has the settings and the workflow.
	Default         *repo.Snapshot
	MergeBase, Head *repo.Snapshot
	// Merge is the test merge of the head into MergeParent. Both are nil where there is none.
	MergeParent, Merge *repo.Snapshot
	// Fork means that the head's branch is in another repository, where nothing can be dispatched.
	Fork bool
	// Repository is the OWNER/NAME of the pull request's own, and HeadRepository of the one that has its head.
	Repository, HeadRepository string
}

// CheckInput is what the changelog rule needs to know of the trees. It compares
// the head with the merge base, so that being behind is nobody's fault. A fault
// in the default branch's settings is a *yamldoc.Error, unless the head mends it.
func (p Pull) CheckInput() (checks.Input, error) {
	settings, err := repo.LoadSettings(p.Default)
	if _, faulty := errors.AsType[*yamldoc.Error](err); faulty && slices.ContainsFunc(repo.Changed(p.MergeBase, p.Head), repo.IsSettingsFile) {
		// The defaults stand in, or no repair could pass. The rule validates the new file.
		err = nil
	}
	if err != nil {
		return checks.Input{}, err
	}
	impact, err := diffscan.Scan(p.MergeBase, p.Head, settings)
	return checks.Input{Impact: impact, HasSettings: p.Default.Has(repo.SettingsFile(p.Default))}, err
}

// Target is the code that a sweep of a pull request would run, and what is
// known about it.
type Target struct {
	Settings repo.Settings
	Workflow Workflow
	// OnOwnBranch means that the run is dispatched on the pull request's branch
	// instead of the default branch.
	OnOwnBranch bool
	// Head is the pull request's.
	Head string
	// Tree runs, and Impact is how it differs from Base, which it would be merged into.
	Base, Tree *repo.Snapshot
	Impact     *diffscan.Impact
	// Entries are the changelog entries that the pull request adds.
	Entries []checks.Entry
	// History lets a plan leave out what has been run, and learn what it will cost. It may be nil.
	History *History

	pull     Pull
	warnings []string
}

// History is a pull request's sweeps, oldest first, and how long the repository's latest jobs took.
type History struct {
	Sweeps  []*Sweep
	Timings []Timing
}

// Aim decides what would run. That is the test merge, so that a stale branch
// neither meets a newer workflow with older scripts nor is blamed for the base's
// changes. On the pull request's own branch, workflow and code are both the head's.
// A fault in the settings or the workflow is a *yamldoc.Error.
func Aim(pull Pull) (*Target, error) {
	settings, err := repo.LoadSettings(pull.Default)
	if err != nil {
		return nil, err
	}
	t := &Target{Settings: settings, Head: pull.Head.Commit(), Base: pull.MergeBase, Tree: pull.Head, pull: pull}
	if t.Workflow, err = ReadWorkflow(pull.Default, settings.WorkflowPath()); err != nil {
		return nil, err
	}
	if t.OnOwnBranch = !t.Workflow.Missing && (!t.Workflow.Declares(inputRef) || !pull.Fork && editsWorkflow(pull, t.Workflow)); t.OnOwnBranch {
		if t.Workflow, err = ReadWorkflow(pull.Head, settings.WorkflowPath()); err != nil {
			return nil, err
		}
	}
	if pull.Merge != nil && !t.OnOwnBranch {
		t.Base, t.Tree = pull.MergeParent, pull.Merge
	}
	if t.Impact, err = diffscan.Scan(t.Base, t.Tree, settings); err != nil {
		return nil, err
	}
	t.Settings = t.Impact.Settings
	t.Workflow = t.Workflow.assume(t.Impact.Head.Dialect.Schema)
	t.Entries, err = checks.NewEntries(t.Impact)
	if fault, ok := errors.AsType[*yamldoc.Error](err); ok {
		t.warnings, err = append(t.warnings, "Keys that only the changelog names are left out: "+fault.Error()), nil
	}
	return t, err
}

// onBase is the target of a pull request that changes nothing of this one's base.
func (t *Target) onBase() (*Target, error) {
	base, err := Aim(Pull{Default: t.pull.Default, MergeBase: t.Base, Head: t.Base})
	if err == nil {
		base.History = t.History
	}
	return base, err
}

// AllJobs lists the benchmarks of every key.
func (t *Target) AllJobs() ([]matrix.Job, error) {
	return t.Impact.Head.Lenient().Expand(noEvals.on(matrix.Command{}))
}

// dropped has a job for each point that the pull request takes away.
func (t *Target) dropped() []matrix.Job {
	return jobsAt(pointsIn(t.Impact.Direct, func(key diffscan.Key) []matrix.Point { return key.Dropped }))
}

func pointsIn(keys []diffscan.Key, pick func(diffscan.Key) []matrix.Point) (points []matrix.Point) {
	for _, key := range keys {
		points = append(points, pick(key)...)
	}
	return points
}

// jobsAt gives each point a job of its own, which names it but cannot be run.
func jobsAt(points []matrix.Point) (jobs []matrix.Job) {
	for _, p := range points {
		c := p.Config
		jobs = append(jobs, matrix.Job{
			Key: c.Key, Image: c.Image, Model: c.Model, ModelPrefix: c.ModelPrefix, Precision: c.Precision, Framework: c.Framework,
			Runner: c.Runner, Shape: p.Shape, Concs: []int{p.Conc},
		})
	}
	return jobs
}

func editsWorkflow(pull Pull, workflow Workflow) bool {
	return slices.ContainsFunc(repo.Changed(pull.MergeBase, pull.Head), func(path string) bool {
		return path == workflow.Path || slices.Contains(workflow.calls, path)
	})
}
