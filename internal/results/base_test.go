package results_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

// basePoint is a point of a key whose task is KEY/CONC. Its code is OWN/SHARED.
func basePoint(key string, conc int, code string) results.BasePoint {
	j := job("1k1k", conc)
	j.Key = key
	own, shared, _ := strings.Cut(code, "/")
	return results.BasePoint{Job: j, Task: fmt.Sprint(key, "/", conc), Code: results.Code{Own: own, Shared: shared}}
}

func dropped(p results.BasePoint) results.BasePoint {
	p.Dropped = true
	return p
}

// ran is a result of a point, which is as interactive as its concurrency allows.
func ran(key string, conc int, code string, speed float64) measurements {
	p := basePoint(key, conc, code)
	m := p.Expected(false)
	m.Code = p.Code
	m.Metrics = served(8, speed, conc)[0].Metrics
	return measurements{m}
}

func TestLikeWithLike(t *testing.T) {
	type points = []results.BasePoint
	type runs = []measurements
	and := slices.Concat[measurements]
	onImage := func(run measurements) measurements { return labelled(run, "image", "one") }
	for name, c := range map[string]struct {
		base   points
		past   runs
		now    measurements
		want   string
		wanted string
	}{
		"the same code":       {points{basePoint("a", 4, "1/1")}, runs{ran("a", 4, "1/1", 1)}, ran("a", 4, "2/1", 0.8), "regressed", ""},
		"no result yet":       {points{basePoint("a", 4, "1/1")}, nil, ran("a", 4, "2/1", 1), "no-baseline", "a/4"},
		"a new key":           {points{basePoint("a", 4, "1/1")}, runs{ran("a", 4, "1/1", 1)}, ran("b", 4, "2/1", 1), "no-baseline", ""},
		"a loss is unblamed":  {points{basePoint("a", 4, "1/2")}, runs{ran("a", 4, "1/1", 1)}, ran("a", 4, "2/2", 0.8), "inconclusive; stale-baseline", "a/4"},
		"no loss is no clear": {points{basePoint("a", 4, "2/1")}, runs{ran("a", 4, "1/1", 1)}, ran("a", 4, "3/1", 1), "inconclusive; stale-baseline", "a/4"},
		"the base went back": {
			points{basePoint("a", 4, "1/1")}, runs{ran("a", 4, "1/1", 1), ran("a", 4, "2/1", 0.5)}, ran("a", 4, "3/1", 0.8), "regressed", "",
		},
		"a step of the shared code": {
			points{basePoint("a", 4, "1/2")}, runs{ran("a", 4, "1/1", 1), ran("a", 4, "1/1", 1.001), ran("a", 4, "1/2", 0.5)}, ran("a", 4, "2/2", 0.5), "unchanged", "",
		},
		"a bad night after the base went back": {
			points{basePoint("a", 4, "1/1")}, runs{ran("a", 4, "1/1", 1), ran("a", 4, "1/1", 1.001), ran("a", 4, "1/2", 1), ran("a", 4, "1/1", 0.8)},
			ran("a", 4, "2/1", 0.8), "inconclusive; unsteady-baseline; fallen-points", "",
		},
		"an equal image does not make a step a lucky run": {
			points{basePoint("a", 4, "1/2")}, runs{onImage(ran("a", 4, "", 1)), onImage(ran("a", 4, "", 1.001)), onImage(ran("a", 4, "1/2", 1.25))},
			ran("a", 4, "2/2", 1), "inconclusive; unsteady-baseline; fallen-points", "",
		},
		"another KV transfer": {
			points{basePoint("a", 4, "1/1")}, runs{labelled(ran("a", 4, "1/1", 1), "kv_p2p_transfer", "nixl")},
			labelled(ran("a", 4, "2/1", 0.6), "kv_p2p_transfer", "mooncake"), "regressed", "",
		},
		"twins with two routers": {
			points{basePoint("a", 4, "1/1"), basePoint("a", 4, "2/1")},
			runs{and(labelled(ran("a", 4, "1/1", 1), "router.name", "one"), labelled(ran("a", 4, "2/1", 0.6), "router.name", "two"))},
			labelled(ran("a", 4, "3/1", 0.6), "router.name", "two"), "unchanged", "",
		},
		"renamed, and the peak has no baseline": {
			points{dropped(basePoint("a", 4, "1/1")), dropped(basePoint("a", 16, "2/1"))}, runs{ran("a", 4, "1/1", 1)},
			ran("b", 4, "3/1", 1), "unchanged; unmeasured-drops", "a/16",
		},
		"a loss beside a stale point": {
			points{basePoint("a", 4, "1/1"), basePoint("a", 8, "2/1")}, runs{and(ran("a", 4, "1/1", 1), ran("a", 8, "1/1", 1))},
			and(ran("a", 4, "3/1", 0.8), ran("a", 8, "3/1", 1)), "regressed; stale-baseline", "a/8",
		},
		"the base renamed the key":   {points{basePoint("b", 4, "1/1")}, runs{ran("a", 4, "1/1", 1)}, ran("b", 4, "2/1", 0.8), "regressed", ""},
		"the change renames the key": {points{dropped(basePoint("a", 4, "1/1"))}, runs{ran("a", 4, "1/1", 1)}, ran("b", 4, "2/1", 0.8), "regressed", ""},
		"renamed with no result yet": {points{dropped(basePoint("a", 4, "1/1"))}, nil, ran("b", 4, "2/1", 1), "no-baseline", "a/4"},
		"a twin is deleted": {
			points{dropped(basePoint("a", 4, "1/1")), basePoint("b", 4, "2/1")}, runs{ran("a", 4, "1/1", 1)}, ran("b", 4, "3/1", 0.5), "no-baseline", "b/4",
		},
		"points move with no result yet": {
			points{dropped(basePoint("a", 4, "1/1")), dropped(basePoint("a", 16, "2/1"))}, nil, ran("a", 8, "3/1", 1), "no-baseline", "a/16 a/4",
		},
		"a slow point beside those that stay": {
			points{basePoint("a", 4, "1/1"), basePoint("a", 16, "2/1")}, runs{and(ran("a", 4, "1/1", 1), ran("a", 16, "2/1", 1))}, ran("a", 6, "3/1", 0.8), "unchanged", "",
		},
		"the neighbours are no baseline of a point that the base has": {
			points{basePoint("a", 4, "1/1"), basePoint("a", 8, "4/1"), basePoint("a", 16, "2/1")}, runs{and(ran("a", 4, "1/1", 1), ran("a", 16, "2/1", 1))},
			ran("a", 8, "3/1", 0.5), "no-baseline", "a/8",
		},
		"a point that only extends the curve": {
			points{basePoint("a", 4, "1/1"), basePoint("a", 16, "2/1")}, runs{and(ran("a", 4, "1/1", 1), ran("a", 16, "2/1", 1))}, ran("a", 64, "3/1", 1), "no-baseline", "",
		},
		"a smoke run loses no peak": {
			points{basePoint("a", 4, "1/1"), basePoint("a", 16, "2/1")}, runs{and(ran("a", 4, "1/1", 1), ran("a", 16, "2/1", 1))}, ran("a", 4, "3/1", 1), "unchanged", "",
		},
		"the change drops the peak": {
			points{basePoint("a", 4, "1/1"), dropped(basePoint("a", 16, "2/1"))}, runs{and(ran("a", 4, "1/1", 1), ran("a", 16, "2/1", 1))},
			ran("a", 4, "3/1", 1), "unchanged; lost-peak", "",
		},
	} {
		got := only(t, results.Compare(c.now, history(c.past...), &results.Base{Points: c.base}))
		if wanted := strings.Join(got.WantedBaselines, " "); outcome(got) != c.want || wanted != c.wanted {
			t.Errorf("%s: want %q and %q, got %q and %q", name, c.want, c.wanted, outcome(got), wanted)
		}
	}
}

