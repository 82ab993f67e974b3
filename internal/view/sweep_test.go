package view_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/view"
)

// A change turns the sweep of summarise into another.
type change func(*view.Input)

// summarise starts from a finished sweep of two points, which are as fast as before.
func summarise(changes ...change) view.Sweep {
	run := sweep.NewRun(sweep.RunSpec{}, []sweep.Task{
		{ID: "a", Key: "orca", Label: "conc 4", Runner: "h200"}, {ID: "b", Key: "orca", Label: "conc 8", Runner: "h200", Job: 1},
	})
	run.Number = 1
	run.Conclusion = sweep.ConclusionSuccess
	in := view.Input{Sweep: &sweep.Sweep{Number: 2, Plan: sweep.Plan{Runs: []*sweep.Run{run}}}}
	usual := []change{runIs(sweep.RunFinished), tasks(sweep.TaskPassed, sweep.TaskPassed), curves(results.Unchanged)}
	for _, apply := range append(usual, changes...) {
		apply(&in)
	}
	return view.OfSweep(in)
}

func inSweep(edit func(*sweep.Sweep)) change { return func(in *view.Input) { edit(in.Sweep) } }

func inRun(edit func(*sweep.Run)) change { return func(in *view.Input) { edit(in.Sweep.Runs[0]) } }

func runIs(status sweep.RunStatus) change { return inRun(func(r *sweep.Run) { r.Status = status }) }

func place(n int) change { return inSweep(func(s *sweep.Sweep) { s.Place = n }) }

func tasks(statuses ...sweep.TaskStatus) change {
	return inRun(func(r *sweep.Run) {
		for i, status := range statuses {
			r.Tasks[i].Status = status
		}
	})
}

func curves(verdicts ...results.Verdict) change {
	return func(in *view.Input) {
		in.Comparison.Curves = nil
		for _, verdict := range verdicts {
			finding := results.Finding{Verdict: verdict, Metric: results.Throughput}
			if verdict == results.Regressed {
				finding.Change = -0.1
			}
			curve := results.Curve{Finding: finding}
			if verdict == results.NoBaseline {
				curve.WantedBaselines = []string{"a", "b"}
			}
			in.Comparison.Curves = append(in.Comparison.Curves, curve)
		}
	}
}

func doubted(doubt results.Doubt) change {
	return func(in *view.Input) { in.Comparison.Curves[0].Doubts = []results.Doubt{doubt} }
}

func jobEnded(conclusion sweep.Conclusion) change {
	return inRun(func(r *sweep.Run) {
		r.Conclusion = conclusion
		r.FailedJobs = append(r.FailedJobs, sweep.Job{Name: "caller / " + string(conclusion), Conclusion: conclusion})
	})
}

func pipeline(summary string) change {
	return func(in *view.Input) {
		in.Details = view.Details{Summary: summary, Progress: []view.Block{{Text: view.Plain(summary)}}}
	}
}

// leftToSweep1 leaves a third point to a sweep that was running it.
func leftToSweep1(status sweep.TaskStatus) change {
	return func(in *view.Input) {
		in.Sweep.Reused = []sweep.Reuse{{Task: "c", Sweep: 1, Running: true}}
		run := &sweep.Run{Status: sweep.RunFinished, Tasks: []sweep.Task{{ID: "c", TaskState: sweep.TaskState{Status: status}}}}
		in.Siblings = []*sweep.Sweep{{Number: 1, Plan: sweep.Plan{Runs: []*sweep.Run{run}}}}
	}
}

