package sweep

import (
	"slices"
	"time"

	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

// match sorts a run's rows to that run's own jobs, which a plan keeps apart.
func (s *Sweep) match(i int) results.Matched {
	return results.Match(s.Plan.Orders[i].Jobs, s.Runs[i].Harvest.Rows)
}

// Matched is the rows of all runs, sorted to the plan.
func (s *Sweep) Matched() (all results.Matched) {
	for i := range s.Runs {
		m := s.match(i)
		all.Points = append(all.Points, m.Points...)
		all.Unmatched, all.Ambiguous = append(all.Unmatched, m.Unmatched...), append(all.Ambiguous, m.Ambiguous...)
	}
	return all
}

// Harvested is the run at index i with what its artifacts hold. A re-run's rows
// replace those of the same points, and the others are kept even if their artifacts are gone.
func (s *Sweep) Harvested(i int, run Run, harvest results.Harvest, nodes map[string]string) Run {
	before, after := s.match(i), results.Match(s.Plan.Orders[i].Jobs, harvest.Rows)
	for at, point := range before.Points {
		if after.Points[at].Rows == nil {
			harvest.Rows = append(harvest.Rows, point.Rows...)
		}
		if after.Points[at].Evals == nil {
			harvest.Rows = append(harvest.Rows, point.Evals...)
		}
	}
	// The label that shortened an own run may be gone by the time that it is adopted, but its rows tell.
	if s.Adopted() && slices.ContainsFunc(harvest.Rows, isShortened) {
		s.Plan.Orders[i].Inputs[inputFast] = "true"
	}
	run.Harvest, run.Nodes = harvest, nodes
	return run
}

// isShortened reports whether an agentic benchmark measured for under half of its usual hour.
func isShortened(row results.Row) bool {
	seconds := row.Metrics["request_metrics.throughput.duration_seconds"]
	return seconds > 0 && seconds < (30*time.Minute).Seconds()
}

// BaseStanding says for whom the results of a baseline sweep are a baseline.
func (s *Sweep) BaseStanding() results.Standing {
	if s.Plan.Stacked {
		return results.StackedBase
	}
	return results.DefaultBranch
}

// Measurements is all that the run at index i reported. A row that fits no one
// job has no key and no fingerprint.
func (s *Sweep) Measurements(i int) []results.Measurement {
	matched := s.match(i)
	return slices.Concat(s.ofPoints(i, matched, func(taskName) bool { return true }), results.Keyless(matched.Ambiguous), results.Keyless(matched.Unmatched))
}

func (s *Sweep) ofPoints(i int, matched results.Matched, keep func(taskName) bool) (all []results.Measurement) {
	for _, point := range matched.Points {
		name := pointName(point.Job, point.Conc)
		for _, m := range point.Measurements() {
			if t := (task{point.Job, point.Conc, m.Task() != ""}); keep(t.name()) {
				m.Node, m.Fingerprint = s.Runs[i].Nodes[name], s.setting(i).print(t)
				// Of the repository's own run, only the rows tell for sure.
				if s.Plan.Orders[i].Inputs[inputFast] == "true" && point.Job.Workload.Scenario == matrix.Agentic && !t.eval && (!s.Adopted() || isShortened(m.Row)) {
					m.Labels[results.Shortened] = "true"
				}
				all = append(all, m)
			}
		}
	}
	return all
}

func (s *Sweep) measurementsOf(keep func(taskName) bool) (all []results.Measurement) {
	for i := range s.Runs {
		all = append(all, s.ofPoints(i, s.match(i), keep)...)
	}
	return all
}

// Findings is what the sweep is judged on: its own results, and those that its
// plan reuses from the pull request's other sweeps.
func (s *Sweep) Findings(sweeps []*Sweep) []results.Measurement {
	if s.Plan.Pipeline() != nil {
		return s.pipelineFindings()
	}
	return append(s.measurementsOf(func(taskName) bool { return true }), reused(s.Plan.Saved, sweeps)...)
}

func reused(saved []Saving, sweeps []*Sweep) (all []results.Measurement) {
	for _, s := range sweeps {
		wanted := map[taskName]bool{}
		for _, saving := range saved {
			for _, t := range tasksOf(saving.Jobs) {
				wanted[t.name()] = wanted[t.name()] || saving.Sweep == s.Number
			}
		}
		if slices.ContainsFunc(saved, func(saving Saving) bool { return saving.Sweep == s.Number }) {
			all = append(all, s.measurementsOf(func(name taskName) bool { return wanted[name] })...)
		}
	}
	return all
}

// Settle counts anew the points that the sweep left to others and that these have not measured.
func (s *Sweep) Settle(sweeps []*Sweep) {
	s.Unsettled = 0
	for _, saving := range s.Plan.Saved {
		at := slices.IndexFunc(sweeps, func(other *Sweep) bool { return other.Number == saving.Sweep })
		if !saving.Running || at < 0 {
			continue
		}
		done := map[taskName]bool{}
		for i := range sweeps[at].Runs {
			for _, t := range sweeps[at].measured(i) {
				done[t.name()] = true
			}
		}
		s.Unsettled += len(slices.DeleteFunc(tasksOf(saving.Jobs), func(t task) bool { return done[t.name()] }))
	}
}

// Reused counts the results of other sweeps that are among its findings, as of the last Settle.
func (s *Sweep) Reused() int { return len(savedJobs(s.Plan.Saved)) - s.Unsettled }

// HasVerdicts reports whether new baselines can change what the sweep says.
func (s *Sweep) HasVerdicts() bool { return s.Plan.Purpose != Baseline && len(s.Comparison.Curves) > 0 }

// DependsOn reports whether new results of another sweep can change this one's verdict.
func (s *Sweep) DependsOn(other *Sweep) bool {
	return s.HasVerdicts() && other.Plan.Purpose == Baseline ||
		slices.ContainsFunc(s.Plan.Saved, func(saving Saving) bool { return saving.Sweep == other.Number })
}

// Missing has a job for each planned benchmark and eval that has no good result, and counts all that are planned.
func (s *Sweep) Missing() (missing []matrix.Job, planned int) {
	for i, order := range s.Plan.Orders {
		planned += len(tasksOf(order.Jobs))
		for _, t := range s.unmeasured(i) {
			missing = append(missing, t.alone())
		}
	}
	return missing, planned
}

// VideoPoints counts the points that the sweep runs or reuses which give no result to judge.
func (s *Sweep) VideoPoints() int {
	return videoPoints(append(s.Plan.Jobs(), savedJobs(s.Plan.Saved)...))
}

func videoPoints(jobs []matrix.Job) int {
	return len(slices.DeleteFunc(tasksOf(jobs), func(t task) bool { return !isVideo(t.job) }))
}
