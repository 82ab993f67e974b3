package results_test

import (
	"cmp"
	"fmt"
	"testing"

	"sweepbot/internal/results"
)

func TestRoundsCountAsTheirMedian(t *testing.T) {
	for want, ofRounds := range map[string]speeds{
		"unchanged +0%":        {1, 0.7, 1.001},
		"regressed -6%":        {0.94, 1, 0.939},
		"unchanged -1%":        {0, 0.99},
		"regressed -100%":      {0, 0, 1},
		"regressed -10%":       {0.94, 0.86, 0.93, 0.87, 0.9},
		"unchanged; noisy +0%": {1, 1.06, 0.95, 1.05, 0.94},
	} {
		var now measurements
		for round, speed := range ofRounds {
			for _, m := range swept(fourConcs, speed) {
				m.Round = round
				now = append(now, m)
			}
		}
		curve := only(t, results.Compare(now, steadyPast(fourConcs...), baseOf("1/1", fourConcs...)))
		if got := fmt.Sprintf("%s %+.0f%%", outcome(curve), 100*curve.Change); got != want || len(curve.Points) != len(fourConcs) {
			t.Errorf("%v: want %q, got %q of %d points", ofRounds, want, got, len(curve.Points))
		}
	}
}

func TestRepeatsFeedTheNoise(t *testing.T) {
	calm, wild := speeds{1, 1.001, 0.999, 1.002, 1}, speeds{1, 1.04, 1, 0.96, 1, 1.04}
	for name, c := range map[string]struct {
		speeds              speeds
		concs               []int
		oneNode, codeVaries bool
		code, fingerprint   string
		want                string
	}{
		"none":                        {want: "3.0% false"},
		"calm, on several nodes":      {speeds: calm, concs: fourConcs, want: "2.5% true"},
		"calm, on one node":           {speeds: calm, concs: fourConcs, oneNode: true, want: "3.0% false"},
		"calm, of a single point":     {speeds: calm, concs: fourConcs[:1], want: "3.0% false"},
		"wild, on several nodes":      {speeds: wild, concs: fourConcs, want: "6.2% true"},
		"wild, on one node":           {speeds: wild, concs: fourConcs, oneNode: true, want: "6.2% true"},
		"wild, of an unmerged change": {speeds: wild, concs: fourConcs, code: "other", want: "3.0% false"},
		"calm, of an unmerged change": {speeds: calm, concs: fourConcs, code: "other", want: "3.0% false"},
		"wild, of the change itself":  {speeds: wild, concs: fourConcs, fingerprint: "head", want: "3.0% false"},
		"wild, as the code is tuned":  {speeds: wild, concs: fourConcs, codeVaries: true, want: "3.0% false"},
	} {
		base := baseOf("1/1", fourConcs...)
		for run, speed := range c.speeds {
			for _, m := range swept(c.concs, speed) {
				m.URL = fmt.Sprint("run/", run)
				m.Fingerprint = cmp.Or(c.fingerprint, "base")
				m.Code.Own = cmp.Or(c.code, m.Code.Own)
				if !c.oneNode {
					m.Node = fmt.Sprint("node-", run)
				}
				if c.codeVaries {
					m.Fingerprint = m.URL
				}
				base.Repeats = append(base.Repeats, m)
			}
		}
		curve := only(t, results.Compare(swept(fourConcs, 1), history(swept(fourConcs, 1)), base))
		if got := fmt.Sprintf("%.1f%% %v", 100*curve.Threshold, curve.Learnt); got != c.want || curve.Change != 0 {
			t.Errorf("%s: want %q and no change, got %q and %v", name, c.want, got, curve.Change)
		}
	}
}
