package workflow

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// GitHub's own limits on reusable workflows.
const (
	maxNesting = 10
	maxCalls   = 50
)

// route is one way from the dispatched workflow to a step that starts a launcher.
type route struct {
	// path is the file that has the step.
	path       string
	matrixName string
	// inputs has the dispatched workflow's first, then those of each that is called.
	inputs []map[string]expression
	env    []variable
	// job is the workflow's job, and launch the step of it that starts the launcher.
	job, launch *yamldoc.Node
	steps       steps
	// with is what the caller of its file passes.
	with *yamldoc.Node
	// fixed are the inputs of the first call that do not depend on the job.
	fixed map[string]string
	// fields are the job's fields that the route refers to.
	fields []string
}

type variable struct {
	name  string
	value expression
	// source is the value as it is written.
	source string
	line   int
}

// finder collects the routes of a workflow.
type finder struct {
	tree      *repo.Snapshot
	launchers []repo.Launcher
	// modules are the launchers that are Python packages, by their paths.
	modules []repo.Pattern
	files   []string
	routes  []route
	calls   int
	// compiled is shared by the routes through one template.
	compiled map[*yamldoc.Node]expression
}

func (f *finder) compile(value *yamldoc.Node) expression {
	if f.compiled[value] == nil {
		f.compiled[value] = compile(value)
	}
	return f.compiled[value]
}

// read finds the routes that continue from parent through a file. given has the file's inputs.
func (f *finder) read(path string, parent route, given *yamldoc.Node) error {
	f.calls++
	if f.calls > maxCalls || len(parent.inputs) >= maxNesting {
		return nil
	}
	f.files = append(f.files, path)
	root, err := f.tree.OptionalYAML(path)
	if _, isFileErr := errors.AsType[*yamldoc.Error](err); err != nil && !isFileErr {
		return err
	}
	isFirst := parent.inputs == nil
	parent.path = path
	parent.inputs = append(slices.Clip(parent.inputs), f.inputs(root, isFirst, given))
	parent.with = given
	for _, entry := range root.Get("jobs").Entries() {
		job, r := entry.Value, parent
		if name, has := matrixName(job.Get("strategy").Get("matrix")); has && isFirst {
			r.matrixName = name
			r.fields = fieldsUsed(job, name)
			r.fixed = literals(job.Get("with"))
			if r.fields == nil && wholeJob.MatchString(job.Get("with").Canonical()) {
				r.fields = []string{} // The template names them.
			}
		}
		if called, isLocal := repo.LocalUse(job.Get("uses").Scalar()); isLocal {
			if err := f.read(called, r, job.Get("with")); err != nil {
				return err
			}
		}
		if step, before := f.launchStep(job); step != nil && r.fields != nil {
			r.job, r.launch = job, step
			r.steps = readSteps(job, step)
			r.fields = withJSONFields(r.fields, root)
			r.env = slices.Concat(
				f.variables(root), f.variables(job), f.variables(job.Get("container")),
				environmentWrites(job, step), f.variables(step), exports(before, step.Line),
			)
			f.routes = append(f.routes, r)
		}
	}
	return nil
}

// inputs gives the value of each input: the one given, or its default.
func (f *finder) inputs(root *yamldoc.Node, isDispatched bool, given *yamldoc.Node) map[string]expression {
	trigger := "workflow_call"
	if isDispatched {
		trigger = "workflow_dispatch"
	}
	inputs := map[string]expression{}
	for _, input := range root.Get("on").Get(trigger).Get("inputs").Entries() {
		inputs[input.Name] = f.compile(input.Value.Get("default"))
		if input.Value.Get("default") == nil && input.Value.Get("type").Scalar() == "boolean" {
			inputs[input.Name] = constant(booleans[false])
		}
	}
	for _, input := range given.Entries() {
		inputs[input.Name] = f.compile(input.Value)
	}
	return inputs
}

// matrixName finds the variable that a matrix takes its jobs in.
func matrixName(matrix *yamldoc.Node) (string, bool) {
	for _, field := range matrix.Entries() {
		if field.Value.IsScalar() && field.Name != "include" {
			return field.Name, true
		}
	}
	return "", matrix.IsScalar() || matrix.Get("include").IsScalar()
}

var matrixField = regexp.MustCompile(`matrix\.([\w-]+)(?:(?:\.|\[')([\w-]+))?`)

