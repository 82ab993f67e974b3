package matrix

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/recipe"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// RecipeRef is a row's choice of recipe. The zero value is none.
type RecipeRef struct {
	// Path is from the repository's root.
	Path, Selector string
	// Line is where the master file names it.
	Line int
}

// Recipe is what a point's recipe resolves to.
type Recipe struct {
	// Settings are its values, without those that only label it. If several
	// variants may be the point's, it has the values of each.
	Settings []Setting
}

// recipeCache holds what has been resolved. The points of a row, and often of
// several keys, share their files.
type recipeCache struct {
	variants map[variantsID]variantsOrError
	resolved map[resolvedID]*Recipe
	// weight is the total recipe.Weight of what has been resolved.
	weight int
}

// maxRecipesWeight bounds all the recipes of one commit.
const maxRecipesWeight = 32 * recipe.MaxWeight

var errRecipesTooLarge = fmt.Errorf("the recipes before it resolve to more than %d MiB, the most that sweepbot reads; make them smaller", maxRecipesWeight>>20)

func (c *recipeCache) isFull() bool { return c.weight > maxRecipesWeight }

func (c *recipeCache) addWeight(variants []recipe.Variant) {
	for _, variant := range variants {
		c.weight += recipe.Weight(variant.Root)
	}
}

type variantsID struct{ path, selector, blocks string }

type variantsOrError struct {
	variants []recipe.Variant
	// blockOf maps each value that comes from a shared block to that block's file.
	blockOf map[*yamldoc.Node]string
	err     error
}

type resolvedID struct {
	variantsID
	variants string
	workload Workload
	runner   string
}

// RecipeOf resolves the recipe of a point, and is nil where its row names none.
// An invalid recipe gives a *yamldoc.Error at the row. Any other error means that a file could not be fetched.
func (g Generator) RecipeOf(point Point) (*Recipe, error) { return g.resolve(point, point.Recipe) }

// EvalRecipeOf is RecipeOf for the recipe that only the point's evals run.
func (g Generator) EvalRecipeOf(point Point) (*Recipe, error) {
	return g.resolve(point, point.EvalRecipe)
}

func (g Generator) resolve(point Point, ref RecipeRef) (*Recipe, error) {
	if ref.Path == "" {
		return nil, nil
	}
	id, found := g.variants(point.Row, ref)
	if found.err != nil {
		return nil, recipeError(point.Row, ref, found.err)
	}
	variants, err := g.variantsFor(point, found.variants)
	if err != nil {
		return nil, recipeError(point.Row, ref, err)
	}
	names := distinct(variants, func(v recipe.Variant) string { return v.Name })
	whole := resolvedID{id, strings.Join(names, " "), point.Workload, point.Config.Runner}
	if g.recipes.resolved[whole] != nil {
		return g.recipes.resolved[whole], nil
	}
	if g.recipes.isFull() {
		return nil, recipeError(point.Row, ref, errRecipesTooLarge)
	}
	g.recipes.addWeight(variants)
	settings := recipeSettings(variants, ref.Path, found.blockOf)
	if err := g.checkFabric(point.Config.Runner, settings); err != nil {
		return nil, recipeError(point.Row, ref, err)
	}
	if point.Workload.Scenario == Video {
		workload, err := g.videoSettings(point.Row)
		if err != nil {
			return nil, err
		}
		settings = append(settings, workload...)
	}
	g.recipes.resolved[whole] = &Recipe{settings}
	return g.recipes.resolved[whole], nil
}

// recipeError reports an error in a recipe at the line of the master file that names the recipe.
func recipeError(row *Row, ref RecipeRef, cause error) error {
	if repo.IsSourceError(cause) {
		return cause
	}
	message := fmt.Sprintf("%s: %v", ref.Path, cause)
	if fileErr, ok := errors.AsType[*yamldoc.Error](cause); ok {
		message = fileErr.Error()
	}
	if errors.Is(cause, fs.ErrNotExist) {
		message = ref.Path + " does not exist; add it, or correct the name"
	}
	return yamldoc.Errorf(row.Config.Path, ref.Line, "%s: %s", row.Config.Key, message)
}

// variants returns the variants that a row's reference selects, from the cache if possible.
func (c *Catalog) variants(row *Row, ref RecipeRef) (variantsID, variantsOrError) {
	blocks := c.sharedBlocks(row)
	id := variantsID{ref.Path, ref.Selector, strings.Join(blocks, "\n")}
	found, known := c.recipes.variants[id]
	if !known {
		found = c.readVariants(ref, blocks)
		c.recipes.variants[id] = found
	}
	return id, found
}

func (c *Catalog) readVariants(ref RecipeRef, blockFiles []string) variantsOrError {
	if c.recipes.isFull() {
		return variantsOrError{err: errRecipesTooLarge}
	}
	file, err := c.tree.YAML(ref.Path)
	if err != nil {
		return variantsOrError{err: err}
	}
	found := variantsOrError{blockOf: map[*yamldoc.Node]string{}}
	var blocks []*yamldoc.Node
	for _, name := range blockFiles {
		block, err := c.tree.YAML(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue // Not every version of a project has every block.
		}
		if err == nil && !block.Is(yamldoc.Map) {
			err = yamldoc.Errorf(name, block.Line, "a shared block must be a mapping, but this is %s", block.Kind)
		}
		if err != nil {
			return variantsOrError{err: err}
		}
		blocks = append(blocks, block)
		for node := range block.Walk {
			found.blockOf[node] = name
		}
	}
	found.variants, found.err = recipe.Variants(file, ref.Selector, blocks...)
	c.recipes.addWeight(found.variants)
	c.recipes.weight += file.Size + len(found.blockOf)
	if errors.Is(found.err, recipe.ErrTooLarge) {
		c.recipes.weight += recipe.MaxWeight
	}
	return found
}

