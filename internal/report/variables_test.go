package report_test

import (
	"fmt"
	"strings"
	"testing"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/report"
)

// withVariables is a verdict on a library in which so many variables are added, and one more thing changes.
func withVariables(count int, covered bool) *checks.Verdict {
	key := diffscan.Key{Name: "wren", Reasons: []diffscan.Reason{{Path: "lib.sh", Line: 99, Detail: "adds --fuse"}}}
	v := &checks.Verdict{}
	for i := range count {
		name := fmt.Sprint("FAST", i)
		reason := diffscan.Reason{Path: "lib.sh", Line: i + 1, Detail: "adds " + name + "=1"}
		key.Reasons = append(key.Reasons, reason)
		v.Variables = append(v.Variables, checks.Variable{VariableChange: diffscan.VariableChange{Reason: reason, Name: name, Keys: []string{"wren"}}, Covered: covered})
		if !covered {
			v.Problems = append(v.Problems, checks.Problem{Level: checks.Failure, Path: reason.Path, Line: reason.Line, Message: name + " needs an entry", Variable: name})
		}
	}
	v.Advisory = []diffscan.Key{key}
	return v
}

func TestVariablesAreNeverSaidToNeedNoEntry(t *testing.T) {
	for title, v := range map[string]*checks.Verdict{
		"No changelog entry covers the environment variable FAST0": withVariables(1, false),
		"No changelog entry covers 50 environment variables":       withVariables(50, false),
		"The changelog covers 2 environment variables":             withVariables(2, true),
	} {
		check := report.ChangelogCheck(v, report.Place{})
		if check.Title != title {
			t.Errorf("got %q, want %q", check.Title, title)
		}
		for _, page := range []string{check.Summary, report.CheckText(v, "log")} {
			isListedOnce := strings.Count(page, "adds FAST0=1") == 1 && strings.Contains(page, "adds --fuse")
			if !isListedOnce || strings.Contains(page, "no entry") || strings.Count(page, "needs an entry") > 3 {
				t.Errorf("under %q:\n%s", title, page)
			}
		}
	}
}

func TestManyVariablesAreCountedButAllAnnotated(t *testing.T) {
	check := report.ChangelogCheck(withVariables(50, false), report.Place{})
	if !strings.Contains(check.Summary, "the same goes for FAST3, FAST4, FAST5, FAST6, FAST7 and 42 more") || len(check.Annotations) != 50 {
		t.Errorf("%d annotations, with:\n%s", len(check.Annotations), check.Summary)
	}
}
