package sweep

import (
	"fmt"
	"maps"
	"slices"

	"sweepbot/internal/matrix"
)

// Overlap is how much of a plan is already under way.
type Overlap struct {
	// Points of the plan's Total are being run by these sweeps.
	Points, Total int
	Sweeps        []*Sweep
}

// Whole reports whether starting the plan would run nothing new.
func (o Overlap) Whole() bool { return o.Points == o.Total }

// effort is one point, run in one way.
type effort struct {
	key, image, model, runner string
	shape                     matrix.Shape
	conc                      int
	eval                      bool
	// inputs are those that can change what is measured.
	inputs string
}

func efforts(order Order) []effort {
	// The test merge in ref changes whenever the base branch moves, so the head stands for the code.
	inputs := maps.Clone(order.Inputs)
	maps.DeleteFunc(inputs, func(name, _ string) bool {
		return slices.Contains([]string{inputCommand, inputJobs, inputRef, "fail-fast"}, name)
	})
	var all []effort
	for _, job := range order.Jobs {
		add := func(concs []int, eval bool) {
			for _, conc := range concs {
				all = append(all, effort{job.Key, job.Image, job.Model, job.Runner, job.Shape, conc, eval, fmt.Sprint(inputs)})
			}
		}
		if add(job.EvalConcs(), true); !job.EvalOnly {
			add(job.Concs, false)
		}
	}
	return all
}

// Overlap compares the plan with the unfinished runs of sweeps of the same head.
func (p *Plan) Overlap(head string, sweeps []*Sweep) Overlap {
	running := map[effort]*Sweep{}
	for _, s := range sweeps {
		for i, run := range s.Runs {
			if s.Head == head && run.Active() {
				for _, e := range efforts(s.Plan.Orders[i]) {
					running[e] = s
				}
			}
		}
	}
	var overlap Overlap
	for _, order := range p.Orders {
		for _, e := range efforts(order) {
			overlap.Total++
			if s := running[e]; s != nil {
				overlap.Points++
				if !slices.Contains(overlap.Sweeps, s) {
					overlap.Sweeps = append(overlap.Sweeps, s)
				}
			}
		}
	}
	return overlap
}

// Warning tells of a partial overlap.
func (o Overlap) Warning() string {
	return fmt.Sprintf("%d of these %d points are also running in an earlier sweep.", o.Points, o.Total)
}
