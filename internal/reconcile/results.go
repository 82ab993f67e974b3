package reconcile

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/apierror"
	"sweepbot/internal/inquiry"
	"sweepbot/internal/report"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// saveResults puts a run's results into the performance database, unless they are there
// already, and judges again all that rests on them. If that stays impossible, it says so in the report.
func (r runPass) saveResults(ctx context.Context, observed *sweep.Report, batches []results.Batch) error {
	if len(batches) == 0 {
		return nil
	}
	encoded, err := json.Marshal(batches)
	digest := fmt.Sprintf("%.12x", sha256.Sum256(encoded))
	if err != nil || digest == r.run.ResultsDigest {
		return err
	}
	for _, batch := range batches {
		batch.URL = observed.URL
		if err := r.saveBatch(ctx, batch); err != nil {
			return err
		}
	}
	if r.sweep.IsInquiry() {
		r.run.ResultsDigest = digest
		return nil
	}
	if err := r.markChecksDue(ctx); err != nil {
		return err
	}
	err = r.judgeDependents(ctx)
	switch {
	case err == nil:
		r.run.ResultsDigest = digest
	case r.refusalLasts(err):
		observed.Problems = append(observed.Problems, "could not compare the results: "+apierror.Describe(err))
		observed.Gap = sweep.ResultsMissing
	default:
		return err
	}
	return nil
}

