package results

import (
	"cmp"
	"math"
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// rerunCurve is the reruns of one curve that are no baselines.
type rerunCurve struct {
	row Row
	// tasks has the runs of each task and code, newest first.
	tasks [][]sample
	// wholeRun is the fewest points whose median tells of the curve, and not just of themselves.
	wholeRun int
}

// noise learns from the history, and from the reruns of code that the default branch has or had.
// A change may be unsteady itself, and that must blunt neither its own verdict nor another's.
func (p pairedCurves) noise(current []Measurement, base *Base) noiseModel {
	return p.noiseWith(p.trustedReruns(current, base))
}

func (p pairedCurves) trustedReruns(current []Measurement, base *Base) []Measurement {
	if base == nil {
		return nil
	}
	landed := map[Code]bool{}
	for _, onBase := range base.Points {
		landed[onBase.Code] = true
	}
	for _, past := range p.pastCurves {
		for _, r := range past {
			landed[r.Code] = true
		}
	}
	// A change to what no Code covers has the base's Code.
	judged := map[string]bool{}
	for _, m := range current {
		judged[m.Fingerprint] = true
	}
	return lists.Filter(base.Repeats, func(m Measurement) bool {
		return m.Fingerprint != "" && !judged[m.Fingerprint] && m.Code.Known() && landed[m.Code]
	})
}

// doubtScatter doubts the curves whose own rounds vary too much to show that nothing got slower.
func (p pairedCurves) doubtScatter(parts []judgedPart, current []Measurement, base *Base) {
	if !slices.ContainsFunc(current, func(m Measurement) bool { return m.Round > 0 }) {
		return
	}
	withOwn := p.noiseWith(slices.Concat(p.trustedReruns(current, base), current))
	for i := range parts {
		c := &parts[i].unconfirmed
		if c.Regressed() || c.hasDoubt(Noisy) {
			continue
		}
		for _, d := range p.judgePart(parts[i].curvePart, withOwn).Doubts {
			if d.Kind == Noisy {
				c.doubt(d)
			}
		}
	}
}

func (p pairedCurves) noiseWith(reruns []Measurement) noiseModel {
	model := newNoiseModel(p.pastCurves)
	reruns = lists.Filter(reruns, func(m Measurement) bool { return m.TaskID != "" && m.succeeded() })
	for _, ofCurve := range matrix.GroupBy(reruns, Measurement.curve) {
		gpu := ofCurve[0].gpuType()
		model.reruns[gpu] = append(model.reruns[gpu], newRerunCurve(ofCurve, model.curves[gpu]))
	}
	return model
}

func newRerunCurve(reruns []Measurement, pastCurves [][]point) rerunCurve {
	c := rerunCurve{row: reruns[0].Row}
	points := len(matrix.GroupBy(reruns, Measurement.pointName))
	for _, past := range pastCurves {
		if past[0].latest().curve() == c.row.curve() {
			points = max(points, len(past))
		}
	}
	c.wholeRun = min(points, leastScatterPoints)
	// The results under judgement may be among the repeats too.
	seen := map[string]bool{}
	var records []record
	for _, m := range reruns {
		name := digest(m.TaskID, m.URL, m.Essence().Digest())
		if !seen[name] {
			m.Order = m.Round // Rounds are runs of their own, even with one URL.
			records = append(records, record{Measurement: m})
		}
		seen[name] = true
	}
	slices.SortStableFunc(records, func(a, b record) int { return cmp.Or(b.MeasuredAt.Compare(a.MeasuredAt), b.compare(a.Origin)) })
	for _, ofTask := range matrix.GroupBy(records, func(r record) [3]string { return [3]string{r.TaskID, r.Fingerprint, r.pointName()} }) {
		runs := matrix.GroupBy(ofTask, func(r record) string { return digest(r.URL, r.Round) })
		c.tasks = append(c.tasks, lists.Map(runs[:min(len(runs), noiseRuns)], func(run []record) sample { return run }))
	}
	return c
}

// moves tells those that may have changed node, as a pull request and its baseline do, from those that stayed on one.
func (c rerunCurve) moves(spec metricSpec) (free, pinned []move) {
	for _, runs := range c.tasks {
		for i := 1; i < len(runs); i++ {
			newer, _ := runs[i-1].value(spec)
			older, _ := runs[i].value(spec)
			if newer == 0 || older == 0 || newer == older {
				continue
			}
			to := runs[i-1][0]
			m := move{Origin{URL: to.URL, Order: to.Round}, math.Log(newer / older)}
			if to.Node != "" && to.Node == runs[i][0].Node {
				pinned = append(pinned, m)
			} else {
				free = append(free, m)
			}
		}
	}
	return free, pinned
}

// spreadOf leaves out the runs of too few points, whose own scatter would pass for the curve's.
func (c rerunCurve) spreadOf(spec metricSpec, moves []move) spread {
	runs := matrix.GroupBy(moves, func(m move) Origin { return m.to })
	return spreadOfMoves(spec, slices.Concat(lists.Filter(runs, func(run []move) bool { return len(run) >= c.wholeRun })...))
}

// widen raises a curve's noise to what its reruns show. Those on one node lack the noise between nodes, so they never lower it.
func (c rerunCurve) widen(n noise, spec metricSpec) noise {
	before := n
	free, pinned := c.moves(spec)
	if s := c.spreadOf(spec, pinned); len(s.curve) >= leastCurveMoves {
		n.curve = max(n.curve, s.curve[0])
	}
	var deviations []float64
	for _, runs := range c.tasks {
		values := lists.Map(point{past: runs}.observations(spec), func(o observation) float64 { return o.value })
		if len(values) == 0 {
			continue
		}
		// One bad run must not blunt the verdicts of every pull request after it.
		moves := lists.Filter(movesOf(values), func(size float64) bool { return math.Abs(size) <= incidentThresholds*spec.usual })
		if len(moves) >= leastCurveMoves {
			deviations = append(deviations, deviationOf(moves))
		}
	}
	total := median(deviations)
	if len(free)+len(pinned) >= enoughMoves && total > math.Hypot(n.curve, n.point) {
		n.point = math.Sqrt(total*total - n.curve*n.curve)
	}
	n.widened = n.threshold(spec, leastScatterPoints) > before.threshold(spec, leastScatterPoints) || n.pointThreshold(spec, 2) > before.pointThreshold(spec, 2)
	return n
}
