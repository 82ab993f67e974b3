// Package doctor finds what is wrong with an installation of the bot, and says
// how to fix it. Examine reads; the functions that judge are pure.
package doctor

import (
	"fmt"
	"strings"

	"sweepbot/internal/report"
	"sweepbot/internal/words"
)

// Level is how much a finding matters.
type Level string

// A Failure stops the bot from doing its job. With a Warning it does less than it could.
const (
	Pass    Level = "ok"
	Warning Level = "warn"
	Failure Level = "FAIL"
)

// Finding is the outcome of one check. Only a Pass has no Fix.
type Finding struct {
	Level        Level
	Message, Fix string
}

func pass(format string, args ...any) Finding {
	return Finding{Level: Pass, Message: fmt.Sprintf(format, args...)}
}

// orPass stands a Pass in for no findings.
func orPass(findings []Finding, format string, args ...any) []Finding {
	if findings == nil {
		return []Finding{pass(format, args...)}
	}
	return findings
}

// Section is the findings about one thing, such as a repository.
type Section struct {
	Subject  string
	Findings []Finding
}

// Report is all findings.
type Report []Section

func (r Report) count(level Level) (n int) {
	for _, section := range r {
		for _, finding := range section.Findings {
			if finding.Level == level {
				n++
			}
		}
	}
	return n
}

// Failed reports whether any finding is a Failure.
func (r Report) Failed() bool { return r.count(Failure) > 0 }

// String is the report for a terminal.
func (r Report) String() string {
	var text strings.Builder
	line := func(label, message string) {
		fmt.Fprintf(&text, "  %-5s %s\n", label, report.Printable(message))
	}
	for _, section := range r {
		fmt.Fprintln(&text, report.Printable(section.Subject))
		for _, finding := range section.Findings {
			line(string(finding.Level), finding.Message)
			if finding.Fix != "" {
				line("", "→ "+finding.Fix)
			}
		}
		text.WriteByte('\n')
	}
	fmt.Fprintf(&text, "%s, %s.\n", words.Count(r.count(Failure), "failure"), words.Count(r.count(Warning), "warning"))
	return text.String()
}
