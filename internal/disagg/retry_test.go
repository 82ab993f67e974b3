package disagg_test

import (
	"strings"
	"testing"

	"sweepbot/internal/disagg"
	fake "sweepbot/internal/fake/gitlab"
)

// ran is an ended chain whose test job failed if any of its tests did.
func ran(t *testing.T, gpu string, ids ...string) disagg.Chain {
	t.Helper()
	status, table := disagg.Succeeded, header
	for _, id := range ids {
		if strings.HasSuffix(id, "!") {
			status = disagg.Failed
		} else {
			table += line(id, 8, "1", "X")
		}
	}
	return collect(t, disagg.Pipeline{}, gpu, status, texts{envFile: config, xmlFile: junit(ids...), csvFile: table})
}

func describe(pipelines []disagg.Pipeline) (all []string) {
	for _, p := range pipelines {
		tests := strings.NewReplacer("test_disagg.py::TestDisaggBenchmark::test_benchmark[wideep_perf_", "", "]", "", "\n", "+").Replace(p.Variables[list])
		all = append(all, strings.Join([]string{p.Variables["RUN_GB200"], p.Variables["RUN_GB300"], "list=" + tests, "k=" + p.Filter()}, " "))
	}
	return all
}

func TestRetrySendsOnlyWhatFailed(t *testing.T) {
	p := plan(t, "--test-model kimi", nil)
	unbuilt := collect(t, p, "GB200", disagg.Failed, nil)
	running := p.Grid(jobs("GB300", disagg.Running), nil)[1]
	interrupted := collect(t, p, "GB200", disagg.Cancelled, texts{xmlFile: junit(a, b+"!")})
	strayed := ran(t, "GB200", a)
	strayed.Commit = "fffffff"
	passed := ran(t, "GB300", a)
	const whole = "true false list= k=kimi"
	for name, tc := range map[string]struct {
		chains      []disagg.Chain
		named, want []string
	}{
		"one chain failed":  {[]disagg.Chain{ran(t, "GB200", a, b+"!", c+"!"), passed}, nil, []string{"true false list=b+c k="}},
		"the same list":     {[]disagg.Chain{ran(t, "GB200", a+"!"), ran(t, "GB300", a+"!")}, nil, []string{"true true list=a k="}},
		"two lists":         {[]disagg.Chain{ran(t, "GB200", a+"!"), ran(t, "GB300", b+"!")}, nil, []string{"true false list=a k=", "false true list=b k="}},
		"one GPU named":     {[]disagg.Chain{ran(t, "GB200", a+"!"), ran(t, "GB300", b+"!")}, []string{"gb300"}, []string{"false true list=b k="}},
		"the other runs on": {[]disagg.Chain{ran(t, "GB200", a+"!"), running}, nil, []string{"true false list=a k="}},
		"never started":     {nil, nil, []string{"true true list= k=kimi"}},
		"no results":        {[]disagg.Chain{unbuilt, passed}, nil, []string{whole}},
		"interrupted":       {[]disagg.Chain{interrupted, passed}, nil, []string{whole}},
		"another commit":    {[]disagg.Chain{strayed, passed}, nil, []string{whole}},
		"a hostile name":    {[]disagg.Chain{ran(t, "GB200", "wideep_perf_$(id)!"), passed}, nil, []string{whole}},
		"a retry that never reached its tests": {
			disagg.Overlay([]disagg.Chain{ran(t, "GB200", a, b+"!"), passed}, []disagg.Chain{unbuilt}), nil, []string{"true false list=b k="},
		},
	} {
		retries, err := disagg.Retry(p, tc.chains, tc.named)
		expect(t, name+": error", err, nil)
		expect(t, name, describe(retries), tc.want)
		for _, retry := range retries {
			expect(t, name+": SHA", retry.Revision(), sha)
		}
	}
	expect(t, "the original", p, plan(t, "--test-model kimi", nil))
}

func TestRetryNeverWidensTheSelection(t *testing.T) {
	p := plan(t, "--gpu GB200 --test-list "+fake.KimiShort+" "+fake.LlamaWide, nil)
	retries, _ := disagg.Retry(p, []disagg.Chain{ran(t, "GB200", fake.LlamaDisagg+"!")}, nil)
	expect(t, "list", retries[0].Variables, p.Variables)
	retries, _ = disagg.Retry(p, []disagg.Chain{ran(t, "GB200", fake.KimiShort+"!", fake.LlamaWide)}, nil)
	expect(t, "tests", retries[0].Tests, []disagg.Test{{ID: fake.KimiShort, Chains: []string{"GB200"}, GPUs: 20}})
}

func TestRetrySaysWhyNot(t *testing.T) {
	p := plan(t, "", nil)
	chains := []disagg.Chain{ran(t, "GB200", a), p.Grid(jobs("GB300", disagg.Running), nil)[1]}
	_, err := disagg.Retry(p, chains, nil)
	expectText(t, err, "GB200 has passed; GB300 is still running")
	_, err = disagg.Retry(p, chains, []string{"H100"})
	expectText(t, err, `unknown GPU "H100"`)
	_, err = disagg.Retry(p, []disagg.Chain{collect(t, p, "GB200", disagg.Failed, texts{xmlFile: junit(a)})}, []string{"GB200"})
	expectText(t, err, "has no failed test")
}

func TestAPassOnRetryIsFlaky(t *testing.T) {
	earlier := []disagg.Chain{ran(t, "GB200", a, b+"!", c+"!"), ran(t, "GB300", a)}
	once := disagg.Overlay(earlier, []disagg.Chain{ran(t, "GB200", b, c+"!")})
	twice := disagg.Overlay(once, []disagg.Chain{ran(t, "GB200", c)})
	expect(t, "once", outcomes(once[0]), "a passed, b flaky boom, c failed boom")
	expect(t, "twice", outcomes(twice[0]), "a passed, b flaky boom, c flaky boom")
	expect(t, "rows", len(twice[0].Rows), 3)
	expect(t, "passed", []bool{earlier[0].Passed(), once[0].Passed(), twice[0].Passed(), twice[1].Passed(), disagg.ChainOf(twice[:1], "GB300").Passed()},
		[]bool{false, false, true, true, false})
	expect(t, "the earlier chain", outcomes(earlier[0]), "a passed, b failed boom, c failed boom")
}

func TestARetryThatProvesNothingIsNoPass(t *testing.T) {
	earlier := []disagg.Chain{collect(t, disagg.Pipeline{}, "GB200", disagg.Failed, texts{xmlFile: junit(a)})}
	if disagg.Overlay(earlier, []disagg.Chain{ran(t, "GB200")})[0].Passed() {
		t.Error("a green job with no tests turns an earlier failure into a pass")
	}
}

func TestResultsOfTwoCommitsAreNotMixed(t *testing.T) {
	strayed := ran(t, "GB200", a, b+"!")
	strayed.Commit = "fffffff"
	p, got := plan(t, "", nil), disagg.Overlay([]disagg.Chain{strayed}, []disagg.Chain{ran(t, "GB200", b)})[0]
	expect(t, "tests", outcomes(got), "b passed")
	expect(t, "counts", []bool{p.Counts(strayed), p.Counts(got), plan(t, "--branch main", nil).Counts(got)}, []bool{false, true, false})
}
