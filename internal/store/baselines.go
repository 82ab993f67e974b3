package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

// rechecksPerMinute spreads the checks that nobody waits for, to spare GitHub's rate limit.
const rechecksPerMinute = 10

// ResultsCheck is the check that goes by results, and the highest severity at which it passes.
type ResultsCheck struct {
	Name         string
	WorstPassing int
}

// AnnounceBaselines makes due the pull requests that may have been judged without the default branch's results
// of a commit: those that these bear on, and that have measured since. A check goes by the present base,
// so those that measured earlier have their checks made again, if they have one of this name.
// It also has the histories that these results extend searched for steps.
func (s *Store) AnnounceBaselines(ctx context.Context, r Repository, commitTime time.Time, check ResultsCheck, now time.Time) error {
	baselines, err := s.curvesOf(ctx, `repository = $1 AND `+ofDefaultBranch+` AND commit_time = $2`, r.ResultsKey(), at(commitTime))
	if err != nil || len(baselines) == 0 {
		return err
	}
	if err := s.requestStepSearches(ctx, r, commitTime, now); err != nil {
		return err
	}
	pulls, err := s.measuredPulls(ctx, r, commitTime, check.Name)
	if err != nil {
		return err
	}
	for _, p := range pulls {
		concerned, err := s.concernsOf(ctx, r, p)
		if err != nil {
			return err
		}
		if len(results.BearingOn(concerned, baselines)) == 0 {
			continue
		}
		cause := newBaselines
		if p.measuredAt.Before(commitTime) {
			cause = newChecks
		}
		if err := markDue(ctx, s.db, p.subject, cause, now); err != nil {
			return err
		}
	}
	return s.recheckPassing(ctx, r, check, now)
}

// measuredPull is a pull request with results, and the time of its latest.
type measuredPull struct {
	subject    int64
	number     int
	measuredAt time.Time
}

// measuredPulls lists those that have measured since a time, or have a check of this name.
func (s *Store) measuredPulls(ctx context.Context, r Repository, since time.Time, check string) ([]measuredPull, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, p *measuredPull) error {
		return rows.Scan(&p.subject, &p.number, millis{&p.measuredAt})
	}, `
		SELECT j.id, j.pull, m.latest FROM subjects j
		JOIN (SELECT pull, max(measured_at) AS latest FROM measurements WHERE repository = $3 AND standing = 'proposed' GROUP BY pull) m ON m.pull = j.pull
		WHERE j.repo_id = $1 AND j.kind = $2 AND (m.latest >= $4 OR j.id IN (SELECT subject_id FROM check_verdicts WHERE name = $5))`,
		r.ID, PullSubject, r.ResultsKey(), at(since), check)
}

// concernsOf is what a pull request's baselines are looked up by: the curves that it has measured, and the points that its sweeps drop.
func (s *Store) concernsOf(ctx context.Context, r Repository, p measuredPull) ([]results.Measurement, error) {
	measured, err := s.curvesOf(ctx, `repository = $1 AND standing = 'proposed' AND pull = $2`, r.ResultsKey(), p.number)
	if err != nil {
		return nil, err
	}
	dropped, err := collect(ctx, s.db, func(rows *sql.Rows, jobs *[]matrix.Job) error { return rows.Scan(asJSON(jobs)) },
		`SELECT DISTINCT dropped FROM sweeps WHERE subject_id = $1`, p.subject)
	return slices.Concat(measured, results.ExpectedOf(slices.Concat(dropped...))), err
}

// curvesOf has the labels of one result for each curve and key that meet a condition.
func (s *Store) curvesOf(ctx context.Context, where string, args ...any) ([]results.Measurement, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, m *results.Measurement) error { return rows.Scan(&m.Key, asJSON(&m.Labels)) },
		`SELECT config_key, min(essence_labels) FROM measurements WHERE `+where+` GROUP BY curve, config_key`, args...)
}

// recheckPassing has every passing check made again. One may rest on dropped points that no sweep has on record.
func (s *Store) recheckPassing(ctx context.Context, r Repository, check ResultsCheck, now time.Time) error {
	subjects, err := collect(ctx, s.db, scanValue[int64], `
		SELECT j.id FROM check_verdicts v JOIN subjects j ON j.id = v.subject_id
		WHERE j.repo_id = $1 AND v.name = $2 AND v.severity <= $3 ORDER BY j.pull DESC`, r.ID, check.Name, check.WorstPassing)
	if err != nil {
		return err
	}
	for i, subject := range subjects {
		due := now.Add(time.Duration(i/rechecksPerMinute) * time.Minute)
		if err := markDue(ctx, s.db, subject, newChecks, due); err != nil {
			return err
		}
	}
	return nil
}

// AnnounceImport is AnnounceBaselines by a repository's name. One that the server does not know has nobody to tell.
func (s *Store) AnnounceImport(ctx context.Context, repository string, commitTime time.Time, check ResultsCheck, now time.Time) error {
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