func fieldsUsed(job *yamldoc.Node, matrixName string) (fields []string) {
	for _, m := range matrixField.FindAllStringSubmatch(job.Canonical(), -1) {
		if matrixName == "" {
			fields = append(fields, m[1])
		} else if m[1] == matrixName && m[2] != "" {
			fields = append(fields, m[2])
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

var (
	wholeJob  = regexp.MustCompile(`(?i)toJSON\(\s*matrix(\.[\w-]+)?\s*\)`)
	jsonField = regexp.MustCompile(`(?i)fromJSON\(\s*inputs\.[\w-]+\s*\)(?:\.|\[')([\w-]+)`)
)

// withJSONFields adds the fields that a template reads of a job which it takes as one JSON input.
func withJSONFields(fields []string, template *yamldoc.Node) []string {
	fields = slices.Clone(fields)
	for node := range template.Walk {
		for _, m := range jsonField.FindAllStringSubmatch(node.Text, -1) {
			fields = append(fields, m[1])
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

func literals(with *yamldoc.Node) map[string]string {
	fixed := map[string]string{}
	for _, input := range with.Entries() {
		if !strings.Contains(input.Value.Scalar(), "${{") {
			fixed[input.Name] = input.Value.Scalar()
		}
	}
	return fixed
}

// launchStep finds the step that names a launcher, and its script up to there.
func (f *finder) launchStep(job *yamldoc.Node) (step *yamldoc.Node, before string) {
	for _, step := range job.Get("steps").Elements() {
		for _, launcher := range f.launchers {
			start, _, _ := strings.Cut(string(launcher), "$")
			if before, _, found := strings.Cut(step.Get("run").Scalar(), start); found && start != "" {
				return step, before
			}
		}
	}
	return f.moduleStep(job)
}

var moduleRun = regexp.MustCompile(`\s-m\s+([\w.]+)(?:[ \t]+(\w+))?`)

// moduleStep finds the step that runs the launcher as a Python module. Others may call it only to clean up.
func (f *finder) moduleStep(job *yamldoc.Node) (step *yamldoc.Node, before string) {
	for _, candidate := range job.Get("steps").Elements() {
		script := candidate.Get("run").Scalar()
		for _, m := range moduleRun.FindAllStringSubmatch(script, -1) {
			folder := strings.ReplaceAll(m[1], ".", "/")
			isLauncher := slices.ContainsFunc(f.modules, func(module repo.Pattern) bool { return module.Covers(folder) })
			if isLauncher && (step == nil || m[2] == "run") {
				step = candidate
				before, _, _ = strings.Cut(script, m[0])
			}
		}
	}
	return step, before
}

func (f *finder) variables(holder *yamldoc.Node) []variable {
	var all []variable
	for _, field := range holder.Get("env").Entries() {
		all = append(all, variable{field.Name, f.compile(field.Value), field.Value.Scalar(), field.Line})
	}
	return all
}

var (
	export      = regexp.MustCompile(`(?m)^([ \t]*)export (\w+)=(.*)$`)
	plainExport = regexp.MustCompile(`^["']?([\w./:-]*)["']?\s*$`)
)

var environmentWrite = regexp.MustCompile(`(?m)^[^#\n]*?(\w+)=(.*?)["']?\s*(?:>>|\| *tee -a)\s*"?\$\{?GITHUB_ENV`)

// environmentWrites reads what the steps before the launch write to GITHUB_ENV. They may not run, so the values are unknown.
func environmentWrites(job, launch *yamldoc.Node) []variable {
	var all []variable
	for _, step := range job.Get("steps").Elements() {
		if step == launch {
			break
		}
		for _, m := range environmentWrite.FindAllStringSubmatch(step.Get("run").Scalar(), -1) {
			all = append(all, variable{m[1], constant(unknown), m[2], step.Line})
		}
	}
	return all
}

// exports reads what a step's own script sets. All but an unconditional literal is unknown.
func exports(script string, line int) []variable {
	var all []variable
	for _, m := range export.FindAllStringSubmatch(script, -1) {
		value := unknown
		if plain := plainExport.FindStringSubmatch(m[3]); plain != nil && m[1] == "" {
			value = text(plain[1])
		}
		all = append(all, variable{m[2], constant(value), m[3], line})
	}
	return all
}
