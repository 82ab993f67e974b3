package shell

import (
	"cmp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// outputVariable is the variable that collects what a command substitution prints, so
// that branches merge it like any other.
const outputVariable = "<output>"

// scope holds the variables, with a journal by which branches are undone.
type scope struct {
	variables map[string]variable
	journal   []binding
	// process counts the shells that have been started around the current one.
	process int
}

type variable struct {
	value
	set, exported, local bool
	process              int
	// nameref is the variable that it stands for, as after declare -n.
	nameref string
}

type binding struct {
	name string
	variable
}

func (s *scope) bind(name string, v variable) {
	s.journal = append(s.journal, binding{name, s.variables[name]})
	s.variables[name] = v
}

func (w *walker) export(name string, v value) {
	w.nonLocal[name] = true
	w.bind(name, variable{value: v, set: true, exported: true, process: w.process})
}

// undo goes back to when the journal had the given length.
func (s *scope) undo(mark int) {
	for i := len(s.journal) - 1; i >= mark; i-- {
		s.variables[s.journal[i].name] = s.journal[i].variable
	}
	s.journal = s.journal[:mark]
}

// takeChanges undoes the journal back to mark, and returns the variables as they were before the undo.
func (s *scope) takeChanges(mark int) map[string]variable {
	if mark == len(s.journal) {
		return nil
	}
	changes := map[string]variable{}
	for _, entry := range s.journal[mark:] {
		changes[entry.name] = s.variables[entry.name]
	}
	s.undo(mark)
	return changes
}

// merge keeps what either of two branches left behind.
func (w *walker) merge(first, second map[string]variable) {
	for name, v := range first {
		other, both := second[name]
		if !both {
			other = w.variables[name]
		}
		w.bindEither(name, v, other)
	}
	for name, v := range second {
		if _, both := first[name]; !both {
			w.bindEither(name, v, w.variables[name])
		}
	}
}

func (w *walker) bindEither(name string, a, b variable) {
	if a.set || b.set {
		either := w.valueOf(name, a).or(w.valueOf(name, b))
		w.bind(name, variable{value: either, set: true, exported: a.exported || b.exported, local: a.local || b.local, process: w.process})
	}
}

func (w *walker) get(name string) value { return w.valueOf(name, w.variables[name]) }

func (w *walker) valueOf(name string, v variable) value {
	switch {
	case v.nameref != "":
		return w.variables[v.nameref].or(unknown)
	case v.set && (v.exported || v.process == w.process):
		return v.value
	case v.set:
		return v.or(unknown) // It may have been handed on in a way that was not understood.
	}
	if text, given := w.start.Variables[name]; given || w.start.Declared[name] {
		return valueFrom(text)
	}
	return unknown
}

// isSet reports whether a script or the workflow has set a variable.
func (w *walker) isSet(name string) bool {
	_, given := w.start.Variables[name]
	return given || w.variables[name].set
}

func (w *walker) set(name string, v value) {
	name = cmp.Or(w.variables[name].nameref, name)
	old := w.variables[name]
	if w.converted[name] {
		v = unknown
	}
	if w.frame.mayHaveJumped && !old.local {
		v = v.or(w.valueOf(name, old))
	}
	_, given := w.start.Variables[name]
	if w.keepsExports() {
		w.setBy[name] = w.frame.statement
	}
	w.bind(name, variable{value: v, set: true, exported: old.exported || given || w.exportsAll, local: old.local, process: w.process})
}

// assignValue sets a variable for an assignment in a script, and notes an export if it is one. written may be nil.
func (w *walker) assignValue(name string, v value, written *syntax.Assign) {
	name = cmp.Or(w.variables[name].nameref, name)
	isRepeat := w.isExported(name) && (isSame(w.get(name), v) || written != nil && written.Naked)
	w.set(name, v)
	w.rememberValue(name, v)
	if !isRepeat && (w.variables[name].exported || isInherited(name)) {
		w.nonLocal[name] = true
		w.noteExport(name, v, written)
	}
}

// exportValue is assignValue for export.
func (w *walker) exportValue(name string, v value, written *syntax.Assign) {
	if !w.isExported(name) && (w.variables[name].set || !written.Naked) {
		w.noteExport(name, v, written)
	}
	if w.isExported(name) {
		w.assignValue(name, v, written)
	} else {
		w.set(name, v)
		w.rememberValue(name, v)
	}
	old := w.variables[name]
	old.exported = true
	w.nonLocal[name] = true
	w.bind(name, old)
}

func (w *walker) isExported(name string) bool {
	_, given := w.start.Variables[name]
	return given || w.variables[name].exported
}

// isSame reports whether two values are certain to be equal.
func isSame(a, b value) bool {
	text, isExact := a.exact()
	return isExact && b.others == nil && text == b.text
}

func (w *walker) unset(name string) {
	if old := w.variables[name]; !old.set || old.exported {
		w.recordExport(name, valueFrom(""), nil)
	}
	w.set(name, valueFrom(""))
}

// assigned is the value that an assignment gives its variable.
func (w *walker) assigned(a *syntax.Assign) value {
	if a.Array == nil {
		v := w.word(a.Value)
		if a.Append {
			v = w.get(a.Name.Value).concat(v)
		}
		return v
	}
	list := valueFrom("")
	if a.Append {
		list = w.get(a.Name.Value)
	}
	for _, element := range a.Array.Elems {
		if element.Index != nil {
			w.setElement(a.Name.Value, element.Index, w.word(element.Value))
			list = unknown
			continue
		}
		fields := w.fields([]*syntax.Word{element.Value})
		for _, field := range fields.values {
			if strings.Contains(field.text, "*") {
				field.test(w.exists) // How many elements there are depends on them.
			}
			list = list.concat(field.concat(valueFrom(separator)))
			w.steps += len(list.text) / bytesPerStep
		}
		if fields.countUnknown {
			list = list.or(unknown)
		}
	}
	return list
}

func (w *walker) assign(a *syntax.Assign) {
	if a.Index != nil {
		w.setElement(a.Name.Value, a.Index, w.word(a.Value))
		w.set(a.Name.Value, unknown)
		return
	}
	w.assignValue(a.Name.Value, w.assigned(a), a)
}

// setElement keeps an element with a known subscript as a variable of its own.
func (w *walker) setElement(name string, index syntax.ArithmExpr, v value) {
	w.rememberValue(name, v)
	if word, ok := index.(*syntax.Word); ok {
		if key, isExact := w.word(word).exact(); isExact {
			w.set(name+"["+key+"]", v)
			return
		}
	}
	for element, old := range w.variables {
		if old.set && strings.HasPrefix(element, name+"[") {
			w.set(element, old.or(v))
		}
	}
}

// asAssignment reads a field of the form NAME=text.
func asAssignment(field value) (name string, v value, ok bool) {
	name, _, ok = strings.Cut(field.text, "=")
	if !ok || !syntax.ValidName(name) {
		return "", v, false
	}
	return name, field.mapTexts(func(text string) value { return valueFrom(strings.TrimPrefix(text, name+"=")) }), true
}
