package checks

import (
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// maxHints bounds the "did you mean" hints, which are slow to find. More unknown names than this are not typos.
const maxHints = 50

// unknownName is a name in an entry that matches no key.
type unknownName struct {
	name, nearest string
	line          int
}

// removedName is a name in an entry that matches only removed keys.
type removedName struct {
	*item
	name string
	keys []string
}

// gap is a key, or some scenarios of it, that no new entry covers.
type gap struct {
	*diffscan.Key
	// scenarios is empty for a key that is removed or cannot be read.
	scenarios []string
}

// checkNames resolves an entry's keys and patterns.
func (r *review) checkNames(it *item) {
	for _, value := range asList(it.node.Get(fieldKeys)) {
		name := value.Canonical()
		if it.Retired && r.processor.accepts(fieldRetired) {
			r.checkRetiredName(it, name, value.Line)
			continue
		}
		present, removed := keysMatching(r.Impact.Head.Catalog, name), keysMatching(r.Impact.Base.Catalog, name)
		switch {
		case len(present) > 0:
			r.checkVideo(it, name, value.Line)
			r.checkUnaffectedKeys(it, name, value.Line, present)
		case len(removed) == 0:
			r.reportUnknownName(it, name, value.Line)
		case r.processor.needsStandIn():
			r.reportEntry(Failure, it, value.Line,
				"%s is removed, and %s refuses a name that matches no config; mention it in the description instead", name, r.processor.path)
			r.removedNames = append(r.removedNames, removedName{it, name, removed})
		case r.processor.exists():
			r.reportEntry(Failure, it, value.Line, "%s is removed, so %s takes it only in an entry with %s: true", name, r.processor.path, fieldRetired)
			r.removedNames = append(r.removedNames, removedName{it, name, removed})
		}
		for _, key := range present {
			if named := r.namedBy[key]; len(named) == 0 || named[len(named)-1] != it {
				r.namedBy[key] = append(named, it)
			}
		}
	}
}

// checkVideo fails an entry that names a video-only key but leaves out the video scenario.
// A pattern just skips such a key.
func (r *review) checkVideo(it *item, name string, line int) {
	config := r.Impact.Head.Config(name)
	if config == nil || config.Rows == nil || config.Opaque != nil {
		return
	}
	if !hasDefaultScenario(config) && !it.Includes(matrix.Video) {
		r.reportEntry(Failure, it, line, "%s has only video jobs, so its entry needs %s: [%s]", name, fieldScenarios, matrix.Video)
	}
}

// hasDefaultScenario reports whether an entry without scenario-type would run any of the config's points.
func hasDefaultScenario(config *matrix.Config) bool {
	return slices.ContainsFunc(config.Rows, func(row *matrix.Row) bool { return row.Workload.Scenario != matrix.Video })
}

func keysMatching(catalog *matrix.Catalog, name string) []string {
	var keys []string
	if isPattern(name) {
		for _, config := range catalog.Configs {
			if matches(name, config.Key) {
				keys = append(keys, config.Key)
			}
		}
	} else if catalog.Config(name) != nil {
		keys = append(keys, name)
	}
	return keys
}

func (r *review) reportUnknownName(it *item, name string, line int) {
	m := unknownName{name: name, line: line}
	hint := "; correct or remove it"
	// The base's changelog is loaded already, so reading it cannot fail.
	if wasKey, _ := repo.ChangelogNames(r.Impact.BaseTree, r.path, name); wasKey {
		hint = "; it was removed earlier, so take it out"
	} else if len(r.unknownNames) < maxHints {
		m.nearest = words.Nearest(name, r.Impact.Head.Keys())
	}
	if m.nearest != "" {
		hint = fmt.Sprintf("; did you mean %q?", m.nearest)
	}
	r.unknownNames = append(r.unknownNames, m)
	problem := r.reportEntry(Failure, it, line, "%q matches no config key%s", words.Clip(name, maxQuoted), hint)
	// The hint changes as keys come and go on the base branch, so the id leaves it out.
	problem.findingID = digest("misnomer", name, it.id)
}

// checkUnaffectedKeys warns of a name that matches keys which the pull request does not affect.
func (r *review) checkUnaffectedKeys(it *item, name string, line int, keys []string) {
	unaffected := slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return r.direct[key] != nil || r.advisory[key] != nil
	})
	switch {
	case len(unaffected) == 0:
	case isPattern(name):
		r.reportEntry(Warning, it, line, "%s matches %s that this pull request does not change: %s; narrow it, unless a new run is meant",
			name, words.Count(len(unaffected), "key"), words.List(unaffected, 5))
	case !r.isStandIn(it):
		r.reportEntry(Warning, it, line, "%s is named, but this pull request does not change it; remove it, unless a new run is meant", name)
	}
}

// isStandIn reports whether an entry names its only key just to record the removal of another.
func (r *review) isStandIn(it *item) bool {
	return r.processor.needsStandIn() && len(it.Keys) == 1 && slices.ContainsFunc(r.removedKeys(), it.mentions)
}

