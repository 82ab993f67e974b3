package view

import (
	"fmt"
	"slices"

	"sweepbot/internal/inquiry"
	"sweepbot/internal/lists"
	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

// WithInquiry has what a confirmation or a bisect asks take the place of the jobs of its first round.
func WithInquiry(details Details, p *sweep.Plan, state inquiry.State) Details {
	if !p.IsInquiry() {
		return details
	}
	details.Size = fmt.Sprintf("about %s, and at most %d", words.Count(p.Estimate.Jobs, "job"), p.Inquiry.Limit.Jobs)
	details.Plan = append(inquiryBlocks(p, state), Block{Text: Plain("At most " + describeCost(p.Inquiry.Limit) + ".")})
	details.Inputs = nil
	return details
}

func inquiryBlocks(p *sweep.Plan, state inquiry.State) []Block {
	if state.Confirm != nil {
		return confirmBlocks(p, state.Confirm)
	}
	return bisectBlocks(p, state.Bisect)
}

func describeCost(cost sweep.Cost) string {
	return words.Count(cost.Jobs, "job") + " and " + gpuHours(cost.GPUHours)
}

// showInquiry puts what a confirmation or a bisect has found in the place of a sweep's counts and verdict.
func (v *Sweep) showInquiry(s *sweep.Sweep, state inquiry.State) {
	v.Progress = append(inquiryBlocks(&s.Plan, state), Block{Text: Plain(costLine(s))})
	v.Missing = nil
	v.NextSteps = nil
	everStarted := v.anyStarted()
	// The runs that went well are linked from the evidence.
	v.Runs = lists.Filter(v.Runs, func(r Run) bool { return r.Status != sweep.RunFinished || r.Remark != "" })
	if v.Status == sweep.Held || v.Place > 0 || !v.Active && !everStarted {
		return
	}
	var finding Headline
	if state.Confirm != nil {
		finding = confirmFinding(state.Confirm, s.MayAddRound())
	} else {
		finding = bisectFinding(state.Bisect, s.MayAddRound())
	}
	name, jobs := fmt.Sprint("Sweep ", v.Number), words.Count(s.Spent().Jobs, "job")
	switch {
	case s.MayAddRound():
		v.Headline = Headline{Busy, name + ": " + finding.Text}
	case v.Active:
		v.Headline = Headline{Busy, name + " is ending"}
	case v.Status == sweep.Cancelled:
		v.Headline = Headline{finding.Tone, words.Sentence(finding.Text) + " " + name + " was cancelled: " + jobs}
	default:
		v.Headline = Headline{finding.Tone, words.Sentence(finding.Text) + " " + name + " finished: " + jobs}
	}
}

func costLine(s *sweep.Sweep) string {
	if !s.Active() {
		return "It took " + describeCost(s.Spent()) + ", by the estimate."
	}
	line := fmt.Sprintf("It should take about %s, and takes at most %s.", describeCost(s.Estimate.Cost), describeCost(s.Inquiry.Limit))
	if !s.EverAdmitted() {
		return line
	}
	return line + " So far: " + describeCost(s.SentCost()) + "."
}

var stopReasons = map[inquiry.Stop]string{
	inquiry.Interrupted: "a run was cancelled or did not start",
	inquiry.Pushed:      "a push changed its points",
	inquiry.OverLimit:   "the next round would have taken more jobs than were announced",
}

// pinnedNode is the one that all of some runs are held to, or "".
func pinnedNode(runs []*sweep.Run) string {
	if runs == nil || slices.ContainsFunc(runs, func(r *sweep.Run) bool { return r.Probe.Node != runs[0].Probe.Node }) {
		return ""
	}
	return runs[0].Probe.Node
}

// interval is such as "-6.2% to -3.9%".
func interval(low, high float64) string {
	return SignedPercent(min(low, high)) + " to " + SignedPercent(max(low, high))
}
