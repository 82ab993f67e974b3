package workflow_test

import (
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/diffscan/workflow"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

const master = `key:
  {image: "serve:v1", model: org/M, model-prefix: m, precision: fp8, framework: vllm, runner: h200, scenarios: {
    fixed-seq-len: [{isl: 1024, osl: 1024, search-space: [{tp: 4, conc-list: [4, 8]}]}],
    agentic-coding: [{search-space: [{tp: 8, conc-list: [2], kv-offloading: none}]}]}}
`

const dispatched = `on: {workflow_dispatch: {inputs: {fast: {type: boolean}}}}
jobs:
  evals:
    strategy: &jobs {matrix: {config: "${{ fromJson(needs.get.outputs.jobs) }}"}}
    uses: ./.github/workflows/template.yml
    with: {model: "${{ matrix.config.model }}", isl: "${{ matrix.config.isl }}", conc: "${{ matrix.config.conc }}", eval-only: true}
  agentic:
    strategy: *jobs
    uses: ./.github/workflows/template.yml
    with: {model: "${{ matrix.config['model'] }}", scenario-type: agentic-coding, fast: "${{ inputs.fast }}"}
  fixed:
    strategy: *jobs
    uses: ./.github/workflows/template.yml
    with: {model: "${{ matrix.config.model }}", isl: "${{ matrix.config.isl }}", conc: "${{ matrix.config.conc }}"}
`

const template = `on: {workflow_call: {inputs: {scenario-type: {default: fixed-seq-len}, eval-only: {type: boolean}}}}
env:
  MODEL: ${{ inputs.model }}
  CONC: ${{ inputs.conc }}
  EVAL: ${{ inputs.eval-only }}
  FOLDER: ${{ inputs.scenario-type == 'AGENTIC-coding' && 'agentic/' || 'fixed/' }}
  FAST: ${{ !inputs.fast && (inputs.isl != '' || null) }}
  TOKEN: ${{ secrets.TOKEN || 'none' }}
  LIST: ${{ join(fromJson(inputs.conc), ' ') }}
  BROKEN: ${{ inputs.model == }}
jobs:
  run:
    steps:
      - {run: clean, env: {OTHER: 1}}
      - env: {NAME: "${{ env.MODEL }}_${{ runner.name }}"}
        run: |
          export MULTI=true
          export COUNT=$((1 + 2))
          bash ./runners/launch_${RUNNER_NAME%%_*}.sh
          export LATE=1
`

func read(t testing.TB, files map[string]string) (flow *workflow.Workflow, fixed, agentic []matrix.Job) {
	t.Helper()
	files["configs/gpu-master.yaml"] = master
	tree := repo.FromFiles("commit", files)
	generator, err := matrix.LoadGenerator(tree, repo.DefaultSettings())
	if err != nil {
		t.Fatal(err)
	}
	flow, err = workflow.Read(tree, repo.DefaultSettings())
	if err != nil {
		t.Fatal(err)
	}
	rows := generator.Config("key").Rows
	return flow, generator.JobsOf(rows[0]), generator.JobsOf(rows[1])
}

func expect(t *testing.T, got, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got[name] != value {
			t.Errorf("%s=%q, want %q", name, got[name], value)
		}
	}
}

func TestVariablesComeThroughTemplates(t *testing.T) {
	flow, fixed, agentic := read(t, map[string]string{".github/workflows/e2e-tests.yml": dispatched, ".github/workflows/template.yml": template})
	expect(t, flow.Group(fixed[:1]).Variables("east_0"), map[string]string{
		"MODEL": "org/M", "CONC": "4", "EVAL": "false", "FOLDER": "fixed/", "FAST": "true", "NAME": "org/M_east_0", "MULTI": "true",
		"TOKEN": shell.Unknown, "LIST": shell.Unknown, "BROKEN": shell.Unknown, "COUNT": shell.Unknown, "OTHER": "", "LATE": "",
	})
	expect(t, flow.Group(fixed).Variables("east_0"), map[string]string{"MODEL": "org/M", "CONC": shell.Unknown})
	expect(t, flow.Group(agentic).Variables("east_0"), map[string]string{"MODEL": "org/M", "FOLDER": "agentic/", "FAST": "", "CONC": ""})
	if !slices.Contains(flow.Declared(), "MULTI") {
		t.Errorf("declared: %q", flow.Declared())
	}
}

func TestUnusableWorkflowsGiveTheConventionalVariables(t *testing.T) {
	for name, text := range map[string]string{
		"not YAML":     "jobs: [",
		"no launcher":  "jobs: {a: {steps: [{run: make}]}}",
		"calls itself": "jobs: {a: {uses: ./.github/workflows/e2e-tests.yml}, b: {uses: ./.github/workflows/e2e-tests.yml}}",
	} {
		t.Run(name, func(t *testing.T) {
			flow, _, agentic := read(t, map[string]string{".github/workflows/e2e-tests.yml": text})
			expect(t, flow.Group(agentic).Variables("east_0"), map[string]string{
				"MODEL_PREFIX": "m", "TP": "8", "SCENARIO_SUBDIR": "agentic/", "IS_MULTINODE": "", "RUNNER_NAME": "east_0",
			})
		})
	}
}

// FuzzExpression checks that any expression can be evaluated, and that brackets around one that is understood change nothing.
func FuzzExpression(f *testing.F) {
	for _, seed := range []string{
		"job.tp == 4 && 'it''s' || null", "!job['dp-attn'] != true", "format('{0}', job.model).x", "env.A.b[0]", "-1.5 == '-1.5'", "(runner.name",
	} {
		f.Add(seed)
	}
	_, jobs, _ := read(f, map[string]string{})
	value := func(t *testing.T, expression string) string {
		t.Helper()
		settings := repo.DefaultSettings()
		settings.Scripts.Variables = map[string]string{"VALUE": "${{" + expression + "}}"}
		flow, err := workflow.Read(repo.FromFiles("", nil), settings)
		if err != nil {
			t.Fatal(err)
		}
		return flow.Group(jobs[:1]).Variables("node")["VALUE"]
	}
	f.Fuzz(func(t *testing.T, expression string) {
		plain := value(t, expression+" ")
		if strings.Contains(plain, shell.Unknown) || strings.Contains(expression, "}}") || len(expression) > 1000 {
			return
		}
		if enclosed := value(t, "("+expression+" )"); enclosed != plain {
			t.Errorf("%q, but in brackets %q", plain, enclosed)
		}
	})
}
