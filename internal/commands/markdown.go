package commands

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// ownLines returns the offsets of the lines whose first word a reader sees
// as the author's own: not quoted, not code and not hidden.
func ownLines(source string) []int {
	var starts []int
	var html htmlState
	raw := func(segments *text.Segments) {
		for i := range segments.Len() {
			html.read(source[segments.At(i).Start:segments.At(i).Stop])
		}
	}
	// The walk cannot fail, since the visitor returns no error.
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader([]byte(source))), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Blockquote, *ast.CodeSpan, *ast.Link, *ast.Image:
			return ast.WalkSkipChildren, nil
		case *ast.HTMLBlock:
			raw(node.Lines())
			if node.HasClosure() {
				html.read(source[node.ClosureLine.Start:node.ClosureLine.Stop])
			}
		case *ast.RawHTML:
			raw(node.Segments)
		case *ast.Text:
			before := strings.TrimRight(source[:node.Segment.Start], " \t")
			if html == (htmlState{}) && (before == "" || strings.HasSuffix(before, "\n")) {
				starts = append(starts, node.Segment.Start)
			}
		}
		return ast.WalkContinue, nil
	})
	return starts
}

// htmlState follows raw HTML that quotes or hides the Markdown between its tags.
type htmlState struct {
	depth     int
	inComment bool
}

var quotingTag = regexp.MustCompile(`(?i)<!--|-->|</?(blockquote|pre|code|q|kbd|samp|tt|del|s|strike)\b`)

func (h *htmlState) read(html string) {
	for _, tag := range quotingTag.FindAllString(html, -1) {
		switch {
		case tag == "-->" || tag == "<!--":
			h.inComment = tag == "<!--"
		case h.inComment:
		case strings.HasPrefix(tag, "</"):
			h.depth = max(h.depth-1, 0)
		default:
			h.depth++
		}
	}
}
