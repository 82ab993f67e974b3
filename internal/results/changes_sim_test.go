package results_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"sweepbot/internal/changepoint"
	"sweepbot/internal/lists"
	"sweepbot/internal/results"
)

var (
	historyCount = flag.Int("histories", 30, "how many histories of each kind TestHardHistories simulates")
	watchedCount = flag.Int("watched-histories", 4, "the same for those that are searched after each commit, which is slow")
	historySeed  = flag.Uint64("history-seed", 1, "the seed of those histories")
)

// hardHistory is a simulated curve of six points, with what misleads a search for steps.
type hardHistory struct {
	commits int
	// noise is that of a run, and also that of a point.
	noise float64
	// drop is the share that all points lose from the commit at on.
	drop float64
	at   int
	// codeChanges is the share of commits that change the code. That of the drop always does.
	codeChanges float64
	// badNights is the share of runs that lose 5% to 15%.
	badNights float64
	// quietFrom is the commit up to which runs are noisy, at 4%.
	quietFrom int
	// Of the nodes, every other one is slower by nodeGap. One takes a whole run, or one point with nodePerPoint.
	nodes        int
	nodeGap      float64
	nodePerPoint bool
	// missing is the share of results that are absent.
	missing float64
	// watched means that it is searched again after each commit.
	watched bool
}

func (h hardHistory) measure(random *rand.Rand) []results.Measurement {
	var all []results.Measurement
	code := 0
	for commit := range h.commits {
		if random.Float64() < h.codeChanges || h.drop > 0 && commit == h.at {
			code++
		}
		run := math.Exp(h.noise*random.NormFloat64()) * when(commit >= h.at, 1-h.drop)
		run *= when(commit < h.quietFrom, math.Exp(0.04*random.NormFloat64()))
		run *= when(random.Float64() < h.badNights, 0.85+0.1*random.Float64())
		node := random.IntN(max(1, h.nodes))
		for _, m := range (madeUp{commits: 1, points: 6, scale: level, pointNoise: h.noise}).measure(random) {
			if h.nodePerPoint {
				node = random.IntN(h.nodes)
			}
			if h.nodes > 0 {
				m.Node = fmt.Sprint("node-", node)
			}
			m.Origin = commitOrigin(commit)
			m.Code = results.Code{Own: strconv.Itoa(code)}
			m.Metrics["tput_per_gpu"] *= run * when(node%2 == 1, 1-h.nodeGap)
			if commit == 0 || random.Float64() >= h.missing {
				all = append(all, m)
			}
		}
	}
	return all
}

// confirmedLosses are all the steps for the worse that were ever reported.
func (h hardHistory) confirmedLosses(random *rand.Rand) results.Changes {
	commits := results.ByCommit(h.measure(random))
	first := len(commits)
	if h.watched {
		first = 2
	}
	var losses results.Changes
	for end := first; end <= len(commits); end++ {
		found := findChanges(slices.Concat(commits[:end]...)).Found
		losses.Found = append(losses.Found, lists.Filter(found, func(c results.Change) bool { return c.Kind == changepoint.Step && c.IsLoss() })...)
	}
	return losses
}

func covers(c results.Change, commit int) bool {
	before, _ := strconv.Atoi(c.Before.Commit)
	after, _ := strconv.Atoi(c.After.Commit)
	return before < commit && commit <= after
}

