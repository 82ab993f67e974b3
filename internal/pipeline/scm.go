package pipeline

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"sweepbot/internal/disagg"
	"sweepbot/internal/junit"
	"sweepbot/internal/lists"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// Selection is the tests that a chain must run, and how many of the list it leaves out.
type Selection struct {
	// Nodes are pytest's node ids.
	Nodes       []string `json:"nodes"`
	Filtered    int      `json:"filtered,omitempty"`
	Unsupported int      `json:"unsupported,omitempty"`
}

func (s Selection) String() string {
	text := words.Count(len(s.Nodes), "test")
	if s.Filtered > 0 {
		text += fmt.Sprintf("; left out %d by %s", s.Filtered, filterVariable)
	}
	if s.Unsupported > 0 {
		text += fmt.Sprintf("; left out %d for other GPUs", s.Unsupported)
	}
	return text
}

const (
	// configsFolder is where, in the tests' folder, a harness may say which GPUs each test supports.
	configsFolder = "test_configs"
	// maxTests is the most that /sweep disagg reads.
	maxTests = 2000
)

func (c *Chain) planSCM() string {
	v := c.state.Variables
	text := fmt.Sprintf("Pin %s of %s, and select from %s the tests %s", v[branchVariable], c.repositoryAddress(), c.Stages.Test.Folder, strings.ReplaceAll(v[listVariable], "\n", " "))
	if v[filterVariable] != "" {
		text += fmt.Sprintf(" that match %q", v[filterVariable])
	}
	return text + "."
}

// scm pins the commit, and works out its tests, so that one with none is refused before the build.
func (c *Chain) scm(ctx context.Context) error {
	reader, err := c.fetchCommit(ctx)
	if err != nil {
		return err
	}
	defer reader.close()
	c.state.Commit = reader.commit
	c.state.CommitTime = reader.time
	c.printf("Commit: %s, of %s UTC", reader.commit, reader.time.Format(time.DateTime))
	folder := c.Stages.Test.Folder.clean()
	tree, err := reader.snapshot(ctx, folder)
	if err != nil {
		return err
	}
	list, err := c.readList(ctx, tree, folder)
	if err != nil {
		return err
	}
	c.state.Selection, err = selectTests(tree, folder, c.GPU, list, c.state.Variables, c.Profiles.Defaults)
	if err != nil {
		return err
	}
	c.printf("Selected %s:\n  %s", c.state.Selection, strings.Join(c.state.Selection.Nodes, "\n  "))
	return nil
}

// readList gives the text of the list: the variable's own, a file of the commit, or one on the cluster.
func (c *Chain) readList(ctx context.Context, tree *repo.Snapshot, folder string) (string, error) {
	switch list := c.state.Variables[listVariable]; {
	case len(tree.Paths()) == 0:
		return "", fmt.Errorf("the commit %.12s has no folder %s, so it would be built and then have no tests; test an older one, or change stages.test in the profiles", tree.Commit(), folder)
	case !isListFile(list):
		return list, nil
	case !path.IsAbs(list):
		return readText(tree, path.Join(folder, list), "correct "+listVariable)
	default:
		if err := c.connect(); err != nil {
			return "", err
		}
		return c.workspace().Output(ctx, `cat "$1"`, list)
	}
}

// selectTests narrows a list by the filter, and then to the tests that the GPU supports.
func selectTests(tree *repo.Snapshot, folder, gpu, list string, v, defaults Variables) (Selection, error) {
	listed := lists.Distinct(lists.Map(parseList(list), disagg.NodeOf))
	for _, node := range listed {
		if !nodePattern.MatchString(node) {
			return Selection{}, fmt.Errorf("the list's line %q is not one test; write test ids, or node ids such as test_a.py::test_b[x]", words.Clip(node, 120))
		}
	}
	listed = withoutContained(listed)
	filter := v[filterVariable]
	matching := lists.Filter(listed, func(node string) bool { return matchesFilter(filter, node) })
	switch {
	case len(listed) == 0:
		return Selection{}, fmt.Errorf("the list names no test; correct %s", listVariable)
	case len(matching) == 0:
		return Selection{}, fmt.Errorf("%s is %q, which none of the list's %s matches; change or clear it", filterVariable, filter, words.Count(len(listed), "test"))
	case len(matching) < len(listed) && filter == defaults[filterVariable] && v[listVariable] != defaults[listVariable]:
		return Selection{}, fmt.Errorf("%s has its default, %q, which leaves out %d of the tests that you listed; clear it, or put it in parentheses if you mean that",
			filterVariable, filter, len(listed)-len(matching))
	case len(matching) > maxTests:
		return Selection{}, fmt.Errorf("that is %d tests, and a chain takes %d; split the list", len(matching), maxTests)
	}
	nodes, err := disagg.Supported(tree, path.Join(folder, configsFolder), gpu, matching)
	if err != nil {
		return Selection{}, err
	}
	if len(nodes) == 0 {
		return Selection{}, fmt.Errorf("none of the tests supports %s; see metadata.supported_gpus in their configs, and choose GPUs with RUN_<GPU>", gpu)
	}
	if err := checkDistinct(lists.Map(nodes, func(node string) string { return junit.CaseOf(node).Name })); err != nil {
		return Selection{}, err
	}
	return Selection{Nodes: nodes, Filtered: len(listed) - len(matching), Unsupported: len(matching) - len(nodes)}, nil
}
