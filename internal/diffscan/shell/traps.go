package shell

// trap is code that a shell runs at some later time.
type trap struct {
	code  value
	frame frame
}

func (w *walker) setTrap(code value) {
	at := *w.frame
	at.inSubexpression, at.shadowed = true, nil
	w.traps = append(w.traps, trap{code, at})
}

// runTraps walks the traps from the given one on, at the end of their shell. By
// then its functions are defined, and any variable may have had any of its values.
func (w *walker) runTraps(first int) {
	for i := first; i < len(w.traps) && !w.mustHalt(); i++ {
		t, outer := w.traps[i], w.frame
		w.uncertainDepth++
		w.subshell(func() outcome {
			w.steps += len(w.variables) / 16
			for name, v := range w.variables {
				if v.set && v.process == w.process && name != "PWD" && name != "GITHUB_WORKSPACE" && name != outputVariable {
					w.set(name, v.or(unknown))
				}
			}
			t.frame.caller = outer
			w.frame = &t.frame
			w.inline(t.code)
			w.frame = outer
			return outcome{}
		})
		w.uncertainDepth--
	}
	w.traps = w.traps[:first]
}
