package plan_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/examples"
	"sweepbot/internal/commands"
	"sweepbot/internal/fake"
	"sweepbot/internal/repo"
	"sweepbot/internal/testkit"
)

func TestPlanSelects(t *testing.T) {
	edit := func(old, replacement string) map[string]string {
		return map[string]string{master: strings.Replace(configs, old, replacement, 1)}
	}
	entry := func(fields string) map[string]string {
		return map[string]string{changelog: "- {description: [Run], pr-link: x/pull/1, " + fields + "}\n"}
	}
	for name, c := range map[string]struct {
		base, change map[string]string
		comment      string
		want         []string
		jobs         int
		warning      string
	}{
		"a new point alone":    {change: edit("conc-end: 128", "conc-end: 256"), want: []string{"alpha --conc 256 --no-evals"}, jobs: 1},
		"in its workload only": {change: edit("conc-end: 64", "conc-end: 128"), want: []string{"alpha --seq-lens 1k1k --conc 128 --no-evals"}, jobs: 1},
		"a whole key":          {change: edit("v2", "v3"), want: []string{"beta --no-evals"}, jobs: 4},
		"rounded up": {
			change: edit("tp: 8, conc-start: 4, conc-end: 16", "tp: 8, conc-start: 4, conc-end: 32"),
			want:   []string{"alpha --seq-lens 1k1k --conc 32 --no-evals"}, jobs: 2, warning: "rounded up by 1 job",
		},
		"filtered":       {change: edit("v1", "v3"), comment: "/sweep --seq-lens 8k1k --min-conc 50", want: []string{"alpha --seq-lens 8k1k --conc 64 128 --no-evals"}, jobs: 2},
		"unknown fields": {change: edit("tp: 2,", "tp: 2, warm: 1,"), want: []string{"beta --scenario-type fixed-seq-len --no-evals"}, jobs: 2, warning: "estimate"},
		"only removals":  {change: edit("conc-end: 128", "conc-end: 64")},
		"nothing":        {},

		"an entry's keys":     {change: entry("config-keys: [b*]"), want: []string{"beta --no-evals"}, jobs: 4},
		"an entry's scenario": {change: entry("config-keys: [beta], scenario-type: [agentic-coding]"), want: []string{"beta --scenario-type agentic-coding --no-evals"}, jobs: 2},
		"an entry's evals":    {change: entry("config-keys: [alpha], evals-only: true"), want: []string{"alpha --evals-only"}, jobs: 2},
		"all its evals":       {change: entry("config-keys: [alpha], all-evals: true"), want: []string{"alpha --all-evals"}, jobs: 6},
		"an entry does not widen a change": {
			change: testkit.With(edit("conc-end: 128", "conc-end: 256"), entry("config-keys: [alpha]")), want: []string{"alpha --conc 256 --no-evals"}, jobs: 1,
		},

		"patterns":                    {comment: "/sweep *a", want: []string{"alpha beta --no-evals"}, jobs: 16},
		"smoke":                       {comment: "/sweep alpha beta --smoke", want: []string{"alpha --seq-lens 1k1k --conc 4 --no-evals", "beta --conc 16 --no-evals"}, jobs: 2},
		"evals":                       {comment: "/sweep alpha --evals", want: []string{"alpha"}, jobs: 12},
		"evals by default":            {base: map[string]string{repo.SettingsPath: "evals: true"}, comment: "/sweep alpha", want: []string{"alpha"}, jobs: 12},
		"one node":                    {comment: "/sweep alpha --runner-node h200-b_1", want: []string{"alpha --runner-node-filter h200-b_1 --no-evals"}, jobs: 12},
		"a row by its tp":             {comment: "/sweep alpha --max-tp 4", want: []string{"full-sweep --model-prefix alpha --max-tp 4 --no-evals"}, jobs: 3},
		"an absent value":             {comment: "/sweep beta --conc 2 7", want: []string{"beta --conc 2 --no-evals"}, jobs: 1, warning: "concurrency 7"},
		"a length leaves agentic out": {comment: "/sweep beta --seq-lens 8k1k", want: []string{"beta --scenario-type fixed-seq-len --no-evals"}, jobs: 2},
		"but not for the generator":   {comment: "/sweep test-config --key beta --seq-lens 8k1k", want: []string{"beta --no-evals"}, jobs: 4, warning: "let agentic jobs pass"},
		"bounds only filter keys":     {comment: "/sweep test-config --key alpha --max-conc 6", want: []string{"alpha --conc 4 --no-evals"}, jobs: 2},
		"a key that drops out":        {comment: "/sweep alpha beta --precision fp4", want: []string{"beta --no-evals"}, jobs: 4, warning: "Nothing of alpha runs"},
		"a smoke eval":                {comment: "/sweep alpha --smoke --evals-only", want: []string{"alpha --seq-lens 8k1k --conc 16 --evals-only"}, jobs: 1},
		"a repeated value":            {change: edit("[16, 32]", "[16, 32, 48, 48]"), want: []string{"beta --conc 48 --no-evals"}, jobs: 2, warning: "a point twice"},
		"made-up values":              {comment: "/sweep full-sweep --precision fp8 --min-conc 100", want: []string{"full-sweep --precision fp8 --min-conc 100 --no-evals"}, jobs: 2},
	} {
		t.Run(name, func(t *testing.T) {
			if c.comment == "" {
				c.comment = "/sweep"
			}
			got, err := planFor(newTarget(t, testkit.With(small(), c.base), c.change), c.comment)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, commandsOf(got)); diff != "" || len(got.Jobs) != c.jobs {
				t.Errorf("%d jobs, want %d; commands (-want +got):\n%s", len(got.Jobs), c.jobs, diff)
			}
			if warnings := strings.Join(got.Warnings, " "); !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
				t.Errorf("warnings: %q, want %q", warnings, c.warning)
			}
			if (got.Nothing != "") != (c.jobs == 0) {
				t.Errorf("reason for nothing: %q", got.Nothing)
			}
		})
	}
}

