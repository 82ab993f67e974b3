package repo

import (
	"maps"
	"slices"
	"strings"
)

// MoveLike lays a tree out as a later one is, so that comparing the two shows
// what changed in the project and not that it moved. It returns the tree and
// its project unchanged where nothing has moved.
func (p Project) MoveLike(tree *Snapshot, later Project, laterTree *Snapshot) (*Snapshot, Project) {
	if p.Masters == nil || later.Masters == nil || p.Folder == later.Folder && p.Changelog == later.Changelog {
		return tree, p
	}
	destination := func(name string) string {
		switch {
		case name == p.Changelog:
			return later.Changelog
		case !p.Holds(name) || strings.HasPrefix(name, workflowFolder):
			return name
		case later.Folder != Root && later.Holds(name) && laterTree.Has(name) && !laterTree.Has(later.Path(p.Relative(name))):
			return name // It was in the new folder before the project came.
		}
		return later.Path(p.Relative(name))
	}
	entries, arrivals := map[string]Entry{}, map[string]Entry{}
	for name, entry := range tree.entries {
		to := destination(name)
		if to != name {
			arrivals[to] = entry
		}
		// A file that was left behind is in both places, so that it is missed in the project.
		if to == name || laterTree.Has(name) && !slices.Contains(p.Masters, name) {
			entries[name] = entry
		}
	}
	maps.Copy(entries, arrivals)

	moved := Project{Folder: later.Folder, Changelog: later.Changelog}
	for _, name := range p.Masters {
		moved.Masters = append(moved.Masters, destination(name))
	}
	if p.Runners != "" {
		moved.Runners = destination(p.Runners)
	}
	if p.Generator != "" {
		moved.Generator = destination(p.Generator)
	}
	return NewSnapshot(tree.commit, entries, tree.fetch, tree.cache), moved
}
