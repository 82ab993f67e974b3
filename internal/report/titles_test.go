package report_test

import (
	"testing"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/plan"
	"sweepbot/internal/report"
)

func TestPassingTitlesCountWhatIsNotUnderstood(t *testing.T) {
	const tail = "; no key is seen to reach 1 changed file"
	unreached, key := []string{"data/new.bin"}, diffscan.Key{Name: "wren"}
	changelog := func(v checks.Verdict) report.Check { return report.ChangelogCheck(&v, report.Place{}) }
	results := func(c plan.Coverage) report.Check { return report.SweepCheck(report.Evidence{Coverage: c}, site) }
	measured := []plan.KeyCoverage{{Key: "wren", Measured: 2}}
	covered := []checks.Affected{{Key: key, Covered: true}}
	for want, check := range map[string]report.Check{
		"No benchmark changes":                                   changelog(checks.Verdict{}),
		"No key is seen to reach 1 changed file":                 changelog(checks.Verdict{Unreached: unreached}),
		"The changelog covers 1 affected key" + tail:             changelog(checks.Verdict{Affected: covered, Unreached: unreached}),
		"Only shared files change, so no entry is needed" + tail: changelog(checks.Verdict{Advisory: []diffscan.Key{key}, Unreached: unreached}),
		"No changelog entry covers wren (only a warning)" + tail: changelog(checks.Verdict{Affected: []checks.Affected{{Key: key}}, Unreached: unreached}),
		"No benchmark is affected":                               results(plan.Coverage{}),
		"No point is affected directly":                          results(plan.Coverage{AdvisoryKeys: 3}),
		"No point is affected directly" + tail:                   results(plan.Coverage{Unreached: unreached}),
		"No baseline to compare with. 2 points measured" + tail:  results(plan.Coverage{Keys: measured, Unreached: unreached}),
	} {
		if !check.Passed || check.Title != want {
			t.Errorf("passed: %t, with %q; want %q", check.Passed, check.Title, want)
		}
	}
}
