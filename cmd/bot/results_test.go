package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
	"sweepbot/internal/testkit"
)

// resultsDatabase runs bot results on an empty database.
type resultsDatabase struct {
	testing.TB
	location, folder string
}

func newResultsDatabase(t testing.TB) resultsDatabase {
	t.Helper()
	db := resultsDatabase{t, testkit.Database(t), t.TempDir()}
	db.store("0", 0, db.text("empty.json", "[]"))
	return db
}

func (db resultsDatabase) run(command string, args ...string) outcome {
	var out, errs bytes.Buffer
	args = append([]string{"results", command, "--database", db.location, "--repository", "Acme/benchmarks"}, args...)
	return outcome{run(db.Context(), args, console{nil, &out, &errs}), out.String(), errs.String()}
}

func (db resultsDatabase) succeed(command string, args ...string) string {
	db.Helper()
	o := db.run(command, args...)
	if o.status != 0 {
		db.Fatalf("bot results %s: %+v", command, o)
	}
	return o.out
}

func (db resultsDatabase) text(name, content string) string {
	db.Helper()
	path := filepath.Join(db.folder, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		db.Fatal(err)
	}
	return path
}

func (db resultsDatabase) file(name string, rows []map[string]any) string {
	db.Helper()
	content, err := json.Marshal(rows)
	if err != nil {
		db.Fatal(err)
	}
	return db.text(name, string(content))
}

func (db resultsDatabase) store(commit string, after time.Duration, args ...string) {
	db.Helper()
	committed := time.Date(2025, 10, 1, 0, 0, 0, 0, time.UTC).Add(after)
	db.succeed("import", append([]string{"--commit", commit, "--time", committed.Format(time.RFC3339)}, args...)...)
}

func (db resultsDatabase) compare(args ...string) (c results.Comparison) {
	db.Helper()
	if err := json.Unmarshal([]byte(db.succeed("compare", append([]string{"--format", "json"}, args...)...)), &c); err != nil {
		db.Fatal(err)
	}
	return c
}

// curveRows are rows of the oldest kind, which have no workload.
func curveRows(throughput float64, concs ...int) []map[string]any {
	return lists.Map(concs, func(conc int) map[string]any {
		return map[string]any{"hw": "h200", "model": "org/alpha", "framework": "vllm", "precision": "fp8", "tp": 8, "conc": conc, "tput_per_gpu": throughput}
	})
}

type exported struct{ Results []store.Result }

func TestResultsCompareKeepsItsContract(t *testing.T) {
	db := newResultsDatabase(t)
	db.store("aaaa111", time.Hour, db.file("agg_alpha_1k1k.json", curveRows(100, 4, 8, 16)))
	db.store("bbbb222", 0, db.file("agg_alpha_1k1k.json", curveRows(50, 2, 4, 8))) // An older commit, imported later.
	slower, other := db.file("run-7-agg_alpha_1k1k (1).json", curveRows(80, 4, 8, 32)), db.file("agg_alpha_8k1k.json", curveRows(80, 4))

	type curve struct {
		Name, Verdict     string
		Change, Threshold float64
		Points            []json.RawMessage
	}
	got := decode[struct{ Curves []curve }](t, db.succeed("compare", "--format=json", slower, other)).Curves
	if len(got) != 2 || len(got[0].Points) != 3 || got[1].Verdict != "no-baseline" ||
		got[0].Name != "org/alpha fp8 h200 vllm 1k1k" || got[0].Verdict != "regressed" || got[0].Change != -0.2 || got[0].Threshold != 0.042 {
		t.Errorf("got %+v", got)
	}
	db.run("compare", slower).expect(t, 0, "1 of 1 curve regressed by 20.0%", "4.2% (default)", "aaaa111",
		"Added to org/alpha fp8 h200 vllm 1k1k: TP8 conc 32.", "Dropped from org/alpha fp8 h200 vllm 1k1k: TP8 conc 16.")
	db.run("compare", "--exp-name", "alpha_1k1k", other).expect(t, 0, "regressed")
	db.run("compare", "--repository", "acme/other", slower).expect(t, 0, "no baseline to compare with")
	db.run("compare", "--format=json", db.text("none.json", "[]")).expect(t, 0, `"curves": []`)
	if stored := decode[exported](t, db.succeed("export", "--format=json")).Results; len(stored) != 6 {
		t.Errorf("%d results are stored after comparing", len(stored))
	}
}

