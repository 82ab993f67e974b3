package disagg

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxTests bounds a list of tests, which travels in one environment variable.
const maxTests = 300

// Test is a test that a pipeline will run.
type Test struct {
	// ID is TYPE_CATEGORY_NAME, after the path of its config.
	ID string `json:"id"`
	// Chains are the pipeline's GPUs that collect the test.
	Chains []string `json:"chains"`
	// GPUs is how many the test uses while it runs, or 0 if its config does not say.
	GPUs int `json:"gpus,omitempty"`
}

const testClass = "test_disagg.py::TestDisaggBenchmark::"

// testFunctions name the test function of each category.
var testFunctions = map[string]string{"perf": "test_benchmark", "accuracy": "test_accuracy", "stress": "test_stress"}

var (
	idPattern   = regexp.MustCompile(`^\w+?_(perf|accuracy|stress)_[\w.+-]+$`)
	nodePattern = regexp.MustCompile(`^(?:` + regexp.QuoteMeta(testClass) + `)?test_\w+\[(.+)\]$`)
)

func validID(id string) bool { return len(id) < maxNameLength && idPattern.MatchString(id) }

// category is that of a valid id, and otherwise "".
func category(id string) string {
	if m := idPattern.FindStringSubmatch(id); m != nil {
		return m[1]
	}
	return ""
}

// NodeOf is pytest's name for a test id, and leaves other text as it is.
func NodeOf(id string) string {
	if !validID(id) {
		return id
	}
	return nodeList([]string{id})
}

// IDOfNode takes the test id out of pytest's name for a test, and leaves other text as it is.
func IDOfNode(node string) string {
	if m := nodePattern.FindStringSubmatch(node); m != nil && validID(m[1]) {
		return m[1]
	}
	return node
}

// nodeList writes valid ids as the pipeline reads a list: one node id a line.
func nodeList(ids []string) string {
	var nodes []string
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		nodes = append(nodes, fmt.Sprintf("%s%s[%s]", testClass, testFunctions[category(id)], id))
	}
	return strings.Join(nodes, "\n")
}

// idsOfList reads the ids in a list. pytest matches whole lines, so other lines are ignored.
func idsOfList(list string) []string {
	var ids []string
	for line := range strings.Lines(list) {
		line = strings.TrimSpace(line)
		if id := IDOfNode(line); validID(id) && nodeList([]string{id}) == line {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func idsOf(tests []Test) []string {
	ids := make([]string, len(tests))
	for i, test := range tests {
		ids[i] = test.ID
	}
	return ids
}
