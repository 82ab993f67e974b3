package checks

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

const (
	// maxEntries bounds the entries that are read at once; the real file has 800.
	maxEntries = 20_000
	// Each pattern is tried on every key.
	maxPatterns = 1000
)

// NewEntries lists the entries that the head adds, in its order. If the head
// makes the changelog unreadable, the error is a *yamldoc.Error.
func NewEntries(impact *diffscan.Impact) ([]Entry, error) {
	log, err := loadChangelogDiff(impact.BaseTree, impact.HeadTree, string(impact.Settings.Changelog))
	if err != nil {
		return nil, err
	}
	if log.parseErr != nil {
		return nil, log.parseErr
	}
	var entries []Entry
	for _, it := range log.added {
		entries = append(entries, it.Entry)
	}
	return entries, nil
}

// changelogDiff is what a pull request does to the changelog.
type changelogDiff struct {
	// before and after are nil where the file was not read.
	before, after  *layout
	added, deleted []*item
	reworded       []pair
	// kept are the old items among the parts that were parsed, the reworded ones included.
	kept []pair
	// lastOldLine is where the last old entry starts, or any old one after the new ones.
	lastOldLine int
	// losesNewline means that the pull request leaves the file without a final newline.
	losesNewline bool
	// parseErr is an error that the pull request introduces; baseParseErr is one that the base already has.
	parseErr, baseParseErr *yamldoc.Error
}

func (log *changelogDiff) isEdited() bool {
	return log.before != nil && log.before.text != log.after.text
}

// pair is the old and the new version of one item.
type pair struct{ before, after *item }

// loadChangelogDiff compares the changelog of two trees. It fetches nothing when the file is unchanged.
func loadChangelogDiff(base, head *repo.Snapshot, path string) (*changelogDiff, error) {
	if sameFile(base, head, path) {
		return &changelogDiff{}, nil
	}
	after, err := readText(head, path)
	if errors.Is(err, repo.ErrTooLarge) {
		return &changelogDiff{parseErr: yamldoc.Errorf(path, 0, "%v", repo.ErrTooLarge)}, nil
	}
	if err != nil {
		return nil, err
	}
	before, err := readText(base, path)
	if errors.Is(err, repo.ErrTooLarge) {
		return &changelogDiff{baseParseErr: yamldoc.Errorf(path, 0, "%v", repo.ErrTooLarge)}, nil
	}
	if err != nil {
		return nil, err
	}
	return diffLayouts(splitChangelog(path, before), splitChangelog(path, after)), nil
}

func sameFile(base, head *repo.Snapshot, path string) bool {
	before, _ := base.Entry(path)
	after, _ := head.Entry(path)
	return before == after && after.Kind != repo.Symlink
}

// readText returns "" for a file that does not exist.
func readText(tree *repo.Snapshot, path string) (string, error) {
	content, err := tree.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return string(content), err
}

func diffLayouts(before, after *layout) *changelogDiff {
	olds, news, baseErr, headErr := parseBoth(before, after)
	m := itemMatcher{onlyBefore: olds, onlyAfter: news}
	m.pairEqual()
	malformed := m.takeMalformed()
	log := &changelogDiff{before: before, after: after, baseParseErr: baseErr, reworded: m.pairReworded()}
	log.deleted, log.kept = m.onlyBefore, m.pairs
	for _, it := range m.onlyAfter {
		switch {
		case it.parseErr != nil:
			log.parseErr = cmp.Or(log.parseErr, it.parseErr)
		case !malformed.hasAllWordsOf(it):
			log.added = append(log.added, it)
		}
	}
	switch {
	case baseErr == nil, headErr == nil:
		log.parseErr = headErr
	case log.parseErr == nil:
		log.baseParseErr = headErr // The same error, at its line in the head.
	}
	if log.parseErr != nil {
		log.deleted = nil // They may well be in the part that cannot be read.
	}
	log.limitPatterns(after.path)
	for _, p := range m.pairs {
		log.lastOldLine = max(log.lastOldLine, p.after.Line)
	}
	lastEntryIsNew := len(log.added) > 0 && log.added[len(log.added)-1].Line > log.lastOldLine
	log.losesNewline = lacksFinalNewline(after.text) && (lastEntryIsNew || !lacksFinalNewline(before.text))
	return log
}

func (log *changelogDiff) limitPatterns(path string) {
	count := 0
	for _, it := range log.added {
		for _, name := range it.Keys {
			if isPattern(name) {
				count++
			}
		}
		if count > maxPatterns {
			log.added = nil
			log.parseErr = yamldoc.Errorf(path, it.Line, "the new entries have more than %d patterns; use fewer and wider ones", maxPatterns)
			return
		}
	}
}

func lacksFinalNewline(text string) bool {
	return strings.TrimPrefix(text, byteOrderMark) != "" && !strings.HasSuffix(text, "\n")
}

// parseBoth parses only the parts of two versions that differ, and falls back to the whole files.
func parseBoth(before, after *layout) (olds, news []*item, baseErr, headErr *yamldoc.Error) {
	if inBefore, inAfter, ok := differingParts(before, after); ok {
		olds, baseErr = before.parse(inBefore)
		news, headErr = after.parse(inAfter)
		if baseErr == nil && headErr == nil {
			return olds, news, nil, nil
		}
	}
	olds, baseErr = before.parseOrSalvage()
	news, headErr = after.parseOrSalvage()
	return olds, news, baseErr, headErr
}

