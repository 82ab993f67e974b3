package e2e

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/report"
)

// connect opens the bot's database from outside. The bot has registered the drivers.
func (w *world) connect() *sql.DB {
	w.Helper()
	driver, location := "sqlite", "file:"+w.database+"?_pragma=busy_timeout(10000)&_txlock=immediate"
	if strings.HasPrefix(w.database, "postgres") {
		driver, location = "pgx", w.database
	}
	db := must(sql.Open(driver, location))(w)
	w.Cleanup(func() { w.ok(db.Close()) })
	return db
}

const pullsPerHangingRepository = 6

// hangingRepositories adds three whose pull requests cannot be read, and returns once the bot knows of those.
func (w *world) hangingRepositories() (hubs []*fake.GitHub, answer func()) {
	w.Helper()
	var ends []func()
	answer = func() {
		for _, end := range ends {
			end()
		}
	}
	w.Cleanup(answer)
	for i := range 3 {
		hub := must(w.hub.AddRepository(w.Context(), fake.Options{Repository: fmt.Sprintf("slow%d/benchmarks", i), Files: examples.Base()}))(w)
		ends = append(ends, hub.Stall(fake.RouteGetPull))
		for n := range pullsPerHangingRepository {
			must(hub.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Files: map[string]string{"NOTES.md": fmt.Sprint(n)}}}))(w)
		}
		hubs = append(hubs, hub)
	}
	w.wait("the webhooks", fake.State.Delivered)
	return hubs, answer
}

func TestHealthyRepositoryIsServedWhileThreeHang(t *testing.T) {
	w := exampleWorld(t, nil)
	hanging, _ := w.hangingRepositories()
	w.openWith(examples.PullRequest())
	w.contains(w.sweep("/sweep", fake.Outcome{}), "10 of 10 points measured")
	for _, hub := range hanging {
		if abandoned := hub.State().Abandoned; abandoned > 0 {
			t.Errorf("it waited until %d requests of another had timed out", abandoned)
		}
		(&world{T: t, hub: hub}).faultsFired()
	}
}

func TestQueueHasOneWaitingJobForEachPullRequestThatHangs(t *testing.T) {
	w := exampleWorld(t, nil)
	hanging, answer := w.hangingRepositories()
	db := w.connect()
	// Each repository may have a job of its own too.
	most := len(hanging)*pullsPerHangingRepository + len(hanging) + 1
	// Each round gives every pull request a new reason for a job, and lasts as long as the bot takes to notice what is due.
	tick := time.Tick(time.Second)
	for range 5 {
		w.skew.Add(int64(time.Minute))
		for _, hub := range hanging {
			for pull := 1; pull <= pullsPerHangingRepository; pull++ {
				must(hub.Push(pull, fake.Change{Files: map[string]string{"NOTES.md": "Again\n"}}))(w)
			}
		}
		w.wait("the webhooks", fake.State.Delivered)
		<-tick
		var waiting int
		w.ok(db.QueryRowContext(t.Context(), `SELECT count(*) FROM river_job WHERE state IN ('available', 'scheduled', 'retryable', 'pending')`).Scan(&waiting))
		if waiting > most {
			t.Fatalf("%d jobs wait, want at most %d", waiting, most)
		}
	}
	for _, hub := range hanging {
		(&world{T: t, hub: hub}).faultsFired()
	}
	// Nothing is lost by that.
	answer()
	w.later(time.Hour)
	for _, hub := range hanging {
		(&world{T: t, hub: hub}).wait("the checks", func(s fake.State) bool {
			return !slices.ContainsFunc(s.PullRequests, func(p fake.PullRequest) bool { return s.Check(p.HeadSHA, report.CheckName).Conclusion != fake.Success })
		})
	}
}

func TestLongLineEditsEachCommentAFewTimes(t *testing.T) {
	const sweeps, editsEach = 24, 8
	w := exampleWorld(t, settings("budget: {active-sweeps: 1}\n"))
	var comments []int64
	var pulls []int
	for place := range sweeps {
		w.open(fake.NewPullRequest{Head: fake.Change{Files: map[string]string{"NOTES.md": fmt.Sprint(place)}}})
		pulls = append(pulls, w.pull)
		comments = append(comments, w.comment(fake.Maintainer, "/sweep "+forgottenKey+" --force --conc 8"))
		if place == 0 {
			w.reply(comments[place], "/actions/runs/")
		} else {
			w.reply(comments[place], fmt.Sprintf("place %d in line", place))
		}
	}
	for i := range sweeps {
		// The line moves no faster than the bot tells its head, so that no edits are saved by haste.
		for place := 1; place <= 2 && i+place < sweeps; place++ {
			w.pull = pulls[i+place]
			w.reply(comments[i+place], fmt.Sprintf("place %d in line", place))
		}
		w.pull = pulls[i]
		w.ok(w.hub.FinishRun(w.runs(i + 1)[i].ID, fake.Outcome{}))
		w.reply(comments[i], " finished: ")
	}
	w.idle()
	if edits := w.hub.State().Requests[fake.RouteEditComment]; edits > sweeps*editsEach {
		t.Errorf("%d edits for %d sweeps, want at most %d for each", edits, sweeps, editsEach)
	}
}
