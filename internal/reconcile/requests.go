package reconcile

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/checks"
	"sweepbot/internal/commands"
	"sweepbot/internal/github"
	"sweepbot/internal/report"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

// A request is refused for a passing error only once it is this old.
const requestPatience = 5 * time.Minute

// outcome is what comes of a request that starts no sweep. The zero value is silence.
type outcome struct {
	answer string
	// changed are the sweeps that it has acted on, which are stored with it.
	changed []*sweep.Sweep
}

func say(answer string) (outcome, error) { return outcome{answer: answer}, nil }

func refuse(why error) (outcome, error) { return say(report.Refusal(why.Error())) }

func undecided(request store.Request) bool { return request.Answer == "" && request.Sweep == 0 }

// decideAll takes the new requests in order. None is decided before an earlier one.
func (p *pass) decideAll(ctx context.Context) error {
	p.pull = nil // An earlier step's reading may be older than a request, and so of a head that its asker had not before them.
	for _, request := range p.requests {
		if undecided(request) && request.Kind != store.ByRun && request.Kind != store.ByBaseline {
			log := zerolog.Ctx(ctx).With().Str("request", request.Source).Str("actor", request.Actor).Logger()
			if err := p.decide(log.WithContext(ctx), request); p.waitFor(err) {
				return nil
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// decide gives a new request its answer or its sweep, and stores that.
func (p *pass) decide(ctx context.Context, request store.Request) error {
	command, err := p.commandOf(ctx, request)
	_, mistyped := errors.AsType[*commands.Mistake](err)
	var result outcome
	if command != nil || mistyped {
		mistake := err
		result, err = guarded(ctx, func(ctx context.Context) (outcome, error) { return p.hear(ctx, &request, command, mistake) })
	}
	mistake, isMistake := errors.AsType[*commands.Mistake](err)
	_, waiting := errors.AsType[waitError](err)
	_, noConfigs := errors.AsType[*checks.NoConfigsError](err)
	switch {
	case isMistake:
		result.answer = report.Mistake(mistake)
	case isFault(err), noConfigs:
		result.answer = report.Refusal(err.Error())
	case !waiting && p.unstored == nil && p.lasting(ctx, err) && (permanent(err) || p.Now().Sub(request.ReceivedAt) > requestPatience):
		zerolog.Ctx(ctx).Error().Err(err).Msg("Giving up on the request")
		if command != nil { // A label that could not be looked up may be none of ours.
			result.answer = report.Refusal(github.Describe(err) + ". Ask again once that is mended")
		}
	case err != nil:
		return err
	}
	request.Answer, p.reopened = result.answer, true
	if err := p.stored(p.Store.SaveRequest(ctx, p.lease, request, !undecided(request), result.changed...)); err != nil {
		return err
	}
	if request.Sweep != 0 || result.changed != nil && command.Verb != commands.Cancel {
		return p.cancelAgain(ctx, request)
	}
	return nil
}

// commandOf returns nil for a comment, label or push that stands for nothing.
func (p *pass) commandOf(ctx context.Context, request store.Request) (*commands.Command, error) {
	if request.Kind != store.ByLabel && request.Kind != store.ByPush {
		return commands.Parse(request.Body)
	}
	switch settings, err := p.settings(ctx); {
	case err != nil:
		return nil, err
	case request.Kind == store.ByPush:
		return commands.Parse(string(settings.OnPush))
	case strings.EqualFold(request.Body, settings.Check.WaiveLabel):
		return &commands.Command{Verb: commands.Waive, Reason: fmt.Sprintf("the label %q", request.Body)}, nil
	default:
		return commands.Parse(string(settings.LabelCommand(request.Body)))
	}
}

// hear deals with a command, or with the mistake that was made in typing it.
func (p *pass) hear(ctx context.Context, request *store.Request, command *commands.Command, mistake error) (outcome, error) {
	if heard, result, err := p.ration(ctx, *request); !heard {
		return result, err
	}
	if err := p.acknowledge(ctx, request); err != nil {
		return outcome{}, err
	} else if mistake != nil {
		return outcome{}, p.checkCorrection(ctx, mistake)
	}
	asker, subject, err := p.parties(ctx, *request, command)
	if err != nil {
		return outcome{}, err
	}
	doubts, denial := sweep.Permit(command, asker, subject)
	switch {
	case request.Kind == store.ByPush && (denial != nil || doubts != nil):
		return outcome{}, nil //nolint:nilerr // Nobody asked, so nobody is owed a reason.
	case command.Verb == commands.Changelog:
		answer, err := p.repair(ctx, command, denial)
		return outcome{answer: answer}, err
	case denial != nil:
		return refuse(denial)
	case command.Verb == commands.Waive:
		answer, err := p.waive(ctx, *request, command.Reason)
		return outcome{answer: answer}, err
	case command.Verb == commands.Help:
		return p.plan(ctx, request, command, doubts)
	}
	if err := p.revisit(ctx); err != nil {
		return outcome{}, err
	} else if command.Verb == commands.Run || command.Verb == commands.Plan {
		return p.plan(ctx, request, command, doubts)
	}
	return p.control(ctx, *request, command)
}

// checkCorrection drops from a mistake a corrected line that would be refused in its turn.
func (p *pass) checkCorrection(ctx context.Context, err error) error {
	mistake, isMistake := errors.AsType[*commands.Mistake](err)
	if !isMistake || mistake.Corrected == "" {
		return err
	}
	target, failure := p.target(ctx)
	if failure != nil {
		return err // The mistake is worth telling all the same.
	}
	return target.CheckCorrection(mistake)
}

// acknowledge reacts to a comment, once. That is a courtesy, so it may fail.
func (p *pass) acknowledge(ctx context.Context, request *store.Request) error {
	if request.Kind != store.ByComment || request.Seen {
		return nil
	}
	if err := p.github.React(ctx, request.CommentID); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("Could not react to the comment")
	}
	request.Seen = true
	return p.Store.SaveRequest(ctx, p.lease, *request, true)
}
