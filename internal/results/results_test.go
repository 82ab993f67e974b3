package results_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
	"sweepbot/internal/testkit"
)

func job(length string, conc int) matrix.Job {
	return matrix.Job{
		Key: "a", Model: "org/Alpha", ModelPrefix: "alpha", Precision: "fp8", Framework: "vllm", Runner: "h200", Concs: []int{conc}, ExpName: "alpha_" + length,
		Shape: matrix.Shape{
			Workload: matrix.Lengths[length], Server: matrix.Worker{Count: 1, TP: 8, PP: 1, DCP: 1, PCP: 1, EP: 1}, SpecDecoding: "none", KVOffloading: "none",
		},
	}
}

// bare is a row of the oldest kind, which has no workload.
const bare = `{"hw": "h200", "model": "/models/alpha", "framework": "vllm", "precision": "fp8", "tp": 8, "conc": 4, "tput_per_gpu": 100}`

func rows(t *testing.T, name, content string) []results.Row {
	t.Helper()
	parsed, err := results.ParseRows(name, []byte(content))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestRowOfAJobThatMeasuredNothingIsNoGood(t *testing.T) {
	for row, good := range map[string]bool{
		`{"tput_per_gpu": 100}`:                     true,
		`{"tput_per_gpu": 0, "median_ttft": 0.1}`:   false,
		`{"tput_per_gpu": NaN, "median_ttft": 0.1}`: false,
		`{"scenario_type": "agentic-coding", "num_requests_total": 40, "num_requests_successful": 0, "request_metrics": {"throughput": {}}}`: false,
		`{"task": "gsm8k", "score": 0}`:                   true,
		`{"task": "gsm8k", "score": null, "n_eff": 1319}`: false,
	} {
		if got := rows(t, "agg_bmk.json", row)[0].IsGood(); got != good {
			t.Errorf("%s: got %v", row, got)
		}
	}
}

func TestRowPastTheLimitOnFieldsKeepsWhatIsJudged(t *testing.T) {
	var extra []string
	for i := range 600 {
		extra = append(extra, fmt.Sprintf(`"f%d": 1`, i))
	}
	row := rows(t, "agg_bmk.json", strings.Replace(bare, "{", `{"about": ["slow", 2], "extra": {`+strings.Join(extra, ",")+"},", 1))[0]
	if throughput, _ := row.Throughput(); throughput != 100 || row.Labels["precision"] != "fp8" || row.Labels["about"] != `["slow",2]` || len(row.Metrics) > 500 {
		t.Errorf("got the labels %v and %d metrics", row.Labels, len(row.Metrics))
	}
}

func TestRowsAreNeverGuessed(t *testing.T) {
	jobs := []matrix.Job{job("1k1k", 4), job("8k1k", 4), job("8k1k", 8)}
	for name, c := range map[string]struct {
		file, row string
		// point is where the row belongs, or -1 for no job and -2 for several.
		point int
	}{
		"workload in the name":  {"agg_alpha_8k1k_fp8_vllm_tp8.json", bare, 1},
		"workload in the row":   {"agg_bmk.json", strings.Replace(bare, "{", `{"isl": 1024, "osl": 1024,`, 1), 0},
		"only one could be":     {"agg_all.json", strings.Replace(bare, `"conc": 4`, `"conc": "8"`, 1), 2},
		"BOM and NaN":           {"agg_alpha_1k1k.json", "\ufeff[" + strings.Replace(bare, "{", `{"std_ttft": NaN,`, 1) + "]\r\n", 0},
		"no workload":           {"agg_all.json", bare, -2},
		"another model":         {"agg_beta_1k1k.json", strings.Replace(bare, "/models/alpha", "org/beta", 1), -1},
		"another parallelism":   {"agg_alpha_1k1k.json", strings.Replace(bare, `"tp": 8`, `"tp": 4`, 1), -1},
		"an eval nobody wanted": {"agg_alpha_1k1k.json", strings.Replace(bare, "{", `{"task": "gsm8k",`, 1), -1},
		"nothing but a number":  {"agg_all.json", `{"conc": 8}`, -1},
	} {
		m := results.Match(jobs, rows(t, c.file, c.row))
		got := slices.IndexFunc(m.Points, func(p results.Point) bool { return p.Rows != nil || p.Job.EvalOnly && p.Evals != nil })
		if m.Ambiguous != nil {
			got = -2
		}
		if got != c.point || (m.Unmatched != nil) != (c.point == -1) {
			t.Errorf("%s: went to %d, want %d", name, got, c.point)
		}
	}
}

func TestEvalRowsAreNotTrustedOnTheirEP(t *testing.T) {
	plain, expert := job("8k1k", 4), job("8k1k", 4)
	plain.RunEval, expert.RunEval, expert.Server.EP = true, true, 8
	const row = `{"hw": "H200", "model_prefix": "alpha", "task": "gsm8k", "is_multinode": false, "tp": 8, "ep": 1, "dp_attention": "false", "conc": 4, "source": "%s"}`
	named := fmt.Sprintf(row, "eval_results/eval_alpha_8k1k_fp8_vllm_tp8-pp1-dcp1-pcp1-ep8-dpafalse_conc4/results.json")
	m := results.Match([]matrix.Job{plain, expert}, rows(t, "agg_eval_all.json", "["+named+","+fmt.Sprintf(row, "results.json")+"]"))
	if m.Points[0].Evals != nil || len(m.Points[1].Evals) != 1 || len(m.Ambiguous) != 1 {
		t.Errorf("got %+v", m)
	}
}

func TestRowsOfEverySnapshotFindTheirJob(t *testing.T) {
	for snapshot, args := range map[string]string{
		"2026-01": "test-config --config-keys dsr1-fp4-b200-sglang dsr1-fp4-gb200-dynamo-trt --config-files .github/configs/nvidia-master.yaml",
		"2026-08": "full-sweep --config-files configs/nvidia-master.yaml",
	} {
		jobs, err := matrix.Generate(repo.FromFiles("", testkit.InferenceX(t, snapshot)), strings.Fields(args))
		content, readErr := os.ReadFile(testkit.Shared(t, "inferencex", "results", "made-up-"+snapshot+"-agg_bmk.json"))
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		m := results.Match(jobs, rows(t, "agg_bmk.json", string(content)))
		if m.Unmatched != nil || m.Ambiguous != nil {
			t.Errorf("%s: unmatched %v, ambiguous %v", snapshot, m.Unmatched, m.Ambiguous)
		}
		for _, point := range m.Points {
			for _, row := range point.Rows {
				ttft, _ := row.TTFT()
				interactivity, _ := row.Interactivity()
				if throughput, _ := row.Throughput(); ttft != 0.5 || interactivity != 50 || throughput < 100 {
					t.Errorf("%s: %v, %v, %v", point.Job.Key, throughput, interactivity, ttft)
				}
			}
		}
	}
}

func archive(t *testing.T, name, content string) []byte {
	t.Helper()
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	file, err := writer.Create(name)
	if err == nil {
		_, err = file.Write([]byte(content))
	}
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func TestCollectDownloadsOnlyWhatItNeeds(t *testing.T) {
	one, two := []matrix.Job{job("1k1k", 4)}, []matrix.Job{job("1k1k", 4), job("8k1k", 4)}
	for name, c := range map[string]struct {
		artifacts []string // Oldest first.
		jobs      []matrix.Job
		want      []int64
	}{
		"the aggregate":          {[]string{"bmk_x", "server_logs_x", "results_bmk", "run-stats"}, one, []int64{2}},
		"the newer of two":       {[]string{"results_bmk", "results_bmk"}, one, []int64{1}},
		"none was made":          {[]string{"bmk_x", "bmk_y"}, one, []int64{1, 0}},
		"it predates a re-run":   {[]string{"bmk_x", "results_bmk", "bmk_x"}, one, []int64{1, 2}},
		"its rows lack a length": {[]string{"alpha_8k1k_fp8", "graphs_all", "results_all"}, two, []int64{2, 0}},
	} {
		var artifacts []results.Artifact
		for id, name := range c.artifacts {
			artifacts = append(artifacts, results.Artifact{ID: int64(id), Name: name})
		}
		var got []int64
		_, err := results.Collect(artifacts, c.jobs, false, func(a results.Artifact) ([]byte, error) {
			got = append(got, a.ID)
			return archive(t, "agg.json", bare), nil
		})
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: downloaded %v, want %v (%v)", name, got, c.want, err)
		}
	}
}

func TestCollectPicksARerunsArtifactByTimeAndNotByID(t *testing.T) {
	first, rerun := time.Unix(100, 0), time.Unix(200, 0)
	artifact := func(id int64, name string, at time.Time) results.Artifact {
		return results.Artifact{ID: id, Name: name, CreatedAt: at}
	}
	for name, c := range map[string]struct {
		artifacts []results.Artifact
		want      []int64
	}{
		"a later aggregate with a lower id": {[]results.Artifact{artifact(9, "results_bmk", first), artifact(2, "results_bmk", rerun)}, []int64{2}},
		"a later job's with a lower id":     {[]results.Artifact{artifact(8, "bmk_x", first), artifact(9, "results_bmk", first), artifact(2, "bmk_x", rerun)}, []int64{9, 2}},
		"an earlier job's with a higher id": {[]results.Artifact{artifact(9, "bmk_x", first), artifact(2, "results_bmk", rerun)}, []int64{2}},
		"two of the same second":            {[]results.Artifact{artifact(9, "results_bmk", first), artifact(2, "results_bmk", first)}, []int64{9}},
	} {
		var got []int64
		_, err := results.Collect(c.artifacts, []matrix.Job{job("1k1k", 4)}, false, func(a results.Artifact) ([]byte, error) {
			got = append(got, a.ID)
			return archive(t, "agg.json", bare), nil
		})
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: downloaded %v, want %v (%v)", name, got, c.want, err)
		}
	}
}

func TestBadArtifactsAreReported(t *testing.T) {
	for want, content := range map[string][]byte{
		"not a valid zip":     []byte("text"),
		"unpacks to more":     archive(t, "bomb.json", strings.Repeat(" ", results.MaxUnpackedSize+1)),
		"more than 5000 rows": archive(t, "many.json", "["+strings.Repeat("{},", results.MaxRows)+"{}]"),
		"row 2":               archive(t, "../../odd.json", "[{}, 3]"),
		"is empty":            archive(t, "empty.json", ""),
		"neither":             archive(t, "page.json", "<html>"),
	} {
		collected, err := results.Collect([]results.Artifact{{Name: "results_bmk"}}, nil, false, func(results.Artifact) ([]byte, error) { return content, nil })
		if err != nil || len(collected.Problems) != 1 || !strings.Contains(collected.Problems[0], want) {
			t.Errorf("got %v, %v; want %q", collected.Problems, err, want)
		}
	}
}

func TestFailedDownloadIsAnErrorNotAnEmptyResult(t *testing.T) {
	failure := errors.New("timeout")
	_, err := results.Collect([]results.Artifact{{Name: "results_bmk"}}, nil, false, func(results.Artifact) ([]byte, error) { return nil, failure })
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}
