package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/gitlab"
)

// slowSpeed is that of the jobs and chains which --slow names.
const slowSpeed = 0.85

// historyLength is how many commits of the example have results. The bot reads that many runs at once.
const historyLength = 2

// clock is that of the simulated GitHub and of the bot.
type clock struct{ ahead atomic.Int64 }

func (c *clock) now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

// tick skips a second. Git tells no finer time, and a history is drawn in the order of its commits' times.
func (c *clock) tick() { c.ahead.Add(int64(time.Second)) }

// runners play the machines of the simulated GitHub and GitLab.
type runners struct {
	hub   *fake.GitHub
	lab   *simulated.GitLab
	clock *clock
	// Jobs and tests whose names hold these texts fail, or run slower.
	fail, slow string
	// failed has the GPUs whose tests have failed once, and so pass from then on.
	failed map[string]bool
	// nodes has the node on which the jobs of each label land, and ofPull the heads and test merges that open pull requests have had.
	nodes  map[string]string
	ofPull map[string]bool
	// tell is called with the name of each run before it is worked through.
	tell func(name, failure string)
}

// grant is the operator's settings that let a scene's repository start the simulated project.
func grant(lab *simulated.GitLab, s scene) (gitlab.Settings, error) {
	env := lab.Env(cmp.Or(s.repository.Repository, fake.Repository))
	return gitlab.SettingsFromEnv(func(name string) string { return env[name] })
}

func holds(name, text string) bool { return text != "" && strings.Contains(name, text) }

// outcome lets only a pull request's own code fail or be slow, and what has slipped into the default branch.
func (r runners) outcome(ofPull bool, attempt int) fake.Outcome {
	return fake.Outcome{
		Duration: func(fake.Job) time.Duration { return 12 * time.Minute },
		Node:     func(job fake.Job) string { return r.nodes[job.Label] },
		Fails:    func(job fake.Job) bool { return ofPull && holds(job.Name, r.fail) && attempt == 1 },
		Speed: func(job fake.Job) float64 {
			if ofPull && holds(job.Name, r.slow) || hasSlipped(job) {
				return slowSpeed
			}
			return 1
		},
	}
}

// finishAll ends every run and pipeline that is under way.
func (r runners) finishAll(state fake.State) (err error) {
	for _, pull := range state.PullRequests {
		if pull.Merged.IsZero() {
			r.ofPull[pull.HeadSHA] = true
			r.ofPull[pull.MergeSHA] = true
		}
	}
	for _, run := range state.Runs {
		if run.Status == fake.Completed {
			continue
		}
		r.tell(run.Title, run.Plan.Failure)
		err = errors.Join(err, r.hub.FinishRun(run.ID, r.outcome(r.ofPull[run.Plan.Commit], run.Attempt)))
	}
	for _, pipeline := range r.lab.State().Pipelines {
		if pipeline.Status() != simulated.Running && pipeline.Status() != simulated.Created {
			continue
		}
		r.tell(fmt.Sprintf("pipeline %d", pipeline.ID), "")
		for _, gpu := range pipeline.GPUs {
			var outcome simulated.Outcome
			if holds(gpu, r.slow) {
				outcome.Speed = slowSpeed
			}
			switch {
			case r.fail == "" || r.failed[gpu]:
			case holds(gpu, r.fail):
				outcome.Failed, r.failed[gpu] = []string{"_"}, true // Every test's id has one.
			default:
				outcome.Failed, r.failed[gpu] = []string{r.fail}, true
			}
			err = errors.Join(err, r.lab.Finish(pipeline.ID, outcome, gpu))
		}
	}
	return err
}

// makeHistory has the default branch measured on a few commits, so that there is something to compare with.
func (r runners) makeHistory(keys []string) error {
	for range historyLength {
		commit, err := r.measureNewCommit(keys)
		if err != nil {
			return err
		}
		if err := r.lab.Finish(r.lab.Schedule(map[string]string{"INSTALL_MODE": "source"}), simulated.Outcome{Commit: commit}); err != nil {
			return err
		}
	}
	return nil
}

// measureNewCommit adds a commit that changes no benchmark to the default branch, and runs some keys on it.
func (r runners) measureNewCommit(keys []string) (string, error) {
	r.clock.tick()
	commit, err := r.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: map[string]string{"NOTES.md": fmt.Sprintf("Commit %d\n", len(r.hub.State().Runs)+1)}})
	if err != nil {
		return "", err
	}
	run, err := r.hub.StartOwnSweep(fake.OwnSweep{Keys: keys})
	if err != nil {
		return "", err
	}
	return commit, r.hub.FinishRun(run, r.outcome(false, 1))
}
