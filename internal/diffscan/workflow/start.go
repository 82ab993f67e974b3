package workflow

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// Start is all that a workflow does for some jobs, around their launcher.
type Start struct {
	// Path is the file that has the steps, or "" where the workflow starts no such job.
	Path string
	// Variables have their expression as their value where that is not known.
	Variables []matrix.Setting
	// Settings are the steps, without their names and comments, and the inputs that they use.
	Settings []matrix.Setting
}

// Start tells how the workflow starts the jobs of the group.
func (g Group) Start() Start {
	start := Start{Path: g.route.path}
	if start.Path == "" {
		return start
	}
	values, variables := g.Variables(""), map[string]matrix.Setting{}
	for _, v := range g.route.env {
		value := values[v.name]
		if strings.Contains(value, shell.Unknown) {
			value = g.route.withInputs(v.source)
		}
		variables[v.name] = matrix.Setting{Name: v.name, Value: value, Path: start.Path, Line: v.line}
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		start.Variables = append(start.Variables, variables[name])
	}
	c, lines := g.contexts("", values), slices.Clone(g.route.steps.jobLines)
	for _, s := range g.WithEvals().stepsThatRun(c) {
		lines = append(lines, s.lines...)
	}
	start.Settings = []matrix.Setting{{Name: "steps", Value: strings.Join(lines, "\n"), Items: lines, Path: start.Path, Line: g.route.launch.Line}}
	for _, name := range g.route.steps.inputs {
		value := asText(c.inputs(name))
		if strings.Contains(value, shell.Unknown) {
			value = g.route.withInputs("inputs." + name)
		}
		start.Settings = append(start.Settings, matrix.Setting{Name: "input " + name, Value: value, Path: start.Path, Line: g.route.launch.Line})
	}
	return start
}

var inputUse = regexp.MustCompile(`inputs\.([\w-]+)`)

// withInputs writes what the caller passes in the place of each input.
func (r route) withInputs(source string) string {
	return inputUse.ReplaceAllStringFunc(source, func(use string) string {
		given := r.with.Get(strings.TrimPrefix(use, "inputs."))
		if given == nil {
			return use
		}
		return strings.Trim(given.Scalar(), "${} \n")
	})
}

// Steps gives the scripts of the steps that the jobs may run on a node, with their expressions filled in.
func (g Group) Steps(node string, variables map[string]string) shell.Workflow {
	flow, c := shell.Workflow{Path: g.route.path}, g.contexts(node, variables)
	hasLaunched := false
	for _, s := range g.stepsThatRun(c) {
		script := s.fill(c)
		switch {
		case s.launches:
			flow.Launch, hasLaunched = script, true
		case hasLaunched:
			flow.After = append(flow.After, script)
		default:
			flow.Before = append(flow.Before, script)
		}
	}
	return flow
}

// Names gives the texts in which the steps that the jobs may run name files: their
// scripts, their other fields, and the repository's own actions that they use.
func (g Group) Names() Names {
	names := Names{Path: g.route.path}
	for _, s := range g.stepsThatRun(g.contexts("", g.Variables(""))) {
		names.Scripts = append(names.Scripts, s.script)
		names.Fields = append(names.Fields, s.values...)
		if s.action != "" {
			names.Actions = append(names.Actions, s.action)
		}
	}
	return names
}

// Names are the texts of a workflow file that may name others.
type Names struct {
	Path                     string
	Scripts, Fields, Actions []string
}

func (g Group) stepsThatRun(c *contexts) []step {
	return slices.DeleteFunc(slices.Clone(g.route.steps.all), func(s step) bool {
		runs := s.condition(c)
		isSkipped := isKnown(runs) && !isTruthy(runs)
		isNeeded := s.launches || g.evals && s.isForEvals
		return isSkipped && !isNeeded
	})
}

// steps are those of the job that starts a launcher.
type steps struct {
	all []step
	// jobLines are the job's own fields, and inputs those that any line uses.
	jobLines, inputs []string
}

type step struct {
	condition            expression
	isForEvals, launches bool
	script, action       string
	// parts are the texts and expressions of its script.
	parts []expression
	// lines are the step's text for comparison, and values its inputs other than a shell script.
	lines, values []string
}

func (s step) fill(c *contexts) string {
	var script strings.Builder
	for _, part := range s.parts {
		script.WriteString(asText(part(c)))
	}
	return script.String()
}

// jobFields are those of a job, beside its steps and variables, that decide where and how it runs.
var jobFields = []string{"runs-on", "container", "services", "defaults"}

func readSteps(job, launch *yamldoc.Node) steps {
	var read steps
	for _, name := range jobFields {
		if value := job.Get(name); value != nil {
			read.jobLines = append(read.jobLines, name+": "+value.Canonical())
		}
	}
	lines := slices.Clone(read.jobLines)
	for _, node := range job.Get("steps").Elements() {
		s := readStep(node, node == launch)
		read.all = append(read.all, s)
		lines = append(lines, s.lines...)
	}
	for _, m := range inputUse.FindAllStringSubmatch(strings.Join(lines, "\n"), -1) {
		read.inputs = append(read.inputs, m[1])
	}
	read.inputs = slices.Compact(slices.Sorted(slices.Values(read.inputs)))
	return read
}

func readStep(node *yamldoc.Node, launches bool) step {
	s := step{condition: constant(booleans[true]), launches: launches, lines: stepFields(node, launches)}
	if condition := strings.TrimSpace(node.Get("if").Scalar()); condition != "" {
		s.condition = parse(strings.TrimSuffix(strings.TrimPrefix(condition, "${{"), "}}"))
		s.isForEvals = mentionsEvals(condition)
	}
	if action, isLocal := repo.LocalUse(node.Get("uses").Scalar()); isLocal {
		s.action = action
	}
	s.script = node.Get("run").Scalar()
	// In a here-document or a quoted text, a # and the indentation count.
	isVerbatim := strings.Contains(s.script, "<<") || node.Get("shell").Scalar() == "python"
	for line := range strings.Lines(s.script) {
		if text := strings.TrimSpace(line); isVerbatim {
			s.lines = append(s.lines, strings.TrimSuffix(line, "\n"))
		} else if text != "" && !strings.HasPrefix(text, "#") {
			s.lines = append(s.lines, text)
		}
	}
	for _, field := range slices.Concat(node.Get("with").Entries(), node.Get("env").Entries()) {
		if !strings.Contains(node.Get("uses").Scalar(), "upload-artifact") {
			s.values = append(s.values, field.Value.Scalar())
		}
	}
	if program := node.Get("shell").Scalar(); program != "" && !strings.Contains(program, "sh") {
		s.values = append(s.values, s.script)
		return s
	}
	if folder := node.Get("working-directory").Scalar(); folder != "" {
		s.parts = compileParts("cd " + folder + "\n")
	}
	s.parts = append(s.parts, compileParts(s.script)...)
	return s
}

func stepFields(node *yamldoc.Node, launches bool) []string {
	var lines []string
	for _, name := range []string{"uses", "if", "with", "shell", "working-directory", "env"} {
		value := node.Get(name)
		// The launch step's variables are compared one by one, in Start.Variables.
		if value == nil || name == "env" && launches {
			continue
		}
		text := value.Canonical()
		if action, isLocal := repo.LocalUse(text); isLocal && name == "uses" {
			text = action
		}
		lines = append(lines, name+": "+text)
	}
	return lines
}

func mentionsEvals(text string) bool { return strings.Contains(strings.ToLower(text), "eval") }
