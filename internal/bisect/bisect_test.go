package bisect

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func (w world) failing(from, to int) world {
	return func(version, earlierRuns int) Observation {
		if from <= version && version <= to {
			return Observation{Failed: true}
		}
		return w(version, earlierRuns)
	}
}

// once gives another outcome for the first run of a version.
func (w world) once(at int, o Observation) world {
	return func(version, earlierRuns int) Observation {
		if version == at && earlierRuns == 0 {
			return o
		}
		return w(version, earlierRuns)
	}
}

func history(l levels, offset float64) []Observation {
	var stored []Observation
	for v := range 201 {
		stored = append(stored, Observation{Version: v, Value: offset * l(v), Stored: true})
	}
	return stored
}

func TestSearchesOf200(t *testing.T) {
	loss, flat := steps(map[int]float64{70: -0.15}), steps(nil)
	early := steps(map[int]float64{1: -0.15})
	for _, tc := range []struct {
		name       string
		world      world
		stored     []Observation
		unrunnable []int
		want       Step
		mostJobs   int
	}{
		{name: "a clear step", world: loss.exact(), want: Step{Status: Found, First: 70, Size: -0.15}, mostJobs: 12},
		{name: "the result falls to zero", world: steps(map[int]float64{70: -1}).exact(), want: Step{Status: Found, First: 70, Size: -1}, mostJobs: 12},
		{name: "no step", world: flat.exact(), want: Step{Status: NoStep}, mostJobs: 6},
		{name: "a gain", world: steps(map[int]float64{70: 0.1}).exact(), want: Step{Status: NoStep, Size: 0.1}, mostJobs: 4},
		{name: "a loss below the least step", world: steps(map[int]float64{70: -0.01}).exact(), want: Step{Status: NoStep}, mostJobs: 10},
		{name: "a lucky run of the bad end", world: loss.exact().once(200, Observation{Value: 1000}), want: Step{Status: Found, First: 70}, mostJobs: 18},
		{name: "an unlucky run of the bad end", world: flat.exact().once(200, Observation{Value: 800}), want: Step{Status: NoStep}, mostJobs: 18},
		{name: "a dip between equal ends", world: steps(map[int]float64{70: -0.2, 150: 0.25}).exact(), want: Step{Status: NoStep}, mostJobs: 6},
		{name: "a dip before the step", world: steps(map[int]float64{20: -0.2, 40: 0.25, 150: -0.1}).exact(), want: Step{Status: Found, First: 150}, mostJobs: 12},
		{name: "a gain before the step", world: steps(map[int]float64{30: 0.1, 150: -0.2}).exact(), want: Step{Status: Found, First: 150, Size: -0.2}, mostJobs: 16},
		{name: "two steps", world: steps(map[int]float64{30: -0.05, 150: -0.1}).exact(), want: Step{Status: Found, First: 150, Size: -0.1}, mostJobs: 20},
		{name: "a drift", world: levels(func(v int) float64 { return 1000 - float64(v)/2 }).exact(), want: Step{Status: Unsure, Why: Spread, First: 1, Last: 200}, mostJobs: 30},

		{name: "stored results", world: loss.exact(), stored: history(loss, 1), want: Step{Status: Found, First: 70}, mostJobs: 6},
		{name: "stored results with an offset", world: loss.exact(), stored: history(loss, 1.1), want: Step{Status: Found, First: 70}, mostJobs: 6},
		{name: "stored results step elsewhere", world: loss.exact(), stored: history(steps(map[int]float64{120: -0.15}), 1), want: Step{Status: Found, First: 70}, mostJobs: 16},
		{name: "only stored results step", world: flat.exact(), stored: history(loss, 1), want: Step{Status: NoStep}, mostJobs: 6},

		{name: "the culprit fails once", world: loss.exact().once(70, Observation{Failed: true}), want: Step{Status: Found, First: 70}, mostJobs: 14},
		{name: "the culprit is broken", world: loss.exact().failing(70, 70), want: Step{Status: Unsure, Why: CannotRun, First: 70, Last: 71}, mostJobs: 16},
		{name: "a broken stretch elsewhere", world: loss.exact().failing(80, 130), want: Step{Status: Found, First: 70}, mostJobs: 20},
		{name: "the culprit cannot be planned", world: loss.exact(), unrunnable: []int{68, 69, 70}, want: Step{Status: Unsure, Why: CannotRun, First: 68, Last: 71}, mostJobs: 12},
		{name: "an end fails once", world: loss.exact().once(0, Observation{Failed: true}), want: Step{Status: Found, First: 70}, mostJobs: 13},
		{name: "a neighbour stands in", world: loss.exact().failing(200, 200), want: Step{Status: Found, First: 70}, mostJobs: 14},
		{name: "a stand-in hides the step", world: early.exact().failing(0, 0), want: Step{Status: Unsure, Why: CannotRun, First: 1, Last: 1}, mostJobs: 8},
		{name: "no neighbour runs", world: loss.exact().failing(0, 9), stored: history(loss, 1), want: Step{Status: EndFails}, mostJobs: 7},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := newSearch(200, 0.01)
			s.Observations, s.Unrunnable = tc.stored, tc.unrunnable
			got, ran := play(t, s, tc.world)
			want := tc.want
			switch {
			case got.Status != want.Status, got.Why != want.Why,
				want.First != 0 && got.First != want.First,
				want.Last != 0 && got.Last != want.Last,
				want.Size != 0 && math.Abs(got.Size-want.Size) > 0.005:
				t.Errorf("got %+v after %v, want %+v", got, ran, want)
			case len(ran) > tc.mostJobs:
				t.Errorf("ran %v, want at most %d jobs", ran, tc.mostJobs)
			case !slices.Equal(ran[:2], []int{0, 200}):
				t.Errorf("ran %v, want the ends first", ran)
			}
		})
	}
}

