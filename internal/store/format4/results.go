package format4

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"sweepbot/internal/matrix"
	"sweepbot/internal/results"
)

// linkResults gives a run's stored measurements their tasks. A run of format 1 has none stored yet.
func (c converter) linkResults(ctx context.Context, i int, matched results.Matched) error {
	type stored struct {
		position int
		results.Measurement
	}
	source := fmt.Sprint("actions/", c.runs[i].id)
	rows, err := query(ctx, c.tx, func(m *stored) []any { return []any{&m.position, &m.Key, document{&m.Labels}} },
		`SELECT position, config_key, labels FROM measurements WHERE repository = $1 AND source = $2`, c.resultsKey(), source)
	if err != nil {
		return err
	}
	if rows == nil {
		return c.storeResults(ctx, i, source, matched)
	}
	for _, m := range rows {
		jobs := slices.DeleteFunc(slices.Clone(c.plan.Orders[i].Jobs), func(j matrix.Job) bool { return j.Key != m.Key })
		var id string
		for _, point := range results.Match(jobs, []results.Row{m.Row}).Points {
			if point.Rows != nil || point.Evals != nil {
				id = jobTask(point.Job, 0, point.Conc, point.Evals != nil).id
			}
		}
		_, err := c.tx.ExecContext(ctx, `UPDATE measurements SET sweep_id = $4, run_number = $5, task_id = $6 WHERE repository = $1 AND source = $2 AND position = $3`,
			c.resultsKey(), source, m.position, c.id, i+1, id)
		if err != nil {
			return err
		}
	}
	return nil
}

func (c converter) storeResults(ctx context.Context, i int, source string, matched results.Matched) error {
	var all []results.Measurement
	for _, point := range matched.Points {
		for _, m := range point.Measurements() {
			m.TaskID = jobTask(point.Job, 0, point.Conc, m.Task() != "").id
			all = append(all, m)
		}
	}
	for position, m := range slices.Concat(all, results.Keyless(matched.Ambiguous), results.Keyless(matched.Unmatched)) {
		id, essence := m.Identity(), m.Essence()
		err := insert(ctx, c.tx, "measurements", row{
			"repository": c.resultsKey(), "source": source, "position": position, "standing": "proposed", "curve": id.Curve, "series": id.Series, "variant": id.Variant,
			"config_key": m.Key, "node": "", "fingerprint": "", "commit_sha": c.head, "commit_time": 0, "pull": c.pull, "url": c.runs[i].URL,
			"measured_at": c.runs[i].observedAt, "essence_labels": document{essence.Labels}, "essence_metrics": document{essence.Metrics},
			"labels": document{m.Labels}, "metrics": document{m.Metrics}, "sweep_id": c.id, "run_number": i + 1, "task_id": m.TaskID,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// updateEssences gives all rows the essence of format 4, which has more metrics, and
// its identity, in which a DWDP size tells points apart. It holds one source in memory at a time.
func updateEssences(ctx context.Context, tx *sql.Tx) error {
	type source struct{ repository, name string }
	type stored struct {
		position int
		results.Measurement
	}
	sources, err := query(ctx, tx, func(s *source) []any { return []any{&s.repository, &s.name} }, `SELECT DISTINCT repository, source FROM measurements`)
	if err != nil {
		return err
	}
	for _, s := range sources {
		rows, err := query(ctx, tx, func(m *stored) []any { return []any{&m.position, &m.Key, document{&m.Labels}, document{&m.Metrics}} },
			`SELECT position, config_key, labels, metrics FROM measurements WHERE repository = $1 AND source = $2`, s.repository, s.name)
		if err != nil {
			return err
		}
		for _, m := range rows {
			essence := m.Essence()
			_, err := tx.ExecContext(ctx, `
				UPDATE measurements SET variant = $4, essence_labels = $5, essence_metrics = $6 WHERE repository = $1 AND source = $2 AND position = $3`,
				s.repository, s.name, m.position, m.Identity().Variant, document{essence.Labels}, document{essence.Metrics})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
