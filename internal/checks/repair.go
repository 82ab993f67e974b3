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
// added, the link filled in, and what the processor refuses mended. Every other byte stays.
//
// The result passes the check. If a failure would remain that no waiver covers,
// nothing is repaired, and the error is a *yamldoc.Error that names it.
func Repair(in Input) (content []byte, changed bool, err error) {
	if err := requireConfigs(in); err != nil {
		return nil, false, err
	}
	path := string(in.Impact.Settings.Changelog)
	if entry, _ := in.Impact.HeadTree.Entry(path); entry.Kind != repo.File {
		return nil, false, yamldoc.Errorf(path, 0, "cannot be repaired, as it is no plain file; name the real one in the changelog setting")
	}
	before, baseErr := readText(in.Impact.BaseTree, path)
	original, headErr := readText(in.Impact.HeadTree, path)
	if err := errors.Join(baseErr, headErr); errors.Is(err, repo.ErrTooLarge) {
		return nil, false, yamldoc.Errorf(path, 0, "%v", repo.ErrTooLarge)
	} else if err != nil {
		return nil, false, err
	}
	m := &mender{base: split(path, before), review: &review{Input: in}}
	if err := m.adopt(original); err != nil {
		return nil, false, err
	}
	if m.log.fault != nil {
		return nil, false, m.refusal()
	}
	if err := m.mend(); err != nil {
		return nil, false, err
	}
	if refusal := m.refusal(); refusal != nil {
		return nil, false, refusal
	}
	return []byte(m.head.text), m.head.text != original, nil
}

// mender edits a changelog by its lines, in steps. YAML can be written in ways
// that defeat that, so each step is reviewed anew before it is kept.
type mender struct {
	base, head *layout
	*review
	// mixed is set once a step was left out for the sake of an append-only entry.
	mixed *item
}

// mend takes every step twice, since in a file with old damage one edit can bring another need to light.
func (m *mender) mend() error {
	steps := []func() string{
		m.listDescriptions, m.correctFields, m.correctNames, m.correctLinks, m.extendEntries, m.dropRemovedNames,
		m.appendEntries, m.restoreOldLines, m.closeLastLine,
	}
	for _, step := range slices.Repeat(steps, 2) {
		if err := m.try(step()); err != nil {
			return err
		}
	}
	return nil
}

func (m *mender) adopt(text string) (err error) {
	m.head = split(m.base.path, text)
	m.review, err = newReview(m.Input, compare(m.base, m.head))
	return err
}

// try keeps an edit unless it harms the file or an entry.
func (m *mender) try(text string) error {
	if text == m.head.text {
		return nil
	}
	kept := *m
	if err := m.adopt(text); err != nil {
		return err
	}
	was, is := kept.log, m.log
	if is.fault != nil || len(is.added) < len(was.added) || len(is.deleted)+len(is.reworded) > len(was.deleted)+len(was.reworded) ||
		len(m.problemsOf(Failure)) > len(kept.problemsOf(Failure)) {
		*m = kept
	}
	return nil
}

// refusal names the first failure that is left, or is nil.
func (m *mender) refusal() error {
	if m.mixed != nil {
		return yamldoc.Errorf(m.path, m.mixed.lineOf(fieldAppendOnly), "%s", m.mixedMessage())
	}
	failures := m.unwaived()
	if len(failures) == 0 {
		return nil
	}
	problem := failures[0]
	if (problem.Key != "" || problem.Variable != "") && len(m.drafts) > 0 {
		return yamldoc.Errorf(m.path, 0, `an entry cannot be appended to this file as it is laid out; write it as one list whose entries start with "- "`)
	}
	return yamldoc.Errorf(problem.Path, problem.Line, "this has to be mended by hand first: %s", problem.Message)
}

func (m *mender) unwaived() []Problem {
	waived := map[string]bool{}
	for _, waiver := range m.Waivers {
		for _, id := range waiver.Findings {
			waived[id] = m.log.fault == nil
		}
	}
	return slices.DeleteFunc(m.problemsOf(Failure), func(p Problem) bool { return waived[p.finding] })
}

