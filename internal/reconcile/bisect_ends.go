package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sweepbot/internal/commands"
	"sweepbot/internal/inquiry"
	"sweepbot/internal/lists"
	"sweepbot/internal/plan"
	"sweepbot/internal/results"
)

// bisectEnd is a commit that a bisect may run. Its zero value is an end that is yet to be found.
type bisectEnd struct {
	sha string
	// own means that it is the pull request's, and not on the default branch.
	own bool
}

// bisectEnds are the two ends, and the tasks that fell between them where the history gave them.
type bisectEnds struct {
	good, bad bisectEnd
	suspects  []string
}

func mistakef(format string, args ...any) error {
	return &commands.Mistake{Cause: fmt.Errorf(format, args...)}
}

// findEnds completes those that were typed, from the pull request or from the key's history.
func (p *pullPass) findEnds(ctx context.Context, c call) (ends bisectEnds, err error) {
	ends.good, err = p.resolveEnd(ctx, c.Good)
	if err != nil {
		return ends, err
	}
	ends.bad, err = p.resolveEnd(ctx, c.Bad)
	if err != nil {
		return ends, err
	}
	if ends.bad.sha == "" {
		ends, err = p.findBadEnd(ctx, c, ends.good)
	}
	switch {
	case err != nil:
		return ends, err
	case ends.bad.own && ends.good.sha == "":
		ends.good.sha, err = p.forkPoint(ctx, ends.bad.sha)
	case ends.bad.own && !ends.good.own:
		// The default branch may have moved on since the pull request left it.
		ends.good.sha, err = p.github.MergeBase(ctx, ends.good.sha, ends.bad.sha)
	case ends.good.sha == "":
		ends, err = p.endsFromHistory(ctx, c, ends.bad)
	}
	if err == nil && ends.good.sha == "" {
		err = mistakef("the history of %s shows no loss to look into; name the ends with --good and --bad", c.Select.Keys[0])
	}
	return ends, err
}

// findBadEnd prefers a loss of the pull request's own to one of the default branch, and either to a guess.
func (p *pullPass) findBadEnd(ctx context.Context, c call, good bisectEnd) (bisectEnds, error) {
	key := c.Select.Keys[0]
	ofPull := bisectEnds{good: good, bad: bisectEnd{p.pull.Head, true}}
	regressed, err := p.regressedMetrics(ctx, key)
	if len(regressed) > 0 || good.own || err != nil {
		return ofPull, err
	}
	tip, err := p.commits.tip(ctx, p.pull.DefaultBranch)
	if good.sha != "" || err != nil {
		return bisectEnds{good: good, bad: bisectEnd{sha: tip}}, err
	}
	ends, err := p.endsFromHistory(ctx, c, bisectEnd{})
	// What the default branch lacks, the pull request may have.
	_, isUnknown := errors.AsType[*commands.Mistake](err)
	if ends.good.sha != "" || err != nil && !isUnknown || !p.pull.Open {
		return ends, err
	}
	target, targetErr := p.targetAt(ctx, p.pull.Head)
	if targetErr != nil || !target.Affects(key) {
		return bisectEnds{bad: bisectEnd{sha: tip}}, cmp.Or(err, targetErr)
	}
	return ofPull, nil
}

// regressedMetrics lists those that the open pull request's latest verdict on a key has found worse.
func (p *pullPass) regressedMetrics(ctx context.Context, key string) ([]results.Metric, error) {
	for _, s := range slices.Backward(p.sweeps) {
		if !p.pull.Open || !s.HasVerdict() {
			continue
		}
		comparison, err := p.Store.Comparison(ctx, s.ID)
		ofKey := lists.Filter(comparison.Curves, func(curve results.Curve) bool { return slices.Contains(curve.Keys, key) })
		if ofKey != nil || err != nil {
			findings := slices.Concat(lists.Map(ofKey, results.Curve.Findings)...)
			worse := lists.Filter(findings, func(f results.Finding) bool { return f.Verdict == results.Regressed })
			return lists.Map(worse, func(f results.Finding) results.Metric { return f.Metric }), err
		}
	}
	return nil, nil
}

// forkPoint is the commit of the base from which one of the pull request's descends by first parents.
// Their merge base would be later wherever the base was merged in, and hide the commits before that merge.
func (p *pullPass) forkPoint(ctx context.Context, commit string) (string, error) {
	base, err := p.commits.base(ctx, p.pull)
	if err != nil {
		return "", err
	}
	for range maxStepsBack {
		shared, err := p.github.MergeBase(ctx, base, commit)
		if err != nil || shared == commit {
			return shared, err
		}
		chain, err := p.github.CommitsBetween(ctx, shared, commit)
		if err != nil {
			return "", err
		}
		commit = chain[0].Parents[0]
	}
	return "", mistakef("this pull request has merged its base in over %d times; name where to start with --good", maxStepsBack)
}

// endsFromHistory are those of the key's latest loss, before a bad end if there is one. The good one is zero where there is no loss.
func (p *pullPass) endsFromHistory(ctx context.Context, c call, bad bisectEnd) (bisectEnds, error) {
	ends := bisectEnds{bad: bad}
	tip, err := p.commits.tip(ctx, p.pull.DefaultBranch)
	if err != nil {
		return ends, err
	}
	before, err := p.commits.time(ctx, bad.sha)
	if err != nil {
		return ends, err
	}
	target, err := p.readableCommit(ctx, tip)
	if err != nil {
		return ends, err
	}
	points, err := inquiry.PointsOf(target, c.Command)
	if err != nil {
		return ends, err
	}
	history, err := p.keyResults(ctx, target, points, before)
	if err != nil {
		return ends, err
	}
	loss, found := history.LatestLoss(lists.Map(points, func(p results.BasePoint) string { return p.Task }), before)
	if !found {
		return ends, nil
	}
	ends.suspects = loss.Tasks
	good, err := p.lastCommitBehind(ctx, points[0].Job.Key, loss.Before)
	if err != nil {
		return ends, err
	}
	ends.good, err = p.resolveEnd(ctx, good)
	if err == nil && bad.sha == "" {
		ends.bad, err = p.resolveEnd(ctx, loss.After.Commit)
	}
	return ends, err
}

// keyResults loads the default branch's results of some points of one key, from around a time. The zero time means the newest.
func (p *pass) keyResults(ctx context.Context, target *plan.Target, points []results.BasePoint, around time.Time) (results.KeyResults, error) {
	history, err := p.Store.Baselines(ctx, p.lease.Repository.ResultsKey(), expectedOf(points), around, 0)
	return results.NewKeyResults(points[0].Job.Key, history, target.Points()), err
}

func expectedOf(points []results.BasePoint) []results.Measurement {
	return lists.Map(points, func(p results.BasePoint) results.Measurement { return p.Expected(false) })
}
