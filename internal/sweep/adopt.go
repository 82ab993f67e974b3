package sweep

import (
	"maps"
	"slices"
	"strings"

	"sweepbot/internal/checks"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// Adoption is the plan of a run that the repository started by itself on the
// target, as far as the names of its jobs tell. It is nil while they name no
// benchmark. A label that is named like a workflow input is taken to turn that on.
func (t *Target) Adoption(status Status, labels []string) (*Plan, error) {
	all, err := t.AllJobs()
	// A job of a key that cannot be expanded must not pass for another on the same runner.
	listed := slices.DeleteFunc(identify(all, status.Jobs), func(j listedJob) bool { return !j.name.showsModel(all[j.fits[0]]) })
	if len(listed) == 0 {
		return nil, err
	}
	order := Order{Backend: Actions, Inputs: map[string]string{}, Jobs: t.namedJobs(all, listed)}
	maps.Copy(order.Inputs, t.Settings.Inputs)
	if slices.ContainsFunc(labels, func(label string) bool { return strings.EqualFold(label, inputFast) }) {
		order.Inputs[inputFast] = "true"
	}
	// A canary runs before the other jobs are listed, and they will be those that the changelog orders.
	if status.Conclusion == "" && !slices.ContainsFunc(listed, func(j listedJob) bool { return !j.name.isCanary() }) {
		ordered := matrix.Narrow(all, func(j matrix.Job, _ matrix.Point) bool { return t.orders(j) })
		order.Jobs = append(order.Jobs, matrix.Beyond(ordered, order.Jobs)...)
	}
	plan := t.adoptedPlan(order, status)
	// A fork can make a workflow of its own upload anything, with no word from a writer.
	if t.History != nil && (!t.pull.Fork || !editsAnyWorkflow(t.pull)) {
		plan.Prints, err = t.Prints(order.Jobs)
	}
	return plan, err
}

func editsAnyWorkflow(pull Pull) bool {
	return slices.ContainsFunc(repo.Changed(pull.MergeBase, pull.Head), func(path string) bool { return strings.HasPrefix(path, ".github/") })
}

func (t *Target) adoptedPlan(order Order, status Status) *Plan {
	plan := t.emptyPlan()
	plan.Purpose, plan.OnOwnBranch, plan.TokenInput, plan.Orders, plan.Listing = Adopted, false, "", []Order{order}, status.Listing()
	plan.AllNew = t.allNew(plan)
	return plan
}

// BranchRun is a run of the default branch, as a sweep that is never stored. Its
// results count even where the names of its jobs tell nothing.
func (t *Target) BranchRun(status Status) (*Sweep, error) {
	plan, err := t.Adoption(status, nil)
	if plan == nil {
		plan = t.adoptedPlan(Order{Backend: Actions, Inputs: map[string]string{}}, status)
	}
	return Adopt(0, t.Head, status, plan), err
}

// Listing changes whenever a run's jobs can tell more of its plan.
func (s Status) Listing() string { return digest(len(s.Jobs), s.Conclusion == "") }

// orders reports whether a new changelog entry asks for a job's benchmark.
func (t *Target) orders(job matrix.Job) bool {
	return slices.ContainsFunc(t.Entries, func(e checks.Entry) bool { return e.Measures() && e.Names(job.Key) && reaches(e, job) })
}

// namedJobs lists, in the generator's order, the jobs that the listed ones may
// be. Where a name fits several keys, those that the pull request is about win.
func (t *Target) namedJobs(all []matrix.Job, listed []listedJob) (jobs []matrix.Job) {
	benchmarks, evals := map[int][]int{}, map[int][]int{}
	for _, job := range listed {
		fits := prefer(job.fits, func(at int) bool {
			return slices.ContainsFunc(t.Entries, func(e checks.Entry) bool { return e.Names(all[at].Key) })
		})
		fits = prefer(fits, func(at int) bool { return t.changes(all[at].Key) })
		if !job.name.measures() {
			fits = prefer(fits, func(at int) bool { return all[at].Workload == matrix.Lengths["8k1k"] })
		}
		for _, at := range fits {
			concs := prefer(all[at].Concs, func(conc int) bool { return slices.Contains(job.name.concs, conc) })
			if job.name.measures() {
				benchmarks[at] = append(benchmarks[at], concs...)
			}
			if job.name.evaluates() {
				evals[at] = append(evals[at], slices.Max(concs))
			}
		}
	}
	for at, job := range all {
		concs := slices.Compact(slices.Sorted(slices.Values(benchmarks[at])))
		if job.RunEval, job.EvalOnly = evals[at] != nil, concs == nil; job.RunEval {
			job.EvalConc = slices.Max(evals[at])
		}
		if job.Concs = concs; job.EvalOnly {
			job.Concs = []int{job.EvalConc}
		}
		if job.RunEval || !job.EvalOnly {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// Adopt makes the sweep of a run that the repository started on a head.
func Adopt(number int, head string, status Status, plan *Plan) *Sweep {
	return &Sweep{
		Number: number, Line: status.Title, Head: head, Plan: plan, Gate: Open, Course: Course{Since: status.Created},
		Runs: []Run{{State: Running, ID: status.ID, SentAt: status.Created, Outcome: Outcome{URL: status.URL}}},
	}
}

// Replan gives an adopted sweep a plan that knows more of its jobs. The points
// that it knew keep their fingerprints, which were taken nearer to the run's start.
func (s *Sweep) Replan(plan *Plan) {
	order := s.Plan.Orders[0]
	if plan.Prints != nil {
		maps.Copy(plan.Prints, s.Plan.Prints)
	}
	plan.Edits, plan.Commit, plan.Base, plan.RepoURL, plan.Stacked, plan.Orders[0].Inputs = s.Plan.Edits, s.Plan.Commit, s.Plan.Base, s.Plan.RepoURL, s.Plan.Stacked, order.Inputs
	s.Plan = plan
}
