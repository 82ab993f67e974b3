package plan

import (
	"errors"
	"fmt"
	"slices"

	"sweepbot/internal/checks"
	"sweepbot/internal/commands"
	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// maxNamed bounds the keys that one plan names as left out.
const maxNamed = 10

var errOnlyPipeline = errors.New("this repository has no master configs, but it has a pipeline")

// readable returns why the target can give no job at all, or nil.
func (t *Target) readable() error {
	head := t.Impact.Head
	at := slices.IndexFunc(head.Errors, func(fileErr *yamldoc.Error) bool { return fileErr.Path == head.Runners.Path || head.Configs == nil })
	switch {
	case at >= 0:
		return fmt.Errorf("the configs cannot be read, so nothing can run until this is fixed: %w", head.Errors[at])
	case head.Files == nil && t.Settings.Disagg.Project != "":
		return errOnlyPipeline
	case head.Files == nil:
		return errors.New(checks.DescribeSearch(head.Project, t.Settings))
	}
	return nil
}

// omission is a key, or a part of one, that a command means and that cannot be planned.
type omission struct {
	// what is the key, or the part and its key.
	key, what, why string
}

// withoutBroken takes the keys that cannot be planned out of a selection, and notes all that is left out.
func (s selector) withoutBroken(selected wanted) (wanted, error) {
	meant := s.meantKeys(selected)
	// dropped has whole keys, and scenarios of keys.
	type scope struct{ key, scenario string }
	dropped := map[scope]bool{}
	points := map[*matrix.Config][]matrix.Point{}
	for _, w := range selected.wants {
		for _, job := range w.Jobs {
			if row := job.Row(); row != nil {
				points[row.Config] = append(points[row.Config], job.Points()...)
			}
		}
	}
	for _, config := range s.generator.Configs {
		if !meant[config.Key] {
			continue
		}
		fileErr, err := s.Impact.Head.PlanError(config, points[config]...)
		if err != nil {
			return selected, err
		}
		if fileErr != nil {
			dropped[scope{key: config.Key}] = true
			selected.omissions = append(selected.omissions, omission{config.Key, config.Key, fileErr.Error()})
			continue
		}
		for _, part := range config.Opaque {
			if s.command.Select.Scenarios != nil && !slices.Contains(s.command.Select.Scenarios, part.Scenario) {
				continue
			}
			what := fmt.Sprintf("%s of %s", part, config.Key)
			if part.IsRow && !s.Workflow.JobsMode() {
				// No command could run the scenario's other rows without that one.
				dropped[scope{config.Key, part.Scenario}] = true
				what = fmt.Sprintf("the %s jobs of %s (one row has an unknown shape)", part.Scenario, config.Key)
			}
			why := fmt.Sprintf("%s:%d: sweepbot cannot tell what that runs; start it with the repository's own workflow", config.Path, part.Line)
			selected.omissions = append(selected.omissions, omission{config.Key, what, why})
		}
	}
	for i, w := range selected.wants {
		selected.wants[i].Jobs = matrix.Narrow(w.Jobs, func(j matrix.Job, _ matrix.Point) bool {
			return !dropped[scope{key: j.Key}] && !dropped[scope{j.Key, j.Workload.Scenario}]
		})
	}
	selected.wants = withJobs(selected.wants)
	return selected, nil
}

// meantKeys is the set of keys that a command is about, whether or not they gave it jobs.
func (s selector) meantKeys(selected wanted) map[string]bool {
	meant := map[string]bool{}
	for _, w := range selected.wants {
		for _, job := range w.Jobs {
			meant[job.Key] = true
		}
	}
	for _, config := range s.generator.Unexpanded(s.command.Select) {
		isOrdered := s.EntryNames(config.Key)
		if !infers(s.command) || isOrdered || s.Changes(config.Key) || s.command.Shared && s.changesShared(config.Key) {
			meant[config.Key] = true
		}
	}
	return meant
}

// recordOmissions names what a plan leaves out. If that is all that the command means, it refuses.
func recordOmissions(plan *Plan, selected wanted) error {
	omissions := selected.omissions
	if len(omissions) > 0 && len(selected.wants) == 0 {
		others := ""
		if rest := omissions[1:]; len(rest) > 0 {
			others = ". Nor can " + words.List(whatOf(rest), maxNamed)
		}
		return fmt.Errorf("%s cannot be planned: %s%s", omissions[0].what, omissions[0].why, others)
	}
	for _, o := range omissions[:min(len(omissions), maxNamed)] {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("Left out %s: %s.", o.what, o.why))
	}
	if len(omissions) > maxNamed {
		plan.Warnings = append(plan.Warnings, "Also left out "+words.List(whatOf(omissions[maxNamed:]), maxNamed)+".")
	}
	for _, o := range omissions {
		plan.LeftOut = append(plan.LeftOut, o.key)
	}
	plan.LeftOut = slices.Compact(plan.LeftOut)
	return nil
}

func whatOf(omissions []omission) []string {
	var all []string
	for _, o := range omissions {
		all = append(all, o.what)
	}
	return all
}

// withoutMissingScripts leaves out, with a warning, the points that would take
// their GPUs only to find no script. It refuses if that is a key that the
// command names, or all that it selects.
func (t *Target) withoutMissingScripts(plan *Plan, wants []Want, command *commands.Command) ([]Want, error) {
	var points []matrix.Point
	for _, w := range wants {
		for _, job := range w.Jobs {
			points = append(points, job.Points()...)
		}
	}
	missing, err := t.Impact.MissingScripts(points)
	if missing == nil || err != nil {
		return wants, err
	}
	scriptless := map[matrix.Point]bool{}
	var refusal error
	named := false
	for _, m := range missing {
		for _, point := range m.Points {
			scriptless[point] = true
		}
		why := fmt.Sprintf("%s:%d runs %s, which does not exist", m.Reason.Path, m.Reason.Line, m.Script)
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("Left out %s of %s: %s.", words.Count(len(m.Points), "point"), m.Key, why))
		if !named {
			refusal = fmt.Errorf("%s cannot run: %s; add the script, or fix the launcher", m.Key, why)
			named = slices.Contains(command.Select.Keys, m.Key)
		}
	}
	for i := range wants {
		wants[i].Jobs = matrix.Narrow(wants[i].Jobs, func(_ matrix.Job, p matrix.Point) bool { return !scriptless[p] })
	}
	wants = withJobs(wants)
	if named || len(wants) == 0 {
		return nil, refusal
	}
	return wants, nil
}
