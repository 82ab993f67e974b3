package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/apierror"
	"sweepbot/internal/checks"
	"sweepbot/internal/commands"
	"sweepbot/internal/report"
	"sweepbot/internal/store"
)

const (
	// catchUpTime is how long a request waits for GitHub to catch up with a push:
	// to deliver its event, and to work out the test merge.
	catchUpTime = 6 * time.Second
	// nonWriterReplies is how many someone who cannot write gets on a pull request in an hour.
	nonWriterReplies = 4
)

// waitError means that a request cannot be decided until something else has happened.
type waitError struct {
	what  string
	pause time.Duration
}

func (e waitError) Error() string { return "waiting for " + e.what }

var errCatchingUp = waitError{"GitHub to catch up with the last push", time.Second}

func (p *pass) age(request store.Request) time.Duration { return p.Now().Sub(request.ReceivedAt) }

// decideAll takes the requests in order. None is decided before an earlier one.
func (p *pullPass) decideAll(ctx context.Context, requests []store.Request) error {
	for _, request := range requests {
		log := zerolog.Ctx(ctx).With().Str("request", request.Source).Str("actor", request.Actor).Logger()
		result, err := p.decide(log.WithContext(ctx), request)
		if wait, waiting := errors.AsType[waitError](err); waiting {
			p.wakeAt(p.Now().Add(wait.pause))
			return nil
		}
		if err != nil {
			return err
		}
		if result.reload {
			p.wakeAt(p.Now())
			return nil
		}
	}
	return nil
}

// decide gives a request its answer or its sweep, and stores that.
func (p *pullPass) decide(ctx context.Context, request store.Request) (outcome, error) {
	command, err := p.commandOf(ctx, request)
	var result outcome
	if mistake, mistyped := errors.AsType[*commands.Mistake](err); command != nil || mistyped {
		result, err = guardedFor(ctx, timeoutOf(command), func(ctx context.Context) (outcome, error) { return p.handleCommand(ctx, request, command, mistake) })
	}
	mistake, isMistake := errors.AsType[*commands.Mistake](err)
	_, waiting := errors.AsType[waitError](err)
	_, noConfigs := errors.AsType[*checks.NoConfigsError](err)
	switch {
	case isMistake:
		result.answer = report.Mistake(mistake)
	case isFileError(err), noConfigs:
		result.answer = report.Refusal(err.Error())
	case waiting:
		return result, err
	case err != nil && p.saveErr == nil && shouldGiveUp(request, command, err, p.lease.Failures, p.age(request)):
		return outcome{}, p.giveUpOn(ctx, request, command, err)
	case err != nil:
		return result, err
	}
	if request.Answered {
		result.answer = ""
	}
	if result.mayStartRuns {
		result.reload, err = p.reopenLaterCancels(ctx, request)
		if err := p.recordSave(err); err != nil {
			return result, err
		}
	}
	if result.newSweep != nil {
		return result, result.newSweep(ctx)
	}
	return result, p.recordSave(p.Store.Answer(ctx, p.lease, request, result.answer, result.changed...))
}

func timeoutOf(command *commands.Command) time.Duration {
	if command != nil && command.Bisect {
		return rangeTimeout
	}
	return decideTimeout
}

// decideWithoutPull does what can be done while the pull request cannot be read, and returns that error.
func (p *pass) decideWithoutPull(ctx context.Context, requests []store.Request, cause error) error {
	errs := []error{cause}
	for _, request := range requests {
		if p.saveErr != nil {
			break
		}
		command, _ := commands.Parse(request.Body) // A mistake is worth no answer now.
		switch {
		case isCancel(request):
			_, err := (&pullPass{pass: p}).decide(ctx, request)
			errs = append(errs, err)
		case shouldGiveUp(request, command, cause, p.lease.Failures, p.age(request)):
			errs = append(errs, p.giveUpOn(ctx, request, command, cause))
		}
	}
	return errors.Join(errs...)
}

// giveUpOn refuses a request that an error has held up for too long. Its command is nil where that is not known.
func (p *pass) giveUpOn(ctx context.Context, request store.Request, command *commands.Command, cause error) error {
	zerolog.Ctx(ctx).Error().Err(cause).Str("request", request.Source).Msg("Giving up on the request")
	var answer string
	if command != nil && request.Kind != store.ByPush && !request.Answered {
		answer = report.Refusal(apierror.Describe(cause) + ". Ask again once that is fixed")
	}
	return p.Store.Answer(ctx, p.lease, request, answer)
}

// reopenLaterCancels has the cancellations decided again that were typed after a request, but overtook it. It reports whether there are any.
func (p *pass) reopenLaterCancels(ctx context.Context, overtaken store.Request) (bool, error) {
	later, err := p.Store.DecidedAfter(ctx, p.lease, overtaken)
	if err != nil {
		return false, err
	}
	cancels := slices.DeleteFunc(later, func(r store.Request) bool { return !isCancel(r) })
	for _, request := range cancels {
		if err := p.Store.ReopenRequest(ctx, p.lease, request); err != nil {
			return false, err
		}
	}
	return len(cancels) > 0, nil
}

