package diffscan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/follow"
	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/diffscan/workflow"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// recipeWalker finds the files that recipe jobs reach in one snapshot. Their launcher
// is not a shell script, so it follows names alone.
type recipeWalker struct {
	*recipes
	settings repo.Settings
	workflow *workflow.Workflow
	follower *follow.Follower
	// resolved are the files that are compared through the configs and recipes resolved from them.
	resolved map[string]bool
	reaches  map[string]follow.Reach
}

func newRecipeWalker(r *recipes, settings repo.Settings, resolved map[string]bool) (*recipeWalker, error) {
	flow, err := workflow.Read(r.tree, settings)
	if err != nil {
		return nil, err
	}
	follower := follow.New(r.tree, r.Project.Folder, r.SetupFolder(), func(name string) bool { return resolved[name] })
	return &recipeWalker{recipes: r, settings: settings, workflow: flow, follower: follower, resolved: resolved, reaches: map[string]follow.Reach{}}, nil
}

func (s *recipeWalker) fetchError() error { return cmp.Or(s.err, s.follower.Err()) }

// resolvedFiles is the set of files that configs and recipes are resolved from, on any of the given sides.
func resolvedFiles(sides ...*recipes) map[string]bool {
	files := map[string]bool{}
	for _, catalog := range sides {
		files[catalog.Runners.Path] = true
		files[catalog.Project.Changelog] = true
		for _, name := range catalog.Files {
			files[name] = true
		}
		for _, config := range catalog.Configs {
			for _, row := range config.Rows {
				for _, name := range catalog.filesOf(row) {
					files[name] = true
				}
			}
		}
	}
	return files
}

// recipeUser is the points of one row that run the same recipe, or an opaque part of a config.
type recipeUser struct {
	config *matrix.Config
	// row and points are nil for an opaque part.
	row    *matrix.Row
	points []matrix.Point
	// settings are the values of the resolved recipe.
	settings []matrix.Setting
	opaque   matrix.Opaque
}

// usersOf groups a config's points by the recipe that they run.
func (r *recipes) usersOf(config *matrix.Config) []recipeUser {
	type use struct {
		row    *matrix.Row
		recipe *matrix.Recipe
	}
	var users []recipeUser
	for _, points := range matrix.GroupBy(config.Points(), func(p matrix.Point) use { return use{p.Row, r.of(p)} }) {
		if points[0].Recipe.Path != "" {
			users = append(users, r.userAt(points))
		}
	}
	for _, part := range config.OpaqueParts() {
		if part.Recipes != nil || r.Dialect.HasRecipes() {
			settings, err := r.OpaqueRecipeSettings(part)
			r.noteError(err)
			users = append(users, recipeUser{config: config, settings: settings, opaque: part})
		}
	}
	return users
}

func (r *recipes) userAt(points []matrix.Point) recipeUser {
	user := recipeUser{config: points[0].Config, row: points[0].Row, points: points}
	if recipe := r.of(points[0]); recipe != nil {
		user.settings = recipe.Settings
	}
	return user
}

// namedBy gives the files that a user's recipe and row name.
func (s *recipeWalker) namedBy(u recipeUser) follow.Reach {
	return s.reach(slices.Concat(s.linksOfRecipe(u), s.linksOfKind(u)))
}

// linksOfRecipe start at the user's own recipe file and row.
func (s *recipeWalker) linksOfRecipe(u recipeUser) []follow.Link {
	own := slices.DeleteFunc(slices.Clone(u.settings), s.isOfSharedBlock)
	links := s.linksIn(own)
	if u.row != nil {
		// An unknown field of the row may name a file beside the recipe.
		for _, setting := range u.row.Settings() {
			links = append(links, s.follower.InValue(setting.Value, u.row.Recipe.Path)...)
		}
	}
	return links
}

// linksOfKind start at what all jobs of the user's kind have: the shared blocks, and the video harness.
func (s *recipeWalker) linksOfKind(u recipeUser) []follow.Link {
	links := s.linksIn(slices.DeleteFunc(slices.Clone(u.settings), func(setting matrix.Setting) bool { return !s.isOfSharedBlock(setting) }))
	if u.opaque.Scenario != matrix.Video && (u.row == nil || u.row.Workload.Scenario != matrix.Video) {
		return links
	}
	specs := path.Join(s.VideoHarness(), "specs")
	for _, link := range s.follower.FileOrFolder(s.VideoHarness(), "") {
		// A row takes just its own set of one workload file.
		if u.row == nil || path.Dir(link.Path) != specs || !s.isWorkload(link.Path) {
			links = append(links, link)
		}
	}
	return links
}

