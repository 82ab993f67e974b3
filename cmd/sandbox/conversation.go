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
  /sweep confirm     measure what got slower again, to tell whether that is real
  /sweep bisect KEY  find the commit at which a key got slower
  /sweep disagg      start the multi-node pipeline, where the settings name one
  /sweep changelog   let the bot commit the missing entry, or clear a conflict
  /sweep official    start the repository's own sweep, which a merge can publish
  /sweep ready       whether merging now would publish the right results
  /sweep help        everything else

Or type one of these words:

  label              add the label that starts the repository's own sweep
  use                authorise the newest such run that has results, as /use RUN_ID does
  push               the author changes a key again, so its results no longer hold
  base               another pull request merges, so this one conflicts on the changelog
  slip               the default branch gets slower, which leaves something to bisect
  merge              merge, and see what the repository publishes

A summary links to its charts, which open until Ctrl-D ends the sandbox.
`

// GitHub folds the list of jobs away, which a terminal cannot.
var longJobList = regexp.MustCompile(`(?m)^(jobs: .{100}).+$`)

// authorisation is a comment for the repository's own gate. The bot takes note of it, but does not reply.
var authorisation = regexp.MustCompile(`^\s*/(use|reuse-sweep-run)(\s|$)`)

// conversation plays the maintainer and the runners of one pull request.
type conversation struct {
	runners
	bot   *server.Server
	out   io.Writer
	scene scene
	pull  int
	// shown is the text last printed for each check run and comment.
	shown map[int64]string
}

func (c *conversation) hold(ctx context.Context, typed <-chan string) error {
	pull, err := c.hub.OpenPullRequest(c.scene.pull)
	if err != nil {
		return err
	}
	c.pull, c.tell = pull.Number, c.announce
	fmt.Fprint(c.out, intro)
	for _, note := range append(c.scene.notes, fmt.Sprintf("Opened pull request #%d at %.7s.", pull.Number, pull.HeadSHA)) {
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
	if action, found := actions[strings.TrimSpace(comment)]; found {
		return c.act(ctx, action)
	}
	replies := len(c.hub.State().BotComments(c.pull))
	if err := c.comment(comment); err != nil {
		return err
	}
	if authorisation.MatchString(comment) {
		return c.settle(ctx)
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

func (c *conversation) comment(text string) error {
	c.heading("%s comments: %s", fake.Maintainer, text)
	_, err := c.hub.Comment(c.pull, fake.Maintainer, text)
	return err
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
	for _, other := range state.PullRequests {
		for _, comment := range state.BotComments(other.Number) {
			_, visible, _ := strings.Cut(comment.Body, "-->\n")
			if other.Number != c.pull {
				c.print(comment.ID, fmt.Sprintf("sweepbot comments on pull request #%d", other.Number), visible)
			}
		}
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

func (c *conversation) heading(format string, args ...any) {
	fmt.Fprintf(c.out, "\n━━━ %s\n", report.Printable(fmt.Sprintf(format, args...)))
}

func (c *conversation) note(format string, args ...any) {
	fmt.Fprintln(c.out, report.Printable(fmt.Sprintf(format, args...)))
}