// judgeDependents judges the run's sweep, and those whose verdicts rest on it.
func (r runPass) judgeDependents(ctx context.Context) error {
	for _, s := range r.sweeps {
		if s != r.sweep && !s.DependsOn(r.sweep) {
			continue
		}
		if err := r.judge(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// standingOf says for whom a sweep's results are a baseline, and which commit they are of.
func standingOf(s *sweep.Sweep) (results.Standing, results.Origin) {
	switch {
	case !s.MeasuresBase():
		return results.Proposed, results.Origin{Commit: cmp.Or(s.Head, s.Commit), Pull: s.Pull}
	case s.Stacked:
		return results.StackedBase, results.Origin{Commit: s.Commit, Pull: s.Pull}
	}
	return results.DefaultBranch, results.Origin{Commit: s.Commit}
}

// saveBatch takes a batch for the sweep's own commit, unless it names another.
func (r runPass) saveBatch(ctx context.Context, batch results.Batch) error {
	batch.MeasuredAt = cmp.Or(batch.MeasuredAt, r.Now())
	if r.sweep.IsInquiry() {
		return r.saveProbe(ctx, batch)
	}
	standing, origin := standingOf(r.sweep)
	batch.Standing = standing
	batch.Pull = origin.Pull
	if batch.Commit == "" || standing != results.Proposed {
		commit, err := r.commitLeadingTo(ctx, origin.Commit, batch.Commit)
		if commit == "" || err != nil {
			return err
		}
		batch.Commit = commit
		batch.CommitTime, err = r.commits.time(ctx, commit)
		if err != nil {
			return err
		}
	}
	if err := r.Store.SaveRunResults(ctx, r.lease, r.sweep.ID, r.run.Number, batch, r.Now()); err != nil || standing != results.DefaultBranch {
		return err
	}
	return r.Store.AnnounceBaselines(ctx, r.lease.Repository, batch.CommitTime, report.SweepCheckKind, r.Now())
}

// commitLeadingTo is the full SHA of a reported commit, or tip if none is reported. It is ""
// for one that does not lead to tip: a pipeline may fetch from any fork, and that is no baseline.
func (p *pass) commitLeadingTo(ctx context.Context, tip, reported string) (string, error) {
	if reported == "" {
		return tip, nil
	}
	commit, err := p.github.MergeBase(ctx, tip, reported)
	if apierror.Is(err, apierror.NotFound) || err == nil && !strings.HasPrefix(commit, reported) {
		return "", nil
	}
	return commit, err
}

// resultsOf loads what a sweep has measured itself.
func (p *pass) resultsOf(ctx context.Context, s *sweep.Sweep) ([]results.Measurement, error) {
	found, err := p.Store.TaskResults(ctx, s.ID)
	if err != nil || s.BaseUnknown {
		return found, err
	}
	for i := range found {
		found[i].RanOn = s.Base
	}
	return found, nil
}

// reusedResults loads the results that other sweeps of the subject have for some tasks.
func (p *pass) reusedResults(ctx context.Context, reuses []sweep.Reuse) ([]results.Measurement, error) {
	wanted := map[int]map[sweep.TaskID]bool{}
	for _, reuse := range reuses {
		if wanted[reuse.Sweep] == nil {
			wanted[reuse.Sweep] = map[sweep.TaskID]bool{}
		}
		wanted[reuse.Sweep][reuse.Task] = true
	}
	var all []results.Measurement
	for _, s := range p.sweeps {
		if wanted[s.Number] == nil {
			continue
		}
		found, err := p.resultsOf(ctx, s)
		if err != nil {
			return nil, err
		}
		for _, m := range found {
			if task := sweep.TaskID(m.TaskID); wanted[s.Number][task] || wanted[s.Number][task.Parent()] {
				all = append(all, m)
			}
		}
	}
	return all, nil
}

// recompareAfterNewBaselines judges an open pull request again, if results of the default branch or of a confirmation have come in.
func (p *pullPass) recompareAfterNewBaselines(ctx context.Context) error {
	if !p.lease.NewBaselines || !p.pull.Open {
		return nil
	}
	for _, s := range p.sweeps {
		if !s.HasVerdict() {
			continue
		}
		if err := p.judge(ctx, s); err != nil {
			return err
		}
	}
	if err := p.markChecksDue(ctx); err != nil {
		return err
	}
	return p.Store.MarkCompared(ctx, p.lease)
}

// promoteMergedResults makes baselines of a merged pull request's results, as far as they are of the code that was merged
// and no confirmation has found them too low.
func (p *pullPass) promoteMergedResults(ctx context.Context) error {
	if landed, err := p.landed(ctx); !landed || err != nil {
		return err
	}
	if err := p.adoptRunsOfBranch(ctx); err != nil {
		return err
	}
	discredited, err := inquiry.Discredited(p.sweeps)
	if err != nil {
		return err
	}
	fingerprints, err := guarded(ctx, p.fingerprintsAtMerge)
	fingerprints = slices.DeleteFunc(fingerprints, func(fingerprint string) bool { return discredited[fingerprint] })
	if err != nil || len(fingerprints) == 0 {
		return err
	}
	mergedAt, err := p.commits.time(ctx, p.pull.MergeCommit)
	if err != nil {
		return err
	}
	if err := p.Store.Promote(ctx, p.lease.Repository, p.lease.Pull, fingerprints, p.pull.MergeCommit, mergedAt, p.Now()); err != nil {
		return err
	}
	return p.Store.AnnounceBaselines(ctx, p.lease.Repository, mergedAt, report.SweepCheckKind, p.Now())
}

// landed reports whether the pull request's merge commit is on the default branch, which may have had another name then.
func (p *pullPass) landed(ctx context.Context) (bool, error) {
	if !p.pull.Merged() || !p.pull.Stacked() {
		return p.pull.Merged(), nil
	}
	tip, err := p.commits.tip(ctx, p.pull.DefaultBranch)
	if err != nil {
		return false, err
	}
	commit, err := p.commitLeadingTo(ctx, tip, p.pull.MergeCommit)
	return commit != "", err
}

// fingerprintsAtMerge are those that the sweeps' tasks have on the merge commit.
func (p *pullPass) fingerprintsAtMerge(ctx context.Context) ([]string, error) {
	var tasks []sweep.Task
	for _, s := range p.sweeps {
		tasks = append(tasks, slices.DeleteFunc(s.Tasks(), func(t sweep.Task) bool { return t.Key == "" })...)
	}
	if len(tasks) == 0 {
		return nil, nil
	}
	parent, err := p.commits.base(ctx, p.pull)
	if err != nil {
		return nil, err
	}
	target, err := p.newTarget(p.commits.change(ctx, p.pull.DefaultBranch, parent, p.pull.MergeCommit))
	if err != nil {
		return nil, err
	}
	fingerprints, err := target.Fingerprints(tasks)
	var wholes []string
	for _, fingerprint := range fingerprints {
		wholes = append(wholes, fingerprint.Whole)
	}
	return wholes, err
}
