package view

import (
	"slices"
	"strings"
)

// Span is a piece of text with one look. Its text is plain, and may be untrusted.
type Span struct {
	Text         string
	Code, Strong bool
	URL          string
}

// Text is one line of spans.
type Text []Span

// Plain is text with no markup.
func Plain(s string) Text { return Text{{Text: s}} }

// Code is a name, a command or the like.
func Code(s string) Text { return Text{{Text: s, Code: true}} }

// Link is a label that leads to an address. With no address it is plain.
func Link(label, url string) Text { return Text{{Text: label, URL: url}} }

// Strong stresses a text.
func Strong(t Text) Text {
	t = slices.Clone(t)
	for i := range t {
		t[i].Strong = true
	}
	return t
}

// Format puts texts in the places of a format's %s, of which it must have as many.
func Format(format string, args ...Text) Text {
	var t Text
	for _, arg := range args {
		literal, rest, _ := strings.Cut(format, "%s")
		t = t.Append(Plain(literal)).Append(arg)
		format = rest
	}
	return t.Append(Plain(format))
}

// Append joins plain spans that meet, so that escaping sees what a reader will.
func (t Text) Append(more Text) Text {
	t = slices.Clone(t)
	for _, span := range more {
		last := len(t) - 1
		switch {
		case span.Text == "" && !span.Code:
		case last >= 0 && t[last].isPlain() && span.isPlain():
			t[last].Text += span.Text
		default:
			t = append(t, span)
		}
	}
	return t
}

func (s Span) isPlain() bool { return s == Span{Text: s.Text} }

// String is the text without its looks.
func (t Text) String() string {
	var plain strings.Builder
	for _, span := range t {
		plain.WriteString(span.Text)
	}
	return plain.String()
}

// Signs show how something stands. A page draws one that is a span of its own, with its meaning.
const (
	SignWaiting   = "⚪"
	SignRunning   = "⏳"
	SignPassed    = "✅"
	SignFailed    = "❌"
	SignWarning   = "⚠️"
	SignCancelled = "🚫"
	SignSkipped   = "⏭️"
)

// Block is a paragraph, followed by a list, a table or listings. What is empty is left out.
type Block struct {
	// Fold is set, to its title, for a block that starts closed.
	Fold     string
	Text     Text
	Items    []Text
	Columns  []Column
	Rows     [][]Text
	Listings []Listing
	// Noun is what its items, rows or listings are called when some are cut off.
	Noun string
}

// Column is a table's heading.
type Column struct {
	Title string
	Align Align
}

// Align is where a column's cells stand.
type Align string

// The alignments.
const (
	Left   Align = ""
	Center Align = "center"
	Right  Align = "right"
)

// Listing is some lines of code.
type Listing struct {
	Language string
	Lines    []string
}

// PlainItems makes list items of sentences.
func PlainItems(sentences []string) []Text {
	var items []Text
	for _, sentence := range sentences {
		items = append(items, Plain(sentence))
	}
	return items
}

// Empty reports whether the block has nothing to show.
func (b Block) Empty() bool { return len(b.Text)+len(b.Items)+len(b.Rows)+len(b.Listings) == 0 }