func TestImportsAddUpButNeverRepeat(t *testing.T) {
	db := newResultsDatabase(t)
	first := db.file("agg_alpha_1k1k.json", curveRows(100, 4, 8))
	db.store("abc", 0, first, db.file("agg_alpha_8k1k.json", curveRows(100, 4, 8)))
	db.store("ABC", 0, first, db.file("again-agg_alpha_1k1k.json", curveRows(100, 8, 4)))
	db.store("abc", 0, "--exp-name=alpha_2048_512", first)
	if stored := decode[exported](t, db.succeed("export", "--format=json")).Results; len(stored) != 6 {
		t.Errorf("want 6 results, got %d", len(stored))
	}
}

func TestImportingAgainChangesNothing(t *testing.T) {
	db := newResultsDatabase(t)
	first := db.file("agg_alpha_1k1k.json", curveRows(700, 4))
	db.store("abc", 0, first)
	db.store("abc", 0, db.file("later-agg_alpha_1k1k.json", curveRows(900, 4)))
	before := db.succeed("export")
	if db.store("abc", 0, first); db.succeed("export") != before {
		t.Errorf("the export was\n%s\nand is\n%s", before, db.succeed("export"))
	}
}

func TestResultsRefusals(t *testing.T) {
	db := newResultsDatabase(t)
	good, bare := db.file("agg_alpha_1k1k.json", curveRows(1, 4)), db.file("agg_all.json", curveRows(1, 4))
	absent := filepath.Join(db.folder, "absent.db")
	importing := func(args ...string) outcome {
		return db.run("import", append([]string{"--commit=abc", "--time=2025-10-01T00:00:00+02:00"}, args...)...)
	}
	importing(good, bare).expect(t, 1, "agg_all.json: row 1 has no isl and osl", "--exp-name")
	importing("--exp-name=alpha", good).expect(t, 1, "such as dsr1_1k1k")
	importing(db.text("stats.json", `{"h200": {"total": 3}}`)).expect(t, 1, "is no result")
	importing(db.text("cut.json", `[{"hw": "h200"`)).expect(t, 1, "cut.json")
	importing(db.text("two.json", `[] and`)).expect(t, 1, "one array")
	importing("absent.json").expect(t, 2, "absent.json")
	importing("--commit=origin/main", good).expect(t, 2, "--commit")
	importing("--time=yesterday", good).expect(t, 2, "--time")
	importing("--repository=benchmarks", good).expect(t, 2, "OWNER/NAME")
	db.run("compare", bare).expect(t, 1, "--exp-name")
	db.run("compare", "--database", absent, good).expect(t, 0, "there is no database", "o baseline")
	db.run("export", "--database", absent).expect(t, 2, "there is no database")
	if _, err := os.Stat(absent); err == nil {
		t.Error("reading made a database")
	}
	t.Setenv("SWEEPBOT_DATABASE", db.location)
	if o := bot(t, "", "results", "export", "--repository=acme/benchmarks", "--format=json").expect(t, 0); len(decode[exported](t, o.out).Results) != 0 {
		t.Errorf("a refused import stored %s", o.out)
	}
}

func TestExportIsSafeInASpreadsheet(t *testing.T) {
	db := newResultsDatabase(t)
	rows := curveRows(100, 4, 8)
	maps.Copy(rows[0], map[string]any{"model": `=HYPERLINK("x"),y`, "note": " @SUM(1)", "+drift": -1.5, "commit": "-mine", "new": map[string]any{"p50": 1e-7}})
	db.store("abc", 0, db.file("agg_alpha_1k1k.json", rows))
	table, err := csv.NewReader(strings.NewReader(db.succeed("export"))).ReadAll()
	if err != nil || len(table) != 3 {
		t.Fatal(table, err)
	}
	for column, want := range map[string]string{
		"model": `'=HYPERLINK("x"),y`, "curve": `'=HYPERLINK("x"),y fp8 h200 vllm 1k1k`, "note": "' @SUM(1)", "'+drift": "-1.5",
		"commit": "abc", "row.commit": "'-mine", "new.p50": "0.0000001", "commit_time": "2025-10-01T00:00:00Z", "isl": "1024",
	} {
		if i := slices.Index(table[0], column); i < 0 || table[1][i] != want {
			t.Errorf("want %s under %s in %q", want, column, table)
		}
	}
	if got := decode[exported](t, db.succeed("export", "--format=json")).Results[0]; got.Labels["model"] != rows[0]["model"] || got.Metrics["new.p50"] != 1e-7 {
		t.Errorf("JSON changed the row: %+v", got.Labels)
	}
}

