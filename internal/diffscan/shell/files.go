package shell

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/repo"
)

// workspace is where the repository is taken to be checked out.
const workspace = "/github/workspace"

// Bounds on what a walk keeps track of, far above real use.
const (
	maxOverlays   = 256
	maxNameLength = 1024
	// Of the files that fit a name, only changed ones are kept past this many.
	maxGuesses = 64
)

// overlay is a folder of the repository that is copied to or mounted at a path.
type overlay struct{ folder, at string }

// mayName reports whether a word is worth looking for.
func (w *walker) mayName(name string) bool {
	return len(name) <= maxNameLength && (w.mayHold(name) || IsScript(name) || isData(name))
}

// mayHold reports whether either side of the change has a file or submodule that a known path could be.
func (w *walker) mayHold(name string) bool {
	return w.byBaseName[name[strings.LastIndexByte(name, '/')+1:]] != nil ||
		slices.ContainsFunc(w.submodules, func(submodule string) bool { return strings.Contains(name, submodule) })
}

// isData reports whether a file is of a kind that is committed, and names others.
func isData(name string) bool { return IsYAML(name) || strings.HasSuffix(name, ".py") }

// IsYAML reports whether a file is YAML, going by its name.
func IsYAML(name string) bool {
	return strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml")
}

func (w *walker) absolute(name string) value {
	if path.IsAbs(name) {
		return exactly(path.Clean(name))
	} else if strings.HasPrefix(name, Unknown) || strings.HasPrefix(name, "~") {
		return exactly(path.Clean("/" + name))
	}
	return w.get("PWD").each(func(folder string) value { return exactly(path.Join("/", folder, name)) })
}

// below gives a path relative to a folder that holds it.
func below(name, folder string) (string, bool) {
	if name == folder {
		return ".", true
	}
	if len(name) > len(folder) && name[len(folder)] == '/' && strings.HasPrefix(name, folder) {
		return name[len(folder)+1:], true
	}
	return "", false
}

// InProject places a path that may count from the repository's root or from the
// project, which a workflow can make its jobs' workspace.
func (r *Reader) InProject(name string) string {
	if r.project == repo.Root || name == repo.Root {
		return name
	}
	inProject := path.Join(r.project, name)
	if r.isPath(inProject) {
		return inProject
	}
	if _, inside := below(name, r.project); inside || r.isPath(name) {
		return name
	}
	return inProject
}

// isPath reports whether either side of the change has a file or folder of that name.
func (r *Reader) isPath(name string) bool {
	return r.tree.Has(name) || r.changed[name] || r.isFolder(name)
}

// inRepository gives the path from the repository's root of a place in the workspace.
func (w *walker) inRepository(place string) (string, bool) {
	relative, inside := below(place, workspace)
	if !inside {
		return "", false
	}
	return w.InProject(relative), true
}

// locate gives the files of the snapshot that a name may stand for. If there is
// none, and that means that no such file exists, it gives the path as absent.
func (w *walker) locate(name string) (found []string, absent string) {
	if found = w.find(name); found != nil {
		return found, ""
	}
	place, sure := w.absolute(name).sure()
	if relative, inside := w.inRepository(place); sure && inside && w.onlyCommitsMake(relative) {
		absent = relative
	}
	return nil, absent
}

func (w *walker) find(name string) (found []string) {
	w.steps++
	for place := range w.absolute(name).all {
		for _, file := range w.locateAbsolute(place) {
			if !slices.Contains(found, file) {
				found = append(found, file)
			}
		}
	}
	if found == nil && !path.IsAbs(name) && strings.Contains(path.Clean(name), "/") {
		found = w.lookup(path.Clean(name)) // A container starts at the root, wherever its launcher is.
	}
	return found
}

