package diffscan

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"sweepbot/internal/diffscan/follow"
	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/diffscan/workflow"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// jobWalker walks the jobs of one snapshot, from the workflow through the launchers to the files that they reach.
type jobWalker struct {
	tree      *repo.Snapshot
	generator matrix.Generator
	workflow  *workflow.Workflow
	reader    *shell.Reader
	launchers []*shell.Word
	pools     map[string][][]string
	// declared are the variables that are empty, and not unknown, unless the job is given them.
	declared   map[string]bool
	follower   *follow.Follower
	vocabulary vocabulary
	// workflowLinks caches the files that workflow steps name, by the steps' texts.
	workflowLinks map[string][]follow.Link
	// changed are the paths whose steps are kept, in sorted order.
	changed []string
	layout  func() string
}

func newJobWalker(tree *repo.Snapshot, generator matrix.Generator, settings repo.Settings, changed []string) (*jobWalker, error) {
	flow, err := workflow.Read(tree, settings)
	if err != nil {
		return nil, err
	}
	return newJobWalkerFor(flow, tree, generator, settings, changed)
}

// forOtherSide makes the walker for the other side of a change. It reuses the workflow if that is unchanged.
func (s *jobWalker) forOtherSide(tree *repo.Snapshot, generator matrix.Generator, settings repo.Settings, changed []string) (*jobWalker, error) {
	for _, name := range s.workflow.Files {
		here, _ := s.tree.Entry(name)
		there, _ := tree.Entry(name)
		if here != there || here.Kind != repo.File || here.ID == "" {
			return newJobWalker(tree, generator, settings, changed)
		}
	}
	return newJobWalkerFor(s.workflow, tree, generator, settings, changed)
}

func newJobWalkerFor(flow *workflow.Workflow, tree *repo.Snapshot, generator matrix.Generator, settings repo.Settings, changed []string) (*jobWalker, error) {
	// Config files are not followed: a program that reads them takes only its own job's part.
	follower := follow.New(tree, generator.Project.Folder, generator.SetupFolder(), func(name string) bool {
		isConfig := name == generator.Runners.Path || slices.Contains(generator.Files, name)
		return isConfig || name == generator.Project.Changelog || isWorkflow(name)
	})
	s := &jobWalker{
		tree: tree, generator: generator, workflow: flow, reader: shell.NewReader(tree, generator.Project.Folder, follower, changed),
		follower: follower, vocabulary: newVocabulary(generator.Catalog), workflowLinks: map[string][]follow.Link{},
		declared: map[string]bool{}, pools: map[string][][]string{}, changed: changed,
	}
	s.layout = sync.OnceValue(s.layoutDigest)
	for _, launcher := range settings.Scripts.Launchers {
		word, err := shell.ParseWord(string(launcher))
		if err != nil {
			return nil, fmt.Errorf("scripts.launchers: %w", err)
		}
		s.launchers = append(s.launchers, word)
	}
	for _, name := range flow.Declared() {
		s.declared[name] = true
	}
	for _, config := range generator.Configs {
		for _, row := range config.Rows {
			for name := range workflow.Settings(row) {
				s.declared[name] = true
			}
		}
	}
	return s, nil
}

// batch is a group of one key's jobs that are walked together, with the variables that
// differ between them unknown. The walk reaches all that any of the jobs does.
type batch []matrix.Job

// batches groups a config's jobs by what usually selects their files.
func (s *jobWalker) batches(config *matrix.Config) []batch {
	type kind struct{ scenario, speculation, settings string }
	var batches []batch
	for _, rows := range matrix.GroupBy(config.Rows, func(row *matrix.Row) kind {
		return kind{row.Workload.Scenario, row.SpecDecoding, strings.Join(row.AdditionalSettings(), " ")}
	}) {
		var jobs batch
		for _, row := range rows {
			jobs = append(jobs, s.generator.JobsOf(row)...)
		}
		if jobs != nil {
			batches = append(batches, jobs)
		}
	}
	return batches
}

func (b batch) config() *matrix.Config { return b[0].Row().Config }

func (b batch) points() (points []matrix.Point) {
	for _, job := range b {
		points = append(points, job.Points()...)
	}
	return points
}

func (b batch) singles() []batch { return slices.Collect(slices.Chunk(b, 1)) }

// batchReach is what a batch reaches through each launcher of its pool.
type batchReach struct {
	batch   batch
	reaches []*shell.Reach
	// nodes has the node of each reach.
	nodes []string
}

