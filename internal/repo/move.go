package repo

import (
	"maps"
	"slices"
	"strings"
)

// MoveLike moves a tree's files to where a later tree has them, so that comparing the
// two shows what changed in the project and not that it moved. It returns the tree and
// its project unchanged if nothing has moved.
func (p Project) MoveLike(tree *Snapshot, later Project, laterTree *Snapshot) (*Snapshot, Project) {
	samePlace := p.Folder == later.Folder && p.Changelog == later.Changelog
	if p.Masters == nil || later.Masters == nil || samePlace {
		return tree, p
	}
	destination := func(name string) string {
		switch {
		case name == p.Changelog:
			return later.Changelog
		case !p.Contains(name) || strings.HasPrefix(name, workflowFolder):
			return name
		case later.Folder != Root && later.Contains(name) && laterTree.Has(name) && !laterTree.Has(later.Path(p.Relative(name))):
			return name // It was in the new folder before the project moved there.
		}
		return later.Path(p.Relative(name))
	}
	entries, movedEntries := map[string]Entry{}, map[string]Entry{}
	for name, entry := range tree.entries {
		to := destination(name)
		if to != name {
			movedEntries[to] = entry
		}
		// A file that the move left behind is kept in both places, so that it shows as deleted from the project.
		if to == name || laterTree.Has(name) && !slices.Contains(p.Masters, name) {
			entries[name] = entry
		}
	}
	maps.Copy(entries, movedEntries)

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
