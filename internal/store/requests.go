package store

import (
	"context"
	"database/sql"
	"time"

	"sweepbot/internal/checks"
)

// RequestKind is how a person asked.
type RequestKind string

// The kinds of request.
const (
	ByComment RequestKind = "comment"
	ByLabel   RequestKind = "label"
	ByButton  RequestKind = "button"
)

// Request is one thing that a person asked for.
type Request struct {
	// Source is the same each time that the same request is delivered.
	Source    string
	Kind      RequestKind
	CommentID int64
	Actor     string
	// Body is the comment, the label's name or the button's command.
	Body string
	// Head is the commit that a label or button was meant for. A comment names none.
	Head    string
	AskedAt time.Time

	ReceivedAt time.Time
	// Seen means that the bot has reacted to the comment.
	Seen bool
	// Answer is the reply to a request that starts no sweep, once it is decided.
	Answer string
	// Sweep is the number of the sweep that the request started, or 0.
	Sweep int
	Reply Reply
}

// Reply is the one comment that answers a request.
type Reply struct {
	// Tried means that the comment may exist although its ID is not known.
	Tried bool
	ID    int64
	// Stage stands for what the comment last showed.
	Stage string
}

// OpenRequests lists the requests of a pull request that need attention, in
// the order in which they were made. News of its run, or a late run, opens one again.
func (s *Store) OpenRequests(ctx context.Context, id PullID, lostSince time.Time) ([]Request, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, r *Request) error {
		return rows.Scan(&r.Source, &r.Kind, &r.CommentID, &r.Actor, &r.Body, &r.Head, millis{&r.AskedAt}, millis{&r.ReceivedAt},
			&r.Seen, &r.Answer, &r.Sweep, &r.Reply.Tried, &r.Reply.ID, &r.Reply.Stage)
	}, `
		SELECT q.source, kind, comment_id, actor, body, q.head_sha, asked_at, received_at,
			seen, answer, coalesce(s.number, 0), reply_tried, reply_id, reply_stage
		FROM requests q LEFT JOIN sweeps s USING (repo_id, pull, source)
		WHERE q.repo_id = $1 AND q.pull = $2 AND (open OR EXISTS (
			SELECT 1 FROM runs r WHERE r.repo_id = $1 AND r.pull = $2 AND r.sweep = s.number
				AND (run_id IS NOT NULL AND run_event_at >= observed_at OR state = 'lost' AND sent_at > $3)))
		ORDER BY asked_at, comment_id, received_at`, id.Repo, id.Number, at(lostSince))
}

// SaveRequest stores a request's answer and reply, and whether it is still open.
func (s *Store) SaveRequest(ctx context.Context, id PullID, r Request, open bool) error {
	_, err := s.db.ExecContext(ctx, `
		UPDATE requests SET open = $4, answer = $5, reply_tried = $6, reply_id = $7, reply_stage = $8, seen = $9
		WHERE repo_id = $1 AND pull = $2 AND source = $3`,
		id.Repo, id.Number, r.Source, open, r.Answer, r.Reply.Tried, r.Reply.ID, r.Reply.Stage, r.Seen)
	return err
}

// Waiver is a waiver on record.
type Waiver struct {
	checks.Waiver
	// Label is set where the waiver holds only while the pull request has that label.
	Label string
}

// AddWaiver records the waiver that a request gave, once, and makes the check due.
func (s *Store) AddWaiver(ctx context.Context, l *Lease, source string, w Waiver) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO waivers (repo_id, pull, source, label, reason, findings) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
			l.Repo, l.Number, source, w.Label, w.Reason, asJSON(&w.Findings))
		if err == nil {
			_, err = tx.ExecContext(ctx, `UPDATE pulls SET checked_cues = 0 WHERE repo_id = $1 AND number = $2`, l.Repo, l.Number)
		}
		l.CheckDue = true
		return err
	})
}

// Waivers lists a pull request's waivers, oldest first.
func (s *Store) Waivers(ctx context.Context, id PullID) ([]Waiver, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, w *Waiver) error {
		return rows.Scan(&w.By, &w.Label, &w.Reason, asJSON(&w.Findings))
	}, `
		SELECT actor, label, reason, findings FROM waivers JOIN requests USING (repo_id, pull, source)
		WHERE repo_id = $1 AND pull = $2 ORDER BY asked_at, received_at`, id.Repo, id.Number)
}
