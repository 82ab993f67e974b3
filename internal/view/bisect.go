package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/bisect"
	"sweepbot/internal/inquiry"
	"sweepbot/internal/lists"
	"sweepbot/internal/sweep"
	"sweepbot/internal/words"
)

func bisectFinding(b *inquiry.Bisect, goesOn bool) Headline {
	step := b.Step
	left := fmt.Sprintf("%d of %s left", step.Last-step.First+1, words.Count(b.Candidates(), "candidate"))
	switch {
	case goesOn && step.Status == bisect.Verifying:
		return Headline{Busy, "verifying the ends of a bisect of " + b.Key}
	case goesOn:
		return Headline{Busy, fmt.Sprintf("bisecting %s, with %s", b.Key, left)}
	case b.Stopped == inquiry.OtherNodes:
		return Headline{Unsure, "could not tell a commit from a slow node in " + b.Key}
	case step.Status == bisect.Found:
		return Headline{Slower, fmt.Sprintf("commit %.7s changed the %s of %s by %s", b.Culprit().Commit, b.Lead.Metric, b.Key, SignedPercent(ofMetric(b, step.Size)))}
	case step.Status == bisect.NoStep:
		return noStepFinding(b)
	case step.Status == bisect.EndFails:
		return Headline{Failed, "an end of the range does not run"}
	case step.Status == bisect.Verifying || step.Why == bisect.EndsAlike:
		return Headline{Unsure, "could not tell whether " + b.Key + " got slower"}
	}
	return Headline{Unsure, fmt.Sprintf("unsure which commit made %s slower, with %s", b.Key, left)}
}

// ofMetric turns a change of the search, in which higher is better, into one with the metric's own sign.
func ofMetric(b *inquiry.Bisect, change float64) float64 {
	const worst = 1e-6 // A loss of all has no inverse.
	return b.Oriented(max(1+change, worst)) - 1
}

func bisectBlocks(p *sweep.Plan, b *inquiry.Bisect) []Block {
	return slices.Concat(conclusion(b), []Block{{Text: describeRange(p, b)}, evidence(b)})
}

func commitLink(b *inquiry.Bisect, sha string) Text {
	return Link(fmt.Sprintf("%.7s", sha), b.RepoURL+"/commit/"+sha)
}

func describeRange(p *sweep.Plan, b *inquiry.Bisect) Text {
	node := Plain("any node")
	if pinned := pinnedNode(p.Runs); pinned != "" {
		node = Code(pinned)
	} else if slices.ContainsFunc(p.Runs, func(r *sweep.Run) bool { return r.Probe.Node != "" }) {
		node = Format("%s where it can", Code(b.Node))
	}
	text := Format("It measures the %s of %s at %s, on %s. From %s to %s, %s can affect that point.",
		Plain(string(b.Lead.Metric)), Code(b.Key), Plain(b.Point), node, commitLink(b, b.Versions[0].Commit), commitLink(b, b.Bad),
		Plain(fmt.Sprintf("%d of %s", b.Candidates(), words.Count(b.Commits, "commit"))))
	if trail := slices.Compact(append([]int{b.Candidates()}, b.Trail...)); len(trail) > 1 && b.Step.Status != bisect.NoStep {
		text = text.Append(Plain(" In question: " + words.Join(trail, " → ") + "."))
	}
	return text
}

// evidence lists the candidates that are in question or were measured.
func evidence(b *inquiry.Bisect) Block {
	unit := cmp.Or(b.Lead.Metric.Unit(), string(b.Lead.Metric))
	table := Block{Noun: "commit", Columns: []Column{{Title: "Commit"}, {Title: "Title"}, {Title: "State"}, {Title: "Measured, " + unit}, {Title: "Stored"}}}
	for i, version := range b.Versions {
		isOf := func(r inquiry.Result) bool { return r.Version == i }
		fresh := lists.Filter(b.Fresh, isOf)
		if i == 0 || i == b.Candidates() || fresh != nil || i >= b.Step.First && i <= b.Step.Last {
			table.Rows = append(table.Rows, []Text{
				commitLink(b, version.Commit), Plain(version.Title), versionState(b, i), values(fresh), values(lists.Filter(b.Stored, isOf)),
			})
		}
	}
	return table
}

