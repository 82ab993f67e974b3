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

func sectionsOf(row *matrix.Row) (sections []section) {
	for _, value := range workflow.Settings(row) {
		if file, selector, ok := strings.Cut(value, ":"); ok && shell.IsYAML(file) {
			block, _, _ := strings.Cut(selector, "[")
			sections = append(sections, section{path.Base(file), block})
		}
	}
	return sections
}

func selectedSections(catalogs ...*matrix.Catalog) map[section]bool {
	selected := map[section]bool{}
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

// compareSections compares a recipe without the blocks that only other rows
// select. It reports false unless the row selects a block of it.
func (c *comparison) compareSections(old, file *shell.File) ([]edit, bool) {
	name, own := path.Base(file.Path), sectionsOf(c.batch[0].Row())
	before, after := c.contents.yaml(old.Path, file.Path)
	if !slices.ContainsFunc(own, func(s section) bool { return s.file == name && after.Get(s.block) != nil }) {
		return nil, false
	}
	narrowed := func(recipe yamldoc.Node) *yamldoc.Node {
		recipe.Fields = slices.DeleteFunc(slices.Clone(recipe.Fields), func(block yamldoc.Field) bool {
			s := section{name, block.Name}
			return c.sections[s] && !slices.Contains(own, s)
		})
		return &recipe
	}
	return compareYAML("", 1, narrowed(*before), narrowed(*after)), true
}
