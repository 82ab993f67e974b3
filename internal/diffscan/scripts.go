package diffscan

import (
	"fmt"
	"maps"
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
	rewired  bool
	sections sections

	// retired is the reach, in the base, of the configs that change or go.
	owners, retired ownership
	contents        *contents
	findings        *findings
	// explained is nil unless the project has recipes.
	explained map[string]bool
	images    []imageChange
}

// scanScripts lists no file as unreached that is explained already.
func scanScripts(impact *Impact, found *findings, explained map[string]bool) (err error) {
	base, settings := impact.BaseTree, impact.Settings
	s := &scriptScan{impact: impact, settings: settings.Scripts, owners: ownership{}, findings: found, explained: explained}
	s.changed = slices.DeleteFunc(slices.Clone(impact.changed), impact.isInert)
	if len(s.changed) == 0 && len(impact.Direct) == 0 {
		return nil
	}
	s.head, err = newSite(impact.HeadTree, impact.Head, settings, s.changed)
	if err != nil {
		return err
	}
	if err := s.checkChangedConfigs(); err != nil {
		return err
	}
	if len(s.changed) == 0 {
		return nil
	}
	s.base, err = s.head.counterpart(base, impact.Base, settings, s.changed)
	if err != nil {
		return err
	}
	return s.compareAll()
}

// isInert reports whether a file is one that bears on no job, even if a script
// names it: a document, the changelog, or a master file, which counts by its configs.
func (i *Impact) isInert(name string) bool {
	return path.Ext(name) == ".md" && !isRuled(i.Settings.Scripts.Rules, name) || name == string(i.Settings.Changelog) ||
		slices.Contains(i.Base.Files, name) || slices.Contains(i.Head.Files, name)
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
	maps.Copy(s.head.declared, s.base.declared)
	s.base.declared = s.head.declared
	s.contents = newContents(s.base.tree, s.head.tree)
	s.sections = selectedSections(s.impact.Base.Catalog, s.impact.Head.Catalog)
	wiring := slices.Concat(s.base.workflow.Files, s.head.workflow.Files, []string{s.impact.Base.Runners.Path, s.impact.Head.Runners.Path})
	s.rewired = slices.ContainsFunc(wiring, s.isChanged) || slices.ContainsFunc(s.changed, s.isLink)

	runs, err := s.survey()
	if err != nil {
		return err
	}
	befores, err := s.walkBase(runs)
	if err != nil {
		return err
	}
	s.owners.add(hasSeveralModels(s.impact.Head.Catalog), slices.Concat(befores, runs)...)
	for i, after := range runs {
		if err := s.compareBatch(befores[i], after); err != nil {
			return err
		}
	}
	if err := s.settleImages(); err != nil {
		return err
	}
	s.applyRules()
	if err := s.listUnreached(); err != nil {
		return err
	}
	if s.explained == nil && len(s.owners) == 0 && len(runs) > 0 && s.impact.Unreached != nil {
		s.warnOfNoLauncher(runs[0].batch)
	}
	return nil
}

// warnOfNoLauncher keeps a repository of another layout from passing in silence.
func (s *scriptScan) warnOfNoLauncher(b batch) {
	for _, nodes := range s.head.pool(b.config().Runner) {
		for _, start := range s.head.starts(b, s.head.workflow.Group(b), nodes) {
			s.findings.warnOnce([]Reason{{Path: s.impact.Unreached[0], Detail: fmt.Sprintf(
				"no key is seen to reach this file, as a launcher such as %s does not exist; name yours under scripts.launchers in %s",
				strings.ReplaceAll(start.entry, shell.Unknown, "*"), repo.SettingsPath)}})
			return
		}
	}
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
	s.findings.advise(after.batch, all.shared)
	if after.batch[0].Row().Recipe.Path == "" { // The recipe scan compares all of a job's variables.
		s.findings.advise(after.batch, s.compareVariables(after.batch))
	}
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
	before := s.base.workflow.Group(b).Variables("")
	for name, value := range s.head.workflow.Group(b).Variables("") {
		if old := before[name]; old != value && old != "" && value != "" && !strings.Contains(old+value, shell.Unknown) {
			if file, line := s.head.workflow.Where(b[0], name); file != "" {
				reasons = append(reasons, Reason{Path: file, Line: line, Detail: describeEdit(name, old, value)})
			}
		}
	}
	slices.SortFunc(reasons, func(a, b Reason) int { return strings.Compare(a.Detail, b.Detail) })
	return reasons
}