// commandOf returns nil for a comment, label or push that stands for nothing.
func (p *pullPass) commandOf(ctx context.Context, request store.Request) (*commands.Command, error) {
	if request.Kind != store.ByLabel && request.Kind != store.ByPush {
		return p.backends.Parse(request.Body)
	}
	settings, err := p.settings(ctx)
	switch {
	case err != nil:
		return nil, err
	case request.Kind == store.ByPush:
		return p.backends.Parse(string(settings.OnPush))
	case strings.EqualFold(request.Body, settings.Check.WaiveLabel):
		return &commands.Command{Verb: commands.Waive, Reason: fmt.Sprintf("the label %q", request.Body)}, nil
	}
	return p.backends.Parse(string(settings.LabelCommand(request.Body)))
}

// handleCommand deals with a command, or with the mistake that was made in typing it.
func (p *pullPass) handleCommand(ctx context.Context, request store.Request, command *commands.Command, mistake *commands.Mistake) (outcome, error) {
	if request.Answered && !isCancel(request) {
		return p.recoverRuns(ctx, call{Request: request, Command: command})
	}
	if limited, result, err := p.rateLimitNonWriter(ctx, request); limited || err != nil {
		return result, err
	}
	if err := p.acknowledge(ctx, request); err != nil {
		return outcome{}, err
	}
	if mistake != nil {
		return outcome{}, p.checkCorrection(ctx, mistake)
	}
	c, err := p.authorize(ctx, request, command)
	h := handlers[command.Verb]
	allowed := c.denial == nil && c.approvalReasons == nil
	switch {
	case err != nil:
		return outcome{}, err
	case request.Kind == store.ByPush && !allowed:
		return outcome{}, nil // Nobody asked, so nobody is owed a reason.
	case c.denial != nil && !h.handlesDenial:
		return refuse(c.denial)
	}
	return h.handle(p, ctx, c)
}

// rateLimitNonWriter reports whether a request is ignored, and what its requester is told, which is only the first time.
func (p *pullPass) rateLimitNonWriter(ctx context.Context, request store.Request) (limited bool, result outcome, err error) {
	replies, err := p.Store.CountReplies(ctx, p.lease, request.Actor, request.ReceivedAt.Add(-time.Hour))
	if err != nil || replies < nonWriterReplies {
		return false, result, err
	}
	writer, err := p.github.CanWrite(ctx, request.Actor)
	if err != nil || writer {
		return false, result, err
	}
	if replies == nonWriterReplies {
		result.answer = report.Flood(request.Actor)
	}
	return true, result, nil
}

// acknowledge reacts to a comment, once. That is a courtesy, so it may fail.
func (p *pullPass) acknowledge(ctx context.Context, request store.Request) error {
	if request.Kind != store.ByComment || request.Acknowledged {
		return nil
	}
	if err := p.github.React(ctx, request.CommentID); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("Could not react to the comment")
	}
	return p.Store.Acknowledge(ctx, p.lease, request)
}

// checkCorrection drops from a mistake a corrected line that would be refused in its turn.
func (p *pullPass) checkCorrection(ctx context.Context, mistake *commands.Mistake) *commands.Mistake {
	if mistake.Corrected == "" {
		return mistake
	}
	target, err := p.target(ctx)
	if err != nil {
		return mistake // It is worth telling all the same.
	}
	return target.CheckCorrection(mistake)
}

// authorize finds out what a command's permission depends on, and applies its access rule.
func (p *pullPass) authorize(ctx context.Context, request store.Request, command *commands.Command) (call, error) {
	c := call{Request: request, Command: command}
	if command.Access() == commands.Anyone {
		return c, nil
	}
	writer, err := p.github.CanWrite(ctx, request.Actor)
	if err != nil {
		return c, err
	}
	var pushedAt time.Time
	if command.Access() != commands.WritersAnyTime {
		pushedAt, err = p.pushedAt(ctx, request)
	}
	if err != nil {
		return c, err
	}
	c.writer = writer
	c.approvalReasons, c.denial = commands.Authorize(command,
		commands.Requester{Login: request.Actor, Writer: writer, At: request.AskedAt, Head: request.Head, KnownHead: request.KnownHead},
		commands.Pull{Open: p.pull.Open, Fork: p.pull.Fork, Head: p.pull.Head, PushedAt: pushedAt})
	return c, nil
}

// pushedAt is the latest time at which the present head can have been pushed, or the
// zero time for the one that the pull request was opened with. Only the push's event tells the exact time.
func (p *pullPass) pushedAt(ctx context.Context, request store.Request) (time.Time, error) {
	known, err := p.Store.Head(ctx, p.lease)
	switch {
	case err != nil || known.SHA == p.pull.Head:
		return known.PushedAt, err
	case request.Head == "" && !p.pull.UpdatedAt.Before(request.AskedAt) && p.age(request) < catchUpTime:
		return time.Time{}, errCatchingUp
	}
	return p.pull.UpdatedAt, p.Store.SaveHead(ctx, p.lease, store.Head{SHA: p.pull.Head, PushedAt: p.pull.UpdatedAt, Inferred: true})
}
