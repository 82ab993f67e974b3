package bisect

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"sweepbot/internal/lists"
	"sweepbot/internal/testkit"
)

// The figures of docs/bisect.md come from the logs of these simulations.

var (
	trialsFlag = flag.Int("trials", 5, "simulated searches for each case and hardware type")
	jobsFlag   = flag.Int("jobs", 0, "bound on the jobs of a simulated search, instead of the usual one")
	seedFlag   = flag.Uint64("seed", 1, "seed of the simulations")
)

// hardware holds the real residuals of one type's reruns, as logarithms.
type hardware struct {
	name      string
	residuals []float64
}

// realHardware takes each rerun's distance from its job's mean, scaled up for the share that the mean absorbs.
func realHardware(t *testing.T) []hardware {
	t.Helper()
	type rerun struct {
		ExpName string `json:"exp_name"`
		Row     struct {
			HW, Model, Framework, Precision string
			TP, Conc                        int
			Throughput                      float64 `json:"tput_per_gpu"`
		}
	}
	jobs := map[string]map[string][]float64{}
	for _, line := range testkit.RealResults[rerun](t, "repeats-2025-10") {
		r := line.Row
		if jobs[r.HW] == nil {
			jobs[r.HW] = map[string][]float64{}
		}
		job := fmt.Sprintln(line.ExpName, r.Model, r.Framework, r.Precision, r.TP, r.Conc)
		jobs[r.HW][job] = append(jobs[r.HW][job], math.Log(r.Throughput))
	}
	return lists.Map(slices.Sorted(maps.Keys(jobs)), func(name string) hardware {
		h := hardware{name: name}
		for _, job := range slices.Sorted(maps.Keys(jobs[name])) {
			values := jobs[name][job]
			n := float64(len(values))
			if n < 2 {
				continue
			}
			for _, value := range values {
				h.residuals = append(h.residuals, (value-sum(values)/n)*math.Sqrt(n/(n-1)))
			}
		}
		return h
	})
}

// trial is one simulated search. Only a loss at one of its culprits is a right answer.
type trial struct {
	Search
	random   *rand.Rand
	hardware hardware
	levels   levels
	culprits []int
	broken   map[int]bool
}

func (tr *trial) noise() float64 {
	return tr.hardware.residuals[tr.random.IntN(len(tr.hardware.residuals))]
}

func (tr *trial) run(version, _ int) Observation {
	if tr.broken[version] {
		return Observation{Failed: true}
	}
	return Observation{Value: tr.levels(version) * math.Exp(tr.noise())}
}

// expectedNoise is the default in half of the trials, and otherwise learnt from eight moves.
func (tr *trial) expectedNoise() float64 {
	if tr.random.IntN(2) == 0 {
		return 0.02
	}
	moves := make([]float64, 8)
	for i := range moves {
		moves[i] = math.Abs(tr.noise() - tr.noise())
	}
	return lists.Median(moves) / (0.6745 * math.Sqrt2)
}

func (tr *trial) anyCandidate() int { return 1 + tr.random.IntN(tr.Candidates) }

// plainBisect runs each version once, and takes it for the end that it is nearer to.
func (tr *trial) plainBisect() (culprit, jobs int) {
	good, bad := 0, tr.Candidates
	middle := (tr.run(good, 0).Value + tr.run(bad, 0).Value) / 2
	for jobs = 2; bad-good > 1; jobs++ {
		version := (good + bad) / 2
		if tr.run(version, 0).Value < middle {
			bad = version
		} else {
			good = version
		}
	}
	return bad, jobs
}

func losses(count int, size float64) func(*trial) {
	return func(tr *trial) {
		changes := map[int]float64{}
		for len(changes) < count {
			changes[tr.anyCandidate()] = -size
		}
		tr.levels = steps(changes)
		tr.culprits = slices.Collect(maps.Keys(changes))
	}
}

func withBroken(tr *trial) {
	losses(1, 0.05)(tr)
	tr.broken = map[int]bool{}
	for v := range tr.Candidates + 1 {
		tr.broken[v] = tr.random.Float64() < 0.1
	}
}

func drift(tr *trial) {
	tr.levels = func(v int) float64 { return 1000 - 100*float64(v)/float64(tr.Candidates) }
}

func (tr *trial) store(l levels) {
	for v := range tr.Candidates + 1 {
		tr.Observations = append(tr.Observations, Observation{Version: v, Value: 1.03 * l(v) * math.Exp(tr.noise()), Stored: true})
	}
}

func withHistory(tr *trial) {
	losses(1, 0.05)(tr)
	tr.store(tr.levels)
}

func withFalseHistory(tr *trial) {
	losses(1, 0.05)(tr)
	tr.store(steps(map[int]float64{tr.anyCandidate(): -0.05}))
}

