package reconcile

import (
	"context"
	"fmt"
	"slices"

	"sweepbot/internal/commands"
	"sweepbot/internal/report"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

// handlers has one for each verb of commands.Forms. Each lives in a file cmd_VERB.go.
var handlers = map[commands.Verb]handler{
	commands.Run:       {handle: (*pullPass).handleRun},
	commands.Plan:      {handle: (*pullPass).handlePlan},
	commands.Help:      {handle: (*pullPass).handleHelp},
	commands.Status:    {handle: (*pullPass).handleStatus},
	commands.Ready:     {handle: (*pullPass).handleReady},
	commands.Approve:   {handle: (*pullPass).handleApprove},
	commands.Cancel:    {handle: (*pullPass).handleCancel},
	commands.Retry:     {handle: (*pullPass).handleRetry},
	commands.Waive:     {handle: (*pullPass).handleWaive},
	commands.Accept:    {handle: (*pullPass).handleAccept},
	commands.Changelog: {handle: (*pullPass).handleChangelog, handlesDenial: true},
}

// handler carries out a command. It may be called again for the same request after an error or a crash.
// An error is one that may pass: a command that cannot be carried out gets an outcome that says so.
type handler struct {
	handle func(*pullPass, context.Context, call) (outcome, error)
	// handlesDenial means that it is called for a denied command too, to offer another way.
	handlesDenial bool
}

func checkHandlers(forms []commands.Form, handlers map[commands.Verb]handler) error {
	for _, form := range forms {
		if handlers[form.Verb].handle == nil {
			return fmt.Errorf("the command %q has no handler; add its verb %q to handlers in package reconcile", form.Usage(), form.Verb)
		}
	}
	return nil
}

// call is a command, who gave it, and what they may do.
type call struct {
	store.Request
	*commands.Command
	writer bool
	// approvalReasons say why a sweep of theirs has to wait for approval.
	approvalReasons []string
	denial          error
}

// outcome is what comes of a command. It is stored in one transaction. The zero value is silence.
type outcome struct {
	// answer is the reply, in Markdown.
	answer string
	// changed are the sweeps that it has acted on.
	changed []*sweep.Sweep
	// newSweep stores the sweep that takes the place of an answer.
	newSweep func(context.Context) error
	// mayStartRuns has later cancellations applied again, should they have arrived before this command.
	mayStartRuns bool
	// reload leaves later requests to the next pass, as after moving the pull request's head.
	reload bool
}

func answer(markdown string) (outcome, error) { return outcome{answer: markdown}, nil }

// refuse answers that nothing was started, and why.
func refuse(why error) (outcome, error) { return answer(report.Refusal(why.Error())) }

// note answers with one sentence.
func note(sentence string) (outcome, error) { return answer(report.Note(sentence)) }

// addressedSweeps is numberedSweep where the number is optional. With none, it lists all that the author could know of.
func (p *pullPass) addressedSweeps(c call) ([]*sweep.Sweep, error) {
	if c.Number == 0 {
		return sweep.RequestedBefore(p.sweeps, c.AskedAt), nil
	}
	s, err := p.numberedSweep(c)
	return []*sweep.Sweep{s}, err
}

// numberedSweep is the sweep of a command that takes one's number. The error is for its author.
func (p *pullPass) numberedSweep(c call) (*sweep.Sweep, error) {
	s := sweep.Numbered(sweep.RequestedBefore(p.sweeps, c.AskedAt), c.Number)
	if s == nil {
		return nil, fmt.Errorf("this pull request had no sweep %d when that was asked; %s status lists its sweeps", c.Number, commands.Trigger)
	}
	return s, nil
}

// rereadEnded brings up to date the ended sweeps that a command may count on. Their results
// may have turned up, and a GitLab with no webhook never tells that a job was retried by hand.
func (p *pullPass) rereadEnded(ctx context.Context, c call) error {
	candidates := sweep.RetryCandidates(p.sweeps, p.pull.Head)
	return p.eachSweep(func(ctx context.Context, s *sweep.Sweep) error {
		mayCountOn := slices.Contains(candidates, s) || s.Number == c.Number
		return p.eachRun(ctx, s, func(run *sweep.Run) bool {
			return run.WorthRereading() && (mayCountOn || s.Head == p.pull.Head && run.Gap != sweep.NoGap)
		}, runPass.observe)
	})(ctx)
}
