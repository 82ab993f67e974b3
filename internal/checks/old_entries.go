package checks

import (
	"slices"
	"strings"

	"sweepbot/internal/words"
)

// The repository has its own checks: the processor, which runs on every change to the
// changelog, and the validator that wraps it. What they refuse must not pass here.

// processorLevel is the level of a problem that only matters to a processor.
func (r *review) processorLevel() Level {
	if r.processor.exists() {
		return Failure
	}
	return Warning
}

// checkOldEntries reports the old entries that are deleted or reworded.
func (r *review) checkOldEntries() {
	for _, it := range r.log.deleted {
		r.reportEntry(Failure, it, 0, "the old entry %s is deleted; put it back, and record a revert in a new entry", it.label()).editsOld = true
	}
	for _, p := range r.log.reworded {
		if r.checkRepeats(p.after) {
			continue
		}
		problem := r.reportEntry(Failure, p.after, p.after.Line,
			"the old entry %s is edited; only its link and whitespace may change, so put it back and add a new entry", p.before.label())
		problem.editsOld = true
		if r.processor.exists() {
			problem.Message = "the old entry " + p.before.label() + " is edited; put it back, and add a new entry"
		}
	}
}

// checkDiff applies the processor's rules for the diff: no line may be deleted, and
// the added lines must parse on their own.
func (r *review) checkDiff() {
	log := r.log
	if !r.processor.exists() || !log.isEdited() || log.parseErr != nil || len(log.deleted)+len(log.reworded) > 0 {
		return
	}
	lost, line := log.lostLine(r.processor.keepsBlankLines)
	switch {
	case lost != "" && !strings.HasSuffix(lost, "\n"):
		r.report(Failure, r.path, line, "the base branch's version lacks its final newline, so appending changes its last line, which %s refuses; "+
			"have the newline added there first, or waive this", r.processor.path)
	case lost != "":
		problem := r.report(Failure, r.path, line, "an old line is changed or moved, and %s refuses that, even of a link or whitespace; put back %q",
			r.processor.path, clipLine(lost))
		problem.editsOld = true
	case len(log.added) == 0:
		r.report(Failure, r.path, 0, "the file changes but gains no entry, which %s refuses; undo the change", r.processor.path).editsOld = true
	default:
		r.checkAddedParseAlone()
	}
}

// checkAddedParseAlone fails new entries that do not parse without the old ones, as when they use a YAML alias.
func (r *review) checkAddedParseAlone() {
	var text strings.Builder
	for _, it := range slices.CompactFunc(slices.Clone(r.log.added), func(a, b *item) bool { return a.block.offset == b.block.offset }) {
		text.WriteString(withFinalNewline(it.block.text))
	}
	if _, fileErr := r.log.after.parse(block{text: text.String(), line: 1}); fileErr != nil {
		r.report(Failure, r.path, r.log.added[0].Line, "%s reads the new entries without the old ones, and then they are %s; write them out in full",
			r.processor.path, fileErr.Message)
	}
}

// lostLine returns the first old line that is changed or deleted, or "". It compares each old
// entry on its own first: if a new entry has a copy of the changed line, a diff of the whole
// file deletes nothing, but splits the new entry in two.
func (log *changelogDiff) lostLine(countBlank bool) (lost string, number int) {
	for _, p := range log.kept {
		isFlow := log.before.blocks == nil || log.after.blocks == nil
		if isFlow || p.before.block.text == p.after.block.text {
			continue
		}
		lost, number = firstLostLine(p.before.ownLines(), p.after.ownLines(), false)
		if lost != "" {
			return lost, p.after.Line + number - 1
		}
	}
	return firstLostLine(log.before.text, log.after.text, countBlank)
}

// ownLines is the item's text without the blank lines and comments before it.
func (it *item) ownLines() string {
	lines := strings.SplitAfterN(it.block.text, "\n", it.Line-it.block.line+1)
	return lines[len(lines)-1]
}

// firstLostLine returns "" if a diff would show no line as deleted. Otherwise it returns
// the first old line that is out of place, and the line number where the head should have it.
func firstLostLine(before, after string, countBlank bool) (lost string, number int) {
	olds, news := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	if !countBlank {
		olds = slices.DeleteFunc(olds, func(line string) bool { return strings.TrimSpace(line) == "" })
	}
	next := 0
	for _, line := range olds {
		at := slices.Index(news[next:], line)
		if at < 0 {
			return firstDifference(olds, news)
		}
		next += at + 1
	}
	return "", 0
}

// firstDifference returns the first old line of which the head has fewer copies; a plain search
// would skip to a later copy. If lines only move, it returns the first that moves.
func firstDifference(olds, news []string) (lost string, number int) {
	extraCopies := map[string]int{}
	for _, line := range news {
		extraCopies[line]++
	}
	for _, line := range olds {
		extraCopies[line]--
	}
	onlyMoves := !slices.ContainsFunc(olds, func(line string) bool { return extraCopies[line] < 0 })
	next := 0
	for _, line := range olds {
		for next < len(news) && news[next] != line && strings.TrimSpace(news[next]) == "" {
			next++
		}
		at := slices.Index(news[next:], line)
		isOutOfPlace := at > 0 && (onlyMoves || extraCopies[line] < 0)
		if at < 0 || isOutOfPlace {
			return line, min(next+1, len(news))
		}
		next += at + 1
	}
	return olds[len(olds)-1], len(news)
}

func clipLine(line string) string { return words.Clip(strings.TrimRight(line, "\n"), maxQuoted) }
