package actions

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"sweepbot/internal/apierror"
	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

func alphaRow(conc int, throughput float64) results.Row {
	return results.Row{
		Labels:  map[string]string{"hw": "h200", "conc": strconv.Itoa(conc), "infmax_model_prefix": "alpha"},
		Metrics: map[string]float64{"tput_per_gpu": throughput},
	}
}

func betaRow(seconds float64) results.Row {
	return results.Row{
		Labels:  map[string]string{"hw": "cluster:b200", "conc": "1", "scenario_type": matrix.Agentic, "infmax_model_prefix": "beta"},
		Metrics: map[string]float64{"request_metrics.throughput.duration_seconds": seconds, "request_metrics.throughput.per_gpu.total_tput_tps": 900},
	}
}

func TestOnlyAResultThatIsDueLeavesAGap(t *testing.T) {
	run, s := firstRun(t, "/sweep alpha")
	first, second := alphaRow(4, 100), alphaRow(8, 200)
	failure := func(kind apierror.Kind) error { return &apierror.Error{Kind: kind} }
	for name, c := range map[string]struct {
		// secondJob is how the second job ended, and so the run.
		secondJob string
		rows      []results.Row
		problems  []string
		err       error
		statuses  string
		gap       sweep.Gap
	}{
		"all rows":                   {"success", []results.Row{first, second}, nil, nil, "passed passed", sweep.NoGap},
		"a green job with no row":    {"success", []results.Row{first}, nil, nil, "passed no-result", sweep.ResultsMissing},
		"a row that measured zero":   {"success", []results.Row{first, alphaRow(8, 0)}, nil, nil, "passed no-result", sweep.ResultsMissing},
		"a failed job with no row":   {"failure", []results.Row{first}, nil, nil, "passed failed", sweep.NoGap},
		"a cancelled job":            {"cancelled", []results.Row{first}, nil, nil, "passed cancelled", sweep.NoGap},
		"an unreadable artifact":     {"success", []results.Row{first, second}, []string{"not a zip"}, nil, "passed passed", sweep.ResultsMissing},
		"GitHub refuses":             {"success", nil, nil, failure(apierror.Forbidden), "no-result no-result", sweep.ResultsMissing},
		"GitHub is down":             {"success", nil, nil, failure(apierror.Unavailable), "no-result no-result", sweep.ResultsUnreachable},
		"the credentials have ended": {"success", nil, nil, failure(apierror.Unauthorized), "no-result no-result", sweep.ResultsUnreachable},
	} {
		report := observed(t, run, c.secondJob, alphaAt4+"=success", alphaAt8+"="+c.secondJob)
		report.Problems = c.problems
		applyRows(run, s, results.Match(s.Jobs, c.rows), &report)
		expect(t, name, statuses(run, report), c.statuses)
		expect(t, name, gapOf(report, c.err), c.gap)
	}
}

func TestAMeasurementHasItsTaskNodeAndFingerprint(t *testing.T) {
	run, s := firstRun(t, "/sweep alpha")
	report := observed(t, run, "success", alphaAt4+"=success", alphaAt8+"=success")
	var got [][]string
	for _, m := range applyRows(run, s, results.Match(s.Jobs, []results.Row{alphaRow(8, 200), alphaRow(16, 300)}), &report) {
		got = append(got, []string{m.Key, m.TaskID, m.Node, m.Fingerprint, m.Code.Own, m.Code.Shared})
	}
	task := run.Tasks[1]
	expect(t, "measurements", got, [][]string{{"alpha", string(task.ID), "node2", task.Fingerprint.Whole, task.Fingerprint.Bare, task.Fingerprint.Shared}, make([]string, 6)})
	expect(t, "has a fingerprint", task.Fingerprint.Whole != "", true)
	expect(t, "unmatched", len(report.Unmatched), 1)
}

func TestAFastRunsResultsAreMarkedAsShortened(t *testing.T) {
	for comment, want := range map[string]string{"/sweep beta": "", "/sweep beta --agentx-fast": "true"} {
		run, s := firstRun(t, comment)
		report := observed(t, run, "success", betaAt1+"=success")
		expect(t, comment, applyRows(run, s, results.Match(s.Jobs, []results.Row{betaRow(1200)}), &report)[0].Labels[results.Shortened], want)
	}
}

func TestOwnRunWhoseRowsShowThatItWasShortenedCoversNoAgenticPoint(t *testing.T) {
	for seconds, covered := range map[float64]bool{3590: true, 1200: false} {
		target := newTarget(t, nil)
		adopted, err := Backend{}.Adopt(target, plan.OwnRun{Ended: true, Jobs: []sweep.Job{{Name: betaAt1}}})
		must(t, err)
		own := sweep.New(1, sweep.Request{}, adopted.Plan, time.Time{})
		run := own.Runs[0]
		run.Adopt(1, "", time.Time{})
		report := observed(t, run, "success", betaAt1+"=success")
		s := mustSpec(t, run)
		measurement := applyRows(run, s, results.Match(s.Jobs, []results.Row{betaRow(seconds)}), &report)[0]
		own.Observe(run, report, time.Time{})

		target.History.Sweeps = []*sweep.Sweep{own}
		expect(t, fmt.Sprint("covered after ", seconds), planFor(t, target, "/sweep beta").Runs == nil, covered)
		expect(t, fmt.Sprint("shortened after ", seconds), measurement.Labels[results.Shortened] == "true", !covered)
	}
}
