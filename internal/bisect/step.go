package bisect

import "math"

func (s Step) unsure(why Reason) Step {
	s.Status = Unsure
	s.Why = why
	s.Run = nil
	return s
}

// between ends the search with the step between two versions.
func (s Step) between(before, after int, confidence float64) Step {
	s.First, s.Last = before+1, after
	s.Confidence = confidence
	if s.First < s.Last {
		return s.unsure(CannotRun)
	}
	s.Status = Found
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
