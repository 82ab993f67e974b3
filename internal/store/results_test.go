package store_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/results"
	"sweepbot/internal/store"
)

// measured is one point's result, known in these tests by its throughput.
func measured(key, ep string, throughput float64) results.Measurement {
	return results.Measurement{Key: key, Fingerprint: fmt.Sprint("f", throughput), Row: results.Row{
		Labels:  map[string]string{"hw": "h200", "isl": "1024", "osl": "1024", "tp": "8", "ep": ep, "conc": "4", "image": "vllm:1"},
		Metrics: map[string]float64{"tput_per_gpu": throughput, "unknown.p50": 1.0 / 3},
	}}
}

func (f fixture) saveResults(source string, standing results.Standing, pull, committed int, all ...results.Measurement) {
	f.t.Helper()
	origin := results.Origin{Commit: fmt.Sprint("c", committed), CommitTime: hour(committed), Pull: pull}
	succeed(f.t, f.SaveResults(f.t.Context(), repository, results.Batch{Source: source, Standing: standing, Origin: origin, Measurements: all}, hour(committed)))
}

func throughputs(all []results.Measurement) (values []float64) {
	for _, m := range all {
		values = append(values, m.Metrics["tput_per_gpu"])
	}
	return values
}

func (f fixture) baselines(before time.Time, pull int) []results.Measurement {
	f.t.Helper()
	found, err := f.Baselines(f.t.Context(), strings.ToUpper(repository), []results.Measurement{measured("a", "1", 0)}, before, pull)
	succeed(f.t, err)
	return found
}

func (f fixture) expectThroughputs(all []results.Measurement, want ...float64) {
	f.t.Helper()
	if got := slices.Sorted(slices.Values(throughputs(all))); !slices.Equal(got, want) {
		f.t.Errorf("want %v, got %v", want, got)
	}
}

func (f fixture) allResults(repository string) (all []store.Result) {
	f.t.Helper()
	succeed(f.t, f.EachResult(f.t.Context(), repository, func(r store.Result) error {
		all = append(all, r)
		return f.CheckWritable(f.t.Context()) // The visitor may use the store.
	}))
	return all
}

func TestResultsAreKeptWholeAndARerunWins(t *testing.T) {
	f := open(t)
	f.saveResults("actions/1", results.DefaultBranch, 0, 1, measured("a", "1", 1), measured("b", "1", 2))
	want := store.Result{Source: "actions/1", Standing: results.Proposed, Measurement: measured("a", "1", 3)}
	want.Node = "h200-east_1"
	want.Code = results.Code{Own: "own", Shared: "shared"}
	want.Origin = results.Origin{Commit: "c", CommitTime: hour(1), Pull: 7, URL: "https://example.com/1", MeasuredAt: hour(2)}
	for range 2 {
		succeed(t, f.SaveResults(t.Context(), repository, results.Batch{
			Source: want.Source, Standing: want.Standing, Origin: want.Origin, Measurements: []results.Measurement{want.Measurement},
		}, noon))
	}
	if diff := cmp.Diff([]store.Result{want}, f.allResults(repository)); diff != "" {
		t.Error(diff)
	}
	equal(t, "measured", must(f.MeasuredAt(t.Context(), repository, want.Source))(t), hour(2))
	if f.SaveResults(t.Context(), repository, results.Batch{Source: "actions/2"}, noon) == nil {
		t.Error("results with no standing were stored")
	}
}

func TestWhatMayBeABaseline(t *testing.T) {
	f := open(t)
	f.saveResults("push/1", results.DefaultBranch, 0, 1, measured("a", "1", 1))
	f.saveResults("push/2", results.DefaultBranch, 0, 2, measured("", "1", 2))
	f.saveResults("pull/7", results.Proposed, 7, 1, measured("a", "1", 3), measured("a", "1", 4))
	f.saveResults("base/7", results.StackedBase, 7, 1, measured("a", "1", 5))
	f.saveResults("probe/7", results.Probe, 7, 1, measured("a", "1", 3))
	f.saveResults("pull/8", results.Proposed, 8, 1, measured("a", "1", 3))
	f.expectThroughputs(f.baselines(time.Time{}, 8), 1, 2)
	f.expectThroughputs(f.baselines(hour(1), 7), 1, 2, 5)

	for range 2 {
		succeed(t, f.Promote(t.Context(), store.Repository{ID: repoID}, 7, []string{"f3", "f5", ""}, "merge", hour(3), hour(3)))
	}
	found := f.baselines(hour(3), 8)
	f.expectThroughputs(found, 1, 2, 3)
	if found[0].Commit != "merge" || found[0].Pull != 7 {
		t.Errorf("the newest baseline is %+v", found[0])
	}
}

func TestBaselinesIncludePeersAndWhatACurveMayReplace(t *testing.T) {
	f := open(t)
	labelled := func(key, label, value string, throughput float64) results.Measurement {
		m := measured(key, "1", throughput)
		m.Labels[label] = value
		return m
	}
	f.saveResults("push", results.DefaultBranch, 0, 1,
		labelled("a", "hw", "b200", 1), labelled("b", "isl", "8192", 2), labelled("c", "hw", "mi300x", 3), labelled("d", "hw", "cluster:h200-east", 4))
	f.expectThroughputs(f.baselines(time.Time{}, 0), 1, 2, 4)
}

