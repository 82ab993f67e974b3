package matrix

import (
	"errors"

	"sweepbot/internal/yamldoc"
)

// PlanError returns why a key cannot be planned, or nil. It also checks the asked points, since a command
// can ask for points that are not configured. An error means that a file could not be fetched.
func (g Generator) PlanError(config *Config, asked ...Point) (*yamldoc.Error, error) {
	if config.Err != nil {
		return config.Err, nil
	}
	for _, row := range config.Rows {
		if _, fileErr := g.hostMemoryGB(row); fileErr != nil {
			return fileErr, nil
		}
	}
	fileErrs, err := g.RecipeErrors(config)
	if err != nil {
		return nil, err
	}
	if fileErrs != nil {
		return fileErrs[0], nil
	}
	for _, point := range asked {
		_, err := g.RecipeOf(point)
		if fileErr, ok := errors.AsType[*yamldoc.Error](err); ok {
			return fileErr, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// RecipeErrors returns the first error of each row whose recipes do not resolve.
func (g Generator) RecipeErrors(config *Config) ([]*yamldoc.Error, error) {
	var fileErrs []*yamldoc.Error
	for _, row := range config.Rows {
		err := g.resolveRow(row)
		if fileErr, ok := errors.AsType[*yamldoc.Error](err); ok {
			fileErrs = append(fileErrs, fileErr)
		} else if err != nil {
			return nil, err
		}
	}
	return fileErrs, nil
}

func (g Generator) resolveRow(row *Row) error {
	for _, ref := range []RecipeRef{row.Recipe, row.EvalRecipe} {
		if ref.Path == "" {
			continue
		}
		for _, conc := range row.Concs() {
			if _, err := g.resolve(Point{row, conc}, ref); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkRecipeNames refuses a file or selector that does not exist, as the
// generator does. Whether a point fits is left to the planner.
func (c *Catalog) checkRecipeNames() error {
	for _, config := range c.Configs {
		for _, row := range config.Rows {
			for _, ref := range []RecipeRef{row.Recipe, row.EvalRecipe} {
				if ref.Path == "" {
					continue
				}
				if _, found := c.variants(row, ref); found.err != nil {
					return recipeError(row, ref, found.err)
				}
			}
		}
	}
	return nil
}
