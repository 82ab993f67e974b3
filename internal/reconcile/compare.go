package reconcile

import (
	"context"
	"maps"
	"slices"

	"sweepbot/internal/inquiry"
	"sweepbot/internal/plan"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// maxExplainedKeys is for how many keys with a stale baseline the changed files are worked out.
const maxExplainedKeys = 10

// change is what a comparison needs to know of the change that was measured.
type change struct {
	// base is the commit that it is made to.
	base   string
	retune results.Retune
}

// judge compares a sweep's own and reused results with their baselines as of now, and stores that.
func (p *pass) judge(ctx context.Context, s *sweep.Sweep) error {
	own, err := p.resultsOf(ctx, s)
	if err != nil {
		return err
	}
	reused, err := p.reusedResults(ctx, s.Reused)
	if err != nil {
		return err
	}
	c := change{base: s.Base}
	c.retune, err = p.Store.Retune(ctx, s.ID)
	if err != nil {
		return err
	}
	if s.MeasuresBase() {
		c.base = ""
	}
	comparison, err := p.compare(ctx, slices.Concat(own, reused), c)
	if err != nil {
		return err
	}
	return p.recordSave(p.Store.SaveComparison(ctx, p.lease, s, comparison))
}

// compare judges results against what the base commit and its ancestors measured. With no base they have no baselines.
func (p *pass) compare(ctx context.Context, found []results.Measurement, c change) (results.Comparison, error) {
	if len(found)+len(c.retune.Dropped) == 0 || c.base == "" {
		return results.Compare(found, nil, &results.Base{Retune: c.retune}), nil
	}
	return guarded(ctx, func(ctx context.Context) (results.Comparison, error) {
		b, err := p.loadBaselines(ctx, found, c)
		if err != nil {
			return results.Comparison{}, err
		}
		comparison := results.Compare(found, b.history, b.base)
		return comparison, b.explainStale(ctx, comparison)
	})
}

// baselines is a history, and the base commit that tells which of it still holds.
type baselines struct {
	*pass
	history  []results.Measurement
	ancestry results.Ancestry
	base     *results.Base
	// target is the base commit's. It is nil where its configs have no bearing, or cannot be read.
	target *plan.Target
}

// loadBaselines counts a stacked pull request's own baselines too, as far as they lead to its base or are of that code.
func (p *pass) loadBaselines(ctx context.Context, found []results.Measurement, c change) (*baselines, error) {
	baseTime, err := p.commits.time(ctx, c.base)
	if err != nil {
		return nil, err
	}
	b := &baselines{pass: p}
	b.target, err = p.benchmarksAt(ctx, c.base, found)
	if err != nil {
		return nil, err
	}
	// What a curve loses with dropped points is told from its baselines, even where none of it was measured.
	concerned := slices.Concat(found, results.ExpectedOf(c.retune.Dropped))
	if b.target != nil {
		concerned = append(concerned, results.FormerCurves(found, b.target.Points())...)
	}
	stored, err := p.Store.Baselines(ctx, p.lease.Repository.ResultsKey(), concerned, baseTime, p.lease.Pull)
	if err != nil {
		return nil, err
	}
	bearing := results.BearingOn(concerned, stored)
	b.ancestry, err = results.TraceAncestry(bearing, baseTime, func(commit string) (results.Kinship, bool, error) {
		return p.commits.kinship(ctx, commit, c.base)
	})
	if err != nil {
		return nil, err
	}
	b.base, err = p.readBase(ctx, c, b.target, found, bearing)
	if err != nil {
		return nil, err
	}
	if err := b.addReruns(ctx, found); err != nil {
		return nil, err
	}
	// The base may have moved on before the pull request asked for its baseline.
	var asked []string
	for _, s := range p.sweeps {
		if s.Purpose == sweep.Baseline {
			asked = append(asked, s.Commit)
		}
	}
	b.history = b.ancestry.LeadingTo(b.base, baseTime, stored, asked)
	if err := b.addUnrecordedCode(ctx, concerned); err != nil {
		return nil, err
	}
	return b, b.examineCommits(ctx, found)
}

// addReruns adds what has been measured more than once: by the pull request's confirmations, and by anyone's repeats.
func (b *baselines) addReruns(ctx context.Context, found []results.Measurement) (err error) {
	b.base.Confirmations, err = inquiry.Confirmations(b.sweeps)
	if err != nil {
		return err
	}
	b.base.Repeats, err = b.Store.NonBaselines(ctx, b.lease.Repository, found)
	return err
}

// areTests reports whether results are those of a pipeline, which no config key describes.
func areTests(found []results.Measurement) bool {
	return len(found) > 0 && !slices.ContainsFunc(found, results.Measurement.HasConfig)
}

// benchmarksAt reads a commit's configs. It gives nil where they cannot be read, or have no bearing on the results.
func (p *pass) benchmarksAt(ctx context.Context, commit string, found []results.Measurement) (*plan.Target, error) {
	if areTests(found) {
		return nil, nil
	}
	return p.targetOfCommit(ctx, commit)
}

// readBase reads what a base commit runs, as far as it bears on some results and their history. The target is from benchmarksAt.
func (p *pass) readBase(ctx context.Context, c change, target *plan.Target, found, history []results.Measurement) (*results.Base, error) {
	if areTests(found) {
		tests, err := p.testConfigs(ctx, c.base)
		return &results.Base{Tests: tests, Commit: c.base}, err
	}
	if target == nil {
		return &results.Base{Retune: c.retune}, nil
	}
	return target.AsBase(c.retune, history)
}

func (p *pass) testConfigs(ctx context.Context, commit string) (map[string]results.TestConfig, error) {
	defaultBranch, err := p.commits.defaultBranch(ctx)
	if err != nil {
		return nil, err
	}
	settings, err := p.commits.settings(ctx, defaultBranch)
	if err != nil {
		return nil, err
	}
	tree, err := p.github.Snapshot(ctx, commit)
	if err != nil {
		return nil, err
	}
	configs := map[string]results.TestConfig{}
	for _, backend := range p.backends {
		if tester, ok := backend.(Tester); ok {
			maps.Copy(configs, tester.TestConfigs(tree, settings.Settings))
		}
	}
	return configs, nil
}

// targetOfCommit is a commit by itself. It is nil where the settings or the workflow cannot be read.
func (p *pass) targetOfCommit(ctx context.Context, commit string) (*plan.Target, error) {
	defaultBranch, err := p.commits.defaultBranch(ctx)
	if err != nil {
		return nil, err
	}
	target, err := p.newTarget(p.commits.change(ctx, defaultBranch, commit, commit))
	if isFileError(err) {
		return nil, nil
	}
	return target, err
}

// addUnrecordedCode reads from their commits what the newest imports and old results ran.
func (b *baselines) addUnrecordedCode(ctx context.Context, found []results.Measurement) error {
	bearing := results.BearingOn(found, b.history)
	for _, commit := range b.ancestry.Unrecorded(bearing) {
		ofCommit := slices.DeleteFunc(slices.Clone(bearing), func(m results.Measurement) bool { return m.Commit != commit })
		sha := b.ancestry[commit].SHA
		target, err := b.benchmarksAt(ctx, sha, found)
		if err != nil {
			return err
		}
		then, err := b.readBase(ctx, change{base: sha}, target, found, ofCommit)
		if err != nil {
			return err
		}
		then.AddCode(b.history, commit)
	}
	return nil
}

// explainStale adds to the stale curves the files that the base has changed.
func (b *baselines) explainStale(ctx context.Context, comparison results.Comparison) error {
	type cause struct{ commit, key string }
	files := map[cause][]string{}
	for _, curve := range comparison.Curves {
		stale := curve.Stale
		if stale == nil || stale.Task == "" || !b.ancestry[stale.Commit].Ancestor {
			continue
		}
		c := cause{stale.Commit, stale.Key}
		if _, known := files[c]; !known && len(files) < maxExplainedKeys {
			earlier, err := b.targetOfCommit(ctx, b.ancestry[stale.Commit].SHA)
			if earlier == nil || err != nil {
				return err
			}
			files[c], err = b.target.FilesChangedSince(earlier, stale.Task, stale.Key)
			if err != nil {
				return err
			}
		}
		stale.Files = files[c]
	}
	return nil
}

// compareExpected is compare for results that may be yet to come. It tells which baselines they want.
func (p *pass) compareExpected(ctx context.Context, expected []results.Measurement, c change) (results.Comparison, error) {
	for i := range expected {
		expected[i].RanOn = c.base
	}
	b, err := p.loadBaselines(ctx, expected, c)
	if err != nil {
		return results.Comparison{}, err
	}
	return results.Compare(expected, b.history, b.base), nil
}
