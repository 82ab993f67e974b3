package report_test

import (
	"testing"

	"sweepbot/internal/report"
	"sweepbot/internal/view"
)

func TestPlanText(t *testing.T) {
	planned := view.Plan{
		Size: "3 jobs in 2 runs", Commit: "c0ffee123", Estimate: "About an hour.", Warnings: []string{"It has 1 extra job."},
		Blocks: []view.Block{
			{Fold: "The extra jobs", Items: []view.Text{view.Code("conc 4")}},
			{Columns: []view.Column{{Title: "Key"}, {Title: "Jobs"}}, Rows: [][]view.Text{{view.Code("orca-fp8"), view.Plain("3")}}},
		},
		Inputs: []view.Block{{Fold: "Inputs", Listings: []view.Listing{{Lines: []string{"ref: a"}}, {Lines: []string{"ref: b"}}}}},
	}
	const want = `3 jobs in 2 runs, on c0ffee1
About an hour.

KEY       JOBS
orca-fp8  3

Inputs
  ref: a

  ref: b

warning: It has 1 extra job.

The extra jobs
  conc 4
`
	if got := report.PlanText(planned, ""); got != want {
		t.Errorf("got:\n%s", got)
	}
}
