package results_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"sweepbot/internal/changepoint"
	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
	"sweepbot/internal/testkit"
)

// The figures on steps in docs/verdicts.md come from the logs of these tests.

// realLine is a row of a rerun, or the rows that were published on a day.
type realLine struct {
	Run     int64           `json:"run_id"`
	ExpName string          `json:"exp_name"`
	Row     json.RawMessage `json:"row"`
	Date    string          `json:"date"`
	Rows    json.RawMessage `json:"rows"`
}

// realCurves has the runs of each curve that has enough of them to confirm a step.
func realCurves(t *testing.T, name string) [][][]results.Measurement {
	t.Helper()
	lines := testkit.RealResults[realLine](t, name)
	slices.SortStableFunc(lines, func(a, b realLine) int { return cmp.Or(cmp.Compare(a.Run, b.Run), cmp.Compare(a.Date, b.Date)) })

	var all []results.Measurement
	for i, run := range matrix.GroupBy(lines, func(l realLine) string { return fmt.Sprint(l.Run, l.Date) }) {
		for _, line := range run {
			rows, err := results.ParseRows("agg_"+line.ExpName+".json", slices.Concat(line.Row, line.Rows))
			if err != nil {
				t.Fatal(err)
			}
			for _, row := range rows {
				all = append(all, results.Measurement{Row: row.Essence(), Origin: commitOrigin(i)})
			}
		}
	}
	curves := lists.Map(matrix.GroupBy(all, results.Measurement.CurveName), results.ByCommit)
	return lists.Filter(curves, func(runs [][]results.Measurement) bool { return len(runs) >= changepoint.LeastValues })
}

// findWithStep numbers the runs from 0, and scales the throughput from one of them on.
func findWithStep(runs [][]results.Measurement, from int, scale float64) results.Changes {
	var history []results.Measurement
	for i, run := range runs {
		for _, m := range run {
			m.Origin = commitOrigin(i)
			m.Metrics = maps.Clone(m.Metrics)
			m.Metrics["tput_per_gpu"] *= when(i >= from, scale)
			history = append(history, m)
		}
	}
	return findChanges(history)
}

// expectStepsFound simulates a drop at each run that has two before it and two after.
func expectStepsFound(t *testing.T, name string, curves [][][]results.Measurement, scale, leastExact, leastShown float64) {
	t.Helper()
	var exact, shown []results.Changes
	for _, runs := range curves {
		for from := 2; from+2 < len(runs); from++ {
			found := findWithStep(runs, from, scale).Found
			exact = append(exact, results.Changes{Found: lists.Filter(found, isStepAt(from))})
			shown = append(shown, results.Changes{Found: lists.Filter(found, func(c results.Change) bool { return covers(c, from) })})
		}
	}
	expectShare(t, fmt.Sprintf("%s scaled by %v, a step of the curve at the right commit", name, scale), exact, leastExact, 100, results.Change.IsLoss)
	expectShare(t, fmt.Sprintf("%s scaled by %v, any loss that covers the commit", name, scale), shown, leastShown, 100, results.Change.IsLoss)
}

func withoutChanges(curves [][][]results.Measurement) [][][]results.Measurement {
	return lists.Filter(curves, func(runs [][]results.Measurement) bool { return findWithStep(runs, 0, 1).Found == nil })
}

func TestReplayOfStepsInReruns(t *testing.T) {
	curves := realCurves(t, "repeats-2025-10")
	random := seeded(4, 5)
	var inOrder, shuffled []results.Changes
	for _, runs := range curves {
		inOrder = append(inOrder, findWithStep(runs, 0, 1))
		for range 20 {
			mixed := slices.Clone(runs)
			random.Shuffle(len(mixed), func(i, j int) { mixed[i], mixed[j] = mixed[j], mixed[i] })
			shuffled = append(shuffled, findWithStep(mixed, 0, 1))
		}
	}
	isStep := func(c results.Change) bool { return c.Kind == changepoint.Step }
	isUnconfirmed := func(c results.Change) bool { return !isConfirmed(c) }
	expectShare(t, "in order, a step", inOrder, 0, 25, isStep)
	expectShare(t, "in order, a confirmed loss", inOrder, 0, 0, func(c results.Change) bool { return isConfirmed(c) && c.IsLoss() })
	expectShare(t, "in order, unconfirmed", inOrder, 0, 35, isUnconfirmed)
	expectShare(t, "shuffled, a step", shuffled, 0, 3, isStep)
	expectShare(t, "shuffled, a step or drift", shuffled, 0, 4, isConfirmed)
	expectShare(t, "shuffled, unconfirmed", shuffled, 0, 20, isUnconfirmed)
	expectStepsFound(t, "all", curves, 0.95, 30, 45)
	expectStepsFound(t, "all", curves, 0.9, 40, 60)
	expectStepsFound(t, "level", withoutChanges(curves), 0.95, 55, 75)
	expectStepsFound(t, "level", withoutChanges(curves), 0.9, 60, 85)
}

func TestReplayOfStepsInPublishedBenchmarks(t *testing.T) {
	curves := realCurves(t, "published-benchmarks")
	t.Logf("%d curves", len(curves))
	expectStepsFound(t, "all", curves, 0.95, 18, 45)
	expectStepsFound(t, "all", curves, 0.9, 24, 60)
}