func (w *walker) locateAbsolute(place string) []string {
	for _, o := range slices.Backward(w.overlays) {
		if rest, inside := below(place, o.at); inside {
			if found := w.lookup(path.Join(o.folder, rest)); found != nil {
				return found
			}
		}
	}
	if relative, inside := below(place, workspace); inside {
		return w.lookup(relative)
	}
	// The repository is mounted and copied under names that are not always known.
	for rest := place[1:]; strings.Count(rest, "/") > 1; {
		_, rest, _ = strings.Cut(rest, "/")
		if found := w.lookup(rest); found != nil {
			return found
		}
	}
	return nil
}

// onlyCommitsMake reports whether a path is one that a run would not create: a
// script or recipe in a folder of the repository that no command has written.
func (w *walker) onlyCommitsMake(name string) bool {
	top, _, nested := strings.Cut(strings.TrimPrefix(name, w.project+"/"), "/")
	top = w.InProject(top)
	if !nested || !IsScript(name) && !isData(name) || strings.ContainsAny(name, "*?{") || len(w.tree.Under(top)) == 0 {
		return false
	}
	for ; name != "."; name = path.Dir(name) {
		if w.made[name] {
			return false
		}
	}
	return true
}

// lookup gives the files or submodule that a path from the root stands for.
func (w *walker) lookup(name string) []string {
	name = w.InProject(name)
	if at := strings.IndexAny(name, Unknown+"*"); at >= 0 {
		return w.guess(name, at)
	}
	if w.changed[name] {
		w.touch(name)
	}
	for _, submodule := range w.submodules {
		if _, inside := below(name, submodule); inside {
			return []string{submodule}
		}
	}
	file, err := w.tree.Resolve(name)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, repo.ErrTooLarge) {
			w.err = err
		}
		return nil
	}
	if file != name {
		w.links[file] = name
	}
	return []string{file}
}

// touch notes that a changed path is looked for.
func (w *walker) touch(name string) {
	w.reach.Touched = true
	if _, exists := w.tree.Entry(name); !exists && !w.undoing && !slices.Contains(w.reach.Lacked, name) {
		w.reach.Lacked = append(w.reach.Lacked, name)
	}
}

// guess gives the files that fit a partly known name, if its folder and its kind are known.
func (w *walker) guess(name string, unknownAt int) (found []string) {
	folder := path.Dir(name[:unknownAt] + "x")
	if ext := path.Ext(name); folder == "." || folder == w.project || ext == "" || strings.ContainsAny(ext, Unknown+"*") {
		return nil
	}
	glob := strings.ReplaceAll(name, Unknown, "*")
	candidates := w.tree.Under(folder)
	w.steps += len(candidates) / 16
	for _, candidate := range candidates {
		if fits, _ := path.Match(glob, candidate); fits && (len(found) < maxGuesses || w.keeps(candidate)) {
			found = append(found, w.lookupExact(candidate)...)
		}
	}
	for changed := range w.changed {
		if fits, _ := path.Match(glob, changed); fits {
			w.reach.Touched, w.reach.Guessed = true, true
		}
	}
	for _, file := range found {
		w.reach.Guessed, w.guessed[file] = true, true
	}
	return found
}

func (w *walker) lookupExact(name string) []string {
	if strings.ContainsAny(name, Unknown+"*") {
		return nil
	}
	return w.lookup(name)
}

func (w *walker) isFile(place string) bool { return !slices.Contains(w.submodules, place) }

// exists answers -f.
func (w *walker) exists(name string) truth {
	if name == "" {
		return no
	}
	if !w.mayName(name) {
		return maybe
	}
	switch found, absent := w.locate(name); {
	case absent != "":
		return no
	case len(found) == 1 && w.isFile(found[0]) && isKnown(path.Base(name)):
		return yes
	}
	return maybe
}

// visit notes that the present statement names a file.
func (w *walker) visit(place string) *File {
	file, from := w.files[place], w.frame.file
	if file == nil {
		file = w.newFile(place)
		w.files[place], w.reach.Files = file, append(w.reach.Files, file)
		w.reach.Touched = w.reach.Touched || w.changed[place]
	} else if file != w.reach.Files[0] && file != from && !slices.Contains(file.From, from) {
		file.From = append(file.From, from)
	}
	file.Certain = file.Certain || w.doubt == 0
	return file
}

