package shell

// Where the walk loses track of a job, it overestimates what the job reaches:
//
//   - A file that is not walked reaches every file that its words name.
//   - A variable with an uncertain value reaches every file that it has ever named.
//   - A script that is reached in any way may be run.
//   - Code that cannot be read may set any variable, and call any function, that its inputs name.

import (
	"maps"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/follow"
	"sweepbot/internal/repo"
)

// maxLooseScripts bounds the walks of scripts that a job only may run. The rest are searched for names and compared whole.
const maxLooseScripts = 16

// pastValue is a value that a variable has had, with the folder and frame in which it was set.
type pastValue struct {
	name   string
	value  value
	folder value
	frame  *frame
}

// rememberValue remembers a value that may name a file, in case the walk later loses track of the variable.
func (w *walker) rememberValue(name string, v value) {
	if v.test(func(text string) truth { return truthOf(strings.ContainsAny(text, "./")) }) != no {
		w.pastValues = append(w.pastValues, pastValue{name, v, w.get("PWD"), w.frame})
	}
}

// followUnwalked follows the files, past values and exposed folders that the walk has noted but not entered.
func (w *walker) followUnwalked(entry *File) {
	start, followed := &frame{file: entry, script: &Script{}}, &w.followed
	w.uncertainDepth++
	defer func() { w.uncertainDepth-- }()
	for !w.halted && !w.start.OnlyLaunchers {
		if w.err != nil {
			return
		}
		w.frame = start
		switch {
		case followed.files < len(w.reach.Files):
			followed.files++
			w.followFile(w.reach.Files[followed.files-1])
		case followed.pastValues < len(w.pastValues):
			followed.pastValues++
			w.reachPastValue(w.pastValues[followed.pastValues-1])
		case followed.exposed < len(w.exposed):
			followed.exposed++
			w.reachExposed(w.exposed[followed.exposed-1])
		default:
			return
		}
	}
}

// widenAllVariables lets every variable that was set have any value, since what is walked next may have run at any time.
func (w *walker) widenAllVariables() {
	for name := range w.variables {
		w.bind(name, variable{value: w.get(name).or(unknown), set: true, exported: w.isExported(name)})
	}
	w.export("PWD", valueFrom(path.Join(workspace, w.project)))
	w.export("GITHUB_WORKSPACE", valueFrom(workspace))
	w.output, w.errors = stream{}, stream{}
}

func (w *walker) reachPastValue(h pastValue) {
	if !w.readUncertain[h.name] {
		return
	}
	mark := len(w.journal)
	w.frame = h.frame
	w.export("PWD", h.folder)
	w.reachNamesIn(h.value, asUntracked, nil)
	w.undo(mark)
}

// followFile follows a file that has been reached but not walked.
func (w *walker) followFile(file *File) {
	if file.Script != nil || !w.isFile(file.Path) {
		return
	}
	isScript := IsScript(file.Path)
	isWithinLimit := !file.Loose || w.looseRuns < maxLooseScripts
	if isScript && file.From != nil && isWithinLimit {
		w.looseRuns += oneIf(file.Loose)
		w.runPossibleScript(file, w.wordsOfReferrer(file))
		return
	}
	if path.Ext(file.Path) == ".env" {
		w.readEnvironment(file)
	}
	links := w.follower.NamedBy(file.Path)
	// A table that several jobs read lists the files of them all.
	isTable := !file.Computed && path.Ext(file.Path) != ".py"
	w.visitLinks(links, link{from: file, loose: isTable})
	for _, named := range links {
		used := w.files[named.Path]
		if used != nil && used.Script != nil && (isScript || w.callsInto(file, used)) {
			used.UsedByUnwalked = true
		}
	}
}

func (w *walker) visitLinks(links []follow.Link, by link) {
	for _, named := range links {
		for _, place := range w.resolve([]string{named.Path}) {
			isNew := w.files[place] == nil
			file := w.visit(place, link{by.from, by.line, by.loose || named.Loose})
			file.Computed = file.Computed && !isNew // A module's name is spelled otherwise than its file's.
		}
	}
}

// runPossibleScript walks a script that is run or sourced in an unknown way. by has the words of the text that names it.
func (w *walker) runPossibleScript(file *File, by wordSet) {
	w.uncertainDepth++
	w.spawn(nil, func() {
		// Its caller may give it other variables, and use its output.
		for name, text := range w.start.Variables {
			if by[name] && !w.variables[name].set {
				w.export(name, valueFrom(text).or(unknown))
			}
		}
		isRunByProgram := file.From != nil && file.From[0].Script == nil && !IsYAML(file.From[0].Path)
		w.output.isUsed = w.output.isUsed || isRunByProgram || w.usesUnseenOutput
		w.enter(file, path.Join(workspace, file.Path), arguments{countUnknown: true}, true)
		w.callNamedFunctions([]wordSet{by})
	})
	w.uncertainDepth--
}

