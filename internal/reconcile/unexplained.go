package reconcile

import (
	"context"

	"sweepbot/internal/apierror"
	"sweepbot/internal/diffscan"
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
	commits := results.CommitsToExamine(found, b.history, b.base)
	if len(commits) == 0 {
		return nil
	}
	settings, err := repo.LoadSettings(b.target.Pull.Default)
	if err != nil {
		return err
	}
	b.base.Unexplained = map[string]results.FileVersions{}
	for _, commit := range commits[:min(len(commits), maxExaminedCommits)] {
		tree, err := b.github.Snapshot(ctx, commit)
		if apierror.Is(err, apierror.NotFound) || apierror.Is(err, apierror.Invalid) {
			continue // No branch keeps a test merge alive.
		}
		if err != nil {
			return err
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

// markOlderResults finds the curves whose baseline is of a later commit than the base.
func (b *baselines) markOlderResults(comparison results.Comparison) {
	for _, curve := range comparison.Curves {
		if curve.Unexplained == nil {
			continue
		}
		if kinship, known := b.ancestry[curve.Unexplained.Commit]; known && !kinship.Ancestor {
			curve.Unexplained.ResultIsOlder = true
		}
	}
}
