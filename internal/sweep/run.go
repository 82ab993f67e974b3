package sweep

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/results"
)

// State is how far a run has come.
type State string

// A run goes from Pending to Sending exactly once, unless the platform says
// that it was not sent. Nothing else ever makes it Pending again.
const (
	Pending State = "pending"
	// Sending means that the dispatch may have left, and the run's id is unknown.
	Sending  State = "sending"
	Running  State = "running"
	Finished State = "finished"
	// Rejected means that nothing was started, and the note says why.
	Rejected State = "rejected"
	// Lost means that no run turned up after a send whose outcome is unknown.
	Lost State = "lost"
)

const (
	// Runs can be slow to appear in lists, and GitHub states no bound.
	searchTime = 10 * time.Minute
	// clockSkew allows for our clock being ahead of the platform's.
	clockSkew = time.Minute
	// pollInterval is how often a run is read although no event tells of it.
	pollInterval = time.Minute
	// Reading a run takes a request for each hundred jobs, of a few thousand an
	// hour, so each jobsPerPause of its jobs put a pause between two readings.
	jobsPerPause, pause = 50, 10 * time.Second
)

// Sweep is one request that was allowed to run.
type Sweep struct {
	// Number counts the sweeps of one pull request from 1.
	Number int
	// Line is the command, and Head the pull request's head when it was given.
	Line, Head string
	// Branch is where the runs are dispatched.
	Branch string
	Plan   *Plan
	// Runs has one run for each order of the plan.
	Runs []Run
}

// Run is the progress of one order.
type Run struct {
	// Token is unique to this run, and "" where its title cannot carry one.
	Token  string
	State  State
	SentAt time.Time
	ID     int64
	// Attempt is the attempt that Outcome describes.
	Attempt int
	// ObservedAt is when the run was last read, and the others when news of it
	// or of one of its jobs last came.
	ObservedAt, RunEventAt, JobEventAt time.Time
	Outcome
}

// Outcome is what is known of a run. Its JSON form is stored.
type Outcome struct {
	URL        string          `json:"url,omitempty"`
	Note       string          `json:"note,omitempty"`
	Conclusion string          `json:"conclusion,omitempty"`
	Done       int             `json:"done,omitempty"`
	Total      int             `json:"total,omitempty"`
	Failed     []JobStatus     `json:"failed,omitempty"`
	Harvest    results.Harvest `json:"harvest,omitzero"`
	// Void means that the run is of other code than was planned, so its results do not count.
	Void bool `json:"void,omitempty"`
}

// New makes the sweep for a plan. The nonce makes its tokens unique.
func New(pull, number int, line, head, branch string, plan *Plan, nonce string) *Sweep {
	s := &Sweep{Number: number, Line: line, Head: head, Branch: branch, Plan: plan}
	for i, order := range plan.Orders {
		run := Run{State: Pending, Outcome: Outcome{Total: len(order.Jobs)}}
		if plan.TokenInput != "" {
			run.Token = fmt.Sprintf("pr%d-sweep%d.%d-%s", pull, number, i+1, nonce)
		}
		s.Runs = append(s.Runs, run)
	}
	return s
}

// Dispatch is the request that starts the run at index i.
func (s *Sweep) Dispatch(i int) Dispatch {
	inputs := maps.Clone(s.Plan.Orders[i].Inputs)
	if s.Runs[i].Token != "" {
		inputs[s.Plan.TokenInput] = s.Runs[i].Token
	}
	return Dispatch{Workflow: s.Plan.Workflow, Branch: s.Branch, Inputs: inputs}
}

// Active reports whether any run has yet to end.
func (s *Sweep) Active() bool { return slices.ContainsFunc(s.Runs, Run.Active) }

// Active reports whether the run has yet to end.
func (r Run) Active() bool { return r.State == Pending || r.State == Sending || r.State == Running }

// Progress counts the jobs that have ended, and all jobs.
func (s *Sweep) Progress() (done, total int) {
	for _, run := range s.Runs {
		done, total = done+run.Done, total+run.Total
	}
	return done, total
}

// SearchFrom is the earliest time at which the platform can have made the run.
func (r Run) SearchFrom() time.Time { return r.SentAt.Add(-clockSkew) }

