package plan

import (
	"fmt"

	"sweepbot/internal/matrix"
	"sweepbot/internal/sweep"
)

// pointName tells a point from those of other keys, shapes and runners.
func pointName(job matrix.Job, conc int) string {
	name := job.Key
	if name == "" {
		name = fmt.Sprint(job.Image, " ", job.Model, " ", job.Framework, " ", job.Precision)
	}
	return fmt.Sprintf("%s %s %s c%d @%s", name, job.Workload, job.Layout(), conc, job.Runner)
}

// TaskID identifies a job's benchmark or eval at one concurrency. It is stored.
func TaskID(job matrix.Job, conc int, eval bool) sweep.TaskID {
	if eval {
		return sweep.TaskID(pointName(job, conc) + " eval")
	}
	return sweep.TaskID(pointName(job, conc))
}

// BareTasks lists the benchmarks and evals of some jobs, with no fingerprint or cost.
func BareTasks(jobs []matrix.Job) []sweep.Task {
	var tasks []sweep.Task
	for i, job := range jobs {
		for _, conc := range job.EvalConcs() {
			tasks = append(tasks, bareTask(job, i, conc, true))
		}
		if job.EvalOnly {
			continue
		}
		for _, conc := range job.Concs {
			tasks = append(tasks, bareTask(job, i, conc, false))
		}
	}
	return tasks
}

func bareTask(job matrix.Job, index, conc int, eval bool) sweep.Task {
	job.Concs = []int{conc}
	task := sweep.Task{ID: TaskID(job, conc, eval), Kind: sweep.Benchmark, Key: job.Key, Label: job.String(), Runner: job.Runner, Concurrency: conc, Job: index}
	switch {
	case eval:
		task.Kind = sweep.Eval
		task.Label = "the eval of " + task.Label
	case isVideo(job):
		task.Kind = sweep.Video
	}
	return task
}

// Tasks lists the tasks of some jobs, as they would run on the target with these workflow inputs.
// Without a history nothing can be reused, so they then get no fingerprints, which are slow to take.
func (t *Target) Tasks(jobs []matrix.Job, inputs map[string]string) ([]sweep.Task, error) {
	tasks := BareTasks(jobs)
	tasksOfJob := make([]int, len(jobs))
	for _, task := range tasks {
		tasksOfJob[task.Job]++
	}
	estimator := t.estimator()
	for i, task := range tasks {
		job := jobs[task.Job]
		duration, _ := estimator.jobDuration(job, inputs)
		tasks[i].GPUHours = duration.Hours() * float64(job.GPUs()) / float64(tasksOfJob[task.Job])
	}
	if t.History == nil {
		return tasks, nil
	}
	return tasks, t.fingerprint(tasks, jobs, inputs)
}
