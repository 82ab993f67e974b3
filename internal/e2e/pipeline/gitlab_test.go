package pipeline

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"sweepbot/internal/disagg"
	"sweepbot/internal/fake/cluster"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/lists"
	"sweepbot/internal/results"
	"sweepbot/internal/testkit"
)

// commitCIFile makes the site's folder a GitLab project with the generated file.
func (s *site) commitCIFile() {
	s.Helper()
	_, err := exec.LookPath("gitlab-ci-local")
	needs(s.T, err)
	s.stored() // In GitLab, the pipeline makes no SQLite file by itself.
	s.start("git", "init", "--quiet").ends(0)
	s.start(testkit.Bot(s), "pipeline", "generate", "--profiles", "clusters.yml", ".gitlab-ci.yml").ends(0)
	s.start("git", "add", ".").ends(0)
	s.start("git", "-c", "user.name=Example", "-c", "user.email=example@example.com", "commit", "--quiet", "--message", "Add the pipeline").ends(0)
}

// gitlab starts gitlab-ci-local. Each job gets a folder of its own, and only the artifacts that it needs.
func (s *site) gitlab(variables map[string]string, args ...string) *process {
	s.Helper()
	args = append(args, "--shell-isolation", "--no-artifacts-to-source", "--no-color")
	for name, value := range testkit.With(map[string]string{"TEST_TYPE": "disagg", "CI_PIPELINE_SOURCE": "api"}, variables) {
		args = append(args, "--variable", name+"="+value)
	}
	return s.start("gitlab-ci-local", args...)
}

var jobOutcome = regexp.MustCompile(`(?m)^ (PASS|FAIL)  disagg:(\w+):(\w+)`)

// statuses has the status of each of a chain's jobs that ran.
func statuses(output, gpu string) map[string]string {
	all := map[string]string{}
	for _, m := range jobOutcome.FindAllStringSubmatch(output, -1) {
		if strings.EqualFold(m[3], gpu) {
			all[m[2]] = map[string]string{"PASS": simulated.Success, "FAIL": simulated.Failed}[m[1]]
		}
	}
	return all
}

// expectJobs takes a sign for each stage: + for success, x for failure, and - for a job that did not run.
func (s *site) expectJobs(output, gpu, want string) {
	s.Helper()
	signs := map[string]string{simulated.Success: "+", simulated.Failed: "x", "": "-"}
	got := strings.Join(lists.Map(simulated.Stages, func(stage string) string { return signs[statuses(output, gpu)[stage]] }), "")
	if got != want {
		s.Errorf("%s's jobs are %s, want %s", gpu, got, want)
	}
}

// uploaded is the folder of what a chain's artifacts job has uploaded.
func (s *site) uploaded(gpu string) string {
	s.Helper()
	configs := must(filepath.Glob(filepath.Join(s.folder, ".gitlab-ci-local", "artifacts", "*", "config_final_"+gpu+".env")))(s)
	if len(configs) != 1 {
		s.Fatalf("%d jobs uploaded %s's results", len(configs), gpu)
	}
	return filepath.Dir(configs[0])
}

func (s *site) zipOf(folder string) []byte {
	s.Helper()
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	s.ok(archive.AddFS(os.DirFS(folder)))
	s.ok(archive.Close())
	return content.Bytes()
}