func TestEveryKindOfRowFindsItself(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testkit.Shared(t, "inferencex", "results"), "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatal(files, err)
	}
	for _, file := range files {
		db, args := newResultsDatabase(t), []string{file}
		if strings.HasSuffix(file, "agg_all.json") {
			args = append(args, "--exp-name=dsr1_1k1k")
		}
		db.store("abc", 0, args...)
		points := 0
		for _, curve := range db.compare(args...).Curves {
			if points += len(curve.Points); curve.Verdict != results.Unchanged || curve.Change != 0 || curve.Added != nil || curve.Dropped != nil {
				t.Errorf("%s: %+v", file, curve)
			}
		}
		if stored := decode[exported](t, db.succeed("export", "--format=json")).Results; points != len(stored) {
			t.Errorf("%s: %d rows make %d points", file, len(stored), points)
		}
	}
}

// BenchmarkResultsCompare judges 200 points in 10 curves against a short and a long history of them.
func BenchmarkResultsCompare(b *testing.B) {
	for _, commits := range []int{25, 250} {
		b.Run(fmt.Sprint("stored=", 200*commits), func(b *testing.B) {
			db := newResultsDatabase(b)
			file := func(commit int) string {
				var rows []map[string]any
				for point := range 200 {
					row := curveRows(1000+float64(commit*point%17), 1+point%20)[0]
					row["model"], row["median_ttft"], row["median_intvty"], row["median_e2el"] = fmt.Sprint("model", point/20), 0.5, 50, 20
					rows = append(rows, row)
				}
				return db.file("agg_alpha_1k1k.json", rows)
			}
			for commit := range commits {
				db.store(fmt.Sprint(commit), time.Duration(commit)*time.Hour, file(commit))
			}
			current := file(commits)
			b.ReportAllocs()
			for b.Loop() {
				db.succeed("compare", current)
			}
		})
	}
}

func TestFilesAsPythonWritesThem(t *testing.T) {
	const line = `{"hw": "h200", "model": "NaN", "isl": 1024, "osl": 1024, "conc": %d, "tput_per_gpu": 100, "note": "a \": NaN", "ttfts": [1, NaN, -Infinity], "std_ttft": NaN}`
	first, second := fmt.Sprintf(line, 4), fmt.Sprintf(line, 8)
	for name, content := range map[string]string{
		"an array":           "[" + first + ",\n" + second + "]",
		"JSON Lines":         first + "\r\n\r\n" + second + "\r\n",
		"an array to a line": "[" + first + "]\n[" + second + "]",
	} {
		db := newResultsDatabase(t)
		db.store("abc", 0, db.text("rows.jsonl", content))
		stored := decode[exported](t, db.succeed("export", "--format=json")).Results
		if len(stored) != 2 || stored[1].Labels["model"] != "NaN" || stored[1].Labels["note"] != `a ": NaN` || stored[1].Labels["ttfts"] != "[1,null,null]" {
			t.Errorf("%s: got %+v", name, stored)
		}
	}
}

func TestTimesAsPeopleAndGitWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"2026-01-05":                      "2026-01-05T00:00:00Z",
		"2026-01-05T10:30:00+01:00":       "2026-01-05T09:30:00Z",
		"2026-01-05 10:30:00 +0100":       "2026-01-05T09:30:00Z",
		"Mon Jan 5 10:30:00 2026 +0100\n": "2026-01-05T09:30:00Z",
		"Mon, 5 Jan 2026 10:30:00 +0100":  "2026-01-05T09:30:00Z",
		"1767605400":                      "2026-01-05T09:30:00Z",
		"1767605400 +0100":                "2026-01-05T09:30:00Z",
		"01/05/2026":                      "",
		"1767605400 junk":                 "",
		"20260105":                        "",
	} {
		var parsed commitTime
		got := ""
		if parsed.UnmarshalText([]byte(text)) == nil {
			got = parsed.UTC().Format(time.RFC3339)
		}
		if got != want {
			t.Errorf("%q: want %q, got %q", text, want, got)
		}
	}
}

func TestARepositoryWithNoResultsGetsAWarning(t *testing.T) {
	db := newResultsDatabase(t)
	file := db.file("agg_alpha_1k1k.json", curveRows(100, 4))
	db.run("compare", file).expect(t, 0, "nor has any other repository")
	db.store("abc", 0, file)
	for _, args := range [][]string{{"compare", file}, {"export"}, {"import", "--commit=abc", "--time=2026-01-05", file}} {
		if o := db.run(args[0], args[1:]...); o.err != "" {
			t.Errorf("%s warns: %s", args[0], o.err)
		}
		db.run(args[0], append(args[1:], "--repository=acme/benchmark")...).expect(t, 0, "acme/benchmark has no results yet; the database has results of acme/benchmarks")
	}
}
