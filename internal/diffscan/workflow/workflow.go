// Package workflow tells which variables a GitHub Actions workflow gives the
// launcher of a job.
package workflow

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// Workflow is the dispatched workflow of a snapshot, with those that it calls.
type Workflow struct {
	// Files are the paths that were looked at.
	Files []string

	routes []route
	// extra are the variables of the settings.
	extra []variable
}

// Read reads a snapshot's workflow. Where there is none that starts a launcher,
// jobs get the conventional variables. An error means that a file could not be fetched.
func Read(tree *repo.Snapshot, settings repo.Settings) (*Workflow, error) {
	f := &finder{tree: tree, launchers: settings.Scripts.Launchers, modules: settings.Recipes.Launcher, compiled: map[*yamldoc.Node]expression{}}
	sent := &yamldoc.Node{Kind: yamldoc.Map}
	for name, value := range settings.Inputs {
		node := text(value)
		if value == "true" || value == "false" {
			node = booleans[value == "true"]
		}
		sent.Fields = append(sent.Fields, yamldoc.Field{Name: name, Value: node})
	}
	if err := f.read(settings.WorkflowPath(), route{}, sent); err != nil {
		return nil, err
	}
	return &Workflow{Files: f.files, routes: f.routes, extra: compileAll(settings.Scripts.Variables)}, nil
}

func compileAll(sources map[string]string) []variable {
	var all []variable
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		all = append(all, variable{name: name, value: compile(text(sources[name])), source: sources[name]})
	}
	return all
}

// defaultRoute gives the conventional variables to a job that the workflow has no route for.
var defaultRoute = func() route {
	sources := map[string]string{
		"SCENARIO_TYPE":      "${{ job.scenario-type || 'fixed-seq-len' }}",
		"SCENARIO_SUBDIR":    "${{ job.scenario-type == 'agentic-coding' && 'agentic/' || 'fixed_seq_len/' }}",
		"IS_AGENTIC":         "${{ job.scenario-type == 'agentic-coding' && '1' || '0' }}",
		"IS_MULTINODE":       "${{ job.prefill && 'true' || '' }}",
		"RUNNER_TYPE":        "${{ job.runner }}",
		"DP_ATTENTION":       "${{ job.dp-attn }}",
		"EP_SIZE":            "${{ job.ep }}",
		"PP_SIZE":            "${{ job.pp }}",
		"KV_OFFLOAD_BACKEND": "${{ job.kv-offload-backend.name }}",
		"RUN_EVAL":           "${{ job.run-eval || false }}",
		"EVAL_ONLY":          "${{ job.eval-only || false }}",
	}
	for field := range strings.FieldsSeq(`exp-name image model model-prefix precision framework isl osl max-model-len conc tp
		dcp-size pcp-size spec-decoding disagg kv-offloading prefill.tp prefill.ep prefill.dp-attn decode.tp decode.ep decode.dp-attn`) {
		sources[strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(field))] = "${{ job." + field + " }}"
	}
	return route{env: compileAll(sources), inputs: []map[string]expression{nil}}
}()

// Declared lists the variables that the workflow sets for some kind of job.
func (w *Workflow) Declared() []string {
	routes := w.routes
	if routes == nil {
		routes = []route{defaultRoute}
	}
	var names []string
	for _, r := range routes {
		for _, v := range r.env {
			names = append(names, v.name)
		}
	}
	return names
}

// Group is jobs of one kind, as the workflow starts them. What differs between them is shell.Unknown.
type Group struct {
	route    route
	extra    []variable
	fields   *yamldoc.Node
	settings map[string]string
	evals    bool
}

// Group finds what some jobs have in common.
func (w *Workflow) Group(jobs []matrix.Job) Group {
	fields := jobs[0].Fields()
	r := w.routeOf(fields)
	for _, job := range jobs[1:] {
		fields = common(fields, job.Fields())
	}
	return Group{route: r, extra: w.extra, fields: fields, settings: commonSettings(jobs)}
}

// WithEvals is the same jobs where they may run their evals, beside their benchmarks or alone.
func (g Group) WithEvals() Group {
	g.evals = true
	return g
}

func (g Group) contexts(node string, variables map[string]string) *contexts {
	c := g.route.contexts(g.fields, node)
	c.env = func(name string) *yamldoc.Node {
		if value, set := variables[name]; set {
			return text(value)
		}
		return unknown
	}
	return c
}

