package results

import (
	"cmp"
	"math"
	"slices"

	"sweepbot/internal/lists"
)

// A point that has moved has no counterpart on the base. It is held against those that bracket its interactivity.

// bracketed is a measured point beside the old frontier.
type bracketed struct {
	point
	vertex Vertex
	probe
	// pair has no base tasks where the base cannot run them.
	pair Pair
}

func (b bracketed) loss() float64 { return -math.Expm1(b.ratio) }

// allowed is the loss of throughput that a slowdown by some fraction amounts to there.
func (b bracketed) allowed(slowdown float64) float64 {
	return -math.Expm1(-b.gain*slowdown - b.slack)
}

// bracketPoints lists the measured points that the old frontier tells of, the furthest below it first.
func (p judgedPart) bracketPoints() []bracketed {
	before := p.frontiers(p.judgeOf).before
	var all []bracketed
	for _, measured := range p.measured {
		vertices := measured.now.vertices()
		if len(vertices) != 1 {
			continue
		}
		v := vertices[0].Vertex
		if found, isComparable := before.probe(v); isComparable {
			all = append(all, bracketed{measured, v, found, p.pairAround(measured, before.around(v.Interactivity, found))})
		}
	}
	slices.SortStableFunc(all, func(a, b bracketed) int { return cmp.Compare((a.ratio+a.slack)/a.gain, (b.ratio+b.slack)/b.gain) })
	return all
}

// around is the vertices that bracket a probed point: where it lies, and where it would if its loss was noise.
func (p Pareto) around(x float64, at probe) Pareto {
	firstFrom := func(x float64) int {
		i, _ := slices.BinarySearchFunc(p, x, func(v Vertex, x float64) int { return cmp.Compare(v.Interactivity, x) })
		return min(i, len(p)-1)
	}
	recovered := x * math.Exp(max(0, -at.ratio/at.gain))
	return p[max(firstFrom(x)-1, 0) : firstFrom(recovered)+1]
}

func (p judgedPart) pairAround(head point, bracket Pareto) Pair {
	pair := Pair{Head: head.task(), OnFrontier: true, Moved: true, Node: head.latest().Node}
	old := p.old()
	for _, v := range bracket {
		i := slices.IndexFunc(old, func(one point) bool {
			return slices.ContainsFunc(pastVertices([]point{one}, p.judgeOf.baselineOf), func(at placed) bool { return at.Vertex == v })
		})
		if i < 0 || old[i].onBase() == nil || head.task() == "" {
			return Pair{}
		}
		pair.Base = append(pair.Base, old[i].onBase().Task)
		pair.Baselines = append(pair.Baselines, v.Throughput)
	}
	return pair
}

// frontierSuspect asks about the worst place. A loss that no point shows by itself, such as a hole, gets no pair.
func (p judgedPart) frontierSuspect(f CallOut) suspect {
	j := p.judgeOf(throughput)
	slowdown := j.spec.least
	all := p.bracketPoints()
	if !f.isWhole() {
		slowdown = j.spec.part
		all = lists.Filter(all, func(b bracketed) bool { return b.vertex.Interactivity == f.Interactivity })
	}
	if all == nil || all[0].pair.Base == nil {
		return suspect{}
	}
	worst := all[0]
	showsLoss := worst.loss() > worst.allowed(slowdown)
	// With no loss, it is a doubt that the frontier is too coarse or noisy to show one. A single place cannot settle that.
	if !showsLoss {
		return suspect{}
	}
	s := suspect{Suspicion: worst.suspicion(f, j, slowdown), wanted: 1, needsTwo: f.isWholeLoss()}
	s.Tasks = lists.Distinct(lists.Map(all, bracketed.task))
	others := lists.Filter(all[1:], func(b bracketed) bool { return b.pair.Base != nil })
	for _, other := range lists.Prefer(others, func(b bracketed) bool { return b.loss() > b.allowed(slowdown) }) {
		s.alone = append(s.alone, other.suspicion(f, j, slowdown))
	}
	return s
}

// suspicion lets the point stand for a finding.
func (b bracketed) suspicion(f CallOut, j judge, slowdown float64) Suspicion {
	s := newSuspicion(f, b.allowed(slowdown))
	s.Seen = roundedChange(b.loss())
	s.RuleOut = max(s.Threshold, min(s.Seen, roundedChange(b.allowed(2*slowdown))))
	s.Noise = roundedChange(b.gain * j.roundNoise(1))
	s.Pairs = []Pair{b.pair}
	return s
}

// fallenBelowFrontier lists the points that replace others, lie well below the old frontier, and are not called out.
func (p judgedPart) fallenBelowFrontier(c Curve, cleared map[string]bool) []bracketed {
	if p.gone == nil || c.Metric != Throughput {
		return nil
	}
	return lists.Filter(p.bracketPoints(), func(b bracketed) bool {
		isCalledOut := slices.ContainsFunc(c.CallOuts, func(o CallOut) bool { return o.regressed() && o.Interactivity == b.vertex.Interactivity })
		return b.isNew() && !cleared[b.task()] && !isCalledOut && b.loss() > Sensitivity+b.slack
	})
}

func (p judgedPart) fallenReplacements(c Curve, cleared map[string]bool) []suspect {
	suspects := lists.Map(p.fallenBelowFrontier(c, cleared), func(b bracketed) suspect {
		return p.frontierSuspect(CallOut{Interactivity: b.vertex.Interactivity, Finding: Finding{Verdict: Inconclusive, Metric: Throughput}})
	})
	return lists.Filter(suspects, func(s suspect) bool { return s.Pairs != nil })
}

// throughputNear is a bracket's throughput at an interactivity within it, or just outside.
// Further below, its peak is the least that it could give, which proves a loss but rules none out.
func (p Pareto) throughputNear(v Vertex) (float64, bool) {
	x := p.clamp(v.Interactivity)
	if !p.nearlySpans(v) {
		return p.peak().Throughput, v.Interactivity < x && v.Throughput < (1-Sensitivity)*p.peak().Throughput
	}
	edge := p.at(x)
	return edge.throughput * math.Pow(v.Interactivity/x, 1-edge.gain), true
}
