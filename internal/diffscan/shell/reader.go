// Package shell reads shell scripts without running them, and tells which
// statements and files a script reaches from given variables.
//
// It expands what is known, takes the one branch that a known condition selects
// and both where it is unknown, enters a function where it is called, and
// follows every word that names a file of the snapshot. Where it cannot tell,
// it overestimates: whatever might be reached counts as reached.
package shell

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sweepbot/internal/diffscan/follow"
	"sweepbot/internal/repo"
)

// Reader walks the scripts of one snapshot. It is not safe for concurrent use.
type Reader struct {
	tree *repo.Snapshot
	// project is the folder that jobs start in.
	project string
	// changed are the paths of interest, which the snapshot need not have.
	changed, changedFolders map[string]bool
	follower                *follow.Follower
	// baseNames has the base name of every file and folder, which rules out most words cheaply.
	baseNames        map[string]bool
	filesPerBaseName map[string]int
	submodules       []string
	// excessSteps and totalSteps count toward maxExcess and maxWork.
	excessSteps, totalSteps int

	scripts     map[string]*Script
	patterns    map[string]*regexp.Regexp
	guesses     map[string][]string
	loops       map[syntax.Node]loopEffects
	nodeInfos   map[syntax.Node]*nodeInfo
	mentioned   map[scriptWord]bool
	private     map[scriptWord]bool
	inlined     map[string]*syntax.File
	inlineBytes int
	// lastWalker's memory is reused by the next walk. stepCounts has the steps last kept per file, to size slices.
	lastWalker *walker
	stepCounts map[string]int
}

// NewReader makes a reader that records the statements of the changed paths. The follower reads the files that are not walked.
func NewReader(tree *repo.Snapshot, project string, follower *follow.Follower, changed []string) *Reader {
	r := &Reader{
		tree: tree, project: project, follower: follower, changed: map[string]bool{}, changedFolders: map[string]bool{},
		baseNames: map[string]bool{".": true, "..": true}, filesPerBaseName: map[string]int{}, scripts: map[string]*Script{},
		patterns: map[string]*regexp.Regexp{}, guesses: map[string][]string{}, loops: map[syntax.Node]loopEffects{},
		nodeInfos: map[syntax.Node]*nodeInfo{}, mentioned: map[scriptWord]bool{}, private: map[scriptWord]bool{},
		inlined: map[string]*syntax.File{}, stepCounts: map[string]int{}, lastWalker: &walker{scope: scope{variables: map[string]variable{}}},
	}
	for _, name := range changed {
		r.changed[name] = true
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			r.changedFolders[folder] = true
		}
	}
	for _, name := range tree.Paths() {
		for part := range strings.SplitSeq(name, "/") {
			r.baseNames[part] = true
		}
		r.filesPerBaseName[path.Base(name)]++
		if entry, _ := tree.Entry(name); entry.Kind == repo.Submodule {
			r.submodules = append(r.submodules, name)
		}
	}
	return r
}

// ShortestName identifies a file by its base name if that is unique, so that the name survives a move.
func (r *Reader) ShortestName(name string) string {
	if r.filesPerBaseName[path.Base(name)] > 1 {
		return name
	}
	return path.Base(name)
}

// Start is what a walk begins with.
type Start struct {
	// Variables may hold Unknown in their values.
	Variables map[string]string
	// Declared names are empty unless Variables has them. Any other name may
	// be set by the machine, and is unknown.
	Declared map[string]bool
	// Workflow has the job's steps, and WorkflowFiles the files that they name outside of their scripts.
	Workflow      Workflow
	WorkflowFiles []follow.Link
	// OnlyLaunchers enters only the entry and the scripts that it runs by fixed names.
	OnlyLaunchers bool
	// OnlyFiles keeps no steps and no exports.
	OnlyFiles bool
	// IsNamedAfterJob reports whether a path is named after the job.
	IsNamedAfterJob func(path string) bool
	// Computed is the entry's File.Computed.
	Computed bool
	// SearchText is a text to look for in what commands are given.
	SearchText string
	// KeepAll keeps the steps and uses of every file, and not just the changed ones.
	// The caller is expected to drop those steps before the next walk.
	KeepAll bool
	// Revised are scripts from Revise, by path, to walk in place of the snapshot's.
	Revised map[string]*Script
}

// Reach is what one walk found.
type Reach struct {
	// Files are in the order in which they are first named, the entry first.
	Files []*File
	// Missing are scripts that are certain to be run, and that the snapshot lacks.
	Missing []*File
	// Tested are the existing files and folders that the scripts test for, as with -f.
	Tested []string
	// Exports are in the order in which they are made. With KeepAll there are none.
	Exports []Export
	// Halted means that the walk stopped at its limits, and so might reach any file.
	Halted bool
	// Truncated means that the walk halted or went over budget.
	Truncated bool
	// FoundText means that some command is given Start.SearchText.
	FoundText bool
}

