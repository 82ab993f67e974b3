package disagg

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/repo"
	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// configs are the test configs of one commit.
type configs struct {
	tree   *repo.Snapshot
	folder string
	// paths has the file of each test id.
	paths map[string]string
}

func findConfigs(tree *repo.Snapshot, folder string) configs {
	c := configs{tree, folder, map[string]string{}}
	for _, file := range tree.Under(folder) {
		parts := strings.Split(strings.TrimPrefix(file, folder+"/"), "/")
		if len(parts) == 3 && parts[0] != "templates" && testFunctions[parts[1]] != "" && path.Ext(file) == ".yaml" {
			c.paths[strings.TrimSuffix(strings.Join(parts, "_"), ".yaml")] = file
		}
	}
	return c
}

// ConfigFiles has the file of each test of a commit, by the test's id.
func ConfigFiles(tree *repo.Snapshot, folder string) map[string]string {
	return findConfigs(tree, folder).paths
}

// Supported narrows pytest's node ids to those that a GPU collects. A test id that has no config in the folder is an error.
// With no configs there, or for a node of another form, nothing is known and the node stays.
func Supported(tree *repo.Snapshot, folder, gpu string, nodes []string) ([]string, error) {
	c := findConfigs(tree, folder)
	var supported []string
	for _, node := range nodes {
		if id := IDOfNode(node); len(c.paths) > 0 && validID(id) {
			test, err := c.test(id, []string{gpu})
			if err != nil {
				return nil, err
			}
			if len(test.Chains) == 0 {
				continue
			}
		}
		supported = append(supported, node)
	}
	return supported, nil
}

func (c configs) ids() []string { return slices.Sorted(maps.Keys(c.paths)) }

// changedSince lists the tests whose configs are new or differ in meaning.
func (c configs) changedSince(base *repo.Snapshot) ([]string, error) {
	touched := slices.DeleteFunc(c.ids(), func(id string) bool {
		before, _ := base.Entry(c.paths[id])
		after, _ := c.tree.Entry(c.paths[id])
		return before == after
	})
	if len(touched) > maxTests {
		return nil, tooManyTests(len(touched))
	}
	var changed []string
	for _, id := range touched {
		after, err := c.read(id)
		if err != nil {
			return nil, err
		}
		before, err := base.YAML(c.paths[id])
		if repo.IsSourceError(err) {
			return nil, err
		}
		if err != nil || before.Canonical() != after.Canonical() {
			changed = append(changed, id)
		}
	}
	return changed, nil
}

func tooManyTests(tests int) error {
	return fmt.Errorf("that is %d tests, and one pipeline takes %d by name; put them in a .txt file and name it with --test-list", tests, maxTests)
}

func (c configs) read(id string) (*yamldoc.Node, error) {
	file, found := c.paths[id]
	switch {
	case !found:
		// pytest would silently skip it, after the build.
		return nil, &words.UnknownError{What: "test", Name: id, Valid: c.ids()}
	case !validID(id):
		return nil, fmt.Errorf("the name of %q would reach a shell; rename it with letters, digits and . _ + - only", words.Clip(file, maxNameLength))
	}
	config, err := c.tree.YAML(file)
	if err == nil && !config.Is(yamldoc.Map) {
		err = fmt.Errorf("%s is not a mapping", file)
	}
	if err != nil && !repo.IsSourceError(err) {
		return nil, fmt.Errorf("a test's config cannot be read, so the test would not run; fix it: %w", err)
	}
	return config, err
}

// test reads a test's config, and finds which of these chains support it.
func (c configs) test(id string, gpus []string) (Test, error) {
	config, err := c.read(id)
	if err != nil {
		return Test{}, err
	}
	supported := config.Get("metadata").Get("supported_gpus")
	chains := slices.DeleteFunc(slices.Clone(gpus), func(gpu string) bool { return supported != nil && !supports(supported, gpu) })
	return Test{ID: id, Chains: chains, GPUs: gpuCount(config)}, nil
}

// supports counts a chain such as GB200_LYRIS as its family, GB200.
func supports(supported *yamldoc.Node, gpu string) bool {
	family, _, _ := strings.Cut(gpu, "_")
	return slices.ContainsFunc(append([]*yamldoc.Node{supported}, supported.Elements()...), func(name *yamldoc.Node) bool {
		return SameGPU(name.Scalar(), gpu) || SameGPU(name.Scalar(), family)
	})
}

// maxFactor keeps the arithmetic on a config's numbers from overflowing.
const maxFactor = 4096

// gpuCount sums the context and generation servers, each rounded up to whole
// nodes. It is 0 if the config lacks a number.
func gpuCount(config *yamldoc.Node) int {
	known := true
	number := func(node *yamldoc.Node) int {
		value, ok := node.Int()
		known = known && ok && value >= 0 && value <= maxFactor
		return value
	}
	hardware, total := config.Get("hardware"), 0
	perNode := number(hardware.Get("gpus_per_node"))
	if perNode < 1 {
		return 0
	}
	for _, role := range []string{"ctx", "gen"} {
		size := 1
		for _, kind := range []string{"tensor", "context", "pipeline"} {
			if factor := config.Get("worker_config").Get(role).Get(kind + "_parallel_size"); factor != nil {
				size *= number(factor)
			}
		}
		nodes := (size + perNode - 1) / perNode
		total += number(hardware.Get("num_"+role+"_servers")) * nodes * perNode
	}
	if !known {
		return 0
	}
	return total
}

// listed reads the tests of a list file, which pytest looks for beside the
// folder of configs. It reports whether the file is there.
func (c configs) listed(list string) (ids []string, found bool, err error) {
	content, err := c.tree.Read(path.Join(path.Dir(c.folder), list))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return slices.DeleteFunc(idsOfList(string(content)), func(id string) bool { return c.paths[id] == "" }), true, err
}
