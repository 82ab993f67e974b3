package store_test

import (
	"database/sql"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"

	"sweepbot/internal/backend"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
	"sweepbot/internal/testkit"
	"sweepbot/internal/view"
)

// oldRepo is the repository of the files in testdata.
const oldRepo = 2463537433

// upgradedAt is soon after the last event in format3.sql.
var upgradedAt = time.UnixMilli(1798895500000)

// oldDatabase is a database as an earlier release left it.
type oldDatabase struct {
	location string
	queue    *river.Client[*sql.Tx]
}

// writeFormat loads the rows of a format from testdata, and then runs some more statements.
func writeFormat(t *testing.T, format int64, statements ...string) oldDatabase {
	t.Helper()
	location := testkit.Database(t)
	db := must(connect(location))(t)
	t.Cleanup(func() { succeed(t, db.Close()) })
	dialect := goose.DialectSQLite3
	var driver riverdriver.Driver[*sql.Tx] = riversqlite.New(db)
	if isPostgres(location) {
		dialect = goose.DialectPostgres
		driver = riverdatabasesql.New(db)
	}
	must(must(goose.NewProvider(dialect, db, os.DirFS("migrations")))(t).UpTo(t.Context(), format))(t)
	must(must(rivermigrate.New(driver, nil))(t).Migrate(t.Context(), rivermigrate.DirectionUp, nil))(t)
	rows := must(os.ReadFile(fmt.Sprintf("testdata/format%d.sql", format)))(t)
	succeed(t, execute(t, location, append([]string{string(rows)}, statements...)...))
	return oldDatabase{location, must(river.NewClient(driver, &river.Config{}))(t)}
}

func upgrade(t *testing.T, format int64, statements ...string) fixture {
	t.Helper()
	return openAt(t, writeFormat(t, format, statements...).location)
}

func (f fixture) view(s *sweep.Sweep) view.Sweep {
	f.t.Helper()
	return must(backend.Offline().ViewSweep(s, f.sweeps(oldRepo, s.Pull), must(f.Comparison(f.t.Context(), s.ID))(f.t)))(f.t)
}

// leaseOld makes a subject due, and takes its lease.
func (f fixture) leaseOld(subject store.Subject) *store.Lease {
	f.t.Helper()
	succeed(f.t, f.Record(f.t.Context(), store.Event{Repo: oldRepo, Subject: subject}, upgradedAt, upgradedAt))
	return f.acquire(oldRepo, subject, upgradedAt)
}

func TestFormat1OpensWhole(t *testing.T) {
	f := upgrade(t, 1)
	waiver := store.Waiver{By: "maintainer", Reason: "a test", Findings: []string{"f38da83a386c25c8f5bb2b3c10901ecb"}}
	equal(t, "waivers", must(f.Waivers(t.Context(), oldRepo, 42))(t), []store.Waiver{waiver})
	sweeps := f.sweeps(oldRepo, 42)
	if len(sweeps) != 2 {
		t.Fatalf("%d sweeps", len(sweeps))
	}
	ended, running := sweeps[0], sweeps[1]
	if headline := f.view(ended).Headline.Text; !strings.Contains(headline, "1 of 2 points measured, 1 job failed") {
		t.Errorf("the sweep that ended: %s", headline)
	}
	equal(t, "tasks to retry", len(ended.RetryableTasks()), 1)
	equal(t, "results", len(must(f.TaskResults(t.Context(), ended.ID))(t)), 1)
	if run := running.Runs[0]; running.Status() != sweep.Running || run.ExternalID != 5000000017 || run.NextPollAt().IsZero() {
		t.Errorf("the run that was going on: %+v", run)
	}
	lease := f.acquire(oldRepo, store.Pull(42), upgradedAt)
	if lease == nil {
		t.Fatal("the pull request is no longer due")
	}
	replies := must(f.OpenReplies(t.Context(), lease))(t)
	if len(replies) != 1 || replies[0].SweepID != running.ID || replies[0].CommentID != 5000000018 {
		t.Errorf("the open replies: %+v", replies)
	}
}

