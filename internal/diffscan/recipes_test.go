package diffscan_test

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/examples"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	kit "sweepbot/internal/testkit"
)

const (
	wrenRecipe    = kit.SingleNodeRecipes + "wren/sglang/h200-fp8/8k1k.yaml"
	agenticRecipe = kit.SingleNodeRecipes + "wren/vllm/b200-fp4/agentic.yaml"
	ternRecipe    = kit.SingleNodeRecipes + "tern/sglang/mi355x-fp8/1k1k.yaml"
	heronRecipe   = kit.MultiNodeRecipes + "heron/sglang/gb300-fp4/8k1k/disagg-variants.yaml"
	speechRecipe  = kit.SingleNodeRecipes + "robin/speech.yaml"
	setup         = kit.MultiNodeRecipes + "configs/"
	template      = ".github/workflows/benchmark-tmpl.yml"
	policy        = kit.Project + "infx/launch/policy.py"
	videoSpec     = "video-generation/specs/lark.yaml"
)

// Short names for the keys of the repository with recipes.
var nicknames = strings.NewReplacer(
	"wren-fp8-h200-sglang", "wren", "wren-fp4-b200-vllm-agentic", "agentic", "tern-fp8-mi355x-sglang", "tern", "lark-bf16-h200-sglang-video", "video",
	"heron-fp4-gb300-dynamo-sglang-mtp", "mtp", "heron-fp4-gb300-dynamo-sglang", "stp", "heron-fp4-gb300-dynamo-vllm-agentic-agg", "agg",
	"heron-fp8-mi355x-sglang-disagg", "amd", "robin-bf16-h200-sglang-speech", "speech",
)

// brief is the direct keys with their concurrencies, then the advisory keys, the listed files and the faults.
func brief(impact *diffscan.Impact) string {
	var parts []string
	for _, key := range impact.Direct {
		parts = append(parts, strings.TrimSuffix(fmt.Sprint(key.Name, concs(key.Points())), "[]"))
	}
	if len(impact.Advisory) == len(impact.Head.Configs) {
		parts = append(parts, "~all")
	} else {
		for _, key := range impact.Advisory {
			parts = append(parts, "~"+key.Name)
		}
	}
	for _, name := range impact.Unreached {
		parts = append(parts, "?"+path.Base(name))
	}
	for _, fault := range impact.RecipeErrors {
		parts = append(parts, fmt.Sprintf("!%s:%d", path.Base(fault.Path), fault.Line))
	}
	return nicknames.Replace(strings.Join(parts, " "))
}

func TestLabelledCasesGiveTheirKeys(t *testing.T) {
	base := kit.Recipes(t)
	for _, c := range kit.Cases(t) {
		t.Run(c.Name, func(t *testing.T) {
			impact := scan(t, base, kit.Edited(t, base, c.Apply))
			direct := []string{}
			for _, key := range impact.Direct {
				direct = append(direct, key.Name)
			}
			slices.Sort(direct)
			if diff := cmp.Diff(c.Direct, direct); diff != "" {
				t.Errorf("direct keys (-want +got):\n%s", diff)
			}
			if c.MustBeShown && impact.Advisory == nil && impact.Unreached == nil {
				t.Error("the edit is not shown")
			}
		})
	}
}

func do(all ...kit.Edit) []kit.Edit { return all }

var withSpeech = do(kit.Append(kit.NvidiaMaster, kit.SpeechKey), kit.Append(speechRecipe, "setup_script: voices.sh\n"), kit.Append(setup+"voices.sh", "pip install voices\n"))

// ternUses makes the recipe of one key name something.
func ternUses(value string, more ...kit.Edit) []kit.Edit {
	return append(more, kit.Append(ternRecipe, "      extra: "+value+"\n"))
}

const allOfTern = "tern[4 8 16 32]"