func (s *recipeWalker) isWorkload(name string) bool {
	if !shell.IsYAML(name) {
		return false
	}
	spec, err := s.tree.YAML(name)
	s.noteError(err)
	return spec.Get("sets") != nil
}

func (s *recipeWalker) isOfSharedBlock(setting matrix.Setting) bool {
	return path.Dir(setting.Path) == s.Project.Path(string(s.settings.Recipes.Shared))
}

func (s *recipeWalker) linksIn(settings []matrix.Setting) []follow.Link {
	var links []follow.Link
	for _, setting := range settings {
		if strings.HasSuffix(setting.Name, "setup_script") {
			links = append(links, s.follower.SetupScript(setting.Value, setting.Path)...)
		}
		if strings.ContainsAny(setting.Value, "./") || strings.Contains(setting.Value, "-m") {
			links = append(links, s.follower.InValue(setting.Value, setting.Path)...)
		}
		// Mounts have their source as the name of a field.
		if slash := strings.IndexByte(setting.Name, '/'); slash >= 0 {
			field := setting.Name[strings.LastIndexByte(setting.Name[:slash], '.')+1:]
			links = append(links, s.follower.InValue(field, setting.Path)...)
		}
	}
	return links
}

// reach follows links, once for all the recipes that have the same.
func (s *recipeWalker) reach(links []follow.Link) follow.Reach {
	var id strings.Builder
	for _, link := range links {
		id.WriteString(link.From + "\x00" + link.Path + "\x00")
		if link.Loose {
			id.WriteString("\x00")
		}
	}
	if s.reaches[id.String()] == nil {
		s.reaches[id.String()] = s.follower.Reach(links)
	}
	return s.reaches[id.String()]
}

// recipeEnvironment is a job's environment, with the files that it and the launcher reach.
type recipeEnvironment struct {
	jobEnvironment
	files follow.Reach
}

// environmentOf gives the environment of some jobs of a runner label. With no jobs, it leaves out the workflow.
func (s *recipeWalker) environmentOf(runner string, jobs []matrix.Job) recipeEnvironment {
	env := environmentOf(s.workflow, s.Runners, runner, jobs)
	var links []follow.Link
	if jobs != nil {
		links = stepLinks(s.follower, s.workflow.Group(jobs).WithEvals().Names())
	}
	links = append(links, s.linksIn(slices.Concat(env.variables, s.Runners.ClusterSettings(runner)))...)
	for _, pattern := range s.settings.Recipes.Launcher {
		name := s.Project.Path(string(pattern))
		links = append(links, s.follower.FileOrFolder(name, "")...)
		for _, match := range s.tree.Glob(name) {
			links = append(links, follow.Link{Path: match})
		}
	}
	return recipeEnvironment{env, s.reach(links)}
}

// jobsOf lists the jobs of a user's row, and none for an opaque part.
func (s *recipeWalker) jobsOf(u recipeUser) []matrix.Job {
	if u.row == nil {
		return nil
	}
	return s.JobsOf(u.row)
}

// ownersByModel tells which of the files that recipes name belong to the keys of one model.
type ownersByModel struct {
	// exact and loose have the models that reach each file. The launcher counts as several.
	exact, loose map[string][]string
}

const everyModel = "*"

func newOwnersByModel() ownersByModel {
	return ownersByModel{map[string][]string{}, map[string][]string{}}
}

func (o ownersByModel) add(model string, link follow.Link) {
	models := o.exact
	if link.Loose {
		models = o.loose
	}
	if !slices.Contains(models[link.Path], model) {
		models[link.Path] = append(models[link.Path], model)
	}
}

// owns reports whether only this model uses a file. Loose uses count only if there is no exact one.
func (o ownersByModel) owns(model, name string) bool {
	models := o.exact[name]
	if models == nil {
		models = o.loose[name]
	}
	return slices.Equal(models, []string{model})
}

// addUser records which of some files a user reaches.
func (o ownersByModel) addUser(s *recipeWalker, u recipeUser, env recipeEnvironment, names []string) {
	named := s.namedBy(u)
	var ofKind follow.Reach
	if !hasSeveralModels(s.Catalog) {
		ofKind = s.reach(s.linksOfKind(u)) // With one model, only this tells a shared file.
	}
	for _, name := range names {
		if link, reached := named[name]; reached {
			o.add(u.config.ModelPrefix, link)
		}
		for _, shared := range []follow.Reach{env.files, ofKind} {
			if link, reached := shared[name]; reached {
				o.add(everyModel, link)
			}
		}
	}
}
