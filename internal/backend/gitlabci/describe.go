package gitlabci

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/disagg"
	"sweepbot/internal/sweep"
	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

// Help lists the flags of /sweep disagg.
func (Backend) Help() view.Block {
	table := view.Block{Noun: "flag", Columns: []view.Column{{Title: "Flag of disagg"}, {Title: "Variable"}, {Title: "Effect"}}}
	for _, flag := range disagg.Flags {
		table.Rows = append(table.Rows, []view.Text{view.Code(flag.Name + " " + flag.Placeholder), view.Code(flag.Variable), view.Plain(flag.Help)})
	}
	return table
}

// Describe shows what the first pipeline was asked to do, and each GPU's chain with its retries laid over it.
func (Backend) Describe(p *sweep.Plan) (view.Details, error) {
	details := view.Details{
		Platform: "GitLab", EstimateBasis: "a guess, at an hour for each test", RunNames: map[int]string{},
		CancelWarning: "The pipeline may leave Slurm jobs running.",
	}
	var pipelines []disagg.Pipeline
	var chains []disagg.Chain
	for _, run := range p.CurrentRuns() {
		s, own, err := decode(run)
		if err != nil {
			return details, err
		}
		pipelines = append(pipelines, s.Pipeline)
		chains = disagg.Overlay(chains, own)
		details.RunNames[run.Number] = fmt.Sprintf("Pipeline %d (%s)", run.Number, strings.Join(s.Pipeline.GPUs, ", "))
	}
	if pipelines == nil {
		return details, nil
	}
	first := pipelines[0]
	details.Size = size(first)
	details.Plan = planBlocks(first)
	details.Inputs = []view.Block{variablesBlock(first)}
	if chains != nil {
		details.Summary = summary(first, chains)
		details.Unmeasured = slices.ContainsFunc(chains, func(c disagg.Chain) bool { return c.Unmeasured() != nil })
		details.Progress = progressBlocks(first, chains)
	}
	return details, nil
}

// size is such as "2 tests on GB200 and GB300".
func size(pipeline disagg.Pipeline) string {
	what := words.Count(len(pipeline.Tests), "test")
	switch {
	case pipeline.Tests == nil:
		what = "multi-node tests"
	case pipeline.Filter() != "":
		what = "up to " + what
	}
	return what + " on " + strings.Join(pipeline.GPUs, " and ")
}

func planBlocks(pipeline disagg.Pipeline) []view.Block {
	intro := view.Format("The GitLab project %s, at %s, runs %s.", view.Code(pipeline.Project), view.Code(pipeline.Ref), view.Plain(size(pipeline)))
	if pipeline.Inferred {
		intro = intro.Append(view.Plain(" They are those whose configs changed."))
	}
	if pipeline.Filter() != "" {
		intro = intro.Append(view.Format(" Only tests that match %s run.", view.Code(pipeline.Filter())))
	}
	tests := view.Block{Noun: "test", Columns: []view.Column{{Title: "Test"}, {Title: "Chains"}, {Title: "GPUs held in each", Align: view.Right}}}
	for _, test := range pipeline.Tests {
		held := "–"
		if test.GPUs > 0 {
			held = strconv.Itoa(test.GPUs)
		}
		tests.Rows = append(tests.Rows, []view.Text{view.Code(test.ID), view.Plain(strings.Join(test.Chains, ", ")), view.Plain(held)})
	}
	return []view.Block{{Text: intro}, foreignWarning(pipeline), tests}
}

func variablesBlock(pipeline disagg.Pipeline) view.Block {
	listing := view.Listing{Language: "text"}
	for _, name := range slices.Sorted(maps.Keys(pipeline.Variables)) {
		listing.Lines = append(listing.Lines, name+"="+pipeline.Variables[name])
	}
	return view.Block{Fold: "Pipeline variables", Listings: []view.Listing{listing}, Noun: "list"}
}

// foreignWarning is empty for a pipeline of the pull request's head.
func foreignWarning(pipeline disagg.Pipeline) view.Block {
	if !pipeline.Foreign {
		return view.Block{}
	}
	warning := view.Format("This tests %s of %s, not the head of this pull request.", view.Code(pipeline.Revision()), view.Code(pipeline.Repository()))
	return view.Block{Text: view.Format("%s Its results do not count as the pull request's.", view.Strong(warning))}
}
