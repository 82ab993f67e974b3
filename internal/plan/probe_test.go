package plan_test

import (
	"strings"
	"testing"

	"sweepbot/internal/sweep"
)

func TestProbeIsHeldToItsNodeWhereThatCostsNothing(t *testing.T) {
	const task = "alpha 8k1k TP8 c32 @h200"
	for name, c := range map[string]struct {
		files        map[string]string
		asked, given string
	}{
		"jobs name any node":               {jobsMode(small()), "h200-a_1", "h200-a_1"},
		"a filter matches just one":        {small(), "h200-b_1", "h200-b_1"},
		"a filter would match another too": {small(), "h200-a_1", ""},
		"the label does not have it":       {jobsMode(small()), "b200-a_1", ""},
		"none is known":                    {jobsMode(small()), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			planned, err := newTarget(t, c.files, nil).PlanProbe("alpha", []string{task}, c.asked)
			if err != nil {
				t.Fatal(err)
			}
			probe, tasks := planned.Runs[0].Probe, planned.Tasks()
			if probe.Node != c.given || len(tasks) != 1 || probe.Unpinned(tasks[0].ID) != sweep.TaskID(task) {
				t.Errorf("it runs %+v on %q, want %s on %q", tasks, probe.Node, task, c.given)
			}
		})
	}
}

func TestProbeOfWhatACommitLacksSaysSo(t *testing.T) {
	for key, task := range map[string]string{"alpha": "alpha 8k1k TP8 c7 @h200", "gamma": "gamma 8k1k TP8 c32 @h200"} {
		if _, err := newTarget(t, small(), nil).PlanProbe(key, []string{task}, ""); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: %v", task, err)
		}
	}
}
