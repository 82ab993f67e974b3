package gate_test

import (
	"strings"
	"testing"

	"sweepbot/internal/checks"
	"sweepbot/internal/gate"
	"sweepbot/internal/sweep"
)

func passed(id string, kind sweep.TaskKind) sweep.Task {
	return sweep.Task{ID: sweep.TaskID(id), Kind: kind, Key: "key", Label: id, Fingerprint: sweep.Fingerprint{Whole: "code"}, TaskState: sweep.TaskState{Status: sweep.TaskPassed}}
}

func soundRun(id int64) gate.Run {
	run := gate.Run{
		ID: id, Origin: gate.OfThisPull, Conclusion: sweep.ConclusionSuccess, InPull: true, Artifacts: []string{"results_bmk"},
		Tasks: []sweep.Task{passed("c4", sweep.Benchmark), passed("c8", sweep.Benchmark), passed("eval", sweep.Eval)}, Present: map[sweep.TaskID]sweep.Fingerprint{},
	}
	for _, task := range run.Tasks {
		run.Present[task.ID] = task.Fingerprint
	}
	return run
}

// readyPull has run 5 authorised.
func readyPull(rules gate.Rules) gate.Pull {
	tasks := soundRun(5).Tasks
	return gate.Pull{
		Rules: rules, Labels: []string{"full"}, Order: gate.Order{Tasks: tasks[:2], Evals: tasks[2:]},
		Comments: []gate.Comment{byMaintainer("/reuse-sweep-run 5")}, Runs: []gate.Run{soundRun(5)},
	}
}

