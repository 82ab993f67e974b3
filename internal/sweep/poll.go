package sweep

import (
	"cmp"
	"slices"
	"time"

	"sweepbot/internal/words"
)

const (
	// pollInterval is how often a run is read when no event tells of it.
	pollInterval = time.Minute
	// Reading a large run takes several requests, so each jobsPerPause jobs add a pause between two reads.
	jobsPerPause, pollPause = 50, 10 * time.Second

	// searchTime is how long a send with an unknown outcome is looked for. GitHub states no bound.
	searchTime = 10 * time.Minute
	// minSearchPause is the first pause between two searches. Events usually tell sooner.
	minSearchPause = 2 * time.Second
	// lostRunMemory is how long a lost run is still recognised if it turns up.
	lostRunMemory = 24 * time.Hour
	// A search for a token starts this long before the request, whatever the clocks say.
	tokenSearchMargin = time.Hour
	// Without a token the margin must stay below searchTime, or it could find the lost send before this one.
	blindSearchMargin = searchTime / 2

	// deletedAfter is how long a run must stay missing before it counts as deleted.
	deletedAfter = 2 * time.Minute
	// rereadTime is how long the results of a finished run with a gap are still read again.
	rereadTime     = 15 * time.Minute
	maxRereadPause = 5 * time.Minute
	// forceAfter is how long GitHub itself waits for a cancelled job.
	forceAfter = 5 * time.Minute
	// errorsBeforeTelling is how many calls in a row may fail before users are told.
	errorsBeforeTelling = 6
)

// collectTimes is how long a run with a gap stays active. An outage gets far
// longer, because a run that has ended lets its missing tasks be paid for again.
var collectTimes = map[Gap]time.Duration{ResultsMissing: 14 * time.Second, ResultsUnreachable: 6 * time.Hour}

// Polling decides when a run's platform is next called about it.
type Polling struct {
	// ObservedAt is when the run was last read or searched for.
	ObservedAt time.Time
	// RunEventAt and JobEventAt are when a webhook last told of the run, or of one of its jobs.
	RunEventAt, JobEventAt time.Time
	// GapSince is when the ended run was first seen to lack results.
	GapSince time.Time

	// Errors counts the calls in a row that failed. No call is made before RetryAt.
	Errors  int
	RetryAt time.Time
	// MissingSince is when the platform began to answer that there is no such run.
	MissingSince time.Time
	// LastError is shown to users once the errors have lasted.
	LastError string
}

// CallError is a failed call about one run.
type CallError struct {
	Message string
	// RetryAfter is set for a rate limit.
	RetryAfter time.Duration
	// Permanent means that the platform refused the call, and NotFound that it did so with a 404.
	Permanent, NotFound bool
	// RunNotFound means that the 404 was for the run itself, and not for a branch or the like.
	RunNotFound bool
}

// RecordError puts off the next call. The run stays as it is, unless it is refused or has been missing for a while.
func (r *Run) RecordError(err CallError, now time.Time) {
	if err.RetryAfter > 0 {
		r.RetryAt = now.Add(err.RetryAfter)
		return
	}
	r.RetryAt = now.Add(min(time.Second<<min(r.Errors, 10), pollInterval))
	r.Errors++
	// A refusal ends an unsent run, but a 404 has to come twice.
	if r.Unsent() && err.Permanent && (!err.NotFound || !r.MissingSince.IsZero()) {
		r.Drop(words.Sentence(err.Message))
		return
	}
	// Cancelling is the way out for a run that cannot be searched for or read. Until then it counts as running.
	if r.Is(RunSending) && r.Cancelling && now.Sub(r.SentAt) > searchTime {
		r.markLost()
		return
	}
	if err.Permanent && !err.RunNotFound && r.Errors >= errorsBeforeTelling && !r.CancelSentAt.IsZero() {
		r.Abandon("It is not known to have stopped: " + err.Message + ".")
		return
	}
	if r.Errors >= errorsBeforeTelling || err.Permanent && r.Errors > 1 {
		r.LastError = err.Message
	}
	missing := err.RunNotFound || r.Unsent() && err.NotFound
	switch {
	case !missing:
		r.MissingSince = time.Time{}
	case r.MissingSince.IsZero():
		r.MissingSince = now
	case now.Sub(r.MissingSince) >= deletedAfter:
		r.markDeleted(now)
	}
}

func (r *Run) markDeleted(now time.Time) {
	r.Status = RunFinished
	r.Conclusion = ConclusionDeleted
	r.Polling = Polling{ObservedAt: now}
	r.endTasks(TaskNoResult)
}

