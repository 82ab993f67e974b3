package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/results"
	"sweepbot/internal/server"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

// platform is what a backend talks to, as the shared suite drives it.
// Its runs are numbered from 1 as they start, and a re-run counts as one more.
type platform interface {
	// command asks for one run of several tasks.
	command() string
	started() int
	awaitStart(n int)
	awaitCancel(n int)
	// loseNextReply lets the next run start, and answers with an error.
	loseNextReply()
	// finish ends a run. With fail set, some of its tasks fail and the others pass.
	finish(n int, fail bool)
}

// testBackend runs the suite that every backend must pass. Each case gets a new world with an open pull request.
func testBackend(t *testing.T, open func(*testing.T) (*world, platform)) {
	t.Helper()
	t.Parallel()
	for name, test := range map[string]func(suite){
		"start once":      suite.startsOnce,
		"lost reply":      suite.findsTheRunAfterALostReply,
		"reuse":           suite.reusesRunningAndPassedTasks,
		"retry":           suite.retriesWhatFailed,
		"cancel":          suite.cancels,
		"no pull request": suite.runsASweepWithNoPullRequest,
	} {
		t.Run(name, func(t *testing.T) {
			w, p := open(t)
			test(suite{w, p})
		})
	}
}

type suite struct {
	*world
	platform
}

func (s suite) start() (comment int64) {
	comment = s.comment(fake.Maintainer, s.command())
	s.awaitStart(1)
	return comment
}

func (w *world) stored(subject store.Subject) []*sweep.Sweep {
	db := must(store.Open(w.Context(), w.database))(w)
	defer db.Close()
	return must(db.Sweeps(w.Context(), w.hub.RepositoryID(), subject))(w)
}

// expect checks, once the bot is at rest, that a subject has one sweep, and how many runs the platform has started.
func (s suite) expect(subject store.Subject, status sweep.Status, starts int) *sweep.Sweep {
	s.Helper()
	s.idle()
	sweeps := s.stored(subject)
	if len(sweeps) != 1 || sweeps[0].Status() != status || s.started() != starts {
		s.Fatalf("%d sweeps and %d starts, want one that is %s and %d: %+v", len(sweeps), s.started(), status, starts, s.hub.State().BotComments(s.pull))
	}
	return sweeps[0]
}

func (s suite) expectPassed(subject store.Subject, starts int) *sweep.Sweep {
	s.Helper()
	finished := s.expect(subject, sweep.Finished, starts)
	tasks := finished.Tasks()
	if len(tasks) < 2 || slices.ContainsFunc(tasks, func(task sweep.Task) bool { return task.Status != sweep.TaskPassed }) {
		s.Errorf("not all tasks passed: %+v", tasks)
	}
	return finished
}

func (s suite) startsOnce() {
	comment := s.start()
	delivery := s.hub.State().LastDelivery("issue_comment", "created")
	s.hub.Redeliver(delivery)
	s.hub.Duplicate(delivery)
	s.later(0)
	s.finish(1, false)
	s.reply(comment, " finished: ")
	s.expectPassed(store.Pull(s.pull), 1)
}

func (s suite) findsTheRunAfterALostReply() {
	s.loseNextReply()
	comment := s.start()
	s.finish(1, false)
	s.reply(comment, " finished: ")
	s.expectPassed(store.Pull(s.pull), 1)
}

func (s suite) reusesRunningAndPassedTasks() {
	comment := s.start()
	s.ask(s.command(), "already running")
	s.finish(1, false)
	s.reply(comment, " finished: ")
	s.ask(s.command(), "sweep 1")
	s.expectPassed(store.Pull(s.pull), 1)
}

func (s suite) retriesWhatFailed() {
	comment := s.start()
	s.finish(1, true)
	s.reply(comment, "/sweep retry 1")
	s.ask("/sweep retry", "sweep 1")
	s.awaitStart(2)
	s.finish(2, false)
	runs := s.expectPassed(store.Pull(s.pull), 2).Runs
	if len(runs) != 2 || runs[1].Cost.Jobs == 0 || runs[1].Cost.Jobs >= runs[0].Cost.Jobs {
		s.Errorf("the retry must be charged for the failed jobs alone: %+v", runs)
	}
}

func (s suite) cancels() {
	comment := s.start()
	s.ask("/sweep cancel", "Cancelling")
	s.awaitCancel(1)
	s.reply(comment, "was cancelled: ")
	s.expect(store.Pull(s.pull), sweep.Cancelled, 1)
}

