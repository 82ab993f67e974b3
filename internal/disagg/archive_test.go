package disagg_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/disagg"
	"sweepbot/internal/results"
)

const (
	folder  = "output/tmp_1_output_disagg_GB200_host/"
	envFile = "config_final_GB200.env"
	xmlFile = folder + "results.xml"
	csvFile = folder + "perf_script_test_results.csv"

	a, b, c = "wideep_perf_a", "wideep_perf_b", "wideep_perf_c"
	header  = "state,test_name,perf_metric,metric_type\n"
	config  = `DOCKER_IMAGE="example.com/llm:1"
WHEEL_URL=""
TRT_LLM_BRANCH="main"
COMMIT_HASH="012345678"
COMMIT_TIME="2026-01-02 03:04:05"
DOCKER_IMAGE="/storage/llm.sqsh"
`
)

func zipOf(t testing.TB, files texts) []byte {
	t.Helper()
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	for name, content := range files {
		file, err := writer.Create(name)
		if err == nil {
			_, err = file.Write([]byte(content))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

// junit writes a report in which the ids that end in ! fail.
func junit(ids ...string) string {
	var cases strings.Builder
	for _, id := range ids {
		child := ""
		if strings.HasSuffix(id, "!") {
			child = `<failure message="boom">trace</failure>`
		}
		fmt.Fprintf(&cases, `<testcase name="test_benchmark[%s]">%s</testcase>`, strings.TrimSuffix(id, "!"), child)
	}
	return "<testsuites><testsuite>" + cases.String() + "</testsuite></testsuites>"
}

func line(id string, conc int, value, metric string) string {
	return fmt.Sprintf("valid,test_benchmark[%s]_con:%d,%s,%s\n", id, conc, value, metric)
}

// jobs are those of a chain whose test job has a status, and whose others succeeded.
func jobs(gpu string, test disagg.Status) (all []disagg.Job) {
	for i, stage := range disagg.Stages {
		job := disagg.Job{ID: int64(i + 1), Name: "disagg:" + stage + ":" + strings.ToLower(gpu), Status: disagg.Succeeded}
		if stage == disagg.TestStage {
			job.Status = test
		}
		all = append(all, job)
	}
	return all
}

func collect(t testing.TB, p disagg.Pipeline, gpu string, test disagg.Status, files texts) disagg.Chain {
	t.Helper()
	return p.Collect(disagg.Pipeline{}.Grid(jobs(gpu, test), nil)[0], disagg.Archive{Zip: zipOf(t, files)})
}

func read(t testing.TB, files texts) disagg.Chain {
	t.Helper()
	return collect(t, disagg.Pipeline{}, "GB200", disagg.Succeeded, files)
}

func outcomes(chain disagg.Chain) string {
	var all []string
	for _, test := range chain.Tests {
		all = append(all, strings.TrimSpace(fmt.Sprint(strings.TrimPrefix(test.ID, "wideep_perf_"), " ", test.Outcome, " ", test.Message)))
	}
	return strings.Join(all, ", ")
}

func TestTheConfigTellsWhatRan(t *testing.T) {
	for _, text := range []string{config, "\ufeff" + strings.ReplaceAll(config, "\n", " # A note.\r\n")} {
		got := read(t, texts{envFile: text})
		expect(t, "config", []string{got.Commit, got.Branch, got.Image, got.Wheel}, []string{"012345678", "main", "example.com/llm:1", ""})
		expect(t, "time", got.CommitTime, time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC))
	}
	expectText(t, read(t, texts{envFile: `COMMIT_HASH="$(id)"`}).Problems, "does not say which commit")
	expectText(t, read(t, texts{envFile: config + `COMMIT_TIME="unknown"`}).Problems, "does not give the commit's time")
}

func TestVerdictsComeFromJUnit(t *testing.T) {
	for _, tc := range []struct {
		name   string
		files  texts
		want   string
		passed bool
	}{
		{"all pass", texts{xmlFile: junit(a, b)}, "a passed, b passed", true},
		{"green job, red test", texts{xmlFile: junit(a, b+"!")}, "a passed, b failed boom", false},
		{"no tests", texts{xmlFile: junit()}, "", false},
		{"no report", texts{envFile: config}, "", false},
		{"only skipped", texts{xmlFile: `<testsuite><testcase name="x"><skipped message="why"/></testcase></testsuite>`}, "x skipped why", false},
		{"teardown fails", texts{xmlFile: junit(a+"!", a, b, b+"!")}, "a failed boom, b failed boom", false},
		{"colours, and no message", texts{xmlFile: "<testsuite><testcase name='x'><error>\x1bno\xff</error></testcase></testsuite>"}, "x failed no\ufffd", false},
		{"cut short", texts{xmlFile: strings.TrimSuffix(junit(a), "</testsuites>")}, "a passed", false},
		{
			"merged rerun", texts{folder + "results_original.xml": junit(a, b+"!"), folder + "results_rerun1.xml": junit(b), xmlFile: junit(a, b)},
			"a passed, b flaky boom", true,
		},
		{"unmerged rerun", texts{xmlFile: junit(a+"!", b+"!"), folder + "results_rerun1.xml": junit(a, b+"!")}, "a flaky boom, b failed boom", false},
		{"reruns by number", texts{xmlFile: junit(a + "!"), folder + "results_rerun2.xml": junit(a + "!"), folder + "results_rerun10.xml": junit(a)}, "a flaky boom", true},
		{"a retried job's folder", texts{xmlFile: junit(a + "!"), "output/tmp_2/results.xml": junit(a)}, "a flaky boom", true},
		{"only the rerun is readable", texts{xmlFile: "<", folder + "results_rerun1.xml": junit(a)}, "a passed", false},
	} {
		got := read(t, tc.files)
		expect(t, tc.name, outcomes(got), tc.want)
		expect(t, tc.name+": passed", got.Passed(), tc.passed)
	}
	if collect(t, disagg.Pipeline{}, "GB200", disagg.Failed, texts{xmlFile: junit(a)}).Passed() {
		t.Error("a chain passes with a failed test job")
	}
}

func TestATestThatWasAskedForMustRun(t *testing.T) {
	p := disagg.Pipeline{Tests: []disagg.Test{{ID: a, Chains: []string{"GB200"}}, {ID: b, Chains: []string{"GB200"}}, {ID: c, Chains: []string{"GB300"}}}}
	files := texts{xmlFile: junit(a)}
	expect(t, "tests", outcomes(collect(t, p, "GB200", disagg.Succeeded, files)), "a passed, b failed It was asked for but did not run: JUnit does not list it.")
	p.Variables = texts{"TEST_MODEL": "a"}
	expect(t, "tests under a filter", outcomes(collect(t, p, "GB200", disagg.Succeeded, files)), "a passed")
}

func TestRowsAreNamedLikeThoseOfActions(t *testing.T) {
	table := header + line(a, 8, "900", "SERVER_MEDIAN_TTFT") + line(a, 8, "2000", "SERVER_E2EL") + line(a, 16, "30", "SERVER_P99_ITL") +
		line(a, 16, "7", "TOKENS_A_SECOND") + header + ",,,\n" + line(a, 8, "500", "SERVER_MEDIAN_TTFT")
	got := read(t, texts{envFile: config, xmlFile: junit(a, b), csvFile: table, "output/merged/merged_perf_results.csv": header + line(b, 1, "1", "X")})
	expect(t, "rows", got.Rows, []results.Row{
		{Labels: texts{"hw": "GB200", "test": a, "conc": "8"}, Metrics: map[string]float64{"median_ttft": 0.5, "median_e2el": 2}},
		{Labels: texts{"hw": "GB200", "test": a, "conc": "16"}, Metrics: map[string]float64{"p99_itl": 0.03, "TOKENS_A_SECOND": 7}},
	})
	expect(t, "baselines", []bool{got.IsBaseline("main"), got.IsBaseline("trunk")}, []bool{true, false})
	expect(t, "a CSV's problem", strings.Contains(fmt.Sprint(got.Problems), ".csv"), false)
}

func TestABadLineCostsOnlyItself(t *testing.T) {
	for bad, want := range map[string]string{
		line(a, 8, "NaN", "X"): `line 2 is left out, as is any like it: "NaN" is not a number`,
		line(a, 8, "1,5", "X"): "it has 5 fields, not 4",
		line(a, 8, "1", ""):    "names no metric",
		"valid,x,1,X\n":        "does not name a test",
	} {
		got := read(t, texts{xmlFile: junit(a, b), csvFile: header + bad + line(b, 8, "1", "X")})
		expectText(t, got.Problems, want)
		expect(t, "rows", len(got.Rows), 1)
	}
}

func TestFaultsOfAnArchiveAreSaid(t *testing.T) {
	var ids []string
	for i := range 2001 {
		ids = append(ids, fmt.Sprint(i))
	}
	for want, content := range map[string][]byte{
		"is empty":                 zipOf(t, nil),
		"cannot be opened":         []byte("<html>"),
		"no JUnit report":          zipOf(t, texts{envFile: config}),
		"CSV is missing":           zipOf(t, texts{xmlFile: junit(a)}),
		"logs is missing or empty": zipOf(t, texts{"slurm_test_logs_GB200.tar.gz": ""}),
		"has no test_name":         zipOf(t, texts{csvFile: "a;b\n"}),
		"larger than 32 MiB":       zipOf(t, texts{xmlFile: strings.Repeat(" ", 32<<20+1)}),
		"nests more than":          zipOf(t, texts{xmlFile: strings.Repeat("<a>", 100)}),
		"more than 2000 tests":     zipOf(t, texts{xmlFile: junit(ids...)}),
		"1000000 cells":            zipOf(t, texts{csvFile: strings.Repeat(",", 1_000_001)}),
		"20000 measurements":       zipOf(t, texts{csvFile: header + strings.Repeat(line(a, 1, "1", "X"), 20_001)}),
	} {
		got := disagg.Pipeline{}.Collect(disagg.Chain{}, disagg.Archive{Zip: content})
		expectText(t, got.Problems, want)
	}
}

// Whatever the files hold, the chain can be stored and comes back the same.
func FuzzArchive(f *testing.F) {
	f.Add(config, junit(a, b+"!"), header+line(a, 8, "1e3", "SERVER_E2EL"))
	f.Add("DOCKER_IMAGE=\x00\xff", `<testcase name="&#10;"><skipped/><error><![CDATA[x]]></error></testcase>`, header+"v,\"\xff_con:1\",1,\x00\n")
	f.Fuzz(func(t *testing.T, env, report, table string) {
		chain := read(t, texts{envFile: env, xmlFile: report, csvFile: table})
		stored, err := json.Marshal(chain)
		var loaded disagg.Chain
		if err != nil || json.Unmarshal(stored, &loaded) != nil || bytes.Contains(bytes.ReplaceAll(stored, []byte(`\\`), nil), []byte(`\u0000`)) {
			t.Fatalf("cannot store %s: %v", stored, err)
		}
		expect(t, "the stored chain", loaded, chain)
	})
}

func TestAScheduledPipelineIsTheBaselineOfAnySpellingOfItsGPU(t *testing.T) {
	measure := func(p disagg.Pipeline, milliseconds string) []results.Measurement {
		archive := zipOf(t, texts{xmlFile: junit(a), csvFile: header + line(a, 8, milliseconds, "SERVER_MEDIAN_E2EL")})
		return results.Keyless(p.Collect(p.Grid(jobs("gb200lyris", disagg.Succeeded), nil)[0], disagg.Archive{Zip: archive}).Rows)
	}
	asked, scheduled := measure(disagg.Pipeline{GPUs: []string{"GB200_LYRIS"}}, "2000"), measure(disagg.Pipeline{}, "1000")
	expect(t, "verdict", results.Compare(asked, scheduled, nil).Curves[0].Verdict, results.Regressed)
}

func TestKeepRows(t *testing.T) {
	const header = "\ufefftest_name,command\r\n"
	passed := node("wideep_perf_a") + "_con:1,\"x\ny_con:1\"\r\nwideep_perf_a_con:2,z\r\n"
	const broken = "test_b_con:3,\"unclosed\r\nwideep_perf_a_con:4,z"
	got := disagg.KeepRows(header+"test_b[1]_con:1,\"x\ny\"\r\n"+passed+node("wideep_perf_b")+"_con:2,z\n"+broken, map[string]bool{"wideep_perf_a": true})
	expect(t, "the table", got, header+passed+broken)
}

func TestOnlyTheRowsOfTestsThatPassedCount(t *testing.T) {
	row := func(test string) results.Row { return results.Row{Labels: texts{"test": test}} }
	found := disagg.Results{Wheel: "https://example.com/a.whl", Tests: []disagg.Result{{ID: "a", Outcome: disagg.Flaky}, {ID: "b", Outcome: disagg.Fail}}}
	expect(t, "rows", found.Counted([]results.Row{row("a"), row("b"), row("unreported")}), []results.Row{{Labels: texts{"test": "a", results.Prebuilt: "wheel"}}})
}
