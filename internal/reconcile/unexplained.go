package reconcile

import (
	"context"
	"slices"

	"sweepbot/internal/apierror"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
)

// maxExaminedCommits bounds one comparison's work, which may be seconds for each. A baseline of any further commit clears nothing.
const maxExaminedCommits = 25

// examineCommits tells the base in which unexplained files the commits of some results, and of their baselines, differ from it.
func (b *baselines) examineCommits(ctx context.Context, found []results.Measurement) error {
	if b.target == nil {
		return nil
	}
	settings, err := repo.LoadSettings(b.target.Pull.Default)
	if err != nil {
		return err
	}
	commits := results.CommitsToExamine(found, b.history, b.base)
	b.base.Unexplained = map[string]results.FileVersions{}
	for _, commit := range commits[:min(len(commits), maxExaminedCommits)] {
		tree, err := b.snapshotIfKept(ctx, commit)
		if err != nil {
			return err
		}
		if tree == nil {
			continue
		}
		files, err := diffscan.Unexplained(tree, b.target.Tree, settings)
		if isFileError(err) {
			continue
		}
		if err != nil {
			return err
		}
		b.base.Unexplained[commit] = files
	}
	return nil
}

// snapshotIfKept is nil for a commit that GitHub no longer has, such as a test merge that no branch keeps alive.
func (p *pass) snapshotIfKept(ctx context.Context, commit string) (*repo.Snapshot, error) {
	tree, err := p.github.Snapshot(ctx, commit)
	if apierror.Is(err, apierror.NotFound) || apierror.Is(err, apierror.Invalid) {
		return nil, nil
	}
	return tree, err
}

// baseMayDiffer reports whether a run that is taken for its bare head may have been merged with a base that changes what it runs.
func (p *pullPass) baseMayDiffer(ctx context.Context, planned *plan.Plan, head string) (bool, error) {
	presentBase, err := p.commits.base(ctx, p.pull)
	if err != nil || planned.Commit != head || planned.Base == presentBase {
		return false, err
	}
	settings, err := p.settings(ctx)
	if err != nil {
		return false, err
	}
	trees, err := p.commits.snapshots(ctx, planned.Base, presentBase)
	if err != nil {
		return false, err
	}
	impact, err := diffscan.Scan(trees[0], trees[1], settings.Settings)
	if isFileError(err) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	isRun := func(key diffscan.Key) bool { return slices.Contains(planned.Keys(), key.Name) }
	return len(impact.Unreached) > 0 || len(impact.Advisory) > 0 || slices.ContainsFunc(impact.Direct, isRun), nil
}