var (
	held      = inSweep(func(s *sweep.Sweep) { s.ApprovalReasons = []string{"It is too large."} })
	cancelled = inSweep(func(s *sweep.Sweep) { s.CancelReason = "Cancelled by octocat." })
	baseline  = inSweep(func(s *sweep.Sweep) { s.Purpose = sweep.Baseline })
	keyLeft   = inSweep(func(s *sweep.Sweep) { s.LeftOut = []string{"wren"} })
	video     = inRun(func(r *sweep.Run) { r.Tasks[1].Kind = sweep.Video })
	flaky     = inRun(func(r *sweep.Run) { r.FlakyJobs = []sweep.Job{{Name: "a"}} })
	running   = runIs(sweep.RunRunning)
	pending   = runIs(sweep.RunPending)
)

type headlineCase struct {
	changes []change
	status  sweep.Status
	tone    view.Tone
	text    string
}

func testHeadlines(t *testing.T, cases map[string]headlineCase) {
	t.Helper()
	for name, c := range cases {
		v := summarise(c.changes...)
		if want := (view.Headline{Tone: c.tone, Text: c.text}); v.Headline != want || v.Status != c.status {
			t.Errorf("%s:\n got %s %v\nwant %s %v", name, v.Status, v.Headline, c.status, want)
		}
	}
}

func TestHeadlineOfAnActiveSweep(t *testing.T) {
	noJobs := inRun(func(r *sweep.Run) { r.JobsTotal = 0 })
	testHeadlines(t, map[string]headlineCase{
		"held":             {[]change{pending, held, place(1)}, sweep.Held, view.Waiting, "Sweep 2 waits for approval"},
		"near the front":   {[]change{pending, place(2)}, sweep.Queued, view.Busy, "Sweep 2 waits for other sweeps to end: place 2 in line"},
		"further back":     {[]change{pending, place(3)}, sweep.Queued, view.Busy, "Sweep 2 waits for other sweeps to end: place 3 in line or better"},
		"no jobs yet":      {[]change{running, noJobs}, sweep.Running, view.Busy, "Sweep 2 is starting"},
		"running":          {[]change{running, place(1)}, sweep.Running, view.Busy, "Sweep 2: 0 of 2 jobs done"},
		"reading results":  {[]change{runIs(sweep.RunCollecting)}, sweep.Running, view.Busy, "Sweep 2: 0 of 2 jobs done"},
		"being cancelled":  {[]change{running, cancelled}, sweep.Running, view.Busy, "Sweep 2 is being cancelled"},
		"running pipeline": {[]change{running, pipeline("GB200 at sync")}, sweep.Running, view.Busy, "Sweep 2: GB200 at sync"},
		"slower so far": {
			[]change{running, curves(results.Regressed)}, sweep.Running, view.Busy, "Sweep 2: 0 of 2 jobs done. So far 1 of 1 curve regressed by 10.0%",
		},
	})
}

