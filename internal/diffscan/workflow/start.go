package workflow

import (
	"strings"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// Start is all that a workflow does for some jobs, for launchers that cannot be followed as shell.
type Start struct {
	// Path is the file that has the steps, or "" where the workflow starts no such job.
	Path string
	// Variables have their expression as their value where that is not known.
	Variables []matrix.Setting
	// Steps are the lines of all steps, less their names and comments. They start on Line.
	Steps []string
	Line  int
	// Commands are the scripts among those, and Actions the repository's own actions that they use.
	Commands, Actions []string
}

// Start tells how the workflow starts the jobs of the group.
func (g Group) Start() Start {
	start := Start{Path: g.route.path}
	if start.Path == "" {
		return start
	}
	values := g.Variables("")
	for _, v := range g.route.env {
		value := values[v.name]
		if strings.Contains(value, shell.Unknown) {
			value = v.source
		}
		if value != "" {
			start.Variables = append(start.Variables, matrix.Setting{Name: v.name, Value: value, Path: start.Path, Line: v.line})
		}
	}
	for _, name := range []string{"container", "services", "defaults"} {
		if value := g.route.job.Get(name); value != nil {
			start.Steps = append(start.Steps, name+": "+value.Canonical())
		}
	}
	for _, step := range g.route.job.Get("steps").Elements() {
		start.addStep(step, step == g.route.launch)
	}
	return start
}

func (s *Start) addStep(step *yamldoc.Node, launches bool) {
	if launches {
		s.Line = step.Line
	}
	if action, isLocal := repo.LocalUse(step.Get("uses").Scalar()); isLocal {
		s.Actions = append(s.Actions, action)
		s.Steps = append(s.Steps, "uses: "+action)
	} else if step.Get("uses") != nil {
		s.Steps = append(s.Steps, "uses: "+step.Get("uses").Scalar())
	}
	for _, name := range []string{"if", "with", "shell", "working-directory", "env"} {
		// The variables of the step that launches are told one by one.
		if value := step.Get(name); value != nil && (name != "env" || !launches) {
			s.Steps = append(s.Steps, name+": "+value.Canonical())
		}
	}
	for line := range strings.Lines(step.Get("run").Scalar()) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "#") {
			s.Steps = append(s.Steps, line)
			s.Commands = append(s.Commands, line)
		}
	}
}