// variantsFor keeps the variants that a point may run.
func (g Generator) variantsFor(point Point, variants []recipe.Variant) ([]recipe.Variant, error) {
	switch {
	case point.Workload.Scenario == Video && variants[0].Name != "":
		return nil, errors.New("a video recipe cannot have variants; give each a file of its own")
	case point.Workload.Scenario == Video:
		return variants, nil
	case point.IsMultinode() && len(variants) > 1:
		return nil, fmt.Errorf("it has %d variants; select one, as in FILE:%s", len(variants), variants[0].Name)
	case point.IsMultinode():
		return variants, nil
	}
	server := point.Server
	asked := recipe.Point{
		Framework: point.Config.Framework, TP: server.TP, EP: server.EP, DCP: server.DCP, DPAttention: server.DPAttn,
		Speculates: point.SpecDecoding != none, Conc: point.Conc,
	}
	if point.Workload.Scenario == Agentic {
		asked.KVOffloading = point.KVOffloading
	}
	if gb, err := g.hostMemoryGB(point.Row); gb > 0 && err == nil {
		asked.HostMemoryGB = strconv.FormatInt(gb, 10)
	}
	return recipe.Fitting(variants, asked)
}

// OpaqueRecipeSettings lists every value of the recipe files of a part that has no points.
func (c *Catalog) OpaqueRecipeSettings(part Opaque) ([]Setting, error) {
	var settings []Setting
	for _, name := range part.Recipes {
		root, err := c.tree.YAML(name)
		if repo.IsSourceError(err) {
			return nil, err
		}
		settings = append(settings, leaves(root, name, nil)...)
	}
	return settings, nil
}

// recipeLabels name a variant or its point, and do not affect results.
var recipeLabels = []string{"name", "benchmark.concurrencies", "benchmark.env.CONC"}

func recipeSettings(variants []recipe.Variant, file string, blockOf map[*yamldoc.Node]string) []Setting {
	var all []Setting
	for _, variant := range variants {
		for _, setting := range leaves(variant.Root, file, blockOf) {
			if slices.Contains(recipeLabels, setting.Name) {
				continue
			}
			if len(variants) > 1 {
				setting.Name = variant.Name + "." + setting.Name
			}
			all = append(all, setting)
		}
	}
	return all
}

// checkFabric refuses a name that the launcher could not fill in from the key's cluster.
func (c *Catalog) checkFabric(runner string, settings []Setting) error {
	for _, setting := range settings {
		for _, value := range append([]string{setting.Value}, setting.Items...) {
			name, isReference := strings.CutPrefix(value, "@fabric.")
			if !isReference {
				continue
			}
			for _, cluster := range c.Runners.clusters[runner] {
				if cluster.Value.Get("slurm").Get("srt-slurm").Get("fabric").Get(name) == nil {
					return fmt.Errorf("it uses %s, which the cluster %s lacks; add it under slurm.srt-slurm.fabric in %s", value, cluster.Name, c.Runners.Path)
				}
			}
		}
	}
	return nil
}

// videoSettings lists the parts of a workload file that a row uses: its set, and the shared fields.
func (c *Catalog) videoSettings(row *Row) ([]Setting, error) {
	ref := RecipeRef{Path: c.videoSpec(row), Line: row.group.Get("spec").Line}
	spec, err := c.tree.YAML(ref.Path)
	if err != nil {
		return nil, recipeError(row, ref, err)
	}
	set := spec.Get("sets").Get(row.Workload.Set)
	if set == nil {
		sets := distinct(spec.Get("sets").Entries(), func(field yamldoc.Field) string { return field.Name })
		return nil, recipeError(row, ref, &words.UnknownError{What: "set", Name: row.Workload.Set, Valid: sets})
	}
	taken := slices.DeleteFunc(slices.Clone(spec.Fields), func(field yamldoc.Field) bool { return field.Name == "sets" })
	workload := &yamldoc.Node{Kind: yamldoc.Map, Fields: append(taken, yamldoc.Field{Name: "set", Value: set})}
	c.recipes.weight += recipe.Weight(workload)
	return appendLeaves(nil, Setting{Name: "workload", Path: ref.Path}, workload, nil), nil
}

// CountNodes completes the node counts of multi-node jobs from their recipes,
// which can share nodes or add some. Expand leaves that out, as it reads no recipe.
func (g Generator) CountNodes(jobs []Job) error {
	for i, job := range jobs {
		if !job.IsMultinode() || job.row == nil || job.row.Recipe.Path == "" || isSet(job.row.node, "num-nodes") {
			continue
		}
		_, found := g.variants(job.row, job.row.Recipe)
		if found.err != nil {
			return recipeError(job.row, job.row.Recipe, found.err)
		}
		prefill, decode := g.roleNodes(job.row)
		byRole := map[string]int{"agg": prefill, "prefill": prefill, "decode": decode}
		if count := recipe.NodeCount(found.variants[0].Root, byRole); count > 0 {
			jobs[i].nodeCount = count
		}
	}
	return nil
}
