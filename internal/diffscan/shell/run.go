package shell

import (
	"path"
	"slices"
	"strings"
)

// runText walks code for another shell. Of its possible texts, one is walked for each set of files.
func (w *walker) runText(code value, handed []value) {
	var walked []string
	w.uncertainDepth += oneIf(code.others != nil)
	for text := range code.all {
		names := ""
		eachName(text, func(name string) {
			if w.filesPerBaseName[path.Base(name)] > 0 || IsScript(name) || isYAMLOrPython(name) {
				names += name
			}
		})
		if text == "" || slices.Contains(walked, names) {
			w.searchIn(valueFrom(text))
			continue
		}
		walked = append(walked, names)
		w.spawn(handed, func() { w.inline(valueFrom(text)) })
	}
	w.uncertainDepth -= oneIf(code.others != nil)
}

// runScript walks the script that argument i names, and reports whether it names one.
func (w *walker) runScript(args arguments, i int, isRun, followsShell bool) (ran bool) {
	arg, passed := args.values[i].withoutOverrides(), args.from(i+1)
	passed.countUnknown = passed.countUnknown || slices.ContainsFunc(args.values[:i], addsArguments)
	var walked []string
	for name := range arg.all {
		mayBeScript := IsScript(name) || followsShell && path.Ext(name) == ""
		if !mayBeScript || !w.mayBePath(name) || strings.ContainsAny(name, delimiters) {
			continue
		}
		found, absent := w.locate(name)
		if absent != "" && isRun {
			w.noteMissing(absent, args.values[i])
			ran = true
		}
		uncertain := oneIf(arg.others != nil || found.loose || len(found.files) > 1)
		w.uncertainDepth += uncertain
		for _, place := range found.files {
			if slices.Contains(walked, place) {
				continue
			}
			walked = append(walked, place)
			file := w.visit(place, w.linkFromHere(found.loose))
			switch {
			case file == w.reach.Files[0] && !w.hasLaunched:
				w.spawn(args.values[:i], func() { w.launch(passed) })
			case w.isFile(place) && len(found.files) <= maxLooseScripts && (IsScript(place) || w.isShellFile(place)):
				w.spawn(args.values[:i], func() { w.enter(file, w.calledAs(name, place), passed, true) })
			}
			ran = true
		}
		w.uncertainDepth -= uncertain
	}
	return ran
}

func addsArguments(program value) bool {
	return slices.Contains([]string{"xargs", "parallel", "find"}, program.text)
}

// isShellFile reports whether a file has no extension, and no shebang for another interpreter.
func (w *walker) isShellFile(place string) bool {
	if path.Ext(place) != "" {
		return false
	}
	script := w.load(place)
	return script != nil && !script.hasOtherInterpreter
}

func (w *walker) source(args arguments) outcome {
	if len(args.values) == 0 {
		return outcome{}
	}
	target, passed := args.values[0].withoutOverrides(), args.from(1)
	if len(passed.values) == 0 {
		passed = w.frame.args
	}
	if target.isFullyUnknown() || target.test(func(name string) truth { return truthOf(w.mayBeWritten(name)) }) != no {
		defer w.runUnknownCode() // The code that is sourced may not be the committed file's.
	}
	var walked []string
	for name := range target.all {
		found := w.find(name)
		for _, place := range found.files {
			file := w.visit(place, w.linkFromHere(found.loose))
			if !w.isFile(place) || slices.Contains(walked, place) {
				continue
			}
			walked = append(walked, place)
			file.Sourced = true
			enter := func() outcome { return w.enter(file, w.calledAs(name, place), passed, false) }
			if target.others == nil && len(found.files) == 1 && !found.loose {
				w.noteSourced(file)
				return enter()
			}
			w.maybeRun(enter)
		}
	}
	return outcome{}
}

// noteSourced makes the current step name the sourced file and not the path to it, which changes with every move.
func (w *walker) noteSourced(file *File) {
	steps := w.frame.file.Steps
	if len(steps) > 0 && !w.frame.inSubexpression && steps[len(steps)-1].node == w.frame.statement {
		steps[len(steps)-1].sourced = w.ShortestName(file.Path)
	}
}

// calledAs gives the path that a script sees as its own, from which it finds the files beside it.
func (w *walker) calledAs(name, place string) string {
	if linked, inside := relativeTo(w.absolute(name).text, workspace); inside && isKnown(linked) && w.tree.Has(linked) {
		place = linked
	}
	return path.Join(workspace, place)
}

// noteMissing notes that a script which the snapshot lacks is run.
func (w *walker) noteMissing(place string, name value) {
	certain := name.others == nil && w.uncertainDepth == 0 && !w.mayHaveEnded
	for f := w.frame; f != nil; f = f.caller {
		certain = certain && !f.mayHaveJumped
	}
	if certain && !slices.ContainsFunc(w.reach.Missing, func(f *File) bool { return f.Path == place }) {
		w.reach.Missing = append(w.reach.Missing, w.newFile(place, w.linkFromHere(false)))
	}
}