func TestPlanRefuses(t *testing.T) {
	keyed := func(key string) map[string]string {
		return map[string]string{master: strings.Replace(configs, "beta:", key+":", 1)}
	}
	settings := func(text string) map[string]string { return map[string]string{repo.SettingsPath: text} }
	for name, c := range map[string]struct {
		base, change  map[string]string
		comment, want string
	}{
		"a misspelt key":            {comment: "/sweep alpah", want: `did you mean "alpha"`},
		"a key among filters":       {comment: "/sweep full-sweep --precision fp8 alpha", want: "keys go before the flags"},
		"a pattern without match":   {comment: "/sweep alpha gamma-*", want: "no config key matches"},
		"filters that leave none":   {comment: "/sweep alpha --precision fp4", want: "No configured point"},
		"another label's node":      {comment: "/sweep alpha --runner-node b200-a_1", want: "its nodes are h200-a_1"},
		"a node inside another's":   {comment: "/sweep alpha --runner-node h200-a_1", want: "would also run 12 other jobs"},
		"another repository's file": {comment: "/sweep alpha --config-files /etc/passwd", want: "unknown master file"},
		"a length that no key has":  {comment: "/sweep full-sweep --seq-lens 1k8k", want: "no selected key has a 1k8k workload"},
		"a tp that no row has":      {comment: "/sweep beta --max-tp 1", want: "No configured point"},
		"rounding past a filter": {
			change: map[string]string{master: strings.Replace(configs, "v1", "v3", 1)}, comment: "/sweep --runner-node h200-a_1", want: "would also run",
		},
		"a missing subcommand": {
			comment: "/sweep custom --runner-label h200 --image i --model m --framework f --precision p --exp-name e", want: "give the workflow a jobs input",
		},
		"a key that bash would run": {change: keyed(`"$(reboot)"`), comment: "/sweep", want: "cannot be passed"},
		"a key that is a flag":      {change: keyed("--all-evals"), comment: "/sweep", want: "cannot be passed"},
		"broken configs":            {change: map[string]string{master: configs + "]"}, comment: "/sweep alpha", want: master + ":11"},
		"an undeclared switch":      {base: jobsMode(nil), comment: "/sweep alpha --agentx-fast", want: "no input agentx-fast"},
		"an undeclared input":       {base: settings("inputs: {eval-limt: 3}"), comment: "/sweep alpha", want: `did you mean "eval-limit"`},
		"an input of the bot's":     {base: settings("inputs: {ref: main}"), comment: "/sweep alpha", want: "fills in itself"},
		"a required input": {
			base:    map[string]string{fake.WorkflowPath: "on: {workflow_dispatch: {inputs: {jobs: {}, ref: {}, team: {required: true}}}}"},
			comment: "/sweep alpha", want: "requires the input team",
		},
		"a workflow without inputs": {base: map[string]string{fake.WorkflowPath: "on: push"}, comment: "/sweep alpha", want: "no workflow_dispatch input"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := planFor(newTarget(t, testkit.With(small(), c.base), c.change), c.comment)
			if mistake, ok := errors.AsType[*commands.Mistake](err); !ok || !strings.Contains(mistake.Error(), c.want) {
				t.Errorf("got %+v, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestJobsModeTakesAnySelection(t *testing.T) {
	target := newTarget(t, jobsMode(small()), nil)
	for comment, want := range map[string]int{
		"/sweep alpha --runner-node h200-a_1":          12,
		"/sweep runner-model-sweep --runner-type h200": 3,
		"/sweep full-sweep --test-mode":                4,
		"/sweep custom --runner-label h200 --image 'a#b $(c)' --model m --framework f --precision p --exp-name e": 1,
	} {
		if got, err := planFor(target, comment); err != nil || len(got.Jobs) != want || got.extra != nil {
			t.Errorf("%s: got %+v, %v; want %d jobs", comment, got, err, want)
		}
	}
}

func TestKeysWhoseRowsLookAlikeRunApart(t *testing.T) {
	twin, _, _ := strings.Cut(strings.Replace(configs, "alpha:", "twin:", 1), "beta:")
	files := testkit.With(small(), map[string]string{master: configs + twin})
	for _, files := range []map[string]string{files, jobsMode(files)} {
		got, err := planFor(newTarget(t, files, nil), "/sweep full-sweep")
		if err != nil || len(got.runs) != 2 || len(got.Jobs) != 28 {
			t.Errorf("got %+v, %v", got, err)
		}
	}

	// Only full-sweep makes up a concurrency, and its prefix takes a longer key along.
	files[master] = strings.Replace(files[master], "twin:", "alpha-twin:", 1)
	got, err := planFor(newTarget(t, files, nil), "/sweep full-sweep --model-prefix alpha --max-conc 5")
	if err != nil || len(got.runs) != 1 || !strings.Contains(strings.Join(got.Warnings, ""), "look alike") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestPointsWithoutAScriptDoNotRun(t *testing.T) {
	files := examples.Base()
	for path := range files {
		if strings.HasPrefix(path, "benchmarks/") && strings.Contains(path, "wren_fp8_b200") {
			delete(files, path)
		}
	}
	target := newTarget(t, files, examples.PullRequest())
	got, err := planFor(target, "/sweep")
	if err != nil || len(got.Keys()) != 2 || !strings.Contains(got.Warnings[0], "Left out 5 points of wren-fp8-b200-sglang") {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, comment := range []string{"/sweep --model-prefix wren", "/sweep heron-fp8-h200-vllm wren-fp8-b200-sglang"} {
		if _, err := planFor(target, comment); err == nil || !strings.Contains(err.Error(), "which does not exist") {
			t.Errorf("%s: got %v", comment, err)
		}
	}
}

func TestSharedFilesRunOnlyOnRequest(t *testing.T) {
	files := examples.Base()
	const library = "benchmarks/benchmark_lib.sh"
	target := newTarget(t, files, map[string]string{library: files[library] + "export NCCL_DEBUG=1\n"})
	if got, err := planFor(target, "/sweep"); err != nil || !strings.Contains(got.Nothing, "--shared") {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := planFor(target, "/sweep --shared --smoke"); err != nil || len(got.Jobs) != len(target.Impact.Advisory) || len(got.Jobs) < 3 {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := planFor(target, "/sweep wren-fp8-b200-sglang --shared --smoke"); err != nil || len(got.Jobs) != len(target.Impact.Advisory) {
		t.Errorf("with a key: got %+v, %v", got, err)
	}
}

func TestEntryLimitsEvalsByPrefillEP(t *testing.T) {
	const disagg = `gamma:
  { image: i, model: m, model-prefix: gamma, precision: fp8, framework: vllm, runner: h200, multinode: true,
    scenarios: { fixed-seq-len: [{ isl: 8192, osl: 1024, search-space: [
      { conc-list: [32], prefill: { num-worker: 1, tp: 8, ep: 1, dp-attn: false }, decode: &pool { num-worker: 1, tp: 8, ep: 8, dp-attn: true } },
      { conc-list: [64], prefill: *pool, decode: *pool }] }] } }
`
	entry := "- {config-keys: [gamma], description: [Evaluate], pr-link: x/pull/1, evals-only: true, eval-min-prefill-ep: 2}\n"
	got, err := planFor(newTarget(t, testkit.With(small(), map[string]string{master: disagg}), map[string]string{changelog: entry}), "/sweep")
	if err != nil || !cmp.Equal(commandsOf(got), []string{"gamma --conc 64 --evals-only"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}
