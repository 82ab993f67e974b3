package report

import (
	"slices"

	"sweepbot/internal/results"
	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

// ComparisonText is a comparison for a terminal.
func ComparisonText(c results.Comparison) string {
	var t terminal
	t.printf("Verdict: %s.", view.VerdictLine(c, true))
	if len(c.Curves) > 0 {
		t.printf("\nCURVE\tVERDICT\tCHANGE\tTHRESHOLD\tBASELINE\tMETRIC")
	}
	for _, curve := range c.Curves {
		name, baseline := curve.Name, curve.Baseline.Commit
		notable, more := notableFindings(curve)
		for _, f := range notable {
			t.printf("%s\t%s\t%s\t%s\t%.7s\t%s", name, string(f.Verdict), f.change, f.threshold, baseline, f.subject)
			name, baseline = "", ""
		}
		if more > 0 {
			t.printf("\t\t\t\t\t%s in --format json", words.Count(more, "more finding"))
		}
	}
	for i, sentence := range slices.Concat(frontierSentences(c.Curves), curveNotes(c.Curves), pointChanges(c)) {
		if i == 0 {
			t.printf("")
		}
		t.printf("%s", sentence)
	}
	return t.String()
}
