package reconcile

import (
	"context"
	"slices"

	"sweepbot/internal/apierror"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/github"
	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/regression"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
)

// maxPlacedSuspects is for how many of a step's newest suspects the pull request is looked up. With more, it points to none.
const maxPlacedSuspects = 100

// decideStep traces a step to commits, and asks their pull requests whether it is news.
func (r *repoPass) decideStep(ctx context.Context, finding regression.Finding) (step regression.Step, err error) {
	step = finding.Step
	step.Cause, err = r.causeOf(ctx, finding)
	if err != nil {
		return step, err
	}
	var pulls []regression.Merged
	for _, number := range step.Cause.Pulls() {
		merged, err := r.mergedPull(ctx, number)
		if err != nil {
			return step, err
		}
		pulls = append(pulls, merged)
	}
	return step.Decide(pulls), nil
}

// mergedPull needs no request, since the verdicts of a pull request stay as they were when it was closed.
func (r *repoPass) mergedPull(ctx context.Context, number int) (regression.Merged, error) {
	sweeps, err := r.Store.Sweeps(ctx, r.lease.Repository.ID, store.Pull(number))
	if err != nil {
		return regression.Merged{}, err
	}
	ofPull := pass{Reconciler: r.Reconciler, sweeps: sweeps}
	verdicts, err := ofPull.standingVerdicts(ctx)
	if err != nil {
		return regression.Merged{}, err
	}
	var merged regression.Merged
	for _, verdict := range verdicts {
		if !verdict.sweep.Quiet {
			merged.Verdicts = append(merged.Verdicts, verdict.curves...)
		}
	}
	merged.Acceptances, err = r.Store.Acceptances(ctx, r.lease.Repository.ID, number)
	return merged, err
}

// causeOf gives the zero value where the commits of a step, or its points, are not those of the default branch.
func (r *repoPass) causeOf(ctx context.Context, finding regression.Finding) (regression.Cause, error) {
	commits, err := r.commitsAcross(ctx, finding.Step)
	if commits == nil || err != nil {
		return regression.Cause{}, err
	}
	cause := regression.Cause{Good: commits[0], Bad: commits[len(commits)-1]}
	bad, err := r.targetOfCommit(ctx, cause.Bad)
	if bad == nil || err != nil {
		return regression.Cause{}, err
	}
	base := results.Base{Points: bad.Points()}
	points := base.PointsOf(finding.Fallen)
	if points == nil {
		return regression.Cause{}, nil
	}
	job := points[0].Job
	if _, named := matrix.Lengths[job.Workload.String()]; named {
		cause.SeqLens = job.Workload.String()
	}
	if finding.Points != nil {
		cause.Conc = job.Concs[0]
	}
	suspects, err := r.suspectsAmong(ctx, commits, points)
	// The range may start before the good result's own commit.
	cause.Suspects = lists.Filter(suspects, func(s regression.Suspect) bool { return s.Commit != finding.Before.Commit })
	return cause, err
}

// commitsAcross lists the default branch's commits from one end of a step to the other, or gives nil. An import may name any commit.
func (r *repoPass) commitsAcross(ctx context.Context, step regression.Step) ([]string, error) {
	tip := r.settings.tree.Commit()
	since, err := r.lastCommitBehind(ctx, step.Key, step.Before)
	if err != nil {
		return nil, err
	}
	good, _, err := r.commits.kinship(ctx, since, tip)
	if !good.Ancestor || err != nil {
		return nil, err
	}
	bad, _, err := r.commits.kinship(ctx, step.After.Commit, tip)
	if !bad.Ancestor || err != nil {
		return nil, err
	}
	between, err := r.github.CommitsBetween(ctx, good.SHA, bad.SHA)
	if apierror.Is(err, apierror.Invalid) {
		return nil, nil // The ends are in the wrong order, or too far apart.
	}
	return append([]string{good.SHA}, lists.Map(between, func(c github.Revision) string { return c.SHA })...), err
}

// lastCommitBehind is the last commit that a result of the default branch speaks for. That is its own, unless it
// is a merged pull request's, and the base changed unexplained files between the sweep and the merge.
func (p *pass) lastCommitBehind(ctx context.Context, key string, result results.Origin) (string, error) {
	bases, err := p.Store.BasesOfPromoted(ctx, p.lease.Repository, key, result)
	if len(bases) == 0 || bases[0] == "" || err != nil {
		return result.Commit, err
	}
	merge, err := p.github.Revision(ctx, result.Commit)
	if err != nil || merge.Parents == nil || merge.Parents[0] == bases[0] {
		return result.Commit, err
	}
	// A stacked pull request's base may never have reached the default branch.
	base, err := p.github.MergeBase(ctx, merge.Parents[0], bases[0])
	if err != nil {
		return "", err
	}
	merged, err := p.targetOfCommit(ctx, merge.Parents[0])
	if merged == nil || err != nil {
		return base, err
	}
	measured, err := p.github.Snapshot(ctx, base)
	if err != nil {
		return "", err
	}
	files, err := diffscan.Unexplained(measured, merged.Tree, merged.Settings)
	if len(files) == 0 {
		return result.Commit, err
	}
	return base, err
}

// suspectsAmong lists, newest first, the commits after the first that can affect any of some points.
func (r *repoPass) suspectsAmong(ctx context.Context, commits []string, points []*results.BasePoint) ([]regression.Suspect, error) {
	read := func(commit string) (*plan.Target, error) { return r.targetOfCommit(ctx, commit) }
	var candidates []plan.Candidate
	changesCode := map[string]bool{}
	for _, point := range points {
		found, err := plan.Candidates(commits, point.Task, read)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, found[1:]...)
		// A commit that only repairs the configs brings back the code from before they broke.
		known := lists.Filter(found, func(c plan.Candidate) bool { return c.Code.Known() })
		for i := 1; i < len(known); i++ {
			changesCode[known[i].Commit] = changesCode[known[i].Commit] || known[i].Code != known[i-1].Code
		}
	}
	slices.SortStableFunc(candidates, func(a, b plan.Candidate) int { return b.Index - a.Index })
	var suspects []regression.Suspect
	for i, same := range matrix.GroupBy(candidates, func(c plan.Candidate) int { return c.Index }) {
		changes := lists.Map(same, func(c plan.Candidate) []string { return c.Changes })
		suspect := regression.Suspect{Commit: same[0].Commit, ChangesCode: changesCode[same[0].Commit], Changes: lists.Distinct(slices.Concat(changes...))}
		if i < maxPlacedSuspects {
			pull, err := r.github.PullOfCommit(ctx, suspect.Commit, r.defaultBranch)
			if err != nil {
				return nil, err
			}
			suspect.Pull = pull
		}
		suspects = append(suspects, suspect)
	}
	return suspects, nil
}
