package fake

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"sweepbot/internal/lists"

	"github.com/google/go-github/v60/github"
)

// maxComparedCommits is how many commits a comparison lists when no page is asked for.
const maxComparedCommits = 250

// Tag names the commit of a branch or SHA. No event tells of it.
func (g *GitHub) Tag(name, ref string) error {
	defer g.edit()()
	found, err := g.resolve(ref)
	if err != nil {
		return fmt.Errorf("tag %s: %w", ref, err)
	}
	g.tags[name] = found.sha
	return nil
}

// commitInPath finds the commit that a call below /commits is about. An unknown one is no 404 there.
func (g *GitHub) commitInPath(c *call) (commit, error) {
	ref := c.PathValue("ref")
	found, err := g.resolve(ref)
	if errors.Is(err, errNotFound) {
		return found, invalid("No commit found for SHA: %s", ref)
	}
	return found, err
}

func (g *GitHub) findCommit(c *call) (reply, error) {
	found, err := g.commitInPath(c)
	return ok(g.commitJSON(found)), err
}

// listCommitPulls knows a pull request by its head, or by any commit that its merge added to its base.
func (g *GitHub) listCommitPulls(c *call) (reply, error) {
	found, err := g.commitInPath(c)
	pulls := where(g.pulls, func(p *PullRequest) bool {
		return p.HeadSHA == found.sha && (p.isOpen() || p.isMerged()) || slices.Contains(p.landed, found.sha)
	})
	return ok(lists.Map(page(c, pulls), g.listedPullJSON)), err
}

// comparedPage is the part of a comparison's commits that a call asks for.
func comparedPage(c *call, commits []string) []string {
	if c.query.Has("page") || c.query.Has("per_page") {
		return page(c, commits)
	}
	return commits[max(0, len(commits)-maxComparedCommits):]
}

func (g *GitHub) compare(c *call) (reply, error) {
	from, to, _ := strings.Cut(c.PathValue("range"), "...")
	base, baseErr := g.resolve(from)
	head, headErr := g.resolve(to)
	if err := cmp.Or(baseErr, headErr); err != nil {
		return reply{}, err
	}
	sha, err := g.git.ask("merge-base", base.sha, head.sha)
	if saidNo(err) {
		return reply{}, refuse(http.StatusNotFound, "No common ancestor between %s and %s.", from, to)
	}
	mergeBase, readErr := g.git.commit(sha)
	aheadList, aheadErr := g.git.ask("rev-list", "--reverse", base.sha+".."+head.sha)
	behindList, behindErr := g.git.ask("rev-list", head.sha+".."+base.sha)
	if err := cmp.Or(err, readErr, aheadErr, behindErr); err != nil {
		return reply{}, err
	}
	ahead, behind := strings.Fields(aheadList), strings.Fields(behindList)
	commits := []commitJSON{}
	for _, sha := range comparedPage(c, ahead) {
		found, err := g.git.commit(sha)
		if err != nil {
			return reply{}, err
		}
		commits = append(commits, g.commitJSON(found))
	}
	span := "/compare/" + base.sha + "..." + head.sha
	return ok(struct {
		github.CommitsComparison
		BaseCommit      commitJSON   `json:"base_commit"`
		MergeBaseCommit commitJSON   `json:"merge_base_commit"`
		Commits         []commitJSON `json:"commits"`
	}{github.CommitsComparison{
		Status:  new(relation(len(ahead), len(behind))),
		AheadBy: new(len(ahead)), BehindBy: new(len(behind)), TotalCommits: new(len(ahead)),
		URL: g.apiLink("%s", span), HTMLURL: g.webLink("%s", span), PermalinkURL: g.webLink("%s", span),
		DiffURL: g.webLink("%s.diff", span), PatchURL: g.webLink("%s.patch", span),
	}, g.commitJSON(base), g.commitJSON(mergeBase), commits}), nil
}

func relation(ahead, behind int) string {
	switch {
	case ahead > 0 && behind > 0:
		return "diverged"
	case ahead > 0:
		return "ahead"
	case behind > 0:
		return "behind"
	}
	return "identical"
}
