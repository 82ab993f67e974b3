package plan

import (
	"slices"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
	"sweepbot/internal/sweep"
)

// Points lists every benchmark that the target's configs describe, and its eval. They have no Code yet.
func (t *Target) Points() []results.BasePoint {
	var points []results.BasePoint
	for _, config := range t.Impact.Head.Configs {
		for _, row := range config.Rows {
			for _, conc := range row.Concs() {
				points = append(points, pointsOfJob(jobAt(matrix.Point{Row: row, Conc: conc}))...)
			}
		}
	}
	return points
}

// pointsOfJob has none for video, which gives no result to compare.
func pointsOfJob(job matrix.Job) []results.BasePoint {
	if isVideo(job) {
		return nil
	}
	return []results.BasePoint{
		{Job: job, Task: string(TaskID(job, job.Concs[0], false))},
		{Job: job, Task: string(TaskID(job, job.Concs[0], true)), Eval: true},
	}
}

// AsBase describes the target as the base of a change.
// Fingerprints are slow to take, so only the points that a history is of get their code.
func (t *Target) AsBase(retune results.Retune, history []results.Measurement) (*results.Base, error) {
	base := &results.Base{Points: t.Points(), Retune: retune}
	isDropped := map[string]bool{}
	for _, job := range retune.Dropped {
		for _, p := range pointsOfJob(job) {
			isDropped[p.Task] = true
		}
	}
	for i, p := range base.Points {
		base.Points[i].Dropped = isDropped[p.Task]
	}
	wanted := base.PointsOf(history)
	codes, err := t.Codes(lists.Map(wanted, func(p *results.BasePoint) results.BasePoint { return *p }))
	for i, p := range wanted {
		p.Code = codes[i]
	}
	return base, err
}

// Codes has what each of some of the target's points runs.
func (t *Target) Codes(points []results.BasePoint) ([]results.Code, error) {
	tasks := make([]sweep.Task, len(points))
	for i, point := range points {
		tasks[i] = bareTask(point.Job, i, point.Job.Concs[0], point.Eval)
	}
	err := t.fingerprint(tasks, lists.Map(points, func(p results.BasePoint) matrix.Job { return p.Job }), nil)
	return lists.Map(tasks, CodeOf), err
}

// CodeOf is what a task's result records of the code that it ran.
func CodeOf(task sweep.Task) results.Code {
	return results.Code{Own: task.Fingerprint.Bare, Shared: task.Fingerprint.Shared}
}

// FilesChangedSince lists the files that make a task of the target run other code than it did on an earlier commit, under a key.
func (t *Target) FilesChangedSince(earlier *Target, task, key string) ([]string, error) {
	points := t.Points()
	at := slices.IndexFunc(points, func(p results.BasePoint) bool { return p.Task == task })
	if at < 0 {
		return nil, nil
	}
	job := points[at].Job
	now, err := t.fileDigests(job)
	if now == nil || err != nil {
		return nil, err
	}
	if key != "" {
		job.Key = key
	}
	then, err := earlier.fileDigests(job)
	if then == nil || err != nil {
		return nil, err
	}
	return now.Differing(then), nil
}

// fileDigests is nil for a job that the target does not have.
func (t *Target) fileDigests(job matrix.Job) (diffscan.FileDigests, error) {
	points := t.pointsAt(job, job.Concs[0])
	if points == nil {
		return nil, nil
	}
	return t.Impact.FileDigests(points[0])
}
