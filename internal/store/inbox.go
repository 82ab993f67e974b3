package store

import (
	"context"
	"database/sql"
	"time"

	"sweepbot/internal/sweep"
)

// Repo is a repository as one installation of the App reaches it.
type Repo struct {
	ID           int64  `json:"id"`
	Installation int64  `json:"installation"`
	Owner        string `json:"owner"`
	Name         string `json:"name"`
}

// PullID names a pull request. It outlasts a renaming of its repository.
type PullID struct {
	Repo   int64 `json:"repo"`
	Number int   `json:"number"`
}

// Event is a webhook, reduced to what it means for pull requests. It is a cue
// to look at them again, and only its request is taken at its word.
type Event struct {
	Delivery string
	Repo     Repo

	// The event is about the pull request with this number. Where that is 0, it
	// is about the one that started RunID, or else those last checked at Commit.
	Pull   int
	RunID  int64
	Commit string

	// OfJob marks news of one of the run's jobs, rather than of the run.
	OfJob bool
	// Head is set by the events that tell the pull request's head.
	Head Head
	// Check asks for the changelog check, and Recheck for a new check run even if nothing differs.
	Check, Recheck bool
	Request        *Request
}

// Receive stores an event and calls enqueue with the pull requests that it
// concerns, in one transaction. A delivery that was stored before does nothing.
func (s *Store) Receive(ctx context.Context, event Event, now time.Time, enqueue func(*sql.Tx, []PullID) error) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		fresh, err := changes(ctx, tx, `INSERT INTO deliveries (guid, received_at) VALUES ($1, $2) ON CONFLICT DO NOTHING`, event.Delivery, at(now))
		if err != nil || !fresh {
			return err
		}
		pulls, err := concerned(ctx, tx, event, now)
		if err != nil {
			return err
		}
		for _, pull := range pulls {
			if err := cue(ctx, tx, pull, event, now); err != nil {
				return err
			}
		}
		return enqueue(tx, pulls)
	})
}

func scanPullID(rows *sql.Rows, id *PullID) error { return rows.Scan(&id.Repo, &id.Number) }

func concerned(ctx context.Context, tx *sql.Tx, event Event, now time.Time) ([]PullID, error) {
	repo := event.Repo.ID
	switch {
	case event.Pull != 0:
		return []PullID{{repo, event.Pull}}, nil
	case event.RunID != 0:
		return ownersOfRun(ctx, tx, event, now)
	case event.Commit != "":
		return collect(ctx, tx, scanPullID, `SELECT repo_id, number FROM pulls WHERE repo_id = $1 AND checked_sha = $2`, repo, event.Commit)
	}
	return nil, nil
}

// ownersOfRun notes the event on its run. A run that no sweep owns could be one
// that a sweep is still looking for.
func ownersOfRun(ctx context.Context, tx *sql.Tx, event Event, now time.Time) ([]PullID, error) {
	column := "run_event_at"
	if event.OfJob {
		column = "job_event_at"
	}
	pulls, err := collect(ctx, tx, scanPullID,
		`UPDATE runs SET `+column+` = $4 WHERE repo_id = $1 AND backend = $2 AND run_id = $3 RETURNING repo_id, pull`,
		event.Repo.ID, sweep.Actions, event.RunID, at(now))
	if err != nil || pulls != nil || event.OfJob {
		return pulls, err
	}
	return collect(ctx, tx, scanPullID, `SELECT DISTINCT repo_id, pull FROM runs WHERE repo_id = $1 AND state IN ('sending', 'lost')`, event.Repo.ID)
}

func cue(ctx context.Context, tx *sql.Tx, pull PullID, event Event, now time.Time) error {
	count := map[bool]int{true: 1}
	// A pull request first heard of through a comment has had no check yet.
	_, err := tx.ExecContext(ctx, `
		INSERT INTO pulls (repo_id, number, installation_id, owner, name, due_at, cues, check_cues, rechecks)
		VALUES ($1, $2, $3, $4, $5, $6, 1, 1, $8)
		ON CONFLICT (repo_id, number) DO UPDATE SET installation_id = $3, owner = $4, name = $5, due_at = $6,
			cues = pulls.cues + 1, check_cues = pulls.check_cues + $7, rechecks = pulls.rechecks + $8`,
		pull.Repo, pull.Number, event.Repo.Installation, event.Repo.Owner, event.Repo.Name,
		at(now), count[event.Check || event.Recheck], count[event.Recheck])
	if err == nil && event.Head.SHA != "" {
		err = saveHead(ctx, tx, pull, event.Head)
	}
	if r := event.Request; err == nil && r != nil {
		_, err = tx.ExecContext(ctx, `
			INSERT INTO requests (repo_id, pull, source, kind, comment_id, actor, body, head_sha, asked_at, received_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING`,
			pull.Repo, pull.Number, r.Source, r.Kind, r.CommentID, r.Actor, r.Body, r.Head, at(r.AskedAt), at(now))
	}
	return err
}

// Prune forgets the deliveries received before a time.
func (s *Store) Prune(ctx context.Context, before time.Time) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM deliveries WHERE received_at < $1`, at(before))
	return err
}
