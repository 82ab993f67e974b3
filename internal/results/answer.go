package results

import (
	"math"
	"slices"

	"sweepbot/internal/lists"
)

// How rounds are weighed. docs/confirm.md has the reasons, and the accuracy.
const (
	// leastRounds must agree, so that no one run decides.
	leastRounds = 2
	// priorRounds is how many rounds the learnt noise is worth, beside the scatter of the rounds themselves.
	priorRounds = 4
	// outlierDeviations is how far from the median a round may count.
	outlierDeviations = 2
	// provenShare is the share of its threshold that a regression's interval must exceed.
	provenShare = 0.5
	// ruleOutShare is the share of RuleOut that a withdrawal's interval must stay under, since every round is another chance of a fluke.
	ruleOutShare = 0.85
	// sideDoubtRounds is how many rounds a doubt may take beside a regression.
	sideDoubtRounds = 3
	// mostFailedRounds in a row may give nothing.
	mostFailedRounds = 2
	// leastRatio stands for a value of 0, which has no logarithm.
	leastRatio = 1e-3
)

// Round is the fresh rows of one run of each side, with their TaskID and Node. Tasks may be missing, or be another question's.
type Round struct {
	Base []Measurement `json:"base"`
	Head []Measurement `json:"head"`
}

// Outcome is what measuring again has shown. It is stored.
type Outcome string

const (
	// ConfirmationOpen wants another round.
	ConfirmationOpen Outcome = "open"
	// ConfirmationConfirmed means that the head is slower than the base.
	ConfirmationConfirmed Outcome = "confirmed"
	// ConfirmationWithdrawn means that the loss was noise.
	ConfirmationWithdrawn Outcome = "noise"
	// ConfirmationBaseSlower means that the base has the loss too.
	ConfirmationBaseSlower Outcome = "base-slower"
	// ConfirmationUnsettled means that the rounds ran out, or that their jobs failed.
	ConfirmationUnsettled Outcome = "unsettled"
)

func (o Outcome) clears() bool { return o == ConfirmationWithdrawn || o == ConfirmationBaseSlower }

