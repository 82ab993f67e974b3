package pipeline

import (
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"sweepbot/internal/disagg"
)

type ciJob struct {
	Stage, When, Timeout string
	Tags, Needs, Script  []string
	Artifacts            struct {
		ExpireIn string `yaml:"expire_in"`
		Reports  map[string]string
	}
}

func decodeJobs(t *testing.T, text string) map[string]ciJob {
	t.Helper()
	var file map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	jobs := map[string]ciJob{}
	for name, node := range file {
		if !strings.HasPrefix(name, "disagg:") {
			continue
		}
		var job ciJob
		if err := node.Decode(&job); err != nil {
			t.Fatal(err)
		}
		jobs[name] = job
	}
	return jobs
}

func TestEachChainNeedsOnlyItself(t *testing.T) {
	expect(t, "the stages that /sweep disagg follows", StageNames(), disagg.Stages)
	jobs := decodeJobs(t, Generate(mustLoad(t, "GB300:", "GB200_LYRIS:"), "ci/my clusters.yml"))
	expect(t, "jobs", len(jobs), 20)
	for gpu, suffix := range map[string]string{"GB200": ":gb200", "GB200_LYRIS": ":gb200lyris"} {
		for i, stage := range disagg.Stages {
			job := jobs["disagg:"+stage+suffix]
			expect(t, stage+"'s script", job.Script, []string{"bot pipeline stage " + stage + " --gpu " + gpu + " --profiles 'ci/my clusters.yml'"})
			expect(t, stage+" runs after a failure", job.When == "always", i > slices.Index(disagg.Stages, "test"))
			expect(t, stage+"'s artifacts", job.Artifacts.ExpireIn, "30 days")
			expect(t, stage+" needs the one before", i == 0 || slices.Contains(job.Needs, "disagg:"+disagg.Stages[i-1]+suffix), true)
			expect(t, stage+" needs another chain", slices.ContainsFunc(job.Needs, func(name string) bool { return !strings.HasSuffix(name, suffix) }), false)
		}
		expect(t, "the report", jobs["disagg:artifacts"+suffix].Artifacts.Reports["junit"], "junit_"+gpu+".xml")
	}
}

func TestAStageMayHaveItsOwnRunnerAndTimeout(t *testing.T) {
	jobs := decodeJobs(t, Generate(mustLoad(t, "sync: {partition: datamover}", "analyze: {runner: database, timeout: 5m}"), "clusters.yml"))
	got := func(name string) string { return jobs[name].Tags[0] + ", " + jobs[name].Timeout }
	expect(t, "its own", got("disagg:analyze:gb200"), "database, 15 minutes")
	expect(t, "the other chain's", got("disagg:analyze:gb300"), "wren-gateway, 70 minutes")
	expect(t, "the tests'", got("disagg:test:gb200"), "heron-gateway, 1450 minutes")
}
