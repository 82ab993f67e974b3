package diffscan

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// sharedEdits tells what a pull request does to the shared files that a job
// reaches, in terms that stay the same when the base edits those files too.
type sharedEdits struct {
	impact   *Impact
	contents *contents
	changed  []string
	// moves gives the former path of each file that has moved.
	moves map[string]string
	// deleted are the files that were removed and not moved.
	deleted    []string
	base, head *jobWalker
	// revised and whole are caches, keyed by the old and the new path.
	revised map[[2]string]*shell.Script
	whole   map[[2]string][]string
}

func newSharedEdits(i *Impact, head *jobWalker, c *contents) (*sharedEdits, error) {
	e := &sharedEdits{
		impact: i, contents: c, head: head, changed: slices.DeleteFunc(slices.Clone(i.changed), i.isConfig),
		revised: map[[2]string]*shell.Script{}, whole: map[[2]string][]string{},
	}
	if len(e.changed) == 0 {
		return e, nil
	}
	e.moves, e.deleted = findMoves(i.BaseTree, i.HeadTree, e.changed)
	var err error
	e.base, err = head.forOtherSide(i.BaseTree, i.Base, i.Settings, nil)
	return e, err
}

// findMoves pairs each added file with a deleted one that has the same content, or else the same base name.
func findMoves(base, head *repo.Snapshot, changed []string) (moves map[string]string, deleted []string) {
	var added []string
	byID := map[string]string{}
	byName := map[string]string{}
	removed := map[string]bool{}
	for _, name := range changed {
		if old, was := base.Entry(name); !was {
			added = append(added, name)
		} else if _, is := head.Entry(name); !is {
			byID[old.ID] = name
			byName[path.Base(name)] = name
			removed[name] = true
		}
	}
	moves = map[string]string{}
	for _, name := range added {
		entry, _ := head.Entry(name)
		if old, isCopy := byID[entry.ID]; isCopy {
			moves[name] = old
			delete(removed, old)
		} else if old, hasSameName := byName[path.Base(name)]; hasSameName {
			moves[name] = old
		}
	}
	return moves, slices.Sorted(maps.Keys(removed))
}

// of lists the edits to the shared files that a batch reaches.
func (e *sharedEdits) of(r batchReach, shared map[*shell.File]bool) (edits []string, err error) {
	if len(e.changed) == 0 {
		return nil, nil
	}
	basePaths, revised := map[string]string{}, map[string]*shell.Script{}
	for file := range r.files {
		former, isEdited := e.basePath(file)
		if !isEdited || !shared[file] {
			continue
		}
		basePaths[file.Path] = former
		if isComparedBySteps(file) {
			revised[file.Path] = e.revise(former, file)
		}
	}
	again := r
	if len(revised) > 0 {
		again, err = e.head.walk(r.batch, walkOptions{Start: shell.Start{KeepAll: true, Revised: revised}})
	}
	if err != nil {
		return nil, err
	}
	for i, reach := range r.reaches {
		walked := byPath(again.reaches[i].Files)
		for _, file := range reach.Files {
			former, isEdited := basePaths[file.Path]
			if !isEdited || !shared[file] {
				continue
			}
			var found []string
			if w := walked[file.Path]; revised[file.Path] != nil && w != nil && isComparedBySteps(w) && !again.reaches[i].Halted {
				found = revisedEdits(w)
			} else {
				found = e.ofWholeFile(former, file)
			}
			if found != nil || !e.base.tree.Has(former) {
				edits = append(edits, "edits "+path.Base(file.Path)+" "+digest(found...))
			}
		}
	}
	lost, err := e.lostFiles(r)
	return append(edits, lost...), err
}

// revisedEdits lists the edits among the steps of a revised script.
func revisedEdits(file *shell.File) []string {
	before, after := stepsWithout(shell.Added, file.Steps), stepsWithout(shell.Removed, file.Steps)
	edits := patch(before, after)
	if edits == nil || onlyRenames(withoutScopes(before), withoutScopes(after), file.Locals, file.Locals) {
		return nil
	}
	return edits
}

func withoutScopes(scoped []scopedStatement) []statement {
	all := make([]statement, len(scoped))
	for i, s := range scoped {
		all[i] = newStatement(s.tokens)
	}
	return all
}

// lostFiles lists the files that a job reached in the base, and that the pull request deletes.
func (e *sharedEdits) lostFiles(after batchReach) ([]string, error) {
	if e.deleted == nil && len(e.moves) == 0 {
		return nil, nil
	}
	before, err := e.base.walk(after.batch, walkOptions{Start: shell.Start{OnlyFiles: true}})
	followed := map[string]bool{}
	for file := range after.files {
		if former, hasMoved := e.moves[file.Path]; hasMoved && !file.Loose {
			followed[former] = true
		}
	}
	var lost []string
	for file := range before.files {
		if !e.head.tree.Has(file.Path) && !followed[file.Path] {
			lost = append(lost, "deletes "+file.Path)
		}
	}
	return lost, err
}