func TestJudge(t *testing.T) {
	for name, c := range map[string]struct {
		rules  gate.Rules
		change func(*gate.Pull, *gate.Run)
		state  gate.State
		want   string
	}{
		"all is well":                           {oldRules, func(*gate.Pull, *gate.Run) {}, gate.Ready, "publishes run 5"},
		"a failed run that has all its results": {newRules, func(_ *gate.Pull, r *gate.Run) { r.Conclusion = sweep.ConclusionFailure }, gate.Ready, "all 2 points"},
		"a run that timed out":                  {newRules, func(_ *gate.Pull, r *gate.Run) { r.Conclusion = sweep.ConclusionTimedOut }, gate.NotReady, "not one that"},
		"an accepted regression":                {newRules, func(_ *gate.Pull, r *gate.Run) { r.Regressed, r.Accepted = true, true }, gate.Ready, "has been accepted"},
		"a regression":                          {newRules, func(_ *gate.Pull, r *gate.Run) { r.Regressed = true }, gate.Ready, "Something got slower"},
		"an eval that was not chosen":           {newRules, func(_ *gate.Pull, r *gate.Run) { r.Tasks = r.Tasks[:2] }, gate.Ready, ""},
		"an eval that failed":                   {newRules, func(_ *gate.Pull, r *gate.Run) { r.Tasks[2].Status = sweep.TaskFailed }, gate.NotReady, "no result for 1 point of key (eval)"},
		"an eval that was ordered later": {newRules, func(_ *gate.Pull, r *gate.Run) {
			r.Later = r.Tasks[2:]
			r.Tasks = r.Tasks[:2]
		}, gate.NotReady, "(eval)"},
		"a point that has been dropped since": {newRules, func(p *gate.Pull, r *gate.Run) {
			p.Order.Tasks = p.Order.Tasks[:1]
			delete(r.Present, "c8")
		}, gate.NotReady, "older code"},
		"a failed point that has been dropped": {newRules, func(p *gate.Pull, r *gate.Run) {
			p.Order.Tasks = p.Order.Tasks[:1]
			r.Tasks[1].Status = sweep.TaskFailed
			delete(r.Present, "c8")
		}, gate.Ready, "the one point"},
		"a dropped point whose failed job has left a row": {newRules, func(p *gate.Pull, r *gate.Run) {
			p.Order.Tasks = p.Order.Tasks[:1]
			r.Tasks[1].Status = sweep.TaskFailed
			r.Unmatched = []sweep.UnmatchedResult{{OfFailedJob: true}}
			delete(r.Present, "c8")
		}, gate.NotReady, "older code"},
		"a video with its bundle": {newRules, func(_ *gate.Pull, r *gate.Run) {
			r.Tasks[0].Kind = sweep.Video
			r.Artifacts = []string{"video-sweep-manifest", "h3-results-5-1-aa"}
		}, gate.Ready, ""},
		"two videos with the bundles of one": {newRules, func(_ *gate.Pull, r *gate.Run) {
			r.Tasks[0].Kind = sweep.Video
			r.Tasks[1].Kind = sweep.Video
			r.Tasks[1].Job = 1
			r.Artifacts = []string{"video-sweep-manifest", "h3-results-5-1-aa", "h3-results-5-2-aa"}
		}, gate.NotReady, "lacks artifacts"},
		"a collector that failed": {newRules, func(_ *gate.Pull, r *gate.Run) {
			r.Conclusion = sweep.ConclusionFailure
			r.Artifacts = nil
		}, gate.NotReady, "re-run the failed jobs"},
		"a fork's run with the short label": {newRules, func(_ *gate.Pull, r *gate.Run) { r.Dispatched, r.Shortened = true, true }, gate.NotReady, "shortened"},
		"an unknown base":                   {newRules, func(_ *gate.Pull, r *gate.Run) { r.BaseUnknown = true }, gate.Unknown, "cannot tie"},
		"no fingerprint":                    {newRules, func(_ *gate.Pull, r *gate.Run) { r.Tasks[0].Fingerprint.Whole = "" }, gate.Unknown, "cannot tie"},
		"rows with no gathering":            {newRules, func(_ *gate.Pull, r *gate.Run) { r.Artifacts = []string{"bmk_c4", "bmk_c8"} }, gate.NotReady, "lacks artifacts"},
		"a run under way":                   {newRules, func(_ *gate.Pull, r *gate.Run) { r.Conclusion = "" }, gate.Waiting, "has not ended"},
		"an unknown order":                  {newRules, func(p *gate.Pull, _ *gate.Run) { p.Order.Unknown = "a new scenario" }, gate.Unknown, "A new scenario"},
		"an unexplained file":               {newRules, func(p *gate.Pull, _ *gate.Run) { p.Order, p.Unreached = gate.Order{}, 1 }, gate.Ready, "says nothing of 1 changed file"},
		"only retirements":                  {newRules, func(p *gate.Pull, _ *gate.Run) { p.Order = gate.Order{} }, gate.Ready, "publishes nothing"},
		"a conflict elsewhere":              {newRules, func(p *gate.Pull, _ *gate.Run) { p.Conflict = &checks.Conflict{Others: []string{"a.sh"}} }, gate.NotReady, "in your clone"},
		"a member who reads":                {oldRules, func(p *gate.Pull, _ *gate.Run) { p.Comments[0].Writer = false }, gate.NotReady, "comment /reuse-sweep-run 5"},
		"runs are not read":                 {newRules, func(p *gate.Pull, _ *gate.Run) { p.Adopts = false }, gate.Unknown, "own-runs.adopt"},
		"no id, and the newest success is old": {newRules, func(p *gate.Pull, r *gate.Run) {
			p.Comments[0].Body = "/reuse-sweep-run"
			r.Conclusion = sweep.ConclusionFailure
			older := soundRun(4)
			older.Present = nil
			p.Runs = append(p.Runs, older)
		}, gate.NotReady, "comment /use 5"},
		"a fork that the merge sweeps": {oldRules, func(p *gate.Pull, _ *gate.Run) { p.Fork, p.Comments = true, nil }, gate.Ready, "the merge itself runs"},
		"a fork with a named run":      {oldRules, func(p *gate.Pull, _ *gate.Run) { p.Fork = true }, gate.NotReady, "delete the comment"},
		"a fork with no run":           {newRules, func(p *gate.Pull, _ *gate.Run) { p.Fork, p.Comments, p.Runs = true, nil, nil }, gate.NotReady, "add the label full"},
		"a merge that lags": {newRules, func(p *gate.Pull, r *gate.Run) {
			p.StaleMerge = true
			r.Present = nil
		}, gate.NotReady, "Update branch"},
	} {
		pull := readyPull(c.rules)
		c.change(&pull, &pull.Runs[0])
		got := pull.Judge()
		if text := got.Why + " " + got.Next.String(); got.State != c.state || !strings.Contains(text, c.want) {
			t.Errorf("%s: got state %d and %q, want %d and %q", name, got.State, text, c.state, c.want)
		}
	}
}

