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
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

func newEntries(before, after string) ([]checks.Entry, error) {
	return checks.NewEntries(snapshot(files{logPath: before}), snapshot(files{logPath: after}), repo.DefaultSettings())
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

// FuzzChangelog holds the shortcuts of the reader to a parse of the whole file,
// and repairs and merges to their promises.
func FuzzChangelog(f *testing.F) {
	own := entry("wren-h200")
	for _, head := range []string{
		"", oldLog, oldLog + own, own + oldLog, crlf(oldLog + relinked(own, "TBD")), oldLog + "...\n", anchored + "- *first\n",
		oldLog + "- {config-keys: [wren-h20], description: [x]}", oldLog + "- config-keys:\r    - heron-b200\r  description:\r    - |\r      # x\r",
	} {
		f.Add(oldLog, head)
		f.Add(head, head+own)
	}
	isList := func(text string) bool {
		root, fault := yamldoc.Parse(logPath, []byte(text))
		return fault == nil && (root.Is(yamldoc.List) || root.Is(yamldoc.Null))
	}
	f.Fuzz(func(t *testing.T, base, head string) {
		if _, err := newEntries(base, head); isList(base) && isList(head) != (err == nil) {
			t.Fatalf("the head parses: %v, but its error is %v", isList(head), err)
		}
		p := change(bumped("wren-h200", "heron-b200"), head).from(logPath, base)
		if content, _, err := checks.Repair(p.input(t)); err == nil {
			requireRepaired(t, p, string(content))
		}
		if merged, err := checks.Merge(logPath, []byte(base), []byte(head), []byte(oldLog)); err == nil && isList(head) && !isList(string(merged)) {
			t.Fatalf("the merge does not parse:\n%s", merged)
		}
	})
}
