package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/apierror"
)

func (s *scripted) repo() *Repo {
	s.app.login.Store(new("sweepbot[bot]"))
	return s.app.Repo(Identity{ID: 1, Installation: 1, Owner: "o", Name: "r"})
}

func errorOf[T any](_ T, err error) error { return err }

// calls are those whose reply, taken for a zero value, would cancel a run, pass a check or lose results.
func calls(ctx context.Context, r *Repo) map[string]func() error {
	return map[string]func() error{
		"repository":    func() error { return errorOf(r.Repository(ctx)) },
		"permission":    func() error { return errorOf(r.CanWrite(ctx, "ada")) },
		"pull request":  func() error { return errorOf(r.Pull(ctx, 7)) },
		"pull requests": func() error { return errorOf(r.Pulls(ctx, "open", time.Time{})) },
		"comments":      func() error { return errorOf(r.Comments(ctx, 7, time.Time{})) },
		"branch":        func() error { return errorOf(r.Tip(ctx, "main")) },
		"merge base":    func() error { return errorOf(r.MergeBase(ctx, "a", "b")) },
		"commit":        func() error { return errorOf(r.Revision(ctx, "c0de")) },
		"tree":          func() error { return errorOf(r.Snapshot(ctx, "c0de")) },
		"file":          func() error { return errorOf((&blobSource{Repo: r}).fetch(ctx, "c0de")) },
		"run":           func() error { return errorOf(r.Run(ctx, 9)) },
		"runs":          func() error { return errorOf(r.Runs(ctx, RunFilter{})) },
		"jobs":          func() error { return errorOf(r.Jobs(ctx, 9)) },
		"artifacts":     func() error { return errorOf(r.Artifacts(ctx, 9)) },
		"artifact":      func() error { return errorOf(r.DownloadArtifact(ctx, 9, 1000)) },
		"cancel":        func() error { return r.CancelRun(ctx, 9, false) },
		"new comment":   func() error { return errorOf(r.PostComment(ctx, 7, "text")) },
		"edit":          func() error { return r.EditComment(ctx, 5, "text") },
		"check":         func() error { return r.PublishCheck(ctx, CheckTarget{Commit: "c0de"}, 0, Check{Name: "sweep"}) },
		"new commit":    func() error { return errorOf(r.Commit(ctx, Edit{Path: "file"})) },
	}
}

