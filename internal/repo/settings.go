package repo

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/yamldoc"
)

// Settings are a repository's choices. The tags feed the decoder, the JSON
// Schema and the reference page.
type Settings struct {
	Project    FolderName         `yaml:"project" doc:"The folder that the benchmarks are in, from which the other paths count; . is the root. By default it is found in each commit."`
	Configs    []Pattern          `yaml:"configs" doc:"Master config files. A * matches within one folder."`
	Runners    []Pattern          `yaml:"runners" doc:"The file of runner labels and their nodes. The first that exists is read."`
	Generator  []Pattern          `yaml:"generator" doc:"The generator's source, which is read to learn its flags and never run. The first that exists is read."`
	Processor  []Pattern          `yaml:"processor" doc:"The program that turns changelog entries into jobs, which is read and never run. The first that exists is read."`
	Changelog  Pattern            `yaml:"changelog" doc:"The changelog file."`
	Workflow   WorkflowName       `yaml:"workflow" doc:"The file in .github/workflows that a sweep dispatches."`
	Inputs     map[string]string  `yaml:"inputs" doc:"Further workflow inputs to send with every run."`
	Evals      bool               `yaml:"evals" doc:"Run accuracy evals beside the benchmarks, unless a command says --no-evals."`
	Labels     map[string]Command `yaml:"labels" doc:"Labels that stand for commands, such as smoke: /sweep --smoke."`
	OnPush     Command            `yaml:"on-push" doc:"A command for each push by a writer, such as /sweep --smoke."`
	Budget     Budget             `yaml:"budget" doc:"What sweeps may spend without approval."`
	Check      CheckSettings      `yaml:"check" doc:"The changelog rule."`
	SweepCheck SweepCheckSettings `yaml:"sweep-check" doc:"The check that asks for results."`
	Confirm    ConfirmSettings    `yaml:"confirm" doc:"Measuring regressed and doubtful curves again."`
	Watch      WatchSettings      `yaml:"watch" doc:"The history of the default branch."`
	OwnRuns    OwnRunSettings     `yaml:"own-runs" doc:"The benchmark runs that the repository starts by itself."`
	Scripts    ScriptSettings     `yaml:"scripts" doc:"How keys reach scripts and other files."`
	Recipes    RecipeSettings     `yaml:"recipes" doc:"Where recipes are, and what starts them."`
	Features   Features           `yaml:"features" doc:"Overrides for what is detected of the generator and the processor."`
	Disagg     DisaggSettings     `yaml:"disagg" doc:"The multi-node pipeline on GitLab."`
}

// DefaultSettings fit InferenceX at every date.
func DefaultSettings() Settings {
	return Settings{
		Configs:    []Pattern{"configs/*-master.yaml", ".github/configs/*-master.yaml"},
		Runners:    []Pattern{"configs/runners.yaml", ".github/configs/runners.yaml"},
		Generator:  []Pattern{"infx/matrix/generate.py", "utils/matrix_logic/generate_sweep_configs.py", "utils/matrix-logic/generate_sweep_configs.py"},
		Processor:  []Pattern{"infx/matrix/plan.py", "utils/process_changelog.py"},
		Changelog:  "perf-changelog.yaml",
		Workflow:   "e2e-tests.yml",
		Check:      defaultCheckSettings(),
		Budget:     defaultBudget(),
		SweepCheck: SweepCheckSettings{Regressions: Warning},
		Confirm:    ConfirmSettings{GPUHours: 24},
		Watch:      WatchSettings{Comment: true},
		OwnRuns:    defaultOwnRunSettings(),
		Scripts:    defaultScriptSettings(),
		Recipes:    defaultRecipeSettings(),
		Disagg:     defaultDisaggSettings(),
	}
}

// LoadSettings reads a tree's settings; without the file they are the
// defaults. An invalid file gives a *yamldoc.Error. Only the default branch's
// settings may be obeyed, since a pull request could otherwise loosen its own rules.
func LoadSettings(tree Tree) (Settings, error) {
	node, err := readSettingsFile(tree)
	if err != nil {
		return DefaultSettings(), err
	}
	settings := DefaultSettings()
	if fileErr := yamldoc.Decode(SettingsFile(tree), node, &settings); fileErr != nil {
		return DefaultSettings(), fileErr
	}
	return settings, nil
}

// WorkflowPath is the path of the workflow that a sweep dispatches.
func (s Settings) WorkflowPath() string { return workflowFolder + string(s.Workflow) }

// LabelCommand is the command that a label stands for, or "". GitHub ignores the case of labels.
func (s Settings) LabelCommand(label string) Command {
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		if strings.EqualFold(name, label) {
			return s.Labels[name]
		}
	}
	return ""
}

// Pattern is a path from the project or the repository's root, which may contain wildcards.
type Pattern string

// Validate refuses a pattern that could match nothing.
func (p Pattern) Validate() error {
	text := string(p)
	if _, err := path.Match(text, ""); err != nil {
		return fmt.Errorf("%q has an unclosed [ or a trailing \\", text)
	}
	if path.Clean(text) != text || path.IsAbs(text) || strings.HasPrefix(text, "../") || strings.Contains(text, `\`) {
		return fmt.Errorf("%q must be a plain path from the repository's root, such as configs/gpu-master.yaml", text)
	}
	return nil
}

// FolderName is the path of one folder.
type FolderName string

// Validate refuses what could name several folders, or none.
func (f FolderName) Validate() error {
	if strings.ContainsAny(string(f), "*?[") {
		return fmt.Errorf("%q must be one folder, with no wildcard", string(f))
	}
	if clean := path.Clean(string(f)); clean != string(f) && Pattern(clean).Validate() == nil {
		return fmt.Errorf("write %q as %q", string(f), clean)
	}
	return Pattern(f).Validate()
}

// Find lists the paths that the patterns match, each once, in the patterns' order.
func (s *Snapshot) Find(patterns []Pattern) []string { return find(patterns, s.Glob) }

func find(patterns []Pattern, glob func(pattern string) []string) []string {
	var found []string
	seen := map[string]bool{}
	for _, pattern := range patterns {
		for _, name := range glob(string(pattern)) {
			if !seen[name] {
				seen[name] = true
				found = append(found, name)
			}
		}
	}
	return found
}

// WorkflowName is the name of a file in .github/workflows.
type WorkflowName string

// Validate refuses a path or a display name.
func (w WorkflowName) Validate() error {
	if ext := path.Ext(string(w)); strings.Contains(string(w), "/") || ext != ".yml" && ext != ".yaml" {
		return fmt.Errorf("%q must be a file name without its folder, such as e2e-tests.yml", string(w))
	}
	return nil
}

// Command is the text of a /sweep comment.
type Command string

// Validate refuses text that is not addressed to the bot.
func (c Command) Validate() error {
	if first, _, _ := strings.Cut(string(c), " "); !strings.EqualFold(first, "/sweep") {
		return errors.New("the command must start with /sweep")
	}
	return nil
}
