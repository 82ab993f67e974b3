package reconcile

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/apierror"
	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/regression"
	"sweepbot/internal/report"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
)

const (
	// searchesPerPass keeps the repository's other work from waiting long.
	searchesPerPass = 10
	// pullsToldPerMinute bounds the comments on steps, of one pass and of several in a row.
	pullsToldPerMinute = 3
)

// watch searches the default branch's histories that have new results, and tells of their losses.
func (r *repoPass) watch(ctx context.Context) error {
	searches, err := r.Store.StepSearches(ctx, r.lease, searchesPerPass+1)
	if err != nil {
		return err
	}
	for i, search := range searches {
		if search.RetryAt.After(r.Now()) {
			r.wakeAt(search.RetryAt)
			break
		}
		if i == searchesPerPass {
			r.wakeAt(r.Now())
			return nil // Telling waits for the rest, so that a pull request gets one comment for all its keys.
		}
		if err := r.runSearch(ctx, search); err != nil {
			return err
		}
	}
	return r.tellSteps(ctx)
}

// runSearch lets an error put off only this search, unless it would meet the next one too.
func (r *repoPass) runSearch(ctx context.Context, search store.StepSearch) error {
	_, err := guardedFor(ctx, rangeTimeout, func(ctx context.Context) (struct{}, error) { return struct{}{}, r.search(ctx, search) })
	if err == nil {
		return r.Store.CloseStepSearch(ctx, r.lease, search)
	}
	if ctx.Err() != nil || apierror.Is(err, apierror.RateLimited) {
		return err
	}
	zerolog.Ctx(ctx).Warn().Err(err).Str("key", search.Key).Msg("Could not search a history for steps")
	if search.Failures+1 >= maxFailures {
		return r.Store.CloseStepSearch(ctx, r.lease, search) // The next results ask for it again.
	}
	retryAt := r.Now().Add(min(time.Second<<min(search.Failures, 10), maxBackoff))
	r.wakeAt(retryAt)
	return r.Store.PostponeStepSearch(ctx, r.lease, search, retryAt)
}

// search finds the keys of results that name none, such as imports, in the default branch's configs.
func (r *repoPass) search(ctx context.Context, search store.StepSearch) error {
	if search.Key != "" {
		return r.searchKey(ctx, search.Key, nil)
	}
	keyless, err := r.Store.KeylessPoints(ctx, r.lease, search)
	if err != nil {
		return err
	}
	tip, err := r.benchmarksAt(ctx, r.settings.tree.Commit(), keyless)
	if tip == nil || err != nil {
		return err
	}
	base := results.Base{Points: tip.Points()}
	for _, points := range matrix.GroupBy(base.WithKeys(keyless), func(m results.Measurement) string { return m.Key }) {
		if err := r.searchKey(ctx, points[0].Key, points); err != nil {
			return err
		}
	}
	return nil
}

// searchKey stores what is new in a key's history. Points are some of the key's that it may never have run itself.
func (r *repoPass) searchKey(ctx context.Context, key string, points []results.Measurement) error {
	repository := r.lease.Repository
	history, err := r.Store.KeyHistory(ctx, repository.ResultsKey(), key, time.Time{}, points...)
	if err != nil {
		return err
	}
	recorded, err := r.Store.KeySteps(ctx, repository, key, time.Time{})
	if err != nil {
		return err
	}
	search := regression.Search{Key: key, History: history, Recorded: recorded, Now: r.Now(), InstalledAt: repository.CommandsSince}
	var steps []regression.Step
	for _, finding := range search.News() {
		step, err := r.decideStep(ctx, finding)
		if err != nil {
			return err
		}
		steps = append(steps, step)
	}
	return r.Store.ReplaceSteps(ctx, r.lease, search.Outdated(), steps, r.Now())
}

// tellSteps leaves a comment for each of the first few pull requests that have steps pending.
func (r *repoPass) tellSteps(ctx context.Context) error {
	pending, err := r.Store.PendingSteps(ctx, r.lease)
	if pending == nil || err != nil {
		return err
	}
	if !r.settings.Watch.Comment {
		return r.Store.MuteSteps(ctx, r.lease, pending, r.Now())
	}
	told, err := r.Store.CountPullsToldAfter(ctx, r.lease, r.Now().Add(-time.Minute))
	if err != nil {
		return err
	}
	for i, steps := range matrix.GroupBy(pending, func(s regression.Step) int { return s.Cause.Pull() }) {
		if told+i >= pullsToldPerMinute {
			r.wakeAt(r.Now().Add(time.Minute))
			return nil
		}
		site := report.StepSite{RepoURL: r.lease.Repository.URL, KeyPages: map[string]string{}}
		for _, step := range steps {
			site.KeyPages[step.Key] = r.KeyPage(r.lease.Repository.ID, step.Key, r.Now())
		}
		if err := r.Store.TellSteps(ctx, r.lease, steps[0].Cause.Pull(), steps, sourceOfSteps(steps), report.Steps(steps, site), r.Now()); err != nil {
			return err
		}
	}
	return nil
}

// sourceOfSteps names their comment, the same way in a restored database.
func sourceOfSteps(steps []regression.Step) string {
	names := lists.Map(steps, func(s regression.Step) string { return s.Key + " " + s.Curve + " " + s.After.Commit })
	slices.Sort(names)
	return "steps-" + digestOf(strings.Join(names, "\n"))
}
