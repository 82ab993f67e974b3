package store

import (
	"context"
	"time"
)

const day = 24 * time.Hour

// RequestMemory is how long a request is remembered once it has been dealt with.
// Nothing older may be taken for a new one.
const RequestMemory = 35 * day

// Prune forgets what has served its purpose. Sweeps, waivers, acceptances, steps and results stay.
func (s *Store) Prune(ctx context.Context, now time.Time) error {
	for statement, age := range map[string]time.Duration{
		// GitHub can resend a delivery for 7 days at most.
		`DELETE FROM deliveries WHERE received_at < $1`:                                          8 * day,
		`DELETE FROM timings WHERE recorded_at < $1`:                                             180 * day,
		`DELETE FROM requests WHERE decided AND received_at < $1`:                                RequestMemory,
		`DELETE FROM replies WHERE NOT open AND sweep_id IS NULL AND created_at < $1`:            RequestMemory,
		`DELETE FROM own_runs WHERE done AND received_at < $1`:                                   RequestMemory,
		`DELETE FROM subjects WHERE kind = 'merge-group' AND due_at IS NULL AND created_at < $1`: RequestMemory,
	} {
		if _, err := s.db.ExecContext(ctx, statement, at(now.Add(-age))); err != nil {
			return err
		}
	}
	return nil
}