// parseOrSalvage parses the whole file. With an error, it still returns the items that it can recover.
func (l *layout) parseOrSalvage() ([]*item, *yamldoc.Error) {
	items, fileErr := l.parse(l.whole())
	if fileErr != nil {
		return l.salvage(fileErr), fileErr
	}
	return items, nil
}

func (l *layout) parse(part block) ([]*item, *yamldoc.Error) {
	root, fileErr := yamldoc.ParseAt(l.path, part.line, []byte(part.text))
	if fileErr != nil {
		return nil, fileErr
	}
	if !root.Is(yamldoc.List) && !root.Is(yamldoc.Null) {
		return nil, yamldoc.Errorf(l.path, root.Line, `the changelog must be a list of entries, each starting with "- config-keys:", but is %s`, root.Kind)
	}
	if len(root.Items) > maxEntries {
		return nil, yamldoc.Errorf(l.path, 0, "the file has more than %d entries, the most that sweepbot compares; split it", maxEntries)
	}
	items := make([]*item, len(root.Items))
	for i, node := range root.Items {
		items[i] = readItem(node, l.blockAt(node.Line))
	}
	return items, nil
}

// salvage parses an invalid file block by block, so that one stray
// character does not look like the deletion of every entry.
func (l *layout) salvage(fileErr *yamldoc.Error) []*item {
	if l.isTooLong() {
		return []*item{unreadableItem(l.whole(), fileErr)}
	}
	head := block{text: l.head, line: 1}
	if _, fileErr := l.parse(head); fileErr != nil {
		return append([]*item{unreadableItem(head, fileErr)}, l.parseBlocks()...)
	}
	return l.parseBlocks()
}

// isTooLong reports whether the file is too large to parse block by block.
func (l *layout) isTooLong() bool {
	return len(l.blocks) > maxEntries || yamldoc.IsTooDense(l.text)
}

// parseBlocks gives one item for each block.
func (l *layout) parseBlocks() []*item {
	items := make([]*item, len(l.blocks))
	for i, b := range l.blocks {
		parsed, fileErr := l.parse(b)
		if len(parsed) != 1 {
			items[i] = unreadableItem(b, cmp.Or(fileErr, yamldoc.Errorf(l.path, b.line, "entries share a line here; end each line with LF or CRLF")))
			continue
		}
		items[i] = parsed[0]
		items[i].block = b
	}
	return items
}

func unreadableItem(b block, fileErr *yamldoc.Error) *item {
	return &item{Entry: Entry{Line: b.line}, parseErr: fileErr, block: b, id: digest("unreadable", collapseSpace(b.text))}
}

// itemMatcher pairs the items of two versions. Each item is used once, so that a
// copy of an old entry is left over as new.
type itemMatcher struct {
	pairs []pair
	// onlyBefore and onlyAfter are the items that are not paired yet.
	onlyBefore, onlyAfter []*item
}

// pairEqual pairs the items that are equal: first with their links, then ignoring them.
func (m *itemMatcher) pairEqual() {
	m.pairBy((*item).idWithLinks)
	m.pairBy(func(it *item) string { return it.id })
}

// pairReworded pairs the remaining items that are similar enough to be edits of one entry, and returns those pairs.
func (m *itemMatcher) pairReworded() []pair {
	equal := len(m.pairs)
	m.pairBy(func(it *item) string {
		if it.pullRequest() == 0 {
			return ""
		}
		return it.Link
	})
	m.pairBy((*item).descriptionText)
	m.pairBy(func(it *item) string { return strings.Join(it.Keys, "\x00") + it.Link })
	return m.pairs[equal:]
}

// pairBy pairs, in order, the items that have the same key. An empty key matches nothing.
func (m *itemMatcher) pairBy(keyOf func(*item) string) {
	waiting, paired := map[string][]*item{}, map[*item]bool{}
	for _, it := range m.onlyBefore {
		if value := keyOf(it); value != "" {
			waiting[value] = append(waiting[value], it)
		}
	}
	for _, it := range m.onlyAfter {
		if value := keyOf(it); len(waiting[value]) > 0 {
			old := waiting[value][0]
			waiting[value] = waiting[value][1:]
			m.pairs = append(m.pairs, pair{old, it})
			paired[old], paired[it] = true, true
		}
	}
	isPaired := func(it *item) bool { return paired[it] }
	m.onlyBefore = slices.DeleteFunc(m.onlyBefore, isPaired)
	m.onlyAfter = slices.DeleteFunc(m.onlyAfter, isPaired)
}

// takeMalformed removes the unpaired old items that are malformed, because fixing one
// does not count as an edit. It returns their words.
func (m *itemMatcher) takeMalformed() wordSet {
	set, read := wordSet{}, map[int]bool{}
	for _, it := range m.onlyBefore {
		if it.isMalformed() && !read[it.block.offset] {
			read[it.block.offset] = true
			for _, word := range wordsOf(it.block.text) {
				set[word] = true
			}
		}
	}
	m.onlyBefore = slices.DeleteFunc(m.onlyBefore, (*item).isMalformed)
	return set
}

// wordSet is the words of malformed entries.
type wordSet map[string]bool

// hasAllWordsOf reports whether the set has all of an item's words. Such an item is a fixed old entry, not a new one.
func (set wordSet) hasAllWordsOf(it *item) bool {
	itemWords := wordsOf(strings.Join(it.Keys, " ") + " " + it.descriptionText())
	return len(itemWords) > 0 && !slices.ContainsFunc(itemWords, func(word string) bool { return !set[word] })
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
