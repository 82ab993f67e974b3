package github_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"sweepbot/internal/fake"
	"sweepbot/internal/fake/contract"
	"sweepbot/internal/github"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func simulate(t *testing.T, owners ...string) (*fake.GitHub, *github.App) {
	t.Helper()
	hub, err := fake.Start(t.Context(), fake.Options{Files: map[string]string{"README.md": "Benchmarks\n"}, Wrap: contract.Wrap(t)})
	succeed(t, err)
	t.Cleanup(func() { succeed(t, hub.Close()) })
	app, err := github.NewApp(github.Credentials{
		AppID: fake.AppID, PrivateKey: string(hub.PrivateKey()), WebhookSecret: hub.WebhookSecret(), APIURL: hub.URL(), AllowedOwners: owners,
	})
	succeed(t, err)
	return hub, app
}

func TestMissedDeliveriesArriveOnceAndInOrder(t *testing.T) {
	hub, app := simulate(t)
	since := time.Now()
	hub.DropWebhooks(true)
	pull, err := hub.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Files: map[string]string{"README.md": "More\n"}}})
	succeed(t, err)
	comment := func(body string) fake.Delivery {
		_, err := hub.Comment(pull.Number, fake.Maintainer, body)
		succeed(t, err)
		deliveries := hub.State().Deliveries
		return deliveries[len(deliveries)-1]
	}
	comment("/sweep first")
	stored, redelivered := comment("/sweep stored"), comment("/sweep redelivered")
	want := []string{"opened", "/sweep first"}
	for i := range 100 { // The list needs a second page.
		chatter := fmt.Sprint("Chatter ", i)
		comment(chatter)
		want = append(want, chatter)
	}
	want = append(want, "/sweep last")
	comment("/sweep last")
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	hub.SetWebhookURL(receiver.URL)
	hub.Redeliver(redelivered)
	_, err = hub.Wait(t.Context(), func(s fake.State) bool { return s.Deliveries[len(s.Deliveries)-1].Done })
	succeed(t, err)

	var got []string
	full := errors.New("disk full")
	catchUp := func(since time.Time, failing string) error {
		known := func(_ context.Context, guid string) (bool, error) { return guid == stored.GUID, nil }
		return app.ReplayMissed(t.Context(), since, known, func(_ context.Context, hook github.Webhook) error {
			what := "opened"
			if event, ok := hook.Event.(github.CommentEvent); ok {
				what = event.Comment.Body
			}
			if !hook.Late || hook.SentAt.IsZero() {
				t.Errorf("got %+v", hook)
			}
			if what == failing {
				return full
			}
			got = append(got, what)
			return nil
		})
	}
	succeed(t, catchUp(since.Add(time.Hour), ""))
	if got != nil {
		t.Errorf("got %q from before the time asked for", got)
	}
	if err := catchUp(since, "/sweep first"); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	hub.Fail(fake.RouteListDeliveries, 4, http.StatusBadGateway) // A page outlasts two failed reads, of two tries each.
	hub.Fail(fake.RouteGetDelivery, 1, http.StatusNotFound)      // A payload is asked for again.
	succeed(t, catchUp(since, ""))
	fetched := hub.State().Requests[fake.RouteGetDelivery]
	succeed(t, catchUp(since, ""))
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if again := hub.State().Requests[fake.RouteGetDelivery] - fetched; again != 0 {
		t.Errorf("%d payloads were fetched again", again)
	}
}

func TestRepositoriesAreThoseOfAllowedOwnersThatAnswer(t *testing.T) {
	hub, app := simulate(t, "ACME", "globex")
	for _, name := range []string{"globex/kernels", "stranger/miner"} {
		_, err := hub.AddRepository(t.Context(), fake.Options{Repository: name, Files: map[string]string{"README.md": "Other\n"}})
		succeed(t, err)
	}
	installations, err := app.Installations(t.Context())
	succeed(t, err)
	list := func() (names []string, failures error) {
		for _, installation := range installations {
			if !app.Serves(installation) {
				continue
			}
			repositories, err := app.Repositories(t.Context(), installation)
			failures = errors.Join(failures, err)
			for _, r := range repositories {
				names = append(names, r.FullName())
				if r.ID == 0 || r.Installation != installation.ID || installation.Created.IsZero() {
					t.Errorf("got %+v of %+v", r, installation)
				}
			}
		}
		return names, failures
	}
	if got, err := list(); err != nil || !slices.Equal(got, []string{fake.Repository, "globex/kernels"}) {
		t.Errorf("got %q, %v", got, err)
	}
	hub.Fail(fake.RouteListRepositories, 2, http.StatusBadGateway)
	if got, err := list(); err == nil || !slices.Equal(got, []string{"globex/kernels"}) {
		t.Errorf("got %q, %v", got, err)
	}
}