func TestGeneratedFileChoosesItsChains(t *testing.T) {
	s := newSite(t)
	s.commitCIFile()
	type variables = map[string]string
	for _, c := range []struct {
		variables    variables
		gb200, gb300 int
	}{
		{variables{"CI_PIPELINE_SOURCE": "web"}, 10, 10},
		{variables{"CI_PIPELINE_SOURCE": "trigger", "RUN_GB200": "true", "RUN_GB300": "false"}, 10, 0},
		{variables{"CI_PIPELINE_SOURCE": "schedule", "RUN_GB300": "true"}, 0, 10},
		{variables{"RUN_GB200": "true", "RUN_GB300": "true"}, 10, 10},
		{variables{"CI_PIPELINE_SOURCE": "push", "RUN_GB200": "true"}, 0, 0},
		{variables{"TEST_TYPE": "other"}, 0, 0},
	} {
		listed := s.gitlab(c.variables, "--list").ends(0)
		count := func(gpu string) int { return len(regexp.MustCompile(`(?m)^disagg:\w+:`+gpu).FindAllString(listed, -1)) }
		if count("gb200") != c.gb200 || count("gb300") != c.gb300 {
			t.Errorf("%v gives %d and %d jobs, want %d and %d", c.variables, count("gb200"), count("gb300"), c.gb200, c.gb300)
		}
	}
}

// A comment's own variables start the pipeline, and its real archives make the summary.
func TestSweepPassesThroughARaceADropAndAFlakyTest(t *testing.T) {
	s := newSite(t)
	s.commitCIFile()
	image := must(s.cluster.PushImage(t.Context(), "race", "arm64"))(t)
	pull := s.openPull("faster", map[string]string{"images.properties": "LLM_SBSA_DOCKER_IMAGE=" + image})
	asked := pull.ask(fmt.Sprint("/sweep disagg --failed-rerun 2 --test-list ", cluster.Held, " ", cluster.Flaky, " ", cluster.OnlyGB300))
	endConversions := s.put("hold-convert", "")
	endTests := s.put("hold-test", "")
	job := s.gitlab(asked.Variables)

	s.awaitLines("conversions", 2)
	s.expectLines(s.glob("images/*"))
	endConversions()

	s.awaitLines("started", 5)
	s.relay.Cut()
	s.await("a try to connect again", func() bool { return s.relay.Refused() > 0 })
	endTests()
	s.await("the tests' end, unheard", func() bool {
		return strings.Contains(s.allText(s.glob("runs/*GB200*/output/logs")[0]), "PASSED "+cluster.Held)
	})
	s.relay.Mend()

	output := job.ends(0, "Trying again for up to", "GB200 passed.", "GB300 passed.")
	s.expectJobs(output, "GB200", "++++++++++")
	s.expectJobs(output, "GB300", "++++++++++")
	s.expectLines(s.lines("started"), "GB200 "+cluster.Held, "GB200 "+cluster.Flaky, "GB200 "+cluster.Flaky,
		"GB300 "+cluster.Held, "GB300 "+cluster.OnlyGB300, "GB300 "+cluster.Flaky, "GB300 "+cluster.Flaky)
	s.expectText(strings.Join(s.jobs("all"), "\n"), cluster.Held+" 2 CANCELLED")
	if images := s.glob("images/*"); len(images) != 1 {
		t.Errorf("the images are %q, want one", images)
	} else {
		s.start("unsquashfs", "-l", images[0]).ends(0, "usr/bin/bash")
	}
	s.expectLines(s.glob("runs/*/source"))
	for _, gpu := range []string{"GB200", "GB300"} {
		text := s.allText(s.uploaded(gpu))
		s.expectText(text, "environment.txt", "GPU_TYPE="+gpu, "serving on n")
		if strings.Contains(text+output, secret) || strings.Contains(text+output, "PRIVATE KEY") || strings.Contains(text, s.database) {
			t.Errorf("a secret is in %s's logs", gpu)
		}
	}

	summary := pull.summary(asked, output)
	s.expectText(summary, "GB200 passed, GB300 passed", "(1 passed, 1 flaky)", "(2 passed, 1 flaky)", "`"+cluster.Flaky+"` is flaky", pull.head, image, "Slurm logs")
	if got := s.stored(); len(got) != 1 || got["proposed"] != 5*4 {
		t.Errorf("stored %v, want four points of each of five tests", got)
	}
	for _, trouble := range []string{"archive", "Could not", "missing", "another commit"} {
		if strings.Contains(summary, trouble) {
			t.Errorf("the summary has %q:\n%s", trouble, summary)
		}
	}
}

