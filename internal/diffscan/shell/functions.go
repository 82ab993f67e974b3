package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// function is one definition. A name has several where branches disagree.
type function struct {
	name string
	body *syntax.Stmt
	side Side
	// definedIn and branch are the walker's frame and branch at the definition.
	definedIn *frame
	branch    int
	// inSubexpression is copied from that frame at the definition.
	inSubexpression bool
}

// define replaces the definitions made in the current branch. Earlier ones stay, since this branch may not be taken.
func (w *walker) define(name string, body *syntax.Stmt) {
	var kept []function
	for _, earlier := range w.functions[name] {
		if earlier.body != body && (earlier.branch < w.branch || w.frame.mayHaveJumped) {
			kept = append(kept, earlier)
		}
	}
	w.functions[name] = append(kept, function{name, body, w.frame.side, w.frame, w.branch, w.frame.inSubexpression})
}

// callFunction walks each of the definitions of a name.
func (w *walker) callFunction(definitions []function, args arguments) outcome {
	if len(definitions) == 1 {
		return w.callDefinition(definitions[0], args)
	}
	return w.fork("then",
		func() outcome { return w.callDefinition(definitions[0], args) },
		func() outcome { return w.callFunction(definitions[1:], args) })
}

func (w *walker) callDefinition(fn function, args arguments) outcome {
	nesting := w.nesting(fn.body)
	if nesting > 1 || !w.shouldEnter(fn.definedIn.file, fn.body) {
		w.print(unknown)
		return outcome{}
	}
	// One call with uncertain arguments stands for all further recursion.
	args.countUnknown = args.countUnknown || nesting == 1
	return w.inFrame(&frame{
		file: fn.definedIn.file, script: fn.definedIn.script, body: fn.body, program: w.frame.program, origin: fn.definedIn.origin,
		args: args, canReturn: true, function: fn.name, side: fn.side, statement: fn.definedIn.statement, inSubexpression: fn.inSubexpression,
	}, func() outcome { return w.statement(fn.body) })
}

// callAny walks each function that an uncertain command name may stand for.
func (w *walker) callAny(name value, args arguments) {
	if name.isFullyUnknown() {
		if len(w.functions) > 0 {
			w.callNamedFunctions(w.possibleCodeWords())
		}
		return
	}
	w.steps += len(w.functions) / 16
	for _, candidate := range slices.Sorted(maps.Keys(w.functions)) {
		for text := range name.all {
			if !strings.HasPrefix(text, Unknown) && equal(text, candidate) != no {
				w.maybeRun(func() outcome { return w.callFunction(w.functions[candidate], args) })
				break
			}
		}
	}
}
