package examples_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/examples"
)

func TestWorkflowIsTheShippedOne(t *testing.T) {
	shipped, err := os.ReadFile("../deploy/workflows/e2e-tests.yml")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(shipped), examples.Base()[".github/workflows/e2e-tests.yml"]); diff != "" {
		t.Errorf("copy deploy/workflows/e2e-tests.yml into examples/base (-shipped +example):\n%s", diff)
	}
}

func TestPullRequestOnlyAppendsToTheChangelog(t *testing.T) {
	added, kept := strings.CutPrefix(examples.PullRequest()["perf-changelog.yaml"], examples.Base()["perf-changelog.yaml"])
	if !kept || !strings.Contains(added, "heron-fp4-b200-sglang") || strings.Contains(added, "wren") {
		t.Errorf("want the old entries, then one that names Heron and forgets Wren; got:\n%s", added)
	}
}
