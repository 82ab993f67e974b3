package shell

import (
	"maps"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// Over this budget a walk enters each function, loop and script only once, and
// its files are compared whole. The longest real walk has 8,000 steps.
const (
	maxWalkSteps = 50_000
	// maxExcess bounds the steps that all walks together take beyond usualSteps
	// each, which keeps a costly script from being paid for by every job.
	maxExcess, usualSteps = 2_000_000, 10_000
	// maxWork bounds all walks together, however many jobs there are.
	maxWork = 40_000_000
)

// At twice that budget, or at this depth, a walk halts and is assumed to reach every changed path.
const maxDepth = 200

func (w *walker) overBudget() bool { return w.steps > maxWalkSteps || w.excessSteps > maxExcess }

// mustHalt counts a step, and reports whether the walk has to stop.
func (w *walker) mustHalt() bool {
	w.steps++
	if w.halted {
		return true
	}
	isFarOverBudget := w.steps > 2*maxWalkSteps || w.excessSteps > 2*maxExcess || w.totalSteps > maxWork
	if w.depth >= maxDepth || isFarOverBudget {
		w.halted = true
		w.markActiveFilesWhole()
	}
	return w.halted
}

// addCost makes a long piece of source count as several steps.
func (w *walker) addCost(node syntax.Node) {
	w.steps += max(int(node.End().Offset())-int(node.Pos().Offset()), 0) / (bytesPerStep / 2)
}

// shouldEnter reports whether to enter a function or script, given by its body.
func (w *walker) shouldEnter(file *File, body syntax.Node) bool {
	if !w.overBudget() {
		return true
	}
	if w.enteredOverBudget == nil {
		w.enteredOverBudget = map[syntax.Node]bool{}
	}
	first := !w.enteredOverBudget[body]
	w.enteredOverBudget[body] = true
	if !first {
		file.CompareWhole = true
	}
	w.markActiveFilesWhole()
	return first
}

// nesting counts how often a function or script is being walked already.
func (w *walker) nesting(body syntax.Node) (n int) {
	for f := w.frame; f != nil; f = f.caller {
		n += oneIf(f.body == body)
	}
	return n
}

// markActiveFilesWhole makes every file on the call stack be compared whole.
func (w *walker) markActiveFilesWhole() {
	for f := w.frame; f != nil; f = f.caller {
		f.file.CompareWhole = true
	}
	w.mayHaveEnded, w.mayUseAnyVariable = true, true
}

// reachAllChanges assumes that a halted walk would have reached every changed file.
func (w *walker) reachAllChanges(entry *File) {
	w.frame = &frame{file: entry, script: entry.Script}
	for _, name := range slices.Sorted(maps.Keys(w.changed)) {
		for _, place := range w.resolve([]string{name}) {
			if !w.tree.Has(place) {
				continue
			}
			if w.files[place] == nil {
				file := w.visit(place, w.linkFromHere(false))
				file.Computed, file.Assumed = false, true
			}
			w.files[place].CompareWhole = true
		}
	}
}
