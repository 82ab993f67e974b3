package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // Registers the driver.
)

// Open opens the database at location, which is a postgres:// URL or the path
// of a SQLite file, and migrates it. A missing file is made.
func Open(ctx context.Context, location string) (*Store, error) {
	s, err := connect(ctx, location)
	if err != nil {
		return nil, err
	}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open the database %s: %w", s, err), s.Close())
	}
	return s, nil
}

// The errors of OpenCurrent that the next start of the server fixes.
var (
	ErrEmpty    = errors.New("sweepbot has not used it yet")
	ErrOutdated = errors.New("an older release wrote it")
)

// OpenCurrent opens a database that is in this release's format. Unlike Open,
// it neither makes nor migrates one.
func OpenCurrent(ctx context.Context, location string) (*Store, error) {
	return openExisting(ctx, location, func(m *schema) error {
		current, err := m.current(ctx)
		if err == nil && !current {
			return ErrOutdated
		}
		return err
	})
}

// openExisting opens a database that some release has used, if it passes check.
func openExisting(ctx context.Context, location string, check func(*schema) error) (*Store, error) {
	s, err := connect(ctx, location)
	if err != nil {
		return nil, err
	}
	if err := s.checkSchema(ctx, check); err != nil {
		return nil, errors.Join(fmt.Errorf("the database %s: %w", s, err), s.Close())
	}
	return s, nil
}

func (s *Store) checkSchema(ctx context.Context, check func(*schema) error) error {
	m, err := s.schema()
	if err != nil {
		return err
	}
	if err := m.used(ctx); err != nil {
		return err
	}
	return check(m)
}

// connect prepares a pool, and does not yet touch the database.
func connect(ctx context.Context, location string) (*Store, error) {
	switch {
	case isPostgres(location):
		return connectPostgres(ctx, location)
	case location == "" || strings.Contains(location, "://"):
		return nil, errors.New("give --database the path of a SQLite file, or a postgres:// URL")
	}
	return connectSQLite(location)
}

func connectSQLite(path string) (*Store, error) {
	file, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// synchronous(FULL) makes an acknowledged webhook outlast a power cut.
	options := url.Values{"_txlock": {"immediate"}, "_pragma": {"busy_timeout(10000)", "synchronous(FULL)", "foreign_keys(1)"}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: filepath.ToSlash(file), RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, err
	}
	// A larger pool starves the queue's workers under write load. It follows that
	// nothing may use the pool while it holds a transaction or open rows.
	db.SetMaxOpenConns(1)
	return &Store{db: db, name: path}, nil
}