func TestReplyWithoutItsContentIsAnErrorThatMayPass(t *testing.T) {
	for name, body := range map[string]string{
		"empty": "", "HTML": "<html>Unicorn!</html>", "an empty object": "{}\n", "null": "null", "cut short": `{"id": 9, "na`,
		"a proxy's message": `{"message": "Try again"}`,
	} {
		s := newScripted(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
		for what, call := range calls(t.Context(), s.repo()) {
			if err := call(); !apierror.Is(err, apierror.Unavailable) || apierror.Of(err).NoEffect {
				t.Errorf("%s, %s: got %v", what, name, err)
			}
		}
	}
}

// inTurn answers each request with the next reply. One that is a number is a status.
func inTurn(t *testing.T, replies ...string) http.HandlerFunc {
	queue := make(chan string, len(replies))
	for _, reply := range replies {
		queue <- reply
	}
	close(queue)
	t.Cleanup(func() {
		if len(queue) > 0 {
			t.Errorf("%d replies were not asked for", len(queue))
		}
	})
	return func(w http.ResponseWriter, r *http.Request) {
		reply, ok := <-queue
		if !ok {
			t.Errorf("no reply is left for %s %s", r.Method, r.URL)
		}
		if status, err := strconv.Atoi(reply); err == nil {
			w.WriteHeader(status)
			return
		}
		w.Header().Set("ETag", `"same"`)
		_, _ = io.WriteString(w, reply)
	}
}

func TestBadTreeIsNotKept(t *testing.T) {
	const good = `{"sha": "c0de", "tree": [{"path": "a", "mode": "100644", "type": "blob"}]}`
	for _, bad := range [][]string{{"", ""}, {"<html>", "<html>"}, {`{"sha": "c0de", "tree": []}`}} {
		r := newScripted(t, inTurn(t, append(bad, good)...)).repo()
		if _, err := r.Snapshot(t.Context(), "c0de"); err == nil {
			t.Fatalf("%q passed for a tree", bad)
		}
		if tree, err := r.Snapshot(t.Context(), "c0de"); err != nil || !slices.Equal(tree.Paths(), []string{"a"}) {
			t.Errorf("after %q: got %v", bad, err)
		}
	}
}

func TestBadReplyIsNotKeptForConditionalReads(t *testing.T) {
	s := newScripted(t, func(w http.ResponseWriter, r *http.Request) {
		if tag := r.Header.Get("If-None-Match"); tag != "" {
			t.Errorf("asked whether %s still holds", tag)
		}
		w.Header().Set("ETag", `"of the true reply"`)
	})
	for range 2 {
		if _, err := s.repo().Pull(t.Context(), 7); err == nil {
			t.Error("an empty reply passed for a pull request")
		}
	}
}

func TestOne404ProvesNothing(t *testing.T) {
	const run, visible = `{"id": 9, "status": "queued"}`, repositoryWithList
	read := func(r *Repo) error { return errorOf(r.Run(t.Context(), 9)) }
	dispatch := func(r *Repo) error { return errorOf(r.Dispatch(t.Context(), "e2e.yml", "main", nil)) }
	for name, c := range map[string]struct {
		call    func(*Repo) error
		replies []string
		want    string
	}{
		"a stray 404":                    {read, []string{"404", visible, run}, "success"},
		"a second try agrees":            {read, []string{"404", visible, "404"}, "not found"},
		"the second try fails":           {read, []string{"404", visible, "502", "502"}, "unavailable"},
		"the repository is hidden":       {read, []string{"404", "404"}, "hidden"},
		"the repository cannot be read":  {read, []string{"404", "502", "502"}, "unavailable"},
		"the repository comes as HTML":   {read, []string{"404", "<html>", "<html>"}, "unavailable"},
		"the token expires just then":    {read, []string{"404", "401"}, "unavailable"},
		"a write is never sent again":    {dispatch, []string{"404", visible}, "not found"},
		"a write to a hidden repository": {dispatch, []string{"404", "404"}, "hidden"},
	} {
		t.Run(name, func(t *testing.T) {
			err := c.call(newScripted(t, inTurn(t, c.replies...)).repo())
			got := "success"
			switch {
			case errors.Is(err, ErrHidden) && !apierror.Permanent(err):
				got = "hidden"
			case apierror.Is(err, apierror.NotFound):
				got = "not found"
			case err != nil:
				got = "unavailable"
			}
			if got != c.want {
				t.Errorf("got %s (%v), want %s", got, err, c.want)
			}
		})
	}
}

func TestOnlyARefusedDispatchCertainlyStartedNothing(t *testing.T) {
	for reply, noEffect := range map[string]bool{"403": true, "422": true, "429": true, "500": false, "502": false, "<html>": false} {
		_, err := newScripted(t, inTurn(t, reply)).repo().Dispatch(t.Context(), "e2e.yml", "main", nil)
		if err == nil || apierror.Of(err).NoEffect != noEffect {
			t.Errorf("%s: got %+v", reply, apierror.Of(err))
		}
	}
}

func TestOnlyAMissingPermissionIsBlamedOnPermissions(t *testing.T) {
	for message, blamed := range map[string]bool{"Resource not accessible by integration": true, "This workflow run cannot be retried": false} {
		s := newScripted(t, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, fmt.Sprintf(`{"message": %q}`, message), http.StatusForbidden)
		})
		shown := apierror.Describe(s.repo().RerunFailedJobs(t.Context(), 9))
		if !strings.Contains(shown, message) || strings.Contains(shown, "permissions") != blamed {
			t.Errorf("got %q", shown)
		}
	}
}

// jobPages lists jobs with the ids from 0, and fails any page larger than largest.
func jobPages(jobs, largest int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.FormValue("per_page"))
		page, _ := strconv.Atoi(r.FormValue("page"))
		if size > largest {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		if page*size < jobs {
			w.Header().Set("Link", fmt.Sprintf(`<?page=%d>; rel="next"`, page+1))
		}
		var listed []string
		for id := (page - 1) * size; id < min(page*size, jobs); id++ {
			listed = append(listed, fmt.Sprintf(`{"id": %d}`, id))
		}
		_, _ = io.WriteString(w, `{"jobs": [`+strings.Join(listed, ",")+`]}`)
	}
}

