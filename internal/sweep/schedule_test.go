package sweep_test

import (
	"strings"
	"testing"

	"sweepbot/internal/sweep"
)

var budget = sweep.Budget{PerSweep: cost(10, 100), PerDay: cost(20, 200), ActiveSweeps: 2}

func cost(jobs int, hours float64) sweep.Cost { return sweep.Cost{Jobs: jobs, GPUHours: hours} }

func TestOverruns(t *testing.T) {
	for name, c := range map[string]struct {
		cost, spent sweep.Cost
		sweep, day  string
	}{
		"exactly both budgets":       {cost: cost(10, 100), spent: cost(10, 100)},
		"too many jobs":              {cost: cost(11, 1), sweep: "11 jobs, and the budget for one sweep is 10"},
		"too many hours":             {cost: cost(1, 101), sweep: "101 GPU-hours, and the budget for one sweep is 100"},
		"the day's jobs are spent":   {cost: cost(1, 1), spent: cost(20, 0), day: "21 jobs, and their budget is 20"},
		"the day's hours are spent":  {cost: cost(1, 1), spent: cost(0, 200), day: "201 GPU-hours, and their budget is 200"},
		"nothing, on an overrun day": {spent: cost(99, 999)},
	} {
		t.Run(name, func(t *testing.T) {
			over := budget.Overruns(c.cost, c.spent)
			says(t, strings.Join(over.Sweep, " "), c.sweep)
			says(t, strings.Join(over.Day, " "), c.day)
		})
	}
}

func TestSchedule(t *testing.T) {
	type queue = []sweep.QueueEntry
	small, large := sweep.QueueEntry{Cost: cost(1, 1)}, sweep.QueueEntry{Cost: cost(15, 1)}
	inSlot := sweep.QueueEntry{Cost: cost(1, 1), HoldsSlot: true}
	waived := sweep.QueueEntry{Cost: cost(15, 1), DailyBudgetWaived: true}
	for name, c := range map[string]struct {
		queue queue
		usage sweep.Usage
		want  string
	}{
		"slots go in the queue's order":       {queue{small, small, small}, sweep.Usage{}, "admit admit wait"},
		"one slot is taken":                   {queue{small, small}, sweep.Usage{ActiveSweeps: 1}, "admit wait"},
		"a retry in a running sweep has one":  {queue{small, inSlot}, sweep.Usage{ActiveSweeps: 2}, "wait admit"},
		"and takes no second":                 {queue{inSlot, small}, sweep.Usage{ActiveSweeps: 1}, "admit admit"},
		"but is charged":                      {queue{inSlot}, sweep.Usage{Spent: cost(20, 0)}, "hold"},
		"two cannot spend the same budget":    {queue{large, large}, sweep.Usage{}, "admit hold"},
		"a held sweep leaves its slot":        {queue{large, small}, sweep.Usage{Spent: cost(10, 0), ActiveSweeps: 1}, "hold admit"},
		"a waiver is for its own sweep alone": {queue{waived, small}, sweep.Usage{Spent: cost(10, 0)}, "admit hold"},
		"a waiver gives no slot":              {queue{waived}, sweep.Usage{Spent: cost(10, 0), ActiveSweeps: 2}, "wait"},
	} {
		for i := range c.queue {
			c.queue[i].ID = int64(i)
		}
		decisions := sweep.Schedule(c.queue, c.usage, budget)
		var got []string
		for _, entry := range c.queue {
			s := queued(1, "a")
			s.Apply(decisions[entry.ID], noon)
			got = append(got, map[sweep.Status]string{sweep.Running: "admit", sweep.Queued: "wait", sweep.Held: "hold"}[s.Status()])
		}
		equal(t, name, strings.Join(got, " "), c.want)
	}
}

func TestSweepWhosePassesKeepFailingIsPassedOver(t *testing.T) {
	for failures, want := range map[int]bool{1: false, 6: true} {
		queue := []sweep.QueueEntry{{ID: 1, Failures: failures}, {ID: 2}}
		equal(t, "the next starts", sweep.Schedule(queue, sweep.Usage{}, sweep.Budget{ActiveSweeps: 1})[2].Admit, want)
	}
}
