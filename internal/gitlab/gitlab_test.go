package gitlab_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"sweepbot/internal/apierror"
	fake "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/testkit"
)

const repository = "acme/llm"

type texts = map[string]string

var variables = texts{"RUN_GB200": "true", "RUN_GB300": "true", "TEST_TYPE": "disagg", "TEST_LIST": "a[b] \"c\"\nd", "TEST_MODEL": ""}

var byTrigger = texts{"SWEEPBOT_GITLAB_TRIGGER_TOKENS": fake.Project + "=" + fake.TriggerToken}

// world is the real client on a simulated GitLab.
type world struct {
	*testing.T
	gitlab  *fake.GitLab
	project *gitlab.Project
	id      int64
}

func newWorld(t *testing.T, options fake.Options, env texts) *world {
	t.Helper()
	options.PageSize = 7
	w := &world{T: t, gitlab: fake.Start(t.Context(), options)}
	t.Cleanup(w.gitlab.Close)
	t.Cleanup(func() { w.must(w.gitlab.Unfired()) })
	env = testkit.With(w.gitlab.Env(repository), env)
	settings, err := gitlab.SettingsFromEnv(func(name string) string { return env[name] })
	w.must(err)
	client, err := gitlab.New(settings)
	w.must(err)
	w.project, err = client.Project(repository, fake.Project)
	w.must(err)
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) create() error {
	var err error
	w.id, err = w.project.CreatePipeline(w.Context(), fake.Ref, variables)
	return err
}

func (w *world) start() *world {
	w.Helper()
	w.must(w.create())
	return w
}

func (w *world) requests(route fake.Route) int { return w.gitlab.State().Requests[route] }

func expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func expectText(t testing.TB, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v, want %q", got, want)
	}
}

// outcome is what a caller would conclude from the error of CreatePipeline.
func outcome(err error) string {
	switch {
	case err == nil:
		return "started"
	case !apierror.Of(err).NoEffect:
		return "unknown"
	case apierror.Permanent(err):
		return "refused"
	}
	return "not sent"
}

func TestBothWaysSendTheExactVariables(t *testing.T) {
	for source, env := range map[string]texts{"api": nil, "trigger": byTrigger} {
		w := newWorld(t, fake.Options{}, env).start()
		got := w.gitlab.State().Pipeline(w.id)
		expect(t, "source", got.Source, source)
		expect(t, "variables", got.Variables, variables)
		expect(t, "chains", got.GPUs, []string{"GB200", "GB300"})
	}
}

func TestRefusalsAreCertain(t *testing.T) {
	for _, tc := range []struct {
		status        int
		outcome, text string
		kind          apierror.Kind
		pause         time.Duration
	}{
		{http.StatusTooManyRequests, "not sent", "rate limit", apierror.RateLimited, time.Second},
		{http.StatusUnauthorized, "refused", "renew SWEEPBOT_GITLAB_TOKEN", apierror.Forbidden, 0},
		{http.StatusForbidden, "refused", "403 (403 Forbidden)", apierror.Forbidden, 0},
		{http.StatusNotFound, "refused", "check the project's path", apierror.NotFound, 0},
		{http.StatusServiceUnavailable, "unknown", "503", apierror.Unavailable, 0},
	} {
		w := newWorld(t, fake.Options{}, nil)
		w.gitlab.Fail(fake.CreatePipeline, 1, tc.status)
		err := w.create()
		expect(t, "outcome", outcome(err), tc.outcome)
		expectText(t, apierror.Describe(err), tc.text)
		expect(t, "kind", apierror.Of(err).Kind, tc.kind)
		expect(t, "pause", apierror.Of(err).RetryAfter, tc.pause)
		expect(t, "requests", w.requests(fake.CreatePipeline), 1)
	}
}

func TestAPipelineThatRefusesTriggersSaysSo(t *testing.T) {
	w := newWorld(t, fake.Options{RefuseTriggers: true}, byTrigger)
	err := w.create()
	expect(t, "outcome", outcome(err), "refused")
	expect(t, "text", apierror.Describe(err), "GitLab answered 400 (Pipeline filtered out by workflow rules.)")
}

func TestWithNoConnectionNothingWasSent(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	w := newWorld(t, fake.Options{}, texts{"SWEEPBOT_GITLAB_URL": untrusted.URL})
	err := w.create()
	expect(t, "outcome", outcome(err), "not sent")
}

func TestARedirectRepeatsNoPost(t *testing.T) {
	var requests atomic.Int32
	moved := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusPermanentRedirect)
	}))
	defer moved.Close()
	w := newWorld(t, fake.Options{}, texts{"SWEEPBOT_GITLAB_URL": moved.URL})
	err := w.create()
	expect(t, "outcome", outcome(err), "refused")
	expect(t, "requests", requests.Load(), 1)
	expectText(t, apierror.Describe(err), "correct SWEEPBOT_GITLAB_URL")
}

func TestAReadWithABadTokenMayPassLater(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).start()
	w.gitlab.Fail(fake.GetPipeline, 1, http.StatusUnauthorized)
	_, err := w.project.Pipeline(t.Context(), w.id)
	expect(t, "kind", apierror.Of(err).Kind, apierror.Unauthorized)
}

