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
		return outcome{status: yes.merge(truthOf(w.steps == steps))} // A substitution may fail.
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
		return outcome{status: w.testCommand(rest.values[:max(len(rest.values)-oneIf(name == "["), 0)])}
	}
	w.effects++
	w.noteCall(name)
	if _, isExact := args.values[0].exact(); !isExact {
		w.callAny(args.values[0], rest)
	} else if fn, defined := w.functions[name]; defined {
		w.reachNamesIn(input, asUntracked, nil)
		return w.callFunction(fn, rest)
	}
	switch name {
	case "true", ":", "false":
		return outcome{status: truthOf(name != "false")}
	case "break", "continue":
		return w.breakOrContinue(name, rest)
	case "return":
		if !w.frame.canReturn {
			return outcome{}
		}
		return outcome{binaryTest(rest.at(0), "-eq", valueFrom("0")), jumpReturn}
	case "exit":
		return w.exit(rest.at(0))
	case "exec", "sudo", "nohup", "command", "builtin":
		return w.runWrapper(name, rest, input)
	case "source", ".":
		return w.source(rest)
	case "eval":
		w.inline(rest.joined(" "))
		return outcome{}
	case "trap":
		w.setTrap(firstOperand(rest))
		return succeed()
	}
	if w.runStateBuiltin(name, rest) || w.runPrinter(name, rest) {
		return outcome{status: w.statusOf(name, rest)}
	}
	if slices.Contains([]string{"read", "mapfile", "readarray", "getopts", "printf"}, name) {
		w.fillVariables(name, rest, input)
		return outcome{}
	}
	w.mayUseAnyVariable = w.mayUseAnyVariable || name == "compgen"
	w.external(args, input)
	w.print(unknown)
	return outcome{}
}

// statusOf tells whether a builtin that has been walked succeeds.
func (w *walker) statusOf(name string, args arguments) truth {
	switch name {
	case "cd", "pushd":
		return yes.merge(w.isInRepository(w.get("PWD")))
	case "readlink", "realpath":
		return yes.merge(w.isInRepository(firstOperand(args).mapTexts(w.absolute)))
	case "shift", "popd":
		return maybe
	}
	return yes
}

// breakOrContinue walks break and continue. If they leave several loops, it only notes that the rest may not run.
func (w *walker) breakOrContinue(name string, args arguments) outcome {
	switch {
	case len(args.values) > 0 && args.values[0].text != "1":
		w.frame.mayHaveJumped, w.frame.mayHaveReturned = true, true
		return outcome{}
	case name == "break":
		return outcome{yes, jumpBreak}
	}
	return outcome{yes, jumpContinue}
}

// runWrapper walks a builtin or program that runs its arguments.
func (w *walker) runWrapper(name string, args arguments, input value) outcome {
	switch {
	case len(args.values) == 0:
		return succeed()
	case name == "command" && strings.HasPrefix(args.values[0].text, "-"):
		w.print(unknown)
		return outcome{}
	case name == "command" || name == "builtin":
		// These bypass a function of the same name, which is how a function wraps a command.
		program := args.values[0].text
		if definitions := w.functions[program]; definitions != nil {
			delete(w.functions, program)
			defer func() { w.functions[program] = definitions }()
		}
		return w.run(args, input)
	}
	w.run(args, input)
	if name == "exec" {
		return outcome{jump: jumpExit}
	}
	return outcome{}
}

// exit ends the walk of a script, unless the status is an error. An error exit is
// often a guard that depends on the machine, and wrongly taking it would hide the
// rest of the script.
func (w *walker) exit(code value) outcome {
	if binaryTest(code, "-ne", valueFrom("0")) == yes {
		w.failed = true
		return outcome{}
	}
	return outcome{jump: jumpExit}
}

// fillVariables walks a builtin that stores into variables, such as read or printf -v.
func (w *walker) fillVariables(command string, args arguments, input value) {
	if command == "printf" {
		name, layout := args.at(0).text[len("-v"):], args.from(1)
		if name == "" {
			name = args.at(1).text
			layout = args.from(2)
		}
		w.assignValue(name, w.format(layout.from(oneIf(layout.at(0).text == "--"))), nil)
		return
	}
	w.set("REPLY", unknown)
	w.noteProgramInput([]value{input})
	w.reachNamesIn(input, asUntracked, nil)
	if command == "getopts" {
		w.reachAllArguments()
	}
	for _, arg := range args.values {
		if syntax.ValidName(arg.text) {
			w.set(arg.text, unknown)
		} else if arg.isFullyUnknown() {
			w.runUnknownCode()
		}
	}
}

