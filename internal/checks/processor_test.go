package checks_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/checks"
)

// gated gives a pull request a processor, and a validator around it.
func (p pull) gated() pull {
	return p.under(recentProcessor).from("utils/validate_perf_changelog.py", "validate()\n")
}

func TestWhatTheGateRefusesFailsAndIsRepaired(t *testing.T) {
	one, own := bumped("wren-h200"), entry("wren-h200")
	described := func(text string) string { return edit(own, "", "\n    - \"Mine\"", text) }
	first, second, _ := strings.Cut(oldLog, "\n\n")
	const note = "  # Not applied to the entry for heron-b200, wren-b200 (" + repoURL + "/pull/9): "
	const standIn = "wren-b200 is named only because an entry must name a key that still exists"
	withoutHeron := wrenH200 + wrenB200
	for name, c := range map[string]struct {
		pull
		problem, repaired string
		// failsAnyway means that it is a failure without a gate too.
		failsAnyway bool
	}{
		"unknown field":   {change(one, oldLog+own+"  notes:\n  - a\n"), `19: unknown field "notes"`, own + "  # notes:\n  # - a\n", false},
		"as the first":    {change(one, oldLog+edit(own, "", "- ", "- by: me\n  ")), "14: unknown field", edit(own, "", "- ", "- # by: me\n  "), false},
		"misspelt field":  {change(one, oldLog+own+"  scenario_type: [fixed-seq-len]\n"), "19: unknown field", own + onlyFixed, false},
		"a later field":   {change(one, oldLog+own+"  no-evals: true\n"), "19: utils/process_changelog.py does not know", own + "  # no-evals: true\n", false},
		"one text":        {change(one, oldLog+described(` "See #7" # why`)), "16: the description should be a list", described("\n    # why\n    - \"See #7\""), false},
		"a block of text": {change(one, oldLog+described(" |\n    - a\n    - b")), "16:", described("\n    - \"a\"\n    - \"b\""), false},
		"the link inside": {change(one, oldLog+edit(described(" |\n    - Mine\n    PR: "+ownLink), "", "  pr-link: "+ownLink+"\n", "")), "16:", own, false},
		"a bare number":   {change(one, oldLog+relinked(own, "42")), "18: utils/process_changelog.py takes only text", own, false},
		"no newline":      {change(one, oldLog+strings.TrimSuffix(own, "\n")), "0: the file does not end with a newline", own, false},
		"a removed key": {
			change(edit(withoutHeron, "", "v1", "v2"), oldLog+edit(own, "", "\n    - wren-h200", " [heron-*, wren-h200]")), "14: heron-* is removed",
			"\n" + suggested("wren-h200", "Mine", "Remove heron-b200"), false,
		},
		"only a removed key": {change(withoutH200, oldLog+own), "15: wren-h200 is removed", "\n" + suggested("wren-b200", "Mine", "Remove wren-h200", standIn) + evalsOnly, false},
		"an old link": {
			change(one, edit(oldLog, "", "pull/9", "pull/10")+own), "12: an old line is changed", own + note + "pr-link: " + repoURL + "/pull/10\n", false,
		},
		"old whitespace":  {change(one, edit(oldLog, "pull/7", "description:", "description: ")+own), "10: an old line is changed", own, false},
		"line ends":       {change(one, crlf(oldLog+own)), "1: an old line is changed", own, false},
		"another order":   {change(one, second+"\n"+first+"\n"+own), "2: an old line is changed or moved", own, false},
		"an old comment":  {change(one, edit(oldLog, "", "wren-*", "wren-* # all")+own), "2: an old line", own + "  # - wren-* # all\n", false},
		"only whitespace": {change(master, oldLog+"\n"), "0: the file changes but gains no entry", "", false},
		"deleted":         {change(one, first+"\n"+own), "0: the old entry for heron-b200", own, true},
		"a key slipped in": {
			change(one, edit(oldLog, "", "- heron-b200", "- heron-b200\n    - wren-h200")), "7: the old entry",
			"\n" + suggested("wren-h200", imageBump) + note + "- wren-h200\n", true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if verdict := c.verdict(t); verdict.Passed() == c.failsAnyway {
				t.Errorf("without a gate: %q", outline(verdict))
			}
			if problems := outline(c.gated().verdict(t)); problems == nil || !strings.HasPrefix(problems[0], failsInLog+c.problem) {
				t.Errorf("with a gate: %q", problems)
			}
			content, _, err := checks.Repair(c.gated().input(t))
			if diff := cmp.Diff(oldLog+c.repaired, string(content)); err != nil || diff != "" {
				t.Fatalf("error %v; (-want +got):\n%s", err, diff)
			}
			requireRepaired(t, c.gated(), string(content))
		})
	}
}

func TestTheGateIsReadClosely(t *testing.T) {
	one, own := bumped("wren-h200"), entry("wren-h200")
	packed, open := strings.ReplaceAll(oldLog, "\n\n", "\n"), strings.TrimSuffix(oldLog, "\n")
	const schema = "class ChangelogEntry(BaseModel):\n    description: list[str]\n    hot_fix: bool = Field(alias=\"hot-fix\")\n"
	expect(t, map[string]expectation{
		"a blank line may go": want(change(one, packed+own).gated()),
		"unless it may not":   want(change(one, packed+own).under("Deletions are not allowed"), failsInLog+"6: an old line is changed"),
		"a new entry takes an old line": want(change(one, edit(oldLog, "\n\n", "- config-keys:", own[1:]+"\n- config-keys: ")).gated(),
			failsInLog+"13: an old line is changed", warnsInLog+"7: this new entry comes before"),
		"no validator": want(change(one, oldLog+strings.TrimSuffix(own, "\n")).under(recentProcessor), warnsInLog+"0: the file does not end"),
		"a field newer than we are": want(change(one, oldLog+own+"  hot-fix: true\n").gated().from("utils/matrix_logic/validation.py", schema),
			warnsInLog+"19: sweepbot does not know hot-fix"),
		"an alias of an old text": want(change(one, anchored+edit(own, "", `"Mine"`, "*first")).from(logPath, anchored).gated(),
			failsInLog+"14: utils/process_changelog.py reads the new entries without the old ones"),
		"an open line in the base": want(change(one, oldLog+own).from(logPath, open).gated(), failsInLog+"12: the base branch's version lacks its final newline"),
		"left alone":               want(pull{}.from(logPath, open).gated().to("README.md", "Hello")),
	})
}

func TestRepairLeavesAWaivedEditToOldLines(t *testing.T) {
	log := edit(oldLog, "", "pull/9", "pull/10")
	in := change(bumped("wren-h200"), log).gated().input(t)
	in.Waivers = []checks.Waiver{{Findings: change(master, log).gated().verdict(t).Findings()}}
	if content, _, err := checks.Repair(in); err != nil || string(content) != log+"\n"+suggested("wren-h200", imageBump) {
		t.Errorf("error %v, content:\n%s", err, content)
	}
}

func TestRepairMentionsARemovalInTheOwnEntry(t *testing.T) {
	p := change(edit(withoutH200, "", "v1", "v2"), oldLog+entry("wren-b200")).gated().with(strictRemovals)
	if content, _, err := checks.Repair(p.input(t)); err != nil || string(content) != oldLog+"\n"+suggested("wren-b200", "Mine", "Remove wren-h200") {
		t.Errorf("error %v, content:\n%s", err, content)
	}
}
