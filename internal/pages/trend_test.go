package pages

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"sweepbot/internal/results"
)

func at(commit, conc int, throughput float64, image string) results.Measurement {
	return results.Measurement{
		Row: results.Row{
			Labels:  map[string]string{"tp": "8", "conc": strconv.Itoa(conc), "image": image},
			Metrics: map[string]float64{"tput_per_gpu": throughput},
		},
		Origin: results.Origin{Commit: fmt.Sprint("c", commit), CommitTime: time.Unix(int64(commit), 0)},
	}
}

func TestTrend(t *testing.T) {
	for name, test := range map[string]struct {
		measurements []results.Measurement
		// want has each commit's step and its change since the first.
		want []string
	}{
		"commits are put in order": {
			[]results.Measurement{at(3, 4, 99, ""), at(1, 4, 100, ""), at(2, 4, 90, "")},
			[]string{"c1 0.0% 0.0%", "c2 −10.0% −10.0%", "c3 +10.0% −1.0%"},
		},
		"reruns of a commit count by their median": {
			[]results.Measurement{at(1, 4, 100, ""), at(2, 4, 10, ""), at(2, 4, 95, ""), at(2, 4, 96, "")},
			[]string{"c1 0.0% 0.0%", "c2 −5.0% −5.0%"},
		},
		"points that come and go make no step": {
			[]results.Measurement{at(1, 4, 100, ""), at(2, 4, 80, ""), at(3, 64, 900, ""), at(4, 64, 900, ""), at(4, 128, 2000, "")},
			[]string{"c1 0.0% 0.0%", "c2 −20.0% −20.0%", "c3 0.0% −20.0%", "c4 0.0% −20.0%"},
		},
		"zero is a collapse, and never a reference": {
			[]results.Measurement{at(1, 4, 0, ""), at(2, 4, 100, ""), at(3, 4, 0, ""), at(3, 8, 50, ""), at(4, 4, 100, ""), at(4, 8, 50, "")},
			[]string{"c1 0.0% 0.0%", "c2 0.0% 0.0%", "c3 −100.0% −100.0%", "c4 0.0% 0.0%"},
		},
		"an unknown image is not a new one": {
			[]results.Measurement{at(1, 4, 1, ""), at(2, 4, 1, "a"), at(3, 4, 1, ""), at(4, 4, 1, "a"), at(5, 4, 1, "b")},
			[]string{"c1 0.0% 0.0%", "c2 0.0% 0.0%", "c3 0.0% 0.0%", "c4 0.0% 0.0%", "c5 0.0% 0.0% new image"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			stops := trend(results.ByCommit(slices.DeleteFunc(test.measurements, results.Measurement.LacksValue)))
			var got []string
			for _, s := range stops {
				text := fmt.Sprint(s.Commit, " ", change(s.step), " ", change(s.level-1))
				if s.newImage {
					text += " new image"
				}
				got = append(got, text)
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestTrendKeepsTheLatestCommits(t *testing.T) {
	var all []results.Measurement
	for commit := range maxCommits + 5 {
		all = append(all, at(commit+1, 4, 100, ""))
	}
	commits, omitted := latestCommits(all)
	if stops := trend(commits); len(stops) != maxCommits || omitted != 5 || stops[0].Commit != "c6" {
		t.Errorf("%d commits from %s, and %d left out", len(stops), stops[0].Commit, omitted)
	}
}
