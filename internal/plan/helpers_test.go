package plan_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/backend"
	"sweepbot/internal/commands"
	"sweepbot/internal/fake"
	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/sweep"
	"sweepbot/internal/testkit"
)

const (
	master    = "configs/gpu-master.yaml"
	changelog = "perf-changelog.yaml"
	configs   = `alpha:
  { image: "serve:v1", model: org/alpha, model-prefix: alpha, precision: fp8, framework: vllm, runner: h200, multinode: false,
    scenarios: { fixed-seq-len: [
      { isl: 1024, osl: 1024, search-space: [{ tp: 4, conc-start: 16, conc-end: 64 }, { tp: 8, conc-start: 4, conc-end: 16 }] },
      { isl: 8192, osl: 1024, search-space: [{ tp: 8, conc-start: 4, conc-end: 128 }] }] } }
beta:
  { image: "serve:v2", model: org/beta, model-prefix: beta, precision: fp4, framework: sglang, runner: "cluster:b200", multinode: false,
    scenarios: {
      fixed-seq-len: [{ isl: 8192, osl: 1024, search-space: [{ tp: 2, conc-list: [16, 32] }] }],
      agentic-coding: [{ search-space: [{ tp: 2, kv-offloading: none, conc-list: [1, 2] }] }] } }
`
)

func small() map[string]string {
	return map[string]string{
		master: configs, fake.WorkflowPath: fake.Workflow("2026-08"),
		"configs/runners.yaml": "labels:\n  h200: [h200-a_1, h200-a_10, h200-b_1]\n  cluster:b200: [b200-a_1]\n",
	}
}

func jobsMode(files map[string]string) map[string]string {
	return testkit.With(files, map[string]string{fake.WorkflowPath: examples.Base()[fake.WorkflowPath]})
}

func inferenceX(t testing.TB, snapshot string) map[string]string {
	t.Helper()
	return testkit.With(testkit.InferenceX(t, snapshot), map[string]string{fake.WorkflowPath: fake.Workflow(snapshot)})
}

func newTarget(t testing.TB, base, change map[string]string) *plan.Target {
	t.Helper()
	before := repo.FromFiles("ba5e", base)
	target, err := plan.NewTarget(plan.Pull{Default: before, MergeBase: before, Head: repo.FromFiles("c0de", testkit.With(base, change))}, backend.Offline())
	if err != nil {
		t.Fatal(err)
	}
	return target
}

// commandsOf lists a plan's generator commands without their file flags.
func commandsOf(p *planned) []string {
	var lines []string
	for _, run := range p.runs {
		line, _, _ := strings.Cut(run.command(), " --config-files")
		lines = append(lines, strings.TrimPrefix(line, "test-config --config-keys "))
	}
	return lines
}

// planned is a plan, with what the backend has stored in its runs.
type planned struct {
	*plan.Plan
	runs  []packedRun
	extra []matrix.Job
}

type packedRun struct {
	sweep.RunSpec
	Jobs, Extra []matrix.Job
	Canary      bool
}

func (r packedRun) command() string { return r.Inputs[plan.InputCommand] }

func planFor(target *plan.Target, comment string) (*planned, error) {
	command, err := commands.Parse(comment)
	if err != nil {
		return nil, err
	}
	p, err := target.Plan(command)
	if err != nil {
		return nil, err
	}
	return unpack(p)
}

// unpack pairs each run's stored jobs with the plan's own, which also know their config rows.
func unpack(p *plan.Plan) (*planned, error) {
	unpacked := &planned{Plan: p}
	rest := p.Jobs
	for _, run := range p.Runs {
		stored := packedRun{RunSpec: run.Spec}
		if err := json.Unmarshal(run.Spec.Detail, &stored); err != nil {
			return nil, err
		}
		jobs := rest[:len(stored.Jobs)]
		rest = rest[len(jobs):]
		if !slices.Equal(plan.BareTasks(jobs), plan.BareTasks(stored.Jobs)) {
			return nil, errors.New("a run's stored jobs are not the plan's")
		}
		stored.Jobs = jobs
		unpacked.runs = append(unpacked.runs, stored)
		unpacked.extra = append(unpacked.extra, stored.Extra...)
	}
	return unpacked, nil
}

// sweepOf makes a queued sweep of a plan.
func sweepOf(p *planned, head string) *sweep.Sweep {
	return sweep.New(1, sweep.Request{Pull: 1, Head: head}, p.Plan.Plan, time.Time{})
}
