package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup writes a copy of the SQLite database at location, as of one moment, to
// a new file. A server may be writing meanwhile. Any release's format is copied as it is.
func Backup(ctx context.Context, location, target string) error {
	if isPostgres(location) {
		return errors.New("this copies SQLite only; for PostgreSQL, run pg_dump --format=custom --file=FILE URL")
	}
	s, err := openExisting(ctx, location, func(*schema) error { return nil })
	if errors.Is(err, ErrEmpty) {
		return fmt.Errorf("%w; name the server's with --database", err)
	}
	if err != nil {
		return err
	}
	defer s.Close()

	// Claiming the name first is what keeps a file from being overwritten.
	claim, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and a backup never overwrites; name a new file", target)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(claim.Close(), s.copyTo(ctx, target)); err != nil {
		return errors.Join(fmt.Errorf("write %s: %w", target, err), os.Remove(target))
	}
	return nil
}

// copyTo replaces target only with a whole copy.
func (s *Store) copyTo(ctx context.Context, target string) error {
	target, err := filepath.Abs(target) // SQLite would read a leading "file:" as a URL.
	if err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(target), filepath.Base(target)+".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	_, err = s.db.ExecContext(ctx, `VACUUM INTO $1`, partial.Name())
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), target)
}
