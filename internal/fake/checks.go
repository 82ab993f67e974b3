package fake

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"sweepbot/internal/lists"

	"github.com/google/go-github/v60/github"
)

// The statuses of check runs, workflow runs and jobs.
const (
	Queued     = "queued"
	InProgress = "in_progress"
	Completed  = "completed"
)

// CheckRun is one of the App's check runs.
type CheckRun struct {
	ID                     int64
	Name, HeadSHA          string
	ExternalID, DetailsURL string
	Status, Conclusion     string
	Title, Summary, Text   string
	Annotations            []Annotation
	Actions                []github.CheckRunAction
	// Updates counts the writes after the first.
	Updates           int
	Started, Finished time.Time
}

// Annotation marks lines of a file. A column is 0 where there is none.
type Annotation struct {
	Path        string `json:"path"`
	StartLine   int    `json:"start_line"`
	EndLine     int    `json:"end_line"`
	StartColumn int    `json:"start_column"`
	EndColumn   int    `json:"end_column"`
	Level       string `json:"annotation_level"`
	Title       string `json:"title"`
	Message     string `json:"message"`
	Details     string `json:"raw_details"`
}

func (c *CheckRun) clone() CheckRun {
	clone := *c
	clone.Annotations = slices.Clone(c.Annotations)
	clone.Actions = slices.Clone(c.Actions)
	return clone
}

// RerequestCheck clicks "Re-run" on a check run as user.
func (g *GitHub) RerequestCheck(id int64, user string) error {
	defer g.edit()()
	check, err := g.check(id)
	if err == nil {
		g.emitCheck(check, user, payload{Action: "rerequested"})
	}
	return err
}

// RerequestSuite clicks "Re-run all checks" on a commit as user.
func (g *GitHub) RerequestSuite(sha, user string) {
	defer g.edit()()
	g.emitSuite("rerequested", user, sha)
}

// ClickButton clicks a button of a completed check run as user.
func (g *GitHub) ClickButton(id int64, user, identifier string) error {
	defer g.edit()()
	check, err := g.check(id)
	if err != nil {
		return err
	}
	offered := slices.ContainsFunc(check.Actions, func(a github.CheckRunAction) bool { return a.Identifier == identifier })
	if !offered || check.Status != Completed {
		return fmt.Errorf("check run %d shows no button %q", id, identifier)
	}
	g.emitCheck(check, user, payload{Action: "requested_action", RequestedAction: &github.RequestedAction{Identifier: identifier}})
	return nil
}

func (g *GitHub) check(id int64) (*CheckRun, error) {
	if c := last(g.checks, func(c *CheckRun) bool { return c.ID == id }); c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("check run %d: %w", id, errNotFound)
}

func (g *GitHub) createCheck(c *call) (reply, error) {
	var request checkRequest
	if err := cmp.Or(c.decode(&request), request.validate()); err != nil {
		return reply{}, err
	}
	if request.Name == "" {
		return reply{}, invalid(`Invalid request. "name" wasn't supplied.`)
	}
	if head, err := g.git.commit(request.HeadSHA); err != nil || head.sha != request.HeadSHA {
		return reply{}, invalid("No commit found for SHA: %s", request.HeadSHA)
	}
	check := &CheckRun{ID: g.newID(), HeadSHA: request.HeadSHA, Status: Queued, Started: g.now()}
	request.applyTo(check, g.now())
	g.checks = append(g.checks, check)
	g.emitCheck(check, BotLogin, payload{Action: "created"})
	if check.Status == Completed {
		g.emitCheck(check, BotLogin, payload{Action: Completed})
	}
	return created(g.checkJSON(check)), nil
}

func (g *GitHub) updateCheck(c *call) (reply, error) {
	var request checkRequest
	check, err := g.check(c.id("check"))
	if err := cmp.Or(err, c.decode(&request), request.validate()); err != nil {
		return reply{}, err
	}
	request.applyTo(check, g.now())
	check.Updates++
	if request.Conclusion != "" {
		g.emitCheck(check, BotLogin, payload{Action: Completed})
	}
	return ok(g.checkJSON(check)), nil
}