var recipeEdits = map[string]struct {
	base, head []kit.Edit
	want       string
}{
	"one item of a zip list":     {nil, do(kit.Swap(wrenRecipe, "[4, 8, 16]", "[4, 9, 16]")), "wren[8]"},
	"an item that a row selects": {nil, do(kit.Swap(heronRecipe, "[2, 1]", "[2, 4]")), "mtp[128]"},
	"a column that serves all":   {nil, do(kit.Swap(heronRecipe, "[0.78]", "[0.7]")), "mtp[64 128]"},
	"a null is dropped":          {nil, do(kit.Swap(heronRecipe, "        stream-interval: null\n", "")), "mtp[4 16]"},
	"a field that is replaced":   {nil, do(kit.Swap(wrenRecipe, "tensor-parallel-size: 8", "tensor-parallel-size: 8\n        chunked-prefill-size: 1")), "wren[4 8 16]"},
	"a recipe's name":            {nil, do(kit.Swap(ternRecipe, "name: tern", "name: another")), ""},
	"a number's spelling":        {nil, do(kit.Swap(wrenRecipe, "0.82", "0.820")), ""},
	"a renamed variant": {nil, do(
		kit.Swap(heronRecipe, "override_1p1d_stp", "override_small"), kit.Swap(kit.NvidiaMaster, "override_1p1d_stp", "override_small")), ""},
	"a moved folder of recipes": {nil, do(
		kit.Move(kit.MultiNodeRecipes+"heron/sglang/gb300-fp4/8k1k/", kit.MultiNodeRecipes+"new/"),
		kit.Swap(kit.NvidiaMaster, "heron/sglang/gb300-fp4/8k1k", "new"), kit.Swap(kit.NvidiaMaster, "heron/sglang/gb300-fp4/8k1k", "new")), ""},
	"another selector":            {nil, do(kit.Swap(kit.NvidiaMaster, "override_1p1d_stp", "override_1p8d_spare")), "stp[8 32]"},
	"another recipe for evals":    {nil, do(kit.Swap(kit.NvidiaMaster, "override_1p1d_mtp_eval", "override_1p8d_spare")), "mtp"},
	"a default is written out":    {nil, do(kit.Swap(kit.NvidiaMaster, "worker: { gpus-per-worker: 16", "cpu-power: false\n        worker: { num-worker: 1, gpus-per-worker: 16")), ""},
	"a worker's GPUs":             {nil, do(kit.Swap(kit.NvidiaMaster, "gpus-per-worker: 16, tp: 16, dcp", "gpus-per-worker: 32, tp: 16, dcp")), "agg[48]"},
	"telemetry of the power rows": {nil, do(kit.Swap(kit.Project+"configs/srt-recipes/telemetry-dcgm.yaml", "500", "100")), "agg[48]"},
	"a block's field that a recipe replaces": {
		do(kit.Append(ternRecipe, "benchmark: {type: own}\n")),
		do(kit.Swap(kit.Project+"configs/srt-recipes/fixed-sequence-single.yaml", "custom", "other")), "wren[4 8 16 16 64]"},
	"a twin row with another recipe": {nil, do(kit.Append(kit.SingleNodeRecipes+"tern/sglang/mi355x-fp8/b.yaml", "engine: sglang\n"),
		kit.Swap(kit.AMDMaster, "cpu-power: true\n", "cpu-power: true\n      - { gpus-per-worker: 8, tp: 8, conc-list: [4], srt-recipe: b.yaml, cpu-power: true }\n")), "tern[4]"},

	"a missing selector":          {nil, do(kit.Swap(heronRecipe, "override_2p1d_dep16_stp", "override_other")), "stp[512] !nvidia-master.yaml:55"},
	"a point that nothing fits":   {nil, do(kit.Swap(kit.NvidiaMaster, "[16, 64]", "[16, 64, 256]")), "wren[256] !nvidia-master.yaml:16"},
	"a recipe that is no YAML":    {nil, do(kit.Append(ternRecipe, "a: [\n")), allOfTern + " !amd-master.yaml:19"},
	"a fabric the cluster lacks":  {nil, do(kit.Swap(kit.RunnersFile, "rdma-devices: [rdma0", "devices: [rdma0")), "amd[16 64] ~tern !amd-master.yaml:40"},
	"a video set that is no more": {nil, do(kit.Swap(videoSpec, "short-v1", "short-v2")), "video[1 2] !nvidia-master.yaml:128"},

	"another video set":      {nil, do(kit.Append(videoSpec, "  long-v1: {clips: 9}\n")), ""},
	"what video sets share":  {nil, do(kit.Swap(videoSpec, "'1111", "'3111")), "video[1 2]"},
	"the video harness":      {nil, do(kit.Append("video-generation/specs/video_spec.py", "FPS = 30\n")), "video[1 2]"},
	"a setup script's users": {nil, do(kit.Append(setup+"wren-host-cache.sh", "sync\n")), "agentic[8 32]"},
	"a comment in one":       {nil, do(kit.Append(setup+"wren-host-cache.sh", "# why\n")), ""},
	"its deletion":           {nil, do(kit.Delete(setup + "wren-host-cache.sh")), "agentic[8 32]"},
	"a file under /configs":  {nil, do(kit.Swap(setup+"heron-experts.json", "[0, 1", "[1, 0")), "amd[16 64]"},
	"what a setup script sources": {
		do(kit.Append(setup+"wren-host-cache.sh", "source \"$(dirname \"$0\")/patches/lib.sh\"\n"), kit.Append(setup+"patches/lib.sh", "true\n")),
		do(kit.Append(setup+"patches/lib.sh", "sync\n")), "agentic[8 32]"},
	"a file that comes to exist":   {ternUses("/infmax-workspace/data/a.txt"), do(kit.Append(kit.Project+"data/a.txt", "a\n")), allOfTern},
	"a # line of a prompt":         {ternUses("/configs/p.md", kit.Append(setup+"p.md", "a\n")), do(kit.Append(setup+"p.md", "# Rules\n")), allOfTern},
	"a file in a folder":           {ternUses("/configs/tuned", kit.Append(setup+"tuned/a.json", "{}")), do(kit.Append(setup+"tuned/b.json", "{}")), allOfTern},
	"a name with a variable":       {ternUses("/configs/${MODEL}.json"), do(kit.Append(setup+"tern.json", "{}")), allOfTern},
	"a folder takes no one's file": {ternUses("/configs"), do(kit.Append(setup+"wren-host-cache.sh", "sync\n")), "agentic[8 32] ~tern"},

	"a value's type":           {nil, do(kit.Swap(heronRecipe, "enable-dp-attention: true", "enable-dp-attention: 'true'")), "stp[512]"},
	"its type in a named file": {nil, do(kit.Swap(setup+"heron-experts.json", "[0, 1", `["0", 1`)), "amd[16 64]"},
	"a # line of a here-document": {
		do(kit.Append(setup+"wren-host-cache.sh", "cat > job <<EOF\n# a\nEOF\n")), do(kit.Swap(setup+"wren-host-cache.sh", "# a", "# b")), "agentic[8 32]"},
	"a # line of a Python string": {
		do(kit.Append(policy, "T = \"\"\"\n#SBATCH --exclusive\n\"\"\"\n")), do(kit.Swap(policy, "--exclusive", "--mem=1G")), "~all"},
	"a comment in Python":      {nil, do(kit.Append(policy, "# why\n")), ""},
	"a prompt in a folder":     {ternUses("/configs/prompts", kit.Append(setup+"prompts/p.md", "a")), do(kit.Append(setup+"prompts/p.md", "b")), allOfTern},
	"a file beside the recipe": {ternUses("more.yaml"), do(kit.Append(path.Dir(ternRecipe)+"/more.yaml", "a: 1\n")), allOfTern},
	"one that a new field names": {
		do(kit.Swap(kit.AMDMaster, "cpu-power: true", "draft-recipe: d.yaml")), do(kit.Append(path.Dir(ternRecipe)+"/d.yaml", "a: 1\n")), allOfTern},
	"the prompts of a video workload":                 {nil, do(kit.Append("video-generation/specs/prompts.yaml", "- a cat\n")), "video[1 2]"},
	"another video workload":                          {nil, do(kit.Append("video-generation/specs/other.yaml", "sets: {}\n")), ""},
	"a setup script moves to where it is still found": {nil, do(kit.Move(setup+"wren", setup+"patches/wren")), ""},
	"an import from outside the project":              {do(kit.Append(policy, "from power_model import model\n")), do(kit.Append("power_model/model.py", "A = 1\n")), "~all"},
	"a path from outside it":                          {do(kit.Append(policy, `L = ROOT / "limits" / "a.json"`)), do(kit.Append("limits/a.json", "{}")), "~all"},
	"the workflow that publishes":                     {nil, do(kit.Swap(".github/workflows/run-sweep.yml", "      run-eval: false", "      duration: '60'")), "?run-sweep.yml"},
	"where the submodule comes from":                  {nil, do(kit.Swap(".gitmodules", "NVIDIA", "example")), "?.gitmodules"},
	"the recipe of an unreadable key":                 {do(kit.Swap(kit.AMDMaster, " tp: 8", " tp: eight")), do(kit.Swap(ternRecipe, "aiter", "triton")), "tern"},
	"a block under an unknown scenario": {withSpeech, do(kit.Swap(kit.Project+"configs/srt-recipes/telemetry-native.yaml", "500", "100")),
		allOfTern + " wren[4 8 16 16 64] agentic[1 8 8 32] video[1 2] speech"},
	"a recipe for evals alone": {nil, do(kit.Swap(heronRecipe, "context-length: 16384", "context-length: 1")), "~mtp"},

	"the client of two models": {nil, do(kit.Append(kit.Project+"benchmarks/srt_agentic.sh", "sync\n")), "~agentic ~agg"},
	"a new patch":              {nil, do(kit.Append(kit.Project+"runners/srt-slurm/patches/102.patch", "+a\n")), "~all"},
	"what the launcher imports": {
		do(kit.Append(kit.Project+"infx/launch/policy.py", "from ..tuning import (\n    limits,\n)\n"), kit.Append(kit.Project+"infx/tuning/limits.py", "A = 1\n")),
		do(kit.Append(kit.Project+"infx/tuning/limits.py", "B = 2\n")), "~all"},
	"what a template sources":  {nil, do(kit.Append(kit.Project+"benchmarks/multi_node/runtime_settings.sh", "export A=1\n")), "amd[16 64] stp[8 32 512] mtp[4 16 64 128] agg[1 4 48]"},
	"a new variable":           {nil, do(kit.Swap(template, "  IS_MULTINODE:", "  NCCL_DEBUG: INFO\n  IS_MULTINODE:")), "~tern ~wren ~agentic ~video"},
	"a variable from the JSON": {nil, do(kit.Swap(template, "VIDEO_SET: ${{ fromJSON(inputs.config)['set']", "VIDEO_SET: ${{ fromJSON(inputs.config).spec")), "video[1 2]"},
	"a step before the launch": {nil, do(kit.Swap(template, "      - name: Launch", "      - run: nvidia-smi -pl 500\n      - name: Launch")), "~tern ~wren ~agentic ~video"},
	"a cluster's environment":  {nil, do(kit.Swap(kit.RunnersFile, `ENABLE: "1"`, `ENABLE: "0"`)), "stp[8 32 512] mtp[4 16 64 128] agg[1 4 48]"},
	"one more node":            {nil, do(kit.Swap(kit.RunnersFile, "b200-east-slurm_01\n", "b200-east-slurm_01\n    - b200-east-slurm_02\n")), ""},
	"a program of no job":      {nil, do(kit.Append(kit.Project+"infx/matrix/generate.py", "A = 1\n")), "?generate.py"},
	"the dispatched workflow":  {nil, do(kit.Swap(".github/workflows/e2e-tests.yml", "ubuntu-latest", "ubuntu-24.04")), "?e2e-tests.yml"},
	"tests and documents":      {nil, do(kit.Append(kit.Project+"infx/tests/matrix/test_validation.py", "A = 1\n"), kit.Append(kit.Project+"docs/MODELS.md", "More\n")), ""},
	"a master outside":         {nil, do(kit.Append("configs/nvidia-master.yaml", "a: {}\n")), "?nvidia-master.yaml"},

	"October's host memory": {do(kit.October), do(kit.Swap(kit.RunnersFile, "2_000_000", "1_000_000")), "agentic[8 32] ~agentic"},

	"an unknown scenario's image":  {withSpeech, do(kit.Swap(kit.NvidiaMaster, "speech:v1", "speech:v2")), "speech"},
	"its row":                      {withSpeech, do(kit.Swap(kit.NvidiaMaster, "voices: 4", "voices: 8")), "speech"},
	"its recipe":                   {withSpeech, do(kit.Append(speechRecipe, "a: 1\n")), "speech"},
	"its setup script":             {withSpeech, do(kit.Append(setup+"voices.sh", "sync\n")), "speech"},
	"another key's edit beside it": {withSpeech, do(kit.Swap(kit.NvidiaMaster, "vllm:v2.1.0", "vllm:v2.2.0")), "agentic[1 8 8 32]"},
	"a row of an unknown shape": {
		do(kit.Swap(kit.NvidiaMaster, "worker: { gpus-per-worker: 16", "replicas: { gpus-per-worker: 16")),
		do(kit.Swap(kit.NvidiaMaster, "dcp-size: 8", "dcp-size: 4")), "agg"},

	"the project moves":              {nil, do(kit.Move(kit.Project, "bench/gpu/")), ""},
	"to the root":                    {nil, do(kit.Move(kit.Project, "")), ""},
	"from the root":                  {do(kit.Move(kit.Project, "")), do(kit.Move("infx/", "e/infx/"), kit.Move("configs/", "e/configs/"), kit.Move("benchmarks/", "e/benchmarks/"), kit.Move("runners/", "e/runners/"), kit.Move("perf-", "e/perf-")), ""},
	"and its workflow follows":       {nil, do(kit.Move(kit.Project, "bench/"), renameInWorkflows("inferencex-e2e", "bench")), ""},
	"and a recipe changes meanwhile": {nil, do(kit.Swap(wrenRecipe, "[4, 8, 16]", "[4, 9, 16]"), kit.Move(kit.Project, "benchmarks/")), "wren[8]"},
	"and leaves a script behind":     {nil, do(kit.Move(kit.Project, "b/"), kit.Move("b/"+strings.TrimPrefix(setup, kit.Project)+"wren", setup+"wren")), "agentic[8 32]"},
}

