package matrix

import (
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/recipe"
	"sweepbot/internal/words"
)

// boundValues are set from the job, so a recipe must not set them.
var boundValues = []string{
	"model.path", "model.container", "model.precision", "benchmark.concurrencies",
	"benchmark.env.IMAGE", "benchmark.env.MODEL", "benchmark.env.ISL", "benchmark.env.OSL", "benchmark.env.CONC_LIST",
}

// RecipeWarnings lists why the planner is likely to refuse a point whose recipe
// resolves. None of these rules is certain enough to keep the point from running.
func (g Generator) RecipeWarnings(point Point) []string {
	if !g.Dialect.recipes || point.Recipe.Path == "" {
		return nil
	}
	_, found := g.variants(point.Row, point.Recipe)
	if found.err != nil {
		return nil // RecipeErrors reports that.
	}
	variants, err := g.variantsFor(point, found.variants)
	if err != nil {
		return nil
	}
	var doubts []string
	if point.Workload.Scenario == FixedLength && !slices.Contains(g.Dialect.lengths, point.Workload.String()) {
		doubts = append(doubts, fmt.Sprintf("its lengths are none of %s", strings.Join(g.Dialect.lengths, ", ")))
	}
	if len(variants) > 1 {
		names := distinct(variants, func(v recipe.Variant) string { return v.Name })
		doubts = append(doubts, fmt.Sprintf("several variants of its recipe seem to fit (%s), and all were compared", words.List(names, 4)))
	}
	root := variants[0].Root
	isServer := !point.IsMultinode() && point.Workload.Scenario != Video
	if isServer && recipe.Speculates(root) != (point.SpecDecoding != none) {
		doubts = append(doubts, "its recipe does not seem to agree with spec-decoding: "+point.SpecDecoding)
	}
	bound := boundValues
	if !isServer {
		bound = append(slices.Clip(bound), "benchmark.env.CONC")
	}
	for _, name := range bound {
		value := root
		for field := range strings.SplitSeq(name, ".") {
			value = value.Get(field)
		}
		if value != nil {
			doubts = append(doubts, fmt.Sprintf("its recipe sets %s, which comes from the job", name))
		}
	}
	return doubts
}
