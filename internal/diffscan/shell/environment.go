package shell

import (
	"path"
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
	// sources are the assignment, if any, and the statements that set the variables which it reads.
	sources []syntax.Node
}

// Value gives the text that programs receive, if that is known.
func (e Export) Value() (string, bool) { return e.value.exact() }

// Equal reports whether two exports give programs the same value. Uncertain values are compared by their source code.
func (e Export) Equal(other Export) bool {
	if e.sources != nil && other.sources != nil && (!e.value.isDetermined() || !other.value.isDetermined()) {
		return slices.EqualFunc(e.sources, other.sources, func(a, b syntax.Node) bool { return a == b || printNode(a) == printNode(b) })
	}
	texts := func(v value) []string { return slices.Sorted(v.withoutOverrides().all) }
	return slices.Equal(texts(e.value), texts(other.value))
}

// noteExport notes that programs receive a variable, and may read the files that it names.
func (w *walker) noteExport(name string, v value, written *syntax.Assign) {
	w.reachNamesIn(v, asSetting, nil)
	w.recordExport(name, v, written)
}

func (w *walker) keepsExports() bool { return !w.start.KeepAll && !w.start.OnlyFiles }

func (w *walker) recordExport(name string, v value, written *syntax.Assign) {
	if !w.keepsExports() || name == "IFS" {
		return
	}
	export := Export{Name: name, File: w.frame.file, Line: w.linkFromHere(false).line, value: v}
	var reads []string
	switch {
	case written == nil:
	case written.Value == nil:
		reads = []string{name}
	default:
		export.sources = []syntax.Node{written.Value}
		reads = w.infoOf(written.Value).reads
	}
	for _, read := range reads {
		by := w.setBy[read]
		if by == nil || w.get(read).isDetermined() || !isSimple(by.Cmd) {
			continue
		}
		if read != name || written.Value == nil {
			export.sources = append(export.sources, by.Cmd)
		}
	}
	w.reach.Exports = append(w.reach.Exports, export)
}

// passVariables notes the variables that arg gives to a program, as in docker -e, and reports whether it gives any.
func (w *walker) passVariables(before []value, arg value) bool {
	if len(before) == 0 {
		return false
	}
	option, list, isJoined := strings.Cut(arg.text, "=")
	if !isJoined || !strings.HasPrefix(option, "--") {
		option, list = before[len(before)-1].text, arg.text
	}
	switch {
	case option == "--env-file":
		for _, place := range w.find(list).files {
			w.readEnvironment(w.visit(place, w.linkFromHere(false)))
		}
	case option == "--export":
		for item := range strings.SplitSeq(list, ",") {
			w.passVariable(valueFrom(item))
		}
	case option == "-u" && followsEnv(before):
		w.recordExport(list, valueFrom(""), nil)
	case (option == "-e" || option == "--env") && syntax.ValidName(list) && list == strings.ToUpper(list):
		w.recordExport(list, unknown, nil) // It is handed on as it is.
	case option == "-e" || option == "--env" || followsEnv(before):
		return w.passVariable(arg.withoutOverrides().mapTexts(func(text string) value { return valueFrom(strings.TrimPrefix(text, "--env=")) }))
	default:
		return false
	}
	return true
}

// passVariable reports whether an item is NAME=value.
func (w *walker) passVariable(item value) bool {
	name, v, isAssignment := asAssignment(item)
	if isAssignment {
		w.recordExport(name, v, nil)
	}
	return isAssignment
}

// followsEnv reports whether some arguments end in env, and its options and variables.
func followsEnv(args []value) bool {
	for _, arg := range slices.Backward(args) {
		if !strings.HasPrefix(arg.text, "-") && !strings.Contains(arg.text, "=") {
			return path.Base(arg.text) == "env" || arg.text == "sudo"
		}
	}
	return false
}

var assignmentLine = regexp.MustCompile(`^(?:export +)?(\w+)=(.*)`)

// readEnvironment notes the variables of a file such as docker takes for --env-file.
func (w *walker) readEnvironment(file *File) {
	content, err := w.tree.Read(file.Path)
	if repo.IsSourceError(err) {
		w.err = err
	}
	for _, token := range textLines(normalizeText(string(content)), 1) {
		if m := assignmentLine.FindStringSubmatch(token.Text); m != nil && w.keepsExports() {
			w.reach.Exports = append(w.reach.Exports, Export{Name: m[1], File: file, Line: token.Line, value: valueFrom(m[2])})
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
		// Turning it off in a branch that began later does not count, as that branch may not be taken.
		if strings.Contains(letters, "a") && (isOn || w.branch <= w.exportsAllSince) {
			w.exportsAll, w.exportsAllSince = isOn, w.branch
		}
		if strings.Contains(letters, "u") && isOn {
			w.failsOnUnset = true
		}
	}
}

// Exports lists every export in a script, reached or not. It serves where there is no job to walk the script for.
func (s *Script) Exports(file *File) []Export {
	var exports []Export
	for node := range syntax.Preorder(s.tree) {
		var assigns []*syntax.Assign
		if d, declares := node.(*syntax.DeclClause); declares && d.Variant.Value == "export" {
			assigns = d.Args
		} else if call, calls := node.(*syntax.CallExpr); calls && len(call.Args) > 0 {
			assigns = call.Assigns
		}
		for _, a := range assigns {
			if a.Name == nil || a.Name.Value == "IFS" {
				continue
			}
			v := unknown
			if a.Value != nil && !strings.ContainsAny(printNode(a.Value), "$`") {
				v = valueFrom(strings.Trim(printNode(a.Value), `"'`))
			}
			exports = append(exports, Export{a.Name.Value, file, line(a), v, []syntax.Node{a}})
		}
	}
	return exports
}
