package gate

import (
	"fmt"
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/sweep"
)

// firstWith is the newest run whose flaw is this one.
func (p Pull) firstWith(flaw Flaw) (Run, bool) {
	at := slices.IndexFunc(p.Runs, func(r Run) bool { return p.FlawOf(r, p.Order) == flaw })
	if at < 0 {
		return Run{}, false
	}
	return p.Runs[at], true
}

// wayOn finds the cheapest step to a run that can be authorised. Told is the run that why has described, or 0.
func (p Pull) wayOn(why string, told int64) Readiness {
	if run, found := p.firstWith(Sound); found {
		return notReady(why+" "+p.describe(run, Sound, p.Order)+regressionNote(run.Regressed, run.Accepted), p.authorise(run))
	}
	if at := slices.IndexFunc(p.Runs, p.mayBeWorthFinishing); at >= 0 {
		return Readiness{State: Waiting, Why: why + " " + p.describe(p.Runs[at], Running, p.Order)}
	}
	if s := p.officialSweep(); s != nil {
		return awaitOfficial(why, s)
	}
	if p.SettingUp {
		return Readiness{State: Waiting, Why: why + " A run of the repository's own is setting up."}
	}
	runs := lists.Filter(p.Runs, func(r Run) bool { return r.Origin == OfThisPull && r.Tasks != nil })
	if runs == nil {
		return p.startOver(why)
	}
	newest := runs[0]
	flaw := p.FlawOf(newest, p.Order)
	if newest.ID != told {
		why += " " + p.describe(newest, flaw, p.Order)
	}
	switch {
	case flaw == Unverifiable:
		return Readiness{Unknown, why, checkByHand}
	case flaw == Incomplete && !newest.Conclusion.Passed(), flaw == Empty && newest.Conclusion.Failed():
		return notReady(why, Step{Text: fmt.Sprintf("re-run the failed jobs of run %d on GitHub, or push a fix", newest.ID)})
	}
	return p.startOver(why)
}

// officialSweep is the one that is next to start the repository's own run, or nil.
func (p Pull) officialSweep() *sweep.Sweep {
	active := lists.Filter(p.Sweeps, (*sweep.Sweep).AwaitsOwnRun)
	if active == nil {
		return nil
	}
	return lists.Prefer(active, func(s *sweep.Sweep) bool { return s.Status() != sweep.Held })[0]
}

func awaitOfficial(why string, s *sweep.Sweep) Readiness {
	if s.Status() == sweep.Held {
		return notReady(why, sweepStep(fmt.Sprint(" approve ", s.Number), "to let the run that counts start"))
	}
	return Readiness{State: Waiting, Why: fmt.Sprintf("%s Sweep %d is starting the run that counts.", why, s.Number)}
}

// startOver recommends a new run, or what has to come before one.
func (p Pull) startOver(why string) Readiness {
	if obstacle, found := p.labelObstacle(); found {
		return notReady(why+" "+obstacle.Why, obstacle.Next)
	}
	if failure := p.describeFailures(); failure != "" {
		return notReady(why+" "+failure, Step{Text: "push a fix; if that was chance, run those points again"})
	}
	return notReady(why, sweepStep(" official", "to start the run that counts"))
}
