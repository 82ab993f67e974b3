package checks

import (
	"sweepbot/internal/diffscan"
	"sweepbot/internal/words"
)

// checkRetiredName requires a name in a retired entry to match only keys that the pull request removes.
func (r *review) checkRetiredName(it *item, name string, line int) {
	present, before := keysMatching(r.Impact.Head.Catalog, name), keysMatching(r.Impact.Base.Catalog, name)
	switch {
	case len(present) > 0:
		r.reportEntry(Failure, it, line, "the entry is %s, but %s is still in the configs; remove it there, or from this entry", fieldRetired, words.List(present, 3))
	case len(before) == 0:
		r.reportEntry(Failure, it, line, "the entry is %s, but %q matches no key that this pull request removes%s",
			fieldRetired, words.Clip(name, maxQuoted), words.Hint(name, r.removedKeys()))
	}
}

func (r *review) removedKeys() []string {
	var keys []string
	for _, key := range r.Impact.Direct {
		if key.Change == diffscan.Removed {
			keys = append(keys, key.Name)
		}
	}
	return keys
}

// checkCombination refuses optional fields that contradict each other.
func (r *review) checkCombination(it *item) {
	choosesEvals := it.EvalsOnly || it.AllEvals || it.EvalMinPrefillEP > 0
	selectsJobs := choosesEvals || it.NoEvals || it.AppendOnly || it.Scenarios != nil
	switch {
	case it.Retired && selectsJobs:
		r.reportEntry(Failure, it, it.lineOf(fieldRetired), "%s runs nothing, so it cannot go with a field that selects jobs; remove that field", fieldRetired)
	case it.NoEvals && choosesEvals:
		r.reportEntry(Failure, it, it.lineOf(fieldNoEvals), "%s cannot go with %s, %s or %s; keep one", fieldNoEvals, fieldEvalsOnly, fieldAllEvals, fieldMinPrefillEP)
	}
}
