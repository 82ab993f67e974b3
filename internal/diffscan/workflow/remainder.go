package workflow

import (
	"slices"
	"strings"

	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// schedulingFields are the fields that say when a job runs, what it may access and what it is called, but not what it does.
var schedulingFields = []string{"name", "run-name", "on", "if", "needs", "permissions", "concurrency", "timeout-minutes"}

// Remainder writes out the parts of a workflow file that may affect benchmarks and that Start does not
// cover. For a file that the dispatched workflow does not use, those are its calls to the files that it does.
func (w *Workflow) Remainder(path string, root *yamldoc.Node) string {
	if !slices.Contains(w.Files, path) {
		return w.calls(root)
	}
	covered := map[*yamldoc.Node]bool{}
	for _, r := range w.routes {
		covered[r.with] = r.fixed["eval-only"] != "true"
		if r.path != path {
			continue
		}
		covered[root.Get("env")] = true
		for _, name := range append([]string{"env", "steps"}, jobFields...) {
			covered[r.job.Get(name)] = true
		}
	}
	covered[root.Get("jobs")] = true
	rest := uncoveredFields(root, covered)
	for _, job := range root.Get("jobs").Entries() {
		rest = append(rest, uncoveredFields(job.Value, covered)...)
	}
	return strings.Join(rest, "\n")
}

func uncoveredFields(node *yamldoc.Node, covered map[*yamldoc.Node]bool) []string {
	var fields []string
	for _, field := range node.Entries() {
		if !covered[field.Value] && !slices.Contains(schedulingFields, field.Name) {
			fields = append(fields, field.Name+": "+field.Value.Canonical())
		}
	}
	return fields
}

func (w *Workflow) calls(root *yamldoc.Node) string {
	var calls []string
	for _, job := range root.Get("jobs").Entries() {
		called, _ := repo.LocalUse(job.Value.Get("uses").Scalar())
		if slices.ContainsFunc(w.routes, func(r route) bool { return r.path == called }) {
			calls = append(calls, called+" "+job.Value.Get("with").Canonical())
		}
	}
	return strings.Join(calls, "\n")
}

// Scripts joins what all the steps of a workflow file run.
func Scripts(root *yamldoc.Node) string {
	var text strings.Builder
	for _, job := range root.Get("jobs").Entries() {
		for _, node := range job.Value.Get("steps").Elements() {
			text.WriteString(node.Get("run").Scalar() + "\n")
		}
	}
	return text.String()
}
