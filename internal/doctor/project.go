package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// judgeProject says what was found of the project, and whether every key resolves.
func judgeProject(impact *diffscan.Impact) ([]Finding, error) {
	generator := impact.Head
	ofProcessor, err := checks.Features(impact)
	if err != nil {
		return nil, err
	}
	keys, err := judgeKeys(generator)
	findings := []Finding{
		describeProject(impact),
		pass("Its features, each of which can be set under features in %s: %s.",
			repo.SettingsFile(impact.HeadTree), strings.Join(slices.Concat(generator.Dialect.Features(), ofProcessor), "; ")),
	}
	return append(findings, keys...), err
}

func describeProject(impact *diffscan.Impact) Finding {
	project := impact.Head.Project
	place := "in " + project.Folder
	if project.Folder == repo.Root {
		place = "at the repository's root"
	}
	changelog := project.Changelog
	if !impact.HeadTree.Has(changelog) {
		changelog = ""
	}
	relative := func(name string) string { return cmp.Or(project.Relative(name), "none") }
	var masters []string
	for _, name := range project.Masters {
		masters = append(masters, relative(name))
	}
	return pass("The project is %s. Configs: %s. Runners: %s. Changelog: %s. Generator: %s. Processor: %s.", place, words.List(masters, listed),
		relative(project.Runners), relative(changelog), relative(project.Generator), relative(project.First(impact.HeadTree, impact.Settings.Processor)))
}

func judgeKeys(generator matrix.Generator) ([]Finding, error) {
	var findings []Finding
	if fileErrs := generator.Errors; len(fileErrs) > 0 {
		findings = append(findings, Finding{Warning, fmt.Sprintf("The configs have %s, first %v", words.Count(len(fileErrs), "error"), fileErrs[0]), onDefaultBranch})
	}
	var unresolved, opaque []string
	var first error
	for _, config := range generator.Configs {
		fileErr, err := generator.PlanError(config)
		if err != nil {
			return findings, err
		}
		if fileErr != nil && first == nil {
			first = fileErr
		}
		if fileErr != nil {
			unresolved = append(unresolved, config.Key)
		} else if config.Opaque != nil {
			opaque = append(opaque, fmt.Sprintf("%s has %s", config.Key, config.Opaque[0]))
		}
	}
	total := words.Count(len(generator.Configs), "key")
	if unresolved != nil {
		message := fmt.Sprintf("%d of %s cannot be planned: %s. The first cause is %v", len(unresolved), total, words.List(unresolved, listed), first)
		findings = append(findings, Finding{Failure, message, onDefaultBranch})
	}
	if opaque != nil {
		message := fmt.Sprintf("%d of %s can be compared, but not run in full: %s.", len(opaque), total, words.List(opaque, listed))
		findings = append(findings, Finding{Warning, message, "Start those parts with the repository's own workflow, or update sweepbot."})
	}
	return orPass(findings, "The configs have %s, and every one resolves.", total), nil
}
