package shell

import (
	"path"
	"slices"
	"strings"
)

// delimiters part the names within an argument, as in --file=a.yaml:section.
const delimiters = " \t\n\"'`=,:;()[]<>|&@" + separator

var isDelimiter = func() (table [256]bool) {
	for _, c := range []byte(delimiters) {
		table[c] = true
	}
	return table
}()

// role is the way in which a text leaves the shell.
type role uint8

const (
	// argument is given to a program, which may read all that it names.
	argument role = iota
	// code is given to a program that may also run the scripts that it names.
	code
	// setting stands in the environment or a file, or mounts something. Its folders are only offered.
	setting
	// lost is a text that the walk lost track of. The files that it names may be used.
	lost
)

// nameAll reaches all that is named anywhere in a text.
func (w *walker) nameAll(text value, as role, by *use) {
	w.seek(text)
	w.doubt += count(text.others != nil)
	for text := range text.likely().all {
		if !strings.ContainsAny(text, "./") {
			w.name(text[strings.LastIndexByte(text, '=')+1:], as, by)
			continue
		}
		w.nameWhole(text, as, by)
		eachName(text, func(name string) {
			for _, script := range w.name(name, as, by) {
				w.runLoosely(script, wordsIn(text))
			}
		})
		if pattern := withWildcards(text); pattern != text {
			eachName(pattern, func(name string) { w.name(name, as, by) })
		}
	}
	w.doubt -= count(text.others != nil)
}

// nameWhole reaches a file whose name has a blank or the like in it, or follows a short option.
func (w *walker) nameWhole(text string, as role, by *use) {
	switch {
	case strings.HasPrefix(text, "--"):
		_, text, _ = strings.Cut(text, "=")
	case strings.HasPrefix(text, "-") && len(text) > 2:
		text = text[2:]
	case !strings.ContainsAny(text, delimiters):
		return
	}
	if w.baseNames[path.Base(text)] {
		w.name(text, as, by)
	}
}

// name reaches what one name stands for, and gives the scripts that are to be run.
func (w *walker) name(name string, as role, by *use) (scripts []*File) {
	if !w.mayName(name) || as == lost && !isKnown(name) {
		return nil
	}
	found, absent := w.locate(name)
	if absent != "" && as != lost {
		w.made[absent] = true
	}
	for _, folder := range found.folders {
		switch as {
		case argument, code:
			w.takeFolder(folder)
		case setting:
			w.offer(folder)
		case lost:
		}
	}
	for _, place := range found.files {
		file := w.visit(place, w.here(found.loose || as == lost))
		if as == code && IsScript(place) && !found.loose {
			scripts = append(scripts, file)
		} else if by != nil && IsYAML(place) && w.keeps(place) {
			w.tell(file, by)
		}
	}
	return scripts
}

func (w *walker) seek(v value) {
	if w.start.Sought == "" {
		return
	}
	for text := range v.all {
		w.reach.Found = w.reach.Found || strings.Contains(text, w.start.Sought)
	}
}

// use is a command that may name files.
type use struct {
	args  arguments
	input value
	// described is made once, and told holds the files that have it.
	described Use
	told      map[*File]bool
}

// tell notes that a command names a file.
func (w *walker) tell(file *File, by *use) {
	if by.told == nil {
		by.described = w.describe(by)
		by.told = map[*File]bool{}
	}
	if !by.told[file] {
		by.told[file] = true
		file.Uses = append(file.Uses, by.described)
	}
}

func (w *walker) describe(by *use) Use {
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

// eachName gives the stretches of a text that look like the name of a file.
func eachName(text string, yield func(name string)) {
	start, plausible := 0, false
	for i := 0; i <= len(text); i++ {
		if i < len(text) && !isDelimiter[text[i]] {
			plausible = plausible || text[i] == '.' || text[i] == '/'
			continue
		}
		// In prose, dots alone are no folder.
		if plausible && (i-start == len(text) || strings.Trim(text[start:i], "./*") != "" || start > 0 && text[start-1] == '=') {
			yield(text[start:i])
		}
		start, plausible = i+1, false
	}
}
