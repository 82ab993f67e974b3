package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/commands"
	"sweepbot/internal/fake"
	"sweepbot/internal/github"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/plan"
	"sweepbot/internal/reconcile"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
	"sweepbot/internal/view"
)

func TestToyBackend(t *testing.T) {
	testBackend(t, func(t *testing.T) (*world, platform) {
		w := newWorld(t, fake.Options{Files: examples.Base()})
		backend := &toy{changed: make(chan struct{}, 1)}
		w.config.Backends = func(*github.Repo, *gitlab.Client) reconcile.Backends {
			return reconcile.Backends{commands.DefaultBackend: backend}
		}
		w.serve()
		w.openWith(examples.PullRequest())
		return w, toyPlatform{backend, w}
	})
}

// toy is the least that a backend can be. Its runs live in memory, and their ids count from 1.
type toy struct {
	mu        sync.Mutex
	runs      []toyRun
	loseReply bool
	// changed tells the test of a start or a cancellation.
	changed chan struct{}
}

type toyRun struct {
	token      string
	conclusion sweep.Conclusion
}

func (*toy) Plan(target *plan.Target, command *commands.Command) (*plan.Plan, error) {
	var wanted []sweep.Task
	for job, name := range []string{"small", "medium", "large"} {
		wanted = append(wanted, sweep.Task{
			ID: sweep.TaskID(name), Kind: sweep.Benchmark, Label: name, Job: job, GPUHours: 1, Fingerprint: sweep.Fingerprint{Whole: target.Head},
		})
	}
	planned := target.NewPlan(command.Backend, sweep.Measure)
	ledger := target.Ledger(sweep.Measure)
	if tasks := slices.DeleteFunc(slices.Clone(wanted), ledger.Covers); len(tasks) > 0 {
		planned.Runs = []*sweep.Run{sweep.NewRun(sweep.RunSpec{TokenInput: "token"}, tasks)}
		planned.Estimate.Cost = sweep.CostOf(tasks)
	}
	planned.RecordReuse(wanted, ledger)
	return planned, nil
}

func (*toy) Repack(run *sweep.Run, tasks []sweep.Task) ([]sweep.Pack, error) {
	pack := sweep.Pack{Spec: run.Spec}
	for _, task := range tasks {
		pack.Tasks = append(pack.Tasks, task.ID)
	}
	return []sweep.Pack{pack}, nil
}

func (*toy) Prepare(_ context.Context, run *sweep.Run) (sweep.RunSpec, error) { return run.Spec, nil }

func (*toy) Describe(*sweep.Plan) (view.Details, error) { return view.Details{}, nil }

func (b *toy) Start(_ context.Context, run *sweep.Run) (int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.runs = append(b.runs, toyRun{token: run.Inputs()["token"]})
	b.notify()
	if b.loseReply {
		b.loseReply = false
		return 0, errors.New("the connection was cut")
	}
	return int64(len(b.runs)), nil
}

func (b *toy) Find(_ context.Context, run *sweep.Run, _ time.Time) ([]sweep.Match, error) {
	var found []sweep.Match
	for i, started := range b.list() {
		if run.TokenIn(started.token) {
			found = append(found, sweep.Match{ID: int64(i + 1), Ended: started.conclusion != ""})
		}
	}
	return found, nil
}

// Observe lets the task "large" fail in a run that fails.
func (b *toy) Observe(_ context.Context, run *sweep.Run) (sweep.Report, []results.Batch, error) {
	conclusion := b.list()[run.ExternalID-1].conclusion
	report := sweep.Report{Observation: sweep.Observation{Conclusion: conclusion, JobsTotal: len(run.Tasks)}, Tasks: map[sweep.TaskID]sweep.TaskState{}}
	if conclusion == "" {
		return report, nil, nil
	}
	batch := results.Batch{Source: fmt.Sprint("toy/", run.ExternalID)}
	for _, task := range run.Tasks {
		switch {
		case conclusion == sweep.ConclusionCancelled:
			report.Tasks[task.ID] = sweep.TaskState{Status: sweep.TaskCancelled}
		case conclusion == sweep.ConclusionFailure && task.ID == "large":
			report.Tasks[task.ID] = sweep.TaskState{Status: sweep.TaskFailed}
		default:
			report.Tasks[task.ID] = sweep.TaskState{Status: sweep.TaskPassed}
			row := results.Row{Labels: map[string]string{"model": task.Label, "conc": "1"}, Metrics: map[string]float64{"tput_per_gpu": 100}}
			batch.Measurements = append(batch.Measurements, results.Measurement{Row: row, TaskID: string(task.ID), Fingerprint: task.Fingerprint.Whole})
		}
	}
	return report, []results.Batch{batch}, nil
}

func (b *toy) Cancel(_ context.Context, _ *sweep.Run, id int64, _ sweep.Stop) error {
	b.end(int(id), sweep.ConclusionCancelled)
	return nil
}

func (b *toy) list() []toyRun {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.runs)
}

func (b *toy) end(id int, conclusion sweep.Conclusion) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.runs[id-1].conclusion = conclusion
	b.notify()
}

func (b *toy) notify() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

// toyPlatform sends no webhooks, so it moves the bot's clock on to its next poll.
type toyPlatform struct {
	*toy
	w *world
}

func (p toyPlatform) await(done func([]toyRun) bool) {
	for deadline := time.After(patience); !done(p.list()); {
		select {
		case <-p.changed:
		case <-deadline:
			p.w.Fatalf("the toy's runs stay %+v", p.list())
		}
	}
}

func (p toyPlatform) poll() { p.w.later(time.Duration(p.w.skew.Load()) + 2*time.Minute) }

func (toyPlatform) command() string { return "/sweep" }

func (p toyPlatform) started() int { return len(p.list()) }

func (p toyPlatform) awaitStart(n int) { p.await(func(runs []toyRun) bool { return len(runs) >= n }) }

func (p toyPlatform) awaitCancel(n int) {
	p.await(func(runs []toyRun) bool { return runs[n-1].conclusion == sweep.ConclusionCancelled })
	p.poll()
}

func (p toyPlatform) loseNextReply() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.loseReply = true
}

func (p toyPlatform) finish(n int, fail bool) {
	conclusion := sweep.ConclusionSuccess
	if fail {
		conclusion = sweep.ConclusionFailure
	}
	p.end(n, conclusion)
	p.poll()
}
