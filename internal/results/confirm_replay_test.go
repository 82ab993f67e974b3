package results_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

// The figures of docs/confirm.md come from the log of this simulation.

var (
	confirmTrials = flag.Int("confirm-trials", 5, "how often to simulate each real curve")
	confirmSeed   = flag.Uint64("confirm-seed", 3, "the seed of the simulated confirmations")
)

// residual has the logarithm of a factor for each field.
type residual map[string]float64

// resampled is a real curve, with the noise that its reruns had.
type resampled struct {
	// levels has each point with the medians of its runs.
	levels measurements
	base   []results.BasePoint
	// ofRuns moved all points of a run together, and ofPoints one point apart from its run.
	ofRuns, ofPoints []residual
	hours            map[string]float64
}

func medianResidual(all []residual) residual {
	middle := residual{}
	for field := range all[0] {
		middle[field] = lists.Median(lists.Map(all, func(r residual) float64 { return r[field] }))
	}
	return middle
}

func (r residual) minus(other residual) residual {
	left := residual{}
	for field, value := range r {
		left[field] = value - other[field]
	}
	return left
}

// isOwnMedian is true of a value that has no residual only because the others were measured from it.
func (r residual) isOwnMedian() bool { return r["tput_per_gpu"] == 0 }

func logsOf(m results.Measurement) residual {
	logs := residual{}
	for field, value := range m.Metrics {
		logs[field] = math.Log(value)
	}
	return logs
}

// resample takes residuals from the points with three runs, in the runs with three such points.
func resample(runs [][]results.Measurement) resampled {
	c := resampled{hours: map[string]float64{}}
	byRun := make([][]residual, len(runs))
	runOf := map[string]int{}
	for i, run := range runs {
		runOf[run[0].Commit] = i
	}
	for _, ofPoint := range matrix.GroupBy(slices.Concat(runs...), results.Measurement.Place) {
		level := medianResidual(lists.Map(ofPoint, logsOf))
		c.addPoint(ofPoint[0], level)
		for _, m := range ofPoint {
			if r := logsOf(m).minus(level); len(ofPoint) >= 3 && !r.isOwnMedian() {
				byRun[runOf[m.Commit]] = append(byRun[runOf[m.Commit]], r)
			}
		}
	}
	for _, run := range lists.Filter(byRun, func(run []residual) bool { return len(run) >= 3 }) {
		together := medianResidual(run)
		c.ofRuns = append(c.ofRuns, together)
		apart := lists.Map(run, func(r residual) residual { return r.minus(together) })
		c.ofPoints = append(c.ofPoints, slices.DeleteFunc(apart, residual.isOwnMedian)...)
	}
	return c
}

// addPoint assumes that a job takes ten minutes to start, and then serves ten requests in a row for each user.
func (c *resampled) addPoint(measured results.Measurement, level residual) {
	p := basePoint("a", measured.Place().Conc, "1/1")
	p.Job.Server.TP, _ = strconv.Atoi(measured.Labels["tp"])
	p.Task = measured.Place().String()
	m := p.Expected(false)
	m.TaskID = p.Task
	m.Code = p.Code
	m.Fingerprint = "head"
	m.Metrics = map[string]float64{}
	for field, value := range level {
		m.Metrics[field] = math.Exp(value)
	}
	c.base = append(c.base, p)
	c.levels = append(c.levels, m)
	c.hours[p.Task] = float64(p.Job.Server.TP) * (600 + 10*m.Metrics["median_e2el"]) / 3600
}

func (c resampled) tasks() []string {
	return lists.Map(c.levels, func(m results.Measurement) string { return m.TaskID })
}

func (c resampled) cost(tasks []string) (hours float64) {
	for _, task := range tasks {
		hours += c.hours[task]
	}
	return hours
}

func draw(random *rand.Rand, from []residual) residual { return from[random.IntN(len(from))] }

// run measures some tasks, with their throughput scaled.
func (c resampled) run(random *rand.Rand, tasks []string, ofRun residual, scale float64) measurements {
	rows := lists.Filter(c.levels, func(m results.Measurement) bool { return slices.Contains(tasks, m.TaskID) })
	return lists.Map(rows, func(m results.Measurement) results.Measurement {
		ofPoint := draw(random, c.ofPoints)
		m.Metrics = maps.Clone(m.Metrics)
		for field := range m.Metrics {
			m.Metrics[field] *= math.Exp(ofRun[field] + ofPoint[field])
		}
		m.Metrics["tput_per_gpu"] *= scale
		return m
	})
}

// tally counts the curves that were flagged, and what became of them.
type tally struct {
	// squaredExcess sums the squares of how far each confirmation's hours were from a rerun's.
	squaredExcess          float64
	flagged, kept, cleared int
	outcomes               map[results.Outcome]int
	// hours were spent on confirming, and rerunHours would have been on the head's whole curves, once.
	hours, rerunHours float64
	rounds            []float64
}

