package checks

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"sweepbot/internal/yamldoc"
)

// Placeholders for an unknown repository URL and pull request number.
const (
	unknownRepository = "https://github.com/OWNER/NAME"
	unknownNumber     = "XXX"
)

// recentBlocks is how many of the last entries the file's style is inferred from.
const recentBlocks = 10

var (
	linkedRepository = regexp.MustCompile(`(?:pr-link|PR):\s+["']?(https?://[\w.:/-]+)/pull/`)
	plainText        = regexp.MustCompile(`^\w[\w.-]*$|^https?://[\w.:/-]*\w$`)
)

// suggestion is the drafts as text to paste at the end of a changelog.
func (r *review) suggestion(l *layout) string {
	text := r.formatDrafts(l, r.drafts)
	if lacksFinalNewline(l.text) {
		return "\n" + text
	}
	return text
}

// formatDrafts formats drafts in the style of a changelog's last entries.
func (r *review) formatDrafts(l *layout, drafts []draft) string {
	s := l.style()
	entries := make([]string, len(drafts))
	for i, d := range drafts {
		d.Description = d.description()
		d.Link = r.link(l)
		entries[i] = s.format(d.Entry, r.processor.wantsText)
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

// repository is the repository URL in the last link up to the entry on a line. With line 0 it searches the whole file.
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
	// entryIndent is the indentation of an entry, and listIndent that of a list inside it.
	entryIndent, listIndent string
	// separator is a blank line between entries, or nothing.
	separator string
}

func (l *layout) style() style {
	recent := l.blocks[max(0, len(l.blocks)-recentBlocks):]
	s := style{entryIndent: strings.Repeat(" ", l.indent), separator: "\n"}
	column := l.indent + 4 // The most common column of nested dashes.
	uses := map[int]int{}
	packed := 0 // Entries with no blank line before them.
	for _, b := range recent {
		if dashColumn(b.text) >= 0 && b.offset > len(l.head) {
			packed++
		}
		for line := range strings.Lines(b.text) {
			at := dashColumn(line)
			if at < l.indent+2 {
				continue
			}
			uses[at]++
			if uses[at] > uses[column] {
				column = at
			}
		}
	}
	s.listIndent = strings.Repeat(" ", column)
	if packed > 0 && 2*packed >= len(recent) {
		s.separator = ""
	}
	return s
}

func (s style) format(e Entry, descriptionAsText bool) string {
	var text strings.Builder
	field := func(name, value string) { fmt.Fprintf(&text, "%s  %s:%s\n", s.entryIndent, name, value) }
	list := func(items []string, quote func(string) string) {
		for _, item := range items {
			fmt.Fprintf(&text, "%s- %s\n", s.listIndent, quote(item))
		}
	}
	fmt.Fprintf(&text, "%s- %s:\n", s.entryIndent, fieldKeys)
	list(e.Keys, yamlScalar)
	if len(e.Scenarios) > 0 {
		field(fieldScenarios, "")
		list(e.Scenarios, yamlScalar)
	}
	if descriptionAsText {
		field(fieldDescription, " "+strconv.Quote("- "+strings.Join(e.Description, "\n- ")+"\nPR: "+e.Link))
	} else {
		field(fieldDescription, "")
		list(e.Description, strconv.Quote) // Go's escapes are all YAML's too.
		field(fieldLink, " "+yamlScalar(e.Link))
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

// yamlScalar writes text without quotes where YAML reads it back as that text.
func yamlScalar(text string) string {
	if plainText.MatchString(text) {
		if node, _ := yamldoc.Parse("", []byte(text)); node.Is(yamldoc.String) {
			return text
		}
	}
	return strconv.Quote(text)
}

// lineEnding is the line ending of a text's first line.
func lineEnding(text string) string {
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// withLineEndingsOf converts addition to the line endings of text.
func withLineEndingsOf(text, addition string) string {
	return strings.ReplaceAll(strings.ReplaceAll(addition, "\r\n", "\n"), "\n", lineEnding(text))
}

// withFinalNewline adds a final newline to a text that lacks one.
func withFinalNewline(text string) string {
	if lacksFinalNewline(text) {
		return text + lineEnding(text)
	}
	return text
}
