package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// declare walks export, local, declare and the like.
func (w *walker) declare(d *syntax.DeclClause) {
	var flags strings.Builder
	for _, a := range d.Args {
		if a.Name == nil {
			for _, field := range w.fields([]*syntax.Word{a.Value}).values {
				name, v, isAssignment := asAssignment(field)
				switch {
				case strings.HasPrefix(field.text, "-"):
					flags.WriteString(field.text)
					w.mayUseAnyVariable = w.mayUseAnyVariable || len(d.Args) == 1
				case isAssignment:
					w.export(name, v)
					w.noteExport(name, v, nil)
				case syntax.ValidName(field.text):
					w.declareOne(d.Variant.Value, flags.String(), &syntax.Assign{Name: &syntax.Lit{Value: field.text}, Naked: true})
				default:
					w.widenAssignedIn(w.possibleCodeWords())
				}
			}
			continue
		}
		w.declareOne(d.Variant.Value, flags.String(), a)
	}
}

func (w *walker) declareOne(variant, flags string, a *syntax.Assign) {
	name := a.Name.Value
	if fn, defined := w.functions[name]; defined && strings.Contains(flags, "f") {
		// It is handed to another shell, which may call it in any way.
		w.maybeRun(func() outcome {
			return w.subshell(func() outcome { return w.callFunction(fn, arguments{countUnknown: true}) })
		})
		return
	}
	isLocal := w.frame.function != "" && variant != "export" && variant != "readonly" && !strings.Contains(flags, "g")
	v := valueFrom("")
	switch {
	case strings.Contains(flags, "n") && variant == "export":
		w.recordExport(name, valueFrom(""), nil)
		w.nonLocal[name] = true
		w.set(name, w.get(name).or(valueFrom("")))
		return
	case strings.Contains(flags, "p"):
		w.nonLocal[name] = true
		w.print(unknown)
		return
	case strings.Contains(flags, "n"):
		w.declareReference(name, w.word(a.Value), isLocal)
		return
	case strings.ContainsAny(flags, "ilu"):
		w.converted[name] = true
		w.word(a.Value)
		v = unknown
	case a.Index != nil:
		v = unknown
	case !a.Naked:
		v = w.assigned(a)
	case !isLocal:
		v = w.get(name)
	}
	if isLocal {
		w.frame.shadowed = append(w.frame.shadowed, binding{name, w.variables[name]})
		hidden := w.get(name)
		if a.Naked {
			hidden = v
		}
		w.bind(name, variable{value: hidden, set: true, local: true, exported: w.isExported(name), process: w.process})
	}
	if variant == "export" || strings.Contains(flags, "x") {
		w.exportValue(name, v, a)
	} else if !a.Naked {
		w.assignValue(name, v, a)
	}
}

// declareReference handles declare -n.
func (w *walker) declareReference(name string, target value, isLocal bool) {
	if isLocal {
		w.frame.shadowed = append(w.frame.shadowed, binding{name, w.variables[name]})
	}
	refers, isExact := target.exact()
	if !isExact || refers == "" {
		w.converted[name] = true
		w.runUnknownCode()
		refers = ""
	}
	w.nonLocal[name], w.nonLocal[refers] = true, true
	w.bind(name, variable{value: unknown, set: true, local: isLocal, process: w.process, nameref: refers})
}
