package report

import (
	"fmt"

	"sweepbot/internal/sweep"
	"sweepbot/internal/view"
)

// Site is where a pull request's comments and pages are.
type Site struct {
	RepoURL string
	Pull    int
	// Sweeps are the pull request's.
	Sweeps []*sweep.Sweep
	// Page is the address of a sweep's page, and "" where the bot has no public one.
	Page func(sweep int) string
}

// address is that of a sweep's comment or, while it has none, of its first run.
func (site Site) address(number int) string {
	s := sweep.Numbered(site.Sweeps, number)
	switch {
	case s == nil:
		return site.Page(number)
	case s.CommentID == 0:
		return s.Runs[0].URL
	}
	return fmt.Sprintf("%s/pull/%d#issuecomment-%d", site.RepoURL, site.Pull, s.CommentID)
}

// sweep names a sweep within a sentence, linked to its comment.
func (site Site) sweep(number int) string {
	return link(fmt.Sprint("sweep ", number), site.address(number))
}

// source names a sweep whose results are reused, and says so if it is the repository's own run.
func (site Site) source(number int) view.Text {
	name := view.Link(fmt.Sprint("sweep ", number), site.address(number))
	if s := sweep.Numbered(site.Sweeps, number); s != nil && s.Adopted() {
		return view.Format("the repository's own run (%s)", name)
	}
	return name
}
