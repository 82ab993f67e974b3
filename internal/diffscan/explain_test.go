package diffscan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/repo"
)

func TestExplain(t *testing.T) {
	links, err := diffscan.Explain(repository(t).with(t, remove(heronMTP)).snapshot(), repo.DefaultSettings())
	check(t, err)

	crane, err := links.FilesOf("crane")
	check(t, err)
	const launcher, recipe = "runners/launch_rack-a.sh", "benchmarks/recipes/crane/low.yaml"
	want := []diffscan.Link{
		{Key: "crane", Path: launcher},
		{Key: "crane", Path: recipe, Via: []string{launcher}, Own: true},
		{Key: "crane", Path: "benchmarks/recipes/setup/crane-fixes.sh", Via: []string{launcher, recipe}, Own: true},
		{Key: "crane", Path: "benchmarks/recipes/crane/high.yaml", Via: []string{launcher}, Own: true},
	}
	if diff := cmp.Diff(want, crane); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	for name, want := range map[string]string{
		"./" + library:       "heron own=false missing=false; wren own=false missing=false",
		heronMTP:             "heron own=true missing=true",
		"benchmarks/agentic": "heron own=true missing=false",
		"benchmarks/retired": "",
	} {
		var got []string
		for _, link := range links.KeysOf(name) {
			got = append(got, fmt.Sprintf("%s own=%t missing=%t", link.Key, link.Own, link.Missing))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s: %s", name, got)
		}
	}

	if _, err := links.FilesOf("crame"); err == nil || !strings.Contains(err.Error(), `did you mean "crane"`) {
		t.Errorf("a misspelt key: %v", err)
	}
}
