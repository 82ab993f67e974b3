package gate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/sweep"
)

// skipsCI matches what makes GitHub itself start no workflow for a commit.
var skipsCI = regexp.MustCompile(`(?i)\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]|(?m:^skip-checks: ?true)`)

// Refusal is why the official run should not start. Its text is plain.
type Refusal struct {
	Why  string
	Next Step
}

// String is the reason and the way on, in one text.
func (r *Refusal) String() string { return strings.TrimSpace(r.Why + " " + r.Next.String()) }

// Start is how the official run is asked for.
type Start struct {
	// Force starts it although a run covers the head, or a point has failed.
	Force bool
	// Canary means that the smoke points are yet to run, so that an earlier failure may be a thing of the past.
	Canary bool
	// Admitted means that it is no new request, but a sweep that is about to add the label.
	Admitted bool
}

// CheckOfficial returns what would waste the run that a label starts now, or nil.
func (p Pull) CheckOfficial(start Start) *Refusal {
	p.Order.Unknown = "" // The repository knows what it runs.
	if obstacle, found := p.obstacle(); found && obstacle.State == NotReady {
		return &Refusal{obstacle.Why, obstacle.Next}
	}
	if unusable := p.Unusable(); unusable != nil {
		return unusable
	}
	if refusal, found := p.labelObstacle(); found {
		return &refusal
	}
	for _, other := range lists.Filter(p.Sweeps, (*sweep.Sweep).AwaitsOwnRun) {
		// Of two that were let through, the first to add the label wins.
		if !other.LabelRun().Unsent() || !start.Admitted && other.Status() != sweep.Held {
			return &Refusal{Why: fmt.Sprintf("Sweep %d is already starting it.", other.Number)}
		}
	}
	if start.Force {
		return nil
	}
	again := sweepStep(" official --force", "only if it should run all the same")
	if at := slices.IndexFunc(p.Runs, p.mayBeWorthFinishing); at >= 0 {
		return &Refusal{fmt.Sprintf("Run %d is already under way, and the label would cancel it.", p.Runs[at].ID), again}
	}
	if run, found := p.firstWith(Sound); found {
		return &Refusal{fmt.Sprintf("Run %d already covers the head: it %s.", run.ID, p.predicate(run, Sound, p.Order)), sweepStep(" ready", "to see what is left")}
	}
	if run, found := p.firstWith(Unverifiable); found && run.Conclusion.Passed() && run.InPull {
		return &Refusal{fmt.Sprintf("Run %d may already cover the head: it %s.", run.ID, p.predicate(run, Unverifiable, p.Order)), again}
	}
	if failure := p.describeFailures(); failure != "" && !start.Canary {
		return &Refusal{failure, sweepStep(" official --force", "if that was chance; otherwise push a fix")}
	}
	return nil
}

// mayBeWorthFinishing reports whether a run is under way, and not known to be of no use.
func (p Pull) mayBeWorthFinishing(run Run) bool {
	flaw := p.FlawOf(run, p.Order)
	return run.Conclusion == "" && (flaw == Running || flaw == Unverifiable || flaw == Outdated && run.BaseUnknown)
}

// labelObstacle is why the label would start no run that can be published.
func (p Pull) labelObstacle() (Refusal, bool) {
	others := slices.DeleteFunc(among(p.Labels, p.SweepLabels), func(label string) bool { return label == p.LabelFor(p.Labels) })
	marker := p.skipMarker()
	switch spoiling := among(p.Labels, spoilingLabels); {
	case p.Stacked:
		return Refusal{"The repository sweeps only pull requests to its default branch.", Step{Text: "change the base, once the branch below has merged"}}, true
	case p.Fork:
		why := "A fork's sweep starts only on the word of a person with write permission."
		return Refusal{why, Step{Text: "have one of them read the change and add the label " + p.LabelFor(p.Labels)}}, true
	case p.Draft && p.SkipsDrafts:
		return Refusal{"This repository sweeps no draft.", Step{Text: "mark the pull request as ready for review"}}, true
	case spoiling != nil:
		return Refusal{fmt.Sprintf("With the label %s, the run could not be published.", spoiling[0]), Step{Text: "remove that label"}}, true
	case len(others) > 0:
		return Refusal{fmt.Sprintf("The repository takes one sweep label, and %s is in the way.", others[0]), Step{Text: "remove that label"}}, true
	case p.StaleMerge:
		return Refusal{"A run would get GitHub's merge with an earlier base, and the base has changed these points since.", Step{Text: "press Update branch"}}, true
	case marker != "":
		return Refusal{fmt.Sprintf("The head's message holds %s, so no label starts a run on it.", marker), Step{Text: "push a commit without that, or press Update branch"}}, true
	}
	return Refusal{}, false
}

// describeFailures names ordered tasks that have failed on this code and never passed, or is "".
func (p Pull) describeFailures() string {
	ordered := map[sweep.TaskID]string{}
	for _, task := range p.Order.Tasks {
		ordered[task.ID] = task.Fingerprint.Whole
	}
	ledger := sweep.NewLedger(p.Sweeps, sweep.Measure)
	stillFails := func(t sweep.Task) bool {
		source, found := ledger.Find(t)
		hasFailed := t.Status == sweep.TaskFailed || t.Status == sweep.TaskJobFailed
		return hasFailed && t.Fingerprint.Whole != "" && t.Fingerprint.Whole == ordered[t.ID] && (!found || source.Running)
	}
	for _, s := range slices.Backward(p.Sweeps) {
		if failed := lists.Filter(s.Tasks(), stillFails); failed != nil && s.MeasuresChange() {
			return fmt.Sprintf("On this code, sweep %d has failed at %s, which has not passed since.", s.Number, describeTasks(failed))
		}
	}
	return ""
}

// skipMarker is what keeps the head from being swept, or "".
func (p Pull) skipMarker() string {
	if p.Skippable && strings.Contains(p.Message, SkipMarker) {
		return SkipMarker
	}
	return skipsCI.FindString(p.Message)
}
