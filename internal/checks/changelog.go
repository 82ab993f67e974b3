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
	log, err := loadChanges(impact.BaseTree, impact.HeadTree, string(impact.Settings.Changelog))
	if err != nil {
		return nil, err
	}
	if log.fault != nil {
		return nil, log.fault
	}
	var entries []Entry
	for _, it := range log.added {
		entries = append(entries, it.Entry)
	}
	return entries, nil
}

// changes is what a pull request does to the changelog.
type changes struct {
	// before and after are nil where the file was not read.
	before, after  *layout
	added, deleted []*item
	reworded       []pair
	// kept are the old items among the parts that were parsed, the reworded ones included.
	kept []pair
	// lastOldLine is where the last old entry starts, or any old one after the new ones.
	lastOldLine int
	// losesNewline means that the pull request leaves the last line open.
	losesNewline bool
	// fault is the pull request's own, and baseFault one that it found there.
	fault, baseFault *yamldoc.Error
}

func (log *changes) isEdited() bool { return log.before != nil && log.before.text != log.after.text }

// pair is an item before and after.
type pair struct{ before, after *item }

// loadChanges fetches nothing when the file is the same on both sides.
func loadChanges(base, head *repo.Snapshot, path string) (*changes, error) {
	if sameFile(base, head, path) {
		return &changes{}, nil
	}
	after, err := readText(head, path)
	if errors.Is(err, repo.ErrTooLarge) {
		return &changes{fault: yamldoc.Errorf(path, 0, "%v", repo.ErrTooLarge)}, nil
	} else if err != nil {
		return nil, err
	}
	before, err := readText(base, path)
	if errors.Is(err, repo.ErrTooLarge) {
		return &changes{baseFault: yamldoc.Errorf(path, 0, "%v", repo.ErrTooLarge)}, nil
	} else if err != nil {
		return nil, err
	}
	return compare(split(path, before), split(path, after)), nil
}

func sameFile(base, head *repo.Snapshot, path string) bool {
	before, _ := base.Entry(path)
	after, _ := head.Entry(path)
	return before == after && after.Kind != repo.Symlink
}

// readText takes an absent file for an empty one.
func readText(tree *repo.Snapshot, path string) (string, error) {
	content, err := tree.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return string(content), err
}

func compare(before, after *layout) *changes {
	olds, news, baseFault, headFault := readBoth(before, after)
	m := matching{gone: olds, come: news}
	m.pairAlike()
	damaged := m.takeDamaged()
	log := &changes{before: before, after: after, baseFault: baseFault, reworded: m.pairReworded()}
	log.deleted, log.kept = m.gone, m.pairs
	for _, it := range m.come {
		switch {
		case it.fault != nil:
			log.fault = cmp.Or(log.fault, it.fault)
		case !damaged.holds(it):
			log.added = append(log.added, it)
		}
	}
	switch {
	case baseFault == nil, headFault == nil:
		log.fault = headFault
	case log.fault == nil:
		log.baseFault = headFault // The same fault, at its line in the head.
	}
	if log.fault != nil {
		log.deleted = nil // They may well be in the part that cannot be read.
	}
	log.limitPatterns(after.path)
	for _, p := range m.pairs {
		log.lastOldLine = max(log.lastOldLine, p.after.Line)
	}
	endsAnew := len(log.added) > 0 && log.added[len(log.added)-1].Line > log.lastOldLine
	log.losesNewline = endsOpen(after.text) && (endsAnew || !endsOpen(before.text))
	return log
}

func (log *changes) limitPatterns(path string) {
	count := 0
	for _, it := range log.added {
		for _, name := range it.Keys {
			if isPattern(name) {
				count++
			}
		}
		if count > maxPatterns {
			log.added, log.fault = nil, yamldoc.Errorf(path, it.Line, "the new entries have more than %d patterns; use fewer and wider ones", maxPatterns)
			return
		}
	}
}

func endsOpen(text string) bool {
	return strings.TrimPrefix(text, byteOrderMark) != "" && !strings.HasSuffix(text, "\n")
}

// readBoth reads as little of two versions as it takes to compare them.
func readBoth(before, after *layout) (olds, news []*item, baseFault, headFault *yamldoc.Error) {
	if inBefore, inAfter, ok := differingParts(before, after); ok {
		olds, baseFault = before.parse(inBefore)
		news, headFault = after.parse(inAfter)
		if baseFault == nil && headFault == nil {
			return olds, news, nil, nil
		}
	}
	if olds, baseFault = before.parse(before.whole()); baseFault != nil {
		olds = before.salvage(baseFault)
	}
	if news, headFault = after.parse(after.whole()); headFault != nil {
		news = after.salvage(headFault)
	}
	return olds, news, baseFault, headFault
}

