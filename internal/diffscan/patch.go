package diffscan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/align"
	"sweepbot/internal/diffscan/shell"
)

// scopedStatement is a statement and the part of its file in which order counts: a
// function of a script, or a field of a YAML file.
type scopedStatement struct {
	scope  string
	tokens shell.Statement
}

// word is the smallest piece of a file that an edit changes.
type word struct {
	place
	text string
}

// place locates a word by its neighbours, so that an edit elsewhere in the file
// does not change it.
type place struct {
	// opening is how the statement starts, and previous the word before this one in it.
	opening, previous string
}

// patch writes out the edits between two versions of a file. The edits and the old
// version determine the new one, but contain nothing of the unchanged parts.
func patch(before, after []scopedStatement) (edits []string) {
	olds, news := wordsByScope(before), wordsByScope(after)
	scopes := slices.Concat(slices.Collect(maps.Keys(olds)), slices.Collect(maps.Keys(news)))
	for _, scope := range asSet(scopes) {
		old, now := olds[scope], news[scope]
		// Words with the same place are told apart by how many came before.
		earlier, counted := map[place]int{}, 0
		for _, hunk := range align.Hunks(old, now) {
			for ; counted < hunk.Old.Start; counted++ {
				earlier[old[counted].place]++
			}
			var at place // The end of the scope has none.
			if counted < len(old) {
				at = old[counted].place
			}
			edits = append(edits, fmt.Sprintf("%q %q %d %q %q", scope, at, earlier[at], old[hunk.Old.Start:hunk.Old.End], now[hunk.New.Start:hunk.New.End]))
		}
	}
	return edits
}

func wordsByScope(scoped []scopedStatement) map[string][]word {
	scopes := map[string][]word{}
	for _, p := range scoped {
		all, at := scopes[p.scope], place{opening: firstWord(p.tokens)}
		for _, token := range p.tokens {
			texts := strings.Split(token.Text, " ")
			if token.Kind == shell.TextLine {
				texts = append(texts, "\r") // Where a line ends counts too.
			}
			for _, text := range texts {
				all = append(all, word{at, text})
				at.previous = text
			}
		}
		scopes[p.scope] = append(all, word{at, "\n"})
	}
	return scopes
}

// firstWord is a statement's command, or the variable that it sets.
func firstWord(tokens shell.Statement) string {
	if len(tokens) == 0 {
		return ""
	}
	first := max(slices.IndexFunc(tokens, func(t shell.Token) bool { return t.Kind != shell.Structure }), 0)
	text := strings.TrimSpace(tokens[first].Text)
	if end := strings.IndexAny(text, " ="); end >= 0 {
		return text[:end]
	}
	return text
}

// asSet sorts texts in place and drops repeats.
func asSet(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}
