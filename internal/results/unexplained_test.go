package results_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/results"
)

// ranOn is a result of a point whose fingerprint never changes, on a commit.
func ranOn(commit string, speed float64) measurements {
	found := ran("a", 4, "1/1", speed)
	found[0].RanOn = commit
	return found
}

func TestUnexplainedFiles(t *testing.T) {
	type runs = []measurements
	base := &results.Base{
		Points: []results.BasePoint{basePoint("a", 4, "1/1")},
		Unexplained: map[string]results.FileVersions{
			"base": {}, "alike": {}, "old": {"Dockerfile": "1"}, "as old": {"Dockerfile": "1"}, "older": {"Dockerfile": "2"}, "before it": {"Dockerfile": ""},
		},
	}
	const doubted = "unchanged; unexplained-files"
	dockerfile := []string{"Dockerfile"}
	for name, c := range map[string]struct {
		past           runs
		now            measurements
		want           string
		files          []string
		needsNewResult bool
	}{
		"nothing differs":                {runs{ranOn("alike", 1)}, ranOn("base", 1), "unchanged", nil, false},
		"the base has edited a file":     {runs{ranOn("old", 1)}, ranOn("base", 1), doubted, dockerfile, false},
		"the base has added a file":      {runs{ranOn("before it", 1)}, ranOn("base", 1), doubted, dockerfile, false},
		"a loss is shown with the doubt": {runs{ranOn("old", 1)}, ranOn("base", 0.8), "regressed; unexplained-files", dockerfile, false},
		"both ran before the edit":       {runs{ranOn("old", 1)}, ranOn("as old", 1), "unchanged", nil, false},
		"only the result is older":       {runs{ranOn("base", 1)}, ranOn("old", 1), doubted, dockerfile, true},
		"each has its own version":       {runs{ranOn("older", 1)}, ranOn("old", 1), doubted, dockerfile, true},
		"the baseline was not examined":  {runs{ranOn("lost", 1)}, ranOn("base", 1), doubted, nil, false},
		"the result was not examined":    {runs{ranOn("base", 1)}, ranOn("lost", 1), doubted, nil, true},
		"the edit was reverted":          {runs{ranOn("alike", 1), ranOn("old", 1.25)}, ranOn("base", 1), "unchanged", nil, false},
		"the edit came after the result": {runs{ranOn("old", 1), ranOn("base", 0.8)}, ranOn("as old", 0.8), "regressed", nil, false},
		"a gain that came with the edit is the baseline at once": {
			runs{ranOn("old", 1), ranOn("old", 1.001), ranOn("old", 1.002), ranOn("base", 1.25)}, ranOn("base", 1), "regressed", nil, false,
		},
	} {
		got := only(t, results.Compare(c.now, history(c.past...), base))
		if outcome(got) != c.want {
			t.Errorf("%s: want %q, got %q", name, c.want, outcome(got))
		}
		if isWanted := got.Unexplained != nil && !c.needsNewResult; isWanted != (got.WantedBaselines != nil) {
			t.Errorf("%s: the wanted baselines are %q", name, got.WantedBaselines)
		}
		if u := got.Unexplained; u != nil && (!slices.Equal(u.Files, c.files) || u.NeedsNewResult != c.needsNewResult) {
			t.Errorf("%s: got %+v", name, *u)
		}
	}
}

func TestOnlyCommitsThatCanChangeAVerdictAreExamined(t *testing.T) {
	past := history(ranOn("first", 1), ranOn("second", 1.001), ranOn("third", 1.002))
	for code, want := range map[string][]string{"1/1": {"base", "third", "second", "first"}, "1/stale": nil} {
		base := &results.Base{Points: []results.BasePoint{basePoint("a", 4, code)}}
		if diff := cmp.Diff(want, results.CommitsToExamine(ranOn("base", 1), past, base)); diff != "" {
			t.Errorf("with the code %s (-want +got):\n%s", code, diff)
		}
	}
}
