package report

import (
	"html"
	"slices"
	"strings"

	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

// inline writes a text for the middle of a line. In a table, a pipe must not end the cell.
func inline(t view.Text, inTable bool) string {
	var written strings.Builder
	strong := false
	for _, span := range t {
		if span.Strong != strong {
			strong = span.Strong
			written.WriteString("**")
		}
		switch {
		case span.Code && inTable:
			written.WriteString(cell(span.Text))
		case span.Code:
			written.WriteString(code(span.Text))
		default:
			written.WriteString(link(spacedText(span.Text), span.URL))
		}
	}
	if strong {
		written.WriteString("**")
	}
	return strings.TrimSpace(written.String())
}

// spacedText is text, but keeps a space at either end.
func spacedText(s string) string {
	escaped := text(s)
	if strings.HasPrefix(s, " ") {
		escaped = " " + escaped
	}
	if strings.HasSuffix(s, " ") && escaped != " " {
		escaped += " "
	}
	return escaped
}

var alignments = map[view.Align]string{view.Left: "---", view.Center: ":-:", view.Right: "--:"}

// block appends as much of a block as fits in a share of bytes.
func (p *page) block(b view.Block, share int) {
	switch {
	case b.Empty():
	case b.Fold != "":
		p.fold(html.EscapeString(oneLine(b.Fold)), func() { p.blockBody(b, share) })
	default:
		p.blockBody(b, share)
	}
}

func (p *page) blockBody(b view.Block, share int) {
	if b.Text != nil {
		p.paragraph("%s", atLineStart(inline(b.Text, false)))
	}
	var items, rows, listings []string
	for _, item := range b.Items {
		items = append(items, "- "+atLineStart(inline(item, false)))
	}
	for _, cells := range b.Rows {
		written := make([]string, len(cells))
		for i, cell := range cells {
			written[i] = inline(cell, true)
		}
		rows = append(rows, row(written...))
	}
	for _, listing := range b.Listings {
		listings = append(listings, listingBlock(listing))
	}
	p.lines("", items, share, b.Noun)
	p.lines(tableHeading(b.Columns), rows, share, b.Noun)
	p.lines("", listings, share, b.Noun)
}

// maxListingLine keeps one long line from crowding out all of its listing.
const maxListingLine = 8000

func listingBlock(listing view.Listing) string {
	var lines []string
	for _, line := range listing.Lines {
		lines = append(lines, words.Clip(line, maxListingLine))
	}
	return block(listing.Language, strings.Join(lines, "\n"))
}

func tableHeading(columns []view.Column) string {
	var titles, rules []string
	for _, column := range columns {
		titles = append(titles, text(column.Title))
		rules = append(rules, alignments[column.Align])
	}
	return row(titles...) + "\n|" + strings.Join(rules, "|") + "|"
}

// blocks shares some of the page out among blocks, so that a crowded one leaves room for the next.
func (p *page) blocks(blocks []view.Block, room int) {
	blocks = slices.DeleteFunc(slices.Clone(blocks), view.Block.Empty)
	end := p.text.Len() + room
	for i, b := range blocks {
		p.block(b, (end-p.text.Len())/min(len(blocks)-i, 2))
	}
}
