package diffscan

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/repo"
)

// difference is how the reach of some jobs differs between the snapshots.
type difference struct {
	own    []Reason
	shared []sharedChange
	// switches warn that another script runs although the old one is still there.
	switches []Reason
	// replaced are the images that change in shared files.
	replaced []imageChange
}

// addStarts adds changes to how the jobs start, and drops a script's exports of the same variables as duplicates.
func (d *difference) addStarts(changes []sharedChange) {
	d.shared = slices.DeleteFunc(d.shared, func(export sharedChange) bool {
		return export.exporter != nil && slices.ContainsFunc(changes, func(start sharedChange) bool {
			return start.variable != nil && start.variable.Name == export.variable.Name
		})
	})
	d.shared = append(d.shared, changes...)
}

func (d difference) hasShared() bool { return d.shared != nil || d.replaced != nil }

// sharedReasons lists the reasons for the shared changes and the replaced images.
func (d difference) sharedReasons() []Reason {
	var images []Reason
	for _, image := range d.replaced {
		images = append(images, image.Reason)
	}
	return reasonsOf(images, d.shared)
}

// compareRuns compares launcher by launcher, or, where the pool has changed, all together.
func (s *scriptScan) compareRuns(before, after batchReach) (difference, error) {
	c := &comparison{scriptScan: s, batch: after.batch}
	for _, reach := range after.reaches {
		c.missing = cmp.Or(c.missing, missingScript(reach))
	}
	if slices.EqualFunc(before.reaches, after.reaches, func(a, b *shell.Reach) bool { return launcherOf(a) == launcherOf(b) }) {
		for i := range after.reaches {
			c.compareFiles(before.reaches[i].Files, after.reaches[i].Files)
		}
	} else {
		c.compareFiles(pooledFiles(before, after), pooledFiles(after, before))
	}
	for i, reach := range after.reaches {
		for j, old := range before.reaches {
			if launcherOf(old) != launcherOf(reach) {
				continue
			}
			c.compareTested(old, reach)
			// A variable that is made of the node's name differs on any other.
			if (c.own != nil || c.shared != nil || s.startMayDiffer) && before.nodes[j] == after.nodes[i] {
				c.addExports(compareExports(old.Exports, reach.Exports))
			}
		}
	}
	return c.difference, s.contents.err
}

func launcherOf(reach *shell.Reach) string {
	if len(reach.Files) == 0 {
		return ""
	}
	return reach.Files[0].Path
}

// pooledFiles lists each reached file once, preferring the launchers that both sides have.
func pooledFiles(r, other batchReach) (files []*shell.File) {
	kept := func(reach *shell.Reach) bool {
		return other.any(func(o *shell.Reach) bool { return launcherOf(o) == launcherOf(reach) })
	}
	reaches := slices.SortedStableFunc(slices.Values(r.reaches), func(a, b *shell.Reach) int {
		if kept(a) == kept(b) {
			return cmp.Compare(launcherOf(a), launcherOf(b))
		}
		if kept(a) {
			return -1
		}
		return 1
	})
	listed := map[string]bool{}
	for file := range (batchReach{reaches: reaches}).files {
		if !listed[file.Path] {
			listed[file.Path] = true
			files = append(files, file)
		}
	}
	return files
}

func byPath(files []*shell.File) map[string]*shell.File {
	index := make(map[string]*shell.File, len(files))
	for _, file := range files {
		index[file.Path] = file
	}
	return index
}

// comparison is the state of computing one difference.
type comparison struct {
	*scriptScan
	difference
	batch batch
	// missing is a script that the head lacks.
	missing *shell.File
}

func (c *comparison) compareFiles(before, after []*shell.File) {
	olds, news := byPath(before), byPath(after)
	removed := slices.DeleteFunc(slices.Clone(before), func(f *shell.File) bool { return news[f.Path] != nil })
	var added []*shell.File
	for _, file := range after {
		if old := olds[file.Path]; old == nil {
			added = append(added, file)
		} else if c.isChanged(file.Path) {
			c.compareVersions(old, file)
		}
	}
	if len(removed)*len(added) <= maxMovePairs {
		removed, added = c.compareMoved(removed, added)
	}
	c.compareRoutes(slices.Clone(removed), slices.Clone(added))
	c.compareSideFiles(removed, added, func(file *shell.File) bool { return olds[file.Path] != nil && news[file.Path] != nil })
}

