package checks_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"sweepbot/internal/checks"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// requireRepaired demands that the content passes the check and needs no more repair.
func requireRepaired(t failer, p pull, content string) {
	t.Helper()
	in := p.to(logPath, content).input(t)
	if verdict := evaluate(t, in); !verdict.Passed() {
		t.Fatalf("%q remain in:\n%s", outline(verdict), content)
	}
	if again, changed, err := checks.Repair(in); err != nil || changed || string(again) != content {
		t.Fatalf("a second repair of:\n%s\ngives error %v and:\n%s", content, err, again)
	}
}

func TestRepair(t *testing.T) {
	one, two := bumped("wren-h200"), bumped("wren-h200", "wren-b200")
	own, fresh, second := entry("wren-h200"), "\n"+suggested("wren-h200", imageBump), "\n"+suggested("wren-b200", imageBump)
	open := strings.TrimSuffix(oldLog, "\n")
	flow := "- {config-keys: [wren-h200], description: [Mine], pr-link: '" + ownLink + "'}\n"
	commented := edit(own, "", "  description:", "  # Why\n  description:")
	indent := func(text string) string {
		return strings.NewReplacer("\n-", "\n  -", "\n ", "\n   ").Replace("\n" + text)[1:]
	}
	others := relinked(entry("heron-b200"), repoURL+"/pull/41")
	for name, c := range map[string]struct {
		pull
		want string
	}{
		"nothing to do":    {change(one, oldLog+own), oldLog + own},
		"appends":          {change(one, oldLog), oldLog + fresh},
		"no changelog":     {change(one, absent).from(logPath, absent), fresh[1:]},
		"CRLF and a BOM":   {change(one, crlf(oldLog)).from(logPath, crlf(oldLog)), crlf(oldLog + fresh)},
		"open last line":   {change(one, open).from(logPath, open), oldLog + fresh},
		"own open line":    {change(one, oldLog+strings.TrimSuffix(own, "\n")), oldLog + own},
		"blank last line":  {change(one, oldLog+"  \n"), oldLog + "  \n" + fresh[1:]},
		"indented list":    {change(one, indent(oldLog)), indent(oldLog + fresh)},
		"the same change":  {change(two, oldLog+own), oldLog + entry("wren-h200", "wren-b200")},
		"before a comment": {change(two, crlf(oldLog+commented)), crlf(oldLog + edit(commented, "", "h200\n", "h200\n    - wren-b200\n"))},
		"another change": {
			change(edit(longerRange, "wren-b200:", "v1", "v2"), oldLog+own),
			oldLog + "\n" + suggested("wren-h200 wren-b200", "Mine", "wren-b200: "+imageBump),
		},
		"empty list":              {change(bumped("wren-b200"), "[]\n").from(logPath, "[]\n"), strings.TrimPrefix(second, "\n")},
		"own entry in flow style": {change(two, oldLog+flow), oldLog + flow + second},
		"own entry for evals":     {change(two, oldLog+own+"  evals-only: true\n"), oldLog + own + evalsOnly + "\n" + suggested("wren-h200 wren-b200", imageBump)},
		"own entry too narrow": {
			change(bumped("wren-h200", "heron-b200"), oldLog+own+onlyFixed), oldLog + own + onlyFixed + "\n" + suggested("heron-b200", imageBump),
		},
		"own entry too wide": {
			change(edit(one, "agentic", "[2, 4]", "[2]"), oldLog+own),
			oldLog + own + "\n" + limited(suggested("heron-b200", "Remove concurrency 4 (agentic TP8)"), "agentic-coding"),
		},
		"misspelt key":             {change(one, oldLog+entry("wren-h2000")), oldLog + own},
		"placeholder":              {change(one, oldLog+relinked(own, `"TBD" # TBD, later`)), oldLog + relinked(own, `"`+ownLink+`" # TBD, later`)},
		"empty link":               {change(one, oldLog+relinked(own, `""`)), oldLog + own},
		"no link":                  {change(one, oldLog+edit(own, "", "  pr-link: "+ownLink+"\n", "")), oldLog + own},
		"copied link":              {change(one, oldLog+relinked(own, repoURL+"/pull/9")), oldLog + own},
		"another's entry":          {change(one, oldLog+others), oldLog + others + fresh},
		"number not known":         {change(one, oldLog+relinked(own, "TBD")).locally(), oldLog + relinked(own, "TBD")},
		"an old placeholder stays": {change(one, relinked(own, "TBD")).from(logPath, relinked(own, "TBD")), relinked(own, "TBD") + fresh},
	} {
		t.Run(name, func(t *testing.T) {
			content, changed, err := checks.Repair(c.input(t))
			if diff := cmp.Diff(c.want, string(content)); err != nil || diff != "" || changed != (c.want != c.head[logPath]) {
				t.Fatalf("changed: %v, error: %v; (-want +got):\n%s", changed, err, diff)
			}
			requireRepaired(t, c.pull, c.want)
		})
	}
}