func TestHardHistories(t *testing.T) {
	for _, test := range []struct {
		name    string
		history hardHistory
		// These are percentages of the histories.
		mostWrong, leastFound float64
	}{
		{"two nodes", hardHistory{commits: 8, noise: 0.005, codeChanges: 0.2, nodes: 2, nodeGap: 0.08}, 7, 0},
		{"two nodes, watched", hardHistory{commits: 30, noise: 0.005, codeChanges: 1, nodes: 2, nodeGap: 0.08, watched: true}, 25, 0},
		{"a node for each point, watched", hardHistory{commits: 30, noise: 0.005, codeChanges: 0.2, nodes: 2, nodeGap: 0.08, nodePerPoint: true, watched: true}, 25, 0},
		{"eight nodes, watched", hardHistory{commits: 30, noise: 0.005, codeChanges: 0.2, nodes: 8, nodeGap: 0.08, watched: true}, 25, 0},
		{"noisy then quiet", hardHistory{commits: 20, noise: 0.003, codeChanges: 0.2, quietFrom: 8}, 7, 0},
		{"noisy then quiet, watched", hardHistory{commits: 30, noise: 0.003, codeChanges: 0.2, quietFrom: 8, watched: true}, 25, 0},
		{"1% noise, watched", hardHistory{commits: 60, noise: 0.01, codeChanges: 0.2, watched: true}, 25, 0},
		{"2% noise, watched", hardHistory{commits: 60, noise: 0.02, codeChanges: 1, watched: true}, 25, 0},
		{"bad nights, watched", hardHistory{commits: 60, noise: 0.01, codeChanges: 0.2, badNights: 0.05, watched: true}, 25, 0},
		{"bad nights and ever new code, watched", hardHistory{commits: 60, noise: 0.01, codeChanges: 1, badNights: 0.05, watched: true}, 25, 0},
		{"a drop, watched", hardHistory{commits: 30, noise: 0.01, drop: 0.05, at: 20, codeChanges: 0.2, watched: true}, 25, 85},
		{"a drop in ever new code", hardHistory{commits: 30, noise: 0.01, drop: 0.05, at: 20, codeChanges: 1}, 7, 85},
		{"a drop in 2% noise", hardHistory{commits: 30, noise: 0.02, drop: 0.05, at: 20, codeChanges: 1}, 10, 70},
		{"a drop in a short history", hardHistory{commits: 8, noise: 0.01, drop: 0.05, at: 4, codeChanges: 1}, 7, 50},
		{"a drop among bad nights", hardHistory{commits: 30, noise: 0.01, drop: 0.05, at: 20, codeChanges: 0.2, badNights: 0.05}, 7, 85},
		{"a drop with half missing", hardHistory{commits: 30, noise: 0.01, drop: 0.05, at: 20, codeChanges: 0.2, missing: 0.5}, 7, 85},
		{"a drop on two nodes", hardHistory{commits: 30, noise: 0.005, drop: 0.05, at: 20, codeChanges: 0.2, nodes: 2, nodeGap: 0.08}, 7, 85},
		{"a drop with a node for each point", hardHistory{commits: 30, noise: 0.005, drop: 0.05, at: 20, codeChanges: 0.2, nodes: 8, nodeGap: 0.08, nodePerPoint: true}, 7, 85},
		{"a drop on eight like nodes", hardHistory{commits: 30, noise: 0.01, drop: 0.05, at: 20, codeChanges: 0.2, nodes: 8}, 7, 85},
	} {
		t.Run(test.name, func(t *testing.T) {
			random := seeded(*historySeed, 7)
			count := *historyCount
			if test.history.watched {
				count = *watchedCount
			}
			all := make([]results.Changes, count)
			for i := range all {
				all[i] = test.history.confirmedLosses(random)
			}
			isRight := func(c results.Change) bool { return test.history.drop > 0 && covers(c, test.history.at) }
			expectShare(t, "wrong", all, 0, test.mostWrong, func(c results.Change) bool { return !isRight(c) })
			if test.history.drop > 0 {
				expectShare(t, "found", all, test.leastFound, 100, isRight)
				expectShare(t, "exact", all, test.leastFound/10, 100, isStepAt(test.history.at))
			}
		})
	}
}

func BenchmarkFindChanges(b *testing.B) {
	history := madeUp{130, 200, func(c, p int) float64 { return when(c >= 70 && p < 20, 0.9) }, 0.01, 0.01, nil}.measure(seeded(1, 1))
	for b.Loop() {
		findChanges(history)
	}
}
