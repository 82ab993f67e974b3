package diffscan

import (
	"path"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// scriptScan finds what a change does to the files that keys reach.
//
// Each job of the head is walked in both snapshots, so that what differs is due
// to the files alone and not to the job's config.
type scriptScan struct {
	impact     *Impact
	settings   repo.ScriptSettings
	base, head *site
	changed    []string
	// rewired means that jobs may start differently: on other launchers or with other variables.
	rewired bool

	// retired is the reach, in the base, of the configs that change or go.
	owners, retired ownership
	contents        *contents
	findings        findings
	images          []imageChange
}

func scanScripts(impact *Impact, base *repo.Snapshot, settings repo.Settings) (err error) {
	s := &scriptScan{impact: impact, settings: settings.Scripts, owners: ownership{}, findings: newFindings(impact)}
	s.changed = slices.DeleteFunc(repo.Changed(base, impact.tree), func(name string) bool {
		return path.Ext(name) == ".md" || name == string(settings.Changelog) ||
			slices.Contains(impact.Base.Files, name) || slices.Contains(impact.Head.Files, name)
	})
	if len(s.changed) == 0 && len(impact.Direct) == 0 {
		return nil
	}
	if s.head, err = newSite(impact.tree, impact.Head, settings, s.changed); err != nil {
		return err
	}
	if err := s.checkChangedConfigs(); err != nil {
		return err
	}
	if len(s.changed) > 0 {
		if s.base, err = newSite(base, impact.Base, settings, s.changed); err != nil {
			return err
		}
		if err := s.compareAll(); err != nil {
			return err
		}
	}
	s.findings.settle()
	return nil
}

// checkChangedConfigs warns of new and changed configs that have no script.
func (s *scriptScan) checkChangedConfigs() error {
	var configs []*matrix.Config
	for _, key := range s.impact.Direct {
		if config := s.impact.Head.Config(key.Name); config != nil && s.findings.configChanges(config) {
			configs = append(configs, config)
		}
	}
	s.head.extent = shell.OnlyLaunchers
	runs, err := s.head.walkConfigs(configs)
	for _, r := range runs {
		s.findings.warn(r.batch.config(), missingWarnings(run{}, r))
	}
	return err
}

func (s *scriptScan) compareAll() error {
	for name := range s.base.declared {
		s.head.declared[name] = true
	}
	s.base.declared = s.head.declared
	s.contents = newContents(s.base.tree, s.head.tree)
	wiring := slices.Concat(s.base.workflow.Files, s.head.workflow.Files, []string{s.impact.Base.Runners.Path, s.impact.Head.Runners.Path})
	s.rewired = slices.ContainsFunc(wiring, s.isChanged) || slices.ContainsFunc(s.changed, s.isLink)
	s.head.extent = shell.TowardChanges

	runs, err := s.head.walkConfigs(s.impact.Head.Configs)
	if err != nil {
		return err
	}
	if s.owners.add(runs...); slices.ContainsFunc(s.changed, s.recipesMayName) {
		s.base.openData, s.head.openData = true, true
		if runs, err = s.head.walkConfigs(s.impact.Head.Configs); err != nil {
			return err
		}
		s.owners.add(runs...)
	}
	s.base.extent, s.head.extent = shell.LaunchersAndChanges, shell.LaunchersAndChanges
	befores := make([]run, len(runs))
	for i, r := range runs {
		if !s.mayDiffer(r) {
			continue
		}
		if befores[i], runs[i], err = s.walkBoth(r.batch); err != nil {
			return err
		}
	}
	s.owners.add(slices.Concat(befores, runs)...)
	for i, after := range runs {
		if err := s.compareBatch(befores[i], after); err != nil {
			return err
		}
	}
	if err := s.settleImages(); err != nil {
		return err
	}
	s.applyRules()
	return s.listUnreached()
}

func (s *scriptScan) isChanged(name string) bool {
	_, found := slices.BinarySearch(s.changed, name)
	return found
}

func (s *scriptScan) isLink(name string) bool {
	before, _ := s.base.tree.Entry(name)
	after, _ := s.head.tree.Entry(name)
	return before.Kind == repo.Symlink || after.Kind == repo.Symlink
}

func (s *scriptScan) isWatched(name string) bool { return covers(s.settings.Watch, name) }

func covers(patterns []repo.Pattern, name string) bool {
	return slices.ContainsFunc(patterns, func(p repo.Pattern) bool { return p.Covers(name) })
}

// recipesMayName reports whether a changed file makes it worth reading every
// recipe, of which there are hundreds: it is an edited script or program that is
// neither a launcher nor named by a job, or what such a script may use.
func (s *scriptScan) recipesMayName(name string) bool {
	_, was := s.base.tree.Entry(name)
	entry, is := s.head.tree.Entry(name)
	u := s.owners[name]
	return was && is && (s.isWatched(name) || u != nil) && entry.Kind != repo.Symlink && !shell.IsYAML(name) &&
		(u == nil || !u.computed && !u.isLauncher)
}

// mayDiffer reports whether a run of the head has one in the base that is worth comparing with.
func (s *scriptScan) mayDiffer(r run) bool {
	return s.impact.Base.Config(r.batch.config().Key) != nil && (s.rewired || r.any(func(reach *shell.Reach) bool { return reach.Touched }))
}

func (s *scriptScan) walkBoth(b batch) (before, after run, err error) {
	if before, err = s.base.walk(b); err == nil {
		after, err = s.head.walk(b)
	}
	return before, after, err
}

func (s *scriptScan) compareBatch(before, after run) error {
	config := after.batch.config()
	s.findings.warnOnce(s.parseWarnings(after))
	if before.batch == nil {
		return nil
	}
	s.findings.warn(config, missingWarnings(before, after))
	all, err := s.compareRuns(before, after)
	if err != nil {
		return err
	}
	s.findings.advise(after.batch, slices.Concat(all.shared, s.compareVariables(after.batch)))
	s.images = append(s.images, all.replaced...)
	s.findings.unseen(after.batch, slices.Concat(all.unseen, all.own))
	mayReroute := all.shared != nil && (s.hasChoice(before) || s.hasChoice(after))
	if all.own == nil && !mayReroute || len(after.batch) == 1 {
		s.findings.alter(after.batch, all)
		return nil
	}
	// Only now is it worth asking which of the jobs take the changed branches.
	for _, job := range after.batch.singles() {
		if before, after, err = s.walkBoth(job); err != nil {
			return err
		}
		one, err := s.compareRuns(before, after)
		if err != nil {
			return err
		}
		s.findings.alter(job, one)
	}
	return nil
}

// hasChoice reports whether the jobs of a run may differ in their own files.
func (s *scriptScan) hasChoice(r run) bool {
	for file := range r.files {
		if !file.Certain && s.isRouted(file) {
			return true
		}
	}
	return false
}

// compareVariables tells how the workflow starts the same jobs differently.
// A variable that is only added or dropped shows in the scripts that use it.
func (s *scriptScan) compareVariables(b batch) (reasons []Reason) {
	if !s.rewired {
		return nil
	}
	before := s.base.workflow.Variables(b, "")
	for name, value := range s.head.workflow.Variables(b, "") {
		if old := before[name]; old != value && old != "" && value != "" && !strings.Contains(old+value, shell.Unknown) {
			if file, line := s.head.workflow.Where(b[0], name); file != "" {
				reasons = append(reasons, Reason{Path: file, Line: line, Detail: describeEdit(name, old, value)})
			}
		}
	}
	slices.SortFunc(reasons, func(a, b Reason) int { return strings.Compare(a.Detail, b.Detail) })
	return reasons
}

// applyRules adds what the settings' path rules say.
func (s *scriptScan) applyRules() {
	for _, rule := range s.settings.Rules {
		var reasons []Reason
		for _, name := range s.changed {
			if covers(rule.Paths, name) {
				reasons = append(reasons, Reason{Path: name, Detail: "changes " + name})
			}
		}
		for _, config := range s.impact.Head.Configs {
			if reasons == nil || !covers(rule.Keys, config.Key) || s.impact.Base.Config(config.Key) == nil {
				continue
			}
			for _, b := range s.head.batches(config) {
				if rule.Advisory {
					s.findings.advise(b, reasons)
				} else {
					s.findings.alter(b, difference{own: reasons})
				}
			}
		}
	}
}

// listUnreached lists the watched files of the head that change and that no key reaches.
func (s *scriptScan) listUnreached() error {
	for _, name := range s.changed {
		_, exists := s.head.tree.Entry(name)
		ruled := slices.ContainsFunc(s.settings.Rules, func(rule repo.PathRule) bool { return covers(rule.Paths, name) })
		if !s.isWatched(name) || ruled || s.owners[name] != nil {
			continue
		}
		if target, err := s.head.tree.Resolve(name); err == nil && s.owners[target] != nil {
			continue
		}
		if !exists {
			if reached, err := s.reachedByRetired(name); err != nil {
				return err
			} else if reached {
				continue
			}
		}
		s.impact.Unreached = append(s.impact.Unreached, name)
	}
	return nil
}

// reachedByRetired reports whether a deleted file went with the configs that reached it.
func (s *scriptScan) reachedByRetired(name string) (bool, error) {
	if s.retired == nil {
		var configs []*matrix.Config
		for _, key := range s.impact.Direct {
			if config := s.impact.Base.Config(key.Name); config != nil {
				configs = append(configs, config)
			}
		}
		runs, err := s.base.walkConfigs(configs)
		if err != nil {
			return false, err
		}
		s.retired = ownership{}
		s.retired.add(runs...)
	}
	return s.retired[name] != nil, nil
}
