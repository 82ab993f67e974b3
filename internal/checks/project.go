package checks

import (
	"fmt"
	"path"
	"slices"

	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// NoConfigsError means that the rule cannot be applied, as the head has no config.
type NoConfigsError struct {
	// Message says where configs were looked for, and how to set another location.
	Message string
	// Expected is false in a repository that shows no sign of having benchmarks.
	Expected bool
}

func (e *NoConfigsError) Error() string { return e.Message }

// requireConfigs returns a *NoConfigsError unless the head has configs, or the repository only uses the GitLab pipeline.
func requireConfigs(in Input) error {
	impact := in.Impact
	base, head := impact.Base, impact.Head
	settings := impact.Settings

	// Emptying the files removes their keys, which the check can handle.
	isEmptied := head.Files != nil && base.Configs != nil
	if head.Configs != nil || head.Errors != nil || isEmptied {
		return nil
	}
	if settings.Disagg.Project != "" && base.Files == nil {
		return nil
	}
	expected := base.Files != nil || head.Files != nil || in.HasSettings
	for _, tree := range []*repo.Snapshot{impact.BaseTree, impact.HeadTree} {
		hasChangelog := slices.ContainsFunc(tree.Paths(), func(name string) bool {
			return path.Base(name) == path.Base(head.Project.Changelog)
		})
		if hasChangelog || tree.Has(repo.SettingsFile(tree)) {
			expected = true
		}
	}
	return &NoConfigsError{Message: DescribeSearch(head.Project, settings), Expected: expected}
}

// DescribeSearch says where no config was found.
func DescribeSearch(project repo.Project, settings repo.Settings) string {
	if project.Masters != nil {
		return fmt.Sprintf("there is no config in %s; add one, or name other files under configs in %s", words.List(project.Masters, 3), repo.SettingsPath)
	}
	where := "at the repository's root, or in any folder that has a runners file or a changelog"
	switch settings.Project {
	case "":
	case repo.Root:
		where = "at the repository's root"
	default:
		where = "in " + string(settings.Project)
	}
	return fmt.Sprintf("no master config matches %s %s; name the folder under project, or the files under configs, in %s",
		words.Join(settings.Configs, " or "), where, repo.SettingsPath)
}