func TestJobsComeInSmallerPagesAfterA502(t *testing.T) {
	for largest, want := range map[int]int{100: 125, 50: 125, 10: 125, 0: 0} {
		jobs, err := newScripted(t, jobPages(125, largest)).repo().Jobs(t.Context(), 9)
		if len(jobs) != want || (err != nil) != (want == 0) {
			t.Errorf("pages of up to %d: got %d jobs, %v", largest, len(jobs), err)
		}
		for i, job := range jobs {
			if job.ID != int64(i) {
				t.Fatalf("pages of up to %d: job %d has the id %d", largest, i, job.ID)
			}
		}
	}
}

func TestEmptyListsAreNoErrors(t *testing.T) {
	for what, reply := range map[string]string{
		"pull requests": "[]", "comments": "[]", "runs": `{"total_count": 0, "workflow_runs": []}`,
		"jobs": `{"total_count": 0, "jobs": []}`, "artifacts": `{"total_count": 0, "artifacts": []}`,
	} {
		if err := calls(t.Context(), newScripted(t, inTurn(t, reply)).repo())[what](); err != nil {
			t.Errorf("%s: %v", what, err)
		}
	}
}

func TestRepliesMayHoldAListProperty(t *testing.T) {
	pull := `{"state": "open", "head": {"sha": "c0de", "repo": ` + repositoryWithList + `}, "base": {"repo": ` + repositoryWithList + `}}`
	run := `{"id": 9, "status": "queued", "repository": ` + repositoryWithList + `}`
	for what, reply := range map[string]string{
		"repository": repositoryWithList, "pull request": pull, "pull requests": "[" + pull + "]", "run": run, "runs": `{"workflow_runs": [` + run + `]}`,
	} {
		if err := calls(t.Context(), newScripted(t, inTurn(t, reply)).repo())[what](); err != nil {
			t.Errorf("%s: %v", what, err)
		}
	}
}

func TestRepositoryThatTookTheNameOverIsNotOurs(t *testing.T) {
	_, err := newScripted(t, inTurn(t, `{"id": 2, "default_branch": "main"}`)).repo().Repository(t.Context())
	if !errors.Is(err, ErrHidden) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAFailedReadIsTriedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		method string
		status int
		header http.Header
		err    error
		sent   int
	}{
		"a good read":                {method: http.MethodGet, status: http.StatusOK, sent: 1},
		"a refused read":             {method: http.MethodGet, status: http.StatusForbidden, sent: 1},
		"a server error":             {method: http.MethodGet, status: http.StatusBadGateway, sent: 2},
		"one that asks for a pause":  {method: http.MethodGet, status: http.StatusServiceUnavailable, header: http.Header{"Retry-After": {"30"}}, sent: 1},
		"a malformed reply":          {method: http.MethodGet, err: errMalformed, sent: 2},
		"a rate limit":               {method: http.MethodGet, err: rateLimitError(time.Minute), sent: 1},
		"a timeout":                  {method: http.MethodGet, err: http.ErrHandlerTimeout, sent: 1},
		"a write's server error":     {method: http.MethodPost, status: http.StatusBadGateway, sent: 1},
		"a write's malformed answer": {method: http.MethodPost, err: errMalformed, sent: 1},
	} {
		sent := 0
		next := transportFunc(func(*http.Request) (*http.Response, error) {
			sent++
			if c.err != nil {
				return nil, c.err
			}
			return &http.Response{StatusCode: c.status, Header: c.header, Body: http.NoBody}, nil
		})
		response, err := retryReads(next).RoundTrip(httptest.NewRequestWithContext(t.Context(), c.method, "http://127.0.0.1/", nil))
		if err == nil {
			_ = response.Body.Close()
		}
		if sent != c.sent {
			t.Errorf("%s: sent %d times, want %d", name, sent, c.sent)
		}
	}
}
