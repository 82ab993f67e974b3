package regression

import (
	"testing"

	"sweepbot/internal/results"
)

func tp8(conc int) results.Place { return results.Place{Parallelism: "TP8", Conc: conc} }

func finding(verdict results.Verdict, metric results.Metric, change float64) results.CallOut {
	return results.CallOut{Finding: results.Finding{Verdict: verdict, Metric: metric, Change: change, Threshold: 0.03}}
}

func at(conc int, f results.CallOut) results.CallOut {
	f.Place = tp8(conc)
	return f
}

// slower has lost 10% as a whole, 25% at one point, and its peak.
func slower() Curve {
	return Curve{
		Name: curveName, Key: key, Fingerprints: []string{"a", "b"}, Dropped: []results.Place{tp8(256)},
		Findings: []results.CallOut{finding(results.Regressed, results.Throughput, -0.10), finding(results.Unchanged, results.TTFT, 0.02)},
		Points:   []results.CallOut{at(4, finding("", results.Throughput, -0.10)), at(8, finding("", results.Throughput, -0.25))},
		Lost:     []results.Doubt{{Kind: results.LostPeak, Change: -0.2}},
	}
}

func TestWhatAnAcceptanceCovers(t *testing.T) {
	add := func(f results.CallOut) func(*Curve) { return func(c *Curve) { c.Findings = append(c.Findings, f) } }
	for name, test := range map[string]struct {
		change          func(*Curve)
		covered, lapsed bool
	}{
		"the same results":               {func(*Curve) {}, true, false},
		"some of them":                   {func(c *Curve) { c.Fingerprints = []string{"b"} }, true, false},
		"a loss within the noise of it":  {func(c *Curve) { c.Findings[0].Change = -0.125 }, true, false},
		"its verdict withheld":           {func(c *Curve) { c.Findings[0].Verdict = results.Inconclusive }, true, false},
		"its worst point called out":     {add(at(8, finding(results.Regressed, results.Throughput, -0.26))), true, false},
		"a clearly larger loss":          {func(c *Curve) { c.Findings[0].Change = -0.14 }, false, true},
		"another point as bad as that":   {add(at(4, finding(results.Regressed, results.Throughput, -0.26))), false, true},
		"another metric":                 {add(finding(results.Regressed, results.TTFT, 0.08)), false, true},
		"another metric, withheld":       {add(finding(results.Inconclusive, results.Latency, 0.08)), false, true},
		"other code at one point":        {func(c *Curve) { c.Fingerprints[1] = "c" }, false, true},
		"one more point dropped":         {func(c *Curve) { c.Dropped = append(c.Dropped, tp8(128)) }, false, true},
		"clearly more of the peak lost":  {func(c *Curve) { c.Lost[0].Change = -0.3 }, false, true},
		"another part of the frontier":   {func(c *Curve) { c.Lost[0].Kind = results.LostRange }, false, true},
		"another key of the same curve":  {func(c *Curve) { c.Key = "other" }, false, false},
		"another curve of the same key":  {func(c *Curve) { c.Name = "other" }, false, false},
		"no loss, so nothing is claimed": {func(c *Curve) { c.Findings, c.Lost = nil, nil }, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			all := Acceptances{{Consent: Consent{By: "ann"}, Curves: []Curve{slower()}}}
			now := slower()
			test.change(&now)
			if covered, lapsed := all.Covering(now) != nil, all.Lapsed(now); covered != test.covered || lapsed != test.lapsed {
				t.Errorf("covered %t and lapsed %t, want %t and %t", covered, lapsed, test.covered, test.lapsed)
			}
		})
	}
}

func TestWhatComesOfAStep(t *testing.T) {
	step := Step{Key: key, Curve: curveName, Metric: results.Throughput, Size: -0.11, Low: -0.12, High: -0.10}
	with := func(change func(*Curve)) []Curve {
		c := slower()
		change(&c)
		return []Curve{c}
	}
	same := []Curve{slower()}
	accepted := Acceptances{{Consent: Consent{By: "ann"}, Curves: same}}
	for name, test := range map[string]struct {
		pull     Merged
		want     Status
		accepted bool
	}{
		"never swept":                {Merged{}, Pending, false},
		"announced":                  {Merged{Verdicts: same}, Known, false},
		"accepted":                   {Merged{same, accepted}, Known, true},
		"accepted, then other code":  {Merged{with(func(c *Curve) { c.Fingerprints[0] = "c" }), accepted}, Known, false},
		"accepted, then fixed":       {Merged{with(func(c *Curve) { c.Fingerprints[0], c.Findings = "c", nil }), accepted}, Pending, false},
		"withheld":                   {Merged{Verdicts: with(func(c *Curve) { c.Findings[0].Verdict = results.Inconclusive })}, Pending, false},
		"announced as much smaller":  {Merged{Verdicts: with(func(c *Curve) { c.Findings[0].Change = -0.04 })}, Pending, false},
		"announced for another key":  {Merged{Verdicts: with(func(c *Curve) { c.Key = "other" })}, Pending, false},
		"announced for other curves": {Merged{Verdicts: with(func(c *Curve) { c.Name = "other" })}, Pending, false},
	} {
		t.Run(name, func(t *testing.T) {
			traced := step
			traced.Cause.Suspects = []Suspect{{Pull: 7}}
			got := traced.Decide([]Merged{{}, test.pull})
			if got.Status != test.want || (got.Accepted != nil) != test.accepted {
				t.Errorf("%s, accepted by %v; want %s, accepted %t", got.Status, got.Accepted, test.want, test.accepted)
			}
		})
	}
	if got := step.Decide(nil).Status; got != Unplaced {
		t.Errorf("with no suspect it is %s", got)
	}
}

func TestWhereACausePoints(t *testing.T) {
	for name, test := range map[string]struct {
		pulls  []int
		told   int
		blamed bool
	}{
		"no suspect":                    {nil, 0, false},
		"one":                           {[]int{7}, 7, true},
		"several of one pull request":   {[]int{7, 7}, 7, true},
		"two pull requests":             {[]int{9, 7}, 9, false},
		"a direct push":                 {[]int{0}, 0, false},
		"a direct push, after a merge":  {[]int{0, 7}, 7, false},
		"a direct push, before a merge": {[]int{7, 0}, 7, false},
	} {
		var cause Cause
		for _, pull := range test.pulls {
			cause.Suspects = append(cause.Suspects, Suspect{Pull: pull})
		}
		if cause.Pull() != test.told || cause.PointsToPull() != test.blamed {
			t.Errorf("%s: told on %d and blamed %t, want %d and %t", name, cause.Pull(), cause.PointsToPull(), test.told, test.blamed)
		}
	}
}
