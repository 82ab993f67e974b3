package store_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"sweepbot/internal/store"
	"sweepbot/internal/testkit"
)

func TestBackupDuringWritesHoldsWholeTransactions(t *testing.T) {
	const backups, mostEvents = 5, 100_000
	folder := t.TempDir()
	source := filepath.Join(folder, "sweepbot.db")
	f := openAt(t, source)
	f.name(repoID, repository)
	receive := func(pull int) error {
		_, err := f.Receive(t.Context(), fmt.Sprint(pull), store.Event{Repo: repoID, Subject: store.Pull(pull)}, noon)
		return err
	}
	succeed(t, receive(1))
	writing, stop := context.WithCancel(t.Context())
	defer stop()
	var writer errgroup.Group
	writer.Go(func() error {
		for pull := 2; pull < mostEvents && writing.Err() == nil; pull++ {
			if err := receive(pull); err != nil {
				return err
			}
		}
		return nil
	})
	for i := range backups {
		target := filepath.Join(folder, fmt.Sprint("copy", i))
		succeed(t, store.Backup(t.Context(), source, target))
		copied, err := sql.Open("sqlite", target)
		succeed(t, err)
		var deliveries, pulls int
		err = copied.QueryRowContext(t.Context(), `SELECT (SELECT count(*) FROM deliveries), (SELECT count(*) FROM subjects)`).Scan(&deliveries, &pulls)
		succeed(t, errors.Join(err, copied.Close()))
		if deliveries == 0 || deliveries != pulls {
			t.Errorf("the copy has %d deliveries and %d pull requests", deliveries, pulls)
		}
	}
	stop()
	succeed(t, writer.Wait())
}

func TestRefusedBackupLeavesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, openAndClose(t, "sweepbot.db"))
	succeed(t, os.WriteFile("notes.txt", []byte("These are not a database."), 0o600))
	for _, c := range []struct{ source, target, want string }{
		{"sweepbot.db", "notes.txt", "never overwrites"},
		{"sweepbot.db", "sweepbot.db", "never overwrites"},
		{"sweepbot.db", "absent/copy.db", "absent/copy.db"},
		{"absent.db", "copy.db", "--database"},
		{"notes.txt", "copy.db", "not a database"},
		{"postgres://127.0.0.1/sweepbot", "copy.db", "pg_dump"},
	} {
		if err := store.Backup(t.Context(), c.source, c.target); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s to %s: %v", c.source, c.target, err)
		}
	}
	files, _ := filepath.Glob("*")
	if notes, _ := os.ReadFile("notes.txt"); len(files) != 2 || string(notes) != "These are not a database." {
		t.Errorf("the folder has %q, and the notes read %q", files, notes)
	}
}

// oldFormat makes a database look as if no migration but the first had run.
var oldFormat = []string{`DELETE FROM goose_db_version WHERE version_id > 1`, `DELETE FROM river_migration WHERE version > 1`}

func TestBackupMigratesNeitherSide(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, openAndClose(t, "old.db"))
	succeed(t, execute(t, "old.db", oldFormat...))
	succeed(t, store.Backup(t.Context(), "old.db", "copy.db"))
	for _, path := range []string{"old.db", "copy.db"} {
		if _, err := store.OpenCurrent(t.Context(), path); !errors.Is(err, store.ErrOutdated) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestOpenCurrentChangesNothing(t *testing.T) {
	location := testkit.Database(t)
	expectTwice := func(want error) {
		t.Helper()
		for range 2 {
			db, err := store.OpenCurrent(t.Context(), location)
			if !errors.Is(err, want) {
				t.Fatalf("got %v, want %v", err, want)
			}
			if err == nil {
				succeed(t, db.Close())
			}
		}
	}
	expectTwice(store.ErrEmpty)
	succeed(t, openAndClose(t, location))
	expectTwice(nil)
	succeed(t, execute(t, location, oldFormat...))
	expectTwice(store.ErrOutdated)
}
