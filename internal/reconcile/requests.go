package reconcile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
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

const (
	// catchUpTime is how long a request waits for GitHub to catch up with a push:
	// to deliver its event, and to work out the test merge.
	catchUpTime = 6 * time.Second
	// A request is refused for a passing error only once it is this old.
	requestPatience = 5 * time.Minute
)

var errCatchingUp = errors.New("GitHub has not caught up with the last push")

func (p *pass) mayWait(request store.Request) bool {
	return p.Now().Sub(request.ReceivedAt) < catchUpTime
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
	return p.Store.SaveRequest(ctx, p.lease.PullID, *request, true)
}

// decide gives a new request its answer or its sweep, and stores that. It
// reports false if that has to wait.
func (p *pass) decide(ctx context.Context, request *store.Request) (bool, error) {
	command, err := p.commandOf(ctx, *request)
	if command != nil || err != nil {
		if err := p.acknowledge(ctx, request); err != nil {
			return false, err
		}
	}
	var answer string
	if command != nil {
		answer, err = guarded(ctx, func(ctx context.Context) (string, error) { return p.answer(ctx, request, command) })
	}
	mistake, isMistake := errors.AsType[*commands.Mistake](err)
	fault, isFault := errors.AsType[*yamldoc.Error](err)
	switch {
	case errors.Is(err, errCatchingUp):
		p.againAt(p.Now().Add(time.Second))
		return false, nil
	case isMistake:
		answer = report.Mistake(mistake)
	case isFault:
		answer = report.Refusal(fault.Error())
	case p.lasting(ctx, err) && (github.Permanent(err) || p.Now().Sub(request.ReceivedAt) > requestPatience):
		zerolog.Ctx(ctx).Error().Err(err).Str("request", request.Source).Msg("Giving up on the request")
		if command != nil { // A label that could not be looked up may be none of ours.
			answer = report.Refusal(github.Describe(err) + ". Ask again once that is mended")
		}
	case err != nil:
		return false, err
	}
	request.Answer = answer
	return true, p.Store.SaveRequest(ctx, p.lease.PullID, *request, true)
}

// commandOf returns nil for a comment or label that stands for nothing.
func (p *pass) commandOf(ctx context.Context, request store.Request) (*commands.Command, error) {
	if request.Kind != store.ByLabel {
		return commands.Parse(request.Body)
	}
	settings, err := p.settings(ctx)
	if _, isFault := errors.AsType[*yamldoc.Error](err); err != nil && !isFault {
		return nil, err // The check tells of a fault; a reply to every label would be noise.
	}
	if strings.EqualFold(request.Body, settings.Check.WaiveLabel) {
		return &commands.Command{Verb: commands.Waive, Reason: fmt.Sprintf("the label %q", request.Body)}, nil
	}
	return commands.Parse(string(settings.LabelCommand(request.Body)))
}

// answer carries a command out. It returns no text where that starts a sweep.
func (p *pass) answer(ctx context.Context, request *store.Request, command *commands.Command) (string, error) {
	if err := p.readPull(ctx); err != nil {
		return "", err
	}
	var denial error
	if sweep.NeedsWriter(command.Verb) {
		writer, err := p.github.CanWrite(ctx, request.Actor)
		if err != nil {
			return "", err
		}
		pushedAt, err := p.pushedAt(ctx, *request)
		if err != nil {
			return "", err
		}
		denial = sweep.Permit(command.Verb, sweep.Asker{Login: request.Actor, Writer: writer, At: request.AskedAt, Head: request.Head},
			sweep.Subject{Open: p.pull.Open, Fork: p.pull.Fork, Head: p.pull.Head, PushedAt: pushedAt})
	}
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

// pushedAt is the latest time at which the present head can have been pushed,
// or the zero time where nothing suggests a push. Only the push's event tells the very time.
func (p *pass) pushedAt(ctx context.Context, request store.Request) (time.Time, error) {
	known, err := p.Store.Head(ctx, p.lease.PullID)
	switch {
	case err != nil || known.SHA == p.pull.Head || known.SHA == "":
		return known.PushedAt, err
	case request.Head == "" && p.pull.UpdatedAt.After(request.AskedAt) && p.mayWait(request):
		return time.Time{}, errCatchingUp
	}
	return p.pull.UpdatedAt, p.Store.SaveHead(ctx, p.lease.PullID, store.Head{SHA: p.pull.Head, PushedAt: p.pull.UpdatedAt})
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
	case trees.Merge == nil && p.pull.MergePending && !target.OnOwnBranch && p.mayWait(*request):
		return "", errCatchingUp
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
	if overlap := plan.Overlap(p.pull.Head, slices.Collect(maps.Values(p.sweeps))); overlap.Whole() && !command.Force {
		return report.Repeat(overlap), nil
	} else if overlap.Points > 0 {
		plan.Warnings = append(plan.Warnings, overlap.Warning())
	}
	return "", p.start(ctx, request, command.Line, plan)
}

// start stores the intent to run a plan. Sending comes later, from what is stored.
func (p *pass) start(ctx context.Context, request *store.Request, line string, plan *sweep.Plan) error {
	number, err := p.Store.NextSweep(ctx, p.lease.PullID)
	if err != nil {
		return err
	}
	branch := p.pull.DefaultBranch
	if plan.OnOwnBranch {
		branch = p.pull.HeadBranch
	}
	s := sweep.New(p.lease.Number, number, line, p.pull.Head, branch, plan, strings.ToLower(rand.Text()[:10]))
	if err := p.Store.AddSweep(ctx, p.lease.PullID, request.Source, s); err != nil {
		return err
	}
	request.Sweep, p.sweeps[number] = number, s
	zerolog.Ctx(ctx).Info().Int("sweep", number).Str("actor", request.Actor).Str("commit", plan.Commit).Int("jobs", len(plan.Jobs())).Msg("Planned a sweep")
	return nil
}
