package sweep

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sweepbot/internal/lists"
)

// Repacker is the part of a backend that knows how to run some of a run's tasks again.
type Repacker interface {
	// Repack plans new runs for these tasks of a run. It returns none where that is
	// not possible yet, and an error for users where it is not possible at all.
	Repack(run *Run, tasks []Task) ([]Pack, error)
}

// Pack is a run for a retry. It may have to take more tasks than were asked for.
type Pack struct {
	Spec  RunSpec
	Tasks []TaskID
	// Cost is set where it is not that of its tasks, as when it runs only a part of one.
	Cost Cost
}

// Retry is a person's request to run again what failed or never ran.
type Retry struct {
	// Groups narrow it to some parts of the runs.
	Groups []string
	// Head is the pull request's now.
	Head string
	// RequestedAt is by GitHub's clock.
	RequestedAt, Now time.Time
}

// mayRetry keeps a retry from starting what was never approved.
func (s *Sweep) mayRetry() bool {
	return !s.Adopted() && !s.IsInquiry() && s.LabelRun() == nil && (len(s.ApprovalReasons) == 0 || s.EverAdmitted())
}

func (r *Run) retryable() bool {
	return !r.Is(RunReplaced) && r.WrongCode == "" && r.Conclusion != ConclusionDeleted && r.Conclusion != ConclusionUnknown
}

// hasFailure also counts a job that failed after it had delivered its result.
func (r *Run) hasFailure() bool {
	jobFailed := slices.ContainsFunc(r.FailedJobs, func(j Job) bool { return j.Conclusion.Failed() })
	return r.has(TaskFailed) || jobFailed && r.Is(RunFinished) && r.Conclusion != ConclusionCancelled
}

// RetryableTasks lists the tasks that a retry would run, or read the results of again.
func (s *Sweep) RetryableTasks() []Task {
	if !s.mayRetry() {
		return nil
	}
	var tasks []Task
	for _, run := range s.CurrentRuns() {
		canRerun := !run.Conclusion.Passed() || run.has(TaskFailed) || run.Gap != NoGap || len(Groups(run.Tasks)) > 0
		if run.retryable() && canRerun {
			tasks = append(tasks, lists.Filter(run.Tasks, Task.lacksResult)...)
		}
	}
	return tasks
}

// RetryCandidates lists, newest first, the sweeps that a retry with no number may
// mean: the latest, and the others of the present head that nobody cancelled.
func RetryCandidates(sweeps []*Sweep, head string) []*Sweep {
	var candidates []*Sweep
	for _, s := range slices.Backward(sweeps) {
		if !s.Adopted() && !s.IsInquiry() && (candidates == nil || s.Head == head && s.CancelReason == "") {
			candidates = append(candidates, s)
		}
	}
	return candidates
}

// Retry adds runs, on the sweep's own commit, for the tasks that lack a result and
// that no other sweep covers. It returns how many runs, or why there is none.
func (s *Sweep) Retry(retry Retry, sweeps []*Sweep, backend Repacker) (int, error) {
	switch {
	case s.Adopted():
		return 0, fmt.Errorf("sweep %d is the repository's own run; re-run it on GitHub, or ask /sweep ready for the next step", s.Number)
	case s.LabelRun() != nil:
		return 0, fmt.Errorf("sweep %d was to start the repository's own run; ask for that again, which repeats no smoke point that has passed", s.Number)
	case s.IsInquiry():
		return 0, fmt.Errorf("sweep %d decides by itself what to run again; once it has ended, ask for it anew", s.Number)
	case s.Status() == Held:
		return 0, fmt.Errorf("sweep %d waits for approval: /sweep approve %[1]d", s.Number)
	case !s.mayRetry():
		return 0, fmt.Errorf("sweep %d was never allowed to run; ask for it again", s.Number)
	}
	isNamed, err := s.groupFilter(retry.Groups)
	if err != nil {
		return 0, err
	}
	// A forced sweep was asked to repeat the earlier ones, but not those that came after it.
	others := s.ledgerOfOthers(lists.Filter(sweeps, func(other *Sweep) bool { return !s.Forced || other.Number > s.Number }))
	wasQueued := s.hasRun(RunPending)
	added := 0
	var refusal error
	for _, run := range s.CurrentRuns() {
		lacking := lists.Filter(run.Tasks, func(t Task) bool { return t.lacksResult() && isNamed(t) })
		uncovered := lists.Filter(lacking, func(t Task) bool { return !others.Covers(t) })
		switch {
		case !run.retryable(), len(lacking) == 0 && (len(retry.Groups) > 0 || !run.hasFailure()):
		case len(lacking) > 0 && len(uncovered) == 0:
			refusal = fmt.Errorf("there is nothing to retry: other sweeps have run or are running all that sweep %d lacks", s.Number)
		default:
			runs, err := s.retryRun(run, uncovered, len(lacking), backend, retry.Now)
			added += len(runs)
			refusal = cmp.Or(refusal, err)
		}
	}
	if added == 0 {
		return 0, cmp.Or(refusal, s.nothingToRetry())
	}
	if !wasQueued {
		s.resetApproval()
	}
	for _, run := range s.Runs {
		if run.Is(RunNotStarted) {
			run.Note = cmp.Or(run.Note, s.CancelReason) // The sweep no longer says why.
		}
	}
	s.CheckedHead = retry.Head
	s.CancelReason = ""
	s.RetryRequestedAt = retry.RequestedAt
	s.ActiveSince = retry.Now
	s.EndedAt = time.Time{}
	return added, nil
}

