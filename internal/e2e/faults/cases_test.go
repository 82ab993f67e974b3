package faults

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"sweepbot/internal/fake"
	"sweepbot/internal/report"
)

// These are the timings that chance meets too seldom, each brought about on purpose.

// calmTrial has no chaos, room for one sweep, and some pull requests that have been checked.
func calmTrial(t *testing.T, pulls int, options fake.Options) *trial {
	t.Helper()
	t.Parallel()
	tr := newTrial(t, form{activeSweeps: 1}, options)
	for pull := 1; pull <= pulls; pull++ {
		tr.peopleOf(pull).open()
	}
	tr.settle()
	return tr
}

// running asks for a sweep, and returns its run once the summary has that.
func (tr *trial) running(pull int, line string) fake.Run {
	tr.Helper()
	tr.comment(pull, fake.Maintainer, line)
	first := slot{sweepID{pull, 1}, 1}
	return tr.expect("a run", patience, func(s *scene) bool { return s.started[first] != nil && s.overdue() == nil }).started[first][0]
}

func TestFailedReadDoesNotHideAClosingOrAPush(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// readsBeforeCheck is how many steps of a pass read the pull request before its check does.
		readsBeforeCheck int
		happen           func(*people)
	}{
		"closing": {1, func(p *people) { p.ok(p.hub.ClosePullRequest(p.pull)) }},
		"push":    {2, func(p *people) { p.pushChange(p.newImage()) }},
	} {
		t.Run(name, func(t *testing.T) {
			tr := calmTrial(t, 0, fake.Options{})
			p := tr.peopleOf(1)
			p.open()
			run := tr.running(1, "/sweep --smoke")
			tr.expect("the check", patience, func(s *scene) bool {
				return s.Check(s.PullRequest(1).HeadSHA, report.CheckName).Status == fake.Completed && s.Delivered()
			})
			tr.hub.Fail(fake.RouteGetPull, 2*c.readsBeforeCheck, http.StatusBadGateway) // Each read is tried twice.
			c.happen(p)
			tr.expect("the cancellation", patience, func(s *scene) bool { return s.Run(run.ID).Conclusion == fake.Cancelled })
		})
	}
}

func TestRetryThatJoinsTheLineWakesIt(t *testing.T) {
	const beforeTheLinesOwnPoll = 50 * time.Second
	tr := calmTrial(t, 2, fake.Options{})
	run := tr.running(1, "/sweep --smoke --retries 1")
	tr.comment(2, fake.Maintainer, "/sweep --smoke")
	tr.expect("a line", patience, func(s *scene) bool { return s.summaries[sweepID{2, 1}].inLine() })
	tr.ok(tr.hub.FinishRun(run.ID, fake.Outcome{Fails: func(fake.Job) bool { return true }}))
	tr.expect("the next in line", beforeTheLinesOwnPoll, func(s *scene) bool { return len(s.Runs) == 2 })
}

func TestCommandIsNotDecidedOnAnEarlierReading(t *testing.T) {
	tr := calmTrial(t, 1, fake.Options{Files: map[string]string{fake.SweepWorkflowPath: fake.ExampleSweepWorkflow()}})
	// The pass that adopts the run has read the pull request by then.
	tr.hub.Before(fake.RouteGetRun, 1, func() {
		tr.peopleOf(1).push()
		tr.comment(1, fake.Maintainer, "/sweep --smoke --force")
		tr.await(patience, func(s *scene) bool { return s.Delivered() })
	})
	tr.hub.LoseWebhooks(true)
	own, err := tr.hub.StartOwnSweep(fake.OwnSweep{Pull: 1, Keys: []string{"heron-fp4-b200-sglang"}})
	tr.ok(err)
	tr.hub.LoseWebhooks(false)
	tr.ok(tr.hub.StartRun(own))
	// Each scene is judged, and with it the head that runs.
	tr.expect("the command's run", patience, func(s *scene) bool { return len(s.Runs) == 2 && len(s.summaries) == 1 })
}

func TestRestartDoesNotReadOldDeliveriesAgain(t *testing.T) {
	var behind, laterPages atomic.Int64
	tr := calmTrial(t, 1, fake.Options{
		Now: func() time.Time { return time.Now().Add(-time.Duration(behind.Load())) },
		Wrap: func(api http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Query().Has("cursor") {
					laterPages.Add(1)
				}
				api.ServeHTTP(w, r)
			})
		},
	})
	tr.expect("a whole round of catching up", patience, func(s *scene) bool { return s.Requests[fake.RouteListInstallations] > len(tr.bots.replicas) })
	tr.bots.killAll()
	tr.hub.DropWebhooks(true)
	behind.Store(int64(time.Hour))
	for range 200 {
		_, err := tr.hub.Comment(1, outsider, "Chatter")
		tr.ok(err)
	}
	behind.Store(0)
	tr.peopleOf(1).label() // Only the log tells of a label.
	tr.hub.DropWebhooks(false)
	tr.bots.restart()
	tr.expect("the label's reply", patience, func(s *scene) bool { return s.overdue() == nil })
	if pages := laterPages.Load(); pages > 0 {
		t.Errorf("%d pages of old deliveries were read", pages)
	}
}
