package disagg

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/results"
)

// Retry plans new pipelines for what did not pass on some GPUs, or on all where
// none is named. The chains are the pipeline's own, with its earlier retries laid
// over them. A chain sends its failed tests, or the whole selection again where
// they are unknown; chains with the same list share a pipeline.
func Retry(p Pipeline, chains []Chain, named []string) ([]Pipeline, error) {
	gpus, err := PickGPUs(named, p.GPUs)
	if err != nil {
		return nil, err
	}
	var lists, reasons []string
	sharing := map[string][]string{}
	for _, gpu := range gpus {
		ids, err := p.FailedTests(ChainOf(chains, gpu))
		if err != nil {
			reasons = append(reasons, gpu+" "+err.Error())
			continue
		}
		list := nodeList(ids)
		if sharing[list] == nil {
			lists = append(lists, list)
		}
		sharing[list] = append(sharing[list], gpu)
	}
	if lists == nil {
		return nil, fmt.Errorf("there is nothing to retry: %s", strings.Join(reasons, "; "))
	}
	pipelines := make([]Pipeline, len(lists))
	for i, list := range lists {
		pipelines[i] = p.again(sharing[list], list)
		for _, reason := range reasons {
			pipelines[i].warn("Not retried: %s.", reason)
		}
	}
	return pipelines, nil
}

// FailedTests lists a chain's failed tests. It returns none to ask for the whole
// selection, and an error that ends the sentence "GB200 …" to ask for nothing.
func (p Pipeline) FailedTests(c Chain) ([]string, error) {
	switch failed := c.With(Fail); {
	case !c.Ended():
		return nil, errors.New("is still running")
	case c.Partial || p.RanOtherCommit(c) || c.With(Pass, Flaky, Fail) == nil:
		return nil, nil
	case c.Passed():
		return nil, errors.New("has passed")
	case failed == nil:
		return nil, errors.New("has no failed test, though its test job did not succeed; that job's log has the cause")
	case len(failed) > maxTests || slices.ContainsFunc(failed, func(r Result) bool { return !p.mayRun(r.ID) }):
		return nil, nil // Such as pytest failing to collect the tests at all.
	default:
		ids := make([]string, len(failed))
		for i, test := range failed {
			ids[i] = test.ID
		}
		return ids, nil
	}
}

// mayRun keeps a name from an archive from reaching a shell, or widening what was approved.
func (p Pipeline) mayRun(id string) bool {
	return validID(id) && (p.Tests == nil || slices.Contains(idsOf(p.Tests), id))
}

// again is the pipeline on some chains, with a list of its own unless that is "".
func (p Pipeline) again(gpus []string, list string) Pipeline {
	retry := p.on(gpus)
	retry.Warnings = nil
	retry.warnOfVariables()
	if !fullSHA.MatchString(p.Revision()) {
		retry.warn("The branch %s is fetched anew, and may have moved.", p.Revision())
	}
	if list == "" {
		return retry
	}
	retry.Variables[testList], retry.Variables[testModel] = list, ""
	retry.Tests, retry.Inferred = nil, false
	for _, id := range idsOfList(list) {
		test := Test{ID: id, Chains: gpus}
		if i := slices.Index(idsOf(p.Tests), id); i >= 0 {
			test.GPUs = p.Tests[i].GPUs
		}
		retry.Tests = append(retry.Tests, test)
	}
	return retry
}

// Overlay lays a retry's chains over the earlier ones. A retried chain shows the
// retry's stages and the results of both, and a test that passes now is flaky.
func Overlay(earlier, retried []Chain) []Chain {
	chains := slices.Clone(earlier)
	for _, later := range retried {
		if i := indexOf(chains, later.GPU); i >= 0 {
			later.Results = overlayResults(chains[i].Results, later.Results)
			chains[i] = later
		} else {
			chains = append(chains, later)
		}
	}
	return chains
}

func overlayResults(earlier, later Results) Results {
	switch {
	case later.Tests == nil:
		earlier.From = later.From
		earlier.Unread = later.Unread
		earlier.Problems = later.Problems
		// With no failure left standing, the retry's green job alone would make a pass.
		earlier.Partial = earlier.Partial || earlier.With(Fail) == nil
		return earlier
	case earlier.Partial || differ(earlier.Commit, later.Commit):
		return later
	}
	passed := earlier.PassedIDs()
	remeasured := map[string]bool{}
	for _, row := range later.Rows {
		remeasured[row.Labels["test"]] = true
	}
	kept := slices.DeleteFunc(slices.Clone(earlier.Rows), func(row results.Row) bool {
		return remeasured[row.Labels["test"]] || !passed[row.Labels["test"]]
	})
	// A failure that is no test, such as one of collection, is answered by tests having run.
	tests := slices.DeleteFunc(slices.Clone(earlier.Tests), func(r Result) bool { return r.Outcome == Fail && !validID(r.ID) })
	later.Tests = overlayTests(tests, later.Tests)
	later.Rows = append(kept, later.Rows...)
	return later
}

func overlayTests(earlier, later []Result) []Result {
	tests := slices.Clone(earlier)
	for _, test := range later {
		switch i := slices.IndexFunc(tests, func(r Result) bool { return r.ID == test.ID }); {
		case i < 0:
			tests = append(tests, test)
		case test.Outcome == Skip:
		case test.Outcome == Pass && (tests[i].Outcome == Fail || tests[i].Outcome == Flaky):
			tests[i].Outcome = Flaky
		default:
			tests[i] = test
		}
	}
	return tests
}
