package shell

import (
	"path"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/follow"
)

// external walks a command that is no builtin or function, for the files that it names.
func (w *walker) external(args arguments, input value) {
	as := code
	switch path.Base(args.values[0].text) {
	case "sleep", "wait", "kill", "type", "which", "chmod", "chown", "rmdir":
		return
	case "rm", "touch":
		for _, operand := range operands(args.from(1)) {
			w.create(operand)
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
		as = argument
	case "grep", "sed", "awk", "cut", "tr", "jq":
		as = argument
		// To these a dot is a pattern or a separator, and not the present folder.
		if !hasOption(args, "rR") {
			args.values = slices.DeleteFunc(slices.Clone(args.values), func(arg value) bool { return strings.Trim(arg.text, ".*") == "" })
		}
		if path.Base(args.values[0].text) == "sed" && hasOption(args, "i") {
			w.create(args.values[len(args.values)-1])
		}
	case "cat", "head", "tail", "tee", "diff", "patch", "sha256sum", "curl", "wget", "install":
		as = argument
	}
	w.noteHanded(append(slices.Clip(args.values), input))
	if path.Base(args.values[0].text) == "sbatch" {
		output, errors := w.output, w.errors
		w.output, w.errors = stream{}, stream{} // The job writes to its own log.
		defer func() { w.output, w.errors = output, errors }()
	}
	if w.output.isEnvironment {
		w.noteStepVariables(input)
	}
	w.giveArguments(args, input, as)
}

// searchesProject reports whether find starts at the top, which as a folder says nothing of one file.
func (w *walker) searchesProject(args arguments) bool {
	folder, inside := w.inRepository(operand(args.from(1)).each(w.absolute).text)
	return inside && w.isTop(folder)
}

// hasOption reports whether a command has one of some short options.
func hasOption(args arguments, letters string) bool {
	return slices.ContainsFunc(args.values, func(arg value) bool { return isShortOptions(arg.text) && strings.ContainsAny(arg.text, letters) })
}

func isShortOptions(word string) bool {
	return len(word) > 1 && len(word) < 6 && word[0] == '-' && word[1] != '-'
}

// giveArguments follows what a program is given. It may be a wrapper such as srun, with a shell or another program among its arguments.
func (w *walker) giveArguments(args arguments, input value, as role) {
	shell, python, by := -1, false, &use{args: args, input: input}
	for i, arg := range args.values {
		previous := args.values[max(i-1, 0)].text
		switch {
		case as == code && shell >= 0 && isCommandOption(previous):
			w.runText(arg, args.values[:i])
		case previous == "-m" || python && isShortOptions(previous) && strings.HasSuffix(previous, "m"):
			w.nameModule(arg)
		case as == code && w.runScript(args, i, i == 0 || shell >= 0, shell == i-1):
			as = argument
		case python && strings.HasPrefix(arg.text, "-m") && len(arg.text) > 2:
			w.nameModule(exactly(arg.text[2:]))
		case (previous == "-name" || previous == "-iname") && w.searchesProject(args):
			w.nameAll(unknown.plus(exactly("/")).plus(arg), argument, by)
		case w.passVariables(args.values[:i], arg) || w.mount(arg.text):
			w.nameAll(arg, setting, by)
		default:
			w.nameAll(arg, as, by)
			w.nameClass(arg.text)
		}
		if python && isCommandOption(previous) {
			w.nameImports(arg)
		}
		if as == code {
			w.nameDefaults(arg.text)
		}
		if isShell(arg.text) {
			shell = i
		}
		python = python || isPython(arg.text)
	}
	if shell >= 0 && as == code {
		w.usesUnseenOutput = w.usesUnseenOutput || w.output.isUsed && !slices.ContainsFunc(args.values, isKnownCode)
		if script := operands(args.from(shell + 1)); len(script) > 0 && script[0].likely().isLost() && !isCommandOption(args.at(shell+1).text) {
			w.reachAllScripts()
		}
		w.runText(input, args.values)
		return
	}
	w.nameAll(input, argument, by)
	if python || w.output.isUsed {
		w.nameImports(input)
	}
}

func isKnownCode(arg value) bool { return strings.ContainsAny(arg.text, " \n") }

func isShell(word string) bool {
	switch word[strings.LastIndexAny(word, "/=")+1:] {
	case "bash", "sh", "sbatch":
		return true
	}
	return false
}

// isPython takes an unknown program for Python too, as that is often named by a variable.
func isPython(word string) bool {
	return word == Unknown || strings.HasPrefix(word[strings.LastIndexByte(word, '/')+1:], "python")
}

// isCommandOption reports whether a word is -c, or options that end in it.
func isCommandOption(word string) bool { return isShortOptions(word) && strings.HasSuffix(word, "c") }

// nameDefaults reaches what a program such as make reads from the present folder unasked.
func (w *walker) nameDefaults(program string) {
	for _, name := range follow.DefaultFiles(program) {
		for place := range w.absolute(name).all {
			if isKnown(place) {
				w.name(place, argument, nil)
			}
		}
	}
}

// nameModule reaches the program of python -m.
func (w *walker) nameModule(module value) {
	for name := range module.likely().all {
		w.visitLinks(w.follower.Program(strings.ReplaceAll(name, Unknown, "*"), w.frame.file.Path, w.presentFolder()), w.here(false))
	}
}

// nameClass reaches the module of a class or function that a program is told to load, as in plugin.worker.Worker.
func (w *walker) nameClass(arg string) {
	name := arg[strings.LastIndexByte(arg, '=')+1:]
	if end := strings.IndexByte(name, '.'); end > 0 && (w.baseNames[name[:end]] || w.baseNames[name[:end]+".py"]) {
		w.visitLinks(w.follower.Member(name, w.frame.file.Path, w.presentFolder()), w.here(true))
	}
}

// nameImports reaches what a Python program that is given as text imports.
func (w *walker) nameImports(program value) {
	for text := range program.all {
		if strings.Contains(text, "import") {
			w.visitLinks(w.follower.Imports(text, w.frame.file.Path, w.presentFolder()), w.here(false))
		}
	}
}

// presentFolder is the one of the repository that commands run in, or else the project.
func (w *walker) presentFolder() string {
	if folders := w.find(".").folders; folders != nil {
		return folders[0]
	}
	return w.project
}

// runText walks code for another shell. Of its possible texts, one is walked for each set of files.
func (w *walker) runText(code value, handed []value) {
	var walked []string
	w.doubt += count(code.others != nil)
	for text := range code.all {
		names := ""
		eachName(text, func(name string) {
			if w.namesakes[path.Base(name)] > 0 || IsScript(name) || isData(name) {
				names += name
			}
		})
		if text == "" || slices.Contains(walked, names) {
			w.seek(exactly(text))
			continue
		}
		walked = append(walked, names)
		w.spawn(handed, func() { w.inline(exactly(text)) })
	}
	w.doubt -= count(code.others != nil)
}

// runScript walks the script that argument i names, and reports whether it names one.
func (w *walker) runScript(args arguments, i int, isRun, followsShell bool) (ran bool) {
	arg, passed := args.values[i].likely(), args.from(i+1)
	passed.loose = passed.loose || slices.ContainsFunc(args.values[:i], addsArguments)
	var walked []string
	for name := range arg.all {
		if !IsScript(name) && (!followsShell || path.Ext(name) != "") || !w.mayName(name) || strings.ContainsAny(name, delimiters) {
			continue
		}
		found, absent := w.locate(name)
		if absent != "" && isRun {
			w.miss(absent, args.values[i])
			ran = true
		}
		uncertain := count(arg.others != nil || found.loose || len(found.files) > 1)
		w.doubt += uncertain
		for _, place := range found.files {
			if slices.Contains(walked, place) {
				continue
			}
			walked = append(walked, place)
			file := w.visit(place, w.here(found.loose))
			switch {
			case file == w.reach.Files[0] && !w.hasLaunched:
				w.spawn(args.values[:i], func() { w.launch(passed) })
			case w.isFile(place) && len(found.files) <= maxLooseScripts && (IsScript(place) || w.isShellFile(place)):
				w.spawn(args.values[:i], func() { w.enter(file, w.calledAs(name, place), passed, true) })
			}
			ran = true
		}
		w.doubt -= uncertain
	}
	return ran
}

func addsArguments(program value) bool {
	return slices.Contains([]string{"xargs", "parallel", "find"}, program.text)
}

// isShellFile reports whether a file that is run has no other kind, and names no other interpreter.
func (w *walker) isShellFile(place string) bool {
	if path.Ext(place) != "" {
		return false
	}
	script := w.load(place)
	return script != nil && !script.isForeign
}

func (w *walker) source(args arguments) outcome {
	if len(args.values) == 0 {
		return outcome{}
	}
	target, passed := args.values[0].likely(), args.from(1)
	if len(passed.values) == 0 {
		passed = w.frame.args
	}
	if target.isLost() || target.test(func(name string) truth { return truthOf(w.isMade(name)) }) != no {
		defer w.runUnknownCode() // It may stand in the place of the file's own code.
	}
	var walked []string
	for name := range target.all {
		found := w.find(name)
		for _, place := range found.files {
			file := w.visit(place, w.here(found.loose))
			if !w.isFile(place) || slices.Contains(walked, place) {
				continue
			}
			walked = append(walked, place)
			file.Sourced = true
			enter := func() outcome { return w.enter(file, w.calledAs(name, place), passed, false) }
			if target.others == nil && len(found.files) == 1 && !found.loose {
				w.noteSourced(file)
				return enter()
			}
			w.perhaps(enter)
		}
	}
	return outcome{}
}

// noteSourced lets the present step say which file it sources, and not the way there, which changes with every move.
func (w *walker) noteSourced(file *File) {
	steps := w.frame.file.Steps
	if len(steps) > 0 && !w.frame.quiet && steps[len(steps)-1].node == w.frame.statement {
		steps[len(steps)-1].sourced = w.ShortestName(file.Path)
	}
}

// calledAs is the path from which a script finds its neighbours.
func (w *walker) calledAs(name, place string) string {
	if linked, inside := below(w.absolute(name).text, workspace); inside && isKnown(linked) && w.tree.Has(linked) {
		place = linked
	}
	return path.Join(workspace, place)
}

// miss notes that a script which the snapshot lacks is run.
func (w *walker) miss(place string, name value) {
	certain := name.others == nil && w.doubt == 0 && !w.mayHaveEnded
	for f := w.frame; f != nil; f = f.caller {
		certain = certain && !f.mayHaveLeft
	}
	if certain && !slices.ContainsFunc(w.reach.Missing, func(f *File) bool { return f.Path == place }) {
		w.reach.Missing = append(w.reach.Missing, w.newFile(place, w.here(false)))
	}
}
