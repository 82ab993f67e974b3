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
	// isEnvironment means that it goes to GITHUB_ENV.
	isEnvironment bool
}

func hasExtension(file value, kinds ...string) bool {
	return file.test(func(name string) truth { return truthOf(slices.Contains(kinds, path.Ext(name))) }) == yes
}

// isLog reports whether a redirection writes only for people: it appends to a log, or errors go to the same file.
func isLog(target value, r *syntax.Redirect, all []*syntax.Redirect) bool {
	if text, isExact := target.exact(); isExact && (text == "/dev/null" || text == "/dev/stderr") {
		return true
	}
	if r.Word.Lit() == "" && r.Op == syntax.AppOut && strings.Contains(printNode(r.Word), "GITHUB_STEP_SUMMARY") {
		return true
	}
	capturesErrors := slices.ContainsFunc(all, func(other *syntax.Redirect) bool {
		isStderr := other.N != nil && other.N.Value == "2"
		return isStderr && other.Word.Lit() != "/dev/null" || other.Op == syntax.RdrAll || other.Op == syntax.AppAll
	})
	if capturesErrors && hasExtension(target, ".log", ".out", ".err") {
		return true
	}
	return r.Op == syntax.AppOut && hasExtension(target, ".log")
}

// redirectOutput follows one of the redirections of a command.
func (w *walker) redirectOutput(r *syntax.Redirect, all []*syntax.Redirect) {
	target := w.word(r.Word)
	to := stream{isUsed: !isLog(target, r, all), isEnvironment: target.text == environmentFile}
	switch {
	case r.Op == syntax.DplOut && target.text == "1", target.text == "/dev/stdout":
		to = w.output
	case r.Op == syntax.DplOut && target.text == "2":
		to = w.errors
	default:
		w.noteWritten(target)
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
	return !slices.ContainsFunc(operands(w.fields(call.Args[1:])), func(file value) bool { return !hasExtension(file, ".log") })
}

// isBareExec reports whether a statement redirects the shell itself.
func isBareExec(stmt *syntax.Stmt) bool {
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	return stmt.Redirs != nil && isCall && len(call.Args) == 1 && call.Args[0].Lit() == "exec"
}

// opensFile reports whether a redirection may fail.
func opensFile(r *syntax.Redirect) bool {
	return r.Op != syntax.DplOut && r.Hdoc == nil && r.Op != syntax.WordHdoc && r.Word.Lit() != "/dev/null"
}

func isInput(r *syntax.Redirect) bool { return strings.HasPrefix(r.Op.String(), "<") }

func (w *walker) redirectOutputs(redirects []*syntax.Redirect) {
	for _, r := range redirects {
		if !isInput(r) {
			w.redirectOutput(r, redirects)
		}
	}
}

// redirectInput notes the files that a statement reads, and gives the text of its here-document.
func (w *walker) redirectInput(redirects []*syntax.Redirect) (input value) {
	for _, r := range redirects {
		switch {
		case r.Hdoc != nil:
			w.addCost(r.Hdoc)
			input = w.parts(r.Hdoc.Parts, true)
		case r.Op == syntax.WordHdoc:
			input = w.word(r.Word)
		case r.Op == syntax.RdrIn || r.Op == syntax.RdrInOut:
			w.reachNamesIn(w.word(r.Word), asArgument, nil)
		}
	}
	return input
}
