package store

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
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
	if *m.Time = (time.Time{}); stored.Int64 != 0 {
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
