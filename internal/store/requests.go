package store

import (
	"context"
	"database/sql"
	"time"

	"sweepbot/internal/sweep"
)

// RequestKind is how a person has asked for something.
type RequestKind string

// The kinds of request.
const (
	ByComment RequestKind = "comment"
	// ByReview is the body of a review, or one of its comments.
	ByReview RequestKind = "review"
	ByLabel  RequestKind = "label"
	ByButton RequestKind = "button"
	// ByPush is a push, for which the settings may name a command.
	ByPush RequestKind = "push"
)

// Request is one thing that a person has asked for. It gets one reply at most.
type Request struct {
	// Source is the same each time that the same request is delivered.
	Source    string
	Kind      RequestKind
	CommentID int64
	Actor     string
	// Body is the comment, the label's name or the button's command.
	Body string
	// Head is the commit that it was about. A comment names none.
	Head string
	// AskedAt is by GitHub's clock, and ReceivedAt by ours.
	AskedAt, ReceivedAt time.Time
	// KnownHead is the head that was on record when it arrived, if it came on time.
	KnownHead string
	// Acknowledged means that the bot has reacted to the comment.
	Acknowledged bool
	// Answered means that it had a reply when it was stored, as after a backup is restored. It starts nothing.
	Answered bool
}

func (r *Request) columns() columns {
	return columns{
		{"source", &r.Source}, {"kind", &r.Kind}, {"comment_id", &r.CommentID}, {"actor", &r.Actor}, {"body", text{&r.Body}}, {"head_sha", &r.Head},
		{"asked_at", millis{&r.AskedAt}}, {"received_at", millis{&r.ReceivedAt}}, {"known_head", &r.KnownHead}, {"acknowledged", &r.Acknowledged},
		{"answered", &r.Answered},
	}
}

// addRequest notes the head on record only for a request that is on time. For a late one it says nothing of the time before it.
func addRequest(ctx context.Context, q querier, subject int64, r Request, onTime bool, now time.Time) (err error) {
	r.ReceivedAt = now
	if onTime {
		r.KnownHead, err = one[string](ctx, q, `SELECT head_sha FROM subjects WHERE id = $1`, subject)
		if err != nil {
			return err
		}
	}
	c := append(r.columns(), column{"subject_id", subject})
	return exec(ctx, q, c.insert("requests")+` ON CONFLICT DO NOTHING`, c.fields()...)
}

func (s *Store) requests(ctx context.Context, where string, args ...any) ([]Request, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, r *Request) error { return rows.Scan(r.columns().fields()...) },
		`SELECT `+new(Request).columns().names()+` FROM requests WHERE subject_id = $1 AND `+where+` ORDER BY asked_at, comment_id, received_at`, args...)
}

// UndecidedRequests lists them in the order in which they were made.
func (s *Store) UndecidedRequests(ctx context.Context, l *Lease) ([]Request, error) {
	return s.requests(ctx, `NOT decided`, l.ID)
}

// DecidedAfter lists the requests that were made after one, and that have overtaken it.
func (s *Store) DecidedAfter(ctx context.Context, l *Lease, r Request) ([]Request, error) {
	return s.requests(ctx, `decided AND (asked_at > $2 OR asked_at = $2 AND comment_id > $3)`, l.ID, at(r.AskedAt), r.CommentID)
}

// ReopenRequest has a request decided again.
func (s *Store) ReopenRequest(ctx context.Context, l *Lease, r Request) error {
	return s.underLease(ctx, l, func(tx *sql.Tx) error { return setDecided(ctx, tx, l.ID, r.Source, false) })
}

func setDecided(ctx context.Context, q querier, subject int64, source string, decided bool) error {
	return exec(ctx, q, `UPDATE requests SET decided = $3 WHERE subject_id = $1 AND source = $2`, subject, source, decided)
}

// Acknowledge records that the bot has reacted to a request's comment.
func (s *Store) Acknowledge(ctx context.Context, l *Lease, r Request) error {
	return exec(ctx, s.db, `UPDATE requests SET acknowledged = TRUE WHERE subject_id = $1 AND source = $2`, l.ID, r.Source)
}

// Answer decides a request that starts no sweep. An answer of "" is silence.
// The sweeps that it has changed are stored with it, so that it takes effect once.
func (s *Store) Answer(ctx context.Context, l *Lease, r Request, answer string, changed ...*sweep.Sweep) error {
	return s.underLease(ctx, l, func(tx *sql.Tx) error {
		for _, w := range changed {
			if err := saveSweep(ctx, tx, l, w); err != nil {
				return err
			}
		}
		if err := setDecided(ctx, tx, l.ID, r.Source, true); err != nil || answer == "" {
			return err
		}
		return exec(ctx, tx, `
			INSERT INTO replies (subject_id, source, body, created_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (subject_id, source) DO UPDATE SET body = $3, open = TRUE`, l.ID, r.Source, text{&answer}, at(r.ReceivedAt))
	})
}

// CountReplies counts the requests of one person that have had a reply since a time, or will.
func (s *Store) CountReplies(ctx context.Context, l *Lease, actor string, since time.Time) (int, error) {
	return one[int](ctx, s.db, `
		SELECT count(*) FROM requests JOIN replies USING (subject_id, source) WHERE subject_id = $1 AND actor = $2 AND received_at > $3`, l.ID, actor, at(since))
}
