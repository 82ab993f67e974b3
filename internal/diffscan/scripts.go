package diffscan

import (
	"maps"
	"slices"
	"sync"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// scriptScan finds what a change does to the files that keys reach.
//
// Each job of the head is walked in both snapshots, so that what differs is due
// to the files alone and not to the job's config.
type scriptScan struct {
	impact     *Impact
	base, head *jobWalker
	changed    []string
	// startMayDiffer means that jobs may start on other launchers or with other variables.
	startMayDiffer bool
	sections       sections

	owners     ownership
	recipients recipients
	contents   *contents
	findings   *findings
	images     []imageChange
	// explained are the files that some job reaches.
	explained map[string]bool
	// ofWorkflows is filesOfWorkflows, which is slow and seldom needed.
	ofWorkflows func() map[string]bool
}

// scanScripts runs the scan, and lists the changed files that neither it nor an earlier scan explains.
func scanScripts(impact *Impact, found *findings, explained map[string]bool) (err error) {
	s := &scriptScan{
		impact: impact, owners: ownership{}, recipients: newRecipients(impact.Head.Catalog), findings: found, explained: explained,
		changed: slices.DeleteFunc(slices.Clone(impact.changed), impact.isConfig), contents: newContents(impact.BaseTree, impact.HeadTree),
	}
	s.ofWorkflows = sync.OnceValue(s.filesOfWorkflows)
	if len(s.changed) == 0 && len(impact.Direct) == 0 {
		return nil
	}
	s.head, err = newJobWalker(impact.HeadTree, impact.Head, impact.Settings, s.changed)
	if err != nil {
		return err
	}
	if err := s.checkChangedConfigs(); err != nil || len(s.changed) == 0 {
		return err
	}
	s.base, err = s.head.forOtherSide(impact.BaseTree, impact.Base, impact.Settings, s.changed)
	if err != nil {
		return err
	}
	if err := s.compareAll(); err != nil {
		return err
	}
	s.applyRules()
	if err := s.explainDeleted(); err != nil {
		return err
	}
	err = s.listUnexplained()
	s.warnOfNoLauncher()
	return err
}

// isConfig reports whether a file is the changelog, or a master file, which counts by its configs.
func (i *Impact) isConfig(name string) bool {
	return name == string(i.Settings.Changelog) || slices.Contains(i.Base.Files, name) || slices.Contains(i.Head.Files, name)
}

// checkChangedConfigs warns of new and changed configs that have no script.
func (s *scriptScan) checkChangedConfigs() error {
	if s.impact.onlyUnreached {
		return nil
	}
	var configs []*matrix.Config
	for _, key := range s.impact.Direct {
		if config := s.impact.Head.Config(key.Name); config != nil && s.findings.configChanges(config) {
			configs = append(configs, config)
		}
	}
	runs, err := s.head.walkConfigs(configs, onlyLaunchers)
	for _, r := range runs {
		s.findings.warn(r.batch.config(), missingWarnings(batchReach{}, r))
	}
	return err
}

func (s *scriptScan) compareAll() error {
	maps.Copy(s.head.declared, s.base.declared)
	s.base.declared = s.head.declared
	s.sections = selectedSections(s.impact.Base.Catalog, s.impact.Head.Catalog)
	wiring := slices.Concat(s.base.workflow.Files, s.head.workflow.Files, []string{s.impact.Base.Runners.Path, s.impact.Head.Runners.Path})
	s.startMayDiffer = slices.ContainsFunc(wiring, s.isChanged) || slices.ContainsFunc(s.changed, s.isLink)

	if s.impact.onlyUnreached {
		return s.explainChanges()
	}
	touched, err := s.findTouchedBatches(s.impact.Head.Configs)
	if err != nil {
		return err
	}
	outcomes := make([]batchResult, len(touched))
	for i, r := range touched {
		outcomes[i], err = s.compareBatch(r.batch, s.editsOwnFile(r))
		if err != nil {
			return err
		}
		s.recipients.add(r.batch.config(), outcomes[i].benchmark.shared)
	}
	for _, o := range outcomes {
		if err := s.report(o); err != nil {
			return err
		}
	}
	return s.classifyImages()
}

// findTouchedBatches records who reaches each file, and lists the batches that reach
// a change. Any other batch runs the same way on both sides.
func (s *scriptScan) findTouchedBatches(configs []*matrix.Config) ([]batchReach, error) {
	deletes := slices.ContainsFunc(s.changed, func(name string) bool { return !s.head.tree.Has(name) })
	severalModels := hasSeveralModels(s.impact.Head.Catalog)
	var touched []batchReach
	for _, config := range configs {
		runs, err := s.head.walkConfigs([]*matrix.Config{config}, onlyFiles)
		if err != nil {
			return nil, err
		}
		for _, after := range runs {
			var before batchReach
			if deletes || s.startMayDiffer {
				before, err = s.base.walk(after.batch, onlyFiles)
			}
			if err != nil {
				return nil, err
			}
			s.owners.add(severalModels, before, after)
			s.markExplained(before, after)
			if s.startMayDiffer || before.any(s.head.reachesChange) || after.any(s.head.reachesChange) {
				touched = append(touched, after)
			}
		}
	}
	return touched, nil
}

// markExplained records the files that some batches reach.
func (s *scriptScan) markExplained(runs ...batchReach) {
	for _, r := range runs {
		for file := range r.files {
			s.explained[file.Path], s.explained[file.Name] = true, true
		}
		for _, reach := range r.reaches {
			for _, name := range reach.Tested {
				s.explained[name] = s.explained[name] || s.base.tree.Has(name) != s.head.tree.Has(name)
			}
		}
	}
}

// batchResult is how a batch differs.
type batchResult struct {
	batch batch
	// evals is what differs when its evals run too. It is only computed if the benchmark has no shared change.
	benchmark, evals difference
	// editsOwn means that one of its own files changes, and mayReroute that its jobs may now pick other files.
	editsOwn, mayReroute bool
}

func (s *scriptScan) compareBatch(b batch, editsOwn bool) (batchResult, error) {
	before, after, err := s.walkBoth(b, walkOptions{})
	if err != nil {
		return batchResult{}, err
	}
	s.findings.warnOnce(s.parseWarnings(after))
	if s.impact.Base.Config(b.config().Key) != nil {
		s.findings.warn(b.config(), missingWarnings(before, after))
	}
	o := batchResult{batch: b, editsOwn: editsOwn}
	o.benchmark, err = s.compareRuns(before, after)
	if err != nil {
		return o, err
	}
	o.mayReroute = o.benchmark.shared != nil && (s.mayPickOtherFiles(before) || s.mayPickOtherFiles(after))
	o.benchmark.addStarts(s.compareStarts(b))
	if o.benchmark.hasShared() {
		return o, nil
	}
	o.evals, err = s.compare(b, walkOptions{evals: true})
	return o, err
}

func (s *scriptScan) editsOwnFile(r batchReach) bool {
	for file := range r.files {
		if s.isChanged(file.Path) && s.owners.owns(file) {
			return true
		}
	}
	return false
}

// mayPickOtherFiles reports whether the jobs of a batch may differ in their own files.
func (s *scriptScan) mayPickOtherFiles(r batchReach) bool {
	for file := range r.files {
		if !file.Unconditional && s.isScriptOrRecipe(file) {
			return true
		}
	}
	return false
}

// compareStarts tells how the workflow and the runners file start the same jobs differently.
func (s *scriptScan) compareStarts(b batch) []sharedChange {
	if !s.startMayDiffer || b[0].Row().Recipe.Path != "" {
		return nil // The recipe scan compares those of a job that has a recipe.
	}
	var changes []sharedChange
	for _, job := range b.singles() {
		changes = append(changes, s.impact.compareEnvironments(s.base.environmentOf(job), s.head.environmentOf(job))...)
		changes = append(changes, s.impact.compareHostMemory(job.points()[0])...)
	}
	return changes
}

// report classifies a batch's changes as direct or advisory, now that all their recipients are known.
func (s *scriptScan) report(o batchResult) error {
	b, config := o.batch, o.batch.config()
	own, shared := s.recipients.split(o.benchmark.shared)
	s.findings.addVariables(config, shared)
	if s.impact.Base.Config(config.Key) == nil {
		return nil
	}
	s.images = append(s.images, o.benchmark.replaced...)
	s.findings.addAdvisory(b, reasonsOf(nil, shared))
	s.findings.evals.add(b, o.evals.sharedReasons())
	mayBeDirect := o.benchmark.own != nil || o.evals.own != nil || own != nil || o.editsOwn || o.mayReroute
	if !mayBeDirect {
		return nil
	}
	// Only such a batch is worth walking job by job, to see which jobs take the changed branches.
	for _, job := range b.singles() {
		if err := s.reportJob(job, own); err != nil {
			return err
		}
	}
	return nil
}

// reportJob decides whether a job is direct. own are the shared changes that only its batch's model receives.
func (s *scriptScan) reportJob(job batch, own []sharedChange) error {
	d, err := s.compare(job, walkOptions{})
	if err != nil {
		return err
	}
	d.addStarts(s.compareStarts(job))
	// Match by path: a single job knows more conditions than its batch, so it may describe a change differently.
	mine, _ := s.recipients.split(d.shared)
	mine = slices.DeleteFunc(mine, func(change sharedChange) bool {
		return !slices.ContainsFunc(own, func(ofBatch sharedChange) bool { return ofBatch.Path == change.Path })
	})
	if reasons := reasonsOf(d.own, mine); reasons != nil {
		s.findings.addDirect(job, reasons, d.switches)
		return nil
	}
	d, err = s.compare(job, walkOptions{evals: true})
	s.findings.ownEvals.add(job, d.own)
	return err
}

func (s *scriptScan) compare(b batch, how walkOptions) (difference, error) {
	before, after, err := s.walkBoth(b, how)
	if err != nil {
		return difference{}, err
	}
	return s.compareRuns(before, after)
}

func (s *scriptScan) walkBoth(b batch, how walkOptions) (before, after batchReach, err error) {
	before, err = s.base.walk(b, how)
	if err != nil {
		return before, after, err
	}
	s.markExplained(before)
	after, err = s.head.walk(b, how)
	return before, after, err
}

func (s *scriptScan) isChanged(name string) bool { return s.head.isChanged(name) }

func (s *scriptScan) isLink(name string) bool {
	before, _ := s.base.tree.Entry(name)
	after, _ := s.head.tree.Entry(name)
	return before.Kind == repo.Symlink || after.Kind == repo.Symlink
}

func covers(patterns []repo.Pattern, name string) bool {
	return slices.ContainsFunc(patterns, func(p repo.Pattern) bool { return p.Covers(name) })
}