func TestDropsBesideTheMeasuredKeyAreJudgedByTheirBaselines(t *testing.T) {
	type points = []results.BasePoint
	low, middle, high := basePoint("a", 4, "1/1"), basePoint("b", 16, "1/1"), basePoint("b", 64, "1/1")
	all := slices.Concat(ran("a", 4, "1/1", 1), ran("b", 16, "1/1", 1), ran("b", 64, "1/1", 1))
	elsewhere := func(p results.BasePoint) results.BasePoint {
		p.Job.Precision = "fp4"
		return p
	}
	allElsewhere := slices.Concat(all[:1], labelled(all[1:], "precision", "fp4"))
	for name, c := range map[string]struct {
		base points
		past measurements
		want string
	}{
		"nothing is dropped":           {points{low, middle, high}, all, ""},
		"a sibling's peak":             {points{low, middle, dropped(high)}, all, "lost-peak -50%"},
		"all of a sibling":             {points{low, dropped(middle), dropped(high)}, all, "lost-peak -83%"},
		"a point below the frontier":   {points{low, middle, dropped(high)}, slices.Concat(all[:2], ran("b", 64, "1/1", 0.4)), ""},
		"a point with no baseline":     {points{low, middle, dropped(high)}, all[:2], "unmeasured-drops +0%"},
		"a higher one has no baseline": {points{low, dropped(middle), high}, all[:2], "unmeasured-drops +0%"},
		"the peak's baseline is stale": {points{low, middle, dropped(basePoint("b", 64, "2/1"))}, all, "unmeasured-drops +0%"},
		"another curve's peak":         {points{low, elsewhere(middle), dropped(elsewhere(high))}, allElsewhere, "lost-peak -50%"},
		"another curve's tip":          {points{low, dropped(elsewhere(middle)), elsewhere(high)}, allElsewhere, "lost-range -50%"},
		"a curve is retired entirely":  {points{low, dropped(elsewhere(middle)), dropped(elsewhere(high))}, allElsewhere, ""},
	} {
		comparison := results.Compare(ran("a", 4, "2/1", 1), history(c.past), &results.Base{Points: c.base})
		got := strings.Join(lists.Map(comparison.LostParts, func(l results.LostPart) string { return fmt.Sprintf("%s %+.0f%%", l.Kind, 100*l.Change) }), "; ")
		if got != c.want || comparison.Clear() != (c.want == "") {
			t.Errorf("%s: want %q, got %q (clear: %t)", name, c.want, got, comparison.Clear())
		}
	}
}

