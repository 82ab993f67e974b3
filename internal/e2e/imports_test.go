package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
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

func TestImportReachesACheckThatHadPassed(t *testing.T) {
	w, _ := strictWorld(t)
	base := w.hub.State().Branches[fake.DefaultBranch]
	committed := time.Now().Add(-time.Minute).Format(time.RFC3339)
	w.openWith(w.editedWren("v2.1.0", "v2.2.0"))
	w.sweep("/sweep", fake.Outcome{})
	w.concludes(w.sweepCheckAtRest(), fake.Success, "No baseline")

	out, err := exec.CommandContext(t.Context(), testkit.Bot(t), "results", "import", "--database", w.database,
		"--repository", fake.Repository, "--commit", base, "--time", committed, w.resultsFile(1.25)).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	w.concludes(w.sweepCheckAtRest(), fake.Failure, "regressed")
}
