package format4

import "context"

// oldCharge is what one admission of a sweep was expected to cost.
type oldCharge struct {
	oldCost
	chargedAt int64
}

// convertCosts gives each unsent run its own cost, which is charged at admission and refunded if the run is dropped.
// It returns the rest of each charge, with its time, as a run that a retry has replaced. Such a run is not shown.
func (c converter) convertCosts(ctx context.Context, runs []newRun) ([]newRun, error) {
	charges, err := query(ctx, c.tx, func(o *oldCharge) []any { return []any{&o.Jobs, &o.GPUHours, &o.chargedAt} },
		`SELECT jobs, gpu_hours, charged_at FROM charges WHERE repo_id = $1 AND pull = $2 AND sweep = $3 ORDER BY admission`, c.repo, c.pull, c.number)
	if err != nil {
		return nil, err
	}
	var unsent []newRun
	for i, run := range c.runs {
		if run.unsent() {
			unsent = append(unsent, runs[i])
		}
	}
	switch {
	case c.gate != "open":
		shareCost(c.course.Owed, unsent)
	case len(charges) > 0:
		last := &charges[len(charges)-1]
		last.oldCost = shareCost(last.oldCost, unsent)
		for _, run := range unsent {
			run.row["admitted_at"] = last.chargedAt
		}
	}
	var replaced []newRun
	for i, charge := range charges {
		replaced = append(replaced, newRun{row: row{
			"sweep_id": c.id, "position": len(runs) + i, "repo_id": c.repo, "backend": c.plan.Orders[0].Backend, "number": 0, "status": "replaced",
			"jobs": charge.Jobs, "gpu_hours": charge.GPUHours, "admitted_at": charge.chargedAt,
		}})
	}
	return replaced, nil
}

// shareCost gives each run the cost of its waiting tasks, as far as a total goes. It returns what is left.
func shareCost(total oldCost, runs []newRun) oldCost {
	for _, run := range runs {
		jobs := map[int]bool{}
		hours := 0.0
		for _, t := range run.tasks {
			if t.status == "waiting" {
				jobs[t.job] = true
				hours += t.gpuHours
			}
		}
		share := oldCost{min(len(jobs), total.Jobs), min(hours, total.GPUHours)}
		run.row["jobs"] = share.Jobs
		run.row["gpu_hours"] = share.GPUHours
		total.Jobs -= share.Jobs
		total.GPUHours -= share.GPUHours
	}
	return total
}
