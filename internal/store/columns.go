package store

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// millis reads and writes a time as milliseconds since 1970. The zero time is 0.
type millis struct{ *time.Time }

func at(t time.Time) millis { return millis{&t} }

func (m millis) Value() (driver.Value, error) {
	if m.IsZero() {
		return int64(0), nil
	}
	return m.UnixMilli(), nil
}

func (m millis) Scan(column any) error {
	var stored sql.NullInt64
	err := stored.Scan(column)
	*m.Time = time.Time{}
	if stored.Int64 != 0 {
		*m.Time = time.UnixMilli(stored.Int64)
	}
	return err
}

// document reads and writes a value as JSON text.
type document[T any] struct{ value *T }

func asJSON[T any](value *T) document[T] { return document[T]{value} }

func (d document[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(d.value)
	return string(text), err
}

func (d document[T]) Scan(column any) error {
	var stored sql.NullString
	if err := stored.Scan(column); err != nil {
		return err
	}
	return json.Unmarshal([]byte(stored.String), d.value)
}

// optional reads and writes a number that is NULL where it is 0.
type optional[T int | int64] struct{ value *T }

func orNull[T int | int64](value *T) optional[T] { return optional[T]{value} }

func (o optional[T]) Value() (driver.Value, error) {
	if *o.value == 0 {
		return nil, nil
	}
	return int64(*o.value), nil
}

func (o optional[T]) Scan(column any) error {
	var stored sql.NullInt64
	err := stored.Scan(column)
	*o.value = T(stored.Int64)
	return err
}

// raw reads and writes JSON that only a backend decodes. None is "".
type raw struct{ value *json.RawMessage }

func (r raw) Value() (driver.Value, error) { return string(*r.value), nil }

func (r raw) Scan(column any) error {
	var stored sql.NullString
	err := stored.Scan(column)
	if stored.String != "" {
		*r.value = json.RawMessage(stored.String)
	}
	return err
}

// text reads and writes what people have typed. PostgreSQL's text cannot hold NUL or invalid UTF-8.
type text struct{ value *string }

func (t text) Value() (driver.Value, error) {
	return strings.ToValidUTF8(strings.ReplaceAll(*t.value, "\x00", "\ufffd"), "\ufffd"), nil
}

func (t text) Scan(column any) error {
	var stored sql.NullString
	err := stored.Scan(column)
	*t.value = stored.String
	return err
}

// column pairs a column with a pointer to its field, so that one list serves to read and to write it.
type column struct {
	name  string
	field any
}

type columns []column

func (c columns) names() string {
	names := make([]string, len(c))
	for i, column := range c {
		names[i] = column.name
	}
	return strings.Join(names, ", ")
}

func (c columns) fields() []any {
	fields := make([]any, len(c))
	for i, column := range c {
		fields[i] = column.field
	}
	return fields
}

// insert is the statement that adds them to a table.
func (c columns) insert(table string) string {
	places := make([]string, len(c))
	for i := range c {
		places[i] = fmt.Sprint("$", i+1)
	}
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, c.names(), strings.Join(places, ", "))
}

// upsert is insert, and updates the row whose first keys columns are the same.
func (c columns) upsert(table string, keys int) string {
	var sets []string
	for _, column := range c[keys:] {
		sets = append(sets, column.name+" = excluded."+column.name)
	}
	return fmt.Sprintf("%s ON CONFLICT (%s) DO UPDATE SET %s", c.insert(table), c[:keys].names(), strings.Join(sets, ", "))
}

// update is the statement that sets all but the first, in the row whose first one is the same.
func (c columns) update(table string) string {
	var sets []string
	for i, column := range c[1:] {
		sets = append(sets, fmt.Sprintf("%s = $%d", column.name, i+2))
	}
	return fmt.Sprintf("UPDATE %s SET %s WHERE %s = $1", table, strings.Join(sets, ", "), c[0].name)
}
