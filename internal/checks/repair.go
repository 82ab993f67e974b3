package checks

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// Repair returns the head's changelog with misspelt keys corrected, missing keys and entries
// added, the link filled in, and what the processor refuses fixed. All other bytes are kept.
//
// The result passes the check. If a failure would remain that no waiver covers,
// nothing is repaired, and the error is a *yamldoc.Error that names it.
func Repair(in Input) (content []byte, changed bool, err error) {
	if err := requireConfigs(in); err != nil {
		return nil, false, err
	}
	path := string(in.Impact.Settings.Changelog)
	if entry, _ := in.Impact.HeadTree.Entry(path); entry.Kind != repo.File {
		return nil, false, yamldoc.Errorf(path, 0, "cannot be repaired, as it is not a regular file; name the real one in the changelog setting")
	}
	before, baseErr := readText(in.Impact.BaseTree, path)
	original, headErr := readText(in.Impact.HeadTree, path)
	err = errors.Join(baseErr, headErr)
	if errors.Is(err, repo.ErrTooLarge) {
		return nil, false, yamldoc.Errorf(path, 0, "%v", repo.ErrTooLarge)
	}
	if err != nil {
		return nil, false, err
	}
	m := &repairer{base: splitChangelog(path, before), review: &review{Input: in}}
	if err := m.setHead(original); err != nil {
		return nil, false, err
	}
	if m.log.parseErr != nil {
		return nil, false, m.remainingFailure()
	}
	if err := m.repair(); err != nil {
		return nil, false, err
	}
	if failure := m.remainingFailure(); failure != nil {
		return nil, false, failure
	}
	return []byte(m.head.text), m.head.text != original, nil
}

// repairer repairs a changelog with line edits, in steps. Unusual YAML can defeat
// a line edit, so the check runs again before each step is kept.
type repairer struct {
	base, head *layout
	*review
	// mixed is the append-only entry because of which no entry could be appended, or nil.
	mixed *item
}

// repair runs every step twice, because in a malformed file one edit can reveal another problem.
func (m *repairer) repair() error {
	steps := []func() string{
		m.listDescriptions, m.correctFields, m.correctNames, m.correctLinks, m.extendEntries, m.dropRemovedNames,
		m.appendEntries, m.restoreOldLines, m.addFinalNewline,
	}
	for _, step := range slices.Repeat(steps, 2) {
		if err := m.tryEdit(step()); err != nil {
			return err
		}
	}
	return nil
}

// setHead makes text the head's changelog, and runs the check on it.
func (m *repairer) setHead(text string) (err error) {
	m.head = splitChangelog(m.base.path, text)
	m.review, err = newReview(m.Input, diffLayouts(m.base, m.head))
	return err
}

// tryEdit keeps an edit unless it breaks the file, harms an entry or adds a failure.
func (m *repairer) tryEdit(text string) error {
	if text == m.head.text {
		return nil
	}
	kept := *m
	if err := m.setHead(text); err != nil {
		return err
	}
	before, after := kept.log, m.log
	losesNewEntry := len(after.added) < len(before.added)
	editsOldEntry := len(after.deleted)+len(after.reworded) > len(before.deleted)+len(before.reworded)
	addsFailure := len(m.problemsOf(Failure)) > len(kept.problemsOf(Failure))
	if after.parseErr != nil || losesNewEntry || editsOldEntry || addsFailure {
		*m = kept
	}
	return nil
}

// remainingFailure returns the first failure that the repair leaves, or nil.
func (m *repairer) remainingFailure() error {
	if m.mixed != nil {
		return yamldoc.Errorf(m.path, m.mixed.lineOf(fieldAppendOnly), "%s", m.mixedAppendOnlyMessage())
	}
	failures := m.unwaived()
	if len(failures) == 0 {
		return nil
	}
	problem := failures[0]
	if (problem.Key != "" || problem.Variable != "") && len(m.drafts) > 0 {
		return yamldoc.Errorf(m.path, 0, `an entry cannot be appended to this file as it is laid out; write it as one list whose entries start with "- "`)
	}
	return yamldoc.Errorf(problem.Path, problem.Line, "fix this by hand first: %s", problem.Message)
}

func (m *repairer) unwaived() []Problem {
	waived := map[string]bool{}
	for _, waiver := range m.Waivers {
		for _, id := range waiver.Findings {
			waived[id] = m.log.parseErr == nil
		}
	}
	return slices.DeleteFunc(m.problemsOf(Failure), func(p Problem) bool { return waived[p.findingID] })
}

// correctNames replaces a name that matches nothing where the nearest key is an uncovered one.
func (m *repairer) correctNames() string {
	e, taken := newEditor(m.head.text), map[string]bool{}
	for _, wrong := range m.unknownNames {
		uncovered := slices.ContainsFunc(m.gaps, func(g gap) bool { return g.Name == wrong.nearest })
		if uncovered && !isPattern(wrong.name) && !taken[wrong.nearest] && yamlScalar(wrong.nearest) == wrong.nearest {
			taken[wrong.nearest] = e.replace(wrong.line, wrong.name, wrong.nearest)
		}
	}
	return e.String()
}

var emptyLink = regexp.MustCompile(fieldLink + `:(?: +(?:""|''|~|null))?`)

