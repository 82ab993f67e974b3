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
	// A candidate is found once it is this likely, and its own runs show a loss with the probability ownLoss.
	certain, ownLoss = 0.985, 0.95
	// A loss is ruled out below this probability.
	ruledOut = 0.02
	// tail is the probability left out on each side of a range or an interval.
	tail = 0.025
)

// Next judges the observations, and says what to run next.
func (s Search) Next() Step {
	step := s.unbounded()
	left := s.MaxJobs - len(lists.Filter(s.Observations, func(o Observation) bool { return !o.Stored }))
	if len(step.Run) <= max(left, 0) {
		return step
	}
	if left > 0 {
		step.Run = step.Run[:left]
		return step
	}
	if step.Status == Verifying && step.Good > 0 {
		return step.unsure(EndsAlike)
	}
	return step.unsure(BoundReached)
}

// evidence is what the results show, once both ends have one.
type evidence struct {
	fit
	versions []version
	// good and bad are the ends, or the versions that stand in for them.
	good, bad int
	// leastLoss is the least step as a difference of logarithms.
	leastLoss float64
}

func (s Search) unbounded() Step {
	versions := s.versions()
	step := Step{Status: Verifying, First: 1, Last: len(versions) - 1, Confidence: 1}
	good, bad, ok := ends(versions)
	if !ok {
		step.Status = EndFails
		return step
	}
	step.Run = lists.Filter([]int{good, bad}, func(v int) bool { return len(versions[v].fresh) == 0 })
	if len(step.Run) > 0 {
		return step
	}

	e := evidence{versions: versions, good: good, bad: bad, leastLoss: -math.Log1p(-s.LeastStep)}
	// Half the least step will do here, or a step of just that size could never be told.
	e.fit = newFit(versions, good, bad, min(max(s.Noise, leastNoise), mostNoise), e.leastLoss/2)
	whole := e.compare(versions[good], versions[bad])
	step = step.sized(whole)
	if e.rulesOutStep(whole) {
		return e.withoutStep(step)
	}
	if e.chanceOfStep < likelyStep || whole.chanceOfLoss(e.leastLoss) < 0.5 && whole.runs < repeats {
		step.Run = e.lessMeasured(good, bad)
		return step
	}
	return e.narrow(step, whole)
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

func (e evidence) narrow(all Step, whole comparison) Step {
	culprit := withStored(e.culprit, e.versions, whole.level, max(whole.loss(0.5), e.leastLoss), e.scale())
	step := all.ranged(culprit)
	step.Status = Narrowing
	before, after := e.likeliestPair(culprit)
	if sum(culprit[before+1:after+1]) < 0.9 {
		step.Run = []int{e.mostTelling(culprit)}
		return step
	}
	step.Run = lists.Filter([]int{before, after}, func(v int) bool { return len(e.versions[v].fresh) < repeats })
	if len(step.Run) > 0 {
		return step
	}
	own := e.compare(e.versions[before], e.versions[after])
	if e.rulesOutStep(own) {
		return all.unsure(Spread)
	}
	confidence := sum(e.culprit[before+1 : after+1])
	if confidence < certain {
		step.Run = []int{e.mostTelling(e.culprit)}
		return step
	}
	if own.chanceOfLoss(e.leastLoss/2) < ownLoss {
		step.Run = e.lessMeasured(before, after)
		return step
	}
	step = step.sized(own)
	step.First, step.Last = before+1, after
	step.Confidence = min(confidence, 1)
	if step.First < step.Last {
		return step.unsure(CannotRun)
	}
	step.Status = Found
	return step
}

// likeliestPair returns the two versions, with none but broken ones between them, that most likely enclose the step.
func (e evidence) likeliestPair(culprit []float64) (before, after int) {
	best, previous := -1.0, e.good
	for v := e.good + 1; v <= e.bad; v++ {
		if e.versions[v].broken() {
			continue
		}
		share := sum(culprit[previous+1 : v+1])
		if share > best {
			best = share
			before, after = previous, v
		}
		previous = v
	}
	return before, after
}

// mostTelling returns the version that comes nearest to halving the probability, and is likely to run.
func (e evidence) mostTelling(culprit []float64) int {
	chances := chancesToRun(e.versions)
	best, bestWorth, isBad := e.bad, 0.0, 0.0
	for v := e.good + 1; v < e.bad; v++ {
		isBad += culprit[v]
		worth := chances[v] * isBad * (1 - isBad)
		if worth > bestWorth {
			best, bestWorth = v, worth
		}
	}
	return best
}

// lessMeasured returns the version with fewer results, or both.
func (e evidence) lessMeasured(a, b int) []int {
	fewest := min(len(e.versions[a].fresh), len(e.versions[b].fresh))
	return lists.Filter([]int{a, b}, func(v int) bool { return len(e.versions[v].fresh) == fewest })
}

func (s Step) unsure(why Reason) Step {
	s.Status = Unsure
	s.Why = why
	s.Run = nil
	return s
}

func (s Step) sized(c comparison) Step {
	s.Size = math.Expm1(-c.loss(0.5))
	s.Low = math.Expm1(-c.loss(tail))
	s.High = math.Expm1(-c.loss(1 - tail))
	s.Good = math.Exp(c.level)
	s.Bad = s.Good * (1 + s.Size)
	return s
}

// ranged drops the unlikely candidates at both ends of the range.
func (s Step) ranged(culprit []float64) Step {
	for dropped := culprit[s.First]; dropped < tail; dropped += culprit[s.First] {
		s.First++
	}
	for dropped := culprit[s.Last]; dropped < tail; dropped += culprit[s.Last] {
		s.Last--
	}
	s.Confidence = min(sum(culprit[s.First:s.Last+1]), 1)
	return s
}
