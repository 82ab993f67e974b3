package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/apierror"
	"sweepbot/internal/commands"
	"sweepbot/internal/github"
	"sweepbot/internal/inquiry"
	"sweepbot/internal/lists"
	"sweepbot/internal/plan"
	"sweepbot/internal/results"
	"sweepbot/internal/words"
)

// maxStepsBack bounds the N of a name such as main~N, since each step is a request.
const maxStepsBack = 50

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
	case ends.bad.own && !ends.good.own:
		ends.good, err = p.whereHeadLeft(ctx, ends.good, ends.bad)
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
	regressed, err := p.hasRegressed(ctx, key)
	if regressed || good.own || err != nil {
		return ofPull, err
	}
	tip, err := p.commits.tip(ctx, p.pull.DefaultBranch)
	if good.sha != "" || err != nil {
		return bisectEnds{good: good, bad: bisectEnd{sha: tip}}, err
	}
	ends, err := p.endsFromHistory(ctx, c, bisectEnd{})
	if ends.good.sha != "" || err != nil || !p.pull.Open {
		return ends, err
	}
	target, err := p.targetAt(ctx, p.pull.Head)
	if err != nil || !target.Affects(key) {
		return bisectEnds{bad: bisectEnd{sha: tip}}, err
	}
	return ofPull, nil
}

// hasRegressed reports whether the open pull request's latest verdict on a key is that it got worse.
func (p *pullPass) hasRegressed(ctx context.Context, key string) (bool, error) {
	for _, s := range slices.Backward(p.sweeps) {
		if !p.pull.Open || !s.HasVerdict() {
			continue
		}
		comparison, err := p.Store.Comparison(ctx, s.ID)
		ofKey := lists.Filter(comparison.Curves, func(curve results.Curve) bool { return slices.Contains(curve.Keys, key) })
		if ofKey != nil || err != nil {
			return slices.ContainsFunc(ofKey, results.Curve.Regressed), err
		}
	}
	return false, nil
}

// whereHeadLeft is the last commit that a commit of the pull request has of a good one, or else of its base.
func (p *pullPass) whereHeadLeft(ctx context.Context, good, bad bisectEnd) (end bisectEnd, err error) {
	if good.sha == "" {
		good.sha, err = p.commits.base(ctx, p.pull)
		if err != nil {
			return end, err
		}
	}
	end.sha, err = p.github.MergeBase(ctx, good.sha, bad.sha)
	return end, err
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
		return ends, commands.Explain(c.Line, err)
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
	ends.good, err = p.resolveEnd(ctx, loss.Before.Commit)
	if err == nil && bad.sha == "" {
		ends.bad, err = p.resolveEnd(ctx, loss.After.Commit)
	}
	return ends, err
}

// resolveEnd refuses any commit that is neither the default branch's nor the pull request's. GitHub knows those of forks too.
func (p *pullPass) resolveEnd(ctx context.Context, ref string) (end bisectEnd, err error) {
	if ref == "" {
		return end, nil
	}
	end.sha, err = p.resolve(ctx, ref)
	if apierror.Is(err, apierror.NotFound) {
		return end, mistakef("this repository has no commit, tag or branch %q; name the ends with --good and --bad", words.Clip(ref, 80))
	}
	if err != nil {
		return end, err
	}
	tip, err := p.commits.tip(ctx, p.pull.DefaultBranch)
	if err != nil {
		return end, err
	}
	if commit, err := p.commitLeadingTo(ctx, tip, end.sha); commit != "" || err != nil {
		return end, err
	}
	if commit, err := p.commitLeadingTo(ctx, p.pull.Head, end.sha); commit != "" || err != nil {
		return bisectEnd{end.sha, true}, err
	}
	return end, mistakef("%.7s is neither on %s nor a commit of this pull request, and a bisect runs no other; ask on the pull request that has it", end.sha, p.pull.DefaultBranch)
}

// resolve takes HEAD for the pull request's, and follows a ^ or ~N at the end as git does.
func (p *pullPass) resolve(ctx context.Context, ref string) (sha string, err error) {
	name, back := commands.SplitRef(ref)
	if back > maxStepsBack {
		return "", mistakef("a name can go back %d commits; give the SHA for %q", maxStepsBack, words.Clip(ref, 80))
	}
	sha = p.pull.Head
	if !strings.EqualFold(name, "HEAD") {
		sha, err = p.github.Resolve(ctx, name)
	}
	if err != nil {
		return "", err
	}
	for range back {
		revision, err := p.github.Revision(ctx, sha)
		if err != nil {
			return "", err
		}
		if revision.Parents == nil {
			return "", mistakef("%q goes back past the first commit; name a later one", words.Clip(ref, 80))
		}
		sha = revision.Parents[0]
	}
	return sha, nil
}

// commitsBetween lists a range, with both its ends.
func (p *pullPass) commitsBetween(ctx context.Context, good, bad string) ([]inquiry.Commit, error) {
	chain, err := p.github.CommitsBetween(ctx, good, bad)
	switch {
	case errors.Is(err, github.ErrNotAncestor):
		return nil, mistakef("%.7s does not come before %.7s; --good names the earlier commit, and --bad the later one", good, bad)
	case errors.Is(err, github.ErrRangeTooLong):
		return nil, mistakef("a bisect takes up to %d commits, and there are more from %.7s to %.7s; name closer ends with --good and --bad", github.MaxRange, good, bad)
	case err != nil:
		return nil, err
	case len(chain) == 0:
		return nil, mistakef("both ends are %.7s; name two commits with --good and --bad", good)
	}
	first, err := p.github.Revision(ctx, good)
	return lists.Map(slices.Concat([]github.Revision{first}, chain), func(r github.Revision) inquiry.Commit {
		return inquiry.Commit{SHA: r.SHA, Message: r.Message, Time: r.Time, Merge: len(r.Parents) > 1}
	}), err
}

// keyResults loads the default branch's results of some points of one key, from around a time. The zero time means the newest.
func (p *pass) keyResults(ctx context.Context, target *plan.Target, points []results.BasePoint, around time.Time) (results.KeyResults, error) {
	history, err := p.Store.Baselines(ctx, p.lease.Repository.ResultsKey(), expectedOf(points), around, 0)
	return results.NewKeyResults(points[0].Job.Key, history, target.Points()), err
}

func expectedOf(points []results.BasePoint) []results.Measurement {
	return lists.Map(points, func(p results.BasePoint) results.Measurement { return p.Expected(false) })
}
