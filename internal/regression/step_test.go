package regression

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/results"
)

const key, curveName = "wren", "m fp8 b200 sglang 1k1k"

var firstDay = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func origin(day int) results.Origin {
	when := firstDay.AddDate(0, 0, day)
	return results.Origin{Commit: fmt.Sprint("c", day), CommitTime: when, MeasuredAt: when}
}

// history has three points at one commit a day. Each level is a number of days, and then their speed.
func history(levels ...float64) []results.Measurement {
	var all []results.Measurement
	day := 0
	for level := range slices.Chunk(levels, 2) {
		for range int(level[0]) {
			for i, conc := range []string{"4", "8", "16"} {
				wobble := 1 + 0.001*float64((day*3+i)%5)
				all = append(all, results.Measurement{Key: key, Origin: origin(day), Row: results.Row{
					Labels:  map[string]string{"model": "m", "precision": "fp8", "hw": "b200", "framework": "sglang", "isl": "1024", "osl": "1024", "tp": "8", "conc": conc},
					Metrics: map[string]float64{"tput_per_gpu": 100 * float64(i+1) * level[len(level)-1] * wobble},
				}})
			}
			day++
		}
	}
	return all
}

func TestWhichStepsAreNews(t *testing.T) {
	recorded := func(status Status, day int, size float64) []Step {
		return []Step{{Status: status, Curve: curveName, Metric: results.Throughput, Before: origin(day - 1), After: origin(day), Low: size - 0.01, High: size + 0.01}}
	}
	drop := history(8, 1, 6, 0.9)
	for name, test := range map[string]struct {
		search Search
		want   []string
	}{
		"a confirmed loss":             {Search{History: drop}, []string{"c8"}},
		"no change":                    {Search{History: history(14, 1)}, nil},
		"a gain":                       {Search{History: history(8, 1, 6, 1.1)}, nil},
		"one bad night":                {Search{History: history(8, 1, 1, 0.8)}, nil},
		"too old":                      {Search{History: history(8, 1, 30, 0.9)}, nil},
		"all from before the App":      {Search{History: drop, InstalledAt: origin(14).CommitTime}, nil},
		"told":                         {Search{History: drop, Recorded: recorded(Told, 8, -0.1)}, nil},
		"told at another size":         {Search{History: drop, Recorded: recorded(Told, 8, -0.05)}, nil},
		"told two commits earlier":     {Search{History: drop, Recorded: recorded(Told, 6, -0.09)}, nil},
		"known one commit later":       {Search{History: drop, Recorded: recorded(Known, 9, -0.1)}, nil},
		"muted":                        {Search{History: drop, Recorded: recorded(Muted, 8, -0.1)}, nil},
		"yet to be told":               {Search{History: drop, Recorded: recorded(Pending, 8, -0.1)}, []string{"c8"}},
		"with nobody to tell before":   {Search{History: drop, Recorded: recorded(Unplaced, 7, -0.1)}, []string{"c8"}},
		"another told long before":     {Search{History: drop, Recorded: recorded(Told, 2, -0.1)}, []string{"c8"}},
		"a much smaller one near it":   {Search{History: drop, Recorded: recorded(Told, 6, -0.03)}, []string{"c8"}},
		"a second soon after one told": {Search{History: history(8, 1, 3, 0.9, 5, 0.81), Recorded: recorded(Told, 8, -0.1)}, []string{"c11"}},
	} {
		t.Run(name, func(t *testing.T) {
			search := test.search
			search.Now = search.History[len(search.History)-1].MeasuredAt
			if got := lists.Map(search.News(), func(f Finding) string { return f.After.Commit }); !slices.Equal(got, test.want) {
				t.Errorf("news at %v, want %v", got, test.want)
			}
		})
	}
}

func TestOnlyThePointThatFellIsTraced(t *testing.T) {
	measured := history(14, 1)
	for _, m := range measured[8*3:] {
		if m.Place() == tp8(8) {
			m.Metrics["tput_per_gpu"] *= 0.7
		}
	}
	news := Search{History: measured, Now: origin(14).CommitTime}.News()
	if len(news) != 1 || len(news[0].Fallen) != 1 || news[0].Fallen[0].Place() != tp8(8) {
		t.Errorf("want one step, traced by TP8 conc 8 alone: %+v", news)
	}
}