func TestClearStepTakesTheUsualJobs(t *testing.T) {
	for _, candidates := range []int{1, 2, 3, 5, 20, 64, 1000} {
		usual, _ := Jobs(candidates)
		for _, culprit := range []int{1, (candidates + 1) / 2, candidates} {
			got, ran := play(t, newSearch(candidates, 0.01), steps(map[int]float64{culprit: -0.15}).exact())
			if got.Status != Found || got.First != culprit || len(ran) > usual+1 {
				t.Errorf("%d of %d: got %+v after %v", culprit, candidates, got, ran)
			}
		}
	}
}

func TestOneBadMeasurementDoesNotMislead(t *testing.T) {
	for culprit := 1; culprit <= 12; culprit += 3 {
		for at := range 13 {
			for _, value := range []float64{0, 500, 900, 950, 1000, 1300} {
				w := steps(map[int]float64{culprit: -0.1}).exact().once(at, Observation{Value: value})
				got, ran := play(t, newSearch(12, 0.01), w)
				if got.Status != Found || got.First != culprit {
					t.Errorf("culprit %d, %v at %d: got %+v after %v", culprit, value, at, got, ran)
				}
			}
		}
	}
}

func TestBrokenStretchThatHidesTheCulpritEndsEarly(t *testing.T) {
	got, ran := play(t, newSearch(200, 0.01), steps(map[int]float64{100: -0.15}).exact().failing(80, 130))
	if got.Why != CannotRun || got.First > 100 || got.Last < 100 || got.Last-got.First > 100 || len(ran) > 20 {
		t.Errorf("got %+v after %v", got, ran)
	}
}

func TestBound(t *testing.T) {
	for _, tc := range []struct {
		jobs int
		loss float64
		want Reason
	}{{0, -0.15, BoundReached}, {1, -0.15, BoundReached}, {5, -0.15, BoundReached}, {3, 0, EndsAlike}} {
		s := newSearch(200, 0.01)
		s.MaxJobs = tc.jobs
		got, ran := play(t, s, steps(map[int]float64{70: tc.loss}).exact())
		if got.Why != tc.want || got.First > 70 || got.Last < 70 || len(ran) != tc.jobs {
			t.Errorf("%+v: got %+v after %v", tc, got, ran)
		}
	}
}

// Whatever the jobs give, each step keeps the promises that play checks, and can be repeated.
func TestArbitraryResults(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // A seeded simulation needs no secrets.
	values := []float64{0, 1e-9, 1, 900, 950, 990, 1000, 1000, 1e12, -1, math.NaN(), math.Inf(1)}
	for range 100 {
		s := newSearch(1+random.IntN(12), []float64{0, 0.02, 3, math.NaN()}[random.IntN(4)])
		s.MaxJobs = 16
		s.Unrunnable = []int{random.IntN(20) - 1}
		outcome := func(int, int) Observation {
			return Observation{Value: values[random.IntN(len(values))], Failed: random.IntN(8) == 0}
		}
		for range random.IntN(4) {
			s.Observations = append(s.Observations, Observation{Version: random.IntN(14) - 1, Value: outcome(0, 0).Value, Stored: true})
		}
		play(t, s, outcome)
		s.Observations = append(s.Observations, Observation{Value: 1000}, Observation{Version: s.Candidates, Value: 900})
		first, again := s.Next(), s.Next()
		if !reflect.DeepEqual(first, again) {
			t.Fatalf("got %+v, then %+v", first, again)
		}
	}
}

func TestSuspectsSaveJobsAndHideNoOtherCause(t *testing.T) {
	for culprit, mostJobs := range map[int]int{7: 8, 30: 8, 1: 12, 19: 12, 40: 12} {
		s := newSearch(40, 0.01)
		s.Suspects = []int{7, 15, 22, 30}
		got, ran := play(t, s, steps(map[int]float64{culprit: -0.15}).exact())
		if got.Status != Found || got.First != culprit || len(ran) > mostJobs {
			t.Errorf("%d: got %+v after %v", culprit, got, ran)
		}
	}
}
