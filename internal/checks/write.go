package checks

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"sweepbot/internal/yamldoc"
)

// Where nothing tells the repository's address or the pull request's number.
const (
	unknownRepository = "https://github.com/OWNER/NAME"
	unknownNumber     = "XXX"
)

// How many of the last entries show the file's habits.
const recentBlocks = 10

var (
	linkedRepository = regexp.MustCompile(`(?:pr-link|PR):\s+["']?(https?://[\w.:/-]+)/pull/`)
	plainText        = regexp.MustCompile(`^\w[\w.-]*$|^https?://[\w.:/-]*\w$`)
)

// suggestion is the drafts as text to paste at the end of a changelog.
func (r *review) suggestion(l *layout) string {
	text := r.write(l, r.drafts)
	if endsOpen(l.text) {
		return "\n" + text
	}
	return text
}

// write lays drafts out the way that a changelog's last entries are.
func (r *review) write(l *layout, drafts []draft) string {
	s := l.style()
	entries := make([]string, len(drafts))
	for i, d := range drafts {
		d.Description, d.Link = d.description(), r.link(l)
		entries[i] = s.entry(d.Entry, r.processor.wantsText)
	}
	return strings.Join(entries, s.separator)
}

// link is the pull request's address, as far as it is known.
func (r *review) link(l *layout) string {
	repository, number := strings.TrimSuffix(r.RepoURL, "/"), unknownNumber
	if repository == "" {
		repository = cmp.Or(l.repository(r.log.lastOldLine), unknownRepository)
	}
	if r.PR > 0 {
		number = strconv.Itoa(r.PR)
	}
	return repository + "/pull/" + number
}

// repository is the address in the newest link up to the entry on a line, or of all if that is 0.
func (l *layout) repository(line int) string {
	text := l.text
	if line > 0 {
		last := l.blockAt(line)
		text = text[:last.offset+len(last.text)]
	}
	const lookBack = 16 << 10
	links := linkedRepository.FindAllStringSubmatch(text[max(0, len(text)-lookBack):], -1)
	if links == nil {
		return ""
	}
	return links[len(links)-1][1]
}

// style is how a changelog lays its entries out.
type style struct {
	// margin comes before an entry's dash, and nested before the dash of a list in it.
	margin, nested string
	// separator is a blank line between entries, or nothing.
	separator string
}

func (l *layout) style() style {
	recent := l.blocks[max(0, len(l.blocks)-recentBlocks):]
	s := style{margin: strings.Repeat(" ", l.indent), separator: "\n"}
	column, uses, packed := l.indent+4, map[int]int{}, 0
	for _, b := range recent {
		if dashColumn(b.text) >= 0 && b.offset > len(l.head) {
			packed++
		}
		for line := range strings.Lines(b.text) {
			if at := dashColumn(line); at >= l.indent+2 {
				if uses[at]++; uses[at] > uses[column] {
					column = at
				}
			}
		}
	}
	if s.nested = strings.Repeat(" ", column); packed > 0 && 2*packed >= len(recent) {
		s.separator = ""
	}
	return s
}

func (s style) entry(e Entry, descriptionAsText bool) string {
	var text strings.Builder
	field := func(name, value string) { fmt.Fprintf(&text, "%s  %s:%s\n", s.margin, name, value) }
	list := func(items []string, spell func(string) string) {
		for _, item := range items {
			fmt.Fprintf(&text, "%s- %s\n", s.nested, spell(item))
		}
	}
	fmt.Fprintf(&text, "%s- %s:\n", s.margin, fieldKeys)
	list(e.Keys, scalar)
	if len(e.Scenarios) > 0 {
		field(fieldScenarios, "")
		list(e.Scenarios, scalar)
	}
	if descriptionAsText {
		field(fieldDescription, " "+strconv.Quote("- "+strings.Join(e.Description, "\n- ")+"\nPR: "+e.Link))
	} else {
		field(fieldDescription, "")
		list(e.Description, strconv.Quote) // Go's escapes are all YAML's too.
		field(fieldLink, " "+scalar(e.Link))
	}
	if e.EvalsOnly {
		field(fieldEvalsOnly, " true")
	}
	if e.Retired {
		field(fieldRetired, " true")
	}
	if e.AppendOnly {
		field(fieldAppendOnly, " true")
	}
	return text.String()
}

// scalar writes text without quotes where YAML reads it back as that text.
func scalar(text string) string {
	if plainText.MatchString(text) {
		if node, _ := yamldoc.Parse("", []byte(text)); node.Is(yamldoc.String) {
			return text
		}
	}
	return strconv.Quote(text)
}

// newline is the line end of a text's first line.
func newline(text string) string {
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// inLineEndsOf gives addition the line ends of text.
func inLineEndsOf(text, addition string) string {
	return strings.ReplaceAll(strings.ReplaceAll(addition, "\r\n", "\n"), "\n", newline(text))
}

// closed ends the last line of a text, if it is open.
func closed(text string) string {
	if endsOpen(text) {
		return text + newline(text)
	}
	return text
}