// Confirmation is a question with its answer so far. It is stored as JSON.
type Confirmation struct {
	Question
	Outcome Outcome `json:"outcome"`
	// Metric and Part are those of the suspicion that decided. Part is "" for the whole curve.
	Metric Metric `json:"metric"`
	Part   string `json:"part,omitempty"`
	// Change is the head against the base, as a fraction with the metric's own sign. Low and High bound it at about 95%.
	Change float64 `json:"change"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	// BaseChange is the base now against its stored baseline.
	BaseChange float64 `json:"base_change"`
	// RoundsRun counts all rounds, and RoundsUsed those that the figures rest on. With none, there are no figures.
	RoundsRun  int `json:"rounds_run"`
	RoundsUsed int `json:"rounds_used"`
	// SameNode means that each point is known to have run on the same node as its counterpart, in every round.
	SameNode bool `json:"same_node,omitempty"`
	// Sweep is the number of the sweep that measured it. The caller sets it.
	Sweep int `json:"sweep,omitempty"`
	// Points are the head's tasks that were measured again often enough.
	Points []Remeasured `json:"points,omitempty"`
}

// Remeasured is a task of the head, with the medians of its rounds.
type Remeasured struct {
	Task string  `json:"task"`
	Now  Figures `json:"now"`
	// Before is zero for a point that the base lacks.
	Before Figures `json:"before,omitzero"`
	// Doubted is a metric whose loss was not ruled out, and Change its figure. It is "" for a point that is cleared.
	Doubted Metric  `json:"doubted,omitempty"`
	Change  float64 `json:"change,omitempty"`
}

// Answer weighs the rounds so far. The result that raised the question has no say: it was picked for being bad.
func (q Question) Answer(rounds []Round) Confirmation {
	c := Confirmation{Question: q, Outcome: ConfirmationOpen, RoundsRun: len(rounds)}
	if len(q.Suspicions) == 0 {
		c.Outcome = ConfirmationUnsettled
		return c
	}
	fresh := lists.Map(rounds, func(r Round) freshRound { return q.About.read(r) })
	c.Suspicions = slices.Clone(q.Suspicions)
	weighed := make([]weighing, len(c.Suspicions))
	for i, s := range c.Suspicions {
		weighed[i] = s.weigh(fresh)
		c.Suspicions[i].Outcome = weighed[i].outcome
		c.Suspicions[i].Change = weighed[i].change
		if weighed[i].outcome == ConfirmationOpen && (len(rounds) >= q.roundsFor(s) || s.keepsFailing(fresh)) {
			c.Suspicions[i].Outcome = ConfirmationUnsettled
		}
	}
	i := deciding(c.Suspicions)
	lead := c.Suspicions[i]
	c.Outcome = lead.Outcome
	c.Metric = lead.Metric
	if lead.Part != nil {
		c.Part = lead.Part.Part()
	}
	c.Change = weighed[i].change
	c.Low = weighed[i].low
	c.High = weighed[i].high
	c.BaseChange = weighed[i].baseChange
	c.RoundsUsed = weighed[i].rounds
	c.SameNode = c.RoundsUsed > 0 && !slices.ContainsFunc(fresh, lead.crossesNodes)
	c.Points = remeasured(c.Suspicions, fresh)
	return c
}

// deciding is the index of the suspicion whose outcome is the curve's. A doubt that is left
// unsettled stays a doubt, and does not keep a regression from being withdrawn.
func deciding(suspicions []Suspicion) int {
	for _, decides := range []func(Suspicion) bool{
		func(s Suspicion) bool { return s.Outcome == ConfirmationConfirmed },
		func(s Suspicion) bool { return s.Outcome == ConfirmationOpen },
		func(s Suspicion) bool {
			return s.Outcome == ConfirmationUnsettled && s.Regressed == suspicions[0].Regressed
		},
	} {
		if i := slices.IndexFunc(suspicions, decides); i >= 0 {
			return i
		}
	}
	return 0
}

// weighing is what the rounds say of one suspicion. The figures have the metric's own sign.
type weighing struct {
	outcome                       Outcome
	change, low, high, baseChange float64
	rounds                        int
}

func (s Suspicion) weigh(rounds []freshRound) weighing {
	spec := specs[s.Metric]
	var ratios, baseRatios []float64
	for _, round := range rounds {
		if ratio, baseRatio, measured := s.ratiosIn(round); measured {
			ratios = append(ratios, ratio)
			baseRatios = append(baseRatios, baseRatio)
		}
	}
	w := weighing{outcome: ConfirmationOpen, rounds: len(ratios)}
	if ratios == nil {
		return w
	}
	ratios = withoutOutliers(ratios, s.Noise)
	centre, margin := mean(ratios), marginOf(ratios, s.Noise)
	w.change = roundedChange(math.Expm1(centre))
	w.low = roundedChange(math.Expm1(centre - margin))
	w.high = roundedChange(math.Expm1(centre + margin))
	w.baseChange = roundedChange(math.Expm1(median(baseRatios)))
	if len(ratios) < leastRounds {
		return w
	}
	loss := func(ratio float64) float64 { return spec.loss(math.Exp(ratio), 1) }
	bounds := []float64{loss(centre - margin), loss(centre + margin)}
	withoutOne := lists.Map(meansWithoutOne(ratios), loss)
	switch {
	case slices.Min(withoutOne) > s.Threshold && slices.Min(bounds) > s.leastProven():
		w.outcome = ConfirmationConfirmed
	case slices.Max(withoutOne) > s.Threshold || slices.Max(bounds) >= ruleOutShare*s.RuleOut:
	case s.Seen > s.Threshold && loss(median(baseRatios)) > max(s.Threshold, s.Seen/2):
		w.outcome = ConfirmationBaseSlower
	default:
		w.outcome = ConfirmationWithdrawn
	}
	return w
}

// leastProven is the loss that the interval must exceed. It is not 0, since every round and suspicion is another chance of a fluke.
// A doubt, which the first result did not prove, needs more.
func (s Suspicion) leastProven() float64 {
	if s.Regressed {
		return provenShare * s.Threshold
	}
	return s.Threshold
}

// roundsFor keeps a mere doubt from prolonging the question about a regression.
func (q Question) roundsFor(s Suspicion) int {
	if q.Suspicions[0].Regressed && !s.Regressed {
		return min(q.Rounds, sideDoubtRounds)
	}
	return q.Rounds
}

func (s Suspicion) keepsFailing(rounds []freshRound) bool {
	return len(rounds) >= mostFailedRounds && !slices.ContainsFunc(rounds[len(rounds)-mostFailedRounds:], func(round freshRound) bool {
		_, _, measured := s.ratiosIn(round)
		return measured
	})
}

// withoutOutliers pulls in the values that lie far from their median. Where over a quarter lie very far, that is how the values vary.
func withoutOutliers(values []float64, noise float64) []float64 {
	middle := median(values)
	reach := outlierDeviations * max(noise, median(distances(values))/normalMedian)
	veryFar := lists.Filter(distances(values), func(distance float64) bool { return distance > 2*reach })
	if 4*len(veryFar) > len(values) {
		return values
	}
	return lists.Map(values, func(value float64) float64 { return min(max(value, middle-reach), middle+reach) })
}

// marginOf is half of the 95% interval of the values' mean. Their variance is pooled with the expected one.
func marginOf(values []float64, noise float64) float64 {
	centre := mean(values)
	squares := priorRounds * noise * noise
	for _, value := range values {
		squares += square(value - centre)
	}
	freedom := float64(priorRounds + len(values) - 1)
	student := 1.96 + 2.4/freedom + 3/(freedom*freedom) // Student's t, to within 1%.
	return student * math.Sqrt(squares/freedom/float64(len(values)))
}

func meansWithoutOne(values []float64) []float64 {
	count := float64(len(values))
	sum := count * mean(values)
	return lists.Map(values, func(value float64) float64 { return (sum - value) / (count - 1) })
}
