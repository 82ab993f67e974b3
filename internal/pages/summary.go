package pages

import (
	"slices"
	"strings"

	"sweepbot/internal/sweep"
	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

// tones has the class of each headline. One that is left out is neutral.
var tones = map[view.Tone]string{
	view.Good: "good", view.Busy: "busy", view.Waiting: "warning", view.Unsure: "warning", view.Incomplete: "warning", view.Slower: "bad", view.Failed: "bad",
}

// shownCommit is the head, which people know, rather than its test merge.
func shownCommit(s view.Sweep) string {
	if s.Purpose == sweep.Baseline || s.Head == "" {
		return s.Plan.Commit
	}
	return s.Head
}

func notes(s view.Sweep) []string {
	all := slices.Concat(s.ApprovalReasons, []string{s.CancelReason}, s.Plan.Warnings)
	if s.ReusedResults > 0 {
		all = append(all, "It includes the results of earlier sweeps for "+words.Count(s.ReusedResults, "point")+".")
	}
	all = slices.Concat(all, s.Problems, []string{strings.TrimSpace(s.NextSteps.String())})
	return slices.DeleteFunc(all, func(note string) bool { return note == "" })
}

func missingPoints(missing []view.MissingKey) []string {
	var points []string
	for _, key := range missing {
		for _, point := range key.Points {
			points = append(points, key.Key+" "+point)
		}
	}
	return points
}

func blocks(s view.Sweep) []view.Block {
	shown := s.Progress
	if s.ShowsPlan() {
		shown = s.Plan.Blocks
	}
	return slices.DeleteFunc(slices.Clone(shown), view.Block.Empty)
}
