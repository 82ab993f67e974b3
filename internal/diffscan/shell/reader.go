// Package shell reads shell scripts without running them, and tells which
// statements and files a script reaches from given variables.
//
// It expands what is known, takes the one branch that a known condition selects
// and both where it is unknown, enters a function where it is called, and
// follows every word that names a file of the snapshot. Where it cannot tell,
// it errs toward reaching more.
package shell

import (
	"path"
	"regexp"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"sweepbot/internal/repo"
)

// Reader walks the scripts of one snapshot. It is not safe for concurrent use.
type Reader struct {
	tree *repo.Snapshot
	// project is the folder that jobs start in.
	project string
	// changed are the paths of interest, which the snapshot need not have.
	changed, changedFolders map[string]bool
	// byBaseName rules out most words cheaply.
	byBaseName map[string][]string
	submodules []string
	// excess and work count toward maxExcess and maxWork.
	excess, work int

	scripts     map[string]*Script
	patterns    map[string]*regexp.Regexp
	loops       map[syntax.Node]loopEffects
	spelled     map[spelling]bool
	leading     map[lead]bool
	inlined     map[string]*syntax.File
	inlineBytes int
	// spare is the memory of the last walk's variables, and lengths how many steps it kept of each file.
	spare   scope
	lengths map[string]int
}

// NewReader makes a reader that records the statements of the changed paths.
func NewReader(tree *repo.Snapshot, project string, changed []string) *Reader {
	r := &Reader{
		tree: tree, project: project, changed: map[string]bool{}, changedFolders: map[string]bool{},
		byBaseName: map[string][]string{}, leading: map[lead]bool{}, scripts: map[string]*Script{},
		patterns: map[string]*regexp.Regexp{}, loops: map[syntax.Node]loopEffects{}, spelled: map[spelling]bool{},
		inlined: map[string]*syntax.File{}, lengths: map[string]int{}, spare: scope{variables: map[string]variable{}},
	}
	for _, name := range changed {
		r.changed[name] = true
		if _, exists := tree.Entry(name); !exists {
			r.byBaseName[path.Base(name)] = append(r.byBaseName[path.Base(name)], name)
		}
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			r.changedFolders[folder] = true
		}
	}
	for _, name := range tree.Paths() {
		r.byBaseName[path.Base(name)] = append(r.byBaseName[path.Base(name)], name)
		if entry, _ := tree.Entry(name); entry.Kind == repo.Submodule {
			r.submodules = append(r.submodules, name)
		}
	}
	return r
}

// Start is what a walk begins with.
type Start struct {
	// Variables may hold Unknown in their values.
	Variables map[string]string
	// Declared names are empty unless Variables has them. Any other name may
	// be set by the machine, and is unknown.
	Declared map[string]bool
	// OpenData makes the walk read recipes and Python programs, for the files
	// that they name in turn. Changed ones it always reads.
	OpenData bool
	Extent   Extent
	// Computed is as in File, for the entry.
	Computed bool
	// Sought is a text to look for in what commands are given.
	Sought string
	// KeepAll keeps of every file what is otherwise kept of the changed ones.
	// Those steps are taken to be dropped before the next walk.
	KeepAll bool
	// Revised are scripts from Revise, by path, to walk in place of the snapshot's.
	Revised map[string]*Script
}

// Extent is which of the scripts that are run a walk enters. Sourced ones it always does.
type Extent uint8

// The extents.
const (
	Everything Extent = iota
	// OnlyLaunchers is the entry, and the scripts that it hands on to by name.
	OnlyLaunchers
	// TowardChanges is those that may lead to a changed path.
	TowardChanges
	// LaunchersAndChanges is both.
	LaunchersAndChanges
)

// Reach is what one walk found.
type Reach struct {
	// Files are in the order in which they are first named, the entry first.
	Files []*File
	// Missing are scripts that are certain to be run, and that the snapshot lacks.
	Missing []*File
	// Touched means that the walk looked at a changed path. Otherwise it would
	// have gone the same way on the other side of the change.
	Touched bool
	// Lacked are the changed paths that it looked for and the snapshot lacks.
	Lacked []string
	// SkipsLauncher means that LaunchersAndChanges would have gone further.
	SkipsLauncher bool
	// Halted means that it ended at the bounds, and so might reach any file.
	Halted bool
	// Guessed means that a name was only partly known, and stood for every
	// file that fits it.
	Guessed bool
	// Found means that some command is given the sought text.
	Found bool
}