// tally counts outcomes. Of the unsure ones, inRange have a culprit in their range.
type tally struct {
	trials, right, wrong, unsure, inRange, noStep, covered, jobs, plainRight, plainJobs int
	why                                                                                 map[Reason]int
}

func (c *tally) add(tr *trial, step Step, jobs int) {
	c.trials++
	c.jobs += jobs
	hit := slices.ContainsFunc(tr.culprits, func(v int) bool { return step.First <= v && v <= step.Last })
	switch {
	case step.Status == Found && hit:
		c.right++
		size := tr.levels(step.First)/tr.levels(step.First-1) - 1
		if step.Low <= size && size <= step.High {
			c.covered++
		}
	case step.Status == Found:
		c.wrong++
	case step.Status == NoStep:
		c.noStep++
	default:
		c.unsure++
		c.why[step.Why]++
		if hit {
			c.inRange++
		}
	}
}

func (c *tally) percent(count int) float64 { return 100 * float64(count) / float64(c.trials) }

// expect holds a share within bounds in percent, give or take three standard errors of so many trials.
func (c *tally) expect(t *testing.T, what string, count int, least, most float64) {
	t.Helper()
	margin := func(percent float64) float64 { return 3 * math.Sqrt(percent*(100-percent)/float64(c.trials)) }
	got := c.percent(count)
	if got < least-margin(least) || got > most+margin(most) {
		t.Errorf("%s in %.1f%%, want %v%% to %v%%", what, got, least, most)
	}
}

func (c *tally) String() string {
	return fmt.Sprintf("right %.1f%%, wrong %.1f%%, no step %.1f%%, unsure %.1f%%, %.1f jobs; plain %.1f%%, %.1f jobs; size covered %d/%d; in range %d/%d %v",
		c.percent(c.right), c.percent(c.wrong), c.percent(c.noStep), c.percent(c.unsure), float64(c.jobs)/float64(c.trials),
		c.percent(c.plainRight), float64(c.plainJobs)/float64(c.trials), c.covered, c.right, c.inRange, c.unsure, c.why)
}

func simulate(t *testing.T, h hardware, stream uint64, candidates int, arrange func(*trial), tallies ...*tally) {
	t.Helper()
	random := rand.New(rand.NewPCG(*seedFlag, stream)) //nolint:gosec // A seeded simulation needs no secrets.
	for range *trialsFlag {
		tr := &trial{random: random, hardware: h}
		tr.Search = newSearch(candidates, tr.expectedNoise())
		tr.MaxJobs = cmp.Or(*jobsFlag, tr.MaxJobs)
		arrange(tr)
		step, ran := play(t, tr.Search, tr.run)
		plain, plainJobs := tr.plainBisect()
		for _, c := range tallies {
			c.add(tr, step, len(ran))
			c.plainJobs += plainJobs
			if slices.Contains(tr.culprits, plain) {
				c.plainRight++
			}
		}
	}
}

func TestSimulatedWithRealNoise(t *testing.T) {
	types := realHardware(t)
	for i, tc := range []struct {
		name       string
		candidates int
		arrange    func(*trial)
		// Bounds in percent, over all types.
		leastRight, leastNoStep, mostNoStep float64
	}{
		{"5% step in 200", 200, losses(1, 0.05), 95, 0, 1},
		{"5% step in 20", 20, losses(1, 0.05), 88, 0, 1},
		{"5% step in 5", 5, losses(1, 0.05), 88, 0, 1},
		{"15% step in 200", 200, losses(1, 0.15), 99, 0, 1},
		{"a tenth cannot run", 200, withBroken, 72, 0, 1},
		{"stored history", 200, withHistory, 88, 0, 1},
		{"misleading history", 200, withFalseHistory, 88, 0, 1},
		{"three 5% steps", 200, losses(3, 0.05), 85, 0, 1},
		{"10% drift", 200, drift, 0, 0, 1},
		{"no step", 200, losses(0, 0), 0, 93, 100},
	} {
		t.Run(tc.name, func(t *testing.T) {
			all := &tally{why: map[Reason]int{}}
			for j, h := range types {
				own := &tally{why: map[Reason]int{}}
				simulate(t, h, uint64(100*i+j), tc.candidates, tc.arrange, all, own) //nolint:gosec // Indexes are not negative.
				t.Logf("%-8s %v", h.name, own)
			}
			t.Logf("%-8s %v", "all", all)
			all.expect(t, "right", all.right, tc.leastRight, 100)
			all.expect(t, "wrong", all.wrong, 0, 2)
			all.expect(t, "no step", all.noStep, tc.leastNoStep, tc.mostNoStep)
		})
	}
}