func TestRepairRefuses(t *testing.T) {
	one := bumped("wren-h200")
	for want, p := range map[string]pull{
		"by hand first: not valid YAML": change(one, oldLog+"- [\n"),
		"is deleted":                    change(one, ""),
		`"zzz" matches no config key`:   change(one, oldLog+entry("zzz")),
		masterPath + ":14:":             change(edit(master, "", "64 }", "64 ]"), oldLog),
		"cannot be appended":            change(one, "[] # none\n").from(logPath, "[] # none\n"),
		"remove append-only, or split":  change(edit(longerRange, "wren-b200:", "v1", "v2"), oldLog+entry("wren-h200")+appendOnly).under(recentProcessor),
		"must name a key that remains":  change("", oldLog).under(earlyProcessor).with(strictRemovals),
		"an old line is changed":        change(master, edit(oldLog, "", "pull/9", "pull/10")).under(earlyProcessor),
		"gains no entry":                change(master, oldLog+"# Mine\n").under(earlyProcessor),
		"larger than 8 MiB":             change(one, strings.Repeat("#", repo.MaxFileSize+1)),
	} {
		_, changed, err := checks.Repair(p.input(t))
		if fault, ok := errors.AsType[*yamldoc.Error](err); !ok || changed || !strings.Contains(fault.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRepairPassesOverWaivedFailures(t *testing.T) {
	in := change(bumped("wren-h200"), "").input(t)
	in.Waivers = []checks.Waiver{{Findings: change(master, "").verdict(t).Findings()}}
	if content, _, err := checks.Repair(in); err != nil || string(content) != suggested("wren-h200", imageBump) {
		t.Errorf("error %v, content:\n%s", err, content)
	}
}

// anyPull draws edits to the configs, with any text in them, and entries that cover some.
var anyPull = rapid.Custom(func(t *rapid.T) pull {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	anyText := func() string {
		return strconv.Quote(pick("x", "yes", "1", "*", "- ", "#", "a: ") + rapid.StringN(0, 6, -1).Draw(t, "text"))
	}
	var configs, log strings.Builder
	processor := pick("", earlyProcessor, recentProcessor)
	for i, text := range []string{wrenH200, wrenB200, heron} {
		key, _, _ := strings.Cut(text, ":")
		choices := []string{
			text, edit(text, "", "v1", "v2"), edit(text, "", "serve:v1", anyText()), edit(text, "", "end: 64", "end: 128"),
			edit(text, "", "end: 64", "end: 32"), text + edit(text, "", key, anyText()[:2]+fmt.Sprint(i)+anyText()[1:]),
		}
		if i > 0 {
			choices = append(choices, "")
		}
		chosen := pick(choices...)
		configs.WriteString(chosen)
		if chosen == "" && processor != "" {
			continue // Pasting cannot take a removed key's name out again.
		}
		own := relinked(entry(key), pick(ownLink, repoURL+"/pull/XXX"))
		if processor != earlyProcessor { // It knows no optional field.
			own += pick("", onlyFixed, evalsOnly)
		}
		log.WriteString(pick("", own))
	}
	layout := rapid.SampledFrom([]func(string) string{
		strings.Clone, crlf, strings.TrimSpace, strings.NewReplacer("    - ", "  - ", "\n\n", "\n").Replace,
	}).Draw(t, "layout")
	old := pick("", oldLog, oldLog+"# The end\n")
	p := change(configs.String(), layout(old+log.String())).from(logPath, layout(old)).under(processor)
	if p.processor != "" && !strings.HasSuffix(layout(old), "\n") {
		p.processor = "" // It would refuse any entry after an open line.
	}
	if rapid.Bool().Draw(t, "strict") {
		p = p.with(strictRemovals)
	}
	p.local = rapid.Bool().Draw(t, "local")
	return p
})

func TestPastingOrRepairingMakesTheCheckPass(t *testing.T) {
	for seed := range 300 {
		p := anyPull.Example(seed)
		before := p.head[logPath]
		if pasted := p.to(logPath, before+p.verdict(t).Suggestion).verdict(t); !pasted.Passed() || pasted.Suggestion != "" {
			t.Fatalf("seed %d: pasting leaves %q", seed, outline(pasted))
		}
		content, _, err := checks.Repair(p.input(t))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		requireRepaired(t, p, string(content))
		if !strings.HasPrefix(string(content), p.base[logPath]) || !isSubsequence(strings.ReplaceAll(before, "XXX", ""), string(content)) {
			t.Fatalf("seed %d: bytes of:\n%s\nare lost in:\n%s", seed, before, content)
		}
	}
}

func isSubsequence(part, whole string) bool {
	for i := range len(whole) {
		part = strings.TrimPrefix(part, whole[i:i+1])
	}
	return part == ""
}
