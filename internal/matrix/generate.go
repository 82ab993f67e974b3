package matrix

import (
	"cmp"
	"errors"
	"path"
	"strings"

	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// Generate does what the tree's own generator does with these arguments.
func Generate(tree repo.Tree, args []string) ([]Job, error) {
	dialect, err := DetectDialect(tree, args)
	if err != nil {
		return nil, err
	}
	return dialect.Generate(tree, args)
}

// DetectDialect detects the dialect of the project that the YAML files among the arguments are in.
func DetectDialect(tree repo.Tree, args []string) (Dialect, error) {
	settings, err := repo.LoadSettings(tree)
	if err != nil {
		return Dialect{}, err
	}
	var named []string
	for _, arg := range args {
		if name := arg[strings.LastIndex(arg, "=")+1:]; path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" {
			named = append(named, name)
		}
	}
	project := projectOf(tree, named, settings)
	if project.Masters == nil {
		project.Masters = named
	}
	generator, err := LoadProject(tree, project, settings)
	return generator.Dialect, err
}

// projectOf is the project of the first of some files that is a master file, or else the tree's root.
func projectOf(tree repo.Tree, files []string, settings repo.Settings) repo.Project {
	for _, file := range files {
		if folder, found := repo.FolderOf(path.Clean(file), settings.Configs); found && !path.IsAbs(file) {
			return repo.ProjectAt(tree, folder, settings)
		}
	}
	return repo.ProjectAt(tree, repo.Root, settings)
}

// Generate reads the files that the arguments name and expands them, refusing
// all that this dialect's generator refuses. Misuse is a UsageError.
func (d Dialect) Generate(tree repo.Tree, args []string) ([]Job, error) {
	command, err := d.Parse(args)
	if err != nil {
		return nil, err
	}
	generator, err := d.loadNamed(tree, command)
	if err != nil {
		return nil, err
	}
	if err := generator.validateFiles(); err != nil {
		return nil, err
	}
	jobs, err := generator.Expand(command)
	if err != nil {
		return nil, err
	}
	if len(jobs) == 0 && d.failsWhenEmpty(command.Sub) {
		return nil, cmp.Or(generator.CheckFilters(command), errors.New("no config matches all of these filters; drop one"))
	}
	return jobs, generator.CountNodes(jobs)
}

// loadNamed reads just the files that a command names.
func (d Dialect) loadNamed(tree repo.Tree, c Command) (Generator, error) {
	settings, err := repo.LoadSettings(tree)
	if err != nil {
		return Generator{}, err
	}
	project := projectOf(tree, c.ConfigFiles, settings)
	project.Masters = c.ConfigFiles
	project.Runners = cmp.Or(c.RunnerConfig, project.Runners, string(repo.DefaultSettings().Runners[0]))
	if d.Schema == SchemaOriginal && c.Sub == FullSweep {
		if c.RunnerTypes == nil {
			project.Runners = "" // That generator reads none then.
		} else if c.RunnerConfig == "" {
			return Generator{}, errors.New("--runner-type needs --runner-config")
		}
	}
	catalog, err := load(tree, project, settings)
	return Generator{catalog, d}, err
}

// validateFiles returns the first error in the files for which the generator fails every command, or nil.
func (g Generator) validateFiles() error {
	if g.Errors != nil {
		return g.Errors[0]
	}
	for _, file := range g.Files {
		if root, err := g.tree.YAML(file); err == nil && root.Is(yamldoc.Null) {
			return yamldoc.Errorf(file, 0, "the file is empty; a master file maps keys to configs")
		}
	}
	// The first generators with scenarios predate the rules that we know for them.
	if g.Dialect.Schema == SchemaScenarios && g.Dialect.EarlyEvals() {
		return nil
	}
	if objections := g.ValidationErrors(); objections != nil {
		return objections[0]
	}
	return g.checkRecipeNames()
}
