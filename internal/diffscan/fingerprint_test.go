package diffscan_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// prints are fingerprints by concurrency, which no two points of the fixture share.
type prints map[int]diffscan.Fingerprint

func fingerprints(t testing.TB, base, head files) prints {
	t.Helper()
	impact := scan(t, base, head)
	found, err := impact.Fingerprints(allPoints(impact))
	check(t, err)
	all := prints{}
	for point, fingerprint := range found {
		all[point.Conc] = fingerprint
	}
	return all
}

func allPoints(impact *diffscan.Impact) (points []matrix.Point) {
	for _, config := range impact.Head.Configs {
		points = append(points, config.Points()...)
	}
	return points
}

// differing lists the points of both whose Own differs, and the others whose Shared does.
func (p prints) differing(other prints) (own, shared []int) {
	for _, conc := range slices.Sorted(maps.Keys(p)) {
		if now, both := other[conc]; both && now.Own != p[conc].Own {
			own = append(own, conc)
		} else if both && now.Shared != p[conc].Shared {
			shared = append(shared, conc)
		}
	}
	return own, shared
}

const (
	highRecipe = "benchmarks/recipes/crane/high.yaml"
	loadModule = "utils/bench_serving/requests_lib.py"
	replayer   = "utils/replayer"
	rules      = "scripts: {rules: [{paths: [docker], keys: [wren]}, {paths: [data], keys: [crane], advisory: true}]}\n"
)

// commonRepository has two models use the submodule, as they do the library.
func commonRepository(t testing.TB) files {
	t.Helper()
	return repository(t).with(t, replace(wren, "run_fixed", "run_fixed\nrun_agentic"),
		write(repo.SettingsPath, rules), write("docker/kernel.c", "#define TILE 8\n"), write("data/prompts", "#1\n#2\n#3\n#4\n"))
}

func TestFingerprintsWhenTheBaseMoves(t *testing.T) {
	for name, c := range map[string]struct {
		changes     []change
		own, shared []int
	}{
		"image":                 {changes: edits(replace(masterPath, `v1", model: org/Wren`, `v2", model: org/Wren`)), own: []int{16}},
		"unknown field":         {changes: edits(replace(masterPath, "{tp: 4, conc", "{tp: 4, turbo: true, conc")), own: []int{4, 64}},
		"another concurrency":   {changes: edits(replace(masterPath, "[4, 64]", "[3, 4, 64]"))},
		"default written out":   {changes: edits(replace(masterPath, "{tp: 2,", "{ep: 1, tp: '2',"))},
		"another key":           {changes: edits(replace(masterPath, "org/Stork,", "org/Stork, quiet: true,")), own: []int{256}},
		"changelog":             {changes: edits(write("perf-changelog.yaml", "[]\n"))},
		"own script":            {changes: edits(replace(heron, "256", "512")), own: []int{4, 64}},
		"branch of one point":   {changes: edits(replace(heron, "8192", "4096")), own: []int{64}},
		"threshold":             {changes: edits(replace(heron, "-ge 64", "-ge 4")), own: []int{4}},
		"comments and layout":   {changes: edits(replace(heron, " \\\n    --max", " --max"), replace(library, "run_fixed()", "# Why.\nrun_fixed()"))},
		"renamed script":        {changes: edits(move(wren, "benchmarks/fixed_seq_len/wren_fp8_h200_sglang.sh")), shared: []int{16}},
		"deleted script":        {changes: edits(remove(heronMTP)), own: []int{8}},
		"template":              {changes: edits(write("benchmarks/wren.jinja", "{{ turns }}\n")), own: []int{16}},
		"recipe":                {changes: edits(replace(highRecipe, "512", "768")), own: []int{512}},
		"reshaped recipe":       {changes: edits(write(highRecipe, "backend: {decode: {max-batch: 512}}\n"))},
		"setup script":          {changes: edits(replace("benchmarks/recipes/setup/crane-fixes.sh", "==1", "==2")), own: []int{1}},
		"block of a model":      {changes: edits(replace(models, "--page-size 1\n", "--page-size 2\n")), own: []int{32, 128}},
		"MTP flags of a block":  {changes: edits(replace(models, "steps 1", "steps 3")), own: []int{128}},
		"image in a launcher":   {changes: edits(replace(east, "nginx:1.27", "nginx:1.29")), own: []int{2, 4, 8, 16, 64}},
		"file of a rule":        {changes: edits(write("docker/kernel.c", "#define TILE 16\n")), own: []int{16}},
		"lost library":          {changes: edits(replace(heronMTP, "/../lib.sh", "/lib.sh")), own: []int{8}},
		"library":               {changes: edits(replace(library, "sleep 5", "sleep 9")), shared: []int{4, 16, 64}},
		"launcher":              {changes: edits(replace(east, "/fast", "/faster")), shared: []int{16}},
		"script of two models":  {changes: edits(write("benchmarks/multi/utils/server.sh", "export TIMEOUT=900\n")), shared: []int{32, 128, 256}},
		"load generator":        {changes: edits(write(loadModule, "RETRIES = 5\n")), shared: []int{4, 8, 16, 64}},
		"submodule":             {changes: edits(write(replayer, "commit 2")), shared: []int{2, 16}},
		"file of advisory rule": {changes: edits(write("data/prompts", "#0\n")), shared: []int{1, 512}},
	} {
		t.Run(name, func(t *testing.T) {
			before := commonRepository(t)
			after := before.with(t, c.changes...)
			own, shared := fingerprints(t, before, before).differing(fingerprints(t, after, after))
			if !slices.Equal(own, c.own) || !slices.Equal(shared, c.shared) {
				t.Errorf("Own differs for %v and only Shared for %v, want %v and %v", own, shared, c.own, c.shared)
			}
		})
	}
}

