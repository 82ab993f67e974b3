package main

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/repo"
)

// result is what the bot makes of one commit.
type result struct {
	label label
	// crash is a panic or an error. Nothing else is set then.
	crash   error
	impact  *diffscan.Impact
	verdict *checks.Verdict
	// missed are labelled keys that are not direct, and extra the reverse.
	missed, extra []string
}

func (r result) agrees() bool { return r.crash == nil && len(r.missed)+len(r.extra) == 0 }

// replay judges a commit. An error means that the clone lacks it.
func replay(ctx context.Context, clone *repo.Clone, l label) (result, error) {
	base, err := clone.Snapshot(ctx, l.Parent)
	if err != nil {
		return result{}, err
	}
	head, err := clone.Snapshot(ctx, l.Commit)
	if err != nil {
		return result{}, err
	}
	return evaluate(base, head, l), nil
}

func evaluate(base, head *repo.Snapshot, l label) (r result) {
	defer func() {
		if cause := recover(); cause != nil {
			r = result{label: l, crash: fmt.Errorf("panic: %v\n%s", cause, debug.Stack())}
		}
	}()
	settings := repo.DefaultSettings()
	impact, err := diffscan.Scan(base, head, settings)
	if err != nil {
		return result{label: l, crash: err}
	}
	verdict, err := checks.Evaluate(checks.Input{Impact: impact, PR: l.PR})
	if err != nil {
		return result{label: l, crash: err}
	}
	var direct []string
	for _, key := range impact.Direct {
		direct = append(direct, key.Name)
	}
	return result{label: l, impact: impact, verdict: verdict, missed: without(l.keys(), direct), extra: without(direct, l.keys())}
}

func without(keys, others []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(others, key) })
}