// add notes a change to a file as the job's own, or as shared.
func (c *comparison) add(file *shell.File, change sharedChange) {
	if c.owners.owns(file) {
		c.own = append(c.own, change.Reason)
		return
	}
	change.isUnlikely = c.owners.isUnlikely(file)
	c.shared = append(c.shared, change)
}

func (c *comparison) addEdits(file *shell.File, edits ...edit) {
	for _, e := range edits {
		c.add(file, sharedChange{Reason: e.reason(file), lines: e.lines})
	}
}

// compareSideFiles reports the files, other than the job's script and recipe, that only one side reaches.
func (c *comparison) compareSideFiles(removed, added []*shell.File, isOnBoth func(*shell.File) bool) {
	for i, file := range slices.Concat(removed, added) {
		isNew := i >= len(removed)
		switch {
		case file.From == nil && isNew:
			c.shared = append(c.shared, sharedChange{Reason: Reason{Path: file.Path, Line: 1, Detail: "may now start at " + file.Path}})
		case file.From == nil, c.isScriptOrRecipe(file):
		case c.base.tree.Has(file.Path) != c.head.tree.Has(file.Path):
			c.addEdits(file, c.contents.describe(file.Path)...)
		case c.own != nil || !isOnBoth(file.From[0]) || c.isChanged(file.From[0].Path) && file.From[0].From != nil:
			// It was added or removed along with the file that names it, whose change is already reported.
		case isNew:
			c.add(file, sharedChange{Reason: c.routeReason(file, "now "+usageVerb(file)+" "+file.Path)})
		default:
			c.add(file, sharedChange{Reason: Reason{Path: file.From[0].Path, Via: file.From[0].Via(), Detail: "no longer " + usageVerb(file) + " " + file.Path}})
		}
	}
}

// compareTested reports the added or removed paths whose existence a job tests, but which it does not read.
func (c *comparison) compareTested(before, after *shell.Reach) {
	reached := byPath(slices.Concat(before.Files, after.Files))
	exists := func(tree *repo.Snapshot, name string) bool { return tree.Has(name) || len(tree.Under(name)) > 0 }
	for _, name := range slices.Concat(before.Tested, after.Tested) {
		was, is := exists(c.base.tree, name), exists(c.head.tree, name)
		if was == is || reached[name] != nil {
			continue
		}
		verb := "adds"
		if was {
			verb = "removes"
		}
		c.shared = append(c.shared, sharedChange{Reason: Reason{Path: name, Detail: verb + " " + path.Base(name) + ", which the job looks for"}})
	}
}

// Past this many pairs of files, none is taken to have moved.
const maxMovePairs = 4096

// compareMoved compares the files that have moved, and returns the others. A file has
// moved if one with the same content, or else the same base name, takes its place.
func (c *comparison) compareMoved(removed, added []*shell.File) (stillRemoved, stillAdded []*shell.File) {
	for _, isMove := range []func(old, file *shell.File) bool{
		c.contents.areEquivalent,
		func(old, file *shell.File) bool {
			return path.Base(old.Path) == path.Base(file.Path) && c.isChanged(old.Path) && c.isChanged(file.Path)
		},
	} {
		added = slices.DeleteFunc(added, func(file *shell.File) (moved bool) {
			removed = slices.DeleteFunc(removed, func(old *shell.File) bool {
				// In a folder that a program is given, its path may decide what a file is used for.
				matches := !old.Loose && !file.Loose && isMove(old, file)
				if matches && !c.contents.areEquivalent(old, file) {
					c.compareVersions(old, file)
				}
				moved = moved || matches
				return matches
			})
			return moved
		})
	}
	return removed, added
}

