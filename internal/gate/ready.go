package gate

import (
	"fmt"
	"slices"

	"sweepbot/internal/checks"
	"sweepbot/internal/commands"
	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

// Pull is all that is known of a pull request, on its way to a merge.
type Pull struct {
	Rules
	Fork, Draft bool
	// Stacked means that it goes into another branch than the default one, so that its merge publishes nothing.
	Stacked bool
	Labels  []string
	// Message is that of its head.
	Message  string
	Conflict *checks.Conflict
	// CheckFails means that the changelog check has findings which nobody has waived.
	CheckFails bool
	// Unreached counts the changed files that no key is seen to reach.
	Unreached int
	// MergePending means that GitHub has yet to work out which code would be merged.
	MergePending bool
	// StaleMerge means that a run would check out a merge with an earlier base, which differs in what is ordered.
	StaleMerge bool
	// SettingUp means that a run on its head has yet to list its jobs.
	SettingUp bool
	Order     Order
	// Comments are those that may authorise, from the oldest.
	Comments []Comment
	// Runs are the repository's own on this pull request, from the newest, and any other that is named.
	Runs   []Run
	Sweeps []*sweep.Sweep
	// Accepted are the numbers of the sweeps whose regressions have all been accepted.
	Accepted []int
}

// State is the answer to whether a merge would publish the right results.
type State int

// The states. Only Ready says yes.
const (
	Unknown State = iota
	NotReady
	// Waiting needs nobody to do anything.
	Waiting
	Ready
)

// Step is the one thing to do next.
type Step struct {
	// Comment is the line to type, if that is the step.
	Comment string
	// Text continues "Next, " or, after a comment, says what that does.
	Text string
}

// String is the step as a sentence, or "" for none.
func (s Step) String() string {
	switch {
	case s.Comment != "":
		return fmt.Sprintf("Next, comment %s %s.", s.Comment, s.Text)
	case s.Text != "":
		return fmt.Sprintf("Next, %s.", s.Text)
	}
	return ""
}

// Readiness is a state, the reason for it, and the way on. Its text is plain.
type Readiness struct {
	State State
	Why   string
	Next  Step
}

var checkByHand = Step{Text: "check its results by hand, or have " + commands.Trigger + " official --force run it again"}

func notReady(why string, next Step) Readiness { return Readiness{NotReady, why, next} }

func sweepStep(arguments, text string) Step { return Step{commands.Trigger + arguments, text} }

// Judge says whether merging now would publish the right results.
func (p Pull) Judge() Readiness {
	readiness := p.judge()
	if readiness.State == Ready && p.Unreached > 0 {
		readiness.Why += " This says nothing of " + words.Count(p.Unreached, "changed file") + " that no key is seen to reach."
	}
	return readiness
}

func (p Pull) judge() Readiness {
	if obstacle, found := p.obstacle(); found {
		return obstacle
	}
	if !p.Gated() || p.Stacked {
		return p.judgeOwnResults()
	}
	if p.Order.Tasks == nil {
		return Readiness{State: Ready, Why: "No new entry orders a run, so the merge publishes nothing."}
	}
	if unusable := p.Unusable(); unusable != nil {
		return Readiness{Unknown, unusable.Why, unusable.Next}
	}
	standing, ignored := p.Standing(p.Comments)
	if p.Fork && p.strict() {
		return judgeUnpublishableFork(standing)
	}
	if spoiling := among(p.Labels, spoilingLabels); spoiling != nil {
		return notReady(fmt.Sprintf("With the label %s, the repository refuses to publish any run.", spoiling[0]), Step{Text: "remove that label"})
	}
	if standing == nil {
		return p.judgeUnauthorised(ignored)
	}
	return p.judgeAuthorised(*standing)
}

// obstacle is what stands in the way of any run, and of the merge.
func (p Pull) obstacle() (Readiness, bool) {
	switch {
	case p.Conflict.OnlyChangelog():
		return notReady(words.Sentence(p.Conflict.String()), sweepStep(" changelog", "to clear it")), true
	case p.Conflict != nil:
		return notReady(words.Sentence(p.Conflict.String()), Step{Text: "merge the base into this branch in your clone, and push"}), true
	case p.CheckFails:
		return notReady("The changelog check has findings, so the entries may not order the right jobs.", sweepStep(" changelog", "to repair what it can")), true
	case p.Order.Invalid != "" && p.Gated() && !p.Stacked:
		why := "The repository would refuse the new entries, and run or publish nothing: " + p.Order.Invalid
		return notReady(words.Sentence(why), Step{Text: "correct that, and push"}), true
	case p.MergePending:
		return Readiness{State: Waiting, Why: "GitHub has yet to work out the merge with the base, which usually takes a few seconds."}, true
	case p.Order.Unknown != "":
		return Readiness{Unknown, words.Sentence(p.Order.Unknown), Step{Text: "check the results by hand"}}, true
	}
	return Readiness{}, false
}

func judgeUnpublishableFork(standing *Authorisation) Readiness {
	if standing != nil {
		return notReady("This repository publishes no run of a fork, and fails after the merge if one is named.", Step{Text: "delete the comment of " + standing.Author})
	}
	return Readiness{State: Ready, Why: "This repository publishes no run of a fork, so the merge itself runs what the entries order."}
}

func (p Pull) judgeUnauthorised(ignored *Authorisation) Readiness {
	why := "No run has been authorised, so a merge would publish nothing."
	if p.strict() {
		why = "No run has been authorised, so a merge would pay for the whole sweep on the default branch."
	}
	switch {
	case ignored == nil:
	case p.ByAssociation:
		why += fmt.Sprintf(" The comment of %s does not count, as GitHub does not show them as a public member or a collaborator.", ignored.Author)
	default:
		why += fmt.Sprintf(" The comment of %s does not count, as they have no write permission.", ignored.Author)
	}
	return p.wayOn(why, 0)
}

// runOf is the run that a merge would publish under an authorisation. It reports false where there is none.
func (p Pull) runOf(standing Authorisation) (Run, bool) {
	if standing.Run != 0 {
		at := slices.IndexFunc(p.Runs, func(r Run) bool { return r.ID == standing.Run })
		if at < 0 {
			return Run{ID: standing.Run}, true
		}
		return p.Runs[at], true
	}
	for _, run := range p.Runs {
		if run.Origin == OfThisPull && !run.Dispatched && run.InPull && run.Conclusion == sweep.ConclusionSuccess && run.hasIngestibleArtifact() {
			return run, true
		}
	}
	return Run{}, false
}

func (p Pull) judgeAuthorised(standing Authorisation) Readiness {
	run, found := p.runOf(standing)
	if !found {
		return p.wayOn(fmt.Sprintf("The comment of %s names no run, and no commit of this pull request has a successful one with results.", standing.Author), 0)
	}
	flaw := p.FlawOf(run, p.Order)
	described := p.describe(run, flaw, p.Order)
	switch {
	case flaw == Running:
		return Readiness{State: Waiting, Why: described + " A merge before its end would publish nothing."}
	case flaw == Unverifiable:
		return Readiness{Unknown, described, checkByHand}
	case flaw != Sound:
		return p.wayOn(fmt.Sprintf("A merge would take run %d, which %s has authorised. %s", run.ID, standing.Author, described), run.ID)
	case !standing.Writer:
		return notReady(fmt.Sprintf("Run %d was authorised by %s, who has no write permission.", run.ID, standing.Author), p.authorise(run))
	case p.lacksLabel():
		return p.askForLabel()
	}
	return Readiness{State: Ready, Why: fmt.Sprintf("A merge publishes run %d, which %s has authorised. It %s.%s",
		run.ID, standing.Author, p.predicate(run, Sound, p.Order), regressionNote(run.Regressed, run.Accepted))}
}

func regressionNote(regressed, accepted bool) string {
	switch {
	case !regressed:
		return ""
	case accepted:
		return " The loss in those results has been accepted."
	}
	return " Something got slower in those results."
}

func (p Pull) lacksLabel() bool { return p.strict() && among(p.Labels, p.FullLabels) == nil }

func (p Pull) askForLabel() Readiness {
	next := Step{Text: fmt.Sprintf("add the label %s, and cancel the run that this starts", p.FullLabels[0])}
	return notReady("The repository publishes an authorised run only if the pull request has a full sweep's label, and it has none.", next)
}

func (p Pull) authorise(run Run) Step {
	return Step{fmt.Sprintf("%s %d", p.Command, run.ID), "on a line of its own, as someone with write permission"}
}

// OutdatedAuthorisation reports whether the authorised run no longer fits the code, and who has authorised it.
// While there is no merge with the base, it is not known which code that is.
func (p Pull) OutdatedAuthorisation() (run int64, by string, outdated bool) {
	standing, _ := p.Standing(p.Comments)
	if standing == nil || p.Conflict != nil || p.MergePending || p.Stacked || p.Order.Tasks == nil {
		return 0, "", false
	}
	authorised, found := p.runOf(*standing)
	if !found {
		return 0, "", false
	}
	flaw := p.FlawOf(authorised, p.Order)
	return authorised.ID, standing.Author, flaw == Outdated || flaw == Superseded || flaw == RebasedAway
}
