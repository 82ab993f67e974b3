package checks_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

func newEntries(before, after string) ([]checks.Entry, error) {
	impact, err := diffscan.Scan(snapshot(files{logPath: before}), snapshot(files{logPath: after}), repo.DefaultSettings())
	if err != nil {
		return nil, err
	}
	return checks.NewEntries(impact)
}

func TestNewEntries(t *testing.T) {
	got, err := newEntries(oldLog, oldLog+entry("a", "b*")+onlyAgentic+appendOnly+entry("c")+"  evals-only: yes\n  all-evals: true\n  eval-min-prefill-ep: '8'\n")
	want := []checks.Entry{
		{Keys: []string{"a", "b*"}, Description: []string{"Mine"}, Link: ownLink, Scenarios: []string{"agentic-coding"}, AppendOnly: true, Line: 14},
		{Keys: []string{"c"}, Description: []string{"Mine"}, Link: ownLink, EvalsOnly: true, AllEvals: true, EvalMinPrefillEP: 8, Line: 23},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v; (-want +got):\n%s", err, diff)
	}
}

func TestNewEntriesOfAnUnreadableChangelog(t *testing.T) {
	for text, want := range map[string]string{
		oldLog + "- [\n":      "not valid YAML",
		"entries:\n" + oldLog: "must be a list",
		oldLog + strings.Repeat("#", repo.MaxFileSize): "larger than 8 MiB",
	} {
		_, err := newEntries(oldLog, text)
		if fault, ok := errors.AsType[*yamldoc.Error](err); !ok || !strings.Contains(fault.Message, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNamesAgreesWithARegularExpression(t *testing.T) {
	for seed := range 2000 {
		pattern, key := rapid.StringMatching(`[ab*.?]{0,5}`).Example(seed), rapid.StringMatching(`[ab.]{0,4}`).Example(seed+1)
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(key)
		if got := (checks.Entry{Keys: []string{pattern}}).Names(key); got != want {
			t.Fatalf("%q names %q: %v", pattern, key, got)
		}
	}
}

func TestChangelogsPastTheLimitsAreNotReadInParts(t *testing.T) {
	for _, dense := range []string{
		strings.Repeat("- ["+strings.Repeat("a,", 999)+"]\n", yamldoc.MaxMarks/1000), strings.Repeat("- a\n", 20_001), strings.Repeat("-\n", 2*yamldoc.MaxMarks),
	} {
		if _, err := newEntries(oldLog, oldLog+dense); err == nil || !strings.Contains(err.Error(), "split it") {
			t.Errorf("reading gives %v", err)
		}
		if _, err := checks.Merge(logPath, []byte(oldLog), []byte(oldLog+dense), []byte(oldLog)); err == nil || !strings.Contains(err.Error(), "by hand") {
			t.Errorf("merging gives %v", err)
		}
	}
}

func BenchmarkEvaluateAnAppend(b *testing.B) {
	for _, size := range []int{800, 8000} {
		b.Run(fmt.Sprint(size, " entries"), func(b *testing.B) {
			log := strings.Repeat(edit(entry("heron-b200"), "", "Mine", strings.Repeat("word ", 80)), size)
			in := change(bumped("wren-h200"), log+entry("wren-h200")).from(logPath, log).input(b)
			for b.Loop() {
				evaluate(b, in)
			}
		})
	}
}

func FuzzChangelog(f *testing.F) {
	own := entry("wren-h200")
	for _, head := range []string{
		"", oldLog, oldLog + own, own + oldLog, crlf(oldLog + relinked(own, "TBD")), oldLog + "...\n", anchored + "- *first\n",
		oldLog + "- {config-keys: [wren-h20], description: [x]}", oldLog + "- config-keys:\r    - heron-b200\r  description:\r    - |\r      # x\r",
	} {
		f.Add(oldLog, head)
		f.Add(head, head+own)
	}
	f.Fuzz(func(t *testing.T, base, head string) { requirePromises(t, base, head) })
}

// Whole lines reach further into YAML's grammar than a fuzzer's bytes do.
func TestChangelogsWithStrayLines(t *testing.T) {
	stray := rapid.SampledFrom([]string{
		"", "", "\n", "\t\n", "# c\n", "      # c\n", "---\n", "...\n", "-\n", "- a\n", "- \"a\n", "- b\"\n", "- [\n", "]\n", "  - b\n", "    - |\n", "    - &a a\n",
		"    - *a\n", "    - wren-h20\n", "  pr-link:\n", "  description: >\n", "a: b\n", "  <<: *a\n", "- &a\n", "=======\n", "\r", "\u2028", "- config-keys:\n",
		"  by: me\n", "  description: x\n",
	})
	disturbed := func(t *rapid.T, text string) string {
		lines := strings.SplitAfter(text+"\n", "\n")
		for range rapid.IntRange(0, 3).Draw(t, "edits") {
			at := rapid.IntRange(0, len(lines)-1).Draw(t, "line")
			lines[at] = stray.Draw(t, "text") + rapid.SampledFrom([]string{lines[at], ""}).Draw(t, "rest")
		}
		return strings.Join(lines, "")
	}
	versions := rapid.Custom(func(t *rapid.T) [2]string {
		base := disturbed(t, oldLog+entry("wren-b200")+entry("wren-*"))
		own := disturbed(t, relinked(entry("wren-h200"), "TBD"))
		return [2]string{base, rapid.SampledFrom([]string{base + own, own + base, disturbed(t, base) + own}).Draw(t, "head")}
	})
	for seed := range 500 {
		v := versions.Example(seed)
		requirePromises(t, v[0], v[1])
	}
}

// requirePromises holds the reader's shortcuts to a parse of the whole file,
// and demands that what is repaired passes and what is merged parses.
func requirePromises(t *testing.T, base, head string) {
	t.Helper()
	isList := func(text string) bool {
		root, fault := yamldoc.Parse(logPath, []byte(text))
		return fault == nil && (root.Is(yamldoc.List) || root.Is(yamldoc.Null))
	}
	if _, err := newEntries(base, head); isList(base) && isList(head) != (err == nil) {
		t.Fatalf("from %q\nto %q\nthe head parses: %v, but its error is %v", base, head, isList(head), err)
	}
	p := change(bumped("wren-h200", "heron-b200"), head).from(logPath, base)
	for _, p := range []pull{p, p.gated()} {
		if content, _, err := checks.Repair(p.input(t)); err == nil {
			requireRepaired(t, p, string(content))
		}
	}
	other := base + theirs
	if merged, err := checks.ResolveConflict(logPath, []byte(base), []byte(other), []byte(head)); err == nil && isList(other) && !isList(string(merged)) {
		t.Fatalf("from %q\nto %q\nthe merge does not parse: %q", base, head, merged)
	}
}
