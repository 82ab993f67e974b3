package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// outcome is how a statement ends.
type outcome struct {
	status truth
	jump   jump
}

// jump is where control goes after a statement, from the nearest to the farthest.
type jump uint8

const (
	noJump jump = iota
	jumpContinue
	jumpBreak
	jumpReturn
	jumpExit
)

func succeed() outcome { return outcome{status: yes} }

func (w *walker) block(stmts []*syntax.Stmt) outcome {
	result := succeed()
	for _, stmt := range stmts {
		result = w.blockStatement(stmt)
		if result.jump != noJump {
			break
		}
	}
	return result
}

func (w *walker) statement(stmt *syntax.Stmt) (result outcome) {
	if w.mustHalt() {
		return outcome{jump: jumpExit}
	}
	w.depth++
	if !w.frame.inSubexpression {
		w.frame.statement = stmt
	}
	if isSimple(stmt.Cmd) {
		w.addCost(stmt.Cmd)
	}
	capturing := w.capturing
	output, errors := w.output, w.errors
	w.redirectOutputs(stmt.Redirs)
	if w.isMessage(stmt) {
		result = w.message(stmt)
	} else {
		result = w.step(stmt)
	}
	if stmt.Redirs != nil && !isBareExec(stmt) {
		w.capturing = capturing
		w.output, w.errors = output, errors
	}
	if result.status == yes && slices.ContainsFunc(stmt.Redirs, opensFile) {
		result.status = maybe
	}
	w.depth--
	if stmt.Negated {
		result.status = result.status.not()
	}
	return result
}

// step walks a statement that is no message.
func (w *walker) step(stmt *syntax.Stmt) outcome {
	if isStep(stmt) {
		w.record(Step{node: stmt})
	}
	if isSimple(stmt.Cmd) {
		w.noteWalked(stmt)
	} else {
		for _, r := range stmt.Redirs {
			w.noteWalked(r)
		}
	}
	input := w.redirectInput(stmt.Redirs)
	if !isSimple(stmt.Cmd) {
		w.reachNamesIn(input, asUntracked, nil)
	}
	w.effects += len(stmt.Redirs)
	if stmt.Background {
		w.subshell(func() outcome { return w.command(stmt.Cmd, input) })
		return outcome{}
	}
	return w.command(stmt.Cmd, input)
}

func (w *walker) command(command syntax.Command, input value) outcome {
	switch c := command.(type) {
	case *syntax.CallExpr:
		return w.call(c, input)
	case *syntax.DeclClause:
		w.effects++
		w.declare(c)
		return succeed()
	case *syntax.TestClause:
		return outcome{status: w.condition(c.X)}
	case *syntax.ArithmCmd:
		w.effects += len(w.effectsOf(c).assigns)
		if n, ok := w.arithmetic(c.X); ok {
			return outcome{status: truthOf(n != 0)}
		}
	case *syntax.LetClause:
		w.effects++
		for _, name := range slices.Concat(w.infoOf(c).reads, w.infoOf(c).mentions) {
			w.set(name, w.get(name).or(unknown))
		}
	case *syntax.FuncDecl:
		w.effects++
		if c.Name != nil {
			w.define(c.Name.Value, c.Body)
		}
		return succeed()
	case *syntax.Block:
		return w.block(c.Stmts)
	case *syntax.Subshell:
		w.print(unknown)
		w.record(Step{label: "("})
		defer w.record(Step{label: ")"})
		return w.subshell(func() outcome { return w.block(c.Stmts) })
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return w.statement(c.Stmt)
		}
	case *syntax.BinaryCmd:
		return w.list(c)
	case *syntax.IfClause:
		return w.ifClause(c)
	case *syntax.CaseClause:
		w.noteWalked(c.Word)
		return w.caseItems(c.Word, w.word(c.Word), c.Items)
	case *syntax.ForClause:
		return w.forClause(c)
	case *syntax.WhileClause:
		return w.walkLoopOnce(c, c.Cond, c.Do)
	}
	return outcome{}
}

// subshell walks something whose variables and exit do not outlast it.
func (w *walker) subshell(walk func() outcome) outcome {
	mark := len(w.journal)
	outer := *w.frame
	options := w.options
	failed, ended := w.failed, w.mayHaveEnded
	output, errors := w.output, w.errors
	w.uncertainDepth += oneIf(ended)
	w.failed, w.mayHaveEnded = false, false
	result := outcome{status: w.inBranch(walk).status}
	if w.failed || w.mayHaveEnded || w.frame.mayHaveJumped {
		result.status = maybe
	}
	w.undo(mark)
	w.uncertainDepth -= oneIf(ended)
	*w.frame = outer
	w.options = options
	w.failed, w.mayHaveEnded = failed, ended
	w.output, w.errors = output, errors
	return result
}

