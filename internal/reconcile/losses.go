package reconcile

import (
	"cmp"
	"context"
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/plan"
	"sweepbot/internal/regression"
	"sweepbot/internal/sweep"
)

// sweepCurves is the verdict of one sweep, curve by curve.
type sweepCurves struct {
	sweep  *sweep.Sweep
	curves []regression.Curve
}

// standingVerdicts lists, newest sweep first, the curves that the subject's sweeps have shown and that no later one has measured again.
func (p *pass) standingVerdicts(ctx context.Context) ([]sweepCurves, error) {
	var verdicts []sweepCurves
	var later []regression.Curve
	for _, s := range slices.Backward(p.sweeps) {
		if !s.HasVerdict() {
			continue
		}
		curves, err := p.curvesOf(ctx, s)
		if err != nil {
			return nil, err
		}
		standing := lists.Filter(curves, func(c regression.Curve) bool { return !slices.ContainsFunc(later, c.SupersededBy) })
		later = append(later, standing...)
		verdicts = append(verdicts, sweepCurves{s, standing})
	}
	return verdicts, nil
}

func (p *pass) curvesOf(ctx context.Context, s *sweep.Sweep) ([]regression.Curve, error) {
	comparison, err := p.Store.Comparison(ctx, s.ID)
	if err != nil {
		return nil, err
	}
	own, err := p.resultsOf(ctx, s)
	if err != nil {
		return nil, err
	}
	reused, err := p.reusedResults(ctx, s.Reused)
	if err != nil {
		return nil, err
	}
	compared := slices.Concat(own, reused)
	for i, m := range compared {
		compared[i].Fingerprint = cmp.Or(m.Fingerprint, s.Head) // A result with none is of its head alone.
	}
	return regression.Curves(comparison, compared), nil
}

// holdsFor gives a test of whether a sweep's curve is of the code that the pull request has now.
func (p *pullPass) holdsFor(target *plan.Target) (func(*sweep.Sweep, regression.Curve) bool, error) {
	present := map[string]bool{}
	for _, s := range p.sweeps {
		fingerprints, err := target.Fingerprints(lists.Filter(s.Tasks(), func(t sweep.Task) bool { return t.Key != "" }))
		if err != nil {
			return nil, err
		}
		for _, fingerprint := range fingerprints {
			present[fingerprint.Whole] = true
		}
	}
	return func(s *sweep.Sweep, c regression.Curve) bool {
		return s.Head == p.pull.Head || !slices.ContainsFunc(c.Fingerprints, func(fingerprint string) bool { return !present[fingerprint] })
	}, nil
}

// presentLosses are those that the sweep check sees, and those of the other points that sweeps have run, such as after a shared edit.
func (p *pullPass) presentLosses(ctx context.Context, target *plan.Target) ([]regression.Curve, error) {
	evidence, err := p.evidence(ctx, target)
	if err != nil {
		return nil, err
	}
	verdicts, err := p.standingVerdicts(ctx)
	if err != nil {
		return nil, err
	}
	holds, err := p.holdsFor(target)
	if err != nil {
		return nil, err
	}
	curves := evidence.Curves
	for _, verdict := range verdicts {
		for _, c := range verdict.curves {
			if holds(verdict.sweep, c) && !slices.ContainsFunc(evidence.Curves, c.SupersededBy) {
				curves = append(curves, c)
			}
		}
	}
	return lists.Filter(curves, regression.Curve.HasLoss), nil
}

// acceptedSweeps numbers the sweeps whose regressions have all been accepted, as far as they are of the present code.
func (p *pullPass) acceptedSweeps(ctx context.Context, target *plan.Target) ([]int, error) {
	acceptances, err := p.Store.Acceptances(ctx, p.lease.Repository.ID, p.pull.Number)
	if acceptances == nil || err != nil {
		return nil, err
	}
	holds, err := p.holdsFor(target)
	if err != nil {
		return nil, err
	}
	var accepted []int
	for _, s := range lists.Filter(p.sweeps, (*sweep.Sweep).HasVerdict) {
		curves, err := p.curvesOf(ctx, s)
		if err != nil {
			return nil, err
		}
		if acceptances.Settle(lists.Filter(curves, func(c regression.Curve) bool { return holds(s, c) })) {
			accepted = append(accepted, s.Number)
		}
	}
	return accepted, nil
}
