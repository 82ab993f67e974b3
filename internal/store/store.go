// Package store keeps the bot's state in SQL: what is due, what was asked, every
// sweep with its runs and tasks, and the results. It decides nothing.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
)

// ErrNotFound means that there is no such row.
var ErrNotFound = errors.New("not on record")

// Store is an open database. It is safe for concurrent use.
type Store struct {
	db *sql.DB
	// name says which database this is, and holds no password.
	name string
	// listener tells the queue of new jobs. Only PostgreSQL has one.
	listener *pgxpool.Pool
}

func (s *Store) onPostgres() bool { return s.listener != nil }

// String names the database, without its password.
func (s *Store) String() string { return s.name }

// Close closes the database.
func (s *Store) Close() error {
	if s.onPostgres() {
		s.listener.Close()
	}
	return s.db.Close()
}

// CheckWritable commits a write like that of a webhook, and leaves nothing of it.
func (s *Store) CheckWritable(ctx context.Context) error {
	probe := "probe-" + rand.Text()
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := exec(ctx, tx, `INSERT INTO deliveries (guid, received_at) VALUES ($1, 0)`, probe); err != nil {
			return err
		}
		return exec(ctx, tx, `DELETE FROM deliveries WHERE guid = $1`, probe)
	})
}

// Secret returns a random value that is made once, and is the same for all replicas.
func (s *Store) Secret(ctx context.Context, name string) (secret []byte, err error) {
	err = s.db.QueryRowContext(ctx, `
		INSERT INTO secrets (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = secrets.value RETURNING value`,
		name, rand.Text()).Scan(&secret)
	return secret, err
}

// QueueDriver lets River keep its jobs in the same database.
func (s *Store) QueueDriver() riverdriver.Driver[*sql.Tx] {
	if s.onPostgres() {
		return riverdatabasesql.NewWithPgxListener(s.db, s.listener)
	}
	return riversqlite.New(s.db)
}

func (s *Store) transact(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit there is nothing to undo.
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// querier is a database or a transaction.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func exec(ctx context.Context, q querier, statement string, args ...any) error {
	_, err := q.ExecContext(ctx, statement, args...)
	return err
}

// one runs a query for a single value.
func one[T any](ctx context.Context, q querier, query string, args ...any) (value T, err error) {
	err = q.QueryRowContext(ctx, query, args...).Scan(&value)
	return value, err
}

func scanValue[T any](rows *sql.Rows, value *T) error { return rows.Scan(value) }

// changes runs a statement and reports whether it touched a row.
func changes(ctx context.Context, q querier, statement string, args ...any) (bool, error) {
	result, err := q.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	touched, err := result.RowsAffected()
	return touched > 0, err
}

// collect runs a query and scans each of its rows.
func collect[T any](ctx context.Context, q querier, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}