func (w *walker) inBranch(walk func() outcome) outcome {
	outer := w.branch
	w.branches++
	w.branch = w.branches
	result := walk()
	w.branch = outer
	return result
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// walkCondition walks the condition of a branch. If it has no side effect and its
// answer is known, it is not recorded as a step: only the branch that it selects counts.
func (w *walker) walkCondition(condition ...*syntax.Stmt) outcome {
	file, effects := w.frame.file, w.effects
	steps := len(file.Steps)
	result := w.block(condition)
	if result.status != maybe && w.effects == effects {
		// An edit within the condition stays, since it may be what gave the answer.
		edits := slices.DeleteFunc(file.Steps[steps:], func(step Step) bool { return step.Side == w.frame.side })
		file.Steps = file.Steps[:steps+len(edits)]
	}
	return result
}

// fork walks two branches of which either may be taken.
func (w *walker) fork(label string, first, second func() outcome) outcome {
	mark, failed := len(w.journal), w.failed
	branch := func(label string, walk func() outcome) (outcome, map[string]variable, bool) {
		w.record(Step{label: label})
		w.failed = false
		result := w.inBranch(walk)
		return result, w.takeChanges(mark), w.failed || result.jump == jumpExit
	}
	if w.mustHalt() {
		return outcome{jump: jumpExit}
	}
	w.uncertainDepth++
	w.depth++
	a, changesA, endsA := branch(label, first)
	b, changesB, endsB := branch("else", second)
	w.uncertainDepth--
	w.depth--
	w.steps += (len(changesA) + len(changesB)) / 8
	w.record(Step{label: "end"})
	w.failed = failed || endsA && endsB && min(a.jump, b.jump) != jumpExit
	// The script does not go on with the variables of a branch that ends it.
	switch {
	case endsA && !endsB:
		changesA = changesB
	case endsB && !endsA:
		changesB = changesA
	}
	w.merge(changesA, changesB)
	if far := max(a.jump, b.jump); a.jump != b.jump {
		w.mayHaveEnded = w.mayHaveEnded || far == jumpExit
		w.frame.mayHaveJumped = w.frame.mayHaveJumped || far != jumpExit
		w.frame.mayHaveReturned = w.frame.mayHaveReturned || far == jumpReturn
	}
	return outcome{a.status.merge(b.status), min(a.jump, b.jump)}
}

// maybeRun walks something that may not be run.
func (w *walker) maybeRun(walk func() outcome) { w.fork("then", walk, succeed) }

func (w *walker) list(c *syntax.BinaryCmd) outcome {
	if filter := w.filterOf(c); filter != nil {
		w.print(w.capture([]*syntax.Stmt{c.X}).mapTexts(filter))
		return outcome{}
	}
	if c.Op != syntax.AndStmt && c.Op != syntax.OrStmt {
		return w.pipeline(c)
	}
	stop := outcome{status: truthOf(c.Op == syntax.OrStmt)}
	missing := len(w.reach.Missing)
	first := w.walkCondition(c.X)
	switch {
	case first.jump != noJump:
		return first
	case first.status == stop.status:
		if first.status == no && w.frame.script.lastCommands[c] {
			w.record(Step{label: "fails"}) // Its status is that of its function or script.
		}
		return first
	case first.status == maybe:
		return w.fork(c.Op.String(), func() outcome {
			second := w.statement(c.Y)
			if c.Op == syntax.OrStmt && !w.failed && second.jump != jumpExit {
				w.reach.Missing = w.reach.Missing[:missing] // The right side of || handles a missing script.
			}
			return second
		}, func() outcome { return stop })
	}
	return w.statement(c.Y)
}

func (w *walker) pipeline(c *syntax.BinaryCmd) outcome {
	capturing := w.capturing
	w.capturing = false
	w.subshell(func() outcome {
		w.output.isUsed = w.output.isUsed || !w.onlyLogs(c.Y)
		if c.Op == syntax.PipeAll {
			w.errors = w.output
		}
		return w.statement(c.X)
	})
	w.record(Step{label: c.Op.String()})
	w.subshell(func() outcome { return w.statement(c.Y) })
	w.capturing = capturing
	w.print(unknown)
	return outcome{}
}

func (w *walker) ifClause(c *syntax.IfClause) outcome {
	for ; c != nil; c = c.Else {
		missing := len(w.reach.Missing)
		file, effects := w.frame.file, w.effects
		steps := len(file.Steps)
		condition := w.walkCondition(c.Cond...)
		w.reach.Missing = w.reach.Missing[:missing] // A condition is allowed to fail.
		switch {
		case condition.jump != noJump:
			return condition
		case condition.status == yes:
			return w.block(c.Then)
		case condition.status == maybe:
			result := w.fork("then", func() outcome { return w.block(c.Then) }, func() outcome { return w.ifClause(c.Else) })
			if w.effects == effects {
				file.Steps = file.Steps[:steps] // It only chooses between messages.
			}
			return result
		}
	}
	return succeed()
}

func (w *walker) caseItems(word *syntax.Word, subject value, items []*syntax.CaseItem) outcome {
	for i, item := range items {
		fits := no
		w.steps += (i%16 + len(item.Patterns)) / 16
		for _, pattern := range item.Patterns {
			w.noteWalked(pattern)
			fits = fits.or(w.matches(subject, pattern))
		}
		body := func() outcome {
			result := w.block(item.Stmts)
			if item.Op == syntax.Break || result.jump != noJump {
				return result
			}
			w.markActiveFilesWhole() // Falling through is too rare to follow exactly.
			for _, next := range items[i+1:] {
				if w.shouldEnter(w.frame.file, next) {
					w.maybeRun(func() outcome { return w.block(next.Stmts) })
				}
			}
			return outcome{}
		}
		switch fits {
		case yes:
			return body()
		case maybe:
			w.record(Step{label: "case", node: word})
			w.record(Step{label: "in", node: item})
			return w.fork("then", body, func() outcome { return w.caseItems(word, subject, items[i+1:]) })
		}
	}
	return succeed()
}
