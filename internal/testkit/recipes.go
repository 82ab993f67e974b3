package testkit

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Places in the repository that Recipes returns.
const (
	Project           = "inferencex-e2e/"
	NvidiaMaster      = Project + "configs/nvidia-master.yaml"
	AMDMaster         = Project + "configs/amd-master.yaml"
	RunnersFile       = Project + "configs/runners.yaml"
	Changelog         = Project + "perf-changelog.yaml"
	SingleNodeRecipes = Project + "benchmarks/single_node/srt-slurm-recipes/"
	MultiNodeRecipes  = Project + "benchmarks/multi_node/srt-slurm-recipes/"
)

func recipesData(name string) string {
	return filepath.Join(Root(), "internal", "testkit", "testdata", "2026-11", name)
}

// Recipes returns the files of an invented repository in InferenceX's form of November 2026.
func Recipes(t testing.TB) map[string]string {
	t.Helper()
	return readFiles(t, recipesData("base"), func(string) bool { return true })
}

// Case is a pull request on Recipes, with its model-labelled answer.
type Case struct {
	Name string
	// Files has nil for a file that is deleted.
	Files  map[string]*string
	Direct []string
	// MustBeShown means that no key is direct, but the edit is advisory or listed.
	MustBeShown bool `json:"advisory_or_listed"`
}

// Cases lists the pull requests on Recipes.
func Cases(t testing.TB) []Case {
	t.Helper()
	file, err := os.Open(recipesData("cases.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var cases []Case
	for decoder := json.NewDecoder(file); decoder.More(); {
		var c Case
		if err := decoder.Decode(&c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

// Edit changes the files of a repository.
type Edit func(t testing.TB, files map[string]string)

// Edited is a copy of files with some edits.
func Edited(t testing.TB, files map[string]string, edits ...Edit) map[string]string {
	t.Helper()
	files = maps.Clone(files)
	for _, edit := range edits {
		edit(t, files)
	}
	return files
}

// Apply is the case as an Edit.
func (c Case) Apply(_ testing.TB, files map[string]string) {
	for name, text := range c.Files {
		delete(files, name)
		if text != nil {
			files[name] = *text
		}
	}
}

// Swap replaces the first old in a file, and fails if there is none.
func Swap(name, old, replacement string) Edit {
	return func(t testing.TB, files map[string]string) {
		t.Helper()
		files[name] = Replace(t, files[name], "", old, replacement)
	}
}

// Append adds text to a file, which need not exist.
func Append(name, text string) Edit {
	return func(_ testing.TB, files map[string]string) { files[name] += text }
}

// Delete removes the files whose paths start with prefix.
func Delete(prefix string) Edit {
	return func(_ testing.TB, files map[string]string) {
		maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasPrefix(name, prefix) })
	}
}

// Move replaces the path prefix from with to. Files in .github stay.
func Move(from, to string) Edit {
	return func(_ testing.TB, files map[string]string) {
		moved := map[string]string{}
		for name, text := range files {
			if rest, found := strings.CutPrefix(name, from); found && !strings.HasPrefix(name, ".github/") {
				moved[to+rest] = text
				delete(files, name)
			}
		}
		maps.Copy(files, moved)
	}
}

// SpeechKey is a config whose only scenario no generator has had.
const SpeechKey = `
robin-bf16-h200-sglang-speech:
  image: example/speech:v1
  model: example/Robin-Speech-3B
  model-prefix: robin
  runner: cluster:h200-north
  precision: bf16
  framework: sglang
  multinode: false
  srt-recipe-dir: robin
  scenarios:
    speech-synthesis:
    - search-space:
      - { voices: 4, srt-recipe: speech.yaml }
`

// October rewrites Recipes in the form before gpus-per-worker, where jobs have a budget of host memory.
func October(t testing.TB, files map[string]string) {
	t.Helper()
	for _, name := range []string{NvidiaMaster, AMDMaster} {
		files[name] = statedGPUs.ReplaceAllString(files[name], "")
		files[name] = strings.ReplaceAll(files[name], "agentic-coding:\n    - search-space:", "agentic-coding:\n    - dram-utilization: 0.5\n      search-space:")
	}
	Swap(NvidiaMaster, "override_tp8\n", "override_tp8\n        num-nodes: 2\n")(t, files)
	Swap(NvidiaMaster, "override_tp16_offload\n", "override_tp16_offload\n        num-nodes: 4\n")(t, files)
}

var statedGPUs = regexp.MustCompile(`gpus-per-worker: \d+(, |\n +)`)
