package pages

import (
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/sweep"
	"sweepbot/internal/view"
)

// tones has the class of each headline. One that is left out is neutral.
var tones = map[view.Tone]string{
	view.Good: "good", view.Busy: "busy", view.Waiting: "warning", view.Unsure: "warning", view.Incomplete: "warning", view.Slower: "bad", view.Failed: "bad",
}

// shownCommit is the head, which people know, rather than its test merge.
func shownCommit(s view.Sweep) string {
	if s.Purpose == sweep.Baseline || s.Purpose == sweep.Bisect || s.Head == "" {
		return s.Plan.Commit
	}
	return s.Head
}

// signs has a drawn mark for each sign, since not every system has a font with emoji.
var signs = map[string]*badge{
	view.SignWaiting:   {"waiting", "Waiting"},
	view.SignRunning:   {"busy", "Running"},
	view.SignPassed:    {"good", "Passed"},
	view.SignFailed:    {"failed", "Failed"},
	view.SignWarning:   {"warning", "Warning"},
	view.SignCancelled: {"cancelled", "Cancelled"},
	view.SignSkipped:   {"skipped", "Skipped"},
}

// drawnSign is the mark for a span's text, or nil.
func drawnSign(text string) *badge { return signs[strings.TrimSpace(text)] }

func notes(s view.Sweep) []view.Text {
	all := view.PlainItems(s.ApprovalReasons)
	if s.Status == sweep.Held {
		all = append(all, view.Format("Someone with write permission can start it by commenting %s on the pull request.", view.Code(s.ApproveCommand())))
	}
	all = append(all, view.PlainItems(slices.Concat([]string{s.CancelReason}, s.Plan.Warnings, s.Problems))...)
	for _, reused := range s.Plan.Reused {
		all = append(all, reused.Sentence(view.Plain(fmt.Sprint("sweep ", reused.Sweep))))
	}
	all = append(all, s.NextSteps)
	return slices.DeleteFunc(all, func(note view.Text) bool { return note.String() == "" })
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
	if s.ShowsPlan() && s.Plan.Estimate != "" {
		shown = slices.Concat([]view.Block{{Text: view.Plain(s.Plan.Estimate)}}, shown)
	}
	return slices.DeleteFunc(slices.Clone(shown), view.Block.Empty)
}
