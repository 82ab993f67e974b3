package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"sweepbot/internal/commands"
	"sweepbot/internal/fake"
	"sweepbot/internal/report"
	"sweepbot/internal/server"
)

const (
	// patience bounds each wait for the bot.
	patience = 5 * time.Minute
	// The bot's idleness is in its database, which sends no events.
	idlePoll = 20 * time.Millisecond
)

const intro = `sweepbot sandbox: the real bot, on a simulated GitHub.
No benchmark runs here. All measurements are simulated.
`

const instructions = `
You are a maintainer of this repository. Type a comment and press Enter:

  /sweep plan        what a sweep would run
  /sweep             run the changed points, and get the summary
  /sweep baseline    run them on the base commit, to compare with
  /sweep disagg      start the multi-node pipeline, where the settings name one
  /sweep changelog   let the bot commit the missing entry
  /sweep help        everything else

Or type label, to add the label that starts the repository's own sweep.
A summary links to its charts, which open until Ctrl-D ends the sandbox.
`

// GitHub folds the list of jobs away, which a terminal cannot.
var longJobList = regexp.MustCompile(`(?m)^(jobs: .{100}).+$`)

// conversation plays the maintainer and the runners of one pull request.
type conversation struct {
	runners
	bot  *server.Server
	out  io.Writer
	pull int
	// shown is the text last printed for each check run and comment.
	shown map[int64]string
}

func (c *conversation) hold(ctx context.Context, s scene, typed <-chan string) error {
	pull, err := c.hub.OpenPullRequest(s.pull)
	if err != nil {
		return err
	}
	c.pull, c.tell = pull.Number, c.announce
	fmt.Fprint(c.out, intro)
	for _, note := range append(s.notes, fmt.Sprintf("Opened pull request #%d at %.7s.", pull.Number, pull.HeadSHA)) {
		fmt.Fprintln(c.out, note)
	}
	if err := c.settle(ctx); err != nil {
		return err
	}
	fmt.Fprint(c.out, instructions)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case line, more := <-typed:
			if !more {
				return nil
			}
			if err := c.say(ctx, strings.TrimRight(line, "\r\n")); err != nil {
				return err
			}
		}
	}
}

func (c *conversation) say(ctx context.Context, comment string) error {
	if strings.TrimSpace(comment) == "" {
		return nil
	}
	if strings.TrimSpace(comment) == "label" {
		return c.label(ctx)
	}
	replies := len(c.hub.State().BotComments(c.pull))
	fmt.Fprintf(c.out, "\n━━━ %s comments: %s\n", fake.Maintainer, report.Printable(comment))
	if _, err := c.hub.Comment(c.pull, fake.Maintainer, comment); err != nil {
		return err
	}
	if command, err := commands.Parse(comment); command == nil && err == nil {
		fmt.Fprintf(c.out, "The bot stays quiet, as that is no command. Try %s help.\n", commands.Trigger)
		return nil
	}
	waiting, cancel := context.WithTimeoutCause(ctx, patience, errors.New("the bot did not reply"))
	defer cancel()
	state, err := c.hub.Wait(waiting, func(s fake.State) bool { return len(s.BotComments(c.pull)) > replies })
	if err != nil {
		return err
	}
	c.show(state)
	return c.settle(ctx)
}

// label starts the repository's own sweep of the new changelog entries, which the bot adopts.
func (c *conversation) label(ctx context.Context) error {
	fmt.Fprintf(c.out, "\n━━━ %s adds the label that starts %s\n", fake.Maintainer, fake.SweepWorkflowPath)
	if _, err := c.hub.StartOwnSweep(fake.OwnSweep{Pull: c.pull, Labelled: true, Canary: true}); err != nil {
		fmt.Fprintln(c.out, "No run starts:", report.Printable(err.Error()))
		return nil
	}
	return c.settle(ctx)
}

// settle lets every run finish and waits until the bot has no more to do.
func (c *conversation) settle(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("the bot did not finish its work"))
	defer cancel()
	for poll := time.Tick(idlePoll); ; {
		before := c.hub.State()
		if err := c.finishAll(before); err != nil {
			return err
		}
		idle, err := c.bot.Idle(ctx)
		if after := c.hub.State(); err == nil && idle && before.Delivered() && c.lab.State().Delivered() && len(after.Deliveries) == len(before.Deliveries) {
			c.show(after)
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-poll:
		}
	}
}

func (c *conversation) announce(name, failure string) {
	fmt.Fprintf(c.out, "\n━━━ The simulated runners work through %q\n", report.Printable(name))
	if failure != "" {
		fmt.Fprintln(c.out, "The run fails:", report.Printable(failure))
	}
}

// show prints what the bot has posted or edited since the last time.
func (c *conversation) show(state fake.State) {
	for _, comment := range state.BotComments(c.pull) {
		heading := "sweepbot comments"
		if c.shown[comment.ID] != "" {
			heading = "sweepbot edits its comment (the measurements are simulated)"
		}
		_, visible, _ := strings.Cut(comment.Body, "-->\n")
		c.print(comment.ID, heading, longJobList.ReplaceAllString(visible, "$1 … (shortened here)"))
	}
	for _, name := range []string{report.CheckName, report.SweepCheckName} {
		if check := state.Check(state.PullRequest(c.pull).HeadSHA, name); check.Status == fake.Completed {
			c.showCheck(check)
		}
	}
}

func (c *conversation) showCheck(check fake.CheckRun) {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n%s", check.Title, check.Summary)
	for i, note := range check.Annotations {
		if i == 0 {
			text.WriteString("\nAnnotations:\n")
		}
		fmt.Fprintf(&text, "  %s:%d: %s: %s\n", report.Printable(note.Path), note.StartLine, note.Level, report.Printable(note.Message))
	}
	c.print(check.ID, fmt.Sprintf("Check %s on %.7s: %s", check.Name, check.HeadSHA, check.Conclusion), text.String())
}

func (c *conversation) print(id int64, heading, text string) {
	if c.shown[id] != text {
		c.shown[id] = text
		fmt.Fprintf(c.out, "\n━━━ %s\n\n%s", heading, text)
	}
}