func TestAPipelineIsGoneOnlyIfItsProjectCanBeRead(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).start()
	_, err := w.project.Pipeline(t.Context(), 1)
	expect(t, "an unknown pipeline", apierror.Is(err, apierror.NotFound), true)

	w.gitlab.Fail(fake.GetPipeline, 1, http.StatusNotFound)
	_, err = w.project.Pipeline(t.Context(), w.id)
	expect(t, "one stray reply", err, nil)

	w.gitlab.Fail(fake.GetPipeline, 2, http.StatusNotFound)
	w.gitlab.Fail(fake.ListPipelines, 2, http.StatusNotFound)
	_, err = w.project.Pipeline(t.Context(), w.id)
	expect(t, "a hidden project", apierror.Is(err, apierror.Unavailable), true)
}

func TestAnErrorHoldsNoSignedLink(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/artifacts") {
			panic(http.ErrAbortHandler)
		}
		http.Redirect(w, r, "/storage?signature=s3cret", http.StatusFound)
	}))
	defer server.Close()
	w := newWorld(t, fake.Options{}, texts{"SWEEPBOT_GITLAB_URL": server.URL})
	_, err := w.project.Archive(t.Context(), gitlab.Job{ID: 1})
	if err == nil || strings.Contains(err.Error()+apierror.Describe(err), "s3cret") {
		t.Errorf("got %v", err)
	}
}

func TestSettings(t *testing.T) {
	const secret = "s3cret"
	valid := texts{"URL": "https://gitlab.example.com/", "TOKEN": secret + "\n", "PROJECTS": "a/b = g/p,\n c/d=g/sub/q"}
	read := func(env texts) (gitlab.Settings, error) {
		return gitlab.SettingsFromEnv(func(name string) string { return env[strings.TrimPrefix(name, "SWEEPBOT_GITLAB_")] })
	}
	for _, change := range []texts{
		{"URL": ""}, {"URL": "gitlab.example.com"}, {"URL": "https://me:" + secret + "@gitlab.example.com"}, {"TOKEN": ""},
		{"PROJECTS": ""}, {"PROJECTS": "g/p"}, {"PROJECTS": "*=g/p"}, {"TRIGGER_TOKENS": secret}, {"TRIGGER_TOKENS": "x/y=" + secret},
	} {
		_, err := read(testkit.With(valid, change))
		for name := range change {
			if text := fmt.Sprint(err); !strings.Contains(text, "SWEEPBOT_GITLAB_"+name) || strings.Contains(text, secret) {
				t.Errorf("%v: %v", change, err)
			}
		}
	}
	for _, tc := range []struct {
		env                       texts
		repository, project, want string
	}{
		{valid, "A/B", "G/p", "<nil>"},
		{valid, "c/d", "g/sub/q", "<nil>"},
		{valid, "c/d", "g/p", "can add c/d=g/p to SWEEPBOT_GITLAB_PROJECTS"},
		{nil, "a/b", "g/p", "not connected to a GitLab"},
	} {
		settings, err := read(tc.env)
		client, newErr := gitlab.New(settings)
		if err := errors.Join(err, newErr); err != nil {
			t.Fatal(err)
		}
		_, err = client.Project(tc.repository, tc.project)
		expectText(t, err, tc.want)
	}
}

func TestWebhooksNameThePipeline(t *testing.T) {
	w := newWorld(t, fake.Options{}, nil).start()
	events := make(chan string, 100)
	server := httptest.NewServer(gitlab.Webhooks(fake.WebhookSecret, func(_ context.Context, project string, id int64) error {
		events <- fmt.Sprint(project, id)
		return nil
	}))
	defer server.Close()
	w.gitlab.SetWebhook(server.URL)
	w.must(w.gitlab.Advance(w.id, "GB200", "validate", fake.Outcome{})) // A job's event.
	w.must(w.project.CancelPipeline(t.Context(), w.id))                 // The pipeline's.
	_, err := w.gitlab.Wait(t.Context(), fake.State.Delivered)
	w.must(err)
	if want := fmt.Sprint(fake.Project, w.id); len(events) != 2 || <-events != want || <-events != want {
		t.Errorf("both events should name %s", want)
	}
}

func TestWebhookAnswers(t *testing.T) {
	const event = `{"object_kind": "build", "pipeline_id": 1, "project": {"path_with_namespace": "g/p"}}`
	for _, tc := range []struct {
		secret, sent, body string
		want               int
	}{
		{"", "", event, http.StatusUnauthorized},
		{"a", "b", event, http.StatusUnauthorized},
		{"a", "a", "payload=", http.StatusBadRequest},
		{"a", "a", strings.Repeat(" ", 3<<20), http.StatusRequestEntityTooLarge},
		{"a", "a", `{"object_kind": "issue", "object_attributes": {"id": 1}, "project": {"path_with_namespace": "g/p"}}`, http.StatusNoContent},
		{"a", "a", event, http.StatusInternalServerError},
	} {
		request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(tc.body)), httptest.NewRecorder()
		request.Header.Set("X-Gitlab-Token", tc.sent)
		gitlab.Webhooks(tc.secret, func(context.Context, string, int64) error { return errors.New("the database is down") }).ServeHTTP(answer, request)
		expect(t, fmt.Sprintf("%q, %q, %.30q", tc.secret, tc.sent, tc.body), answer.Code, tc.want)
	}
}
