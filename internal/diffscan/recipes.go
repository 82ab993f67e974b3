package diffscan

import (
	"slices"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// recipes resolves the recipes of one side of a change.
type recipes struct {
	matrix.Generator
	tree    *repo.Snapshot
	digests map[*matrix.Recipe]string
	// err is the first failure to fetch a file.
	err error
}

func newRecipes(generator matrix.Generator, tree *repo.Snapshot) *recipes {
	return &recipes{Generator: generator, tree: tree, digests: map[*matrix.Recipe]string{}}
}

// noteError stores a failure to fetch a file. Any other error is about the file's content, and is reported as an error.
func (r *recipes) noteError(err error) {
	if repo.IsSourceError(err) && r.err == nil {
		r.err = err
	}
}

// filesOf lists the files that a row's recipes are resolved from, and what the symlinks among them stand for.
func (r *recipes) filesOf(row *matrix.Row) []string {
	var files []string
	for _, name := range r.RecipeFiles(row) {
		files = append(files, name)
		if entry, exists := r.tree.Entry(name); exists && entry.Kind == repo.File {
			continue
		}
		target, err := r.tree.Resolve(name)
		r.noteError(err)
		if err == nil {
			files = append(files, target)
		}
	}
	return files
}

// mayChange reports whether a file has changed that the recipes of a config are resolved from.
func (r *recipes) mayChange(config *matrix.Config, isChanged func(name string) bool) bool {
	return slices.ContainsFunc(config.Rows, func(row *matrix.Row) bool {
		files := r.filesOf(row)
		isLinked := len(files) > len(r.RecipeFiles(row)) // Any link on the way may have changed.
		return files != nil && (isLinked || isChanged(r.Runners.Path) || slices.ContainsFunc(files, isChanged))
	})
}

// of gives a point's recipe, or nil if it has none or it does not resolve.
func (r *recipes) of(point matrix.Point) *matrix.Recipe {
	recipe, err := r.RecipeOf(point)
	r.noteError(err)
	return recipe
}

func (r *recipes) ofEval(point matrix.Point) *matrix.Recipe {
	recipe, err := r.EvalRecipeOf(point)
	r.noteError(err)
	return recipe
}

// digest is equal for points that run the same recipe with the same host memory, and "" for one with no recipe.
func (r *recipes) digest(point matrix.Point) string {
	if point.Recipe.Path == "" {
		return ""
	}
	return r.digestOf(r.of(point), point.Row, point.Recipe) + signature(r.hostMemory(point))
}

func (r *recipes) evalDigest(point matrix.Point) string {
	if point.EvalRecipe.Path == "" {
		return ""
	}
	return r.digestOf(r.ofEval(point), point.Row, point.EvalRecipe)
}

func (r *recipes) digestOf(recipe *matrix.Recipe, row *matrix.Row, ref matrix.RecipeRef) string {
	if recipe == nil {
		// A recipe that does not resolve is identified by the ids of its files.
		parts := []string{"fault", ref.Selector}
		for _, name := range r.filesOf(row) {
			entry, _ := r.tree.Entry(name)
			parts = append(parts, entry.ID)
		}
		return digest(parts...)
	}
	if r.digests[recipe] == "" {
		r.digests[recipe] = digest(signature(recipe.Settings))
	}
	return r.digests[recipe]
}

// hostMemory is the budget that the generator binds into a point's recipe, if it does.
func (r *recipes) hostMemory(point matrix.Point) []matrix.Setting {
	if point.KVOffloading == matrix.DefaultValue("kv-offloading") {
		return nil
	}
	budget := r.JobAt(point).Fields().Get(hostMemoryField)
	if budget == nil {
		return nil
	}
	return []matrix.Setting{{Name: hostMemoryField, Value: budget.Text, Path: point.Config.Path, Line: point.Line}}
}

// describeRecipes describes the recipe changes of the points that keep their position.
func describeRecipes(before, after configVersion, removed, added []matrix.Point) []Reason {
	olds := byPosition(removed)
	var key Key
	described := map[[2]string]bool{}
	for _, point := range added {
		old, kept := olds[positionOf(point)]
		if !kept {
			continue
		}
		pair := [2]string{before.recipes.digest(old), after.recipes.digest(point)}
		if pair[0] == pair[1] || described[pair] {
			continue
		}
		described[pair] = true
		key.addReasons(describeRecipe(after.Path, old.Recipe, point.Recipe, before.recipes.of(old), after.recipes.of(point)))
		key.addReasons(describeSettings(after.Path, point.Line, before.recipes.hostMemory(old), after.recipes.hostMemory(point)))
	}
	return key.Reasons
}

// describeRecipe tells how a row of a master file resolves differently.
func describeRecipe(master string, oldRef, ref matrix.RecipeRef, before, after *matrix.Recipe) []Reason {
	atRow := func(detail string) []Reason { return []Reason{{Path: master, Line: ref.Line, Detail: detail}} }
	switch {
	case ref.Path == "":
		return atRow("no longer uses " + oldRef.Path)
	case after == nil:
		return atRow("changes what " + ref.Path + " resolves to, which is now nothing")
	case before == nil:
		return atRow("now uses " + ref.Path)
	}
	return describeSettings(ref.Path, 1, before.Settings, after.Settings)
}

// addEvalRecipeSwitches counts a row that names another recipe for its evals as
// a change of the config that only evals receive. An edit to the recipe that it names is only advisory.
func (k *Key) addEvalRecipeSwitches(before, after configVersion) {
	olds := map[position][]matrix.Point{}
	for _, point := range before.Points() {
		olds[positionOf(point)] = append(olds[positionOf(point)], point)
	}
	counted := pointSet(k.Points())
	for _, point := range after.Points() {
		twins := olds[positionOf(point)]
		isKept := func(old matrix.Point) bool {
			isSameName := old.EvalRecipe.Path == point.EvalRecipe.Path && old.EvalRecipe.Selector == point.EvalRecipe.Selector
			return isSameName || before.recipes.evalDigest(old) == after.recipes.evalDigest(point)
		}
		if twins == nil || slices.ContainsFunc(twins, isKept) {
			continue
		}
		delta := Delta{Kind: Updates, Name: "eval-srt-recipe", Scope: rowLabel(point.Row)}
		k.addReasons([]Reason{{Path: after.Path, Line: point.Line, Detail: "changes " + delta.Name + " (" + delta.Scope + ")", Delta: delta}})
		if !counted[point] {
			k.Evals = append(k.Evals, point)
		}
	}
}

func pointSet(points []matrix.Point) map[matrix.Point]bool {
	set := make(map[matrix.Point]bool, len(points))
	for _, point := range points {
		set[point] = true
	}
	return set
}

// limitRecipeReasons keeps every reason in the master file, and the first few of each other file.
func limitRecipeReasons(reasons []Reason, master string) (kept, omitted []Reason) {
	var elsewhere []Reason
	for _, reason := range reasons {
		if reason.Path == master {
			kept = append(kept, reason)
		} else {
			elsewhere = append(elsewhere, reason)
		}
	}
	first, omitted := limitReasons(elsewhere)
	return append(kept, first...), omitted
}

// findRecipeErrors resolves, on both sides, the recipes of the keys that the change could break.
func (i *Impact) findRecipeErrors(head *recipes) error {
	for _, config := range i.Head.Configs {
		before := i.Base.Config(config.Key)
		if before != nil && before.IsWrittenLike(config) && !head.mayChange(config, i.isChanged) {
			continue
		}
		fileErrs, err := i.Head.RecipeErrors(config)
		if err != nil {
			return err
		}
		i.RecipeErrors = append(i.RecipeErrors, fileErrs...)
		if fileErrs == nil || before == nil {
			continue
		}
		inherited, err := i.Base.RecipeErrors(before)
		if err != nil {
			return err
		}
		i.BaseRecipeErrors = append(i.BaseRecipeErrors, inherited...)
	}
	return nil
}

// warnOfRecipes warns of what the planner or the launcher is likely to refuse in the changed points.
func (i *Impact) warnOfRecipes(head *recipes, found *findings) {
	for _, key := range i.Direct {
		for _, point := range key.Points() {
			problems := i.Head.RecipeWarnings(point)
			if name := head.missingSetupScript(point); name != "" {
				problems = append(problems, "its setup script "+name+" is not in "+head.SetupFolder())
			}
			for _, problem := range problems {
				found.warnOnce([]Reason{{Path: point.Config.Path, Line: point.Line, Detail: key.Name + ": " + problem + " (the planner is likely to refuse this)"}})
			}
		}
	}
}

// missingSetupScript names the recipe's setup script if it does not exist. It gives "" if a submodule, which cannot be read, may have it.
func (r *recipes) missingSetupScript(point matrix.Point) string {
	recipe := r.of(point)
	if recipe == nil {
		return ""
	}
	at := slices.IndexFunc(recipe.Settings, func(setting matrix.Setting) bool { return setting.Name == "setup_script" })
	if at < 0 || recipe.Settings[at].Value == "null" {
		return ""
	}
	name := recipe.Settings[at].Value
	mayHaveIt := func(file string) bool {
		entry, _ := r.tree.Entry(file)
		return entry.Kind != repo.File || strings.HasSuffix(file, "/"+name) && strings.HasPrefix(file, r.SetupFolder()+"/")
	}
	if slices.ContainsFunc(r.tree.Under(r.Project.Folder), mayHaveIt) {
		return ""
	}
	return name
}