func (y *tally) String() string {
	return fmt.Sprintf("%d flagged, %d still regressed, %d clear, %v, %.0f%% of a rerun's GPU time, a median of %v rounds",
		y.flagged, y.kept, y.cleared, y.outcomes, 100*y.hours/y.rerunHours, lists.Median(y.rounds))
}

// simulatedSweep is one flagged pull request.
type simulatedSweep struct {
	resampled
	past, now measurements
	ofRun     residual
	scale     float64
}

// confirm runs rounds until there is an answer. With sharesNode, both sides keep the part of the noise that the sweep's points had in common.
func (s simulatedSweep) confirm(random *rand.Rand, q results.Question, sharesNode bool, y *tally) {
	ofRun := func() residual {
		if sharesNode {
			return s.ofRun
		}
		return draw(random, s.ofRuns)
	}
	var rounds []results.Round
	hoursBefore := y.hours
	answer := q.Answer(nil)
	for answer.Outcome == results.ConfirmationOpen && len(rounds) < q.Rounds {
		site := q.Sites(answer.AsksSeconds)[0]
		rounds = append(rounds, results.Round{Base: s.run(random, site.Base, ofRun(), 1), Head: s.run(random, site.Head, ofRun(), s.scale)})
		y.hours += s.cost(site.Base) + s.cost(site.Head)
		answer = q.Answer(rounds)
	}
	after := results.Compare(s.now, s.past, &results.Base{Points: s.base, Confirmations: []results.Confirmation{answer}})
	y.flagged++
	y.rounds = append(y.rounds, float64(len(rounds)))
	y.outcomes[answer.Outcome]++
	y.rerunHours += s.cost(s.tasks())
	excess := y.hours - hoursBefore - s.cost(s.tasks())
	y.squaredExcess += excess * excess
	if after.Regressed() {
		y.kept++
	}
	if after.Clear() {
		y.cleared++
	}
}

// exceeds reports whether a count is over a share of some trials, by more than three standard errors.
func exceeds(count, trials int, share float64) bool {
	expected := share * float64(trials)
	return float64(count) > expected+3*math.Sqrt(expected)
}

func TestSimulatedConfirmationsWithRealNoise(t *testing.T) {
	const pastRuns = 7
	curves := lists.Filter(lists.Map(realCurves(t, "repeats-2025-10"), resample), func(c resampled) bool { return len(c.ofRuns) >= 3 })
	type setting struct {
		scale      float64
		sharesNode bool
	}
	tallies := map[setting]*tally{}
	for _, s := range []setting{{1, false}, {1, true}, {0.95, false}, {0.95, true}} {
		tallies[s] = &tally{outcomes: map[results.Outcome]int{}}
	}
	total := len(curves) * *confirmTrials
	for trial := range total {
		c := curves[trial%len(curves)]
		random := seeded(*confirmSeed, uint64(trial))
		var runs []measurements
		for range pastRuns {
			runs = append(runs, c.run(random, c.tasks(), draw(random, c.ofRuns), 1))
		}
		for _, scale := range []float64{1, 0.95} {
			s := simulatedSweep{resampled: c, past: history(runs...), ofRun: draw(random, c.ofRuns), scale: scale}
			s.now = c.run(random, c.tasks(), s.ofRun, scale)
			base := &results.Base{Points: c.base}
			if !results.Compare(s.now, s.past, base).Regressed() {
				continue
			}
			questions, unasked := results.Questions(s.now, s.past, base, func(task string) float64 { return c.hours[task] }, false)
			if len(questions) != 1 {
				t.Fatalf("trial %d: want a question, got %v", trial, unasked)
			}
			s.confirm(random, questions[0], false, tallies[setting{scale, false}])
			s.confirm(random, questions[0], true, tallies[setting{scale, true}])
		}
	}
	t.Logf("%d trials of %d curves", total, len(curves))
	for _, sharesNode := range []bool{false, true} {
		same, slower := tallies[setting{1, sharesNode}], tallies[setting{0.95, sharesNode}]
		falseShare, keptShare := float64(same.kept)/float64(total), float64(slower.kept)/float64(slower.flagged)
		cost := (same.hours + slower.hours) / (same.rerunHours + slower.rerunHours)
		t.Logf("sharing a node: %v\nno change: %v\n5%% drop: %v\nfalse regressions %.2f%%, drops kept %.1f%%, GPU time %.0f%%", sharesNode, same, slower, 100*falseShare, 100*keptShare, 100*cost)
		// As for the counts, a small sample may miss by three standard errors.
		costMargin := 3 * math.Sqrt(same.squaredExcess+slower.squaredExcess) / (same.rerunHours + slower.rerunHours)
		t.Logf("GPU time may be off by %.0f points", 100*costMargin)
		if exceeds(same.kept, total, 0.005) || exceeds(slower.flagged-slower.kept, slower.flagged, 0.05) || cost >= 1+costMargin || !exceeds(same.flagged, total, 0.005) {
			t.Error("want some false alarms, under 0.5% of curves left with one, 95% of drops kept, and less GPU time than a rerun")
		}
	}
}
