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
	// home is the frame that defined it, and branch the walker's at the time.
	home   *frame
	branch int
	// quiet is as that frame's was at the time.
	quiet bool
}

// define replaces the definitions that were made in the present branch. The others stay, as it may not be taken.
func (w *walker) define(name string, body *syntax.Stmt) {
	var kept []function
	for _, earlier := range w.functions[name] {
		if earlier.body != body && (earlier.branch < w.branch || w.frame.mayHaveLeft) {
			kept = append(kept, earlier)
		}
	}
	w.functions[name] = append(kept, function{name, body, w.frame.side, w.frame, w.branch, w.frame.quiet})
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
	if nesting > 1 || !w.admits(fn.home.file, fn.body) {
		w.print(unknown)
		return outcome{}
	}
	// One call with uncertain arguments stands for all further recursion.
	args.loose = args.loose || nesting == 1
	return w.within(&frame{
		file: fn.home.file, script: fn.home.script, body: fn.body, program: w.frame.program, origin: fn.home.origin,
		args: args, canReturn: true, function: fn.name, side: fn.side, statement: fn.home.statement, quiet: fn.quiet,
	}, func() outcome { return w.statement(fn.body) })
}

// callAny walks each function that a name which is not certain may stand for.
func (w *walker) callAny(name value, args arguments) {
	if name.isLost() {
		if len(w.functions) > 0 {
			w.callNamedFunctions(w.sourcesOfCode())
		}
		return
	}
	w.steps += len(w.functions) / 16
	for _, candidate := range slices.Sorted(maps.Keys(w.functions)) {
		for text := range name.all {
			if !strings.HasPrefix(text, Unknown) && equal(text, candidate) != no {
				w.perhaps(func() outcome { return w.callFunction(w.functions[candidate], args) })
				break
			}
		}
	}
}