// No command makes such a sweep yet, so it borrows the plan of one that waits for approval.
func (s suite) runsASweepWithNoPullRequest() {
	s.reply(s.comment("visitor", s.command()), "waits for approval")
	s.idle()
	s.stop()
	planned := s.stored(store.Pull(s.pull))[0].Plan
	db, now := must(store.Open(s.Context(), s.database))(s), time.Now()
	defer db.Close()
	repository := store.Subject{Kind: store.RepositorySubject}
	s.ok(db.Record(s.Context(), store.Event{Repo: s.hub.RepositoryID(), Subject: repository}, now, now))
	id := must(db.SubjectID(s.Context(), s.hub.RepositoryID(), repository))(s)
	lease := must(db.Acquire(s.Context(), id, now, now.Add(time.Minute)))(s)
	added := sweep.New(1, sweep.Request{Source: "test", Requester: fake.Maintainer, RequestedAt: now}, planned, now)
	added.Quiet = true
	s.ok(db.AddSweep(s.Context(), lease, added, results.Retune{}, now))
	s.ok(db.Release(s.Context(), lease, store.Next{Due: now}))

	s.serve()
	s.awaitStart(1)
	s.finish(1, false)
	finished := s.expectPassed(repository, 1)
	if found := must(db.TaskResults(s.Context(), finished.ID))(s); len(found) == 0 {
		s.Error("it has no results")
	}
	if spent := must(db.Usage(s.Context(), s.hub.RepositoryID(), now))(s).Spent; spent != finished.Estimate.Cost {
		s.Errorf("the budget was charged %+v, want %+v", spent, finished.Estimate.Cost)
	}
}

func TestActionsBackend(t *testing.T) {
	testBackend(t, func(t *testing.T) (*world, platform) {
		w := exampleWorld(t, nil)
		w.openWith(examples.PullRequest())
		return w, actionsPlatform{w}
	})
}

type actionsPlatform struct{ w *world }

func attempts(s fake.State) int {
	n := 0
	for _, run := range s.Runs {
		n += run.Attempt
	}
	return n
}

func (actionsPlatform) command() string { return "/sweep" }

func (p actionsPlatform) started() int { return attempts(p.w.hub.State()) }

func (p actionsPlatform) awaitStart(n int) {
	p.w.wait(fmt.Sprint(n, " starts"), func(s fake.State) bool { return attempts(s) >= n })
}

func (p actionsPlatform) awaitCancel(int) {
	p.w.wait("the cancellation", func(s fake.State) bool { return s.Runs[0].Conclusion == fake.Cancelled })
}

func (p actionsPlatform) loseNextReply() {
	p.w.hub.LoseReply(fake.RouteDispatch, 1, http.StatusBadGateway)
}

// finish has only one run to end, since a retry re-runs it in place.
func (p actionsPlatform) finish(_ int, fail bool) {
	var outcome fake.Outcome
	if fail {
		outcome = failing("conc=4")
	}
	p.w.ok(p.w.hub.FinishRun(p.w.runs(1)[0].ID, outcome))
}

func TestGitLabBackend(t *testing.T) {
	testBackend(t, func(t *testing.T) (*world, platform) {
		l := newLab(t)
		l.changing(simulated.KimiShort, simulated.LlamaDisagg)
		return l.world, gitLabPlatform{l}
	})
}

type gitLabPlatform struct{ l lab }

func (gitLabPlatform) command() string { return "/sweep disagg --gpu GB300" }

func (p gitLabPlatform) started() int { return len(p.l.lab.State().Pipelines) }

func (p gitLabPlatform) awaitStart(n int) {
	p.l.lab.SetWebhook(p.l.address + server.GitLabRoute) // The bot may have been restarted.
	p.l.pipeline(n)
}

func (p gitLabPlatform) awaitCancel(n int) {
	p.l.until("the cancellation", func(s simulated.State) bool { return s.Pipelines[n-1].Status() == simulated.Canceled })
}

func (p gitLabPlatform) loseNextReply() {
	p.l.lab.LoseReply(simulated.CreatePipeline, 1, http.StatusBadGateway)
}

func (p gitLabPlatform) finish(n int, fail bool) {
	var outcome simulated.Outcome
	if fail {
		outcome.Failed = []string{"llama"}
	}
	p.awaitStart(n)
	p.l.ok(p.l.lab.Finish(p.l.pipeline(n).ID, outcome))
}
