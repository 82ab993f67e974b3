package diffscan

import (
	"cmp"
	"encoding/json"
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

// unexplainedSize estimates the memory of a path and its id.
const unexplainedSize = 160

// Unexplained gives the files that differ between two trees and that no key is seen to reach,
// each with its id in the first tree. The caller must not change the map.
func Unexplained(from, to *repo.Snapshot, settings repo.Settings) (map[string]string, error) {
	if repo.Changed(from, to) == nil {
		return map[string]string{}, nil
	}
	encoded, err := json.Marshal(settings)
	if err != nil {
		return nil, err
	}
	id := digest("unexplained", treeDigest(from, nil), treeDigest(to, nil), string(encoded))
	return repo.Derived(to, id, func() (map[string]string, int64, error) {
		impact, err := scanUnreached(from, to, settings, nil)
		if err != nil {
			return nil, 0, err
		}
		ids := map[string]string{}
		for _, name := range impact.Unreached {
			entry, _ := impact.BaseTree.Entry(name)
			ids[name] = entry.ID
		}
		return ids, int64(len(ids)) * unexplainedSize, nil
	})
}

// Prior is what a caller already knows of a file.
type Prior int

// The things that can be known.
const (
	// Undecided leaves it to following the jobs.
	Undecided Prior = iota
	// Cleared is never unexplained.
	Cleared
	// Unreached is unexplained unless one of the few keys that are likely to reach it does.
	Unreached
)

// UnexplainedGiven lists the files of Unexplained, given what is known of some. Where all
// are decided it follows few jobs or none, which saves seconds. prior gets paths from the repository's root.
func UnexplainedGiven(from, to *repo.Snapshot, settings repo.Settings, prior func(name string) Prior) ([]string, error) {
	impact, err := scanUnreached(from, to, settings, prior)
	if err != nil {
		return nil, err
	}
	return asSet(impact.Unreached), nil
}

func scanUnreached(from, to *repo.Snapshot, settings repo.Settings, prior func(name string) Prior) (*Impact, error) {
	impact, err := load(from, to, settings)
	if err != nil {
		return nil, err
	}
	impact.onlyUnreached = true
	impact.prior = prior
	return scan(impact)
}

func (i *Impact) priorOf(name string) Prior {
	if i.prior == nil {
		return Undecided
	}
	return i.prior(name)
}

// listUnexplained lists the changed files that may affect jobs, although no job is seen to use them.
func (s *scriptScan) listUnexplained() error {
	names := slices.DeleteFunc(slices.Clone(s.changed), func(name string) bool {
		return s.explained[name] && !isWorkflow(name) || s.impact.priorOf(name) == Cleared
	})
	if len(names) == 0 {
		return s.contents.err
	}
	archived := s.archived()
	others := sync.OnceValue(s.foldersOfOtherWorkflows)
	for _, name := range names {
		if archived[name] || !s.mayAffectJobs(name) {
			continue
		}
		isOthers := s.impact.priorOf(name) == Undecided && !isWorkflow(name) && others()[s.topFolder(name)]
		if !isOthers || covers(s.impact.Settings.Scripts.Watch, name) || s.ofWorkflows()[name] {
			s.impact.Unreached = append(s.impact.Unreached, name)
		}
	}
	return cmp.Or(s.contents.err, s.head.follower.Err())
}

// warnOfNoLauncher warns if no launcher exists, so that a repository with another layout does not pass silently.
func (s *scriptScan) warnOfNoLauncher() {
	head := s.impact.Head
	if len(s.owners) > 0 || s.impact.Unreached == nil || usesRecipes(head) || s.head.launchers == nil {
		return
	}
	at := slices.IndexFunc(head.Configs, func(config *matrix.Config) bool { return s.head.batches(config) != nil })
	if at < 0 {
		return
	}
	b := s.head.batches(head.Configs[at])[0]
	start := s.head.entryPoints(b, s.head.workflow.Group(b), s.head.pool(b.config().Runner)[0])[0]
	s.findings.warnOnce([]Reason{{Path: s.impact.Unreached[0], Detail: fmt.Sprintf(
		"no key is seen to reach this file, as a launcher such as %s does not exist; name yours under scripts.launchers in %s",
		strings.ReplaceAll(start.entry, shell.Unknown, "*"), repo.SettingsFile(s.head.tree))}})
}

// archived has both paths of each file that only moves down into a folder such as deprecated.
func (s *scriptScan) archived() map[string]bool {
	both := map[string]bool{}
	moves, _ := findMoves(s.base.tree, s.head.tree, s.changed)
	for name, former := range moves {
		was, _ := s.base.tree.Entry(former)
		is, _ := s.head.tree.Entry(name)
		if was == is && path.Join(path.Dir(path.Dir(name)), path.Base(name)) == former {
			both[name], both[former] = true, true
		}
	}
	return both
}

// topFolder is the folder right below the project that holds a file, or "".
func (s *scriptScan) topFolder(name string) string {
	top, _, isNested := strings.Cut(s.impact.Head.Project.Relative(name), "/")
	if !isNested {
		return ""
	}
	return top
}

// foldersOfOtherWorkflows has the top folders that no job uses, and from which an unrelated workflow runs a program.
func (s *scriptScan) foldersOfOtherWorkflows() map[string]bool {
	folders := map[string]bool{}
	for _, name := range s.head.tree.Find(repo.WorkflowFiles) {
		root, err := s.head.tree.YAML(name)
		if s.contents.failed(err) || s.head.workflow.Remainder(name, root) != "" {
			continue
		}
		for _, link := range s.head.follower.InCommand(workflow.Scripts(root), name) {
			if !link.Loose && follow.IsProgram(link.Path) && !follow.IsDocTestOrTooling(link.Path) {
				folders[s.topFolder(link.Path)] = true
			}
		}
	}
	for name, isUsed := range s.explained {
		if isUsed {
			delete(folders, s.topFolder(name))
		}
	}
	delete(folders, "")
	return folders
}

func (s *scriptScan) mayAffectJobs(name string) bool {
	impact, settings := s.impact, s.impact.Settings.Scripts
	project := impact.Head.Project
	switch {
	case name == impact.Head.Runners.Path, name == impact.Base.Runners.Path, impact.wasLeftBehind(name):
		return false
	case hasPathRule(settings.Rules, name), covers(settings.Ignore, name):
		return false
	case name == ".gitmodules":
		return !slices.Equal(s.submoduleSources(impact.BaseTree), s.submoduleSources(impact.HeadTree))
	case isWorkflow(name):
		return s.workflowRemainder(s.base, name) != s.workflowRemainder(s.head, name)
	}
	isWatched := covers(settings.Watch, name) && path.Ext(name) != ".md" || impact.priorOf(name) == Unreached
	isAside := !project.Contains(name) || follow.IsDocTestOrTooling(project.Relative(name))
	if isAside && !isWatched && !s.ofWorkflows()[name] {
		return false
	}
	return s.contents.describe(name) != nil
}

// filesOfWorkflows has the files that any job of the benchmark workflows names, such as a job that prepares the others.
func (s *scriptScan) filesOfWorkflows() map[string]bool {
	named := map[string]bool{}
	for _, name := range s.head.workflow.Files {
		root, err := s.head.tree.OptionalYAML(name)
		if s.contents.failed(err) {
			continue
		}
		for file, link := range s.head.follower.Reach(s.head.follower.InCommand(workflow.Scripts(root), name)) {
			named[file] = !link.Loose || strings.HasPrefix(file, ".")
		}
	}
	return named
}

// workflowRemainder gives the parts of a workflow file that no job's environment covers.
func (s *scriptScan) workflowRemainder(side *jobWalker, name string) string {
	root, err := side.tree.OptionalYAML(name)
	if s.contents.failed(err) {
		entry, _ := side.tree.Entry(name)
		return entry.ID
	}
	return s.impact.maskProjectFolderIn(side.workflow.Remainder(name, root))
}

// submoduleSources lists the lines that say where submodules come from.
func (s *scriptScan) submoduleSources(tree *repo.Snapshot) []string {
	content, err := tree.Read(".gitmodules")
	if s.contents.failed(err) {
		return nil
	}
	var sources []string
	for line := range strings.Lines(string(content)) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "url") {
			sources = append(sources, line)
		}
	}
	return asSet(sources)
}
