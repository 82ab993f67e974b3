package shell

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// Workflow is what a job runs around its launcher.
type Workflow struct {
	Path string
	// Before and After are the scripts of the other steps, and Launch that of the one which starts the launcher.
	Before, After []string
	Launch        string
}

// environmentFile is where a step writes the variables for later ones.
const environmentFile = "/github/environment"

// walkJob walks the workflow steps of a job. It walks the launcher where a step starts it, or else after the launch step.
func (w *walker) walkJob(entry *File, name string) {
	entry.Computed = w.start.Computed
	w.launcherName = path.Join(workspace, name)
	steps := &frame{file: &File{Path: w.start.Workflow.Path, From: []*File{entry}}, script: &Script{}, inSubexpression: true}
	w.frame = steps
	w.export("GITHUB_ENV", valueFrom(environmentFile))
	for _, script := range w.start.Workflow.Before {
		w.walkStep(script)
		w.applyStepVariables()
	}
	w.walkStep(w.start.Workflow.Launch)
	if !w.hasLaunched {
		w.launch(arguments{})
	}
	for _, script := range w.start.Workflow.After {
		w.walkStep(script)
	}
	w.followUnwalked(entry)
	if w.halted {
		w.reachAllChanges(entry)
	}
}

func (w *walker) walkStep(script string) {
	if script == "" {
		return
	}
	mayUseAnyVariable := w.mayUseAnyVariable
	w.spawn(nil, func() {
		w.export("PWD", valueFrom(workspace))
		w.inline(valueFrom(script))
	})
	w.mayUseAnyVariable = mayUseAnyVariable || w.hasLaunched && w.mayUseAnyVariable
}

// noteStepVariables reads what is written to GITHUB_ENV.
func (w *walker) noteStepVariables(text value) {
	for text := range text.all {
		for line := range strings.Lines(text) {
			if name, v, ok := asAssignment(valueFrom(strings.TrimSuffix(line, "\n"))); ok {
				w.noteExport(name, v, nil)
			}
		}
	}
}

// applyStepVariables widens the variables that a step may have set by writing to GITHUB_ENV.
func (w *walker) applyStepVariables() {
	if w.written[environmentFile] {
		delete(w.written, environmentFile)
		w.widenAssignedIn(w.possibleCodeWords())
	}
}

// launch walks the launcher, and then follows what it reached without walking.
func (w *walker) launch(args arguments) {
	entry := w.reach.Files[0]
	outer, uncertainDepth := w.frame, w.uncertainDepth
	w.hasLaunched, w.mayUseAnyVariable = true, false
	w.uncertainDepth, w.mayHaveEnded = 0, false
	w.frame = &frame{file: entry, script: &Script{}}
	w.export("PWD", valueFrom(path.Join(workspace, w.project)))
	if IsScript(entry.Path) || w.isShellFile(entry.Path) {
		w.enter(entry, w.launcherName, args, true)
	}
	if !w.start.OnlyLaunchers {
		for _, name := range slices.Sorted(maps.Keys(w.start.Variables)) {
			w.reachNamesIn(valueFrom(w.start.Variables[name]), asSetting, nil)
		}
		w.widenAllVariables()
		w.visitLinks(w.start.WorkflowFiles, link{from: entry})
		w.followUnwalked(entry)
	}
	w.frame, w.uncertainDepth = outer, uncertainDepth
}
