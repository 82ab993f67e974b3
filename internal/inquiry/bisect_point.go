package inquiry

import (
	"fmt"
	"slices"

	"sweepbot/internal/commands"
	"sweepbot/internal/lists"
	"sweepbot/internal/plan"
	"sweepbot/internal/results"
	"sweepbot/internal/words"
)

// PointsOf lists those of a target that pass a bisect's filters. The error is a *commands.Mistake.
func PointsOf(target *plan.Target, command *commands.Command) ([]results.BasePoint, error) {
	asked := command.Select
	key := asked.Keys[0]
	if target.Impact.Head.Config(key) == nil {
		return nil, commands.Explain(command.Line, &words.UnknownError{What: "config key", Name: key, Valid: target.Impact.Head.Keys()})
	}
	points := lists.Filter(target.Points(), func(p results.BasePoint) bool {
		hasLength := asked.Lengths == nil || slices.Contains(asked.Lengths, p.Job.Workload.String())
		return p.Job.Key == key && hasLength && (asked.Concs == nil || slices.Contains(asked.Concs, p.Job.Concs[0]))
	})
	if points == nil {
		return nil, &commands.Mistake{Cause: fmt.Errorf("%s has no such point with a result to compare; %s plan %[1]s shows its points", key, commands.Trigger)}
	}
	return points, nil
}

func describePoint(point results.BasePoint) string {
	if point.Eval {
		return "the eval of " + point.Job.String()
	}
	return point.Job.String()
}

// sharedPoint is one that both ends have.
type sharedPoint struct {
	onGood, onBad results.BasePoint
	lead          results.Lead
}

// choosePoint prefers one that was seen to fall, and then one that the commits change. An eval is chosen only if its score fell.
func (r Range) choosePoint() (results.BasePoint, results.Lead, error) {
	shared, unshared, err := r.sharedPoints()
	if err != nil {
		return results.BasePoint{}, results.Lead{}, err
	}
	isSuspect := func(p sharedPoint) bool { return slices.Contains(r.Suspects, p.onBad.Task) }
	choice := lists.Filter(lists.Prefer(shared, isSuspect), func(p sharedPoint) bool { return p.lead.Shows() })
	if choice == nil {
		shared = lists.Filter(lists.Prefer(shared, isSuspect), func(p sharedPoint) bool { return !p.onBad.Eval || isSuspect(p) })
		choice, err = r.changedPoints(shared)
	}
	// An untouched point would say nothing of those that were replaced.
	if choice == nil && unshared == nil {
		choice = shared
	}
	if err != nil {
		return results.BasePoint{}, results.Lead{}, err
	}
	if choice == nil {
		return results.BasePoint{}, results.Lead{}, &commands.Mistake{Cause: fmt.Errorf(
			"a bisect follows one point, and %.7s lacks those of %s that %.7s changes, such as %s. Name closer ends with --good and --bad, or another point with --seq-lens and --conc",
			r.Commits[0].SHA, r.Command.Select.Keys[0], r.bad().SHA, describePoint(unshared[0]))}
	}
	lead := results.BestLead(lists.Map(choice, func(p sharedPoint) results.Lead { return p.lead }), r.Bad.GPUHours())
	return choice[slices.IndexFunc(choice, func(p sharedPoint) bool { return p.lead.Task == lead.Task })].onBad, lead, nil
}

// sharedPoints also lists those that only the bad end has.
func (r Range) sharedPoints() (shared []sharedPoint, unshared []results.BasePoint, err error) {
	points, err := PointsOf(r.Bad, r.Command)
	onGood := lists.Filter(r.Good.Points(), func(p results.BasePoint) bool { return p.Job.Key == r.Command.Select.Keys[0] })
	for _, point := range points {
		at := slices.IndexFunc(onGood, func(old results.BasePoint) bool { return describePoint(old) == describePoint(point) })
		if at < 0 {
			unshared = append(unshared, point)
			continue
		}
		shared = append(shared, sharedPoint{onGood[at], point, r.leadOf(point)})
	}
	return shared, unshared, err
}

// changedPoints lists those that run other code on the two ends.
func (r Range) changedPoints(points []sharedPoint) (changed []sharedPoint, err error) {
	before, err := r.Good.Codes(lists.Map(points, func(p sharedPoint) results.BasePoint { return p.onGood }))
	if err != nil {
		return nil, err
	}
	after, err := r.Bad.Codes(lists.Map(points, func(p sharedPoint) results.BasePoint { return p.onBad }))
	for i, point := range points {
		if before[i] != after[i] {
			changed = append(changed, point)
		}
	}
	return changed, err
}

func (r Range) leadOf(point results.BasePoint) results.Lead {
	before, after := r.History.Around(point.Task, r.Commits[0].Time, r.bad().Time)
	if r.OwnCommits {
		own := lists.Filter(r.Others, func(m results.Measurement) bool { return m.Pull == r.Pull && m.TaskID == point.Task })
		own = lists.Prefer(own, func(m results.Measurement) bool { return m.Commit == r.bad().SHA })
		after = own[:min(len(own), 1)]
	}
	return r.History.Lead(point, before, after, r.Regressed)
}
