package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sweepbot/internal/checks"
	"sweepbot/internal/commands"
	"sweepbot/internal/gate"
	"sweepbot/internal/inbox"
	"sweepbot/internal/lists"
	"sweepbot/internal/plan"
	"sweepbot/internal/report"
	"sweepbot/internal/sweep"
)

// readyVerdict is stored like a check's, for the pull requests that a gate would publish. It has no check run.
const readyVerdict = "ready"

// gatePull reads what the repository's rules go by, with the target as the code that would be merged.
func (p *pullPass) gatePull(ctx context.Context, target *plan.Target) (gate.Pull, error) {
	rules, err := target.Pull.Rules()
	if err != nil {
		return gate.Pull{}, err
	}
	head, err := p.github.Revision(ctx, p.pull.Head)
	if err != nil {
		return gate.Pull{}, err
	}
	pull := gate.Pull{Rules: rules, Fork: p.pull.Fork, Draft: p.pull.Draft, Stacked: p.pull.Stacked(), Labels: p.pull.Labels, Message: head.Message}
	pull.Order, err = target.EntryOrder()
	if err != nil {
		return gate.Pull{}, err
	}
	if rules.Gated() {
		pull.Comments, err = p.authorisingComments(ctx)
	}
	if err != nil {
		return gate.Pull{}, err
	}
	if rules.Unusable() == nil && !pull.Stacked {
		pull.Runs, err = p.ownRunsFor(ctx, target, pull)
	}
	if err != nil {
		return gate.Pull{}, err
	}
	pull.Sweeps = p.sweeps
	pull.SettingUp = rules.Labelled(p.pull.Labels) && p.ownRunSettingUp()
	pull.Accepted, err = p.acceptedSweeps(ctx, target)
	for i, run := range pull.Runs {
		adopted := runReader{pullPass: p}.adoptedAs(run.ID)
		pull.Runs[i].Accepted = adopted != nil && slices.Contains(pull.Accepted, adopted.Number)
	}
	return pull, err
}

// authorisingComments reads them as they are now, as the gate will. So an edit counts, and a deletion.
func (p *pullPass) authorisingComments(ctx context.Context) ([]gate.Comment, error) {
	listed, err := p.github.Comments(ctx, p.pull.Number, time.Time{})
	if err != nil {
		return nil, err
	}
	writers := map[string]bool{}
	var comments []gate.Comment
	for _, comment := range listed {
		if !inbox.MayAuthorise(comment) {
			continue
		}
		author := comment.Author.Login
		if _, asked := writers[author]; !asked {
			writers[author], err = p.github.CanWrite(ctx, author)
		}
		if err != nil {
			return nil, err
		}
		comments = append(comments, gate.Comment{Author: author, Body: comment.Body, Association: comment.Association, Writer: writers[author]})
	}
	return comments, nil
}

// presentPull is gatePull for the present head and base, with what the changelog check finds. It also returns that target.
func (p *pullPass) presentPull(ctx context.Context) (gate.Pull, *plan.Target, error) {
	review, err := p.reviewChangelog(ctx)
	if err != nil {
		return gate.Pull{}, nil, err
	}
	tested, err := p.target(ctx)
	if err != nil {
		return gate.Pull{}, nil, err
	}
	// GitHub's test merge can lag behind the base for hours.
	target := tested
	if p.mergeLags(tested) && review.merge.tree != nil && review.merge.conflict == nil {
		review.trees.MergeParent = review.merge.base
		review.trees.Merge = review.merge.tree
		target, err = p.newTarget(review.trees, nil)
	}
	if err != nil {
		return gate.Pull{}, nil, err
	}
	pull, err := p.gatePull(ctx, target)
	if err != nil {
		return gate.Pull{}, nil, err
	}
	pull.Conflict = review.merge.conflict
	review.addFindings(&pull, target)
	pull.MergePending = p.mergeLags(target)
	if target != tested && !p.pull.MergePending {
		wouldRun, err := tested.Fingerprints(pull.Order.Tasks)
		pull.StaleMerge = slices.ContainsFunc(pull.Order.Tasks, func(t sweep.Task) bool { return wouldRun[t.ID].Whole != t.Fingerprint.Whole })
		return pull, target, err
	}
	return pull, target, nil
}