func TestFingerprintsOfEditsToSharedFiles(t *testing.T) {
	const (
		workflowPath = ".github/workflows/e2e-tests.yml"
		workflow     = `jobs: {run: {strategy: {matrix: {job: "${{ fromJson(inputs.jobs) }}"}}, steps: [{run: bash runners/launch_x.sh,
			env: {PORT: 80, TP: "${{ matrix.job.tp }}", BIG: "${{ matrix.job.tp == 4 && matrix.job.conc == 64 && 1 }}"}}]}}`
		serve   = `--warmups 2 "$@"`
		choice  = "if [[ $MODEL_PREFIX == wren ]]; then\n    export CACHE=/fast\nfi\n"
		refusal = "if [[ $MODEL_PREFIX == wren ]]; then\n    export CACHE=/fast\nelse\n    exit 1\nfi\n"
	)
	slower := replace(library, "sleep 5", "sleep 9")
	admit := replace(east, "else\n", "elif [[ $MODEL_PREFIX == heron ]]; then\n    export CACHE=/slow\nelse\n")
	// The pull request makes the first edits and then the second in their place, on a base that has moved in between.
	for name, c := range map[string]struct {
		base, first, moved, second []change
		want                       []int
	}{
		"edit is made":      {second: edits(slower), want: []int{4, 16, 64}},
		"edit is changed":   {first: edits(slower), second: edits(replace(library, "sleep 5", "sleep 7")), want: []int{4, 16, 64}},
		"comment is added":  {first: edits(slower), second: edits(slower, replace(library, "run_fixed()", "# Why.\nrun_fixed()"))},
		"another function":  {first: edits(slower), second: edits(slower, replace(library, "pip install", "uv pip install")), want: []int{2, 16}},
		"unused function":   {first: edits(slower), second: edits(slower, replace(library, "run_fixed()", "idle() { sleep 1; }\nrun_fixed()"))},
		"function is lost":  {second: edits(replace(library, "wait_for_server() { sleep 5; }\n", "")), want: []int{4, 16, 64}},
		"module is deleted": {second: edits(remove(loadModule)), want: []int{4, 8, 16, 64}},
		"end of a long value": {
			first:  edits(replace(library, "sleep 5", "sleep 0."+strings.Repeat("0", 500)+"1")),
			second: edits(replace(library, "sleep 5", "sleep 0."+strings.Repeat("0", 500)+"2")), want: []int{4, 16, 64},
		},
		"edit is put elsewhere": {
			base:  edits(replace(library, "sleep 5;", "ping; sleep 5; ping; sleep 5;")),
			first: edits(replace(library, "{ ping;", "{ ping; sync;")), second: edits(replace(library, "5; ping;", "5; ping; sync;")), want: []int{4, 16, 64},
		},
		"base edits the same file": {first: edits(slower), moved: edits(replace(library, "warmups 2", "warmups 3")), second: edits(slower)},
		"base edits the same command": {
			first: edits(replace(library, serve, `--warmups 4 "$@"`)), moved: edits(replace(library, `"$@"`, `"$@" --seed 1`)),
			second: edits(replace(library, serve, `--warmups 4 "$@"`)),
		},
		"base edits the same quoted code": {
			first: edits(replace(slurmJob, "run -d", "run --rm -d")), moved: edits(replace(slurmJob, "tee log", "tee out")),
			second: edits(replace(slurmJob, "run -d", "run --rm -d")),
		},
		"base edits the same module": {
			base:  edits(write(loadModule, "RETRIES = 3\nPAUSE = 1\nLIMIT = 9\n")),
			first: edits(replace(loadModule, "= 9", "= 8")), moved: edits(replace(loadModule, "RETRIES", "import os\nTRIES")), second: edits(replace(loadModule, "= 9", "= 8")),
		},
		"base moves the same submodule": {first: edits(write(replayer, "commit 3")), moved: edits(write(replayer, "commit 2")), second: edits(write(replayer, "commit 3"))},
		"submodule is moved again":      {first: edits(write(replayer, "commit 2")), second: edits(write(replayer, "commit 3")), want: []int{2, 16}},
		"branch for another model":      {second: edits(replace(east, "if [[ $MODEL_PREFIX", "if [[ $MODEL == *Owl* ]]; then X=1\nelif [[ $MODEL_PREFIX"))},
		"condition takes in a model":    {second: edits(replace(east, "== wren", "== wren || $TP == 4")), want: []int{4, 64}},
		"condition within a function": {
			base:   edits(replace(library, "wait_for_server() { sleep 5; }", "is_big() { [[ $CONC -ge 64 ]]; }\nwait_for_server() { if is_big; then sleep 5; fi; }")),
			second: edits(replace(library, "-ge 64", "-ge 16")), want: []int{4, 16, 64},
		},
		"base edits past a refusal that is lifted": {
			base: edits(replace(east, choice, refusal)), first: edits(admit), moved: edits(replace(east, "srun", "srun --exclusive")), second: edits(admit),
		},
		"removal past a refusal that is lifted": {
			base:  edits(replace(east, choice, refusal), replace(east, "srun", "sync\nsrun")),
			first: edits(admit), second: edits(admit, replace(east, "sync\n", "")), want: []int{2, 4, 8, 16, 64},
		},
		"symlink is pointed elsewhere": {
			base:   edits(write("benchmarks/one.py", "A = 1\n"), write("benchmarks/two.py", "A = 2\n"), write(loadModule, "-> ../../benchmarks/one.py")),
			second: edits(write(loadModule, "-> ../../benchmarks/two.py")), want: []int{4, 8, 16, 64},
		},
		"library is moved": {second: edits(
			move(library, "benchmarks/common/lib.sh"), replace(heron, "../lib", "../common/lib"), replace(heronMTP, "../lib", "../common/lib"),
			replace(agentic, "../lib", "../common/lib"), replace(wren, "../lib", "../common/lib"),
		)},
		"section of a recipe": {
			base:   edits(replace(masterPath, "low.yaml", "high.yaml:small[0]"), write(highRecipe, "base: {gpus: 8}\nbig: {batch: 512}\nsmall: {batch: [1]}\n")),
			second: edits(replace(highRecipe, "[1]", "[2]")), want: []int{1},
		},
		"variable of the workflow": {
			base: edits(write(workflowPath, workflow)), second: edits(replace(workflowPath, "&& 1", "&& 2")), want: []int{64},
		},
		"base edits the workflow": {
			base: edits(write(workflowPath, workflow)), first: edits(replace(workflowPath, "&& 1", "&& 2")),
			moved: edits(replace(workflowPath, "PORT: 80", "PORT: 81")), second: edits(replace(workflowPath, "&& 1", "&& 2")),
		},
		"pool is changed":       {second: edits(replace("configs/runners.yaml", ", h200-west_0", "")), want: []int{2, 4, 8, 16, 64}},
		"pool gains a node":     {second: edits(replace("configs/runners.yaml", "west_0", "west_0, h200-west_1"))},
		"file of advisory rule": {second: edits(replace("data/prompts", "#4", "#5")), want: []int{1, 512}},
		"base edits the file of a rule": {
			first: edits(replace("data/prompts", "#4", "#5")), moved: edits(replace("data/prompts", "#1", "#0")), second: edits(replace("data/prompts", "#4", "#5")),
		},
	} {
		t.Run(name, func(t *testing.T) {
			base := commonRepository(t).with(t, c.base...)
			moved := base.with(t, c.moved...)
			own, _ := fingerprints(t, base, base.with(t, c.first...)).differing(fingerprints(t, moved, moved.with(t, c.second...)))
			if !slices.Equal(own, c.want) {
				t.Errorf("Own differs for %v, want %v", own, c.want)
			}
		})
	}
}

