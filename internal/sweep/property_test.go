package sweep_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"sweepbot/internal/sweep"
)

// walk takes one sweep through random operations, each only where the reconciler would.
type walk struct {
	*rand.Rand
	sweep  *sweep.Sweep
	passed map[sweep.TaskID]bool
}

var operations = []struct {
	name string
	do   func(*walk)
}{
	{"admit", func(w *walk) { admit(w.sweep) }},
	{"send", onRun(func(_ *walk, r *sweep.Run) { r.MarkSending(noon) }, sweep.RunAdmitted)},
	{"refuse", onRun(func(_ *walk, r *sweep.Run) { r.RecordError(rejected, noon) }, sweep.RunAdmitted)},
	{"lose", onRun(func(_ *walk, r *sweep.Run) { r.RecordNotFound(at(time.Hour)) }, sweep.RunSending)},
	{"find", onRun((*walk).find, sweep.RunSending, sweep.RunLost, sweep.RunPending, sweep.RunAdmitted)},
	{"observe", onRun((*walk).observe, sweep.RunRunning)},
	{"observe", onRun((*walk).observe, sweep.RunRunning)},
	{"cancel", func(w *walk) {
		_, _ = w.sweep.CancelBy(sweep.Cancellation{Groups: w.groups(), RequestedAt: noon}, exact{})
	}},
	{"retry", func(w *walk) {
		_, _ = w.sweep.Retry(sweep.Retry{Groups: w.groups(), RequestedAt: noon, Now: noon}, nil, exact{})
	}},
	{"retry automatically", func(w *walk) { w.sweep.AutoRetry(exact{}, noon) }},
	{"push", func(w *walk) { push(pick(w, "", "GB200/a", "GB300/a GB300/b"))(w.sweep) }},
}

func pick[T any](w *walk, items ...T) T { return items[w.IntN(len(items))] }

// onRun acts on one of the runs that have one of these statuses.
func onRun(do func(*walk, *sweep.Run), statuses ...sweep.RunStatus) func(*walk) {
	return func(w *walk) {
		runs := slices.DeleteFunc(w.sweep.CurrentRuns(), func(r *sweep.Run) bool { return !r.Is(statuses...) })
		if len(runs) > 0 {
			do(w, pick(w, runs...))
		}
	}
}

func (w *walk) groups() []string { return pick(w, nil, []string{"GB200"}, []string{"GB300"}) }

func (w *walk) find(run *sweep.Run) {
	if run.NeedsSearch(noon, noon) {
		run.MarkStarted(sweep.Match{ID: int64(run.Number), Attempt: 1})
	}
}

// observe ends some waiting tasks, and perhaps the run. Like a platform, it also reports tasks that a retry has taken.
func (w *walk) observe(run *sweep.Run) {
	r := report(run, pick[sweep.Conclusion](w, "", "", "failure", "cancelled"), "")
	for _, task := range run.Tasks {
		switch task.Status {
		case sweep.TaskWaiting:
			r.Tasks[task.ID] = sweep.TaskState{Status: pick(w, sweep.TaskWaiting, sweep.TaskPassed, sweep.TaskFailed, sweep.TaskCancelled)}
			w.passed[task.ID] = r.Tasks[task.ID].Status == sweep.TaskPassed
		case sweep.TaskRetried:
			r.Tasks[task.ID] = sweep.TaskState{Status: sweep.TaskFailed}
		}
	}
	w.sweep.Observe(run, r, noon)
}

// check wants each of all the tasks to count exactly once, and to be paid for only until it has passed.
func (w *walk) check(all int) error {
	live := map[sweep.TaskID]bool{}
	for _, run := range w.sweep.Runs {
		waiting := 0
		for _, task := range run.Tasks {
			if !run.Active() || task.Status != sweep.TaskWaiting {
				continue
			}
			if live[task.ID] || w.passed[task.ID] {
				return fmt.Errorf("%s waits in run %d, but has passed or waits in another", task.ID, run.Number)
			}
			live[task.ID] = true
			waiting++
		}
		if run.Unsent() && run.Cost != cost(waiting, float64(waiting)) {
			return fmt.Errorf("run %d costs %v for %d tasks", run.Number, run.Cost, waiting)
		}
	}
	if counted := len(w.sweep.Tasks()); counted != all {
		return fmt.Errorf("%d of %d tasks count", counted, all)
	}
	return nil
}

func TestNoTaskRunsTwiceAtOnceOrIsChargedAfterPassing(t *testing.T) {
	const walks, length = 500, 80
	retriesAfterPass := 0
	for seed := range uint64(walks) {
		w := &walk{Rand: rand.New(rand.NewPCG(seed, 1)), passed: map[sweep.TaskID]bool{}} //nolint:gosec // Seeded on purpose.
		w.sweep = steps{retries(2)}.on(queued(1, "GB200/a GB200/b GB300/a", "GB200/c GB300/b"))
		var done []string
		for range length {
			runs := len(w.sweep.Runs)
			operation := pick(w, operations...)
			operation.do(w)
			done = append(done, operation.name)
			if err := w.check(5); err != nil {
				t.Fatalf("seed %d: %v\nafter %q\nruns: %s", seed, err, done, runsOf(w.sweep))
			}
			if len(w.sweep.Runs) > runs && w.passed["GB200/a"] {
				retriesAfterPass++
			}
		}
	}
	if retriesAfterPass < walks/10 {
		t.Errorf("only %d retries followed a pass, so the walks prove little", retriesAfterPass)
	}
}
