package store

import (
	"context"
	"database/sql"
	"time"

	"sweepbot/internal/sweep"
)

// recentTimings is two full sweeps of a large repository.
const recentTimings = 4000

func timingColumns(t *sweep.Timing) columns {
	return columns{
		{"job_id", &t.JobID}, {"class", text{&t.Class}}, {"runner", text{&t.Runner}}, {"config_key", text{&t.Key}},
		{"workload", text{&t.Workload}}, {"nanoseconds", &t.Duration},
	}
}

// SaveTimings records how long jobs took, each once.
func (s *Store) SaveTimings(ctx context.Context, repo int64, timings []sweep.Timing, now time.Time) error {
	if len(timings) == 0 {
		return nil
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, timing := range timings {
			c := append(timingColumns(&timing), column{"repo_id", repo}, column{"recorded_at", at(now)})
			if err := exec(ctx, tx, c.insert("timings")+` ON CONFLICT DO NOTHING`, c.fields()...); err != nil {
				return err
			}
		}
		return nil
	})
}

// Timings lists those of a repository's latest jobs.
func (s *Store) Timings(ctx context.Context, repo int64) ([]sweep.Timing, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, t *sweep.Timing) error { return rows.Scan(timingColumns(t).fields()...) },
		`SELECT `+timingColumns(new(sweep.Timing)).names()+` FROM timings WHERE repo_id = $1 ORDER BY job_id DESC LIMIT $2`, repo, recentTimings)
}
