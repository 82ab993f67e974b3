package reconcile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/commands"
	"sweepbot/internal/github"
	"sweepbot/internal/repo"
	"sweepbot/internal/report"
	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
	"sweepbot/internal/yamldoc"
)

// mergeWait is how long a request waits for GitHub to work out the test merge,
// which takes a moment after each push, before it settles for the head.
const mergeWait = 6 * time.Second

var errMergePending = errors.New("the test merge is not ready")

// decide gives a new request its answer or its sweep, and stores that. It
// reports false if that has to wait.
func (p *pass) decide(ctx context.Context, request *store.Request) (bool, error) {
	if request.Kind == store.ByComment && p.lease.Failures == 0 {
		if err := p.github.React(ctx, request.CommentID); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("Could not react to the comment")
		}
	}
	answer, err := p.answer(ctx, request)
	mistake, isMistake := errors.AsType[*commands.Mistake](err)
	fault, isFault := errors.AsType[*yamldoc.Error](err)
	switch {
	case errors.Is(err, errMergePending):
		p.again(time.Second)
		return false, nil
	case isMistake:
		answer = report.Mistake(mistake)
	case isFault:
		answer = report.Refusal(fault.Error())
	case p.lasting(ctx, err):
		zerolog.Ctx(ctx).Error().Err(err).Str("request", request.Source).Msg("Giving up on the request")
		answer = report.Refusal(github.Describe(err) + ". Ask again once that is mended")
	case err != nil:
		return false, err
	}
	request.Answer = answer
	return true, p.Store.SaveRequest(ctx, p.lease.PullID, *request, true)
}

// answer carries a request out. It returns no text where the request starts a
// sweep, or turns out to be no request at all.
func (p *pass) answer(ctx context.Context, request *store.Request) (string, error) {
	command, err := p.commandOf(ctx, *request)
	if command == nil || err != nil {
		return "", err
	}
	pull, err := p.pull(ctx)
	if err != nil {
		return "", err
	}
	asker := sweep.Asker{Login: request.Actor, At: request.AskedAt, Head: request.Head}
	if sweep.NeedsWriter(command.Verb) {
		if asker.Writer, err = p.github.CanWrite(ctx, request.Actor); err != nil {
			return "", err
		}
	}
	denial := sweep.Permit(command.Verb, asker, sweep.Subject{Open: pull.Open, Fork: pull.Fork, Head: pull.Head, PushedAt: p.lease.PushedAt})
	switch {
	case command.Verb == commands.Changelog:
		return p.repair(ctx, command, denial)
	case denial != nil:
		return report.Refusal(denial.Error()), nil
	case command.Verb == commands.Waive:
		return p.waive(ctx, *request, command.Reason)
	}
	return p.plan(ctx, request, command)
}

// commandOf returns nil for a label that stands for nothing.
func (p *pass) commandOf(ctx context.Context, request store.Request) (*commands.Command, error) {
	if request.Kind != store.ByLabel {
		return commands.Parse(request.Body)
	}
	trees, err := p.trees(ctx)
	if err != nil {
		return nil, err
	}
	settings, err := repo.LoadSettings(trees.Default)
	if _, isFault := errors.AsType[*yamldoc.Error](err); err != nil && !isFault {
		return nil, err // The check tells of a fault; a reply to every label would be noise.
	}
	if strings.EqualFold(request.Body, settings.Check.WaiveLabel) {
		return &commands.Command{Verb: commands.Waive, Reason: fmt.Sprintf("the label %q", request.Body)}, nil
	}
	return commands.Parse(string(settings.LabelCommand(request.Body)))
}

// plan answers help and plan, and stores the sweep of a command that runs.
func (p *pass) plan(ctx context.Context, request *store.Request, command *commands.Command) (string, error) {
	trees, err := p.withMerge(ctx)
	if err != nil {
		return "", err
	}
	target, err := sweep.Aim(trees)
	switch {
	case err != nil:
		return "", err
	case command.Verb == commands.Help:
		return report.Help(target), nil
	case trees.Merge == nil && p.view.MergePending && !target.OnOwnBranch && p.Now().Sub(request.ReceivedAt) < mergeWait:
		return "", errMergePending
	}
	plan, err := target.Plan(command)
	switch {
	case err != nil:
		return "", err
	case command.Verb == commands.Plan || plan.Orders == nil:
		return report.Plan(command.Line, plan), nil
	case target.Workflow.Missing:
		return report.Refusal(fmt.Sprintf("there is no %s to dispatch; add it, or name another workflow in %s", target.Workflow.Path, repo.SettingsPath)), nil
	}
	for _, running := range p.sweeps {
		if running.Repeats(p.view.Head, plan) {
			return report.Repeat(running), nil
		}
	}
	return "", p.start(ctx, request, command.Line, plan)
}

// start stores the intent to run a plan. Sending comes later, from what is stored.
func (p *pass) start(ctx context.Context, request *store.Request, line string, plan *sweep.Plan) error {
	number, err := p.Store.NextSweep(ctx, p.lease.PullID)
	if err != nil {
		return err
	}
	branch := p.view.DefaultBranch
	if plan.OnOwnBranch {
		branch = p.view.HeadBranch
	}
	s := sweep.New(p.lease.Number, number, line, p.view.Head, branch, plan, strings.ToLower(rand.Text()[:10]))
	if err := p.Store.AddSweep(ctx, p.lease.PullID, request.Source, s); err != nil {
		return err
	}
	request.Sweep = number
	zerolog.Ctx(ctx).Info().Int("sweep", number).Str("actor", request.Actor).Str("commit", plan.Commit).Int("jobs", len(plan.Jobs())).Msg("Planned a sweep")
	return nil
}
