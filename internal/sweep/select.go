package sweep

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"

	"sweepbot/internal/commands"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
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

func (t *Target) selectJobs(command *commands.Command) ([]want, error) {
	s := selector{t, command, matrix.Generator{Catalog: t.Impact.Head.Catalog, Dialect: t.Impact.Head.Dialect.Unbound()}}
	asked, err := s.resolve(command.Select)
	if err != nil {
		return nil, err
	}
	jobs, err := s.expand(asked)
	if err != nil {
		return nil, err
	}
	wants := []want{{jobs, asked}}
	if infers(command) {
		wants = s.infer(jobs, asked)
	}
	for i := range wants {
		if command.Smoke {
			wants[i].jobs = matrix.Smoke(wants[i].jobs)
		}
	}
	return withJobs(wants), nil
}

func withJobs(wants []want) []want {
	return slices.DeleteFunc(wants, func(w want) bool { return w.jobs == nil })
}

// infers reports whether the diff, rather than the command, names the keys.
func infers(c *commands.Command) bool { return c.Select.Sub == "" && c.Select.Keys == nil }

// resolve checks the command's names against the tree and settles its evals.
func (s selector) resolve(asked matrix.Command) (matrix.Command, error) {
	if s.command.Shared && !infers(s.command) {
		return asked, errors.New("--shared adds to what the pull request changes, so it cannot go with keys; drop one or the other")
	}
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
	if anyEvals && (!s.generator.Dialect.HasEvals() || asked.Sub == matrix.Custom) {
		return asked, errors.New("this repository's generator has no evals; drop the eval flag")
	}
	asked.RunEvals = asked.RunEvals || s.Settings.Evals && s.generator.Dialect.HasEvals() && !anyEvals && !asked.NoEvals && asked.Sub != matrix.Custom
	if asked.Sub == matrix.Custom {
		return asked, nil
	}
	// A value that no config has is likely a key, or a typo, that would go unnoticed among valid ones.
	return asked, s.generator.ExplainEmpty(asked)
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

// expand lists the benchmarks that the command's own words select.
func (s selector) expand(asked matrix.Command) ([]matrix.Job, error) {
	asked.NoEvals, asked.RunEvals, asked.EvalsOnly, asked.AllEvals = true, false, false, false
	low, high := asked.MinConc, asked.MaxConc
	if asked.Sub == "" {
		// Here the bounds only filter. The generator's would make up new concurrencies.
		asked.MinConc, asked.MaxConc = nil, nil
	}
	jobs, err := s.generator.Expand(asked)
	if unknown, ok := errors.AsType[*words.UnknownError](err); ok && s.command.Select.Sub == "" && slices.Index(asked.Keys, unknown.Name) == 0 {
		unknown.Valid = append(unknown.Valid, commands.Words()...)
	}
	if s.command.Select.Sub != "" {
		return jobs, err
	}
	return matrix.Narrow(jobs, func(_ matrix.Job, p matrix.Point) bool {
		return (low == nil || p.Conc >= *low) && (high == nil || p.Conc <= *high)
	}), err
}

// explainNothing says why a command selects no job.
func (t *Target) explainNothing(c *commands.Command) string {
	changes := slices.ContainsFunc(t.Impact.Direct, func(k diffscan.Key) bool { return k.Points() != nil })
	switch {
	case !infers(c):
		return "No configured point passes all of these filters. Drop one, or try " + commands.Trigger + " plan KEY to see a key's points."
	case changes || t.Entries != nil || c.Shared && t.Impact.Advisory != nil:
		return "None of the points that this pull request changes or names passes the filters and can run in this eval mode."
	case t.Impact.Advisory != nil:
		return fmt.Sprintf("This pull request changes no key directly. It changes shared files that %s reach; %s --shared runs them.",
			words.Count(len(t.Impact.Advisory), "key"), commands.Trigger)
	case t.Impact.Direct != nil:
		return "This pull request only takes points away, or changes scenarios that sweepbot cannot expand."
	}
	return "This pull request changes no benchmark. To run some anyway, name them: " + commands.Trigger + " KEY."
}

// unusedConcs lists the asked concurrencies that no job has.
func unusedConcs(asked []int, jobs []matrix.Job) []string {
	var unused []string
	for _, conc := range asked {
		if !slices.ContainsFunc(jobs, func(j matrix.Job) bool { return slices.Contains(j.Concs, conc) }) {
			unused = append(unused, strconv.Itoa(conc))
		}
	}
	return unused
}
