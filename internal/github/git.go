package github

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"

	"sweepbot/internal/apierror"
	"sweepbot/internal/repo"
)

// entrySize estimates the memory of one entry of a cached tree.
const entrySize = 220

// emptyTree is the id of the one tree that has no entries.
const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// maxTreeRequests bounds the walk through a tree too large for one reply.
const maxTreeRequests = 500

// Tip returns the commit that a branch points at.
func (r *Repo) Tip(ctx context.Context, branch string) (string, error) {
	ref, _, err := r.api.Git.GetRef(ctx, r.owner, r.name, "heads/"+branch)
	tip := ref.GetObject().GetSHA()
	return tip, checked("read the branch "+branch, err, tip != "")
}

// key names something immutable of this repository in the App's cache.
func (r *Repo) key(name string) string { return fmt.Sprintf("%d:%s", r.id, name) }

// MergeBase returns the commit at which head left base. Both are SHAs, which may be short.
func (r *Repo) MergeBase(ctx context.Context, base, head string) (string, error) {
	parting, err := r.Parting(ctx, base, head)
	return parting.Commit, err
}

// Parting is where two commits' histories part.
type Parting struct {
	// Commit is their merge base, and HeadAhead how many commits the head has gained since.
	Commit    string
	HeadAhead int
}

// Parting finds where head left base. Both are SHAs, which may be short.
func (r *Repo) Parting(ctx context.Context, base, head string) (Parting, error) {
	return repo.Cached(r.app.cache, r.key(base+"..."+head), func() (Parting, int64, error) {
		comparison, _, err := r.api.Repositories.CompareCommits(ctx, r.owner, r.name, base, head, &gh.ListOptions{PerPage: 1})
		parting := Parting{comparison.GetMergeBaseCommit().GetSHA(), comparison.GetAheadBy()}
		err = checked("find the merge base", err, parting.Commit != "")
		if isUnrelated(err) {
			return parting, 0, err
		}
		return parting, 0, r.doubtNotFound(ctx, err, base, head)
	})
}

// isUnrelated reports whether a comparison got its 404 because the two commits share no history.
func isUnrelated(err error) bool {
	refusal, refused := errors.AsType[*gh.ErrorResponse](err)
	return refused && strings.HasPrefix(refusal.Message, "No common ancestor")
}

// doubtNotFound keeps a 404 about some commits only if one of them cannot be read either.
// Callers take it to mean that the commit is gone, and do not ask again.
func (r *Repo) doubtNotFound(ctx context.Context, notFound error, commits ...string) error {
	if !apierror.Is(notFound, apierror.NotFound) {
		return notFound
	}
	for _, commit := range commits {
		_, _, err := r.api.Git.GetCommit(ctx, r.owner, r.name, commit)
		err = wrap("read the commit", err)
		if apierror.Permanent(err) {
			return notFound
		}
		if err != nil {
			return err
		}
	}
	return &apierror.Error{Message: "GitHub answered 404 (Not Found) about a commit that it has"}
}

// Revision is what a commit says of itself.
type Revision struct {
	SHA     string
	Parents []string
	// Tree is the SHA of its tree.
	Tree    string
	Message string
	// Time is the committer's.
	Time time.Time
	// Change is a digest of its message and author's date, which a rebase keeps.
	Change string
}

// Revision reads a commit by its full SHA.
func (r *Repo) Revision(ctx context.Context, sha string) (Revision, error) {
	return repo.Cached(r.app.cache, r.key("commit "+sha), func() (Revision, int64, error) {
		commit, _, err := r.api.Git.GetCommit(ctx, r.owner, r.name, sha)
		if err := checked(fmt.Sprintf("read the commit %.7s", sha), err, commit.GetSHA() != ""); err != nil {
			return Revision{}, 0, err
		}
		revision := revisionOf(sha, commit, commit.Parents)
		return revision, revision.size(), nil
	})
}

func revisionOf(sha string, commit *gh.Commit, parents []*gh.Commit) Revision {
	revision := Revision{SHA: sha, Tree: commit.GetTree().GetSHA(), Message: commit.GetMessage(), Time: commit.GetCommitter().GetDate().Time}
	revision.Change = repo.BlobID(fmt.Append(nil, commit.GetMessage(), commit.GetAuthor().GetDate().Unix()))
	for _, parent := range parents {
		revision.Parents = append(revision.Parents, parent.GetSHA())
	}
	return revision
}

// size estimates its memory.
func (r Revision) size() int64 { return entrySize + int64(len(r.Message)) }

// Snapshot reads a commit's tree. Its files are fetched, under ctx, when first read.
func (r *Repo) Snapshot(ctx context.Context, commit string) (*repo.Snapshot, error) {
	tree, err := repo.Cached(r.app.cache, r.key(commit), func() (treeListing, int64, error) {
		walk := treeWalk{Repo: r, treeListing: treeListing{map[string]repo.Entry{}, map[string]bool{}}}
		err := walk.add(ctx, "", commit)
		return walk.treeListing, int64(len(walk.entries)) * entrySize, err
	})
	if err != nil {
		return nil, fmt.Errorf("read the tree of %.7s: %w", commit, r.doubtNotFound(ctx, err, commit))
	}
	source := &blobSource{Repo: r, commit: commit, entries: tree.entries}
	fetch := func(id string) ([]byte, error) { return source.fetch(ctx, id) }
	return repo.NewSnapshot(commit, tree.entries, fetch, r.app.cache).WithExecutables(tree.executable), nil
}

type treeListing struct {
	entries    map[string]repo.Entry
	executable map[string]bool
}

type treeWalk struct {
	*Repo
	treeListing
	requests int
}

// add lists a tree in one request or, where GitHub cuts that short, folder by folder.
func (w *treeWalk) add(ctx context.Context, folder, sha string) error {
	tree, err := w.list(ctx, sha, true)
	if err != nil {
		return err
	}
	whole := !tree.GetTruncated()
	if !whole {
		tree, err = w.list(ctx, sha, false)
		if err != nil {
			return err
		}
		if tree.GetTruncated() {
			return limitError("the folder %q has more entries than GitHub lists", folder)
		}
	}
	for _, entry := range tree.Entries {
		name := path.Join(folder, entry.GetPath())
		if entry.GetType() != "tree" {
			w.entries[name] = repo.Entry{Kind: repo.KindOf(entry.GetMode()), ID: entry.GetSHA(), Size: int64(entry.GetSize())}
			if entry.GetMode() == repo.ModeExecutable {
				w.executable[name] = true
			}
		} else if !whole {
			if err := w.add(ctx, name, entry.GetSHA()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *treeWalk) list(ctx context.Context, sha string, recursive bool) (*gh.Tree, error) {
	w.requests++
	if w.requests > maxTreeRequests {
		return nil, limitError("the tree takes more than %d requests to list", maxTreeRequests)
	}
	tree, _, err := w.api.Git.GetTree(ctx, w.owner, w.name, sha, recursive)
	// A tree that came without its entries would make every change look harmless.
	whole := err == nil && (len(tree.Entries) > 0 || tree.GetTruncated() || tree.GetSHA() == emptyTree)
	return tree, checked("list the files", err, whole)
}
