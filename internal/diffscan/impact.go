// Package diffscan compares two snapshots and tells which config keys and
// points the difference affects, and why.
package diffscan

import (
	"cmp"
	"fmt"
	"slices"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// Change is what happened to a key.
type Change string

// The changes.
const (
	Added   Change = "added"
	Changed Change = "changed"
	Removed Change = "removed"
)

// Impact is what a pull request does to the benchmarks.
type Impact struct {
	Base, Head matrix.Generator
	// BaseTree is the merge base. If the project has moved since, it is laid out as HeadTree is.
	BaseTree, HeadTree *repo.Snapshot
	// Settings have their paths relative to the repository's root, following the head's project folder.
	Settings repo.Settings
	// Direct lists the keys whose own config or files change, in the head's
	// order and then the removed ones. Each needs a changelog entry.
	Direct []Key
	// Advisory lists the keys with points that change only through files that
	// unrelated keys share. A direct key is here too if it has such points.
	Advisory []Key
	// Variables are the environment variables that change for the keys of several models.
	Variables []VariableChange
	// Unreached lists the changed files that may affect jobs, although no key is seen to reach them.
	Unreached []string
	// Warnings are findings that do not make a key affected by themselves,
	// such as a key that has lost its script.
	Warnings []Reason
	// RecipeErrors are the errors in the recipes that the change may affect, and
	// BaseRecipeErrors those that the same keys had before.
	RecipeErrors, BaseRecipeErrors []*yamldoc.Error

	// changed are the paths that differ between the trees, in sorted order.
	changed []string
	// movedFrom is the project's folder in the base, if the project has moved.
	movedFrom string
	// onlyUnreached means that scripts are followed, but not compared, which is most of the work.
	onlyUnreached bool
	// prior is what the caller knows of which files are unexplained. It may be nil.
	prior func(name string) Prior
}

// Key is one affected config key.
type Key struct {
	Name    string
	Change  Change
	Reasons []Reason
	// Omitted are the reasons that Reasons only counts.
	Omitted []Reason
	// New are the head's points that the base lacks, and Altered those that
	// both have but that now run differently.
	New, Altered []matrix.Point
	// Dropped are the base's points that the head lacks.
	Dropped []matrix.Point
	// Evals are the points whose evals change, although their benchmarks do not.
	Evals []matrix.Point
	// Opaque lists the scenarios in which something changes that has no points. See matrix.Opaque.
	Opaque []string
}

// VariableChange is an environment variable that programs receive, and that is
// added, changed or removed. An entry must name at least one of its keys.
type VariableChange struct {
	Reason
	Name   string
	Change Change
	// From and To are its values, or "" where it has none or they depend on the job.
	From, To string
	// Keys receive it, in the head's order. Each is direct or advisory.
	Keys []string
}

// Reason is one change, in words, and where to look.
type Reason struct {
	Path string
	// Line is a line of the head, or 0 where the head has none to point at.
	Line int
	// Detail reads like "image: v0.11.2 → v0.13.0".
	Detail string
	// Delta is the same change as values, where it has any that read well.
	Delta Delta
	// Via is the chain of files by which the key reaches Path, starting at its
	// launcher. It is empty for a change to the config.
	Via []string
}

// Points lists the head's points whose earlier results are no longer valid.
func (k Key) Points() []matrix.Point { return slices.Concat(k.Altered, k.New) }

// Scenarios lists the scenarios in which the key changes, in the generator's order and then the unknown ones.
func (k Key) Scenarios() []string {
	points := slices.Concat(k.New, k.Altered, k.Dropped, k.Evals)
	known := slices.DeleteFunc(slices.Clone(matrix.Scenarios), func(scenario string) bool {
		return !slices.Contains(k.Opaque, scenario) && !slices.ContainsFunc(points, func(p matrix.Point) bool { return p.Workload.Scenario == scenario })
	})
	return append(known, missingFrom(known, k.Opaque)...)
}

// Scan compares the head with its merge base. Errors in the configs do not
// stop it: they are in the catalogs. An error means that a file could not be fetched.
func Scan(base, head *repo.Snapshot, settings repo.Settings) (*Impact, error) {
	impact, err := load(base, head, settings)
	if err != nil {
		return nil, err
	}
	return scan(impact)
}

func scan(impact *Impact) (*Impact, error) {
	before, after := newRecipes(impact.Base, impact.BaseTree), newRecipes(impact.Head, impact.HeadTree)
	impact.Direct = compareCatalogs(before, after, impact.isChanged)
	if err := cmp.Or(before.err, after.err, impact.findRecipeErrors(after)); err != nil {
		return nil, err
	}
	found := newFindings(impact)
	impact.warnOfRecipes(after, found)
	explained, err := scanRecipes(impact, before, after, found)
	if err != nil {
		return nil, err
	}
	if err := scanScripts(impact, found, explained); err != nil {
		return nil, err
	}
	impact.warnOfStrayMasters(found)
	found.finish()
	return impact, nil
}

// load finds the project of each side, and reads its configs.
func load(base, head *repo.Snapshot, settings repo.Settings) (*Impact, error) {
	was, err := repo.FindProject(base, settings)
	if err != nil {
		return nil, err
	}
	is, err := repo.FindProject(head, settings)
	if err != nil {
		return nil, err
	}
	impact := &Impact{HeadTree: head, Settings: is.Apply(settings)}
	tree, moved := was.MoveLike(base, is, head)
	if moved.Folder != was.Folder {
		impact.movedFrom = was.Folder
	}
	impact.BaseTree = tree
	impact.changed = repo.Changed(tree, head)
	impact.Base, err = matrix.LoadProject(tree, moved, settings)
	if err != nil {
		return nil, err
	}
	impact.Head, err = matrix.LoadProject(head, is, settings)
	return impact, err
}

// Changed lists the paths that the change touches, less those that only move with the project.
func (i *Impact) Changed() []string {
	return slices.DeleteFunc(slices.Clone(i.changed), i.wasLeftBehind)
}

func (i *Impact) isChanged(name string) bool {
	_, found := slices.BinarySearch(i.changed, name)
	return found
}

// wasLeftBehind reports whether a file is missing from the project only because
// it stayed at the root when the project left, as the repository's README does.
func (i *Impact) wasLeftBehind(name string) bool {
	return i.movedFrom == repo.Root && !i.HeadTree.Has(name) && i.HeadTree.Has(i.Head.Project.Relative(name))
}

// warnOfStrayMasters warns of each changed master file whose keys do not count.
func (i *Impact) warnOfStrayMasters(found *findings) {
	project := i.Head.Project
	for _, name := range i.changed {
		if !i.HeadTree.Has(name) || !project.IsStrayMaster(name, i.Settings.Configs) {
			continue
		}
		folder := project.Folder
		if folder == repo.Root {
			folder = "the repository's root"
		}
		found.warnOnce([]Reason{{Path: name, Line: 1, Detail: fmt.Sprintf(
			"%s is no master file of the project in %s, so its keys are not checked; move it there, or name its folder under project in %s",
			name, folder, repo.SettingsPath)}})
		i.Unreached = append(i.Unreached, name)
	}
}
