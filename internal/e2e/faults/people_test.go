package faults

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
)

const (
	// colleague can write, as fake.Maintainer can, and outsider cannot.
	colleague, outsider = "colleague", "outsider"
	sweepLabel          = "smoke"
	masterConfig        = "configs/nvidia-master.yaml"
	// attention is how long a person waits for the bot before doing something else.
	attention = 15 * time.Second
)

// command is something that a person asked of the bot.
type command struct {
	pull int
	// marker starts its reply.
	marker     string
	user, line string
	// head is the commit that the person had before them.
	head string
	at   time.Time
}

func (c command) byWriter() bool { return c.user != outsider }

func (c command) String() string {
	return fmt.Sprintf("#%d %q by %s at %s", c.pull, c.line, c.user, c.at.Format(time.TimeOnly))
}

// give does an act that stands for a command and returns its reply's marker, and records that.
func (tr *trial) give(pull int, user, line string, act func() (marker string, err error)) command {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	c := command{pull: pull, user: user, line: line, head: tr.hub.State().PullRequest(pull).HeadSHA, at: time.Now().Truncate(time.Second)}
	var err error
	c.marker, err = act()
	tr.ok(err)
	tr.commands = append(tr.commands, c)
	return c
}

func (tr *trial) comment(pull int, user, line string) command {
	return tr.give(pull, user, line, func() (string, error) {
		id, err := tr.hub.Comment(pull, user, line)
		return fmt.Sprintf("<!-- sweepbot:comment-%d -->", id), err
	})
}

// moveHead does an act that gives a pull request a new head, and records which commits hold that head.
func (tr *trial) moveHead(pull int, act func() error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.ok(act())
	now := tr.hub.State().PullRequest(pull)
	tr.heads[now.HeadSHA], tr.heads[now.MergeSHA] = now.HeadSHA, now.HeadSHA
}

// people are those who work on one pull request.
type people struct {
	*trial
	dice *rand.Rand
	pull int
	fork bool
	// left counts the commands that they have yet to give.
	left     int
	version  int
	labelled bool
}

func (tr *trial) peopleOf(pull int) *people {
	return &people{trial: tr, dice: dice(pull), pull: pull, fork: pull%5 == 0, left: tr.commandsPerPull}
}

// story opens a pull request and gives its share of the commands, an episode for each turn.
func (tr *trial) story(number int) {
	p := tr.peopleOf(number)
	for opened := false; p.left > 0; opened = true {
		select {
		case <-tr.ctx.Done():
			return
		case <-tr.turns:
		}
		if !opened {
			p.open()
		}
		if number%6 == 0 && p.left <= 2 {
			p.closeMidway()
			continue
		}
		pick(p.dice, p.sweep, p.sweep, p.sweepAndRetry, p.sweepAndRetry, p.sweepAndCancel, p.sweepAndPush, p.pushAndSweep,
			p.requestAndApprove, p.requestPushAndApprove, p.overstep, p.label, p.lookAround)()
	}
}

func (p *people) open() {
	spec := fake.NewPullRequest{Number: p.pull, Head: p.newImage()}
	if p.fork {
		spec.Fork, spec.Author = true, outsider
	}
	p.moveHead(p.pull, func() error {
		_, err := p.hub.OpenPullRequest(spec)
		return err
	})
}

// newImage changes every point of two keys.
func (p *people) newImage() fake.Change {
	p.version++
	image := fmt.Sprintf("sglang:v3.%d.%d", p.pull, p.version)
	return fake.Change{Files: map[string]string{masterConfig: strings.ReplaceAll(examples.Base()[masterConfig], "sglang:v2.1.0", image)}}
}

func (p *people) newNotes() fake.Change {
	p.version++
	return fake.Change{Files: map[string]string{"NOTES.md": fmt.Sprintln(p.pull, p.version)}}
}

func (p *people) push() { p.pushChange(pick(p.dice, p.newImage, p.newNotes)()) }

