package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

// terminal collects plain text in which tabs align columns.
type terminal struct{ lines strings.Builder }

// printf writes a line. Control characters in its values, which could drive a
// terminal or fake a line of a CI log, become spaces.
func (t *terminal) printf(format string, args ...any) {
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = Printable(s)
		}
	}
	fmt.Fprintf(&t.lines, format+"\n", args...)
}

// Printable is text as one harmless line for a terminal.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}

func (t *terminal) String() string {
	var out strings.Builder
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	// Writing to memory cannot fail.
	_, _ = columns.Write([]byte(t.lines.String()))
	_ = columns.Flush()
	return out.String()
}

// CheckText is a verdict for a terminal.
func CheckText(v *checks.Verdict, changelog string) string {
	var t terminal
	t.printf("%s: %s", map[bool]string{true: "PASS", false: "FAIL"}[v.Passed()], headline(v))
	for _, key := range v.Affected {
		t.printf("\n%s (%s, %s)", key.Name, string(key.Change), map[bool]string{true: "covered", false: "UNCOVERED"}[key.Covered])
		for i, reason := range key.Reasons {
			t.printf("  %s: %s", location(reason.Path, reason.Line), reason.Detail)
			if lastOfFile := i+1 == len(key.Reasons) || key.Reasons[i+1].Path != reason.Path; lastOfFile && reason.Via != nil {
				t.printf("    through %s", strings.Join(reason.Via, " → "))
			}
		}
	}
	t.printVariables(v)
	shared := sharedChanges(v)
	if shared != nil {
		t.printf("\n%s:", advisoryHeading(v))
	}
	for _, change := range shared {
		t.printf("  %s: %s\n    reached by %s", location(change.Path, change.Line), change.Detail, words.List(change.keys, 3))
	}
	if v.Unreached != nil {
		t.printf("\nChanged, but reached by no key: %s", strings.Join(v.Unreached, ", "))
	}
	for i, problem := range shownProblems(v) {
		if i == 0 {
			t.printf("")
		}
		t.printf("%s: %s: %s", location(problem.Path, problem.Line), string(problem.Level), problem.Message)
	}
	if v.Suggestion != "" {
		t.printf("\nAdd this to the end of %s, or run bot check --fix. %s\n", changelog, entryCost(v))
	}
	return t.String() + v.Suggestion
}

// PlanText is a plan for a terminal. Nothing says why it has no runs, if it has none.
func PlanText(p view.Plan, nothing string) string {
	var t terminal
	if p.Size == "" {
		t.printf("Nothing to run. %s", nothing)
		t.printWarnings(p.Warnings)
		return t.String()
	}
	t.printf("%s, on %.7s\n%s", p.Size, p.Commit, p.Estimate)
	var folded []view.Block
	for _, block := range p.Blocks {
		if block.Fold == "" {
			t.printBlock(block)
		} else {
			folded = append(folded, block)
		}
	}
	for _, block := range p.Inputs {
		t.printBlock(block)
	}
	t.printWarnings(p.Warnings)
	// What a comment folds away goes last, below the warning that explains it.
	for _, block := range folded {
		t.printBlock(block)
	}
	return t.String()
}

func (t *terminal) printWarnings(warnings []string) {
	for _, warning := range warnings {
		t.printf("\nwarning: %s", warning)
	}
}

func (t *terminal) printBlock(b view.Block) {
	if b.Empty() {
		return
	}
	t.printf("")
	if title := cmp.Or(b.Fold, b.Text.String()); title != "" {
		t.printf("%s", title)
	}
	for _, item := range b.Items {
		t.printf("  %s", item.String())
	}
	if len(b.Rows) > 0 {
		var headings []view.Text
		for _, column := range b.Columns {
			headings = append(headings, view.Plain(strings.ToUpper(column.Title)))
		}
		t.printRow(headings)
	}
	for _, cells := range b.Rows {
		t.printRow(cells)
	}
	for i, listing := range b.Listings {
		if i > 0 {
			t.printf("")
		}
		for _, line := range listing.Lines {
			t.printf("  %s", line)
		}
	}
}

func (t *terminal) printRow(cells []view.Text) {
	plain := make([]string, len(cells))
	for i, cell := range cells {
		plain[i] = Printable(cell.String())
	}
	t.lines.WriteString(strings.Join(plain, "\t") + "\n")
}

// LinksText lists for a terminal how keys reach files. Each line starts with
// what name picks, which is the side that was not asked about.
func LinksText(links []diffscan.Link, name func(diffscan.Link) string) string {
	var t terminal
	for _, link := range links {
		kind := "shared"
		if link.Missing {
			kind = "MISSING"
		} else if link.Own {
			kind = "own"
		}
		t.printf("%s\t%s\t%s", name(link), kind, strings.Join(append(slices.Clip(link.Via), link.Path), " → "))
	}
	return t.String()
}
