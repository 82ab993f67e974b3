package store_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riverqueue/river"

	"sweepbot/internal/backend"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

// These tests edit format3.sql into states that its scene lacks.

// prepend adds fields to a JSON column of a pull request's rows.
func prepend(table, column string, pull int, fields string) string {
	return fmt.Sprintf(`UPDATE %s SET %s = '{%s,' || substr(%[2]s, 2) WHERE pull = %[4]d`, table, column, fields, pull)
}

func TestUpgradeDoesNotCancelTheRetryOfACancelledChain(t *testing.T) {
	f := upgrade(t, 3, prepend("sweeps", "course", 6, `"cancelled_gpus":["GB300"]`))
	_, pending := f.sweeps(oldRepo, 6)[0].Runs[0].PendingStop(upgradedAt)
	equal(t, "a stop is pending", pending, false)
}

func TestUpgradeKeepsPendingCancellations(t *testing.T) {
	f := upgrade(t, 3, prepend("runs", "outcome", 6, `"stop_chains":["GB300"]`), prepend("runs", "outcome", 12, `"stop":true`))
	stop, _ := f.sweeps(oldRepo, 6)[0].Runs[0].PendingStop(upgradedAt)
	equal(t, "chains to stop", stop.Groups, []string{"GB300"})
	_, pending := f.sweeps(oldRepo, 12)[0].Runs[0].PendingStop(upgradedAt)
	equal(t, "the run is to stop", pending, true)
}

func TestUpgradeRestartsNoEndedSweep(t *testing.T) {
	f := upgrade(t, 3, prepend("sweeps", "plan", 2, `"retries":1`))
	s := f.sweeps(oldRepo, 2)[1]
	equal(t, "retried unasked", s.AutoRetry(backend.Offline()[s.Backend], upgradedAt), false)
	equal(t, "retried on request", must(s.Retry(sweep.Retry{Now: upgradedAt}, nil, backend.Offline()[s.Backend]))(t), 1)
}

func TestUpgradeKeepsReuse(t *testing.T) {
	old := writeFormat(t, 3)
	db := must(connect(old.location))(t)
	defer db.Close()
	var stored string
	succeed(t, db.QueryRowContext(t.Context(), `SELECT plan FROM sweeps WHERE pull = 2 AND number = 1`).Scan(&stored))
	var plan struct {
		Orders []struct {
			Jobs json.RawMessage `json:"jobs"`
		} `json:"orders"`
	}
	succeed(t, json.Unmarshal([]byte(stored), &plan))
	saved := fmt.Sprintf(`"saved":[{"sweep":1,"running":true,"jobs":%s}]`, plan.Orders[0].Jobs)
	succeed(t, execute(t, old.location, prepend("sweeps", "plan", 2, saved)+` AND number = 2`))

	sweeps := openAt(t, old.location).sweeps(oldRepo, 2)
	equal(t, "reused", len(sweeps[1].Reused), 2)
	equal(t, "reused without a result", sweeps[1].ReusedWithoutResult(sweeps), 0)
}

func TestUpgradeKeepsAReusedChain(t *testing.T) {
	f := upgrade(t, 3, `UPDATE requests SET pull = 5 WHERE pull = 6 AND kind = 'push'`,
		`INSERT INTO sweeps (repo_id, pull, number, source, line, head_sha, branch, plan)
			SELECT repo_id, 5, 2, 'push-1c604f064737ff06b3a10c20', line, head_sha, branch, plan FROM sweeps WHERE pull = 6`,
		`INSERT INTO runs (repo_id, pull, sweep, position, backend, branch, token, state, outcome)
			VALUES (2463537433, 5, 2, 0, 'gitlab', 'main', 'token', 'pending', '{}')`,
		prepend("sweeps", "plan", 5, `"saved":[{"sweep":1,"gpu":"GB200"}]`)+` AND number = 2`)
	sweeps := f.sweeps(oldRepo, 5)
	want := sweep.Reuse{Task: sweeps[0].Tasks()[0].ID, Kind: sweep.Test, Group: "GB200", Sweep: 1}
	equal(t, "reused", sweeps[1].Reused, []sweep.Reuse{want})
}

func TestUpgradeTakesNULInJSON(t *testing.T) {
	f := upgrade(t, 3, prepend("runs", "outcome", 12, `"note":"a\u0000b"`))
	equal(t, "note", f.sweeps(oldRepo, 12)[0].Runs[0].Note, "a\ufffdb")
}

func TestUpgradeTellsDWDPResultsApart(t *testing.T) {
	f := upgrade(t, 3, prepend("measurements", "labels", 0, `"dwdp_size":"4"`))
	current := must(f.TaskResults(t.Context(), f.sweeps(oldRepo, 2)[0].ID))(t)
	history := must(f.Baselines(t.Context(), "acme/benchmarks", current, time.Time{}, 0))(t)
	equal(t, "the size that comparisons see", history[0].Labels["dwdp_size"], "4")
}