func TestHeadlineOfAnEndedSweep(t *testing.T) {
	const (
		same    = "Nothing got slower in 1 curve. "
		partial = "No slowdown found in 1 curve. "
		all     = "Sweep 2 finished: 2 of 2 points measured"
	)
	oneFailed := tasks(sweep.TaskPassed, sweep.TaskFailed)
	testHeadlines(t, map[string]headlineCase{
		"all is well":  {nil, sweep.Finished, view.Good, same + all},
		"flaky":        {[]change{flaky}, sweep.Finished, view.Good, same + all + ", 1 flaky"},
		"reused":       {[]change{leftToSweep1(sweep.TaskPassed)}, sweep.Finished, view.Good, same + all + ", 1 reused"},
		"base commit":  {[]change{baseline, curves(results.NoBaseline)}, sweep.Finished, view.Good, "The base commit is measured. " + all},
		"no baseline":  {[]change{curves(results.NoBaseline)}, sweep.Finished, view.Unjudged, "No baseline to compare with. " + all},
		"video":        {[]change{video}, sweep.Finished, view.Unjudged, partial + all + ", 1 video point not judged"},
		"key left out": {[]change{keyLeft}, sweep.Finished, view.Incomplete, partial + all + ", 1 key left out in whole or part"},
		"never sent":   {[]change{runIs(sweep.RunNotStarted)}, sweep.Finished, view.Failed, "Sweep 2 did not start"},
		"lost":         {[]change{runIs(sweep.RunLost)}, sweep.Finished, view.Unsure, "Sweep 2 may not have started"},
		"a new curve": {
			[]change{curves(results.Unchanged, results.NoBaseline)},
			sweep.Finished, view.Unjudged, "No slowdown found in 1 curve; no baseline for 1 more. " + all,
		},
		"a new point": {
			[]change{doubted(results.Doubt{Kind: results.UnjudgedPoints, Points: 1})},
			sweep.Finished, view.Unjudged, "No slowdown found in 1 curve, but there is no baseline for 1 point. " + all,
		},
		"too noisy": {
			[]change{doubted(results.Doubt{Kind: results.Noisy, Change: 0.08})},
			sweep.Finished, view.Unsure, "Could not tell for 1 of 1 curve: throughput is 0.0%, but only a loss of over 8.0% is sure to show. " + all,
		},
		"slower, whatever else happened": {
			[]change{oneFailed, curves(results.Regressed)},
			sweep.Finished, view.Slower, "1 of 1 curve regressed by 10.0%. Sweep 2 finished: 1 of 2 points measured",
		},
		"failed job that left all results": {
			[]change{jobEnded(sweep.ConclusionFailure)}, sweep.Finished, view.Incomplete, partial + all + ", 1 job failed",
		},
		"left to a sweep that failed": {
			[]change{leftToSweep1(sweep.TaskFailed)}, sweep.Finished, view.Incomplete, partial + all + ", 1 expected from other sweeps, with no result yet",
		},
		"green run with no results": {
			[]change{tasks(sweep.TaskNoResult, sweep.TaskNoResult), curves()},
			sweep.Finished, view.Failed, "Sweep 2 ended with no results: 0 of 2 points measured",
		},
		"cancelled midway": {
			[]change{cancelled, tasks(sweep.TaskPassed, sweep.TaskCancelled)},
			sweep.Cancelled, view.Incomplete, partial + "Sweep 2 was cancelled: 1 of 2 points measured",
		},
		"cancelled with no results": {
			[]change{cancelled, tasks(sweep.TaskCancelled, sweep.TaskCancelled), curves()},
			sweep.Cancelled, view.Failed, "Sweep 2 was cancelled: 0 of 2 points measured",
		},
		"pipeline passed": {[]change{pipeline("GB200 passed")}, sweep.Finished, view.Good, same + "Sweep 2 finished: GB200 passed"},
		"pipeline passed with no figures": {
			[]change{pipeline("GB200 passed"), curves()}, sweep.Finished, view.Unjudged, "No baseline to compare with. Sweep 2 finished: GB200 passed",
		},
		"pipeline failed with figures": {
			[]change{pipeline("GB200 failed"), tasks(sweep.TaskFailed, sweep.TaskFailed)}, sweep.Finished, view.Incomplete, partial + "Sweep 2 finished: GB200 failed",
		},
		"pipeline failed in part with no figures": {
			[]change{pipeline("GB200 failed"), oneFailed, curves()}, sweep.Finished, view.Failed, "Sweep 2 finished: GB200 failed",
		},
	})
}

