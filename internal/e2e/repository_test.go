package e2e

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/report"
	"sweepbot/internal/testkit"
)

var renames = map[string]func(*fake.GitHub) error{
	"the repository":     func(hub *fake.GitHub) error { return hub.Rename("inference") },
	"the default branch": func(hub *fake.GitHub) error { return hub.RenameDefaultBranch("trunk") },
}

func TestRenameKeepsTheBaselines(t *testing.T) {
	for name, rename := range renames {
		t.Run(name, func(t *testing.T) {
			w := measuredWorld(t, settings(strictCheck))
			w.ok(rename(w.hub))
			w.openWith(examples.PullRequest())
			w.contains(firstLine(w.sweep("/sweep", slowed("wren", 0.8))), "🔻 1 of 2 curves regressed")
			w.concludes(w.sweepCheck("regressed"), fake.Failure)
		})
	}
}

func TestSweepPlannedBeforeARenameRunsAfterIt(t *testing.T) {
	for name, rename := range renames {
		t.Run(name, func(t *testing.T) {
			w := measuredWorld(t, nil)
			w.openWith(examples.PullRequest())
			comment := w.comment("visitor", "/sweep")
			w.reply(comment, "waits for approval")
			w.ok(rename(w.hub))
			w.ask("/sweep approve 1", "Approved")
			w.ok(w.hub.FinishRun(w.runs(2)[1].ID, slowed("wren", 0.8)))
			w.contains(firstLine(w.ended(comment)), "🔻 1 of 2 curves regressed", "10 of 10 points")
		})
	}
}

func TestRunIsFollowedThroughARenameThatNoEventTold(t *testing.T) {
	w := exampleWorld(t, nil)
	comment, run := w.running()
	w.hub.LoseWebhooks(true)
	w.ok(w.hub.Rename("inference"))
	w.ok(w.hub.FinishRun(run, fake.Outcome{}))
	w.hub.LoseWebhooks(false)
	w.later(2 * time.Minute)
	w.reply(comment, "10 of 10 points measured")
	w.expectTotals(1, 1)
}

func TestCommandTypedWhileUninstalledNeverRuns(t *testing.T) {
	for name, told := range map[string]bool{"with the uninstalling's event": true, "without it": false} {
		t.Run(name, func(t *testing.T) {
			w, clock := clockedWorld(t, fake.Options{Files: examples.Base()})
			w.openWith(examples.PullRequest())
			w.idle()
			w.hub.LoseWebhooks(!told)
			w.hub.Uninstall()
			w.hub.LoseWebhooks(false)
			w.wait("the webhooks", fake.State.Delivered)
			w.pass(clock, time.Minute)
			w.comment(fake.Maintainer, "/sweep")
			w.pass(clock, time.Minute)
			w.hub.Install()
			w.wait("the webhooks", fake.State.Delivered)
			w.pass(clock, time.Minute)
			w.restart()
			w.eventually("rest, or a run", func() bool { return len(w.hub.State().Runs) > 0 || must(w.bot.Idle(t.Context()))(w) })
			w.expectRuns(0)
			w.ask("/sweep", "/actions/runs/")
		})
	}
}

func TestCustomPropertyThatHoldsAListIsServed(t *testing.T) {
	w := newWorld(t, fake.Options{Files: examples.Base(), CustomProperties: map[string][]string{"teams": {"inference", "performance"}}})
	w.serve()
	w.pull = must(w.hub.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Files: examples.PullRequest()}}))(w).Number
	expectAccepted := func() {
		t.Helper()
		for _, d := range w.wait("the webhooks", fake.State.Delivered).Deliveries {
			if d.Status >= http.StatusMultipleChoices {
				t.Fatalf("%s was answered with %d", d.Event, d.Status)
			}
		}
	}
	expectAccepted()
	w.concludes(w.check(fake.CheckRun{}), fake.Failure, "No changelog entry covers "+forgottenKey)
	w.contains(w.sweep("/sweep", fake.Outcome{}), "10 of 10 points measured")
	expectAccepted()
}

func TestSharedHeadHasTheWorstCheckOfItsOpenPullRequests(t *testing.T) {
	w := exampleWorld(t, settings("sweep-check: {enabled: true}\n"))
	// Against this branch the head changes no benchmark, and against the default one it lacks an entry and results.
	release := must(w.hub.MoveBranch("release/1", fake.Change{Files: examples.PullRequest()}))(w)
	w.concludes(w.open(fake.NewPullRequest{Head: fake.Change{Commit: release, Files: map[string]string{"NOTES.md": "Notes\n"}}}), fake.Failure)
	w.idle()
	red := w.head()
	expect := func(conclusion string) {
		t.Helper()
		w.idle()
		for _, name := range []string{report.CheckName, report.SweepCheckName} {
			w.concludes(w.hub.State().Check(red.HeadSHA, name), conclusion)
		}
	}
	must(w.hub.OpenPullRequest(fake.NewPullRequest{Base: "release/1", Branch: red.Branch}))(w)
	expect(fake.Failure)
	w.ok(w.hub.ClosePullRequest(red.Number))
	expect(fake.Success)
	w.ok(w.hub.Reopen(red.Number))
	expect(fake.Failure)
}

const publicURL = "https://bot.example.com"

var (
	pageLink    = regexp.MustCompile(`\(` + publicURL + `(/pages/[^)]+)\)`)
	historyLink = regexp.MustCompile(`href="[./]*(key/[^"]+` + forgottenKey + `[^"]*)"`)
)

// historyOf follows a summary to its page, and returns the path of the forgotten key's history.
func (w *world) historyOf(summary string) string {
	w.Helper()
	link := pageLink.FindStringSubmatch(summary)
	if link == nil {
		w.Fatalf("no link to a page in:\n%s", summary)
	}
	_, page := w.get(w.address + link[1])
	history := historyLink.FindStringSubmatch(page)
	if history == nil {
		w.Fatalf("no link to a history in:\n%s", page)
	}
	return "/pages/" + html.UnescapeString(history[1])
}

func TestHistoryLinkShowsNothingFromAfterTheRepositoryWasHidden(t *testing.T) {
	for name, hide := range map[string]func(*world, *clock){
		"made private": func(w *world, _ *clock) { w.hub.SetPrivate(true) },
		"uninstalled": func(w *world, clock *clock) {
			w.hub.Uninstall()
			w.wait("the webhooks", fake.State.Delivered)
			w.pass(clock, time.Minute)
			w.hub.Install()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, clock := clockedWorld(t, fake.Options{Files: testkit.With(examples.Base(), withOwnRuns(nil))})
			w.config.PublicURL = publicURL
			w.restart()
			measureMain := func(note string) (commit string) {
				commit = must(w.hub.MoveBranch(fake.DefaultBranch, fake.Change{Files: map[string]string{"NOTES.md": note}}))(w)
				w.ownRun(fake.OwnSweep{Keys: changedKeys}, fake.Outcome{})
				w.idle()
				return commit[:7]
			}
			history := func(path string) string {
				_, page := w.get(w.address + path)
				return page
			}
			before := measureMain("Public\n")
			w.openWith(examples.PullRequest())
			old := w.historyOf(w.sweep("/sweep", fake.Outcome{}))
			w.contains(history(old), before)

			w.pass(clock, time.Minute)
			hide(w, clock)
			w.idle()
			w.pass(clock, time.Minute)
			after := measureMain("Secret\n")
			w.contains(history(w.historyOf(w.sweep("/sweep --force", fake.Outcome{}))), before, after)
			if strings.Contains(history(old), after) {
				t.Errorf("the old link shows the results of %s", after)
			}
		})
	}
}