func (s *Sweep) nothingToRetry() error {
	if s.Active() {
		return fmt.Errorf("there is nothing to retry yet: sweep %d is still running, and what fails can be retried only once its run has ended", s.Number)
	}
	if slices.ContainsFunc(s.Runs, func(r *Run) bool { return r.Is(RunFinished) && r.Gap != NoGap }) {
		return fmt.Errorf("nothing failed in sweep %d, and its results still cannot be read; try again later, or let /sweep run the points that have none", s.Number)
	}
	return fmt.Errorf("there is nothing to retry, as nothing failed in sweep %d; /sweep runs any point that has no result", s.Number)
}

// resetApproval keeps an earlier approval from waiving the budget for a retry.
func (s *Sweep) resetApproval() {
	s.ApprovalReasons = nil
	s.OverDailyBudget = false
}

// retryRun adds the runs for some tasks of a run. Asked counts the tasks that the retry means, covered or not.
func (s *Sweep) retryRun(run *Run, tasks []Task, asked int, backend Repacker, now time.Time) ([]*Run, error) {
	if run.Is(RunLost, RunNotStarted) && asked == len(lists.Filter(run.Tasks, func(t Task) bool { return t.Status != TaskPassed })) {
		return []*Run{s.replace(run, run.Spec, now)}, nil
	}
	// A lost run may yet turn up, so it is only ever sent again whole and under its own token.
	if run.Is(RunLost) {
		return nil, fmt.Errorf("run %d of sweep %d never appeared, and can only be sent again for all its GPUs; remove --gpu", run.Number, s.Number)
	}
	packs, err := backend.Repack(run, tasks)
	var added []*Run
	for _, pack := range packs {
		added = append(added, s.addRetry(run, pack, now))
	}
	return added, err
}

// addRetry adds the run of a pack, and takes its tasks from the old run.
func (s *Sweep) addRetry(old *Run, pack Pack, now time.Time) *Run {
	if pack.Spec.RerunAfter > 0 {
		return s.replace(old, pack.Spec, now)
	}
	var tasks []Task
	for i, task := range old.Tasks {
		if task.Status != TaskRetried && slices.Contains(pack.Tasks, task.ID) {
			tasks = append(tasks, task)
			old.Tasks[i].Status = TaskRetried
		}
	}
	next := NewRun(pack.Spec, tasks)
	next.Cost = cmp.Or(pack.Cost, next.Cost)
	next.Round = old.Round
	next.AutoRetries = old.AutoRetries
	next.Outdated = old.Outdated
	s.addRun(next, old.tokenKey(), now)
	return next
}

// replace adds a run that takes the place of another. Tasks that have passed stay passed, and cost nothing.
func (s *Sweep) replace(old *Run, spec RunSpec, now time.Time) *Run {
	next := &Run{
		Number: old.Number, Round: old.Round, Spec: spec, Tasks: slices.Clone(old.Tasks), Status: RunPending, CreatedAt: now,
		Token: old.Token, ExternalID: old.ExternalID, Resent: old.Is(RunLost) && old.Findable(),
		AutoRetries: old.AutoRetries, Outdated: old.Outdated, Observation: old.Observation,
	}
	for i, task := range next.Tasks {
		if task.Status != TaskPassed {
			next.Tasks[i].TaskState = TaskState{Status: TaskWaiting}
		}
	}
	next.Cost = CostOf(lists.Filter(next.Tasks, Task.waiting))
	old.Status = RunReplaced
	s.Runs = append(s.Runs, next)
	return next
}

// autoRetryDue leaves out a run that a push has outdated, whose retry would run stale tasks.
func (s *Sweep) autoRetryDue(run *Run) bool {
	wanted := s.CancelReason == "" && !run.Cancelling && !run.Outdated
	// Attempts count too, since a restored database does not know of the retries after its backup.
	used := max(run.AutoRetries, run.Attempt-1)
	return wanted && used < s.MaxRetries && run.retryable() && run.hasFailure()
}

// packByGroup repacks each group alone. So the runs, and their tokens, do not depend on which failures were seen together.
func packByGroup(backend Repacker, run *Run, tasks []Task) []Pack {
	groups := Groups(tasks)
	if groups == nil {
		groups = []string{""}
	}
	var all []Pack
	for _, group := range groups {
		packs, _ := backend.Repack(run, lists.Filter(tasks, func(t Task) bool { return t.Group == group })) // An error only says why there is none.
		all = append(all, packs...)
	}
	return all
}

// AutoRetry uses up one of the plan's retries on what has failed, and reports whether it changed the sweep.
func (s *Sweep) AutoRetry(backend Repacker, now time.Time) bool {
	wasQueued := s.hasRun(RunPending)
	changed := false
	for _, run := range s.CurrentRuns() {
		if !s.autoRetryDue(run) {
			continue
		}
		failed := lists.Filter(run.Tasks, func(t Task) bool { return t.Status == TaskFailed && !slices.Contains(run.CancelledGroups, t.Group) })
		packs := packByGroup(backend, run, failed)
		for _, pack := range packs {
			retry := s.addRetry(run, pack, now)
			retry.AutoRetries++
			changed = true
		}
		if len(packs) == 0 && !run.Active() {
			run.AutoRetries = s.MaxRetries // So that no run goes on waiting for this retry.
			changed = true
		}
	}
	if !wasQueued && s.hasRun(RunPending) {
		s.resetApproval()
	}
	return changed
}

// RerunElsewhere reports whether a run has had an attempt that this record of the sweep did not ask for.
func (s *Sweep) RerunElsewhere() bool {
	return slices.ContainsFunc(s.CurrentRuns(), func(r *Run) bool { return r.Attempt > r.Spec.RerunAfter+1 })
}
