package checks_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/repo"
	kit "sweepbot/internal/testkit"
)

const (
	videoKey   = "lark-bf16-h200-sglang-video"
	ternRecipe = kit.SingleNodeRecipes + "tern/sglang/mi355x-fp8/1k1k.yaml"
	ternKey    = "tern-fp8-mi355x-sglang"
)

func inputOf(t *testing.T, base, head map[string]string) checks.Input {
	t.Helper()
	before := repo.FromFiles("", base)
	settings, err := repo.LoadSettings(before)
	if err != nil {
		t.Fatal(err)
	}
	impact, err := diffscan.Scan(before, repo.FromFiles("", head), settings)
	if err != nil {
		t.Fatal(err)
	}
	return checks.Input{Impact: impact, PR: thisPR, RepoURL: repoURL}
}

func logged(key, more string) kit.Edit { return kit.Append(kit.Changelog, entry(key)+more) }

func removeTern(_ testing.TB, files map[string]string) {
	_, rest, _ := strings.Cut(files[kit.AMDMaster], "\n\n")
	files[kit.AMDMaster] = rest
}

var (
	bumpVideo = kit.Swap(kit.NvidiaMaster, "diffusion:v1.4.0", "diffusion:v1.5.0")
	bumpTern  = kit.Swap(kit.AMDMaster, "v1.4.0", "v1.5.0")
)

