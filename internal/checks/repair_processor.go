package checks

import (
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// These repair steps fix what the processor refuses. Any text of the author's that
// they remove is kept, in the description or as a comment.

// listDescriptions turns a description that is one text into a list.
func (m *repairer) listDescriptions() string {
	if !m.processor.exists() || m.processor.wantsText {
		return m.head.text
	}
	e := newEditor(m.head.text)
	for _, it := range m.log.added {
		column := it.fieldColumn(e, fieldDescription)
		if !it.node.Get(fieldDescription).Is(yamldoc.String) || len(it.Description) == 0 || column < 0 {
			continue
		}
		if it.Link != "" && it.node.Get(fieldLink) == nil {
			e.insert(it.lastLine(), strings.Repeat(" ", column)+fieldLink+": "+yamlScalar(it.Link))
		}
		it.rewriteList(e, fieldDescription, m.listIndentAt(column), it.Description, strconv.Quote)
	}
	return e.String()
}

// listIndentAt is the indentation of a list whose field starts at column.
func (m *repairer) listIndentAt(column int) string {
	return strings.Repeat(" ", max(column, len(m.head.style().listIndent)))
}

// correctFields renames a misspelt field, and comments out any other that the processor refuses.
func (m *repairer) correctFields() string {
	e := newEditor(m.head.text)
	for _, s := range m.refusedFields {
		if s.fieldColumn(e, s.field.Name) < 0 {
			continue
		}
		meant := words.Nearest(s.field.Name, slices.Concat(requiredFields, m.processor.fields))
		isKnown := slices.Contains(optionalFields, s.field.Name)
		isTypo := !isKnown && meant != "" && words.IsTypo(s.field.Name, meant) && s.node.Get(meant) == nil
		if !isTypo || !e.replace(s.field.Line, s.field.Name+":", meant+":") {
			s.commentOut(e, s.field.Name)
		}
	}
	return e.String()
}

// dropRemovedNames takes removed keys out of the entries that may not name them, and mentions them there.
// An entry with no other key is retired or, where the processor lacks that field, gets a stand-in.
func (m *repairer) dropRemovedNames() string {
	e := newEditor(m.head.text)
	for _, names := range matrix.GroupBy(m.removedNames, func(n removedName) *item { return n.item }) {
		it := names[0].item
		column := it.fieldColumn(e, fieldKeys)
		if column < 0 || it.fieldColumn(e, fieldDescription) < 0 {
			continue
		}
		keys, notes := it.withoutNames(names)
		fieldToAdd := ""
		switch {
		case len(keys) > 0:
		case m.processor.supports(fieldRetired):
			it.addTrueField(e, fieldRetired, column)
			continue
		default:
			standIn := m.standIn(names[0].keys[0])
			if standIn == "" {
				continue
			}
			keys = []string{standIn}
			notes = append(notes, standInLine(standIn))
			if m.processor.supports(fieldEvalsOnly) && !it.AppendOnly {
				fieldToAdd = fieldEvalsOnly
			}
		}
		if it.listColumn(e, fieldDescription) >= 0 {
			it.appendToList(e, fieldDescription, notes, strconv.Quote)
		} else {
			it.rewriteList(e, fieldDescription, m.listIndentAt(column), slices.Concat(it.Description, notes), strconv.Quote)
		}
		if fieldToAdd != "" {
			it.addTrueField(e, fieldToAdd, column)
		}
		it.rewriteList(e, fieldKeys, m.listIndentAt(column), keys, yamlScalar)
	}
	return e.String()
}

// withoutNames returns the remaining keys, and the description lines that record the removed ones.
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

// addTrueField adds a field that is true, unless the item has it.
func (it *item) addTrueField(e *editor, name string, column int) {
	if it.node.Get(name) == nil {
		e.insert(it.lastLine(), strings.Repeat(" ", column)+name+": true")
	}
}

// restoreOldLines rebuilds the file as the base's bytes plus the new entries. Edits to old entries
// become comments in the last new entry. If there is no new entry, it leaves them for a person.
func (m *repairer) restoreOldLines() string {
	isNeeded := slices.ContainsFunc(m.unwaived(), func(p Problem) bool { return p.editsOld })
	isSpliced := slices.ContainsFunc(m.log.reworded, func(p pair) bool { return p.after.isMalformed() })
	if !m.processor.exists() || !isNeeded || isSpliced || m.log.baseParseErr != nil {
		return m.head.text
	}
	edits := m.editsToOldLines()
	if len(m.log.added) == 0 && edits != nil {
		return m.head.text
	}
	text, s := m.base.text, m.base.style()
	for _, it := range m.log.added {
		entry := withFinalNewline(trimBlankLines(strings.TrimPrefix(it.block.text, m.base.tail)))
		if !endsInBlankLine(text) {
			entry = s.separator + entry
		}
		text = withFinalNewline(text) + withLineEndingsOf(m.base.text, entry)
	}
	for _, line := range edits {
		text += withLineEndingsOf(m.base.text, s.entryIndent+"  # "+line+"\n")
	}
	return text
}

// editsToOldLines lists the edits to old entries, and the comments outside the new ones, that the base lacks.
func (m *repairer) editsToOldLines() []string {
	var edits []string
	seen := lineSet(m.base.text)
	for _, it := range m.log.added {
		for line := range lineSet(it.block.text) {
			seen[line] = true
		}
	}
	for _, p := range m.log.kept {
		if p.before.idWithLinks() == p.after.idWithLinks() {
			continue
		}
		old := lineSet(p.before.block.text)
		for line := range strings.Lines(p.after.block.text) {
			line = collapseSpace(line)
			if line != "" && !old[line] {
				seen[line] = true
				edits = append(edits, "Not applied to the entry "+collapseSpace(p.before.label())+": "+line)
			}
		}
	}
	for line := range strings.Lines(strings.TrimPrefix(m.head.text, byteOrderMark)) {
		if commentStart.MatchString(line) && !seen[collapseSpace(line)] {
			edits = append(edits, strings.TrimLeft(collapseSpace(line), "# "))
		}
	}
	return edits
}

// lineSet is the set of a text's lines, with whitespace normalized.
func lineSet(text string) map[string]bool {
	set := map[string]bool{}
	for line := range strings.Lines(strings.TrimPrefix(text, byteOrderMark)) {
		set[collapseSpace(line)] = true
	}
	return set
}

// trimBlankLines drops a text's leading blank lines.
func trimBlankLines(text string) string {
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			break
		}
		text = text[len(line):]
	}
	return text
}

// endsInBlankLine is also true for an empty text.
func endsInBlankLine(text string) bool {
	lastLine := text[strings.LastIndex(strings.TrimSuffix(text, "\n"), "\n")+1:]
	return strings.TrimSpace(lastLine) == ""
}
