package plan

import (
	"errors"
	"slices"

	"sweepbot/internal/checks"
	"sweepbot/internal/commands"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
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
	HeadBranch, DefaultBranch  string
	// Stacked means that it is made to another branch than the default one.
	Stacked bool
	Labels  []string
	// Scans may be nil.
	Scans diffscan.Memo
}

// CheckInput is what the changelog rule needs to know of the trees. It compares
// the head with the merge base, so that being behind is nobody's fault. An error
// in the default branch's settings is a *yamldoc.Error, unless the head fixes it.
func (p Pull) CheckInput(parse commands.Parser) (checks.Input, error) {
	settings, err := repo.LoadSettings(p.Default)
	if _, isFileErr := errors.AsType[*yamldoc.Error](err); isFileErr && slices.ContainsFunc(repo.Changed(p.MergeBase, p.Head), repo.IsSettingsFile) {
		// The defaults stand in, or no repair could pass. The rule validates the new file.
		err = nil
	}
	if err != nil {
		return checks.Input{}, err
	}
	impact, err := p.Scans.Scan(p.MergeBase, p.Head, settings)
	return checks.Input{Impact: impact, HasSettings: p.Default.Has(repo.SettingsFile(p.Default)), ParseCommand: parse}, err
}

// Target is the code that a sweep of a pull request would run, and what is
// known about it.
type Target struct {
	Settings repo.Settings
	Workflow Workflow
	// OnOwnBranch means that the run is dispatched on the pull request's branch
	// instead of the default branch.
	OnOwnBranch bool
	// BaseCanRun means that the default branch's workflow can be told to run the base commit.
	BaseCanRun bool
	// Head is the pull request's.
	Head string
	// Tree runs, and Impact is how it differs from Base, which it would be merged into.
	Base, Tree *repo.Snapshot
	Impact     *diffscan.Impact
	// Entries are the changelog entries that the pull request adds.
	Entries []checks.Entry
	// History lets a plan leave out what has been run, and learn what it will cost. It may be nil.
	History *History

	// Planner plans commands, on whichever backend they name.
	Planner Planner
	Pull    Pull

	warnings []string
	// entriesErr is why Entries is empty although the changelog was edited.
	entriesErr error
	// fingerprints keeps those of the points that have been asked for, by their names.
	fingerprints map[string]diffscan.Fingerprint
}

// History is a pull request's sweeps, oldest first, and how long the repository's latest jobs took.
type History struct {
	Sweeps  []*sweep.Sweep
	Timings []sweep.Timing
	// Compare holds results that are yet to come against what is stored of a base commit, to tell which baselines they want. It may be nil.
	Compare func(expected []results.Measurement, base string, retune results.Retune) (results.Comparison, error)
	// Snapshot reads an earlier commit, and gives nil for one that is gone. It may be nil.
	Snapshot func(commit string) (*repo.Snapshot, error)

	estimator estimator
}

// NewTarget decides what would run. That is the test merge, so that a stale branch
// neither meets a newer workflow with older scripts nor is blamed for the base's
// changes. On the pull request's own branch, workflow and code are both the head's.
// An error in the settings or the workflow is a *yamldoc.Error.
func NewTarget(pull Pull, planner Planner) (*Target, error) {
	settings, err := repo.LoadSettings(pull.Default)
	if err != nil {
		return nil, err
	}
	t := &Target{Settings: settings, Head: pull.Head.Commit(), Base: pull.MergeBase, Tree: pull.Head, Pull: pull, Planner: planner}
	t.Workflow, err = ReadWorkflow(pull.Default, settings.WorkflowPath())
	if err != nil {
		return nil, err
	}
	t.BaseCanRun = t.Workflow.Declares(InputRef)
	t.OnOwnBranch = !t.Workflow.Missing && (!t.Workflow.Declares(InputRef) || !pull.Fork && editsWorkflow(pull, t.Workflow))
	if t.OnOwnBranch {
		t.Workflow, err = ReadWorkflow(pull.Head, settings.WorkflowPath())
		if err != nil {
			return nil, err
		}
	}
	if pull.Merge != nil && !t.OnOwnBranch {
		t.Base, t.Tree = pull.MergeParent, pull.Merge
	}
	t.Impact, err = pull.Scans.Scan(t.Base, t.Tree, settings)
	if err != nil {
		return nil, err
	}
	t.Settings = t.Impact.Settings
	t.Workflow = t.Workflow.assume(t.Impact.Head.Dialect.Schema)
	t.Entries, err = checks.NewEntries(t.Impact)
	if fileErr, ok := errors.AsType[*yamldoc.Error](err); ok {
		t.entriesErr = fileErr
		t.warnings = append(t.warnings, "Keys that only the changelog names are left out: "+fileErr.Error())
		return t, nil
	}
	return t, err
}

