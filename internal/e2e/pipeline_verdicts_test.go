package e2e

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/server"
)

// chainRun is a chain in which two tests pass. The second always measures five points, and the first so many.
type chainRun struct {
	mode    string
	latency int
	points  int
}

// replay ends a pipeline's GB200 chain with the archive of such a run.
func (l lab) replay(pipeline int64, commit string, run chainRun) {
	l.Helper()
	var cases, rows strings.Builder
	for test, points := range map[string]int{simulated.KimiShort: run.points, simulated.LlamaWide: 5} {
		fmt.Fprintf(&cases, `<testcase name="test_benchmark[%s]"/>`, test)
		for i := range points {
			fmt.Fprintf(&rows, "test_benchmark[%s]_con:%d,%d,SERVER_MEDIAN_E2EL\n", test, 8<<i, run.latency*(8+8<<i))
		}
	}
	config := fmt.Sprintf("TRT_LLM_BRANCH=main\nCOMMIT_HASH=%s\nCOMMIT_TIME='2026-01-01 00:00:00'\nINSTALL_MODE=%s\n", commit, run.mode)
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	l.ok(archive.AddFS(fstest.MapFS{
		"config_final_GB200.env":                    {Data: []byte(config)},
		"output/tmp_1/results.xml":                  {Data: []byte("<testsuite>" + cases.String() + "</testsuite>")},
		"output/tmp_1/perf_script_test_results.csv": {Data: []byte("test_name,perf_metric,metric_type\n" + rows.String())},
	}))
	l.ok(archive.Close())
	statuses := map[string]string{}
	for _, stage := range simulated.Stages {
		statuses[stage] = simulated.Success
	}
	l.ok(l.lab.Replay(pipeline, "GB200", statuses, content.Bytes()))
}

func TestPipelineIsClearedOnlyOfWhatItMeasuredAgainstABuild(t *testing.T) {
	build, slowWheel := chainRun{"source", 100, 5}, chainRun{"wheel", 130, 5}
	for name, c := range map[string]struct {
		history []chainRun
		now     chainRun
		want    string
	}{
		"all is as before":           {[]chainRun{build}, build, "✅ Nothing got slower in 2 curves"},
		"a test loses points":        {[]chainRun{build}, chainRun{"source", 100, 3}, "there is no result for 2 points that the baseline has"},
		"a test measures nothing":    {[]chainRun{build}, chainRun{"source", 100, 0}, "No slowdown found in 1 curve"},
		"slow wheels hide no loss":   {[]chainRun{slowWheel, slowWheel, slowWheel, build}, chainRun{"source", 130, 5}, "2 of 2 curves regressed"},
		"a later wheel is passed by": {[]chainRun{build, slowWheel}, build, "✅ Nothing got slower in 2 curves"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			for _, run := range c.history {
				l.replay(l.lab.Schedule(map[string]string{"RUN_GB200": "true"}), l.hub.State().Branches[fake.DefaultBranch], run)
			}
			l.later(0)
			l.lab.SetWebhook(l.address + server.GitLabRoute)
			l.idle()
			l.changing(simulated.KimiShort)
			comment := l.comment(fake.Maintainer, "/sweep disagg --gpu GB200 --test-list "+simulated.KimiShort+" "+simulated.LlamaWide)
			l.replay(l.pipeline(len(c.history)+1).ID, l.head().HeadSHA, c.now)
			l.contains(firstLine(l.reply(comment, " finished: ").Body), c.want)
		})
	}
}
