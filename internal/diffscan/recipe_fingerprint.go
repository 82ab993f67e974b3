package diffscan

import (
	"cmp"
	"path"
	"slices"

	"sweepbot/internal/diffscan/follow"
	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
)

// recipeFingerprinter computes the part of a fingerprint that comes from a recipe.
type recipeFingerprinter struct {
	impact     *Impact
	base, head *recipeWalker
	contents   *contents
	edits      *sharedEdits
	// environments caches the environment of each row, in the base and the head.
	environments map[*matrix.Row][2]recipeEnvironment
}

func (i *Impact) newRecipeFingerprinter(c *contents, edits *sharedEdits) (*recipeFingerprinter, error) {
	before, after := newRecipes(i.Base, i.BaseTree), newRecipes(i.Head, i.HeadTree)
	resolved := resolvedFiles(before, after)
	base, err := newRecipeWalker(before, i.Settings, resolved)
	if err != nil {
		return nil, err
	}
	head, err := newRecipeWalker(after, i.Settings, resolved)
	if err != nil {
		return nil, err
	}
	return &recipeFingerprinter{impact: i, base: base, head: head, contents: c, edits: edits, environments: map[*matrix.Row][2]recipeEnvironment{}}, nil
}

// read gives the recipe's part of a point's fingerprint. Unlike a scan it looks at
// no other key: a file that only the recipe names counts as the point's own.
func (p *recipeFingerprinter) read(point matrix.Point) (fingerprintParts, error) {
	u := p.head.userAt([]matrix.Point{point})
	before, after := p.environmentsOf(u)
	ofKind := p.head.reach(p.head.linksOfKind(u))
	all := fingerprintParts{eval: p.readEval(u)}
	all.addOwn(point.Recipe.Path, p.head.digest(point))
	all.addShared(StartName, signature(after.all()))

	for name := range p.head.reach(p.head.linksOfRecipe(u)) {
		if !ofKind.Has(name) && !after.files.Has(name) {
			all.addOwn(name, p.content(name))
		}
	}
	for _, shared := range []follow.Reach{ofKind, after.files} {
		for name := range shared {
			all.addShared(name, p.content(name))
		}
	}
	all.edits = p.editsTo(ofKind, after.files, p.base.reach(p.base.linksOfKind(u)), before.files)
	all.edits = append(all.edits, p.edits.ofEnvironment(before.jobEnvironment, after.jobEnvironment)...)
	return all, cmp.Or(p.base.fetchError(), p.head.fetchError(), p.contents.err)
}

// readEval covers the recipe that only the point's evals run, and the files that it names.
func (p *recipeFingerprinter) readEval(u recipeUser) []string {
	point := u.points[0]
	recipe := p.head.ofEval(point)
	if recipe == nil {
		return []string{p.head.evalDigest(point)}
	}
	u.settings = recipe.Settings
	all := []string{p.head.evalDigest(point)}
	for name := range p.head.reach(p.head.linksOfRecipe(u)) {
		all = append(all, p.content(name))
	}
	return all
}

func (p *recipeFingerprinter) environmentsOf(u recipeUser) (before, after recipeEnvironment) {
	both, known := p.environments[u.row]
	if !known {
		jobs := p.head.jobsOf(u)
		both = [2]recipeEnvironment{p.base.environmentOf(u.config.Runner, jobs), p.head.environmentOf(u.config.Runner, jobs)}
		p.environments[u.row] = both
	}
	return both[0], both[1]
}

// content digests a file without its folder, since a move changes nothing.
func (p *recipeFingerprinter) content(name string) string {
	return digest(path.Base(name), p.contents.digestFile(&shell.File{Path: name}).digest)
}

// editsTo lists the pull request's edits to the files of some reaches.
func (p *recipeFingerprinter) editsTo(reaches ...follow.Reach) []string {
	var edits []string
	for _, name := range p.impact.changed {
		isReached := slices.ContainsFunc(reaches, func(reach follow.Reach) bool { return reach.Has(name) })
		if isReached {
			edits = append(edits, p.edits.ofFile(name)...)
		}
	}
	return edits
}
