package plan

import (
	"slices"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
)

// evalMode is what a run does about accuracy evals.
type evalMode int

const (
	noEvals evalMode = iota
	withEvals
	evalsOnly
	allEvals
	evalModes
)

func (m evalMode) on(asked matrix.Command) matrix.Command {
	asked.NoEvals = m == noEvals
	asked.RunEvals = m == withEvals
	asked.EvalsOnly = m == evalsOnly
	asked.AllEvals = m == allEvals
	return asked
}

// infer narrows jobs to the points that the pull request changes, and to what
// its new changelog entries order beyond that.
func (s selector) infer(jobs []matrix.Job, asked matrix.Command) []Want {
	keys := s.Impact.Direct
	if s.command.Shared {
		keys = slices.Concat(keys, s.Impact.Advisory)
	}
	changed := pointsOf(keys)
	evaluated := map[matrix.Point]bool{}
	for _, point := range pointsIn(keys, func(key diffscan.Key) []matrix.Point { return key.Evals }) {
		evaluated[point] = true
	}
	wants := make([]Want, evalModes)
	for mode := range evalModes {
		wants[mode].Command = mode.on(asked)
	}
	for _, ofKey := range matrix.GroupBy(jobs, func(j matrix.Job) string { return j.Key }) {
		for mode, jobs := range s.inferKey(ofKey, changed, evaluated, asked) {
			wants[mode].Jobs = append(wants[mode].Jobs, jobs...)
		}
	}
	return wants
}

func pointsOf(keys []diffscan.Key) map[matrix.Point]bool {
	points := map[matrix.Point]bool{}
	for _, point := range pointsIn(keys, diffscan.Key.Points) {
		points[point] = true
	}
	return points
}

// inferKey sorts the jobs of one key into the modes in which they run. Changed
// are the points whose benchmarks change, and evaluated those whose evals do.
func (s selector) inferKey(jobs []matrix.Job, changed, evaluated map[matrix.Point]bool, asked matrix.Command) (modes [evalModes][]matrix.Job) {
	key, dialect := jobs[0].Key, s.generator.Dialect
	entries := slices.DeleteFunc(slices.Clone(s.Entries), func(e checks.Entry) bool { return !e.Names(key) })
	ordered := func(job matrix.Job, kind func(checks.Entry) bool) bool {
		return slices.ContainsFunc(entries, func(e checks.Entry) bool { return kind(e) && reaches(e, job) })
	}
	unchanged := !s.Changes(key)
	benchmarks := matrix.Narrow(jobs, func(j matrix.Job, p matrix.Point) bool {
		return changed[p] || unchanged && ordered(j, func(e checks.Entry) bool { return e.Measures() && !e.AppendOnly })
	})
	evals := matrix.Narrow(jobs, func(j matrix.Job, p matrix.Point) bool {
		return dialect.HasEvals() && !asked.NoEvals && (evaluated[p] || ordered(j, checks.Entry.EvalsAlone))
	})
	both := append(slices.Clone(evals), matrix.Subtract(benchmarks, evals)...)

	switch {
	case asked.AllEvals:
		modes[allEvals] = both
	case asked.EvalsOnly:
		modes[evalsOnly] = both
	case evals == nil && asked.RunEvals:
		modes[withEvals] = benchmarks
	case evals != nil && benchmarks != nil && !dialect.EvalsRunAlone():
		modes[withEvals] = benchmarks // A second run for the evals would repeat their benchmarks.
	default:
		modes[noEvals] = benchmarks
		modes[allEvals] = matrix.Narrow(evals, func(j matrix.Job, _ matrix.Point) bool {
			return dialect.EvalsRunAlone() && ordered(j, func(e checks.Entry) bool { return e.AllEvals })
		})
		modes[evalsOnly] = matrix.Subtract(evals, modes[allEvals])
	}
	return modes
}

// reaches reports whether an entry that names the job's key orders the job.
func reaches(entry checks.Entry, job matrix.Job) bool {
	return entry.Includes(job.Workload.Scenario) && (entry.Measures() || !job.IsMultinode() || job.Prefill.EP >= entry.EvalMinPrefillEP)
}