func TestFailedBuildStopsOnlyItsOwnChain(t *testing.T) {
	s := newSite(t)
	s.commitCIFile()
	pull := s.openPull("broken", nil)
	asked := pull.ask("/sweep disagg --docker-image " + must(s.cluster.PushImage(t.Context(), "broken", "arm64"))(t) + " --test-list " + cluster.Steady)
	s.put("break-build-GB200", "")
	output := s.gitlab(asked.Variables).ends(1, "GB300 passed.")
	// GitLab runs a "when: always" job after a skipped one, and gitlab-ci-local does not.
	output += s.gitlab(asked.Variables, "disagg:artifacts:gb200").ends(0)
	output += s.gitlab(asked.Variables, "disagg:analyze:gb200").ends(0)
	output += s.gitlab(asked.Variables, "disagg:report:gb200").ends(1, "GB200 did not pass.", "No test is known to have run.")
	s.expectJobs(output, "GB200", "++++x--++x")
	s.expectJobs(output, "GB300", "++++++++++")
	s.expectLines(s.lines("started"), "GB300 "+cluster.Steady)
	s.expectText(s.allText(s.uploaded("GB200")), "library.c:1: error")
	s.expectText(pull.summary(asked, output), "GB200 failed at build, GB300 passed", "The stage build failed: the build did not succeed: exit status 2")
}

func TestFailedAndMissingTestsFailTheReport(t *testing.T) {
	s := newSite(t)
	s.commitCIFile()
	pull := s.openPull("failing", nil)
	image := must(s.cluster.PushImage(t.Context(), "failing", "arm64"))(t)
	asked := pull.ask(fmt.Sprint("/sweep disagg --gpu GB300 --docker-image ", image, " --test-list ", cluster.Steady, " ", cluster.Failing, " ", cluster.Forgotten))
	output := s.gitlab(asked.Variables).ends(1, "GB300 did not pass.", "2 of 3 tests failed")
	s.expectJobs(output, "GB200", "----------")
	s.expectJobs(output, "GB300", "++++++x++x")
	s.expectText(pull.summary(asked, output), "finished: GB300 failed 2 tests", "(1 passed, 2 failed)", "`"+cluster.Forgotten+"` failed: It was asked for, but is not known to have run")
}

// GitLab's runner cancels a job by sending SIGTERM to its process group.
func TestCancelledPipelineLeavesNoSlurmJob(t *testing.T) {
	s := newSite(t)
	s.commitCIFile()
	s.put("hold-test", "")
	job := s.gitlab(map[string]string{"DISAGG_MULTI_NODE_TEST_LIST": cluster.Held})
	s.awaitLines("started", 2)
	s.expectLines(s.liveJobs(), cluster.Held+" 2 RUNNING", cluster.Held+" 2 RUNNING")
	job.signal(syscall.SIGTERM)
	job.ends(-1)
	s.await("the jobs' end", func() bool { return s.liveJobs() == nil })
}

// The server reads scheduled pipelines by itself, and must take for baselines only what analyze would.
func TestScheduledArchiveSaysWhetherItIsABaseline(t *testing.T) {
	s := newSite(t)
	for variable, baseline := range map[string]bool{"INSTALL_MODE=wheel": true, "INSTALL_MODE=none": false, "WRITE_PERF_DB=false": false} {
		folder := t.TempDir()
		s.run("--gpu", "GB300", "--dir", folder, oneTest, variable).ends(0)
		read := disagg.Pipeline{}.Collect(disagg.Chain{GPU: "GB300"}, disagg.Archive{Zip: s.zipOf(filepath.Join(folder, "GB300"))})
		if read.IsBaseline("main") != baseline || read.Rows[0].Labels[results.Prebuilt] != strings.TrimPrefix(read.Mode, "source") {
			t.Errorf("with %s the server reads %+v", variable, read.Results)
		}
	}
}