func TestABusyPointDoesNotCrowdOutAQuietOne(t *testing.T) {
	f := open(t)
	f.saveResults("quiet", results.DefaultBranch, 0, 0, measured("a", "1", 0.5))
	for i := 1; i <= results.HistoryDepth; i++ {
		f.saveResults(fmt.Sprint(i), results.DefaultBranch, 0, i, slices.Repeat([]results.Measurement{measured("b", "8", float64(i))}, 10)...)
	}
	if got := throughputs(f.baselines(time.Time{}, 0)); !slices.Contains(got, 0.5) || slices.Contains(got, 1) {
		t.Errorf("got %v", got)
	}
}

func TestAKeysHistoryAndCoverageIncludeItsImports(t *testing.T) {
	f := open(t)
	coverage, err := f.BaselineCoverage(t.Context(), repository)
	succeed(t, err)
	if !cmp.Equal(coverage, store.Coverage{}) {
		t.Errorf("an empty database covers %+v", coverage)
	}
	elsewhere := measured("new", "1", 6)
	elsewhere.Labels["hw"] = "b200"
	f.saveResults("push", results.DefaultBranch, 0, 2, measured("a", "1", 1), measured("b", "1", 2))
	f.saveResults("import", results.DefaultBranch, 0, 1, measured("", "1", 3), measured("", "8", 4))
	f.saveResults("pull", results.Proposed, 7, 3, measured("c", "8", 5), elsewhere)
	for key, want := range map[string][]float64{"a": {3, 1}, "c": {4}, "new": nil, "": nil} {
		history, err := f.KeyHistory(t.Context(), repository, key, time.Time{})
		succeed(t, err)
		if !slices.Equal(throughputs(history), want) || want != nil && history[0].Labels["image"] == "" {
			t.Errorf("%q: want %v, got %v", key, want, throughputs(history))
		}
	}
	coverage, err = f.BaselineCoverage(t.Context(), repository)
	succeed(t, err)
	if !cmp.Equal(coverage, store.Coverage{Keys: []string{"a", "b", "c"}, Series: 1, Newest: hour(2)}) {
		t.Errorf("got %+v", coverage)
	}
}

func TestAKeysHistoryFillsItsPageThoughMergesRepeatTheirRows(t *testing.T) {
	f := open(t)
	for commit := range 61 {
		f.saveResults(fmt.Sprint(commit), results.DefaultBranch, 0, commit, measured("a", "1", 1), measured("a", "1", 1))
	}
	history, err := f.KeyHistory(t.Context(), repository, "a", time.Time{})
	succeed(t, err)
	if history[0].Commit != "c0" {
		t.Errorf("it goes back to %s", history[0].Commit)
	}
}

func TestHistoryHidesWhatWasStoredLater(t *testing.T) {
	f := open(t)
	f.saveResults("early", results.DefaultBranch, 0, 1, measured("a", "1", 1))
	f.saveResults("late", results.DefaultBranch, 0, 3, measured("a", "1", 2))
	f.saveResults("pull", results.Proposed, pull, 1, measured("a", "1", 3))
	succeed(t, f.Promote(t.Context(), store.Repository{ID: repoID}, pull, []string{"f3"}, "merge", hour(1), hour(3)))
	f.expectThroughputs(must(f.KeyHistory(t.Context(), repository, "a", hour(2)))(t), 1)
}

func TestResultsFollowARenamedRepository(t *testing.T) {
	f := open(t)
	f.saveResults("both", results.DefaultBranch, 0, 1, measured("a", "1", 1))
	f.saveResults("old", results.DefaultBranch, 0, 2, measured("a", "1", 2))
	for source, throughput := range map[string]float64{"both": 3, "imported": 4} {
		batch := results.Batch{Source: source, Standing: results.DefaultBranch, Measurements: []results.Measurement{measured("a", "1", throughput)}}
		succeed(t, f.SaveResults(t.Context(), "acme/new", batch, noon))
	}
	for _, fullName := range []string{strings.ToUpper(repository), "Acme/New"} {
		f.name(repoID, fullName)
	}
	var moved []results.Measurement
	for _, r := range f.allResults("acme/new") {
		moved = append(moved, r.Measurement)
	}
	f.expectThroughputs(moved, 1, 2, 4)
	equal(t, "results under the old name", f.allResults(repository), f.allResults("acme/new"))
}

func TestRepositoryThatTakesAnothersNameGetsNoneOfItsResults(t *testing.T) {
	f := open(t)
	f.saveResults("push", results.DefaultBranch, 0, 1, measured("a", "1", 1))
	successor := f.name(repoID+1, repository)
	equal(t, "results", f.allResults(successor.ResultsKey()), nil)
}

func TestImportThatMeetsTheFirstSightOfItsRepositoryIsFound(t *testing.T) {
	f := open(t)
	batch := results.Batch{Source: "import", Standing: results.DefaultBranch, Measurements: []results.Measurement{measured("", "1", 1)}}
	for id := range int64(40) {
		name := fmt.Sprint("acme/new-", id)
		var importing sync.WaitGroup
		importing.Go(func() {
			if err := f.SaveResults(t.Context(), name, batch, noon); err != nil {
				t.Error(err)
			}
		})
		f.name(id+1, name)
		importing.Wait()
		equal(t, "results of "+name, len(f.allResults(name)), 1)
	}
}