type spelling struct {
	script *Script
	name   string
}

func (w *walker) newFile(place string) *File {
	file := &File{Path: place, Name: cmp.Or(w.links[place], place)}
	if len(w.reach.Files) == 0 {
		return file
	}
	file.From = []*File{w.frame.file}
	if stmt := w.frame.statement; stmt != nil && w.frame.script.Fault == "" {
		file.Line = line(stmt)
	}
	if w.guessed[place] && !IsLauncher(w.frame.file) {
		return file // Nothing shows that it is this job's.
	}
	file.Computed = w.frame.file.Script != nil && w.isFile(place) && (w.isGiven(place) || !w.isSpelled(path.Base(file.Name)))
	return file
}

// isGiven reports whether a starting variable names a file.
func (w *walker) isGiven(place string) bool {
	return slices.ContainsFunc(w.given, func(name string) bool { return path.Base(name) == path.Base(place) })
}

// isSpelled reports whether a name stands in any script that has been walked.
func (w *walker) isSpelled(name string) bool {
	return slices.ContainsFunc(w.reach.Files, func(f *File) bool {
		key := spelling{f.Script, name}
		spelled, seen := w.spelled[key]
		if !seen && f.Script != nil {
			spelled = f.Script.spells(name)
			w.spelled[key] = spelled
		}
		return spelled
	})
}

// create notes that a command writes a file or folder.
func (w *walker) create(target value) {
	for name := range target.all {
		if name == "/dev/null" || len(name) < 2 {
			continue
		}
		for place := range w.absolute(name).all {
			if relative, inside := w.inRepository(place); inside {
				w.made[relative] = true
			}
		}
	}
}

// copy walks cp and its kin. A file that is copied is reached; of a folder,
// only the files are that are later named where it lands.
func (w *walker) copy(args arguments) {
	operands := slices.DeleteFunc(slices.Clone(args.values), func(v value) bool { return strings.HasPrefix(v.text, "-") })
	if len(operands) < 2 {
		return
	}
	target := operands[len(operands)-1]
	w.create(target)
	for _, source := range operands[:len(operands)-1] {
		for name := range source.all {
			if strings.Contains(path.Base(name), "*") {
				name = path.Dir(name)
			}
			if !w.overlay(name, target) {
				w.nameAll(exactly(name), nil, false)
			}
		}
	}
}

// overlay lays a folder over a path, and reports whether name is one of the repository.
func (w *walker) overlay(name string, target value) (isFolder bool) {
	for source := range w.absolute(name).all {
		folder, inside := w.inRepository(source)
		if !inside || !w.isFolder(folder) {
			continue
		}
		isFolder = true
		for at := range target.each(w.absolute).all {
			if len(w.overlays) < maxOverlays {
				// Where it lands depends on whether the target exists.
				w.overlays = append(w.overlays, overlay{folder, path.Join(at, path.Base(folder))}, overlay{folder, at})
			}
		}
	}
	return isFolder
}

// isFolder reports whether a path is a folder on either side of the change.
func (r *Reader) isFolder(name string) bool {
	return len(r.tree.Under(name)) > 0 || r.changedFolders[name]
}

// mount reads arguments such as --mounts=a:/b,c:/d:ro.
func (w *walker) mount(arg string) {
	if !strings.Contains(arg, ":/") || strings.Contains(arg, "://") || strings.Contains(arg, " ") {
		return
	}
	for volume := range strings.SplitSeq(arg[strings.IndexByte(arg, '=')+1:], ",") {
		if source, rest, ok := strings.Cut(volume, ":"); ok && path.IsAbs(source) {
			at, _, _ := strings.Cut(rest, ":")
			w.overlay(source, exactly(at))
		}
	}
}
