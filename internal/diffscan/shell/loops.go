package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A loop over more items than this is walked once, with its variable unknown.
const maxUnrolled = 8

func (w *walker) forClause(c *syntax.ForClause) outcome {
	w.record(Step{label: "for", node: c.Loop})
	w.noteWalked(c.Loop)
	w.addCost(c.Loop)
	loop, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		return w.walkLoopOnce(c, nil, c.Do)
	}
	items := w.frame.args
	if loop.InPos.IsValid() {
		items = w.fields(loop.Items)
	}
	for _, item := range items.values {
		if strings.Contains(item.text, "*") {
			w.noteTested(w.find(item.text)) // How often the loop runs depends on them.
		}
	}
	countUnknown := items.countUnknown || slices.ContainsFunc(items.values, mayExpandToSeveral)
	if countUnknown || len(items.values) > maxUnrolled || w.overBudget() {
		item := unknown
		for _, v := range items.values {
			item = item.or(v)
			w.rememberValue(loop.Name.Value, v)
		}
		w.set(loop.Name.Value, item)
		return w.walkLoopOnce(c, nil, c.Do)
	}
	defer w.leaveLoop(w.frame.mayHaveJumped)
	for _, item := range items.values {
		if w.overBudget() {
			w.markActiveFilesWhole()
			break
		}
		w.assignValue(loop.Name.Value, item, nil)
		result := w.block(c.Do)
		if result.jump > jumpBreak && !w.frame.mayHaveJumped {
			return result
		}
		if result.jump > jumpBreak {
			// An earlier break may have skipped this jump.
			w.mayHaveEnded = w.mayHaveEnded || result.jump == jumpExit
			w.frame.mayHaveReturned = w.frame.mayHaveReturned || result.jump == jumpReturn
		}
		if result.jump == jumpBreak && !w.frame.mayHaveJumped {
			break
		}
	}
	return outcome{}
}

func mayExpandToSeveral(v value) bool { return strings.ContainsAny(v.text, Unknown+"*?{") }

func (w *walker) leaveLoop(mayHaveLeft bool) {
	w.record(Step{label: "done"})
	w.frame.mayHaveJumped = mayHaveLeft || w.frame.mayHaveReturned
}

// walkLoopOnce walks a loop's body once, after widening every variable that the loop assigns.
func (w *walker) walkLoopOnce(loop syntax.Command, condition, body []*syntax.Stmt) outcome {
	defer w.leaveLoop(w.frame.mayHaveJumped)
	effects := w.effectsOf(loop)
	for _, name := range effects.assigns {
		w.set(name, w.get(name).or(unknown))
	}
	w.steps += len(effects.assigns)
	w.frame.args.countUnknown = w.frame.args.countUnknown || effects.shifts
	if while, ok := loop.(*syntax.WhileClause); ok {
		w.record(Step{label: keyword(while)})
	}
	round := func() {
		w.block(condition)
		w.maybeRun(func() outcome { return w.block(body) })
	}
	mark := len(w.journal)
	round()
	// A function that it calls may have changed others, which the next round sees.
	if others := w.changedSince(mark, effects.assigns); others != nil && !w.overBudget() {
		for _, name := range others {
			w.set(name, w.get(name).or(unknown))
		}
		round()
	}
	return outcome{}
}

// changedSince lists the variables that had an exact value at a mark in the journal and have changed since.
func (w *walker) changedSince(mark int, except []string) []string {
	var changed []string
	seen := map[string]bool{outputVariable: true, "OLDPWD": true}
	for _, earlier := range w.journal[mark:] {
		if seen[earlier.name] || slices.Contains(except, earlier.name) {
			continue
		}
		seen[earlier.name] = true
		before, isExact := w.valueOf(earlier.name, earlier.variable).exact()
		if now, still := w.get(earlier.name).exact(); isExact && (!still || now != before) {
			changed = append(changed, earlier.name)
		}
	}
	return changed
}

// loopEffects is what one round of a loop may leave for the next.
type loopEffects struct {
	assigns []string
	shifts  bool
}

func (w *walker) effectsOf(loop syntax.Command) loopEffects {
	effects, seen := w.loops[loop]
	if seen {
		return effects
	}
	for node := range syntax.Preorder(loop) {
		switch n := node.(type) {
		case *syntax.Assign:
			if n.Name != nil {
				effects.assigns = append(effects.assigns, n.Name.Value)
			}
		case *syntax.CallExpr:
			effects.shifts = effects.shifts || len(n.Args) > 0 && n.Args[0].Lit() == "shift"
		case *syntax.UnaryArithm, *syntax.BinaryArithm:
			if name := assignedVariable(n); name != "" {
				effects.assigns = append(effects.assigns, name)
			}
		}
	}
	slices.Sort(effects.assigns)
	effects.assigns = slices.Compact(effects.assigns)
	w.loops[loop] = effects
	return effects
}
