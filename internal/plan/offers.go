package plan

import (
	"fmt"
	"slices"

	"sweepbot/internal/commands"
	"sweepbot/internal/matrix"
)

// OffersForm reports whether help should show a form of the command here.
func (t *Target) OffersForm(form commands.Form) bool {
	dialect := t.Impact.Head.Dialect
	switch hasConfigs := t.Impact.Head.Files != nil; {
	case form.Backend != "":
		return t.Settings.Disagg.Project != ""
	case form.Verb == commands.Run && !hasConfigs && t.Settings.Disagg.Project != "":
		return false
	case form.IsOfficial():
		rules, err := t.Pull.Rules()
		return err == nil && rules.Unusable() == nil
	case form.RunsBase(), form.IsInquiry():
		return t.Workflow.Declares(InputRef)
	}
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
	case "--conc", "--min-conc", "--max-conc", "--max-tp", "--max-ep":
		return t.Workflow.JobsMode() || dialect.HasFlag(flag.Name)
	case "--runner-node", "--runner-node-filter":
		point, ok := t.samplePoint()
		if !ok {
			return false
		}
		nodes := t.Impact.Head.Runners.Nodes(point.Config.Runner)
		return nodes != nil && t.accepts(fmt.Sprintf("%s %s %s %s", commands.Trigger, point.Config.Key, flag.Name, nodes[len(nodes)-1]))
	}
	return flag.Input == "" || t.Workflow.Declares(flag.Input)
}

// Examples are commands with the repository's own keys, each of which has been
// planned to see that it works.
func (t *Target) Examples() []string {
	examples := []string{commands.Trigger, commands.Trigger + " plan", commands.Trigger + " --smoke"}
	if t.Pull.Gated() {
		examples = slices.Insert(examples, 0, commands.Trigger+" official --canary", commands.Trigger+" ready")
	}
	if t.Settings.Disagg.Project != "" {
		if t.Impact.Head.Files == nil {
			examples = nil
		}
		examples = append(examples, commands.Trigger+" plan disagg", fmt.Sprintf("%s disagg --gpu %s", commands.Trigger, t.Settings.Disagg.GPUs[0]))
	}
	point, ok := t.samplePoint()
	if !ok {
		return examples
	}
	config := point.Config
	for _, arguments := range []string{
		config.Key,
		fmt.Sprintf("%s --seq-lens %s", config.Key, point.Workload),
		fmt.Sprintf("%s --conc %d", config.Key, point.Conc),
		fmt.Sprintf("%s-*-%s --smoke", config.ModelPrefix, config.Framework),
		fmt.Sprintf("plan full-sweep --model-prefix %s --runner-type %s", config.ModelPrefix, config.Runner),
	} {
		if line := commands.Trigger + " " + arguments; t.accepts(line) {
			examples = append(examples, line)
		}
	}
	return examples
}

// samplePoint is a point that the pull request changes, or else any.
func (t *Target) samplePoint() (matrix.Point, bool) {
	for _, key := range t.Impact.Direct {
		if points := key.Points(); points != nil {
			return points[0], true
		}
	}
	for _, config := range t.Impact.Head.Configs {
		if points := config.Points(); points != nil {
			return points[0], true
		}
	}
	return matrix.Point{}, false
}

func (t *Target) accepts(line string) bool {
	command, err := commands.Parse(line)
	if command != nil {
		_, err = t.Planner.Plan(t, command)
	}
	return command != nil && err == nil
}
