package diffscan

import (
	"cmp"
	"path"
	"slices"

	"sweepbot/internal/diffscan/follow"
	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
)

// recipePrinter reads what the points with recipes run.
type recipePrinter struct {
	impact     *Impact
	base, head *recipeSite
	contents   *contents
	edits      *sharedEdits
	// around has the surroundings of each row, in the base and the head.
	around map[*matrix.Row][2]setup
}

func (i *Impact) newRecipePrinter(c *contents, edits *sharedEdits) (*recipePrinter, error) {
	before, after := newRecipes(i.Base, i.BaseTree), newRecipes(i.Head, i.HeadTree)
	resolved := resolvedFiles(before, after)
	base, err := newRecipeSite(before, i.Settings, resolved)
	if err != nil {
		return nil, err
	}
	head, err := newRecipeSite(after, i.Settings, resolved)
	if err != nil {
		return nil, err
	}
	return &recipePrinter{impact: i, base: base, head: head, contents: c, edits: edits, around: map[*matrix.Row][2]setup{}}, nil
}

// read gives the part of a point's fingerprint that its recipe brings. Unlike a
// scan it looks at no other key: what only the recipe names is taken for the point's own.
func (p *recipePrinter) read(point matrix.Point) (Fingerprint, error) {
	u := p.head.userAt([]matrix.Point{point})
	before, after := p.surroundings(u)
	ofKind := p.head.reach(p.head.linksOfKind(u))
	all := parts{own: []string{p.head.digest(point)}, shared: []string{signature(after.all())}}

	for name := range p.head.reach(p.head.linksOfRecipe(u)) {
		if !ofKind.Has(name) && !after.files.Has(name) {
			all.own = append(all.own, p.content(name))
		}
	}
	for _, shared := range []follow.Reach{ofKind, after.files} {
		for name := range shared {
			all.shared = append(all.shared, p.sharedContent(name))
		}
	}
	all.own = append(all.own, p.editsTo(ofKind, after.files, p.base.reach(p.base.linksOfKind(u)), before.files)...)
	all.own = append(all.own, p.edits.ofSurroundings(before.surroundings, after.surroundings)...)

	found := Fingerprint{Own: digest(asSet(all.own)...), Shared: digest(asSet(all.shared)...), Eval: p.readEval(u)}
	return found, cmp.Or(p.base.failure(), p.head.failure(), p.contents.err)
}

// readEval covers the recipe that only the point's evals run, and the files that it names.
func (p *recipePrinter) readEval(u recipeUser) string {
	point := u.points[0]
	recipe := p.head.ofEval(point)
	if recipe == nil {
		return p.head.evalDigest(point)
	}
	u.settings = recipe.Settings
	all := []string{p.head.evalDigest(point)}
	for name := range p.head.reach(p.head.linksOfRecipe(u)) {
		all = append(all, p.content(name))
	}
	return digest(asSet(all)...)
}

func (p *recipePrinter) surroundings(u recipeUser) (before, after setup) {
	both, known := p.around[u.row]
	if !known {
		jobs := p.head.jobsOf(u)
		both = [2]setup{p.base.setupOf(u.config.Runner, jobs), p.head.setupOf(u.config.Runner, jobs)}
		p.around[u.row] = both
	}
	return both[0], both[1]
}

// content reads a file by its meaning. Its folder is left out, since a move changes nothing.
func (p *recipePrinter) content(name string) string {
	return digest(path.Base(name), p.contents.readWhole(&shell.File{Path: name}).digest)
}

// sharedContent goes by a file's id. A comment then only makes a result say that shared files have moved on.
func (p *recipePrinter) sharedContent(name string) string {
	entry, _ := p.head.tree.Entry(name)
	return p.head.Project.Relative(name) + " " + entry.ID
}

// editsTo lists the pull request's edits to the files of some reaches.
func (p *recipePrinter) editsTo(reaches ...follow.Reach) []string {
	var edits []string
	for _, name := range p.impact.changed {
		isReached := slices.ContainsFunc(reaches, func(reach follow.Reach) bool { return reach.Has(name) })
		if isReached {
			edits = append(edits, p.edits.ofFile(name)...)
		}
	}
	return edits
}
