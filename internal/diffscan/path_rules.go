package diffscan

import (
	"slices"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// applyRules adds what the settings' path rules say.
func (s *scriptScan) applyRules() {
	for _, rule := range s.impact.Settings.Scripts.Rules {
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
					s.findings.addAdvisory(b, reasons)
				} else {
					s.findings.addDirect(b, reasons, nil)
				}
			}
		}
	}
}

func hasPathRule(rules []repo.PathRule, name string) bool {
	return slices.ContainsFunc(rules, func(rule repo.PathRule) bool { return covers(rule.Paths, name) })
}

// explainDeleted marks as explained the files that were deleted or moved along with the configs that reached them.
func (s *scriptScan) explainDeleted() error {
	if !slices.ContainsFunc(s.changed, func(name string) bool { return !s.explained[name] && s.impact.priorOf(name) != Cleared }) {
		return nil
	}
	var configs []*matrix.Config
	for _, key := range s.impact.Direct {
		if config := s.impact.Base.Config(key.Name); config != nil {
			configs = append(configs, config)
		}
	}
	runs, err := s.base.walkConfigs(configs, onlyFiles)
	for _, r := range runs {
		for file := range r.files {
			s.explained[file.Path] = s.explained[file.Path] || !s.head.tree.Has(file.Path)
		}
	}
	moves, _ := findMoves(s.base.tree, s.head.tree, s.changed)
	for name, former := range moves {
		s.explained[name] = s.explained[name] || s.explained[former]
	}
	return err
}