// ofFile lists the edits to a file as a whole.
func (e *sharedEdits) ofFile(name string) []string {
	entry, exists := e.impact.HeadTree.Entry(name)
	relative := e.impact.Head.Project.Relative(name)
	if !exists || !e.impact.BaseTree.Has(name) {
		return []string{"puts " + relative + " " + entry.ID}
	}
	found := e.ofWholeFile(name, &shell.File{Path: name})
	if found == nil {
		return nil
	}
	return []string{"edits " + relative + " " + digest(found...)}
}

// unexplained lists the edits that no key is seen to reach, since any job may use those files after all.
func (e *sharedEdits) unexplained() []string {
	var edits []string
	for _, name := range e.impact.Unreached {
		edits = append(edits, e.ofFile(name)...)
	}
	return edits
}

// basePath gives a file's path in the base, and reports whether the file differs there.
func (e *sharedEdits) basePath(file *shell.File) (name string, isEdited bool) {
	now, _ := e.head.tree.Entry(file.Path)
	name, err := e.base.tree.Resolve(file.Name)
	if e.contents.failed(err) {
		name = cmp.Or(e.moves[file.Path], file.Path)
	}
	was, _ := e.base.tree.Entry(name)
	return name, was != now
}

// revise annotates a script with its edits. It gives nil if the script must be compared whole.
func (e *sharedEdits) revise(former string, file *shell.File) *shell.Script {
	pair := [2]string{former, file.Path}
	script, known := e.revised[pair]
	if known {
		return script
	}
	old := shell.Empty()
	if _, existed := e.base.tree.Entry(former); existed {
		var err error
		old, err = shell.Load(e.base.tree, former)
		if e.contents.failed(err) {
			return nil
		}
	}
	e.revised[pair] = file.Script.Revise(old)
	return e.revised[pair]
}

// ofWholeFile lists the edits to a file that is not followed step by step.
func (e *sharedEdits) ofWholeFile(former string, file *shell.File) []string {
	if entry, _ := e.head.tree.Entry(file.Path); entry.Kind == repo.Submodule {
		return []string{entry.ID} // The submodule's old commit does not affect the run.
	}
	if block, sharedBlocks := e.contents.table(e.head.tree, file.Path, file.Uses); block != nil {
		_, before := e.contents.table(e.impact.BaseTree, former, file.Uses)
		return patch(before, sharedBlocks)
	}
	pair := [2]string{former, file.Path}
	edits, known := e.whole[pair]
	if !known {
		before, _ := e.contents.readStatements(e.impact.BaseTree, former, isScript(file))
		after, _ := e.contents.readStatements(e.head.tree, file.Path, isScript(file))
		edits = patch(before, after)
		e.whole[pair] = edits
	}
	return edits
}

// ofStart lists how the workflow, the generator and the runners file now start a job differently.
func (e *sharedEdits) ofStart(point matrix.Point) (edits []string) {
	if len(e.changed) == 0 {
		return nil
	}
	jobs := func(s *jobWalker) batch { return batch{s.generator.JobAt(point)} }
	edits = e.ofEnvironment(e.base.environmentOf(jobs(e.base)), e.head.environmentOf(jobs(e.head)))
	launchers := func(s *jobWalker) string {
		return e.impact.maskProjectFolderIn(strings.Join(s.entries(point.Config.Runner), " "))
	}
	if now := launchers(e.head); now != launchers(e.base) {
		edits = append(edits, "starts at "+now)
	}
	return edits
}

// ofEnvironment lists the values that the pull request sets, and the names of those that it takes away.
func (e *sharedEdits) ofEnvironment(was, is jobEnvironment) []string {
	before, after := e.impact.maskProjectFolder(was.all()), e.impact.maskProjectFolder(is.all())
	asText := func(setting matrix.Setting) string { return setting.Name + "=" + setting.Value }
	var edits []string
	for _, setting := range surplus(after, before, asText) {
		edits = append(edits, "sets "+asText(setting))
	}
	for _, setting := range surplus(before, after, asText) {
		edits = append(edits, "had "+setting.Name)
	}
	return edits
}

// under lists the edits, line by line, to the files that some patterns cover.
func (e *sharedEdits) under(patterns []repo.Pattern) (edits []string) {
	for _, name := range e.changed {
		if covers(patterns, name) {
			edits = append(edits, "edits "+name+" "+digest(patch(e.lines(e.base.tree, name), e.lines(e.head.tree, name))...))
		}
	}
	return edits
}

// lines splits a file into lines. A file that cannot be read is represented by its id.
func (e *sharedEdits) lines(tree *repo.Snapshot, name string) (scoped []scopedStatement) {
	content, err := tree.Read(name)
	if entry, _ := tree.Entry(name); e.contents.failed(err) {
		content = []byte(entry.ID)
	}
	return unscoped(shell.Lines("", string(content)))
}
