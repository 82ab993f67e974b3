package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"sweepbot/internal/apierror"
	"sweepbot/internal/lists"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// MaxRange is the most commits that CommitsBetween reads, those of merged branches included.
const MaxRange = 1000

// maxRefLength is the longest name that GitHub gives a branch or tag.
const maxRefLength = 255

// The reasons for which CommitsBetween refuses a range. Each comes inside an *apierror.Error of kind Invalid.
var (
	ErrNotAncestor  = errors.New("the good commit is not an ancestor of the bad one")
	ErrRangeTooLong = fmt.Errorf("the range has more than %d commits", MaxRange)
)

// Resolve returns the commit that a short or full SHA, a tag or a branch names. An unknown one gives apierror.NotFound.
// GitHub also knows the commits of forks, so an answer does not show that the commit may be trusted.
func (r *Repo) Resolve(ctx context.Context, ref string) (sha string, err error) {
	unknown := &apierror.Error{
		Kind: apierror.NotFound, NoEffect: true, Message: fmt.Sprintf("GitHub knows no commit, tag or branch %q", words.Clip(ref, maxRefLength)),
	}
	// Git allows none of these names, and dots would lead to another address however they are escaped.
	if ref == "" || ref == "." || strings.Contains(ref, "..") || len(ref) > maxRefLength {
		return "", unknown
	}
	var commit struct {
		SHA string `json:"sha"`
	}
	// The reply lists the commit's files with their patches, of which one is the fewest.
	_, err = r.call(ctx, http.MethodGet, "/commits/"+url.PathEscape(ref)+"?per_page=1", nil, &commit)
	err = checked("find the commit", err, commit.SHA != "")
	if apierror.Is(err, apierror.NotFound) || err != nil && apierror.Of(err).Status == http.StatusUnprocessableEntity {
		return "", unknown
	}
	return commit.SHA, err
}

// CommitsBetween lists the chain of commits after good up to bad, oldest first. Both are full SHAs.
// It follows first parents, and another parent only where the first does not descend from good.
func (r *Repo) CommitsBetween(ctx context.Context, good, bad string) ([]Revision, error) {
	if good == bad {
		return nil, nil
	}
	chain, err := repo.Cached(r.app.cache, r.key(good+".."+bad), func() ([]Revision, int64, error) {
		listed, err := r.listRange(ctx, good, bad)
		if err != nil {
			return nil, 0, err
		}
		chain := chainOf(listed, good, bad)
		var size int64
		for _, revision := range chain {
			size += revision.size()
		}
		return chain, size, checked("list the commits", nil, chain != nil)
	})
	return slices.Clone(chain), err
}

// listRange reads, by their SHAs, all the commits that bad has and its ancestor good lacks.
func (r *Repo) listRange(ctx context.Context, good, bad string) (map[string]Revision, error) {
	listed := map[string]Revision{}
	for page := 1; ; page++ {
		comparison, err := r.comparePage(ctx, good, bad, page)
		if err != nil {
			return nil, err
		}
		for _, commit := range comparison.Commits {
			listed[commit.GetSHA()] = revisionOf(commit.GetSHA(), commit.GetCommit(), commit.Parents)
		}
		if total := comparison.GetTotalCommits(); page*pageSize >= total {
			return listed, checked("list the commits", nil, len(listed) == total)
		}
	}
}

// comparePage reads one page of a range, unless the range is one to refuse.
func (r *Repo) comparePage(ctx context.Context, good, bad string, page int) (*gh.CommitsComparison, error) {
	comparison, _, err := r.api.Repositories.CompareCommits(ctx, r.owner, r.name, good, bad, &gh.ListOptions{PerPage: pageSize, Page: page})
	mergeBase := comparison.GetMergeBaseCommit().GetSHA()
	err = checked("list the commits", err, mergeBase != "")
	switch {
	case isUnrelated(err), err == nil && mergeBase != good:
		return nil, rangeError(ErrNotAncestor, "%.7s is not an ancestor of %.7s; name an earlier commit of the same branch", good, bad)
	case err != nil:
		return nil, r.doubtNotFound(ctx, err, good, bad)
	case comparison.GetTotalCommits() > MaxRange:
		return nil, rangeError(ErrRangeTooLong, "there are %d commits from %.7s to %.7s, and the most is %d; name closer ones",
			comparison.GetTotalCommits(), good, bad, MaxRange)
	}
	return comparison, nil
}

func rangeError(cause error, format string, args ...any) error {
	return &apierror.Error{Kind: apierror.Invalid, NoEffect: true, Message: fmt.Sprintf(format, args...), Cause: cause}
}

// chainOf picks the chain from a range's commits. It is nil unless all of them lead to bad, and some of them from good.
// GitHub lists them by date, so a parent may come after its child.
func chainOf(listed map[string]Revision, good, bad string) []Revision {
	// predecessors has each commit's first parent that is good or descends from it, or "".
	predecessors := map[string]string{}
	var visit func(sha string) (descends bool)
	visit = func(sha string) bool {
		revision, isListed := listed[sha]
		if !isListed {
			return sha == good
		}
		if _, seen := predecessors[sha]; !seen {
			predecessors[sha] = ""
			if parents := lists.Filter(revision.Parents, visit); parents != nil {
				predecessors[sha] = parents[0]
			}
		}
		return predecessors[sha] != ""
	}
	if !visit(bad) || len(predecessors) != len(listed) {
		return nil
	}
	var chain []Revision
	for sha := bad; sha != good; sha = predecessors[sha] {
		chain = append(chain, listed[sha])
	}
	slices.Reverse(chain)
	return chain
}

// PullOfCommit returns the merged pull request that brought a commit to a branch, or 0 if none did.
func (r *Repo) PullOfCommit(ctx context.Context, sha, branch string) (number int, err error) {
	pulls, err := pages("list the commit's pull requests", func(page gh.ListOptions) ([]Pull, *gh.Response, error) {
		var list []pullJSON
		response, err := r.call(ctx, http.MethodGet, "/commits/"+url.PathEscape(sha)+"/pulls"+pageQuery(nil, page), nil, &list)
		return lists.Map(list, pullJSON.pull), response, err
	})
	merged := lists.Filter(pulls, func(p Pull) bool { return p.Merged() && p.BaseBranch == branch })
	if merged == nil {
		return 0, err
	}
	merged = lists.Prefer(merged, func(p Pull) bool { return p.MergeCommit == sha })
	return slices.MinFunc(merged, func(a, b Pull) int { return a.MergedAt.Compare(b.MergedAt) }).Number, nil
}
