package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/fake"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
	"sweepbot/internal/testkit"
)

func (w *world) storedRows() []results.Row {
	w.Helper()
	db := must(store.Open(w.Context(), w.database))(w)
	defer db.Close()
	var rows []results.Row
	w.ok(db.EachResult(w.Context(), fake.Repository, func(r store.Result) error {
		rows = append(rows, r.Row)
		return nil
	}))
	return rows
}

// resultsFile writes every stored result as a row of a file, with its throughput scaled and no image named.
func (w *world) resultsFile(speed float64) string {
	w.Helper()
	var rows []map[string]any
	for _, r := range w.storedRows() {
		row := map[string]any{}
		for name, label := range r.Labels {
			row[name] = label
		}
		for name, value := range r.Metrics {
			row[name] = value
		}
		delete(row, "image")
		row["tput_per_gpu"] = speed * r.Metrics["tput_per_gpu"]
		rows = append(rows, row)
	}
	path := filepath.Join(w.TempDir(), "agg_bmk.json")
	w.ok(os.WriteFile(path, must(json.Marshal(rows))(w), 0o600))
	return path
}

// importAsBase stores a file as the results of the default branch's tip.
func (w *world) importAsBase(file string, committed time.Time) {
	w.Helper()
	base := w.hub.State().Branches[fake.DefaultBranch]
	out, err := exec.CommandContext(w.Context(), testkit.Bot(w), "results", "import", "--database", w.database,
		"--repository", fake.Repository, "--commit", base, "--time", committed.Format(time.RFC3339), file).CombinedOutput()
	if err != nil {
		w.Fatalf("%v\n%s", err, out)
	}
}

func TestImportReachesASweepAndACheckThatHadPassed(t *testing.T) {
	faster := measuredWorld(t, nil).resultsFile(2)
	for name, head := range map[string]string{
		"a new image":            wrenAs(forgottenKey, "v2.1.0", "v2.2.0"),
		"a new checkpoint":       wrenAs(forgottenKey, "A3B-FP8", "A3B-FP8-v2"),
		"a new runner":           wrenAs(forgottenKey, "runner: b200", "runner: b200-east_01"),
		"a new key and a runner": wrenAs("wren-v2", "runner: b200", "runner: b200-east_01"),
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := strictWorld(t)
			committed := time.Now().Add(-time.Minute)
			w.openWith(inPlaceOfWren(head))
			comment := w.comment(fake.Maintainer, "/sweep")
			w.ok(w.hub.FinishRun(w.runs(1)[0].ID, fake.Outcome{}))
			w.reply(comment, "No baseline")
			w.concludes(w.sweepCheckAtRest(), fake.Success, "No baseline")

			w.importAsBase(faster, committed)
			w.concludes(w.sweepCheckAtRest(), fake.Failure, "regressed")
			w.contains(firstLine(w.reply(comment, "").Body), "🔻")
		})
	}
}

func TestBaselinesReachWhatDropsTheirPoints(t *testing.T) {
	file := measuredWorld(t, nil).resultsFile(1)
	for name, bring := range map[string]func(*world){
		"a check, by an import":                   func(w *world) { w.importAsBase(file, time.Now()) },
		"a check, by a run of the default branch": func(w *world) { w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{}) },
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := strictWorld(t)
			w.openWith(w.editedWren("conc-end: 128", "conc-end: 16"))
			w.concludes(w.sweepCheckAtRest(), fake.Success, "baselines are lacking")

			bring(w)
			w.concludes(w.sweepCheckAtRest(), fake.Failure, "the peak throughput is")
		})
	}
	t.Run("a sweep of another curve", func(t *testing.T) {
		w := exampleWorld(t, nil)
		committed := time.Now().Add(-time.Minute)
		w.openWith(inPlaceOfWren(wrenAs(forgottenKey, "conc-end: 128", "conc-end: 16") + wrenAs("wren-long", "isl: 1024", "isl: 8192")))
		w.contains(firstLine(w.sweep("/sweep", fake.Outcome{})), "baselines are lacking")

		w.importAsBase(file, committed)
		w.idle()
		w.contains(firstLine(w.botComment("", "Sweep 1 finished").Body), "the peak throughput is")
	})
}

// An import has no key, so only the base's config tells what the key was. Newer curves of its GPU must not hide it.
func TestKeyThatChangesItsFrameworkIsJudgedAgainstAnImport(t *testing.T) {
	faster := measuredWorld(t, nil).resultsFile(2)
	t.Run("behind 30 newer curves", func(t *testing.T) {
		w, _ := strictWorld(t)
		committed := time.Now().Add(-time.Minute)
		w.importAsBase(faster, committed.Add(-time.Second))
		var others []string
		for model := range 30 {
			others = append(others, fmt.Sprintf(`{"hw": "b200", "model": "other/model-%d", "framework": "sglang", "precision": "fp8",
			"isl": 1024, "osl": 1024, "tp": 8, "conc": 4, "tput_per_gpu": 100}`, model))
		}
		newer := filepath.Join(t.TempDir(), "agg_bmk.json")
		w.ok(os.WriteFile(newer, []byte("["+strings.Join(others, ",")+"]"), 0o600))
		w.importAsBase(newer, committed)

		w.openWith(inPlaceOfWren(wrenAs(forgottenKey, "framework: sglang", "framework: vllm")))
		w.contains(firstLine(w.sweep("/sweep", fake.Outcome{})), "regressed")
	})
}
