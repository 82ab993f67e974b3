package diffscan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/words"
)

// edit is one change to a file, in words.
type edit struct {
	line   int
	detail string
	// lines are the removed and the added line, where it has them.
	lines linePair
	delta Delta
	// image is set if it puts this container image in another's place.
	image string
	// name and value are those of a variable or flag that gets another value.
	name, value string
}

// linePair is a line of the base and one of the head. Either may be 0.
type linePair struct{ old, new int }

// Past this many words, an edit is counted and not described.
const maxDescribedTokens = 50_000

func (e edit) reason(file *shell.File) Reason {
	return Reason{Path: file.Path, Line: e.line, Detail: e.detail, Delta: e.delta, Via: file.Via()}
}

// compareStatements describes how two lists of statements differ, and is nil if they do not.
func compareStatements(before, after []statement) []edit {
	first := 0
	for first < min(len(before), len(after)) && before[first].text == after[first].text {
		first++
	}
	if first == len(before) && first == len(after) {
		return nil
	}
	line := lineNear(after, first)
	text := func(s statement) string { return s.text }
	olds, news := surplus(before[first:], after[first:], text), surplus(after[first:], before[first:], text)
	if countTokens(olds)+countTokens(news) > maxDescribedTokens {
		return []edit{{line: line, detail: "changes " + words.Count(max(len(olds), len(news)), "statement")}}
	}
	removed, added := clausesOf(olds), clausesOf(news)
	edits := describeClauses(surplus(removed, added, clause.String), surplus(added, removed, clause.String), line)
	switch {
	case edits != nil:
		return edits
	case len(olds) == len(news) && reindented(olds, news) != nil:
		token := reindented(olds, news)
		return []edit{{line: token.Line, detail: "changes the indentation of " + clip(strings.TrimSpace(token.Text))}}
	case len(added) > 1 && len(olds) == len(news):
		return []edit{{line: line, detail: "changes the order of a command's arguments"}}
	}
	return []edit{{line: line, detail: "changes the order or the conditions of its commands"}}
}

// reindented finds the first line that differs from its old version only in indentation.
func reindented(olds, news []statement) *shell.Token {
	for i, s := range news {
		for j, token := range s.tokens[:min(len(s.tokens), len(olds[i].tokens))] {
			if old := olds[i].tokens[j].Text; old != token.Text && strings.TrimSpace(old) == strings.TrimSpace(token.Text) {
				return &token
			}
		}
	}
	return nil
}

func countTokens(statements []statement) (n int) {
	for _, s := range statements {
		n += len(s.tokens)
	}
	return n
}

// lineNear is the line of statement i, or of the nearest that has one.
func lineNear(statements []statement, i int) (line int) {
	for j, s := range statements {
		if line != 0 && j > i {
			break
		}
		line = cmp.Or(s.tokens[len(s.tokens)-1].Line, line)
	}
	return line
}

// surplus is the multiset difference: the items that are left after removing others.
func surplus[T any](items, others []T, id func(T) string) (extra []T) {
	counts := make(map[string]int, len(others))
	for _, other := range others {
		counts[id(other)]++
	}
	for _, item := range items {
		key := id(item)
		counts[key]--
		if counts[key] < 0 {
			extra = append(extra, item)
		}
	}
	return extra
}

// clause is a piece of a statement that can be described by itself: a variable or
// a flag with its value, a field of a text, or the rest of a command.
type clause struct {
	name, separator, value string
	line                   int
	// rank puts settings before commands, and those before messages.
	rank int
	// isSetup is set on the flags of a command that only prepares the job.
	isSetup bool
}

const (
	rankSetting = iota
	rankCommand
	rankMessage
)

func (f clause) String() string { return f.name + f.separator + f.value }

var (
	flagName = regexp.MustCompile(`^--[A-Za-z][\w.-]*`)
	// notValue is a short option, a redirection or a list of further flags.
	notValue  = regexp.MustCompile(`^(-[A-Za-z]|\d?[<>&]|"?\$\{?\w*(ARGS|FLAGS|\[@]))`)
	textField = regexp.MustCompile(`^([\w.-]+)(: |=| = )(.+)$`)
)

func clausesOf(statements []statement) (clauses []clause) {
	for _, s := range statements {
		clauses = append(clauses, clausesOfTokens(s.tokens)...)
	}
	return clauses
}

