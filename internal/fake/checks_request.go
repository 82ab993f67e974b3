package fake

import (
	"cmp"
	"slices"
	"time"
	"unicode/utf8"

	"sweepbot/internal/lists"

	"github.com/google/go-github/v60/github"
)

// GitHub's limits on one write to a check run.
const (
	// maxOutputBytes is documented as characters, but may be counted in bytes.
	maxOutputBytes       = 65_535
	maxAnnotations       = 50
	maxAnnotationBytes   = 64 << 10
	maxTitleLength       = 255
	maxActions           = 3
	maxActionLabel       = 20
	maxActionDescription = 40
	maxActionIdentifier  = 20
)

var (
	checkStatuses    = []string{"", Queued, InProgress, Completed}
	checkConclusions = []string{"", "action_required", Cancelled, Failure, "neutral", Success, Skipped, "timed_out"}
	annotationLevels = []string{"notice", "warning", Failure}
)

// checkRequest creates or updates a check run. What it leaves out stays.
type checkRequest struct {
	Name       string                  `json:"name"`
	HeadSHA    string                  `json:"head_sha"`
	ExternalID string                  `json:"external_id"`
	DetailsURL string                  `json:"details_url"`
	Status     string                  `json:"status"`
	Conclusion string                  `json:"conclusion"`
	Output     *checkOutput            `json:"output"`
	Actions    []github.CheckRunAction `json:"actions"`
}

type checkOutput struct {
	Title       *string      `json:"title"`
	Summary     *string      `json:"summary"`
	Text        string       `json:"text"`
	Annotations []Annotation `json:"annotations"`
}

func (r *checkRequest) validate() error {
	switch {
	case !slices.Contains(checkStatuses, r.Status):
		return invalid("%q is not a status", r.Status)
	case !slices.Contains(checkConclusions, r.Conclusion):
		return invalid("%q is not a conclusion", r.Conclusion)
	case r.Status == Completed && r.Conclusion == "":
		return invalid(`Invalid request. "conclusion" wasn't supplied.`)
	case len(r.Actions) > maxActions:
		return invalid("No more than %d actions are allowed; %d were supplied.", maxActions, len(r.Actions))
	}
	for _, action := range r.Actions {
		if err := cmp.Or(
			checkLength("label", action.Label, 1, maxActionLabel),
			checkLength("description", action.Description, 1, maxActionDescription),
			checkLength("identifier", action.Identifier, 1, maxActionIdentifier),
		); err != nil {
			return err
		}
	}
	if r.Output == nil {
		return nil
	}
	return r.Output.validate()
}

func (o *checkOutput) validate() error {
	switch {
	case o.Title == nil || o.Summary == nil:
		return invalid(`Invalid request. An output needs "title" and "summary".`)
	case max(len(*o.Summary), len(o.Text)) > maxOutputBytes:
		return invalid("Only %d bytes are allowed in summary and in text.", maxOutputBytes)
	case len(o.Annotations) > maxAnnotations:
		return invalid("No more than %d annotations are allowed; %d were supplied.", maxAnnotations, len(o.Annotations))
	}
	return cmp.Or(checkLength("title", *o.Title, 0, maxTitleLength), cmp.Or(lists.Map(o.Annotations, Annotation.validate)...))
}

func (a Annotation) validate() error {
	switch {
	case a.Path == "" || a.Message == "" || !slices.Contains(annotationLevels, a.Level):
		return invalid("An annotation needs a path, a message and a level.")
	case a.StartLine < 1 || a.EndLine < a.StartLine:
		return invalid("Lines %d to %d of %s cannot be annotated.", a.StartLine, a.EndLine, a.Path)
	case a.StartLine != a.EndLine && a.StartColumn+a.EndColumn != 0:
		return invalid("Only an annotation on one line can have columns.")
	case max(len(a.Message), len(a.Details)) > maxAnnotationBytes:
		return invalid("Only %d bytes are allowed in an annotation's message.", maxAnnotationBytes)
	}
	return checkLength("annotation title", a.Title, 0, maxTitleLength)
}

func checkLength(field, text string, least, most int) error {
	if length := utf8.RuneCountInString(text); length < least || length > most {
		return invalid("The %s takes %d to %d characters; %d were supplied.", field, least, most, length)
	}
	return nil
}

func (r *checkRequest) applyTo(check *CheckRun, now time.Time) {
	check.Name = cmp.Or(r.Name, check.Name)
	check.ExternalID = cmp.Or(r.ExternalID, check.ExternalID)
	check.DetailsURL = cmp.Or(r.DetailsURL, check.DetailsURL)
	if r.Conclusion != "" {
		check.Status = Completed
		check.Conclusion = r.Conclusion
		check.Finished = now
	} else if r.Status != "" {
		check.Status = r.Status
		check.Conclusion = ""
		check.Finished = time.Time{}
	}
	if r.Actions != nil {
		check.Actions = r.Actions
	}
	if o := r.Output; o != nil {
		check.Title = *o.Title
		check.Summary = *o.Summary
		check.Text = o.Text
		check.Annotations = append(check.Annotations, o.Annotations...)
	}
}
