// Package report writes verdicts, plans and results for people: as Markdown
// within GitHub's limits, and as plain text. Text from a repository, a comment
// or an artifact always stays text.
package report

import (
	"fmt"
	"regexp"
	"strings"

	"sweepbot/internal/words"
)

// MaxSize is the size in bytes of the longest comment or check summary. It is
// below GitHub's limits, and leaves room for a comment's hidden marker.
const MaxSize = 65_000

// maxFragment bounds one piece of other people's text, in characters.
const maxFragment = 1000

var (
	// An underscore within a word is no markup, and names are full of them.
	markup    = regexp.MustCompile("[\\\\`*\\[\\]<>|~&$]|\\b_+|_+\\b")
	reference = regexp.MustCompile(`@[\pL\d]|#\d|://|(?i:www\.|gh-\d)|\B:[a-z0-9+-]+:`)
	backticks = regexp.MustCompile("`+")
)

func oneLine(s string) string {
	return strings.Join(strings.FieldsFunc(words.Clip(s, maxFragment), func(r rune) bool { return r <= ' ' || r == 0x7f }), " ")
}

// text escapes s for the middle of a line. A zero-width space keeps GitHub from
// notifying a name, linking a number or an address, or drawing an emoji.
func text(s string) string {
	escaped := markup.ReplaceAllStringFunc(oneLine(s), func(m string) string { return `\` + strings.Join(strings.Split(m, ""), `\`) })
	return reference.ReplaceAllStringFunc(escaped, func(m string) string { return m[:1] + "\u200b" + m[1:] })
}

// fence is a run of backticks longer than any in s.
func fence(s string, least int) string {
	for _, run := range backticks.FindAllString(s, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// code writes s as inline code.
func code(s string) string {
	s = oneLine(s)
	if s == "" || strings.Contains(s, "`") {
		s = " " + s + " "
	}
	return fence(s, 1) + s + fence(s, 1)
}

// cell is code inside a table, where a pipe ends the cell even between backticks.
func cell(s string) string { return strings.ReplaceAll(code(s), "|", `\|`) }

func codes(names []string, limit int) string {
	written := make([]string, len(names))
	for i, name := range names {
		written[i] = code(words.Clip(name, 150))
	}
	return words.List(written, limit)
}

// block writes s as a block of code.
func block(language, s string) string {
	return fence(s, 3) + language + "\n" + strings.TrimRight(s, "\r\n") + "\n" + fence(s, 3)
}

var addressEscapes = strings.NewReplacer(" ", "%20", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E", "|", "%7C", "\n", "", "\r", "", "\t", "", `\`, "%5C")

// link makes a link of a label that is already Markdown. Without an address it is just the label.
func link(label, address string) string {
	if !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") {
		return label
	}
	return "[" + label + "](" + addressEscapes.Replace(address) + ")"
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |" }

func short(sha string) string { return code(sha[:min(len(sha), 7)]) }

// page collects blocks of Markdown and never grows past MaxSize.
type page struct {
	text strings.Builder
	// reserved is room that is promised to a later block.
	reserved int
}

// closingRoom is kept free for saying what was left out.
const closingRoom = 3000

func (p *page) room() int { return MaxSize - closingRoom - p.reserved - p.text.Len() }

// add appends a block if it fits, and reports whether it did.
func (p *page) add(block string) bool {
	if len(block) > p.room() {
		return false
	}
	if block != "" {
		p.text.WriteString(block + "\n\n")
	}
	return true
}

// paragraph appends a sentence or two that must not be left out, from the room that
// is kept free if need be.
func (p *page) paragraph(format string, args ...any) {
	if block := fmt.Sprintf(format, args...); p.text.Len()+p.reserved+len(block)+2 <= MaxSize {
		p.text.WriteString(block + "\n\n")
	}
}

// lines appends a heading and as many lines as fit in a share of bytes, and
// says how many more there are. With no lines it appends nothing.
func (p *page) lines(heading string, lines []string, share int, noun string) {
	if len(lines) == 0 {
		return
	}
	shown, size := 0, len(heading)
	for shown < len(lines) && size+len(lines[shown])+1 <= min(share, p.room()) {
		size += len(lines[shown]) + 1
		shown++
	}
	p.add(strings.TrimPrefix(heading+"\n"+strings.Join(lines[:shown], "\n"), "\n"))
	if shown < len(lines) {
		p.paragraph("%s left out to fit GitHub's limit.", words.Count(len(lines)-shown, "more "+noun))
	}
}

// fold wraps what fill appends in a section that starts closed.
func (p *page) fold(summary string, fill func()) {
	if p.add("<details><summary>" + summary + "</summary>") {
		fill()
		p.paragraph("</details>")
	}
}

// around appends some blocks and what fill appends, which goes first if it is
// urgent. Either way the blocks have the first claim to the room.
func (p *page) around(blocks string, urgent bool, fill func()) {
	if urgent {
		p.reserved = len(blocks) + 2
		fill()
		p.reserved = 0
	}
	p.add(strings.TrimSpace(blocks))
	if !urgent {
		fill()
	}
}

func (p *page) String() string { return strings.TrimSpace(p.text.String()) + "\n" }

// prose escapes s for the start of a line, where more counts as markup.
func prose(s string) string {
	return atLineStart(text(s))
}

func atLineStart(s string) string {
	if s != "" && strings.ContainsRune("#+-=0123456789", rune(s[0])) {
		return "\u200b" + s
	}
	return s
}

func bullets(sentences []string) []string {
	lines := make([]string, len(sentences))
	for i, sentence := range sentences {
		lines[i] = "- " + prose(sentence)
	}
	return lines
}
