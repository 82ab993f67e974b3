package checks

import (
	"slices"
	"strings"
)

// editor changes lines of a text by their numbers, which its edits do not shift.
// An edit to a line that does not exist does nothing.
type editor struct {
	text  string
	lines []string
	// added holds the new lines that follow each line.
	added map[int][]string
}

func newEditor(text string) *editor {
	return &editor{text: text, lines: slices.Collect(strings.Lines(text)), added: map[int][]string{}}
}

func (e *editor) line(number int) string {
	if number < 1 || number > len(e.lines) {
		return ""
	}
	return e.lines[number-1]
}

func (e *editor) insert(after int, line string) { e.added[after] = append(e.added[after], line) }

// replace changes old on a line, provided that it stands there just once.
func (e *editor) replace(number int, old, replacement string) bool {
	if old == "" || strings.Count(e.line(number), old) != 1 {
		return false
	}
	e.lines[number-1] = strings.Replace(e.line(number), old, replacement, 1)
	return true
}

func (e *editor) String() string {
	var text strings.Builder
	end := newline(e.text)
	for i, line := range e.lines {
		text.WriteString(line)
		if len(e.added[i+1]) > 0 && !strings.HasSuffix(line, "\n") {
			text.WriteString(end)
		}
		for _, added := range e.added[i+1] {
			text.WriteString(added + end)
		}
	}
	return text.String()
}

// lastLine is the number of the item's last line.
func (it *item) lastLine() int {
	return it.block.line + strings.Count(strings.TrimSuffix(it.block.text, "\n"), "\n")
}

// dashOf is the column of the dashes of a field's list, or -1 if it is not
// written out in the item with one on each line.
func (it *item) dashOf(e *editor, name string) int {
	list := it.node.Get(name).Elements()
	if len(list) == 0 || list[0].Line <= it.lineOf(name) || it.lineOf(name) < it.block.line {
		return -1
	}
	return dashColumn(e.line(list[0].Line))
}

// extend adds values to the end of a field's list, for which dashOf must hold.
func (it *item) extend(e *editor, name string, values []string, spell func(string) string) {
	start, end, column := it.lineOf(name), it.lastLine(), it.dashOf(e, name)
	for _, field := range it.node.Fields {
		if field.Line > start {
			end = min(end, field.Line-1)
		}
	}
	for end > start && isFiller(e.line(end), column) {
		end--
	}
	for _, value := range values {
		e.insert(end, strings.Repeat(" ", column)+"- "+spell(value))
	}
}

// relink replaces the item's link where it is written.
func (it *item) relink(e *editor, link string) {
	if value := it.node.Get(fieldLink); value != nil {
		if value.Line >= it.block.line { // Else it is an alias of another entry's.
			written := untilValue(e.line(value.Line), it.Link)
			e.replace(value.Line, written, strings.TrimSuffix(written, it.Link)+link)
		}
		return
	}
	for line := it.Line; line <= it.lastLine(); line++ {
		e.replace(line, "PR: "+it.Link, "PR: "+link)
	}
}

// untilValue is a line up to the end of a link's value, or "" if that is not on it.
func untilValue(line, value string) string {
	from := 0
	if name := strings.Index(line, fieldLink); name >= 0 {
		from = name + len(fieldLink)
	}
	at := strings.Index(line[from:], value)
	if at < 0 {
		return ""
	}
	return line[:from+at+len(value)]
}
