package shell

import (
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// Step is a command that a walk reaches, or a piece of the structure around commands.
type Step struct {
	label string
	node  syntax.Node
	// sourced names the file of the repository that it sources.
	sourced string
	// unread lists the elements of its associative arrays that nothing looks up.
	unread string
	// Function is the function that contains the step, or "".
	Function string
	Side     Side
}

// Statement is a step without its comments and layout.
type Statement []Token

// Token is one word of a statement, or one line of a text.
type Token struct {
	Kind Kind
	Text string
	Line int
}

// Kind is the part that a token plays.
type Kind uint8

// The kinds of token.
const (
	Argument Kind = iota
	// Assignment is NAME=value. The elements of an array follow it as arguments.
	Assignment
	// Structure is a keyword or an operator.
	Structure
	// TextLine is a line of a here-document, or of a file that is not parsed.
	TextLine
)

// Text is equal for statements that differ only in comments and layout.
func (s Statement) Text() string {
	texts := make([]string, len(s))
	for i, token := range s {
		texts[i] = token.Text
		if token.Kind == TextLine {
			texts[i] = "\n" + token.Text
		}
	}
	return strings.Join(texts, " ")
}

// isStep reports whether a statement says anything beyond the statements within it.
func isStep(stmt *syntax.Stmt) bool {
	return isSimple(stmt.Cmd) || stmt.Negated || stmt.Background || stmt.Redirs != nil
}

func isSimple(command syntax.Command) bool {
	switch command.(type) {
	case *syntax.FuncDecl, *syntax.Block, *syntax.Subshell, *syntax.BinaryCmd,
		*syntax.IfClause, *syntax.CaseClause, *syntax.ForClause, *syntax.WhileClause, nil:
		return false
	}
	return true
}

func keyword(loop *syntax.WhileClause) string {
	if loop.Until {
		return "until"
	}
	return "while"
}

func line(node syntax.Node) int { return int(node.Pos().Line()) }

// Statement writes the step out.
func (s Step) Statement() Statement {
	var out Statement
	if s.label != "" {
		out = append(out, Token{Kind: Structure, Text: s.label})
	}
	switch n := s.node.(type) {
	case *syntax.Stmt:
		out.addStatement(n, s.sourced, s.unread)
	case *syntax.Word, syntax.WordPart:
		out.add(Argument, n)
	case *syntax.CaseItem:
		out.addWords(n.Patterns)
		out = append(out, Token{Structure, n.Op.String(), line(n)})
	case *syntax.WordIter:
		out = append(out, Token{Argument, n.Name.Value + " in", line(n)})
		out.addWords(n.Items)
	case *syntax.CStyleLoop:
		out = append(out, Token{Argument, strings.TrimPrefix(printNode(&syntax.ForClause{Loop: n}), "for "), line(n)})
	}
	return out
}

func (s *Statement) addStatement(stmt *syntax.Stmt, sourced, unread string) {
	if stmt.Negated {
		*s = append(*s, Token{Argument, "!", line(stmt)})
	}
	switch c := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		s.addAssignments(c.Assigns, unread)
		if sourced == "" || len(c.Args) < 2 {
			s.addWords(c.Args)
			break
		}
		*s = append(*s, Token{Argument, "source", line(c)}, Token{Argument, sourced, line(c)})
		s.addWords(c.Args[2:])
	case *syntax.DeclClause:
		*s = append(*s, Token{Structure, c.Variant.Value, line(c)})
		s.addAssignments(c.Args, unread)
	default:
		if isSimple(c) {
			s.add(Argument, c)
		}
	}
	for _, r := range stmt.Redirs {
		operator := r.Op.String()
		if r.N != nil {
			operator = r.N.Value + operator
		}
		*s = append(*s, Token{Argument, operator + printNode(r.Word), line(r)})
		if r.Hdoc != nil {
			*s = append(*s, textLines(hereDocument(r), line(r.Hdoc))...)
		}
	}
	if stmt.Background {
		*s = append(*s, Token{Argument, "&", line(stmt)})
	}
}

func (s *Statement) addAssignments(assigns []*syntax.Assign, unread string) {
	for _, a := range assigns {
		if a.Array == nil {
			s.add(Assignment, a)
			continue
		}
		s.add(Assignment, &syntax.Assign{Name: a.Name, Append: a.Append})
		(*s)[len(*s)-1].Text += "("
		for _, element := range a.Array.Elems {
			if element.Index == nil {
				s.add(Argument, element.Value)
			} else if !strings.Contains(unread, separator+a.Name.Value+elementKey(element)+separator) {
				s.add(Assignment, &syntax.Assign{Name: a.Name, Index: element.Index, Value: element.Value})
			}
		}
	}
}

func (s *Statement) addWords(words []*syntax.Word) {
	for _, word := range words {
		// A comment between backticks gives no argument.
		if text := printNode(word); text != "$()" {
			s.addText(Argument, text, line(word))
		}
	}
}

func (s *Statement) add(kind Kind, node syntax.Node) {
	s.addText(kind, printNode(node), line(node))
}

// addText adds a word. In a word of several lines, blanks and # are kept, since a program receives them.
func (s *Statement) addText(kind Kind, text string, number int) {
	first, rest, hasLines := strings.Cut(text, "\n")
	*s = append(*s, Token{kind, first, number})
	if hasLines {
		*s = append(*s, textLines(rest, number+1)...)
	}
}

func hereDocument(r *syntax.Redirect) string {
	text := printVerbatim(r.Hdoc)
	if r.Op != syntax.DashHdoc {
		return text
	}
	var untabbed strings.Builder
	for line := range strings.Lines(text) {
		untabbed.WriteString(strings.TrimLeft(line, "\t"))
	}
	return untabbed.String()
}

// printers are reused for their large buffers.
var printers = sync.Pool{New: func() any { return syntax.NewPrinter(syntax.SingleLine(true)) }}

func printVerbatim(node syntax.Node) string {
	printer, _ := printers.Get().(*syntax.Printer)
	defer printers.Put(printer)
	var text strings.Builder
	_ = printer.Print(&text, node) // It fails only for kinds of node that are not passed.
	return text.String()
}

// printNode writes a node. A list of flags that is continued over several lines loses its layout.
func printNode(node syntax.Node) string {
	if word, ok := node.(*syntax.Word); ok && word.Lit() != "" {
		return word.Lit()
	}
	text := printVerbatim(node)
	isFlags := strings.Contains(text, "--") && strings.Count(text, "\n") == strings.Count(text, "\\\n")
	if node.End().Line() == node.Pos().Line() || !isFlags {
		return text
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(text, "\\\n", " ")), " ")
}
