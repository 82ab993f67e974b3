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
	// lines are those of what it takes away and puts in, where it has them.
	lines linePair
	delta Delta
	// image is set if it puts this container image in another's place.
	image string
	// name and value are those of a variable or flag that gets another value.
	name, value string
}

// linePair are one of the base and one of the head, or 0.
type linePair struct{ old, new int }

// Past this many words, an edit is counted and not described.
const maxDescribedTokens = 50_000

func (e edit) reason(file *shell.File) Reason {
	return Reason{Path: file.Path, Line: e.line, Detail: e.detail, Delta: e.delta, Via: file.Via()}
}

// compareStatements describes how two runs of statements differ, and is nil if they do not.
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
	switch edits := describeClauses(surplus(removed, added, clause.String), surplus(added, removed, clause.String), line); {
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

// reindented finds the first line of a text that differs only in its blanks from the one in its place.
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

// surplus lists the items that others has fewer of.
func surplus[T any](items, others []T, id func(T) string) (extra []T) {
	counts := make(map[string]int, len(others))
	for _, other := range others {
		counts[id(other)]++
	}
	for _, item := range items {
		if counts[id(item)]--; counts[id(item)] < 0 {
			extra = append(extra, item)
		}
	}
	return extra
}

// clause is a piece of a statement that can be told by itself: a variable or a
// flag with its value, a field of a text, or the rest of a command.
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

func clausesOf(statements []statement) (facts []clause) {
	for _, s := range statements {
		facts = append(facts, clausesOfTokens(s.tokens)...)
	}
	return facts
}

func clausesOfTokens(tokens shell.Statement) (facts []clause) {
	command := clause{rank: rankCommand}
	// awaited is the flag that the next word may be the value of.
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
			facts = append(facts, clauseOfLine(token))
		case token.Kind == shell.Assignment:
			name, value, _ := strings.Cut(token.Text, "=")
			facts = append(facts, clause{name: name, separator: token.Text[len(name) : len(token.Text)-len(value)], value: value, line: token.Line})
		case flag == token.Text:
			awaited, facts = len(facts), append(facts, clause{name: flag, line: token.Line})
		case flag != "" && token.Text[len(flag)] == '=':
			facts = append(facts, clause{name: flag, separator: "=", value: token.Text[len(flag)+1:], line: token.Line})
		case previous >= 0 && !notValue.MatchString(token.Text):
			facts[previous].separator, facts[previous].value = " ", token.Text
		case strings.HasPrefix(token.Text, "[[ "), strings.HasPrefix(token.Text, "(("):
			facts = append(facts, clause{name: "condition", separator: " ", value: token.Text, line: token.Line, rank: rankCommand})
		case command.name == "" && array != "":
			command.name, command.line, operands = array, token.Line, []string{token.Text}
		case command.name == "":
			command.name, command.line = token.Text, token.Line
		default:
			operands = append(operands, token.Text)
		}
	}
	command.value = strings.Join(operands, " ")
	if array != "" && command.name != "" {
		command.name, command.separator, command.value = strings.TrimSuffix(array, "="), "=", "("+command.value+")"
	} else if command.value != "" {
		command.separator = " "
	}
	if command.name == "echo" || command.name == "printf" {
		command.rank = rankMessage
	}
	for i := range facts {
		facts[i].isSetup = setupCommands.MatchString(command.name) && flagName.MatchString(facts[i].name)
	}
	if command.name != "" {
		facts = append(facts, command)
	}
	return facts
}

// splitFlagVariables takes apart the flags that a variable holds as one text.
func splitFlagVariables(tokens shell.Statement) (all shell.Statement) {
	for _, token := range tokens {
		_, value, _ := strings.Cut(token.Text, "=")
		if token.Kind != shell.Assignment || !strings.Contains(value, "--") || !strings.HasPrefix(value, `"`) || strings.Contains(value, "$(") {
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

// describeClauses pairs the facts that went with those of the same name that
// came. What only went is reported at line.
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

// describeEdit shows of two long values the words in which they differ.
func describeEdit(name, from, to string) string {
	if max(len(from), len(to)) > maxValueLength/2 {
		olds, news := strings.Fields(from), strings.Fields(to)
		for min(len(olds), len(news)) > 1 && olds[0] == news[0] && olds[1] == news[1] {
			olds, news = olds[1:], news[1:]
		}
		for min(len(olds), len(news)) > 1 && olds[len(olds)-1] == news[len(news)-1] {
			olds, news = olds[:len(olds)-1], news[:len(news)-1]
		}
		from, to = strings.Join(olds, " "), strings.Join(news, " ")
	}
	return fmt.Sprintf("%s: %s → %s", clip(name), cmp.Or(clip(from), "nothing"), cmp.Or(clip(to), "nothing"))
}

func clip(text string) string { return words.Clip(text, maxValueLength) }
