package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"
)

// Repository is what is on record of one. Only its ID never changes.
type Repository struct {
	ID, Installation int64
	Owner, Name, URL string
	// Removed means that the App is no longer installed on it.
	Private, Removed bool
	// KnownSince is when this database first heard of it, and CommandsSince when the App was last installed on it.
	KnownSince, CommandsSince time.Time
	// SeenAt is when GitHub last confirmed Private, and that the App is installed.
	SeenAt      time.Time
	LinkCutoffs []LinkCutoff
}

// LinkCutoff limits the links to pages that were given out before a repository went private or the App was removed.
type LinkCutoff struct {
	// NoticedAt is when that was noticed. Links from before it show only what was stored by VisibleUntil.
	NoticedAt    time.Time `json:"noticed_at"`
	VisibleUntil time.Time `json:"visible_until"`
}

// FullName is OWNER/NAME.
func (r Repository) FullName() string { return r.Owner + "/" + r.Name }

// ResultsKey is what its results are stored under.
func (r Repository) ResultsKey() string { return fmt.Sprint("#", r.ID) }

func (r *Repository) columns() columns {
	return columns{
		{"id", &r.ID}, {"installation_id", &r.Installation}, {"owner", &r.Owner}, {"name", &r.Name}, {"web_url", &r.URL},
		{"private", &r.Private}, {"removed", &r.Removed}, {"known_since", millis{&r.KnownSince}}, {"commands_since", millis{&r.CommandsSince}},
		{"seen_at", millis{&r.SeenAt}}, {"link_cutoffs", asJSON(&r.LinkCutoffs)},
	}
}

func loadRepositories(ctx context.Context, q querier, where string, args ...any) ([]Repository, error) {
	return collect(ctx, q, func(rows *sql.Rows, r *Repository) error { return rows.Scan(r.columns().fields()...) },
		`SELECT `+new(Repository).columns().names()+` FROM repositories `+where, args...)
}

// repositoryID finds a repository by its present or a former OWNER/NAME, or returns sql.ErrNoRows.
func repositoryID(ctx context.Context, q querier, name string) (int64, error) {
	return one[int64](ctx, q, `SELECT repo_id FROM repository_names WHERE name = $1`, strings.ToLower(name))
}

func loadRepository(ctx context.Context, q querier, id int64) (Repository, error) {
	found, err := loadRepositories(ctx, q, `WHERE id = $1`, id)
	if err != nil {
		return Repository{}, err
	}
	if found == nil {
		return Repository{}, ErrNotFound
	}
	return found[0], nil
}

// Repository returns one by its id, or ErrNotFound.
func (s *Store) Repository(ctx context.Context, id int64) (Repository, error) {
	return loadRepository(ctx, s.db, id)
}

// Repositories lists all that are on record.
func (s *Store) Repositories(ctx context.Context) ([]Repository, error) {
	return loadRepositories(ctx, s.db, `ORDER BY id`)
}

// UpdateRepository changes a repository's record, which for a new one has only its ID. Updates take turns.
func (s *Store) UpdateRepository(ctx context.Context, id int64, update func(Repository) Repository) (r Repository, err error) {
	hasNewName := false
	err = s.transact(ctx, func(tx *sql.Tx) error {
		err := exec(ctx, tx, `
			INSERT INTO repositories (id, installation_id, owner, name) VALUES ($1, 0, '', '') ON CONFLICT (id) DO UPDATE SET name = repositories.name`, id)
		if err != nil {
			return err
		}
		old, err := loadRepository(ctx, tx, id)
		if err != nil {
			return err
		}
		r = update(old)
		hasNewName = r.FullName() != old.FullName()
		if err := exec(ctx, tx, r.columns().update("repositories"), r.columns().fields()...); err != nil || r.Removed {
			return err
		}
		name := columns{{"name", strings.ToLower(r.FullName())}, {"repo_id", id}}
		if err := exec(ctx, tx, name.upsert("repository_names", 1), name.fields()...); err != nil {
			return err
		}
		return claimResults(ctx, tx, r.FullName(), r)
	})
	if err != nil || !hasNewName {
		return r, err
	}
	return r, s.claimRacingResults(ctx, r.FullName())
}

// SyncCursor is how far a repository has been searched for what no webhook told: the
// times of the newest things seen. They are zero before the first sync.
type SyncCursor struct {
	Pulls, Comments, Runs, OwnRuns time.Time
	// Ready is when the pull requests that are ready were last judged again.
	Ready time.Time
	// Tip is the default branch's commit that the pull requests' checks take into account, or "" if that is not known.
	Tip string
}

func (c *SyncCursor) columns(repo *int64) columns {
	return columns{
		{"id", repo}, {"pulls_seen", millis{&c.Pulls}}, {"comments_seen", millis{&c.Comments}}, {"runs_seen", millis{&c.Runs}},
		{"own_runs_seen", millis{&c.OwnRuns}}, {"ready_seen", millis{&c.Ready}}, {"tip_seen", &c.Tip},
	}
}

// SyncCursor returns a repository's.
func (s *Store) SyncCursor(ctx context.Context, repo int64) (cursor SyncCursor, err error) {
	c := cursor.columns(new(int64))
	err = s.db.QueryRowContext(ctx, `SELECT `+c.names()+` FROM repositories WHERE id = $1`, repo).Scan(c.fields()...)
	return cursor, err
}

// SaveSyncCursor stores how far a sync has come.
func (s *Store) SaveSyncCursor(ctx context.Context, repo int64, cursor SyncCursor) error {
	c := cursor.columns(&repo)
	return exec(ctx, s.db, c.update("repositories"), c.fields()...)
}