// addFindings tells what the changelog check has found. A waiver does not make the repository take a faulty entry.
func (r changelogReview) addFindings(pull *gate.Pull, target *plan.Target) {
	pull.CheckFails = r.verdict.HasOpenFindings()
	pull.Unreached = len(r.verdict.Unreached)
	if target.Entries != nil {
		pull.Order.Invalid = cmp.Or(pull.Order.Invalid, r.verdict.FaultIn(r.path()))
	}
}

// mergeLags reports whether a target is not yet the merge with the base as that is now.
func (p *pullPass) mergeLags(target *plan.Target) bool {
	return target.Base.Commit() != p.commits.tips[p.pull.BaseBranch] && !target.OnOwnBranch
}

// forMerge gives a pull request the order that its merge has to meet. With no gate, that is what a bare command runs.
func forMerge(pull gate.Pull, target *plan.Target) (_ gate.Pull, err error) {
	if !pull.Gated() || pull.Stacked {
		pull.Order, err = target.SweepOrder()
	}
	return pull, err
}

// pullForMerge reads the pull request as a merge would find it now.
func (p *pullPass) pullForMerge(ctx context.Context) (gate.Pull, error) {
	if _, err := p.adoptRunsOfHead(ctx, false); err != nil {
		return gate.Pull{}, err
	}
	pull, target, err := p.presentPull(ctx)
	if err != nil {
		return gate.Pull{}, err
	}
	return forMerge(pull, target)
}

// readinessForChecks is judged once for all that a pass publishes, and again soon where no event would tell of a change.
func (p *pullPass) readinessForChecks(ctx context.Context) (gate.Readiness, error) {
	if p.readiness != nil {
		return *p.readiness, nil
	}
	pull, err := p.pullForMerge(ctx)
	if err != nil {
		return gate.Readiness{}, err
	}
	if pull.SettingUp {
		p.recheckIn(ownRunPoll)
	}
	if pull.MergePending && pull.Conflict == nil {
		if err := p.recheckSoon(ctx); err != nil {
			return gate.Readiness{}, err
		}
	}
	readiness := pull.Judge()
	severity := report.SeverityFailed
	if readiness.State == gate.Ready && pull.Gated() {
		severity = report.SeverityPassed
	}
	if _, err := p.Store.SaveCheckVerdict(ctx, p.lease, readyVerdict, p.pull.Head, severity); err != nil {
		return gate.Readiness{}, err
	}
	p.readiness = &readiness
	return readiness, p.tellOfOutdatedRun(ctx, pull)
}

// tellOfOutdatedRun comments once for each authorised run that no longer fits, since the repository itself says nothing.
func (p *pullPass) tellOfOutdatedRun(ctx context.Context, pull gate.Pull) error {
	run, by, outdated := pull.OutdatedAuthorisation()
	if !outdated {
		return nil
	}
	return p.Store.AddReply(ctx, p.lease, fmt.Sprint("outdated-", run), report.Outdated(by, run, *p.readiness), p.Now())
}

// updateFooter keeps the line on readiness true, in the newest summary alone. Where it cannot be judged, there is none.
func (p *pullPass) updateFooter(ctx context.Context) error {
	// The results of a pipeline or an inquiry have no bearing on readiness.
	sweeps := lists.Filter(p.sweeps, func(s *sweep.Sweep) bool { return s.Backend == commands.DefaultBackend && !s.IsInquiry() })
	if !p.lease.CheckDue || sweeps == nil {
		return nil
	}
	removeFooter := func() error { return p.Store.MoveFooter(ctx, p.lease, 0, "") }
	if !p.pull.Open {
		return removeFooter()
	}
	readiness, err := guarded(ctx, p.readinessForChecks)
	if _, noConfigs := errors.AsType[*checks.NoConfigsError](err); noConfigs || isFinal(err) {
		return removeFooter() // The check tells of it.
	}
	if err != nil {
		if p.lease.Failures < maxFailures {
			p.recheckIn(maxMergePause)
		}
		return errors.Join(err, removeFooter())
	}
	for _, s := range slices.Backward(sweeps) {
		if !s.Quiet && !s.Active() {
			return p.Store.MoveFooter(ctx, p.lease, s.ID, report.ReadyLine(readiness))
		}
	}
	return removeFooter()
}