func TestRuleWithRecipes(t *testing.T) {
	const retired, video = "  retired: true\n", "  scenario-type: [video-generation]\n"
	newShape := kit.Swap(kit.NvidiaMaster, "worker: { gpus-per-worker: 16", "replicas: { gpus-per-worker: 16")
	for name, c := range map[string]struct {
		edits  []kit.Edit
		passes bool
		// want is a part of the problems, which are none if it is "".
		want string
	}{
		"no evals":                    {[]kit.Edit{bumpTern, logged(ternKey, "  no-evals: true\n")}, true, ""},
		"no evals and only evals":     {[]kit.Edit{bumpTern, logged(ternKey, "  no-evals: true\n  evals-only: true\n")}, false, "no-evals cannot go with"},
		"a key is retired":            {[]kit.Edit{removeTern, logged(ternKey, retired)}, true, ""},
		"by a pattern":                {[]kit.Edit{removeTern, logged("tern-*", retired)}, true, ""},
		"but it is still there":       {[]kit.Edit{logged(ternKey, retired)}, false, "is still in the configs"},
		"retiring covers no change":   {[]kit.Edit{bumpTern, logged(ternKey, retired)}, false, "no new entry"},
		"it never was":                {[]kit.Edit{logged("finch-fp8", retired)}, false, "matches no key that this pull request removes"},
		"retired with a selection":    {[]kit.Edit{removeTern, logged(ternKey, retired+"  no-evals: true\n")}, false, "retired runs nothing"},
		"a removed key, not retired":  {[]kit.Edit{removeTern, logged(ternKey, "")}, false, "only in an entry with retired: true"},
		"an entry about another key":  {[]kit.Edit{removeTern, bumpVideo, logged(videoKey, video)}, false, "names it with retired: true"},
		"an unknown field":            {[]kit.Edit{bumpTern, logged(ternKey, "  author: me\n")}, false, `unknown field "author"`},
		"an old line":                 {[]kit.Edit{bumpTern, kit.Swap(kit.Changelog, "description:", "description: "), logged(ternKey, "")}, false, "an old line is changed"},
		"no final newline":            {[]kit.Edit{bumpTern, logged(ternKey, "  no-evals: true")}, false, "validate_perf_changelog.py refuses"},
		"video is named":              {[]kit.Edit{bumpVideo, logged(videoKey, video)}, true, ""},
		"a video key without it":      {[]kit.Edit{bumpVideo, logged(videoKey, "")}, false, "its entry needs scenario-type: [video-generation]"},
		"a pattern skips a video key": {[]kit.Edit{bumpVideo, logged("lark-*", "")}, false, "covers only if its scenario-type says so"},
		"a missing recipe": {[]kit.Edit{kit.Delete(kit.SingleNodeRecipes + "tern"), logged(ternKey, "")}, false,
			"amd-master.yaml:19: " + ternKey + ": " + kit.SingleNodeRecipes + "tern/sglang/mi355x-fp8/1k1k.yaml does not exist"},
		"two variants fit":                 {[]kit.Edit{kit.Append(kit.SingleNodeRecipes+"wren/vllm/b200-fp4/agentic.yaml", "override_any: {}\n"), logged("wren-*-agentic", "")}, true, "several variants"},
		"a recipe sets the image":          {[]kit.Edit{kit.Append(ternRecipe, "model: {container: a}\n"), logged(ternKey, "")}, true, "sets model.container"},
		"a recipe that does not draft":     {[]kit.Edit{kit.Swap(kit.AMDMaster, "cpu-power: true", "spec-decoding: mtp"), logged(ternKey, "")}, true, "spec-decoding: mtp"},
		"a setup script that is not there": {[]kit.Edit{kit.Swap(ternRecipe, "raise-limits", "nope"), logged(ternKey, "")}, true, "setup script nope.sh"},
		"other lengths":                    {[]kit.Edit{kit.Swap(kit.AMDMaster, "osl: 1024", "osl: 8192"), logged(ternKey, "")}, true, "lengths are none of 1k1k, 8k1k"},
		"no runners file":                  {[]kit.Edit{kit.Delete(kit.RunnersFile)}, false, "the runners file is removed"},
		"a row of a new shape":             {[]kit.Edit{newShape, logged("heron-*-agg", "")}, true, "has a row of an unknown shape"},
		"a misspelt field":                 {[]kit.Edit{kit.Swap(kit.AMDMaster, " tp: 8", " tpp: 8"), logged(ternKey, "")}, false, `is "tpp" a misspelling`},
		"a master outside the project": {[]kit.Edit{kit.Append("old/configs/x-master.yaml", "a: {}\n")}, true,
			"old/configs/x-master.yaml is no master file of the project in inferencex-e2e, so its keys are not checked; move it there, or name its folder under project"},
		"the project moves with its changelog": {[]kit.Edit{kit.Move(kit.Project, "bench/")}, true, ""},
		"old entries cover nothing after it":   {[]kit.Edit{bumpTern, kit.Move(kit.Project, "bench/")}, false, "no new entry in bench/perf-changelog.yaml"},
		"nor after the changelog's own move":   {[]kit.Edit{bumpTern, kit.Move(kit.Changelog, "perf-changelog.yaml")}, false, "no new entry in perf-changelog.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			base := kit.Recipes(t)
			verdict := evaluate(t, inputOf(t, base, kit.Edited(t, base, c.edits...)))
			var problems strings.Builder
			for _, p := range verdict.Problems {
				fmt.Fprintf(&problems, "%s:%d: %s\n", p.Path, p.Line, p.Message)
			}
			got := problems.String()
			if verdict.Passed() != c.passes || !strings.Contains(got, c.want) || c.want == "" && got != "" {
				t.Errorf("passed: %t, with\n%swant %q", verdict.Passed(), got, c.want)
			}
		})
	}
}

