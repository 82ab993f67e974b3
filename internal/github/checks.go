package github

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	gh "github.com/google/go-github/v60/github"
)

const annotationsPerRequest = 50

// Check is a check run. Its conclusion is never "neutral", which would satisfy a required check.
type Check struct {
	Name string
	// Pending means that it has no conclusion yet.
	Passed, Pending bool
	DetailsURL      string
	Title, Summary  string
	Annotations     []Annotation
	Buttons         []Button
}

// Annotation is a note on one line of the diff, in plain text.
type Annotation struct {
	Path string
	Line int
	// Level is "failure", "warning" or "notice".
	Level          string
	Title, Message string
}

// Button is an action on a check run. A click sends its ID back.
type Button struct{ Label, Description, ID string }

// CheckTarget is what a check run is about.
type CheckTarget struct {
	Commit string
	// Pull is 0 for a merge group whose branch does not tell.
	Pull int
	// QueueBase is set in a merge queue, to the commit that the group builds on.
	QueueBase string
}

// A check run's external id holds its target, which GitHub's events lack for
// forks and merge queues, and a digest of what it shows.
var externalIDForm = regexp.MustCompile(`^pr(\d{1,9})-([0-9a-f]*)-[0-9a-f]+$`)

func (t CheckTarget) externalID(round int, check Check) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %#v", round, check))
	return fmt.Sprintf("pr%d-%s-%x", t.Pull, t.QueueBase, digest[:12])
}

// targetOf reports false for a check run that is not ours.
func targetOf(commit, externalID string) (CheckTarget, bool) {
	m := externalIDForm.FindStringSubmatch(externalID)
	if m == nil {
		return CheckTarget{}, false
	}
	pull, err := strconv.Atoi(m[1])
	return CheckTarget{Commit: commit, Pull: pull, QueueBase: m[2]}, err == nil
}

// PublishCheck makes check the latest run of its name on a commit, unless it
// already is. Another round publishes it again all the same. Each verdict gets
// a run of its own, because annotations can be added to one but never removed.
func (r *Repo) PublishCheck(ctx context.Context, target CheckTarget, round int, check Check) error {
	externalID := target.externalID(round, check)
	latest, _, err := r.api.Checks.ListCheckRunsForRef(ctx, r.owner, r.name, target.Commit,
		&gh.ListCheckRunsOptions{CheckName: &check.Name, AppID: &r.app.id, Filter: new("latest")})
	if err != nil {
		return wrap("list the checks", err)
	}
	var id int64
	if runs := latest.CheckRuns; len(runs) > 0 {
		completed := runs[0].GetStatus() == "completed"
		if runs[0].GetExternalID() == externalID && completed != check.Pending {
			return nil
		}
		// One that was left in progress goes on, or its suite would never end.
		if !completed && runs[0].GetOutput().GetAnnotationsCount() == 0 {
			id = runs[0].GetID()
		}
	}
	for _, update := range checkUpdates(check, externalID) {
		id, err = r.writeCheck(ctx, id, target.Commit, update)
		if err != nil {
			return err
		}
	}
	return nil
}

// checkUpdates parts a check into requests, since each takes only some annotations. The last one concludes it.
func checkUpdates(check Check, externalID string) []gh.UpdateCheckRunOptions {
	batches := slices.Collect(slices.Chunk(check.Annotations, annotationsPerRequest))
	if batches == nil {
		batches = [][]Annotation{nil}
	}
	updates := make([]gh.UpdateCheckRunOptions, len(batches))
	for i, annotations := range batches {
		updates[i] = gh.UpdateCheckRunOptions{Name: check.Name, ExternalID: &externalID, Status: new("in_progress"), Output: checkOutput(check, annotations)}
		if check.DetailsURL != "" {
			updates[i].DetailsURL = &check.DetailsURL
		}
	}
	if check.Pending {
		return updates
	}
	last := &updates[len(updates)-1]
	last.Status = new("completed")
	last.Conclusion = new("failure")
	if check.Passed {
		last.Conclusion = new("success")
	}
	for _, button := range check.Buttons {
		last.Actions = append(last.Actions, &gh.CheckRunAction{Label: button.Label, Description: button.Description, Identifier: button.ID})
	}
	return updates
}

func checkOutput(check Check, annotations []Annotation) *gh.CheckRunOutput {
	output := &gh.CheckRunOutput{Title: &check.Title, Summary: &check.Summary}
	for _, a := range annotations {
		output.Annotations = append(output.Annotations, &gh.CheckRunAnnotation{
			Path: &a.Path, StartLine: &a.Line, EndLine: &a.Line, AnnotationLevel: &a.Level, Title: &a.Title, Message: &a.Message,
		})
	}
	return output
}

// writeCheck updates a check run, or creates one if id is 0.
func (r *Repo) writeCheck(ctx context.Context, id int64, commit string, update gh.UpdateCheckRunOptions) (int64, error) {
	var run *gh.CheckRun
	var err error
	if id == 0 {
		run, _, err = r.api.Checks.CreateCheckRun(ctx, r.owner, r.name, gh.CreateCheckRunOptions{
			Name: update.Name, HeadSHA: commit, ExternalID: update.ExternalID, DetailsURL: update.DetailsURL,
			Status: update.Status, Conclusion: update.Conclusion, Output: update.Output, Actions: update.Actions,
		})
	} else {
		run, _, err = r.api.Checks.UpdateCheckRun(ctx, r.owner, r.name, id, update)
	}
	return run.GetID(), checked("publish the check", err, run.GetID() != 0)
}
