package checks

import (
	"regexp"
	"slices"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

var locationPattern = regexp.MustCompile(`\bline \d+|\S+\.ya?ml\b`)

// withoutLocations strips line numbers and file names from a message, because they change when text moves.
func withoutLocations(message string) string { return locationPattern.ReplaceAllString(message, "") }

// checkConfigs reports errors in the configs. Only new ones fail the check.
func (r *review) checkConfigs() {
	base, head := r.Impact.Base, r.Impact.Head
	if len(r.Impact.Direct) == 0 && !r.editsConfigs() {
		return
	}
	inherited, failed := map[string]int{}, map[string]bool{}
	for _, fileErr := range base.Errors {
		inherited[withoutLocations(fileErr.Message)]++
	}
	for _, fileErr := range head.Errors {
		cause := withoutLocations(fileErr.Message)
		inherited[cause]--
		if inherited[cause] >= 0 || r.isInUnreadableBaseConfig(fileErr) {
			r.report(Warning, fileErr.Path, fileErr.Line, "%s (the base branch has this error too)", fileErr.Message)
		} else {
			r.report(Failure, fileErr.Path, fileErr.Line, "%s", fileErr.Message)
			failed[fileErr.Path] = true
		}
	}
	for _, fileErr := range base.Errors {
		if cause := withoutLocations(fileErr.Message); inherited[cause] > 0 {
			inherited[cause]--
			r.report(Warning, fileErr.Path, 0, "the base branch's version has an error, so it was compared block by block: %s", fileErr.Message)
		}
	}
	if base.Runners.Path != "" && head.Runners.Path == "" {
		r.report(Failure, base.Runners.Path, 0, "the runners file is removed, and the generator needs it; put it back, or name its new place under runners in %s", repo.SettingsPath)
	}
	// The parser stops at its first error, so an old error can hide a new one.
	for _, key := range r.Impact.Direct {
		after := head.Config(key.Name)
		becameUnreadable := isUnreadable(after) && !isUnreadable(base.Config(key.Name))
		if becameUnreadable && !failed[after.Path] {
			r.report(Failure, after.Path, after.Line, "%s can no longer be read; mend the first fault in this file to see why", key.Name)
		}
	}
	r.reportFileErrors(base.Repeats, head.Repeats)
	r.checkGeneratorRules()
}

// reportFileErrors reports the head's errors: as warnings if the base has them too, otherwise as failures.
func (r *review) reportFileErrors(base, head []*yamldoc.Error) {
	inherited := map[string]int{}
	for _, fileErr := range base {
		inherited[fileErr.Message]++
	}
	for _, fileErr := range head {
		if inherited[fileErr.Message] == 0 {
			r.report(Failure, fileErr.Path, fileErr.Line, "%s", fileErr.Message)
			continue
		}
		inherited[fileErr.Message]--
		r.report(Warning, fileErr.Path, fileErr.Line, "%s (the base branch has this error too)", fileErr.Message)
	}
}

// checkOpaque warns of the parts of changed keys that could only be compared by value.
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

// isInUnreadableBaseConfig reports whether an error is in a config that is unreadable and
// unchanged. In the base, another error may have hidden this one.
func (r *review) isInUnreadableBaseConfig(fileErr *yamldoc.Error) bool {
	if len(r.Impact.Base.Errors) == 0 {
		return false
	}
	for _, config := range slices.Backward(r.Impact.Head.Configs) {
		if config.Path == fileErr.Path && config.Line <= fileErr.Line {
			return isUnreadable(config) && r.direct[config.Key] == nil
		}
	}
	return false
}

// checkGeneratorRules warns of configs that the generator would refuse. It is silent if the base
// fails validation too, or the schema changes: the generator then has rules that we do not know.
func (r *review) checkGeneratorRules() {
	base, head := r.Impact.Base, r.Impact.Head
	if !r.editsConfigs() || base.Dialect.Schema != head.Dialect.Schema {
		return
	}
	objections := head.ValidationErrors()
	if len(objections) == 0 || len(base.ValidationErrors()) > 0 {
		return
	}
	for _, objection := range objections {
		r.report(Warning, objection.Path, objection.Line, "%s (the generator is likely to refuse this)", objection.Message)
	}
}
