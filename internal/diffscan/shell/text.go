package shell

import (
	"path"
	"strings"

	"sweepbot/internal/diffscan/follow"
)

// normalizeText removes what editors add: a byte order mark and carriage returns.
func normalizeText(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

func withoutComments(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if !isComment(line) {
			kept.WriteString(line)
		}
	}
	return kept.String() + "\n"
}

// textLines has a token for each line, the first of which has the given number.
func textLines(text string, number int) []Token {
	var tokens []Token
	for line := range strings.Lines(text) {
		tokens = append(tokens, Token{TextLine, strings.TrimSuffix(line, "\n"), number + len(tokens)})
	}
	return tokens
}

// Lines splits an unparsed file into one statement per line, or a single one if it
// is very large. Comments are dropped only from Python.
func Lines(name, text string) []Statement {
	text = normalizeText(text)
	if len(text) > maxScriptSize {
		return []Statement{{{TextLine, text, 1}}}
	}
	var statements []Statement
	if path.Ext(name) == ".py" {
		for number, line := range follow.PythonLines(text) {
			statements = append(statements, Statement{{TextLine, line, number}})
		}
		return statements
	}
	for _, token := range textLines(text, 1) {
		statements = append(statements, Statement{token})
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		statements = append(statements, Statement{{TextLine, "(no final newline)", len(statements)}})
	}
	return statements
}

// Lines is the text of a script that does not parse.
func (s *Script) Lines() []Statement { return Lines("", s.source) }
