package diffscan

import (
	"path"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/diffscan/workflow"
	"sweepbot/internal/matrix"
	"sweepbot/internal/yamldoc"
)

// section is a top-level block of a recipe that a row selects, as in
// CONFIG_FILE=recipes/big.yaml:low_latency[2]. The file is a base name.
type section struct{ file, block string }

// sections is the set of sections that any row selects.
type sections map[section]bool

func sectionsOf(row *matrix.Row) (all []section) {
	for _, value := range workflow.Settings(row) {
		if file, selector, ok := strings.Cut(value, ":"); ok && shell.IsYAML(file) {
			block, _, _ := strings.Cut(selector, "[")
			all = append(all, section{path.Base(file), block})
		}
	}
	return all
}

func selectedSections(catalogs ...*matrix.Catalog) sections {
	selected := sections{}
	for _, catalog := range catalogs {
		for _, config := range catalog.Configs {
			for _, row := range config.Rows {
				for _, s := range sectionsOf(row) {
					selected[s] = true
				}
			}
		}
	}
	return selected
}

// selectsFrom reports whether a row selects a block that a recipe has.
func selectsFrom(row *matrix.Row, file string, recipe *yamldoc.Node) bool {
	return slices.ContainsFunc(sectionsOf(row), func(s section) bool { return s.file == path.Base(file) && recipe.Get(s.block) != nil })
}

// narrow leaves out of a recipe the blocks that only other rows select.
func (selected sections) narrow(row *matrix.Row, file string, recipe yamldoc.Node) *yamldoc.Node {
	own := sectionsOf(row)
	recipe.Fields = slices.DeleteFunc(slices.Clone(recipe.Fields), func(block yamldoc.Field) bool {
		s := section{path.Base(file), block.Name}
		return selected[s] && !slices.Contains(own, s)
	})
	return &recipe
}

// compareSections compares what a row takes of a recipe. It reports false unless the row selects a block of it.
func (c *comparison) compareSections(old, file *shell.File) ([]edit, bool) {
	row := c.batch[0].Row()
	before, after := c.contents.yaml(old.Path, file.Path)
	if !selectsFrom(row, file.Path, after) {
		return nil, false
	}
	return compareYAML("", 1, c.sections.narrow(row, file.Path, *before), c.sections.narrow(row, file.Path, *after)), true
}
