package checks

import (
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// These steps of a repair mend what the processor refuses. What they take out
// of the author's text stays, in the description or as a comment.

// listDescriptions turns a description that is one text into a list.
func (m *mender) listDescriptions() string {
	if !m.processor.exists() || m.processor.wantsText {
		return m.head.text
	}
	e := newEditor(m.head.text)
	for _, it := range m.log.added {
		column := it.columnOf(e, fieldDescription)
		if !it.node.Get(fieldDescription).Is(yamldoc.String) || len(it.Description) == 0 || column < 0 {
			continue
		}
		if it.Link != "" && it.node.Get(fieldLink) == nil {
			e.insert(it.lastLine(), strings.Repeat(" ", column)+fieldLink+": "+scalar(it.Link))
		}
		it.rewriteList(e, fieldDescription, m.nested(column), it.Description, strconv.Quote)
	}
	return e.String()
}

// nested is what comes before the dashes of a list whose field is at a column.
func (m *mender) nested(column int) string {
	return strings.Repeat(" ", max(column, len(m.head.style().nested)))
}

// correctFields renames a misspelt field, and makes a comment of any other that the processor refuses.
func (m *mender) correctFields() string {
	e := newEditor(m.head.text)
	for _, s := range m.strays {
		if s.columnOf(e, s.field.Name) < 0 {
			continue
		}
		meant := words.Nearest(s.field.Name, slices.Concat(requiredFields, m.processor.fields))
		isTypo := meant != "" && !slices.Contains(optionalFields, s.field.Name) && words.IsTypo(s.field.Name, meant) && s.node.Get(meant) == nil
		if !isTypo || !e.replace(s.field.Line, s.field.Name+":", meant+":") {
			s.commentOut(e, s.field.Name)
		}
	}
	return e.String()
}

// dropRemovedNames takes removed keys out of the entries that may not name them, and mentions them there.
// An entry with no other key is retired or, where the processor lacks that field, gets a stand-in.
func (m *mender) dropRemovedNames() string {
	e := newEditor(m.head.text)
	for _, names := range matrix.GroupBy(m.unnameable, func(n removedName) *item { return n.item }) {
		it := names[0].item
		column := it.columnOf(e, fieldKeys)
		if column < 0 || it.columnOf(e, fieldDescription) < 0 {
			continue
		}
		keys, notes := it.withoutNames(names)
		turnOn := ""
		switch {
		case len(keys) > 0:
		case m.processor.obeys(fieldRetired):
			it.turnOn(e, fieldRetired, column)
			continue
		default:
			standIn := m.standIn(names[0].keys[0])
			if standIn == "" {
				continue
			}
			keys, notes = []string{standIn}, append(notes, standInLine(standIn))
			if m.processor.obeys(fieldEvalsOnly) && !it.AppendOnly {
				turnOn = fieldEvalsOnly
			}
		}
		if it.dashOf(e, fieldDescription) >= 0 {
			it.extend(e, fieldDescription, notes, strconv.Quote)
		} else {
			it.rewriteList(e, fieldDescription, m.nested(column), slices.Concat(it.Description, notes), strconv.Quote)
		}
		if turnOn != "" {
			it.turnOn(e, turnOn, column)
		}
		it.rewriteList(e, fieldKeys, m.nested(column), keys, scalar)
	}
	return e.String()
}

// withoutNames gives the keys that are left, and the lines that the description then needs.
func (it *item) withoutNames(names []removedName) (keys, notes []string) {
	dropped := map[string]bool{}
	for _, n := range names {
		dropped[n.name] = true
		for _, key := range n.keys {
			if !it.mentions(key) {
				notes = append(notes, removalLine(key))
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(it.Keys), func(key string) bool { return dropped[key] }), notes
}

// turnOn adds a field that is true, unless the item has it.
func (it *item) turnOn(e *editor, name string, column int) {
	if it.node.Get(name) == nil {
		e.insert(it.lastLine(), strings.Repeat(" ", column)+name+": true")
	}
}

// restoreOldLines writes the base's bytes, then the new entries. What was typed
// into old ones becomes comments in the last new entry; with no such entry it is left for a person.
func (m *mender) restoreOldLines() string {
	isNeeded := slices.ContainsFunc(m.unwaived(), func(p Problem) bool { return p.editsOld })
	isSpliced := slices.ContainsFunc(m.log.reworded, func(p pair) bool { return p.after.isDamaged() })
	if !m.processor.exists() || !isNeeded || isSpliced || m.log.baseFault != nil {
		return m.head.text
	}
	typed := m.typedIntoOldLines()
	if len(m.log.added) == 0 && typed != nil {
		return m.head.text
	}
	text, s := m.base.text, m.base.style()
	for _, it := range m.log.added {
		entry := closed(trimBlankLines(strings.TrimPrefix(it.block.text, m.base.tail)))
		if !endsInBlankLine(text) {
			entry = s.separator + entry
		}
		text = closed(text) + inLineEndsOf(m.base.text, entry)
	}
	for _, line := range typed {
		text += inLineEndsOf(m.base.text, s.margin+"  # "+line+"\n")
	}
	return text
}

// typedIntoOldLines lists the edits to old entries, and the comments outside the new ones, that the base lacks.
func (m *mender) typedIntoOldLines() []string {
	var typed []string
	told := lineSet(m.base.text)
	for _, it := range m.log.added {
		for line := range lineSet(it.block.text) {
			told[line] = true
		}
	}
	for _, p := range m.log.kept {
		if p.before.idWithLinks() == p.after.idWithLinks() {
			continue
		}
		old := lineSet(p.before.block.text)
		for line := range strings.Lines(p.after.block.text) {
			line = squeeze(line)
			if line != "" && !old[line] {
				told[line] = true
				typed = append(typed, "Not applied to the entry "+squeeze(p.before.label())+": "+line)
			}
		}
	}
	for line := range strings.Lines(strings.TrimPrefix(m.head.text, byteOrderMark)) {
		if commentStart.MatchString(line) && !told[squeeze(line)] {
			typed = append(typed, strings.TrimLeft(squeeze(line), "# "))
		}
	}
	return typed
}

// lineSet has a text's lines, whatever their whitespace.
func lineSet(text string) map[string]bool {
	set := map[string]bool{}
	for line := range strings.Lines(strings.TrimPrefix(text, byteOrderMark)) {
		set[squeeze(line)] = true
	}
	return set
}

// trimBlankLines drops those that a text starts with.
func trimBlankLines(text string) string {
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			break
		}
		text = text[len(line):]
	}
	return text
}

// endsInBlankLine also holds for an empty text.
func endsInBlankLine(text string) bool {
	lastLine := text[strings.LastIndex(strings.TrimSuffix(text, "\n"), "\n")+1:]
	return strings.TrimSpace(lastLine) == ""
}