func (l *layout) parse(part block) ([]*item, *yamldoc.Error) {
	root, fault := yamldoc.ParseAt(l.path, part.line, []byte(part.text))
	if fault != nil {
		return nil, fault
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

// salvage reads a file with a fault block by block, so that one stray
// character does not look like the deletion of every entry.
func (l *layout) salvage(fault *yamldoc.Error) []*item {
	if l.isTooLong() {
		return []*item{unreadable(l.whole(), fault)}
	}
	head := block{text: l.head, line: 1}
	if _, fault := l.parse(head); fault != nil {
		return append([]*item{unreadable(head, fault)}, l.parseBlocks()...)
	}
	return l.parseBlocks()
}

// isTooLong reports whether the file is past what is read block by block.
func (l *layout) isTooLong() bool {
	return len(l.blocks) > maxEntries || yamldoc.IsTooDense(l.text)
}

// parseBlocks gives one item for each block.
func (l *layout) parseBlocks() []*item {
	items := make([]*item, len(l.blocks))
	for i, b := range l.blocks {
		if parsed, fault := l.parse(b); len(parsed) == 1 {
			items[i] = parsed[0]
			items[i].block = b
		} else {
			items[i] = unreadable(b, cmp.Or(fault, yamldoc.Errorf(l.path, b.line, "entries share a line here; end each line with LF or CRLF")))
		}
	}
	return items
}

func unreadable(b block, fault *yamldoc.Error) *item {
	return &item{Entry: Entry{Line: b.line}, fault: fault, block: b, id: digest("unreadable", squeeze(b.text))}
}

// matching pairs the items of two versions. Each item is used once, so that a
// copy of an old entry is left over as new.
type matching struct {
	pairs      []pair
	gone, come []*item
}

// pairAlike pairs the items that say the same, whatever became of their links.
func (m *matching) pairAlike() {
	m.pairBy((*item).idWithLinks)
	m.pairBy(func(it *item) string { return it.id })
}

// pairReworded pairs what is left where enough is alike to call it the same entry.
func (m *matching) pairReworded() []pair {
	alike := len(m.pairs)
	m.pairBy(func(it *item) string {
		if it.pullRequest() == 0 {
			return ""
		}
		return it.Link
	})
	m.pairBy((*item).wording)
	m.pairBy(func(it *item) string { return strings.Join(it.Keys, "\x00") + it.Link })
	return m.pairs[alike:]
}

// pairBy pairs, in order, the items with the same trait, unless that is "".
func (m *matching) pairBy(trait func(*item) string) {
	waiting, paired := map[string][]*item{}, map[*item]bool{}
	for _, it := range m.gone {
		if value := trait(it); value != "" {
			waiting[value] = append(waiting[value], it)
		}
	}
	for _, it := range m.come {
		if value := trait(it); len(waiting[value]) > 0 {
			old := waiting[value][0]
			m.pairs, waiting[value] = append(m.pairs, pair{old, it}), waiting[value][1:]
			paired[old], paired[it] = true, true
		}
	}
	isPaired := func(it *item) bool { return paired[it] }
	m.gone, m.come = slices.DeleteFunc(m.gone, isPaired), slices.DeleteFunc(m.come, isPaired)
}

// takeDamaged sets aside the damaged items that are gone, as mending them is no edit.
func (m *matching) takeDamaged() wordSet {
	set, read := wordSet{}, map[int]bool{}
	for _, it := range m.gone {
		if it.isDamaged() && !read[it.block.offset] {
			read[it.block.offset] = true
			for _, word := range wordsOf(it.block.text) {
				set[word] = true
			}
		}
	}
	m.gone = slices.DeleteFunc(m.gone, (*item).isDamaged)
	return set
}

// wordSet is the words of some damaged text.
type wordSet map[string]bool

// holds reports whether an item was recovered from the text, and so is not new.
func (set wordSet) holds(it *item) bool {
	said := wordsOf(strings.Join(it.Keys, " ") + " " + it.wording())
	return len(said) > 0 && !slices.ContainsFunc(said, func(word string) bool { return !set[word] })
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
