package plan

import (
	"slices"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/yamldoc"
)

// Coverage is how far the points that a pull request changes directly have
// results that still hold.
type Coverage struct {
	Keys []KeyCoverage
	// Sources say which sweep has each result, or is getting it. Evals are those
	// of the same points: none is asked for, but one that fell counts.
	Sources, Evals []sweep.Reuse
	// Retune has the points that the pull request takes away, and those that it adds.
	results.Retune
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
	// Missing are the points that are neither.
	Missing []sweep.Task
}

// Totals adds up the points of all keys.
func (c Coverage) Totals() (measured, running, missing int) {
	for _, key := range c.Keys {
		measured += key.Measured
		running += key.Running
		missing += len(key.Missing)
	}
	return measured, running, missing
}

// Coverage checks the target against the sweeps of its history. Where it cannot
// tell which points are affected, the error is a *yamldoc.Error.
func (t *Target) Coverage() (Coverage, error) {
	if err := t.knowsAffectedPoints(); err != nil {
		return Coverage{}, err
	}
	jobs := jobsAt(pointsIn(t.Impact.Direct, diffscan.Key.Points))
	for i := range jobs {
		jobs[i].RunEval = true
	}
	tasks, err := t.Tasks(jobs, t.Settings.Inputs)
	if err != nil {
		return Coverage{}, err
	}
	c := Coverage{Retune: t.Retune(), AdvisoryKeys: len(t.Impact.Advisory), Unreached: t.Impact.Unreached}
	ledger := t.Ledger(sweep.Measure)
	for _, ofKey := range matrix.GroupBy(tasks, func(task sweep.Task) string { return task.Key }) {
		c.addKey(ofKey, ledger)
	}
	c.Retryable = c.retryWouldHelp(sweep.RetryCandidates(t.History.Sweeps, t.Head))
	return c, nil
}

func (c *Coverage) addKey(tasks []sweep.Task, ledger sweep.Ledger) {
	key := KeyCoverage{Key: tasks[0].Key}
	for _, task := range tasks {
		source, found := ledger.Find(task)
		if task.Kind == sweep.Video {
			c.VideoPoints++
		}
		switch {
		case task.Kind == sweep.Eval && found:
			c.Evals = append(c.Evals, source)
		case task.Kind == sweep.Eval:
		case !found:
			key.Missing = append(key.Missing, task)
		case source.Running:
			key.Running++
			c.Sources = append(c.Sources, source)
		default:
			key.Measured++
			c.Sources = append(c.Sources, source)
		}
	}
	c.Keys = append(c.Keys, key)
}

func (c *Coverage) retryWouldHelp(candidates []*sweep.Sweep) bool {
	missing := map[sweep.TaskID]string{}
	for _, key := range c.Keys {
		for _, task := range key.Missing {
			missing[task.ID] = task.Fingerprint.Whole
		}
	}
	isMissing := func(task sweep.Task) bool {
		return missing[task.ID] != "" && missing[task.ID] == task.Fingerprint.Whole
	}
	return slices.ContainsFunc(candidates, func(s *sweep.Sweep) bool { return slices.ContainsFunc(s.RetryableTasks(), isMissing) })
}

// knowsAffectedPoints returns why the direct keys may have points beyond those that are listed, or nil.
func (t *Target) knowsAffectedPoints() error {
	head := t.Impact.Head
	if head.Files == nil && (t.Settings.Disagg.Project == "" || t.Impact.Base.Files != nil) {
		return yamldoc.Errorf(repo.SettingsFile(t.Pull.Default), 0, "%s", checks.DescribeSearch(head.Project, t.Settings))
	}
	for _, fileErr := range head.Errors {
		ofKeys := slices.DeleteFunc(slices.Clone(head.Configs), func(config *matrix.Config) bool { return config.Err != fileErr })
		if len(ofKeys) == 0 || slices.ContainsFunc(ofKeys, func(config *matrix.Config) bool { return t.Changes(config.Key) }) {
			return fileErr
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
