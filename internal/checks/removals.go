package checks

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// removalLevel is the level of a pure removal that has no entry.
func (r *review) removalLevel() Level {
	if configured := r.Impact.Settings.Check.Removals; configured != "" {
		return Level(configured)
	}
	if r.processor.needsStandIn() {
		return Warning // Any entry would spend GPUs on what does not change.
	}
	return Failure
}

// recordsRemoval reports whether an entry is about a removed key, in the way that the processor allows.
func (r *review) recordsRemoval(it *item, key string) bool {
	if r.processor.supports(fieldRetired) {
		return it.Names(key) && (it.Retired || !r.processor.exists())
	}
	return it.Names(key) || it.mentions(key)
}

var keyLike = regexp.MustCompile(`[\w*][\w.*-]*`)

// maxMentionedPatterns bounds the patterns that are read of one description.
const maxMentionedPatterns = 10

// mentionSet is the words of a description that could be keys, and those such as wren-* that could be patterns.
type mentionSet struct {
	words    map[string]bool
	patterns []string
}

func readMentions(wording string) *mentionSet {
	set := &mentionSet{words: map[string]bool{}}
	for _, word := range keyLike.FindAllString(wording, -1) {
		word = strings.TrimRight(word, ".")
		set.words[word] = true
		if isPattern(word) && strings.Contains(word, "-") && len(set.patterns) < maxMentionedPatterns {
			set.patterns = append(set.patterns, word)
		}
	}
	return set
}

// mentions reports whether the description has a key, or a pattern that matches it.
func (it *item) mentions(key string) bool {
	if keyLike.FindString(key) != key || strings.HasSuffix(key, ".") {
		return strings.Contains(it.descriptionText(), collapseSpace(key))
	}
	if it.mentioned == nil {
		it.mentioned = readMentions(it.descriptionText())
	}
	return it.mentioned.words[key] || Entry{Keys: it.mentioned.patterns}.Names(key)
}

// removalMessage says how to record the removal of a key.
func (r *review) removalMessage(key string) string {
	switch {
	case r.processor.needsStandIn():
		return fmt.Sprintf("%s is removed, but no new entry in %s mentions it in its description; that entry must name a key that remains, as %s refuses a removed one",
			key, r.path, r.processor.path)
	case r.processor.supports(fieldRetired):
		return fmt.Sprintf("%s is removed, but no new entry in %s names it with %s: true", key, r.path, fieldRetired)
	}
	return fmt.Sprintf("%s is removed, but no new entry in %s names it", key, r.path)
}

// classifyRemoval returns the level of a gap that only removes, and adds the reason for that level to the message.
func (r *review) classifyRemoval(message string) (Level, string) {
	switch level := r.removalLevel(); {
	case level == Failure:
		return level, fmt.Sprintf(`%s (to let pure removals pass, set check.removals to "warning" in %s)`, message, repo.SettingsPath)
	case r.Impact.Settings.Check.Removals == "":
		return level, message + " (a pure removal may go without, since here every entry runs jobs)"
	}
	return Warning, message
}

// standIn picks the key under which a removal is recorded when the processor requires an existing
// key and runs it. It prefers a key that runs anyway, then one of the same model, then the
// cheapest. It returns "" if there is none.
func (r *review) standIn(removed string) string {
	candidates := slices.DeleteFunc(slices.Clone(r.Impact.Head.Configs), func(c *matrix.Config) bool { return c.Opaque != nil || !hasDefaultScenario(c) })
	model := r.Impact.Base.Config(removed).ModelPrefix
	for _, isPreferred := range []func(*matrix.Config) bool{
		func(c *matrix.Config) bool { return r.namedBy[c.Key] != nil },
		func(c *matrix.Config) bool { return c.ModelPrefix == model },
	} {
		if slices.ContainsFunc(candidates, isPreferred) {
			candidates = slices.DeleteFunc(candidates, func(c *matrix.Config) bool { return !isPreferred(c) })
		}
	}
	if len(candidates) == 0 {
		return ""
	}
	evals := map[*matrix.Config]int{}
	if r.processor.supports(fieldEvalsOnly) {
		for _, c := range candidates {
			_, evals[c] = r.countJobs([]draft{{Entry: Entry{Keys: []string{c.Key}, EvalsOnly: true}}})
		}
	}
	return slices.MinFunc(candidates, func(a, b *matrix.Config) int {
		return cmp.Or(cmp.Compare(evals[a], evals[b]), cmp.Compare(gpuMinutes(a, Entry{}), gpuMinutes(b, Entry{})))
	}).Key
}

func standInLine(key string) string {
	return key + " is named only because an entry must name a key that still exists"
}

// draftRemovals records the removed keys that no entry may name. It mentions them in a draft that
// is needed anyway, which costs nothing. Without one, it drafts a stand-in entry if they fail the check.
func (r *review) draftRemovals(drafts []draft, failing []gap) []draft {
	var lines []string
	for _, key := range r.affected {
		if key.Change == diffscan.Removed && !key.Covered {
			lines = append(lines, removalLine(key.Name))
		}
	}
	if len(drafts) > 0 {
		drafts[0].mention(lines...)
		return drafts
	}
	if len(failing) == 0 {
		return nil
	}
	key := r.standIn(failing[0].Name)
	if key == "" {
		return nil
	}
	e := Entry{Keys: []string{key}, EvalsOnly: r.processor.supports(fieldEvalsOnly)}
	return []draft{{Entry: e, gaps: failing, purpose: forRemovals, text: description{changes: lines}}}
}
