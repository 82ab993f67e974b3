package format4

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

// These types are what format 3 stored, as far as format 4 keeps it.

type oldSweep struct {
	repo, pull, subject              int64
	number                           int
	repository                       string
	source, line, head, branch, gate string
	queuedAt                         int64
	plan                             oldPlan
	course                           oldCourse
	comparison                       string
	verdict                          results.Verdict
	actor                            string
	askedAt, receivedAt, replyID     int64
	open, replyTried                 bool
	runs                             []oldRun
}

type oldCost struct {
	Jobs     int     `json:"jobs"`
	GPUHours float64 `json:"gpu_hours"`
}

type oldPlan struct {
	Purpose, Commit, Base, Workflow string
	Stacked, Forced                 bool
	RepoURL                         string `json:"repo_url"`
	OnOwnBranch                     bool   `json:"on_own_branch"`
	TokenInput                      string `json:"token_input"`
	AllNew                          bool   `json:"all_new"`
	Orders                          []oldOrder
	Extra, Dropped                  []matrix.Job
	Warnings                        []string
	LeftOut                         []string `json:"left_out"`
	Estimate                        struct {
		oldCost
		Duration        int64
		Learnt, Samples int
	}
	Prints map[string]struct{ Own string }
	Saved  []struct {
		Sweep   int
		Running bool
		Jobs    []matrix.Job
		GPU     string
	}
	SavedCost oldCost `json:"saved_cost"`
	Retries   int
}

type oldOrder struct {
	Backend, Title string
	Inputs         map[string]string
	Jobs           []matrix.Job
	Pipeline       json.RawMessage
	Canary         bool
	After          []int
}

type oldCourse struct {
	Holds         []string
	OverDay       bool      `json:"over_day"`
	ApprovedBy    string    `json:"approved_by"`
	WeighedAt     time.Time `json:"weighed_at"`
	Repeats       int
	Owed          oldCost
	Admissions    int
	LaterHead     string `json:"later_head"`
	Cancelled     string
	CancelledGPUs []string  `json:"cancelled_gpus"`
	RetryAskedAt  time.Time `json:"retry_asked_at"`
	Since         time.Time
	EndedAt       time.Time `json:"ended_at"`
	Quiet         bool
}

type oldRun struct {
	token, state           string
	id, sentAt, observedAt int64
	runEventAt, jobEventAt int64
	attempt                int
	oldOutcome
}

type oldOutcome struct {
	URL, Note, Conclusion string
	Done, Total           int
	Failed, Flaky         []json.RawMessage
	Harvest               struct {
		Rows     []results.Row
		Problems []string
	}
	Void, Stop, Outdated bool
	Ended, Passed        []int
	Nodes                map[string]string
	StopSentAt           time.Time `json:"stop_sent_at"`
	Chains               json.RawMessage
	StopChains           []string  `json:"stop_chains"`
	FailedBefore         []string  `json:"failed_before"`
	AutoRetries          int       `json:"auto_retries"`
	FirstSentAt          time.Time `json:"first_sent_at"`
}

func (r oldRun) unsent() bool { return r.state == "pending" || r.state == "again" }

func (r oldRun) active() bool {
	return r.state != "finished" && r.state != "rejected" && r.state != "lost"
}

func (r oldRun) neverRan() bool { return r.state == "rejected" || r.state == "lost" }

func loadSweep(ctx context.Context, tx *sql.Tx, key sweepKey) (*oldSweep, error) {
	s := &oldSweep{repo: key.repo, pull: key.pull, number: key.number}
	err := tx.QueryRowContext(ctx, `
		SELECT j.id, r.owner || '/' || r.name, s.source, s.line, s.head_sha, s.branch, s.gate, s.queued_at, s.plan, s.course, s.comparison,
			q.actor, q.asked_at, q.received_at, q.reply_id, q.open, q.reply_tried
		FROM old_sweeps s JOIN old_requests q ON q.repo_id = s.repo_id AND q.pull = s.pull AND q.source = s.source
		JOIN subjects j ON j.repo_id = s.repo_id AND j.name = 'pull ' || s.pull JOIN repositories r ON r.id = s.repo_id
		WHERE s.repo_id = $1 AND s.pull = $2 AND s.number = $3`, key.repo, key.pull, key.number).Scan(
		&s.subject, &s.repository, &s.source, &s.line, &s.head, &s.branch, &s.gate, &s.queuedAt, document{&s.plan}, document{&s.course}, &s.comparison,
		&s.actor, &s.askedAt, &s.receivedAt, &s.replyID, &s.open, &s.replyTried)
	if err != nil {
		return nil, err
	}
	var comparison results.Comparison
	if err := json.Unmarshal([]byte(s.comparison), &comparison); err != nil {
		return nil, err
	}
	s.verdict = comparison.Verdict()
	s.runs, err = query(ctx, tx, func(r *oldRun) []any {
		return []any{&r.token, &r.state, &r.id, &r.sentAt, &r.observedAt, &r.runEventAt, &r.jobEventAt, &r.attempt, document{&r.oldOutcome}}
	}, `
		SELECT token, state, coalesce(run_id, 0), sent_at, observed_at, run_event_at, job_event_at, attempt, outcome FROM old_runs
		WHERE repo_id = $1 AND pull = $2 AND sweep = $3 ORDER BY position`, key.repo, key.pull, key.number)
	if err == nil && (len(s.runs) == 0 || len(s.runs) != len(s.plan.Orders)) {
		return nil, fmt.Errorf("it has %d runs, and its plan has %d", len(s.runs), len(s.plan.Orders))
	}
	return s, err
}