// pushChange falls in a second of its own, as GitHub's times could not order it with a comment otherwise.
func (p *people) pushChange(change fake.Change) {
	nextSecond := func() { pause(p.ctx, time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }
	nextSecond()
	defer nextSecond()
	p.moveHead(p.pull, func() error {
		_, err := p.hub.Push(p.pull, change)
		return err
	})
}

func (p *people) writer() string { return pick(p.dice, fake.Maintainer, colleague) }

func (p *people) dawdle() { pause(p.ctx, upTo(p.dice, 2*time.Second)) }

// secondThoughts pass between a command and its undoing, which half the time comes once it runs.
func (p *people) secondThoughts(c command) {
	if p.dice.IntN(2) == 0 {
		p.dawdle()
	} else {
		p.read(c, func(s summary) bool { return s.says("/actions/runs/") || s.says("/-/pipelines/") })
	}
}

// say gives a command, unless they have given their share.
func (p *people) say(user, line string) command {
	if p.left == 0 {
		return command{}
	}
	p.left--
	return p.comment(p.pull, user, line)
}

func (p *people) askForSweep(user string) command {
	return p.say(user, pick(p.dice,
		"/sweep --smoke",
		"/sweep --smoke --force",
		"/sweep --smoke --force --retries 1",
		"/sweep heron-fp4-b200-sglang --max-conc 8 --force --retries 2",
		"/sweep heron-fp4-b200-sglang --max-conc 16 --force --canary",
		fmt.Sprint("/sweep wren-fp8-b200-sglang --conc ", 8<<p.dice.IntN(5)),
		disaggCommand,
		disaggCommand+" --retries 1",
	))
}

// read waits for a command's summary to show something, and returns its sweep's number, or 0.
func (p *people) read(c command, shows func(summary) bool) int {
	if c.line == "" || p.left == 0 {
		return 0
	}
	s, _ := p.await(attention, func(s *scene) bool {
		summary, isSweep := s.summaryOf(c)
		return s.replies(c) != nil && (!isSweep || summary.awaitsApproval() || shows(summary))
	})
	summary, _ := s.summaryOf(c)
	return summary.number
}

func anything(summary) bool { return true }

func (p *people) approve(user string, sweep int) {
	if sweep != 0 {
		p.say(user, fmt.Sprint("/sweep approve ", sweep))
	}
}

// start has a writer ask for a sweep, and mostly approve it where that is needed.
func (p *people) start() command {
	c := p.askForSweep(p.writer())
	if p.fork && p.dice.IntN(4) > 0 {
		p.approve(p.writer(), p.read(c, anything))
	}
	return c
}

func (p *people) sweep() { p.start() }

func (p *people) sweepAndRetry() {
	sweep := p.read(p.start(), summary.ended)
	line := "/sweep retry"
	if p.dice.IntN(2) == 0 && sweep != 0 {
		line = fmt.Sprint(line, " ", sweep)
	}
	// The impatient ask twice.
	for range pick(p.dice, 1, 1, 2) {
		p.say(p.writer(), line)
	}
}

func (p *people) sweepAndCancel() {
	p.secondThoughts(p.start())
	if p.say(p.writer(), "/sweep cancel"); p.dice.IntN(3) == 0 {
		p.dawdle()
		p.say(p.writer(), "/sweep retry")
	}
}

func (p *people) sweepAndPush() {
	p.secondThoughts(p.start())
	p.push()
}

func (p *people) pushAndSweep() {
	p.push()
	p.start()
}

func (p *people) requestAndApprove() {
	if p.approve(p.writer(), p.read(p.askForSweep(outsider), anything)); p.dice.IntN(3) == 0 {
		p.push()
	}
}

func (p *people) requestPushAndApprove() {
	sweep := p.read(p.askForSweep(outsider), anything)
	p.push()
	p.approve(p.writer(), sweep)
}

// overstep has an outsider try what only a writer may do.
func (p *people) overstep() {
	if p.dice.IntN(2) == 0 {
		p.approve(outsider, p.read(p.askForSweep(outsider), anything))
	} else {
		p.say(outsider, pick(p.dice, "/sweep retry", "/sweep cancel"))
	}
}

// label happens once at most, since a reply does not tell which label it answers.
func (p *people) label() {
	if p.labelled {
		p.sweep()
		return
	}
	p.labelled, p.left = true, p.left-1
	user := pick(p.dice, fake.Maintainer, colleague, colleague, outsider)
	p.give(p.pull, user, "the label", func() (string, error) { return "<!-- sweepbot:label-", p.hub.AddLabel(p.pull, user, sweepLabel) })
}

func (p *people) lookAround() {
	p.say(pick(p.dice, p.writer(), outsider), pick(p.dice, "/sweep status", "/sweep plan", "/sweep --smok"))
}

func (p *people) closeMidway() {
	p.secondThoughts(p.askForSweep(p.writer()))
	p.ok(p.hub.ClosePullRequest(p.pull))
	p.say(p.writer(), pick(p.dice, "/sweep --smoke --force", "/sweep retry"))
}
