package checks_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/diffscan"
)

// suggested is an entry as the fixture's changelog lays it out.
func suggested(keys string, description ...string) string {
	return edit(entry(strings.Fields(keys)...)[1:], "", "Mine", strings.Join(description, "\"\n    - \""))
}

func limited(text, scenario string) string {
	return edit(text, "", "  description:", "  scenario-type:\n    - "+scenario+"\n  description:")
}

const (
	imageBump  = "Update image from v1 to v2"
	longerConc = "Update conc-end from 64 to 128 (8k1k TP4)"
)

func TestSuggestion(t *testing.T) {
	agentic := change(edit(master, "agentic", "tp: 8", "tp: 4"), oldLog)
	const agenticEdit, standIn = "Update tp from 8 to 4 (agentic TP4)", "wren-b200 is named only because an entry must name a key that still exists"
	compact := strings.NewReplacer("    - ", "  - ", "\n\n", "\n")
	for name, c := range map[string]struct {
		pull
		want string
		jobs int
	}{
		"covered": {change(longerRange, oldLog+entry("wren-h200")), "", 0},
		"grouped by what happened": {
			change(edit(bumped("wren-b200", "heron-b200"), "", "end: 64", "end: 128")+config("lark", "h200"), oldLog),
			suggested("wren-h200", longerConc) + "\n" + suggested("wren-b200 heron-b200", imageBump) + "\n" +
				suggested("lark-h200", "Add lark-h200: org/lark on cluster:h200 with serve:v1, 3 points"), 4 + 8 + 3,
		},
		"evals are counted":    {change(bumped("wren-h200"), oldLog).under(recentProcessor), suggested("wren-h200", imageBump), 3 + 2},
		"before agentic evals": {change(bumped("heron-b200"), oldLog).under(recentProcessor), suggested("heron-b200", imageBump), 5 + 2},
		"agentic evals":        {change(bumped("heron-b200"), oldLog).under(recentProcessor + "agentic_evals = []"), suggested("heron-b200", imageBump), 5 + 3},
		"one scenario":         {agentic, limited(suggested("heron-b200", agenticEdit), "agentic-coding"), 2},
		"before scenario-type": {agentic.under(earlyProcessor), suggested("heron-b200", agenticEdit), 5},
		"the scenario left out": {
			change(bumped("heron-b200"), oldLog+entry("heron-b200")+onlyAgentic), limited(suggested("heron-b200", imageBump), "fixed-seq-len"), 3,
		},

		"only new points":    {change(longerRange, oldLog).under(recentProcessor), suggested("wren-h200", longerConc) + appendOnly, 1},
		"before append-only": {change(longerRange, oldLog).under(earlyProcessor), suggested("wren-h200", longerConc), 4},
		"new points beside an ordinary entry": {
			change(longerRange, oldLog+entry("wren-b200")).under(recentProcessor), suggested("wren-h200", longerConc), 4 + 2,
		},
		"new points beside a reshape": {
			change(edit(longerRange, "wren-b200:", "tp: 4", "tp: 4, ep: 1"), oldLog).under(recentProcessor), suggested("wren-h200", longerConc), 4 + 2,
		},
		"points on a new curve": {
			change(wrenH200+"      - { tp: 4, spec-decoding: mtp, conc-list: [4] }\n"+withoutH200, oldLog).under(recentProcessor),
			suggested("wren-h200", "Add TP4 mtp at concurrency 4 (8k1k)"), 4 + 2,
		},

		"removal":                             {change(withoutH200, oldLog), suggested("wren-h200", "Remove wren-h200"), 0},
		"removal as a warning":                {change(withoutH200, oldLog).with(lenientRemovals), "", 0},
		"removal where every entry runs jobs": {change(withoutH200, oldLog).under(recentProcessor), "", 0},
		"removal for a processor":             {change(withoutH200, oldLog).under(recentProcessor).with(strictRemovals), suggested("wren-b200", "Remove wren-h200", standIn) + "  evals-only: true\n", 2},
		"removal beside a change": {
			change(edit(withoutH200, "", "v1", "v2"), oldLog).under(earlyProcessor), suggested("wren-b200", imageBump, "Remove wren-h200"), 3,
		},

		"unreadable config":    {change(edit(master, "", "64 }", "64 ]"), oldLog), "", 0},
		"unreadable changelog": {change(longerRange, oldLog+"- [\n"), "", 0},
		"unknown number":       {change(longerRange, oldLog).locally(), relinked(suggested("wren-h200", longerConc), repoURL+"/pull/XXX"), 4},
		"the file's style": {
			change(bumped("wren-h200"), compact.Replace(oldLog)), compact.Replace(suggested("wren-h200", imageBump)), 3,
		},
		"description as text": {
			change(bumped("wren-h200"), oldLog).under(earlyProcessor).from(textSchema()),
			"- config-keys:\n    - wren-h200\n  description: \"- " + imageBump + `\nPR: ` + ownLink + "\"\n", 3,
		},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := c.verdict(t)
			if diff := cmp.Diff(c.want, verdict.Suggestion); diff != "" || verdict.SuggestionJobs != c.jobs {
				t.Errorf("%d jobs, want %d; (-want +got):\n%s", verdict.SuggestionJobs, c.jobs, diff)
			}
		})
	}
}