// wordsOfReferrer gives the words of the text that names a script without running it.
func (w *walker) wordsOfReferrer(script *File) wordSet {
	if from := script.From[0]; from.Script == nil && from.Path != w.start.Workflow.Path {
		return w.wordsOf(from)
	}
	return w.possibleCodeWords()[0]
}

// callsInto reports whether a file that is not walked names a function of a script.
func (w *walker) callsInto(file, script *File) bool {
	named := w.wordsOf(file)
	return slices.ContainsFunc(script.Script.functions, func(name string) bool { return named[name] })
}

// runUnknownCode approximates code that the current shell runs and that cannot be read.
func (w *walker) runUnknownCode() {
	w.runCodeFromWords(w.possibleCodeWords())
}

// runCodeFromWords approximates code of which only the words are known.
func (w *walker) runCodeFromWords(sources []wordSet) {
	w.mayUseAnyVariable = true
	w.widenAssignedIn(sources)
	w.callNamedFunctions(sources)
}

// widenAssignedIn lets each variable that the sources assign have any value.
func (w *walker) widenAssignedIn(sources []wordSet) {
	names := slices.Concat(slices.Collect(maps.Keys(w.variables)), slices.Collect(maps.Keys(w.start.Variables)), slices.Collect(maps.Keys(w.start.Declared)))
	w.steps += len(names) * len(sources) / 64
	for _, name := range names {
		if name != "PWD" && anyHasWord(name+"=", sources) {
			w.set(name, w.get(name).or(unknown))
		}
	}
}

func (w *walker) callNamedFunctions(sources []wordSet) {
	w.steps += len(w.functions) * len(sources) / 16
	for _, name := range slices.Sorted(maps.Keys(w.functions)) {
		definitions := w.functions[name]
		if body := definitions[len(definitions)-1].body; !w.called[body] && anyHasWord(name, sources) {
			w.called[body] = true
			w.maybeRun(func() outcome { return w.callFunction(definitions, arguments{countUnknown: true}) })
		}
	}
}

// possibleCodeWords gives the words that unknown code may be made of: the inputs
// of programs whose output is used, and the files that are not walked.
func (w *walker) possibleCodeWords() []wordSet {
	for _, text := range w.programInputs {
		w.programInputWords.add(withoutComments(text))
		w.steps += len(text) / bytesPerStep
	}
	w.programInputs = w.programInputs[:0]
	sources := []wordSet{w.programInputWords}
	for _, file := range w.reach.Files[1:] {
		if file.Script == nil && w.isFile(file.Path) {
			sources = append(sources, w.wordsOf(file))
		}
	}
	return sources
}

// noteProgramInput keeps a program's input if its output is used, since that may come back as code.
func (w *walker) noteProgramInput(texts []value) {
	if !w.output.isUsed {
		return
	}
	for _, v := range texts {
		w.programInputs = append(append(w.programInputs, v.text), v.others...)
	}
}

// wordSet has the words of a text. An assigned word, as in A=1 or "A": 1, is also stored with = after it.
type wordSet map[string]bool

func (all wordSet) add(text string) {
	for start, end := 0, 0; start < len(text); start = end + 1 {
		end = start
		for end < len(text) && isNameByte(text[end]) {
			end++
		}
		all[text[start:end]] = true
		if rest := strings.TrimPrefix(text[end:], `"`); strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, ": ") {
			all[text[start:end]+"="] = true
		}
	}
}

func wordsIn(text string) wordSet {
	all := wordSet{}
	all.add(text)
	return all
}

func anyHasWord(word string, sources []wordSet) bool {
	return slices.ContainsFunc(sources, func(source wordSet) bool { return source[word] })
}

func (w *walker) wordsOf(file *File) wordSet {
	all, err := repo.Parsed(w.tree, file.Path, func(content []byte) wordSet {
		all := wordSet{}
		for _, line := range Lines(file.Path, withoutComments(string(content))) {
			all.add(line[0].Text)
		}
		return all
	})
	if repo.IsSourceError(err) {
		w.err = err
	}
	return all
}

// reachAllScripts is the fallback for running a script whose name is fully unknown.
func (w *walker) reachAllScripts() {
	scripts := slices.DeleteFunc(w.filesIn(w.project), func(name string) bool { return !IsScript(name) })
	w.visitAll(scripts, w.linkFromHere(true))
}
