package checks

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/yamldoc"
)

// The fields of an entry.
const (
	fieldKeys         = "config-keys"
	fieldDescription  = "description"
	fieldLink         = "pr-link"
	fieldScenarios    = "scenario-type"
	fieldEvalsOnly    = "evals-only"
	fieldAllEvals     = "all-evals"
	fieldAppendOnly   = "append-only"
	fieldMinPrefillEP = "eval-min-prefill-ep"
	fieldNoEvals      = "no-evals"
	fieldRetired      = "retired"
)

var (
	requiredFields = []string{fieldKeys, fieldDescription, fieldLink}
	optionalFields = []string{fieldScenarios, fieldEvalsOnly, fieldAllEvals, fieldAppendOnly, fieldMinPrefillEP, fieldNoEvals, fieldRetired}
)

// Entry is one item of the changelog. A field of the wrong type reads as unset.
type Entry struct {
	// Keys may contain patterns.
	Keys        []string
	Description []string
	Link        string
	// Scenarios limits the entry to these. Empty means all but video.
	Scenarios                       []string
	EvalsOnly, AllEvals, AppendOnly bool
	// Retired means that its keys are removed, and nothing runs.
	NoEvals, Retired bool
	EvalMinPrefillEP int
	Line             int
}

// Names reports whether the entry lists the key, or a pattern that matches it.
func (e Entry) Names(key string) bool {
	return slices.ContainsFunc(e.Keys, func(pattern string) bool { return matches(pattern, key) })
}

// Includes reports whether the entry is about a scenario.
func (e Entry) Includes(scenario string) bool {
	if len(e.Scenarios) == 0 {
		return scenario != matrix.Video
	}
	return slices.Contains(e.Scenarios, scenario)
}

// Measures reports whether the entry asks for benchmarks.
func (e Entry) Measures() bool { return !e.Retired && !e.EvalsAlone() }

// RunsEvals reports whether the entry asks for evals.
func (e Entry) RunsEvals() bool { return !e.Retired && !e.NoEvals && !e.AppendOnly }

// EvalsAlone reports whether the entry asks for evals and no benchmark.
func (e Entry) EvalsAlone() bool { return e.EvalsOnly || e.AllEvals }

func isPattern(name string) bool { return strings.Contains(name, "*") }

// matches reports whether key matches a pattern, in which * is the only wildcard.
func matches(pattern, key string) bool {
	part, pattern, more := strings.Cut(pattern, "*")
	rest, ok := strings.CutPrefix(key, part)
	if !more {
		return ok && rest == ""
	}
	for ok {
		part, pattern, more = strings.Cut(strings.TrimLeft(pattern, "*"), "*")
		if !more {
			return strings.HasSuffix(rest, part)
		}
		_, rest, ok = strings.Cut(rest, part)
	}
	return false
}

var (
	anyLink      = regexp.MustCompile(`https?://\S+/pull/\w+`)
	numberedLink = regexp.MustCompile(`^https?://\S+/pull/([1-9][0-9]{0,8})/?$`)
)

// pullRequest is the number that the link ends in, or 0 for a placeholder.
func (e Entry) pullRequest() int {
	m := numberedLink.FindStringSubmatch(e.Link)
	if m == nil {
		return 0
	}
	number, _ := strconv.Atoi(m[1]) // The pattern admits nothing else.
	return number
}

// item is an entry as it is written, or a block that does not parse.
type item struct {
	Entry
	// Either node or parseErr is set.
	node     *yamldoc.Node
	parseErr *yamldoc.Error
	block    block
	// id is a digest of the item's content. It ignores formatting and links to pull requests.
	id string
	// mentioned is computed on first use.
	mentioned *mentionSet
}

func readItem(node *yamldoc.Node, source block) *item {
	it := &item{node: node, block: source, Entry: Entry{
		Keys:        stringsOf(node.Get(fieldKeys)),
		Description: stringsOf(node.Get(fieldDescription)),
		Link:        strings.TrimSpace(node.Get(fieldLink).Scalar()),
		Scenarios:   stringsOf(node.Get(fieldScenarios)),
		Line:        node.Line,
	}}
	it.EvalsOnly = node.Get(fieldEvalsOnly).IsTrue()
	it.AllEvals = node.Get(fieldAllEvals).IsTrue()
	it.AppendOnly = node.Get(fieldAppendOnly).IsTrue()
	it.NoEvals = node.Get(fieldNoEvals).IsTrue()
	it.Retired = node.Get(fieldRetired).IsTrue()
	it.EvalMinPrefillEP, _ = node.Get(fieldMinPrefillEP).Int()
	if description := node.Get(fieldDescription); description.IsScalar() {
		it.readTextDescription(description.Text)
	}
	it.id = digest(it.canonical())
	return it
}

// readTextDescription reads the oldest format, in which one string contains both the list and the link.
func (it *item) readTextDescription(text string) {
	it.Description = nil
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if link, ok := strings.CutPrefix(line, "PR: "); ok && it.node.Get(fieldLink) == nil {
			it.Link = strings.TrimSpace(link)
		} else if line != "" {
			it.Description = append(it.Description, strings.TrimPrefix(line, "- "))
		}
	}
}

func (it *item) canonical() string {
	if !it.node.Is(yamldoc.Map) {
		return it.node.Canonical()
	}
	var parts []string
	for _, field := range it.node.Fields {
		switch field.Name {
		case fieldLink:
		case fieldDescription:
			parts = append(parts, field.Name+": "+anyLink.ReplaceAllString(it.descriptionText(), "link"))
		case fieldKeys, fieldScenarios:
			parts = append(parts, field.Name+": "+strings.Join(slices.Sorted(slices.Values(stringsOf(field.Value))), "\n"))
		default:
			parts = append(parts, field.Name+": "+field.Value.Canonical())
		}
	}
	for _, field := range it.node.Repeated {
		parts = append(parts, "repeated "+field.Name)
	}
	slices.Sort(parts)
	return strings.Join(parts, "\x00")
}

func (it *item) descriptionText() string { return collapseSpace(strings.Join(it.Description, " ")) }

// idWithLinks is like id, but differs for items with different links.
func (it *item) idWithLinks() string { return it.id + it.Link + " " + it.descriptionText() }

// isMalformed reports whether some of the item's text cannot be read.
func (it *item) isMalformed() bool { return it.parseErr != nil || len(it.node.Repeated) > 0 }

// lineOf is the line of a field, or the item's if it has no such field.
func (it *item) lineOf(name string) int {
	for _, field := range it.node.Entries() {
		if field.Name == name {
			return field.Line
		}
	}
	return it.Line
}

// asList returns a list's items. A scalar counts as a list of one.
func asList(node *yamldoc.Node) []*yamldoc.Node {
	if node.IsScalar() {
		return []*yamldoc.Node{node}
	}
	return node.Elements()
}

func stringsOf(node *yamldoc.Node) []string {
	var all []string
	for _, value := range asList(node) {
		all = append(all, value.Canonical())
	}
	return all
}

// collapseSpace trims a text and replaces each run of whitespace with one space.
func collapseSpace(text string) string { return strings.Join(strings.Fields(text), " ") }