func TestNewResultsAndPointsMakeUpForDrops(t *testing.T) {
	low, high := basePoint("a", 16, "1/1"), basePoint("b", 64, "1/1")
	past := history(slices.Concat(ran("a", 16, "1/1", 1), ran("b", 64, "1/1", 1)))
	for name, c := range map[string]struct {
		speed float64
		added []matrix.Job
		lost  bool
	}{
		"nothing does":                 {1, nil, true},
		"the key that stays is faster": {2, nil, false},
		"a new point is yet to be run": {1, []matrix.Job{basePoint("c", 48, "").Job}, false},
	} {
		base := &results.Base{Points: []results.BasePoint{low, dropped(high)}, Retune: results.Retune{Added: c.added}}
		if got := results.Compare(ran("a", 16, "2/1", c.speed), past, base); got.LosesUnmeasuredFrontier() != c.lost {
			t.Errorf("%s: got %+v", name, got.LostParts)
		}
	}
}

func TestAncestryOutranksTime(t *testing.T) {
	all := history(curve(1)[:1], curve(2)[:1], curve(3)[:1], curve(4)[:1], curve(5)[:1], curve(6)[:1])
	kinships := results.Ancestry{"c1": {Ancestor: true, Distance: 1}, "c3": {}, "c5": {Ancestor: true, Distance: 7}}
	ancestry, err := results.TraceAncestry(all, time.Unix(2, 0), func(commit string) (results.Kinship, bool, error) {
		k, known := kinships[commit]
		return k, known, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	kept := ancestry.LeadingTo(nil, time.Unix(2, 0), all, nil)
	slices.SortFunc(kept, func(a, b results.Measurement) int { return a.Order - b.Order })
	if got := lists.Map(kept, func(m results.Measurement) string { return m.Commit }); !slices.Equal(got, []string{"c5", "c2", "c1"}) {
		t.Errorf("got %v", got)
	}
}
