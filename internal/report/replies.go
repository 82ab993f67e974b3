package report

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/commands"
	"sweepbot/internal/sweep"
	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

// Marker is the hidden first line by which the reply to a request is found again.
func Marker(source string) string { return fmt.Sprintf("<!-- sweepbot:%s -->\n", source) }

// Refusal is the reply to a request that was not carried out.
func Refusal(why string) string {
	return "**Nothing was started.** " + text(words.Sentence(why)) + "\n"
}

// Mistake is the reply to a command that is wrong as it was typed.
func Mistake(m *commands.Mistake) string {
	if m.Corrected == "" {
		return Refusal(m.Error()) + "\n" + code(commands.Trigger+" help") + " shows what works here.\n"
	}
	return Refusal(m.Error()) + "\nTry:\n\n" + block("", words.Clip(m.Corrected, 4000)) + "\n"
}

// Waived is the reply to a waiver.
func Waived(actor, reason string, findings int) string {
	return fmt.Sprintf("The changelog check is waived by **%s** for its %s: %s\n\nA push that brings new findings fails it again.\n",
		text(actor), words.Count(findings, "present finding"), text(reason))
}

// Note is a reply of one sentence.
func Note(message string) string { return prose(words.Sentence(message)) + "\n" }

// Status is the reply that lists a pull request's sweeps, newest first.
func Status(sweeps []view.Sweep, head string, site Site) string {
	if len(sweeps) == 0 {
		return "This pull request has had no sweep. " + code(commands.Trigger+" plan") + " shows what one would run.\n"
	}
	var rows []string
	for _, s := range slices.Backward(sweeps) {
		command := cell(words.Clip(s.Command, 120))
		if s.Purpose == sweep.Adopted {
			command = "the repository's own run"
		}
		commit := short(s.Head)
		if s.Head != head {
			commit += " (earlier)"
		}
		state := sweepHeadline(s.Headline)
		if address := site.Page(s.Number); address != "" {
			state += " " + link("(charts)", address)
		}
		rows = append(rows, row(link(strconv.Itoa(s.Number), site.address(s.Number)), command, commit, state))
	}
	var p page
	p.lines("| Sweep | Command | Head | State |\n|--:|---|---|---|", rows, MaxSize, "sweep")
	return p.String()
}

// Approved is the reply to an approval.
func Approved(s *sweep.Sweep, site Site) string {
	return fmt.Sprintf("Approved %s on %s. Its comment shows how it goes.\n", site.sweep(s.Number), code(approvedCommit(s)))
}

func approvedCommit(s *sweep.Sweep) string {
	if s.Purpose == sweep.Bisect {
		return s.Commit
	}
	return s.Head
}

// Cancelled is the reply to a cancellation of whole sweeps or, where groups are given, of those parts.
func Cancelled(sweeps []*sweep.Sweep, groups, warnings []string, site Site) string {
	names := make([]string, len(sweeps))
	for i, s := range sweeps {
		names[i] = site.sweep(s.Number)
	}
	what := words.List(names, 20)
	if groups != nil {
		what = codes(groups, 10) + " in " + what
	}
	return strings.TrimSpace(fmt.Sprintf("Cancelling %s. Results that are in are kept. %s", what, text(strings.Join(warnings, " ")))) + "\n"
}

// Retrying is the reply to a retry.
func Retrying(s *sweep.Sweep, runs int, site Site) string {
	return fmt.Sprintf("Retrying what failed or never ran of %s, in %s on %s. Its comment shows how it goes.\n",
		site.sweep(s.Number), words.Count(runs, "run"), short(s.Commit))
}

// ResultsRead is the reply to a retry that only had to read results again.
func ResultsRead(tasks int) string {
	return fmt.Sprintf("Read the results again, and found %s. Nothing had to run.\n", words.Count(tasks, "more result"))
}

// Flood is the last reply for a while to someone who cannot write and keeps asking.
func Flood(actor string) string {
	return fmt.Sprintf("**Nothing was started.** For about an hour, further commands here from %s, who does not have write permission, are ignored.\n", text(actor))
}

// personLogin leaves out Apps, whose logins end in [bot].
var personLogin = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$`)

// Notice is the new comment that tells the requester of a sweep's end, or "" if that is no person.
func Notice(s view.Sweep, site Site) string {
	if !personLogin.MatchString(s.Requester) {
		return ""
	}
	return fmt.Sprintf("@%s %s. See %s.\n", s.Requester, sweepHeadline(s.Headline), site.sweep(s.Number))
}
