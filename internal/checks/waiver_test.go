package checks_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
)

func TestAWaiverCoversOnlyWhatItSaw(t *testing.T) {
	long := "serve:" + strings.Repeat("v", 200)
	bump := func(text, tag string) string { return edit(text, "wren-b200:", "serve:v1", long+tag) }
	waiver := checks.Waiver{By: "writer", Reason: "same build", Findings: change(bump(master, "a"), oldLog).verdict(t).Findings()}
	moved := edit(master, "wren-b200:", "conc-end: 64", "conc-end: 128")
	for name, c := range map[string]struct {
		pull
		passes bool
	}{
		"unrelated push":            {change(bump(master, "a"), oldLog).to("README.md", "Hello"), true},
		"moved lines":               {change("# GPUs\n"+bump(heron+wrenB200+wrenH200, "a"), oldLog), true},
		"rebase over the same key":  {change(bump(moved, "a"), oldLog+entry("wren-b200")).from(masterPath, moved).from(logPath, oldLog+entry("wren-b200")), true},
		"another key, covered":      {change(bump(longerRange, "a"), oldLog+entry("wren-h200")), true},
		"another key":               {change(bump(longerRange, "a"), oldLog), false},
		"the key changes further":   {change(bump(moved, "a"), oldLog), false},
		"beyond the reason's words": {change(bump(master, "b"), oldLog), false},
		"a deleted entry":           {change(bump(master, "a"), ""), false},
	} {
		t.Run(name, func(t *testing.T) {
			in := c.input(t)
			in.Waivers = []checks.Waiver{waiver}
			if verdict := evaluate(t, in); verdict.Passed() != c.passes || (len(verdict.Waived) == 1) != c.passes {
				t.Errorf("passed: %v, waived: %v", verdict.Passed(), verdict.Waived)
			}
		})
	}
}

func TestWaiversAddUp(t *testing.T) {
	waive := func(by string, keys ...string) checks.Waiver {
		return checks.Waiver{By: by, Findings: change(bumped(keys...), oldLog).verdict(t).Findings()}
	}
	in := change(bumped("wren-h200", "wren-b200"), oldLog).input(t)
	in.Waivers = []checks.Waiver{waive("first", "wren-h200"), waive("idle", "heron-b200"), waive("second", "wren-b200")}
	if diff := cmp.Diff([]checks.Waiver{in.Waivers[0], in.Waivers[2]}, evaluate(t, in).Waived); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAFindingFollowsEditsThatTheReasonsOnlyCount(t *testing.T) {
	const launcher = "runners/launch_h200.sh"
	findings := func(last string) []string {
		p := pull{}.from(launcher, "bash data/$MODEL_PREFIX.sh\n").from("data/last.txt", "0\n")
		script := ""
		for i := range 30 {
			name := fmt.Sprintf("data/%02d.txt", i)
			p, script = p.from(name, "old\n").to(name, "new\n"), script+"serve "+name+"\n"
		}
		p = p.from("data/wren.sh", script+"serve data/last.txt\n")
		in := p.to("data/last.txt", last).input(t)
		if len(in.Impact.Direct) != 1 || slices.ContainsFunc(in.Impact.Direct[0].Reasons, func(r diffscan.Reason) bool { return r.Path == "data/last.txt" }) {
			t.Fatalf("the last file is not hidden: %v", in.Impact.Direct)
		}
		return evaluate(t, in).Findings()
	}
	if slices.Equal(findings("1\n"), findings("2\n")) {
		t.Error("a further edit kept the finding")
	}
}

func TestAFindingFollowsTheEditToAScript(t *testing.T) {
	findings := func(before, after string) []string {
		in := pull{}.from("run.sh", before).to("run.sh", after).input(t)
		in.Impact.Direct = []diffscan.Key{{Name: "wren-h200", Change: diffscan.Changed, Reasons: []diffscan.Reason{{Path: "run.sh", Detail: "changes a command"}}}}
		return evaluate(t, in).Findings()
	}
	first := findings("serve 1\n", "serve 2\n")
	if rebased := findings("warm\nserve 1\n", "warm\n# Why\nserve 2\n"); !slices.Equal(first, rebased) {
		t.Error("a rebase changed the finding")
	}
	if further := findings("serve 1\n", "serve 3\n"); slices.Equal(first, further) {
		t.Error("a further edit kept the finding")
	}
}
