package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// call walks a simple command. Its input is the text of a here-document.
func (w *walker) call(c *syntax.CallExpr, input value) outcome {
	if len(c.Args) == 0 {
		w.effects++
		steps := w.steps
		for _, a := range c.Assigns {
			w.assign(a)
		}
		return outcome{status: yes.agreed(truthOf(w.steps == steps))} // A substitution may fail.
	}
	args := w.fields(c.Args)
	if len(args.values) == 0 {
		return outcome{}
	}
	var hidden []binding
	for _, a := range c.Assigns {
		hidden = append(hidden, binding{a.Name.Value, w.variables[a.Name.Value]})
		v := w.assigned(a)
		w.export(a.Name.Value, v)
		w.noteExport(a.Name.Value, v, a)
	}
	result := w.run(args, input)
	for _, b := range slices.Backward(hidden) {
		w.bind(b.name, b.variable)
	}
	return result
}

func (w *walker) run(args arguments, input value) outcome {
	name, rest := args.values[0].text, args.from(1)
	if name == "[" || name == "test" {
		return outcome{status: w.bracket(rest.values[:max(len(rest.values)-count(name == "["), 0)])}
	}
	w.effects++
	w.noteCall(name)
	if _, sure := args.values[0].sure(); !sure {
		w.callAny(args.values[0], rest)
	} else if fn, defined := w.functions[name]; defined {
		w.nameAll(input, lost, nil)
		return w.callFunction(fn, rest)
	}
	switch name {
	case "true", ":", "false":
		return outcome{status: truthOf(name != "false")}
	case "break", "continue":
		return w.leave(name, rest)
	case "return":
		if !w.frame.canReturn {
			return outcome{}
		}
		return outcome{binary(rest.at(0), "-eq", exactly("0")), returns}
	case "exit":
		return w.exit(rest.at(0))
	case "exec", "sudo", "nohup", "command", "builtin":
		return w.wrap(name, rest, input)
	case "source", ".":
		return w.source(rest)
	case "eval":
		w.inline(rest.joined(" "))
		return outcome{}
	case "trap":
		w.setTrap(operand(rest))
		return succeed()
	}
	if w.changeState(name, rest) || w.printKnown(name, rest) {
		return outcome{status: w.statusOf(name, rest)}
	}
	if slices.Contains([]string{"read", "mapfile", "readarray", "getopts", "printf"}, name) {
		w.forget(name, rest, input)
		return outcome{}
	}
	w.isObscure = w.isObscure || name == "compgen"
	w.external(args, input)
	w.print(unknown)
	return outcome{}
}

// statusOf tells whether a builtin that has been walked succeeds.
func (w *walker) statusOf(name string, args arguments) truth {
	switch name {
	case "cd", "pushd":
		return yes.agreed(w.isInRepository(w.get("PWD")))
	case "readlink", "realpath":
		return yes.agreed(w.isInRepository(operand(args).each(w.absolute)))
	case "shift", "popd":
		return maybe
	}
	return yes
}

// leave walks break and continue. Where those leave several loops, it is only known that the rest may not run.
func (w *walker) leave(name string, args arguments) outcome {
	switch {
	case len(args.values) > 0 && args.values[0].text != "1":
		w.frame.mayHaveLeft, w.frame.mayHaveReturned = true, true
		return outcome{}
	case name == "break":
		return outcome{yes, breaks}
	}
	return outcome{yes, continues}
}

// wrap walks a builtin or program that runs its arguments.
func (w *walker) wrap(name string, args arguments, input value) outcome {
	switch {
	case len(args.values) == 0:
		return succeed()
	case name == "command" && strings.HasPrefix(args.values[0].text, "-"):
		w.print(unknown)
		return outcome{}
	case name == "command" || name == "builtin":
		// They pass over a function, which is how one wraps the command of its name.
		program := args.values[0].text
		if definitions := w.functions[program]; definitions != nil {
			delete(w.functions, program)
			defer func() { w.functions[program] = definitions }()
		}
		return w.run(args, input)
	}
	w.run(args, input)
	if name == "exec" {
		return outcome{jump: exits}
	}
	return outcome{}
}

// exit ends the walk of a script, unless it is for an error. Such a guard often
// rests on what the machine provides, and to believe it wrongly would hide the
// rest of the script.
func (w *walker) exit(code value) outcome {
	if binary(code, "-ne", exactly("0")) == yes {
		w.failed = true
		return outcome{}
	}
	return outcome{jump: exits}
}

// forget makes unknown the variables that a command fills.
func (w *walker) forget(command string, args arguments, input value) {
	if command == "printf" {
		name, layout := args.at(0).text[len("-v"):], args.from(1)
		if name == "" {
			name, layout = args.at(1).text, args.from(2)
		}
		w.assignValue(name, w.format(layout.from(count(layout.at(0).text == "--"))), nil)
		return
	}
	w.set("REPLY", unknown)
	w.noteHanded([]value{input})
	w.nameAll(input, lost, nil)
	if command == "getopts" {
		w.loseArguments()
	}
	for _, arg := range args.values {
		if syntax.ValidName(arg.text) {
			w.set(arg.text, unknown)
		} else if arg.isLost() {
			w.runUnknownCode()
		}
	}
}

