package results

import (
	"cmp"
	"math"
	"slices"

	"sweepbot/internal/lists"
)

// Frontier compares throughput at equal interactivity, over the range that both sides cover.
type Frontier struct {
	Finding
	// From and To are that range, in tokens a second for one user.
	From float64 `json:"from"`
	To   float64 `json:"to"`
	// At is a round interactivity in the range, and ChangeAt the change of throughput there.
	At       float64 `json:"at"`
	ChangeAt float64 `json:"change_at"`
	Before   Pareto  `json:"before"`
	Now      Pareto  `json:"now"`
}

// Vertex is a point of a frontier.
type Vertex struct {
	Interactivity float64 `json:"interactivity"`
	Throughput    float64 `json:"throughput"`
}

// Pareto is the points that no other beats in both respects, by rising interactivity and so by falling throughput.
type Pareto []Vertex

func paretoOf(points []placed) Pareto {
	vertices := lists.Map(points, func(p placed) Vertex { return p.Vertex })
	sorted := slices.SortedFunc(slices.Values(vertices), func(a, b Vertex) int {
		return cmp.Or(cmp.Compare(b.Interactivity, a.Interactivity), cmp.Compare(b.Throughput, a.Throughput))
	})
	var front Pareto
	for _, v := range sorted {
		if front == nil || v.Throughput > front[len(front)-1].Throughput {
			front = append(front, v)
		}
	}
	slices.Reverse(front)
	return front
}

// peak has the most throughput, and tip the most interactivity.
func (p Pareto) peak() Vertex { return p[0] }
func (p Pareto) tip() Vertex  { return p[len(p)-1] }

// estimate is a frontier's throughput at some interactivity.
type estimate struct {
	throughput float64
	// slack is how wrong that may be between sparse points, as a fraction.
	slack float64
	// gain is how much a slowdown of 1% lowers it, in percent. That moves a point both down and left.
	gain float64
}

// at interpolates. A real curve sags below the straight line between two
// points, but seldom below the power law through them, so it takes the middle.
func (p Pareto) at(x float64) estimate {
	if len(p) == 1 {
		return estimate{p[0].Throughput, 0, 1}
	}
	i, _ := slices.BinarySearchFunc(p, x, func(v Vertex, x float64) int { return cmp.Compare(v.Interactivity, x) })
	i = min(max(i, 1), len(p)-1)
	left, right := p[i-1], p[i]
	straight := left.Throughput + (right.Throughput-left.Throughput)*(x-left.Interactivity)/(right.Interactivity-left.Interactivity)
	slope := math.Log(right.Throughput/left.Throughput) / math.Log(right.Interactivity/left.Interactivity)
	power := left.Throughput * math.Pow(x/left.Interactivity, slope)
	return estimate{math.Sqrt(straight * power), math.Abs(math.Log(straight/power)) / 2, 1 - slope}
}

// spans reports whether a point's interactivity is within the frontier's range, and nearlySpans whether it is about so.
func (p Pareto) spans(v Vertex) bool { return p.clamp(v.Interactivity) == v.Interactivity }

func (p Pareto) nearlySpans(v Vertex) bool {
	return near(p.clamp(v.Interactivity), v.Interactivity, Sensitivity)
}

func (p Pareto) clamp(x float64) float64 {
	return min(max(x, p.peak().Interactivity), p.tip().Interactivity)
}

// probe compares a point with a frontier, at the point's interactivity.
type probe struct {
	// ratio is the logarithm of the point's throughput to the frontier's.
	ratio, slack, gain float64
}

// probe reports false for a point beyond the tip. Below the range, the peak is the least that the frontier could give.
func (p Pareto) probe(v Vertex) (probe, bool) {
	if p == nil {
		return probe{}, false
	}
	x := p.clamp(v.Interactivity)
	there := p.at(x)
	found := probe{math.Log(v.Throughput / there.throughput), there.slack, there.gain}
	if v.Interactivity > x {
		found.slack += (there.gain - 1) * math.Log(v.Interactivity/x)
	}
	return found, v.Interactivity < x || p.nearlySpans(v)
}

// disjointSlack is by how much one frontier must beat another that it shares no range with.
const disjointSlack = 0.1

// probes compares the frontiers wherever either has a point in the other's range.
// With no such point it compares their peaks, if one frontier beats all of the other.
func probes(before, now Pareto) []probe {
	var all []probe
	for _, v := range lists.Filter(now, before.spans) {
		p, _ := before.probe(v)
		all = append(all, p)
	}
	for _, v := range lists.Filter(before, now.spans) {
		p, _ := now.probe(v)
		p.ratio = -p.ratio
		all = append(all, p)
	}
	ratio := math.Log(now.peak().Throughput / before.peak().Throughput)
	isMoreInteractive := now.peak().Interactivity > before.peak().Interactivity
	if all == nil && isMoreInteractive == (ratio > 0) {
		return []probe{{ratio, disjointSlack, 1}}
	}
	return all
}

// frontier is nil where the two cannot be compared. It also returns the least slowdown of all points that it would
// show. Where a frontier is steep, a little noise in interactivity is much in throughput, so it counts less there.
func (j judge) frontier(before, now Pareto) (*Frontier, float64) {
	if before == nil || now == nil {
		return nil, 0
	}
	all := probes(before, now)
	if all == nil {
		return nil, 0
	}
	var weight, ratio, slack float64
	for _, p := range all {
		weight += 1 / p.gain
		ratio += p.ratio / p.gain
		slack += p.slack / p.gain
	}
	gain := float64(len(all)) / weight
	threshold := j.noise.threshold(j.spec, len(all))
	if len(all) == 1 {
		threshold = max(threshold, Sensitivity)
	}
	allowance := gain*threshold + slack/weight
	f := &Frontier{Finding: j.ofRatio(ratio/weight, allowance), Before: before, Now: now}
	f.To = min(before.tip().Interactivity, now.tip().Interactivity)
	f.From = min(max(before.peak().Interactivity, now.peak().Interactivity), f.To)
	f.At = roundBetween(f.From, f.To)
	f.ChangeAt = f.Change
	if f.From < f.To {
		f.ChangeAt = roundedChange(now.at(f.At).throughput/before.at(f.At).throughput - 1)
	}
	return f, allowance / gain
}

// ofRatio judges the logarithm of a ratio by an allowance in the same terms.
func (j judge) ofRatio(ratio, allowance float64) Finding {
	f := j.finding(math.Expm1(ratio), -math.Expm1(-allowance))
	if f.Verdict == Improved && ratio <= allowance {
		f.Verdict = Unchanged
	}
	return f
}

func (j judge) ofProbe(p probe) Finding {
	return j.ofRatio(p.ratio, p.gain*j.noise.pointThreshold(j.spec, 2)+p.slack)
}

// roundBetween is a number near the middle of a range, with as few digits as will keep it inside.
func roundBetween(from, to float64) float64 {
	middle := math.Sqrt(from * to)
	for step := math.Pow(10, math.Floor(math.Log10(middle))); step > middle/1000; step /= 10 {
		if x := rounded(math.Round(middle/step) * step); x >= from && x <= to {
			return x
		}
	}
	return from
}