func TestOriginOf(t *testing.T) {
	const e2e = ".github/workflows/e2e-tests.yml"
	forFork := gate.Source{Workflow: e2e, Event: "workflow_dispatch", OnDefaultBranch: true, Title: "e2e Test - External PR #7 @ 0123456789ab"}
	offBranch := forFork
	offBranch.OnDefaultBranch = false
	for name, c := range map[string]struct {
		rules gate.Rules
		run   gate.Source
		pull  int
		want  gate.Origin
	}{
		"for this fork":       {newRules, forFork, 7, gate.OfThisPull},
		"for another":         {newRules, forFork, 70, gate.OfOtherPull},
		"before that counted": {oldRules, forFork, 7, gate.Unpublishable},
		"on another branch":   {newRules, offBranch, 7, gate.Unpublishable},
		"of a push":           {newRules, gate.Source{Workflow: labelWorkflow, Event: "push", OnPullBranch: true}, 7, gate.Unpublishable},
		"of another workflow": {newRules, gate.Source{Workflow: e2e, Event: "pull_request", OnPullBranch: true}, 7, gate.Unpublishable},
	} {
		c.rules.DispatchWorkflow = e2e
		if got := c.rules.OriginOf(c.run, c.pull); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestEffectOfPush(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*gate.Pull)
		want   gate.PushEffect
	}{
		"a run holds":            {func(*gate.Pull) {}, gate.NeedsSkipMarker},
		"no label":               {func(p *gate.Pull) { p.Labels = nil }, gate.StartsNothing},
		"an authorisation":       {func(p *gate.Pull) { p.Comments = []gate.Comment{byMaintainer("/use 1")} }, gate.StartsNothing},
		"no run yet":             {func(p *gate.Pull) { p.Runs = nil }, gate.StartsFirstSweep},
		"an outdated run":        {func(p *gate.Pull) { p.Runs[0].Present = nil }, gate.StartsSweepAgain},
		"the author's marker":    {func(p *gate.Pull) { p.Runs, p.Message = nil, "WIP [skip-sweep]" }, gate.KeepsSkipMarker},
		"the bot's own marker":   {func(p *gate.Pull) { p.Runs[0].Present, p.Message = nil, "Merge"+gate.NeedsSkipMarker.Trailer() }, gate.StartsSweepAgain},
		"a marker has no effect": {func(p *gate.Pull) { p.Skippable = false }, gate.StartsSweepAgain},
	} {
		pull := readyPull(newRules)
		pull.Comments = nil
		c.change(&pull)
		if got := pull.EffectOfPush(); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestOfficialSparesARunThatMayBeOfUse(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*gate.Run)
		refused bool
	}{
		"it is of this code":      {func(*gate.Run) {}, true},
		"it is of older code":     {func(r *gate.Run) { r.Present = nil }, false},
		"it may be of older code": {func(r *gate.Run) { r.Present, r.BaseUnknown = nil, true }, true},
		"it has no fingerprint":   {func(r *gate.Run) { r.Tasks[0].Fingerprint.Whole = "" }, true},
		"the entries order more":  {func(r *gate.Run) { r.Later = r.Tasks }, false},
	} {
		pull := readyPull(newRules)
		pull.Runs[0].Conclusion = ""
		c.change(&pull.Runs[0])
		if got := pull.CheckOfficial(gate.Start{}); (got != nil) != c.refused {
			t.Errorf("%s: got %v, want a refusal: %t", name, got, c.refused)
		}
		if got := pull.CheckOfficial(gate.Start{Force: true}); got != nil {
			t.Errorf("%s, by force: got %v", name, got)
		}
	}
}