func (r batchReach) any(holds func(*shell.Reach) bool) bool {
	return slices.ContainsFunc(r.reaches, holds)
}

func (r batchReach) files(yield func(*shell.File) bool) {
	for _, reach := range r.reaches {
		for _, file := range reach.Files {
			if !yield(file) {
				return
			}
		}
	}
}

// onlyTested lists the paths whose existence the batch tests, but which it does not read.
func (r batchReach) onlyTested() []string {
	var names []string
	for _, reach := range r.reaches {
		reached := byPath(reach.Files)
		names = append(names, slices.DeleteFunc(slices.Clone(reach.Tested), func(name string) bool { return reached[name] != nil })...)
	}
	return names
}

// walkOptions say what a walk covers. The zero value walks the benchmark, and keeps the steps of changed files.
type walkOptions struct {
	shell.Start
	evals bool
}

var (
	onlyLaunchers = walkOptions{Start: shell.Start{OnlyLaunchers: true, OnlyFiles: true}}
	onlyFiles     = walkOptions{Start: shell.Start{OnlyFiles: true}, evals: true}
	allSteps      = walkOptions{Start: shell.Start{KeepAll: true}}
)

// walk follows a batch from every launcher that it may start at.
func (s *jobWalker) walk(b batch, within walkOptions) (batchReach, error) {
	r := batchReach{batch: b}
	group := s.workflow.Group(b)
	how := within.Start
	if within.evals {
		group = group.WithEvals()
	}
	how.IsNamedAfterJob = func(name string) bool { return s.vocabulary.isNamedAfter(b[0].Row(), name) }
	hasSteps := !how.OnlyLaunchers && b[0].Row().Recipe.Path == ""
	if hasSteps {
		how.WorkflowFiles = s.workflowFiles(group)
	}
	for _, alike := range s.pool(b.config().Runner) {
		for _, start := range s.entryPoints(b, group, alike) {
			how.Variables = start.variables
			how.Declared = s.declared
			how.Computed = start.byModel
			if hasSteps {
				how.Workflow = group.Steps(start.variables["RUNNER_NAME"], start.variables)
			}
			reach, err := s.walkEntry(start.entry, how, b[0].Row())
			if err != nil {
				return r, err
			}
			r.reaches = append(r.reaches, reach)
			r.nodes = append(r.nodes, start.variables["RUNNER_NAME"])
		}
	}
	return r, nil
}

// pool groups the nodes of a label by all but their number, since
// such nodes share a launcher.
func (s *jobWalker) pool(label string) [][]string {
	if s.pools[label] == nil {
		nodes := s.generator.Runners.Nodes(label)
		if nodes == nil {
			nodes = s.guessNodes(label)
		}
		s.pools[label] = matrix.GroupBy(nodes, func(node string) string { return strings.TrimRight(node, "0123456789") })
		if len(s.pools[label]) > maxNodeKinds {
			s.pools[label] = matrix.GroupBy(nodes, func(node string) (entries string) {
				for _, launcher := range s.launchers {
					entries += s.entryOn(node, launcher) + "\n"
				}
				return entries
			})
		}
	}
	return s.pools[label]
}

// assignments lists as NAME=value what a job starts with on any node.
func (s *jobWalker) assignments(job matrix.Job) (all []string) {
	for name, value := range s.workflow.Group(batch{job}).Variables("") {
		all = append(all, name+"="+value)
	}
	return all
}

// entries lists the launchers of a label, as far as its nodes decide them.
func (s *jobWalker) entries(label string) (entries []string) {
	for _, nodes := range s.pool(label) {
		for _, launcher := range s.launchers {
			entries = append(entries, path.Clean(s.entryOn(nodes[0], launcher)))
		}
	}
	return asSet(entries)
}

// Past this many kinds of node in a pool, those of one launcher are walked as one.
const maxNodeKinds = 64

// entryOn is a launcher's path as far as the node decides it.
func (s *jobWalker) entryOn(node string, launcher *shell.Word) string {
	return s.reader.InProject(s.reader.Expand(launcher, map[string]string{"RUNNER_NAME": node}))
}

// guessNodes invents nodes for a label that the runners file lacks, as the real ones
// are known only to GitHub. A label such as cluster:b200-large gets the launchers
// that are named after b200-large, or else after b200.
func (s *jobWalker) guessNodes(label string) []string {
	for stem := label[strings.LastIndex(label, ":")+1:]; stem != ""; stem = stem[:max(strings.LastIndex(stem, "-"), 0)] {
		if nodes := s.nodesNamed(stem); nodes != nil {
			return nodes
		}
	}
	return []string{label}
}

