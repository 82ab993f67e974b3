package results

import (
	"math"
	"slices"

	"sweepbot/internal/lists"
)

const (
	// Sensitivity is the loss that a verdict must be able to show, or it clears nothing.
	Sensitivity = 0.05
	// gainFactor makes the bound for an improvement looser, since missing one costs nothing.
	gainFactor = 2
	// standardErrors is how far a score may move, in standard errors of the difference.
	standardErrors = 2
)

// reading is one metric of one point, beside its level.
type reading struct {
	point
	now float64
	level
	// history has at least one value.
	history []observation
}

func (r reading) change() float64 { return r.now/r.baseline - 1 }

// judge compares one metric of one curve.
type judge struct {
	spec  metricSpec
	noise noise
}

// level returns where a point has been running, if it has a past.
func (j judge) level(p point) (level, bool) {
	past := p.observations(j.spec)
	if past == nil {
		return level{}, false
	}
	return levelOf(j.spec, past, j.noise), true
}

// read lists the points that have a value now, and a baseline.
func (j judge) read(points []point) []reading {
	var readings []reading
	for _, p := range points {
		now, measured := p.now.value(j.spec)
		if !measured {
			continue
		}
		if past := p.observations(j.spec); past != nil {
			readings = append(readings, reading{p, now, levelOf(j.spec, past, j.noise), past})
		}
	}
	return readings
}

// whole judges some readings together.
func (j judge) whole(readings []reading) Finding {
	if len(readings) == 0 {
		return Finding{Verdict: NoBaseline, Metric: j.spec.metric, Threshold: j.spec.usual}
	}
	return j.against(readings, j.noise.threshold(j.spec, len(readings)))
}

// against judges the median change of some readings by a threshold. It is
// inconclusive where the rival levels would clear what the baselines blame, or the reverse.
func (j judge) against(readings []reading, threshold float64) Finding {
	threshold = max(threshold, standardErrors*median(lists.Map(readings, reading.samplingError)))
	f := j.finding(median(lists.Map(readings, reading.change)), threshold)
	rival := j.finding(median(lists.Map(readings, func(r reading) float64 { return r.now/r.rival - 1 })), threshold)
	if f.Verdict == Regressed && math.Abs(rival.Change) <= threshold || f.Verdict == Improved && rival.Verdict == Regressed {
		f.Verdict = Inconclusive
	}
	return f
}

// finding rounds first, so that the verdict follows from the figures shown.
func (j judge) finding(change, threshold float64) Finding {
	f := Finding{Verdict: Unchanged, Metric: j.spec.metric, Change: roundedChange(change), Threshold: roundedChange(threshold)}
	f.Learnt = j.noise.curveLearnt || j.noise.widened
	// A latency cannot fall as far as it can rise.
	gain := gainFactor * f.Threshold
	if j.spec.better == lower {
		gain /= 1 + gain
	}
	switch {
	case f.Loss() > f.Threshold:
		f.Verdict = Regressed
	case -f.Loss() > gain:
		f.Verdict = Improved
	}
	return f
}

func roundedChange(fraction float64) float64 {
	const steps = 1e6
	return math.Round(fraction*steps) / steps
}

// samplingError is the standard error of a score's change, as a fraction, or 0.
func (r reading) samplingError() float64 {
	before := median(lists.Map(r.history[:min(len(r.history), levelRuns)], observation.standardError))
	return math.Hypot(r.point.now.standardError(), before) / r.baseline
}

// standardError is the one that the rows state, or else that of a share of their questions.
func (s sample) standardError() float64 {
	field := func(name string) float64 {
		value, _ := s.value(metricSpec{better: higher, fields: []string{name}})
		return value
	}
	if stated, questions := field(standardError), field(questionCount); stated > 0 || questions == 0 {
		return stated
	}
	share := min(field("score"), 1)
	return math.Sqrt(share * (1 - share) / field(questionCount))
}

// worstLookAlike is the largest loss among the rows of a point that nothing tells apart. They are paired
// by rank where the baseline has as many. Otherwise only the worst and the best of each are compared.
func (j judge) worstLookAlike(r reading) (change float64, paired bool) {
	now := slices.Sorted(slices.Values(j.spec.values(r.point.now.rows())))
	before := slices.Sorted(slices.Values(j.spec.values(r.history[0].rows())))
	if j.spec.better == lower {
		slices.Reverse(now)
		slices.Reverse(before)
	}
	paired = len(now) == len(before)
	if !paired {
		now = []float64{now[0], now[len(now)-1]}
		before = []float64{before[0], before[len(before)-1]}
	}
	for i := range now {
		// The newest run gives the rows' proportions, and the baseline their level.
		was := before[i] * r.baseline / r.history[0].value
		if was > 0 && j.spec.loss(now[i], was) > j.spec.loss(1+change, 1) {
			change = now[i]/was - 1
		}
	}
	return change, paired
}