func describeRuns(s *sweep.Sweep) []string {
	var runs []string
	for _, run := range s.CurrentRuns() {
		var tasks []sweep.TaskStatus
		for _, task := range run.Tasks {
			tasks = append(tasks, task.Status)
		}
		runs = append(runs, fmt.Sprintf("%s %q id=%d rerun=%d %v", run.Status, run.Token, run.ExternalID, run.Spec.RerunAfter, tasks))
	}
	return runs
}

func TestFormat3SweepsOpenWhole(t *testing.T) {
	f := upgrade(t, 3)
	for _, c := range []struct {
		pull, number int
		comment      int64
		status       sweep.Status
		headline     string
		results      int
		runs         []string
	}{
		{1, 1, 5000000074, sweep.Finished, "2 of 2 points measured", 2, []string{`finished "pr1-sweep1.1-qqdr42kwbe" id=5000000072 rerun=0 [passed passed]`}},
		{2, 1, 5000000116, sweep.Finished, "30.2%", 2, []string{`finished "pr2-sweep1.1-petiodf2dc" id=5000000114 rerun=0 [passed passed]`}},
		{2, 2, 5000000141, sweep.Finished, "1 of 2 points measured, 1 job failed", 1, []string{`finished "pr2-sweep2.1-xvjyvzd5ii" id=5000000139 rerun=0 [passed failed]`}},
		{3, 1, 5000000229, sweep.Finished, "2 of 2 points measured", 2, []string{`finished "" id=5000000165 rerun=0 [passed passed]`}},
		{4, 1, 5000000241, sweep.Finished, "may not have started", 0, []string{`lost "pr4-sweep1.1-kqecogzeki" id=0 rerun=0 [cancelled]`}},
		{5, 1, 5000000251, sweep.Finished, "GB200 passed", 3, []string{
			`finished "pr5-sweep1.1-lgftmqhdyg" id=7000000001 rerun=0 [retried]`, `finished "pr5-sweep1.2-rznwmd6k2k" id=7000000012 rerun=0 [passed]`,
		}},
		{6, 1, 5000000268, sweep.Running, "GB200 passed, GB300 at sync", 3, []string{`running "pr6-sweep1.1-ovw243dbrg" id=7000000023 rerun=0 [passed waiting]`}},
		{7, 1, 5000000279, sweep.Finished, "not start", 0, []string{`not-started "pr7-sweep1.1-wkficuqesc" id=0 rerun=0 [cancelled]`}},
		{8, 1, 5000000291, sweep.Queued, "place 2", 0, []string{`pending "pr8-sweep1.1-yz5az7iz2x" id=5000000289 rerun=1 [waiting]`}},
		{9, 1, 5000000316, sweep.Running, "Sweep 1", 0, []string{`sending "pr9-sweep1.1-scku7m63ao" id=5000000314 rerun=1 [waiting]`}},
		{10, 1, 5000000346, sweep.Running, "0 of 2 jobs done", 0, []string{
			`running "pr10-sweep1.1-djibstz6xh" id=5000000344 rerun=0 [waiting]`, `admitted "pr10-sweep1.2-djibstz6xh" id=0 rerun=0 [waiting]`,
		}},
		{11, 1, 5000000356, sweep.Running, "Sweep 1", 0, []string{`sending "pr11-sweep1.1-gulmgogby6" id=0 rerun=0 [waiting]`}},
		{12, 1, 5000000368, sweep.Running, "1 of 2 jobs done", 0, []string{`running "pr12-sweep1.1-ndj4wzszrp" id=5000000366 rerun=0 [job-passed waiting]`}},
		{13, 1, 5000000387, sweep.Queued, "place 1", 0, []string{`pending "pr13-sweep1.1-p37qrcgcev" id=0 rerun=0 [waiting waiting]`}},
		{14, 1, 5000000397, sweep.Held, "waits for approval", 0, []string{`pending "pr14-sweep1.1-hsikloc7rq" id=0 rerun=0 [waiting waiting]`}},
	} {
		name := fmt.Sprintf("sweep %d/%d", c.pull, c.number)
		s := sweep.Numbered(f.sweeps(oldRepo, c.pull), c.number)
		equal(t, name+" comment", s.CommentID, c.comment)
		equal(t, name+" status", s.Status(), c.status)
		equal(t, name+" runs", describeRuns(s), c.runs)
		summary := f.view(s)
		if text := summary.Headline.Text + " " + view.VerdictLine(must(f.Comparison(t.Context(), s.ID))(t), true); !strings.Contains(text, c.headline) {
			t.Errorf("%s: no %q in %q", name, c.headline, text)
		}
		found := must(f.TaskResults(t.Context(), s.ID))(t)
		equal(t, name+" results", len(found), c.results)
		for _, m := range found {
			if !slices.ContainsFunc(s.Tasks(), func(task sweep.Task) bool { return string(task.ID) == m.TaskID && task.Status == sweep.TaskPassed }) {
				t.Errorf("%s: no task %q has passed", name, m.TaskID)
			}
		}
		if s.UpdateEndTime(upgradedAt) {
			t.Errorf("%s would end or start again", name)
		}
	}
	equal(t, "the adopted run's source", f.sweeps(oldRepo, 3)[0].Source, store.OwnRun{ID: 5000000165, Attempt: 1}.Source())
	canary := f.sweeps(oldRepo, 10)[0]
	wait, _ := canary.CheckCanary(canary.Runs[1], nil)
	equal(t, "waits for the canary", wait, true)
	held := f.sweeps(oldRepo, 14)[0]
	succeed(t, held.Approve("maintainer", held.Head, upgradedAt))
}

