package faults

import (
	"errors"
	"strings"
	"time"

	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
)

// runFleet moves the runs and pipelines on at random, and fails a quarter of their jobs and tests.
func (tr *trial) runFleet() {
	// Until a sweep has had to wait in line, the GPUs are busy elsewhere.
	tr.await(patience, func(s *scene) bool { return tr.lineFormed.Load() || len(s.commands) == tr.commandsInAll() })
	dice := dice(fleetDice)
	outcome := fake.Outcome{Fails: func(fake.Job) bool { return dice.IntN(4) == 0 }}
	for pause(tr.ctx, 500*time.Millisecond) {
		s := tr.latest.Load()
		for _, run := range s.Runs {
			var err error
			switch {
			case run.Status == fake.Completed, s.unwanted(slotOf(run).sweepID):
			case dice.IntN(6) == 0:
				err = tr.hub.FinishRun(run.ID, outcome)
			case dice.IntN(3) == 0:
				err = tr.hub.FinishJobsWith(run.ID, 1, outcome)
			}
			// The bot may have cancelled it since the scene was taken.
			if err != nil && !errors.Is(err, fake.ErrEnded) {
				tr.fail(err)
			}
		}
		for _, p := range s.lab.Pipelines {
			if p.Status() == simulated.Running && !s.unwanted(pipelineSlot(p).sweepID) && dice.IntN(3) == 0 {
				failed := pick(dice, []string{simulated.KimiShort}, nil, nil, nil)
				tr.ok(tr.lab.Advance(p.ID, gpu, pick(dice, "build", "report"), simulated.Outcome{Failed: failed}))
			}
		}
	}
}

// unwanted reports whether it is for the bot to cancel a sweep's runs. They would otherwise go on for ever.
func (s *scene) unwanted(id sweepID) bool {
	return !s.PullRequest(id.pull).Closed.IsZero() || strings.Contains(s.summaries[id].origin, "cancelled by")
}
