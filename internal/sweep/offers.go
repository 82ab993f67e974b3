package sweep

import (
	"fmt"
	"slices"

	"sweepbot/internal/commands"
	"sweepbot/internal/matrix"
)

// OffersForm reports whether help should show a form of the command here.
func (t *Target) OffersForm(form commands.Form) bool {
	dialect := t.Impact.Head.Dialect
	switch form.Sub {
	case matrix.Custom:
		return t.Workflow.JobsMode() || dialect.HasSubcommand(form.Sub)
	case matrix.RunnerSweep, matrix.RunnerModelSweep:
		return t.Workflow.JobsMode() || dialect.HasSubcommand(matrix.RunnerModelSweep)
	}
	return true
}

// OffersFlag reports whether help should show a flag here. Other spellings and
// the file flags work too, but would only lengthen it.
func (t *Target) OffersFlag(flag commands.Flag) bool {
	dialect := t.Impact.Head.Dialect
	switch flag.Name {
	case "--test-mode", "--run-evals", "--config-files", "--runner-config":
		return false
	case "--evals", "--evals-only":
		return dialect.HasEvals()
	case "--no-evals":
		return dialect.HasEvals() && t.Settings.Evals
	case "--all-evals", "--scenario-type", "--single-node", "--multi-node":
		return dialect.HasFlag(flag.Name)
	case "--conc", "--min-conc", "--max-conc", "--max-tp", "--max-ep", "--runner-node-filter":
		return t.Workflow.JobsMode() || dialect.HasFlag(flag.Name)
	}
	return flag.Input == "" || t.Workflow.Declares(flag.Input)
}

// Examples are commands with the repository's own keys, each of which has been
// planned to see that it works.
func (t *Target) Examples() []string {
	examples := []string{commands.Trigger, commands.Trigger + " plan", commands.Trigger + " --smoke"}
	head := t.Impact.Head
	var points []matrix.Point
	for _, key := range t.Impact.Direct {
		points = append(points, key.Points()...)
	}
	if i := slices.IndexFunc(head.Configs, func(c *matrix.Config) bool { return c.Points() != nil }); i >= 0 {
		points = append(points, head.Configs[i].Points()...)
	}
	if points == nil {
		return examples
	}
	point, config := points[0], points[0].Config
	for _, arguments := range []string{
		config.Key,
		fmt.Sprintf("%s --seq-lens %s", config.Key, point.Workload),
		fmt.Sprintf("%s --conc %d", config.Key, point.Conc),
		fmt.Sprintf("%s-*-%s --smoke", config.ModelPrefix, config.Framework),
		fmt.Sprintf("plan full-sweep --model-prefix %s --runner-type %s", config.ModelPrefix, config.Runner),
	} {
		line := commands.Trigger + " " + arguments
		if command, _ := commands.Parse(line); command != nil {
			if _, err := t.Plan(command); err == nil {
				examples = append(examples, line)
			}
		}
	}
	return examples
}