func renameInWorkflows(from, to string) kit.Edit {
	return func(_ testing.TB, files map[string]string) {
		for name, text := range files {
			if strings.HasPrefix(name, ".github/") {
				files[name] = strings.ReplaceAll(text, from, to)
			}
		}
	}
}

func TestRecipeEdits(t *testing.T) {
	tree := kit.Recipes(t)
	for name, c := range recipeEdits {
		t.Run(name, func(t *testing.T) {
			base := kit.Edited(t, tree, c.base...)
			impact := scan(t, base, kit.Edited(t, base, c.head...))
			if got := brief(impact); got != c.want {
				t.Errorf("got %q, want %q: %q", got, c.want, summary(impact))
			}
		})
	}
}

// fingerprintsOf names each point by its key, shape and concurrency.
func fingerprintsOf(t *testing.T, impact *diffscan.Impact, points []matrix.Point) map[string]diffscan.Fingerprint {
	t.Helper()
	found, err := impact.Fingerprints(points)
	check(t, err)
	named := map[string]diffscan.Fingerprint{}
	for point, fingerprint := range found {
		named[fmt.Sprint(point.Config.Key, " ", point.Layout(), " ", point.Conc)] = fingerprint
	}
	return named
}

func everyPoint(impact *diffscan.Impact) (points []matrix.Point) {
	for _, config := range impact.Head.Configs {
		points = append(points, config.Points()...)
	}
	return points
}

