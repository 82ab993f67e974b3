package store_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"sweepbot/internal/report"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
)

// ofWren is a result of a model, with some labels changed.
func ofWren(key string, changed map[string]string) results.Measurement {
	m := measured(key, "1", 1)
	m.Labels["model"] = "example/Wren-FP8"
	m.Labels["framework"] = "vllm"
	maps.Copy(m.Labels, changed)
	return m
}

func TestBaselinesWakeOnlyThePullRequestsThatTheyBearOn(t *testing.T) {
	for name, c := range map[string]struct {
		key    string
		labels map[string]string
		woken  bool
	}{
		"its curve":                   {"", nil, true},
		"an earlier checkpoint":       {"", map[string]string{"model": "example/Wren-FP8-v2"}, true},
		"another cluster":             {"", map[string]string{"hw": "h200-east"}, true},
		"the same under a former key": {"old", map[string]string{"hw": "h200-east"}, true},
		"its key's former framework":  {"a", map[string]string{"framework": "sglang"}, true},
		"another framework":           {"", map[string]string{"framework": "sglang"}, false},
		"another model":               {"", map[string]string{"model": "example/Tern-FP8"}, false},
		"another GPU":                 {"", map[string]string{"hw": "b200"}, false},
		"another workload":            {"", map[string]string{"isl": "8192"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t)
			lease, s := f.addSweep(pull, "test-name")
			f.saveRun(lease, s.ID, 1, "actions/1", 2, ofWren("a", nil))
			f.release(lease)
			f.saveResults("import", results.DefaultBranch, 0, 1, ofWren(c.key, c.labels))
			succeed(t, f.AnnounceImport(t.Context(), repository, hour(1), report.SweepCheckKind, noon))
			equal(t, "woken", f.duePulls(hour(4), pull) != nil, c.woken)
		})
	}
}

func TestBaselinesHavePassingChecksMadeAgainTenAMinute(t *testing.T) {
	f := open(t)
	severities := map[int]int{1: report.SeverityWarns, 12: report.SeverityPending, 13: report.SeverityFailed}
	var pulls []int
	for number := 1; number <= 13; number++ {
		pulls = append(pulls, number)
		f.comment(number, fmt.Sprint("comment-", number))
		lease := f.acquire(repoID, store.Pull(number), noon)
		must(f.SaveCheckVerdict(t.Context(), lease, "sweep", "c0de", severities[number]))(t)
		f.release(lease)
	}
	f.saveResults("import", results.DefaultBranch, 0, 1, ofWren("", nil))
	succeed(t, f.AnnounceImport(t.Context(), repository, hour(1), report.SweepCheckKind, noon))
	equal(t, "due at once", f.duePulls(noon, pulls...), pulls[1:11])
	equal(t, "due in a minute", f.duePulls(noon.Add(time.Minute), pulls...), pulls[:11])
}
