package matrix

import (
	"cmp"
	"slices"

	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// Opaque is a part of a config that sweepbot does not know: a whole scenario, or
// a row of an unknown shape. It has no points, and is compared by value.
type Opaque struct {
	Scenario string
	// Line is where it starts.
	Line int
	// IsRow means that the scenario's other rows may be understood.
	IsRow bool
	// Settings are its values, and for a row those of the mapping around it.
	Settings []Setting
	// Recipes are the recipe files that it names, and the blocks under those.
	Recipes []string
}

// String names the part within its key.
func (o Opaque) String() string {
	if o.IsRow {
		return "a row of an unknown shape in " + o.Scenario
	}
	return "the unknown scenario " + words.Clip(o.Scenario, 100)
}

// addOpaque records a node by value. Each of its settings has a name below prefix.
func (r *reader) addOpaque(part Opaque, prefix string, node *yamldoc.Node) {
	part.Settings = appendLeaves(nil, Setting{Name: prefix}, node, nil)
	part.Recipes = r.recipesIn(part.Scenario, node)
	r.config.Opaque = append(r.config.Opaque, part)
}

// recipesIn lists the recipe files that are named anywhere in a node, and the blocks under them.
func (r *reader) recipesIn(scenario string, node *yamldoc.Node) []string {
	var recipes []string
	seen := map[string]bool{"": true}
	for inner := range node.Walk {
		for _, name := range []string{"srt-recipe", "eval-srt-recipe"} {
			if ref := r.recipeRef(inner.Get(name)); !seen[ref.Path] {
				seen[ref.Path] = true
				recipes = append(recipes, ref.Path)
			}
		}
	}
	if recipes == nil {
		return nil
	}
	blocks := r.catalog.sharedBlocks(&Row{Config: r.config, Shape: Shape{Workload: Workload{Scenario: scenario}}, node: node})
	if !slices.Contains(Scenarios, scenario) {
		blocks = blocks[1:] // Which block is the scenario's own is not known.
	}
	return append(recipes, blocks...)
}

// OpaqueParts lists the parts of a config that give no points: the opaque ones, or all of an unreadable config.
func (c *Config) OpaqueParts() []Opaque {
	if c.Unreadable != "" {
		return []Opaque{{Line: c.Line, Recipes: c.unreadRecipes}}
	}
	return c.Opaque
}

// addOpaqueRow records a row together with the mapping around it.
func (r *reader) addOpaqueRow(scenario string, group, row *yamldoc.Node) {
	fields := slices.DeleteFunc(slices.Clone(group.Entries()), func(field yamldoc.Field) bool { return field.Name == "search-space" })
	fields = append(fields, row.Entries()...)
	line := cmp.Or(row, group).Line
	r.addOpaque(Opaque{Scenario: scenario, Line: line, IsRow: true}, "row", &yamldoc.Node{Kind: yamldoc.Map, Line: line, Fields: fields})
}

// isNewShape reports whether a mapping lacks a field because it has unknown fields
// instead, rather than because of a typo.
func isNewShape(node *yamldoc.Node, missing string) bool {
	unknown := unknownFields(node)
	return unknown != nil && !slices.ContainsFunc(unknown, func(name string) bool { return words.IsTypo(name, missing) })
}

// unknownFields names the fields of a mapping that no known generator has.
func unknownFields(node *yamldoc.Node) []string {
	var unknown []string
	for _, field := range node.Entries() {
		if !slices.Contains(knownFields, field.Name) {
			unknown = append(unknown, field.Name)
		}
	}
	return unknown
}
