package sweep

import (
	"cmp"
	"slices"
	"strings"

	"sweepbot/internal/lists"
)

// TaskID is equal for the same task on any commit.
type TaskID string

// Parent is the id up to its first space. A task that stands for tests which are not
// known until they have run is the parent of the ids under which their results are stored.
func (id TaskID) Parent() TaskID {
	parent, _, _ := strings.Cut(string(id), " ")
	return TaskID(parent)
}

// Moved is the id that a task of one runner has on another.
func (id TaskID) Moved(from, to string) TaskID {
	return TaskID(strings.Replace(string(id), " @"+from, " @"+to, 1))
}

// TaskKind says what a task does.
type TaskKind string

// The kinds of task.
const (
	Benchmark TaskKind = "benchmark"
	Eval      TaskKind = "eval"
	// Video writes no result row, so it passes when its job does.
	Video TaskKind = "video"
	// Test is one test of a pipeline on one GPU.
	Test TaskKind = "test"
)

// TaskStatus is how far a task has come.
type TaskStatus string

const (
	// TaskWaiting is queued or running.
	TaskWaiting TaskStatus = "waiting"
	// TaskJobPassed means that its job has passed, and its result is yet to be read.
	TaskJobPassed TaskStatus = "job-passed"
	// TaskJobFailed means that its job has ended badly, in a run that goes on.
	TaskJobFailed TaskStatus = "job-failed"
	// TaskPassed has a good result.
	TaskPassed TaskStatus = "passed"
	// TaskFailed ran and failed. Only these are retried automatically.
	TaskFailed TaskStatus = "failed"
	// TaskCancelled was stopped, or never started.
	TaskCancelled TaskStatus = "cancelled"
	// TaskNoResult has no result although it is not known to have failed.
	TaskNoResult TaskStatus = "no-result"
	// TaskRetried has been handed to a later run, and no longer counts here.
	TaskRetried TaskStatus = "retried"
)

// Ended reports whether the task's outcome is known.
func (s TaskStatus) Ended() bool { return s != TaskWaiting && s != TaskJobPassed && s != TaskJobFailed }

// Task is the one unit that is planned, reused, retried, charged and given a result.
type Task struct {
	ID   TaskID
	Kind TaskKind
	// Key is the config key. A custom job and a test have none.
	Key string
	// Label describes the task within its key.
	Label       string
	Runner      string
	Concurrency int
	// Group names the part of a run that can be cancelled or retried alone, such
	// as one GPU's chain. It is "" where a run has no such parts.
	Group string
	// Job numbers the job that runs the task, within its run. One job can run several.
	Job         int
	GPUHours    float64
	Fingerprint Fingerprint
	TaskState
}

// TaskState is what a backend reports of a task.
type TaskState struct {
	Status TaskStatus
	// Node is the machine that ran it, where that is known.
	Node string
	// Altered means that it did not run as planned, so its result is not reused.
	Altered bool
}

// Fingerprint identifies the code that a task runs.
type Fingerprint struct {
	// Whole covers all that the result depends on. With none, the result is never reused.
	Whole string
	// Own covers the files of the task's key, and the pull request's edits to the others.
	Own string
	// Bare is Own without those edits, and Shared covers the files that other keys use too.
	Bare, Shared string
	// Fallback stands in for a missing Whole, so that the task does not run twice at once.
	Fallback string
}

// code is Whole, or else Fallback.
func (f Fingerprint) code() string { return cmp.Or(f.Whole, f.Fallback) }

func (t Task) waiting() bool { return t.Status == TaskWaiting }

// lacksResult reports whether the task has ended without passing.
func (t Task) lacksResult() bool {
	return t.Status == TaskFailed || t.Status == TaskCancelled || t.Status == TaskNoResult
}

// Unit is the word by which messages count these tasks.
func Unit(tasks []Task) string {
	if len(tasks) > 0 && tasks[0].Kind == Test {
		return "test"
	}
	return "point"
}

// Cost is what some tasks are expected to take.
type Cost struct {
	Jobs     int
	GPUHours float64
}

// Plus adds two costs.
func (c Cost) Plus(more Cost) Cost { return Cost{c.Jobs + more.Jobs, c.GPUHours + more.GPUHours} }

// Times is the cost of doing it so often.
func (c Cost) Times(n int) Cost { return Cost{c.Jobs * n, c.GPUHours * float64(n)} }

// CostOf adds up tasks of one run.
func CostOf(tasks []Task) Cost {
	jobs := map[int]bool{}
	hours := 0.0
	for _, task := range tasks {
		jobs[task.Job] = true
		hours += task.GPUHours
	}
	return Cost{len(jobs), hours}
}

// Without lists the tasks whose ids are not among the others'. It is nil where there are none.
func Without(tasks, others []Task) []Task {
	excluded := map[TaskID]bool{}
	for _, other := range others {
		excluded[other.ID] = true
	}
	return lists.Filter(tasks, func(t Task) bool { return !excluded[t.ID] })
}

// Groups lists the groups of some tasks, in order and each once.
func Groups(tasks []Task) []string {
	var groups []string
	for _, task := range tasks {
		if task.Group != "" && !slices.Contains(groups, task.Group) {
			groups = append(groups, task.Group)
		}
	}
	return groups
}