// Variables gives what a launcher starts with on a node.
func (g Group) Variables(node string) map[string]string {
	variables := make(map[string]string, len(g.route.env)+len(g.settings)+len(g.extra)+1)
	c := g.contexts(node, variables)
	variables["RUNNER_NAME"] = node
	for _, v := range g.route.env {
		variables[v.name] = asText(v.value(c))
		if g.evals && mentionsEvals(v.source) && strings.Contains(v.source, "${{") {
			variables[v.name] = shell.Unknown
		}
	}
	maps.Copy(variables, g.settings)
	for _, v := range g.extra {
		variables[v.name] = asText(v.value(c))
	}
	return variables
}

// Settings yields the variables that a row's additional-settings export.
func Settings(row *matrix.Row) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, item := range row.AdditionalSettings() {
			name, value, _ := strings.Cut(item, "=")
			if strings.ContainsAny(value, "$`\\ ") {
				value = shell.Unknown
			}
			if !yield(name, strings.Trim(value, `"'`)) {
				return
			}
		}
	}
}

// commonSettings has every variable that the jobs' rows export, as far as they agree on it.
func commonSettings(jobs []matrix.Job) map[string]string {
	shared := maps.Collect(Settings(jobs[0].Row()))
	for i, job := range jobs[1:] {
		if job.Row() == jobs[i].Row() {
			continue
		}
		own := maps.Collect(Settings(job.Row()))
		for name, value := range shared {
			shared[name] = CommonPrefix(value, cmp.Or(own[name], shell.Unknown))
		}
		for name := range own {
			shared[name] = cmp.Or(shared[name], shell.Unknown)
		}
	}
	return shared
}

// contexts are those of the step that starts the launcher.
func (r route) contexts(job *yamldoc.Node, node string) *contexts {
	none := func(string) *yamldoc.Node { return unknown }
	c := &contexts{job: job, matrixName: r.matrixName, node: node, inputs: none, env: none}
	for _, inputs := range r.inputs {
		caller, inner := c, *c
		values := make(map[string]*yamldoc.Node, len(inputs))
		for name, input := range inputs {
			values[name] = input(caller)
		}
		inner.inputs = func(name string) *yamldoc.Node { return values[name] }
		c = &inner
	}
	return c
}

// routeOf picks the workflow job that runs a matrix job. A program makes the real choice,
// so this guesses from the fields that each route uses and the inputs that it fixes.
func (w *Workflow) routeOf(job *yamldoc.Node) route {
	scenario := cmp.Or(job.Get("scenario-type").Scalar(), matrix.FixedLength)
	best, bestScore := defaultRoute, 0
	for _, r := range w.routes {
		fixedScenario, isFixed := r.fixed["scenario-type"]
		if r.fixed["eval-only"] == "true" || isFixed && fixedScenario != scenario {
			continue
		}
		score := 0
		if isFixed {
			score = len(job.Fields)
		}
		for _, name := range r.fields {
			if job.Get(name) != nil {
				score += 2
			} else {
				score--
			}
		}
		if score > bestScore {
			best, bestScore = r, score
		}
	}
	return best
}

// common is what two values share. Of two texts it is their common prefix.
func common(a, b *yamldoc.Node) *yamldoc.Node {
	switch {
	case a == b:
		return a
	case a.Is(yamldoc.Map) && b.Is(yamldoc.Map):
		shared := &yamldoc.Node{Kind: yamldoc.Map, Fields: make([]yamldoc.Field, 0, len(a.Fields))}
		if slices.EqualFunc(a.Fields, b.Fields, func(x, y yamldoc.Field) bool { return x.Name == y.Name }) {
			for i, field := range a.Fields {
				shared.Fields = append(shared.Fields, yamldoc.Field{Name: field.Name, Value: common(field.Value, b.Fields[i].Value)})
			}
			return shared
		}
		for _, field := range a.Fields {
			shared.Fields = append(shared.Fields, yamldoc.Field{Name: field.Name, Value: common(field.Value, b.Get(field.Name))})
		}
		for _, field := range b.Fields {
			if a.Get(field.Name) == nil {
				shared.Fields = append(shared.Fields, yamldoc.Field{Name: field.Name, Value: unknown})
			}
		}
		return shared
	case !a.IsScalar() || !b.IsScalar():
		return unknown
	case a.Text == b.Text:
		return a
	}
	return text(CommonPrefix(a.Text, b.Text))
}

// CommonPrefix gives a text that matches both: their common prefix, then shell.Unknown if they differ.
func CommonPrefix(a, b string) string {
	if a == b {
		return a
	}
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return strings.TrimSuffix(a[:n], shell.Unknown) + shell.Unknown
}