func versionState(b *inquiry.Bisect, version int) Text {
	step := b.Step
	isNarrowed := step.Status == bisect.Narrowing || step.Status == bisect.Found || step.Status == bisect.Unsure && step.Why != bisect.EndsAlike
	switch why := b.Unrunnable[version]; {
	case b.Culprit() != nil && version == step.First:
		return Strong(Plain("the cause"))
	case why != "":
		return Plain("cannot run: " + words.Clip(why, 160))
	case version == 0:
		return Plain("good end")
	case isNarrowed && version < step.First:
		return Plain("before the step")
	case isNarrowed && version > step.Last:
		return Plain("after the step")
	case step.Status == bisect.NoStep:
		return nil
	}
	return Plain("in question")
}

// values links the newest few of some results.
func values(all []inquiry.Result) Text {
	const shown = 8
	var text Text
	for i, result := range all[max(0, len(all)-shown):] {
		if i > 0 {
			text = text.Append(Plain(", "))
		}
		label := figure(result.Value)
		if result.Failed {
			label = "no result"
		}
		text = text.Append(Link(label, result.URL))
	}
	return text
}

// figure keeps four digits of a score or a latency, and writes a throughput with one decimal.
func figure(value float64) string {
	if math.Abs(value) >= 100 {
		return Decimal(value)
	}
	return strconv.FormatFloat(value, 'g', 4, 64)
}

var unsureReasons = map[bisect.Reason]string{
	bisect.BoundReached: "It has used all its jobs, and the noise still hides the place.",
	bisect.CannotRun:    "The commits that would decide do not run.",
	bisect.Spread:       "The loss is spread over several commits.",
	bisect.EndsAlike:    "The noise hides whether the ends differ.",
}

// conclusion is nil while the search goes on.
func conclusion(b *inquiry.Bisect) []Block {
	step := b.Step
	ends := fmt.Sprintf("Measured now, the bad end is at %s against the good one (%s).", SignedPercent(ofMetric(b, step.Size)), stepInterval(b))
	switch {
	case b.Stopped == inquiry.OtherNodes:
		return []Block{{Text: Format("The step lies at %s, but every slow result ran on %s and no fast one did. Ask again with %s.",
			commitLink(b, b.Versions[step.First].Commit), Code(words.List(b.SlowNodes(), 5)), Code("--runner-node"))}}
	case b.Stopped != "":
		return []Block{{Text: Plain("It stopped, as " + stopReasons[b.Stopped] + ". Asking again uses the results that it has.")}}
	case step.Status == bisect.Found:
		return describeCulprit(b)
	case step.Status == bisect.NoStep:
		return []Block{{Text: Plain(ends + " " + describeStoredLoss(b)), Items: PlainItems(outsideCauses(b)), Noun: "cause"}}
	case step.Status == bisect.EndFails:
		return []Block{{Text: Format("Name other ends with %s and %s or, if the node is at fault, another with %s.", Code("--good"), Code("--bad"), Code("--runner-node"))}}
	case step.Status == bisect.Unsure:
		return []Block{{Text: Plain(unsureReasons[step.Why] + " " + ends)}}
	}
	return nil
}

func stepInterval(b *inquiry.Bisect) string {
	return interval(ofMetric(b, b.Step.Low), ofMetric(b, b.Step.High))
}

func describeCulprit(b *inquiry.Bisect) []Block {
	culprit, step := b.Culprit(), b.Step
	name := commitLink(b, culprit.Commit)
	if b.CulpritPull != 0 {
		name = Format("%s of pull request %s", name, Link(strconv.Itoa(b.CulpritPull), fmt.Sprintf("%s/pull/%d", b.RepoURL, b.CulpritPull)))
	}
	levels := fmt.Sprintf("from %s to %s %s", figure(b.Oriented(step.Good)), figure(b.Oriented(step.Bad)), b.Lead.Metric.Unit())
	text := Format("With %s, %s, the %s went %s (95% interval: %s).", name, Code(culprit.Title), Plain(string(b.Lead.Metric)), Plain(strings.TrimSpace(levels)), Plain(stepInterval(b)))
	if culprit.Merge {
		text = text.Append(Plain(" It is a merge, so the cause may be any commit that it brought."))
	}
	return []Block{{Text: text.Append(Plain(" What it changed for this key:")), Items: PlainItems(culprit.Changes), Noun: "change"}}
}
