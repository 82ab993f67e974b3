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
	// Settings are the steps, less their names and comments, and the inputs that they use.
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
	start.Settings = []matrix.Setting{g.route.steps.setting}
	c := g.route.contexts(g.fields, "")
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

// Commands gives the scripts of the steps that the jobs may run, the repository's own actions that they use, and the file that has them.
func (g Group) Commands() (script string, actions []string, path string) {
	c := g.contexts("", g.Variables(""))
	for _, s := range g.route.steps.all {
		if runs := s.condition(c); isKnown(runs) && !isTruthy(runs) && (!g.evals || !s.isForEvals) {
			continue
		}
		script += s.script
		if s.action != "" {
			actions = append(actions, s.action)
		}
	}
	return script, actions, g.route.path
}

// steps are those of the job that starts a launcher.
type steps struct {
	all []step
	// setting has their lines, and inputs are those that the lines use.
	setting matrix.Setting
	inputs  []string
}

type step struct {
	condition      expression
	isForEvals     bool
	script, action string
}

// jobFields are those of a job, beside its steps and variables, that decide where and how it runs.
var jobFields = []string{"runs-on", "container", "services", "defaults"}

func readSteps(path string, job, launch *yamldoc.Node) steps {
	var read steps
	var lines []string
	for _, name := range jobFields {
		if value := job.Get(name); value != nil {
			lines = append(lines, name+": "+value.Canonical())
		}
	}
	for _, node := range job.Get("steps").Elements() {
		s := readStep(node)
		read.all = append(read.all, s)
		lines = append(lines, stepFields(node, node == launch)...)
		for line := range strings.Lines(s.script) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	read.setting = matrix.Setting{Name: "steps", Value: strings.Join(lines, "\n"), Items: lines, Path: path, Line: launch.Line}
	for _, m := range inputUse.FindAllStringSubmatch(read.setting.Value, -1) {
		read.inputs = append(read.inputs, m[1])
	}
	read.inputs = slices.Compact(slices.Sorted(slices.Values(read.inputs)))
	return read
}

func readStep(node *yamldoc.Node) step {
	s := step{condition: constant(truths[true])}
	if condition := strings.TrimSpace(node.Get("if").Scalar()); condition != "" {
		s.condition = parse(strings.TrimSuffix(strings.TrimPrefix(condition, "${{"), "}}"))
		s.isForEvals = concernsEvals(condition)
	}
	if action, isLocal := repo.LocalUse(node.Get("uses").Scalar()); isLocal {
		s.action = action
	}
	for line := range strings.Lines(node.Get("run").Scalar()) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			s.script += line + "\n"
		}
	}
	return s
}

func stepFields(node *yamldoc.Node, launches bool) []string {
	var lines []string
	for _, name := range []string{"uses", "if", "with", "shell", "working-directory", "env"} {
		value := node.Get(name)
		// The variables of the step that launches are told one by one.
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

func concernsEvals(text string) bool { return strings.Contains(strings.ToLower(text), "eval") }
