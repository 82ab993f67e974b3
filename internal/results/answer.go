package results

import (
	"slices"
	"strings"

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

// Obstacle is what kept the rounds from settling a loss. It is stored.
type Obstacle string

const (
	// HeadFails means that a point gave no result on the head in any round, and one on the base in each.
	HeadFails Obstacle = "head-fails"
	// OtherPool means that the rounds showed no loss, but ran another launcher than it was seen with.
	OtherPool Obstacle = "other-pool"
)

// wasInVain reports whether it ended without a fair try.
func (c Confirmation) wasInVain() bool {
	return c.Outcome == ConfirmationUnsettled && (c.Obstacle != "" || c.RoundsUsed == 0)
}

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
	// Node names where that was.
	Node string `json:"node,omitempty"`
	// Obstacle is why it is unsettled, where that is known.
	Obstacle Obstacle `json:"obstacle,omitempty"`
	// AsksSeconds means that the next round is of the second points.
	AsksSeconds bool `json:"asks_seconds,omitempty"`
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
	weighed, spent := q.weighFirsts(fresh)
	i := q.deciding(weighed)
	firstsClear := weighed[i].outcome.clears()
	for k, s := range q.Suspicions {
		switch {
		case s.Seconds == nil || !weighed[k].outcome.clears():
		case firstsClear:
			weighed[k] = q.weighSeconds(s, weighed[k], fresh, spent)
		default:
			weighed[k].outcome = ConfirmationUnsettled // Its second points have not been asked.
		}
	}
	if firstsClear {
		i = q.deciding(weighed)
	}
	c.Suspicions = make([]Suspicion, len(weighed))
	for k, s := range q.Suspicions {
		c.Suspicions[k] = s.answered(weighed[k])
	}
	c.describe(c.Suspicions[i], weighed[i], fresh)
	c.AsksSeconds = firstsClear && c.Outcome == ConfirmationOpen
	c.Points = remeasured(c.Suspicions, fresh)
	return c
}

// describe gives the answer the figures of the suspicion that decided.
func (c *Confirmation) describe(lead Suspicion, w weighing, fresh []freshRound) {
	c.Outcome = w.outcome
	c.Obstacle = w.obstacle
	c.Metric = lead.Metric
	if lead.Part != nil {
		c.Part = lead.Part.Part()
	}
	c.Change = w.change
	c.Low = w.low
	c.High = w.high
	c.BaseChange = w.baseChange
	c.RoundsUsed = w.rounds
	c.SameNode = c.RoundsUsed > 0 && !slices.ContainsFunc(fresh, lead.crossesNodes)
	if c.SameNode {
		c.Node = strings.Join(lead.nodesIn(fresh), ", ")
	}
}

// answered has a second point that confirmed the loss take the place of the first, so that it is the one to be asked again.
func (s Suspicion) answered(w weighing) Suspicion {
	if w.outcome == ConfirmationConfirmed && w.second != nil {
		first := s
		first.Tasks = nil
		first.Seconds = nil
		first.Outcome = ""
		first.Change = 0
		others := lists.Filter(s.Seconds, func(other Suspicion) bool { return !other.reruns(w.second.Pairs[0].Head) })
		tasks := s.Tasks
		s = *w.second
		s.Tasks = tasks
		s.Seconds = slices.Concat(others, []Suspicion{first})
	}
	s.Outcome = w.outcome
	s.Change = w.change
	return s
}

// weighFirsts weighs each suspicion's own pairs up to the round that decided, and counts those rounds.
func (q Question) weighFirsts(fresh []freshRound) (weighed []weighing, spent int) {
	for spent = min(leastRounds, len(fresh)); ; spent++ {
		rounds := fresh[:spent]
		weighed = lists.Map(q.Suspicions, func(s Suspicion) weighing {
			w := q.weighInPool(s, rounds, s.weigh)
			return s.giveUp(w, rounds, spent >= q.roundsFor(s))
		})
		if spent == len(fresh) || weighed[q.deciding(weighed)].outcome != ConfirmationOpen {
			return weighed, spent
		}
	}
}

// weighSeconds lets a withdrawal by the first points stand only if all the second ones agree.
func (q Question) weighSeconds(s Suspicion, first weighing, fresh []freshRound, spent int) weighing {
	weighed := lists.Map(s.Seconds, func(second Suspicion) weighing {
		w := q.weighInPool(second, fresh, func(rounds []freshRound) weighing { return second.weighAfter(first, rounds) })
		w.second = &second
		return second.giveUp(w, fresh[spent:], len(fresh) >= q.Rounds)
	})
	for _, outcome := range []Outcome{ConfirmationConfirmed, ConfirmationUnsettled, ConfirmationOpen} {
		if i := slices.IndexFunc(weighed, func(w weighing) bool { return w.outcome == outcome }); i >= 0 {
			return weighed[i]
		}
	}
	return first
}

// weighAfter asks less of a second point than of the first: that it shows no loss, and rules out the one that was seen.
// One round can do that, unless the base had a bad run, which would hide a loss.
func (s Suspicion) weighAfter(first weighing, rounds []freshRound) weighing {
	w := s.weigh(rounds)
	if w.outcome != ConfirmationOpen || w.rounds == 0 {
		return w
	}
	loss := func(change float64) float64 { return specs[s.Metric].loss(1+change, 1) }
	// Halfway to the interval's end is about one standard error.
	atWorst := (loss(w.change) + max(loss(w.low), loss(w.high))) / 2
	baseIsAsBefore := loss(w.baseChange)-max(0, loss(first.baseChange)) <= s.Threshold
	if loss(w.change) <= s.Threshold && atWorst < max(s.Seen, s.RuleOut) && (w.rounds >= leastRounds || baseIsAsBefore) {
		w.outcome = first.outcome
	}
	return w
}

// weighInPool lets only the rounds that may have run a loss's own launcher clear it.
func (q Question) weighInPool(s Suspicion, rounds []freshRound, weigh func([]freshRound) weighing) weighing {
	w := weigh(rounds)
	if q.KeepsLaunchers || !w.outcome.clears() || !slices.ContainsFunc(rounds, s.leavesPool) {
		return w
	}
	inPool := weigh(slices.DeleteFunc(slices.Clone(rounds), s.leavesPool))
	if inPool.rounds > 0 {
		return inPool
	}
	w.outcome = ConfirmationUnsettled
	w.obstacle = OtherPool
	return w
}

// giveUp ends an open weighing that has no rounds left, or whose jobs keep failing.
func (s Suspicion) giveUp(w weighing, rounds []freshRound, isLast bool) weighing {
	if w.outcome != ConfirmationOpen || !isLast && !s.keepsFailing(rounds) {
		return w
	}
	w.outcome = ConfirmationUnsettled
	if s.failsOnHead(rounds) {
		w.obstacle = HeadFails
	}
	return w
}

// deciding is the index of the suspicion whose outcome is the curve's. A doubt that is left
// unsettled stays a doubt, and does not keep a regression from being withdrawn.
func (q Question) deciding(weighed []weighing) int {
	for _, outcome := range []Outcome{ConfirmationConfirmed, ConfirmationOpen, ConfirmationUnsettled} {
		for i, w := range weighed {
			if w.outcome == outcome && (outcome != ConfirmationUnsettled || q.Suspicions[i].Regressed == q.Suspicions[0].Regressed) {
				return i
			}
		}
	}
	return 0
}
