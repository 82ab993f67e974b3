package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"sweepbot/internal/backend"
	"sweepbot/internal/commands"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/report"
	"sweepbot/internal/yamldoc"
)

// unknownRepository stands in where a clone has no remote that names one.
const unknownRepository = "OWNER/NAME"

type planCommand struct {
	Clone   pullFlags `embed:""`
	Comment string    `arg:"" default:"/sweep" help:"The comment, in quotes. - reads it from standard input."`
}

func (c planCommand) Run(ctx context.Context, term console) error {
	runBriefly()
	planned, err := c.plan(ctx, term)
	switch {
	case err != nil:
		return c.fail(err, term)
	case planned == nil:
		return nil
	case c.Clone.wantsJSON():
		return term.printJSON(planJSON(planned))
	}
	summary, err := backend.Offline().ViewPlan(&planned.Plan)
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(term.out, report.PlanText(summary, planned.Nothing))
	return err
}

func (c planCommand) fail(err error, term console) error {
	output := planJSON(&plan.Plan{})
	output.Error = err.Error()
	mistake, isMistake := errors.AsType[*commands.Mistake](err)
	if isMistake && mistake.Corrected != "" {
		output.Corrected = mistake.Corrected
		err = fmt.Errorf("%w\ntry: %s", err, mistake.Corrected)
	}
	if _, isFileErr := errors.AsType[*yamldoc.Error](err); isMistake || isFileErr {
		err = refusedError{err}
	}
	if c.Clone.wantsJSON() {
		return errors.Join(err, term.printJSON(output))
	}
	return err
}

// plan returns nil where it has printed help instead.
func (c planCommand) plan(ctx context.Context, term console) (*plan.Plan, error) {
	if c.Comment == "-" {
		typed, err := io.ReadAll(io.LimitReader(term.in, (commands.MaxCommentLength+1)*utf8.UTFMax))
		if err != nil {
			return nil, err
		}
		c.Comment = string(typed)
	}
	command, err := backend.Offline().Parse(c.Comment)
	if mistake, ok := errors.AsType[*commands.Mistake](err); ok && mistake.Corrected != "" {
		return nil, c.checkCorrection(ctx, mistake)
	}
	switch {
	case err != nil:
		return nil, err
	case command == nil:
		return &plan.Plan{Nothing: "The text has no command. One starts a line with " + commands.Trigger + ", outside quotes and code."}, nil
	case command.Verb != commands.Run && command.Verb != commands.Plan && (command.Verb != commands.Help || c.Clone.wantsJSON()):
		return &plan.Plan{Nothing: fmt.Sprintf("%s %s starts no run.", commands.Trigger, command.Verb)}, nil
	}

	clone, err := repo.Open(ctx, c.Clone.Repo)
	if err != nil {
		return nil, err
	}
	defer clone.Close()
	target, caveat, err := c.target(ctx, clone)
	if err != nil {
		return nil, err
	}
	if command.Verb == commands.Help {
		_, err := fmt.Fprint(term.out, report.Help(target, backend.Offline().Help()))
		return nil, err
	}
	planned, err := target.Plan(command)
	if err != nil || planned.Runs == nil {
		return planned, err
	}
	if slices.Contains(slices.Collect(maps.Values(planned.Runs[0].Spec.Inputs)), unknownRepository) {
		planned.Warnings = append(planned.Warnings, "This clone has no remote on GitHub, so "+unknownRepository+" stands for the repository that the App would name.")
	}
	// Only a plan of the pull request's jobs runs the merge.
	if caveat != "" && planned.Commit == target.Tree.Commit() {
		planned.Warnings = append(planned.Warnings, caveat)
	}
	return planned, nil
}

// checkCorrection tries the corrected line on the clone. Where that cannot be
// read, the mistake in the comment is still the first thing to tell.
func (c planCommand) checkCorrection(ctx context.Context, mistake *commands.Mistake) *commands.Mistake {
	clone, err := repo.Open(ctx, c.Clone.Repo)
	if err != nil {
		return mistake
	}
	defer clone.Close()
	target, _, err := c.target(ctx, clone)
	if err != nil {
		return mistake
	}
	return target.CheckCorrection(mistake)
}

// target plans on the merge with the base, as the App does. The caveat says how
// the App's run would differ.
func (c planCommand) target(ctx context.Context, clone *repo.Clone) (target *plan.Target, caveat string, err error) {
	pull, err := c.Clone.trees(ctx, clone)
	if err != nil {
		return nil, "", err
	}
	pull.Repository = repositoryAt(clone.WebURL(ctx))
	pull.HeadRepository = repositoryAt(clone.ForkURL(ctx))
	committed := pull.Head
	if c.Clone.Head == "" {
		committed, err = clone.Snapshot(ctx, "HEAD")
		if err != nil {
			return nil, "", err
		}
	}
	if repo.Changed(committed, pull.Head) != nil {
		caveat = "The plan includes uncommitted changes, which a run would not have."
	} else if pull.MergeBase != pull.Default {
		pull.MergeParent = pull.Default
		pull.Merge, err = clone.TestMerge(ctx, pull.Default.Commit(), committed.Commit())
		if err != nil {
			return nil, "", err
		}
	}
	target, err = plan.NewTarget(pull, backend.Offline())
	if err == nil && target.Tree == pull.Merge {
		caveat = "The base has moved, so this is planned on the merge with it. The App would send that merge's SHA as ref."
	}
	return target, caveat, err
}

// repositoryAt is the OWNER/NAME of a repository's page.
func repositoryAt(page string) string {
	if address, err := url.Parse(page); err == nil && address.Path != "" {
		return strings.TrimPrefix(address.Path, "/")
	}
	return unknownRepository
}
