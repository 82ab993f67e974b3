package sweep_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/sweep"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func at(d time.Duration) time.Time { return noon.Add(d) }

// tasks makes a task of one job and one GPU-hour for each name. "GB200/a" is in the group GB200.
func tasks(names string) []sweep.Task {
	var made []sweep.Task
	for i, name := range strings.Fields(names) {
		task := sweep.Task{ID: sweep.TaskID(name), Kind: sweep.Benchmark, Key: name[:1], Job: i, GPUHours: 1}
		task.Fingerprint = sweep.Fingerprint{Whole: "code", Shared: "shared"}
		if group, _, grouped := strings.Cut(name, "/"); grouped {
			task.Kind = sweep.Test
			task.Group = group
		}
		made = append(made, task)
	}
	return made
}

func planOf(runs ...string) sweep.Plan {
	plan := sweep.Plan{Purpose: sweep.Measure}
	for _, names := range runs {
		plan.Runs = append(plan.Runs, sweep.NewRun(sweep.RunSpec{TokenInput: "test-name"}, tasks(names)))
	}
	return plan
}

// step is something that happens to a sweep.
type step func(*sweep.Sweep)

type steps []step

func (all steps) on(s *sweep.Sweep) *sweep.Sweep {
	for _, step := range all {
		step(s)
	}
	return s
}

// queued makes a sweep of pull request 7, asked for at noon, with one run for each list of tasks.
func queued(number int, runs ...string) *sweep.Sweep {
	request := sweep.Request{Source: fmt.Sprint("comment-", number), Pull: 7, Head: "head", RequestedAt: noon}
	return sweep.New(number, request, planOf(runs...), noon)
}

// first is run 1, as its latest retry has it.
func first(s *sweep.Sweep) *sweep.Run { return s.CurrentRuns()[0] }

func hold(s *sweep.Sweep)   { s.Hold([]string{"The head is in a fork."}, sweep.Overruns{}) }
func admit(s *sweep.Sweep)  { s.Apply(sweep.Decision{Admit: true}, noon) }
func cancel(s *sweep.Sweep) { s.Cancel("It was cancelled.") }
func force(s *sweep.Sweep)  { s.Forced = true }

func adopt(s *sweep.Sweep) {
	s.Purpose = sweep.Adopted
	first(s).Adopt(100, "", noon)
}

// send, start and lose take run 1 that far.
func send(s *sweep.Sweep) {
	admit(s)
	first(s).MarkSending(noon)
}

func start(s *sweep.Sweep) {
	send(s)
	first(s).MarkStarted(sweep.Match{ID: 100, Attempt: first(s).Spec.RerunAfter + 1})
}

func lose(s *sweep.Sweep) {
	send(s)
	first(s).RecordNotFound(at(11 * time.Minute))
}

// report gives a run's tasks these statuses, in order.
func report(run *sweep.Run, conclusion sweep.Conclusion, statuses string) sweep.Report {
	r := sweep.Report{Tasks: map[sweep.TaskID]sweep.TaskState{}}
	r.Attempt = run.Attempt
	r.Conclusion = conclusion
	for i, status := range strings.Fields(statuses) {
		r.Tasks[run.Tasks[i].ID] = sweep.TaskState{Status: sweep.TaskStatus(status)}
	}
	return r
}

func observe(conclusion sweep.Conclusion, statuses string) step {
	return func(s *sweep.Sweep) { s.Observe(first(s), report(first(s), conclusion, statuses), noon) }
}

// ran starts run 1, and then observes it.
func ran(conclusion sweep.Conclusion, statuses string) step {
	return func(s *sweep.Sweep) { steps{start, observe(conclusion, statuses)}.on(s) }
}

// push moves the head, and changes the named tasks.
func push(names string) step {
	changed := map[sweep.TaskID]bool{}
	for _, task := range tasks(names) {
		changed[task.ID] = true
	}
	return func(s *sweep.Sweep) { s.HandlePush("pushed", changed) }
}

func retry(backend sweep.Repacker) step {
	return func(s *sweep.Sweep) {
		if _, err := s.Retry(sweep.Retry{Head: s.Head, RequestedAt: noon, Now: noon}, nil, backend); err != nil {
			panic(err)
		}
	}
}

// exact starts a new run for just the tasks that it is given, as for a pipeline.
type exact struct{}

func (exact) Repack(run *sweep.Run, tasks []sweep.Task) ([]sweep.Pack, error) {
	if len(tasks) == 0 {
		return nil, nil
	}
	pack := sweep.Pack{Spec: run.Spec}
	for _, task := range tasks {
		pack.Tasks = append(pack.Tasks, task.ID)
	}
	return []sweep.Pack{pack}, nil
}

// inPlace re-runs all that a run lacks, once that has ended badly, as for a workflow run.
type inPlace struct{}

func (inPlace) Repack(run *sweep.Run, _ []sweep.Task) ([]sweep.Pack, error) {
	if !run.Is(sweep.RunFinished) || run.Conclusion.Passed() {
		return nil, nil
	}
	spec := run.Spec
	spec.RerunAfter = run.Attempt
	return []sweep.Pack{{Spec: spec}}, nil
}

// runsOf writes the current runs as in "finished(passed failed) pending(waiting)".
func runsOf(s *sweep.Sweep) string {
	var runs []string
	for _, run := range s.CurrentRuns() {
		var statuses []string
		for _, task := range run.Tasks {
			statuses = append(statuses, string(task.Status))
		}
		runs = append(runs, fmt.Sprintf("%s(%s)", run.Status, strings.Join(statuses, " ")))
	}
	return strings.Join(runs, " ")
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// says checks that a text holds want, or is empty if want is.
func says(t *testing.T, text, want string) {
	t.Helper()
	if (text == "") != (want == "") || !strings.Contains(text, want) {
		t.Errorf("got %q, want %q", text, want)
	}
}

func refuses(t *testing.T, err error, want string) {
	t.Helper()
	text := ""
	if err != nil {
		text = err.Error()
	}
	says(t, text, want)
}