func (g *GitHub) getCheck(c *call) (reply, error) {
	check, err := g.check(c.id("check"))
	if err != nil {
		return reply{}, err
	}
	return ok(g.checkJSON(check)), nil
}

func (g *GitHub) listChecks(c *call) (reply, error) {
	head, err := g.resolve(c.PathValue("ref"))
	if err != nil {
		return reply{}, invalid("No commit found for SHA: %s", c.PathValue("ref"))
	}
	var checks []*CheckRun
	seen := map[string]bool{}
	for _, check := range slices.Backward(g.checks) {
		if check.HeadSHA != head.sha || seen[check.Name] {
			continue
		}
		seen[check.Name] = c.query.Get("filter") != "all"
		if c.passes("check_name", check.Name) && c.passes("status", check.Status) && c.passes("app_id", strconv.FormatInt(AppID, 10)) {
			checks = append(checks, check)
		}
	}
	return ok(struct {
		Total  int         `json:"total_count"`
		Checks []checkJSON `json:"check_runs"`
	}{len(checks), lists.Map(page(c, checks), g.checkJSON)}), nil
}

func (g *GitHub) listAnnotations(c *call) (reply, error) {
	check, err := g.check(c.id("check"))
	if err != nil {
		return reply{}, err
	}
	type annotationJSON struct {
		Annotation
		StartColumn *int    `json:"start_column"`
		EndColumn   *int    `json:"end_column"`
		Blob        *string `json:"blob_href"`
	}
	return ok(lists.Map(page(c, check.Annotations), func(a Annotation) annotationJSON {
		return annotationJSON{a, orNull(a.StartColumn), orNull(a.EndColumn), g.webLink("/blob/%s/%s", check.HeadSHA, a.Path)}
	})), nil
}

func (g *GitHub) emitCheck(check *CheckRun, sender string, event payload) {
	event.CheckRun = new(g.checkJSON(check))
	g.emit("check_run", sender, event)
}

func (g *GitHub) emitSuite(action, sender, sha string) {
	g.emit("check_suite", sender, payload{Action: action, CheckSuite: new(g.suiteJSON(sha))})
}

type suiteJSON struct {
	github.CheckSuite
	App          appJSON              `json:"app"`
	PullRequests []github.PullRequest `json:"pull_requests"`
}

func (g *GitHub) suiteJSON(sha string) suiteJSON {
	pulls := g.pullLinks(func(p *PullRequest) bool { return p.HeadSHA == sha })
	return suiteJSON{github.CheckSuite{ID: idOf(sha), HeadSHA: &sha}, g.appJSON(), pulls}
}

type checkJSON struct {
	github.CheckRun
	Conclusion   *string              `json:"conclusion"`
	CompletedAt  *github.Timestamp    `json:"completed_at"`
	Output       outputJSON           `json:"output"`
	Suite        suiteJSON            `json:"check_suite"`
	App          appJSON              `json:"app"`
	PullRequests []github.PullRequest `json:"pull_requests"`
}

type outputJSON struct {
	Title            *string `json:"title"`
	Summary          *string `json:"summary"`
	Text             *string `json:"text"`
	AnnotationsCount int     `json:"annotations_count"`
	AnnotationsURL   *string `json:"annotations_url"`
}

func (g *GitHub) checkJSON(c *CheckRun) checkJSON {
	suite := g.suiteJSON(c.HeadSHA)
	return checkJSON{
		CheckRun: github.CheckRun{
			ID: &c.ID, NodeID: nodeID(c.ID), Name: &c.Name, HeadSHA: &c.HeadSHA, ExternalID: &c.ExternalID,
			Status: &c.Status, StartedAt: stamp(c.Started),
			URL: g.apiLink("/check-runs/%d", c.ID), HTMLURL: g.webLink("/runs/%d", c.ID),
			DetailsURL: cmp.Or(orNull(c.DetailsURL), suite.App.ExternalURL),
		},
		Conclusion: orNull(c.Conclusion), CompletedAt: stamp(c.Finished),
		Output: outputJSON{
			orNull(c.Title), orNull(c.Summary), orNull(c.Text), len(c.Annotations), g.apiLink("/check-runs/%d/annotations", c.ID),
		},
		Suite: suite, App: suite.App, PullRequests: suite.PullRequests,
	}
}
