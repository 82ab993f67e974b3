package github

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	gh "github.com/google/go-github/v60/github"

	"sweepbot/internal/report"
)

const annotationsPerRequest = 50

// externalIDFormat holds the pull request's number, since GitHub names none in
// the events of a fork's checks, and a digest of what the check run shows.
const externalIDFormat = "pr%d-%x"

// PublishCheck makes check the latest run of its name on a commit, unless it
// already is. A higher round publishes it again all the same. Each verdict gets
// a run of its own, because annotations can be added to one but never removed.
func (r *Repo) PublishCheck(ctx context.Context, commit string, pull, round int, check report.Check) error {
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %#v", round, check))
	externalID := fmt.Sprintf(externalIDFormat, pull, digest[:12])
	latest, _, err := r.api.Checks.ListCheckRunsForRef(ctx, r.owner, r.name, commit,
		&gh.ListCheckRunsOptions{CheckName: &check.Name, AppID: &r.app.id, Filter: new("latest")})
	if err != nil {
		return fmt.Errorf("list the checks: %w", err)
	}
	if runs := latest.CheckRuns; len(runs) > 0 && runs[0].GetExternalID() == externalID && runs[0].GetStatus() == "completed" {
		return nil
	}

	batches := slices.Collect(slices.Chunk(check.Annotations, annotationsPerRequest))
	if batches == nil {
		batches = [][]report.Annotation{nil}
	}
	var id int64
	for i, annotations := range batches {
		update := gh.UpdateCheckRunOptions{Name: check.Name, Status: new("in_progress"), Output: output(check, annotations)}
		if i == len(batches)-1 {
			update.Status, update.Conclusion, update.Actions = new("completed"), new(check.Conclusion()), buttons(check)
		}
		var run *gh.CheckRun
		if i == 0 {
			run, _, err = r.api.Checks.CreateCheckRun(ctx, r.owner, r.name, gh.CreateCheckRunOptions{
				Name: update.Name, HeadSHA: commit, ExternalID: &externalID,
				Status: update.Status, Conclusion: update.Conclusion, Output: update.Output, Actions: update.Actions,
			})
		} else {
			run, _, err = r.api.Checks.UpdateCheckRun(ctx, r.owner, r.name, id, update)
		}
		if err != nil {
			return fmt.Errorf("publish the check: %w", err)
		}
		id = run.GetID()
	}
	return nil
}

func output(check report.Check, annotations []report.Annotation) *gh.CheckRunOutput {
	out := &gh.CheckRunOutput{Title: &check.Title, Summary: &check.Summary}
	for _, a := range annotations {
		out.Annotations = append(out.Annotations, &gh.CheckRunAnnotation{
			Path: &a.Path, StartLine: &a.Line, EndLine: &a.Line, AnnotationLevel: &a.Level, Title: &a.Title, Message: &a.Message,
		})
	}
	return out
}

func buttons(check report.Check) []*gh.CheckRunAction {
	var actions []*gh.CheckRunAction
	for _, button := range check.Buttons {
		actions = append(actions, &gh.CheckRunAction{Label: button.Label, Description: button.Description, Identifier: string(button.Verb)})
	}
	return actions
}