func TestRepairWithRecipes(t *testing.T) {
	for name, c := range map[string]struct {
		base, head []kit.Edit
		want       string
		jobs       int
		onMerge    bool
	}{
		"a removal is retired":     {head: []kit.Edit{removeTern}, want: "  retired: true\n"},
		"by the changelog's habit": {base: []kit.Edit{kit.Delete(kit.Project + "infx/")}, head: []kit.Edit{removeTern}, want: "  retired: true\n"},
		"unless the processor lacks the field": {
			base: []kit.Edit{kit.Append(kit.Project+"infx/matrix/plan.py", "entry.config_keys, entry.evals_only\n"), kit.Append(repo.SettingsPath, "check: {removals: failure}")},
			head: []kit.Edit{removeTern}, want: "is named only because",
		},
		"a removed key is named":   {head: []kit.Edit{removeTern, logged(ternKey, "")}, want: "  retired: true\n"},
		"beside a changed one":     {head: []kit.Edit{removeTern, bumpVideo, logged(videoKey+"\n    - "+ternKey, "  scenario-type: [video-generation]\n")}, want: "  retired: true\n"},
		"another recipe for evals": {head: []kit.Edit{kit.Swap(kit.NvidiaMaster, "override_1p1d_mtp_eval", "override_1p8d_spare")}, want: "  evals-only: true\n", jobs: 3},
		"video is named":           {head: []kit.Edit{bumpVideo}, want: "  scenario-type:\n    - video-generation\n", jobs: 1},
		"a recipe's edit":          {head: []kit.Edit{kit.Swap(kit.SingleNodeRecipes+"wren/sglang/h200-fp8/8k1k.yaml", "0.82", "0.9")}, want: "mem-fraction-static from 0.82 to 0.9", jobs: 6},
		"where a push sweeps":      {base: []kit.Edit{kit.Swap(".github/workflows/run-sweep.yml", "  pull_request:", "  push:")}, head: []kit.Edit{bumpTern}, jobs: 4, onMerge: true},
		"or a setting says so":     {base: []kit.Edit{kit.Append(repo.SettingsPath, "features: {sweep-on-merge: true}")}, head: []kit.Edit{bumpTern}, jobs: 4, onMerge: true},
	} {
		t.Run(name, func(t *testing.T) {
			base := kit.Edited(t, kit.Recipes(t), c.base...)
			head := kit.Edited(t, base, c.head...)
			in := inputOf(t, base, head)
			verdict := evaluate(t, in)
			if !strings.Contains(verdict.Suggestion, c.want) || verdict.SuggestionJobs != c.jobs || verdict.SweepsOnMerge != c.onMerge {
				t.Errorf("%d jobs, on merge: %t, for\n%s", verdict.SuggestionJobs, verdict.SweepsOnMerge, verdict.Suggestion)
			}
			repaired, _, err := checks.Repair(in)
			if err != nil {
				t.Fatal(err)
			}
			head[kit.Changelog] = string(repaired)
			if after := evaluate(t, inputOf(t, base, head)); !after.Passed() {
				t.Errorf("after the repair: %+v", after.Problems)
			}
		})
	}
}

func TestNoConfigsIsNeverAPass(t *testing.T) {
	const pipeline = "disagg: {project: perf/ci}\n"
	with := func(name, text string) map[string]string { return map[string]string{"main.go": "", name: text} }
	for name, c := range map[string]struct {
		base, head map[string]string
		want       string
	}{
		"another kind of repository":    {with("a", ""), with("a", "b"), "silent"},
		"a changelog":                   {with("x/perf-changelog.yaml", ""), with("x/perf-changelog.yaml", ""), "fails"},
		"settings":                      {with(repo.SettingsPath, "evals: true"), with(repo.SettingsPath, "evals: true"), "fails"},
		"the base had configs":          {with(masterPath, master), with("a", ""), "fails"},
		"master files that hold no key": {with(masterPath, ""), with(masterPath, "# none\n"), "fails"},
		"only the pipeline":             {with(repo.SettingsPath, pipeline), with(repo.SettingsPath, pipeline), "passes"},
		"the pipeline, and lost configs": {
			kit.With(with(repo.SettingsPath, pipeline), with(masterPath, master)), with(repo.SettingsPath, pipeline), "fails",
		},
	} {
		t.Run(name, func(t *testing.T) {
			verdict, err := checks.Evaluate(inputOf(t, c.base, c.head))
			got := "other"
			if none, ok := errors.AsType[*checks.NoConfigsError](err); ok {
				got = map[bool]string{true: "fails", false: "silent"}[none.Expected]
			} else if err == nil && verdict.Passed() {
				got = "passes"
			}
			if got != c.want {
				t.Errorf("got %s (%v), want %s", got, err, c.want)
			}
		})
	}
}
