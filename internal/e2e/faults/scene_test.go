package faults

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
)

// scene is the simulator's state at one moment, with what people had done by
// then. It is all that the bot is judged by.
type scene struct {
	fake.State
	lab      simulated.State
	commands []command
	// heads maps a head, and its test merge, to that head.
	heads map[string]string

	// posted has the bot's comments by pull request.
	posted    map[int][]fake.Comment
	summaries map[sweepID]summary
	// started has the runs by the place that their tokens name.
	started map[slot][]fake.Run
}

type sweepID struct{ pull, number int }

func (id sweepID) String() string { return fmt.Sprintf("#%d sweep %d", id.pull, id.number) }

// slot is one of a sweep's runs, from 1.
type slot struct {
	sweepID
	position int
}

func (s slot) String() string { return fmt.Sprintf("%s run %d", s.sweepID, s.position) }

func newScene(state fake.State, lab simulated.State, commands []command, heads map[string]string) *scene {
	s := &scene{State: state, lab: lab, commands: commands, heads: heads, posted: map[int][]fake.Comment{}, summaries: map[sweepID]summary{}, started: map[slot][]fake.Run{}}
	for _, comment := range state.Comments {
		if comment.Author == fake.BotLogin {
			s.posted[comment.Number] = append(s.posted[comment.Number], comment)
		}
	}
	for _, c := range commands {
		if replies := s.replies(c); replies != nil {
			if summary, isSweep := parseSummary(c, replies[0].Body); isSweep {
				s.summaries[summary.sweepID] = summary
			}
		}
	}
	for _, run := range state.Runs {
		at := slotOf(run)
		s.started[at] = append(s.started[at], run)
	}
	return s
}

func slotOf(run fake.Run) slot { return parseToken(run.Inputs["test-name"]) }

// parseToken gives the zero slot, which no summary lists, for what is no token.
func parseToken(token string) (at slot) {
	_, _ = fmt.Sscanf(token, "pr%d-sweep%d-run%d.", &at.pull, &at.number, &at.position)
	return at
}

func (s *scene) replies(c command) (replies []fake.Comment) {
	for _, comment := range s.posted[c.pull] {
		if strings.HasPrefix(comment.Body, c.marker) {
			replies = append(replies, comment)
		}
	}
	return replies
}

func (s *scene) summaryOf(c command) (summary, bool) {
	for _, summary := range s.summaries {
		if summary.command == c {
			return summary, true
		}
	}
	return summary{}, false
}

// answered lists the writers' commands on a sweep's pull request whose replies start with a word and name the sweep.
func (s *scene) answered(id sweepID, word string) (commands []command) {
	for _, c := range s.commands {
		if c.pull == id.pull && c.byWriter() && slices.ContainsFunc(s.replies(c), func(reply fake.Comment) bool {
			return strings.HasPrefix(reply.Body, c.marker+"\n"+word) && number(sweepName, reply.Body) == id.number
		}) {
			commands = append(commands, c)
		}
	}
	return commands
}

var (
	sweepName     = regexp.MustCompile(`[Ss]weep (\d+)`)
	retriesFlag   = regexp.MustCompile(`--retries (\d+)`)
	attemptName   = regexp.MustCompile(`, attempt (\d+)`)
	runLink       = regexp.MustCompile(`/actions/runs/(\d+)\)`)
	measuredCount = regexp.MustCompile(`(\d+) of \d+ points? measured`)
)

// number is what a pattern captures of a text, or 0.
func number(pattern *regexp.Regexp, text string) (n int) {
	if m := pattern.FindStringSubmatch(text); m != nil {
		n, _ = strconv.Atoi(m[1]) // The patterns capture only digits.
	}
	return n
}

// summary is a sweep's comment, as a person reads it.
type summary struct {
	sweepID
	command command
	// origin says who asked, and who or what cancelled it. runs has a line for each run.
	headline, origin string
	runs             []string
}

func parseSummary(c command, body string) (_ summary, isSweep bool) {
	_, body, _ = strings.Cut(body, "\n")
	paragraphs := strings.SplitN(body, "\n\n", 4)
	if len(paragraphs) < 3 || !strings.Contains(paragraphs[1], ", asked by ") {
		return summary{}, false
	}
	s := summary{sweepID: sweepID{c.pull, number(sweepName, paragraphs[0])}, command: c, headline: paragraphs[0], origin: paragraphs[1]}
	if !s.awaitsApproval() {
		s.runs = strings.Split(strings.TrimSpace(strings.ReplaceAll(paragraphs[2], `\`, "")), "\n")
	}
	return s, true
}

func (s summary) awaitsApproval() bool { return strings.Contains(s.headline, "waits for approval") }

func (s summary) inLine() bool { return strings.Contains(s.headline, " in line") }

func (s summary) ended() bool { return !s.awaitsApproval() && !strings.Contains(s.headline, "⏳") }

// unconfirmed reports whether it waits for its platform to show what was sent, which it does for ten minutes.
func (s summary) unconfirmed() bool {
	return s.says("waiting for GitHub to show") || s.says("waiting for GitLab to show")
}

// line is that of the run at a position, or "".
func (s summary) line(position int) string {
	if position < 1 || position > len(s.runs) {
		return ""
	}
	return s.runs[position-1]
}

func (s summary) stopped() bool { return containsAny(s.origin, "cancelled by", "was closed") }

// excusesRetry reports whether it gives a reason why a retry started nothing.
func (s summary) excusesRetry() bool {
	return s.stopped() || s.says("A push") || s.says("did not confirm") || s.says("canary of")
}

// says reports whether the line of any run holds a text.
func (s summary) says(text string) bool {
	return slices.ContainsFunc(s.runs, func(line string) bool { return strings.Contains(line, text) })
}

func (s summary) String() string {
	return fmt.Sprintf("%s (%s): %s %q", s.sweepID, s.command, s.headline, s.runs)
}

func (s *scene) summariesNamedIn(debts []string) string {
	var named []string
	for id, summary := range s.summaries {
		if slices.ContainsFunc(debts, func(debt string) bool { return strings.HasPrefix(debt, id.String()+" ") }) {
			named = append(named, fmt.Sprintf("%s %q", summary, summary.runs))
		}
	}
	return strings.Join(named, "\n")
}
