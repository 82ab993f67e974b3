package shell

import (
	"path"
	"slices"
	"strings"
)

// delimiters separate the names within an argument, as in --file=a.yaml:section.
const delimiters = " \t\n\"'`=,:;()[]<>|&@" + separator

var isDelimiter = func() (table [256]bool) {
	for _, c := range []byte(delimiters) {
		table[c] = true
	}
	return table
}()

// role is how a text is passed out of the shell.
type role uint8

const (
	// asArgument is given to a program, which may read all that it names.
	asArgument role = iota
	// asCode is given to a program that may also run the scripts that it names.
	asCode
	// asSetting goes into the environment, a file or a mount. The folders that it names are only exposed.
	asSetting
	// asUntracked is a text that the walk lost track of. The files that it names may be used.
	asUntracked
)

// reachNamesIn reaches all that is named anywhere in a text.
func (w *walker) reachNamesIn(text value, as role, by *invocation) {
	w.searchIn(text)
	w.uncertainDepth += oneIf(text.others != nil)
	for text := range text.withoutOverrides().all {
		if !strings.ContainsAny(text, "./") {
			w.reachName(text[strings.LastIndexByte(text, '=')+1:], as, by)
			continue
		}
		w.reachWholeName(text, as, by)
		eachName(text, func(name string) {
			for _, script := range w.reachName(name, as, by) {
				w.runPossibleScript(script, wordsIn(text))
			}
		})
		if pattern := withWildcards(text); pattern != text {
			eachName(pattern, func(name string) { w.reachName(name, as, by) })
		}
	}
	w.uncertainDepth -= oneIf(text.others != nil)
}

// reachWholeName reaches a file whose name has a blank or the like in it, or follows a short option.
func (w *walker) reachWholeName(text string, as role, by *invocation) {
	switch {
	case strings.HasPrefix(text, "--"):
		_, text, _ = strings.Cut(text, "=")
	case strings.HasPrefix(text, "-") && len(text) > 2:
		text = text[2:]
	case !strings.ContainsAny(text, delimiters):
		return
	}
	if w.baseNames[path.Base(text)] {
		w.reachName(text, as, by)
	}
}

// reachName reaches what one name stands for, and gives the scripts that are to be run.
func (w *walker) reachName(name string, as role, by *invocation) (scripts []*File) {
	if !w.mayBePath(name) || as == asUntracked && !isKnown(name) {
		return nil
	}
	found, absent := w.locate(name)
	if absent != "" && as != asUntracked {
		w.written[absent] = true
	}
	for _, folder := range found.folders {
		switch as {
		case asArgument, asCode:
			w.reachFolder(folder)
		case asSetting:
			w.exposeFolder(folder)
		case asUntracked:
		}
	}
	for _, place := range found.files {
		file := w.visit(place, w.linkFromHere(found.loose || as == asUntracked))
		if as == asCode && IsScript(place) && !found.loose {
			scripts = append(scripts, file)
		} else if by != nil && IsYAML(place) && w.keepsSteps(place) {
			w.addUse(file, by)
		}
	}
	return scripts
}

func (w *walker) searchIn(v value) {
	if w.start.SearchText == "" {
		return
	}
	for text := range v.all {
		w.reach.FoundText = w.reach.FoundText || strings.Contains(text, w.start.SearchText)
	}
}

// invocation is a command that may name files.
type invocation struct {
	args  arguments
	input value
	// described is computed once, and addedTo has the files whose Uses already list it.
	described Use
	addedTo   map[*File]bool
}

// addUse notes that a command names a file.
func (w *walker) addUse(file *File, by *invocation) {
	if by.addedTo == nil {
		by.described = w.describeUse(by)
		by.addedTo = map[*File]bool{}
	}
	if !by.addedTo[file] {
		by.addedTo[file] = true
		file.Uses = append(file.Uses, by.described)
	}
}

func (w *walker) describeUse(by *invocation) Use {
	var written, expanded strings.Builder
	if w.frame.statement != nil {
		for _, token := range (Step{node: w.frame.statement}).Statement() {
			written.WriteString(withoutComments(token.Text))
		}
	}
	for _, v := range append(slices.Clip(by.args.values), by.input) {
		for text := range v.all {
			expanded.WriteString(withoutComments(text))
		}
	}
	return Use{written.String(), expanded.String()}
}

// eachName yields the parts of a text that look like paths.
func eachName(text string, yield func(name string)) {
	start, plausible := 0, false
	for i := 0; i <= len(text); i++ {
		if i < len(text) && !isDelimiter[text[i]] {
			plausible = plausible || text[i] == '.' || text[i] == '/'
			continue
		}
		// Dots alone name a folder only as the whole text or after =, and not in prose.
		isWholeText := i-start == len(text)
		followsEquals := start > 0 && text[start-1] == '='
		if plausible && (isWholeText || followsEquals || strings.Trim(text[start:i], "./*") != "") {
			yield(text[start:i])
		}
		start, plausible = i+1, false
	}
}