func TestALibraryIsSharedThoughOnlyUnlikeKeysSourceItToo(t *testing.T) {
	before := repository(t).with(t, replace("benchmarks/multi/swift.sh", "cd ", "source benchmarks/lib.sh\nwait_for_server\ncd "))
	_, stork, _ := strings.Cut(before[masterPath], "stork:")
	for i := range 30 {
		before[masterPath] += fmt.Sprintf("stork-%d:%s", i, stork)
	}
	after := before.with(t, replace(library, "sleep 5", "sleep 9"))
	if own, shared := fingerprints(t, before, before).differing(fingerprints(t, after, after)); own != nil || !slices.Contains(shared, 32) {
		t.Errorf("Own differs for %v and only Shared for %v", own, shared)
	}
}

func TestFingerprintOfAPointAskedForAlone(t *testing.T) {
	base := commonRepository(t)
	head := base.with(t, replace(library, "sleep 5", "sleep 9"), replace(slurmJob, "tee log", "tee out"))
	together := fingerprints(t, base, head)
	for i := range len(together) {
		impact := scan(t, base, head)
		point := allPoints(impact)[i]
		alone, err := impact.Fingerprints([]matrix.Point{point})
		check(t, err)
		if alone[point] != together[point.Conc] {
			t.Errorf("concurrency %d has %v alone and %v among all", point.Conc, alone[point], together[point.Conc])
		}
	}
}

