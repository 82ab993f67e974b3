package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"sweepbot/internal/junit"
	"sweepbot/internal/lists"
	"sweepbot/internal/pipeline/slurm"
)

// reported has a case for each word. After a test's name, ! is a failure, ? a skip and ~ an expected failure.
func reported(words string) []junit.Case {
	return lists.Map(strings.Fields(words), func(word string) junit.Case {
		c := junit.Case{Class: "tests.disagg.t", Name: strings.TrimRight(word, "!?~")}
		switch word[len(word)-1] {
		case '!':
			c.Failure = &junit.Detail{Message: "boom"}
		case '?':
			c.Skipped = &junit.Detail{Message: "no model"}
		case '~':
			c.Skipped = &junit.Detail{Type: expectedFailure}
		}
		return c
	})
}

func TestRoundsOfTwoRequestedTests(t *testing.T) {
	for name, c := range map[string]struct {
		rounds        []string
		exit          int
		want, verdict string
	}{
		"both pass":                      {[]string{"a b"}, 0, "a passed, b passed", ""},
		"one passes when rerun":          {[]string{"a b!", "b!", "b"}, 0, "a passed, b flaky", ""},
		"one keeps failing":              {[]string{"a b!", "b!"}, 1, "a passed, b failed", "1 of 2 tests failed: b"},
		"one is not reported":            {[]string{"a"}, 0, "a passed, b failed", "failed: b"},
		"it is when rerun":               {[]string{"a", "b"}, 0, "a passed, b flaky", ""},
		"a rerun reports nothing":        {[]string{"a b!", ""}, 0, "a passed, b failed", "failed: b"},
		"one is skipped":                 {[]string{"a b?"}, 0, "a passed, b failed", "failed: b"},
		"a rerun skips it":               {[]string{"a b!", "b?"}, 0, "a passed, b failed", "failed: b"},
		"one fails as expected":          {[]string{"a b~"}, 0, "a passed, b skipped", ""},
		"both do":                        {[]string{"a~ b~"}, 0, "a skipped, b skipped", "no test passed"},
		"a teardown fails":               {[]string{"a b b!"}, 1, "a passed, b failed", "failed: b"},
		"another test fails":             {[]string{"a b c!"}, 1, "a passed, b passed, c failed", "failed: c"},
		"a rerun breaks the other":       {[]string{"a b!", "a! b"}, 1, "a failed, b flaky", "failed: a"},
		"the harness fails after a pass": {[]string{"a b"}, 3, "a passed, b passed", "no test failed, but the harness did: exit status 3"},
	} {
		var all tally
		nodes := []string{"t.py::a", "t.py::b"}
		for _, round := range c.rounds {
			all = all.add(completeRound(reported(round), nodes, "absent"))
			nodes = all.failedOf(nodes)
		}
		got := lists.Map(all.results(), func(r TestResult) string { return fmt.Sprint(r.ID, " ", r.Outcome) })
		expect(t, name, strings.Join(got, ", "), c.want)
		expectError(t, name, judgeTests(all.results(), slurm.Result{ExitStatus: c.exit}), c.verdict)
	}
}
