package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// stream is where a command's output or errors go.
type stream struct {
	// isUsed means that it goes to a file, a program or a variable, and not just to a log.
	isUsed bool
}

// isLog reports whether only people read a file.
func isLog(file value) bool {
	return file.test(func(name string) truth {
		return truthOf(name == "/dev/null" || name == "/dev/stderr" || slices.Contains([]string{".log", ".out", ".err"}, path.Ext(name)))
	}) == yes
}

// redirectOutput follows one redirection of what a command writes.
func (w *walker) redirectOutput(r *syntax.Redirect) {
	target := w.word(r.Word)
	to := stream{isUsed: !isLog(target)}
	switch {
	case r.Op == syntax.DplOut && target.text == "1", target.text == "/dev/stdout":
		to = w.output
	case r.Op == syntax.DplOut && target.text == "2":
		to = w.errors
	default:
		w.create(target)
	}
	switch {
	case r.Op == syntax.RdrAll || r.Op == syntax.AppAll:
		w.output, w.errors = to, to
		w.capturing = false
	case r.N == nil || r.N.Value == "1":
		w.output = to
		w.capturing = false
	case r.N.Value == "2":
		w.errors = to
	}
}

// onlyLogs reports whether the end of a pipeline just copies its input to logs.
func (w *walker) onlyLogs(stmt *syntax.Stmt) bool {
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 || call.Args[0].Lit() != "tee" || stmt.Redirs != nil {
		return false
	}
	return !slices.ContainsFunc(operands(w.fields(call.Args[1:])), func(file value) bool { return !isLog(file) })
}

// isBareExec reports whether a statement redirects the shell itself.
func isBareExec(stmt *syntax.Stmt) bool {
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	return stmt.Redirs != nil && isCall && len(call.Args) == 1 && call.Args[0].Lit() == "exec"
}

func isInput(r *syntax.Redirect) bool { return strings.HasPrefix(r.Op.String(), "<") }

func (w *walker) redirectOutputs(redirects []*syntax.Redirect) {
	for _, r := range redirects {
		if !isInput(r) {
			w.redirectOutput(r)
		}
	}
}

// redirectInput notes the files that a statement reads, and gives the text of its here-document.
func (w *walker) redirectInput(redirects []*syntax.Redirect) (input value) {
	for _, r := range redirects {
		switch {
		case r.Hdoc != nil:
			w.weigh(r.Hdoc)
			input = w.parts(r.Hdoc.Parts, true)
		case r.Op == syntax.WordHdoc:
			input = w.word(r.Word)
		case r.Op == syntax.RdrIn || r.Op == syntax.RdrInOut:
			w.nameAll(w.word(r.Word), argument, nil)
		}
	}
	return input
}
