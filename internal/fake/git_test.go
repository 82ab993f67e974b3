package fake_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-github/v60/github"

	"sweepbot/internal/fake"
	"sweepbot/internal/testkit"
)

func TestServesACloneWithoutWritingToIt(t *testing.T) {
	source := testkit.NewRepo(t, map[string]string{"a/b/long name.txt": strings.Repeat("é", 200), "top": ""})
	fork := source.Git("rev-parse", "HEAD")
	base := source.Commit(map[string]string{"top": "moved on"})
	source.Git("checkout", "--quiet", "-b", "topic", fork)
	if err := os.Symlink("top", filepath.Join(source.Dir, "link")); err != nil {
		t.Fatal(err)
	}
	head := source.Commit(nil)
	bare := filepath.Join(t.TempDir(), "bare.git")
	source.Git("clone", "--quiet", "--bare", ".", bare)

	for _, dir := range []string{source.Dir, bare} {
		objects := source.Git("-C", dir, "count-objects", "-v")
		w := start(t, fake.Options{Source: dir, Base: "main", TreeLimit: 4})
		pull := must(w.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Commit: head[:9]}, Branch: "me/topic"}))
		git := w.client.Git

		equal(t, "branch", got(git.GetRef(w.ctx, owner, name, "heads/me/topic")).GetObject().GetSHA(), head)
		equal(t, "no branch", status(git.GetRef(w.ctx, owner, name, "heads/me")), 404)
		comparison := got(w.client.Repositories.CompareCommits(w.ctx, owner, name, "main", head, nil))
		equal(t, "comparison", []string{comparison.GetMergeBaseCommit().GetSHA(), comparison.GetStatus()}, []string{fork, "diverged"})
		merge := got(git.GetCommit(w.ctx, owner, name, pull.MergeSHA))
		equal(t, "parents", pluck(merge.Parents, (*github.Commit).GetSHA), []string{base, head})
		equal(t, "merged file", must(w.ReadFile(pull.MergeSHA, "top")), "moved on")

		describe := func(e *github.TreeEntry) string { return e.GetMode() + " " + e.GetPath() }
		flat := got(git.GetTree(w.ctx, owner, name, merge.GetTree().GetSHA(), false))
		equal(t, "flat tree", pluck(flat.Entries, describe), []string{"040000 a", "120000 link", "100644 top"})
		cut, whole := got(git.GetTree(w.ctx, owner, name, head, true)), got(git.GetTree(w.ctx, owner, name, base, true))
		equal(t, "truncated", []bool{cut.GetTruncated(), whole.GetTruncated()}, []bool{true, false})
		equal(t, "whole tree", pluck(whole.Entries, describe), []string{"040000 a", "040000 a/b", "100644 a/b/long name.txt", "100644 top"})

		blob := whole.Entries[2].GetSHA()
		equal(t, "raw blob", string(got(git.GetBlobRaw(w.ctx, owner, name, blob))), strings.Repeat("é", 200))
		encoded := got(git.GetBlob(w.ctx, owner, name, blob)).GetContent()
		equal(t, "base64 blob", string(must(base64.StdEncoding.DecodeString(encoded))), strings.Repeat("é", 200))
		equal(t, "a commit as a blob", status(git.GetBlob(w.ctx, owner, name, head)), 404)
		equal(t, "an unknown tree", status(git.GetTree(w.ctx, owner, name, strings.Repeat("1", 40), true)), 404)
		equal(t, "the source's objects", source.Git("-C", dir, "count-objects", "-v"), objects)
	}
}