func (m *repairer) correctLinks() string {
	e := newEditor(m.head.text)
	link := m.link(m.head)
	covering := m.covering()
	for _, it := range m.log.added {
		value, number := it.node.Get(fieldLink), it.pullRequest()
		switch {
		case it.Link == "" && value == nil && it.node.Is(yamldoc.Map):
			e.insert(it.lastLine(), strings.Repeat(" ", m.head.indent+2)+fieldLink+": "+yamlScalar(link))
		case it.Link == "":
			line := it.lineOf(fieldLink)
			e.replace(line, emptyLink.FindString(e.line(line)), fieldLink+": "+yamlScalar(link))
		case m.processor.exists() && value.IsScalar() && !value.Is(yamldoc.String):
			it.replaceLink(e, link)
		case m.PR == 0, number == m.PR:
		// An entry that covers nothing here may well record another pull request.
		case number == 0, covering[it], Level(m.Impact.Settings.Check.WrongLink) == Failure:
			it.replaceLink(e, link)
		}
	}
	return e.String()
}

// covering is the set of new entries that name an affected key.
func (r *review) covering() map[*item]bool {
	set := map[*item]bool{}
	for name := range r.direct {
		for _, it := range r.namedBy[name] {
			set[it] = true
		}
	}
	return set
}

// extendEntries adds the keys of drafts to the pull request's own entries, with
// the draft's description unless the entry has a key that changed in the same way.
func (m *repairer) extendEntries() string {
	e, entriesByChange := newEditor(m.head.text), map[string][]*item{}
	for _, key := range m.Impact.Direct {
		if key.Change == diffscan.Changed {
			entriesByChange[changeSignature(&key)] = append(entriesByChange[changeSignature(&key)], m.namedBy[key.Name]...)
		}
	}
	for _, d := range m.drafts {
		if d.purpose == forRemovals {
			m.mentionInOwnEntry(e, d.text.changes)
			continue
		}
		var candidates []*item
		var description []string
		if d.purpose == forKeys {
			candidates = entriesByChange[changeSignature(d.gaps[0].Key)]
		}
		if len(candidates) == 0 && len(m.log.added) == 1 {
			candidates = m.log.added
			description = d.describedByKey()
		}
		if i := slices.IndexFunc(candidates, func(it *item) bool { return m.canAddTo(it, d, e) }); i >= 0 {
			candidates[i].appendToList(e, fieldKeys, d.Keys, yamlScalar)
			candidates[i].appendToList(e, fieldDescription, slices.Concat(description, d.notes), strconv.Quote)
		}
	}
	return e.String()
}

func (m *repairer) mentionInOwnEntry(e *editor, lines []string) {
	for _, it := range m.log.added {
		if m.isOwn(it) && it.listColumn(e, fieldDescription) >= 0 {
			it.appendToList(e, fieldDescription, lines, strconv.Quote)
			return
		}
	}
}

func (m *repairer) isOwn(it *item) bool { return m.PR == 0 || it.pullRequest() == m.PR }

// describedByKey is the draft's description with its keys in front, for an entry that has other keys too.
func (d draft) describedByKey() []string {
	lines := slices.Clone(d.text.changes)
	if lines == nil {
		lines = d.text.lines()
	}
	if d.purpose == forKeys && d.gaps[0].Change == diffscan.Changed {
		for i, line := range lines {
			lines[i] = words.List(d.Keys, 3) + ": " + line
		}
	}
	return lines
}

// canAddTo reports whether the draft's keys can be added to an entry, which must then run exactly what the draft would.
func (m *repairer) canAddTo(it *item, d draft, e *editor) bool {
	if !m.isOwn(it) || it.listColumn(e, fieldKeys) < 0 || it.listColumn(e, fieldDescription) < 0 || it.Retired != d.Retired {
		return false
	}
	if d.Retired {
		return true
	}
	if it.EvalsOnly != d.EvalsOnly || it.AllEvals || it.EvalMinPrefillEP > 0 || it.AppendOnly != d.AppendOnly {
		return false
	}
	return !slices.ContainsFunc(d.gaps, func(g gap) bool {
		leavesOut := slices.ContainsFunc(g.scenarios, func(scenario string) bool { return !it.covers(g.Key, scenario) })
		return leavesOut || len(d.Scenarios) > 0 && m.runsBeyond(g, it.Entry)
	})
}

func (m *repairer) appendEntries() string {
	if len(m.drafts) == 0 {
		return m.head.text
	}
	m.mixed = m.mixedAppendOnly()
	if m.mixed != nil {
		return m.head.text
	}
	addition := m.formatDrafts(m.head, m.drafts)
	if len(m.head.blocks) > 0 && m.head.tail == "" {
		addition = m.head.style().separator + addition
	}
	text := m.head.text
	if len(m.head.blocks) == 0 {
		text = emptyList.ReplaceAllString(text, "")
	}
	return withFinalNewline(text) + withLineEndingsOf(m.head.text, addition)
}

// emptyList is how a changelog with no entries yet may be written.
var emptyList = regexp.MustCompile(`(?m)^\[ *\] *\r?$\n?`)

func (m *repairer) addFinalNewline() string {
	if m.log.losesNewline || m.processor.validator != "" && m.log.isEdited() {
		return withFinalNewline(m.head.text)
	}
	return m.head.text
}
