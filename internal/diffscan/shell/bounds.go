package shell

import (
	"maps"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// Past these bounds a walk skims: it enters each function, loop and script only
// once, and its files count as a whole. The longest real walk has 8,000 steps.
const (
	maxWalkSteps = 50_000
	// maxExcess bounds the steps that all walks together take beyond usualSteps
	// each, which keeps a costly script from being paid for by every job.
	maxExcess, usualSteps = 2_000_000, 10_000
	// maxWork bounds all walks together, however many jobs there are.
	maxWork = 40_000_000
)

// Past twice those, or this depth, a walk halts and is taken to reach every changed path.
const maxDepth = 200

func (w *walker) pastBounds() bool { return w.steps > maxWalkSteps || w.excess > maxExcess }

// mustHalt counts a step, and reports whether it is one too many.
func (w *walker) mustHalt() bool {
	if w.steps++; !w.halted && (w.depth >= maxDepth || w.steps > 2*maxWalkSteps || w.excess > 2*maxExcess || w.work > maxWork) {
		w.halted = true
		w.giveUp()
	}
	return w.halted
}

// weigh makes a long piece of source count as several steps.
func (w *walker) weigh(node syntax.Node) {
	w.steps += max(int(node.End().Offset())-int(node.Pos().Offset()), 0) / (bytesPerStep / 2)
}

// admits reports whether to enter a function or script, given by its body.
func (w *walker) admits(file *File, body syntax.Node) bool {
	if !w.pastBounds() {
		return true
	}
	if w.skimmed == nil {
		w.skimmed = map[syntax.Node]bool{}
	}
	first := !w.skimmed[body]
	w.skimmed[body], file.Whole = true, file.Whole || !first
	w.giveUp()
	return first
}

// nesting counts how often a function or script is being walked already.
func (w *walker) nesting(body syntax.Node) (n int) {
	for f := w.frame; f != nil; f = f.caller {
		n += count(f.body == body)
	}
	return n
}

// giveUp makes every file that is being read count as a whole.
func (w *walker) giveUp() {
	for f := w.frame; f != nil; f = f.caller {
		f.file.Whole = true
	}
	w.mayHaveEnded, w.isObscure = true, true
}

// reachAllChanges stands in for the rest of a walk that has halted.
func (w *walker) reachAllChanges(entry *File) {
	w.frame = &frame{file: entry, script: entry.Script}
	for _, name := range slices.Sorted(maps.Keys(w.changed)) {
		for _, place := range w.resolve([]string{name}) {
			if !w.tree.Has(place) {
				continue
			}
			if w.files[place] == nil {
				file := w.visit(place, w.here(false))
				file.Computed, file.Assumed = false, true
			}
			w.files[place].Whole = true
		}
	}
}
