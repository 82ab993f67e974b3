package pipeline

import (
	"errors"
	"fmt"
	"slices"

	"sweepbot/internal/disagg"
	"sweepbot/internal/junit"
	"sweepbot/internal/lists"
	"sweepbot/internal/pipeline/slurm"
	"sweepbot/internal/words"
)

// TestResult is the outcome of a test, after all its rounds.
type TestResult = disagg.Result

// expectedFailure is the type that pytest gives the skip of a test that ran, and failed as it was marked to.
const expectedFailure = "pytest.xfail"

// completeRound makes a failure of each requested test that did not run, and leaves one case for each test.
func completeRound(reported []junit.Case, nodes []string, absence string) []junit.Case {
	var cases []junit.Case
	for _, c := range reported {
		if c.Skipped != nil && c.Skipped.Type != expectedFailure && !c.Failed() && slices.ContainsFunc(nodes, c.Is) {
			c.Failure = &junit.Detail{Message: "It was asked for, but skipped: " + c.Reason()}
			c.Skipped = nil
		}
		// pytest writes a second case for a test whose teardown fails.
		switch i := slices.IndexFunc(cases, func(other junit.Case) bool { return sameTest(c, other) }); {
		case i < 0:
			cases = append(cases, c)
		case !cases[i].Failed() && c.Failed():
			cases[i] = c
		}
	}
	for _, node := range nodes {
		if !slices.ContainsFunc(cases, func(c junit.Case) bool { return c.Is(node) }) {
			absent := junit.CaseOf(node)
			absent.Failure = &junit.Detail{Message: "It was asked for, but is not known to have run: " + absence}
			cases = append(cases, absent)
		}
	}
	return cases
}

func sameTest(a, b junit.Case) bool { return a.Class == b.Class && a.Name == b.Name }

// tally is each test's standing case, over the rounds so far.
type tally []tallied

type tallied struct {
	junit.Case
	// firstFailure is why it failed in an earlier round, if it did.
	firstFailure *string
}

// add lays a round over the earlier ones. A skip never replaces what is known.
func (t tally) add(round []junit.Case) tally {
	earlier := len(t)
	t = slices.Clone(t)
	for _, c := range round {
		// A test that was absent has our spelling of its class, which lacks the folders that pytest may put before it.
		i := slices.IndexFunc(t[:earlier], func(known tallied) bool { return sameTest(known.Case, c) })
		if i < 0 {
			i = slices.IndexFunc(t[:earlier], func(known tallied) bool { return known.Failed() && (c.Covers(known.Case) || known.Covers(c)) })
		}
		switch {
		case i < 0:
			t = append(t, tallied{Case: c})
		case !c.Failed() && !c.Passed():
		case t[i].Failed() && t[i].firstFailure == nil:
			t[i] = tallied{Case: c, firstFailure: new(t[i].Reason())}
		default:
			t[i].Case = c
		}
	}
	return t
}

func (t tally) cases() []junit.Case {
	return lists.Map(t, func(test tallied) junit.Case { return test.Case })
}

// failedOf narrows nodes to those that stand as failed.
func (t tally) failedOf(nodes []string) []string {
	return lists.Filter(nodes, func(node string) bool {
		return slices.ContainsFunc(t, func(test tallied) bool { return test.Failed() && test.Is(node) })
	})
}

func (t tally) results() []TestResult {
	return lists.Map(t, func(test tallied) TestResult {
		result := TestResult{ID: disagg.IDOfNode(test.Name), Outcome: disagg.Pass, Message: test.Reason()}
		switch {
		case test.Failed():
			result.Outcome = disagg.Fail
		case !test.Passed():
			result.Outcome = disagg.Skip
		case test.firstFailure != nil:
			result.Outcome = disagg.Flaky
			result.Message = *test.firstFailure
		}
		return result
	})
}

// judgeTests is nil if tests passed, none failed, and the harness's last round succeeded.
func judgeTests(tests []TestResult, lastRound slurm.Result) error {
	found := disagg.Results{Tests: tests}
	if failed := found.With(disagg.Fail); failed != nil {
		names := lists.Map(failed, func(test TestResult) string { return test.ID })
		return fmt.Errorf("%d of %s failed: %s", len(failed), words.Count(len(tests), "test"), words.List(names, 5))
	}
	if found.With(disagg.Pass, disagg.Flaky) == nil {
		return errors.New("no test passed")
	}
	if lastRound.ExitStatus != 0 {
		lastRound.Unschedulable = nil
		return fmt.Errorf("no test failed, but the harness did: %w", lastRound.Err())
	}
	return nil
}
