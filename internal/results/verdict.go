package results

import (
	"math"
	"slices"

	"sweepbot/internal/lists"
)

// judges has a judge for each metric of a curve.
type judges func(metricSpec) judge

func cachedJudges(model noiseModel, row Row) judges {
	known := map[Metric]judge{}
	return func(spec metricSpec) judge {
		if _, ok := known[spec.metric]; !ok {
			known[spec.metric] = judge{spec, model.of(row, spec)}
		}
		return known[spec.metric]
	}
}

// baselineOf gives a point's baseline of each metric, or 0.
func (judgeOf judges) baselineOf(p point) func(metricSpec) float64 {
	return func(spec metricSpec) float64 {
		before, _ := judgeOf(spec).level(p)
		return before.baseline
	}
}

// rivalOf gives the rivals of those.
func (judgeOf judges) rivalOf(p point) func(metricSpec) float64 {
	return func(spec metricSpec) float64 {
		before, _ := judgeOf(spec).level(p)
		return before.rival
	}
}

// judge compares the curve with its past, whatever code that ran.
func (p curvePoints) judge(model noiseModel) Curve {
	first := p.measured[0].latest()
	judgeOf := cachedJudges(model, first.Row)
	main := p.mainMetric()
	c := Curve{Name: first.CurveName(), Keys: keysOf(lists.Map(p.measured, point.latest))}
	c.judgeMain(p, main, judgeOf)
	for _, spec := range metricsOf(first.Row) {
		if spec.metric != main.metric {
			c.judgeOther(p, spec, judgeOf)
		}
	}
	c.doubtRows(p.measured, main)
	c.doubtFailedRequests(p)
	c.describe(p, main, judgeOf)
	if slices.ContainsFunc(c.Findings(), func(f Finding) bool { return f.Verdict == Inconclusive }) {
		c.doubt(Doubt{Kind: UnsteadyBaseline})
	}
	if c.Verdict == NoBaseline && slices.ContainsFunc(c.Points, func(p ComparedPoint) bool { return p.Unmeasured }) {
		c.Verdict = Inconclusive
	}
	return c
}

// judgeMain gives the curve its verdict.
func (c *Curve) judgeMain(p curvePoints, spec metricSpec, judgeOf judges) {
	j := judgeOf(spec)
	readings := j.read(p.measured)
	c.Finding = j.whole(readings)
	c.CallOuts = j.callOuts(readings, c.Finding)
	// A loss just past the threshold shows only half of the time.
	sensitivity := c.Threshold + j.noise.curve/math.Sqrt2
	if spec.metric == Throughput {
		ofFrontier := c.judgeFrontier(p, judgeOf)
		if c.ByFrontier {
			sensitivity = ofFrontier
		}
	}
	if c.Verdict == Unchanged && sensitivity >= Sensitivity {
		c.doubt(Doubt{Kind: Noisy, Metric: spec.metric, Change: sensitivity})
	}
	if c.Verdict != Regressed {
		c.doubtPoints(j, readings, j.fallenBound(spec.metric))
	}
	c.doubtReturned(j, p.returned)
	c.doubtDrift(j, p.compared())
}

// judgeOther adds the finding on a secondary metric, and its parts that regressed.
func (c *Curve) judgeOther(p curvePoints, spec metricSpec, judgeOf judges) {
	c.doubtLostMetric(p, spec)
	if !slices.ContainsFunc(p.measured, func(p point) bool { return spec.values(p.now.rows()) != nil }) {
		return
	}
	j := judgeOf(spec)
	readings := j.read(p.measured)
	f := j.whole(readings)
	if readings != nil {
		c.Others = append(c.Others, f)
	}
	c.doubtDrift(j, p.compared())
	if c.Verdict == Regressed {
		return
	}
	moved := j.readMoved(p, judgeOf, p.gone != nil && !c.isPartial(p))
	c.callOutRegressions(j.callOuts(readings, f))
	c.callOutRegressions(j.fallenStretches(moved, f))
	if f.Verdict != Regressed {
		c.doubtPoints(j, slices.Concat(readings, moved), j.doubtBound())
	}
	// Neighbours are too rough a baseline to blame by a whole curve's threshold, but not to withhold a clearing.
	if ofMoved := j.whole(moved); ofMoved.Verdict == Regressed {
		c.doubtPoints(j, moved, ofMoved.Threshold)
	}
}

// describe lists the points beside their baselines, and says where those came from.
func (c *Curve) describe(p curvePoints, main metricSpec, judgeOf judges) {
	for _, measured := range p.measured {
		_, hasMain := measured.now.value(main)
		compared := ComparedPoint{Place: measured.place(), Node: measured.latest().Node, Unmeasured: !hasMain}
		compared.Now = figures(main, measured.valueNow)
		compared.Before = figures(main, judgeOf.baselineOf(measured))
		c.Points = append(c.Points, compared)
	}
	if c.Verdict == NoBaseline {
		return
	}
	unjudged := 0
	for i, compared := range c.Points {
		if compared.Before.Value > 0 {
			continue
		}
		c.Added = append(c.Added, compared.Place)
		isOnFrontier := p.measured[i].isNew() && c.Frontier.covers(Vertex{compared.Now.Interactivity, compared.Now.Throughput})
		if !compared.Unmeasured && !isOnFrontier {
			unjudged++
		}
	}
	if unjudged > 0 {
		c.doubt(Doubt{Kind: UnjudgedPoints, Points: unjudged})
	}
	if p.compared() == nil {
		return
	}
	baselines := lists.Map(p.compared(), func(p point) record { return p.past[0][0] })
	c.Baseline = slices.MaxFunc(baselines, func(a, b record) int { return a.compare(b.Origin) }).Origin
	c.Baseline.Order = 0 // It is not stored.
	c.Replaces = differences(baselines)
}

func (p point) valueNow(spec metricSpec) float64 {
	value, _ := p.now.value(spec)
	return value
}
