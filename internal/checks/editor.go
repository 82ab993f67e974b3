package checks

import (
	"regexp"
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
		if len(e.added[i+1]) > 0 && line != "" && !strings.HasSuffix(line, "\n") {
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

// lastLineOf is the number of a field's last line, not counting comments up to a column.
func (it *item) lastLineOf(e *editor, name string, column int) int {
	start, end := it.lineOf(name), it.lastLine()
	for _, field := range it.node.Fields {
		if field.Line > start {
			end = min(end, field.Line-1)
		}
	}
	for end > start && isFiller(e.line(end), column) {
		end--
	}
	return end
}

// extend adds values to the end of a field's list, for which dashOf must hold.
func (it *item) extend(e *editor, name string, values []string, spell func(string) string) {
	column := it.dashOf(e, name)
	end := it.lastLineOf(e, name, column)
	for _, value := range values {
		e.insert(end, strings.Repeat(" ", column)+"- "+spell(value))
	}
}

// columnOf is where a field's name starts, or -1 unless it opens a line of the item.
func (it *item) columnOf(e *editor, name string) int {
	line := e.line(it.lineOf(name))
	column := len(line) - len(strings.TrimLeft(line, " -"))
	if it.node.Get(name) == nil || it.lineOf(name) < it.block.line || !strings.HasPrefix(strings.TrimLeft(line[column:], `"'`), name) {
		return -1
	}
	return column
}

var commentStart = regexp.MustCompile(`(?:^|\s)#`)

// commentOn is a line's comment, or "". A # that is part of the value on that line starts none.
func commentOn(line, value string) string {
	for _, at := range commentStart.FindAllStringIndex(line, -1) {
		comment := strings.TrimSpace(line[at[0]:])
		unquoted := comment[:strings.IndexAny(comment+`"`, `"'\`)]
		if !strings.Contains(value, squeeze(unquoted)) {
			return comment
		}
	}
	return ""
}

// rewriteList writes a field anew as a list with its dashes after nested, and keeps its comments. columnOf must hold.
func (it *item) rewriteList(e *editor, name, nested string, values []string, spell func(string) string) {
	start, column := it.lineOf(name), it.columnOf(e, name)
	end, opening := it.lastLineOf(e, name, column), e.line(start)[:column]+name+":"
	value := squeeze(it.node.Get(name).Canonical())
	var lines []string
	for number := start; number <= end; number++ {
		if comment := commentOn(e.line(number), value); comment != "" {
			lines = append(lines, nested+comment)
		}
		e.lines[number-1] = ""
	}
	e.lines[start-1] = opening + newline(e.text)
	for _, value := range values {
		lines = append(lines, nested+"- "+spell(value))
	}
	e.added[start] = append(lines, e.added[start]...)
}

// commentOut turns a field into a comment. columnOf must hold.
func (it *item) commentOut(e *editor, name string) {
	start, column := it.lineOf(name), it.columnOf(e, name)
	for number := it.lastLineOf(e, name, column); number > start; number-- {
		line := e.line(number)
		if strings.TrimSpace(line) != "" {
			at := min(column, indentOf(line))
			e.lines[number-1] = line[:at] + "# " + line[at:]
		}
	}
	e.lines[start-1] = e.line(start)[:column] + "# " + e.line(start)[column:]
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