// ClearErrors records that the platform has answered.
func (r *Run) ClearErrors() {
	r.Errors = 0
	r.RetryAt = time.Time{}
	r.MissingSince = time.Time{}
	r.LastError = ""
}

// Findable reports whether a search can tell this run from all others, at any time.
func (r *Run) Findable() bool { return r.Token != "" || r.IsRerun() }

// NeedsSearch reports whether the platform may have the run without our knowing.
// StartedAt is when this process started, perhaps on a backup from before the run was sent.
func (r *Run) NeedsSearch(startedAt, now time.Time) bool {
	switch {
	case r.Is(RunSending):
		return true
	case !r.Findable():
		return false
	case r.Is(RunLost):
		return now.Sub(cmp.Or(r.SentAt, r.CreatedAt)) < lostRunMemory
	case r.Unsent():
		return r.IsRerun() || r.Resent || r.CreatedAt.Before(startedAt) && r.ObservedAt.Before(startedAt)
	}
	return false
}

// MayBeRestored reports whether the sweep was asked for before this process started. The database
// may then be a backup, and the platform may have runs of the sweep that it does not know of.
func (s *Sweep) MayBeRestored(startedAt time.Time) bool {
	return s.CreatedAt.Before(startedAt) || s.RequestedAt.Before(startedAt.Truncate(time.Second))
}

// MayRepeatEarlierSend reports whether this process has lately sent a run that one before a restore had sent too.
func (s *Sweep) MayRepeatEarlierSend(run *Run, startedAt, now time.Time) bool {
	sentLately := run.SentAt.After(startedAt) && now.Sub(run.SentAt) < searchTime
	return run.Is(RunRunning) && run.Token != "" && !run.IsRerun() && sentLately && s.MayBeRestored(startedAt)
}

// SearchFrom is the earliest time at which the platform can have made the run.
func (s *Sweep) SearchFrom(run *Run) time.Time {
	if run.Token == "" {
		return run.SentAt.Add(-blindSearchMargin)
	}
	return slices.MinFunc([]time.Time{cmp.Or(s.RequestedAt, s.CreatedAt), s.CreatedAt}, time.Time.Compare).Add(-tokenSearchMargin)
}

// RecordNotFound records a search that found nothing.
func (r *Run) RecordNotFound(now time.Time) {
	r.ObservedAt = now
	if !r.Unsent() {
		r.ClearErrors() // Those of an unsent run may be of sending it.
	}
	if r.Is(RunSending) && now.Sub(r.SentAt) > searchTime {
		r.markLost()
	}
}

func (r *Run) markLost() {
	r.Status = RunLost
	r.endTasks(TaskCancelled)
}

// Started reports whether the run can be read on its platform.
func (r *Run) Started() bool {
	return r.ExternalID != 0 && r.Is(RunRunning, RunCollecting, RunFinished)
}

// NextPollAt is when to read or search for the run again, or the zero time for never.
func (r *Run) NextPollAt() time.Time {
	due := r.pollDue()
	if due.IsZero() {
		return due
	}
	return latest(due, r.RetryAt)
}

func (r *Run) pollDue() time.Time {
	if r.Is(RunSending) {
		last := latest(r.ObservedAt, r.SentAt)
		return last.Add(min(max(minSearchPause, last.Sub(r.SentAt)/2), pollInterval))
	}
	pause := time.Duration(r.JobsTotal/jobsPerPause) * pollPause
	gapAge := r.ObservedAt.Sub(r.GapSince)
	switch {
	case !r.Started(), r.Is(RunFinished) && r.Errors >= errorsBeforeTelling:
		return time.Time{}
	case !r.RunEventAt.Before(r.ObservedAt):
		return r.CreatedAt // At once.
	case !r.GapSince.IsZero() && (r.Is(RunCollecting) || gapAge < rereadTime):
		return r.ObservedAt.Add(min(gapAge+time.Second, maxRereadPause))
	case r.Is(RunFinished):
		return time.Time{}
	case !r.JobEventAt.Before(r.ObservedAt):
		return r.ObservedAt.Add(pause)
	}
	return r.ObservedAt.Add(pollInterval + 4*pause)
}

// WorthRereading reports whether a finished run may have changed unheard: a
// person may have re-run it, or its results may have appeared.
func (r *Run) WorthRereading() bool {
	if !r.Is(RunFinished) || !r.retryable() {
		return false
	}
	return r.Gap != NoGap || !r.Conclusion.Passed() || slices.ContainsFunc(r.Tasks, Task.lacksResult)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