// compareRoutes reports the job's scripts and recipes that only one side reaches.
func (c *comparison) compareRoutes(removed, added []*shell.File) {
	isSideFile := func(file *shell.File) bool { return !c.isScriptOrRecipe(file) }
	removed = slices.DeleteFunc(removed, isSideFile)
	added = slices.DeleteFunc(added, isSideFile)
	for _, file := range added {
		reason := c.routeReason(file, "now "+usageVerb(file)+" "+file.Path)
		if i := slices.IndexFunc(removed, func(old *shell.File) bool { return usageVerb(old) == usageVerb(file) }); i >= 0 {
			old := removed[i]
			removed = slices.Delete(removed, i, i+1)
			to, from := shortNames(file.Path, old.Path)
			reason.Detail = fmt.Sprintf("now %s %s instead of %s", usageVerb(file), to, from)
			if _, stays := c.head.tree.Entry(old.Path); stays {
				c.switches = append(c.switches, reason)
			}
		}
		c.own = append(c.own, reason)
	}
	for _, old := range removed {
		reason := Reason{Path: old.Path, Via: old.Via()}
		if c.missing != nil && !c.isChanged(old.Path) {
			reason = missingReason(c.missing)
		}
		reason.Detail = "no longer " + usageVerb(old) + " " + old.Path
		c.own = append(c.own, reason)
	}
}

// isScriptOrRecipe reports whether a file is the job's script or recipe.
func (s *scriptScan) isScriptOrRecipe(file *shell.File) bool {
	if file.Loose || !s.owners.owns(file) {
		return false
	}
	if file.Computed {
		return true
	}
	isNamedByLauncher := file.From[0].From == nil
	return isNamedByLauncher && !file.From[0].Computed
}

// routeReason points at a file if it changed, and else at the statement that names it.
func (c *comparison) routeReason(file *shell.File, detail string) Reason {
	if c.isChanged(file.Path) || file.From == nil {
		return Reason{Path: file.Path, Line: 1, Via: file.Via(), Detail: detail}
	}
	return Reason{Path: file.From[0].Path, Line: file.Line, Via: file.From[0].Via(), Detail: detail}
}

func usageVerb(file *shell.File) string {
	if file.Run {
		return "runs"
	}
	return "uses"
}

// shortNames drops the folder from two paths if they share it.
func shortNames(a, b string) (string, string) {
	if path.Dir(a) == path.Dir(b) {
		return path.Base(a), path.Base(b)
	}
	return a, b
}

// compareVersions compares a file that both sides reach.
func (c *comparison) compareVersions(old, file *shell.File) {
	isOwn := c.owners.owns(file)
	edits := c.contents.compare(old, file)
	switch {
	case edits == nil:
		return
	case isComparedBySteps(old) && isComparedBySteps(file):
		edits = c.contents.compareReached(old, file)
	case shell.IsYAML(file.Path) && isOwn:
		if own, hasSections := c.compareSections(old, file); hasSections {
			edits = own
		}
	case shell.IsYAML(file.Path):
		if own, shared, isTable := c.compareBlocks(old, file); isTable {
			c.own = append(c.own, editReasons(file, own)...)
			c.addEdits(file, shared...)
			return
		}
	}
	for _, e := range edits {
		if image := e.imageIn(file); image != "" && !isOwn && !c.owners.isUnlikely(file) {
			c.replaced = append(c.replaced, imageChange{e.reason(file), image, c.batch})
		} else {
			c.addEdits(file, e)
		}
	}
}

func editReasons(file *shell.File, edits []edit) (all []Reason) {
	for _, e := range edits {
		all = append(all, e.reason(file))
	}
	return all
}

// parseWarnings warns of changed scripts that the reader cannot follow.
func (s *scriptScan) parseWarnings(r batchReach) (warnings []Reason) {
	for file := range r.files {
		if !file.CompareWhole || !s.isChanged(file.Path) {
			continue
		}
		why, line := "is past the limits on following scripts", 0
		if file.Script != nil && file.Script.ParseError != "" {
			why = "cannot be parsed (" + clip(file.Script.ParseError) + ")"
			line = file.Script.ParseErrorLine
		}
		warnings = append(warnings, Reason{
			Path: file.Path, Line: line, Via: file.Via(),
			Detail: fmt.Sprintf("%s %s, so any change to it counts for every key that reaches it", path.Base(file.Path), why),
		})
	}
	return warnings
}
