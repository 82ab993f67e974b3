package diffscan

import (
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
	contents *contents
	changed  []string
	// unmoved writes the project's old and new folder alike.
	unmoved func(string) string
	// moves gives the former path of each file that has moved.
	moves map[string]string
	// head knows the deleted files, which are no moves.
	base, head *site
	deletes    bool
	// revised and whole are by the former and the present path.
	revised map[[2]string]*shell.Script
	whole   map[[2]string][]string
}

func newSharedEdits(i *Impact, head *site, c *contents) (*sharedEdits, error) {
	e := &sharedEdits{
		contents: c, unmoved: i.unmovedText, changed: slices.DeleteFunc(slices.Clone(i.changed), i.isInert),
		revised: map[[2]string]*shell.Script{}, whole: map[[2]string][]string{},
	}
	if len(e.changed) == 0 {
		return e, nil
	}
	var deleted []string
	e.moves, deleted = findMoves(i.BaseTree, i.HeadTree, e.changed)
	e.head, e.deletes = new(*head), deleted != nil
	e.head.reader = shell.NewReader(i.HeadTree, i.Head.Project.Folder, deleted)
	var err error
	e.base, err = head.counterpart(i.BaseTree, i.Base, i.Settings, nil)
	return e, err
}

// findMoves pairs each added file with a deleted one of its content, or else its name.
func findMoves(base, head *repo.Snapshot, changed []string) (moves map[string]string, deleted []string) {
	var added []string
	byID, byName, gone := map[string]string{}, map[string]string{}, map[string]bool{}
	for _, name := range changed {
		if old, was := base.Entry(name); !was {
			added = append(added, name)
		} else if _, is := head.Entry(name); !is {
			byID[old.ID], byName[path.Base(name)], gone[name] = name, name, true
		}
	}
	moves = map[string]string{}
	for _, name := range added {
		entry, _ := head.Entry(name)
		if old, isCopy := byID[entry.ID]; isCopy {
			moves[name] = old
			delete(gone, old)
		} else if old, isNamesake := byName[path.Base(name)]; isNamesake {
			moves[name] = old
		}
	}
	return moves, slices.Sorted(maps.Keys(gone))
}

// of lists the edits to these files of a run.
func (e *sharedEdits) of(r run, shared map[*shell.File]bool) (edits []string, err error) {
	if len(e.changed) == 0 {
		return nil, nil
	}
	formers, revised := map[string]string{}, map[string]*shell.Script{}
	for file := range r.files {
		if former, isEdited := e.former(file); isEdited && shared[file] {
			if formers[file.Path] = former; isFollowed(file) {
				revised[file.Path] = e.revise(former, file)
			}
		}
	}
	again := r
	if len(revised) > 0 || e.deletes {
		if again, err = e.head.walkWith(r.batch, shell.Start{OpenData: true, KeepAll: true, Revised: revised}); err != nil {
			return nil, err
		}
	}
	for i, reach := range r.reaches {
		walked := byPath(again.reaches[i].Files)
		for _, file := range reach.Files {
			former, isEdited := formers[file.Path]
			if !isEdited || !shared[file] {
				continue
			}
			var found []string
			if w := walked[file.Path]; revised[file.Path] != nil && w != nil && isFollowed(w) && !again.reaches[i].Halted {
				found = patch(stepsWithout(shell.Added, w.Steps), stepsWithout(shell.Removed, w.Steps))
			} else {
				found = e.ofWhole(former, file)
			}
			if found != nil {
				edits = append(edits, "edits "+path.Base(file.Path)+" "+digest(found...))
			}
		}
		for _, name := range again.reaches[i].Lacked {
			edits = append(edits, "deletes "+name)
		}
	}
	return edits, nil
}

// former gives the path in the base of what a file was, and whether that differs.
func (e *sharedEdits) former(file *shell.File) (name string, isEdited bool) {
	now, _ := e.head.tree.Entry(file.Path)
	name, err := e.base.tree.Resolve(file.Name)
	if e.contents.failed(err) {
		if name = e.moves[file.Path]; name == "" {
			name = file.Path
		}
	}
	was, _ := e.base.tree.Entry(name)
	return name, was != now
}

// revise gives nil for a script whose edits count as a whole.
func (e *sharedEdits) revise(former string, file *shell.File) *shell.Script {
	pair := [2]string{former, file.Path}
	script, known := e.revised[pair]
	if known {
		return script
	}
	old := shell.Empty()
	if _, existed := e.base.tree.Entry(former); existed {
		var err error
		if old, err = shell.Load(e.base.tree, former); e.contents.failed(err) {
			return nil
		}
	}
	e.revised[pair] = file.Script.Revise(old)
	return e.revised[pair]
}

// ofWhole lists the edits to a file that is not followed step by step.
func (e *sharedEdits) ofWhole(former string, file *shell.File) []string {
	if entry, _ := e.head.tree.Entry(file.Path); entry.Kind == repo.Submodule {
		return []string{entry.ID} // Where it pointed before has no part in the run.
	}
	if block, spelled := e.contents.table(e.head.tree, file.Path, file.Uses); block != nil {
		_, before := e.contents.table(e.base.tree, former, file.Uses)
		return patch(before, spelled)
	}
	pair := [2]string{former, file.Path}
	edits, known := e.whole[pair]
	if !known {
		before, _ := e.contents.passages(e.base.tree, former, isScript(file))
		after, _ := e.contents.passages(e.head.tree, file.Path, isScript(file))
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
	start := func(s *site) []string {
		facts := append(s.assignments(s.generator.JobAt(point)), s.entries(point.Config.Runner)...)
		for i, fact := range facts {
			facts[i] = e.unmoved(fact)
		}
		return facts
	}
	before, after, itself := start(e.base), start(e.head), func(fact string) string { return fact }
	for _, fact := range surplus(after, before, itself) {
		edits = append(edits, "starts with "+fact)
	}
	for _, fact := range surplus(before, after, itself) {
		name, _, _ := strings.Cut(fact, "=")
		edits = append(edits, "started with "+name)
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

// lines gives the id of what cannot be read.
func (e *sharedEdits) lines(tree *repo.Snapshot, name string) (passages []passage) {
	content, err := tree.Read(name)
	if entry, _ := tree.Entry(name); e.contents.failed(err) {
		content = []byte(entry.ID)
	}
	return unscoped(shell.VerbatimLines(string(content)))
}
