package checks

import (
	"regexp"
	"slices"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

var place = regexp.MustCompile(`\bline \d+|\S+\.ya?ml\b`)

// placeless is a message without the lines and files that it mentions, which move.
func placeless(message string) string { return place.ReplaceAllString(message, "") }

// checkConfigs reports the faults in the configs, failing only for new ones.
func (r *review) checkConfigs() {
	base, head := r.Impact.Base, r.Impact.Head
	if len(r.Impact.Direct) == 0 && !r.editsConfigs() {
		return
	}
	inherited, failed := map[string]int{}, map[string]bool{}
	for _, fault := range base.Faults {
		inherited[placeless(fault.Message)]++
	}
	for _, fault := range head.Faults {
		cause := placeless(fault.Message)
		if inherited[cause]--; inherited[cause] >= 0 || r.liesInOldDamage(fault) {
			r.report(Warning, fault.Path, fault.Line, "%s (the base branch has this fault too)", fault.Message)
		} else {
			r.report(Failure, fault.Path, fault.Line, "%s", fault.Message)
			failed[fault.Path] = true
		}
	}
	for _, fault := range base.Faults {
		if cause := placeless(fault.Message); inherited[cause] > 0 {
			inherited[cause]--
			r.report(Warning, fault.Path, 0, "the base branch's version has a fault, so it was compared block by block: %s", fault.Message)
		}
	}
	if base.Runners.Path != "" && head.Runners.Path == "" {
		r.report(Failure, base.Runners.Path, 0, "the runners file is removed, and the generator needs it; put it back, or name its new place under runners in %s", repo.SettingsPath)
	}
	// A parser stops at its first fault, so an old one can hide a new one.
	for _, key := range r.Impact.Direct {
		if after := head.Config(key.Name); isUnreadable(after) && !isUnreadable(base.Config(key.Name)) && !failed[after.Path] {
			r.report(Failure, after.Path, after.Line, "%s can no longer be read; mend the first fault in this file to see why", key.Name)
		}
	}
	r.reportNewFaults(base.Repeats, head.Repeats)
	r.checkObjections()
}

// reportNewFaults fails for the head's faults that the base lacks, and warns of the others.
func (r *review) reportNewFaults(base, head []*yamldoc.Error) {
	inherited := map[string]int{}
	for _, fault := range base {
		inherited[fault.Message]++
	}
	for _, fault := range head {
		if inherited[fault.Message] == 0 {
			r.report(Failure, fault.Path, fault.Line, "%s", fault.Message)
			continue
		}
		inherited[fault.Message]--
		r.report(Warning, fault.Path, fault.Line, "%s (the base branch has this fault too)", fault.Message)
	}
}

// checkOpaque names the parts of changed keys that could only be compared by value.
func (r *review) checkOpaque() {
	for _, key := range r.Impact.Direct {
		config := r.Impact.Head.Config(key.Name)
		if config == nil {
			continue
		}
		for _, part := range config.Opaque {
			if slices.Contains(key.Opaque, part.Scenario) {
				r.report(Warning, config.Path, part.Line, "%s has %s, which sweepbot compares by value and cannot run", key.Name, part)
			}
		}
	}
}

func isUnreadable(config *matrix.Config) bool { return config != nil && config.Unreadable != "" }

func (r *review) editsConfigs() bool {
	base, head := r.Impact.Base, r.Impact.Head
	paths := slices.Concat(base.Files, head.Files, []string{base.Runners.Path, head.Runners.Path})
	return slices.ContainsFunc(paths, func(path string) bool { return !sameFile(r.Impact.BaseTree, r.Impact.HeadTree, path) })
}

// liesInOldDamage reports whether a fault is in a config that is just as
// unreadable in the base, where another fault may have hidden it.
func (r *review) liesInOldDamage(fault *yamldoc.Error) bool {
	if len(r.Impact.Base.Faults) == 0 {
		return false
	}
	for _, config := range slices.Backward(r.Impact.Head.Configs) {
		if config.Path == fault.Path && config.Line <= fault.Line {
			return isUnreadable(config) && r.direct[config.Key] == nil
		}
	}
	return false
}

// checkObjections warns of what the generator would refuse. If it would refuse
// the base as well, or the schema changes, its rules are not the ones that we know.
func (r *review) checkObjections() {
	base, head := r.Impact.Base, r.Impact.Head
	if !r.editsConfigs() || base.Dialect.Schema != head.Dialect.Schema {
		return
	}
	objections := head.Objections()
	if len(objections) == 0 || len(base.Objections()) > 0 {
		return
	}
	for _, objection := range objections {
		r.report(Warning, objection.Path, objection.Line, "%s (the generator is likely to refuse this)", objection.Message)
	}
}