// A failure here means that stored results will look stale after an upgrade, and be run again.
func TestFingerprintsOutlastReleases(t *testing.T) {
	base := commonRepository(t)
	got := fingerprints(t, base, base.with(t, replace(library, "sleep 5", "sleep 9")))
	want := prints{
		8:   {Own: "eb9bc89873aa5761", Bare: "107d7a5220c2251a", Shared: "c31b14b91cf4250b", Eval: "c4e7053052455f3c"},
		16:  {Own: "37ffbf71c43d4217", Bare: "d146b2ba51ac18fd", Shared: "2b624c38c1fbb29c", Eval: "8a9d0c9ed9ad6a06"},
		128: {Own: "414356fa36dc6b9e", Bare: "425f928d68ef3a69", Shared: "32987ddd21fe6a4a", Eval: "c6ef9abef69e6a49"},
		512: {Own: "a42fa4ec8826de2d", Bare: "926bdb2a544908ef", Shared: "c142923d1dc67ff6", Eval: "0f8bf8550acf9ae8"},
	}
	maps.DeleteFunc(got, func(conc int, _ diffscan.Fingerprint) bool { return want[conc] == diffscan.Fingerprint{} })
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFingerprintOfAWalkThatHaltsCoversEveryFile(t *testing.T) {
	var nested strings.Builder
	for i := range 300 {
		fmt.Fprintf(&nested, "f%d() { f%d; }\n", i, i+1)
	}
	before := repository(t).with(t, replace(wren, "sglang serve", nested.String()+"f0\nsglang serve"))
	after := before.with(t, write("benchmarks/wren.jinja", "{{ turns }}\n"))
	if own, _ := fingerprints(t, before, before).differing(fingerprints(t, after, after)); !slices.Equal(own, []int{16}) {
		t.Errorf("Own differs for %v, want [16]", own)
	}
}

func TestFingerprintsFailWithTheSource(t *testing.T) {
	for _, name := range []string{east, heron, library, loadModule, highRecipe, models, "benchmarks/wren.jinja"} {
		isDown := true
		tree := repository(t).watched(func(fetched string) error {
			if isDown && fetched == name {
				return errFetch
			}
			return nil
		})
		impact, err := diffscan.Scan(tree, tree, repo.DefaultSettings())
		check(t, err)
		if _, err := impact.Fingerprints(allPoints(impact)); !errors.As(err, new(*repo.SourceError)) {
			t.Errorf("without %s, the error is %v", name, err)
		}
		isDown = false
		found, err := impact.Fingerprints(allPoints(impact))
		check(t, err)
		want := fingerprints(t, repository(t), repository(t))
		for point, got := range found {
			if got != want[point.Conc] {
				t.Errorf("the failure of %s lingers in concurrency %d", name, point.Conc)
			}
		}
	}
}

// editedScript gives a small script of nested branches, in which edited changes a few choices.
func editedScript(seed, edited uint64) string {
	choices, edits := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, edited)) //nolint:gosec // The test must repeat.
	pick := func(texts ...string) string {
		text := texts[choices.IntN(len(texts))]
		if edited != 0 && edits.IntN(12) == 0 {
			return texts[edits.IntN(len(texts))]
		}
		return text
	}
	var block func(depth int) string
	block = func(depth int) (text string) {
		for range 2 {
			text += pick("", "", "a\n", "a 1\n", "b\n", "X=1\n", "X=2\n", "helper\n", "return\n")
			if depth > 0 {
				test, first, second := pick("[[ $TP == 2 ]]", "[[ $TP == 4 ]]", "[[ $X == 1 ]]", "probe"), block(depth-1), block(depth-1)
				text += fmt.Sprintf(pick("if %s; then :\n%selse :\n%sfi\n", "if %s; then :\n%sfi\n%s", "%s && { :\n%s}\n%s", "while %s; do :\n%s%sdone\n"), test, first, second)
			}
		}
		return text
	}
	return "helper() { :\n" + strings.ReplaceAll(block(1), "helper", "c") + "}\nrun_fixed() { :\n" + block(2) + "}\n"
}

