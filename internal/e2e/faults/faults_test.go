package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/repo"
	"sweepbot/internal/testkit"
)

var (
	long = flag.Bool("long", false, "run the long form of the fault test")
	seed = flag.Uint64("seed", 1, "the seed of the fault test")
)

const (
	// resumeBound is the promise on how soon work resumes after a restart.
	resumeBound = 30 * time.Second
	// patience bounds a wait for the bot. It only matters when the test is failing.
	patience = 4 * time.Minute
	// glance is how often the state is read. Copying it at every change would starve the simulator.
	glance = 100 * time.Millisecond
)

// form is the size of a trial.
type form struct {
	pulls, commandsPerPull, kills int
	// activeSweeps is low enough for a line to form, and leaves room beside the
	// sweeps whose dispatch was swallowed, each of which keeps its place for ten minutes.
	activeSweeps int
}

func (f form) commandsInAll() int { return f.pulls * f.commandsPerPull }

func TestFaults(t *testing.T) {
	size := form{pulls: 12, commandsPerPull: 4, kills: 8, activeSweeps: 5}
	if *long {
		size = form{pulls: 50, commandsPerPull: 10, kills: 100, activeSweeps: 24}
	}
	tr := newTrial(t, size, fake.Options{})
	began := time.Now()
	tr.hub.SetChaos(fake.Chaos{Seed: *seed, Webhooks: 0.1, Requests: 0.03, BadReplies: 0.02})
	// GitLab gets far fewer requests, so more of them go wrong.
	tr.lab.SetChaos(simulated.Chaos{Seed: *seed, Requests: 0.06, BadReplies: 0.06})
	tr.stackDecks()

	var people sync.WaitGroup
	for number := 1; number <= size.pulls; number++ {
		people.Go(func() { tr.story(number) })
	}
	t.Cleanup(people.Wait)
	tr.background.Go(tr.runFleet)
	resumptions := tr.wreakHavoc()
	people.Wait()
	tr.settle()

	// Whatever the bot still holds back would show in one more pass over each pull request.
	tr.hub.SetChaos(fake.Chaos{})
	tr.lab.SetChaos(simulated.Chaos{})
	for number := 1; number <= size.pulls; number++ {
		tr.comment(number, fake.Maintainer, "/sweep status")
	}
	end := tr.settle()

	longest := slices.Max(resumptions)
	t.Logf("seed %d, replicas %d: %d processes killed, %d resumptions timed, in %.0f s",
		*seed, len(tr.bots.replicas), tr.bots.killed, len(resumptions), time.Since(began).Seconds())
	t.Log("\n" + tr.table(end, longest))
	t.Log(end.details())
	if *long && longest > resumeBound {
		t.Errorf("work took %s to resume after a restart, want at most %s", longest, resumeBound)
	}
	if len(end.Runs) < size.pulls/2 || len(end.lab.Pipelines) == 0 || tr.ambushes == 0 || !tr.lineFormed.Load() {
		t.Errorf("the trial shows too little: %d runs, %d pipelines, %d ambushes; a line formed: %t",
			len(end.Runs), len(end.lab.Pipelines), tr.ambushes, tr.lineFormed.Load())
	}
}

func (f form) files() map[string]string {
	files := testkit.With(examples.Base(), simulated.ExampleFiles())
	return testkit.With(files, map[string]string{repo.SettingsPath: simulated.ExampleSettings + fmt.Sprintf(`
labels:
  %s: /sweep --smoke --force
budget:
  jobs-per-day: 1000000
  gpu-hours-per-day: 1000000
  active-sweeps: %d
`, sweepLabel, f.activeSweeps)})
}

// The streams of dice. Those from 1 up are the pull requests'.
const (
	havocDice = -iota - 1
	deckDice
	fleetDice
)

func dice(stream int) *rand.Rand {
	return rand.New(rand.NewPCG(*seed, uint64(stream))) //nolint:gosec // It must be repeatable.
}

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

func upTo(dice *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(dice.Int64N(int64(limit)))
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
