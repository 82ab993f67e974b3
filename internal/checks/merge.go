package checks

import (
	"cmp"
	"slices"
	"strings"

	"sweepbot/internal/yamldoc"
)

// ResolveConflict merges two versions of the changelog at path: the base
// branch's bytes, then the entries that this branch adds. What this branch does
// to an entry of the ancestor, as a later commit of a rebase may, is carried
// over too, unless it is only whitespace.
//
// If both sides change one entry, or the result would not parse, the error is a
// *yamldoc.Error, and a person has to merge them.
func ResolveConflict(path string, ancestor, base, branch []byte) ([]byte, error) {
	start, olds, err := readAncestor(path, ancestor, base, branch)
	if err != nil {
		return nil, err
	}
	return merge(start, olds, readSide(path, olds, base), readSide(path, olds, branch))
}

// Merge is ResolveConflict for a git merge driver, which is not told which side
// is the base branch: it is theirs in a merge into a branch, and ours in a rebase.
//
// It guesses from the new entries: the base is the side without placeholder links, or else
// the side with entries from more pull requests, or else theirs. A wrong guess loses nothing:
// the branch's entries then come before the base's, and the check warns of that.
func Merge(path string, ancestor, ours, theirs []byte) ([]byte, error) {
	start, olds, err := readAncestor(path, ancestor, ours, theirs)
	if err != nil {
		return nil, err
	}
	base, branch := readSide(path, olds, theirs), readSide(path, olds, ours)
	oursIsBase := cmp.Or(
		cmp.Compare(base.placeholderCount(), branch.placeholderCount()),
		cmp.Compare(branch.pullRequestCount(), base.pullRequestCount()),
	) > 0
	if oursIsBase {
		base, branch = branch, base
	}
	return merge(start, olds, base, branch)
}

func readAncestor(path string, ancestor []byte, sides ...[]byte) (*layout, []*item, error) {
	for _, version := range append(sides, ancestor) {
		if splitChangelog(path, string(version)).isTooLong() {
			return nil, nil, yamldoc.Errorf(path, 0,
				"has more than %d entries or %d values, the most that sweepbot merges; merge it by hand", maxEntries, yamldoc.MaxMarks)
		}
	}
	start := splitChangelog(path, string(ancestor))
	return start, start.parseBlocks(), nil
}

// side is one branch's version of the changelog, compared with the ancestor.
type side struct {
	*layout
	items []*item
	// byAncestor maps the ancestor's items to this side's. It lacks the deleted ones.
	byAncestor map[*item]*item
	added      []*item
}

func readSide(path string, olds []*item, content []byte) side {
	s := side{layout: splitChangelog(path, string(content)), byAncestor: map[*item]*item{}}
	s.items = s.parseBlocks()
	m := itemMatcher{onlyBefore: slices.Clone(olds), onlyAfter: slices.Clone(s.items)}
	m.pairEqual()
	m.pairReworded()
	for _, p := range m.pairs {
		s.byAncestor[p.before] = p.after
	}
	s.added = m.onlyAfter
	return s
}

// placeholderCount is 1 if any new entry has no number in its link, else 0.
func (s side) placeholderCount() int {
	if slices.ContainsFunc(s.added, func(it *item) bool { return it.pullRequest() == 0 }) {
		return 1
	}
	return 0
}

func (s side) pullRequestCount() int {
	numbers := map[int]bool{}
	for _, it := range s.added {
		numbers[it.pullRequest()] = true
	}
	return len(numbers)
}

// textOf is the side's text for an item of the ancestor, or "" if it deleted the item.
func (s side) textOf(old *item) string {
	if it := s.byAncestor[old]; it != nil {
		return it.block.text
	}
	return ""
}

func merge(start *layout, olds []*item, base, branch side) ([]byte, error) {
	head, ok := mergeText(start.head, base.head, branch.head)
	if !ok {
		return nil, yamldoc.Errorf(start.path, 1, `both sides change what stands before the first "- "; merge that by hand`)
	}
	edited, added := map[*item]string{}, branch.notIn(base)
	for _, old := range olds {
		text, ok := mergeText(old.block.text, base.textOf(old), branch.textOf(old))
		// An entry that is completely rewritten looks like one deleted and one added.
		bothRewrite := base.byAncestor[old] == nil && branch.byAncestor[old] == nil && len(base.added) > 0 && len(added) > 0
		if !ok || bothRewrite {
			return nil, yamldoc.Errorf(start.path, 0, "both sides change the entry %s; merge that by hand", old.label())
		}
		edited[base.byAncestor[old]] = text
	}
	var body strings.Builder
	entries := len(added)
	for _, it := range base.items {
		text, isOld := edited[it]
		if !isOld {
			text = it.block.text
		}
		body.WriteString(text)
		if text != "" {
			entries++
		}
	}
	merged := head + body.String() + base.tail
	if addition := branch.addition(added, start, base); addition != "" {
		merged = withFinalNewline(merged) + withLineEndingsOf(cmp.Or(base.text, branch.text), addition)
	}
	return verifyMerged(base.layout, merged, entries)
}

// mergeText does a three-way merge of one piece of text. It fails if the sides change it in different ways.
func mergeText(ancestor, base, branch string) (text string, ok bool) {
	normalize := func(text string) string { return collapseSpace(strings.TrimPrefix(text, byteOrderMark)) }
	switch {
	case normalize(branch) == normalize(ancestor), normalize(branch) == normalize(base):
		return base, true
	case normalize(base) == normalize(ancestor):
		return withFinalNewline(withLineEndingsOf(cmp.Or(base, branch), branch)), true
	}
	return "", false
}

// notIn lists the side's new entries, except those that the other side has too, as after a cherry-pick.
func (s side) notIn(other side) []*item {
	m := itemMatcher{onlyBefore: slices.Clone(other.added), onlyAfter: slices.Clone(s.added)}
	m.pairBy((*item).idWithLinks)
	return m.onlyAfter
}

// addition is the text that the side adds after the base's.
func (s side) addition(added []*item, start *layout, base side) string {
	var text strings.Builder
	for _, it := range added {
		text.WriteString(withFinalNewline(it.block.text))
	}
	hasOwnComments := collapseSpace(s.tail) != "" && collapseSpace(s.tail) != collapseSpace(base.tail)
	if s.tail != start.tail && (text.Len() > 0 || hasOwnComments) {
		text.WriteString(s.tail)
	}
	// The ancestor's tail, which now leads the first new entry, is in the base already.
	return strings.TrimPrefix(text.String(), start.tail)
}

// verifyMerged returns the merged text if it parses to the expected number of entries.
// A parse error that the base already has is accepted.
func verifyMerged(base *layout, merged string, entries int) ([]byte, error) {
	result := splitChangelog(base.path, merged)
	var cause string
	switch items, fileErr := result.parse(result.whole()); {
	case fileErr != nil && diffLayouts(base, result).parseErr != nil:
		cause = fileErr.Message
	case fileErr == nil && entries > 0 && len(items) != entries:
		cause = "the two sides lay their entries out differently"
	default:
		return []byte(merged), nil
	}
	return nil, yamldoc.Errorf(base.path, 0, "the merged file would be wrong, so merge it by hand: %s", cause)
}
