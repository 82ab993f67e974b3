package results_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/results"
)

func commitOf(m results.Measurement) int {
	commit, _ := strconv.Atoi(m.Commit)
	return commit
}

func scaled(m results.Measurement, scale float64) results.Measurement {
	m.Metrics = maps.Clone(m.Metrics)
	m.Metrics["tput_per_gpu"] *= scale
	return m
}

func causeText(c results.Change) string {
	text := changeText(c)
	if c.SameCode {
		text += ", same code"
	}
	if c.NewNodes != nil {
		text += fmt.Sprint(", ", c.OldNodes, " to ", c.NewNodes)
	}
	return text
}

func TestStepsBesideNodesAndCode(t *testing.T) {
	// Each letter is a commit. Nodes in capitals are 8% slower, and so are the runs marked x.
	for name, test := range map[string]struct{ nodes, code, slow, want string }{
		"a slower node takes over":       {"aaaaaBBBBB", "1111111111", "..........", "unconfirmed step 4-5 -8%, same code, [a] to [B]"},
		"it comes with new code":         {"aaaaaBBBBB", "1111122222", "..........", "unconfirmed step 4-5 -8%, [a] to [B]"},
		"it ran before":                  {"aBaaaaBBBB", "1111112222", "..........", ""},
		"it ran first":                   {"BaaaaaBBBB", "1111112222", "..........", "unconfirmed step 0-1 +9%, same code, [B] to [a]; unconfirmed step 5-6 -8%, [a] to [B]"},
		"a step as nodes take turns":     {"aBBaBaaBaBBa", "111111222222", "......xxxxxx", "step 5-6 -8%"},
		"a slow node just before a step": {"aaaaaBaaaa", "1234567890", "......xxxx", "step 4-6 -8%"},
		"a node for each run":            {"abcdefghij", "1111122222", ".....xxxxx", "step 4-5 -8%"},
		"the node itself slows down":     {"aaaaaaaaaa", "1111111111", ".....xxxxx", "step 4-5 -8%, same code"},
		"two runs of rare new code":      {"aaaaaaaaaa", "1111111122", "........xx", "step 7-8 -8%"},
		"two runs of ever new code":      {"aaaaaaaaaa", "1234567890", "........xx", "unconfirmed step 7-8 -8%"},
		"two runs after a bad night":     {"aaaaaaaaaa", "1111111122", "...x....xx", "unconfirmed step 7-8 -8%"},
		"a step and its revert":          {"aaaaaaaaaaaa", "111122221111", "....xxxx....", "step 3-4 -8%; step 7-8 +9%"},
	} {
		history := madeUp{len(test.nodes), 6, level, 0.0005, 0.0005, nil}.measure(seeded(1, 1))
		for i, m := range history {
			c := commitOf(m)
			m.Node = test.nodes[c : c+1]
			m.Code.Own = test.code[c : c+1]
			history[i] = scaled(m, when(m.Node == strings.ToUpper(m.Node), 0.92)*when(test.slow[c] == 'x', 0.92))
		}
		if got := strings.Join(lists.Map(findChanges(history).Found, causeText), "; "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestStepsInRepeatedAndDisorderedRuns(t *testing.T) {
	type runs = []results.Measurement
	for name, test := range map[string]struct {
		// edit gives what is stored for one measurement of 12 commits, which lose 10% from commit 6 on.
		edit func(m results.Measurement, commit int) runs
		want string
	}{
		"repeats of a bad newest commit": {func(m results.Measurement, c int) runs {
			if c < 11 {
				return runs{m}
			}
			return runs{scaled(m, 0.8), scaled(m, 0.801), scaled(m, 0.799), scaled(m, 0.8002)}
		}, "step 5-6 -10%; unconfirmed step 10-11 -20%"},
		"failed attempts beside good runs": {func(m results.Measurement, c int) runs {
			return runs{scaled(m, when(c > 8, 0)), m}
		}, "step 5-6 -10%"},
		"one point falls too": {func(m results.Measurement, c int) runs {
			return runs{scaled(m, when(c >= 9 && m.Place().Conc == 2, 0.7)*when(c%2 == 0, 1.004))}
		}, "step 5-6 -10%; step 8-9 -30% [TP4 conc 2]"},
		"equal commit times": {func(m results.Measurement, _ int) runs {
			m.MeasuredAt = m.CommitTime
			m.CommitTime = time.Unix(1, 0)
			return runs{m}
		}, "step 5-6 -10%"},
		"two commits swap times": {func(m results.Measurement, c int) runs {
			if c == 5 || c == 6 {
				m.CommitTime = commitOrigin(11 - c).CommitTime
			}
			return runs{m}
		}, "step 4-7 -10%"},
		"times run against the ancestry": {func(m results.Measurement, c int) runs {
			m.CommitTime = commitOrigin(11 - c).CommitTime
			m.Order = c + 1
			return runs{m}
		}, "step 5-6 -10%"},
	} {
		var history runs
		for _, m := range (madeUp{12, 6, func(c, _ int) float64 { return when(c >= 6, 0.9) }, 0.0005, 0.0005, nil}).measure(seeded(1, 1)) {
			history = append(history, test.edit(m, commitOf(m))...)
		}
		slices.Reverse(history)
		if got := strings.Join(lists.Map(findChanges(history).Found, causeText), "; "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAStepKeepsItsPullRequestWhenTheCommitRunsAgain(t *testing.T) {
	history := madeUp{10, 1, func(c, _ int) float64 { return when(c >= 5, 0.9) }, 0, 0.001, nil}.measure(seeded(1, 1))
	nightly := scaled(history[5], 1.001)
	nightly.MeasuredAt = time.Unix(100, 0)
	history[5].Pull = 7
	if found := findChanges(append(history, nightly)).Found; len(found) != 1 || found[0].After.Pull != 7 {
		t.Errorf("got %+v", found)
	}
}

func TestPartsThatFellAtDifferentCommitsAreBothCovered(t *testing.T) {
	scale := func(c, p int) float64 {
		if p == 0 && c >= 8 && c < 12 {
			return absent
		}
		return when(p == 0 && c >= 8 || p == 7 && c >= 11, 0.7)
	}
	found := findChanges(madeUp{20, 10, scale, 0.0005, 0.0005, nil}.measure(seeded(1, 1))).Found
	if got := lists.Map(found, changeText); !slices.Equal(got, []string{"step 7-12 -30% [TP4 conc 1 TP8 conc 3]"}) {
		t.Errorf("got %q", got)
	}
}
