package diffscan

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"sweepbot/internal/diffscan/follow"
	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
)

// recipeScan finds what a change does to the jobs that run recipes, apart from edits to the
// recipes themselves: it compares the files that they name, and the jobs' environment.
//
// Each recipe of the head is followed in both snapshots, so that what differs is due to the files alone.
type recipeScan struct {
	impact     *Impact
	base, head *recipeWalker
	contents   *contents
	findings   *findings
	// changed are the changed files that configs and recipes are not resolved from.
	changed []string
	// explained are the files whose effect on every job is known.
	explained map[string]bool
}

// userVersions is a user of a recipe with its environment in both snapshots.
type userVersions struct {
	recipeUser
	before, after recipeEnvironment
}

// scanRecipes returns the files that it has explained.
func scanRecipes(impact *Impact, base, head *recipes, found *findings) (map[string]bool, error) {
	if !usesRecipes(impact.Head) && !usesRecipes(impact.Base) {
		return map[string]bool{}, nil
	}
	resolved := resolvedFiles(base, head)
	s := &recipeScan{impact: impact, contents: newContents(base.tree, head.tree), findings: found, explained: map[string]bool{}}
	maps.Copy(s.explained, resolved)
	for _, name := range impact.changed {
		if !resolved[name] {
			s.changed = append(s.changed, name)
		}
	}
	s.compareEvalRecipes(base, head)
	s.compareOpaqueRecipes()
	if s.changed == nil && !impact.isChanged(impact.Head.Runners.Path) && !impact.isChanged(impact.Base.Runners.Path) {
		return s.explained, cmp.Or(base.err, head.err, s.contents.err)
	}
	var err error
	s.base, err = newRecipeWalker(base, impact.Settings, resolved)
	if err != nil {
		return nil, err
	}
	s.head, err = newRecipeWalker(head, impact.Settings, resolved)
	if err != nil {
		return nil, err
	}
	s.compareUsers()
	s.explainDeleted()
	return s.explained, cmp.Or(s.base.fetchError(), s.head.fetchError(), s.contents.err)
}

func usesRecipes(generator matrix.Generator) bool {
	return generator.Dialect.HasRecipes() || slices.ContainsFunc(generator.Configs, func(config *matrix.Config) bool {
		return slices.ContainsFunc(config.Rows, func(row *matrix.Row) bool { return row.Recipe.Path != "" })
	})
}

// compareEvalRecipes reports, as advisory, changes to the recipes that only evals run.
func (s *recipeScan) compareEvalRecipes(base, head *recipes) {
	for _, config := range head.Configs {
		before := base.Config(config.Key)
		if before == nil || !head.mayChange(config, s.impact.isChanged) {
			continue
		}
		olds := byPosition(before.Points())
		for _, point := range config.Points() {
			old, kept := olds[positionOf(point)]
			if !kept || base.evalDigest(old) == head.evalDigest(point) {
				continue
			}
			reasons := describeRecipe(config.Path, old.EvalRecipe, point.EvalRecipe, base.ofEval(old), head.ofEval(point))
			for i := range reasons {
				reasons[i].Detail += " (evals only)"
			}
			s.findings.evals.addPoints(config, []matrix.Point{point}, reasons)
		}
	}
}

// compareOpaqueRecipes compares as whole files the recipes of config parts that have no points.
func (s *recipeScan) compareOpaqueRecipes() {
	for _, config := range s.impact.Head.Configs {
		for _, part := range config.OpaqueParts() {
			for _, name := range part.Recipes {
				if s.impact.isChanged(name) {
					s.explained[name] = true
					s.addDirect(recipeUser{config: config, opaque: part}, s.describeFile(name, nil))
				}
			}
		}
	}
}

func (s *recipeScan) addDirect(u recipeUser, reasons []Reason) {
	if s.impact.Base.Config(u.config.Key) == nil || reasons == nil {
		return
	}
	s.findings.direct.addPoints(u.config, u.points, reasons)
	if u.opaque.Scenario != "" {
		s.findings.opaque[u.config] = append(s.findings.opaque[u.config], u.opaque.Scenario)
	}
}

func (s *recipeScan) addAdvisory(u recipeUser, reasons []Reason) {
	if s.impact.Base.Config(u.config.Key) != nil {
		s.findings.advisory.addPoints(u.config, u.points, reasons)
	}
}

