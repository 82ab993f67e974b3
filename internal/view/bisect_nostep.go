package view

import (
	"fmt"
	"strings"

	"sweepbot/internal/inquiry"
	"sweepbot/internal/lists"
	"sweepbot/internal/words"
)

// noStepFinding clears the repository only of a loss that was stored of the very ends, and that no edit of the workflow may have caused.
func noStepFinding(b *inquiry.Bisect) Headline {
	switch loss := b.StoredLoss(); {
	case loss == inquiry.NoStoredLoss:
		return Headline{Unjudged, "no step found in one point of " + b.Key}
	case loss == inquiry.LossElsewhere:
		return Headline{Unsure, "the step in " + b.Key + " does not show between these commits"}
	case b.WorkflowEdits() != nil:
		return Headline{Unsure, "only an edit of the workflow may explain the step in " + b.Key}
	}
	return Headline{Unsure, "nothing in the repository explains the step in " + b.Key}
}

func describeStoredLoss(b *inquiry.Bisect) string {
	switch b.StoredLoss() {
	case inquiry.LossEverywhere:
		return "The good commit is now as slow as the bad one was."
	case inquiry.LossGone:
		return "The bad commit is now as fast as the good one was."
	case inquiry.LossElsewhere:
		return describeLossElsewhere(b)
	}
	return "No stored result shows a loss in this point. --conc and --seq-lens choose another."
}

func describeLossElsewhere(b *inquiry.Bisect) string {
	before, after := b.Lead.Before.Commit, b.Lead.After.Commit
	if b.OwnCommits && after == b.Bad {
		return fmt.Sprintf("The stored loss may be the base's: the pull request was measured merged with it, against %.7s. --good %.7[1]s with --bad and the base's name searches there.", before)
	}
	return fmt.Sprintf("The stored loss lies between other commits, which --good %.7s --bad %.7s searches.", before, after)
}

// outsideCauses names what may differ between the stored results, and that no run of a commit shows.
func outsideCauses(b *inquiry.Bisect) []string {
	var causes []string
	if edits := lists.Map(b.WorkflowEdits(), func(v inquiry.Version) string { return fmt.Sprintf("%.7s", v.Commit) }); len(edits) > 0 {
		causes = append(causes, "A bisect runs every commit with today's workflow, so it cannot try the edits of that in "+words.List(edits, 5)+".")
	}
	if before, after, changed := b.NodeChange(); changed {
		causes = append(causes, fmt.Sprintf("The node differs: the good result ran on %s, and the bad one on %s.", before, after))
	}
	if image := b.FloatingImage(); image != "" {
		causes = append(causes, fmt.Sprintf("The image %s has a floating tag, which may have moved to another build.", image))
	}
	return causes
}

// NoCandidates explains a bisect that needs no run.
func NoCandidates(b *inquiry.Bisect) string {
	line := fmt.Sprintf("From %.7s to %.7s, none of %s changes what %s runs at %s.", b.Versions[0].Commit, b.Bad, words.Count(b.Commits, "commit"), b.Key, b.Point)
	meaning := "So nothing in the repository explains the step there."
	if b.StoredLoss() != inquiry.LossEverywhere {
		meaning = describeStoredLoss(b)
	}
	return strings.Join(append([]string{line, meaning}, outsideCauses(b)...), " ")
}
