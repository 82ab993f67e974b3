package report

import (
	"fmt"
	"strings"

	"sweepbot/internal/commands"
	"sweepbot/internal/lists"
	"sweepbot/internal/regression"
	"sweepbot/internal/results"
	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

// Bounds on one step, so that it cannot crowd out the others.
const (
	maxNamedSuspects = 5
	maxNamedChanges  = 4
)

// StepSite is where the links of a comment on steps lead.
type StepSite struct {
	RepoURL string
	// KeyPages has the address of each key's page that has one.
	KeyPages map[string]string
}

// Steps is the comment that tells a merged pull request of losses on the default branch. All of them have it as their Pull.
func Steps(steps []regression.Step, site StepSite) string {
	certain := lists.Filter(steps, func(s regression.Step) bool { return s.Cause.PointsToPull() })
	open := lists.Filter(steps, func(s regression.Step) bool { return !s.Cause.PointsToPull() })
	var p page
	if certain != nil {
		p.paragraph("🔻 **The default branch got slower in %s, and that points to this pull request.** "+
			"No other commit between the two results can affect the points that fell, though a node or an image's tag may have changed too.", countCurves(certain))
		p.lines("", lists.Map(certain, site.step), p.room()/2, "step")
	}
	if open != nil {
		p.paragraph("❓ **The default branch got slower in %s, and it is not known which commit did that.** "+
			"This pull request is told only because it has a recent candidate.", countCurves(open))
		p.lines("", lists.Map(open, site.step), p.room(), "step")
	}
	p.paragraph("If a loss is intended, comment %s here. Either way, it is not reported again.", code(acceptCommand))
	return p.String()
}

func countCurves(steps []regression.Step) string {
	curves := lists.Distinct(lists.Map(steps, func(s regression.Step) [2]string { return [2]string{s.Key, s.Curve} }))
	return words.Count(len(curves), "curve")
}

func stepSummary(s regression.Step) string {
	scope := "the whole curve"
	if s.Points != nil {
		scope = words.List(lists.Map(s.Points, results.Place.String), maxNamedPoints)
	}
	return fmt.Sprintf("%s, %s: %s **%s** (95%% interval: %s to %s) in %s", code(words.Clip(s.Key, maxCurveName)), code(words.Clip(s.Curve, maxCurveName)),
		text(string(s.Metric)), view.SignedPercent(s.Size), view.SignedPercent(s.Low), view.SignedPercent(s.High), text(scope))
}

func (site StepSite) commit(sha string) string { return link(short(sha), site.RepoURL+"/commit/"+sha) }

// step is one item of a list, with its commits below it.
func (site StepSite) step(s regression.Step) string {
	cause := s.Cause
	first := fmt.Sprintf("- %s, between %s and %s.", stepSummary(s), site.commit(cause.Good), site.commit(cause.Bad))
	if address := site.KeyPages[s.Key]; address != "" {
		first += " " + link("History", address)
	}
	lines := []string{first}
	for _, suspect := range cause.Suspects[:min(len(cause.Suspects), maxNamedSuspects)] {
		lines = append(lines, "  - "+site.suspect(suspect, cause))
	}
	if more := len(cause.Suspects) - maxNamedSuspects; more > 0 {
		lines = append(lines, "  - "+words.Count(more, "older commit")+" left out.")
	}
	if !cause.PointsToPull() {
		lines = append(lines, "  - "+candidacy(cause)+" To find the cause, comment "+code(bisectCommand(s))+".")
	}
	return strings.Join(lines, "\n")
}

// suspect does not link other pull requests, whose timelines would then show a mention.
func (site StepSite) suspect(s regression.Suspect, cause regression.Cause) string {
	line := site.commit(s.Commit)
	if s.Pull == cause.Pull() && !cause.PointsToPull() {
		line += " (this pull request)"
	}
	if len(s.Changes) == 0 {
		return line
	}
	changes := lists.Map(s.Changes, func(change string) string { return words.Clip(change, 200) })
	if len(changes) > maxNamedChanges {
		changes = append(changes[:maxNamedChanges], words.Count(len(changes)-maxNamedChanges, "more change"))
	}
	return line + ": " + text(strings.Join(changes, "; "))
}

func candidacy(cause regression.Cause) string {
	own := lists.Filter(cause.Suspects, func(s regression.Suspect) bool { return s.Pull == cause.Pull() })
	if len(own) == 1 {
		return fmt.Sprintf("This pull request's commit is one of %d candidates.", len(cause.Suspects))
	}
	return fmt.Sprintf("This pull request's commits are %d of %d candidates.", len(own), len(cause.Suspects))
}

func bisectCommand(s regression.Step) string {
	command := []string{commands.Trigger, "bisect", s.Key, "--good", fmt.Sprintf("%.12s", s.Cause.Good), "--bad", fmt.Sprintf("%.12s", s.Cause.Bad)}
	if s.Cause.SeqLens != "" {
		command = append(command, "--seq-lens", s.Cause.SeqLens)
	}
	if s.Cause.Conc != 0 {
		command = append(command, "--conc", fmt.Sprint(s.Cause.Conc))
	}
	return strings.Join(command, " ")
}
