package inbox_test

import (
	"testing"
	"time"

	"sweepbot/internal/github"
	"sweepbot/internal/inbox"
	"sweepbot/internal/store"
)

// news changes a repository's record. A history has one for each hour from noon on.
type news func(r store.Repository, now time.Time) store.Repository

type history []news

func (h history) record() store.Repository {
	r := store.Repository{ID: public.ID}
	for i, news := range h {
		r = news(r, hour(i))
	}
	return r
}

func listed(seen github.Repository) news {
	return func(r store.Repository, now time.Time) store.Repository {
		return inbox.Confirmed(r, seen, time.Time{}, now, now)
	}
}

func webhook(seen github.Repository) news {
	return func(r store.Repository, now time.Time) store.Repository {
		return inbox.Mentioned(r, github.Webhook{Repository: seen}, now)
	}
}

func lateWebhook(seen github.Repository) news {
	return func(r store.Repository, now time.Time) store.Repository {
		return inbox.Mentioned(r, github.Webhook{Repository: seen, Late: true}, now)
	}
}

func variant(change func(*github.Repository)) github.Repository {
	seen := public
	change(&seen)
	return seen
}

var (
	private     = variant(func(r *github.Repository) { r.Private = true })
	reinstalled = variant(func(r *github.Repository) { r.Installation++ })
	renamed     = variant(func(r *github.Repository) { r.Name = "renamed" })
)

func TestCommandsFromBeforeAnInstallationNeverRun(t *testing.T) {
	known := listed(public)
	installedNow := func(r store.Repository, now time.Time) store.Repository {
		return inbox.Confirmed(r, public, now, now, now)
	}
	addedLongAgo := func(r store.Repository, _ time.Time) store.Repository { return inbox.Added(r, hour(-24)) }
	for name, c := range map[string]struct {
		history history
		// The command is typed half an hour after this hour.
		typed int
		runs  bool
	}{
		"typed before the first installation":   {history{known}, -1, false},
		"typed while the server was down":       {history{known, known}, 0, true},
		"typed before a rename":                 {history{known, listed(renamed)}, 0, true},
		"typed while uninstalled":               {history{known, inbox.Removed, inbox.Added}, 1, false},
		"typed after reinstalling":              {history{known, inbox.Removed, inbox.Added, known}, 2, true},
		"only a list tells of the reinstalling": {history{known, inbox.Removed, known}, 1, false},
		"only a webhook tells of the adding":    {history{known, inbox.Added}, 0, false},
		"only a new installation id tells":      {history{known, webhook(reinstalled)}, 0, false},
		"only the installation's date tells":    {history{known, installedNow}, 0, false},
		"an old installation's webhook is late": {history{known, inbox.Removed, inbox.Added, addedLongAgo}, 1, false},
	} {
		typed := comment(func(typed *github.Comment) {
			typed.CreatedAt = hour(c.typed).Add(30 * time.Minute)
			typed.UpdatedAt = typed.CreatedAt
		})
		events := inbox.ListedCommands([]github.Comment{typed}, c.history.record().CommandsSince)
		equal(t, name, len(events) == 1, c.runs)
	}
}

func TestOnlyGitHubsAPIConfirmsAccess(t *testing.T) {
	type state struct {
		name             string
		private, removed bool
	}
	for name, c := range map[string]struct {
		history history
		want    state
	}{
		"a webhook says private":          {history{listed(public), webhook(private)}, state{"benchmarks", true, false}},
		"a webhook says public":           {history{listed(private), webhook(public)}, state{"benchmarks", true, false}},
		"the API says public":             {history{listed(private), listed(public)}, state{"benchmarks", false, false}},
		"a webhook follows the removal":   {history{listed(public), inbox.Removed, webhook(public)}, state{"benchmarks", false, true}},
		"the API lists it again":          {history{listed(public), inbox.Removed, listed(public)}, state{"benchmarks", false, false}},
		"a webhook has a new name":        {history{listed(public), webhook(renamed)}, state{"renamed", false, false}},
		"a late one has the old name":     {history{listed(renamed), lateWebhook(public)}, state{"renamed", false, false}},
		"a late one is the first to tell": {history{lateWebhook(private)}, state{"benchmarks", true, false}},
	} {
		r := c.history.record()
		equal(t, name, state{r.Name, r.Private, r.Removed}, c.want)
	}
}

func TestLinkShowsNothingFromAfterItsAccessEnded(t *testing.T) {
	const all = -1
	known := listed(public)
	for name, c := range map[string]struct {
		history history
		// The link is issued half an hour after the hour issued, and shows results up to the hour until.
		issued, until int
	}{
		"still public":                         {history{known, known}, 0, all},
		"always private":                       {history{listed(private), webhook(private), listed(private)}, 0, all},
		"private from its first webhook":       {history{webhook(private), listed(private)}, -1, all},
		"renamed":                              {history{known, listed(renamed)}, 0, all},
		"a webhook says private":               {history{known, known, webhook(private)}, 0, 1},
		"the API says private":                 {history{known, known, listed(private)}, 0, 1},
		"a webhook confirms nothing":           {history{known, webhook(public), listed(private)}, 0, 0},
		"issued since it went private":         {history{known, listed(private), listed(private)}, 1, all},
		"public again":                         {history{known, listed(private), known}, 0, 0},
		"private twice, the first link":        {history{known, listed(private), known, listed(private)}, 0, 0},
		"private twice, the second link":       {history{known, listed(private), known, listed(private)}, 2, 2},
		"uninstalled":                          {history{known, inbox.Removed}, 0, 0},
		"reinstalled":                          {history{known, inbox.Removed, inbox.Added, known}, 0, 0},
		"reinstalled unheard":                  {history{known, listed(reinstalled)}, 0, 0},
		"private before the API was asked":     {history{webhook(public), listed(private)}, 0, 0},
		"the same, as a webhook tells":         {history{webhook(public), webhook(private), listed(private)}, 0, 0},
		"uninstalled before the API was asked": {history{webhook(public), inbox.Removed, known}, 0, 0},
	} {
		want := hour(c.until)
		if c.until == all {
			want = time.Time{}
		}
		equal(t, name, inbox.VisibleUntil(c.history.record(), hour(c.issued).Add(30*time.Minute)), want)
	}
}

func TestAffects(t *testing.T) {
	r := history{listed(public)}.record()
	for name, c := range map[string]struct {
		installation int64
		repositories []int64
		want         bool
	}{
		"its whole installation":    {public.Installation, nil, true},
		"another installation":      {99, nil, false},
		"it is named":               {99, []int64{2, public.ID}, true},
		"only another one is named": {public.Installation, []int64{2}, false},
	} {
		equal(t, name, inbox.Affects(github.InstallationEvent{Repositories: c.repositories}, c.installation, r), c.want)
	}
}
