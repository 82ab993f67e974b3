package actions

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/sweep"
)

// adoption is how an adopted run stood when it was last planned.
type adoption struct {
	Jobs     int  `json:"jobs"`
	Ended    bool `json:"ended"`
	OfBranch bool `json:"of_branch,omitempty"`
}

// Inspect reads a run that the repository has started by itself.
func (b Backend) Inspect(ctx context.Context, workflow string, id int64) (plan.OwnRun, error) {
	run, jobs, err := b.read(ctx, id)
	return plan.OwnRun{
		ID: id, Workflow: workflow, Title: run.Title, URL: run.URL, Commit: run.Commit, CreatedAt: run.CreatedAt, UpdatedAt: run.UpdatedAt,
		Ended: run.Conclusion != "", Pushed: run.Event == "push", SharedHead: run.SharedHead, Jobs: modelJobs(jobs),
	}, err
}

// NeedsReplan reports whether the run's jobs can tell more than its plan knows.
func (Backend) NeedsReplan(run *sweep.Run, own plan.OwnRun) bool {
	s, err := specOf(run)
	return err == nil && s.Adopted != nil && (s.Adopted.Jobs != len(own.Jobs) || s.Adopted.Ended != own.Ended)
}

// Adopt plans an own run on the target, as far as the names of its jobs tell. It returns
// nil while they name no benchmark, except for a run of the default branch, whose results count anyway.
func (Backend) Adopt(t *plan.Target, own plan.OwnRun) (*plan.Plan, error) {
	jobs, err := jobsOfOwnRun(t, own)
	if jobs == nil && !own.OfBranch || err != nil {
		return nil, err
	}
	inputs := map[string]string{}
	maps.Copy(inputs, t.Settings.Inputs)
	// A label that is named like the input is taken to turn it on.
	if slices.ContainsFunc(t.Pull.Labels, func(label string) bool { return strings.EqualFold(label, plan.InputFast) }) {
		inputs[plan.InputFast] = "true"
	}
	tasks, err := t.Tasks(jobs, inputs)
	if err != nil {
		return nil, err
	}
	// A fork can make a workflow of its own upload anything, with no word from a writer.
	untrusted := t.Pull.Fork && editsAnyWorkflow(t.Pull)
	if untrusted || own.SharedHead {
		for i, task := range tasks {
			tasks[i].Fingerprint = sweep.Fingerprint{Fallback: task.Fingerprint.Fallback}
		}
	}
	detail, err := json.Marshal(spec{Jobs: jobs, Adopted: &adoption{Jobs: len(own.Jobs), Ended: own.Ended, OfBranch: own.OfBranch}})
	planned := t.NewPlan(Name, sweep.Adopted)
	planned.Runs = []*sweep.Run{sweep.NewRun(sweep.RunSpec{Workflow: own.Workflow, Inputs: inputs, Detail: detail}, tasks)}
	planned.BaseCanRun = t.BaseCanRun
	return planned, err
}

func editsAnyWorkflow(pull plan.Pull) bool {
	return slices.ContainsFunc(repo.Changed(pull.MergeBase, pull.Head), func(path string) bool { return strings.HasPrefix(path, ".github/") })
}

// jobsOfOwnRun lists the benchmark jobs that an own run has, or is about to have.
func jobsOfOwnRun(t *plan.Target, own plan.OwnRun) ([]matrix.Job, error) {
	all, err := t.AllJobs()
	// A job of a key that cannot be expanded must not pass for another on the same runner.
	listed := slices.DeleteFunc(identify(all, own.Jobs), func(j listedJob) bool { return !j.name.showsModel(all[j.fits[0]]) })
	if len(listed) == 0 {
		return nil, err
	}
	jobs := namedJobs(t, all, listed)
	// A canary runs before the other jobs are listed, and they will be those that the changelog orders.
	if !own.Ended && !slices.ContainsFunc(listed, func(j listedJob) bool { return !j.name.isCanary() }) {
		ordered := matrix.Narrow(all, func(j matrix.Job, _ matrix.Point) bool { return t.EntryOrders(j) })
		jobs = append(jobs, matrix.Subtract(ordered, jobs)...)
	}
	return jobs, nil
}

// namedJobs lists, in the generator's order, the jobs that the listed ones may
// be. Where a name fits several keys, those that the pull request is about win.
func namedJobs(t *plan.Target, all []matrix.Job, listed []listedJob) []matrix.Job {
	benchmarks, evals := map[int][]int{}, map[int][]int{}
	for _, job := range listed {
		fits := lists.Prefer(job.fits, func(at int) bool { return t.EntryNames(all[at].Key) })
		fits = lists.Prefer(fits, func(at int) bool { return t.Changes(all[at].Key) })
		if !job.name.measures() {
			fits = lists.Prefer(fits, func(at int) bool { return all[at].Workload == matrix.Lengths["8k1k"] })
		}
		for _, at := range fits {
			concs := lists.Prefer(all[at].Concs, func(conc int) bool { return slices.Contains(job.name.concs, conc) })
			if job.name.measures() {
				benchmarks[at] = append(benchmarks[at], concs...)
			}
			if job.name.evaluates() {
				evals[at] = append(evals[at], slices.Max(concs))
			}
		}
	}
	var jobs []matrix.Job
	for at, job := range all {
		if benchmarks[at] != nil || evals[at] != nil {
			jobs = append(jobs, narrowJob(job, benchmarks[at], evals[at]))
		}
	}
	return jobs
}

// narrowJob is a job that benchmarks at some concurrencies, and evaluates at the highest of some others.
func narrowJob(job matrix.Job, benchmarks, evals []int) matrix.Job {
	job.Concs = slices.Compact(slices.Sorted(slices.Values(benchmarks)))
	job.RunEval = evals != nil
	job.EvalOnly = benchmarks == nil
	if job.RunEval {
		job.EvalConc = slices.Max(evals)
	}
	if job.EvalOnly {
		job.Concs = []int{job.EvalConc}
	}
	return job
}
