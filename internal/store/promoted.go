package store

import (
	"context"

	"sweepbot/internal/results"
)

// BasesOfPromoted lists the commits that a merged pull request was based on when it measured what became baselines of a key.
func (s *Store) BasesOfPromoted(ctx context.Context, r Repository, key string, promoted results.Origin) ([]string, error) {
	return collect(ctx, s.db, scanValue[string], `
		SELECT s.base_sha FROM measurements m JOIN sweeps s ON s.id = m.sweep_id
		WHERE m.repository = $1 AND m.config_key = $2 AND m.config_key <> '' AND m.commit_sha = $3 AND m.pull = $4 AND m.pull <> 0 AND m.standing = 'default-branch'
		GROUP BY s.base_sha ORDER BY max(s.id) DESC`, r.ResultsKey(), key, promoted.Commit, promoted.Pull)
}
