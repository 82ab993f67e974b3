// Package yamldoc reads untrusted YAML into a tree that knows its line numbers.
//
// Aliases and merge keys are resolved, within limits. Scalars follow YAML 1.1
// ("yes" is true, "010" is 8), because that is how the benchmark generator
// reads the same files.
package yamldoc

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kind is the type of a node.
type Kind uint8

// The kinds of node.
const (
	Null Kind = iota
	Bool
	Int
	Float
	Time
	String
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"empty", "true or false", "a whole number", "a number", "a date", "text", "a list", "a mapping"}[k]
}

// Node is one immutable YAML value. Its methods accept nil, which stands for
// an absent value, so that look-ups chain.
type Node struct {
	Kind Kind
	Line int
	// Text is a scalar's value. Booleans and whole numbers are in canonical form.
	Text   string
	Items  []*Node
	Fields []Field
	// Size is about the bytes that the value would take with its aliases written out.
	Size int
	// Repeated lists each field written a second time. Fields holds the last value.
	Repeated []Field
}

// Field is one entry of a mapping.
type Field struct {
	Name  string
	Line  int
	Value *Node
}

// Error is an error in a user's file. Line is 0 when it concerns the whole file.
type Error struct {
	Path    string
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Path + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, e.Message)
}

// Errorf returns an error at a line of a file.
func Errorf(path string, line int, format string, args ...any) *Error {
	return &Error{Path: path, Line: line, Message: fmt.Sprintf(format, args...)}
}

// Is reports whether the node has the given kind. An absent node is Null.
func (n *Node) Is(kind Kind) bool {
	if n == nil {
		return kind == Null
	}
	return n.Kind == kind
}

// IsScalar reports whether the node is a single value other than null.
func (n *Node) IsScalar() bool {
	return n != nil && n.Kind != Null && n.Kind != List && n.Kind != Map
}

// Get returns a mapping's value for name, or nil.
func (n *Node) Get(name string) *Node {
	for _, field := range n.Entries() {
		if field.Name == name {
			return field.Value
		}
	}
	return nil
}

// Entries returns a mapping's fields, and nothing for any other node.
func (n *Node) Entries() []Field {
	if n == nil {
		return nil
	}
	return n.Fields
}

// Elements returns a list's items, and nothing for any other node.
func (n *Node) Elements() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// IsTrue reports whether the node is a boolean that is on. An absent node is not.
func (n *Node) IsTrue() bool {
	on, _ := n.Bool()
	return on
}

// Walk yields the node and every value inside it.
func (n *Node) Walk(yield func(*Node) bool) { n.walk(yield) }

func (n *Node) walk(yield func(*Node) bool) bool {
	if n == nil {
		return true
	}
	if !yield(n) {
		return false
	}
	for _, item := range n.Items {
		if !item.walk(yield) {
			return false
		}
	}
	for _, field := range n.Fields {
		if !field.Value.walk(yield) {
			return false
		}
	}
	return true
}

// FirstRepeated finds a field that is written twice, at any depth, or is nil.
func (n *Node) FirstRepeated() *Field {
	for node := range n.Walk {
		if len(node.Repeated) > 0 {
			return &node.Repeated[0]
		}
	}
	return nil
}

// Scalar returns a scalar's text, and "" for any other node.
func (n *Node) Scalar() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// Int reads a whole number, also when it is quoted or written as 8.0.
func (n *Node) Int() (int, bool) {
	whole, fraction, _ := strings.Cut(strings.TrimSpace(n.Scalar()), ".")
	value, err := strconv.Atoi(whole)
	return value, err == nil && strings.Trim(fraction, "0") == ""
}

// Bool reads a boolean, also when it is quoted or written as 0 or 1.
func (n *Node) Bool() (value, ok bool) {
	switch strings.ToLower(n.Scalar()) {
	case "true", "t", "yes", "y", "on", "1":
		return true, true
	case "false", "f", "no", "n", "off", "0":
		return false, true
	}
	return false, false
}

// Canonical writes the value on one line. Two nodes that differ only in
// layout, quoting or the order of fields give the same text.
func (n *Node) Canonical() string {
	if n.IsScalar() {
		return n.Text
	}
	return n.format(func(scalar *Node) string { return quoteIfAmbiguous(scalar.Text) })
}

// Typed is Canonical for values whose type counts: 1 and "1" differ, while 0.8 and 0.80 do not.
func (n *Node) Typed() string {
	if n.Is(String) && isPlainString(n.Text) {
		return n.Text // Alone, it needs no quotes for its commas.
	}
	return n.format(typedScalar)
}

func typedScalar(n *Node) string {
	switch {
	case n.Is(String) && !isPlainString(n.Text):
		return strconv.Quote(n.Text)
	case n.Is(Float) && !strings.ContainsAny(n.Text, "eE"):
		whole, fraction, _ := strings.Cut(n.Text, ".")
		return cmp.Or(whole, "0") + "." + cmp.Or(strings.TrimRight(fraction, "0"), "0")
	}
	return quoteIfAmbiguous(n.Text)
}

func (n *Node) format(scalar func(*Node) string) string {
	var parts []string
	switch {
	case n.Is(Null):
		return "null"
	case n.Is(List):
		for _, item := range n.Items {
			parts = append(parts, item.format(scalar))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case n.Is(Map):
		for _, field := range n.Fields {
			parts = append(parts, quoteIfAmbiguous(field.Name)+": "+field.Value.format(scalar))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return scalar(n)
}

func quoteIfAmbiguous(text string) string {
	if text == "" || text == "null" || strings.ContainsAny(text, `,[]{}"`) || strings.Contains(text, ": ") {
		return strconv.Quote(text)
	}
	return text
}
