package diffscan

import (
	"slices"
	"strings"

	"sweepbot/internal/diffscan/follow"
	"sweepbot/internal/diffscan/workflow"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// jobEnvironment is what a job runs in, whatever its script or recipe: the workflow's steps, and the cluster.
type jobEnvironment struct {
	// variables are its environment variables, and settings all else.
	variables, settings []matrix.Setting
}

// environmentOf gives the environment of some jobs of a runner label. With no jobs, it leaves out the workflow.
func environmentOf(flow *workflow.Workflow, runners matrix.Runners, runner string, jobs []matrix.Job) jobEnvironment {
	var s jobEnvironment
	for _, setting := range runners.ClusterSettings(runner) {
		if strings.Contains(setting.Name, "env.") {
			s.variables = append(s.variables, setting)
		} else {
			s.settings = append(s.settings, setting)
		}
	}
	if jobs == nil {
		return s
	}
	start := flow.Group(jobs).Start()
	s.variables = append(s.variables, start.Variables...)
	s.settings = append(s.settings, start.Settings...)
	return s
}

func (s jobEnvironment) all() []matrix.Setting { return slices.Concat(s.variables, s.settings) }

func (i *Impact) compareEnvironments(before, after jobEnvironment) []sharedChange {
	changes := compareVariables(i.maskProjectFolder(before.variables), i.maskProjectFolder(after.variables))
	for _, reason := range describeSettings("", 0, i.maskProjectFolder(before.settings), i.maskProjectFolder(after.settings)) {
		changes = append(changes, sharedChange{Reason: reason, alwaysShared: !isWorkflow(reason.Path)})
	}
	return changes
}

// hostMemoryField is the field in which the generator hands a job its share of a node's memory.
const hostMemoryField = "total-cpu-dram-gb"

// compareHostMemory tells whether the runners file now gives a point another share.
func (i *Impact) compareHostMemory(point matrix.Point) []sharedChange {
	if !i.isChanged(i.Head.Runners.Path) {
		return nil
	}
	then := i.Head
	catalog := *then.Catalog
	catalog.Runners = i.Base.Runners
	then.Catalog = &catalog
	from := then.JobAt(point).Fields().Get(hostMemoryField).Scalar()
	to := i.Head.JobAt(point).Fields().Get(hostMemoryField).Scalar()
	if from == to {
		return nil
	}
	change := newVariableChange(Reason{Path: i.Head.Runners.Path, Line: 1}, hostMemoryField, Changed, from, to)
	change.alwaysShared = true
	return []sharedChange{change}
}

// stepLinks lists the files that the steps of some jobs name.
func stepLinks(follower *follow.Follower, names workflow.Names) []follow.Link {
	links := follower.InCommand(strings.Join(slices.Concat(names.Scripts, names.Fields), "\n"), names.Path)
	links = append(links, follower.Imports(strings.Join(names.Fields, "\n"), names.Path, repo.Root)...)
	for _, action := range names.Actions {
		links = append(links, follower.FileOrFolder(action, names.Path)...)
	}
	return links
}

func isWorkflow(name string) bool { return covers(repo.WorkflowFiles, name) }

// maskProjectFolder hides the project's old and new folder, so that updating paths for a move is no change.
func (i *Impact) maskProjectFolder(settings []matrix.Setting) []matrix.Setting {
	if i.movedFrom == "" {
		return settings
	}
	settings = slices.Clone(settings)
	for at := range settings {
		settings[at].Value = i.maskProjectFolderIn(settings[at].Value)
	}
	return settings
}

func (i *Impact) maskProjectFolderIn(text string) string {
	folders := []string{i.movedFrom, i.Head.Project.Folder}
	slices.SortFunc(folders, func(a, b string) int { return len(b) - len(a) })
	for _, folder := range folders {
		if i.movedFrom != "" && folder != repo.Root {
			text = strings.ReplaceAll(text, folder, "…")
		}
	}
	return text
}