// File is a file or submodule that a walk reaches.
type File struct {
	// Name is the symlink by which it was found, or else Path.
	Path, Name string
	// From are the files that name it, and Line is where the first does.
	From []*File
	Line int
	// Computed means that no script spells its name: it comes from variables.
	Computed bool
	// Certain means that it is named outside of any branch that may not be taken.
	Certain bool
	// Run means that it is run as a script, and not just named.
	Run bool
	// Script is set if the file is walked.
	Script *Script
	// Sourced means that it is read into the shell of another script.
	Sourced bool
	// Assumed means that the walk halted, and might have reached it.
	Assumed bool
	// Whole means that Steps cannot be relied on.
	Whole bool
	// Steps are the statements reached, and Uses the commands that name a YAML
	// file. Both are kept for changed paths alone.
	Steps []Step
	Uses  []Use
}

// Use is a command that names a file, as written and with its variables expanded.
type Use struct{ Written, Expanded string }

// Via lists the files that lead to this one, starting at the entry.
func (f *File) Via() []string {
	var chain []string
	for ; len(f.From) > 0; f = f.From[0] {
		chain = append(chain, f.From[0].Path)
	}
	slices.Reverse(chain)
	return chain
}

// Expand gives the text of a shell word such as launch_${NODE%%_*}.sh.
func (r *Reader) Expand(word *Word, variables map[string]string) string {
	return r.newWalker(Start{Variables: variables}).word(word.word).text
}

// Walk reads the script at a path. The reach is empty if there is none. An
// error means that a file could not be fetched.
func (r *Reader) Walk(entry string, start Start) (*Reach, error) {
	w := r.newWalker(start)
	for _, text := range start.Variables {
		eachName(text, func(name string) {
			if IsScript(name) || isData(name) {
				w.given = append(w.given, name)
			}
		})
	}
	slices.Sort(w.given)
	if found := w.lookup(entry); found != nil {
		file := w.visit(found[0])
		file.Computed = start.Computed
		w.enter(file, path.Join(workspace, entry), arguments{}, true)
		w.followVariables(file)
		if w.openData(); w.halted {
			w.reachAllChanges(file)
		}
	}
	for _, file := range w.reach.Files {
		r.lengths[file.Path] = len(file.Steps)
	}
	w.reach.Halted, r.spare = w.halted, w.scope
	r.work += w.steps
	r.excess += max(w.steps-usualSteps, 0)
	return w.reach, w.err
}

// walker is the state of one walk.
type walker struct {
	*Reader
	scope
	start Start
	// given are the names of files in the starting variables.
	given []string
	reach *Reach
	files map[string]*File
	err   error

	frame     *frame
	functions map[string]function
	overlays  []overlay
	// made holds the absent paths that a command may have created.
	made map[string]bool
	// guessed holds the files that were found by a partly known name.
	guessed map[string]bool
	// links are the names by which files behind symlinks were found.
	links map[string]string
	// undoing means that removed statements are being walked, and removed holds
	// the files in which those defined functions.
	undoing bool
	removed map[string]*File

	steps, depth int
	halted       bool
	// skimmed holds what has been entered since the walk passed its bounds.
	skimmed map[syntax.Node]bool
	// effects counts the commands that do more than test.
	effects int
	// doubt counts the branches around the statement that may not be taken.
	doubt int
	// failed means that the present branch has exited with an error, and
	// mayHaveEnded that an earlier one may have exited without.
	failed, mayHaveEnded bool
	capturing            bool
}

// newWalker ends the use of any other walker of the reader.
func (r *Reader) newWalker(start Start) *walker {
	clear(r.spare.variables)
	w := &walker{
		Reader: r, start: start, reach: &Reach{}, files: map[string]*File{}, made: map[string]bool{},
		guessed: map[string]bool{}, links: map[string]string{}, removed: map[string]*File{},
		functions: map[string]function{}, frame: &frame{file: &File{}, script: &Script{}},
		scope: scope{variables: r.spare.variables, journal: r.spare.journal[:0]},
	}
	w.export("PWD", exactly(path.Join(workspace, r.project)))
	w.export("GITHUB_WORKSPACE", exactly(workspace))
	return w
}
