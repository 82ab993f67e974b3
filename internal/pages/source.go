// Package pages serves a sweep's page and a key's history: HTML and SVG that are
// rendered on the server, at addresses that cannot be guessed.
package pages

import (
	"context"
	"errors"
	"time"

	"sweepbot/internal/regression"
	"sweepbot/internal/results"
	"sweepbot/internal/view"
)

// ErrNotFound is a Source's answer for what does not exist.
var ErrNotFound = errors.New("no such page")

// Source supplies what the pages show. It is asked only for requests that are
// properly signed. All its text is plain and may be untrusted.
type Source interface {
	Sweep(ctx context.Context, repo int64, pull, number int) (Sweep, error)
	// History shows only what a link that was given out at issuedAt may see.
	History(ctx context.Context, repo int64, key string, issuedAt time.Time) (History, error)
}

// Repository is where a page's pull requests and commits are.
type Repository struct {
	// Name is such as "owner/name", and URL its web page.
	Name, URL string
}

// Sweep is what a sweep's page shows.
type Sweep struct {
	Repository Repository
	// CreatedAt is when the page's address was first given out.
	CreatedAt time.Time
	view.Sweep
}

// History is what a key's page shows.
type History struct {
	Repository Repository
	// Measurements are those of the default branch, in any order.
	Measurements []results.Measurement
	// Steps are those on record of the key, and Acceptances those of any pull request.
	Steps       []regression.Step
	Acceptances regression.Acceptances
	// Limited means that the link shows nothing from after the repository went private, or the App was removed.
	Limited bool
}
