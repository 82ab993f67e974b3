package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sweepbot/internal/diffscan/follow"
)

// maxOverlays is far above real use.
const maxOverlays = 256

// overlay is a folder of the repository that is copied to or mounted at a path.
type overlay struct{ folder, at string }

// exposedFolder is a folder that a job may use, because it is copied, mounted or named in a variable.
type exposedFolder struct {
	folder string
	by     link
	// copy is the statement that copies it, if any, and target where to.
	copy   *syntax.Stmt
	target string
}

// mkdirCall is a mkdir statement and the folders that it makes.
type mkdirCall struct {
	statement *syntax.Stmt
	places    []string
}

// filesIn lists the files that a program may take from a folder.
func (w *walker) filesIn(folder string) []string {
	return w.resolve(slices.DeleteFunc(slices.Clone(w.tree.Under(folder)), func(name string) bool { return follow.IsReadmeOrTestIn(folder, name) }))
}

// operands are the arguments that are no options.
func operands(args arguments) []value {
	return slices.DeleteFunc(slices.Clone(args.values), func(v value) bool { return strings.HasPrefix(v.text, "-") })
}

// copy walks cp, mv, ln and rsync.
func (w *walker) copy(args arguments) {
	sources := operands(args)
	if len(sources) < 2 || slices.ContainsFunc(args.values, func(v value) bool { return v.text == "-t" }) {
		w.reachNamesIn(args.joined(" "), asArgument, nil)
		return
	}
	target := sources[len(sources)-1]
	w.noteWritten(target)
	for _, source := range sources[:len(sources)-1] {
		for name := range source.withoutOverrides().all {
			if name != "" {
				w.copyOne(name, target)
			}
		}
	}
}

func (w *walker) copyOne(name string, target value) {
	folder := name
	if strings.Contains(path.Base(name), "*") {
		folder = path.Dir(name)
	}
	exposedBefore := len(w.exposed)
	isFolder := w.overlay(folder, target)
	for i := exposedBefore; i < len(w.exposed) && !w.frame.inSubexpression; i++ {
		w.exposed[i].copy = w.frame.statement
		w.exposed[i].target = target.mapTexts(w.absolute).text
	}
	if !isFolder || len(w.exposed) == exposedBefore {
		w.reachNamesIn(valueFrom(name), asArgument, nil)
	}
}

// overlay records that a folder is copied or mounted at target, and reports whether name is a folder of the repository.
func (w *walker) overlay(name string, target value) (isFolder bool) {
	folders := w.find(name).folders
	for source := range w.absolute(name).all {
		if folder, inside := w.inRepository(source); inside && w.isFolder(folder) {
			folders = union(folders, []string{folder})
		}
	}
	for _, folder := range folders {
		w.exposeFolder(folder)
		for at := range target.mapTexts(w.absolute).all {
			if len(w.overlays) < maxOverlays {
				// Where it lands depends on whether the target exists.
				w.overlays = append(w.overlays, overlay{folder, path.Join(at, path.Base(folder))}, overlay{folder, at})
			}
		}
	}
	return folders != nil
}

func (w *walker) exposeFolder(folder string) {
	if !w.isRootOrProject(folder) {
		w.exposed = append(w.exposed, exposedFolder{folder: folder, by: w.linkFromHere(true)})
	}
}

// mount reads arguments such as --mounts=a:/b,c:/d:ro, and reports whether arg is one.
func (w *walker) mount(arg string) bool {
	if !strings.Contains(arg, ":/") || strings.Contains(arg, "://") || strings.Contains(arg, " ") {
		return false
	}
	for volume := range strings.SplitSeq(arg[strings.IndexByte(arg, '=')+1:], ",") {
		if source, rest, ok := strings.Cut(volume, ":"); ok && strings.Contains(source, "/") {
			at, _, _ := strings.Cut(rest, ":")
			w.overlay(source, valueFrom(at))
		}
	}
	return true
}

func (w *walker) makeFolders(args arguments) {
	if w.frame.inSubexpression {
		return
	}
	mkdir := mkdirCall{statement: w.frame.statement}
	for _, operand := range operands(args) {
		mkdir.places = append(mkdir.places, operand.mapTexts(w.absolute).text)
	}
	w.mkdirs = append(w.mkdirs, mkdir)
}

// reachFolder reaches the files of a folder that a program is given. If the job's recipe is in it, the other recipes are skipped.
func (w *walker) reachFolder(folder string) {
	files := w.filesIn(folder)
	if slices.ContainsFunc(files, func(name string) bool { return IsYAML(name) && w.isStartFile(name) }) {
		files = slices.DeleteFunc(files, IsYAML)
	}
	w.visitAll(files, w.linkFromHere(true))
}

// reachExposed reaches the files of an exposed folder. If the job picks a recipe
// or a script by name, the other files of that kind belong to other jobs and are skipped.
func (w *walker) reachExposed(o exposedFolder) {
	picksRecipe, picksScript := slices.ContainsFunc(w.startFiles, IsYAML), false
	for _, f := range w.reach.Files {
		if _, inside := relativeTo(f.Path, o.folder); inside && !f.Loose {
			picksRecipe = picksRecipe || IsYAML(f.Path)
			picksScript = picksScript || f.Run && !f.Sourced
		}
	}
	for _, name := range w.filesIn(o.folder) {
		if isOthers := picksRecipe && IsYAML(name) || picksScript && IsScript(name); !isOthers {
			w.visit(name, o.by)
		}
	}
}

// unusedFolders finds the statements that only make or fill a folder of which the job uses nothing.
func (w *walker) unusedFolders() map[syntax.Node]bool {
	unused, targets := map[syntax.Node]bool{}, map[string]bool{}
	var used []syntax.Node
	for _, o := range w.exposed {
		switch {
		case o.copy == nil:
		case slices.ContainsFunc(w.tree.Under(o.folder), func(name string) bool { return w.files[name] != nil }):
			used = append(used, o.copy)
		default:
			unused[o.copy] = true
			targets[o.target] = true
			targets[path.Dir(o.target)] = true
		}
	}
	for _, mkdir := range w.mkdirs {
		if slices.ContainsFunc(mkdir.places, func(place string) bool { return !targets[place] }) {
			used = append(used, mkdir.statement)
		} else {
			unused[mkdir.statement] = true
		}
	}
	for _, statement := range used {
		delete(unused, statement)
	}
	return unused
}
