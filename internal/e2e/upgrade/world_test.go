package upgrade

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/fake"
	"sweepbot/internal/fake/gitlab"
	"sweepbot/internal/testkit"
)

const (
	// patience bounds each wait. It only matters when a test is failing.
	patience = 60 * time.Second
	// publicURL starts the links in comments. It stays the same while the bot's port changes, and is never dialled.
	publicURL = "https://bot.example.com"
	checkName = "perf-changelog"
)

// world is a simulated repository and GitLab project, a database, and the bot that serves them.
type world struct {
	github   *fake.GitHub
	gitlab   *gitlab.GitLab
	database string
	bot      process
}

func newWorld(t *testing.T, files map[string]string) *world {
	t.Helper()
	w := &world{database: testkit.Database(t)}
	w.github = must(fake.Start(t.Context(), fake.Options{Files: files}))(t)
	t.Cleanup(func() { succeed(t, w.github.Close()) })
	w.gitlab = gitlab.Start(t.Context(), gitlab.Options{})
	t.Cleanup(w.gitlab.Close)
	return w
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		succeed(t, err)
		return value
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// wait returns the first state of GitHub that satisfies done. A failure shows the bot's comments on a pull request.
func (w *world) wait(t *testing.T, pull int, what string, done func(fake.State) bool) fake.State {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	state, err := w.github.Wait(ctx, done)
	if err != nil {
		t.Fatalf("waiting for %s on pull request %d: %v\ncomments: %+v", what, pull, err, state.BotComments(pull))
	}
	return state
}

// open opens a pull request, waits for its first check, and returns its number.
func (w *world) open(t *testing.T, files map[string]string) int {
	t.Helper()
	pull := must(w.github.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Files: files}}))(t).Number
	w.checkAfter(t, pull, fake.CheckRun{})
	return pull
}

// checkAfter waits for a completed changelog check of the pull request's head that is newer than old.
func (w *world) checkAfter(t *testing.T, pull int, old fake.CheckRun) fake.CheckRun {
	t.Helper()
	var check fake.CheckRun
	w.wait(t, pull, "a new check", func(s fake.State) bool {
		check = s.Check(s.PullRequest(pull).HeadSHA, checkName)
		return check.Status == fake.Completed && check.ID > old.ID
	})
	return check
}

// findComment waits for a comment of the bot that starts with a hidden marker and holds a text.
func (w *world) findComment(t *testing.T, pull int, marker, text string) fake.Comment {
	t.Helper()
	var found fake.Comment
	w.wait(t, pull, fmt.Sprintf("a comment with %q", text), func(s fake.State) bool {
		for _, found = range s.BotComments(pull) {
			if strings.HasPrefix(found.Body, marker) && strings.Contains(found.Body, text) {
				return true
			}
		}
		return false
	})
	return found
}

// askAs posts a command, and waits for a reply that holds a text.
func (w *world) askAs(t *testing.T, user string, pull int, command, text string) fake.Comment {
	t.Helper()
	id := must(w.github.Comment(pull, user, command))(t)
	return w.findComment(t, pull, fmt.Sprintf("<!-- sweepbot:comment-%d -->", id), text)
}

func (w *world) ask(t *testing.T, pull int, command, text string) fake.Comment {
	t.Helper()
	return w.askAs(t, fake.Maintainer, pull, command, text)
}

// edited waits until this very comment holds a text, and returns it as it then is.
func (w *world) edited(t *testing.T, comment fake.Comment, text string) fake.Comment {
	t.Helper()
	state := w.wait(t, comment.Number, fmt.Sprintf("%q in comment %d", text, comment.ID), func(s fake.State) bool {
		return strings.Contains(s.Comment(comment.ID).Body, text)
	})
	return state.Comment(comment.ID)
}

// runOf waits until a sweep's comment links to a workflow run, and returns the run's id.
func (w *world) runOf(t *testing.T, sweep fake.Comment) int64 {
	t.Helper()
	const link = "/actions/runs/"
	_, rest, _ := strings.Cut(w.edited(t, sweep, link).Body, link)
	var id int64
	must(fmt.Sscanf(rest, "%d", &id))(t)
	return id
}

// finish ends a sweep's workflow run, and waits for the summary in the sweep's comment.
func (w *world) finish(t *testing.T, sweep fake.Comment, outcome fake.Outcome) fake.Comment {
	t.Helper()
	succeed(t, w.github.FinishRun(w.runOf(t, sweep), outcome))
	return w.edited(t, sweep, " finished: ")
}

// pipeline waits for the nth pipeline, and returns its id.
func (w *world) pipeline(t *testing.T, n int) int64 {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	state, err := w.gitlab.Wait(ctx, func(s gitlab.State) bool { return len(s.Pipelines) >= n })
	if err != nil {
		t.Fatalf("waiting for pipeline %d: %v", n, err)
	}
	return state.Pipelines[n-1].ID
}

// page opens a public link on the bot that is serving.
func (w *world) page(t *testing.T, link string) string {
	t.Helper()
	path, ours := strings.CutPrefix(link, publicURL)
	if !ours {
		t.Fatalf("%s is not a link to the bot", link)
	}
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, w.bot.url+path, nil))(t)
	response, err := http.DefaultClient.Do(request)
	succeed(t, err)
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))(t)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s\n%s", link, response.Status, body)
	}
	return string(body)
}
