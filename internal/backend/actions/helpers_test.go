package actions

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"sweepbot/internal/commands"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/sweep"
	"sweepbot/internal/testkit"
)

const (
	masterPath   = "configs/gpu-master.yaml"
	workflowPath = ".github/workflows/e2e-tests.yml"
	configs      = `alpha:
  { image: "serve:v1", model: org/alpha, model-prefix: alpha, precision: fp8, framework: vllm, runner: h200, multinode: false,
    scenarios: { fixed-seq-len: [{ isl: 8192, osl: 1024, search-space: [{ tp: 8, conc-list: [4, 8] }] }] } }
beta:
  { image: "serve:v2", model: org/beta, model-prefix: beta, precision: fp4, framework: sglang, runner: "cluster:b200", multinode: false,
    scenarios: { agentic-coding: [{ search-space: [{ tp: 2, kv-offloading: none, conc-list: [1] }] }] } }
gamma:
  { image: "serve:v3", model: org/gamma, model-prefix: gamma, precision: fp8, framework: vllm, runner: h200, multinode: true,
    scenarios: { fixed-seq-len: [{ isl: 8192, osl: 1024, search-space: [
      { conc-list: [32], prefill: &pool { num-worker: 1, tp: 8, ep: 8, dp-attn: true }, decode: *pool }] }] } }
`
	// The names that the workflow gives to the jobs of alpha and beta.
	alphaAt4 = "alpha fp8 h200 vllm TP8 c4"
	alphaAt8 = "alpha fp8 h200 vllm TP8 c8"
	betaAt1  = "beta fp4 cluster:b200 sgl TP2 c1"
)

type files = map[string]string

// workflow is a file that declares these inputs.
func workflow(runName string, inputs ...string) string {
	return fmt.Sprintf("run-name: %q\non: {workflow_dispatch: {inputs: {%s: {}}}}\n", runName, strings.Join(inputs, ": {}, "))
}

// newTarget is a pull request that changes nothing, in a repository with these files laid over the usual ones.
func newTarget(t *testing.T, changed files) *plan.Target {
	t.Helper()
	tree := repo.FromFiles("c0de", testkit.With(files{
		masterPath:             configs,
		workflowPath:           workflow("${{ inputs.test-name }}", plan.InputCommand, plan.InputRef, plan.InputName, plan.InputFast),
		"configs/runners.yaml": "labels:\n  h200: [h200-a_1]\n  cluster:b200: [b200-a_1]\n",
	}, changed))
	target, err := plan.NewTarget(plan.Pull{Default: tree, MergeBase: tree, Head: tree, DefaultBranch: "main", HeadBranch: "topic"}, Backend{})
	must(t, err)
	target.History = &plan.History{}
	return target
}

func planFor(t *testing.T, target *plan.Target, comment string) *plan.Plan {
	t.Helper()
	command, err := commands.Parse(comment)
	must(t, err)
	planned, err := target.Plan(command)
	must(t, err)
	return planned
}

// firstRun plans a comment on the usual repository.
func firstRun(t *testing.T, comment string) (*sweep.Run, spec) {
	t.Helper()
	run := planFor(t, newTarget(t, nil), comment).Runs[0]
	return run, mustSpec(t, run)
}

func mustSpec(t *testing.T, run *sweep.Run) spec {
	t.Helper()
	s, err := specOf(run)
	must(t, err)
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