func TestUpgradeKeepsImportsOfAnUnknownRepository(t *testing.T) {
	f := upgrade(t, 3, `UPDATE measurements SET repository = 'acme/other' WHERE source = 'actions/5000000002'`)
	f.name(2, "Acme/Other")
	found := f.allResults("#2")
	if len(found) != 2 || found[0].Standing != results.DefaultBranch {
		t.Errorf("got %+v", found)
	}
}

// oldJob is a job of format 3's queue.
type oldJob struct{ kind, args string }

func (j oldJob) Kind() string { return j.kind }

func (j oldJob) MarshalJSON() ([]byte, error) { return []byte(j.args), nil }

func mergeGroupJob(repo int64, head string, pull int) oldJob {
	return oldJob{"merge_group", fmt.Sprintf(`{"repo":{"id":%d,"installation":90210,"owner":"acme","name":"queued"},`+
		`"group":{"base":"ba5e","head":%q,"pull":%d,"default_branch":"main","repo_url":"https://github.example.com/acme/queued"}}`, repo, head, pull)}
}

func (old oldDatabase) jobs(t *testing.T) int {
	t.Helper()
	return len(must(old.queue.JobList(t.Context(), river.NewJobListParams()))(t).Jobs)
}

func TestUpgradeTurnsWaitingMergeGroupsIntoSubjects(t *testing.T) {
	const newRepo = 5
	old := writeFormat(t, 3)
	ctx := t.Context()
	must(old.queue.Insert(ctx, oldJob{"pull", `{"repo":2463537433,"number":12}`}, nil))(t)
	must(old.queue.Insert(ctx, mergeGroupJob(oldRepo, "c0de", 2), nil))(t)
	must(old.queue.Insert(ctx, mergeGroupJob(oldRepo, "c0de", 2), nil))(t)
	must(old.queue.Insert(ctx, mergeGroupJob(newRepo, "f00d", 0), &river.InsertOpts{ScheduledAt: time.Now().Add(time.Hour)}))(t)

	f := openAt(t, old.location)
	for repo, group := range map[int64]store.Subject{
		oldRepo: {Kind: store.MergeGroupSubject, Pull: 2, Head: "c0de", Base: "ba5e"},
		newRepo: {Kind: store.MergeGroupSubject, Head: "f00d", Base: "ba5e"},
	} {
		lease := f.acquire(repo, group, upgradedAt)
		if lease == nil || !lease.CheckDue || lease.Subject != group || lease.Repository.Installation != 90210 || lease.Repository.URL == "" {
			t.Errorf("%s: got %+v", group, lease)
		}
	}
	equal(t, "old jobs", old.jobs(t), 0)
}

func TestUpgradeTakesOverTheMergeGroupOfAKilledWorker(t *testing.T) {
	old := writeFormat(t, 3)
	must(old.queue.Insert(t.Context(), mergeGroupJob(oldRepo, "c0de", 2), nil))(t)
	succeed(t, execute(t, old.location, `UPDATE river_job SET state = 'running', attempt = 1`))
	if openAt(t, old.location).acquire(oldRepo, store.Subject{Kind: store.MergeGroupSubject, Head: "c0de"}, upgradedAt) == nil {
		t.Error("it is not due")
	}
}

// dump lists the rows of format 3's tables, and the format.
func dump(t *testing.T, location string) []string {
	t.Helper()
	db := must(connect(location))(t)
	defer db.Close()
	var lines []string
	for _, table := range []string{"pulls", "requests", "sweeps", "runs", "waivers", "repositories", "charges", "looks", "measurements", "goose_db_version"} {
		lines = append(lines, dumpTable(t, db, table)...)
	}
	slices.Sort(lines)
	return lines
}

func dumpTable(t *testing.T, db *sql.DB, table string) []string {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), `SELECT * FROM `+table) //nolint:gosec // The names are constants.
	succeed(t, err)
	defer rows.Close()
	values := make([]sql.NullString, len(must(rows.Columns())(t)))
	var fields []any
	for i := range values {
		fields = append(fields, &values[i])
	}
	var lines []string
	for rows.Next() {
		succeed(t, rows.Scan(fields...))
		lines = append(lines, fmt.Sprint(table, values))
	}
	succeed(t, rows.Err())
	return lines
}

func TestFailedUpgradeLeavesTheDatabaseAsItWas(t *testing.T) {
	old := writeFormat(t, 3, `UPDATE runs SET outcome = 'damaged' WHERE pull = 14`)
	must(old.queue.Insert(t.Context(), mergeGroupJob(oldRepo, "c0de", 2), nil))(t)
	before := dump(t, old.location)
	if err := openAndClose(t, old.location); err == nil || !strings.Contains(err.Error(), "sweep 1 of pull request 14") {
		t.Fatalf("got %v", err)
	}
	equal(t, "rows", dump(t, old.location), before)
	equal(t, "jobs", old.jobs(t), 1)

	succeed(t, execute(t, old.location, `UPDATE runs SET outcome = '{}' WHERE pull = 14`))
	equal(t, "status once repaired", openAt(t, old.location).sweeps(oldRepo, 14)[0].Status(), sweep.Held)
}
