package checks

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"sweepbot/internal/yamldoc"
)

const byteOrderMark = "\ufeff"

// layout is a changelog split into entries by indentation, without parsing it.
// Its text is the head, then the blocks, then the tail.
type layout struct {
	path, text string
	// head is the text before the first dash. For a flow-style list, that is the whole file.
	head   string
	blocks []block
	// tail is the blank lines and comments after the last entry.
	tail string
	// indent is the column of the entries' dashes.
	indent int
}

// block is one entry with the blank lines and comments before it.
type block struct {
	text         string
	offset, line int
}

func splitChangelog(path, text string) *layout {
	body := strings.TrimPrefix(text, byteOrderMark)
	l := &layout{path: path, text: text, head: text, indent: listIndent(body)}
	// next is the place just past the last line with content.
	var next block
	offset, number := len(text)-len(body), 1
	for line := range strings.Lines(body) {
		if dashColumn(line) == l.indent {
			if l.blocks == nil {
				l.head = text[:offset]
				next = block{offset: offset, line: number}
			}
			l.blocks = append(l.blocks, next)
			if len(l.blocks) > yamldoc.MaxMarks {
				return &layout{path: path, text: text, head: text} // It will be refused as a whole.
			}
		}
		offset += len(line)
		number++
		if !isBlankOrComment(line, l.indent) {
			next = block{offset: offset, line: number}
		}
	}
	if l.blocks == nil {
		return l
	}
	l.tail = text[next.offset:]
	for i, b := range slices.Backward(l.blocks) {
		l.blocks[i].text = text[b.offset:next.offset]
		next = b
	}
	return l
}

// listIndent is the least column in which any line has a dash.
func listIndent(text string) int {
	least := math.MaxInt
	for line := range strings.Lines(text) {
		column := dashColumn(line)
		if column == 0 {
			return 0
		}
		if column > 0 {
			least = min(least, column)
		}
	}
	if least == math.MaxInt {
		return 0
	}
	return least
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// dashColumn is the column of the dash with which a line starts a list item, or -1.
func dashColumn(line string) int {
	column := indentOf(line)
	if rest, ok := strings.CutPrefix(line[column:], "-"); ok && (rest == "" || strings.ContainsAny(rest[:1], " \t\r\n")) {
		return column
	}
	return -1
}

// isBlankOrComment reports whether a line is blank, or a comment no deeper than indent.
// A deeper one may be the text of a block scalar.
func isBlankOrComment(line string, indent int) bool {
	content := strings.TrimLeft(line, " \t\r\n")
	return content == "" || content[0] == '#' && indentOf(line) <= indent
}

// blockAt returns the block that holds a line, or all the text if none does.
func (l *layout) blockAt(line int) block {
	after, _ := slices.BinarySearchFunc(l.blocks, line+1, func(b block, line int) int { return cmp.Compare(b.line, line) })
	if after == 0 {
		return l.whole()
	}
	return l.blocks[after-1]
}

func (l *layout) whole() block { return block{text: l.text, line: 1} }

// span joins blocks[from:to]. If that reaches the last block, it includes the tail.
func (l *layout) span(from, to int) block {
	joined, end := l.blocks[from], len(l.text)
	if to < len(l.blocks) {
		end = l.blocks[to].offset
	}
	joined.text = l.text[joined.offset:end]
	return joined
}

// differingParts narrows two versions to the blocks that differ, plus one unchanged block on
// each side as context. So an append parses two entries, not eight hundred. ok is false if
// those parts cannot be parsed apart from the rest, as with anchors.
func differingParts(before, after *layout) (inBefore, inAfter block, ok bool) {
	olds, news := before.blocks, after.blocks
	if olds == nil || news == nil || before.head != after.head {
		return block{}, block{}, false
	}
	if head, fileErr := yamldoc.Parse(after.path, []byte(after.head)); fileErr != nil || !head.Is(yamldoc.Null) {
		return block{}, block{}, false
	}
	shorter := min(len(olds), len(news))
	var prefix, suffix int
	for prefix < shorter && olds[prefix].text == news[prefix].text {
		prefix++
	}
	for before.tail == after.tail && prefix+suffix < shorter && olds[len(olds)-1-suffix].text == news[len(news)-1-suffix].text {
		suffix++
	}
	from := max(prefix-1, 0)
	inBefore = before.span(from, len(olds)-suffix+1)
	inAfter = after.span(from, len(news)-suffix+1)
	hasAnchors := strings.Contains(inBefore.text, "&") || strings.Contains(inAfter.text, "&")
	return inBefore, inAfter, !hasAnchors
}