// onBase is the target of a pull request that changes nothing of a commit of this one's base branch.
func (t *Target) onBase(tree *repo.Snapshot) (*Target, error) {
	base, err := NewTarget(Pull{Default: t.Pull.Default, MergeBase: tree, Head: tree, Stacked: t.Pull.Stacked, HeadBranch: t.Pull.DefaultBranch}, t.Planner)
	if err == nil {
		base.History = t.History
	}
	return base, err
}

// AllJobs lists the benchmarks of every key.
func (t *Target) AllJobs() ([]matrix.Job, error) {
	return t.Impact.Head.Lenient().Expand(noEvals.on(matrix.Command{}))
}

// Retune has the points that the pull request takes away, and those that it adds.
func (t *Target) Retune() results.Retune {
	return results.Retune{
		Dropped: jobsAt(pointsIn(t.Impact.Direct, func(key diffscan.Key) []matrix.Point { return key.Dropped })),
		Added:   jobsAt(pointsIn(t.Impact.Direct, func(key diffscan.Key) []matrix.Point { return key.New })),
	}
}

func pointsIn(keys []diffscan.Key, pick func(diffscan.Key) []matrix.Point) (points []matrix.Point) {
	for _, key := range keys {
		points = append(points, pick(key)...)
	}
	return points
}

// jobAt is a job that names a point, but cannot be run.
func jobAt(p matrix.Point) matrix.Job {
	c := p.Config
	return matrix.Job{
		Key: c.Key, Image: c.Image, Model: c.Model, ModelPrefix: c.ModelPrefix, Precision: c.Precision, Framework: c.Framework,
		Runner: c.Runner, Shape: p.Shape, Concs: []int{p.Conc},
	}
}

func jobsAt(points []matrix.Point) []matrix.Job {
	var jobs []matrix.Job
	for _, point := range points {
		jobs = append(jobs, jobAt(point))
	}
	return jobs
}

// Changes reports whether the pull request affects a key directly.
func (t *Target) Changes(key string) bool {
	return slices.ContainsFunc(t.Impact.Direct, func(k diffscan.Key) bool { return k.Name == key })
}

// changesShared reports whether the pull request affects a key through shared files.
func (t *Target) changesShared(key string) bool {
	return slices.ContainsFunc(t.Impact.Advisory, func(k diffscan.Key) bool { return k.Name == key })
}

// Affects reports whether the pull request affects a key in either way.
func (t *Target) Affects(key string) bool { return t.Changes(key) || t.changesShared(key) }

// EntryNames reports whether a new changelog entry names a key.
func (t *Target) EntryNames(key string) bool {
	return slices.ContainsFunc(t.Entries, func(e checks.Entry) bool { return e.Names(key) })
}

// EntryOrders reports whether a new changelog entry asks for a job's benchmark.
func (t *Target) EntryOrders(job matrix.Job) bool {
	return slices.ContainsFunc(t.Entries, func(e checks.Entry) bool { return e.Measures() && e.Names(job.Key) && reaches(e, job) })
}

func editsWorkflow(pull Pull, workflow Workflow) bool {
	return slices.ContainsFunc(repo.Changed(pull.MergeBase, pull.Head), func(path string) bool {
		return path == workflow.Path || slices.Contains(workflow.calls, path)
	})
}