func (s *recipeScan) compareUsers() {
	var users []userVersions
	owners := newOwnersByModel()
	for _, config := range s.head.Configs {
		for _, ofRow := range matrix.GroupBy(s.head.usersOf(config), func(u recipeUser) *matrix.Row { return u.row }) {
			jobs := s.head.jobsOf(ofRow[0])
			before, after := s.base.environmentOf(config.Runner, jobs), s.head.environmentOf(config.Runner, jobs)
			for name := range after.files {
				s.explained[name] = true
			}
			for _, u := range ofRow {
				owners.addUser(s.base, u, before, s.changed)
				owners.addUser(s.head, u, after, s.changed)
				users = append(users, userVersions{u, before, after})
			}
		}
	}
	recipients, changes := newRecipients(s.head.Catalog), make([][]sharedChange, len(users))
	for i, u := range users {
		changes[i] = s.compareEnvironment(u)
		recipients.add(u.config, changes[i])
	}
	for i, u := range users {
		s.compareNamedFiles(u.recipeUser, owners)
		own, shared := recipients.split(changes[i])
		s.addDirect(u.recipeUser, reasonsOf(nil, own))
		s.addAdvisory(u.recipeUser, reasonsOf(nil, shared))
		s.findings.addVariables(u.config, shared)
		s.compareEvalFiles(u.recipeUser)
	}
}

func (s *recipeScan) compareNamedFiles(u recipeUser, owners ownersByModel) {
	before, after := s.base.namedBy(u), s.head.namedBy(u)
	for _, name := range s.changed {
		reasons := s.describeReached(name, before, after)
		if owners.owns(u.config.ModelPrefix, name) {
			s.addDirect(u, reasons)
		} else if reasons != nil {
			s.addAdvisory(u, reasons)
			if len(owners.exact[name]) == 0 || !after[name].Loose {
				s.findings.addVariables(u.config, s.contents.exportsOf(name))
			}
		}
		if link := before[name]; reasons != nil && !link.Loose && !s.head.tree.Has(name) && s.head.resolved[link.From] {
			s.findings.warn(u.config, []Reason{{Path: link.From, Detail: "this names " + path.Base(name) + ", and " + name + " is removed"}})
		}
	}
}

// compareEvalFiles reports, as advisory, changes to the files that a row's eval recipe names.
func (s *recipeScan) compareEvalFiles(u recipeUser) {
	if u.row == nil {
		return
	}
	recipe := s.head.ofEval(u.points[0])
	if recipe == nil {
		return
	}
	ofBenchmark := s.head.namedBy(u)
	u.settings = recipe.Settings
	before, after := s.base.namedBy(u), s.head.namedBy(u)
	for _, name := range s.changed {
		if !ofBenchmark.Has(name) {
			s.findings.evals.addPoints(u.config, u.points, s.describeReached(name, before, after))
		}
	}
}

// compareEnvironment lists the changes to a job's environment, which do not depend on its recipe.
func (s *recipeScan) compareEnvironment(u userVersions) []sharedChange {
	changes := s.impact.compareEnvironments(u.before.jobEnvironment, u.after.jobEnvironment)
	for _, name := range s.changed {
		if reasons := s.describeReached(name, u.before.files, u.after.files); reasons != nil {
			changes = slices.Concat(changes, asShared(reasons), s.contents.exportsOf(name))
		}
	}
	if u.row != nil {
		changes = append(changes, s.impact.compareHostMemory(u.points[0])...)
	}
	return changes
}

// describeReached tells how a changed file differs, if either side reaches it.
func (s *recipeScan) describeReached(name string, before, after follow.Reach) []Reason {
	reach := after
	if _, is := after[name]; !is {
		reach = before
	}
	if _, reached := reach[name]; !reached {
		return nil
	}
	s.explained[name] = true
	if s.hasOnlyMoved(name, before, after) {
		return nil
	}
	return s.describeFile(name, reach.Via(name))
}

// hasOnlyMoved reports whether a file that one side reaches is the same as one that the other reaches in another folder.
func (s *recipeScan) hasOnlyMoved(name string, before, after follow.Reach) bool {
	isMove := func(from, to string) bool {
		old, _ := s.base.tree.Entry(from)
		now, _ := s.head.tree.Entry(to)
		isSameFile := path.Base(from) == path.Base(to) && old == now
		isReplaced := before.Has(from) && !after.Has(from) && after.Has(to) && !before.Has(to)
		hasSameRecipe := before[from].From == after[to].From && s.head.resolved[after[to].From]
		return isSameFile && isReplaced && hasSameRecipe
	}
	if before.Has(name) == after.Has(name) {
		return false
	}
	return slices.ContainsFunc(s.changed, func(other string) bool { return isMove(name, other) || isMove(other, name) })
}

// describeFile is nil for a changed file that means the same.
func (s *recipeScan) describeFile(name string, via []string) []Reason {
	found := editReasons(&shell.File{Path: name}, s.contents.describe(name))
	for i := range found {
		found[i].Via = via
	}
	return found
}

// explainDeleted marks as explained the files that were deleted along with the recipes that named them.
func (s *recipeScan) explainDeleted() {
	for _, key := range s.impact.Direct {
		config := s.base.Config(key.Name)
		if config == nil {
			continue
		}
		for _, u := range s.base.usersOf(config) {
			for _, name := range append(s.base.namedBy(u).Paths(), u.opaque.Recipes...) {
				if !s.head.tree.Has(name) {
					s.explained[name] = true
				}
			}
		}
	}
}
