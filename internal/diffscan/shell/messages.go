package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// isMessage reports whether a statement only prints a message for people. Its redirections must have been applied.
func (w *walker) isMessage(stmt *syntax.Stmt) bool {
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 || call.Assigns != nil || w.output.isUsed {
		return false
	}
	if definitions := w.functions[call.Args[0].Lit()]; definitions != nil {
		return !w.errors.isUsed && !slices.ContainsFunc(definitions, func(fn function) bool { return !onlyPrints(fn.body) })
	}
	return isPrintCommand(stmt)
}

func isPrintCommand(stmt *syntax.Stmt) bool {
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 {
		return false
	}
	switch call.Args[0].Lit() {
	case "echo":
		return true
	case "printf":
		return len(call.Args) > 1 && !strings.HasPrefix(call.Args[1].Lit(), "-v")
	case "cat":
		return len(call.Args) == 1 && slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return r.Hdoc != nil })
	}
	return false
}

// onlyPrints reports whether a function does nothing with its arguments but print them, as log and die do.
func onlyPrints(body *syntax.Stmt) bool {
	block, isBlock := body.Cmd.(*syntax.Block)
	if !isBlock || body.Redirs != nil {
		return false
	}
	for _, stmt := range block.Stmts {
		if slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return r.Op != syntax.DplOut || r.Word.Lit() != "2" }) {
			return false
		}
		if isPrintCommand(stmt) && !slices.ContainsFunc(partsWithEffects(stmt), usesArguments) {
			continue
		}
		call, isCall := stmt.Cmd.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 {
			return false
		}
		name := call.Args[0].Lit()
		if name != "exit" && name != "return" || usesArguments(stmt) {
			return false
		}
	}
	return true
}

func usesArguments(node syntax.Node) bool {
	for inner := range syntax.Preorder(node) {
		p, isParameter := inner.(*syntax.ParamExp)
		if isParameter && p.Param != nil && strings.ContainsAny(p.Param.Value[:1], "123456789@*#") {
			return true
		}
	}
	return false
}

// partsWithEffects lists the parts of a statement's words that have side effects, such as $(…).
func partsWithEffects(stmt *syntax.Stmt) []syntax.Node {
	var parts []syntax.Node
	syntax.Walk(stmt, func(node syntax.Node) bool {
		if hasEffect(node) {
			parts = append(parts, node)
			return false
		}
		return true
	})
	return parts
}

func hasEffect(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.CmdSubst, *syntax.ProcSubst:
		return true
	case *syntax.ArithmExp:
		for inner := range syntax.Preorder(n) {
			if assignedVariable(inner) != "" {
				return true
			}
		}
	case *syntax.ParamExp:
		return n.Exp != nil && strings.ContainsAny(n.Exp.Op.String(), "=?")
	}
	return false
}

// message walks a statement that only prints for people. Its text is no step.
func (w *walker) message(stmt *syntax.Stmt) outcome {
	info := w.infoOf(stmt)
	for _, part := range info.effects {
		w.record(Step{node: part})
		w.noteWalked(part)
		if part, isPart := part.(syntax.WordPart); isPart {
			w.part(part, true)
		}
	}
	for _, p := range info.bare {
		if w.failsOnUnset && !w.isSet(p.Param.Value) {
			w.record(Step{label: "needs", node: p})
		}
	}
	name := stmt.Cmd.(*syntax.CallExpr).Args[0]
	if definitions := w.functions[name.Lit()]; definitions != nil {
		if slices.ContainsFunc(definitions, func(fn function) bool { return exitsOrReturns(fn.body) }) {
			w.record(Step{node: name})
		}
		return w.callFunction(definitions, arguments{countUnknown: true})
	}
	return succeed()
}

// exitsOrReturns reports whether a function that only prints also exits or returns.
func exitsOrReturns(body *syntax.Stmt) bool {
	block, _ := body.Cmd.(*syntax.Block)
	return slices.ContainsFunc(block.Stmts, func(stmt *syntax.Stmt) bool { return !isPrintCommand(stmt) })
}
