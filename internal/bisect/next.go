package bisect

import (
	"math"

	"sweepbot/internal/lists"
)

const (
	// repeats is the fewest fresh results that a claim needs on each side.
	repeats = 2
	// The search narrows while a step is this likely, and otherwise runs the ends.
	likelyStep = 0.85
	// The versions around a candidate are repeated once it is this likely.
	likelyPair = 0.9
	// A candidate is found once it is this likely, and its own runs show a loss with the probability ownLoss.
	certain, ownLoss = 0.985, 0.95
	// A loss is ruled out below this probability.
	ruledOut = 0.02
	// A part of the range is split again only if it loses this many least steps, or a drift would use up every job.
	worthSplitting = 3
	// tail is the probability left out on each side of a range or an interval.
	tail = 0.025
)

// Next judges the observations, and says what to run next.
func (s Search) Next() Step {
	step, giveUp := s.unbounded()
	left := s.MaxJobs - len(lists.Filter(s.Observations, func(o Observation) bool { return !o.Stored }))
	if len(step.Run) > 0 && left <= 0 {
		return giveUp
	}
	if len(step.Run) > max(left, 0) {
		step.Run = step.Run[:left]
	}
	return step
}

// evidence is what the results between two measured versions show.
type evidence struct {
	fit
	versions  []version
	good, bad int
	noise     float64
	// leastLoss is the least step as a difference of logarithms.
	leastLoss float64
	// whole compares good and bad.
	whole comparison
}

func newEvidence(versions []version, good, bad int, noise, leastLoss float64) evidence {
	e := evidence{versions: versions, good: good, bad: bad, noise: noise, leastLoss: leastLoss}
	// Half the least step will do here, or a step of just that size could never be told.
	e.fit = newFit(versions, good, bad, e.noise, e.leastLoss/2)
	e.whole = compare(e.grids, versions[good], versions[bad])
	return e
}

// unbounded returns the next step, and the answer to give instead if no job is left for it.
func (s Search) unbounded() (step, giveUp Step) {
	versions := s.versions()
	all := Step{Status: Verifying, First: 1, Last: len(versions) - 1, Confidence: 1}
	good, bad, ok := ends(versions)
	if !ok {
		all.Status = EndFails
		return all, all
	}
	all.Run = lists.Filter([]int{good, bad}, func(v int) bool { return len(versions[v].fresh) == 0 })
	if len(all.Run) > 0 {
		return all, all.unsure(BoundReached)
	}

	e := newEvidence(versions, good, bad, boundedNoise(s.Noise), -math.Log1p(-s.LeastStep))
	all = all.sized(e.whole)
	if e.rulesOutStep(e.whole) {
		return e.withoutStep(all), all
	}
	part, hasPlateau := e.largerPart()
	if hasPlateau {
		return part.narrowPart(e, all), all.unsure(Spread)
	}
	if e.doubtsEnds() {
		all.Run = e.lessMeasured(good, bad)
		return all, all.unsure(EndsAlike)
	}
	step = e.narrow(all)
	return step, step.unsure(BoundReached)
}

// narrowPart searches one side of a plateau.
func (e evidence) narrowPart(outer evidence, all Step) Step {
	all.Status = Narrowing
	// An outlier at an end also looks like a second step.
	all.Run = e.unrepeated(outer.good, outer.bad)
	part, hasPlateau := e.largerPart()
	switch {
	case len(all.Run) > 0:
		return all
	case hasPlateau && e.whole.loss(0.5) > worthSplitting*e.leastLoss:
		return part.narrowPart(outer, all)
	case hasPlateau, e.whole.runs >= repeats && e.whole.chanceOfLoss(e.leastLoss) < 0.5:
		return all.unsure(Spread)
	case e.doubtsEnds():
		all.Run = e.lessMeasured(e.good, e.bad)
		return all
	}
	return e.narrow(all)
}

func (e evidence) doubtsEnds() bool {
	return e.chanceOfStep < likelyStep || e.whole.runs < repeats && e.whole.chanceOfLoss(e.leastLoss) < 0.5
}

func (e evidence) rulesOutStep(c comparison) bool {
	return c.runs >= repeats && c.chanceOfLoss(e.leastLoss) < ruledOut
}

// withoutStep ends a search whose ends do not differ. Stand-ins say nothing of the candidates beyond them.
func (e evidence) withoutStep(step Step) Step {
	hidesFirst, hidesLast := e.good > 0, e.bad < step.Last
	switch {
	case !hidesFirst && !hidesLast:
		step.Status = NoStep
		return step
	case !hidesLast:
		step.Last = e.good
	case !hidesFirst:
		step.First = e.bad + 1
	}
	return step.unsure(CannotRun)
}

func (e evidence) narrow(all Step) Step {
	culprit := withStored(withSuspects(e.culprit, e.versions), e.versions, e.whole.level, max(e.whole.loss(0.5), e.leastLoss), e.scale())
	step := all.ranged(culprit)
	step.Status = Narrowing
	if isBrokenStretch(e.versions[step.First:step.Last]) {
		return step.unsure(CannotRun)
	}
	before, after := e.likeliestPair(culprit)
	if sum(culprit[before+1:after+1]) < likelyPair {
		step.Run = []int{e.balanced(e.mostTelling(culprit), before, after)}
		return step
	}
	step.Run = e.unrepeated(before, after)
	if len(step.Run) > 0 {
		return step
	}
	// A loss in between may have been made good since.
	if e.whole.chanceOfLoss(e.leastLoss) < 0.5 {
		step.Run = e.lessMeasured(e.good, e.bad)
		return step
	}
	own := compare(e.grids, e.versions[before], e.versions[after])
	if e.rulesOutStep(own) {
		return all.unsure(Spread)
	}
	// Only fresh results count towards a claim.
	earlier, later := sum(e.culprit[:before+1]), sum(e.culprit[after+1:])
	confidence := 1 - earlier - later
	switch {
	case confidence < certain && earlier > later:
		step.Run = []int{e.balanced(before, before, after)}
	case confidence < certain:
		step.Run = []int{e.balanced(after, before, after)}
	case own.chanceOfLoss(e.leastLoss/2) < ownLoss:
		step.Run = e.lessMeasured(before, after)
	default:
		return step.sized(own).between(before, after, confidence)
	}
	return step
}