// Sought reports whether to look for the run among the platform's. Without a
// token, a late find could be another request's run.
func (r Run) Sought() bool { return r.State == Sending || r.State == Lost && r.Token != "" }

// Recognise picks the run at index i from recent ones that nothing has claimed.
// Without a token it is the oldest with the right title, which is sound as long
// as a branch has only one such send unresolved.
func (s *Sweep) Recognise(i int, unclaimed []Status) (Status, bool) {
	run := s.Runs[i]
	matches := slices.DeleteFunc(slices.Clone(unclaimed), func(status Status) bool {
		if run.Token != "" {
			return !strings.Contains(status.Title, run.Token)
		}
		return status.Created.Before(run.SearchFrom()) || !strings.Contains(status.Title, s.Plan.Orders[i].Title)
	})
	if len(matches) == 0 {
		return Status{}, false
	}
	return slices.MinFunc(matches, func(a, b Status) int { return cmp.Compare(a.ID, b.ID) }), true
}

// Sent is the run once its dispatch may leave.
func (r Run) Sent(now time.Time) Run {
	r.State, r.SentAt = Sending, now
	return r
}

// Started is the run once its id is known.
func (r Run) Started(id int64) Run {
	r.State, r.ID, r.Note = Running, id, ""
	return r
}

// Reject is the run once it is certain that it will not start.
func (r Run) Reject(why string) Run {
	r.State, r.Note = Rejected, why
	return r
}

// Deleted is the run once its platform no longer knows it.
func (r Run) Deleted(now time.Time) Run {
	r.State, r.Conclusion, r.ObservedAt = Finished, "deleted", now
	return r
}

// NextLook is when to read a run whose id is known, and the zero time for never.
func (r Run) NextLook() time.Time {
	rest := time.Duration(r.Total/jobsPerPause) * pause
	switch {
	case r.ID == 0:
		return time.Time{}
	case r.ObservedAt.IsZero() || !r.RunEventAt.Before(r.ObservedAt):
		return r.SentAt
	case r.State != Running:
		return time.Time{}
	case !r.JobEventAt.Before(r.ObservedAt):
		return r.ObservedAt.Add(rest)
	}
	return r.ObservedAt.Add(pollInterval + 4*rest)
}

// NotFound is the run after a search for it has found nothing.
func (r Run) NotFound(now time.Time) Run {
	if now.Sub(r.SentAt) > searchTime {
		r.State = Lost
	}
	return r
}

// Observed is the run at index i with the status that it had at a time, or
// later. The caller adds the harvest when that makes it Finished.
func (s *Sweep) Observed(i int, status Status, at time.Time) Run {
	run, planned := s.Runs[i], s.Plan.Orders[i].Jobs
	run.State, run.Attempt, run.ObservedAt = Running, status.Attempt, at
	run.URL, run.Conclusion, run.Done, run.Failed = status.URL, status.Conclusion, 0, nil
	if status.Conclusion != "" {
		run.State = Finished
	}
	// A branch can move between our last look at it and the dispatch.
	if run.Void = s.Plan.OnOwnBranch && status.Commit != s.Head; run.Void {
		run.Note = fmt.Sprintf("The branch moved to %.7s just as the run started, so it was cancelled. Ask again to sweep the new head.", status.Commit)
	}
	runners := map[string]bool{}
	for _, job := range planned {
		runners[job.Runner] = true
	}
	benchmarks := 0
	for _, job := range status.Jobs {
		if job.Conclusion == "skipped" {
			continue
		}
		if job.Conclusion != "" && job.Conclusion != "success" && job.Conclusion != "neutral" {
			run.Failed = append(run.Failed, job)
		}
		// The jobs that prepare and collect are told from benchmarks by not naming a runner.
		if slices.ContainsFunc(strings.FieldsFunc(job.Name, isNameSeparator), func(word string) bool { return runners[word] }) {
			if benchmarks++; job.Conclusion != "" {
				run.Done++
			}
		}
	}
	run.Total = max(len(planned), benchmarks)
	return run
}

func isNameSeparator(r rune) bool { return strings.ContainsRune(" ,()|", r) }
