package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"

	"sweepbot/internal/store/format4"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrationLock is the key of an advisory lock: "sweepbot" in ASCII.
const migrationLock int64 = 0x7377656570626f74

// schema is a database's two lines of migrations: ours, and the queue's.
type schema struct {
	store *Store
	ours  *goose.Provider
	queue *rivermigrate.Migrator[*sql.Tx]
}

func (s *Store) schema() (*schema, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	dialect := goose.DialectSQLite3
	if s.onPostgres() {
		dialect = goose.DialectPostgres
	}
	ours, err := goose.NewProvider(dialect, s.db, files, goose.WithGoMigrations(format4.Migration(dialect, s.QueueDriver())))
	if err != nil {
		return nil, err
	}
	queue, err := rivermigrate.New(s.QueueDriver(), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	return &schema{s, ours, queue}, err
}

// migrate brings the database to this release's format. Replicas take turns.
func (s *Store) migrate(ctx context.Context) error {
	m, err := s.schema()
	if err != nil {
		return err
	}
	if !s.onPostgres() {
		return m.upgrade(ctx)
	}
	// The transaction only holds the lock, and so frees it even if we are killed.
	return s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, migrationLock); err != nil {
			return err
		}
		return m.upgrade(ctx)
	})
}

func (m *schema) upgrade(ctx context.Context) error {
	if _, err := m.current(ctx); err != nil {
		return err
	}
	if !m.store.onPostgres() {
		// The file remembers this, so it waits until we know that the file is ours to change.
		if _, err := m.store.db.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
			return err
		}
	}
	// The queue goes first, since one of our migrations reads its jobs.
	if _, err := m.queue.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	_, err := m.ours.Up(ctx)
	return err
}

// used returns ErrEmpty unless some release has migrated the database.
func (m *schema) used(ctx context.Context) error {
	if !m.store.onPostgres() {
		// The first statement would make the file.
		if _, err := os.Stat(m.store.name); errors.Is(err, fs.ErrNotExist) {
			return ErrEmpty
		}
	}
	version, err := m.highest(ctx, goose.DefaultTablename, "version_id")
	if err == nil && version == 0 {
		return ErrEmpty
	}
	return err
}

// current reports whether every migration is applied. It writes nothing, and a
// format that this release does not know is an error.
func (m *schema) current(ctx context.Context) (bool, error) {
	ours, queue := m.ours.ListSources(), m.queue.AllVersions()
	current := true
	for _, line := range []struct {
		name, table, column string
		known               int64
	}{
		{"format", goose.DefaultTablename, "version_id", ours[len(ours)-1].Version},
		{"queue format", "river_migration", "version", int64(queue[len(queue)-1].Version)},
	} {
		found, err := m.highest(ctx, line.table, line.column)
		if err != nil {
			return false, err
		}
		if found > line.known {
			return false, fmt.Errorf("a newer release wrote it (%s %d, and this release knows %d); upgrade sweepbot", line.name, found, line.known)
		}
		current = current && found == line.known
	}
	return current, nil
}

// highest is the last version in a table of migrations, or 0 without that table.
func (m *schema) highest(ctx context.Context, table, column string) (version int64, err error) {
	exists, err := m.store.QueueDriver().GetExecutor().TableExists(ctx, &riverdriver.TableExistsParams{Table: table})
	if err != nil || !exists {
		return 0, err
	}
	err = m.store.db.QueryRowContext(ctx, `SELECT coalesce(max(`+column+`), 0) FROM `+table).Scan(&version)
	return version, err
}
