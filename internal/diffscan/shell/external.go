package shell

import (
	"path"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/follow"
)

// external walks a command that is no builtin or function, for the files that it names.
func (w *walker) external(args arguments, input value) {
	program, as := path.Base(args.values[0].text), asCode
	switch program {
	case "sleep", "wait", "kill", "type", "which", "chmod", "chown", "rmdir":
		return
	case "rm", "touch":
		for _, operand := range operands(args.from(1)) {
			w.noteWritten(operand)
		}
		return
	case "mkdir":
		w.makeFolders(args.from(1))
		return
	case "cp", "rsync", "mv", "ln":
		w.copy(args.from(1))
		return
	case "ls", "stat":
		if !w.output.isUsed {
			for _, operand := range operands(args.from(1)) {
				operand.test(w.exists)
			}
			return
		}
		as = asArgument
	case "grep", "sed", "awk", "cut", "tr", "jq":
		as = asArgument
		// To these programs a dot is a pattern or a separator, and not the working folder.
		if !hasOption(args, "rR") {
			args.values = slices.DeleteFunc(slices.Clone(args.values), isOnlyDots)
		}
		if program == "sed" && hasOption(args, "i") {
			w.noteWritten(args.values[len(args.values)-1])
		}
	case "cat", "head", "tail", "tee", "diff", "patch", "sha256sum", "curl", "wget", "install":
		as = asArgument
	}
	w.noteProgramInput(append(slices.Clip(args.values), input))
	if program == "sbatch" {
		output, errors := w.output, w.errors
		w.output, w.errors = stream{}, stream{} // The job writes to its own log.
		defer func() { w.output, w.errors = output, errors }()
	}
	if w.output.isEnvironment {
		w.noteStepVariables(input)
	}
	w.followArguments(args, input, as)
}

func isOnlyDots(arg value) bool { return arg.others == nil && strings.Trim(arg.text, ".*") == "" }

// searchesProject reports whether find searches the whole project or repository.
func (w *walker) searchesProject(args arguments) bool {
	folder, inside := w.inRepository(firstOperand(args.from(1)).mapTexts(w.absolute).text)
	return inside && w.isRootOrProject(folder)
}

// hasOption reports whether a command has one of some short options.
func hasOption(args arguments, letters string) bool {
	return slices.ContainsFunc(args.values, func(arg value) bool { return isShortOptions(arg.text) && strings.ContainsAny(arg.text, letters) })
}

func isShortOptions(word string) bool {
	return len(word) > 1 && len(word) < 6 && word[0] == '-' && word[1] != '-'
}

// followArguments follows what a program is given. It may be a wrapper such as srun, with a shell or another program among its arguments.
func (w *walker) followArguments(args arguments, input value, as role) {
	shell := -1 // The index of the last shell among the arguments.
	python := false
	by := &invocation{args: args, input: input}
	for i, arg := range args.values {
		previous := args.values[max(i-1, 0)].text
		switch {
		case as == asCode && shell >= 0 && isCommandOption(previous):
			w.runText(arg, args.values[:i])
		case previous == "-m" || python && isShortOptions(previous) && strings.HasSuffix(previous, "m"):
			w.reachModule(arg)
		case as == asCode && w.runScript(args, i, i == 0 || shell >= 0, shell == i-1):
			as = asArgument
		case python && strings.HasPrefix(arg.text, "-m") && len(arg.text) > 2:
			w.reachModule(valueFrom(arg.text[2:]))
		case (previous == "-name" || previous == "-iname") && w.searchesProject(args):
			w.reachNamesIn(unknown.concat(valueFrom("/")).concat(arg), asArgument, by)
		case w.passVariables(args.values[:i], arg) || w.mount(arg.text):
			w.reachNamesIn(arg, asSetting, by)
		default:
			w.reachNamesIn(arg, as, by)
			w.reachClass(arg.text)
		}
		if python && isCommandOption(previous) {
			w.reachImports(arg)
		}
		if as == asCode {
			w.reachDefaultFiles(arg.text)
		}
		if isShell(arg.text) {
			shell = i
		}
		python = python || isPython(arg.text)
	}
	if shell >= 0 && as == asCode {
		w.runShellInput(args, shell, input)
		return
	}
	w.reachNamesIn(input, asArgument, by)
	if python || w.output.isUsed {
		w.reachImports(input)
	}
}

// runShellInput handles a shell, at the given index of args, that was not seen to run a script of the repository.
func (w *walker) runShellInput(args arguments, shell int, input value) {
	if w.output.isUsed && !slices.ContainsFunc(args.values, looksLikeCode) {
		w.usesUnseenOutput = true
	}
	script := operands(args.from(shell + 1))
	runsUnknownScript := len(script) > 0 && script[0].withoutOverrides().isFullyUnknown()
	if runsUnknownScript && !isCommandOption(args.at(shell+1).text) {
		w.reachAllScripts()
	}
	w.runText(input, args.values)
}

func looksLikeCode(arg value) bool { return strings.ContainsAny(arg.text, " \n") }

func isShell(word string) bool {
	switch word[strings.LastIndexAny(word, "/=")+1:] {
	case "bash", "sh", "sbatch":
		return true
	}
	return false
}

// isCommandOption reports whether a word is -c, or options that end in it.
func isCommandOption(word string) bool { return isShortOptions(word) && strings.HasSuffix(word, "c") }

// reachDefaultFiles reaches the files that a program such as make reads from the working folder by default.
func (w *walker) reachDefaultFiles(program string) {
	for _, name := range follow.DefaultFiles(program) {
		for place := range w.absolute(name).all {
			if isKnown(place) {
				w.reachName(place, asArgument, nil)
			}
		}
	}
}