func TestNoResultOutlastsAnEditThatTheScanReports(t *testing.T) {
	tree := kit.Recipes(t)
	for name, c := range recipeEdits {
		if name == "a twin row with another recipe" {
			continue // Twins share a name, and a plan joins their fingerprints.
		}
		t.Run(name, func(t *testing.T) {
			base := kit.Edited(t, tree, c.base...)
			unchanged, changed := scan(t, base, base), scan(t, base, kit.Edited(t, base, c.head...))
			var reported []matrix.Point
			for _, key := range slices.Concat(changed.Direct, changed.Advisory) {
				reported = slices.Concat(reported, key.Points(), key.Evals)
			}
			before, stale := fingerprintsOf(t, unchanged, everyPoint(unchanged)), fingerprintsOf(t, changed, reported)
			for point, after := range fingerprintsOf(t, changed, everyPoint(changed)) {
				_, isReported := stale[point]
				differs := after.Own != before[point].Own || after.Eval != before[point].Eval
				mayDiffer := isReported || changed.Unreached != nil
				if isReported && !differs || differs && !mayDiffer {
					t.Errorf("%s: reported is %t, but its fingerprint goes from %v to %v", point, isReported, before[point], after)
				}
			}
		})
	}
}

func TestResultOutlastsTheBasesEditToTheLauncher(t *testing.T) {
	own := kit.Swap(wrenRecipe, "0.82", "0.9")
	first := kit.Recipes(t)
	second := kit.Edited(t, first, kit.Append(kit.Project+"infx/launch/policy.py", "A = 1\n"))
	before, after := scan(t, first, kit.Edited(t, first, own)), scan(t, second, kit.Edited(t, second, own))
	olds := fingerprintsOf(t, before, before.Direct[0].Points())
	for point, now := range fingerprintsOf(t, after, after.Direct[0].Points()) {
		if now.Own != olds[point].Own || now.Shared == olds[point].Shared {
			t.Errorf("%s goes from %v to %v", point, olds[point], now)
		}
	}
}

