package sweep

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/words"
)

// Reuse is a task that is left to another sweep of the same pull request.
type Reuse struct {
	Task  TaskID
	Kind  TaskKind
	Group string
	// Sweep is the other sweep's number.
	Sweep int
	// Running means that it had no result yet.
	Running bool
}

// resultKey is a task on certain code.
type resultKey struct {
	task TaskID
	code string
}

type ledgerEntry struct {
	sweep   int
	running bool
	code    Fingerprint
}

// Ledger is what some sweeps have measured, and are measuring.
type Ledger map[resultKey]ledgerEntry

// NewLedger takes sweeps, oldest first, as a plan with this purpose may use them.
// A result of the base commit and one of the pull request never stand for each other.
func NewLedger(sweeps []*Sweep, purpose Purpose) Ledger {
	ledger := Ledger{}
	for _, s := range sweeps {
		if !s.IsInquiry() && (s.Purpose == Baseline) == (purpose == Baseline) {
			ledger.add(s, func(*Run) bool { return true })
		}
	}
	return ledger
}

// add takes in those runs of a sweep that counts accepts.
func (l Ledger) add(s *Sweep, counts func(*Run) bool) {
	unreliable := s.mostlyFailed()
	for _, run := range s.CurrentRuns() {
		if run.WrongCode == "" && counts(run) {
			l.addRun(s, run, unreliable)
		}
	}
}

func (l Ledger) addRun(s *Sweep, run *Run, unreliable map[TaskID]bool) {
	// Anybody can leave a request waiting for approval, so that covers nothing.
	underway := run.Active() && !run.Cancelling && (!run.Unsent() || s.Status() != Held)
	for _, task := range run.Tasks {
		key := resultKey{task.ID, task.Fingerprint.code()}
		_, known := l[key]
		willRun := underway && !task.Status.Ended() && !slices.Contains(run.CancelledGroups, task.Group)
		switch {
		case task.Altered:
		case task.Status == TaskPassed && unreliable[task.ID]:
			delete(l, key) // It is newer evidence than an earlier sweep's one good result.
		case task.Status == TaskPassed && task.Fingerprint.Whole != "":
			l[key] = ledgerEntry{sweep: s.Number, code: task.Fingerprint}
		// A run that is being cancelled will still give the results of the jobs that passed.
		case !known && (willRun || task.Status == TaskJobPassed):
			l[key] = ledgerEntry{sweep: s.Number, running: true, code: task.Fingerprint}
		}
	}
}

// Find returns the sweep that has the task's result, or is getting it.
func (l Ledger) Find(task Task) (Reuse, bool) {
	for _, code := range []string{task.Fingerprint.Whole, task.Fingerprint.Fallback} {
		if entry, ok := l[resultKey{task.ID, code}]; ok && code != "" {
			return Reuse{Task: task.ID, Kind: task.Kind, Group: task.Group, Sweep: entry.sweep, Running: entry.running}, true
		}
	}
	return Reuse{}, false
}

// Covers reports whether running the task would repeat work.
func (l Ledger) Covers(task Task) bool {
	_, found := l.Find(task)
	return found
}

func (s *Sweep) sharesResultsWith(other *Sweep) bool {
	return other.Number != s.Number && !other.IsInquiry() && (other.Purpose == Baseline) == (s.Purpose == Baseline)
}

func (s *Sweep) ledgerOfOthers(sweeps []*Sweep) Ledger {
	return NewLedger(lists.Filter(sweeps, s.sharesResultsWith), s.Purpose)
}

// RecordReuse notes which of the wanted tasks the plan's runs leave to other sweeps, and how many they repeat.
func (p *Plan) RecordReuse(wanted []Task, ledger Ledger) {
	planned := p.Tasks()
	taken := map[TaskID]bool{}
	for _, task := range planned {
		taken[task.ID] = true
	}
	for _, task := range wanted {
		if reuse, found := ledger.Find(task); found && !taken[task.ID] {
			taken[task.ID] = true
			p.Reused = append(p.Reused, reuse)
			p.SavedGPUHours += task.GPUHours
		}
	}
	repeated := lists.Filter(planned, ledger.Covers)
	p.Repeats = len(repeated)
	if p.Repeats > 0 {
		p.Warnings = append(p.Warnings, repeatWarning(repeated))
	}
	if outdated := ledger.outdatedByBase(planned); outdated > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("This runs %s again, as the base branch has changed shared code since the last run.", words.Count(outdated, Unit(planned))))
	}
}

// outdatedByBase counts the tasks that were run with the same code of their own, and other shared code.
func (l Ledger) outdatedByBase(tasks []Task) int {
	shared := map[resultKey]string{}
	for key, entry := range l {
		shared[resultKey{key.task, entry.code.Own}] = entry.code.Shared
	}
	return len(lists.Filter(tasks, func(task Task) bool {
		was := shared[resultKey{task.ID, task.Fingerprint.Own}]
		return was != "" && was != task.Fingerprint.Shared && !l.Covers(task)
	}))
}

