package store_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"sweepbot/internal/store"
	"sweepbot/internal/testkit"
)

func openAndClose(t *testing.T, location string) error {
	db, err := store.Open(t.Context(), location)
	if err != nil {
		return err
	}
	return db.Close()
}

func TestPathIsNotReadAsAURL(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a file?with#odd%signs.db")
	succeed(t, openAndClose(t, path))
	_, err := os.Stat(path)
	succeed(t, err)
}

func TestReplicasStartTogether(t *testing.T) {
	location := testkit.Postgres(t)
	var replicas errgroup.Group
	for range 4 {
		replicas.Go(func() error { return openAndClose(t, location) })
	}
	succeed(t, replicas.Wait())
}

func TestNewerQueueIsRefusedBeforeAnythingIsMigrated(t *testing.T) {
	location := testkit.Database(t)
	succeed(t, execute(t, location, `CREATE TABLE river_migration (line TEXT, version BIGINT)`, `INSERT INTO river_migration VALUES ('main', 9999)`))
	if err := openAndClose(t, location); err == nil || !strings.Contains(err.Error(), "queue format 9999") {
		t.Errorf("got %v", err)
	}
	if execute(t, location, `SELECT 1 FROM goose_db_version`) == nil {
		t.Error("the refused database was written to")
	}
}

const newerFormat = `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`

func TestDatabaseOfANewerReleaseIsRefused(t *testing.T) {
	location := testkit.Database(t)
	succeed(t, openAndClose(t, location))
	succeed(t, execute(t, location, newerFormat))
	if err := openAndClose(t, location); err == nil || !strings.Contains(err.Error(), "upgrade sweepbot") {
		t.Errorf("got %v", err)
	}
}

func TestRefusedFileKeepsEveryByte(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sweepbot.db")
	succeed(t, openAndClose(t, path))
	succeed(t, execute(t, path, newerFormat, `PRAGMA journal_mode = DELETE`))
	before, err := os.ReadFile(path)
	succeed(t, err)
	refusal := openAndClose(t, path)
	if after, err := os.ReadFile(path); refusal == nil || err != nil || !bytes.Equal(before, after) {
		t.Errorf("the file was opened or changed: %v, %v", refusal, err)
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	// The socket's folder is empty, so even a URL that parses reaches no server.
	socket := "?host=" + t.TempDir()
	for _, location := range []string{
		"postgres://bot:hunter2@/db" + socket,
		"postgresql:///db" + socket + "&password=hunter2",
		"postgres://bot:a@hunter2@127.0.0.1/db",
		"postgres://bot:1/hunter2@127.0.0.1/db" + socket,
		"postgres://bot:hunter2/a@127.0.0.1/db",
		"postgres://bot:hunter2%zz@127.0.0.1/db",
		"mysql://bot:hunter2@127.0.0.1/db",
	} {
		if err := openAndClose(t, location); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", location, err)
		}
	}
}
