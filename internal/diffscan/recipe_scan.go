package diffscan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/follow"
	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// recipeScan finds what a change does to the jobs that run recipes, beyond the
// recipes themselves: to the files that those name, and to their surroundings.
//
// Each recipe of the head is followed in both snapshots, so that what differs is due to the files alone.
type recipeScan struct {
	impact     *Impact
	base, head *recipeSite
	contents   *contents
	findings   *findings
	// changed are the changed files that configs and recipes are not resolved from.
	changed []string
	// explained are the changed files whose bearing on every job is known.
	explained map[string]bool
}

// sides is a user of a recipe with its surroundings in both snapshots.
type sides struct {
	recipeUser
	before, after surroundings
}

// scanRecipes returns the files that it has explained.
func scanRecipes(impact *Impact, base, head *recipes, found *findings) (map[string]bool, error) {
	if !usesRecipes(impact.Head) && !usesRecipes(impact.Base) {
		return nil, nil
	}
	resolved := resolvedFiles(base, head)
	s := &recipeScan{impact: impact, contents: newContents(base.tree, head.tree), findings: found, explained: map[string]bool{}}
	for _, name := range impact.changed {
		s.explained[name] = resolved[name]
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
	s.base, err = newRecipeSite(base, impact.Settings, resolved)
	if err != nil {
		return nil, err
	}
	s.head, err = newRecipeSite(head, impact.Settings, resolved)
	if err != nil {
		return nil, err
	}
	s.compareUsers()
	s.explainRetired()
	s.listUnexplained()
	return s.explained, cmp.Or(s.base.failure(), s.head.failure(), s.contents.err)
}

func usesRecipes(generator matrix.Generator) bool {
	return generator.Dialect.HasRecipes() || slices.ContainsFunc(generator.Configs, func(config *matrix.Config) bool {
		return slices.ContainsFunc(config.Rows, func(row *matrix.Row) bool { return row.Recipe.Path != "" })
	})
}

// compareEvalRecipes advises of the recipes that only evals run.
func (s *recipeScan) compareEvalRecipes(base, head *recipes) {
	for _, config := range head.Configs {
		before := base.Config(config.Key)
		if before == nil || !head.mayChange(config, s.impact.isChanged) {
			continue
		}
		olds := map[position]matrix.Point{}
		for _, point := range before.Points() {
			olds[positionOf(point)] = point
		}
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

// compareOpaqueRecipes takes whole the recipe files of the parts that have no points.
func (s *recipeScan) compareOpaqueRecipes() {
	for _, config := range s.impact.Head.Configs {
		for _, part := range config.Pointless() {
			for _, name := range part.Recipes {
				if s.impact.isChanged(name) {
					s.explained[name] = true
					s.alter(recipeUser{config: config, opaque: part}, s.describeFile(name, nil))
				}
			}
		}
	}
}

func (s *recipeScan) alter(u recipeUser, reasons []Reason) {
	if s.impact.Base.Config(u.config.Key) == nil || reasons == nil {
		return
	}
	s.findings.direct.addPoints(u.config, u.points, reasons)
	if u.opaque.Scenario != "" {
		s.findings.opaque[u.config] = append(s.findings.opaque[u.config], u.opaque.Scenario)
	}
}

func (s *recipeScan) advise(u recipeUser, reasons []Reason) {
	if s.impact.Base.Config(u.config.Key) != nil {
		s.findings.advisory.addPoints(u.config, u.points, reasons)
	}
}

func (s *recipeScan) compareUsers() {
	var users []sides
	owners := newOwnersByModel()
	for _, config := range s.head.Configs {
		for _, ofRow := range matrix.GroupBy(s.head.usersOf(config), func(u recipeUser) *matrix.Row { return u.row }) {
			jobs := s.head.jobsOf(ofRow[0])
			before, after := s.base.surroundingsOf(config.Runner, jobs), s.head.surroundingsOf(config.Runner, jobs)
			for _, u := range ofRow {
				owners.addUser(s.base, u, before, s.changed)
				owners.addUser(s.head, u, after, s.changed)
				users = append(users, sides{u, before, after})
			}
		}
	}
	for _, u := range users {
		s.compareNamedFiles(u.recipeUser, owners)
		s.compareSurroundings(u)
		s.compareEvalFiles(u.recipeUser)
	}
}

func (s *recipeScan) compareNamedFiles(u recipeUser, owners ownersByModel) {
	before, after := s.base.namedBy(u), s.head.namedBy(u)
	for _, name := range s.changed {
		reasons := s.describeReached(name, before, after)
		if owners.owns(u.config.ModelPrefix, name) {
			s.alter(u, reasons)
		} else {
			s.advise(u, reasons)
		}
		if link := before[name]; reasons != nil && !link.Loose && !s.head.tree.Has(name) && s.head.resolved[link.From] {
			s.findings.warn(u.config, []Reason{{Path: link.From, Detail: "this names " + path.Base(name) + ", and " + name + " is removed"}})
		}
	}
}

// compareEvalFiles advises of the files that a row's eval recipe names.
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

func (s *recipeScan) compareSurroundings(u sides) {
	reasons := describeSettings("", 0, s.impact.unmoved(u.before.settings), s.impact.unmoved(u.after.settings))
	for _, reason := range reasons {
		s.explained[reason.Path] = true
	}
	for _, name := range s.changed {
		reasons = append(reasons, s.describeReached(name, u.before.files, u.after.files)...)
	}
	s.advise(u.recipeUser, reasons)
}

// unmoved writes the project's old and new folder alike, so that following its move changes no workflow.
func (i *Impact) unmoved(settings []matrix.Setting) []matrix.Setting {
	if i.movedFrom == "" {
		return settings
	}
	settings = slices.Clone(settings)
	for at := range settings {
		settings[at].Value = i.unmovedText(settings[at].Value)
	}
	return settings
}

func (i *Impact) unmovedText(text string) string {
	folders := []string{i.movedFrom, i.Head.Project.Folder}
	slices.SortFunc(folders, func(a, b string) int { return len(b) - len(a) })
	for _, folder := range folders {
		if i.movedFrom != "" && folder != repo.Root {
			text = strings.ReplaceAll(text, folder, "…")
		}
	}
	return text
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

// hasOnlyMoved reports whether a file that only one side reaches has a twin that only the other does.
func (s *recipeScan) hasOnlyMoved(name string, before, after follow.Reach) bool {
	isMove := func(from, to string) bool {
		old, _ := s.base.tree.Entry(from)
		now, _ := s.head.tree.Entry(to)
		return path.Base(from) == path.Base(to) && old == now && before[from].From == after[to].From &&
			before.Has(from) && !after.Has(from) && after.Has(to) && !before.Has(to) && s.head.resolved[after[to].From]
	}
	return before.Has(name) != after.Has(name) && slices.ContainsFunc(s.changed, func(other string) bool { return isMove(name, other) || isMove(other, name) })
}

// describeFile is nil for a changed file that means the same.
func (s *recipeScan) describeFile(name string, via []string) []Reason {
	file := &shell.File{Path: name}
	var edits []edit
	switch {
	case !s.contents.base.Has(name):
		edits = []edit{{line: 1, detail: "adds " + path.Base(name)}}
	case !s.contents.head.Has(name):
		edits = []edit{{detail: "removes " + path.Base(name)}}
	default:
		edits = s.contents.compare(file, file)
	}
	if edits == nil && s.contents.verbatim(s.contents.base, name) != s.contents.verbatim(s.contents.head, name) {
		edits = []edit{{line: 1, detail: "changes " + path.Base(name)}}
	}
	found := reasons(file, edits)
	for i := range found {
		found[i].Via = via
	}
	return found
}

// explainRetired explains the files that went together with what named them.
func (s *recipeScan) explainRetired() {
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

// listUnexplained lists what has changed in the project and its workflow without any job being seen to use it.
func (s *recipeScan) listUnexplained() {
	project := s.impact.Head.Project
	workflows := slices.Concat(s.base.workflow.Files, s.head.workflow.Files)
	for _, name := range s.changed {
		switch {
		case s.explained[name] || isRuled(s.impact.Settings.Scripts.Rules, name):
		case name == ".gitmodules":
			if !slices.Equal(s.submoduleSources(s.base.tree), s.submoduleSources(s.head.tree)) {
				s.impact.Unreached = append(s.impact.Unreached, name)
			}
		case slices.Contains(workflows, name) || s.callsAny(name, workflows):
			before, after := s.contents.yaml(name, name)
			if after == nil || s.impact.unmovedText(before.Canonical()) != s.impact.unmovedText(after.Canonical()) {
				s.impact.Unreached = append(s.impact.Unreached, name)
			}
		case !project.Holds(name) || follow.IsPlainlyInert(project.Relative(name)) || strings.HasPrefix(name, ".github/") || s.impact.wasLeftBehind(name):
		case s.describeFile(name, nil) != nil:
			s.impact.Unreached = append(s.impact.Unreached, name)
		}
	}
}

// callsAny reports whether a file is a workflow that, on either side, calls one of some others.
func (s *recipeScan) callsAny(name string, workflows []string) bool {
	if !covers(repo.WorkflowFiles, name) {
		return false
	}
	for _, tree := range []*repo.Snapshot{s.base.tree, s.head.tree} {
		root, err := tree.YAML(name)
		if s.contents.failed(err) {
			continue
		}
		for _, job := range root.Get("jobs").Entries() {
			if called, _ := repo.LocalUse(job.Value.Get("uses").Scalar()); slices.Contains(workflows, called) {
				return true
			}
		}
	}
	return false
}

// submoduleSources lists the lines that say where submodules come from.
func (s *recipeScan) submoduleSources(tree *repo.Snapshot) []string {
	content, err := tree.Read(".gitmodules")
	if s.contents.failed(err) {
		return nil
	}
	var sources []string
	for line := range strings.Lines(string(content)) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "url") {
			sources = append(sources, line)
		}
	}
	return asSet(sources)
}