// checkCoverage is the rule itself: a new entry for every directly affected key.
func (r *review) checkCoverage() error {
	hasher := newEditHasher(r.Input)
	for i := range r.Impact.Direct {
		key := &r.Impact.Direct[i]
		g, covered := r.gapOf(key)
		r.affected = append(r.affected, Affected{Key: *key, Covered: covered})
		if covered {
			continue
		}
		level, message := r.classifyGap(g)
		problem := r.report(level, r.path, 0, "%s", message)
		problem.Key = key.Name
		if len(key.Reasons) > 0 {
			problem.Path, problem.Line = key.Reasons[0].Path, key.Reasons[0].Line
		}
		if level == Failure {
			id, err := hasher.hashGap(g)
			if err != nil {
				return err
			}
			problem.findingID = id
			r.gaps = append(r.gaps, g)
		}
	}
	return nil
}

func (r *review) gapOf(key *diffscan.Key) (g gap, covered bool) {
	if key.Change == diffscan.Removed {
		return gap{Key: key}, slices.ContainsFunc(r.log.added, func(it *item) bool { return r.recordsRemoval(it, key.Name) })
	}
	entries := r.namedBy[key.Name]
	if len(key.Scenarios()) == 0 {
		return gap{Key: key}, slices.ContainsFunc(entries, (*item).Measures)
	}
	uncovered := slices.DeleteFunc(key.Scenarios(), func(scenario string) bool {
		return slices.ContainsFunc(entries, func(it *item) bool { return it.covers(key, scenario) })
	})
	return gap{key, uncovered}, len(uncovered) == 0
}

// covers reports whether an entry that names a key runs what changes in one of its scenarios.
func (e Entry) covers(key *diffscan.Key, scenario string) bool {
	switch {
	case !e.Includes(scenario):
		return false
	case slices.Contains(measuredScenarios(key), scenario):
		return e.Measures()
	case hasScenario(key.Evals, scenario):
		return e.RunsEvals()
	}
	return true // Points are only dropped.
}

// measuredScenarios lists the scenarios in which a key has benchmarks to rerun.
func measuredScenarios(key *diffscan.Key) []string {
	return slices.DeleteFunc(key.Scenarios(), func(scenario string) bool {
		return !slices.Contains(key.Opaque, scenario) && !hasScenario(key.New, scenario) && !hasScenario(key.Altered, scenario)
	})
}

func hasScenario(points []matrix.Point, scenarios ...string) bool {
	return slices.ContainsFunc(points, func(p matrix.Point) bool { return slices.Contains(scenarios, p.Workload.Scenario) })
}

// isUnderstood reports whether the points of all the gap's scenarios are known.
func (g gap) isUnderstood() bool {
	return !slices.ContainsFunc(g.scenarios, func(name string) bool { return slices.Contains(g.Opaque, name) })
}

// hasBenchmarks reports whether there may be benchmarks to rerun.
func (g gap) hasBenchmarks() bool {
	return len(g.scenarios) == 0 || !g.isUnderstood() || hasScenario(g.Points(), g.scenarios...)
}

// onlyRemoves reports whether all that is uncovered is the removal of points.
func (g gap) onlyRemoves() bool {
	return g.Change == diffscan.Removed || !g.hasBenchmarks() && !hasScenario(g.Evals, g.scenarios...)
}

// onlyEvals reports whether all that is uncovered is a change that only evals receive.
func (g gap) onlyEvals() bool { return !g.hasBenchmarks() && !hasScenario(g.Dropped, g.scenarios...) }

// classifyGap returns the level and the message of the problem that a gap is reported as.
func (r *review) classifyGap(g gap) (Level, string) {
	switch {
	case g.onlyRemoves():
		return r.classifyRemoval(r.gapMessage(g))
	case isUnreadable(r.Impact.Base.Config(g.Name)) && !isUnreadable(r.Impact.Head.Config(g.Name)):
		return Warning, fmt.Sprintf("%s cannot be read on the base branch, so what changes is unknown; name it in a new entry if this is more than a repair", g.Name)
	}
	return Failure, r.gapMessage(g)
}

// gapMessage says why the new entries do not cover a key.
func (r *review) gapMessage(g gap) string {
	entries, scenarios := r.namedBy[g.Name], strings.Join(g.scenarios, " and ")
	isInScope := slices.ContainsFunc(entries, func(it *item) bool { return len(g.scenarios) == 0 || slices.ContainsFunc(g.scenarios, it.Includes) })
	switch {
	case g.Change == diffscan.Removed:
		return r.removalMessage(g.Name)
	case len(entries) == 0 && g.onlyEvals():
		return fmt.Sprintf("the evals of %s change, but no new entry in %s names it", g.Name, r.path)
	case len(entries) == 0:
		return fmt.Sprintf("%s is %s, but no new entry in %s names it", g.Name, g.Change, r.path)
	case isInScope && g.hasBenchmarks():
		return fmt.Sprintf("%s is %s, but its entry asks for evals only, so it would not be measured anew; name it in an entry without %s or %s",
			g.Name, g.Change, fieldEvalsOnly, fieldAllEvals)
	case isInScope:
		return fmt.Sprintf("the evals of %s change, but its entry runs none; name it in an entry without %s or %s", g.Name, fieldNoEvals, fieldAppendOnly)
	case slices.Contains(g.scenarios, matrix.Video):
		return fmt.Sprintf("%s is %s in %s, which an entry covers only if its %s says so", g.Name, g.Change, scenarios, fieldScenarios)
	}
	return fmt.Sprintf("%s is %s in %s, which the %s of its new entry leaves out", g.Name, g.Change, scenarios, fieldScenarios)
}
