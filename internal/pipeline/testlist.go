package pipeline

import (
	"regexp"
	"slices"
	"strings"
)

// nodePattern is one test, as pytest names it. It holds nothing that a careless harness's shell would run.
var nodePattern = regexp.MustCompile(`^\w[\w./-]*(::\w+)+(\[[\w.,:=@/+-]+\])?$`)

var listComment = regexp.MustCompile(`(^|\s)#.*`)

// parseList gives the lines of a text, less comments and blank ones.
func parseList(text string) []string {
	var lines []string
	for _, line := range strings.FieldsFunc(strings.TrimPrefix(text, "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(listComment.ReplaceAllString(line, ""))
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// withoutContained drops a test whose function or class is listed too.
func withoutContained(nodes []string) []string {
	listed := map[string]bool{}
	for _, node := range nodes {
		listed[node] = true
	}
	return slices.DeleteFunc(nodes, func(node string) bool {
		for end, mark := range node {
			if (mark == ':' || mark == '[') && listed[node[:end]] {
				return true
			}
		}
		return false
	})
}

var filterToken = regexp.MustCompile(`[()]|[^()\s]+`)

// matchesFilter is pytest's -k, for an expression that has been checked: a word matches if the
// test's name, its class's or its file's holds it, in any case. An empty filter matches all.
func matchesFilter(expression, node string) bool {
	f := filter{tokens: filterToken.FindAllString(expression, -1), node: strings.ToLower(node)}
	return len(f.tokens) == 0 || f.or()
}

// filter evaluates an expression as it reads it. Each method reads one level of precedence.
type filter struct {
	tokens []string
	node   string
}

func (f *filter) accept(token string) bool {
	if slices.Index(f.tokens, token) != 0 {
		return false
	}
	f.tokens = f.tokens[1:]
	return true
}

func (f *filter) or() bool {
	matches := f.and()
	for f.accept("or") {
		next := f.and()
		matches = matches || next
	}
	return matches
}

func (f *filter) and() bool {
	matches := f.term()
	for f.accept("and") {
		next := f.term()
		matches = matches && next
	}
	return matches
}

func (f *filter) term() bool {
	if f.accept("not") {
		return !f.term()
	}
	if f.accept("(") {
		matches := f.or()
		f.accept(")")
		return matches
	}
	word := f.tokens[0]
	f.tokens = f.tokens[1:]
	return strings.Contains(f.node, strings.ToLower(word))
}
