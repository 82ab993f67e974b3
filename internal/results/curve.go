package results

import (
	"cmp"
	"slices"
)

// curvePoints is the points of one curve, now and before.
type curvePoints struct {
	// measured is sorted by parallelism and concurrency.
	measured []point
	// gone are the points that the change takes away, and kept those that it leaves but did not measure.
	gone, kept []point
}

// newCurvePoints sorts out the history's points. With no plan to go by, those of its newest commit are the curve as it was.
func newCurvePoints(now, history []record, planned bool) curvePoints {
	measured, others := pairWithPast(now, history)
	slices.SortStableFunc(measured, func(a, b point) int {
		return cmp.Or(a.place().compare(b.place()), cmp.Compare(a.latest().Key, b.latest().Key))
	})
	p := curvePoints{measured: measured}
	keys := keysOf(now)
	// What another key drops may have moved here.
	gainsPoints := slices.ContainsFunc(now, func(r record) bool { return r.onBase == nil })
	for _, other := range others {
		r := other.latest()
		isOwn := slices.Contains(keys, r.Key)
		switch {
		case !planned && r.Commit == history[0].Commit:
			p.gone = append(p.gone, other)
		case r.onBase == nil:
		case r.onBase.Dropped && (isOwn || gainsPoints):
			p.gone = append(p.gone, other)
		case isOwn:
			p.kept = append(p.kept, other)
		}
	}
	if now[0].Task() != "" {
		p.lendScores()
	}
	return p
}

func keysOf(records []record) []string {
	keys := filter(each(records, func(r record) string { return r.Key }), func(key string) bool { return key != "" })
	slices.Sort(keys)
	return slices.Compact(keys)
}

// lendScores gives an eval with no past the scores of the other points, since parallelism should not change them.
func (p curvePoints) lendScores() {
	var scores sample
	for _, other := range slices.Concat(p.measured, p.gone, p.kept) {
		if other.past != nil {
			scores = append(scores, other.past[0]...)
		}
	}
	plain := filter(scores, func(r record) bool { return !r.stale })
	if plain != nil {
		scores = plain
	}
	slices.SortStableFunc(scores, func(a, b record) int { return b.compare(a.Origin) })
	for i, measured := range p.measured {
		if measured.past == nil && scores != nil {
			p.measured[i].past = []sample{scores}
		}
	}
}

// stayed are the measured points that have a past.
func (p curvePoints) stayed() []point {
	return filter(p.measured, func(measured point) bool { return measured.past != nil })
}

// added are the measured points that are new, and not merely without a result on the base.
func (p curvePoints) added() []point { return filter(p.measured, point.isNew) }

// compared are the points whose past bears on the verdict.
func (p curvePoints) compared() []point {
	if p.added() == nil {
		return p.stayed()
	}
	return slices.Concat(p.stayed(), p.gone, p.kept)
}

func (p curvePoints) withoutStale() curvePoints {
	p.measured = slices.Clone(p.measured)
	for i, measured := range p.measured {
		if measured.isStale() {
			p.measured[i].past = nil
		}
	}
	return p
}

// mainMetric is the first that the curve has, or had. Only a pipeline's test may lead with another than the first.
func (p curvePoints) mainMetric() metricSpec {
	var rows []Row
	for _, measured := range p.measured {
		rows = append(rows, measured.now.rows()...)
		if measured.past != nil {
			rows = append(rows, measured.past[0].rows()...)
		}
	}
	if rows[0].isTest() {
		return leadingMetric(rows...)
	}
	return metricsOf(rows[0])[0]
}

// judges has a judge for each metric of a curve.
type judges func(metricSpec) judge

// judge compares the curve with its past, whatever code that ran.
func (p curvePoints) judge(model noiseModel) Curve {
	first := p.measured[0].latest()
	judgeOf := cachedJudges(model, first.Row)
	j := judgeOf(p.mainMetric())
	readings := j.read(p.measured)

	c := Curve{Name: first.CurveName(), Keys: keysOf(each(p.measured, point.latest)), Finding: j.whole(readings)}
	c.CallOuts = j.callOuts(readings, c.Finding)
	sensitivity := c.Threshold
	if j.spec.metric == Throughput {
		sensitivity = c.judgeFrontier(p, judgeOf)
	}
	for _, spec := range metricsOf(first.Row) {
		if spec.metric != j.spec.metric {
			c.judgeOther(p.measured, spec, judgeOf)
		}
	}
	c.doubtRows(p.measured, j.spec)
	c.describe(p, j.spec, judgeOf)
	switch {
	case c.Verdict == NoBaseline && slices.ContainsFunc(c.Points, func(p ComparedPoint) bool { return p.Unmeasured }):
		c.Verdict = Inconclusive
	case c.Verdict == Unchanged && sensitivity >= Sensitivity:
		c.doubt(Doubt{Kind: Noisy, Change: sensitivity})
	}
	if slices.ContainsFunc(c.Findings(), func(f Finding) bool { return f.Verdict == Inconclusive }) && c.HasChange() {
		c.doubt(Doubt{Kind: UnsteadyBaseline})
	}
	if c.Verdict != Regressed {
		c.doubtPoints(j, readings)
	}
	c.Drift = j.drift(readings, j.noise.threshold(j.spec, max(len(readings), 1)))
	if c.Drift != nil {
		c.doubt(Doubt{Kind: Drifted, Change: c.Drift.Change})
	}
	return c
}

func cachedJudges(model noiseModel, row Row) judges {
	known := map[Metric]judge{}
	return func(spec metricSpec) judge {
		if _, ok := known[spec.metric]; !ok {
			known[spec.metric] = judge{spec, model.of(row, spec)}
		}
		return known[spec.metric]
	}
}

// judgeOther adds the finding on a secondary metric, and its parts that regressed.
func (c *Curve) judgeOther(points []point, spec metricSpec, judgeOf judges) {
	if !slices.ContainsFunc(points, func(p point) bool { return spec.values(p.now.rows()) != nil }) {
		return
	}
	j := judgeOf(spec)
	readings := j.read(points)
	if readings == nil {
		return
	}
	f := j.whole(readings)
	c.Others = append(c.Others, f)
	if c.Verdict != Regressed {
		c.callOutRegressions(j.callOuts(readings, f))
	}
}

// describe lists the points beside their baselines, and says where those came from.
func (c *Curve) describe(p curvePoints, main metricSpec, judgeOf judges) {
	for _, measured := range p.measured {
		_, hasMain := measured.now.value(main)
		compared := ComparedPoint{Place: measured.place(), Node: measured.latest().Node, Unmeasured: !hasMain}
		compared.Now = figures(main, measured.valueNow)
		compared.Before = figures(main, judgeOf.baselineOf(measured))
		if len(c.Keys) > 1 {
			compared.Key = measured.latest().Key
		}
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
		isOnFrontier := p.measured[i].isNew() && c.Frontier.covers(compared.Now)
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
	baselines := each(p.compared(), func(p point) record { return p.past[0][0] })
	c.Baseline = slices.MaxFunc(baselines, func(a, b record) int { return a.compare(b.Origin) }).Origin
	c.Baseline.Order = 0 // It is not stored.
	c.Replaces = differences(baselines)
}

func (p point) valueNow(spec metricSpec) float64 {
	value, _ := p.now.value(spec)
	return value
}

// baselineOf gives a point's baseline of each metric, or 0.
func (judgeOf judges) baselineOf(p point) func(metricSpec) float64 {
	return func(spec metricSpec) float64 {
		before, _ := judgeOf(spec).level(p)
		return before.baseline
	}
}
