package diffscan

import (
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// explainChanges marks the files that keys reach, as comparing them would, but stops once no changed file
// is left that could be unexplained. Walking all keys takes seconds, and a few explain most commits.
func (s *scriptScan) explainChanges() error {
	archived := s.archived()
	open := lists.Filter(s.changed, func(name string) bool {
		// Whether a workflow is unexplained does not depend on who reaches it.
		isDecided := s.explained[name] || archived[name] || isWorkflow(name) || s.impact.priorOf(name) == Cleared
		return !isDecided && s.mayAffectJobs(name)
	})
	if slices.ContainsFunc(open, func(name string) bool { return !s.head.tree.Has(name) }) {
		if err := s.explainDeleted(); err != nil {
			return err
		}
	}
	likely := s.likelyToReach(open)
	if err := s.walkUntilExplained(open, likely); err != nil {
		return err
	}
	undecided := lists.Filter(open, func(name string) bool { return s.impact.priorOf(name) == Undecided })
	others := lists.Filter(s.impact.Head.Configs, func(config *matrix.Config) bool { return !slices.Contains(likely, config) })
	return s.walkUntilExplained(undecided, eachKindFirst(others))
}

// walkUntilExplained marks what each key reaches in the head and, if that has changed, in the base.
func (s *scriptScan) walkUntilExplained(names []string, configs []*matrix.Config) error {
	for _, config := range configs {
		if !slices.ContainsFunc(names, func(name string) bool { return !s.explained[name] }) {
			return nil
		}
		touched, err := s.findTouchedBatches([]*matrix.Config{config})
		if err != nil {
			return err
		}
		for _, after := range touched {
			before, err := s.base.walk(after.batch, onlyFiles)
			if err != nil {
				return err
			}
			s.markExplained(before)
		}
	}
	return nil
}

// likelyToReach lists the head's configs that change, and then those that one of the files is named after.
func (s *scriptScan) likelyToReach(names []string) []*matrix.Config {
	changed := lists.Filter(s.impact.Head.Configs, func(config *matrix.Config) bool {
		return slices.ContainsFunc(s.impact.Direct, func(key Key) bool { return key.Name == config.Key })
	})
	named := lists.Filter(s.impact.Head.Configs, func(config *matrix.Config) bool {
		return slices.ContainsFunc(config.Rows, func(row *matrix.Row) bool {
			return slices.ContainsFunc(names, func(name string) bool { return s.head.vocabulary.isNamedAfter(row, name) })
		})
	})
	return lists.Distinct(slices.Concat(changed, named))
}

// eachKindFirst moves one config of each runner and kind of job to the front. Those reach the launchers and libraries.
func eachKindFirst(configs []*matrix.Config) []*matrix.Config {
	type kind struct {
		runner    string
		multinode bool
	}
	kinds := matrix.GroupBy(configs, func(config *matrix.Config) kind { return kind{config.Runner, config.Multinode} })
	samples := lists.Map(kinds, func(alike []*matrix.Config) *matrix.Config { return alike[0] })
	return lists.Distinct(slices.Concat(samples, configs))
}
