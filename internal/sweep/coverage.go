package sweep

import (
	"slices"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/yamldoc"
)

// Coverage is how far the points that a pull request changes directly have
// results that still hold.
type Coverage struct {
	Keys []KeyCoverage
	// Sources are the sweeps that have those results, or are getting them.
	Sources  []Saving
	Findings []results.Measurement
	// Dropped are the points that the pull request takes away.
	Dropped []matrix.Job
	// VideoPoints counts those that give no result to judge.
	VideoPoints int
	// AdvisoryKeys counts the keys that shared files affect, and Unreached lists
	// the changed files that no key is seen to reach. Neither needs a result.
	AdvisoryKeys int
	Unreached    []string
	// Retryable is whether a retry would run any of the missing points.
	Retryable bool
}

// KeyCoverage is the directly affected points of one key.
type KeyCoverage struct {
	Key               string
	Measured, Running int
	// Missing has a job for each point that is neither.
	Missing []matrix.Job
}

// Totals adds up the points of all keys.
func (c Coverage) Totals() (measured, running, missing int) {
	for _, key := range c.Keys {
		measured, running, missing = measured+key.Measured, running+key.Running, missing+len(key.Missing)
	}
	return measured, running, missing
}

// Coverage weighs the target against the sweeps of its history. Where it cannot
// tell which points are affected, the error is a *yamldoc.Error.
func (t *Target) Coverage() (Coverage, error) {
	if err := t.knowsAffectedPoints(); err != nil {
		return Coverage{}, err
	}
	jobs := jobsAt(pointsIn(t.Impact.Direct, diffscan.Key.Points))
	prints, err := t.Prints(jobs)
	r := reuse{newLedger(t.History.Sweeps, false), t.usual(prints), t.Impact.Head.Dialect}
	c := Coverage{Sources: r.savings(tasksOf(jobs), nil), Dropped: t.dropped(), VideoPoints: videoPoints(jobs)}
	c.AdvisoryKeys, c.Unreached = len(t.Impact.Advisory), t.Impact.Unreached
	c.Findings = reused(c.Sources, t.History.Sweeps)
	missing := map[effort]bool{}
	for _, tasks := range matrix.GroupBy(tasksOf(jobs), func(t task) string { return t.job.Key }) {
		key := KeyCoverage{Key: tasks[0].job.Key}
		for _, task := range tasks {
			switch found, ok := r.find(task, r.setting); {
			case !ok:
				key.Missing, missing[r.byPrint(task)] = append(key.Missing, task.alone()), true
			case found.running:
				key.Running++
			default:
				key.Measured++
			}
		}
		c.Keys = append(c.Keys, key)
	}
	c.Findings = append(c.Findings, r.holdingEvals(jobs, t.History.Sweeps)...)
	c.Retryable = slices.ContainsFunc(RetryCandidates(t.History.Sweeps, t.Head), func(s *Sweep) bool { return s.wouldRetry(missing) })
	return c, err
}

// knowsAffectedPoints returns why the direct keys may have points beyond those that are listed, or nil.
func (t *Target) knowsAffectedPoints() error {
	head := t.Impact.Head
	if head.Files == nil && (t.Settings.Disagg.Project == "" || t.Impact.Base.Files != nil) {
		return yamldoc.Errorf(repo.SettingsFile(t.pull.Default), 0, "%s", checks.DescribeSearch(head.Project, t.Settings))
	}
	for _, fault := range head.Faults {
		ofKeys := slices.DeleteFunc(slices.Clone(head.Configs), func(config *matrix.Config) bool { return config.Fault != fault })
		if len(ofKeys) == 0 || slices.ContainsFunc(ofKeys, func(config *matrix.Config) bool { return t.changes(config.Key) }) {
			return fault
		}
	}
	for _, key := range t.Impact.Direct {
		if config := head.Config(key.Name); config != nil {
			at := slices.IndexFunc(config.Opaque, func(part matrix.Opaque) bool { return slices.Contains(key.Opaque, part.Scenario) })
			if at >= 0 {
				return yamldoc.Errorf(config.Path, config.Opaque[at].Line, "%s changes in %s, whose points sweepbot cannot tell", key.Name, config.Opaque[at])
			}
		}
	}
	return nil
}

// holdingEvals finds the latest evals of the affected points. None is asked for, but one that fell counts.
func (r reuse) holdingEvals(jobs []matrix.Job, sweeps []*Sweep) []results.Measurement {
	var evals []task
	for _, benchmark := range tasksOf(jobs) {
		evals = append(evals, task{benchmark.job, benchmark.conc, true})
	}
	return reused(r.savings(evals, nil), sweeps)
}

func (s *Sweep) wouldRetry(missing map[effort]bool) bool {
	for i, run := range s.Runs {
		if s.mayRetry() && run.retryable() && slices.ContainsFunc(s.unmeasured(i), func(t task) bool { return missing[s.setting(i).byPrint(t)] }) {
			return true
		}
	}
	return false
}