func rounded(c sweep.Cost) string {
	return fmt.Sprintf("%d jobs, %.2f GPU-hours", c.Jobs, c.GPUHours)
}

func TestFormat3BudgetIsKept(t *testing.T) {
	f := upgrade(t, 3)
	usage := func(at time.Time) sweep.Usage { return must(f.Usage(t.Context(), oldRepo, at))(t) }
	equal(t, "spent", rounded(usage(upgradedAt).Spent), "19 jobs, 84.67 GPU-hours")
	equal(t, "spent a day later", rounded(usage(upgradedAt.Add(24*time.Hour)).Spent), "0 jobs, 0.00 GPU-hours")
	equal(t, "active sweeps", usage(upgradedAt).ActiveSweeps, 5)
	for pull, want := range map[int]string{8: "1 jobs, 0.67 GPU-hours", 13: "2 jobs, 2.67 GPU-hours", 14: "2 jobs, 1.33 GPU-hours"} {
		equal(t, fmt.Sprint("still to be charged on ", pull), rounded(f.sweeps(oldRepo, pull)[0].PendingCost()), want)
	}

	canary := f.sweeps(oldRepo, 10)[0]
	canary.Runs[1].Drop("The canary failed.")
	succeed(t, f.SaveSweep(t.Context(), f.leaseOld(store.Pull(10)), canary))
	equal(t, "spent after a refund", rounded(usage(upgradedAt).Spent), "18 jobs, 84.00 GPU-hours")
}

func TestFormat3ResultsAreKept(t *testing.T) {
	f := upgrade(t, 3)
	counts := map[string]int{}
	for _, r := range f.allResults("acme/benchmarks") {
		counts[fmt.Sprint(r.Standing, " ", r.Pull)]++
	}
	want := map[string]int{"default-branch 0": 4, "default-branch 1": 2, "proposed 2": 3, "proposed 3": 2, "proposed 5": 3, "proposed 6": 3}
	equal(t, "results by standing and pull request", counts, want)

	regressed := f.sweeps(oldRepo, 2)[0]
	current := must(f.TaskResults(t.Context(), regressed.ID))(t)
	history := must(f.Baselines(t.Context(), "acme/benchmarks", current, time.Time{}, 0))(t)
	equal(t, "an old baseline has its image and tails", history[0].Labels["image"] != "" && history[0].Metrics["p99_ttft"] > 0, true)
	stored := must(f.Comparison(t.Context(), regressed.ID))(t)
	equal(t, "judged again", view.VerdictLine(results.Compare(current, history, nil), true), view.VerdictLine(stored, true))
	equal(t, "verdict", regressed.Verdict, string(results.Regressed))
}

