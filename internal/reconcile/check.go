package reconcile

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/checks"
	"sweepbot/internal/github"
	"sweepbot/internal/report"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
	"sweepbot/internal/yamldoc"
)

const (
	tryAgain = "It keeps trying, and a push or re-running this check tries at once."
	// mergeTime is how long after a push the sweep check is made again if the test merge is not there yet.
	mergeTime = time.Minute
)

// check publishes the checks of the present head, if they are due.
func (p *pass) check(ctx context.Context) error {
	if !p.lease.CheckDue {
		return nil
	}
	if err := p.readPull(ctx); err != nil {
		return err
	}
	if !p.pull.Open {
		if err := p.bequeath(ctx); err != nil && !isFault(err) && !permanent(err) {
			return err
		}
		return p.checked(ctx, true)
	}
	place := report.Place{RepoURL: p.pull.RepoURL, Commit: p.pull.Head, Pull: true}
	changelog := func(ctx context.Context) (report.Check, error) {
		in, err := p.checkInput(ctx)
		return changelogCheck(in, place, err)
	}
	published, failure := p.publishCheck(ctx, report.CheckName, changelog)
	if !published {
		return failure
	}
	settled := true
	settings, err := p.settings(ctx)
	if err == nil && settings.SweepCheck.Enabled {
		_, err = p.publishCheck(ctx, report.SweepCheckName, func(ctx context.Context) (check report.Check, err error) {
			check, settled, err = p.sweepCheck(ctx)
			return check, err
		})
	}
	if failure = errors.Join(failure, err); !settled && failure == nil {
		p.againAt(p.Now().Add(2 * time.Second))
	}
	return errors.Join(failure, p.checked(ctx, settled && failure == nil))
}

// checked records the check. A running sweep is reviewed only while that is due,
// so it stays due until each has taken a closing or a push in.
func (p *pass) checked(ctx context.Context, settled bool) error {
	for _, s := range p.sweeps {
		settled = settled && s.Heeds(p.pull.Open, p.pull.Head)
	}
	return p.Store.Checked(ctx, p.lease, p.pull.Head, p.pull.State(), settled)
}

// publishCheck publishes what evaluate makes, or else that it cannot, once that is worth telling.
func (p *pass) publishCheck(ctx context.Context, name string, evaluate func(context.Context) (report.Check, error)) (published bool, err error) {
	check, failure := judge(ctx, name, evaluate)
	if failure != nil && !p.lasting(ctx, failure) {
		return false, failure
	}
	err = publish(ctx, p.github, github.Subject{Commit: p.pull.Head, Pull: p.pull.Number}, int64(p.lease.Rechecks), check)
	return err == nil, errors.Join(failure, err)
}

// judge makes a check run. Where it returns an error, the check run says that it could not evaluate.
// One with no name is for a repository that has nothing to do with benchmarks.
func judge(ctx context.Context, name string, evaluate func(context.Context) (report.Check, error)) (report.Check, error) {
	check, err := guarded(ctx, evaluate)
	if none, ok := errors.AsType[*checks.NoConfigsError](err); ok {
		if !none.Expected {
			return report.Check{}, nil
		}
		return report.NoConfigsCheck(none), nil
	}
	switch fault, isFault := errors.AsType[*yamldoc.Error](err); {
	case isFault && name == report.CheckName:
		return report.BadSettingsCheck(fault), nil
	case isFault:
		return report.UnevaluatedCheck(name, fault.Error(), "Mend that, and push."), nil
	case err != nil:
		return report.UnevaluatedCheck(name, github.Describe(err), tryAgain), err
	}
	return check, nil
}

// publish falls back on the bare verdict if GitHub refuses the details, which
// hold paths and text from the pull request.
func publish(ctx context.Context, client *github.Repo, subject github.Subject, round int64, check report.Check) error {
	if check.Name == "" {
		return nil
	}
	err := client.PublishCheck(ctx, subject, round, check)
	if github.Permanent(err) {
		zerolog.Ctx(ctx).Error().Err(err).Msg("GitHub refused the check run")
		return client.PublishCheck(ctx, subject, round, check.Bare(github.Describe(err)))
	}
	return err
}

// changelogCheck passes on the error of reading its input.
func changelogCheck(in checks.Input, place report.Place, err error) (report.Check, error) {
	if err != nil {
		return report.Check{}, err
	}
	verdict, err := checks.Evaluate(in)
	if err != nil {
		return report.Check{}, err
	}
	place.Changelog = string(in.Impact.Settings.Changelog)
	return report.ChangelogCheck(verdict, place), nil
}

func (p *pass) checkInput(ctx context.Context) (checks.Input, error) {
	trees, err := p.trees(ctx, p.pull.Head)
	if err != nil {
		return checks.Input{}, err
	}
	in, err := trees.CheckInput()
	if err != nil {
		return in, err
	}
	in.PR, in.RepoURL = p.pull.Number, p.pull.RepoURL
	in.Title = p.pull.Title
	in.Waivers, err = p.waivers(ctx, p.lease.PullID, p.pull.Labels)
	return in, err
}

// waivers lists those that hold for a pull request with these labels.
func (r *Reconciler) waivers(ctx context.Context, id store.PullID, labels []string) ([]checks.Waiver, error) {
	recorded, err := r.Store.Waivers(ctx, id)
	var holding []checks.Waiver
	for _, waiver := range recorded {
		if waiver.Label == "" || slices.ContainsFunc(labels, func(label string) bool { return strings.EqualFold(label, waiver.Label) }) {
			holding = append(holding, waiver.Waiver)
		}
	}
	return holding, err
}

// sweepCheck is not settled while a test merge is coming that could change it.
func (p *pass) sweepCheck(ctx context.Context) (check report.Check, settled bool, err error) {
	if _, err := p.adoptOfHead(ctx); err != nil {
		return check, true, err
	}
	target, err := p.target(ctx)
	if err != nil {
		return check, true, err
	}
	sweeps, err := p.history(ctx)
	if err != nil {
		return check, true, err
	}
	evidence, err := p.evidence(ctx, p.github, p.lease.Repository, p.stackedPull(p.pull.BaseBranch != p.pull.DefaultBranch), target, sweeps)
	behind := target.Base.Commit() != p.tips[p.pull.BaseBranch]
	return report.SweepCheck(evidence, p.site()), !p.mergeIsComing(target) || !behind || p.Now().Sub(p.pull.UpdatedAt) > mergeTime, err
}

// evidence weighs a target against a pull request's sweeps, and their results against its base.
func (r *Reconciler) evidence(ctx context.Context, client *github.Repo, repository store.Repo, stacked int, target *sweep.Target, sweeps []*sweep.Sweep) (report.Evidence, error) {
	target.History = &sweep.History{Sweeps: sweeps}
	coverage, err := target.Coverage()
	if err != nil {
		return report.Evidence{}, err
	}
	history, err := r.baselines(ctx, client, repository, stacked, target.Base.Commit(), coverage.Findings)
	return report.Evidence{
		Coverage: coverage, Comparison: results.Compare(coverage.Findings, history, coverage.Dropped...),
		Regressions: target.Settings.SweepCheck.Regressions, Sweeps: sweeps,
	}, err
}