// changeState walks the builtins that change the shell, and reports whether name is one.
func (w *walker) changeState(name string, args arguments) bool {
	switch name {
	case "cd", "pushd", "popd":
		w.changeFolder(name, operand(args))
	case "alias":
		w.runCodeOf([]words{wordsIn(args.joined(" ").text)})
	case "shopt":
		w.ignoresCase = w.ignoresCase || operand(args).text == "nocasematch"
	case "shift":
		n, ok := number(args.at(0).text)
		if len(args.values) == 0 {
			n, ok = 1, true
		}
		if ok && n >= 0 && w.doubt == w.frame.doubt {
			w.frame.args = w.frame.args.from(n)
		} else {
			w.frame.args.loose = true
		}
	case "set":
		w.isObscure = w.isObscure || len(args.values) == 0
		if first := args.at(0).text; first == "--" || first != "" && first[0] != '-' && first[0] != '+' {
			w.frame.args = arguments{args.from(count(first == "--")).values, true}
			w.frame.lostArgs = false
		} else {
			w.setOptions(args)
		}
	case "unset":
		for _, arg := range args.values {
			if args.at(0).text == "-f" && w.doubt == 0 {
				delete(w.functions, arg.text)
			} else if syntax.ValidName(arg.text) && args.at(0).text != "-f" {
				w.unset(arg.text)
			}
		}
	default:
		return false
	}
	return true
}

// pushed is the variable that holds the folders of pushd, as an array does.
const pushed = "<pushed>"

func (w *walker) changeFolder(command string, to value) {
	folder, stack := to.each(w.absolute), exactly("")
	if w.variables[pushed].set {
		stack = w.get(pushed)
	}
	switch {
	case command == "pushd":
		w.export(pushed, stack.plus(exactly(separator)).plus(w.get("PWD")))
	case command == "popd":
		folder = stack.each(func(text string) value { return exactly(text[strings.LastIndex(text, separator)+1:]) })
		w.export(pushed, stack.each(func(text string) value { return exactly(text[:max(strings.LastIndex(text, separator), 0)]) }))
	case to.text == "-":
		folder = w.get("OLDPWD")
	}
	w.export("OLDPWD", w.get("PWD"))
	w.export("PWD", folder)
}

// operand is the first argument that is no option.
func operand(args arguments) value {
	for _, arg := range args.values {
		if arg.text == "-" || !strings.HasPrefix(arg.text, "-") {
			return arg
		}
	}
	return unknown
}

// printKnown walks the commands that names are built with, and reports whether name is one.
func (w *walker) printKnown(name string, args arguments) bool {
	line := unknown
	switch name {
	case "echo":
		if !strings.HasPrefix(args.at(0).text, "-") {
			line = args.joined(" ")
		}
		w.handOn(args, line)
	case "printf":
		if strings.HasPrefix(args.at(0).text, "-v") {
			return false
		}
		text := w.format(args)
		w.handOn(args, text)
		w.print(text)
		return true
	case "pwd":
		line = w.get("PWD")
	case "realpath", "readlink":
		line = operand(args).each(w.realPath)
	case "dirname":
		line = operand(args).each(func(text string) value {
			if !isKnown(path.Base(text)) {
				return unknown
			}
			return exactly(path.Dir(text))
		})
	case "basename":
		if len(args.values) == 1 {
			line = args.values[0].each(func(text string) value { return exactly(path.Base(text)) })
		} else if suffix, sure := args.at(1).sure(); sure && !strings.HasPrefix(args.at(0).text, "-") {
			line = args.at(0).each(func(text string) value { return exactly(strings.TrimSuffix(path.Base(text), suffix)) })
		}
	case "git":
		if args.joined(" ").text != "rev-parse --show-toplevel" {
			return false
		}
		line = exactly(workspace)
	default:
		return false
	}
	w.print(line.plus(exactly("\n")))
	return true
}

// handOn follows a text that is printed for a program or a file, and not into a variable.
func (w *walker) handOn(args arguments, text value) {
	if text.isLost() {
		text = args.joined(" ")
	} else if w.capturing {
		w.seek(text)
		return
	}
	w.noteHanded([]value{text})
	w.nameAll(text, setting, nil)
	w.nameImports(text)
	if w.output.isEnvironment {
		w.noteStepVariables(text)
	}
}

// format is what printf prints, where it has no verb but %s.
func (w *walker) format(args arguments) value {
	layout, sure := args.at(0).sure()
	pieces := strings.Split(strings.ReplaceAll(layout, `\n`, "\n"), "%s")
	if !sure || len(pieces) != len(args.values) || strings.ContainsAny(strings.Join(pieces, ""), `%\`) {
		w.nameAll(args.joined(" "), lost, nil)
		return unknown
	}
	text := exactly(pieces[0])
	for i, piece := range pieces[1:] {
		text = text.plus(args.at(i + 1)).plus(exactly(piece))
	}
	return text
}

func (w *walker) print(text value) {
	if w.capturing {
		w.export(output, w.get(output).plus(text))
	}
}
