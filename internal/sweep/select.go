package sweep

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

// want is a set of jobs that run in one eval mode, which asked carries.
type want struct {
	jobs  []matrix.Job
	asked matrix.Command
}

// selector works out what a command means on a target, whether or not the
// workflow can be told to run just that.
type selector struct {
	*Target
	command   *commands.Command
	generator matrix.Generator
}

// selection is what a command means.
type selection struct {
	wants []want
	// allowed passes the filters that were typed. Where the bot chose fewer
	// points by itself, a plan may round up within it, but never beyond.
	allowed   []matrix.Job
	omissions []omission
}

func (t *Target) selectJobs(command *commands.Command) (selection, error) {
	s := selector{t, command, t.Impact.Head.Lenient()}
	wants, allowed, err := s.wants()
	if err != nil {
		return selection{}, s.reword(err)
	}
	total := 0
	for i, w := range wants {
		if command.Smoke {
			wants[i].jobs = s.generator.Dialect.Smoke(w.jobs, w.asked)
		}
		total += len(wants[i].jobs)
	}
	if total > MaxJobs {
		return selection{}, fmt.Errorf("that is %d jobs, and a sweep can have %d; narrow it", total, MaxJobs)
	}
	if s.generator.Dialect.AgenticEvals() == repo.AgenticEvalsOnRequest {
		wants = append(wants, agenticEvals(wants)...)
	}
	return s.withoutFaulty(selection{wants: withJobs(wants), allowed: allowed})
}

// agenticEvals asks apart for the evals of agentic jobs, which some generators mark only when evals run alone.
func agenticEvals(wants []want) []want {
	var apart []want
	for _, w := range wants {
		if w.asked.RunEvals {
			apart = append(apart, want{matrix.Narrow(w.jobs, isAgentic), evalsOnly.on(w.asked)})
		}
	}
	return apart
}

func isAgentic(job matrix.Job, _ matrix.Point) bool { return job.Workload.Scenario == matrix.Agentic }

// wants finds the jobs that the command names or the diff gives, and all that pass its filters.
func (s selector) wants() (wants []want, allowed []matrix.Job, err error) {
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
	return []want{{jobs, asked}}, jobs, nil
}

// addShared adds the advisory points that pass the filters to the jobs of named
// keys. It also returns all that passes them.
func (s selector) addShared(named []matrix.Job, asked matrix.Command) (wants []want, allowed []matrix.Job, err error) {
	anyKey := asked
	anyKey.Keys = nil
	allowed, err = s.expand(anyKey)
	advisory := pointsOf(s.Impact.Advisory)
	shared := matrix.Narrow(allowed, func(_ matrix.Job, p matrix.Point) bool { return advisory[p] })
	return []want{{append(named, matrix.Beyond(shared, named)...), asked}}, allowed, err
}

func withJobs(wants []want) []want {
	return slices.DeleteFunc(wants, func(w want) bool { return w.jobs == nil })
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
	low, high, tp := asked.MinConc, asked.MaxConc, asked.MaxTP
	if asked.Sub == matrix.FullSweep {
		low, high, tp = nil, nil, nil
	} else {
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
		return (low == nil || p.Conc >= *low) && (high == nil || p.Conc <= *high) && (tp == nil || j.Server.TP <= *tp)
	}), err
}
