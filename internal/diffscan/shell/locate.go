package shell

import (
	"path"
	"slices"
	"strings"

	"sweepbot/internal/repo"
)

// workspace is where the repository is taken to be checked out.
const workspace = "/github/workspace"

// Past this length a word is no path.
const maxNameLength = 1024

// wildcards stand for the parts of a name that are not known.
const wildcards = Unknown + "*"

// match is what a name stands for in the repository.
type match struct {
	files, folders []string
	// loose means that the name is only partly known, and these are all that fit it.
	loose bool
}

func (m match) isEmpty() bool { return m.files == nil && m.folders == nil }

func (m match) with(other match) match {
	if m.isEmpty() {
		return other
	}
	return match{union(m.files, other.files), union(m.folders, other.folders), m.loose || other.loose}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// mayBePath is a cheap test of whether a word could name a file or folder of the repository.
func (w *walker) mayBePath(name string) bool {
	if name == "" || len(name) > maxNameLength {
		return false
	}
	if w.baseNames[path.Base(name)] || strings.ContainsAny(name, wildcards) {
		return true
	}
	if IsScript(name) || isYAMLOrPython(name) {
		return true
	}
	return slices.ContainsFunc(w.submodules, func(submodule string) bool { return strings.Contains(name, submodule) })
}

// isYAMLOrPython picks the kinds of file, other than scripts, that are usually committed and name other files.
func isYAMLOrPython(name string) bool { return IsYAML(name) || strings.HasSuffix(name, ".py") }

// IsYAML reports whether a file is YAML, going by its name.
func IsYAML(name string) bool {
	return strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml")
}

func (w *walker) absolute(name string) value {
	if path.IsAbs(name) {
		return valueFrom(path.Clean(name))
	}
	if strings.HasPrefix(name, Unknown) || strings.HasPrefix(name, "~") {
		return valueFrom(path.Clean("/" + name))
	}
	return w.get("PWD").mapTexts(func(folder string) value { return valueFrom(path.Join("/", folder, name)) })
}

// relativeTo gives a path relative to a folder that holds it.
func relativeTo(name, folder string) (string, bool) {
	if name == folder {
		return ".", true
	}
	if len(name) > len(folder) && name[len(folder)] == '/' && strings.HasPrefix(name, folder) {
		return name[len(folder)+1:], true
	}
	return "", false
}

// InProject gives the path from the repository's root. name may be relative to the
// root or to the project, since a workflow can make the project its jobs' workspace.
func (r *Reader) InProject(name string) string {
	if r.project == repo.Root || r.isRootOrProject(name) {
		return name
	}
	inProject := path.Join(r.project, name)
	if r.isPath(inProject) {
		return inProject
	}
	if _, inside := relativeTo(name, r.project); inside || r.isPath(name) {
		return name
	}
	return inProject
}

// isPath reports whether either side of the change has a file or folder of that name.
func (r *Reader) isPath(name string) bool {
	return r.tree.Has(name) || r.changed[name] || r.isFolder(name)
}

// isFolder reports whether a path is a folder on either side of the change.
func (r *Reader) isFolder(name string) bool {
	return len(r.tree.Under(name)) > 0 || r.changedFolders[name]
}

// isRootOrProject reports whether a folder is the whole repository or project. Naming such a folder reaches no file.
func (r *Reader) isRootOrProject(folder string) bool {
	return folder == repo.Root || folder == r.project
}

func (r *Reader) isFile(place string) bool { return !slices.Contains(r.submodules, place) }

// inRepository gives the path from the repository's root of a place in the workspace.
func (w *walker) inRepository(place string) (string, bool) {
	relative, inside := relativeTo(place, workspace)
	if !inside {
		return "", false
	}
	return w.InProject(relative), true
}

// locate is like find, but also gives the path of a file that is certain not to exist.
func (w *walker) locate(name string) (found match, absent string) {
	found = w.find(name)
	if !found.isEmpty() {
		return found, ""
	}
	place, isExact := w.absolute(name).exact()
	if relative, inside := w.inRepository(place); isExact && inside && w.mustBeCommitted(relative) {
		absent = relative
	}
	return found, absent
}

// find gives what a name may stand for, from the working folder.
func (w *walker) find(name string) (found match) {
	w.steps++
	for place := range w.absolute(name).all {
		// A name is certain to be relative to the project only if the job is still in its starting folder.
		isPlaced := w.project != repo.Root && place == path.Join(workspace, w.project, name)
		found = found.with(w.findAbsolute(place, isPlaced))
	}
	if (found.isEmpty() || found.loose) && !path.IsAbs(name) && strings.Contains(path.Clean(name), "/") {
		// A container starts at the root, wherever its launcher is.
		if fromRoot := w.lookup(path.Clean(name)); found.isEmpty() || !fromRoot.isEmpty() && !fromRoot.loose {
			return fromRoot
		}
	}
	return found
}

func (w *walker) findAbsolute(place string, isPlaced bool) match {
	for _, o := range slices.Backward(w.overlays) {
		rest, inside := relativeTo(place, o.at)
		if !inside {
			continue
		}
		if found := w.lookupFromRoot(path.Join(o.folder, rest)); !found.isEmpty() {
			return found
		}
	}
	if relative, inside := relativeTo(place, workspace); inside {
		if isPlaced {
			return w.lookupFromRoot(relative)
		}
		return w.lookup(relative)
	}
	// The repository is mounted and copied under names that are not always known.
	top, rest, _ := strings.Cut(place[1:], "/")
	if strings.HasSuffix(top, "workspace") && rest != "" {
		if found := w.lookup(rest); !found.isEmpty() {
			return found
		}
	}
	for ; strings.Contains(rest, "/"); _, rest, _ = strings.Cut(rest, "/") {
		if first, _, _ := strings.Cut(rest, "/"); !w.baseNames[first] {
			continue
		}
		if found := w.lookup(rest); !found.isEmpty() {
			return found
		}
	}
	if strings.HasPrefix(top, Unknown) || strings.Contains(path.Dir(place), Unknown) {
		return w.guess(place[1:])
	}
	return match{}
}

// realPath follows the symlinks of the repository.
func (w *walker) realPath(name string) value {
	return w.absolute(name).mapTexts(func(place string) value {
		relative, inside := w.inRepository(place)
		if file, err := w.tree.Resolve(relative); inside && err == nil {
			return valueFrom(path.Join(workspace, file))
		}
		return valueFrom(place)
	})
}

// isInRepository tells whether some absolute paths are those of its files or folders.
func (w *walker) isInRepository(places value) truth {
	return places.test(func(place string) truth {
		relative, inside := w.inRepository(place)
		return truthOf(inside && (w.isRootOrProject(relative) || w.isPath(relative)))
	})
}

// mustBeCommitted reports whether a path can only exist by being committed: it is a
// script or recipe in a folder of the repository, and no command has written there.
func (w *walker) mustBeCommitted(name string) bool {
	top, _, nested := strings.Cut(strings.TrimPrefix(name, w.project+"/"), "/")
	top = w.InProject(top)
	isCode := IsScript(name) || isYAMLOrPython(name)
	if !nested || !isCode || strings.ContainsAny(name, "*?{") || len(w.tree.Under(top)) == 0 {
		return false
	}
	for ; name != "."; name = path.Dir(name) {
		if w.written[name] {
			return false
		}
	}
	return true
}

// lookup gives what a path from the project, or else the root, stands for.
func (w *walker) lookup(name string) match { return w.lookupFromRoot(w.InProject(name)) }

func (w *walker) lookupFromRoot(name string) match {
	if strings.ContainsAny(name, wildcards) {
		return w.guess(name)
	}
	for _, submodule := range w.submodules {
		if _, inside := relativeTo(name, submodule); inside {
			return match{files: []string{submodule}}
		}
	}
	file, err := w.tree.Resolve(name)
	if err == nil {
		if file != name {
			w.links[file] = name
		}
		return match{files: []string{file}}
	}
	if entry, _ := w.tree.Entry(name); entry.Kind == repo.Symlink && !repo.IsSourceError(err) {
		name, err = w.tree.LinkTarget(name)
	}
	if repo.IsSourceError(err) {
		w.err = err
	}
	if w.isRootOrProject(name) || len(w.tree.Under(name)) == 0 {
		return match{}
	}
	return match{folders: []string{name}}
}

// resolve gives the files that some entries of the tree stand for.
func (w *walker) resolve(entries []string) []string {
	var files []string
	for _, name := range entries {
		if entry, _ := w.tree.Entry(name); entry.Kind == repo.Symlink {
			target := w.lookupFromRoot(name)
			files = append(files, target.files...)
			for _, folder := range target.folders {
				files = append(files, w.tree.Under(folder)...)
			}
		} else {
			files = append(files, name)
		}
	}
	w.steps += len(entries) / 16
	return files
}

// exists evaluates file tests such as -f.
func (w *walker) exists(name string) truth {
	if name == "" {
		return no
	}
	if !w.mayBePath(name) {
		return maybe
	}
	found, absent := w.locate(name)
	w.noteTested(found)
	switch {
	case absent != "" && (IsScript(absent) || w.isStartFile(absent)):
		return no // A program may write a file of any other kind.
	case len(found.files) == 1 && w.isFile(found.files[0]) && !found.loose && !w.written[found.files[0]]:
		return yes
	}
	return maybe
}

// noteTested records what a file test finds. The job depends on its existence, even if nothing reads it.
func (w *walker) noteTested(found match) {
	for _, name := range slices.Concat(found.files, found.folders) {
		if !slices.Contains(w.reach.Tested, name) {
			w.reach.Tested = append(w.reach.Tested, name)
		}
	}
}

// noteWritten notes that a command writes or removes a file or folder.
func (w *walker) noteWritten(target value) {
	for name := range target.all {
		if name == "/dev/null" || len(name) < 2 {
			continue
		}
		for place := range w.absolute(name).all {
			if relative, inside := w.inRepository(place); inside {
				place = relative
			}
			w.written[place] = true
		}
	}
}

// mayBeWritten reports whether a command may have written a file.
func (w *walker) mayBeWritten(name string) bool {
	return w.absolute(name).test(func(place string) truth {
		relative, _ := w.inRepository(place)
		return truthOf(w.written[place] || w.written[relative])
	}) != no
}
