package shell

import "strings"

// isPython takes an unknown program for Python too, as that is often named by a variable.
func isPython(word string) bool {
	return word == Unknown || strings.HasPrefix(word[strings.LastIndexByte(word, '/')+1:], "python")
}

// reachModule reaches the program of python -m.
func (w *walker) reachModule(module value) {
	for name := range module.withoutOverrides().all {
		w.visitLinks(w.follower.Program(strings.ReplaceAll(name, Unknown, "*"), w.frame.file.Path, w.workingFolder()), w.linkFromHere(false))
	}
}

// reachClass reaches the module of a class or function that a program is told to load, as in plugin.worker.Worker.
func (w *walker) reachClass(arg string) {
	name := arg[strings.LastIndexByte(arg, '=')+1:]
	if end := strings.IndexByte(name, '.'); end > 0 && (w.baseNames[name[:end]] || w.baseNames[name[:end]+".py"]) {
		w.visitLinks(w.follower.Member(name, w.frame.file.Path, w.workingFolder()), w.linkFromHere(true))
	}
}

// reachImports reaches what a Python program that is given as text imports.
func (w *walker) reachImports(program value) {
	for text := range program.all {
		if strings.Contains(text, "import") {
			w.visitLinks(w.follower.Imports(text, w.frame.file.Path, w.workingFolder()), w.linkFromHere(false))
		}
	}
}

// workingFolder is the repository folder that commands run in, or else the project.
func (w *walker) workingFolder() string {
	if folders := w.find(".").folders; folders != nil {
		return folders[0]
	}
	return w.project
}