func TestGreenNeedsEveryResultAndAComparison(t *testing.T) {
	runStatuses := []sweep.RunStatus{
		sweep.RunPending, sweep.RunAdmitted, sweep.RunSending, sweep.RunRunning, sweep.RunCollecting, sweep.RunFinished, sweep.RunNotStarted, sweep.RunLost,
	}
	taskStatuses := []sweep.TaskStatus{
		sweep.TaskWaiting, sweep.TaskJobPassed, sweep.TaskJobFailed, sweep.TaskPassed, sweep.TaskFailed, sweep.TaskCancelled, sweep.TaskNoResult,
	}
	comparisons := [][]results.Verdict{nil, {results.NoBaseline}, {results.Inconclusive}, {results.Unchanged}, {results.Improved}, {results.Improved, results.Regressed}}
	for _, run := range runStatuses {
		for _, task := range taskStatuses {
			for _, verdicts := range comparisons {
				headline := summarise(runIs(run), tasks(task), curves(verdicts...)).Headline
				noneSlower := run == sweep.RunFinished && len(verdicts) == 1 && verdicts[0] != results.NoBaseline && verdicts[0] != results.Inconclusive
				green := noneSlower && task == sweep.TaskPassed
				if strings.Contains(headline.Text, "Nothing got slower") != green || (headline.Tone == view.Good) != green {
					t.Errorf("run %s, task %s, curves %v: %v", run, task, verdicts, headline)
				}
			}
		}
	}
}

func TestCancelledJobsAreKeptApartFromFailedOnes(t *testing.T) {
	v := summarise(jobEnded(sweep.ConclusionCancelled), jobEnded(sweep.ConclusionTimedOut))
	if len(v.Cancelled) != 1 || v.Cancelled[0].Name != "cancelled" || len(v.Failed) != 1 || v.Failed[0].Name != "timed_out" {
		t.Errorf("cancelled %v, failed %v", v.Cancelled, v.Failed)
	}
}

func TestMissingPoints(t *testing.T) {
	failed := tasks(sweep.TaskFailed, sweep.TaskNoResult)
	otherNode := inRun(func(r *sweep.Run) { r.Tasks[1].Runner = "b200" })
	for name, c := range map[string]struct {
		changes []change
		want    []view.MissingKey
	}{
		"none":                   {nil, nil},
		"both":                   {[]change{failed}, []view.MissingKey{{Key: "orca", Points: []string{"conc 4", "conc 8"}}}},
		"on several nodes":       {[]change{failed, otherNode}, []view.MissingKey{{Key: "orca", Points: []string{"conc 4 on h200", "conc 8 on b200"}}}},
		"not while it runs":      {[]change{failed, running}, nil},
		"not if nothing started": {[]change{failed, runIs(sweep.RunNotStarted)}, nil},
		"not beside a grid":      {[]change{failed, pipeline("GB200 failed")}, nil},
	} {
		if got := summarise(c.changes...).Missing; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestNextSteps(t *testing.T) {
	failed := []change{tasks(sweep.TaskFailed), jobEnded(sweep.ConclusionFailure)}
	unread := inRun(func(r *sweep.Run) { r.Gap = sweep.ResultsMissing })
	baseCanRun := inSweep(func(s *sweep.Sweep) { s.BaseCanRun = true })
	adopted := inSweep(func(s *sweep.Sweep) { s.Purpose = sweep.Adopted })
	for name, c := range map[string]struct {
		changes []change
		want    string
	}{
		"all is well":                 {[]change{baseCanRun}, ""},
		"a job failed":                {failed, "/sweep retry 2 runs what failed again."},
		"a job was cancelled":         {[]change{tasks(sweep.TaskCancelled), jobEnded(sweep.ConclusionCancelled)}, "/sweep retry 2 runs what was cancelled."},
		"still running":               {append(slices.Clone(failed), running), ""},
		"the repository's own run":    {append(slices.Clone(failed), adopted), ""},
		"results could not be read":   {[]change{tasks(sweep.TaskNoResult), unread}, "/sweep retry 2 reads the results again."},
		"no baseline":                 {[]change{curves(results.NoBaseline), baseCanRun}, "/sweep baseline measures 2 points on the base commit, to compare with."},
		"the base has no such points": {[]change{curves(results.NoBaseline), baseCanRun, func(in *view.Input) { in.Comparison.Curves[0].WantedBaselines = nil }}, ""},
		"no baseline can be had":      {[]change{curves(results.NoBaseline)}, ""},
	} {
		if got := strings.TrimSpace(summarise(c.changes...).NextSteps.String()); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
