package matrix

import (
	"cmp"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// MaxJobs bounds the points of a catalog and the jobs of a command. A real full
// sweep has about 2,000.
const MaxJobs = 100_000

// Limits on all master files together. InferenceX has two, with under 0.4 MiB.
const maxMasterFiles, maxMastersSize = 2000, 4 << 20

// Catalog is the configs of one tree.
type Catalog struct {
	Project repo.Project
	// Files are the master files, and Configs their entries, in order.
	Files   []string
	Configs []*Config
	Runners Runners
	// Errors are the errors in the files. The parts without errors are still read.
	Errors []*yamldoc.Error
	// Repeats are the keys that one file has twice. The last is read, as the generator does.
	Repeats []*yamldoc.Error

	byKey  map[string]*Config
	points int

	tree      repo.Tree
	layout    repo.RecipeSettings
	overrides repo.Features
	recipes   recipeCache
}

func first(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	return paths[0]
}

// load reads a project's master files and runners file. Errors in the files go to
// Catalog.Errors; a returned error means that a file could not be fetched.
func load(tree repo.Tree, project repo.Project, settings repo.Settings) (*Catalog, error) {
	c := &Catalog{
		Project: project, Files: project.Masters, byKey: map[string]*Config{},
		tree: tree, layout: settings.Recipes, overrides: settings.Features,
		recipes: recipeCache{variants: map[variantsID]variantsOrError{}, resolved: map[resolvedID]*Recipe{}},
	}
	size := 0
	for i, path := range project.Masters {
		if i == maxMasterFiles || size > maxMastersSize {
			c.Errors = append(c.Errors, yamldoc.Errorf(path, 1, "this comes after %d master files or %d MiB of their values, the most that sweepbot reads; remove some",
				maxMasterFiles, maxMastersSize>>20))
			break
		}
		root, err := c.parse(tree, path)
		if root != nil {
			size += root.Size
		}
		switch {
		case err != nil:
			return nil, err
		case root == nil:
			if err := c.salvage(tree, path, c.Errors[len(c.Errors)-1]); err != nil {
				return nil, err
			}
		case !root.Is(yamldoc.Map) && !root.Is(yamldoc.Null):
			c.Errors = append(c.Errors, yamldoc.Errorf(path, root.Line, "a master file must map keys to configs, but this is %s", root.Kind))
		}
		for _, entry := range root.Entries() {
			c.add(c.readConfig(path, entry))
		}
		c.recordDuplicateKeys(path, root)
	}
	if project.Runners == "" {
		return c, nil
	}
	root, err := c.parse(tree, project.Runners)
	c.Runners = readRunners(project.Runners, root)
	return c, err
}

func (c *Catalog) recordDuplicateKeys(path string, root *yamldoc.Node) {
	if root == nil {
		return
	}
	for _, again := range root.Repeated {
		c.Repeats = append(c.Repeats, yamldoc.Errorf(path, again.Line, "%s is written twice in this file, which hides the first; keep one, or rename this one", again.Name))
	}
}

// parse returns nil for an invalid file, and records the error in c.Errors.
func (c *Catalog) parse(tree repo.Tree, path string) (*yamldoc.Node, error) {
	root, err := tree.YAML(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = yamldoc.Errorf(path, 0, "there is no such file")
	}
	if fileErr, ok := errors.AsType[*yamldoc.Error](err); ok {
		c.Errors = append(c.Errors, fileErr)
		return nil, nil
	}
	return root, err
}

func (c *Catalog) add(config *Config, fileErr *yamldoc.Error) {
	if other := c.byKey[config.Key]; other != nil {
		twice := yamldoc.Errorf(config.Path, config.Line, "%s is also defined in %s; keep one", config.Key, other.Path)
		c.Errors = append(c.Errors, twice)
		other.Err = cmp.Or(other.Err, twice)
		return
	}
	before := c.points
	for _, row := range config.Rows {
		c.points += len(row.Concs())
	}
	if c.points > MaxJobs {
		config.Err = yamldoc.Errorf(config.Path, config.Line, "%s takes the configs past %d points, the most that sweepbot reads", config.Key, MaxJobs)
		if before <= MaxJobs {
			fileErr = config.Err
		}
		config.Rows = nil
		config.Unreadable = "past the limit on points"
	}
	if fileErr != nil {
		c.Errors = append(c.Errors, fileErr)
	}
	c.byKey[config.Key] = config
	c.Configs = append(c.Configs, config)
}

var blockStart = regexp.MustCompile(`(?m)^\x{FEFF}?["']?([A-Za-z0-9][^\s"':]*)["']?:(?:\s|$)`)

// Past this many blocks a broken file is not salvaged; real files have 200.
const maxSalvagedBlocks = 5000

// salvage reads a file that does not parse one top-level block at a time, so
// that one stray character does not look like the removal of every key.
func (c *Catalog) salvage(tree repo.Tree, path string, syntaxErr *yamldoc.Error) error {
	content, err := tree.Read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, repo.ErrTooLarge) || yamldoc.IsTooDense(content) {
		return nil
	}
	if err != nil {
		return err
	}
	text := string(content)
	starts := append(blockStart.FindAllStringSubmatchIndex(text, maxSalvagedBlocks), []int{len(text)})
	line := 1 + strings.Count(text[:starts[0][0]], "\n")
	for i, start := range starts[:len(starts)-1] {
		key, block := text[start[2]:start[3]], text[start[0]:starts[i+1][0]]
		config := &Config{Key: key, Path: path, Line: line, Unreadable: strings.Join(strings.Fields(block), " ")}
		root, fileErr := yamldoc.ParseAt(path, line, []byte(strings.SplitN(block, "\n---", 2)[0]))
		if fileErr == nil && len(root.Fields) == 1 {
			config, _ = c.readConfig(path, root.Fields[0]) // The file's syntax error is reported instead.
		}
		config.Err = syntaxErr // It can be compared, but no generator could read it.
		if c.byKey[key] == nil {
			c.add(config, nil)
		}
		line += strings.Count(block, "\n")
	}
	return nil
}

// Config returns the config of a key, or nil.
func (c *Catalog) Config(key string) *Config { return c.byKey[key] }

// Keys lists the keys in the order of the files.
func (c *Catalog) Keys() []string {
	return c.Values(func(config *Config) string { return config.Key })
}

// Values lists the distinct values of one field over all configs.
func (c *Catalog) Values(field func(*Config) string) []string {
	return distinct(c.Configs, field)
}

// distinct lists the different values that field gives, in order of appearance.
func distinct[T any, V comparable](items []T, field func(T) V) []V {
	return lists.Distinct(lists.Map(items, field))
}

// GroupBy groups items by a field, keeping their order.
func GroupBy[T any, V comparable](items []T, field func(T) V) [][]T {
	var groups [][]T
	index := map[V]int{}
	for _, item := range items {
		value := field(item)
		if _, seen := index[value]; !seen {
			index[value] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[value]] = append(groups[index[value]], item)
	}
	return groups
}

// Schema reports which generation of the config format the files are written in.
func (c *Catalog) Schema() Schema {
	has := func(field string) bool {
		return slices.ContainsFunc(c.Configs, func(config *Config) bool { return config.node.Get(field) != nil })
	}
	switch {
	case has("scenarios") || !has("seq-len-configs"):
		return SchemaScenarios
	case has("multinode"):
		return SchemaMultinode
	}
	return SchemaOriginal
}