func clausesOfTokens(tokens shell.Statement) (clauses []clause) {
	command := clause{rank: rankCommand}
	// awaited is the index of the flag whose value may come next, or -1.
	awaited, array := -1, ""
	var operands []string
	for _, token := range splitFlagVariables(tokens) {
		flag, previous := flagName.FindString(token.Text), awaited
		awaited = -1
		switch {
		case token.Kind == shell.Structure:
		case token.Kind == shell.Assignment && strings.HasSuffix(token.Text, "=("):
			array = strings.TrimSuffix(token.Text, "(")
		case token.Kind == shell.TextLine:
			clauses = append(clauses, clauseOfLine(token))
		case token.Kind == shell.Assignment:
			name, value, _ := strings.Cut(token.Text, "=")
			clauses = append(clauses, clause{name: name, separator: token.Text[len(name) : len(token.Text)-len(value)], value: value, line: token.Line})
		case flag == token.Text:
			awaited = len(clauses)
			clauses = append(clauses, clause{name: flag, line: token.Line})
		case flag != "" && token.Text[len(flag)] == '=':
			clauses = append(clauses, clause{name: flag, separator: "=", value: token.Text[len(flag)+1:], line: token.Line})
		case previous >= 0 && !notValue.MatchString(token.Text):
			clauses[previous].separator, clauses[previous].value = " ", token.Text
		case strings.HasPrefix(token.Text, "[[ "), strings.HasPrefix(token.Text, "(("):
			clauses = append(clauses, clause{name: "condition", separator: " ", value: token.Text, line: token.Line, rank: rankCommand})
		case command.name == "" && array != "":
			command.name, command.line = array, token.Line
			operands = []string{token.Text}
		case command.name == "":
			command.name, command.line = token.Text, token.Line
		default:
			operands = append(operands, token.Text)
		}
	}
	command.value = strings.Join(operands, " ")
	if array != "" && command.name != "" {
		command.name = strings.TrimSuffix(array, "=")
		command.separator = "="
		command.value = "(" + command.value + ")"
	} else if command.value != "" {
		command.separator = " "
	}
	if command.name == "echo" || command.name == "printf" {
		command.rank = rankMessage
	}
	for i := range clauses {
		clauses[i].isSetup = setupCommands.MatchString(command.name) && flagName.MatchString(clauses[i].name)
	}
	if command.name != "" {
		clauses = append(clauses, command)
	}
	return clauses
}

// splitFlagVariables splits an assignment such as ARGS="--a 1 --b 2" into its words.
func splitFlagVariables(tokens shell.Statement) (all shell.Statement) {
	for _, token := range tokens {
		_, value, _ := strings.Cut(token.Text, "=")
		holdsFlags := strings.HasPrefix(value, `"`) && strings.Contains(value, "--") && !strings.Contains(value, "$(")
		if token.Kind != shell.Assignment || !holdsFlags {
			all = append(all, token)
			continue
		}
		for word := range strings.FieldsSeq(strings.TrimSuffix(value[1:], `"`)) {
			all = append(all, shell.Token{Kind: shell.Argument, Text: word, Line: token.Line})
		}
	}
	return all
}

func clauseOfLine(token shell.Token) clause {
	text := strings.TrimSpace(token.Text)
	if m := textField.FindStringSubmatch(text); m != nil {
		return clause{name: m[1], separator: m[2], value: m[3], line: token.Line}
	}
	return clause{name: cmp.Or(text, "an empty line"), line: token.Line, rank: rankCommand}
}

// describeClauses pairs removed and added clauses by name. A clause that is only
// removed is reported at line.
func describeClauses(removed, added []clause, line int) (edits []edit) {
	byRank := func(a, b clause) int { return a.rank - b.rank }
	olds := map[string][]clause{}
	for _, old := range removed {
		olds[old.name] = append(olds[old.name], old)
	}
	var ranked [rankMessage + 1][]edit
	for _, f := range slices.SortedStableFunc(slices.Values(added), byRank) {
		e := edit{line: cmp.Or(f.line, line), detail: "adds " + clip(f.String()), delta: clauseDelta(clause{}, f), image: f.overridingImage()}
		if same := olds[f.name]; len(same) > 0 {
			olds[f.name] = same[1:]
			e = changedValue(f.name, same[0].value, f.value, e.line, clauseDelta(same[0], f))
			e.lines.old = same[0].line
		}
		e.lines.new = f.line
		ranked[f.rank] = append(ranked[f.rank], e)
	}
	for _, old := range removed {
		if same := olds[old.name]; len(same) > 0 && same[0] == old {
			olds[old.name] = same[1:]
			e := edit{line: line, lines: linePair{old: old.line}, detail: "removes " + clip(old.String()), delta: clauseDelta(old, clause{}), image: old.overridingImage()}
			ranked[old.rank] = append(ranked[old.rank], e)
		}
	}
	return slices.Concat(ranked[:]...)
}

func changedValue(name, from, to string, line int, delta Delta) edit {
	if old, image, replaced := replacedImage(name, from, to); replaced {
		from, to = tagsIfSameImage(old, image)
		return edit{line: line, detail: describeEdit("image", from, to), delta: settingDelta("image", from, to), image: image}
	}
	return edit{line: line, detail: describeEdit(name, from, to), delta: delta, name: name, value: to}
}

// describeEdit describes a changed value. Long values are cut down to the words that differ.
func describeEdit(name, from, to string) string {
	if max(len(from), len(to)) > maxValueLength/2 {
		olds, news := strings.Fields(from), strings.Fields(to)
		for min(len(olds), len(news)) > 1 && olds[0] == news[0] && olds[1] == news[1] {
			olds, news = olds[1:], news[1:]
		}
		for min(len(olds), len(news)) > 1 && olds[len(olds)-1] == news[len(news)-1] {
			olds, news = olds[:len(olds)-1], news[:len(news)-1]
		}
		from = strings.Join(olds, " ")
		to = strings.Join(news, " ")
	}
	return fmt.Sprintf("%s: %s → %s", clip(name), cmp.Or(clip(from), "nothing"), cmp.Or(clip(to), "nothing"))
}

func clip(text string) string { return words.Clip(text, maxValueLength) }
