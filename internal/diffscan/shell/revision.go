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

// edit is what a revision did at one statement of the current version.
type edit struct {
	side Side
	// before and after are the statements that were removed around it.
	before, after []*syntax.Stmt
}

// Revise returns the script annotated with its edits since a former version. A walk
// of it also visits each removed statement, at its old place and with the variables
// there, so the steps tell what each edit does to this job. It returns nil unless
// both versions parse and the new one has statements.
func (s *Script) Revise(former *Script) *Script {
	if s.ParseError != "" || former.ParseError != "" || len(s.tree.Stmts) == 0 {
		return nil
	}
	revised := *s
	revised.edits = map[*syntax.Stmt]edit{}
	revised.noteEdits(former.tree.Stmts, s.tree.Stmts)
	return &revised
}

// noteEdits compares two blocks. present is empty only if former is too.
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
		s.edits[at] = e
		i, j = hunk.Old.End, hunk.New.End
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

// splitStatement splits a statement into its blocks and the steps around them.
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
	w.frame.side = side
	if result.jump == noJump {
		w.walkRemoved(e.after)
	}
	return result
}

// walkRemoved records the steps of removed statements, and undoes all that they do.
func (w *walker) walkRemoved(stmts []*syntax.Stmt) {
	if len(stmts) == 0 {
		return
	}
	functions, written := w.functions, w.written
	overlays := w.overlays
	w.functions = maps.Clone(functions)
	w.written = maps.Clone(written)
	w.inRemovedCode = true
	w.steps += (len(functions) + len(written)) / 16
	w.subshell(func() outcome {
		w.frame.side = Removed
		return w.block(stmts)
	})
	for name, definitions := range w.functions {
		if fn := definitions[len(definitions)-1]; fn.side == Removed {
			w.removedFunctions[name] = fn.definedIn.file
		}
	}
	w.functions, w.written = functions, written
	w.overlays = overlays
	w.inRemovedCode = false
}

// noteCall records a call to a function that the edit removed.
func (w *walker) noteCall(name string) {
	if file := w.removedFunctions[name]; file != nil && !w.inRemovedCode {
		file.Steps = append(file.Steps, Step{label: "()", Function: name, Side: Removed})
	}
}
