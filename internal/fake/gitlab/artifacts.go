package gitlab

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"html"
	"io/fs"
	"strings"
	"testing/fstest"
	"time"
)

// What the simulated pipeline chooses where it is left to.
const (
	Image = "registry.example.com/acme/llm:simulated"
	Wheel = "https://wheels.example.com/main/llm-1.0-simulated.whl"
	// FailureMessage is that of every failed test.
	FailureMessage = "AssertionError: simulated failure of the Slurm job"
)

// archive is the zip that the artifacts job uploads, and the size that the API gives it.
func (r testRun) archive() (content []byte, size int) {
	if r.outcome.Archive == Missing {
		return nil, 0
	}
	files := fstest.MapFS{}
	csv := fstest.MapFS{}
	logs := fstest.MapFS{}
	put := func(in fstest.MapFS, name, text string) { in[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644} }
	put(files, "config_final_"+r.gpu+".env", r.config())
	if r.outcome.Archive != Empty && r.Job(r.gpu, "test").Status != Canceled {
		folder := fmt.Sprintf("output/tmp_%d_output_disagg_%s_login/", r.Created.UnixNano(), r.gpu)
		for name, cases := range r.reports() {
			put(files, folder+name, junit(cases))
		}
		if table := r.table(); table != "" {
			put(files, folder+"perf_script_test_results.csv", table)
			put(files, "output/merged/merged_perf_results.csv", table)
			put(csv, folder+"perf_script_test_results.csv", table)
		}
		for _, c := range r.final() {
			name := folder + "slurm_logs/" + c.id + map[bool]string{true: "_ERROR"}[c.failed] + "/6_bench.log"
			put(files, name, "A simulated log.\n")
			logs[name] = files[name]
		}
	}
	put(files, "perf_results_csv_"+r.gpu+".tar.gz", tarball(csv))
	put(files, "slurm_test_logs_"+r.gpu+".tar.gz", tarball(logs))
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	must(writer.AddFS(files), writer.Close())
	if r.outcome.Archive == Oversized {
		return packed.Bytes(), 1 << 30
	}
	return packed.Bytes(), packed.Len()
}

func tarball(files fs.FS) string {
	var packed strings.Builder
	compressor := gzip.NewWriter(&packed)
	writer := tar.NewWriter(compressor)
	must(writer.AddFS(files), writer.Close(), compressor.Close())
	return packed.String()
}

// must is for writes to memory, which fail only through a fault of the simulator.
func must(errs ...error) {
	if err := cmp.Or(errs...); err != nil {
		panic(err)
	}
}

func (r testRun) config() string {
	branch, wheel := r.variable("TRT_LLM_BRANCH"), r.variable("WHEEL_URL")
	commit := branch
	if _, err := hex.DecodeString(branch); err != nil || len(branch) < 40 {
		commit = fmt.Sprintf("%x", sha256.Sum256([]byte(branch)))
	}
	if r.variable("INSTALL_MODE") == "wheel" {
		wheel = cmp.Or(wheel, Wheel)
	}
	image := cmp.Or(r.variable("DOCKER_IMAGE"), Image)
	config := fmt.Sprintf("GPU=%q\nDOCKER_IMAGE=%q\nWHEEL_URL=%q\nINSTALL_MODE=%q\nTRT_LLM_BRANCH=%q\nCOMMIT_HASH=%.9q\nCOMMIT_TIME=%q\n",
		r.gpu, image, wheel, r.variable("INSTALL_MODE"), branch, cmp.Or(r.outcome.Commit, commit), r.commitTime.Format(time.DateTime))
	if !strings.HasSuffix(image, ".sqsh") {
		config += fmt.Sprintf("DOCKER_IMAGE=\"/storage/llm-%d.sqsh\"\n", r.ID)
	}
	return config
}

// reports are the JUnit files, which are merged only after a rerun that passed.
func (r testRun) reports() map[string][]testCase {
	switch {
	case r.rerun() == nil:
		return map[string][]testCase{"results.xml": r.collect()}
	case !r.succeeds():
		return map[string][]testCase{"results.xml": r.collect(), "results_rerun1.xml": r.rerun()}
	}
	return map[string][]testCase{"results_original.xml": r.collect(), "results_rerun1.xml": r.rerun(), "results.xml": r.final()}
}

func junit(cases []testCase) string {
	var report strings.Builder
	fmt.Fprintf(&report, `<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest" tests="%d">`, len(cases))
	for _, c := range cases {
		fmt.Fprintf(&report, `<testcase classname="test_disagg.TestDisaggBenchmark" name="%s" time="1.0">`, html.EscapeString(c.name))
		if c.failed {
			fmt.Fprintf(&report, `<failure message="%s">A simulated traceback.</failure>`, FailureMessage)
		}
		report.WriteString("<system-out>A simulated log.</system-out></testcase>")
	}
	return report.String() + "</testsuite></testsuites>"
}

const csvHeader = "network_name,network_hash,sm_clk,mem_clk,gpu_idx,perf_case_name,test_name,original_test_name,perf_metric," +
	"total_time__sec,start_timestamp,end_timestamp,state,command,threshold,absolute_threshold,metric_type\n"

// table is the CSV of the tests that passed, or "" if they measured nothing.
func (r testRun) table() string {
	var table strings.Builder
	at := r.Created.Format(time.DateTime)
	for _, c := range r.final() {
		if c.failed || strings.HasPrefix(c.name, "test_accuracy") {
			continue
		}
		for _, conc := range []int{8, 32, 128} {
			name := fmt.Sprintf("%s_con:%d", c.name, conc)
			for _, metric := range metricsOf(c.id) {
				fmt.Fprintf(&table, "%s,%[1]s,1965,4000,,%[2]s,%[2]s,%[2]s,%.3[3]f,60,%[4]s,%[4]s,valid,,,,%[5]s\n", c.id, name, r.latency(c.id, metric, conc), at, metric)
			}
		}
	}
	if table.Len() == 0 {
		return ""
	}
	return csvHeader + table.String()
}

func metricsOf(id string) (names []string) {
	if !strings.HasPrefix(id, "wideep_") {
		return []string{"SERVER_MEDIAN_TTFT", "SERVER_MEDIAN_E2EL"}
	}
	for _, kind := range []string{"TTFT", "TPOT", "ITL", "E2EL"} {
		for _, statistic := range []string{"MEAN_", "MEDIAN_", "P99_"} {
			names = append(names, "SERVER_"+strings.Replace(statistic+kind, "MEDIAN_E2EL", "E2EL", 1))
		}
	}
	return names
}

// latency is made up, in milliseconds. It is the same in every pipeline of the same speed.
func (r testRun) latency(id, metric string, conc int) float64 {
	value := map[string]float64{"TTFT": 400, "TPOT": 12, "ITL": 12, "E2EL": 12_000}[metric[strings.LastIndex(metric, "_")+1:]]
	if strings.Contains(metric, "P99") {
		value *= 1.5
	}
	character := 1 + float64(crc32.ChecksumIEEE([]byte(id+r.gpu))%50)/100
	return value * character * (1 + float64(conc)/64) / cmp.Or(r.outcome.Speed, 1)
}
