package inbox

import (
	"cmp"
	"slices"
	"time"

	"sweepbot/internal/github"
	"sweepbot/internal/store"
)

// Mentioned is a repository's record after a webhook has named it. A webhook can be
// stale, so it can close access but never confirm it, and a late one changes nothing that is known.
func Mentioned(r store.Repository, hook github.Webhook, now time.Time) store.Repository {
	if !r.KnownSince.IsZero() && hook.Late {
		return r
	}
	if hook.Repository.Private && !r.Private {
		r = closeLinks(r, now)
		r.Private = true
	}
	return withIdentity(r, hook.Repository, now)
}

// Confirmed is a repository's record after GitHub's API, asked at askedAt, has shown it.
// InstalledAt is when its owner installed the App, if that is known.
func Confirmed(r store.Repository, seen github.Repository, installedAt, askedAt, now time.Time) store.Repository {
	if r.Removed {
		r = Added(r, now)
	}
	if seen.Private && !r.Private {
		r = closeLinks(r, now)
	}
	r = withIdentity(r, seen, now)
	r.Private = seen.Private
	r.SeenAt = askedAt
	r.CommandsSince = later(r.CommandsSince, installedAt)
	return r
}

func withIdentity(r store.Repository, seen github.Repository, now time.Time) store.Repository {
	if r.KnownSince.IsZero() {
		r.KnownSince = now
		r.CommandsSince = now
	}
	// Another installation means that the App was uninstalled in between.
	if r.Installation != 0 && seen.Installation != 0 && r.Installation != seen.Installation {
		r = Added(Removed(r, now), now)
	}
	r.Installation = cmp.Or(seen.Installation, r.Installation)
	r.Owner = seen.Owner
	r.Name = seen.Name
	r.URL = seen.URL
	return r
}

// Removed is a repository's record once the App is no longer installed on it.
func Removed(r store.Repository, now time.Time) store.Repository {
	if !r.Removed {
		r = closeLinks(r, now)
	}
	r.Removed = true
	return r
}

// Added is a repository's record once the App has been installed on it again. What was typed before that never runs.
func Added(r store.Repository, at time.Time) store.Repository {
	r.Removed = false
	r.CommandsSince = later(r.CommandsSince, at)
	return r
}

// Affects reports whether an installation's event is about a repository.
func Affects(e github.InstallationEvent, installation int64, r store.Repository) bool {
	if len(e.Repositories) > 0 {
		return slices.Contains(e.Repositories, r.ID)
	}
	return r.Installation == installation
}

// closeLinks limits the links so far to what was stored while access was last confirmed or, if it
// never was, to what was stored before the repository was heard of. A new repository has no links.
func closeLinks(r store.Repository, now time.Time) store.Repository {
	if until := cmp.Or(r.SeenAt, r.KnownSince); !until.IsZero() {
		r.LinkCutoffs = append(slices.Clone(r.LinkCutoffs), store.LinkCutoff{NoticedAt: now, VisibleUntil: until})
	}
	return r
}

// VisibleUntil is the time of the newest results that a link from a time may show, or the zero time for all.
func VisibleUntil(r store.Repository, issuedAt time.Time) time.Time {
	for _, cutoff := range r.LinkCutoffs {
		if !issuedAt.After(cutoff.NoticedAt) {
			return cutoff.VisibleUntil
		}
	}
	return time.Time{}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
