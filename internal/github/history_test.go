package github_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/apierror"
	"sweepbot/internal/fake"
	"sweepbot/internal/fake/contract"
	"sweepbot/internal/github"
	"sweepbot/internal/lists"
	"sweepbot/internal/testkit"
)

// history is a simulated repository and the App's client of it.
type history struct {
	*fake.GitHub
	t      *testing.T
	client *github.Repo
}

func startHistory(t *testing.T, options fake.Options) history {
	t.Helper()
	if options.Wrap == nil {
		options.Wrap = contract.Wrap(t)
	}
	if options.Source == "" {
		options.Files = map[string]string{"README.md": "Benchmarks\n"}
	}
	hub, err := fake.Start(t.Context(), options)
	succeed(t, err)
	t.Cleanup(func() { succeed(t, hub.Close()) })
	app, err := github.NewApp(github.Credentials{AppID: fake.AppID, PrivateKey: string(hub.PrivateKey()), WebhookSecret: hub.WebhookSecret(), APIURL: hub.URL()})
	succeed(t, err)
	return history{hub, t, app.Repo(github.Identity{ID: hub.RepositoryID(), Installation: fake.InstallationID, Owner: "acme", Name: "benchmarks"})}
}

func (h history) push(branch, file string) string {
	h.t.Helper()
	sha, err := h.MoveBranch(branch, fake.Change{Files: map[string]string{file: "text\n"}})
	succeed(h.t, err)
	return sha
}

func (h history) between(good, bad string) []string {
	h.t.Helper()
	chain, err := h.client.CommitsBetween(h.t.Context(), good, bad)
	succeed(h.t, err)
	return lists.Map(chain, func(r github.Revision) string { return r.SHA })
}

// line is a repository whose main has n empty commits after its first, and all of them, oldest first.
func line(t *testing.T, n int) (dir string, commits []string) {
	t.Helper()
	source := testkit.NewRepo(t, map[string]string{"README.md": "Benchmarks\n"})
	stream := "reset refs/heads/main\nfrom " + source.Git("rev-parse", "HEAD") + "\n"
	stream += strings.Repeat("commit refs/heads/main\ncommitter Test <test@example.com> 1700000000 +0000\ndata 6\nChange\n", n)
	cmd := exec.CommandContext(t.Context(), "git", "-C", source.Dir, "fast-import", "--quiet")
	cmd.Stdin = strings.NewReader(stream)
	succeed(t, cmd.Run())
	return source.Dir, strings.Fields(source.Git("rev-list", "--reverse", "main"))
}

func TestResolve(t *testing.T) {
	h := startHistory(t, fake.Options{})
	first := h.push("main", "a")
	succeed(t, h.Tag("v1.0", first))
	topic := h.push("me/50%#1", "b")
	for ref, want := range map[string]string{"main": first, first: first, first[:7]: first, "v1.0": first, "me/50%#1": topic} {
		got, err := h.client.Resolve(t.Context(), ref)
		if got != want || err != nil {
			t.Errorf("%s is %q, %v; want %s", ref, got, err, want)
		}
	}
	for _, ref := range []string{"", ".", "..", "../pulls", "nope", "main?page=2", "main#", "main/pulls", "ma in", "1234567", strings.Repeat("x", 9000)} {
		if got, err := h.client.Resolve(t.Context(), ref); !apierror.Is(err, apierror.NotFound) {
			t.Errorf("%.20q is %q, %v; want it not found", ref, got, err)
		}
	}
	moved := h.push("main", "c")
	if got, err := h.client.Resolve(t.Context(), "main"); got != moved {
		t.Errorf("after a push main is %q, %v; want %s", got, err, moved)
	}
	h.Fail(fake.RouteFindCommit, 2, http.StatusBadGateway)
	if _, err := h.client.Resolve(t.Context(), "main"); !apierror.Is(err, apierror.Unavailable) {
		t.Errorf("an outage gives %v", err)
	}
}