// runStateBuiltin walks the builtins that change the shell, and reports whether name is one.
func (w *walker) runStateBuiltin(name string, args arguments) bool {
	switch name {
	case "cd", "pushd", "popd":
		w.changeFolder(name, firstOperand(args))
	case "alias":
		w.runCodeFromWords([]wordSet{wordsIn(args.joined(" ").text)})
	case "shopt":
		w.ignoresCase = w.ignoresCase || firstOperand(args).text == "nocasematch"
	case "shift":
		n, ok := parseDecimal(args.at(0).text)
		if len(args.values) == 0 {
			n, ok = 1, true
		}
		if ok && n >= 0 && w.uncertainDepth == w.frame.uncertainDepth {
			w.frame.args = w.frame.args.from(n)
		} else {
			w.frame.args.countUnknown = true
		}
	case "set":
		w.mayUseAnyVariable = w.mayUseAnyVariable || len(args.values) == 0
		first := args.at(0).text
		isOperand := first != "" && first[0] != '-' && first[0] != '+'
		if first == "--" || isOperand {
			w.frame.args = arguments{args.from(oneIf(first == "--")).values, true}
			w.frame.reachedArgs = false
		} else {
			w.setOptions(args)
		}
	case "unset":
		for _, arg := range args.values {
			if args.at(0).text == "-f" && w.uncertainDepth == 0 {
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

// dirStackVariable is the variable that holds the folders of pushd, as an array does.
const dirStackVariable = "<pushed>"

func (w *walker) changeFolder(command string, to value) {
	folder, stack := to.mapTexts(w.absolute), valueFrom("")
	if w.variables[dirStackVariable].set {
		stack = w.get(dirStackVariable)
	}
	switch {
	case command == "pushd":
		w.export(dirStackVariable, stack.concat(valueFrom(separator)).concat(w.get("PWD")))
	case command == "popd":
		folder = stack.mapTexts(func(text string) value { return valueFrom(text[strings.LastIndex(text, separator)+1:]) })
		w.export(dirStackVariable, stack.mapTexts(func(text string) value { return valueFrom(text[:max(strings.LastIndex(text, separator), 0)]) }))
	case to.text == "-":
		folder = w.get("OLDPWD")
	}
	w.export("OLDPWD", w.get("PWD"))
	w.export("PWD", folder)
}

// firstOperand is the first argument that is no option.
func firstOperand(args arguments) value {
	for _, arg := range args.values {
		if arg.text == "-" || !strings.HasPrefix(arg.text, "-") {
			return arg
		}
	}
	return unknown
}

// runPrinter walks the commands whose output scripts build paths from, and reports whether name is one.
func (w *walker) runPrinter(name string, args arguments) bool {
	line := unknown
	switch name {
	case "echo":
		if !strings.HasPrefix(args.at(0).text, "-") {
			line = args.joined(" ")
		}
		w.followPrinted(args, line)
	case "printf":
		if strings.HasPrefix(args.at(0).text, "-v") {
			return false
		}
		text := w.format(args)
		w.followPrinted(args, text)
		w.print(text)
		return true
	case "pwd":
		line = w.get("PWD")
	case "realpath", "readlink":
		line = firstOperand(args).mapTexts(w.realPath)
	case "dirname":
		line = firstOperand(args).mapTexts(func(text string) value {
			if !isKnown(path.Base(text)) {
				return unknown
			}
			return valueFrom(path.Dir(text))
		})
	case "basename":
		if len(args.values) == 1 {
			line = args.values[0].mapTexts(func(text string) value { return valueFrom(path.Base(text)) })
		} else if suffix, isExact := args.at(1).exact(); isExact && !strings.HasPrefix(args.at(0).text, "-") {
			line = args.at(0).mapTexts(func(text string) value { return valueFrom(strings.TrimSuffix(path.Base(text), suffix)) })
		}
	case "git":
		if args.joined(" ").text != "rev-parse --show-toplevel" {
			return false
		}
		line = valueFrom(workspace)
	default:
		return false
	}
	w.print(line.concat(valueFrom("\n")))
	return true
}

// followPrinted follows a text that is printed for a program or a file, and not into a variable.
func (w *walker) followPrinted(args arguments, text value) {
	if text.isFullyUnknown() {
		text = args.joined(" ")
	} else if w.capturing {
		w.searchIn(text)
		return
	}
	w.noteProgramInput([]value{text})
	w.reachNamesIn(text, asSetting, nil)
	w.reachImports(text)
	if w.output.isEnvironment {
		w.noteStepVariables(text)
	}
}

// format is what printf prints, where it has no verb but %s.
func (w *walker) format(args arguments) value {
	layout, isExact := args.at(0).exact()
	pieces := strings.Split(strings.ReplaceAll(layout, `\n`, "\n"), "%s")
	if !isExact || len(pieces) != len(args.values) || strings.ContainsAny(strings.Join(pieces, ""), `%\`) {
		w.reachNamesIn(args.joined(" "), asUntracked, nil)
		return unknown
	}
	text := valueFrom(pieces[0])
	for i, piece := range pieces[1:] {
		text = text.concat(args.at(i + 1)).concat(valueFrom(piece))
	}
	return text
}

func (w *walker) print(text value) {
	if w.capturing {
		w.export(outputVariable, w.get(outputVariable).concat(text))
	}
}