// correctNames replaces a name that matches nothing where the nearest key is an uncovered one.
func (m *mender) correctNames() string {
	e, taken := newEditor(m.head.text), map[string]bool{}
	for _, wrong := range m.misnamed {
		uncovered := slices.ContainsFunc(m.gaps, func(g gap) bool { return g.Name == wrong.nearest })
		if uncovered && !isPattern(wrong.name) && !taken[wrong.nearest] && scalar(wrong.nearest) == wrong.nearest {
			taken[wrong.nearest] = e.replace(wrong.line, wrong.name, wrong.nearest)
		}
	}
	return e.String()
}

var emptyLink = regexp.MustCompile(fieldLink + `:(?: +(?:""|''|~|null))?`)

func (m *mender) correctLinks() string {
	e, link, covering := newEditor(m.head.text), m.link(m.head), m.covering()
	for _, it := range m.log.added {
		value, number := it.node.Get(fieldLink), it.pullRequest()
		switch {
		case it.Link == "" && value == nil && it.node.Is(yamldoc.Map):
			e.insert(it.lastLine(), strings.Repeat(" ", m.head.indent+2)+fieldLink+": "+scalar(link))
		case it.Link == "":
			line := it.lineOf(fieldLink)
			e.replace(line, emptyLink.FindString(e.line(line)), fieldLink+": "+scalar(link))
		case m.processor.exists() && value.IsScalar() && !value.Is(yamldoc.String):
			it.relink(e, link)
		case m.PR == 0, number == m.PR:
		// An entry that covers nothing here may well record another pull request.
		case number == 0, covering[it], Level(m.Impact.Settings.Check.WrongLink) == Failure:
			it.relink(e, link)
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
// the draft's description unless the entry has a key with the same story.
func (m *mender) extendEntries() string {
	e, told := newEditor(m.head.text), map[string][]*item{}
	for _, key := range m.Impact.Direct {
		if key.Change == diffscan.Changed {
			told[story(&key)] = append(told[story(&key)], m.namedBy[key.Name]...)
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
			candidates = told[story(d.gaps[0].Key)]
		}
		if len(candidates) == 0 && len(m.log.added) == 1 {
			candidates, description = m.log.added, d.describedByKey()
		}
		if i := slices.IndexFunc(candidates, func(it *item) bool { return m.canHold(it, d, e) }); i >= 0 {
			candidates[i].extend(e, fieldKeys, d.Keys, scalar)
			candidates[i].extend(e, fieldDescription, slices.Concat(description, d.notes), strconv.Quote)
		}
	}
	return e.String()
}

func (m *mender) mentionInOwnEntry(e *editor, lines []string) {
	for _, it := range m.log.added {
		if m.isOwn(it) && it.dashOf(e, fieldDescription) >= 0 {
			it.extend(e, fieldDescription, lines, strconv.Quote)
			return
		}
	}
}

func (m *mender) isOwn(it *item) bool { return m.PR == 0 || it.pullRequest() == m.PR }

// describedByKey is the description for a place among those of other keys.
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

// canHold reports whether an entry would run just what the draft does for its keys.
func (m *mender) canHold(it *item, d draft, e *editor) bool {
	if !m.isOwn(it) || it.dashOf(e, fieldKeys) < 0 || it.dashOf(e, fieldDescription) < 0 || it.Retired != d.Retired {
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

func (m *mender) appendEntries() string {
	if len(m.drafts) == 0 {
		return m.head.text
	}
	if m.mixed = m.mixedAppendOnly(); m.mixed != nil {
		return m.head.text
	}
	addition := m.write(m.head, m.drafts)
	if len(m.head.blocks) > 0 && m.head.tail == "" {
		addition = m.head.style().separator + addition
	}
	text := m.head.text
	if len(m.head.blocks) == 0 {
		text = emptyList.ReplaceAllString(text, "")
	}
	return closed(text) + inLineEndsOf(m.head.text, addition)
}

// emptyList is how a changelog with no entries yet may be written.
var emptyList = regexp.MustCompile(`(?m)^\[ *\] *\r?$\n?`)

func (m *mender) closeLastLine() string {
	if m.log.losesNewline || m.processor.validator != "" && m.log.isEdited() {
		return closed(m.head.text)
	}
	return m.head.text
}
