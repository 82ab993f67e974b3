package results_test

import (
	"cmp"
	"strings"
	"testing"

	"sweepbot/internal/results"
)

func TestWhoseWordWithdrawsALoss(t *testing.T) {
	const east, west = "east_00", "west_00"
	type byTask = map[string]float64
	whole, ends := speeds{0.85}, speeds{0.7, 1, 1, 0.7}
	for name, c := range map[string]struct {
		first speeds
		// lastOn is where the last point first ran. The others ran on east.
		lastOn string
		// base and head have the speeds that are not 1, and movedTo takes every job.
		base, head     byTask
		movedTo        string
		westIsSlow     bool
		keepsLaunchers bool
		want           string
	}{
		"two points say noise":          {first: whole, want: "noise"},
		"only the first was a fluke":    {first: whole, head: byTask{"a/8": 0.85}, want: "confirmed"},
		"the second fails on the base":  {first: whole, base: byTask{"a/8": failed}, want: "unsettled"},
		"the second fails on the head":  {first: whole, head: byTask{"a/8": failed}, want: "unsettled head-fails"},
		"the first fails on the head":   {first: whole, head: byTask{"a/4": failed}, want: "unsettled head-fails"},
		"a part in each of two pools":   {first: ends, lastOn: west, westIsSlow: true, want: "confirmed"},
		"a curve across two pools":      {first: whole, lastOn: west, westIsSlow: true, want: "confirmed"},
		"both pools say noise":          {first: whole, lastOn: west, want: "noise"},
		"another node of the pool":      {first: whole, movedTo: "east_01", want: "noise"},
		"another pool":                  {first: whole, movedTo: west, want: "unsettled other-pool"},
		"another pool, same launchers":  {first: whole, movedTo: west, keepsLaunchers: true, want: "noise"},
		"another pool shows a loss too": {first: whole, movedTo: west, westIsSlow: true, want: "confirmed"},
	} {
		past, base, now := steadyPast(fourConcs...), baseOf("1/1", fourConcs...), swept(fourConcs, c.first...)
		base.KeepsLaunchers = c.keepsLaunchers
		for i := range now {
			now[i].Node = east
		}
		now[3].Node = cmp.Or(c.lastOn, east)
		a := answerWith(t, ask(t, now, past, base, false), func(_ int, onBase bool, m results.Measurement) (float64, string) {
			node := cmp.Or(c.movedTo, m.Node)
			switch {
			case onBase:
				return cmp.Or(c.base[m.TaskID], 1), node
			case node == west && c.westIsSlow:
				return 0.7, node
			}
			return cmp.Or(c.head[m.TaskID], 1), node
		})
		if got := strings.TrimSpace(string(a.Outcome) + " " + string(a.Obstacle)); got != c.want {
			t.Errorf("%s: want %q, got %q", name, c.want, got)
		}
		after := results.Compare(now, past, with(base, a))
		// Two of the four points have run again, which clears no more than those.
		if after.Clear() || after.Regressed() == (c.want == "noise") {
			t.Errorf("%s: the curve is %q", name, outcome(after.Curves[0]))
		}
		if questions, _ := results.Questions(now, past, with(base, a), byConc, false); a.Obstacle != "" && questions == nil {
			t.Errorf("%s: it cannot be asked again", name)
		}
	}
}

func TestABadRunOfTheBaseDoesNotClearTheSecondPoint(t *testing.T) {
	q := ask(t, swept(fourConcs, 0.85), steadyPast(fourConcs...), baseOf("1/1", fourConcs...), false)
	if got := answer(t, q, speeds{1, 1, 0.85, 1}, speeds{1, 1, 0.85}); got.Outcome != results.ConfirmationConfirmed {
		t.Errorf("want it confirmed, got %s after %d rounds", got.Outcome, got.RoundsRun)
	}
}

func TestOnlyResultsThatWereTooLowAreDiscredited(t *testing.T) {
	q := ask(t, swept(fourConcs, 0.85), steadyPast(fourConcs...), baseOf("1/1", fourConcs...), false)
	for name, c := range map[string]struct {
		base, head float64
		want       bool
	}{
		"noise":          {1, 1, true},
		"a slow node":    {0.85, 0.85, true},
		"a real loss":    {1, 0.85, false},
		"a smaller loss": {1, 0.93, true},
		"no answer":      {failed, 1, false},
	} {
		given := []results.Confirmation{answer(t, q, speeds{c.base}, speeds{c.head})}
		if got := results.Discredited(given)["head"]; got != c.want {
			t.Errorf("%s: want %v, got %v", name, c.want, got)
		}
	}
}