func TestFormat3PendingWorkIsKept(t *testing.T) {
	f := upgrade(t, 3, `INSERT INTO requests (repo_id, pull, source, kind, comment_id, actor, body, head_sha, asked_at, received_at, known_head)
		VALUES (2463537433, 12, 'comment-9', 'comment', 9, 'maintainer', '/sweep cancel', '', 1000, 2000, 'c0de')`)
	ctx := t.Context()
	leases := map[int]*store.Lease{}
	var due []int
	for pull := 1; pull <= 15; pull++ {
		leases[pull] = f.acquire(oldRepo, store.Pull(pull), upgradedAt)
		if leases[pull] != nil {
			due = append(due, pull)
		}
	}
	if want := []int{3, 4, 6, 8, 9, 10, 11, 12, 13, 15}; !slices.Equal(due, want) {
		t.Fatalf("%v are due, want %v", due, want)
	}
	cancel := store.Request{
		Source: "comment-9", Kind: store.ByComment, CommentID: 9, Actor: "maintainer", Body: "/sweep cancel",
		AskedAt: time.UnixMilli(1000), ReceivedAt: time.UnixMilli(2000), KnownHead: "c0de",
	}
	equal(t, "undecided", must(f.UndecidedRequests(ctx, leases[12]))(t), []store.Request{cancel})
	equal(t, "undecided beside a queued sweep", must(f.UndecidedRequests(ctx, leases[13]))(t), nil)
	equal(t, "new baselines", []bool{leases[3].NewBaselines, leases[4].NewBaselines}, []bool{true, false})
	notices := must(f.OpenReplies(ctx, leases[4]))(t)
	if len(notices) != 1 || !notices[0].Attempted || !strings.Contains(notices[0].Body, "may not have started") {
		t.Errorf("the notice that was not posted: %+v", notices)
	}
	for lease, want := range map[*store.Lease]string{leases[15]: "run-5000000410-1", f.leaseOld(store.Subject{Kind: store.RepositorySubject}): "run-5000000411-1"} {
		runs := must(f.OwnRuns(ctx, lease))(t)
		if len(runs) != 1 || runs[0].Source() != want || runs[0].Workflow != ".github/workflows/run-sweep.yml" {
			t.Errorf("the runs to adopt on %s: %+v", lease.Subject, runs)
		}
	}
}

func TestFormat3RepositoryIsKept(t *testing.T) {
	f := upgrade(t, 3, `INSERT INTO timings VALUES (2463537433, 9, 'c', 'r', 'k', 'w', 60000000000, 1798895345000)`)
	ctx := t.Context()
	knownSince := time.UnixMilli(1798894780944)
	equal(t, "repositories", must(f.Repositories(ctx))(t), []store.Repository{{
		ID: oldRepo, Installation: 90210, Owner: "acme", Name: "benchmarks", URL: "https://github.example.com/acme/benchmarks",
		KnownSince: knownSince, CommandsSince: knownSince, SeenAt: time.UnixMilli(1798895434001),
	}})
	equal(t, "cursor", must(f.SyncCursor(ctx, oldRepo))(t), store.SyncCursor{
		Pulls: time.UnixMilli(1798895345000), Comments: time.UnixMilli(1798895344000), Runs: time.UnixMilli(1798895345000), OwnRuns: time.UnixMilli(1798895380997),
	})
	waiver := store.Waiver{By: "maintainer", Reason: "same build, new tag", Findings: []string{"7f3dc4f840a0e84a9fd96de7b0b3233e"}}
	equal(t, "waivers", must(f.Waivers(ctx, oldRepo, 2))(t), []store.Waiver{waiver})
	timing := sweep.Timing{JobID: 9, JobType: sweep.JobType{Class: "c", Runner: "r", Key: "k", Workload: "w"}, Duration: time.Minute}
	equal(t, "timings", must(f.Timings(ctx, oldRepo))(t), []sweep.Timing{timing})
	equal(t, "secret", string(must(f.Secret(ctx, "pages"))(t)), "7YTSLDS7LJ7M3O5ELKEGRO4AL5")
	equal(t, "scan", must(f.LastDeliveryScan(ctx, "quick"))(t), time.UnixMilli(1798895380921))
	equal(t, "delivered", must(f.Delivered(ctx, "0110b2bd-5eec-4711-def0-77dcbbee82a9"))(t), true)
}
