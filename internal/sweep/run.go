package sweep

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

// Backend starts and follows runs on one platform.
type Backend interface {
	// Start sends a dispatch once. It returns the run's id, or 0 where the
	// platform accepts without naming it. Unless the error is a *NotSentError,
	// a run may exist all the same.
	Start(ctx context.Context, dispatch Dispatch) (int64, error)
	// Recent lists the runs that the bot itself started on the dispatch's
	// workflow and branch since the given time.
	Recent(ctx context.Context, dispatch Dispatch, since time.Time) ([]Status, error)
	// Observe reads a run and its jobs.
	Observe(ctx context.Context, id int64) (Status, error)
	// Collect reads the results of a run of these jobs.
	Collect(ctx context.Context, id int64, jobs []matrix.Job) (results.Harvest, error)
	// Cancel asks for a run to stop. One that has ended is no error.
	Cancel(ctx context.Context, id int64) error
}

// Dispatch is one request to start a run.
type Dispatch struct {
	Workflow, Branch string
	Inputs           map[string]string
}

// NotSentError is a dispatch that certainly started nothing.
type NotSentError struct {
	Cause error
	// Final means that sending it again would fail again.
	Final bool
}

func (e *NotSentError) Error() string { return e.Cause.Error() }
func (e *NotSentError) Unwrap() error { return e.Cause }

// Status is a run as its platform reports it.
type Status struct {
	ID      int64
	URL     string
	Title   string
	Commit  string
	Created time.Time
	Attempt int
	// Conclusion is "" until the run has ended.
	Conclusion string
	Jobs       []JobStatus
}

// JobStatus is one job of a run, which may be a benchmark or a step around them.
type JobStatus struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	// Conclusion is "" until the job has ended.
	Conclusion string `json:"conclusion"`
}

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
	// Attempt is the attempt that Outcome describes. Announced is the highest
	// that an event has told of.
	Attempt, Announced int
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

// Repeats reports whether starting the plan on this head would run again just
// what the sweep is still running. The test merge is left out of the comparison,
// since it changes whenever the base branch moves.
func (s *Sweep) Repeats(head string, plan *Plan) bool {
	return s.Active() && s.Head == head && slices.EqualFunc(s.Plan.Orders, plan.Orders, func(a, b Order) bool {
		ours, theirs := maps.Clone(a.Inputs), maps.Clone(b.Inputs)
		delete(ours, inputRef)
		delete(theirs, inputRef)
		return maps.Equal(ours, theirs)
	})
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
func (r Run) Deleted() Run {
	r.State, r.Conclusion, r.Attempt = Finished, "deleted", max(r.Attempt, r.Announced)
	return r
}

// NotFound is the run after a search for it has found nothing.
func (r Run) NotFound(now time.Time) Run {
	if now.Sub(r.SentAt) > searchTime {
		r.State = Lost
	}
	return r
}

// Observed is the run at index i after reading its status. The caller adds the
// harvest when that makes it Finished.
func (s *Sweep) Observed(i int, status Status) Run {
	run, planned := s.Runs[i], s.Plan.Orders[i].Jobs
	run.State, run.Attempt = Running, status.Attempt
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
