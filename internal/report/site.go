package report

import (
	"fmt"

	"sweepbot/internal/sweep"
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

// source is like sweep, but says so of a run of the repository's own.
func (site Site) source(number int) string {
	if s := sweep.Numbered(site.Sweeps, number); s != nil && s.Adopted() {
		return "the repository's own run (" + site.sweep(number) + ")"
	}
	return site.sweep(number)
}
