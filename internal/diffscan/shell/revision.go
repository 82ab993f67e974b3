package shell

import (
	"maps"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sweepbot/internal/diffscan/align"
)

// Side tells which versions of a revised script have a step.
type Side uint8

// The sides.
const (
	Both Side = iota
	Removed
	Added
)

// edit is what a revision did at one statement of the present version.
type edit struct {
	side Side
	// before and after are the statements that it took away from around it.
	before, after []*syntax.Stmt
}

// Revise returns the script, knowing what it was. A walk of it also takes the
// removed statements, each where it stood and with the variables of that place,
// so that its steps tell what each edit does to this job by itself. It returns
// nil unless both versions parse and have statements.
func (s *Script) Revise(former *Script) *Script {
	if s.ParseError != "" || former.ParseError != "" || len(s.tree.Stmts) == 0 {
		return nil
	}
	revised := *s
	revised.edits = map[*syntax.Stmt]edit{}
	revised.noteEdits(former.tree.Stmts, s.tree.Stmts)
	return &revised
}

// noteEdits compares two blocks, of which the present one has statements unless neither does.
func (s *Script) noteEdits(former, present []*syntax.Stmt) {
	i, j := 0, 0
	descendUntil := func(end int) {
		for ; j < end; i, j = i+1, j+1 {
			_, olds := splitStatement(former[i])
			_, news := splitStatement(present[j])
			for k := range news {
				s.noteEdits(olds[k], news[k])
			}
		}
	}
	for _, hunk := range align.Hunks(statementHeaders(former), statementHeaders(present)) {
		descendUntil(hunk.New.Start)
		for _, stmt := range present[j:hunk.New.End] {
			s.edits[stmt] = edit{side: Added}
		}
		at := present[min(j, len(present)-1)]
		e := s.edits[at]
		if removed := former[i:hunk.Old.End]; j < len(present) {
			e.before = removed
		} else {
			e.after = removed
		}
		s.edits[at], i, j = e, hunk.Old.End, hunk.New.End
	}
	descendUntil(len(present))
}

// statementHeaders writes out each statement without the blocks in it.
func statementHeaders(stmts []*syntax.Stmt) []string {
	texts := make([]string, len(stmts))
	for i, stmt := range stmts {
		var text strings.Builder
		steps, _ := splitStatement(stmt)
		for _, step := range steps {
			text.WriteString(step.Statement().Text() + "\n")
		}
		texts[i] = text.String()
	}
	return texts
}

// splitStatement parts a statement into its blocks and the steps around them.
func splitStatement(stmt *syntax.Stmt) (around []Step, blocks [][]*syntax.Stmt) {
	o := outline{}
	o.body = func(block []*syntax.Stmt) {
		if len(block) > 0 {
			o.label("…")
			blocks = append(blocks, block)
		}
	}
	o.statement(stmt)
	return o.steps, blocks
}

// blockStatement walks a statement of a block, with the edits around it.
func (w *walker) blockStatement(stmt *syntax.Stmt) outcome {
	e, isEdited := w.frame.script.edits[stmt]
	if !isEdited || w.inRemovedCode {
		return w.statement(stmt)
	}
	w.walkRemoved(e.before)
	side := w.frame.side
	w.frame.side = e.side
	result := w.statement(stmt)
	if w.frame.side = side; result.jump == noJump {
		w.walkRemoved(e.after)
	}
	return result
}

// walkRemoved records the steps of removed statements, and undoes all that they do.
func (w *walker) walkRemoved(stmts []*syntax.Stmt) {
	if len(stmts) == 0 {
		return
	}
	functions, made, overlays := w.functions, w.written, w.overlays
	w.functions, w.written, w.inRemovedCode = maps.Clone(functions), maps.Clone(made), true
	w.steps += (len(functions) + len(made)) / 16
	w.subshell(func() outcome {
		w.frame.side = Removed
		return w.block(stmts)
	})
	for name, definitions := range w.functions {
		if fn := definitions[len(definitions)-1]; fn.side == Removed {
			w.removedFunctions[name] = fn.definedIn.file
		}
	}
	w.functions, w.written, w.overlays, w.inRemovedCode = functions, made, overlays, false
}

// noteCall records the loss of a function that is still called.
func (w *walker) noteCall(name string) {
	if file := w.removedFunctions[name]; file != nil && !w.inRemovedCode {
		file.Steps = append(file.Steps, Step{label: "()", Function: name, Side: Removed})
	}
}