func TestDescriptions(t *testing.T) {
	const title = "[WIP] perf(wren): capture graphs for mixed batches [skip-sweep] (#42)"
	const clean = "Capture graphs for mixed batches"
	const script = "export FAST=1\npip install --quiet x\nsizes=$(seq 4)\nserve --batch 8 --eager\n"
	for name, c := range map[string]struct {
		old, replacement, title string
		want                    []string
	}{
		"flags":                 {"--batch 8 --eager", `--batch 16 --graph "full" --fuse`, title, []string{"Update --batch from 8 to 16", "Add --graph full, --fuse", "Remove --eager"}},
		"a variable":            {"FAST=1", "FAST=0", title, []string{"Update FAST from 1 to 0"}},
		"a computed flag":       {"--batch 8", "--batch $((CONC * 2))", title, []string{"Change --batch"}},
		"only code":             {"seq 4", "seq 8", title, []string{clean}},
		"a computed variable":   {"FAST=1", "FAST=$(nproc)", title, []string{clean}},
		"the flag of a chore":   {"--quiet", "--no-deps", title, []string{clean}},
		"code and a flag":       {"4)\nserve", "8)\nserve --fuse", title, []string{clean, "Add --fuse"}},
		"only code, no title":   {"seq 4", "seq 8", "", []string{"Update wren.sh"}},
		"a title of tags alone": {"seq 4", "seq 8", "[WIP]", []string{"Update wren.sh"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := pull{}.from("runners/launch_h200.sh", "bash benchmarks/$MODEL_PREFIX.sh\n").from("benchmarks/wren.sh", script)
			in := p.to("benchmarks/wren.sh", edit(script, "", c.old, c.replacement)).input(t)
			in.Title = c.title
			if diff := cmp.Diff(suggested("wren-h200", c.want...), evaluate(t, in).Suggestion); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestKeysWithNothingReadableShareOneEntry(t *testing.T) {
	in := pull{}.input(t)
	in.Title = "Retune Wren"
	for _, key := range []string{"wren-h200", "wren-b200"} {
		reason := diffscan.Reason{Path: key + ".sh", Detail: "adds FAST=1 to " + key}
		in.Impact.Direct = append(in.Impact.Direct, diffscan.Key{Name: key, Change: diffscan.Changed, Reasons: []diffscan.Reason{reason}})
	}
	if diff := cmp.Diff(suggested("wren-h200 wren-b200", in.Title), evaluate(t, in).Suggestion); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAChangeThatOnlyEvalsReceive(t *testing.T) {
	own := oldLog + entry("wren-h200")
	for name, c := range map[string]struct {
		pull
		problem, suggestion string
	}{
		"no entry":          {change(master, oldLog).under(recentProcessor), "the evals of wren-h200 change, but no new entry", suggested("wren-h200", "Update eval.sh") + evalsOnly},
		"before evals-only": {change(master, oldLog).under(earlyProcessor), "the evals of wren-h200 change", suggested("wren-h200", "Update eval.sh")},
		"no evals":          {change(master, own+"  no-evals: true\n"), "its entry runs none", suggested("wren-h200", "Update eval.sh") + evalsOnly},
		"evals only":        {pull: change(master, own+evalsOnly)},
		"all evals":         {pull: change(master, own+"  all-evals: true\n")},
		"an ordinary entry": {pull: change(master, own)},
	} {
		t.Run(name, func(t *testing.T) {
			in := c.input(t)
			in.Impact.Direct = []diffscan.Key{{
				Name: "wren-h200", Change: diffscan.Changed, Evals: in.Impact.Head.Config("wren-h200").Points(), Reasons: []diffscan.Reason{{Path: "eval.sh"}},
			}}
			verdict := evaluate(t, in)
			if verdict.Passed() != (c.problem == "") || !strings.Contains(strings.Join(outline(verdict), ""), c.problem) || verdict.Suggestion != c.suggestion {
				t.Errorf("%q, with:\n%s", outline(verdict), verdict.Suggestion)
			}
		})
	}
}