func TestStartNamesABadSource(t *testing.T) {
	for want, options := range map[string]fake.Options{
		"is not a git repository": {Source: t.TempDir()},
		`"nope" names no commit`:  {Source: testkit.NewRepo(t, nil).Dir, Base: "nope"},
	} {
		if _, err := fake.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTestMerges(t *testing.T) {
	w := start(t, fake.Options{Files: map[string]string{"a": "1\n", "b": "1\n"}})
	opened := must(w.OpenPullRequest(fake.NewPullRequest{Head: files("a", "2\n")}))
	read := func() *github.PullRequest { return got(w.client.PullRequests.Get(w.ctx, owner, name, opened.Number)) }
	equal(t, "mergeable", read().Mergeable, new(true))

	w.check(w.HoldMerges(true))
	head := must(w.Push(opened.Number, fake.Change{Remove: []string{"b"}}))
	held := read()
	equal(t, "mergeable while held", held.Mergeable, nil)
	equal(t, "head and stale merge", []string{held.GetHead().GetSHA(), held.GetMergeCommitSHA()}, []string{head, opened.MergeSHA})
	w.check(w.HoldMerges(false))
	merge := got(w.client.Git.GetCommit(w.ctx, owner, name, read().GetMergeCommitSHA()))
	equal(t, "second parent", merge.Parents[1].GetSHA(), head)
	if _, err := w.ReadFile(merge.GetSHA(), "b"); err == nil {
		t.Error("the merge still has the removed file")
	}

	must(w.MoveBranch(fake.DefaultBranch, files("a", "3\n")))
	equal(t, "mergeable in conflict", read().Mergeable, new(false))
	equal(t, "merge commit in conflict", read().MergeCommitSHA, nil)
}

func TestPullRequestEvents(t *testing.T) {
	w := start(t, fake.Options{})
	kept := w.openSample()
	pull := must(w.OpenPullRequest(fake.NewPullRequest{Number: 42, Author: "visitor", Branch: "main", Fork: true}))
	head := must(w.Push(42, files("a", "1")))
	w.check(w.AddLabel(42, fake.Maintainer, "smoke test"))
	equal(t, "open", len(got(w.client.PullRequests.List(w.ctx, owner, name, nil))), 2)
	w.check(w.RemoveLabel(42, fake.Maintainer, "smoke test"))
	must(w.MoveBranch("release", files("b", "1")))
	w.check(w.ChangeBase(42, "release"))
	queued := must(w.EnqueueMerge(42))
	w.check(w.ClosePullRequest(42))

	sent := events[github.PullRequestEvent](w)[1:]
	equal(t, "actions", pluck(sent, (*github.PullRequestEvent).GetAction), []string{"opened", "synchronize", "labeled", "unlabeled", "edited", "closed"})
	equal(t, "fork", sent[0].GetPullRequest().GetHead().GetRepo().GetFullName(), "visitor/benchmarks")
	equal(t, "push", []string{sent[1].GetBefore(), sent[1].GetAfter()}, []string{pull.HeadSHA, head})
	equal(t, "label", []string{sent[2].GetSender().GetLogin(), sent[2].GetLabel().GetName()}, []string{fake.Maintainer, "smoke test"})
	equal(t, "old base", sent[4].GetChanges().GetBase().GetRef().GetFrom(), "main")
	equal(t, "queue", events[github.MergeGroupEvent](w)[0].GetMergeGroup().GetHeadSHA(), queued)
	equal(t, "main after a push to the fork's", w.State().Branches["main"], kept.BaseSHA)
	equal(t, "still open", pluck(got(w.client.PullRequests.List(w.ctx, owner, name, nil)), (*github.PullRequest).GetNumber), []int{kept.Number})
}

func TestPutContents(t *testing.T) {
	w := start(t, fake.Options{Permissions: map[string]string{"contents": "write"}})
	pull := w.openSample()
	put := func(text string, old *string) (*github.RepositoryContentResponse, *github.Response, error) {
		return w.client.Repositories.UpdateFile(w.ctx, owner, name, "notes/a.txt", &github.RepositoryContentFileOptions{
			Message: new("Write"), Content: []byte(text), SHA: old, Branch: &pull.Branch,
		})
	}
	first := got(put("1", nil)).GetContent().SHA
	equal(t, "no SHA", status(put("2", nil)), 422)
	head := got(put("3", first)).GetSHA()
	equal(t, "old SHA", status(put("4", first)), 409)
	equal(t, "content", must(w.ReadFile(pull.Branch, "notes/a.txt")), "3")
	pushed := events[github.PullRequestEvent](w)[2]
	equal(t, "event", []string{pushed.GetAction(), pushed.GetAfter(), pushed.GetSender().GetType()}, []string{"synchronize", head, "Bot"})
}
