package reconcile

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sweepbot/internal/apierror"
	"sweepbot/internal/commands"
	"sweepbot/internal/github"
	"sweepbot/internal/inquiry"
	"sweepbot/internal/lists"
	"sweepbot/internal/words"
)

// maxStepsBack bounds a walk through parents, as for the name main~N, since each step is a request.
const maxStepsBack = 50

// resolveEnd refuses any commit that is neither the default branch's nor the pull request's. GitHub knows those of forks too.
func (p *pullPass) resolveEnd(ctx context.Context, ref string) (end bisectEnd, err error) {
	if ref == "" {
		return end, nil
	}
	end.sha, err = p.resolve(ctx, ref)
	if apierror.Is(err, apierror.NotFound) {
		return end, mistakef("this repository has no commit, tag or branch %q; name the ends with --good and --bad", words.Clip(ref, 80))
	}
	if err != nil {
		return end, err
	}
	if end.sha == p.pull.Head {
		return bisectEnd{end.sha, true}, nil // A merge may have put it on the default branch too.
	}
	tip, err := p.commits.tip(ctx, p.pull.DefaultBranch)
	if err != nil {
		return end, err
	}
	if commit, err := p.commitLeadingTo(ctx, tip, end.sha); commit != "" || err != nil {
		return end, err
	}
	if commit, err := p.commitLeadingTo(ctx, p.pull.Head, end.sha); commit != "" || err != nil {
		return bisectEnd{end.sha, true}, err
	}
	return end, mistakef("%.7s is neither on %s nor a commit of this pull request, and a bisect runs no other; ask on the pull request that has it", end.sha, p.pull.DefaultBranch)
}

// resolve takes HEAD for the pull request's, and follows a ^ or ~N at the end as git does.
func (p *pullPass) resolve(ctx context.Context, ref string) (sha string, err error) {
	name, back := commands.SplitRef(ref)
	if back > maxStepsBack {
		return "", mistakef("a name can go back %d commits; give the SHA for %q", maxStepsBack, words.Clip(ref, 80))
	}
	sha = p.pull.Head
	if !strings.EqualFold(name, "HEAD") {
		sha, err = p.github.Resolve(ctx, name)
	}
	if err != nil {
		return "", err
	}
	for range back {
		revision, err := p.github.Revision(ctx, sha)
		if err != nil {
			return "", err
		}
		if revision.Parents == nil {
			return "", mistakef("%q goes back past the first commit; name a later one", words.Clip(ref, 80))
		}
		sha = revision.Parents[0]
	}
	return sha, nil
}

// commitsBetween lists a range, with both its ends.
func (p *pullPass) commitsBetween(ctx context.Context, good, bad string) ([]inquiry.Commit, error) {
	chain, err := p.github.CommitsBetween(ctx, good, bad)
	switch {
	case errors.Is(err, github.ErrNotAncestor):
		return nil, mistakef("%.7s does not come before %.7s; --good names the earlier commit, and --bad the later one", good, bad)
	case errors.Is(err, github.ErrRangeTooLong):
		return nil, mistakef("a bisect takes up to %d commits, and there are more from %.7s to %.7s; name closer ends with --good and --bad", github.MaxRange, good, bad)
	case err != nil:
		return nil, err
	case len(chain) == 0:
		return nil, mistakef("both ends are %.7s; name two commits with --good and --bad", good)
	}
	first, err := p.github.Revision(ctx, good)
	return lists.Map(slices.Concat([]github.Revision{first}, chain), func(r github.Revision) inquiry.Commit {
		return inquiry.Commit{SHA: r.SHA, Message: r.Message, Time: r.Time, Merge: len(r.Parents) > 1}
	}), err
}