func repeatWarning(repeated []Task) string {
	count := words.Count(len(repeated), Unit(repeated))
	if groups := Groups(repeated); groups != nil {
		return fmt.Sprintf("On %s this repeats %s that earlier sweeps have run or are running.", strings.Join(groups, " and "), count)
	}
	return fmt.Sprintf("This repeats %s that earlier sweeps have run or are running.", count)
}

// ledgerOfAdmitted leaves out the sweeps that have yet to start, which must not displace this one.
func (s *Sweep) ledgerOfAdmitted(sweeps []*Sweep) Ledger {
	return s.ledgerOfOthers(lists.Filter(sweeps, (*Sweep).EverAdmitted))
}

// coveredElsewhere reports whether other sweeps have run or are running all that a run has left.
func (s *Sweep) coveredElsewhere(run *Run, sweeps []*Sweep) bool {
	waiting := lists.Filter(run.Tasks, Task.waiting)
	covered := lists.Filter(waiting, s.ledgerOfAdmitted(sweeps).Covers)
	return !s.Forced && len(waiting) > 0 && len(covered) == len(waiting)
}

// DropIfCovered drops an unsent run that other sweeps have covered since it was planned.
func (s *Sweep) DropIfCovered(run *Run, sweeps []*Sweep) {
	if run.Unsent() && s.coveredElsewhere(run, sweeps) {
		run.Drop("Other sweeps have run or are running all of it.")
	}
}

// RecheckReuse goes before each admission. It drops the unsent runs that other sweeps
// have covered meanwhile, and holds the sweep if the rest repeats more than anyone was told.
func (s *Sweep) RecheckReuse(sweeps []*Sweep, now time.Time) {
	if s.Forced {
		return
	}
	others := s.ledgerOfAdmitted(sweeps)
	repeats := 0
	for _, run := range lists.Filter(s.Runs, (*Run).Unsent) {
		s.DropIfCovered(run, sweeps)
		repeats += len(lists.Filter(lists.Filter(run.Tasks, Task.waiting), others.Covers))
	}
	if repeats > s.Repeats && s.hasRun(RunPending) {
		s.Repeats = repeats
		reason := fmt.Sprintf("It would repeat %s that other sweeps have run or are running by now. Asking again runs only the rest.", words.Count(repeats, Unit(s.Tasks())))
		s.HoldAgain([]string{reason}, Overruns{}, now)
	}
}

// ReusedWithoutResult counts the tasks that were left to running sweeps, and that these have not passed.
func (s *Sweep) ReusedWithoutResult(sweeps []*Sweep) int {
	passed := map[int]map[TaskID]bool{}
	awaited := 0
	for _, reuse := range s.Reused {
		if !reuse.Running {
			continue
		}
		if passed[reuse.Sweep] == nil {
			passed[reuse.Sweep] = passedTasks(Numbered(sweeps, reuse.Sweep))
		}
		if !passed[reuse.Sweep][reuse.Task] {
			awaited++
		}
	}
	return awaited
}

func passedTasks(s *Sweep) map[TaskID]bool {
	passed := map[TaskID]bool{}
	if s == nil {
		return passed
	}
	unreliable := s.mostlyFailed()
	for _, task := range s.Tasks() {
		passed[task.ID] = passed[task.ID] || task.Status == TaskPassed && !task.Altered && !unreliable[task.ID]
	}
	return passed
}

// DependsOn reports whether new results of another sweep can change this one's verdict.
func (s *Sweep) DependsOn(other *Sweep) bool {
	if other.Purpose == Baseline && s.HasVerdict() {
		return true
	}
	return slices.ContainsFunc(s.Reused, func(r Reuse) bool { return r.Sweep == other.Number })
}

// HasVerdict reports whether the sweep has results that are compared with baselines.
func (s *Sweep) HasVerdict() bool { return s.Verdict != "" && !s.MeasuresBase() }

// AsIfRunning copies sweeps as they may have stood at a time: one that had not been seen to end by then still runs all that it lacks.
func AsIfRunning(sweeps []*Sweep, at time.Time) []*Sweep {
	var copies []*Sweep
	for _, s := range RequestedBefore(sweeps, at) {
		then := *s
		then.Runs = slices.Clone(s.Runs)
		for i, run := range then.Runs {
			if run.Started() && (s.EndedAt.IsZero() || s.EndedAt.After(at)) {
				then.Runs[i] = NewRun(run.Spec, run.Tasks)
				then.Runs[i].Status = RunRunning
			}
		}
		copies = append(copies, &then)
	}
	return copies
}
