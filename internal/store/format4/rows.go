package format4

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// row is a row of a new table, by the names of its columns.
type row map[string]any

func (r row) statement(table string) (string, []any) {
	names := slices.Sorted(maps.Keys(r))
	places := make([]string, len(names))
	values := make([]any, len(names))
	for i, name := range names {
		places[i] = fmt.Sprint("$", i+1)
		values[i] = r[name]
		// JSON could hold NUL, and PostgreSQL's text cannot.
		if text, ok := r[name].(string); ok {
			values[i] = strings.ReplaceAll(text, "\x00", "\ufffd")
		}
	}
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, strings.Join(names, ", "), strings.Join(places, ", ")), values
}

func insert(ctx context.Context, tx *sql.Tx, table string, rows ...row) error {
	for _, r := range rows {
		statement, values := r.statement(table)
		if _, err := tx.ExecContext(ctx, statement, values...); err != nil {
			return fmt.Errorf("fill %s: %w", table, err)
		}
	}
	return nil
}

// query scans each row of a query into the fields that fields lists.
func query[T any](ctx context.Context, tx *sql.Tx, fields func(*T) []any, statement string, args ...any) ([]T, error) {
	rows, err := tx.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

// document reads and writes a value as JSON text.
type document struct{ value any }

func (d document) Value() (driver.Value, error) {
	text, err := json.Marshal(d.value)
	return string(text), err
}

func (d document) Scan(column any) error {
	var stored sql.NullString
	if err := stored.Scan(column); err != nil {
		return err
	}
	return json.Unmarshal([]byte(stored.String), d.value)
}

func nullable(n int64) sql.NullInt64 { return sql.NullInt64{Int64: n, Valid: n != 0} }

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}