func TestEditsThatRunDifferentlyHaveDifferentFingerprints(t *testing.T) {
	fixture, compared := repository(t), 0
	for seed := range uint64(40) {
		version := func(edited uint64) files { return fixture.with(t, write(library, editedScript(seed, edited))) }
		base, first, second := version(0), version(seed%2), version(2)
		own := func(head files) string {
			impact := scan(t, base, head)
			point := impact.Head.Config("wren").Points()[0]
			found, err := impact.Fingerprints([]matrix.Point{point})
			check(t, err)
			return found[point].Own
		}
		if slices.ContainsFunc(scan(t, first, second).Advisory, func(key diffscan.Key) bool { return key.Name == "wren" }) {
			if compared++; own(first) == own(second) {
				t.Errorf("seed %d: one fingerprint for\n%s\nand\n%s", seed, first[library], second[library])
			}
		}
	}
	if compared == 0 {
		t.Error("no two versions ran differently")
	}
}

// FuzzFingerprintOfALibraryEdit checks that no edit which a scan finds to reach a point leaves its fingerprint alone.
func FuzzFingerprintOfALibraryEdit(f *testing.F) {
	const choice = "run_fixed() { case $TP in 2) a ;; *) b; c ;; esac; }; if x; then A=1; elif [ $TP = 2 ]; then B=1; fi; for i in 1 2; do d; done"
	f.Add(choice, strings.Replace(choice, "2) a", "4) a", 1))
	f.Add(choice, strings.Replace(choice, "; done", "; e; done", 1))
	f.Add(choice, strings.Replace(choice, "if x; then A=1; elif", "A=1; if", 1))
	f.Add("wait_for_server() { a && { b; c; } || d; }; (e) | f &", "wait_for_server() { a && { c; b; }; }; while e; do f; done")
	f.Add("a; b", "")
	fixture := repository(f)
	f.Fuzz(func(t *testing.T, before, after string) {
		base := fixture.with(t, write(library, before+"\n"))
		edited, untouched := scan(t, base, base.with(t, write(library, after+"\n"))), fingerprints(t, base, base)
		for _, key := range slices.Concat(edited.Direct, edited.Advisory) {
			// Only wren has one point, so that a scan's finding is exact.
			if key.Name != "wren" {
				continue
			}
			found, err := edited.Fingerprints(key.Points())
			check(t, err)
			if found[key.Points()[0]].Own == untouched[16].Own {
				t.Errorf("the fingerprint misses %v", key.Reasons)
			}
		}
	})
}
