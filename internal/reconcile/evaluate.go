package reconcile

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"sweepbot/internal/apierror"
	"sweepbot/internal/checks"
	"sweepbot/internal/github"
	"sweepbot/internal/plan"
	"sweepbot/internal/regression"
	"sweepbot/internal/report"
	"sweepbot/internal/yamldoc"
)

const tryAgain = "It keeps trying, and a push or re-running this check tries at once."

// evaluator makes a check run.
type evaluator func(context.Context) (report.Check, error)

// evaluateCheck always gives a check run: where it returns an error, one that says that it could
// not evaluate. One with no name is for a repository that has nothing to do with benchmarks.
func evaluateCheck(ctx context.Context, name string, evaluate evaluator) (report.Check, error) {
	check, err := guarded(ctx, evaluate)
	none, noConfigs := errors.AsType[*checks.NoConfigsError](err)
	invalid, inFile := errors.AsType[*yamldoc.Error](err)
	switch {
	case noConfigs && !none.Expected:
		return report.Check{}, nil
	case noConfigs:
		return report.NoConfigsCheck(none), nil
	case inFile && name == report.CheckName:
		return report.BadSettingsCheck(invalid), nil
	case inFile:
		return report.UnevaluatedCheck(name, invalid.Error(), "Fix that, and push."), nil
	case err != nil:
		return report.UnevaluatedCheck(name, apierror.Describe(err), tryAgain), err
	}
	return check, nil
}

// publish falls back on the bare verdict if GitHub rejects the details, which hold paths and text from the pull request.
func (p *pass) publish(ctx context.Context, target github.CheckTarget, check report.Check) error {
	err := p.github.PublishCheck(ctx, target, p.lease.Rechecks, checkRun(check))
	if !apierror.Is(err, apierror.Invalid) {
		return err
	}
	zerolog.Ctx(ctx).Error().Err(err).Msg("GitHub refused the check run")
	return p.github.PublishCheck(ctx, target, p.lease.Rechecks, checkRun(check.Bare(apierror.Describe(err))))
}

func checkRun(c report.Check) github.Check {
	run := github.Check{Name: c.Name, Passed: c.Passed, Pending: c.Pending, DetailsURL: c.DetailsURL, Title: c.Title, Summary: c.Summary}
	for _, annotation := range c.Annotations {
		run.Annotations = append(run.Annotations, github.Annotation(annotation))
	}
	for _, button := range c.Buttons {
		run.Buttons = append(run.Buttons, github.Button{Label: button.Label, Description: button.Description, ID: string(button.Verb)})
	}
	return run
}

// waivers lists those that hold for a pull request as it is now. One by a label holds only while that is there.
func (p *pass) waivers(ctx context.Context, pull github.Pull) ([]checks.Waiver, error) {
	recorded, err := p.Store.Waivers(ctx, p.lease.Repository.ID, pull.Number)
	var holding []checks.Waiver
	for _, w := range recorded {
		if w.Label == "" || slices.ContainsFunc(pull.Labels, func(label string) bool { return strings.EqualFold(label, w.Label) }) {
			holding = append(holding, checks.Waiver{By: w.By, Reason: w.Reason, Findings: w.Findings})
		}
	}
	return holding, err
}

// evidence checks a target against the sweeps, and their results against its base.
func (p *pass) evidence(ctx context.Context, target *plan.Target) (report.Evidence, error) {
	coverage, err := target.Coverage()
	if err != nil {
		return report.Evidence{}, err
	}
	found, err := p.reusedResults(ctx, slices.Concat(coverage.Sources, coverage.Evals))
	if err != nil {
		return report.Evidence{}, err
	}
	evidence := report.Evidence{Coverage: coverage, Regressions: target.Settings.SweepCheck.Regressions, BaseCanRun: target.BaseCanRun, Gated: target.Pull.Gated()}
	if _, running, missing := coverage.Totals(); found == nil && running+missing > 0 {
		return evidence, nil
	}
	evidence.Comparison, err = p.compare(ctx, found, change{target.Base.Commit(), coverage.Retune})
	if err != nil {
		return evidence, err
	}
	evidence.Curves = slices.Concat(regression.Curves(evidence.Comparison, found), regression.LostParts(evidence.Comparison, found, coverage.Dropped))
	evidence.Acceptances, err = p.Store.Acceptances(ctx, p.lease.Repository.ID, p.lease.Pull)
	return evidence, err
}
