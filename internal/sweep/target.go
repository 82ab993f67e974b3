package sweep

import (
	"errors"
	"slices"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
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
}

// CheckInput is what the changelog rule needs to know of the trees. It compares
// the head with the merge base, so that being behind is nobody's fault. A fault
// in the default branch's settings is a *yamldoc.Error, unless the head mends it.
func (p Pull) CheckInput() (checks.Input, error) {
	settings, err := repo.LoadSettings(p.Default)
	if _, faulty := errors.AsType[*yamldoc.Error](err); faulty && slices.Contains(repo.Changed(p.MergeBase, p.Head), repo.SettingsPath) {
		// The defaults stand in, or no repair could pass. The rule validates the new file.
		err = nil
	}
	if err != nil {
		return checks.Input{}, err
	}
	impact, err := diffscan.Scan(p.MergeBase, p.Head, settings)
	return checks.Input{Base: p.MergeBase, Head: p.Head, Impact: impact, Settings: settings}, err
}

// Target is the code that a sweep of a pull request would run, and what is
// known about it.
type Target struct {
	Settings repo.Settings
	Workflow Workflow
	// OnOwnBranch means that the run is dispatched on the pull request's branch
	// instead of the default branch.
	OnOwnBranch bool
	// Tree runs, and Impact is how it differs from what it would be merged into.
	Tree   *repo.Snapshot
	Impact *diffscan.Impact
	// Entries are the changelog entries that the pull request adds.
	Entries []checks.Entry

	warnings []string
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
	t := &Target{Settings: settings, Tree: pull.Head}
	if t.Workflow, err = ReadWorkflow(pull.Default, settings.WorkflowPath()); err != nil {
		return nil, err
	}
	if t.OnOwnBranch = !t.Workflow.Missing && (!t.Workflow.Declares(inputRef) || editsWorkflow(pull, t.Workflow)); t.OnOwnBranch {
		if t.Workflow, err = ReadWorkflow(pull.Head, settings.WorkflowPath()); err != nil {
			return nil, err
		}
	}
	base := pull.MergeBase
	if pull.Merge != nil && !t.OnOwnBranch {
		base, t.Tree = pull.MergeParent, pull.Merge
	}
	if t.Impact, err = diffscan.Scan(base, t.Tree, settings); err != nil {
		return nil, err
	}
	t.Workflow = t.Workflow.assume(t.Impact.Head.Dialect.Schema)
	t.Entries, err = checks.NewEntries(base, t.Tree, settings)
	if fault, ok := errors.AsType[*yamldoc.Error](err); ok {
		t.warnings, err = append(t.warnings, "Keys that only the changelog names are left out: "+fault.Error()), nil
	}
	return t, err
}

func editsWorkflow(pull Pull, workflow Workflow) bool {
	return slices.ContainsFunc(repo.Changed(pull.MergeBase, pull.Head), func(path string) bool {
		return path == workflow.Path || slices.Contains(workflow.calls, path)
	})
}
