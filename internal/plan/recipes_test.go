package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/backend"
	"sweepbot/internal/fake"
	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/sweep"
	"sweepbot/internal/testkit"
)

const (
	wrenKey    = "wren-fp8-h200-sglang"
	videoKey   = "lark-bf16-h200-sglang-video"
	aggKey     = "heron-fp4-gb300-dynamo-vllm-agentic-agg"
	wrenRecipe = testkit.SingleNodeRecipes + "wren/sglang/h200-fp8/8k1k.yaml"
)

func recipesTarget(t *testing.T, base []testkit.Edit, head ...testkit.Edit) *plan.Target {
	t.Helper()
	files := testkit.Edited(t, testkit.Recipes(t), base...)
	before := repo.FromFiles("ba5e", files)
	target, err := plan.NewTarget(plan.Pull{Default: before, MergeBase: before, Head: repo.FromFiles("c0de", testkit.Edited(t, files, head...))}, backend.Offline())
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func TestPlansWithRecipes(t *testing.T) {
	const files = " --no-evals --config-files configs/nvidia-master.yaml --runner-config configs/runners.yaml"
	const byKey = "test-config --config-keys "
	bumpWren, bumpVideo := testkit.Swap(testkit.NvidiaMaster, "sglang:v1.4.0", "sglang:v2"), testkit.Swap(testkit.NvidiaMaster, "diffusion:v1.4.0", "diffusion:v2")
	speech := testkit.Append(testkit.NvidiaMaster, testkit.SpeechKey)
	unreadable := testkit.Swap(testkit.NvidiaMaster, "gpus: 2", "gpus: two")
	for name, c := range map[string]struct {
		base, head []testkit.Edit
		comment    string
		// want is the one command, or a part of the refusal. warning is a part of a warning.
		want, warning string
	}{
		"paths count from the project": {nil, []testkit.Edit{bumpWren}, "/sweep", byKey + wrenKey + files, "count toward a merge"},
		"wherever it has moved":        {nil, []testkit.Edit{bumpWren, testkit.Move(testkit.Project, "a/b/")}, "/sweep", byKey + wrenKey + files, ""},
		"only the changed point":       {nil, []testkit.Edit{testkit.Swap(wrenRecipe, "[4, 8, 16]", "[4, 9, 16]")}, "/sweep", byKey + wrenKey + " --conc 8" + files, ""},
		"one of two agentic rows": {nil, []testkit.Edit{testkit.Swap(testkit.SingleNodeRecipes+"wren/vllm/b200-fp4/agentic.yaml", "'100'", "'150'")}, "/sweep",
			byKey + "wren-fp4-b200-vllm-agentic --exp-names wren_tp4_conc8_kvdram-lmcache" + files, ""},
		"a recipe for evals runs evals": {nil, []testkit.Edit{testkit.Swap(testkit.MultiNodeRecipes+"heron/sglang/gb300-fp4/8k1k/disagg-variants.yaml", "length: 16384", "length: 1")},
			"/sweep --shared", byKey + "heron-fp4-gb300-dynamo-sglang-mtp --conc 4 16" + strings.Replace(files, "no-evals", "evals-only", 1), ""},
		"an unknown row stops no other key": {nil, []testkit.Edit{bumpWren, testkit.Swap(testkit.NvidiaMaster, "worker: { gpus", "replicas: { gpus"), testkit.Swap(testkit.NvidiaMaster, "vllm:v2.1.0-arm64", "vllm:v3")},
			"/sweep", byKey + wrenKey + files, "one row has an unknown shape"},
		"video must be asked for": {nil, []testkit.Edit{bumpVideo}, "/sweep", byKey + videoKey + " --scenario-type video-generation" + files, "not judged"},
		"beside the other scenarios": {nil, []testkit.Edit{bumpWren, bumpVideo}, "/sweep",
			byKey + videoKey + " " + wrenKey + " --scenario-type fixed-seq-len agentic-coding video-generation" + files, ""},
		"a video job runs whole": {nil, nil, "/sweep " + videoKey + " --smoke", byKey + videoKey + " --scenario-type video-generation" + files, "rounded up"},

		"an unknown scenario stops no other": {nil, []testkit.Edit{bumpWren, speech}, "/sweep", byKey + wrenKey + files, "Left out the unknown scenario speech-synthesis of robin"},
		"and is named when it is all":        {nil, []testkit.Edit{speech}, "/sweep", "speech-synthesis of robin-bf16-h200-sglang-speech cannot be planned", ""},
		"it is kept out of its key's command": {[]testkit.Edit{testkit.Swap(testkit.NvidiaMaster, "  scenarios:\n", "  scenarios:\n    speech: [{voices: 4}]\n")}, nil,
			"/sweep " + wrenKey, byKey + wrenKey + " --scenario-type fixed-seq-len" + files, "Left out the unknown scenario speech"},
		"an unreadable key stops no other":          {nil, []testkit.Edit{bumpWren, unreadable}, "/sweep", byKey + wrenKey + files, "Left out " + videoKey},
		"no filter may take it along":               {[]testkit.Edit{unreadable}, nil, "/sweep full-sweep --precision fp8 --runner-type h200", byKey + wrenKey + files, "Left out " + videoKey},
		"it is refused by name":                     {[]testkit.Edit{unreadable}, nil, "/sweep " + videoKey, "gpus must be a whole number", ""},
		"a file that does not parse stops no other": {nil, []testkit.Edit{bumpWren, testkit.Append(testkit.AMDMaster, "  a: [\n")}, "/sweep", byKey + wrenKey + files, "Left out heron-fp8"},
		"a missing recipe stops no other":           {nil, []testkit.Edit{bumpWren, testkit.Delete(testkit.SingleNodeRecipes + "tern")}, "/sweep", byKey + wrenKey + files, "1k1k.yaml does not exist"},
		"missing host memory stops no other": {[]testkit.Edit{testkit.October, testkit.Swap(testkit.RunnersFile, "    available-cpu-dram-mib: 2_000_000\n", "")}, nil,
			"/sweep wren-*", byKey + wrenKey + files, "needs available-cpu-dram-mib"},
		"a made-up point that no variant fits": {nil, nil, "/sweep full-sweep --model-prefix wren-fp8 --max-conc 5", "no variant fits concurrency 5", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := planFor(recipesTarget(t, c.base, c.head...), c.comment)
			if !strings.HasPrefix(c.want, byKey) {
				if err == nil || !strings.Contains(err.Error(), c.want) {
					t.Errorf("got %v, want %q", err, c.want)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if len(p.runs) != 1 || p.runs[0].command() != c.want || !strings.Contains(strings.Join(p.Warnings, "\n"), c.warning) {
				t.Errorf("got %q with %q\nwant %s with %q", commandsOf(p), p.Warnings, c.want, c.warning)
			}
		})
	}
}

func TestSweepCheckNeedsToKnowThePoints(t *testing.T) {
	speech := []testkit.Edit{testkit.Append(testkit.NvidiaMaster, testkit.SpeechKey), testkit.Swap(testkit.AMDMaster, " tp: 8", " tp: eight")}
	for old, isKnown := range map[string]bool{"speech:v1": false, "v1.4.0-arm64": true} {
		target := recipesTarget(t, speech, testkit.Swap(testkit.NvidiaMaster, old, "new"))
		target.History = &plan.History{}
		if _, err := target.Coverage(); (err == nil) != isKnown {
			t.Errorf("after a change of %s: %v", old, err)
		}
	}
}

func TestCoverageTellsWhatNeedsNoResult(t *testing.T) {
	const unknown = testkit.Project + "data/new.bin"
	target := recipesTarget(t, nil, testkit.Append(unknown, "1"), testkit.Append(testkit.Project+"infx/launch/policy.py", "LIMIT = 2\n"))
	target.History = &plan.History{}
	c, err := target.Coverage()
	if err != nil || c.Keys != nil || c.AdvisoryKeys != 8 || !slices.Equal(c.Unreached, []string{unknown}) {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestEvalsOfAgenticKeysRunBesideTheirBenchmarks(t *testing.T) {
	for name, target := range map[string]*plan.Target{"a command": newTarget(t, small(), nil), "a list of jobs": newTarget(t, jobsMode(small()), nil)} {
		p, err := planFor(target, "/sweep beta --scenario-type agentic-coding --evals")
		if err != nil {
			t.Fatal(err)
		}
		evals := slices.DeleteFunc(slices.Clone(p.Jobs), func(j matrix.Job) bool { return !j.EvalOnly })
		if len(p.Jobs) != 3 || len(evals) != 1 || evals[0].Concs[0] != 2 || p.Warnings != nil {
			t.Errorf("%s: got %v with %q", name, p.Jobs, p.Warnings)
		}
	}
}

func TestInputThatGitHubWouldRefuseIsRefusedInThePlan(t *testing.T) {
	const workflow = "on:\n  workflow_dispatch:\n    inputs:\n      "
	const command, ref = "generate-cli-command: {}\n      ", "ref: {}\n      "
	for _, c := range []struct{ inputs, settings, flag, want string }{
		{command + ref + "pool: {type: choice, options: [a, b]}", "inputs: {pool: c}", "", `is a choice of a, b, and does not offer "c"`},
		{command + ref + "pool: {type: choice, options: [a, b]}", "inputs: {pool: b}", "", ""},
		{command + ref + "fail-fast: {type: choice, options: [always, never]}", "", " --fail-fast", `does not offer "true"`},
		{command + "ref: {type: choice, options: [main]}", "", "", "the input ref"},
		{ref + "generate-cli-command: {type: choice, options: [full-sweep]}", "", "", "the input generate-cli-command"},
		{command + ref + "quick: {type: boolean}", "inputs: {quick: sure}", "", "takes true or false"},
	} {
		files := testkit.With(small(), map[string]string{fake.WorkflowPath: workflow + c.inputs + "\n", repo.SettingsPath: c.settings})
		_, err := planFor(newTarget(t, files, nil), "/sweep alpha"+c.flag)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.inputs, err, c.want)
		}
	}
}

func TestFastAgenticJobsAreEstimatedApart(t *testing.T) {
	target := newTarget(t, small(), nil)
	const comment = "/sweep beta --scenario-type agentic-coding --conc 1"
	minutes := func(flag string) float64 {
		p, err := planFor(target, comment+flag)
		if err != nil {
			t.Fatal(err)
		}
		return p.Estimate.Duration.Minutes()
	}
	learn := func(flag string, took time.Duration) {
		p, err := planFor(target, comment+flag)
		if err != nil {
			t.Fatal(err)
		}
		timing := sweep.Timing{JobType: plan.JobTypes(p.Jobs[0], p.runs[0].Inputs)[0], Duration: took}
		target.History = &plan.History{Timings: append(target.History.Timings, timing)}
	}
	expect := func(full, fast float64) {
		t.Helper()
		if a, b := minutes(""), minutes(" --agentx-fast"); a != full || b != fast {
			t.Errorf("got %v and %v minutes, want %v and %v", a, b, full, fast)
		}
	}
	target.History = &plan.History{}
	expect(90, 50)
	learn("", 70*time.Minute)
	expect(70, 30)
	learn(" --agentx-fast", 25*time.Minute)
	expect(70, 25)
}
