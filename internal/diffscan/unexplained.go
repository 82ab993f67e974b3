package diffscan

import (
	"slices"
	"strings"

	"sweepbot/internal/diffscan/follow"
	"sweepbot/internal/diffscan/workflow"
	"sweepbot/internal/repo"
)

// leftovers are the changed files that no job is seen to use.
type leftovers struct {
	impact     *Impact
	contents   *contents
	base, head *workflow.Workflow
}

// listUnexplained lists the changed files that may bear on jobs, of those that are not explained.
func listUnexplained(impact *Impact, c *contents, base, head *workflow.Workflow, explained map[string]bool) error {
	l := leftovers{impact, c, base, head}
	for _, name := range impact.changed {
		if (!explained[name] || isWorkflow(name)) && l.mayBearOnJobs(name) {
			impact.Unreached = append(impact.Unreached, name)
		}
	}
	return c.err
}

func (l leftovers) mayBearOnJobs(name string) bool {
	impact, settings := l.impact, l.impact.Settings.Scripts
	project := impact.Head.Project
	switch {
	case impact.isConfig(name), name == impact.Head.Runners.Path, name == impact.Base.Runners.Path, impact.wasLeftBehind(name):
		return false
	case isRuled(settings.Rules, name), covers(settings.Ignore, name):
		return false
	case name == ".gitmodules":
		return !slices.Equal(l.submoduleSources(impact.BaseTree), l.submoduleSources(impact.HeadTree))
	case isWorkflow(name):
		return l.restOf(l.base, impact.BaseTree, name) != l.restOf(l.head, impact.HeadTree, name)
	case follow.IsPlainlyInert(project.Relative(name)):
		return false
	case !covers(settings.Watch, name) && (!project.Holds(name) || strings.HasPrefix(name, ".github/")):
		return false
	}
	return l.contents.describe(name) != nil
}

// restOf is what a workflow file does that no job's surroundings tell.
func (l leftovers) restOf(flow *workflow.Workflow, tree *repo.Snapshot, name string) string {
	root, err := tree.OptionalYAML(name)
	if l.contents.failed(err) {
		entry, _ := tree.Entry(name)
		return entry.ID
	}
	return l.impact.unmovedText(flow.Rest(name, root))
}

// submoduleSources lists the lines that say where submodules come from.
func (l leftovers) submoduleSources(tree *repo.Snapshot) []string {
	content, err := tree.Read(".gitmodules")
	if l.contents.failed(err) {
		return nil
	}
	var sources []string
	for line := range strings.Lines(string(content)) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "url") {
			sources = append(sources, line)
		}
	}
	return asSet(sources)
}