func (s *jobWalker) nodesNamed(stem string) (nodes []string) {
	for _, launcher := range s.launchers {
		before, after, _ := strings.Cut(s.entryOn(stem+shell.Unknown, launcher), shell.Unknown)
		for _, name := range s.tree.Under(path.Dir(before)) {
			rest, starts := strings.CutPrefix(name, before)
			rest, ends := strings.CutSuffix(rest, after)
			endsAtWord := rest == "" || rest[0] == '-'
			if starts && ends && strings.HasSuffix(before, stem) && endsAtWord {
				nodes = append(nodes, stem+rest)
			}
		}
	}
	return nodes
}

type entryPoint struct {
	entry     string
	variables map[string]string
	// byModel means that the entry is named after the job's model.
	byModel bool
}

// entryPoints gives a batch's launchers on some nodes. It merges the nodes, unless a launcher's path depends on which it is.
func (s *jobWalker) entryPoints(b batch, group workflow.Group, nodes []string) (starts []entryPoint) {
	node := nodes[0]
	for _, other := range nodes[1:] {
		node = workflow.CommonPrefix(node, other)
	}
	variables := group.Variables(node)
	for _, launcher := range s.launchers {
		entry := path.Clean(s.reader.InProject(s.reader.Expand(launcher, variables)))
		model := b.config().ModelPrefix
		byModel := strings.Contains(entry, model) && !strings.Contains(s.entryOn(node, launcher), model)
		starts = append(starts, entryPoint{entry, variables, byModel})
	}
	if !slices.ContainsFunc(starts, func(s entryPoint) bool { return strings.Contains(s.entry, shell.Unknown) }) {
		return starts
	}
	if len(nodes) > 1 {
		starts = nil
		for node := range slices.Chunk(nodes, 1) {
			starts = append(starts, s.entryPoints(b, group, node)...)
		}
	}
	return starts
}

// walkConfigs walks every batch of some configs.
func (s *jobWalker) walkConfigs(configs []*matrix.Config, within walkOptions) (all []batchReach, err error) {
	for _, config := range configs {
		runs, err := s.walkBatches(s.batches(config), within)
		if err != nil {
			return nil, err
		}
		all = append(all, runs...)
	}
	return all, nil
}

// walkBatches walks each batch, and splits it into single jobs if a file's name depends on what differs between them.
func (s *jobWalker) walkBatches(pending []batch, within walkOptions) (runs []batchReach, err error) {
	for ; len(pending) > 0; pending = pending[1:] {
		r, err := s.walk(pending[0], within)
		switch {
		case err != nil:
			return nil, err
		case len(r.batch) > 1 && r.any(s.hasRelevantGuess):
			pending = slices.Concat(pending[:1], r.batch.singles(), pending[1:])
		default:
			runs = append(runs, r)
		}
	}
	return runs, nil
}

// hasRelevantGuess reports whether a partly known name stood for a script or a changed file.
func (s *jobWalker) hasRelevantGuess(reach *shell.Reach) bool {
	return slices.ContainsFunc(reach.Files, func(file *shell.File) bool {
		return file.Guessed && (shell.IsScript(file.Path) || s.isChanged(file.Path))
	})
}

// reachesChange reports whether a walk reached a changed path, or tested a folder that has one.
func (s *jobWalker) reachesChange(reach *shell.Reach) bool {
	holdsChange := func(name string) bool {
		return slices.ContainsFunc(s.changed, func(changed string) bool { return changed == name || strings.HasPrefix(changed, name+"/") })
	}
	return slices.ContainsFunc(reach.Files, func(file *shell.File) bool { return s.isChanged(file.Path) }) || slices.ContainsFunc(reach.Tested, holdsChange)
}

func (s *jobWalker) isChanged(name string) bool {
	_, found := slices.BinarySearch(s.changed, name)
	return found
}

// workflowFiles lists what the steps of some jobs name outside of their scripts.
func (s *jobWalker) workflowFiles(group workflow.Group) []follow.Link {
	names := group.Names()
	names.Scripts = nil
	id := fmt.Sprint(names)
	links, known := s.workflowLinks[id]
	if !known {
		links = stepLinks(s.follower, names)
		s.workflowLinks[id] = links
	}
	return links
}

func (s *jobWalker) environmentOf(b batch) jobEnvironment {
	return environmentOf(s.workflow, s.generator.Runners, b.config().Runner, b)
}
