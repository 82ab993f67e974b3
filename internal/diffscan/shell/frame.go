package shell

import (
	"cmp"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// frame is one script or function that is being walked.
type frame struct {
	caller *frame
	file   *File
	script *Script
	body   syntax.Node
	// program is $0, and origin is $BASH_SOURCE.
	program, origin string
	args            arguments
	// statement is the one of the file that is being walked.
	statement *syntax.Stmt
	// inSubexpression means that the walk is inside a part of that statement, such as $(…), which is no step of its own.
	inSubexpression bool
	// uncertainDepth is the walker's when the frame began.
	uncertainDepth int

	// function is its name, and "" for a script.
	function string
	// side tells which versions of a revised script have the statement.
	side Side
	// canReturn means that it is a function or is sourced. Elsewhere return is only an error.
	canReturn bool
	// reachedArgs means that reachAllArguments has already run for these arguments.
	reachedArgs bool
	// shadowed are the variables that local ones hide.
	shadowed []binding
	// mayHaveJumped means that a branch may have jumped past the current statement.
	mayHaveJumped, mayHaveReturned bool
}

func (w *walker) record(step Step) {
	f := w.frame
	if f.inSubexpression || !w.keepsSteps(f.file.Path) || w.inRemovedCode && f.side != Removed {
		return
	}
	if f.file.Steps == nil {
		f.file.Steps = make([]Step, 0, w.stepCounts[f.file.Path])
	}
	step.Function, step.Side = f.function, f.side
	f.file.Steps = append(f.file.Steps, step)
}

// keepsSteps reports whether the steps and uses of a file are wanted.
func (w *walker) keepsSteps(place string) bool {
	return w.start.KeepAll || !w.start.OnlyFiles && w.changed[place]
}

// inFrame walks something in a frame of its own.
func (w *walker) inFrame(f *frame, walk func() outcome) outcome {
	f.caller, f.uncertainDepth = w.frame, w.uncertainDepth
	w.frame = f
	result := walk()
	for _, hidden := range slices.Backward(f.shadowed) {
		w.bind(hidden.name, hidden.variable)
	}
	w.frame = f.caller
	if f.mayHaveReturned {
		w.mayHaveEnded = w.mayHaveEnded || result.jump == jumpExit
		w.print(valueFrom("").or(unknown))
		return outcome{}
	}
	if result.jump != jumpExit {
		result.jump = noJump
	}
	return result
}

// load gives nil for a script that could not be fetched.
func (w *walker) load(place string) *Script {
	if script := cmp.Or(w.start.Revised[place], w.scripts[place]); script != nil {
		return script
	}
	script, err := Load(w.tree, place)
	if err != nil {
		w.err = err
		return nil
	}
	w.scripts[place] = script
	return script
}

// enter walks a script in the current shell. name is the path that it was called by.
func (w *walker) enter(file *File, name string, args arguments, isProgram bool) outcome {
	file.Run = true
	if isProgram && (w.inRemovedCode || w.start.OnlyLaunchers && !IsLauncher(file)) {
		return outcome{}
	}
	script := w.load(file.Path)
	if script == nil {
		return outcome{}
	}
	w.mayUseAnyVariable = w.mayUseAnyVariable || script.ParseError != ""
	file.Script = script
	file.CompareWhole = file.CompareWhole || script.ParseError != ""
	if w.nesting(script.tree) > 0 || !w.shouldEnter(file, script.tree) {
		return outcome{}
	}
	f := &frame{file: file, script: script, body: script.tree, program: w.frame.program, origin: name, args: args, canReturn: !isProgram}
	file.UsedByUnwalked = file.UsedByUnwalked || w.written[file.Path]
	if isProgram {
		f.program = name
	}
	return w.inFrame(f, func() outcome {
		if isProgram {
			defer w.runTraps(len(w.traps))
		}
		if script.ParseError == "" {
			return w.block(script.tree.Stmts)
		}
		for _, line := range script.tree.Stmts {
			w.maybeRun(func() outcome { return w.statement(line) })
		}
		return outcome{}
	})
}

// spawn walks something in a new shell, which is handed the given variables.
func (w *walker) spawn(handed []value, walk func()) {
	functions, capturing := w.functions, w.capturing
	w.functions, w.capturing = map[string][]function{}, false
	w.subshell(func() outcome {
		w.process++
		w.options = options{}
		for i, field := range handed {
			if name, v, ok := asAssignment(field); ok {
				w.export(name, v)
			} else if i > 0 && handed[i-1].text == "-u" && syntax.ValidName(field.text) {
				w.export(field.text, w.get(field.text).or(valueFrom("")))
			}
			w.exportsAll = w.exportsAll || field.text == "-a" && i > 0 && isShell(handed[i-1].text)
		}
		traps := len(w.traps)
		walk()
		w.runTraps(traps)
		w.process--
		return outcome{}
	})
	w.functions, w.capturing = functions, capturing
}

// maxInlineBytes bounds the code whose syntax trees a reader keeps.
const maxInlineBytes = 1 << 20

// parseInline gives nil for code that does not parse.
func (r *Reader) parseInline(code string) *syntax.File {
	tree, seen := r.inlined[code]
	if seen {
		return tree
	}
	tree, err := parse(code)
	if err != nil {
		tree = nil
	}
	r.inlineBytes += len(code)
	if r.inlineBytes <= maxInlineBytes {
		r.inlined[code] = tree
	}
	return tree
}

// inline walks code that a statement holds as text, as for eval or bash -c.
func (w *walker) inline(program value) {
	if program.isFullyUnknown() {
		w.runUnknownCode()
	}
	for text := range program.all {
		if text == Unknown {
			continue
		}
		w.steps += len(text) / 32
		tree := w.parseInline(text)
		if tree == nil || w.overBudget() {
			w.reachNamesIn(valueFrom(text), asCode, nil)
			w.runCodeFromWords([]wordSet{wordsIn(text)})
			continue
		}
		inSubexpression := w.frame.inSubexpression
		w.frame.inSubexpression = true
		if program.others == nil {
			w.block(tree.Stmts)
		} else {
			w.maybeRun(func() outcome { return w.block(tree.Stmts) })
		}
		w.frame.inSubexpression = inSubexpression
	}
}
