package main

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
	"sweepbot/internal/testkit"
)

// The figures of docs/verdicts.md come from the logs of these tests.

type row = map[string]any

// realRun is one file of real results, which has one workload if its rows do not name theirs.
type realRun struct {
	commit, expName string
	Rows            []row
}

func octoberRuns(t *testing.T) []realRun {
	t.Helper()
	type repeat struct {
		Run     int64  `json:"run_id"`
		ExpName string `json:"exp_name"`
		Row     row    `json:"row"`
	}
	all := testkit.RealResults[repeat](t, "repeats-2025-10")
	slices.SortStableFunc(all, func(a, b repeat) int { return cmp.Compare(a.Run, b.Run) })
	return lists.Map(matrix.GroupBy(all, func(r repeat) string { return fmt.Sprint(r.Run, r.ExpName) }), func(same []repeat) realRun {
		return realRun{fmt.Sprint(same[0].Run), same[0].ExpName, lists.Map(same, func(r repeat) row { return r.Row })}
	})
}

// judged is one curve of one run, as measured and with simulated drops of its throughput.
type judged struct {
	results.Curve
	less5, less10 results.Curve
	// hasHistory means that an earlier run had the curve, and moved is the median change from its points' last values, or NaN.
	hasHistory bool
	moved      float64
}

// replay judges each run against those before it.
func replay(t *testing.T, runs []realRun) []judged {
	t.Helper()
	db := newResultsDatabase(t)
	seen, last := map[string]bool{}, map[string]float64{}
	var all []judged
	for i, run := range runs {
		file := func(scale float64) string {
			return db.file("agg_"+run.expName+".json", lists.Map(run.Rows, func(r row) row {
				scaled := maps.Clone(r)
				if throughput, ok := r["tput_per_gpu"].(float64); ok {
					scaled["tput_per_gpu"] = scale * throughput
				}
				return scaled
			}))
		}
		less5, less10 := curvesByName(db.compare(file(0.95))), curvesByName(db.compare(file(0.9)))
		for _, curve := range db.compare(file(1)).Curves {
			all = append(all, judged{curve, less5[curve.Name], less10[curve.Name], seen[curve.Name], movedSince(curve, last)})
			seen[curve.Name] = true
		}
		db.store(cmp.Or(run.commit, fmt.Sprint(i)), time.Duration(i)*time.Hour, file(1))
	}
	return all
}

func curvesByName(c results.Comparison) map[string]results.Curve {
	curves := map[string]results.Curve{}
	for _, curve := range c.Curves {
		curves[curve.Name] = curve
	}
	return curves
}

// movedSince also records the curve's values as the last.
func movedSince(curve results.Curve, last map[string]float64) float64 {
	var changes []float64
	for _, p := range curve.Points {
		name := fmt.Sprint(curve.Name, p.Place)
		if before, measured := last[name]; measured {
			changes = append(changes, p.Now.Value/before-1)
		}
		last[name] = p.Now.Value
	}
	if changes == nil {
		return math.NaN()
	}
	slices.Sort(changes)
	return (changes[(len(changes)-1)/2] + changes[len(changes)/2]) / 2
}

func where(curves []judged, keep func(judged) bool) []judged {
	return slices.DeleteFunc(slices.Clone(curves), func(c judged) bool { return !keep(c) })
}

// share logs what percentage of the curves something is true of, and holds that within bounds.
func share(t *testing.T, what string, curves []judged, least, most float64, is func(judged) bool) {
	t.Helper()
	picked := len(where(curves, is))
	percent := 100 * float64(picked) / float64(len(curves))
	t.Logf("%s: %.1f%% (%d of %d)", what, percent, picked, len(curves))
	if len(curves) == 0 || percent < least || percent > most {
		t.Errorf("want %s between %v%% and %v%%", what, least, most)
	}
}

func hasVerdict(c judged) bool {
	return c.Verdict != results.NoBaseline && c.Verdict != results.Inconclusive
}
func isRegressed(c judged) bool { return c.Verdict == results.Regressed }
func finds5(c judged) bool      { return c.less5.Verdict == results.Regressed }
func finds10(c judged) bool     { return c.less10.Verdict == results.Regressed }

func TestReplayOfOctoberReruns(t *testing.T) {
	all := replay(t, octoberRuns(t))
	// A flat rule can judge only the curves that repeat a point.
	for _, set := range []struct {
		name   string
		curves []judged
	}{
		{"with a repeated point", where(all, func(c judged) bool { return !math.IsNaN(c.moved) })},
		{"with any verdict", where(all, func(c judged) bool { return c.Verdict != results.NoBaseline })},
	} {
		curves := set.curves
		t.Run(set.name, func(t *testing.T) {
			share(t, "regressed", curves, 0, 3, isRegressed)
			share(t, "not unchanged", curves, 0, 7, func(c judged) bool { return c.Verdict != results.Unchanged })
			share(t, "worse in any part", curves, 0, 15, judged.Regressed)
			share(t, "clear", curves, 20, 100, judged.Clear)
			share(t, "5% drops found", curves, 85, 100, finds5)
			share(t, "10% drops found", curves, 95, 100, finds10)
			share(t, "5% drops called clear", curves, 0, 3, func(c judged) bool { return c.less5.Clear() })
			share(t, "flat 3%: regressed", curves, 0, 100, func(c judged) bool { return c.moved < -0.03 })
			share(t, "flat 3%: 5% drops found", curves, 0, 100, func(c judged) bool { return 0.95*(1+c.moved) < 0.97 })
		})
	}
}

func TestReplayOfPublishedBenchmarks(t *testing.T) {
	curves := where(replay(t, testkit.RealResults[realRun](t, "published-benchmarks")), func(c judged) bool { return c.hasHistory })
	share(t, "no verdict", curves, 0, 100*20.0/371, func(c judged) bool { return !hasVerdict(c) })
	share(t, "judged by the frontier", curves, 5, 100, func(c judged) bool { return c.ByFrontier })
	steady := where(curves, func(c judged) bool { return math.Abs(c.moved) < 0.015 })
	share(t, "steady, and regressed", steady, 0, 3, isRegressed)
	share(t, "steady, and worse in any part", steady, 0, 12, judged.Regressed)
	share(t, "steady, and clear", steady, 50, 100, judged.Clear)
	share(t, "steady, and a 5% drop found", steady, 90, 100, finds5)
}

func TestReplayOfPublishedEvals(t *testing.T) {
	curves := where(replay(t, testkit.RealResults[realRun](t, "published-evals")), func(c judged) bool { return c.Verdict != results.NoBaseline })
	share(t, "regressed", curves, 0, 3, isRegressed)
	share(t, "worse in any part", curves, 0, 3, judged.Regressed)
}