func TestCommitsBetweenFollowsOneChain(t *testing.T) {
	source := testkit.NewRepo(t, map[string]string{"a": "1"})
	tree := source.Git("rev-parse", "HEAD^{tree}")
	shas := map[string]string{"root": source.Git("rev-parse", "HEAD")}
	// Each is a commit and its parents. The branch t merges main before main merges it.
	for _, entry := range []string{"m1 root", "t1 root", "t2 t1 m1", "m2 m1", "t3 t2", "m3 m2 t3", "m4 m3", "orphan"} {
		names := strings.Fields(entry)
		args := []string{"commit-tree", tree, "-m", names[0]}
		for _, parent := range names[1:] {
			args = append(args, "-p", shas[parent])
		}
		shas[names[0]] = source.Git(args...)
	}
	h := startHistory(t, fake.Options{Source: source.Dir, Base: shas["m4"]})
	for _, c := range []struct {
		name, good, bad, want string
		err                   error
	}{
		{name: "first parents", good: "root", bad: "m4", want: "m1 m2 m3 m4"},
		{name: "good is on the merged branch", good: "t1", bad: "m4", want: "t2 t3 m3 m4"},
		{name: "good was merged into the branch", good: "m1", bad: "t3", want: "t2 t3"},
		{name: "neighbours", good: "m3", bad: "m4", want: "m4"},
		{name: "the same commit", good: "m2", bad: "m2"},
		{name: "swapped ends", good: "m4", bad: "m1", err: github.ErrNotAncestor},
		{name: "diverged", good: "m2", bad: "t3", err: github.ErrNotAncestor},
		{name: "unrelated", good: "orphan", bad: "m4", err: github.ErrNotAncestor},
	} {
		chain, err := h.client.CommitsBetween(t.Context(), shas[c.good], shas[c.bad])
		got := strings.Join(lists.Map(chain, func(r github.Revision) string { return r.Message }), " ")
		if got != c.want || !errors.Is(err, c.err) || err != nil && !apierror.Permanent(err) {
			t.Errorf("%s: got %q, %v; want %q, %v", c.name, got, err, c.want, c.err)
		}
	}
	chain, err := h.client.CommitsBetween(t.Context(), shas["m2"], shas["m3"])
	succeed(t, err)
	alone, err := h.client.Revision(t.Context(), shas["m3"])
	succeed(t, err)
	if diff := cmp.Diff([]github.Revision{alone}, chain); diff != "" {
		t.Errorf("a listed commit differs from the same one read alone:\n%s", diff)
	}
	if _, err := h.client.CommitsBetween(t.Context(), strings.Repeat("1", 40), shas["m4"]); !apierror.Is(err, apierror.NotFound) {
		t.Errorf("an unknown commit gives %v", err)
	}
}

func TestCommitsBetweenPagesUpToItsLimit(t *testing.T) {
	dir, commits := line(t, github.MaxRange+1)
	h := startHistory(t, fake.Options{Source: dir, Base: "main"})
	requests := func() int { return h.State().Requests[fake.RouteCompare] }

	_, err := h.client.CommitsBetween(t.Context(), commits[0], commits[github.MaxRange+1])
	if !errors.Is(err, github.ErrRangeTooLong) || requests() != 1 {
		t.Errorf("past the limit: %v after %d requests", err, requests())
	}
	for range 2 {
		if got := h.between(commits[0], commits[github.MaxRange]); !slices.Equal(got, commits[1:github.MaxRange+1]) {
			t.Errorf("at the limit: got %d commits, or in another order", len(got))
		}
	}
	if requests() != 11 {
		t.Errorf("%d requests, want ten more pages, each read once", requests())
	}
}

func TestCommitsBetweenRefusesAFaultyList(t *testing.T) {
	dir, commits := line(t, 4)
	for name, damage := range map[string]func(list []any) ([]any, int){
		"short":        func(list []any) ([]any, int) { return list[1:], 4 },
		"repeated":     func(list []any) ([]any, int) { return []any{list[0], list[0], list[2], list[3]}, 4 },
		"with a gap":   func(list []any) ([]any, int) { return slices.Delete(list, 1, 2), 3 },
		"without bad":  func(list []any) ([]any, int) { return list[:3], 3 },
		"empty":        func([]any) ([]any, int) { return nil, 0 },
		"with a stray": func(list []any) ([]any, int) { return append(list, map[string]any{"sha": "abc"}), 5 },
	} {
		wrap := func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !strings.Contains(r.URL.Path, "/compare/") {
					next.ServeHTTP(w, r)
					return
				}
				recorded := httptest.NewRecorder()
				next.ServeHTTP(recorded, r)
				var body map[string]any
				_ = json.Unmarshal(recorded.Body.Bytes(), &body)
				body["commits"], body["total_commits"] = damage(body["commits"].([]any))
				_ = json.NewEncoder(w).Encode(body)
			})
		}
		h := startHistory(t, fake.Options{Source: dir, Base: "main", Wrap: wrap})
		chain, err := h.client.CommitsBetween(t.Context(), commits[0], commits[4])
		if chain != nil || !strings.Contains(apierror.Describe(err), "malformed") {
			t.Errorf("%s: got %d commits, %v", name, len(chain), err)
		}
	}
}

func TestPullOfCommit(t *testing.T) {
	h := startHistory(t, fake.Options{})
	expect := func(what, sha, branch string, want int) {
		t.Helper()
		if got, err := h.client.PullOfCommit(t.Context(), sha, branch); got != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", what, got, err, want)
		}
	}
	for how, merge := range map[string]func(int) (string, error){"squash": h.Squash, "merge": h.Merge, "rebase": h.MergeRebased} {
		before := h.push("main", "before-"+how)
		pull, err := h.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Files: map[string]string{how: "1"}}})
		succeed(t, err)
		head := h.push(pull.Branch, "second-"+how)
		expect("an open pull request", head, "main", 0)
		tip, err := merge(pull.Number)
		succeed(t, err)
		landed := h.between(before, tip)
		if how == "merge" {
			landed = append(landed, pull.HeadSHA)
		}
		for i, sha := range landed {
			expect(fmt.Sprint(how, " ", i), sha, "main", pull.Number)
		}
		expect("another branch", tip, "release", 0)
		expect("a push", before, "main", 0)
	}
}
