package actions

import (
	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/sweep"
)

// packWithCanaries adds runs for the smoke points, and then runs for the rest of each key, which wait for those.
func (p *packer) packWithCanaries(wants []plan.Want) error {
	canaries, err := p.packCanaries(wants)
	if err != nil {
		return err
	}
	canariesOf := map[string][]sweep.TaskID{}
	for _, task := range plan.BareTasks(canaries) {
		canariesOf[task.Key] = append(canariesOf[task.Key], task.ID)
	}
	for _, w := range wants {
		if !w.EvalsAlone() {
			w.Jobs = matrix.Subtract(w.Jobs, canaries)
		}
		for _, jobs := range byKey(w.Jobs) {
			first := len(p.runs)
			if err := p.pack(plan.Want{Jobs: jobs, Command: w.Command}); err != nil {
				return err
			}
			for i := first; i < len(p.runs); i++ {
				p.runs[i].after = canariesOf[jobs[0].Key]
			}
		}
	}
	return nil
}

// packCanaries gives each runner its own runs, so that none waits for another's hardware. It returns their jobs.
func (p *packer) packCanaries(wants []plan.Want) ([]matrix.Job, error) {
	for _, w := range wants {
		if w.EvalsAlone() {
			continue
		}
		w = w.WithoutEvals()
		for _, jobs := range byRunner(p.target.Impact.Head.Dialect.Smoke(w.Jobs, w.Command)) {
			if err := p.pack(plan.Want{Jobs: jobs, Command: w.Command}); err != nil {
				return nil, err
			}
		}
	}
	var canaries []matrix.Job
	for i, run := range p.runs {
		p.runs[i].Canary = true
		canaries = append(canaries, run.Jobs...)
	}
	return canaries, nil
}

func byKey(jobs []matrix.Job) [][]matrix.Job {
	return matrix.GroupBy(jobs, func(j matrix.Job) string { return j.Key })
}

func byRunner(jobs []matrix.Job) [][]matrix.Job {
	return matrix.GroupBy(jobs, func(j matrix.Job) string { return j.Runner })
}
