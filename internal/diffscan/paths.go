package diffscan

import (
	"slices"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// applyRules adds what the settings' path rules say.
func (s *scriptScan) applyRules() {
	for _, rule := range s.settings.Rules {
		var reasons []Reason
		for _, name := range s.changed {
			if covers(rule.Paths, name) {
				reasons = append(reasons, Reason{Path: name, Detail: "changes " + name})
			}
		}
		for _, config := range s.impact.Head.Configs {
			if reasons == nil || !covers(rule.Keys, config.Key) || s.impact.Base.Config(config.Key) == nil {
				continue
			}
			for _, b := range s.head.batches(config) {
				if rule.Advisory {
					s.findings.advise(b, reasons)
				} else {
					s.findings.alter(b, difference{own: reasons})
				}
			}
		}
	}
}

func isRuled(rules []repo.PathRule, name string) bool {
	return slices.ContainsFunc(rules, func(rule repo.PathRule) bool { return covers(rule.Paths, name) })
}

// listUnreached lists the changed files in the watched folders that no key reaches.
func (s *scriptScan) listUnreached() error {
	for _, name := range s.changed {
		_, exists := s.head.tree.Entry(name)
		if s.owners[name] != nil {
			s.impact.Unreached = slices.DeleteFunc(s.impact.Unreached, func(listed string) bool { return listed == name })
			continue
		}
		// Where there are recipes, their scan has listed all of the project.
		if !s.isWatched(name) || isRuled(s.settings.Rules, name) || s.explained[name] || s.explained != nil && s.impact.Head.Project.Holds(name) {
			continue
		}
		if target, err := s.head.tree.Resolve(name); err == nil && s.owners[target] != nil {
			continue
		}
		if !exists {
			if reached, err := s.reachedByRetired(name); err != nil {
				return err
			} else if reached {
				continue
			}
		}
		s.impact.Unreached = append(s.impact.Unreached, name)
	}
	return nil
}

// reachedByRetired reports whether a deleted file went with the configs that reached it.
func (s *scriptScan) reachedByRetired(name string) (bool, error) {
	if s.retired == nil {
		var configs []*matrix.Config
		for _, key := range s.impact.Direct {
			if config := s.impact.Base.Config(key.Name); config != nil {
				configs = append(configs, config)
			}
		}
		runs, err := s.base.walkConfigs(configs)
		if err != nil {
			return false, err
		}
		s.retired = ownership{}
		s.retired.add(hasSeveralModels(s.impact.Base.Catalog), runs...)
	}
	return s.retired[name] != nil, nil
}
