package plan

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"sweepbot/internal/commands"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// Want is a set of jobs that run in one eval mode, which Command carries.
type Want struct {
	Jobs    []matrix.Job
	Command matrix.Command
}

// EvalsAlone reports whether the jobs run no benchmark.
func (w Want) EvalsAlone() bool { return w.Command.EvalsOnly || w.Command.AllEvals }

// WithoutEvals is the same jobs as benchmarks only.
func (w Want) WithoutEvals() Want { return Want{w.Jobs, noEvals.on(w.Command)} }

// selector works out what a command means on a target, whether or not the
// workflow can be told to run just that.
type selector struct {
	*Target
	command   *commands.Command
	generator matrix.Generator
}

// wanted is what a command means.
type wanted struct {
	wants []Want
	// allowed passes the filters that were typed. Where the bot chose fewer
	// points by itself, a plan may round up within it, but never beyond.
	allowed   []matrix.Job
	omissions []omission
}

// MaxJobs bounds one sweep. A full sweep of InferenceX has had up to 2,700 jobs.
const MaxJobs = 5000

func (t *Target) selectJobs(command *commands.Command) (wanted, error) {
	s := selector{t, command, t.Impact.Head.Lenient()}
	wants, allowed, err := s.wants()
	if err != nil {
		return wanted{}, s.reword(err)
	}
	total := 0
	for i, w := range wants {
		if command.Smoke {
			wants[i].Jobs = s.generator.Dialect.Smoke(w.Jobs, w.Command)
		}
		total += len(wants[i].Jobs)
	}
	if total > MaxJobs {
		return wanted{}, fmt.Errorf("that is %d jobs, and a sweep can have %d; narrow it", total, MaxJobs)
	}
	if s.generator.Dialect.AgenticEvals() == repo.AgenticEvalsOnRequest {
		wants = append(wants, agenticEvals(wants)...)
	}
	return s.withoutBroken(wanted{wants: withJobs(wants), allowed: allowed})
}

// agenticEvals asks apart for the evals of agentic jobs, which some generators mark only when evals run alone.
func agenticEvals(wants []Want) []Want {
	var apart []Want
	for _, w := range wants {
		if w.Command.RunEvals {
			apart = append(apart, Want{matrix.Narrow(w.Jobs, isAgentic), evalsOnly.on(w.Command)})
		}
	}
	return apart
}

func isAgentic(job matrix.Job, _ matrix.Point) bool { return job.Workload.Scenario == matrix.Agentic }

// wants finds the jobs that the command names or the diff gives, and all that pass its filters.
func (s selector) wants() (wants []Want, allowed []matrix.Job, err error) {
	asked, err := s.resolve(s.command.Select)
	if err != nil {
		return nil, nil, err
	}
	jobs, err := s.expand(asked)
	switch {
	case err != nil:
		return nil, nil, err
	case infers(s.command):
		return s.infer(jobs, asked), jobs, nil
	case s.command.Shared:
		return s.addShared(jobs, asked)
	}
	return []Want{{jobs, asked}}, jobs, nil
}

// addShared adds the advisory points that pass the filters to the jobs of named
// keys. It also returns all that passes them.
func (s selector) addShared(named []matrix.Job, asked matrix.Command) (wants []Want, allowed []matrix.Job, err error) {
	anyKey := asked
	anyKey.Keys = nil
	allowed, err = s.expand(anyKey)
	advisory := pointsOf(s.Impact.Advisory)
	shared := matrix.Narrow(allowed, func(_ matrix.Job, p matrix.Point) bool { return advisory[p] })
	return []Want{{append(named, matrix.Subtract(shared, named)...), asked}}, allowed, err
}

func withJobs(wants []Want) []Want {
	return slices.DeleteFunc(wants, func(w Want) bool { return w.Jobs == nil })
}

// infers reports whether the diff, rather than the command, names the keys.
func infers(c *commands.Command) bool { return c.Select.Sub == "" && c.Select.Keys == nil }

// resolve checks the command's names against the tree and settles its evals.
func (s selector) resolve(asked matrix.Command) (matrix.Command, error) {
	var files []string
	for _, typed := range asked.ConfigFiles {
		file, err := findFile("master file", typed, s.generator.Files)
		if err != nil {
			return asked, err
		}
		if !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	asked.ConfigFiles = files
	if asked.RunnerConfig != "" {
		if _, err := findFile("runners file", asked.RunnerConfig, []string{s.generator.Runners.Path}); err != nil {
			return asked, err
		}
	}
	anyEvals := asked.RunEvals || asked.EvalsOnly || asked.AllEvals
	canEval := s.generator.Dialect.HasEvals() && asked.Sub != matrix.Custom
	if anyEvals && !canEval {
		return asked, errors.New("this repository's generator has no evals; drop the eval flag")
	}
	asked.RunEvals = asked.RunEvals || s.Settings.Evals && canEval && !anyEvals && !asked.NoEvals
	if asked.Sub == matrix.Custom {
		return asked, nil
	}
	// A value that no config has is likely a key, or a typo, that would go unnoticed among valid ones.
	return asked, s.generator.CheckFilters(asked)
}

// findFile also takes a file's path from before its folder moved.
func findFile(what, typed string, files []string) (string, error) {
	for _, same := range []func(string) string{path.Clean, path.Base} {
		if i := slices.IndexFunc(files, func(file string) bool { return same(file) == same(typed) }); i >= 0 {
			return files[i], nil
		}
	}
	return "", &words.UnknownError{What: what, Name: typed, Valid: files}
}

// expand lists the benchmarks that the command's own words select. After a
// subcommand its flags mean what they do to the generator, which makes up new
// concurrencies and lets agentic jobs pass some filters. Elsewhere they only filter.
func (s selector) expand(asked matrix.Command) ([]matrix.Job, error) {
	var limits matrix.Command
	if asked.Sub != matrix.FullSweep {
		limits = asked
		asked.MinConc, asked.MaxConc = nil, nil
	}
	if asked.Sub == "" && asked.Lengths != nil && asked.Scenarios == nil {
		asked.Scenarios = []string{matrix.FixedLength}
	}
	jobs, err := s.generator.Expand(noEvals.on(asked))
	if err == nil && asked.Lengths != nil && !slices.ContainsFunc(jobs, func(j matrix.Job) bool { return j.Workload.Scenario == matrix.FixedLength }) {
		return nil, fmt.Errorf("no selected key has a %s workload; choose another length, or drop --seq-lens", words.Join(asked.Lengths, " or "))
	}
	return matrix.Narrow(jobs, func(j matrix.Job, p matrix.Point) bool {
		aboveMin := limits.MinConc == nil || p.Conc >= *limits.MinConc
		belowMax := limits.MaxConc == nil || p.Conc <= *limits.MaxConc
		return aboveMin && belowMax && (limits.MaxTP == nil || j.Server.TP <= *limits.MaxTP)
	}), err
}
