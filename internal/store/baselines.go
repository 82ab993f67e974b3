package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"
)

// AnnounceBaselines makes due the pull requests that may have been judged without the default branch's results
// of a commit: those that have measured its curves or keys since. A check goes by the present base,
// so those that measured them earlier have their checks made again, if they have one of this name.
func (s *Store) AnnounceBaselines(ctx context.Context, r Repository, commitTime time.Time, check string, now time.Time) error {
	measuredAlike := func(when string) string {
		return `SELECT id FROM subjects WHERE repo_id = $1 AND kind = $2 AND pull IN (
			SELECT pull FROM measurements m WHERE repository = $3 AND standing = 'proposed' AND ` + when + ` AND (
				EXISTS (SELECT 1 FROM measurements WHERE repository = $3 AND ` + ofDefaultBranch + ` AND curve = m.curve AND commit_time = $4) OR
				EXISTS (SELECT 1 FROM measurements WHERE repository = $3 AND ` + ofDefaultBranch + ` AND config_key = m.config_key AND config_key <> '' AND commit_time = $4)))`
	}
	since, err := collect(ctx, s.db, scanValue[int64], measuredAlike(`measured_at >= $4`), r.ID, PullSubject, r.ResultsKey(), at(commitTime))
	if err != nil {
		return err
	}
	const hasCheck = `pull IN (SELECT j.pull FROM check_verdicts v JOIN subjects j ON j.id = v.subject_id WHERE j.repo_id = $1 AND v.name = $5)`
	earlier, err := collect(ctx, s.db, scanValue[int64], measuredAlike(`measured_at < $4 AND `+hasCheck), r.ID, PullSubject, r.ResultsKey(), at(commitTime), check)
	if err != nil {
		return err
	}
	if err := s.wake(ctx, earlier, newChecks, now); err != nil {
		return err
	}
	return s.wake(ctx, since, newBaselines, now)
}

// AnnounceImport is AnnounceBaselines by a repository's name. One that the server does not know has nobody to tell.
func (s *Store) AnnounceImport(ctx context.Context, repository string, commitTime time.Time, check string, now time.Time) error {
	id, err := repositoryID(ctx, s.db, repository)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	return s.AnnounceBaselines(ctx, Repository{ID: id}, commitTime, check, now)
}

// Coverage says what has a baseline.
type Coverage struct {
	// Keys is sorted. It lacks a key that has never run, since imported rows name none.
	Keys []string
	// Series is the number of results.Identity's series, which is about that of points.
	Series int
	// Newest is the time of the newest commit.
	Newest time.Time
}

// BaselineCoverage says what has a baseline in a repository.
func (s *Store) BaselineCoverage(ctx context.Context, repository string) (Coverage, error) {
	const baselines = `FROM measurements WHERE repository = $1 AND ` + ofDefaultBranch
	owner, err := resultsKey(ctx, s.db, repository)
	if err != nil {
		return Coverage{}, err
	}
	var c Coverage
	err = s.db.QueryRowContext(ctx, `SELECT count(DISTINCT series), max(commit_time) `+baselines, owner).Scan(&c.Series, millis{&c.Newest})
	if err != nil {
		return Coverage{}, err
	}
	c.Keys, err = collect(ctx, s.db, scanValue[string], `
		SELECT DISTINCT config_key FROM measurements WHERE repository = $1 AND config_key <> ''
			AND (standing = 'default-branch' OR series IN (SELECT series `+baselines+` AND config_key = ''))`, owner)
	slices.Sort(c.Keys)
	return c, err
}
