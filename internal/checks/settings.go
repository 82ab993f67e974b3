package checks

import (
	"errors"
	"slices"

	"sweepbot/internal/commands"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// checkSettings validates an edited settings file, which takes effect on merge.
func (r *review) checkSettings() error {
	base, head := r.Impact.BaseTree, r.Impact.HeadTree
	files := slices.Concat(repo.SettingsFiles(base), repo.SettingsFiles(head))
	if !slices.ContainsFunc(files, func(name string) bool { return !sameFile(base, head, name) }) {
		return nil
	}
	err := ValidateSettings(r.Impact.HeadTree, r.ParseCommand)
	if fileErr, ok := errors.AsType[*yamldoc.Error](err); ok {
		r.report(Failure, fileErr.Path, fileErr.Line, "%s", fileErr.Message)
		return nil
	}
	return err
}

// ValidateSettings loads a tree's settings, and also finds the errors that would otherwise only show in a sweep.
func ValidateSettings(tree *repo.Snapshot, parse commands.Parser) error {
	if parse == nil {
		parse = commands.Parse
	}
	settings, err := repo.LoadSettings(tree)
	if err != nil {
		return err
	}
	file, err := tree.OptionalYAML(repo.SettingsFile(tree))
	if err != nil {
		return err
	}
	for _, label := range file.Get("labels").Entries() {
		if _, err := parse(label.Value.Scalar()); err != nil {
			return yamldoc.Errorf(repo.SettingsFile(tree), label.Line, "labels.%s: %v", label.Name, err)
		}
	}
	if _, err := parse(string(settings.OnPush)); err != nil {
		return yamldoc.Errorf(repo.SettingsFile(tree), file.Get("on-push").Line, "on-push: %v", err)
	}
	if settings.Inputs == nil {
		return nil
	}
	workflow, err := tree.OptionalYAML(settings.WorkflowPath())
	inputs := workflow.Get("on").Get("workflow_dispatch").Get("inputs")
	var declared []string
	for _, input := range inputs.Entries() {
		declared = append(declared, input.Name)
	}
	for _, input := range file.Get("inputs").Entries() {
		declaration := inputs.Get(input.Name)
		if invalid := repo.ReadInput(declaration).Check(input.Value.Scalar()); invalid != nil {
			return yamldoc.Errorf(repo.SettingsFile(tree), input.Line, "the input %s of %s %v", input.Name, settings.Workflow, invalid)
		}
		if workflow != nil && !slices.Contains(declared, input.Name) {
			return yamldoc.Errorf(repo.SettingsFile(tree), input.Line, "%s declares no input %q%s", settings.Workflow, input.Name, words.Hint(input.Name, declared))
		}
	}
	return err
}
