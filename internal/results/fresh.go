package results

import (
	"math"
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// freshRound has the rows of a round that bear on one curve, by their task.
type freshRound struct{ base, head map[string]sample }

// read leaves out failed rows, except where the head has no others: its failure may be the regression.
func (s Subject) read(round Round) freshRound {
	byTask := func(rows []Measurement) map[string]sample {
		samples := map[string]sample{}
		rows = lists.Filter(rows, func(m Measurement) bool { return m.Task() == s.Eval })
		for _, ofTask := range matrix.GroupBy(rows, func(m Measurement) string { return m.TaskID }) {
			samples[ofTask[0].TaskID] = lists.Map(lists.Prefer(ofTask, Measurement.succeeded), func(m Measurement) record { return record{Measurement: m} })
		}
		return samples
	}
	return freshRound{byTask(lists.Filter(round.Base, Measurement.succeeded)), byTask(round.Head)}
}

// baseOf keeps to the node of a pair's head, since pairs on several nodes may share a task of the base.
func (r freshRound) baseOf(pair Pair, task string) sample {
	head := r.head[pair.Head]
	return lists.Prefer(r.base[task], func(row record) bool { return head != nil && row.Node == head[0].Node })
}

func (r Row) succeeded() bool { return r.IsGood() && !r.AdmitsFailure() }

func logRatio(value, before float64) float64 { return math.Log(max(value/before, leastRatio)) }

// ratiosIn gives the logarithms of the head to the base, and of the base to its baseline, if a round has measured any pair.
func (s Suspicion) ratiosIn(round freshRound) (ratio, baseRatio float64, measured bool) {
	spec := specs[s.Metric]
	var ratios, baseRatios []float64
	for _, pair := range s.Pairs {
		ofPair, ok := round.ratio(pair, spec, s.Part != nil)
		if !ok {
			continue
		}
		ratios = append(ratios, ofPair)
		for i, task := range pair.Base {
			value, _ := round.baseOf(pair, task).value(spec)
			baseRatios = append(baseRatios, logRatio(value, pair.Baselines[i]))
		}
	}
	if ratios == nil {
		return 0, 0, false
	}
	return mean(withoutOutliers(ratios, s.Noise*math.Sqrt(float64(len(s.Pairs))))), median(baseRatios), true
}

// ratio is the logarithm of a pair's head to its base. ByRow takes the worst of a point's look-alike rows, paired by rank.
func (r freshRound) ratio(pair Pair, spec metricSpec, byRow bool) (float64, bool) {
	if pair.OnFrontier {
		return r.frontierRatio(pair)
	}
	now := slices.Sorted(slices.Values(spec.values(r.head[pair.Head].rows())))
	before := slices.Sorted(slices.Values(spec.values(r.baseOf(pair, pair.Base[0]).rows())))
	if now == nil || before == nil || before[0] == 0 {
		return 0, false
	}
	worst := logRatio(median(now), median(before))
	if !byRow || len(now) != len(before) {
		return worst, true
	}
	for i := range now {
		if spec.loss(now[i], before[i]) > spec.loss(math.Exp(worst), 1) {
			worst = logRatio(now[i], before[i])
		}
	}
	return worst, true
}

func (r freshRound) frontierRatio(pair Pair) (float64, bool) {
	var bracket []placed
	for _, task := range pair.Base {
		vertices := r.baseOf(pair, task).vertices()
		if vertices == nil {
			return 0, false
		}
		bracket = append(bracket, vertices...)
	}
	head := paretoOf(r.head[pair.Head].vertices())
	if head == nil {
		return 0, false
	}
	there, ok := paretoOf(bracket).throughputNear(head.peak())
	return logRatio(head.peak().Throughput, there), ok
}

// crossesNodes reports whether a round may have run some pair on two nodes.
func (s Suspicion) crossesNodes(round freshRound) bool {
	for _, pair := range s.Pairs {
		for _, task := range pair.Base {
			head, base := round.head[pair.Head], round.baseOf(pair, task)
			if head != nil && base != nil && (head[0].Node == "" || head[0].Node != base[0].Node) {
				return true
			}
		}
	}
	return false
}

// leavesPool reports whether a round is known to have run some point in another pool than its loss was seen in.
func (s Suspicion) leavesPool(round freshRound) bool {
	return slices.ContainsFunc(s.Pairs, func(pair Pair) bool {
		return slices.ContainsFunc(round.head[pair.Head], func(row record) bool { return inOtherPools(row.Node, pair.Node) })
	})
}

func (s Suspicion) nodesIn(rounds []freshRound) []string {
	var nodes []string
	for _, round := range rounds {
		for _, pair := range s.Pairs {
			nodes = append(nodes, lists.Map(round.head[pair.Head], func(row record) string { return row.Node })...)
		}
	}
	return lists.Distinct(nodes)
}

func (s Suspicion) timesMeasured(pair Pair, rounds []freshRound) int {
	return len(lists.Filter(rounds, func(round freshRound) bool {
		_, measured := round.ratio(pair, specs[s.Metric], false)
		return measured
	}))
}

// failsOnHead reports whether some point gave a result on the base in every round, and on the head in none.
func (s Suspicion) failsOnHead(rounds []freshRound) bool {
	return len(rounds) > 0 && slices.ContainsFunc(s.Pairs, func(pair Pair) bool {
		return !slices.ContainsFunc(rounds, func(r freshRound) bool { return r.head[pair.Head] != nil || r.base[pair.Base[0]] == nil })
	})
}

// remeasured sums up each task of the head that has enough rounds.
func remeasured(suspicions []Suspicion, rounds []freshRound) []Remeasured {
	var pairs []Pair
	unsettled := map[string]Suspicion{}
	// One round of a second point can be enough to agree.
	agreed := map[string]bool{}
	for _, s := range suspicions {
		pairs = append(pairs, s.allPairs()...)
		for _, pair := range s.allPairs() {
			if s.Outcome.clears() {
				agreed[pair.Head] = true
			} else {
				unsettled[pair.Head] = s
			}
		}
	}
	var points []Remeasured
	for _, ofTask := range matrix.GroupBy(pairs, func(pair Pair) string { return pair.Head }) {
		pair := lists.Prefer(ofTask, func(pair Pair) bool { return !pair.Moved })[0]
		complete := lists.Filter(rounds, func(r freshRound) bool { return r.head[pair.Head] != nil && r.base[pair.Base[0]] != nil })
		if complete == nil || len(complete) < leastRounds && !agreed[pair.Head] {
			continue
		}
		var now, before sample
		for _, round := range complete {
			now = append(now, round.head[pair.Head]...)
			before = append(before, round.baseOf(pair, pair.Base[0])...)
		}
		main := metricsOf(now[0].Row)[0]
		p := Remeasured{Task: pair.Head, Now: figures(main, point{now: now}.valueNow)}
		if !pair.Moved {
			p.Before = figures(main, point{now: before}.valueNow)
			p.Doubted, p.Change = firstLoss(pair, complete)
		}
		if s, isUnsettled := unsettled[pair.Head]; isUnsettled {
			p.Doubted = s.Metric
			p.Change = s.Change
		}
		points = append(points, p)
	}
	return points
}

// firstLoss is the first metric in which some rounds, which all have the pair, raise a doubt. It is "" for none.
func firstLoss(pair Pair, rounds []freshRound) (metric Metric, change float64) {
	base := rounds[0].base[pair.Base[0]]
	for _, spec := range metricsOf(base[0].Row) {
		var ratios []float64
		for _, round := range rounds {
			if ratio, measured := round.ratio(pair, spec, true); measured {
				ratios = append(ratios, ratio)
			}
		}
		isLost := ratios == nil && spec.values(base.rows()) != nil && !spec.isEnergy()
		if isLost || spec.loss(math.Exp(median(ratios)), 1) > spec.steadyDoubtBound() {
			return spec.metric, roundedChange(math.Expm1(median(ratios)))
		}
	}
	return "", 0
}

// steadyDoubtBound is the loss that keeps a point from being cleared where there is little noise.
func (spec metricSpec) steadyDoubtBound() float64 {
	if spec.usual > Sensitivity {
		return spec.part
	}
	return min(Sensitivity, spec.single)
}
