package follow

import (
	"iter"
	"strings"
)

// piece is a stretch of a Python program.
type piece struct {
	text string
	kind pieceKind
}

type pieceKind uint8

const (
	codePiece pieceKind = iota
	stringPiece
	// commentPiece is a comment or a docstring.
	commentPiece
)

// pieces splits a program into code, strings and comments.
func pieces(source string) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		keepsDocstrings := strings.Contains(source, "__doc__") || strings.Contains(source, "getdoc(")
		depth := 0
		for at := 0; at < len(source); {
			next := nextPiece(source[at:])
			switch {
			case next.kind == codePiece:
				depth += countAny(next.text, "([{") - countAny(next.text, ")]}")
			case next.kind == stringPiece && depth == 0 && !keepsDocstrings && standsAlone(source[:at], source[at+len(next.text):]):
				next.kind = commentPiece
			}
			if !yield(next) {
				return
			}
			at += len(next.text)
		}
	}
}

func nextPiece(source string) piece {
	switch start := strings.IndexAny(source, `#"'`); {
	case start < 0:
		return piece{source, codePiece}
	case start > 0:
		return piece{source[:start], codePiece}
	case source[0] == '#':
		comment, _, _ := strings.Cut(source, "\n")
		return piece{comment, commentPiece}
	}
	quote := source[:1]
	if long := strings.Repeat(quote, 3); strings.HasPrefix(source, long) {
		quote = long
	}
	for i := len(quote); i < len(source); i++ {
		if source[i] == '\\' {
			i++
		} else if strings.HasPrefix(source[i:], quote) {
			return piece{source[:i+len(quote)], stringPiece}
		}
	}
	return piece{source, stringPiece}
}

func countAny(text, chars string) int {
	n := 0
	for _, c := range chars {
		n += strings.Count(text, string(c))
	}
	return n
}

// standsAlone reports whether what lies between two texts is a statement of its own.
func standsAlone(before, after string) bool {
	before = strings.TrimRight(before, " \t")
	after = strings.TrimLeft(after, " \t\r")
	startsLine := before == "" || strings.HasSuffix(before, "\n") && !strings.HasSuffix(before, "\\\n")
	return startsLine && (after == "" || after[0] == '\n')
}

// PythonLines yields the numbered lines of a program, without comments, docstrings and insignificant blanks.
func PythonLines(source string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number, line := 1, ""
		for p := range pieces(source + "\n") {
			for text := range strings.Lines(p.text) {
				text, ends := strings.CutSuffix(text, "\n")
				if p.kind != commentPiece {
					line += text
				}
				if !ends {
					continue
				}
				if p.kind != stringPiece {
					line = strings.TrimRight(line, " \t\r")
				}
				if (line != "" || p.kind == stringPiece) && !yield(number, line) {
					return
				}
				number, line = number+1, ""
			}
		}
	}
}
