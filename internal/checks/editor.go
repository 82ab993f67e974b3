package checks

import (
	"regexp"
	"slices"
	"strings"
)

// editor edits a text by line number. Numbers always refer to the original text.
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

// replace replaces old on a line if it occurs there exactly once, and reports whether it did.
func (e *editor) replace(number int, old, replacement string) bool {
	if old == "" || strings.Count(e.line(number), old) != 1 {
		return false
	}
	e.lines[number-1] = strings.Replace(e.line(number), old, replacement, 1)
	return true
}

func (e *editor) String() string {
	var text strings.Builder
	end := lineEnding(e.text)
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

// listColumn is the column of the dashes of a field's list, or -1 unless it is
// a block-style list inside the item's own text.
func (it *item) listColumn(e *editor, name string) int {
	list := it.node.Get(name).Elements()
	if len(list) == 0 || list[0].Line <= it.lineOf(name) || it.lineOf(name) < it.block.line {
		return -1
	}
	return dashColumn(e.line(list[0].Line))
}

// lastLineOf is the number of a field's last line. Trailing blank lines, and comments
// indented by at most column, do not count.
func (it *item) lastLineOf(e *editor, name string, column int) int {
	start, end := it.lineOf(name), it.lastLine()
	for _, field := range it.node.Fields {
		if field.Line > start {
			end = min(end, field.Line-1)
		}
	}
	for end > start && isBlankOrComment(e.line(end), column) {
		end--
	}
	return end
}

// appendToList appends values to a field's list. listColumn must not be -1.
func (it *item) appendToList(e *editor, name string, values []string, quote func(string) string) {
	column := it.listColumn(e, name)
	end := it.lastLineOf(e, name, column)
	for _, value := range values {
		e.insert(end, strings.Repeat(" ", column)+"- "+quote(value))
	}
}

// fieldColumn is the column of a field's name, or -1 unless the name starts a line of the item.
func (it *item) fieldColumn(e *editor, name string) int {
	line := e.line(it.lineOf(name))
	column := len(line) - len(strings.TrimLeft(line, " -"))
	if it.node.Get(name) == nil || it.lineOf(name) < it.block.line || !strings.HasPrefix(strings.TrimLeft(line[column:], `"'`), name) {
		return -1
	}
	return column
}

var commentStart = regexp.MustCompile(`(?:^|\s)#`)

// commentOn returns a line's comment, or "". A # inside the value does not start a comment.
func commentOn(line, value string) string {
	for _, at := range commentStart.FindAllStringIndex(line, -1) {
		comment := strings.TrimSpace(line[at[0]:])
		unquoted := comment[:strings.IndexAny(comment+`"`, `"'\`)]
		if !strings.Contains(value, collapseSpace(unquoted)) {
			return comment
		}
	}
	return ""
}

// rewriteList rewrites a field as a block-style list that is indented by indent, and keeps
// its comments. fieldColumn must not be -1.
func (it *item) rewriteList(e *editor, name, indent string, values []string, quote func(string) string) {
	start, column := it.lineOf(name), it.fieldColumn(e, name)
	end, opening := it.lastLineOf(e, name, column), e.line(start)[:column]+name+":"
	value := collapseSpace(it.node.Get(name).Canonical())
	var lines []string
	for number := start; number <= end; number++ {
		if comment := commentOn(e.line(number), value); comment != "" {
			lines = append(lines, indent+comment)
		}
		e.lines[number-1] = ""
	}
	e.lines[start-1] = opening + lineEnding(e.text)
	for _, value := range values {
		lines = append(lines, indent+"- "+quote(value))
	}
	e.added[start] = append(lines, e.added[start]...)
}

// commentOut turns a field into a comment. fieldColumn must not be -1.
func (it *item) commentOut(e *editor, name string) {
	start, column := it.lineOf(name), it.fieldColumn(e, name)
	for number := it.lastLineOf(e, name, column); number > start; number-- {
		line := e.line(number)
		if strings.TrimSpace(line) != "" {
			at := min(column, indentOf(line))
			e.lines[number-1] = line[:at] + "# " + line[at:]
		}
	}
	e.lines[start-1] = e.line(start)[:column] + "# " + e.line(start)[column:]
}

// replaceLink replaces the item's link where it is written.
func (it *item) replaceLink(e *editor, link string) {
	if value := it.node.Get(fieldLink); value != nil {
		if value.Line >= it.block.line { // Otherwise it is an alias of another entry's link.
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
