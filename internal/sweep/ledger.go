package sweep

import (
	"slices"

	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

// task is one benchmark or one eval of one point.
type task struct {
	job  matrix.Job
	conc int
	eval bool
}

func tasksOf(jobs []matrix.Job) (tasks []task) {
	for _, job := range jobs {
		for _, conc := range job.EvalConcs() {
			tasks = append(tasks, task{job, conc, true})
		}
		for _, conc := range job.Concs {
			if !job.EvalOnly {
				tasks = append(tasks, task{job, conc, false})
			}
		}
	}
	return tasks
}

// alone is a job that does just the task.
func (t task) alone() matrix.Job {
	job := t.job
	job.Concs, job.RunEval, job.EvalOnly, job.EvalConc = []int{t.conc}, t.eval, t.eval, 0
	return job
}

// taskName is equal for the same task on any commit.
type taskName struct {
	point string
	eval  bool
}

func (t task) name() taskName { return taskName{pointName(t.job, t.conc), t.eval} }

// effort is a task on certain code.
type effort struct {
	taskName
	code string
}

// setting is what a task's result depends on.
type setting struct {
	prints Prints
	// edits is as in Plan.
	head, edits string
	inputs      map[string]string
}

func (s *Sweep) setting(i int) setting {
	return setting{s.Plan.Prints, s.Head, s.Plan.Edits, s.Plan.Orders[i].Inputs}
}

// byPrint names a task's effort by its fingerprint, which outlasts a push.
func (s setting) byPrint(t task) effort { return effort{t.name(), s.print(t)} }

// byHead serves for a task with no fingerprint, which at least should not run twice at once.
func (s setting) byHead(t task) effort { return effort{t.name(), s.head + variant(s.inputs, t.job)} }

// entry is where a task is being done, or has been.
type entry struct {
	sweep   *Sweep
	running bool
}

// ledger is what a pull request's sweeps have measured, and are measuring.
type ledger map[effort]entry

// newLedger takes the sweeps of the base commit or else those of the pull
// request's own, oldest first. Neither stands for the other.
func newLedger(sweeps []*Sweep, ofBase bool) ledger {
	l := ledger{}
	for _, s := range sweeps {
		for i, run := range s.Runs {
			if ofBase != (s.Plan.Purpose == Baseline) || run.Void {
				continue
			}
			l.addRunning(s, i)
			for _, t := range s.measured(i) {
				if e := s.setting(i).byPrint(t); e.code != "" {
					l[e] = entry{sweep: s}
				}
			}
		}
	}
	return l
}

// underWay reports whether the run at index i can be counted on. Anybody can
// leave a request waiting for approval, so that covers nothing.
func (s *Sweep) underWay(i int) bool {
	run := s.Runs[i]
	return run.Active() && !run.Stop && (s.Gate != Held || !run.Unsent())
}

func (l ledger) addRunning(s *Sweep, i int) {
	var jobs []matrix.Job
	for at, job := range s.Plan.Orders[i].Jobs {
		// A run that is being cancelled will still give the results of the jobs that passed.
		if s.underWay(i) || s.Runs[i].State == Running && slices.Contains(s.Runs[i].Passed, at) {
			jobs = append(jobs, job)
		}
	}
	for _, t := range tasksOf(jobs) {
		e := s.setting(i).byPrint(t)
		if e.code == "" {
			e = s.setting(i).byHead(t)
		}
		if _, known := l[e]; !known {
			l[e] = entry{s, true}
		}
	}
}

func (l ledger) find(t task, in setting) (entry, bool) {
	if found, ok := l[in.byPrint(t)]; ok {
		return found, true
	}
	found, ok := l[in.byHead(t)]
	return found, ok
}

// measured lists the tasks of the run at index i that have a good result.
func (s *Sweep) measured(i int) (tasks []task) {
	// A video job writes no row, so its passing is all that there is to know.
	for _, at := range s.Runs[i].Passed {
		if jobs := s.Plan.Orders[i].Jobs; at < len(jobs) && isVideo(jobs[at]) {
			tasks = append(tasks, tasksOf(jobs[at:at+1])...)
		}
	}
	if s.Runs[i].Harvest.Rows == nil {
		return tasks
	}
	matched := s.match(i)
	for _, twins := range matrix.GroupBy(matched.Points, func(p results.Point) string { return pointName(p.Job, p.Conc) }) {
		point := twins[0]
		// Points that share a name share their rows too, and are measured when each can have one.
		if len(twins) > 1 && point.Rows == nil {
			shared := results.Match([]matrix.Job{task{point.Job, point.Conc, false}.alone()}, matched.Ambiguous).Points[0].Rows
			if len(shared) >= len(twins) {
				point.Rows = shared
			}
		}
		if slices.ContainsFunc(point.Rows, results.Row.IsGood) {
			tasks = append(tasks, task{point.Job, point.Conc, false})
		}
		if slices.ContainsFunc(twins, func(p results.Point) bool { return slices.ContainsFunc(p.Evals, results.Row.IsGood) }) {
			tasks = append(tasks, task{point.Job, point.Conc, true})
		}
	}
	return tasks
}

// unmeasured lists the tasks of the run at index i that have no good result.
func (s *Sweep) unmeasured(i int) []task {
	done := map[taskName]bool{}
	for _, t := range s.measured(i) {
		done[t.name()] = true
	}
	return slices.DeleteFunc(tasksOf(s.Plan.Orders[i].Jobs), func(t task) bool { return done[t.name()] })
}

// repeats counts the tasks that the run at index i has yet to do, and those of them that others cover.
func (s *Sweep) repeats(i int, others ledger) (covered, open int) {
	for _, t := range s.unmeasured(i) {
		if _, found := others.find(t, s.setting(i)); found {
			covered++
		}
		open++
	}
	return covered, open
}

func (s *Sweep) coveredElsewhere(i int, others ledger) bool {
	covered, open := s.repeats(i, others)
	return open > 0 && covered == open
}

func (s *Sweep) others(sweeps []*Sweep) []*Sweep {
	return slices.DeleteFunc(slices.Clone(sweeps), func(other *Sweep) bool { return other.Number == s.Number })
}

func (s *Sweep) ledgerOfOthers(sweeps []*Sweep) ledger {
	return newLedger(s.others(sweeps), s.Plan.Purpose == Baseline)
}
