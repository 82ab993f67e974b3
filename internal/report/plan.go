package report

import (
	"fmt"

	"sweepbot/internal/view"
)

// Preview is what a command would start.
type Preview struct {
	Command string
	view.Plan
	// Nothing says why the command selects no task.
	Nothing string
	// Overruns say how it passes the budget.
	Overruns []string
}

// Plan is the reply to a command that starts nothing.
func Plan(preview Preview, site Site) string {
	var p page
	switch {
	case preview.Size != "":
		p.paragraph("### Plan: %s", text(preview.Size))
		p.paragraph("%s would run this on %s. Nothing has started.", code(preview.Command), short(preview.Commit))
		p.lines("It would wait for approval:\n", bullets(preview.Overruns), 2000, "reason")
		writePlan(&p, preview.Plan, site)
		return p.String()
	case preview.Reused != nil:
		p.paragraph("**Nothing was started.** All of this has a result that still holds, or is already running. Add `--force` to run it again.")
		p.lines("", reusedLines(preview.Plan, site), 4000, "sweep")
	default:
		p.paragraph("**Nothing to run.** %s", text(preview.Nothing))
	}
	p.lines("", bullets(preview.Warnings), 4000, "warning")
	return p.String()
}

func writePlan(p *page, plan view.Plan, site Site) {
	if plan.Estimate != "" {
		p.paragraph("%s", text(plan.Estimate))
	}
	p.lines("", reusedLines(plan, site), 2000, "sweep")
	p.lines("", bullets(plan.Warnings), 4000, "warning")
	p.blocks(plan.Blocks, p.room()*4/5)
	p.blocks(plan.Inputs, p.room())
}

// reusedLines say what a plan leaves to other sweeps.
func reusedLines(plan view.Plan, site Site) []string {
	var lines []string
	for _, reused := range plan.Reused {
		lines = append(lines, reusedLine(reused, site))
	}
	if lines != nil {
		lines = append(lines, fmt.Sprintf("- Not running that again saves about %s.", plan.Saving))
	}
	return lines
}

func reusedLine(reused view.Reused, site Site) string {
	return "- " + inline(reused.Sentence(site.source(reused.Sweep)), false)
}
