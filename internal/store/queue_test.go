package store_test

import (
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

func (f fixture) admit(lease *store.Lease, s *sweep.Sweep, budget sweep.Budget) error {
	return f.Admit(f.t.Context(), lease, s, noon, func(queue []sweep.QueueEntry, usage sweep.Usage) {
		s.Apply(sweep.Schedule(queue, usage, budget)[s.ID], noon)
	})
}

func budgetOf(jobsPerDay, activeSweeps int) sweep.Budget {
	return sweep.Budget{PerDay: sweep.Cost{Jobs: jobsPerDay, GPUHours: 999}, ActiveSweeps: activeSweeps}
}

func TestAdmissionsCannotSpendTheSameBudget(t *testing.T) {
	for name, c := range map[string]struct {
		budget sweep.Budget
		want   []string
		active int
	}{
		"the day's jobs": {budgetOf(35, 99), []string{"held 0", "held 0", "held 0", "running 0", "running 0", "running 0"}, 3},
		"active sweeps":  {budgetOf(999, 2), []string{"queued 1", "queued 2", "queued 3", "queued 4", "running 0", "running 0"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t)
			start := make(chan struct{})
			var rivals errgroup.Group
			for i := range c.want {
				lease, s := f.addSweep(i+1, "test-name")
				rivals.Go(func() error {
					<-start
					return f.admit(lease, s, c.budget)
				})
			}
			close(start)
			succeed(t, rivals.Wait())

			var got []string
			for i := range c.want {
				s := f.sweeps(repoID, i+1)[0]
				got = append(got, fmt.Sprint(s.Status(), " ", s.Place))
			}
			equal(t, "sweeps", slices.Sorted(slices.Values(got)), c.want)
			spent := sweep.Cost{Jobs: 10 * c.active, GPUHours: float64(10 * c.active)}
			equal(t, "usage", must(f.Usage(t.Context(), repoID, noon))(t), sweep.Usage{Spent: spent, ActiveSweeps: c.active})
			equal(t, "spent a day later", must(f.Usage(t.Context(), repoID, hour(25)))(t).Spent, sweep.Cost{})
		})
	}
}

func TestQueueGoesByPriorityAndThenByTurn(t *testing.T) {
	f := open(t)
	for i, priority := range []int{0, 5, 0, 5} {
		lease, s := f.addSweep(i+1, "test-name")
		s.Priority = priority
		succeed(t, f.SaveSweep(t.Context(), lease, s))
		for range 2 {
			succeed(t, f.admit(lease, s, budgetOf(999, 0)))
		}
		f.release(lease)
	}
	var places []int
	for pull := 1; pull <= 4; pull++ {
		places = append(places, f.sweeps(repoID, pull)[0].Place)
	}
	equal(t, "places", places, []int{3, 1, 4, 2})
	equal(t, "queued", must(f.QueuedSweeps(t.Context()))(t), 4)
	succeed(t, f.WakeQueued(t.Context(), repoID, 2, noon))
	equal(t, "woken", f.duePulls(noon, 1, 2, 3, 4), []int{2, 4})
}

func TestDroppedRunIsRefunded(t *testing.T) {
	f := open(t)
	lease, s := f.addAdmitted(pull, "test-name")
	s.Runs[1].Drop("The canary failed.")
	succeed(t, f.SaveSweep(t.Context(), lease, s))
	equal(t, "spent", must(f.Usage(t.Context(), repoID, noon))(t).Spent, sweep.Cost{Jobs: 5, GPUHours: 5})
}