func TestFileThatCannotBeFetchedIsAnErrorAndNoAnswer(t *testing.T) {
	base := kit.Recipes(t)
	head := kit.Edited(t, base, kit.Append(setup+"wren-host-cache.sh", "sync\n"), kit.Swap(videoSpec, "30", "40"))
	for _, lost := range []string{agenticRecipe, videoSpec, template, kit.Project + "configs/srt-recipes/agentic.yaml", kit.Project + "infx/launch/policy.py"} {
		outage := errors.New("outage")
		unfetchable := files(head).watched(func(name string) error {
			if name == lost {
				return outage
			}
			return nil
		})
		if _, err := diffscan.Scan(files(base).snapshot(), unfetchable, repo.DefaultSettings()); !errors.As(err, new(*repo.SourceError)) {
			t.Errorf("without %s: got %v", lost, err)
		}
	}
}

func TestExplainFollowsRecipes(t *testing.T) {
	links, err := diffscan.Explain(repo.FromFiles("", kit.Recipes(t)), repo.DefaultSettings())
	check(t, err)
	for name, want := range map[string]string{
		heronRecipe:                  "stp:own mtp:own",
		setup + "wren-host-cache.sh": "agentic:own",
		setup + "raise-limits.sh":    "tern agg",
		kit.Project + "runners/srt-slurm/hooks/mi355x-south/setup.sh": "tern amd",
	} {
		var got []string
		for _, link := range links.KeysOf(name) {
			got = append(got, nicknames.Replace(link.Key)+map[bool]string{true: ":own"}[link.Own])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", name, got, want)
		}
	}
}