// File is a file or submodule that a walk reaches.
type File struct {
	// Name is the symlink by which it was found, or else Path.
	Path, Name string
	// From are the files that name it, and Line is where the first does.
	From []*File
	Line int
	// Computed means that its name is built from variables, and is written in no script.
	Computed bool
	// Loose means that the file is only possibly used: it is in a folder that is named,
	// fits a partly known name, or appears in a text that could not be followed.
	Loose bool
	// Guessed means that it fits a name of which more than the start is unknown.
	Guessed bool
	// NamedAfterJob means that it is loose, but named after the job.
	NamedAfterJob bool
	// Unconditional means that it is named outside of any branch that may not be taken.
	Unconditional bool
	// Run means that it is run as a script, and not just named.
	Run bool
	// Script is set if the file is walked.
	Script *Script
	// Sourced means that it is read into the shell of another script.
	Sourced bool
	// Assumed means that the walk halted, and might have reached it.
	Assumed bool
	// CompareWhole means that Steps cannot be relied on, so any change to the file counts.
	CompareWhole bool
	// UsedByUnwalked means that a file which is not walked uses it too, so Steps are incomplete.
	UsedByUnwalked bool
	// Steps are the statements reached, and Uses the commands that name a YAML
	// file. Both are kept for changed paths alone.
	Steps []Step
	Uses  []Use
	// Locals are the variables of those steps whose names mean nothing outside of them.
	Locals map[string]bool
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
			if IsScript(name) || isYAMLOrPython(name) {
				w.startFiles = append(w.startFiles, name)
			}
		})
	}
	slices.Sort(w.startFiles)
	if found := w.lookup(entry); found.files != nil {
		w.walkJob(w.visit(found.files[0], w.linkFromHere(false)), entry)
	}
	for _, file := range w.reach.Files {
		file.Guessed = file.Loose && w.guessed[file.Path]
		file.NamedAfterJob = file.Loose && start.IsNamedAfterJob != nil && start.IsNamedAfterJob(file.Path)
		if file.Steps != nil {
			r.stepCounts[file.Path] = len(file.Steps)
		}
	}
	w.dropUnusedSteps()
	w.reach.Halted = w.halted
	w.reach.Truncated = w.halted || w.overBudget()
	r.totalSteps += w.steps
	r.excessSteps += max(w.steps-usualSteps, 0)
	return w.reach, cmp.Or(w.err, r.follower.Err())
}

// walker is the state of one walk.
type walker struct {
	*Reader
	scope
	start Start
	// startFiles are the names of files in the starting variables.
	startFiles []string
	reach      *Reach
	files      map[string]*File
	err        error

	frame     *frame
	functions map[string][]function
	options
	output, errors stream
	capturing      bool

	traps []trap
	// launcherName is the path that the entry is called by.
	launcherName string
	hasLaunched  bool

	overlays []overlay
	exposed  []exposedFolder
	mkdirs   []mkdirCall
	// written holds the paths that a command may have created or removed.
	written map[string]bool
	// guessed holds the files that fit a name of which more than the start is unknown.
	guessed map[string]bool
	// links are the names by which files behind symlinks were found.
	links map[string]string

	// walked, nonLocal and mayUseAnyVariable tell how variables are used.
	// nonLocal has those that are exported or named indirectly.
	walked            []walkedNode
	nonLocal          map[string]bool
	mayUseAnyVariable bool
	// converted are the variables that change what is assigned to them, as integers do.
	converted map[string]bool
	// pastValues are earlier values of variables. readUncertain has the variables that were read without an exact value.
	pastValues    []pastValue
	readUncertain map[string]bool
	// programInputs are texts that may come back as code, and programInputWords the words of those already split.
	programInputs     []string
	programInputWords wordSet
	// called are the functions that have been walked for being named in such a text.
	called    map[*syntax.Stmt]bool
	looseRuns int
	// usesUnseenOutput means that a shell whose script was not seen printed into a variable or a file.
	usesUnseenOutput bool
	// followed counts the files, past values and exposed folders that followUnwalked has handled.
	followed struct{ files, pastValues, exposed int }
	// setBy has the statement that last set each variable.
	setBy map[string]*syntax.Stmt
	// elementsRead holds the elements of arrays that have been read, as NAME[KEY].
	elementsRead map[string]bool

	// inRemovedCode means that removed statements are being walked. removedFunctions
	// maps each function that they defined to its file.
	inRemovedCode    bool
	removedFunctions map[string]*File

	steps, depth int
	halted       bool
	// enteredOverBudget has the bodies entered since the walk went over budget.
	enteredOverBudget map[syntax.Node]bool
	// effects counts the commands that do more than test.
	effects int
	// uncertainDepth counts the branches around the statement that may not be taken.
	uncertainDepth int
	// branch numbers the innermost of those, or of the subshells, in the order in which they were entered.
	branch, branches int
	// failed means that the current branch has exited with an error, and
	// mayHaveEnded that an earlier one may have exited without.
	failed, mayHaveEnded bool
}

// options are those of the shell: set -a, set -u and shopt -s nocasematch.
type options struct {
	exportsAll, failsOnUnset, ignoresCase bool
	// exportsAllSince is the branch that last set it.
	exportsAllSince int
}

// newWalker reuses the previous walker's memory, so that one must not be used again.
func (r *Reader) newWalker(start Start) *walker {
	clear(r.lastWalker.variables)
	w := &walker{
		Reader: r,
		start:  start,
		reach:  &Reach{},
		frame:  &frame{file: &File{}, script: &Script{}},

		scope:      scope{variables: r.lastWalker.variables, journal: r.lastWalker.journal[:0]},
		walked:     r.lastWalker.walked[:0],
		pastValues: r.lastWalker.pastValues[:0],

		files:             map[string]*File{},
		functions:         map[string][]function{},
		written:           map[string]bool{},
		guessed:           map[string]bool{},
		links:             map[string]string{},
		nonLocal:          map[string]bool{},
		converted:         map[string]bool{},
		readUncertain:     map[string]bool{},
		programInputWords: wordSet{},
		called:            map[*syntax.Stmt]bool{},
		setBy:             map[string]*syntax.Stmt{},
		elementsRead:      map[string]bool{},
		removedFunctions:  map[string]*File{},
	}
	r.lastWalker = w
	w.export("PWD", valueFrom(path.Join(workspace, r.project)))
	w.export("GITHUB_WORKSPACE", valueFrom(workspace))
	return w
}
