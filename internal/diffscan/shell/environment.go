package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sweepbot/internal/repo"
)

// Export is a value that a script gives to a variable of the environment.
type Export struct {
	Name string
	File *File
	Line int

	value value
	// written is the assignment, where there is one.
	written *syntax.Assign
}

// Value gives the text that programs receive, if that is known.
func (e Export) Value() (string, bool) { return e.value.sure() }

// Equal reports whether two exports of a variable give programs the same. Where a value is in doubt, how it is written decides.
func (e Export) Equal(other Export) bool {
	if e.written != nil && other.written != nil && (!e.value.isSettled() || !other.value.isSettled()) {
		return e.written.Value == nil && other.written.Value == nil ||
			e.written.Value != nil && other.written.Value != nil && printed(e.written.Value) == printed(other.written.Value)
	}
	texts := func(v value) []string { return slices.Sorted(v.likely().all) }
	return slices.Equal(texts(e.value), texts(other.value))
}

// noteExport notes that programs receive a variable, and may read the files that it names.
func (w *walker) noteExport(name string, v value, written *syntax.Assign) {
	w.nameAll(v, setting, nil)
	w.recordExport(name, v, written)
}

func (w *walker) keepsExports() bool { return !w.start.KeepAll && !w.start.OnlyFiles }

func (w *walker) recordExport(name string, v value, written *syntax.Assign) {
	if w.keepsExports() && name != "IFS" {
		w.reach.Exports = append(w.reach.Exports, Export{name, w.frame.file, w.here(false).line, v, written})
	}
}

// passedVariable fits the NAME=value of env, docker -e, --env=NAME=value and srun --export=ALL,NAME=value.
var passedVariable = regexp.MustCompile(`^(?:-e|--env=|--export=(?:ALL,)?)?([A-Z][A-Z0-9_]*)=`)

// passVariables notes the variables that an argument hands to a program, and reports whether it does.
func (w *walker) passVariables(arg value) bool {
	if !strings.Contains(arg.text, "=") {
		return false
	}
	m := passedVariable.FindStringSubmatch(arg.text)
	if m == nil {
		return false
	}
	v := arg.likely().each(func(text string) value { return exactly(strings.TrimPrefix(text, m[0])) })
	w.recordExport(m[1], v, nil)
	return true
}

var assignmentLine = regexp.MustCompile(`^(?:export +)?(\w+)=(.*)`)

// readEnvironment notes the variables of a file such as docker takes for --env-file.
func (w *walker) readEnvironment(file *File) {
	content, err := w.tree.Read(file.Path)
	if repo.IsSourceError(err) {
		w.err = err
	}
	for _, token := range textLines(plain(string(content)), 1) {
		if m := assignmentLine.FindStringSubmatch(token.Text); m != nil && w.keepsExports() {
			w.reach.Exports = append(w.reach.Exports, Export{Name: m[1], File: file, Line: token.Line, value: exactly(m[2])})
		}
	}
}

// setOptions follows the options of set that decide what variables do.
func (w *walker) setOptions(args arguments) {
	for i, arg := range args.values {
		letters := arg.text
		switch long := args.at(i + 1).text; {
		case letters == "--" || !strings.HasPrefix(letters, "-") && !strings.HasPrefix(letters, "+"):
			continue
		case strings.HasSuffix(letters, "o") && long == "allexport":
			letters += "a"
		case strings.HasSuffix(letters, "o") && long == "nounset":
			letters += "u"
		}
		isOn := letters[0] == '-'
		// A branch that began later may not be taken, and then it stays on.
		if strings.Contains(letters, "a") && (isOn || w.branch <= w.exportsAllSince) {
			w.exportsAll, w.exportsAllSince = isOn, w.branch
		}
		if strings.Contains(letters, "u") && isOn {
			w.failsOnUnset = true
		}
	}
}