func TestScriptsGiveTheSameAnswerInAnyFolder(t *testing.T) {
	for _, root := range []map[string]string{examples.Base(), repository(t)} {
		for name := range root {
			if path.Ext(name) != ".sh" {
				continue
			}
			edited := kit.Edited(t, root, kit.Append(name, "\nexport ONE_MORE=1\n"))
			want := brief(scan(t, root, edited))
			for _, folder := range []string{"e2e/", "benchmarks/"} {
				move := kit.Move("", folder)
				if got := brief(scan(t, kit.Edited(t, root, move), kit.Edited(t, edited, move))); got != want {
					t.Errorf("%s in %s: got %q, want %q", name, folder, got, want)
				}
				if got := brief(scan(t, root, kit.Edited(t, edited, move))); got != want {
					t.Errorf("%s on its way to %s: got %q, want %q", name, folder, got, want)
				}
			}
		}
	}
}

func TestEditsToFilesOfOneNameAreToldApart(t *testing.T) {
	base := kit.Recipes(t)
	first := scan(t, base, kit.Edited(t, base, kit.Append(kit.Project+"infx/launch/__init__.py", "X = 1\n")))
	second := scan(t, base, kit.Edited(t, base, kit.Append(kit.Project+"infx/clusters/__init__.py", "X = 1\n")))
	olds := fingerprintsOf(t, first, everyPoint(first))
	for point, now := range fingerprintsOf(t, second, everyPoint(second)) {
		if now.Own == olds[point].Own {
			t.Errorf("%s keeps its fingerprint", point)
		}
	}
}

func TestRecipeBehindASymlinkIsFollowed(t *testing.T) {
	tree := kit.Edited(t, kit.Recipes(t), kit.Move(ternRecipe, kit.Project+"real.yaml"))
	r := kit.NewRepo(t, tree)
	link := filepath.Join(r.Dir, ternRecipe)
	check(t, os.MkdirAll(filepath.Dir(link), 0o750))
	check(t, os.Symlink("../../../../../../real.yaml", link))
	base := r.Commit(nil)
	head := r.Commit(kit.Edited(t, tree, kit.Swap(kit.Project+"real.yaml", "aiter", "triton")))
	clone, err := repo.Open(t.Context(), r.Dir)
	check(t, err)
	defer clone.Close()
	trees, err := clone.Compare(t.Context(), base, head)
	check(t, err)
	impact, err := diffscan.Scan(trees.Base, trees.Head, repo.DefaultSettings())
	check(t, err)
	if got := brief(impact); got != allOfTern {
		t.Errorf("got %q", got)
	}
}
